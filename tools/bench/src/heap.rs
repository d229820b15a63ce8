//! Counts the live heap, but only once asked to: a shared counter would slow the timed threads down.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tracking_allocator::{AllocationGroupId as Group, AllocationRegistry, AllocationTracker, Allocator};

#[global_allocator]
static ALLOCATOR: Allocator<std::alloc::System> = Allocator::system();

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counter;

impl AllocationTracker for Counter {
    fn allocated(&self, _: usize, bytes: usize, _: usize, _: Group) {
        PEAK.fetch_max(LIVE.fetch_add(bytes, Relaxed) + bytes, Relaxed);
    }

    fn deallocated(&self, _: usize, bytes: usize, _: usize, _: Group, _: Group) {
        LIVE.fetch_sub(bytes, Relaxed);
    }
}

pub fn start_counting() {
    AllocationRegistry::set_global_tracker(Counter).unwrap();
    AllocationRegistry::enable_tracking();
}

/// The bytes that have been allocated since counting started, and not freed.
pub fn live() -> usize {
    LIVE.load(Relaxed)
}

/// The most that the heap grows by during `run`, in megabytes.
pub fn peak<T>(run: impl FnOnce() -> T) -> f64 {
    let before = live();
    PEAK.store(before, Relaxed);
    run();
    (PEAK.load(Relaxed) - before) as f64 / 1e6
}
