//! Rules about files that differ between operating systems.

use std::fs::File;
use std::io;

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
