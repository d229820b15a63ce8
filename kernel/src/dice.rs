//! The generators behind `random::`. Each pack has a sequence of its own, so that adding a pack
//! changes no other's luck.

use std::collections::HashMap;
use std::sync::Arc;

use fastrand::Rng;

/// One generator for each pack that has rolled.
pub(crate) struct Dice {
    seed: u64,
    by_pack: HashMap<Arc<str>, Rng>,
}

/// The start of `pack`'s sequence for `seed`.
pub(crate) fn seeded(seed: u64, pack: &str) -> Rng {
    Rng::with_seed(pack.bytes().fold(seed, |seed, byte| Rng::with_seed(seed ^ u64::from(byte)).u64(..)))
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { seed, by_pack: HashMap::new() }
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    pub fn of(&mut self, pack: &Arc<str>) -> &mut Rng {
        self.by_pack.entry(pack.clone()).or_insert_with(|| seeded(self.seed, pack))
    }
}
