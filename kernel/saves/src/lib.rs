//! Rekindle's saved worlds: their formats, their journal and atomic commits. Hosts use the crate
//! `rekindle`, which depends on exactly this version.
//!
//! A world is a [`Record`] and a [`PackSave`] for each pack. A [`World`] holds them as of the last
//! commit, and is told only what has changed since:
//!
//! - `world` checks the host's state, and keeps a [`Commit`] until the storage has taken it.
//! - `archive` makes it atomic, in the text of `journal`, and later of `format`.
//! - `folder` replaces files, through [`Storage`].
//!
//! This crate knows no script: what packs save is any [`Value`]. It has no thread and no clock,
//! and opens no file. Whoever has those calls [`World::commit`], and may have to wait for it.

mod archive;
mod dropped;
mod folder;
mod format;
mod host;
mod journal;
mod model;
mod problem;
mod storage;
mod task_format;
mod text;
mod tokens;
mod world;

pub use folder::{Folder, WORLD};
pub use format::{DEEPEST, read_pack, read_pack_version, read_record, write_pack, write_record};
pub use host::{HostState, HostText, bare_newtypes, read_whole};
pub use model::{Booking, Change, Code, Header, PackSave, Record, Slot, Task, TaskCall, Value};
pub use problem::{Place, Problem, Unreadable};
pub use storage::{OpenFile, SavesStorage, Storage};
pub use text::Text;
pub use tokens::{Token, tokens};
pub use world::{Commit, Earlier, Goal, NotOpened, Outcome, RETRY_AFTER, World};
