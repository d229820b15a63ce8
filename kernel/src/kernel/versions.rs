//! The versions that a host's saved state has had, and the way from each to the next.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::store::{HostText, World};
use crate::{Diagnostic, Error, Packs};

type Read<H, S> = Box<dyn Fn(&World, &HostText, Packs<H>) -> Result<S, Error> + Send + Sync>;

/// The types that a host's saved state has had, of which `S` is today's. It is given to
/// [`Builder::versioned_state`](crate::Builder::versioned_state).
///
/// ```
/// use rekindle::{Kernel, Versions};
/// use serde::{Deserialize, Serialize};
///
/// #[derive(Serialize, Deserialize)]
/// struct GameV1 {
///     silver: i64,
/// }
///
/// #[derive(Clone, Default, Serialize, Deserialize)]
/// struct Game {
///     gold: i64,
/// }
///
/// let versions = Versions::new().then(|old: GameV1, _packs| Ok(Game { gold: old.silver / 10 }));
/// Kernel::<Game>::in_memory().versioned_state(versions, Game::clone, |game, saved| *game = saved.unwrap_or_default());
/// ```
#[must_use]
pub struct Versions<H, S> {
    pub(super) latest: u32,
    /// Reads a state of this version or an earlier one.
    read: Read<H, S>,
}

impl<H: 'static, S: Serialize + DeserializeOwned + 'static> Versions<H, S> {
    /// Version 1, which is also what [`Builder::saved_state`](crate::Builder::saved_state) saves.
    pub fn new() -> Self {
        Self { latest: 1, read: Box::new(|world, saved, _| world.read_host(saved)) }
    }

    /// Adds the next version. `step` runs when a world of an earlier one opens, and can look content
    /// up in the packs. If it fails, the world does not open, and its save is untouched.
    ///
    /// Saves know a version by its place in the chain, so only ever add a step at the end.
    pub fn then<Next: Serialize + DeserializeOwned + 'static>(
        self,
        step: impl Fn(S, Packs<H>) -> Result<Next, Box<dyn std::error::Error>> + Send + Sync + 'static,
    ) -> Versions<H, Next> {
        let latest = self.latest + 1;
        let read = move |world: &World, saved: &HostText, packs: Packs<H>| {
            if saved.version() == latest {
                return world.read_host(saved);
            }
            step((self.read)(world, saved, packs)?, packs).map_err(|why| {
                let message =
                    format!("migration {latest} of the host's state failed, and the save is untouched: {why}");
                Error::Unreadable(Diagnostic::error(message).into())
            })
        };
        Versions { latest, read: Box::new(read) }
    }

    pub(super) fn read(&self, world: &World, saved: &HostText, packs: Packs<H>) -> Result<S, Error> {
        (self.read)(world, saved, packs)
    }
}

impl<H: 'static, S: Serialize + DeserializeOwned + 'static> Default for Versions<H, S> {
    fn default() -> Self {
        Self::new()
    }
}

impl<H, S> std::fmt::Debug for Versions<H, S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Versions").field("latest", &self.latest).finish_non_exhaustive()
    }
}
