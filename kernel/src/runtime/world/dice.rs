//! The running game's luck. An open world has its own, which is saved with it.

use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

use crate::dice::Dice;
use crate::pack::PackId;
use crate::runtime::Runtime;
use crate::store::World;

impl Runtime {
    /// A live test rolls its own dice, and so leaves the game's luck as it was.
    pub fn roll<T>(&self, pack: &PackId, roll: impl FnOnce(&mut fastrand::Rng) -> T) -> T {
        #[cfg(feature = "extension")]
        if let Some(mut copies) = self.sandboxes.borrow().active().and_then(|sandbox| sandbox.copies()) {
            return roll(copies.dice.of(pack));
        }
        match self.worlds.borrow().open() {
            Some(world) => world.roll(pack, roll),
            None => roll(self.dice.borrow_mut().of(pack)),
        }
    }

    pub fn reseed(&self, seed: u64) {
        self.dice.replace(Dice::new(seed));
        self.worlds.borrow_mut().settings.fresh_seeds = false;
        if let Some(world) = self.world() {
            world.reseed(seed);
        }
    }

    /// The kernel's own, which tests and new worlds start from.
    pub fn seed(&self) -> u64 {
        self.dice.borrow().seed()
    }

    /// Gives a seed to a world that has none: a new one, or one of format 1.
    pub(super) fn seed_world(&self, world: &World) {
        if world.seed().is_some() {
            return;
        }
        if world.is_new && world.name.is_some() && self.worlds.borrow().settings.fresh_seeds {
            // Short enough to type, and for JSON to carry exactly.
            world.reseed(RandomState::new().hash_one(SystemTime::now()) >> 24);
        } else {
            world.reseed(self.seed());
        }
    }
}
