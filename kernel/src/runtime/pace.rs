//! What each pack takes of a frame and of the memory, so that a slow one is named before it is a problem.

use std::collections::VecDeque;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use rekindle_vm::diagnostic::{Diagnostic, with_help};

use super::Runtime;
use super::call::SLOW_CALL;
use crate::Notice;
use crate::event::Registration;
use crate::pack::PackId;
use crate::reload::Pack;

/// The packs' times are noted once in so many updates, and a mean goes back to the note before the last.
const UPDATES_BETWEEN_NOTES: u32 = 32;
const BYTES_OF_A_WAITING_EVENT: usize = 250;
/// If measuring all packs takes longer, its result serves for so many times as long.
const QUICK_MEASUREMENT: Duration = Duration::from_millis(2);
const REST_AFTER_MEASURING: u32 = 50;

#[derive(Default)]
pub(super) struct Pace {
    updates: u32,
    /// The sum of the host's `dt`.
    time: Duration,
    /// The last two, oldest first.
    notes: VecDeque<Note>,
    warned: HashSet<PackId>,
    /// The bytes in each pack's variables, and until when that will do.
    measured: (HashMap<PackId, usize>, Duration),
}

#[derive(Default)]
struct Note {
    updates: u32,
    time: Duration,
    busy: HashMap<PackId, Duration>,
}

impl Pace {
    /// They have been loaded anew.
    pub fn forget<'a>(&mut self, packs: impl Iterator<Item = &'a PackId>) {
        for pack in packs {
            self.notes.iter_mut().for_each(|note| _ = note.busy.remove(pack));
            self.warned.remove(pack);
            self.measured.0.remove(pack);
        }
    }

    /// A pack's mean time in the last updates, and that as a share of their `dt`.
    pub fn of(&self, pack: &Pack) -> (Duration, f64) {
        let start = Note::default();
        let since = self.notes.front().filter(|_| self.notes.len() == 2).unwrap_or(&start);
        let busy = pack.owner.busy().saturating_sub(since.busy.get(pack.id()).copied().unwrap_or_default());
        let time = self.time - since.time;
        let share = if time.is_zero() { 0.0 } else { busy.div_duration_f64(time) };
        (busy.checked_div(self.updates.wrapping_sub(since.updates)).unwrap_or_default(), share)
    }
}

impl Runtime {
    /// Counts an update.
    #[inline]
    pub(super) fn keep_pace(&self, dt: Duration) {
        let mut pace = self.pace.borrow_mut();
        (pace.updates, pace.time) = (pace.updates.wrapping_add(1), pace.time.saturating_add(dt));
        if pace.updates.is_multiple_of(UPDATES_BETWEEN_NOTES) && !self.attached.role.is_headless {
            drop(pace);
            self.note_pace();
        }
    }

    #[cold]
    fn note_pace(&self) {
        let (generation, mut pace) = (self.generation(), self.pace.borrow_mut());
        let busy = generation.packs.values().map(|pack| (pack.id().clone(), pack.owner.busy()));
        let note = Note { updates: pace.updates, time: pace.time, busy: busy.filter(|it| !it.1.is_zero()).collect() };
        pace.notes.push_back(note);
        let too_many = pace.notes.len().saturating_sub(2);
        pace.notes.drain(..too_many);
        let is_slow = |pack: &&std::sync::Arc<Pack>| {
            pace.notes.len() == 2 && pace.of(pack).0 > SLOW_CALL.min(self.budgets_of(pack.id()).call_time / 2)
        };
        let slow = Vec::from_iter(generation.in_order().filter(is_slow).map(|pack| (pack.id(), pace.of(pack).0)));
        drop(pace);
        for (pack, time) in slow {
            self.warn_of_pace(pack, &format!("takes {time:.1?} of each update"));
        }
    }

    /// `how` continues the pack's id. It is said once for each load.
    pub(super) fn warn_of_pace(&self, pack: &PackId, how: &str) {
        let is_in_play = !self.meter.is_watched() && self.calls.cause().is_none();
        if is_in_play && self.pace.borrow_mut().warned.insert(pack.clone()) {
            let budget = self.budgets_of(pack).call_time;
            let help = format!("it has {budget:?} in each update; `status` shows which handlers use the time");
            let warning = Diagnostic::warning(with_help(format!("a slow pack: `{pack}` {how}"), help));
            self.notify(Notice::Problem(warning.in_pack(pack)));
        }
    }

    /// Bytes that count against the total: its definitions and code, its timers, and the events that wait for it.
    pub(super) fn held_beside_variables(&self, pack: &Pack) -> usize {
        let state = self.state.borrow();
        let waiting = state.backlog(pack.id()).map_or(0, |it| it.bytes + it.len() * BYTES_OF_A_WAITING_EVENT);
        pack.bytes.fixed + state.registrations_of(pack.id()) * Registration::BYTES + waiting
    }

    /// In load order, without their stores.
    pub(super) fn memory_of_packs(&self) -> Vec<usize> {
        let (generation, began) = (self.generation(), self.meter.now());
        let (measured, until) = &mut self.pace.borrow_mut().measured;
        let is_stale = began >= *until;
        measured.retain(|_, _| !is_stale);
        let mut variables =
            |pack: &Pack| *measured.entry(pack.id().clone()).or_insert_with(|| pack.owner.bytes_in_variables());
        let all = Vec::from_iter(generation.in_order().map(|pack| variables(pack) + self.held_beside_variables(pack)));
        let took = self.meter.now().saturating_sub(began);
        if is_stale && took > QUICK_MEASUREMENT {
            *until = began + took * REST_AFTER_MEASURING;
        }
        all
    }
}
