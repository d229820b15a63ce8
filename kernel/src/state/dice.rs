//! The generators behind `random::`. Each pack has a sequence of its own, so that adding a pack
//! changes no other's luck.

use fastrand::Rng;
use rekindle_sorted::SortedMap;

use super::{Entry, State};
use crate::pack::PackId;

/// The start of `pack`'s sequence for `seed`.
pub(crate) fn seeded(seed: u64, pack: &str) -> Rng {
    Rng::with_seed(pack.bytes().fold(seed, |seed, byte| Rng::with_seed(seed ^ u64::from(byte)).u64(..)))
}

impl State {
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The state of the generator of each pack that has rolled.
    pub fn generators(&self) -> SortedMap<PackId, u64> {
        self.dice.iter().map(|(pack, (state, _))| (pack.clone(), *state)).collect()
    }

    /// Starts every generator afresh from `seed`, or else from its state in `generators`.
    pub fn set_dice(&mut self, seed: u64, generators: &SortedMap<PackId, u64>) {
        self.put(Entry::Seed(seed));
        for pack in Vec::from_iter(self.dice.keys().chain(generators.keys()).cloned()) {
            self.put(Entry::Dice(pack.clone(), generators.get(&pack).copied()));
        }
    }

    pub fn roll<T>(&mut self, pack: &PackId, roll: impl FnOnce(&mut Rng) -> T) -> T {
        let round = self.history.round();
        if let Some((state, _)) = self.dice.get_mut(pack).filter(|(_, last)| *last == round && self.checksum.is_none())
        {
            let mut generator = Rng::with_seed(*state);
            let result = roll(&mut generator);
            (*state, self.changes) = (generator.get_seed(), self.changes + 1);
            return result;
        }
        let mut generator = self.dice.get(pack).map_or_else(|| seeded(self.seed, pack), |it| Rng::with_seed(it.0));
        let result = roll(&mut generator);
        self.put(Entry::Dice(pack.clone(), Some(generator.get_seed())));
        self.dice.insert(pack.clone(), (generator.get_seed(), round));
        result
    }
}
