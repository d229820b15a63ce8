//! The operations through which `dap` attaches. They are answered while the host's thread stands still.

use rekindle_harness::{Debugger, Error};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(tag = "op", deny_unknown_fields)]
pub(crate) enum Debugging {
    #[serde(rename = "debug_connect")]
    Connect {},
    #[serde(rename = "debug_request")]
    Request { client: u64, command: String, arguments: Value },
    #[serde(rename = "debug_events")]
    Events { client: u64 },
}

impl Debugging {
    pub const NAMES: [&str; 3] = ["debug_connect", "debug_request", "debug_events"];

    /// It may block.
    pub fn answer(self, debugger: &Debugger) -> Result<Value, Error> {
        match self {
            Self::Connect {} => Ok(json!({ "client": debugger.connect()? })),
            Self::Request { client, command, arguments } => debugger.request(client, &command, arguments),
            Self::Events { client } => Ok(json!({ "events": debugger.events(client)? })),
        }
    }
}
