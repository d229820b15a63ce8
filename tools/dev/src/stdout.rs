//! Standard output, for a protocol alone.

use std::io::{self, Write};

/// Hands over standard output. From then on, a `println!` of the host's goes to standard error.
#[cfg(unix)]
pub(crate) fn reserve() -> io::Result<Box<dyn Write + Send>> {
    use std::os::fd::AsFd;

    let reserved = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(Box::new(io::BufWriter::new(std::fs::File::from(reserved))))
}

/// Hands over standard output, which this system has no safe way to keep from the host.
#[cfg(not(unix))]
pub(crate) fn reserve() -> io::Result<Box<dyn Write + Send>> {
    Ok(Box::new(io::stdout()))
}
