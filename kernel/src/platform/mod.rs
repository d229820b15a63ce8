//! All that the kernel asks of the system in order to play and save: a clock, threads and storage.
//! The web has the browser's clock, no threads, and whatever storage the host brings.
//!
//! Packs' own files come through `source`, which a host without a file system gives them to in memory.

mod background;
mod disk;
mod threads;

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::time::Duration;

use rekindle_vm::{Environment, Platform};
use web_time::{Instant, SystemTime};

pub(crate) use background::{Background, Worker};
pub(crate) use disk::{SavesFolder, storage};
pub use disk::{patiently, replace_file, sync_file};
pub use threads::start_job;
pub(crate) use threads::{Thread, both, cores, side_by_side, spawn};

/// WebAssembly in a browser, which has neither threads nor files.
pub(crate) const IS_WEB: bool = cfg!(target_family = "wasm");

// For the code that cannot be handed it: an extension's functions, and the conversion of a host's arguments.
scoped_tls_hkt::scoped_thread_local!(pub(crate) static ENVIRONMENT: for<'a> &'a dyn Environment);

/// What the machine is handed.
pub(crate) const PLATFORM: Platform = Platform {
    now,
    stack_left,
    on_new_stack: |size, run| stacker::grow(size, run),
    with_environment: |run| {
        if ENVIRONMENT.is_set() {
            ENVIRONMENT.with(run);
        }
    },
};

#[inline]
fn stack_left() -> Option<usize> {
    // The stack that a module starts on comes first in its memory, and grows down towards address 0.
    let is_on_the_first_stack = IS_WEB && !cfg!(target_feature = "atomics");
    let here = 0_u8;
    stacker::remaining_stack().or_else(|| is_on_the_first_stack.then(|| (&raw const here).addr()))
}

/// The time on a steady clock, whose start means nothing.
#[inline]
pub(crate) fn now() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

/// A number that differs each time.
pub(crate) fn entropy() -> u64 {
    RandomState::new().hash_one((SystemTime::now(), now()))
}
