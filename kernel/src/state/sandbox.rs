//! The rules that a test or hook runs under.
//!
//! A test can run inside the live game, so its writes go to a copy of the save. If it emits an event
//! whose handler starts a timer, that timer must use the copy too. So each event and timer carries
//! the sandbox that was active when it was made.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use rekindle_vm::Value;

use super::failures::Failures;
use crate::Diagnostic;
use crate::content::Content;
use crate::dice::Dice;
use crate::pack::PackId;
use crate::store::{Booking, Scheduled, Store, Tasks};

/// Clones stand for the same sandbox, and only they are equal.
#[derive(Clone)]
pub(crate) struct Sandbox(Arc<Inner>);

#[derive(Default)]
struct Inner {
    /// It may define and patch, and all that it makes is swept when it closes.
    is_test: bool,
    /// Why it may not change the save.
    write_refusal: Option<String>,
    is_closed: AtomicBool,
    copies: Option<Mutex<Copies>>,
    declared: Mutex<Declarations>,
    /// In the order in which they come due.
    scheduled: Mutex<Vec<TestEvent>>,
    /// Holds the tasks of scripts that belong to no pack.
    own_store: Mutex<Store>,
    failures: Mutex<Failures>,
    /// The settings that a test has overridden, by full name.
    settings: Mutex<BTreeMap<String, Value>>,
}

struct TestEvent {
    /// On the world's clock.
    due: Duration,
    pack: PackId,
    booking: Booking,
}

impl TestEvent {
    fn has_key(&self, pack: &PackId, key: &str) -> bool {
        self.pack == *pack && self.booking.key.as_deref() == Some(key)
    }
}

/// What stands in for the game's own state.
pub(crate) struct Copies {
    pub stores: BTreeMap<PackId, Store>,
    pub dice: Dice,
}

#[derive(Default)]
struct Declarations {
    content: Content,
    count: usize,
    bytes: usize,
}

/// The sandbox that is active, and the tests that are open.
#[derive(Default)]
pub(crate) struct Sandboxes {
    active: Option<Sandbox>,
    tests: Vec<Sandbox>,
    /// The open ones that may hold tasks.
    with_tasks: Vec<Sandbox>,
}

impl PartialEq for Sandbox {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Sandbox {
    /// One in which everything is real.
    pub fn for_hook(write_refusal: Option<String>) -> Self {
        Self(Arc::new(Inner { write_refusal, ..Inner::default() }))
    }

    pub fn is_open(&self) -> bool {
        !self.0.is_closed.load(Relaxed)
    }

    pub fn is_test(&self) -> bool {
        self.0.is_test
    }

    pub fn write_refusal(&self) -> Option<&str> {
        self.0.write_refusal.as_deref()
    }

    pub fn note_failure(&self, problem: Diagnostic) {
        self.failures().note(problem);
    }

    pub fn failures(&self) -> MutexGuard<'_, Failures> {
        self.0.failures.lock()
    }

    pub fn setting(&self, name: &str) -> Option<Value> {
        self.0.settings.lock().get(name).cloned()
    }

    pub fn override_setting(&self, name: &str, value: Value) {
        self.0.settings.lock().insert(name.to_owned(), value);
    }

    pub fn has_copies(&self) -> bool {
        self.0.copies.is_some()
    }

    pub fn copies(&self) -> Option<MutexGuard<'_, Copies>> {
        self.0.copies.as_ref().map(Mutex::lock)
    }

    /// Its copy of `pack`'s store, which `original` gives if it has none yet, or else its own.
    pub fn with_store<T>(
        &self,
        pack: &PackId,
        original: impl FnOnce() -> Option<Store>,
        access: impl FnOnce(&mut Store) -> T,
    ) -> T {
        match self.copies().filter(|_| !pack.is_empty()) {
            Some(mut copies) => {
                access(copies.stores.entry(pack.clone()).or_insert_with(|| copy_of(original().unwrap_or_default())))
            }
            None => access(&mut self.0.own_store.lock()),
        }
    }

    pub fn visit_tasks(&self, mut visit: impl FnMut(&PackId, &Tasks)) {
        visit(&PackId::default(), self.0.own_store.lock().tasks());
        for (pack, store) in self.copies().iter().flat_map(|copies| &copies.stores) {
            visit(pack, store.tasks());
        }
    }

    /// A test's throwaway definitions and patches.
    pub fn content(&self) -> MappedMutexGuard<'_, Content> {
        MutexGuard::map(self.0.declared.lock(), |declared| &mut declared.content)
    }

    /// Returns how many declarations it has now made, and their size.
    pub fn count_declaration(&self, bytes: usize) -> (usize, usize) {
        let mut declared = self.0.declared.lock();
        declared.count += 1;
        declared.bytes += bytes;
        (declared.count, declared.bytes)
    }

    pub fn schedule(&self, due: Duration, pack: PackId, booking: Booking) {
        let mut scheduled = self.0.scheduled.lock();
        let place = scheduled.partition_point(|event| event.due <= due);
        scheduled.insert(place, TestEvent { due, pack, booking });
    }

    /// Says whether there was an event with that key.
    pub fn unschedule(&self, pack: &PackId, key: &str) -> bool {
        self.0.scheduled.lock().extract_if(.., |event| event.has_key(pack, key)).count() > 0
    }

    pub fn due_time(&self, pack: &PackId, key: &str) -> Option<Duration> {
        self.0.scheduled.lock().iter().find(|event| event.has_key(pack, key)).map(|event| event.due)
    }

    pub fn scheduled_count(&self) -> usize {
        self.0.scheduled.lock().len()
    }

    pub fn count_due(&self, now: Duration) -> usize {
        self.0.scheduled.lock().partition_point(|event| event.due <= now)
    }

    /// Takes out the earliest event, if it is due.
    pub fn take_due(&self, now: Duration) -> Option<Scheduled> {
        (self.count_due(now) > 0).then(|| self.0.scheduled.lock().remove(0).booking.scheduled)
    }
}

fn copy_of(mut store: Store) -> Store {
    store.edit_tasks(Tasks::inherit);
    store
}

impl Sandboxes {
    pub fn with_tasks(&self) -> &[Sandbox] {
        &self.with_tasks
    }

    pub fn note_tasks(&mut self, sandbox: &Sandbox) {
        if sandbox.is_open() && !self.with_tasks.contains(sandbox) {
            self.with_tasks.push(sandbox.clone());
        }
    }

    pub fn active(&self) -> Option<&Sandbox> {
        self.active.as_ref()
    }

    /// Returns the one that was active before.
    pub fn activate(&mut self, sandbox: Option<Sandbox>) -> Option<Sandbox> {
        std::mem::replace(&mut self.active, sandbox)
    }

    /// Oldest first.
    pub fn open_tests(&self) -> &[Sandbox] {
        &self.tests
    }

    /// With `stores`, the test uses those and dice of its own, and so leaves the game as it was.
    pub fn open_test(
        &mut self,
        stores: Option<BTreeMap<PackId, Store>>,
        write_refusal: Option<String>,
        seed: u64,
    ) -> Sandbox {
        let stores = stores.map(|stores| stores.into_iter().map(|(pack, store)| (pack, copy_of(store))).collect());
        let copies = stores.map(|stores| Mutex::new(Copies { stores, dice: Dice::new(seed) }));
        let sandbox = Sandbox(Arc::new(Inner { is_test: true, copies, write_refusal, ..Inner::default() }));
        self.tests.push(sandbox.clone());
        sandbox
    }

    pub fn close(&mut self, sandbox: &Sandbox) {
        sandbox.0.is_closed.store(true, Relaxed);
        self.tests.retain(|test| test != sandbox);
        self.with_tasks.retain(|other| other != sandbox);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closing_one_test_leaves_the_other_open() {
        let mut sandboxes = Sandboxes::default();
        let (first, second) = (sandboxes.open_test(None, None, 0), sandboxes.open_test(Some([].into()), None, 0));
        assert!(!first.has_copies() && second.has_copies());
        sandboxes.close(&first);
        assert!(!first.is_open() && second.is_open());
        assert!(sandboxes.open_tests() == [second]);
    }
}
