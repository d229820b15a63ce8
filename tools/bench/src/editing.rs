//! From an edit in the editor to its diagnostics, through the real language server and its pipes.

use std::io::BufReader;
use std::process::{Child, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::corpus::Corpus;
use crate::host::declare;
use crate::sampling::{medians, ratio, timed};
use crate::{Figure, Target, cold};

/// What this program does when it is started with `lsp`.
pub fn serve() {
    let _ = rekindle_dev::Tool::new(declare, || 0).main("rekindle-bench");
}

struct Editor {
    server: Child,
    output: BufReader<ChildStdout>,
}

impl Editor {
    fn start(corpus: &Corpus) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.arg("lsp").current_dir(corpus.folder.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let mut editor = Self { output: BufReader::new(server.stdout.take().unwrap()), server };
        editor.send(Request::new(1.into(), "initialize".into(), json!({ "capabilities": {} })).into());
        editor.notify("initialized", json!({}));
        editor
    }

    fn send(&mut self, message: Message) {
        message.write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn notify(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.into(), params).into());
    }

    fn diagnostics(&mut self, version: i64) -> Value {
        loop {
            if let Message::Notification(mut it) = Message::read(&mut self.output).unwrap().unwrap()
                && it.params["version"] == version
            {
                return it.params["diagnostics"].take();
            }
        }
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        // `wait` closes its input, which ends it.
        self.server.wait().unwrap();
    }
}

pub fn measure() -> Figure {
    let corpus = Corpus::new(100);
    // Every other pack depends on this one.
    let file = corpus.folder.path().join("packs/base/part_1.rhai");
    let (uri, saved) = (format!("file://{}", file.display()), std::fs::read_to_string(&file).unwrap());
    let (mut editor, mut version) = (Editor::start(&corpus), 0);
    let document = json!({ "uri": uri, "languageId": "rhai", "version": version, "text": saved });
    editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
    editor.diagnostics(version);

    // Each edit adds a function, a definition and a new mistake, which has to be named.
    let mut edit = || {
        version += 1;
        let text = format!(
            "{saved}fn added_{version}() {{ missing_{version} }}\n\
             define(\"item\", #{{ id: \"added_{version}\", name: \"New\", price: 1, tags: [] }});\n"
        );
        let change =
            json!({ "textDocument": { "uri": uri, "version": version }, "contentChanges": [{ "text": text }] });
        timed(|| {
            editor.notify("textDocument/didChange", change);
            assert!(editor.diagnostics(version).to_string().contains(&format!("missing_{version}")));
        })
    };
    let [edit, cold] = medians(15, [&mut edit, &mut || cold::time("ours", &corpus)]);
    ratio("edit_diagnostics", Target::AtMost(0.1), ("an edit's diagnostics", edit), ("our cold load", cold))
}
