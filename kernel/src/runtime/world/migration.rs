//! How a reload's migrations keep up with a world that is being played.
//!
//! The build thread migrates a copy of a store, once, in the code that it has just loaded. If the
//! store has changed by the swap, that build is thrown away with whatever the steps did to its
//! variables, and the build thread starts again. So that it can catch up, time stands still meanwhile.

use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::reload::{Pack, Staged, needs_migration};
use crate::runtime::Runtime;

/// It is better to wait for a build that is this quick than to skip a tick.
const QUICK_BUILD: Duration = Duration::from_millis(10);
/// The host's events can change a store while time stands still. After this many builds, the host waits.
const MOST_BUILDS_BEHIND: u32 = 2;

impl Runtime {
    /// Whether what was migrated for `staged` is what the open world holds now.
    pub(in crate::runtime) fn are_migrations_current(&self, staged: &Staged) -> bool {
        let (world, rebuilt) = (self.world(), staged.built.rebuilt());
        if !Weak::ptr_eq(&staged.world, &world.as_ref().map(Arc::downgrade).unwrap_or_default()) {
            return staged.migrated.is_empty()
                && (world.is_none() || rebuilt.iter().all(|pack| pack.migrations.is_empty()));
        }
        let Some(world) = world else { return true };
        rebuilt.iter().all(|pack| match world.copy(pack.id()).filter(|store| needs_migration(pack, store)) {
            Some(store) => staged.migrated.get(pack.id()).is_some_and(|done| done.from.revision == store.revision),
            None => !staged.migrated.contains_key(pack.id()),
        })
    }

    /// Notes that a build which `took` this long has to be done again. Says whether to wait for it here.
    pub(in crate::runtime) fn fall_behind(&self, took: Duration) -> bool {
        let behind = self.builds_behind.get() + 1;
        self.builds_behind.set(behind);
        took < QUICK_BUILD || behind > MOST_BUILDS_BEHIND || self.declared().deterministic
    }

    pub fn is_waiting_for_migration(&self) -> bool {
        self.builds_behind.get() > 0
    }

    /// Lets the packs of a reload into the open world, with the stores that were migrated for them.
    pub(in crate::runtime) fn admit_rebuilt(&self, rebuilt: &[Arc<Pack>], staged: &Staged) {
        let Some(world) = self.world() else { return };
        for pack in rebuilt {
            // The old store stays in `staged`, for the build thread to free.
            self.admit(&world, pack, staged.migrated.get(pack.id()).map(|done| done.result.clone()));
        }
        self.record_packs(&world);
        self.pass_on_notes(&world);
    }
}
