//! The machine as an embedder sees it, with no kernel.

mod budgets;
mod floats;
mod growth;
mod moves;
mod natives;
mod relocation;
mod rig;
mod scripts;
