//! The tasks that have thrown. Each stays a problem until its pack reloads or another world opens.

use std::sync::Arc;

use rekindle_sorted::Order;
use rekindle_vm::{Diagnostic, Owner};

use super::{Entry, State};

const MOST_OF_A_PACK: usize = 20;

/// The latest of one load of a pack, oldest first, each with its key.
pub(crate) struct FailedTasks {
    pub(super) owner: Arc<Owner>,
    tasks: Vec<(Arc<str>, Arc<Diagnostic>)>,
}

impl State {
    /// By their packs' ids.
    pub fn failed_tasks(&self) -> Vec<Diagnostic> {
        let mut packs = Vec::from_iter(&self.failed_tasks);
        packs.order_by_key(|(pack, _)| *pack);
        packs.into_iter().flat_map(|(_, failed)| &failed.tasks).map(|(_, problem)| Diagnostic::clone(problem)).collect()
    }

    pub fn note_failed_task(&mut self, owner: &Arc<Owner>, key: &Arc<str>, problem: Diagnostic) {
        let earlier = self.failed_tasks.get(&owner.name).into_iter().flat_map(|failed| &failed.tasks);
        let mut tasks = Vec::from_iter(earlier.filter(|(known, _)| known != key).cloned());
        tasks.push((key.clone(), problem.into()));
        tasks.drain(..tasks.len().saturating_sub(MOST_OF_A_PACK));
        self.put(Entry::FailedTasks(owner.name.clone(), Some(FailedTasks { owner: owner.clone(), tasks }.into())));
    }

    pub(super) fn forget_failed_tasks(&mut self, is_over: impl Fn(&FailedTasks) -> bool) {
        let over = self.failed_tasks.iter().filter(|(_, failed)| is_over(failed));
        for pack in Vec::from_iter(over.map(|(pack, _)| pack.clone())) {
            self.put(Entry::FailedTasks(pack, None));
        }
    }
}
