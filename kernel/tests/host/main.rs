//! The kernel through its public API, as a host uses it.

mod embedding;
#[cfg(feature = "extension")]
mod extension;
mod failures;
mod files;
mod formulas;
mod model;
mod parsers;
mod reload;
mod rig;
mod saves;
mod values;
#[cfg(feature = "watch")]
mod watching;
