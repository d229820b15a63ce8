//! Kinds, and the definitions and patches that packs make of them.
//!
//! A kind from a Rust type and a kind from a pack both become a [`Shape`](shape::Shape), so one
//! checker serves both. Each pack keeps its own [`Content`], unchanged once it has loaded: a
//! patched definition is a copy, which is why a patch is gone as soon as its pack is.

mod alias;
mod check;
mod declare;
mod definition;
mod earlier_names;
mod effort;
mod kind;
mod patch;
mod pattern;
mod payload;
mod reference;
mod registry;
mod schema;
mod setting;
mod shape;
mod variant;

pub(crate) use check::is_filled_in;
pub(crate) use check::{Problem, Reference, Renamed};
pub(crate) use declare::{Mentions, extension};
pub(crate) use definition::{Definition, Standing};
pub use definition::{Origin, PatchOrigin};
pub(crate) use kind::Kind;
pub(crate) use patch::{LatePatch, Patch, Source};
pub(crate) use payload::Payload;
pub use reference::Ref;
pub(crate) use reference::checking_references;
pub(crate) use registry::{Address, Catalog, Content, Lists, Rename};
pub(crate) use schema::{fields_of, written_shape};
pub(crate) use setting::Setting;
pub use setting::{SettingInfo, SettingType};
pub use shape::{Field, Shape};

pub(crate) use crate::pack::Name;
