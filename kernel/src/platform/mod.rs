//! All that the kernel asks of the system in order to play and save: a clock, threads and storage.
//! Another system, such as the web, has to supply only this.
//!
//! Packs' own files come through `source`, which a host without a file system gives them to in memory.

mod disk;
mod threads;

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use rekindle_vm::{Environment, Platform};

pub use disk::sync_file;
pub(crate) use disk::{delete_world, last_change, storage, subfolders};
pub(crate) use threads::{Thread, both, cores, side_by_side, spawn};

// For the code that cannot be handed it: an extension's functions, and the conversion of a host's arguments.
scoped_tls_hkt::scoped_thread_local!(pub(crate) static ENVIRONMENT: for<'a> &'a dyn Environment);

/// What the machine is handed.
pub(crate) const PLATFORM: Platform = Platform {
    now,
    stack_left: stacker::remaining_stack,
    on_new_stack: |size, run| stacker::grow(size, run),
    with_environment: |run| {
        if ENVIRONMENT.is_set() {
            ENVIRONMENT.with(run);
        }
    },
};

/// The time on a steady clock, whose start means nothing.
#[inline]
pub(crate) fn now() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

/// A number that differs each time.
pub(crate) fn entropy() -> u64 {
    RandomState::new().hash_one(SystemTime::now())
}
