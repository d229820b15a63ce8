//! What a host says about its worlds before its packs load.

use std::any::Any;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::restore::Verdict;
use super::{Builder, Restore, Versions};
use crate::host::{typed, typed_ref};
use crate::runtime::SavedState;
use crate::store::{HostState, digest_of, visit_fields};
use crate::{Diagnostic, Error, Packs};

/// Worlds, and what is saved with them.
impl<H: 'static> Builder<H> {
    /// Keeps worlds in this folder, and not in `saves`. A relative path starts at the project's root.
    pub fn saves_folder(mut self, folder: impl AsRef<Path>) -> Self {
        self.setup.saves_folder = Some(folder.as_ref().to_owned());
        self
    }

    /// Keeps worlds in this storage, and not in a folder. The crate `rekindle-web` has one for browsers.
    pub fn saves_storage(mut self, storage: impl crate::storage::SavesStorage + 'static) -> Self {
        self.setup.saves_storage = Some(Arc::new(storage));
        self
    }

    /// How much real time passes between two saves in the background: 2 seconds, unless this is
    /// called. With `None`, a world is saved only when that is asked for, and when it closes.
    pub fn autosave(mut self, interval: Option<Duration>) -> Self {
        self.setup.worlds.autosave = interval;
        self
    }

    /// Seeds `random::`. The default is 0, so that runs repeat. A saved world keeps the seed that it has.
    pub fn seed(mut self, seed: u64) -> Self {
        self.declared.seed = seed;
        self.setup.worlds.fresh_seeds = false;
        self
    }

    /// Gives each new world on disk a seed of its own, unless [`seed`](Self::seed) is called after this.
    pub fn fresh_seeds(mut self) -> Self {
        self.setup.worlds.fresh_seeds = true;
        self
    }

    /// For lockstep play and replays: kernels with one [fingerprint](crate::Kernel::fingerprint) that
    /// get the same world and the same calls stay equal, however fast their machines are.
    ///
    /// Budgets count steps and not time, and `timestamp()` is refused. With each world the packs'
    /// variables start afresh, and the kernel's clock is set to that world's.
    ///
    /// An exported world also says what has been cancelled or switched off.
    ///
    /// All of them need the same declarations and budgets. Languages may differ, as long as what `tr`
    /// gives is only shown.
    pub fn deterministic(mut self) -> Self {
        self.declared.deterministic = true;
        self
    }

    /// Saves the host's own state with each world, in the same commit as the packs' stores.
    ///
    /// `take` is called for each save, and is all that it costs the host's thread. `restore` is given
    /// `None` for a new world, and when a world has closed. A state that would not read back as the
    /// same value is refused, and the world stays at its last save.
    ///
    /// A world does not open, and its save is untouched, if the save has a field that `S` does not read, or
    /// if `restore` [returns an error](Restore). It should do that before it changes anything.
    pub fn versioned_state<S: Serialize + DeserializeOwned + Send + 'static>(
        mut self,
        versions: Versions<H, S>,
        take: impl Fn(&H) -> S + Send + Sync + 'static,
        restore: impl Restore<H, S>,
    ) -> Self {
        let (version, pair) = (versions.latest, Arc::new((take, restore)));
        let [for_saves, for_digests, for_fields, for_copies] = [(); 4].map(|()| pair.clone());
        let state = SavedState {
            version,
            capture: Box::new(move |host| HostState::of((for_saves.0)(typed_ref(host)), version)),
            digest: Box::new(move |host| {
                let state = (for_digests.0)(typed_ref(host));
                Box::new(move || digest_of(&state))
            }),
            fields: Box::new(move |host, visit| visit_fields(&(for_fields.0)(typed_ref(host)), visit)),
            copy: Box::new(move |host| {
                let (copy, pair) = (Arc::new(Mutex::new(Some((for_copies.0)(typed_ref(host))))), for_copies.clone());
                let to_digest = copy.clone();
                // `restore` uses the copy up, and it need not be `Clone`. So the next one is taken right away.
                let put_back = move |host: &mut dyn Any| {
                    let mut copy = copy.lock();
                    let verdict = (pair.1)(typed(host), copy.take()).into_result();
                    *copy = Some((pair.0)(typed(host)));
                    verdict.map_err(|why| format!("was refused: {why}"))
                };
                (Box::new(put_back), Box::new(move || to_digest.lock().as_ref().map_or(0, digest_of)))
            }),
            restore: Box::new(move |host, runtime, saved| {
                let state = saved.as_ref().map(|(world, saved)| versions.read(world, saved, Packs::new(runtime)));
                (pair.1)(typed(host), state.transpose()?).into_result().map_err(|why| {
                    let message = match saved {
                        Some(_) => format!("the host refuses its state in this save, which is untouched: {why}"),
                        None => format!("the host refuses to start afresh: {why}"),
                    };
                    Error::Unreadable(Diagnostic::error(message).into())
                })
            }),
        };
        if self.setup.callbacks.saved_state.replace(state).is_some() {
            self.mistake("the host's saved state is declared twice: save one value that holds both".into());
        }
        self
    }

    /// As [`versioned_state`](Self::versioned_state), with only version 1.
    pub fn saved_state<S: Serialize + DeserializeOwned + Send + 'static>(
        self,
        take: impl Fn(&H) -> S + Send + Sync + 'static,
        restore: impl Restore<H, S>,
    ) -> Self {
        self.versioned_state(Versions::new(), take, restore)
    }

    /// As [`opaque`](Self::opaque), and scripts can put its values into stores and scheduled events.
    /// Saves, scripts and messages know the type by `name`, which has to stay when the Rust type is renamed.
    pub fn saved_opaque<T>(mut self, name: &str) -> Self
    where
        T: Serialize + DeserializeOwned + Clone + std::fmt::Debug + PartialEq + Send + Sync + 'static,
    {
        let is_free = self.declared.host_types.add::<T>(name);
        self.check_name("saved type", name, !is_free);
        rekindle_vm::declare_name::<T>(name);
        self.opaque::<T>()
    }
}
