//! Rules about files that differ between operating systems.

use std::fs::File;
use std::io;

/// Whether Windows takes a file of this name, with any ending, for a device.
pub fn is_device_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().to_ascii_lowercase();
    matches!(
        stem.as_bytes(),
        b"con" | b"prn" | b"aux" | b"nul" | [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']
    )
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_name_before_the_first_dot_makes_a_device() {
        for (name, is_device) in [("AUX.png", true), ("com1", true), ("auxiliary", false), ("aux .1", false)] {
            assert_eq!(is_device_name(name), is_device, "{name}");
        }
    }
}
