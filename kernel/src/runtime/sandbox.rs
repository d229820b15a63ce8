//! The confinement of a test or hook, which follows the events and timers that it causes.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

use super::Runtime;
use crate::Diagnostic;
use crate::content::Content;
use crate::pack::PackId;
use crate::script::Outcome;
use crate::store::{Scheduled, Store};

/// Where throwaway definitions go.
pub(crate) const TEST_NAMESPACE: &str = "test";
const FAILURES_KEPT: usize = 100;

/// The test or hook, if any, that has brought about what is running.
pub(crate) type Cause = Option<Arc<Confinement>>;

#[derive(Default)]
pub(crate) struct Confinement {
    /// It may define and patch, and all that it makes is swept when it ends.
    pub is_test: bool,
    /// Copies that stand in for the real stores.
    pub stores: Option<Mutex<BTreeMap<PackId, Store>>>,
    /// Why it may not change the save.
    pub refusal: Option<String>,
    pub content: Mutex<Content>,
    pub scheduled: Mutex<Vec<(Duration, Scheduled)>>,
    pub dice: Mutex<HashMap<PackId, fastrand::Rng>>,
    pub failures: Mutex<Vec<Diagnostic>>,
    /// How many declarations it has made, and their size.
    declared: Mutex<(usize, usize)>,
    ended: AtomicBool,
}

impl Confinement {
    pub fn is_open(&self) -> bool {
        !self.ended.load(Relaxed)
    }

    pub fn note(&self, problem: Diagnostic) {
        let mut failures = self.failures.lock();
        if failures.len() < FAILURES_KEPT {
            failures.push(problem);
        }
    }

    pub fn count_declaration(&self, bytes: usize) -> (usize, usize) {
        let mut declared = self.declared.lock();
        *declared = (declared.0 + 1, declared.1 + bytes);
        *declared
    }
}

impl Runtime {
    pub fn cause(&self) -> Cause {
        self.cause.borrow().clone()
    }

    /// The running test, if a test has brought about what is running.
    pub fn test(&self) -> Option<Arc<Confinement>> {
        self.cause.borrow().as_ref().filter(|cause| cause.is_test).cloned()
    }

    pub fn caused_by<T>(&self, cause: Cause, run: impl FnOnce() -> T) -> T {
        let outer = self.cause.replace(cause);
        let result = run();
        self.cause.replace(outer);
        result
    }

    /// Refuses the function `what`, which changes the save, if its cause may not.
    pub fn permit_write(&self, what: &str) -> Outcome<()> {
        let refusal = self.cause.borrow().as_ref().and_then(|cause| cause.refusal.clone());
        refusal.map_or(Ok(()), |why| Err(format!("`{what}` changes the save, and is refused: {why}").into()))
    }

    /// `copy` gives a test stores of its own, which start out as the world's.
    pub fn confine(&self, is_test: bool, copy: bool, refusal: Option<String>) -> Arc<Confinement> {
        let stores = copy.then(|| self.world().map(|world| world.copy_all()).unwrap_or_default().into());
        let confinement = Arc::new(Confinement { is_test, stores, refusal, ..Confinement::default() });
        self.tests.borrow_mut().extend(is_test.then(|| confinement.clone()));
        confinement
    }

    /// Ends it, and returns how many definitions, subscriptions and timers of a test were swept.
    pub fn release(&self, confinement: &Arc<Confinement>) -> (usize, usize, usize) {
        confinement.ended.store(true, Relaxed);
        if !confinement.is_test {
            return (0, 0, 0);
        }
        let is_its = |cause: &Cause| cause.as_ref().is_some_and(|cause| Arc::ptr_eq(cause, confinement));
        self.tests.borrow_mut().retain(|test| !Arc::ptr_eq(test, confinement));
        self.queue.borrow_mut().retain(|queued| !is_its(&queued.cause));
        let content = std::mem::take(&mut *confinement.content.lock());
        let subscriptions = self.later.borrow_mut().prune(|_, _, cause| is_its(cause));
        let timers = self.timers.borrow_mut().remove(|armed| is_its(&armed.cause));
        let timers =
            timers.iter().filter(|(_, armed)| !armed.timer.has_ended()).count() + confinement.scheduled.lock().len();
        (content.len() + content.patches.len(), subscriptions, timers)
    }
}
