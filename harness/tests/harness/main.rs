//! The harness through its public API, on a small host of its own.

mod console;
mod evidence;
mod hooks;
mod insight;
mod mistakes;
mod profile;
mod put_back;
mod records;
mod rig;
mod scenarios;
mod stories;
mod suites;
mod verdicts;
