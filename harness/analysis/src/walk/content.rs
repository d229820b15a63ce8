//! The names of kinds, of definitions and of their handlers.

use super::Walk;
use super::calls::NativeCall;
use crate::project::{nearest_qualified, qualified};
use crate::survey::entry;
use crate::{Finding, Function, Span, Symbol};

impl<'a> Walk<'a> {
    /// A call to one of the kernel's functions whose first argument is a kind.
    pub(super) fn content_call(&mut self, call: &NativeCall<'a>) {
        let literal = |index: usize| self.literal(call.arguments.get(index)?.expression);
        let (written, id, third) = (literal(0), literal(1), literal(2));
        if let Some((kind, span)) = written {
            self.kind(kind, span);
        }
        let Some(kind) = call.arguments[0].ty.text() else { return };
        match (call.name, id) {
            ("define", _) => {
                let id = call.arguments.get(1).and_then(|fields| self.literal(entry(fields.expression, "id")?));
                if let Some((id, span)) = id.filter(|_| !self.project.is_script()) {
                    let id = qualified(self.project.pack, id);
                    self.notes.definition(span, Symbol::Content { kind: kind.into(), id });
                }
            }
            // These are there for ids that may be gone.
            ("content::has" | "content::resolve" | "content::rename", Some((id, span))) => {
                self.notes.mention(span, Symbol::Content { kind: kind.into(), id: qualified(self.project.pack, id) });
            }
            (_, Some((id, span))) => self.id(Some(kind), id, span),
            _ => {}
        }
        if let ("content::invoke", Some((handler, span))) = (call.name, third) {
            self.handler(kind, handler, span);
        }
    }

    /// A parameter of the host's takes an id if it is called `id`, or is named after a kind.
    pub(super) fn hosts_call(&mut self, call: &NativeCall<'a>, documented: &[&Function]) {
        let [function] = documented else { return };
        for ((name, _), argument) in function.params().zip(&call.arguments) {
            let kind = self.project.kind(name).map(|_| name);
            if let Some((id, span)) = self.literal(argument.expression).filter(|_| name == "id" || kind.is_some()) {
                self.id(kind, id, span);
            }
        }
    }

    fn kind(&mut self, name: &str, span: Span) {
        if self.project.is_unknown_kind(name) {
            let finding = Finding::certain("unknown-kind", span.clone(), format!("unknown kind `{name}`"));
            self.report(finding.among(name, self.project.kinds()));
        }
        self.notes.mention(span, Symbol::Kind(name.into()));
    }

    fn handler(&mut self, kind: &str, name: &str, span: Span) {
        let Some(handlers) = self.project.kind(kind).map(|kind| &kind.handlers) else { return };
        if !handlers.contains_key(name) && !self.project.is_field_to_be(name) {
            let message = format!("the kind `{kind}` has no handler `{name}`");
            let known = handlers.keys().map(String::as_str);
            self.report(Finding::certain("unknown-handler", span, message).among(name, known));
        }
    }

    /// A string that should be the id of a definition: of `kind` or, without that, of any.
    pub(super) fn id(&mut self, kind: Option<&str>, id: &str, span: Span) {
        let project = self.project;
        let found = project.kind_of_id(kind, id);
        let is_there = found.is_some() || project.is_id_to_be(kind, id);
        if let Some(kind) = found.or(kind.map(String::from)) {
            self.notes.mention(span.clone(), Symbol::Content { kind, id: id.into() });
        }
        let home = id.split_once(':').map(|(pack, _)| pack);
        let may_come_with_another_pack = home.is_some_and(|home| match project.is_running(home) {
            true => home == project.pack && project.lacks_a_dependency(),
            false => project.has_heard_of(home),
        });
        let is_unknown_kind = kind.is_some_and(|kind| project.kind(kind).is_none());
        if is_there || may_come_with_another_pack || is_unknown_kind || self.context.is_guarded {
            return;
        }
        let meant = self.notes.search(|| match home {
            Some(_) => nearest_qualified(id, project.ids(kind)),
            None => project.ids(kind).into_iter().find(|full| full.split_once(':').is_some_and(|(_, name)| name == id)),
        });
        // A test makes ids up, a migration knows old ones, and a string in no running pack's namespace may be anything.
        let may_be_meant = project.is_script() || project.survey.migrates;
        if meant.is_some() || !may_be_meant && home.is_some_and(|home| project.is_running(home)) {
            let message = format!("nothing defines the {} `{id}`", kind.unwrap_or("id"));
            let help = match project.kind_of_id(None, id) {
                Some(other) => format!("that is the id of some `{other}`"),
                None => "an id is that of the pack, a `:`, and the `id` in a `define`".into(),
            };
            self.report(Finding::probable("unknown-id", span, message).help(help).meant(meant));
        }
    }
}
