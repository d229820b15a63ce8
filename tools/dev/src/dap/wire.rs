//! The Debug Adapter Protocol's messages on standard input and output: a header with a length, and JSON.

use std::io::{BufRead, Read, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

const LARGEST_MESSAGE: u64 = 16 << 20;

#[derive(Deserialize)]
pub(super) struct Request {
    seq: u64,
    pub command: String,
    #[serde(default)]
    pub arguments: Value,
}

/// The way to the editor, which several threads share.
#[derive(Clone)]
pub(super) struct Output(Arc<Mutex<Outgoing>>);

struct Outgoing {
    out: Box<dyn Write + Send>,
    /// That of the last message.
    number: u64,
}

/// `None` when the input has ended.
pub(super) fn read(input: &mut impl BufRead) -> Result<Option<Request>, String> {
    let mut length = None;
    loop {
        let mut line = String::new();
        if input.by_ref().take(1_024).read_line(&mut line).map_err(|error| error.to_string())? == 0 {
            return Ok(None);
        }
        match line.trim().split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("content-length") => length = value.trim().parse().ok(),
            Some(_) => {}
            None => break,
        }
    }
    let length = length.filter(|length| *length <= LARGEST_MESSAGE);
    let length = length.ok_or("a message needs a `Content-Length` of 16 MiB at most; this command is for editors")?;
    serde_json::from_reader(input.take(length)).map(Some).map_err(|error| format!("a message is no request: {error}"))
}

impl Output {
    pub fn new(out: Box<dyn Write + Send>) -> Self {
        Self(Arc::new(Mutex::new(Outgoing { out, number: 0 })))
    }

    pub fn respond(&self, request: &Request, answer: Result<Value, String>) {
        let mut message = json!({ "type": "response", "request_seq": request.seq, "command": request.command });
        message["success"] = answer.is_ok().into();
        match answer {
            Ok(body) => message["body"] = body,
            Err(why) => message["message"] = why.into(),
        }
        self.send(message);
    }

    pub fn event(&self, event: &str, body: Value) {
        self.send(json!({ "type": "event", "event": event, "body": body }));
    }

    /// A client that has gone is noticed at its input.
    fn send(&self, mut message: Value) {
        let Outgoing { out, number } = &mut *self.0.lock();
        *number += 1;
        message["seq"] = (*number).into();
        let text = message.to_string();
        let _ = write!(out, "Content-Length: {}\r\n\r\n{text}", text.len()).and_then(|()| out.flush());
    }
}
