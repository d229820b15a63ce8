//! The real `rekindle` binary, on real folders.

mod commands;
mod crashes;
mod dap;
mod deploy;
mod dev;
mod installing;
mod manual;
mod mcp;
mod remote;
mod rig;
