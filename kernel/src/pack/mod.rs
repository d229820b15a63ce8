//! Manifests, and the order in which the packs that they describe can load. No script runs here.

mod conflicts;
mod cycles;
mod heirs;
mod manifest;
mod plan;
mod versions;

pub(crate) use manifest::{Manifest, is_name, is_pack_id, read_ron, read_ron_with};
pub(crate) use plan::{Candidate, Plan, with_those_that_need};

/// A pack's id, as its manifest gives it.
pub(crate) type PackId = std::sync::Arc<str>;

/// The name of a kind or an event, or a definition's full id.
pub(crate) type Name = std::sync::Arc<str>;
