//! Playtests: steps that are data, run against the host, each with its evidence.

mod action;
mod compare;
mod files;
mod format;
mod markdown;
mod record;
mod results;
mod run;
mod schema;
mod step;

pub(crate) use files::FOLDER;
pub use files::{read_scenario, scenario_names};
pub use format::{Mode, check_scenario};
pub(crate) use format::{Replay, Scenario};
pub(crate) use record::{Record, Status};
pub use results::Results;
pub(crate) use run::Run;
pub use schema::scenario_schema;
