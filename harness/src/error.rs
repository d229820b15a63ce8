//! Why a request to the harness was not carried out.

use rekindle::Diagnostic;

/// Why a request was not carried out. A test, hook or scenario that fails is a result, not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request is wrong: an unknown name, a malformed scenario, a value of another type.
    #[error("{0}")]
    Request(String),
    /// No run or result has that id.
    #[error("{0}")]
    NotFound(String),
    /// It cannot be done in the state that the host is in now.
    #[error("{0}")]
    Conflict(String),
    /// A file of the harness's could not be read or written.
    #[error("{0}")]
    File(Box<Diagnostic>),
    /// The kernel refused.
    #[error(transparent)]
    Kernel(#[from] rekindle::Error),
}

impl Error {
    pub(crate) fn io(doing: &str, path: &std::path::Path, error: impl std::fmt::Display) -> Self {
        Self::File(Diagnostic::error(format!("cannot {doing} {}: {error}", path.display())).into())
    }
}

impl From<Box<Diagnostic>> for Error {
    fn from(problem: Box<Diagnostic>) -> Self {
        Self::File(problem)
    }
}
