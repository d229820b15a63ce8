//! Copies the game, and puts it back: for the host, and for tests that run in it.

use std::any::Any;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use rekindle_vm::Digest;
use rekindle_vm::diagnostic::with_help;

use super::host::{HostCopy, HostDigest};
use super::{Runtime, with_host};
use crate::ecs::Scene;
use crate::state::{Declarations, Entry, Mark};
use crate::{Diagnostic, Error};

/// The game at one moment, from [`Kernel::snapshot`](crate::Kernel::snapshot). Clones stand for the same one.
///
/// It holds only what has changed since, and only for as long as it or a clone lives. It is of use
/// only to the kernel that made it; to send or keep a game, [export](crate::Kernel::export_world) its world.
#[derive(Clone)]
pub struct Snapshot(Arc<(Checkpoint, u64, LazyLock<u64, HostDigest>)>);

/// A snapshot without its checksum.
pub(crate) struct Checkpoint {
    mark: Mark,
    changes: u64,
    /// The number of the generation that was running.
    pub generation: u64,
    /// See [`Worlds::opening`](super::worlds::Worlds::opening).
    world: Option<u64>,
    host: Option<Mutex<HostCopy>>,
    pub scene: Option<Arc<Scene>>,
}

impl Snapshot {
    /// A hash that is equal for equal games, on every system. It covers all that the packs can change,
    /// and the host's [saved state](crate::Builder::versioned_state). It is no proof against cheating.
    pub fn checksum(&self) -> u64 {
        let ((_, of_packs, of_host), mut digest) = (&*self.0, Digest::of_data(&|_| None));
        digest.number(*of_packs).number(**of_host);
        digest.finish()
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Snapshot").finish_non_exhaustive()
    }
}

impl Checkpoint {
    pub fn put_host_back(&self, runtime: &Runtime) {
        if let Some(Err(why)) = self.scene.as_ref().map(|scene| runtime.put_scene_back(scene)) {
            runtime.report(Diagnostic::error(format!("putting the entities back: {why}")), None);
        }
        if let Some(Err(why)) = self.host.as_ref().map(|copy| with_host(|host| copy.lock()(host)).flatten()) {
            runtime.report(Diagnostic::error(format!("putting the host's state back {why}")), None);
        }
    }
}

impl Runtime {
    pub fn snapshot(&self, host: &dyn Any) -> Snapshot {
        let (writes, types) = (&self.meter.writes, &self.declared().host_types);
        let of_packs = self.state.borrow_mut().checksum(writes, types, || self.declarations());
        let (copy, digest) = self.host.copy(host).unzip();
        let of_host = digest.flatten().or_else(|| self.host.saved_state.as_ref().map(|saved| (saved.digest)(host)));
        let checkpoint = Checkpoint { host: copy.map(Mutex::new), scene: self.scene(host), ..self.checkpoint(None) };
        let of_packs = checkpoint.scene.iter().fold(of_packs, |hash, it| Digest::mix(hash, self.digest_of_scene(it)));
        Snapshot(Arc::new((checkpoint, of_packs, LazyLock::new(of_host.unwrap_or_else(|| Box::new(|| 0))))))
    }

    pub fn checkpoint(&self, host: Option<&dyn Any>) -> Checkpoint {
        let scene = host.and_then(|host| self.scene(host));
        let host = host.and_then(|host| self.host.copy(host)).map(|(copy, _)| copy.into());
        let mut state = self.state.borrow_mut();
        Checkpoint {
            mark: state.mark(&self.meter.writes),
            changes: state.changes,
            generation: self.generation.borrow().number,
            world: self.worlds.borrow().opening(),
            host,
            scene,
        }
    }

    /// As [`checkpoint`](Self::checkpoint), with the state that the host has lent.
    pub fn checkpoint_with_host(&self) -> Result<Checkpoint, String> {
        with_host(|host| self.checkpoint(Some(host))).map_err(|panic| format!("copying the host's state {panic}"))
    }

    fn declarations(&self) -> Declarations {
        let (generation, mut all) = (self.generation(), Declarations::default());
        let name = |owner: &str, number: usize| {
            let mut digest = Digest::of_data(&|_| None);
            digest.text(owner).number(number as u64);
            digest.finish()
        };
        for pack in generation.in_order() {
            all.packs.push(pack.id().clone());
            let handles = pack.registered.handles().enumerate();
            all.handles.extend(handles.map(|(number, handle)| (handle.clone(), name(pack.id(), number))));
        }
        for (owner, variables) in generation.variables() {
            all.variables.extend(variables.into_iter().enumerate().map(|(number, (it, _))| (it, name(&owner, number))));
        }
        all
    }

    pub fn restore(&self, snapshot: &Snapshot) -> Result<(), Error> {
        let checkpoint = &snapshot.0.0;
        if !self.state.borrow().has(&checkpoint.mark) || checkpoint.world != self.worlds.borrow().opening() {
            return Err(Error::ForeignSnapshot);
        }
        self.go_back(checkpoint, Entry::is_of_a_script);
        Ok(())
    }

    /// Puts the game back, except for the entries that `stays` picks. The same world has to be open.
    pub fn go_back(&self, checkpoint: &Checkpoint, stays: impl Fn(&Entry) -> bool) {
        self.go_back_without_the_host(checkpoint, stays);
        checkpoint.put_host_back(self);
        if checkpoint.generation != self.generation.borrow().number {
            self.catch_up_with_reloads_since(checkpoint.generation);
        }
    }

    pub(super) fn go_back_without_the_host(&self, checkpoint: &Checkpoint, stays: impl Fn(&Entry) -> bool) {
        let mut state = self.state.borrow_mut();
        state.go_to(&checkpoint.mark, &self.meter.writes, stays);
        state.changes = checkpoint.changes;
    }
}

/// A *rehearsal* is play that will be put back. Nothing of it is saved or exported, and it is cut
/// off before a world opens or closes, and before a reload.
impl Runtime {
    pub fn begin_rehearsal(&self) -> Result<(), Error> {
        self.end_rehearsal();
        self.autosave();
        let checkpoint = self.checkpoint_with_host().map_err(Error::Action)?;
        self.rehearsal.replace(Some(checkpoint.into()));
        Ok(())
    }

    pub fn is_rehearsing(&self) -> bool {
        self.rehearsal.borrow().is_some()
    }

    /// Puts the game back as it stood. The rehearsal goes on.
    pub fn restart_rehearsal(&self) {
        let checkpoint = self.rehearsal.borrow().clone();
        if let Some(checkpoint) = checkpoint {
            self.go_back(&checkpoint, Entry::is_of_a_script);
        }
    }

    pub fn end_rehearsal(&self) {
        if let Some(checkpoint) = self.rehearsal.take() {
            self.go_back(&checkpoint, Entry::is_of_a_script);
        }
    }

    /// Calls `look` with the game as it stood before any rehearsal.
    pub(super) fn without_rehearsal<T>(&self, look: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        if !self.is_rehearsing() {
            return look();
        } else if self.meter.is_nested() {
            return Err(Error::Save(with_help("a live test is running", "try again when it has ended")));
        }
        let now = self.checkpoint_with_host().map_err(Error::Save)?;
        self.restart_rehearsal();
        let result = look();
        self.go_back(&now, |_| false);
        result
    }
}
