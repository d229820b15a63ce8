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

/// Hands over standard output. From then on, a `println!` of the host's goes to standard error.
#[cfg(windows)]
pub(crate) fn reserve() -> io::Result<Box<dyn Write + Send>> {
    use filedescriptor::{FileDescriptor, StdioDescriptor};

    let reserved = FileDescriptor::redirect_stdio(&io::stderr(), StdioDescriptor::Stdout).map_err(io::Error::other)?;
    Ok(Box::new(io::BufWriter::new(reserved)))
}
