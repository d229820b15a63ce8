//! Tells the host, the author and the pack of a task that has thrown.

use rekindle_vm::{Callback, Diagnostic, Map};

use super::shortened;
use crate::event::TASK_FAILED;
use crate::runtime::Runtime;
use crate::state::{Charge, Queued};
use crate::store::Ticket;

const VARIABLES_SHOWN: usize = 12;
const LONGEST_VALUE: usize = 80;

impl Runtime {
    /// Returns the problem, with what has become of the task.
    #[cold]
    pub(super) fn note_failed_task(
        &self,
        ticket: &Ticket,
        function: &Callback,
        variables: Map,
        mut problem: Diagnostic,
    ) -> Diagnostic {
        let outcome = format!("the task {:?} has ended{}", shortened(&ticket.key), with_values(&variables));
        problem.help = Some(problem.help.map_or_else(|| outcome.clone(), |help| format!("{help}; {outcome}")));
        let Some(pack) = self.generation.borrow().packs.get(&ticket.pack).cloned() else { return problem };
        self.state.borrow_mut().note_failed_task(&pack.owner, &ticket.key, problem.clone());

        // A handler that starts it again, to fail again at once, is a storm like any other.
        let events = self.spend(&ticket.pack, |spent| {
            spent.events += 1;
            spent.events
        });
        if events > self.budgets_of(&ticket.pack).events {
            let message = format!("event storm: `{TASK_FAILED}` was dropped, after {} events in one go", events - 1);
            self.report(Diagnostic::error(message).in_pack(&ticket.pack), self.calls.cause().as_ref());
        } else if !pack.registered.subscribers(TASK_FAILED).is_empty() {
            let payload = Map::from([
                ("key", (*ticket.key).into()),
                ("function", function.name().unwrap_or_default().into()),
                ("variables", variables.into()),
                ("error", problem.message.as_str().into()),
            ]);
            self.state.borrow_mut().queue.push(Queued {
                event: TASK_FAILED.into(),
                payload: payload.into(),
                charge: Some(Charge {
                    owner: pack.owner.clone(),
                    sender: ticket.pack.clone(),
                    earlier_waits: self.calls.earlier_waits.get(),
                    bytes: 0,
                    is_its_own: true,
                }),
                cause: self.calls.cause(),
            });
        }
        problem
    }
}

/// Such as `, with town = "Split"`.
fn with_values(variables: &Map) -> String {
    let shown = variables.iter().map(|(name, value)| format!("{} = {}", name.text(), value.render(LONGEST_VALUE)));
    let mut shown = Vec::from_iter(shown.take(VARIABLES_SHOWN));
    shown.extend((variables.len() > VARIABLES_SHOWN).then(|| "more".into()));
    if shown.is_empty() { String::new() } else { format!(", with {}", shown.join(", ")) }
}
