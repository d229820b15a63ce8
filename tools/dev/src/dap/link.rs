//! The way to a harness's debugger: in this process, or in a host that serves.

use std::path::Path;

use rekindle_harness::Debugger;
#[cfg(feature = "server")]
use rekindle_remote::Client;
use serde_json::{Value, json};

#[derive(Clone)]
pub(super) struct Link {
    /// The number that the debugger knows this client by.
    client: u64,
    end: End,
}

#[derive(Clone)]
enum End {
    /// For a run without debugging.
    Nowhere,
    Here(Debugger),
    /// With the host's id or name.
    #[cfg(feature = "server")]
    Served(Client, Option<String>),
}

impl Link {
    pub fn nowhere() -> Self {
        Self { client: 0, end: End::Nowhere }
    }

    pub fn here(debugger: Debugger) -> Result<Self, String> {
        Ok(Self { client: debugger.connect().map_err(|error| error.to_string())?, end: End::Here(debugger) })
    }

    #[cfg(feature = "server")]
    pub fn served(root: &Path, host: Option<String>) -> Result<Self, String> {
        let remote = Client::new(root);
        let answer = remote.call(host.as_deref(), "debug_connect", &json!({})).map_err(|error| error.to_string())?;
        // Its id keeps naming this host when another starts to serve.
        let id = answer["host"]["id"].as_str().map(str::to_owned);
        Ok(Self { client: answer["client"].as_u64().unwrap_or_default(), end: End::Served(remote, id) })
    }

    #[cfg(not(feature = "server"))]
    pub fn served(_: &Path, _: Option<String>) -> Result<Self, String> {
        Err("this host cannot be attached to: turn on the feature `server` of `rekindle-dev`".into())
    }

    pub fn request(&self, command: &str, arguments: Value) -> Result<Value, String> {
        match &self.end {
            End::Nowhere => Ok(answer_without_a_debugger(command, &arguments)),
            End::Here(debugger) => debugger.request(self.client, command, arguments).map_err(|error| error.to_string()),
            #[cfg(feature = "server")]
            End::Served(remote, host) => {
                let body = json!({ "client": self.client, "command": command, "arguments": arguments });
                remote.call(host.as_deref(), "debug_request", &body).map_err(|error| error.to_string())
            }
        }
    }

    /// Waits up to a second for some. `None` once the debugger or its host has gone.
    pub fn events(&self) -> Option<Vec<Value>> {
        match &self.end {
            End::Nowhere => None,
            End::Here(debugger) => debugger.events(self.client).ok(),
            #[cfg(feature = "server")]
            End::Served(remote, host) => {
                let answer = remote.call(host.as_deref(), "debug_events", &json!({ "client": self.client })).ok()?;
                answer["events"].as_array().cloned()
            }
        }
    }
}

/// Editors send their breakpoints all the same, and show a refusal as an error.
fn answer_without_a_debugger(command: &str, arguments: &Value) -> Value {
    match command {
        "setBreakpoints" => {
            let unverified = |_| json!({ "verified": false, "message": "this run is without debugging" });
            let asked = arguments["breakpoints"].as_array().into_iter().flatten();
            json!({ "breakpoints": Vec::from_iter(asked.map(unverified)) })
        }
        "threads" => json!({ "threads": [] }),
        "loadedSources" => json!({ "sources": [] }),
        _ => json!({}),
    }
}
