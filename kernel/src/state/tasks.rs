//! What the running game knows of tasks beside the saved world: which are running, and how they have fared.

use std::sync::{Arc, Weak};

use foldhash::{HashMap, HashSet};
use rekindle_vm::{Callback, File};

use super::Sandbox;
use crate::event::Handler;
use crate::pack::PackId;
use crate::store::Ticket;

/// The store that holds a task.
#[derive(Clone, PartialEq)]
pub(crate) enum Home {
    World(PackId),
    /// A live test's copy of a pack's store or, for no pack, the one that a test or a hook has for itself.
    #[cfg(feature = "extension")]
    Sandbox(Sandbox, PackId),
}

#[derive(Clone)]
pub(crate) struct Running {
    pub home: Home,
    pub ticket: Ticket,
    /// The index of its first frame in the machine.
    pub floor: usize,
}

#[derive(Default)]
pub(crate) struct RunningTasks {
    /// Innermost last. One task can start another.
    running: Vec<Running>,
    /// Every event that a task waits for, and perhaps more. All other events cost no search.
    awaited: HashSet<String>,
    /// The time that each function has used as a task, by its id.
    handlers: HashMap<(usize, u32), Arc<Handler>>,
    /// The files that tasks have waited in and that no pack runs, such as a test's.
    scripts: Vec<Weak<File>>,
}

impl Home {
    pub fn pack(&self) -> &PackId {
        match self {
            Self::World(pack) => pack,
            #[cfg(feature = "extension")]
            Self::Sandbox(_, pack) => pack,
        }
    }

    pub fn sandbox(&self) -> Option<Sandbox> {
        match self {
            Self::World(_) => None,
            #[cfg(feature = "extension")]
            Self::Sandbox(sandbox, _) => Some(sandbox.clone()),
        }
    }
}

impl RunningTasks {
    pub fn begin(&mut self, running: Running) {
        self.running.push(running);
    }

    pub fn end(&mut self) -> Option<Running> {
        self.running.pop()
    }

    #[cfg(feature = "extension")]
    pub fn running(&self) -> &[Running] {
        &self.running
    }

    pub fn innermost(&self) -> Option<&Running> {
        self.running.last()
    }

    pub fn is_running(&self, home: &Home, ticket: Ticket) -> bool {
        self.running.iter().any(|running| running.ticket == ticket && running.home == *home)
    }

    /// The innermost task has paused, and so has a new ticket.
    pub fn renew_ticket(&mut self, ticket: Ticket) {
        if let Some(running) = self.running.last_mut() {
            running.ticket = ticket;
        }
    }

    #[inline]
    pub fn is_awaited(&self, event: &str) -> bool {
        !self.awaited.is_empty() && self.awaited.contains(event)
    }

    pub fn note_awaited(&mut self, event: &str) {
        if !self.awaited.contains(event) {
            self.awaited.insert(event.to_owned());
        }
    }

    pub fn forget_awaited(&mut self, event: &str) {
        self.awaited.remove(event);
    }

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
