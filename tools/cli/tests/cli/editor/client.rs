//! A small editor. Anything on the server's standard output that is no message fails the test.

use std::collections::HashMap;
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use lsp_server::{Message, Notification, Request, ResponseError};
use serde_json::{Value, json};

use crate::rig::Project;

/// Marks the cursor in a text.
pub const CURSOR: char = '‸';

pub struct Editor {
    server: Child,
    messages: Receiver<Message>,
    pub root: PathBuf,
    /// Numbers requests and versions.
    counter: i32,
    texts: HashMap<String, String>,
    /// The last diagnostics for each URI.
    published: HashMap<String, Value>,
    pub warnings: Vec<String>,
    /// What the server has asked for with `client/registerCapability`.
    pub registrations: Vec<Value>,
}

impl Editor {
    pub fn spawn(mut command: Command, root: PathBuf) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, (sender, messages)) = (BufReader::new(server.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            std::iter::from_fn(|| Message::read(&mut output).unwrap()).try_for_each(|it| sender.send(it))
        });
        Self {
            server,
            messages,
            root,
            counter: 0,
            texts: HashMap::new(),
            published: HashMap::new(),
            warnings: Vec::new(),
            registrations: Vec::new(),
        }
    }

    pub fn start(project: &Project) -> Self {
        Self::spawn(project.command("lsp"), project.path("")).initialized()
    }

    pub fn initialized(mut self) -> Self {
        self.request("initialize", json!({ "capabilities": {}, "rootUri": uri(&self.root) })).unwrap();
        self.notify("initialized", json!({}));
        self
    }

    pub fn uri(&self, path: &str) -> String {
        uri(&self.root.join(path))
    }

    pub fn write(&mut self, bytes: &str) {
        self.server.stdin.as_mut().unwrap().write_all(bytes.as_bytes()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params)).write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, ResponseError> {
        self.counter += 1;
        let request = Request::new(self.counter.into(), method.into(), params);
        Message::from(request).write(self.server.stdin.as_mut().unwrap()).unwrap();
        loop {
            if let Message::Response(response) = self.receive() {
                return response.response_result;
            }
        }
    }

    #[track_caller]
    fn receive(&mut self) -> Message {
        let Ok(message) = self.messages.recv_timeout(Duration::from_secs(30)) else {
            panic!("the server is silent, after {:#?}", self.published)
        };
        if let Message::Request(request) = &message {
            self.registrations.extend(request.params["registrations"].as_array().unwrap().clone());
        } else if let Message::Notification(Notification { method, params }) = &message {
            match method.as_str() {
                "textDocument/publishDiagnostics" => {
                    drop(self.published.insert(decoded(&params["uri"]), params.clone()))
                }
                "window/showMessage" => self.warnings.push(params["message"].to_string()),
                _ => assert!(!params.to_string().contains("panicked"), "{params}"),
            }
        }
        message
    }

    /// Opens or changes a file, without saving it.
    pub fn set(&mut self, path: &str, text: &str) {
        self.counter += 1;
        let document = json!({ "uri": self.uri(path), "languageId": "rhai", "version": self.counter, "text": text });
        match self.texts.insert(path.into(), text.into()) {
            None => self.notify("textDocument/didOpen", json!({ "textDocument": document })),
            Some(_) => self.notify(
                "textDocument/didChange",
                json!({ "textDocument": document, "contentChanges": [{ "text": text }] }),
            ),
        }
    }

    pub fn close(&mut self, path: &str) {
        self.texts.remove(path);
        self.notify("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(path) } }));
    }

    /// Sets a file's text, and gives its diagnostics.
    #[track_caller]
    pub fn check(&mut self, path: &str, text: &str) -> Vec<Value> {
        self.set(path, text);
        let version = self.counter;
        self.until_published(path, |published| published["version"] == version)
    }

    /// Waits until a file has as many diagnostics as `parts`, each with its part in its message.
    #[track_caller]
    pub fn until_shown(&mut self, path: &str, parts: &[&str]) -> Vec<Value> {
        self.until_published(path, |published| {
            let shown = published["diagnostics"].as_array().unwrap();
            shown.len() == parts.len()
                && shown.iter().zip(parts).all(|(it, part)| it["message"].as_str().unwrap().contains(part))
        })
    }

    #[track_caller]
    pub fn until_published(&mut self, path: &str, holds: impl Fn(&Value) -> bool) -> Vec<Value> {
        loop {
            if let Some(published) = self.published.get(&decoded(&self.uri(path).into())).filter(|it| holds(it)) {
                return published["diagnostics"].as_array().unwrap().clone();
            }
            self.receive();
        }
    }

    /// Sets a file's text, and asks `textDocument/METHOD` at its cursor.
    #[track_caller]
    pub fn ask(&mut self, method: &str, path: &str, marked: &str) -> Value {
        let (before, after) = marked.split_once(CURSOR).unwrap();
        self.set(path, &format!("{before}{after}"));
        let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
        let position = json!({ "line": before.matches('\n').count(), "character": column });
        let params = json!({
            "textDocument": { "uri": self.uri(path) },
            "position": position,
            "range": { "start": position, "end": position },
            "context": { "includeDeclaration": true, "triggerKind": 1, "isRetrigger": false, "diagnostics": [] },
        });
        self.request(&format!("textDocument/{method}"), params).unwrap_or_else(|error| panic!("{error:?}: {marked}"))
    }

    /// Each location as `path:line:the text there`, with lines counted from 1.
    pub fn places(&self, locations: &Value) -> Vec<String> {
        let place = |location: &Value| {
            let file = decoded(&location["uri"]);
            let path = file.strip_prefix(&decoded(&self.uri("").into())).unwrap();
            let text =
                self.texts.get(path).cloned().unwrap_or_else(|| std::fs::read_to_string(self.root.join(path)).unwrap());
            let range = &location["range"];
            format!("{path}:{}:{}", range["start"]["line"].as_u64().unwrap() + 1, &text[span(&text, range)])
        };
        locations.as_array().unwrap_or_else(|| panic!("no locations: {locations}")).iter().map(place).collect()
    }

    pub fn exit_code(mut self) -> Option<i32> {
        self.server.wait().unwrap().code()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

/// The bytes that a range covers.
pub fn span(text: &str, range: &Value) -> std::ops::Range<usize> {
    let offset = |position: &Value| {
        let number = |key: &str| position[key].as_u64().unwrap() as usize;
        let start: usize = text.split_inclusive('\n').take(number("line")).map(str::len).sum();
        start
            + String::from_utf16(&Vec::from_iter(text[start..].encode_utf16().take(number("character")))).unwrap().len()
    };
    offset(&range["start"])..offset(&range["end"])
}

pub fn edited(text: &str, edit: &Value) -> String {
    let mut text = text.to_owned();
    text.replace_range(span(&text, &edit["range"]), edit["newText"].as_str().unwrap());
    text
}

/// It escapes more than the server does, so the two spell one file differently.
fn uri(path: &Path) -> String {
    let letter = |byte: u8| {
        if byte.is_ascii_lowercase() || byte == b'/' { char::from(byte).into() } else { format!("%{byte:02x}") }
    };
    let path = path.to_str().unwrap().replace(std::path::MAIN_SEPARATOR, "/");
    format!("file:///{}", String::from_iter(path.trim_start_matches('/').bytes().map(letter)))
}

fn decoded(uri: &Value) -> String {
    percent_encoding::percent_decode_str(uri.as_str().unwrap()).decode_utf8().unwrap().into()
}
