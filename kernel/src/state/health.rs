//! Decides when a handler that keeps failing is switched off.
//!
//! One handler may serve a thousand entities, so it is judged by updates and not by calls: an update
//! counts against it only if every call from its first failure on has failed. A call that runs out
//! of time is different. It has stalled the host, so there is no second one.
//!
//! A function that fails when another pack calls it is judged as a handler is, but for that caller alone.
//! So a stranger's bad arguments cannot switch a library off for everyone.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use rekindle_vm::{Callback, Owner};
use serde::{Deserialize, Serialize};

use super::{Entry, Span, State};
use crate::event::Handler;

/// How a call went wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Failure {
    Error,
    /// It used up its time.
    Overrun,
    /// It set off events or timers without end.
    Storm,
}

/// Whose record a failure goes on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum HandlerKey {
    /// That of one handler, by the number that it got when it first failed.
    Own(u64),
    /// That of all handlers made from the same code. A closure that is made anew for each call
    /// would otherwise never fail twice.
    Code((usize, u32)),
    /// That of a function, in the calls from the owner with this address.
    Called((usize, u32), usize),
}

/// Why a handler is switched off. `Display` continues "this handler …".
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum OffReason {
    Failed { times: u64, of_last: u64 },
    Overran,
    Storm,
}

/// Only a handler that has failed has one.
#[derive(Clone)]
pub(crate) struct HealthRecord {
    pub callback: Callback,
    /// If it is a function that another pack has called.
    pub caller: Option<Arc<Owner>>,
    pub track: Track,
}

impl HealthRecord {
    pub fn is_of_old_code(&self) -> bool {
        self.callback.owner.is_retired() || self.caller.as_ref().is_some_and(|caller| caller.is_retired())
    }
}

/// How a handler has fared. A *run* is an update in which it was called; calls between two updates belong to the later.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Track {
    pub off: Option<OffReason>,
    runs: u64,
    /// In the update that is under way.
    has_succeeded: bool,
    has_failed: bool,
    /// The recent runs in which every call failed, oldest first.
    failed_runs: VecDeque<u64>,
}

#[derive(Default)]
pub(super) struct Records {
    pub by_key: HashMap<HandlerKey, Arc<HealthRecord>>,
    last_number: u64,
}

impl Track {
    fn has_been_called(&self) -> bool {
        self.has_succeeded || self.has_failed
    }

    fn note_call(&mut self, failure: Option<Failure>) {
        self.runs = self.runs.saturating_add(u64::from(!self.has_been_called()));
        self.has_succeeded |= failure.is_none();
        self.has_failed |= failure.is_some();
        match failure {
            Some(Failure::Storm) => self.off = Some(OffReason::Storm),
            Some(Failure::Overrun) => self.off = Some(OffReason::Overran),
            _ => {}
        }
    }

    /// The window is twice the limit, so a handler goes off once it fails about half of the time.
    fn finish_update(&mut self, limit: u32) {
        if self.off.is_none() && !self.has_succeeded {
            self.failed_runs.retain(|run| self.runs.checked_sub(*run).is_some_and(|age| age < 2 * u64::from(limit)));
            self.failed_runs.push_back(self.runs);
            let (times, of_last) = (self.failed_runs.len() as u64, self.runs - self.failed_runs[0] + 1);
            self.off = (times >= limit.into()).then_some(OffReason::Failed { times, of_last });
        }
        (self.has_succeeded, self.has_failed) = (false, false);
    }
}

impl HandlerKey {
    /// A handler that was made while its owner loaded has a record of its own.
    #[inline]
    pub fn of(handler: &Handler, span: Span) -> Self {
        if span == Span::Code { Self::Own(handler.number()) } else { Self::Code(handler.callback.function_id()) }
    }

    pub fn of_calls(function: (usize, u32), caller: &Arc<Owner>) -> Self {
        Self::Called(function, Arc::as_ptr(caller).addr())
    }
}

impl State {
    #[inline]
    pub fn health_of(&self, key: impl FnOnce() -> HandlerKey) -> Option<&Arc<HealthRecord>> {
        Some(&self.health.by_key).filter(|records| !records.is_empty())?.get(&key())
    }

    #[inline]
    pub fn off_reason(&self, handler: &Handler, span: Span) -> Option<OffReason> {
        self.health_of(|| HandlerKey::of(handler, span))?.track.off
    }

    /// In no particular order.
    pub fn health_records(&self) -> &HashMap<HandlerKey, Arc<HealthRecord>> {
        &self.health.by_key
    }

    /// Gives a handler the number that its key needs, unless it has one.
    pub fn key_for(&mut self, handler: &Handler, span: Span) -> HandlerKey {
        if handler.number() == 0 {
            self.health.last_number += 1;
            handler.set_number(self.health.last_number);
        }
        HandlerKey::of(handler, span)
    }

    pub fn set_health(&mut self, key: HandlerKey, record: HealthRecord) {
        self.put(Entry::Health(key, Some(record.into())));
    }

    #[inline]
    pub fn note_success(&mut self, key: impl Fn() -> HandlerKey) {
        if let Some(mut record) = self.health_of(&key).filter(|it| !it.track.has_succeeded).map(|it| (**it).clone()) {
            record.track.note_call(None);
            self.set_health(key(), record);
        }
    }

    /// Returns the record if this very failure switches the code off.
    pub fn note_failure(
        &mut self,
        key: HandlerKey,
        (callback, caller): (&Callback, Option<Arc<Owner>>),
        failure: Failure,
    ) -> Option<HealthRecord> {
        let mut track = self.health_of(|| key).map(|record| record.track.clone()).unwrap_or_default();
        if track.off.is_some() {
            return None;
        }
        track.note_call(Some(failure));
        let record = HealthRecord { callback: callback.clone(), caller, track };
        self.set_health(key, record.clone());
        record.track.off.map(|_| record)
    }

    pub fn has_handlers_to_judge(&self) -> bool {
        self.health.by_key.values().any(|record| record.track.has_been_called())
    }

    /// Judges the update that has just ended, and returns the handlers that it switches off.
    pub fn judge_handlers(&mut self, limit: u32) -> Vec<HealthRecord> {
        let called = self.health.by_key.iter().filter(|(_, record)| record.track.has_been_called());
        let mut switched_off = Vec::new();
        for (key, old) in Vec::from_iter(called.map(|(key, record)| (*key, record.clone()))) {
            let mut record = (*old).clone();
            record.track.finish_update(limit);
            switched_off.extend((record.track.off != old.track.off).then(|| record.clone()));
            self.set_health(key, record);
        }
        switched_off
    }

    /// Forgets every failure, and switches every handler on again.
    pub fn forget_failures(&mut self) {
        for key in Vec::from_iter(self.health.by_key.keys().copied()) {
            self.put(Entry::Health(key, None));
        }
    }
}

impl fmt::Display for OffReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed { times, of_last } if times == of_last => write!(f, "failed {times} times running"),
            Self::Failed { times, of_last } => {
                write!(f, "failed in {times} of the last {of_last} updates that it ran in")
            }
            Self::Overran => f.write_str("ran out of time"),
            Self::Storm => f.write_str("set off a storm"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays updates, which spaces separate. In each, `.` is a call that succeeds, `x` one that fails,
    /// and `T` one that runs out of time.
    fn play(limit: u32, updates: &str) -> Option<OffReason> {
        let mut track = Track::default();
        for calls in updates.split(' ').filter(|calls| !calls.is_empty()) {
            for call in calls.chars() {
                let failure = [('x', Failure::Error), ('T', Failure::Overrun)].into_iter().find(|it| it.0 == call);
                if track.off.is_none() {
                    track.note_call(failure.map(|(_, failure)| failure));
                }
            }
            track.finish_update(limit);
        }
        track.off
    }

    #[test]
    fn an_update_counts_once_and_only_if_all_of_its_calls_failed() {
        assert_eq!(play(2, "xxxxxx"), None);
        assert_eq!(play(1, "xx. .xx x.x"), None);
        assert_eq!(play(2, "xx xx xx"), Some(OffReason::Failed { times: 2, of_last: 2 }));
    }

    #[test]
    fn the_window_is_twice_the_limit_and_holds_only_updates_with_a_call() {
        assert_eq!(play(2, "x . . x"), Some(OffReason::Failed { times: 2, of_last: 4 }));
        assert_eq!(play(2, "x . . . x"), None);
        assert_eq!(play(3, "x . . . x x"), Some(OffReason::Failed { times: 3, of_last: 6 }));
        assert_eq!(play(2, "x         x"), Some(OffReason::Failed { times: 2, of_last: 2 }));
    }

    #[test]
    fn one_overrun_is_enough() {
        assert_eq!(play(3, ". .T. ."), Some(OffReason::Overran));
    }
}
