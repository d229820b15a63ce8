//! The tools that need the host's own code, but no running game.
//!
//! Each job gets a process of its own. So it sees the files and the host's binary as they are now,
//! nothing that the host prints can get into the protocol, and cancelling it is killing it.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::calls::{CANCELLED, ToolCall};
use crate::client::POLL;

/// Of a worker that has crashed.
const LAST_LINES: usize = 20;

/// What a worker finds in its file. It replaces that with a `Result<Value, String>`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub enum Job {
    /// What packs can use in this host, as Markdown. Read it before writing a pack. The kernel's own
    /// functions are left out, unless they are asked for or fit the search.
    Api {
        /// One of functions, kinds, events, types, actions, conditions, packs, settings, kernel, library and harness,
        /// or a chapter of the last three, such as tasks or arrays.
        section: Option<String>,
        /// Only entries whose name or description holds this text.
        search: Option<String>,
    },
    /// Loads every pack from its files without playing, and reports each problem with its place.
    Check {
        /// Also tries every migration on this saved world, without writing.
        world: Option<String>,
    },
    /// Runs tests on the files as they are now, in a host and worlds of their own. Answers with the
    /// outcome, the totals and the failures.
    TestHeadless {
        /// Suites or packs. None means all.
        #[serde(default)]
        suites: Vec<String>,
        /// Only tests whose name holds this text.
        filter: Option<String>,
    },
    /// Lists the actions and the live values that a scenario's steps can name in a new world.
    Actions {},
    /// Plays a scenario, and answers with its run's `id`.
    #[schemars(skip)]
    Scenario {
        /// A scenario, or a run's context.
        scenario: Value,
    },
}

impl Job {
    pub(super) const NAMES: [&str; 4] = ["api", "check", "test_headless", "actions"];
}

pub(super) struct Worker {
    pub program: PathBuf,
    pub root: PathBuf,
}

impl Worker {
    pub fn run(&self, call: &ToolCall, job: &Job) -> Result<Value, String> {
        self.converse(call, job).map_err(|error| format!("cannot run {}: {error}", self.program.display()))?
    }

    fn converse(&self, call: &ToolCall, job: &Job) -> io::Result<Result<Value, String>> {
        let folder = tempfile::tempdir()?;
        let (file, log) = (folder.path().join("job.json"), folder.path().join("log.txt"));
        fs::write(&file, serde_json::to_vec(job)?)?;
        let mut command = Command::new(&self.program);
        command.arg("-C").arg(&self.root).args(["mcp", "--job"]).arg(&file);
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log)?).spawn()?;
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            } else if call.is_cancelled() {
                child.kill()?;
                child.wait()?;
                return Ok(Err(CANCELLED.into()));
            }
            std::thread::sleep(POLL);
        };
        if let Ok(answer) = serde_json::from_slice(&fs::read(&file)?) {
            return Ok(answer);
        }
        let log = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
        let lines = Vec::from_iter(log.lines());
        let last = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
        Ok(Err(format!("the headless host ended without an answer ({status}):\n{last}")))
    }
}
