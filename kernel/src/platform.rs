//! What the kernel takes from the system that it runs on: the clock, the native stack, and rules about files.

use std::fs::File;
use std::io;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rekindle_vm::{Environment, Platform};

// For the code that cannot be handed it: an extension's functions, and the conversion of a host's arguments.
scoped_tls_hkt::scoped_thread_local!(pub(crate) static ENVIRONMENT: for<'a> &'a dyn Environment);

/// What the machine is handed.
pub(crate) const PLATFORM: Platform = Platform {
    now: || reading(Instant::now()),
    stack_left: stacker::remaining_stack,
    on_new_stack: |size, run| stacker::grow(size, run),
    with_environment: |run| {
        if ENVIRONMENT.is_set() {
            ENVIRONMENT.with(run);
        }
    },
};

/// What the machine's clock shows at that moment.
#[inline]
pub(crate) fn reading(moment: Instant) -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    moment.saturating_duration_since(*START)
}

/// Makes a file outlast a power cut. On Windows it has to be open for writing.
///
/// # Errors
/// The disk has failed.
pub fn sync_file(file: &File) -> io::Result<()> {
    let synced = file.sync_all();
    // std asks macOS for `F_FULLFSYNC`, which network shares do not have. They do have `fsync`.
    #[cfg(target_vendor = "apple")]
    if let Err(error) = &synced {
        use rustix::io::Errno;
        if matches!(Errno::from_io_error(error), Some(Errno::NOTSUP | Errno::OPNOTSUPP | Errno::INVAL | Errno::NOTTY)) {
            return Ok(rustix::fs::fsync(file)?);
        }
    }
    synced
}
