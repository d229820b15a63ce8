//! The command `ctl`: the control API from a shell. Answers are printed as JSON.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Subcommand};
use rekindle::extension::SourceFile;
use rekindle_remote::Client;
use serde_json::{Value, json};

use crate::exit::{Exit, Outcome, Stop, cannot};
use crate::printer::Printer;

const POLL: Duration = Duration::from_millis(100);

#[derive(Args)]
pub(crate) struct Ctl {
    /// The host's id or name, if several run in this project
    #[arg(long, global = true)]
    host: Option<String>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List the hosts that are serving
    Hosts,
    /// Print the dashboard's link, which holds the host's token
    Dashboard,
    /// Show play, the packs, the last reload and the observers
    Status,
    /// Start, stop, pause or resume play
    #[command(subcommand)]
    Play(Play),
    /// Start, follow or stop a scenario
    #[command(subcommand)]
    Scenario(Scenario),
    /// Rebuild every pack
    Reload {
        /// Cancel the observers first
        #[arg(long)]
        force: bool,
    },
    /// Run tests in the live world
    Test {
        suites: Vec<String>,
        #[arg(long, value_name = "TEXT")]
        filter: Option<String>,
    },
    /// List the hooks
    Hooks,
    /// Run hooks
    Hook {
        ids: Vec<String>,
        #[arg(long)]
        all: bool,
    },
    /// Read live values, or list them all
    Values { names: Vec<String> },
    /// Set a live value
    Set {
        name: String,
        /// As JSON, so a string needs its quotes
        #[arg(allow_hyphen_values = true, value_parser = parse_json)]
        value: Value,
    },
    /// Print the latest lines of the log
    Logs {
        /// Only lines after this number
        #[arg(long)]
        after: Option<u64>,
        #[arg(long)]
        limit: Option<usize>,
    },
    /// Show the play's inputs, errors and reloads, the watched values, and the last replay's differences
    Timeline {
        /// Only the last so many
        seconds: Option<f64>,
    },
    /// Put the game back
    Rewind {
        #[arg(required_unless_present = "to", conflicts_with = "to")]
        seconds: Option<f64>,
        #[arg(long, value_name = "TICK")]
        to: Option<u64>,
    },
    /// Go back, play the same inputs again on today's code, and show what ends differently
    Replay {
        #[arg(required_unless_present = "from", conflicts_with = "from")]
        seconds: Option<f64>,
        #[arg(long, value_name = "TICK")]
        from: Option<u64>,
    },
    /// Write the play since the world opened
    Record {
        /// A `.play` file, from the project's root
        file: String,
    },
    /// List the saved runs, or print one
    Results { run: Option<String> },
    /// Send any operation of the API, with its arguments as a JSON object
    Call {
        op: String,
        #[arg(default_value = "{}", value_parser = parse_json)]
        arguments: Value,
    },
}

#[derive(Subcommand)]
enum Play {
    /// Open a world
    Start {
        /// `run` is the simulation without the UI
        #[arg(long, default_value = "play", value_parser = ["play", "run"])]
        mode: String,
        /// A saved world, instead of a throwaway one
        #[arg(long, value_name = "NAME")]
        world: Option<String>,
    },
    /// Save and close the world
    Stop,
    /// Stop the host's clock
    Pause,
    /// Start the host's clock again
    Resume,
}

#[derive(Subcommand)]
enum Scenario {
    /// Start a scenario in the background
    Start(Start),
    /// Start a Rhai suite, for diagnosis; `-` reads it from standard input
    Raw(Start),
    /// Show a run, with a page of its steps
    Status {
        run: String,
        #[arg(long)]
        cursor: Option<String>,
        #[arg(long)]
        limit: Option<usize>,
    },
    /// Cancel a run
    Stop { run: String },
}

#[derive(Args)]
struct Start {
    file: PathBuf,
    /// An idempotency key: repeating it returns the same run
    #[arg(long)]
    key: Option<String>,
    /// Stay until the run has ended, and exit by its verdict
    #[arg(long)]
    wait: bool,
}

fn parse_json(text: &str) -> Result<Value, serde_json::Error> {
    rekindle_harness::parse_json(text.as_bytes())
}

impl From<rekindle_remote::Error> for Stop {
    fn from(error: rekindle_remote::Error) -> Self {
        use rekindle_remote::Error::{Host, Refused};
        match error {
            Refused(409, _) => Exit::NotMeasured,
            Host(_) | Refused(400..500, _) => Exit::WrongRequest,
            _ => Exit::Failed,
        }
        .because(error)
    }
}

fn read_code(file: &Path) -> Outcome<String> {
    let mut bytes = Vec::new();
    let read = match file.to_str() {
        Some("-") => std::io::stdin().read_to_end(&mut bytes),
        _ => std::fs::File::open(file).and_then(|mut file| file.read_to_end(&mut bytes)),
    };
    read.map_err(cannot("read", file)).map_err(|stop| Stop(Exit::WrongRequest, stop.1))?;
    let source = SourceFile::decode(file.display().to_string(), &bytes);
    source.text().map(str::to_owned).map_err(|problem| Stop(Exit::WrongRequest, problem))
}

pub(crate) fn ctl(printer: &Printer, root: &Path, options: Ctl) -> Outcome {
    let (client, host) = (Client::new(root), options.host.as_deref());
    let waits = matches!(&options.command, Command::Scenario(Scenario::Start(it) | Scenario::Raw(it)) if it.wait);
    let (op, arguments) = match &options.command {
        Command::Dashboard => {
            printer.answer(client.dashboard(host)?);
            return Ok(Exit::AllWell);
        }
        Command::Hosts => ("hosts", json!({})),
        Command::Status => ("status", json!({})),
        Command::Play(Play::Start { mode, world }) => ("play_start", json!({ "mode": mode, "world": world })),
        Command::Play(Play::Stop) => ("play_stop", json!({})),
        Command::Play(Play::Pause) => ("play_pause", json!({})),
        Command::Play(Play::Resume) => ("play_resume", json!({})),
        Command::Scenario(Scenario::Start(Start { file, key, .. })) => (
            "scenario_start",
            json!({ "scenario": crate::measure::read_scenario(root, file)?, "idempotency_key": key }),
        ),
        Command::Scenario(Scenario::Raw(Start { file, key, .. })) => {
            ("raw_test", json!({ "code": read_code(file)?, "idempotency_key": key }))
        }
        Command::Scenario(Scenario::Status { run, cursor, limit }) => {
            ("scenario_status", json!({ "run": run, "cursor": cursor, "limit": limit }))
        }
        Command::Scenario(Scenario::Stop { run }) => ("scenario_stop", json!({ "run": run })),
        Command::Reload { force } => ("reload", json!({ "force": force })),
        Command::Test { suites, filter } => ("test", json!({ "suites": suites, "filter": filter })),
        Command::Hooks => ("hooks", json!({})),
        Command::Hook { ids, all } => ("hook_run", json!({ "ids": ids, "all": all })),
        Command::Values { names } => ("values", json!({ "names": (!names.is_empty()).then_some(names) })),
        Command::Set { name, value } => ("set_value", json!({ "name": name, "value": value })),
        Command::Logs { after, limit } => ("logs", json!({ "after": after, "limit": limit })),
        Command::Timeline { seconds } => ("timeline", json!({ "seconds": seconds })),
        Command::Rewind { seconds, to } => ("rewind", json!({ "seconds": seconds, "tick": to })),
        Command::Replay { seconds, from } => ("replay", json!({ "seconds": seconds, "tick": from })),
        Command::Record { file } => ("record", json!({ "file": file })),
        Command::Results { run: None } => ("results", json!({})),
        Command::Results { run } => ("result", json!({ "run": run })),
        Command::Call { op, arguments } => (op.as_str(), arguments.clone()),
    };
    let mut answer = client.call(host, op, &arguments)?;
    while waits && answer["status"] == "running" {
        std::thread::sleep(POLL);
        let lost = |error| match error {
            rekindle_remote::Error::Host(_) => Exit::Failed.because("the host has ended before the run"),
            other => other.into(),
        };
        answer = client.call(host, "scenario_status", &json!({ "run": answer["id"] })).map_err(lost)?;
    }
    printer.answer(format!("{answer:#}"));
    Ok(match op {
        "reload" | "hook_run" | "test" => Exit::of(&answer["outcome"]),
        "replay" if answer["stale"] != json!([]) => Exit::NotMeasured,
        _ if waits => Exit::of(&answer["status"]),
        _ => Exit::AllWell,
    })
}
