//! A hash of the game that is the same for equal games, on every system.
//!
//! It is the sum of one hash for each entry, so a change takes one term out and puts another in.
//! Nothing in a term depends on an address, or on when anything was freed. A variable that a pack
//! made while it loaded is a term of its own, under its number in that pack. One that was made in
//! play has no name, so it is part of each entry that leads to it, and those are hashed again when
//! it is written to.

use foldhash::{HashMap, HashSet};
use rekindle_vm::{Digest, Variable, Writes};

use super::entry::Place;
use super::history::Content;
use super::{Entry, Heard, Queued, State, Work};
use crate::event::{Handle, Registration};
use crate::pack::PackId;
use crate::store::{Heading, HostTypes};

/// What the running packs made while they loaded, each with a hash that names it.
#[derive(Default)]
pub(crate) struct Declarations {
    pub packs: Vec<PackId>,
    pub variables: HashMap<Variable, u64>,
    pub handles: HashMap<Handle, u64>,
}

pub(super) struct Checksum {
    declarations: Declarations,
    /// Of all entries but the stale ones.
    sum: u64,
    stale: HashSet<Place>,
    /// The terms in the sum, with the variables that went into each. That of an entry which is all
    /// data is not kept, since it can be worked out again.
    terms: HashMap<Place, (u64, Vec<Variable>)>,
    /// The other way round.
    readers: HashMap<Variable, HashSet<Place>>,
}

impl Checksum {
    /// Takes out the term of an entry that has just been replaced.
    pub fn take_out(&mut self, old: &Entry, is_absent_now: bool) {
        if let Entry::Variable(variable, _) = old {
            for place in self.readers.remove(variable).unwrap_or_default() {
                self.drop_term(&place);
                self.stale.insert(place);
            }
            if !self.declarations.variables.contains_key(variable) {
                return;
            }
        }
        let place = old.place();
        let was_stale = if is_absent_now { self.stale.remove(&place) } else { !self.stale.insert(place.clone()) };
        if was_stale {
            return;
        }
        match term_of_data(old) {
            Some(term) => self.sum = self.sum.wrapping_sub(term),
            None => self.drop_term(&place),
        }
    }

    fn drop_term(&mut self, place: &Place) {
        let Some((term, read)) = self.terms.remove(place) else { return };
        self.sum = self.sum.wrapping_sub(term);
        for variable in read {
            let is_last = self.readers.get_mut(&variable).is_some_and(|it| it.remove(place) && it.is_empty());
            if is_last {
                self.readers.remove(&variable);
            }
        }
    }

    fn add(&mut self, entry: &Entry, types: &HostTypes) {
        if let Some(term) = term_of_data(entry) {
            self.sum = self.sum.wrapping_add(term);
        } else if let Some((term, read)) = self.term_of(entry, types) {
            self.sum = self.sum.wrapping_add(term);
            for variable in &read {
                self.readers.entry(variable.clone()).or_default().insert(entry.place());
            }
            self.terms.insert(entry.place(), (term, read));
        }
    }

    /// `None` for an entry that does not count.
    fn term_of(&self, entry: &Entry, types: &HostTypes) -> Option<(u64, Vec<Variable>)> {
        let Declarations { variables, handles, .. } = &self.declarations;
        let (name_of, text_of) = (|it: &Variable| variables.get(it).copied(), |it: &rhai::Dynamic| types.text_of(it));
        let mut digest = Digest::following_variables(&name_of, &text_of);
        match entry {
            Entry::Variable(variable, value) => digest.text("variable").number(name_of(variable)?).value(value),
            Entry::Task(pack, key, Some(task)) if !pack.is_empty() => {
                digest.text("task").text(pack).text(key).text(&task.function).number(task.turn);
                digest.time(task.wait.until.unwrap_or(std::time::Duration::MAX));
                digest.value(&task.wait.awaited.to_script()).paused(task.paused.as_deref()?)
            }
            Entry::Registration(_, Some(living)) if !living.is_of_a_script() => match &living.registration {
                Registration::Timer(it) => {
                    digest.text("timer").time(living.due).time(it.delay).number(it.repeats.into());
                    digest.callback(&it.handler.callback)
                }
                Registration::Subscription(it) => {
                    digest.text("on").text(&it.event).number(it.priority.cast_unsigned()).callback(&it.handler.callback)
                }
                Registration::Action(it) => digest.text("action").text(&it.name).callback(&it.handler.callback),
                Registration::KeyBinding(it) => digest.text("key").text(&it.key).text(&it.line),
                Registration::Exposed(it) => digest.text("value").text(&it.name).callback(&it.getter.callback),
            },
            Entry::Cancelled(handle, true) => digest.text("cancelled").number(*handles.get(handle)?),
            Entry::Health(_, Some(record)) => {
                let caller = record.caller.as_ref().map_or("", |caller| &caller.name);
                digest.code_of(&record.callback).text(&format!("{:?}{caller}", record.track))
            }
            Entry::Waiting(pack, position, Some(waiting)) => {
                digest.text("waiting").text(pack).number(position.cast_unsigned());
                match &waiting.work {
                    Work::Emitted(Queued { event, payload, .. }) => digest.text(event).value(payload),
                    Work::Heard(Heard { event, payload, rest, .. }) => {
                        digest.text(event).value(payload).number(rest.as_ref().map_or(0, |rest| rest.next as u64))
                    }
                    Work::Due(chore) => digest.number(*chore as u64),
                }
            }
            _ => return None,
        };
        Some(digest.finish_with_variables())
    }
}

/// `None` for an entry that may lead to code or to a variable.
fn term_of_data(entry: &Entry) -> Option<u64> {
    let mut digest = Digest::of_data(&HostTypes::saved_text_of);
    match entry {
        _ if entry.is_absent() => return Some(0),
        Entry::Heading(_, Heading { is_recorded: false, .. }) => return Some(0),
        Entry::Heading(pack, _) | Entry::Booking(pack, ..) | Entry::Dice(pack, _) if pack.is_empty() => return Some(0),
        Entry::Clock(it) => {
            digest.text("clock").time(it.now).number(it.ticks).time(it.world_now).number(it.world_ticks)
        }
        Entry::Seed(seed) => digest.text("seed").number(*seed),
        Entry::Dice(pack, Some(generator)) => digest.text("dice").text(pack).number(*generator),
        Entry::Heading(pack, Heading { saved, .. }) => {
            digest.text("store").text(pack).number(saved.state_version.into());
            digest.number(saved.initialised.into()).number(saved.task_turns)
        }
        Entry::Value(pack, key, Some(value)) => digest.text(pack).text(key).value(value.as_script()),
        Entry::Booking(pack, slot, Some(booking)) => {
            digest.text("event").text(pack).time(slot.at).number(slot.turn).text(&booking.event);
            digest.text(booking.key.as_deref().unwrap_or_default()).value(booking.payload.as_script())
        }
        Entry::SitsOut(pack, _) => digest.text("sits out").text(pack),
        _ => return None,
    };
    Some(digest.finish())
}

impl State {
    /// The first one after the code or the world has changed walks the game, and calls `declarations`.
    /// Later ones cost what has changed since the one before.
    pub fn checksum(&mut self, writes: &Writes, types: &HostTypes, declarations: impl FnOnce() -> Declarations) -> u64 {
        self.note_written(writes.take());
        writes.watch(true);
        let mut checksum = self.checksum.take().unwrap_or_else(|| self.checksum_of_all(declarations(), types));
        let mut stale = std::mem::take(&mut checksum.stale);
        for place in stale.drain() {
            checksum.add(&self.get(&place), types);
        }
        checksum.stale = stale;
        self.checksum.insert(checksum).sum
    }

    fn checksum_of_all(&self, declarations: Declarations, types: &HostTypes) -> Checksum {
        let packs = declarations.packs.clone();
        let mut places = vec![Place::Clock, Place::Seed];
        places.extend(self.dice.keys().cloned().map(Place::Dice));
        places.extend(declarations.variables.keys().cloned().map(Place::Variable));
        places.extend(self.registrations.handles().cloned().map(Place::Registration));
        places.extend(self.cancelled.iter().cloned().map(Place::Cancelled));
        places.extend(self.health.by_key.keys().copied().map(Place::Health));
        places.extend(self.sitting_out.keys().cloned().map(Place::SitsOut));
        for (pack, backlog) in &self.backlogs {
            places.extend(backlog.iter().map(|(position, _)| Place::Waiting(pack.clone(), position)));
        }
        let (stale, terms, readers) = Default::default();
        let mut checksum = Checksum { declarations, sum: 0, stale, terms, readers };
        let of_stores = packs.iter().flat_map(|pack| Entry::of_store(pack, self.stores.get(pack)));
        for entry in places.iter().map(|place| self.get(place)).chain(of_stores) {
            checksum.add(&entry, types);
        }
        checksum
    }
}
