//! The MCP server. `protocol` speaks to the client, `tools` lists what there is, and the rest carry it out.
//!
//! A tool is one of three things: an operation of a host that serves, a question about the project's
//! scenarios, or a [`Job`] for a headless host. Each call has a thread of its own, and may block it.

mod answers;
mod calls;
mod jobs;
mod protocol;
mod scenarios;
mod tools;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub use jobs::Job;

use crate::{Client, Error};
use calls::{ToolCall, ToolCalls};
use jobs::Worker;
use scenarios::Scenarios;
use tools::Tool;

const ABOUT_JOBS: &str = "Works on a project of Rhai content packs. Read `api`, edit the files, and then verify with \
    `check`, `test_headless` and `scenario_run`. These need no running host, and change no world. ";
const ABOUT_HOSTS: &str = "`scenarios` lists the saved playtests, and `results` their runs. The tools that take a \
    `host` act on a game that runs with `dev --serve`, and all but tests change it for good. To try a fix on the play \
    so far, `reload` and then `replay`. An answer starts \
    with its verdict, `outcome` or `status`: only `passed` is a pass.";

struct Project {
    root: PathBuf,
    client: Client,
    worker: Option<Worker>,
    tools: Vec<Tool>,
    calls: ToolCalls,
}

/// Serves the hosts and the saved runs of the project at `root` to an MCP client, over standard input
/// and output, until that client leaves. The command `mcp` of `rekindle-dev` adds the headless tools.
///
/// # Errors
/// The client does not speak MCP.
pub fn serve_mcp(root: &Path) -> Result<(), Error> {
    serve(root, None)
}

/// For `rekindle-dev` alone. Each [`Job`] is done by `program -C ROOT mcp --job FILE`.
///
/// # Errors
/// The client does not speak MCP.
pub fn serve_mcp_with_jobs(root: &Path, program: PathBuf) -> Result<(), Error> {
    serve(root, Some(Worker { program, root: root.to_owned() }))
}

fn serve(root: &Path, worker: Option<Worker>) -> Result<(), Error> {
    let (client, tools) = (Client::new(root), tools::all(worker.is_some()));
    let project = Arc::new(Project { root: root.to_owned(), client, worker, tools, calls: ToolCalls::default() });
    let served = protocol::converse(&project, std::io::stdin().lock());
    project.calls.wind_up();
    Ok(served?)
}

fn parse<T: DeserializeOwned>(tool: &str, mut arguments: Map<String, Value>) -> Result<T, String> {
    arguments.insert("op".into(), tool.into());
    serde_json::from_value(arguments.into()).map_err(|error| format!("the arguments of `{tool}` are wrong: {error}"))
}

impl Project {
    fn instructions(&self) -> String {
        [if self.worker.is_some() { ABOUT_JOBS } else { "" }, ABOUT_HOSTS].concat()
    }

    fn answer(&self, call: &ToolCall, tool: &str, mut arguments: Map<String, Value>) -> Result<Value, String> {
        // A `reload` that follows a cancelled hook must find that hook gone.
        self.calls.wait_for_the_cancelled(Some(call));
        let host = arguments.remove("host").filter(|host| !host.is_null());
        let host = host.map(|host| host.as_str().map_or_else(|| host.to_string(), str::to_owned));
        match &self.worker {
            _ if call.is_cancelled() => Err(calls::CANCELLED.into()),
            _ if Scenarios::NAMES.contains(&tool) => {
                parse::<Scenarios>(tool, arguments)?.answer(self, call, host.as_deref())
            }
            Some(worker) if Job::NAMES.contains(&tool) => worker.run(call, &parse(tool, arguments)?),
            _ => {
                let answer = self.client.call_unless(&|| call.is_cancelled(), host.as_deref(), tool, &arguments.into());
                answer.map_err(|error| error.to_string())
            }
        }
    }
}
