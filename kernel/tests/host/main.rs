//! The kernel through its public API, as a host uses it.

#[cfg(feature = "archives")]
mod archives;
mod blame;
mod budgets;
mod choices;
mod closures;
mod combining;
mod commits;
mod contents;
mod embedding;
#[cfg(feature = "extension")]
mod extension;
mod failures;
mod files;
mod handlers;
mod host_state;
mod host_types;
mod migrations;
mod model;
mod pack_files;
mod parsers;
mod permissions;
mod reload;
#[cfg(feature = "extension")]
mod replays;
mod restarts;
mod rig;
mod rollback;
mod saves;
mod serde_forms;
mod shares;
mod signatures;
mod takeover;
mod task_edits;
mod task_properties;
mod task_updates;
mod tasks;
#[cfg(feature = "translations")]
mod translations;
mod undo;
mod values;
mod vectors;
#[cfg(feature = "watch")]
mod watching;
mod worlds;
