//! The real `rekindle` binary, on real folders.

mod authoring;
mod commands;
mod crashes;
mod dap;
mod deploy;
mod dev;
mod editor;
mod examples;
mod exits;
mod installing;
mod manual;
mod mcp;
mod mistakes;
mod reference;
mod remote;
mod replays;
mod rig;
mod updates;
mod web;
