//! Lets a large array or map that is kept somewhere be changed at the cost of the change.
//!
//! A store has to keep its value as it is until the script hands the new one over, since the script may
//! fail. So the script's first write takes a copy, a *draft*, which notes the positions that are written.
//! When the draft replaces its original, only those are measured. The original is then made equal to
//! the draft, and is kept with it as the *spare* that the next write takes in place of a copy.
//!
//! A spare holds just what its holder does, so it keeps nothing else alive. Scripts see none of this.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use once_cell::race::OnceBox;
use spin::Yield;
use spin::mutex::SpinMutex;

use super::Value;
use super::extent::Extent;

/// Fewer parts than this are as quickly copied.
const FEWEST_PARTS: usize = 16;

/// Nothing at all for most arrays and maps.
#[derive(Default)]
pub(super) struct Revision(OnceBox<SpinMutex<Notes, Yield>>);

#[derive(Default)]
struct Notes {
    /// Names its contents once a draft has been made of them. 0 until then, and after each write.
    version: u64,
    spare: Option<Value>,
    edits: Option<Edits>,
}

/// How a draft differs from its original. All positions are the original's.
#[derive(Clone)]
pub(super) struct Edits {
    original: u64,
    /// These parts are at the start of the draft, in their order. All that follows them there is new.
    pub kept: Range<usize>,
    /// Those of them that may have changed. Only [`Revision::edits_of`] puts them in order, once each.
    written: Vec<usize>,
    /// Writes to a draft take the slow way, so after many it becomes an ordinary value.
    writes_left: usize,
}

/// What a write may change.
#[derive(Clone, Copy)]
pub enum Write {
    At(usize),
    /// The parts from this position on, and how many there are.
    From(usize),
    /// It takes the first part out.
    Shift,
}

impl Edits {
    fn note(&mut self, write: Write) -> Option<()> {
        self.writes_left = self.writes_left.checked_sub(1)?;
        let Range { start, end } = self.kept;
        match write {
            Write::At(position) if self.written.last() == Some(&(start + position)) => {}
            Write::At(position) => self.written.push(start + position),
            Write::From(position) => self.kept.end = end.min(start.saturating_add(position)),
            Write::Shift => self.kept.start += 1,
        }
        (!self.kept.is_empty()).then_some(())
    }

    /// Each kept part that may have changed, once: its position in the original, and in the draft.
    #[inline]
    pub fn written(&self) -> impl Iterator<Item = (usize, usize)> {
        self.written.iter().map(|at| (*at, at - self.kept.start))
    }
}

impl Revision {
    /// Whether every write has to be [noted](Self::note).
    #[inline(always)]
    pub fn is_followed(&self) -> bool {
        self.0.get().is_some()
    }

    #[inline(always)]
    pub fn note(&mut self, write: Write) {
        if self.is_followed() {
            self.note_slowly(write);
        }
    }

    #[inline(never)]
    fn note_slowly(&mut self, write: Write) {
        let is_still_a_draft = self.with_notes(|notes| {
            (notes.version, notes.spare) = (0, None);
            notes.edits.as_mut().and_then(|edits| edits.note(write)).is_some()
        });
        if !is_still_a_draft {
            *self = Self::default();
        }
    }

    pub fn has_a_spare(&self) -> bool {
        self.0.get().is_some_and(|notes| notes.lock().spare.is_some())
    }

    fn with_notes<T>(&self, access: impl FnOnce(&mut Notes) -> T) -> T {
        access(&mut self.0.get_or_init(Box::default).lock())
    }

    /// `None` unless this is a draft of `original` as that is now.
    pub fn edits_of(&self, original: &Self) -> Option<Edits> {
        let version = original.0.get()?.lock().version;
        let mut edits = self.0.get()?.lock().edits.as_ref().filter(|edits| edits.original == version)?.clone();
        if !edits.written.is_empty() {
            edits.written.retain(|at| edits.kept.contains(at));
            edits.written.sort_unstable();
            edits.written.dedup();
        }
        Some(edits)
    }
}

/// For a write to a shared array or map of this `length`: an equal one that is the writer's own, and
/// whether `copy` had to make it.
#[inline]
pub(super) fn draft_of(extent: &Extent, length: usize, copy: impl FnOnce() -> Value) -> (Value, bool) {
    if length < FEWEST_PARTS || !extent.is_measured_data() {
        return (copy(), true);
    }
    let (original, spare) = extent.revision.with_notes(|notes| {
        static LAST_VERSION: AtomicU64 = AtomicU64::new(0);
        if notes.version == 0 {
            notes.version = LAST_VERSION.fetch_add(1, Relaxed) + 1;
        }
        (notes.version, notes.spare.take())
    });
    let is_a_copy = spare.is_none();
    let draft = spare.unwrap_or_else(copy);
    let edits = Edits { original, kept: 0..length, written: Vec::new(), writes_left: 8 + length / 2 };
    draft.parts().inspect(|(_, extent)| extent.revision.with_notes(|notes| notes.edits = Some(edits)));
    (draft, is_a_copy)
}

impl Value {
    #[inline]
    pub(super) fn parts(&self) -> Option<(&[Value], &Extent)> {
        match self {
            Self::Array(items) => Some((items, items.extent())),
            Self::Map(map) => Some((map.values(), map.extent())),
            _ => None,
        }
    }

    /// Where `old` has what is likeliest to be an earlier form of this one's part at `position`.
    pub(super) fn counterpart(&self, position: usize, old: &Self) -> Option<usize> {
        match (self, old) {
            (Self::Array(_), Self::Array(old)) => (position < old.len()).then_some(position),
            (Self::Map(new), Self::Map(old)) => old.keys().find_key(&new.keys().in_order_of_arrival()[position]),
            _ => None,
        }
    }

    /// Frees `old`, which this value has replaced. Whatever in it this is a draft of becomes that draft's spare.
    pub fn succeed(&self, mut old: Self) {
        let (Some((parts, extent)), Some((_, of_old))) = (self.parts(), old.parts()) else { return };
        if old.is_shared() {
            return;
        }
        let Some(edits) = extent.revision.edits_of(&of_old.revision) else {
            for (position, part) in parts.iter().enumerate().filter(|(_, part)| part.depth() > 0) {
                if let Some(position) = self.counterpart(position, &old) {
                    part.succeed(old.part_mut(position).take());
                }
            }
            return;
        };
        for (in_old, position) in edits.written() {
            parts[position].succeed(std::mem::replace(old.part_mut(in_old), parts[position].clone()));
        }
        match (&mut old, self) {
            (Self::Array(old), Self::Array(new)) => old.catch_up(new, &edits),
            (Self::Map(old), Self::Map(new)) => old.catch_up(new, &edits),
            _ => return,
        }
        // One that has shrunk a lot would hold on to room that nothing counts.
        let spare = (parts.len() >= FEWEST_PARTS && old.room() <= 4 * parts.len()).then_some(old);
        extent.revision.with_notes(|notes| (notes.spare, notes.edits) = (spare, None));
    }

    fn room(&self) -> usize {
        match self {
            Self::Array(items) => items.room(),
            Self::Map(map) => map.room(),
            _ => 0,
        }
    }

    fn part_mut(&mut self, position: usize) -> &mut Self {
        match self {
            Self::Array(items) => &mut items.edit(0)[position],
            Self::Map(map) => &mut map.edit(0)[position],
            other => other,
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::value::{Key, Map};

    fn any(dice: &mut Rng, levels: u8) -> Value {
        let length = if dice.bool() { dice.usize(..4) } else { dice.usize(14..24) };
        match dice.u8(..if levels == 0 { 2 } else { 4 }) {
            0 => Value::Int(dice.i64(..)),
            1 => "x".repeat(length).into(),
            2 => Value::Array((0..length).map(|_| part(dice, levels)).collect()),
            _ => Value::Map((0..length).map(|_| (key(dice), part(dice, levels))).collect()),
        }
    }

    fn part(dice: &mut Rng, levels: u8) -> Value {
        let levels = if dice.u8(..6) == 0 { levels - 1 } else { 0 };
        any(dice, levels)
    }

    fn key(dice: &mut Rng) -> Key {
        Key::new("k".repeat(dice.usize(1..4)) + dice.u8(..20).to_string().as_str())
    }

    fn change(dice: &mut Rng, value: &mut Value) {
        let (new, length) = (part(dice, 3), value.parts().map_or(0, |(parts, _)| parts.len()));
        let (at, depth) = (dice.usize(..length.max(1)), 8);
        match (value, dice.u8(..7)) {
            (Value::Array(items), 0..=2) if length > 0 => change(dice, items.item_mut(at, depth)),
            (Value::Array(items), 3) if length > 0 => drop(items.remove(if dice.bool() { 0 } else { at })),
            (Value::Array(items), 4) => items.insert(at, new),
            (Value::Array(items), _) => items.push(new),
            (Value::Map(map), 0..=2) if length > 0 => change(dice, map.value_mut(at, depth)),
            (Value::Map(map), 3 | 4) => drop(map.remove(key(dice).text())),
            (Value::Map(map), _) => map.insert(&key(dice), new),
            (other, _) => *other = new,
        }
    }

    /// It shares nothing, and remembers nothing.
    fn rebuilt(value: &Value) -> Value {
        match value {
            Value::Array(items) => Value::Array(items.iter().map(rebuilt).collect()),
            Value::Map(map) => {
                let entries = map.keys().in_order_of_arrival().iter().zip(map.values());
                Value::Map(entries.map(|(key, value)| (key.clone(), rebuilt(value))).collect())
            }
            other => other.clone(),
        }
    }

    fn replace(kept: &mut Value, new: Value) {
        new.measure_as_a_change_of(kept);
        new.size();
        let old = std::mem::replace(kept, new);
        kept.succeed(old);
    }

    #[test]
    fn a_kept_value_is_always_what_plain_copies_would_have_made_it() {
        for seed in 0..60 {
            let mut dice = Rng::with_seed(seed);
            let mut kept: Value = match seed % 2 {
                0 => Value::Array((0..20).map(|_| any(&mut dice, 2)).collect()),
                _ => Map::from_iter((0..30).map(|_| (key(&mut dice), any(&mut dice, 2)))).into(),
            };
            let mut held = Vec::new();
            for _ in 0..100 {
                let (mut draft, mut plain, before) = (kept.clone(), rebuilt(&kept), rebuilt(&kept));
                for _ in 0..dice.u8(1..4) {
                    change(&mut dice.clone(), &mut plain);
                    change(&mut dice, &mut draft);
                }
                assert!(draft.is_same_data(&plain) && plain.is_same_data(&draft), "seed {seed}");
                assert!(kept.is_same_data(&before), "seed {seed}");
                match dice.u8(..8) {
                    0 => continue,
                    1 => held.push((kept.clone(), before)),
                    _ => {}
                }
                replace(&mut kept, draft);
                let measures = |it: &Value| (it.size(), it.size_as_dynamic(), it.depth());
                assert_eq!(measures(&kept), measures(&rebuilt(&plain)), "seed {seed}");
            }
            assert!(held.iter().all(|(held, then)| held.is_same_data(then)), "seed {seed}");
        }
    }

    #[test]
    fn two_arrays_take_turns_however_often_one_inside_a_map_is_changed() {
        let mut kept = Value::from(Map::from([("log", vec![Value::Unit; 100].into())]));
        let mut addresses = std::collections::BTreeSet::new();
        kept.size();
        for turn in 0..50 {
            let Value::Map(mut draft) = kept.clone() else { unreachable!() };
            let Value::Array(log) = draft.value_mut(0, 1) else { unreachable!() };
            assert_eq!(log.make_own(), if turn == 0 { 100 } else { 0 });
            log.push(Value::Int(turn));
            log.remove(0);
            addresses.insert(log.address());
            replace(&mut kept, draft.into());
        }
        assert_eq!(addresses.len(), 2);
    }
}
