//! What is known of tasks beside the saved world: which are running, and how they have fared.

use std::sync::{Arc, Weak};

use foldhash::HashMap;
use rekindle_vm::{Callback, File};

use crate::event::Handler;
use crate::store::Ticket;

pub(crate) struct Running {
    pub ticket: Ticket,
    /// The index of its first frame in the machine.
    pub floor: usize,
}

#[derive(Default)]
pub(crate) struct RunningTasks {
    /// Innermost last. One task can start another.
    pub stack: Vec<Running>,
    /// The time that each function has used as a task, by its id.
    handlers: HashMap<(usize, u32), Arc<Handler>>,
    /// The files that tasks have waited in and that no pack runs, such as a test's.
    scripts: Vec<Weak<File>>,
}

impl RunningTasks {
    pub fn handler(&mut self, id: (usize, u32), function: impl FnOnce() -> Option<Callback>) -> Option<Arc<Handler>> {
        if let Some(known) = self.handlers.get(&id) {
            return Some(known.clone());
        }
        let handler = Arc::new(Handler::new(function()?));
        self.forget_old_code();
        self.handlers.insert(id, handler.clone());
        Some(handler)
    }

    pub fn handlers(&self) -> impl Iterator<Item = &Handler> {
        self.handlers.values().map(Arc::as_ref)
    }

    pub fn note_script(&mut self, file: &Arc<File>) {
        self.scripts.retain(|known| known.strong_count() > 0 && known.as_ptr() != Arc::as_ptr(file));
        self.scripts.push(Arc::downgrade(file));
    }

    pub fn script(&self, path: &str) -> Option<Arc<File>> {
        self.scripts.iter().rev().filter_map(Weak::upgrade).find(|file| file.path() == path && !file.owner.is_retired())
    }

    pub fn forget_old_code(&mut self) {
        self.handlers.retain(|_, handler| !handler.callback.owner.is_retired());
    }
}
