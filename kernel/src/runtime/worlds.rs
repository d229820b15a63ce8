//! Which world is open, and which closed ones have yet to reach the disk.

use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::platform;
use crate::store::{Saves, World};

const AUTOSAVE_INTERVAL: Duration = Duration::from_secs(2);

/// What the host has said about its worlds.
pub(crate) struct WorldSettings {
    /// `None` if worlds can only be in memory.
    pub saves: Option<Saves>,
    pub autosave: Option<Duration>,
    /// Each new world on disk gets a seed of its own.
    pub fresh_seeds: bool,
}

pub(crate) struct Worlds {
    pub settings: WorldSettings,
    /// What new worlds start from, and the dice outside any.
    pub seed: u64,
    /// The world on the disk that the open one, which is in memory, has taken the place of.
    pub displaced: Option<String>,
    open: Option<Arc<World>>,
    openings: u64,
    /// Is replaced whenever a world opens or closes, which tells whatever must not outlast one.
    lifetime: Arc<()>,
    /// Closed worlds that could not be written, and are still being tried.
    unsaved: Vec<Arc<World>>,
    last_autosave: Duration,
}

impl Default for WorldSettings {
    fn default() -> Self {
        Self { saves: None, autosave: Some(AUTOSAVE_INTERVAL), fresh_seeds: false }
    }
}

impl Worlds {
    pub fn new(seed: u64) -> Self {
        Self {
            settings: WorldSettings::default(),
            seed,
            displaced: None,
            open: None,
            openings: 0,
            lifetime: Arc::default(),
            unsaved: Vec::new(),
            last_autosave: platform::now(),
        }
    }

    pub fn open(&self) -> Option<&Arc<World>> {
        self.open.as_ref()
    }

    /// Tells this opening of a world from every other. `None` without a world.
    pub fn opening(&self) -> Option<u64> {
        self.open.as_ref().map(|_| self.openings)
    }

    /// Can be upgraded for as long as the world that is open now stays so.
    pub fn lifetime(&self) -> Option<Weak<()>> {
        self.open.as_ref().map(|_| Arc::downgrade(&self.lifetime))
    }

    pub fn set_open(&mut self, world: Option<Arc<World>>) {
        (self.open, self.displaced) = (world, None);
        self.openings += 1;
        self.lifetime = Arc::default();
        self.last_autosave = platform::now();
    }

    pub fn keep_unsaved(&mut self, world: Arc<World>) {
        self.unsaved.push(world);
    }

    pub fn take_unsaved(&mut self, name: &str) -> Option<Arc<World>> {
        let index = self.unsaved.iter().position(|world| world.name.as_deref() == Some(name))?;
        Some(self.unsaved.remove(index))
    }

    pub fn take_all_unsaved(&mut self) -> Vec<Arc<World>> {
        std::mem::take(&mut self.unsaved)
    }

    /// Says whether an autosave is due, and if so starts the wait for the next. Events that wait for a pack
    /// are not saved, so while any do, it is put off by up to as long again.
    pub fn begin_autosave(&mut self, now: impl FnOnce() -> Duration, is_anyone_behind: bool) -> bool {
        let Some(interval) = self.settings.autosave else { return false };
        let interval = interval.saturating_mul(1 + u32::from(is_anyone_behind));
        let now = now();
        let is_due = now.saturating_sub(self.last_autosave) >= interval;
        if is_due {
            self.last_autosave = now;
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_autosave_is_due_once_in_each_interval_unless_it_is_off() {
        let mut worlds = Worlds::new(0);
        let later = platform::now() + AUTOSAVE_INTERVAL;
        assert!(!worlds.begin_autosave(|| later, true));
        assert!(worlds.begin_autosave(|| later, false));
        assert!(!worlds.begin_autosave(|| later + AUTOSAVE_INTERVAL / 2, false));
        assert!(worlds.begin_autosave(|| later + AUTOSAVE_INTERVAL * 2, true));
        worlds.settings.autosave = None;
        assert!(!worlds.begin_autosave(|| later + AUTOSAVE_INTERVAL * 9, false));
    }
}
