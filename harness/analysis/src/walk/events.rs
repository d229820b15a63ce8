//! The names of events, where they are handled and where they are raised.

use rekindle_vm::diagnostic::nearest;
use rekindle_vm::syntax::Expr;

use super::Walk;
use super::calls::NativeCall;
use crate::project::nearest_qualified;
use crate::survey::{Survey, Uses};
use crate::types::Ty;
use crate::{Finding, Span, Symbol};

impl<'a> Walk<'a> {
    pub(super) fn handled_event(&mut self, name: &'a Expr) {
        let Some((name, span)) = self.literal(name) else { return };
        self.notes.mention(span.clone(), Symbol::Event(name.into()));
        if self.project.is_unknown_event(name) {
            self.unknown_event(name, span);
        } else if self.project.is_pack_event(name) && !self.project.may_be_emitted(name) {
            let finding = Finding::probable("never-emitted", span, format!("nothing emits `{name}`"));
            self.lone_event(name, finding.help("this waits for an `emit`, `ask` or `schedule` of that name"), |it| {
                &it.emitted
            });
        }
    }

    /// The event's name is the argument at `index`, and any payload follows it.
    pub(super) fn raised_event(&mut self, call: &NativeCall<'a>, index: usize) {
        let Some((name, span)) = call.arguments.get(index).and_then(|it| self.literal(it.expression)) else { return };
        self.notes.mention(span.clone(), Symbol::Event(name.into()));
        if self.project.is_unknown_event(name) {
            self.unknown_event(name, span);
        } else if !self.project.is_pack_event(name) {
            if !self.project.is_script() {
                let finding = Finding::certain("unknown-event", span, format!("a pack cannot {} `{name}`", call.name));
                self.report(finding.help("only the host raises that one"));
            }
        } else if let Ty::Record(payload) = self.project.payload(name) {
            if call.arguments.len() == index + 1 {
                self.check_required(&payload, |_| false, span);
            }
        } else if !self.project.may_be_handled(name) {
            let finding = Finding::probable("never-handled", span, format!("nothing handles `{name}`"));
            let short = name.split_once(':').map_or(name, |(_, short)| short);
            let help = format!("if it is there for other packs, declare it with `event(\"{short}\", …)`");
            self.lone_event(name, finding.help(help), |it| &it.handled);
        }
    }

    fn unknown_event(&mut self, name: &str, span: Span) {
        let project = self.project;
        let of_packs = [project.pack_events(|it| &it.emitted), project.pack_events(|it| &it.handled)].concat();
        let known = project.model.events.keys().map(|name| &**name);
        let known = known.chain(of_packs.into_iter().filter(|name| project.is_pack_event(name)));
        let finding = Finding::certain("unknown-event", span, format!("unknown event `{name}`"));
        let finding = finding.help(format!("a pack's own events are named like \"{}:harvested\"", project.pack));
        let meant = self.notes.search(|| nearest(name, known));
        self.report(finding.meant(meant));
    }

    /// Reports a pack's event that has no other side. `others` picks the calls in which that would be.
    fn lone_event(&mut self, name: &str, finding: Finding, others: fn(&Survey) -> &Uses) {
        let (project, home) = (self.project, name.split(':').next().unwrap_or_default());
        if project.is_declared_event(name) || !project.is_running(home) && project.has_heard_of(home) {
            return;
        }
        let meant = self.notes.search(|| nearest_qualified(name, project.pack_events(others)));
        // A test makes events up, and a pack may listen to one that is not installed.
        if meant.is_some() || !project.is_script() && project.is_running(home) {
            self.report(finding.meant(meant));
        }
    }
}
