//! The host's handle, and the builder that makes one.

mod builder;
mod choices;
mod entities;
mod inputs;
mod restore;
mod saving;
mod snapshots;
mod start;
mod strangers;
mod versions;

use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use builder::Builder;
pub use restore::Restore;
pub use versions::Versions;

use crate::reload::Order;
use crate::runtime::{Performer, Runtime, Sign};
use crate::source::{ChoicesFolder, Hint};
use crate::{Adjusted, Answer, Diagnostic, Error, Notice, Observer, Packs, SavedWorld, Status, WorldInfo};

/// Runs a project's packs for a host whose state is an `H`.
///
/// It is `Send`, but not `Sync`. Scripts run only inside its methods, on the caller's thread; reloads are built,
/// and saves written, on threads of its own, or on the web inside those methods. See the [crate's page](crate) for a first host.
pub struct Kernel<H> {
    #[cfg(feature = "watch")]
    _watcher: Option<crate::source::Watcher>,
    pub(crate) runtime: Runtime,
    choices: Option<ChoicesFolder>,
    host: PhantomData<fn(&mut H)>,
}

/// Starting, and running.
impl<H: 'static> Kernel<H> {
    /// A builder for the project in the folder `root`, whose packs are in `root/packs`.
    pub fn builder(root: impl Into<PathBuf>) -> Builder<H> {
        Builder::new(Some(root.into()))
    }

    /// A builder with no project folder. Its packs come from [`Builder::pack`], [`Builder::project_files`] and
    /// [`Builder::pack_root`], and its worlds from [`Builder::saves_storage`] or [`restore_world`](Self::restore_world).
    pub fn in_memory() -> Builder<H> {
        Builder::new(None)
    }

    /// Moves time on by `dt`: swaps in a reload that is ready, fires timers and scheduled events,
    /// runs [`Builder::on_tick`], raises `tick`, and has the world saved every few seconds.
    pub fn update(&mut self, host: &mut H, dt: Duration) {
        self.step(host, Some(dt));
    }

    /// As [`update`](Self::update), but no time passes and no `tick` is raised: for a pause menu,
    /// or between the ticks of a slow simulation, so that reloads and saves go on.
    pub fn idle(&mut self, host: &mut H) {
        self.step(host, None);
    }

    fn step(&mut self, host: &mut H, dt: Option<Duration>) {
        self.runtime.enter(host, || self.runtime.commit_pending_reload());
        self.attend(host, None);
        let dt = dt.filter(|_| !self.runtime.attached.is_paused.get());
        self.runtime.enter(host, || {
            self.runtime.update(dt);
            self.runtime.save_if_due();
        });
        self.attend(host, dt);
    }

    /// The running packs, in the form that host functions get them.
    pub fn packs(&self) -> Packs<'_, H> {
        Packs::new(&self.runtime)
    }

    /// See [`Packs::emit`].
    pub fn emit<E: Serialize + 'static>(&self, host: &mut H, event: &E) -> Result<(), Error> {
        self.packs().emit(host, event)
    }

    /// See [`Packs::ask`].
    pub fn ask<E: Serialize + 'static, R: DeserializeOwned>(&self, host: &mut H, event: &E) -> Result<Vec<R>, Error> {
        self.packs().ask(host, event)
    }

    /// See [`Packs::ask_first`].
    pub fn ask_first<E: Serialize + 'static, R: DeserializeOwned>(
        &self,
        host: &mut H,
        event: &E,
    ) -> Result<Option<Answer<R>>, Error> {
        self.packs().ask_first(host, event)
    }

    /// See [`Packs::adjust`].
    pub fn adjust<E: Serialize + DeserializeOwned + 'static>(
        &self,
        host: &mut H,
        event: E,
    ) -> Result<Adjusted<E>, Error> {
        self.packs().adjust(host, event)
    }

    /// See [`Packs::call`].
    pub fn call<K: 'static, R: DeserializeOwned + 'static>(
        &self,
        host: &mut H,
        id: &str,
        handler: &str,
        payload: impl Serialize,
    ) -> Result<Option<R>, Error> {
        self.packs().call::<K, R>(host, id, handler, payload)
    }

    /// See [`Packs::get`].
    pub fn get<K: Send + Sync + 'static>(&self, id: &str) -> Result<Arc<K>, Error> {
        self.packs().get(id)
    }

    /// See [`Packs::find`].
    pub fn find<K: Send + Sync + 'static>(&self, id: &str) -> Option<Arc<K>> {
        self.packs().find(id)
    }

    /// Performs an action, given as its name and arguments: `plant carrot 3`.
    ///
    /// # Errors
    /// There is no such action, or it failed.
    pub fn perform(&mut self, host: &mut H, line: &str) -> Result<(), Error> {
        self.perform_for(host, line, None)
    }

    /// Passes in a key press, such as `F9`, `k` or `Ctrl+K`, and says whether the key is bound, in
    /// which case the host should not act on it too. A failure of its action becomes a notice.
    pub fn press(&mut self, host: &mut H, key: &str) -> bool {
        let Some((line, pack)) = self.runtime.bound_to(key) else { return false };
        match self.perform_for(host, &line, pack.as_deref()) {
            Ok(()) | Err(Error::Script(_)) => {}
            Err(error) => self.runtime.notify(Notice::Problem(Diagnostic::error(format!("{key}: {error}")))),
        }
        true
    }

    fn perform_for(&mut self, host: &mut H, line: &str, pack: Option<&str>) -> Result<(), Error> {
        self.attend(host, None);
        let performer = self.runtime.enter(host, || self.runtime.perform(line, pack))?;
        let (Performer::Extension(action, rest), Some(tooling)) = (performer, self.runtime.attached.tooling.get())
        else {
            return Ok(());
        };
        let performed = self.runtime.enter(host, || tooling.perform(&self.runtime, action, rest));
        self.attend(host, None);
        performed
    }

    /// What packs have announced since this was last called, for the host's screen.
    pub fn take_announcements(&mut self) -> Vec<String> {
        self.runtime.take_announcements()
    }

    /// Starts every pack's `random::` afresh from `seed`: in the open world, and in new ones.
    pub fn reseed(&mut self, seed: u64) {
        self.runtime.reseed_as_input(seed);
    }

    /// A hash of the running packs' files, order, settings and permissions, and of the budgets, as 32 hexadecimal digits. It is the same on
    /// every system, so players can compare it before they play together. It is no proof against cheating.
    /// It does not cover the host, so compare the host's version too.
    ///
    /// The first call reads the assets of the packs that are folders.
    pub fn fingerprint(&self) -> String {
        self.runtime.fingerprint()
    }

    /// The packs, the problems, the observers, and where the time goes.
    pub fn status(&self) -> Status {
        self.runtime.status()
    }

    #[inline]
    pub(crate) fn attend(&mut self, host: &mut H, tick: Option<Duration>) {
        if let Some(tooling) = self.runtime.attached.tooling.get() {
            self.runtime.enter(host, || tooling.attend(&self.runtime, tick));
        }
    }
}

/// Worlds.
impl<H: 'static> Kernel<H> {
    /// The saved worlds, by name, each as of its last save. None of them is opened or locked.
    pub fn worlds(&self) -> Vec<WorldInfo> {
        let mut worlds = self.runtime.saves().map(|saves| saves.list()).unwrap_or_default();
        for world in &mut worlds {
            if let Some(problem) = self.runtime.refusal_of_host_version(world.host_state_version) {
                world.problem = Some(problem);
            }
        }
        worlds
    }

    /// Opens, or starts, the world in `saves/<name>`, after closing the one that is open. A pack
    /// whose save cannot be used sits out, with a notice.
    ///
    /// # Errors
    /// The name is not allowed, another process has the world open, or its own file cannot be used. Another
    /// world then stays open, unless the host's state in this one was what could not be read or migrated,
    /// or what the host refused.
    pub fn open_world(&mut self, host: &mut H, name: &str) -> Result<(), Error> {
        self.runtime.tell(Sign::WorldIsWanted);
        self.change_world(host, |runtime| runtime.open_named_world(name))
    }

    /// Deletes a saved world for good, with its spare copies. If that is cut short, the world is whole or gone.
    ///
    /// # Errors
    /// There is no such world, it is open here or in another process, or the disk refuses.
    pub fn delete_world(&mut self, name: &str) -> Result<(), Error> {
        self.runtime.delete_world(name)
    }

    /// Opens a world that is never written to disk: one from [`export_world`](Self::export_world),
    /// or `SavedWorld::default()` for a new one.
    ///
    /// # Errors
    /// The world's own part of `saved` cannot be used.
    pub fn restore_world(&mut self, host: &mut H, saved: SavedWorld) -> Result<(), Error> {
        self.runtime.tell(Sign::WorldIsWanted);
        self.change_world(host, |runtime| runtime.open_world_in_memory(saved))
    }

    /// Raises `world.left`, saves, and closes. Call it before the host exits: dropping the kernel
    /// cannot take the host's own state, so a world that has one then stays at its last save, with a warning.
    ///
    /// # Errors
    /// The host's state was refused, or the disk failed. The world is closed all the same, and a
    /// failing disk is tried again for as long as the kernel lives.
    pub fn close_world(&mut self, host: &mut H) -> Result<(), Error> {
        self.change_world(host, Runtime::close_world)
    }

    fn change_world(&mut self, host: &mut H, change: impl FnOnce(&Runtime) -> Result<(), Error>) -> Result<(), Error> {
        self.attend(host, None);
        let changed = self.runtime.enter(host, || change(&self.runtime));
        self.attend(host, None);
        changed
    }

    /// Returns once the open world is on the disk. One from [`restore_world`](Self::restore_world) has no
    /// place there, so only its host's state is checked.
    ///
    /// # Errors
    /// No world is open, it could not be written, or `restore_world` has closed a world on the disk for it.
    pub fn save(&mut self, host: &mut H) -> Result<(), Error> {
        self.runtime.enter(host, || self.runtime.save())
    }

    /// All of the open world's state, for a host that keeps it inside a save file of its own.
    ///
    /// # Errors
    /// No world is open, or the file of a pack that is absent cannot be read.
    pub fn export_world(&mut self, host: &mut H) -> Result<SavedWorld, Error> {
        self.runtime.enter(host, || self.runtime.export_world())
    }
}

/// Reloading.
impl<H: 'static> Kernel<H> {
    /// Has every pack read and built again. It goes live in a later [`update`](Self::update).
    pub fn reload(&self) {
        self.runtime.order(Order::Rebuild);
    }

    /// Has these files looked at again, for a host that has a watcher of its own. A path that
    /// points into no pack has everything looked at.
    pub fn files_changed(&self, paths: impl IntoIterator<Item: AsRef<Path>>) {
        let root = self.runtime.root().unwrap_or("".as_ref());
        self.runtime.order(Order::Look(Hint::Paths(paths.into_iter().map(|path| root.join(path)).collect())));
    }

    /// Adds or replaces a pack that lives in memory, as [`Builder::pack`] does.
    pub fn set_pack(&self, name: &str, files: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) {
        self.runtime.order(Order::Look(Hint::memory(name, files)));
    }

    /// Replaces all that [`Builder::project_files`] was given, as one reload. Only the packs that differ are rebuilt.
    pub fn set_project_files(&self, files: impl IntoIterator<Item = (impl Into<String>, impl Into<Vec<u8>>)>) {
        self.runtime.order(Order::Look(Hint::Project(crate::source::files(files))));
    }

    /// Removes a pack that lives in memory.
    pub fn remove_pack(&self, name: &str) {
        self.set_pack(name, std::iter::empty::<(String, String)>());
    }

    /// Waits until the changes asked for so far have been built, and swaps them in unless they
    /// fail or are refused. No time passes. It is for tools and tests; a game need never wait.
    pub fn finish_reload(&mut self, host: &mut H) {
        self.runtime.enter(host, || self.runtime.finish_reload());
        self.attend(host, None);
    }

    /// Holds reloads back until the guard is dropped, or for [`Observer::DEADLINE`].
    pub fn observe(&self, name: &str) -> Observer {
        self.observe_for(name, Observer::DEADLINE)
    }

    /// As [`observe`](Self::observe), with another deadline.
    pub fn observe_for(&self, name: &str, deadline: Duration) -> Observer {
        self.runtime.reloads.observers.take("host", name, deadline)
    }
}

impl<H> Drop for Kernel<H> {
    fn drop(&mut self) {
        // Half a call may have run, and the last save is whole.
        if !std::thread::panicking() {
            self.runtime.abandon_world();
        }
    }
}

impl<H> std::fmt::Debug for Kernel<H> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Kernel").field("root", &self.runtime.root()).finish_non_exhaustive()
    }
}
