//! The running game's luck.

use crate::dice::Dice;
use crate::pack::PackId;
use crate::runtime::Runtime;

impl Runtime {
    /// A live test rolls its own dice, and so leaves the game's luck as it was.
    pub fn roll<T>(&self, pack: &PackId, roll: impl FnOnce(&mut fastrand::Rng) -> T) -> T {
        #[cfg(feature = "extension")]
        if let Some(mut copies) = self.sandboxes.borrow().active().and_then(|sandbox| sandbox.copies()) {
            return roll(copies.dice.of(pack));
        }
        roll(self.dice.borrow_mut().of(pack))
    }

    pub fn reseed(&self, seed: u64) {
        self.dice.replace(Dice::new(seed));
    }

    #[cfg(feature = "extension")]
    pub fn seed(&self) -> u64 {
        self.dice.borrow().seed()
    }
}
