//! What the kernel's functions do with their arguments, beyond what their signatures say.

use rekindle_vm::diagnostic::{count, nearest, unknown};
use rekindle_vm::syntax::{Expr, Kind};

use super::calls::{NativeCall, Wanted};
use super::closures::Callback;
use super::fields::Fit;
use super::waits::WAIT_OUTSIDE;
use super::{Role, Walk};
use crate::project::qualified;
use crate::survey::keys_of;
use crate::types::{Member, Record, Ty};
use crate::waiting::is_a_wait;
use crate::{Finding, Symbol};

const ONLY_WHILE_LOADING: [&str; 13] = [
    "component",
    "content::remove",
    "content::rename",
    "define",
    "event",
    "extend",
    "kind",
    "migrate",
    "migrate_events",
    "migrate_tasks",
    "patch",
    "patch_all",
    "setting",
];

fn record<const N: usize>(title: &str, fields: [(&str, Ty); N]) -> Ty {
    Record::declared(title.into(), fields.into_iter().map(|(name, ty)| Member::new(name, ty)).collect()).into()
}

/// What the closure of `migrate_tasks` or of `migrate_events` is given.
fn migrated_by(function: &str) -> Ty {
    if function == "migrate_events" {
        let fields = [("key", Ty::Unknown), ("event", Ty::TEXT), ("payload", Ty::Unknown), ("seconds", Ty::Unknown)];
        return record("a scheduled event", fields);
    }
    let fields = [
        ("key", Ty::TEXT),
        ("function", Ty::TEXT),
        ("variables", Ty::any_map()),
        ("event", Ty::Unknown),
        ("seconds", Ty::Unknown),
        ("file", Ty::TEXT),
        ("calls", Ty::array(Ty::TEXT)),
        ("pending", Ty::array(Ty::Unknown)),
    ];
    record("a task", fields)
}

impl<'a> Walk<'a> {
    /// For `next`, which follows those of the `total` arguments that `call` has so far.
    pub(super) fn wanted_by_kernel(&self, call: &NativeCall, total: usize, next: &Expr) -> Wanted {
        let project = self.project;
        let text = |index: usize| call.arguments[index].ty.text().unwrap_or_default();
        let definition = |is_whole| {
            let is_the_hosts = project.kind(text(0)).is_some_and(|kind| kind.is_the_hosts);
            Wanted::Fields(project.definition(text(0)), Fit { is_whole, is_the_hosts, role: Role::Kept })
        };
        let payload = |event| {
            // Nothing checks what a test gives with one of the host's events.
            let is_the_hosts = !project.is_pack_event(event);
            Wanted::Fields(project.payload(event), Fit { is_whole: !is_the_hosts, is_the_hosts, role: Role::Used })
        };
        let with_one = |given| Callback { given: vec![given], is_given_no_more: true, ..Callback::default() };
        let change = |is_kept| {
            let old = project.definition(text(0));
            Wanted::Closure(Callback { changes: old.clone(), is_kept, ..with_one(old) })
        };
        match (call.name, call.arguments.len()) {
            ("on", index) if index + 1 == total => {
                let answers = project.is_asked(text(0)).then(|| text(0).to_owned());
                Wanted::Closure(Callback { answers, ..Callback::handler(vec![project.payload(text(0))]) })
            }
            ("every" | "after" | "expose", 1) => Wanted::Closure(Callback::handler(Vec::new())),
            ("expose", 2) => Wanted::Closure(Callback::handler(vec![Ty::Unknown])),
            ("action", 2) => Wanted::Closure(Callback::handler(vec![Ty::array(Ty::TEXT)])),
            ("define", 1) => definition(true),
            ("patch", 2) if matches!(next.kind, Kind::Closure(_)) => change(false),
            ("patch", 2) => definition(false),
            ("patch_all", 1) => change(true),
            ("migrate", 1) => Wanted::Closure(Callback { is_kept: true, ..with_one(Ty::any_map()) }),
            ("migrate_tasks" | "migrate_events", 1) => {
                Wanted::Closure(Callback { is_kept: true, ..with_one(migrated_by(call.name)) })
            }
            ("atomically", 0) => Wanted::Closure(Callback {
                is_given_no_more: true,
                is_atomic: true,
                answers: self.context.answers.clone().filter(|_| call.role == Role::Last),
                ..Callback::default()
            }),
            ("store::update", 2) => Wanted::Closure(with_one(Ty::Unknown)),
            ("emit" | "ask" | "ask_first" | "adjust", 1) => payload(text(0)),
            ("schedule", 2) => payload(text(1)),
            ("content::invoke", 3) => {
                let fit = Fit { is_whole: true, is_the_hosts: false, role: Role::Used };
                Wanted::Fields(project.handler_payload(text(0), text(2)), fit)
            }
            _ => self.wanted_by_the_ecs(call, total),
        }
    }

    /// Checks what a call names. Returns its result, where more is known than the signature says.
    pub(super) fn kernel_call(&mut self, call: &NativeCall<'a>) -> Option<Ty> {
        self.check_moment(call);
        let first = call.arguments.first()?;
        match call.name {
            "on" | "task::wait_for" => self.handled_event(first.expression),
            "task::wait_for_any" if let Kind::Array(events) = &first.expression.kind => {
                events.iter().for_each(|event| self.handled_event(event));
            }
            "emit" | "ask" | "ask_first" | "adjust" => self.raised_event(call, 0),
            "schedule" => self.raised_event(call, 1),
            "define" | "patch" | "patch_all" | "extend" => self.content_call(call),
            name if name.starts_with("content::") => self.content_call(call),
            "bind" | "claim" => self.binding(first.expression, call.arguments.get(1)?.expression),
            "kind" | "event" | "action" => self.declaration(call.name, first.expression),
            "task::start" => self.started_task(call),
            "allowed" => self.check_asked_permission(first.expression),
            name if name == "component" || name.starts_with("entity::") || name.starts_with("resource::") => {
                return self.ecs_call(call);
            }
            "has_pack" => self.pack(first.expression),
            "tr" | "settings::get" | "files::text" | "files::data" => self.resource(call),
            _ => {}
        }
        match (call.name, &first.ty) {
            ("task::wait_for", event) => Some(self.project.payload(event.text()?)),
            ("task::wait_for_any", _) => {
                Some(record("what `task::wait_for_any` gives", [("event", Ty::TEXT), ("payload", Ty::Unknown)]))
            }
            ("content::get", kind) => Some(self.project.definition(kind.text()?)),
            ("content::all", kind) => Some(Ty::array(self.project.definition(kind.text()?))),
            ("random::pick", Ty::Array(item)) => Some(Ty::clone(item)),
            _ => None,
        }
    }

    fn check_moment(&mut self, call: &NativeCall) {
        let is_in_closure = self.context.function >= self.tree.named_functions().end;
        let (message, help) = match call.name {
            name if is_a_wait(name) && self.context.is_atomic => ("cannot be used inside `atomically`", WAIT_OUTSIDE),
            name if is_a_wait(name) && is_in_closure => {
                ("cannot be used inside a closure", "move it into a `fn`, and start that with `task::start`")
            }
            // A test may declare throwaway content at any time.
            name if ONLY_WHILE_LOADING.contains(&name) && self.context.is_in_handler && !self.project.is_script() => {
                ("can only be used while a pack is loading", "move it out of the handler, to the file's top level")
            }
            _ => return,
        };
        self.report(
            Finding::certain("wrong-place", call.span.clone(), format!("`{}` {message}", call.name)).help(help),
        );
    }

    fn started_task(&mut self, call: &NativeCall<'a>) {
        let Some(Kind::Closure(index)) = call.arguments.get(1).map(|it| &it.expression.kind) else { return };
        let span = self.tokens.span(self.tokens.at(call.arguments[1].expression.at));
        if *index >= self.tree.named_functions().end {
            let message = "a task has to be a named function, and not a closure";
            let help = "write `fn visit(town) { … }`, and pass `visit` and an array of its arguments";
            return self.report(Finding::certain("wrong-type", span, message).help(help));
        }
        let given = match call.arguments.get(2).map(|it| &it.expression.kind) {
            None => 0,
            Some(Kind::Array(items)) => items.len(),
            Some(_) => return,
        };
        let function = &self.tree.functions[*index as usize];
        if function.params != given && self.tree.named(&function.name).len() == 1 {
            let takes = count(function.params, "argument");
            let message = format!("`{}` takes {takes}, but `task::start` is given {given}", function.name);
            self.report(Finding::certain("argument-count", span, message).help("pass them after it, in an array"));
        }
    }

    fn declaration(&mut self, function: &str, name: &'a Expr) {
        let Some((name, span)) = self.literal(name) else { return };
        let symbol = match function {
            "kind" => Symbol::Kind(qualified(self.project.pack, name)),
            "event" => Symbol::Event(qualified(self.project.pack, name)),
            _ => Symbol::Action(name.into()),
        };
        self.notes.definition(span, symbol);
    }

    fn binding(&mut self, key: &'a Expr, line: &'a Expr) {
        if let Some((key, span)) = self.literal(key)
            && let Err(why) = self.project.model.rules.check_key(key)
        {
            self.report(Finding::certain("unknown-key", span, why));
        }
        let Some((line, whole)) = self.literal(line) else { return };
        let Some(name) = self.project.model.rules.action_in(line) else { return };
        let start = self.tokens.text[whole.clone()].find(&name).map(|at| whole.start + at);
        let span = start.map_or(whole, |start| start..start + name.len());
        if !self.project.may_be_an_action(&name) && !self.project.lacks_a_dependency() {
            let finding = Finding::probable("unknown-action", span.clone(), format!("there is no action `{name}`"));
            let finding = finding.help(format!("declare it with `action(\"{name}\", about, |args| …)`"));
            self.report(finding.meant(nearest(&name, self.project.actions())));
        }
        self.notes.mention(span, Symbol::Action(name));
    }

    fn pack(&mut self, id: &'a Expr) {
        let Some((id, span)) = self.literal(id).filter(|(id, _)| !self.project.has_heard_of(id)) else { return };
        // Asking for a pack that is not there is what `has_pack` is for, so only a slip gets a warning.
        if let Some(meant) = nearest(id, self.project.dependencies()) {
            self.report(Finding::probable("unknown-pack", span, format!("there is no pack `{id}`")).meant(Some(meant)));
        }
    }

    /// A call that spells out the text, the setting or the file that it asks for.
    fn resource(&mut self, call: &NativeCall<'a>) {
        let (project, model) = (self.project, self.project.model);
        let Some((written, span)) = self.literal(call.arguments[0].expression) else { return };
        let (pack, name) = written.split_once(':').unwrap_or((project.pack, written));
        // It may well be asked for only where that pack is there.
        if project.is_script() || !project.is_running(pack) {
            return;
        }
        // A setting or a file that is missing throws, which a script may be ready for.
        let finding = match call.name {
            "tr" => {
                let variables = call.arguments.get(1).map_or(Some(Vec::new()), |it| keys_of(it.expression));
                let checked = model.rules.check_text(pack, name, variables.as_deref());
                checked.err().map(|why| Finding::certain("unknown-text", span, why))
            }
            "settings::get" => {
                let name = qualified(pack, name);
                let known = || model.settings.iter().map(|name| &**name);
                let message = project.is_unknown_setting(&name).then(|| unknown("setting", &name, known()));
                message.map(|message| Finding::probable("unknown-setting", span, message))
            }
            _ => match model.rules.check_file(project.pack, name) {
                Err(why) => Some(Finding::probable("unknown-file", span, why)),
                Ok(()) => {
                    let checked = model.rules.check_contents(project.pack, name, call.name == "files::data");
                    checked.err().map(|why| Finding::certain("malformed-file", span, why))
                }
            },
        };
        finding.into_iter().for_each(|finding| self.report(finding));
    }
}
