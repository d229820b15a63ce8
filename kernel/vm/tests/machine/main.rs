//! The machine as an embedder sees it, with no kernel.

mod budgets;
mod floats;
mod natives;
mod rig;
mod scripts;
