//! The exit codes, and the errors that end a command.

use std::path::Path;

use rekindle::Diagnostic;
use rekindle_harness::Error as HarnessError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    AllWell = 0,
    /// A pack, handler, test, hook or scenario.
    Failed = 1,
    WrongRequest = 2,
    /// Nothing failed, but what was asked for could not be measured.
    NotMeasured = 3,
}

/// Why a command ended early.
#[derive(Debug)]
pub(crate) struct Stop(pub Exit, pub Box<Diagnostic>);

pub(crate) type Outcome<T = Exit> = Result<T, Stop>;

impl Exit {
    pub fn failed_if(failed: bool) -> Self {
        if failed { Self::Failed } else { Self::AllWell }
    }

    /// For the `outcome` of hooks or a reload, or the `status` of a scenario.
    pub fn of(verdict: &serde_json::Value) -> Self {
        match verdict.as_str() {
            Some("passed" | "reloaded" | "running") => Self::AllWell,
            Some("not_measured" | "insufficient_evidence" | "cancelled" | "refused") => Self::NotMeasured,
            _ => Self::Failed,
        }
    }

    pub fn because(self, message: impl ToString) -> Stop {
        Stop(self, Diagnostic::error(message.to_string()).into())
    }
}

/// For `map_err`.
pub(crate) fn cannot<E: std::fmt::Display>(doing: &str, path: &Path) -> impl FnOnce(E) -> Stop {
    move |error| Exit::Failed.because(format!("cannot {doing} {}: {error}", path.display()))
}

/// As `std::fs::rename`, for what a running game may be reading.
pub(crate) fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> std::io::Result<()> {
    rekindle::extension::patiently(|| std::fs::rename(&from, &to))
}

/// Writes a file, in a folder that is made if need be.
pub(crate) fn write(path: &Path, text: &str) -> Outcome<()> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    folder.and_then(|()| std::fs::write(path, text)).map_err(cannot("write", path))
}

impl From<rekindle::Error> for Stop {
    fn from(error: rekindle::Error) -> Self {
        use rekindle::Error::{NoProject, NoSuchWorld, Script, Unknown, Unreadable, WorldName};
        match error {
            NoProject(_) => Exit::WrongRequest.because(format!("{error}\nhelp: name the project's folder with -C")),
            WorldName(_) | NoSuchWorld(_) | Unknown(_) => Exit::WrongRequest.because(error),
            Script(problem) | Unreadable(problem) => Self(Exit::Failed, problem),
            _ => Exit::Failed.because(error),
        }
    }
}

impl From<HarnessError> for Stop {
    fn from(error: HarnessError) -> Self {
        match error {
            HarnessError::Kernel(error) => error.into(),
            HarnessError::File(problem) => Self(Exit::Failed, problem),
            _ => Exit::WrongRequest.because(error),
        }
    }
}
