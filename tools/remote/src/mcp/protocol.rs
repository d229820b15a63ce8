//! MCP over standard input and output, as far as a server with nothing but tools needs it: a line of JSON-RPC for each
//! message. The tests speak to it through the official Rust and TypeScript clients. The official server would add twenty
//! crates to every host's first build.
//!
//! An older client names its version once, in `initialize`. Since [`STATELESS`], each request names its own.

use std::io::{self, BufRead, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rekindle::extension::unknown;
use serde_json::{Map, Value, json};

use super::calls::ToolCall;
use super::{Project, answers};

/// The newest is last.
const WITH_INITIALIZE: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
const STATELESS: &str = "2026-07-28";

/// Clients give up on a call that shows no sign of life.
const HEARTBEAT: Duration = Duration::from_secs(1);

const NOT_JSON: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const INTERNAL_ERROR: i32 = -32603;
const UNSUPPORTED_VERSION: i32 = -32022;

/// A result, or an error as JSON-RPC has it.
type Answer = Result<Value, Value>;

struct Request {
    id: Value,
    params: Value,
    is_stateless: bool,
}

/// Answers until the input ends.
///
/// # Errors
/// It held no request, or cannot be read.
pub(super) fn converse(project: &Arc<Project>, input: impl BufRead) -> io::Result<()> {
    let mut has_asked = false;
    for line in input.split(b'\n') {
        let line = line?;
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        match serde_json::from_slice(line) {
            Ok(message) => has_asked |= take(project, message),
            Err(_) if line.is_empty() => {}
            Err(why) => send(json!({ "error": error(NOT_JSON, &why.to_string()) })),
        }
    }
    if has_asked { Ok(()) } else { Err(io::Error::other("the input ended without a request of MCP")) }
}

/// Returns whether it was a request.
fn take(project: &Arc<Project>, mut message: Value) -> bool {
    let is_an_answer = message.get("result").or(message.get("error")).is_some();
    let mut part = |name| message.get_mut(name).map(Value::take);
    match (part("id"), part("method"), part("params").unwrap_or_default()) {
        (Some(id @ (Value::Number(_) | Value::String(_))), Some(Value::String(method)), params) => {
            let version = params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str().map(str::to_owned);
            let is_stateless = version.as_deref() == Some(STATELESS) || method == "server/discover";
            let request = Request { id, params, is_stateless };
            match version {
                Some(version) if !versions().contains(&version.as_str()) => request.reply(Err(json!({
                    "code": UNSUPPORTED_VERSION,
                    "message": "this version of the protocol is not supported",
                    "data": { "requested": version, "supported": versions() },
                }))),
                _ if method == "tools/call" => start_call(project, request),
                _ => request.reply(describe(project, &method, &request)),
            }
            return true;
        }
        (None, Some(Value::String(method)), params) if method == "notifications/cancelled" => {
            project.calls.cancel(&params["requestId"]);
        }
        (None, Some(Value::String(_)), _) => {}
        _ if is_an_answer => {}
        _ => send(json!({ "error": error(INVALID_REQUEST, "this is no request of JSON-RPC") })),
    }
    false
}

fn versions() -> Vec<&'static str> {
    [&WITH_INITIALIZE[..], &[STATELESS]].concat()
}

/// Answers all but `tools/call`.
fn describe(project: &Project, method: &str, request: &Request) -> Answer {
    let server = json!({ "name": "rekindle", "version": env!("CARGO_PKG_VERSION") });
    let (capabilities, instructions) = (json!({ "tools": {} }), project.instructions());
    let mut result = match method {
        "ping" => return Ok(json!({})),
        "initialize" => {
            let [.., newest] = WITH_INITIALIZE;
            let version = WITH_INITIALIZE.into_iter().find(|known| request.params["protocolVersion"] == *known);
            json!({
                "protocolVersion": version.unwrap_or(newest),
                "capabilities": capabilities,
                "serverInfo": server,
                "instructions": instructions,
            })
        }
        "server/discover" => json!({
            "supportedVersions": versions(),
            "capabilities": capabilities,
            "instructions": instructions,
            "_meta": { "io.modelcontextprotocol/serverInfo": server },
        }),
        "tools/list" => json!({ "tools": project.tools }),
        _ => return Err(error(METHOD_NOT_FOUND, &format!("this server has no `{method}`"))),
    };
    if request.is_stateless {
        // The next build of the host may answer otherwise.
        (result["ttlMs"], result["cacheScope"]) = (0.into(), "private".into());
    }
    Ok(result)
}

fn start_call(project: &Arc<Project>, request: Request) {
    let (tool, arguments) = match tool_and_arguments(project, &request.params) {
        Ok(wanted) => wanted,
        Err(why) => return request.reply(Err(error(INVALID_PARAMS, &why))),
    };
    let (project, call, request) = (project.clone(), project.calls.begin(request.id.clone()), Arc::new(request));
    let own = request.clone();
    let started = std::thread::Builder::new().spawn(move || {
        let answer = with_heartbeat(&own, &call, || project.answer(&call, &tool, arguments));
        // A client that has cancelled expects no answer.
        if !call.is_cancelled() {
            own.reply(answer.map(|answer| tool_result(&tool, answer)));
        }
    });
    if let Err(why) = started {
        request.reply(Err(error(INTERNAL_ERROR, &why.to_string())));
    }
}

fn tool_and_arguments(project: &Project, params: &Value) -> Result<(String, Map<String, Value>), String> {
    let tool = params["name"].as_str().ok_or("the call lacks the `name` of a tool")?;
    if !project.tools.iter().any(|known| known.name == tool) {
        return Err(unknown("tool", tool, project.tools.iter().map(|known| known.name.as_str())));
    }
    match &params["arguments"] {
        Value::Object(arguments) => Ok((tool.into(), arguments.clone())),
        Value::Null => Ok((tool.into(), Map::new())),
        _ => Err("the `arguments` of a call have to be an object".into()),
    }
}

fn with_heartbeat<T: Send>(request: &Request, call: &ToolCall, work: impl FnOnce() -> T + Send) -> Result<T, Value> {
    let (token, (sender, done)) = (&request.params["_meta"]["progressToken"], mpsc::channel());
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().spawn_scoped(scope, move || {
            // It is dropped when the work ends, also by a panic.
            let _under_way: mpsc::Sender<()> = sender;
            work()
        });
        let worker = worker.map_err(|why| error(INTERNAL_ERROR, &why.to_string()))?;
        let mut beats = 0;
        while done.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
            beats += 1;
            if !token.is_null() && !call.is_cancelled() {
                let params = json!({ "progressToken": token, "progress": beats });
                send(json!({ "method": "notifications/progress", "params": params }));
            }
        }
        worker.join().map_err(|_| error(INTERNAL_ERROR, "the tool panicked"))
    })
}

fn tool_result(tool: &str, answer: Result<Value, String>) -> Value {
    let content = |text: String| json!([{ "type": "text", "text": text }]);
    match answer {
        Ok(answer) => {
            json!({ "content": content(answers::text(tool, &answer)), "structuredContent": answer, "isError": false })
        }
        Err(why) => json!({ "content": content(why), "isError": true }),
    }
}

impl Request {
    fn reply(&self, answer: Answer) {
        send(match answer {
            Ok(mut result) => {
                if self.is_stateless {
                    result["resultType"] = "complete".into();
                }
                json!({ "id": self.id, "result": result })
            }
            Err(error) => json!({ "id": self.id, "error": error }),
        });
    }
}

fn error(code: i32, message: &str) -> Value {
    json!({ "code": code, "message": message })
}

fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    // It fails only if the client has left, and then the input ends too.
    let _ = io::stdout().write_all(format!("{message}\n").as_bytes());
}
