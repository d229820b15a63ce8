//! Tests, hooks, scenarios and console actions that run inside a Rekindle host.
//!
//! A [`Harness`] plugs into a kernel's builder. A release build leaves it out by not depending on
//! this crate. It prints nothing: its lines are the kernel's notices, and its results are values.
//!
//! ```
//! use rekindle::Kernel;
//! use rekindle_harness::{Harness, Selection};
//!
//! let files = [
//!     ("pack.ron", r#"(id: "base", version: "1.0.0")"#),
//!     ("main.rhai", r#"on("base:payday", || pay(5));"#),
//!     ("tests/pay.rhai", r#"test("pays", |t| { emit("base:payday"); t.eq(gold(), 5); });"#),
//! ];
//! let builder = Kernel::<i64>::in_memory()
//!     .function("pay", |gold: &mut i64, amount: i64| *gold += amount)
//!     .function("gold", |gold: &mut i64| *gold)
//!     .pack("base", files);
//!
//! let report = Harness::new(|| 0).tests(builder)?.run(&Selection::default(), |_| {})?;
//! assert_eq!((report.totals.passed, report.totals.failed), (1, 0));
//! # Ok::<(), rekindle_harness::Error>(())
//! ```

mod control;
mod debugger;
mod error;
mod harness;
mod hook;
mod json;
mod lint;
mod live;
mod model;
mod pauses;
mod profile;
mod provenance;
mod replay;
mod saved_world;
mod scenario;
mod setup;
mod strict_json;
mod suite;
mod switches;
mod text;
mod ui;

pub use control::{Control, Request};
pub use debugger::Debugger;
pub use error::Error;
pub use harness::Harness;
pub use lint::{analyser, lint, merge_problems};
pub use live::completions;
pub use model::model;
pub use profile::publish_profile;
pub use provenance::{INSTALL_FILE, Provenance};
pub use replay::ReplayOptions;
pub use saved_world::check_world;
pub use scenario::{Mode, Results, check_scenario, read_scenario, scenario_names, scenario_schema};
pub use strict_json::parse_json;
pub use suite::{
    Direction, Failure, Listing, Outcome, Progress, Report, Selection, SkipGroup, SuiteReport, TestReport, Tests,
    Totals, Verdict,
};
pub use switches::Switches;
pub use ui::{Element, Ui};

/// Every binary that can attach a harness holds these bytes, since its log starts with them.
pub const MARK: &str = "rekindle-harness is linked into this build";
