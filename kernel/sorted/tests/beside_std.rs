//! Seeded operations, on ours and on std's.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::ops::Bound;

use fastrand::Rng;
use rekindle_sorted::{Order, SortedMap, SortedSet};

fn bound(rng: &mut Rng, key: u32) -> Bound<u32> {
    [Bound::Included(key), Bound::Excluded(key), Bound::Unbounded][rng.usize(..3)]
}

/// Takes from either end, by chance.
fn from_both_ends<T>(seed: u64, mut items: impl DoubleEndedIterator<Item = T>) -> Vec<T> {
    let mut rng = Rng::with_seed(seed);
    std::iter::from_fn(|| if rng.bool() { items.next() } else { items.next_back() }).collect()
}

#[test]
fn a_map_does_what_std_does() {
    for (seed, keys) in [1, 5, 40, 300, 3_000].into_iter().enumerate() {
        let mut rng = Rng::with_seed(seed as u64);
        let (mut ours, mut theirs) = (SortedMap::new(), BTreeMap::new());
        for turn in 0..20_000_u64 {
            let key = rng.u32(..keys);
            // It grows and shrinks by turns.
            let is_growing = turn / 5_000 % 2 == 0;
            match rng.u32(..100) {
                0..30 if is_growing => assert_eq!(ours.insert(key, turn), theirs.insert(key, turn)),
                30..50 if is_growing => assert_eq!(ours.entry(key).or_insert(turn), theirs.entry(key).or_insert(turn)),
                0..65 => assert_eq!(ours.remove(&key), theirs.remove(&key)),
                65..71 => assert_eq!(ours.pop_first(), theirs.pop_first()),
                71..98 => assert_eq!(ours.get_mut(&key), theirs.get_mut(&key)),
                98 => {
                    let end = key + rng.u32(1..100);
                    let range = (bound(&mut rng, key), bound(&mut rng, end));
                    assert_eq!(from_both_ends(turn, ours.range(range)), from_both_ends(turn, theirs.range(range)));
                }
                _ => {
                    ours.retain(|other, _| other % 50 != key);
                    theirs.retain(|other, _| other % 50 != key);
                    assert_eq!(from_both_ends(turn, ours.iter()), from_both_ends(turn, theirs.iter()));
                }
            }
            assert_eq!(ours.len(), theirs.len());
            assert_eq!(ours.first_key_value(), theirs.first_key_value());
            assert_eq!(ours.last_key_value(), theirs.last_key_value());
        }
    }
}

#[test]
fn the_order_of_insertion_never_shows() {
    let mut keys = Vec::from_iter(0..30_000_u32);
    let theirs = BTreeMap::from_iter(keys.iter().map(|key| (*key, key % 7)));
    let (hasher, text) = (RandomState::new(), serde_json::to_string(&theirs).unwrap());
    let read: SortedMap<u32, u32> = serde_json::from_str(&text).unwrap();
    for mix in [|_: &mut [u32]| (), <[u32]>::reverse, |keys: &mut [u32]| Rng::with_seed(1).shuffle(keys)] {
        mix(&mut keys);
        let ours = SortedMap::from_iter(keys.iter().map(|key| (*key, key % 7)));
        assert_eq!(ours, read);
        assert_eq!(hasher.hash_one(&ours), hasher.hash_one(&theirs));
        assert_eq!(serde_json::to_string(&ours).unwrap(), text);
    }
}

#[test]
fn sets_do_what_std_does() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..300 {
        let lists = [(); 2].map(|()| Vec::from_iter((0..rng.usize(..80)).map(|_| rng.u16(..500))));
        let [one, other] = lists.clone().map(SortedSet::from_iter);
        let [first, second] = lists.map(BTreeSet::from_iter);
        assert!(one.difference(&other).eq(first.difference(&second)));
        assert!(one.intersection(&other).eq(first.intersection(&second)));
        assert_eq!(one.is_disjoint(&other), first.is_disjoint(&second));
        assert_eq!(serde_json::to_string(&one).unwrap(), serde_json::to_string(&first).unwrap());
    }
}

#[test]
fn sorts_are_stable() {
    let mut rng = Rng::with_seed(3);
    for length in 0..200 {
        let mut theirs = Vec::from_iter((0..length).map(|place| (rng.u8(..20), place)));
        let (mut plain, mut cached) = (theirs.clone(), theirs.clone());
        plain.order_by_key(|item| item.0);
        cached.order_by_cached_key(|item| item.0);
        theirs.sort_by_key(|item| item.0);
        assert_eq!((&plain, &cached), (&theirs, &theirs));
    }
}
