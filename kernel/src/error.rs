//! What a call from the host can fail with.

use std::path::PathBuf;

use crate::{Diagnostic, ObserverStatus};

/// Why a call from the host failed. A pack's own mistakes are not errors of the host's: they
/// arrive as [`Notice`](crate::Notice)s, and the host carries on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The project has no `packs` folder, nor any other source of packs.
    #[error("no Rekindle project here: {} is not a folder", .0.display())]
    NoProject(PathBuf),
    /// The host declared something twice or wrongly, or used a type that it did not declare.
    #[error("{0}")]
    Declaration(String),
    /// No kind, definition, handler, event, action, condition or value has that name.
    #[error("{0}")]
    Unknown(String),
    /// A value does not have the type or the form that is needed.
    #[error("{0}")]
    Value(String),
    /// A script that was called for its result failed. That has also been reported as a notice.
    #[error("{}", .0.message)]
    Script(Box<Diagnostic>),
    /// An action of the host's failed.
    #[error("{0}")]
    Action(String),
    /// The call needs an open world.
    #[error("no world is open")]
    NoWorld,
    /// The snapshot is of another kernel, or of a world that has been closed since.
    #[error("this snapshot is of another kernel, or of a world that is not the open one")]
    ForeignSnapshot,
    /// The name is not a plain folder name.
    #[error(
        "{0:?} cannot name a world: use up to 100 bytes, without / \\ : * ? \" < > | and with no dot or space at either end, and no name that Windows keeps for a device, such as con or aux"
    )]
    WorldName(String),
    /// A world that was to be read or deleted has never been saved.
    #[error("there is no saved world `{0}`")]
    NoSuchWorld(String),
    /// Another process, or another kernel, has the world open.
    #[error("the world `{0}` is already open in another process")]
    WorldInUse(String),
    /// The world's own file, or one with a player's choices, cannot be used, and was left as it is.
    #[error("{0}")]
    Unreadable(Box<Diagnostic>),
    /// The state could not be written. It is kept in memory, and writing is tried again.
    #[error("{0}")]
    Save(String),
    /// A pack's file could not be read, a player's choices could not be written, or a world could not be deleted.
    #[error("{0}")]
    File(String),
    /// A choice was not made, since packs would fail because of it, for these reasons.
    #[error("nothing was changed: {}", Vec::from_iter(.0.iter().map(with_its_pack)).join("; "))]
    WouldBreak(Vec<Diagnostic>),
    /// A choice was not made, since it needs a reload and these observers hold reloads back. Try it again later.
    #[error("nothing was changed, since reloads are held back by {}", Vec::from_iter(.0.iter().map(ToString::to_string)).join(", "))]
    Observed(Vec<ObserverStatus>),
}

fn with_its_pack(problem: &Diagnostic) -> String {
    match &problem.pack {
        Some(pack) => format!("[{pack}] {}", problem.message),
        None => problem.message.clone(),
    }
}
