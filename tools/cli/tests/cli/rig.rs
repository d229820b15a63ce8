//! A project in a temporary folder, and the processes that run in it.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

pub const BINARY: &str = env!("CARGO_BIN_EXE_rekindle");
pub const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

pub struct Project(tempfile::TempDir);

pub struct Running {
    pub child: Child,
    lines: Receiver<Line>,
}

struct Line {
    text: String,
    is_of_warning: bool,
}

impl Project {
    /// A pack whose `main.rhai` is given gets a manifest.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::Builder::new().prefix("rekindle möhre ").tempdir().unwrap());
        for (path, text) in files {
            project.write(path, text);
            if let Some(id) = path.strip_prefix("packs/").and_then(|rest| rest.strip_suffix("/main.rhai")) {
                project.write(&format!("packs/{id}/pack.ron"), &format!(r#"(id: "{id}", version: "1.0.0")"#));
            }
        }
        project
    }

    /// A copy of the repository's own content.
    pub fn sample() -> Self {
        let project = Self::new(&[]);
        let mut deploy = Command::new(BINARY);
        assert!(deploy.args(["-C", REPOSITORY, "deploy"]).arg(project.0.path()).output().unwrap().status.success());
        project
    }

    pub fn path(&self, inside: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(inside)
    }

    pub fn write(&self, inside: &str, text: &str) {
        let path = self.path(inside);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, text)).unwrap();
    }

    pub fn read(&self, inside: &str) -> String {
        std::fs::read_to_string(self.path(inside)).unwrap_or_else(|error| panic!("{inside}: {error}"))
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        // On Windows, a server that Cargo has started moves its file aside, under the other tests' feet.
        command.args(arguments.split_whitespace()).current_dir(self.0.path()).env_remove("CARGO");
        command
    }

    /// Standard output, and then standard error.
    #[track_caller]
    pub fn run(&self, arguments: &str, exit: i32) -> String {
        let output = self.command(arguments).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(exit), "`{arguments}` said:\n{text}");
        text
    }

    /// Standard output alone has to be JSON.
    #[track_caller]
    pub fn json(&self, arguments: &str, exit: i32) -> serde_json::Value {
        let output = self.command(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(exit), "`{arguments}`: {output:?}");
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("`{arguments}`: {output:?}"))
    }

    pub fn spawn(&self, arguments: &str) -> Running {
        let mut child = self.command(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            let mut is_of_warning = false;
            output.lines().map_while(Result::ok).try_for_each(|text| {
                is_of_warning = text.starts_with("warning: ") || (is_of_warning && continues_a_diagnostic(&text));
                sender.send(Line { text, is_of_warning })
            })
        });
        Running { child, lines }
    }

    pub fn start(&self, arguments: &str) -> Running {
        let running = self.spawn(arguments);
        running.until("ready:");
        running
    }
}

impl Running {
    /// The output up to the next line that holds `text`. Warnings are left out, since the analysis's come at any time.
    #[track_caller]
    pub fn until(&self, text: &str) -> String {
        self.read_until(text, |line| !line.is_of_warning)
    }

    /// As `until`, with the warnings.
    #[track_caller]
    pub fn until_warned(&self, text: &str) -> String {
        self.read_until(text, |_| true)
    }

    #[track_caller]
    fn read_until(&self, text: &str, counts: fn(&Line) -> bool) -> String {
        let mut seen = String::new();
        while let Ok(line) = self.lines.recv_timeout(Duration::from_secs(30)) {
            if counts(&line) {
                seen.extend([&line.text, "\n"]);
                if line.text.contains(text) {
                    return seen;
                }
            }
        }
        panic!("no {text:?} in:\n{seen}");
    }

    pub fn send(&mut self, line: &str) -> &mut Self {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
        self
    }

    /// Its exit code, and the output that has not been read.
    pub fn end(mut self) -> (Option<i32>, Vec<String>) {
        (self.child.wait().unwrap().code(), self.lines.iter().map(|line| line.text).collect())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Whether this is a diagnostic's place, its excerpt or its help.
fn continues_a_diagnostic(line: &str) -> bool {
    let after_margin = line.trim_start_matches(|letter: char| letter == ' ' || letter.is_ascii_digit());
    let is_more_help = line.starts_with("          ");
    is_more_help || ["-->", "|", "= help:", "= note:"].iter().any(|mark| after_margin.starts_with(mark))
}

/// The parts have to come in this order.
#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is missing, or too early, in:\n{text}")).1;
    }
}
