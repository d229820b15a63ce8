//! What counts as a finding, besides a crash: any panic, and an input that far outgrows its budgets.

use std::alloc::System;
use std::time::Duration;

use cap::Cap;
use rekindle::Budgets;
use rustix::time::{ClockId, clock_gettime};

/// libFuzzer sees single allocations only through a sanitizer.
#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, usize::MAX);

/// The most that one input may add to the heap, for all its packs, their stores, and the text of those.
const MOST_BYTES: usize = 96 << 20;
/// Of the processor's time, which a busy machine does not stretch. This build is some thirty times slower than a release.
const LONGEST: Duration = Duration::from_secs(3);

pub fn small_budgets() -> Budgets {
    let mut budgets = Budgets::default();
    budgets.call_time = Duration::from_micros(300);
    budgets.load_time = Duration::from_millis(1);
    budgets.memory = 1 << 20;
    budgets.store_size = 1 << 20;
    budgets.file_size = 256 << 10;
    budgets.archive_size = 4 << 20;
    budgets.events = 200;
    budgets.timers = 200;
    budgets.definitions = 200;
    budgets.log_lines = 200;
    budgets
}

pub fn within_bounds(run: impl FnOnce()) {
    let processor_time = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap();
    let began = processor_time();
    HEAP.set_limit(HEAP.allocated() + MOST_BYTES).unwrap();
    run();
    HEAP.set_limit(usize::MAX).unwrap();
    let spent = processor_time() - began;
    assert!(spent < LONGEST, "the input has far outlasted its budgets: {spent:?}");
}
