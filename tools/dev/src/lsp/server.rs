//! The conversation with the editor: its start and end, the open files, and when diagnostics are sent.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use super::host::Host;
use super::protocol::{ChangedOnDisk, Edited, InFile, OpenedFile, Severity, Uri};
use super::text::Text;
use super::workspace::{Document, Workspace};
use super::{diagnostics, requests, uri};
use crate::Tool;
use crate::exit::{Exit, Stop};

/// How often the kernel is asked whether another program has changed a file.
const LOOK_EVERY: Duration = Duration::from_millis(200);
/// What an editor is asked to watch. It may see changes on a drive that tells this program of none.
const WATCHED: [&str; 5] = ["**/packs/**", "**/harness/**", "**/hooks/**", "**/packs.ron", "**/settings.ron"];
const CHANGED_ON_DISK: &str = "workspace/didChangeWatchedFiles";

pub(super) struct Server<'a, H> {
    tool: &'a Tool<H>,
    root: PathBuf,
    out: Box<dyn Write + Send>,
    phase: Phase,
    editor_can_watch: bool,
    /// `None` until there is a folder with packs.
    project: Option<(Host<H>, Workspace)>,
    /// Files that were opened before that.
    waiting: Vec<Document>,
    /// The files whose diagnostics are out of date. The one that was just edited goes first.
    outdated: Vec<String>,
    /// Where the editor shows diagnostics, by path.
    shown: BTreeMap<String, Uri>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    New,
    Serving,
    ShutDown,
}

impl<'a, H: 'static> Server<'a, H> {
    pub fn new(tool: &'a Tool<H>, root: &Path, out: Box<dyn Write + Send>) -> Self {
        Self {
            tool,
            root: root.into(),
            out,
            phase: Phase::New,
            editor_can_watch: false,
            project: None,
            waiting: Vec::new(),
            outdated: Vec::new(),
            shown: BTreeMap::new(),
        }
    }

    /// Messages come before diagnostics, so a burst of edits is analysed once.
    pub fn run(mut self, messages: &Receiver<io::Result<Message>>) -> io::Result<Exit> {
        let mut next_look = Instant::now();
        loop {
            let patience = if self.outdated.is_empty() { next_look } else { Instant::now() };
            match messages.recv_deadline(patience) {
                Ok(Ok(Message::Notification(it))) if it.method == "exit" => break,
                Err(RecvTimeoutError::Disconnected) => break,
                Ok(Ok(Message::Request(request))) => Message::from(self.answer(request)).write(&mut self.out)?,
                Ok(Ok(Message::Response(_))) => {}
                Ok(Ok(Message::Notification(it))) if self.phase == Phase::Serving => self.take_note(it)?,
                Ok(Ok(Message::Notification(_))) => {}
                Ok(Err(error)) => self.log(format!("a message was ignored: {error}"))?,
                Err(RecvTimeoutError::Timeout) if !self.outdated.is_empty() => self.publish_next()?,
                Err(RecvTimeoutError::Timeout) => {
                    self.follow_saves(&[])?;
                    next_look = Instant::now() + LOOK_EVERY;
                }
            }
        }
        Ok(Exit::failed_if(self.phase != Phase::ShutDown))
    }

    fn answer(&mut self, Request { id, method, params }: Request) -> Response {
        let answer = match (self.phase, method.as_str()) {
            (Phase::New, "initialize") => {
                self.phase = Phase::Serving;
                self.root = self.choose_root(&params);
                self.editor_can_watch =
                    params["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true;
                let info = json!({ "name": "rekindle", "version": env!("CARGO_PKG_VERSION") });
                Ok(json!({ "capabilities": requests::capabilities(), "serverInfo": info }))
            }
            (Phase::New, _) => Err((ErrorCode::ServerNotInitialized, "`initialize` has to come first".into())),
            (Phase::ShutDown, _) => Err((ErrorCode::InvalidRequest, "the server has been shut down".into())),
            (Phase::Serving, "shutdown") => {
                (self.phase, self.project) = (Phase::ShutDown, None);
                self.outdated.clear();
                Ok(Value::Null)
            }
            (Phase::Serving, _) => {
                let workspace = self.project.as_ref().map(|(_, workspace)| workspace);
                let answer = catch_unwind(AssertUnwindSafe(|| requests::answer(workspace, &method, params)));
                answer.unwrap_or_else(|_| Err((ErrorCode::InternalError, format!("`{method}` panicked"))))
            }
        };
        match answer {
            Ok(result) => Response::new_ok(id, result),
            Err((code, message)) => Response::new_err(id, code as i32, message),
        }
    }

    /// The editor may know the project through a link, and would take other paths for other files.
    /// It may also have been started in one project, and have opened another.
    fn choose_root(&self, params: &Value) -> PathBuf {
        let theirs = params["rootUri"].as_str().and_then(uri::to_path);
        let respelt = theirs.as_ref().and_then(|theirs| {
            let ours = self.root.canonicalize().ok()?;
            Some(theirs.join(ours.strip_prefix(theirs.canonicalize().ok()?).ok()?))
        });
        let opened = theirs.filter(|theirs| self.root == Path::new(".") && theirs.join("packs").is_dir());
        respelt.or(opened).unwrap_or_else(|| std::path::absolute(&self.root).unwrap_or_else(|_| self.root.clone()))
    }

    fn take_note(&mut self, Notification { method, params }: Notification) -> io::Result<()> {
        use serde_json::from_value;
        let taken = match method.as_str() {
            "initialized" => Ok(self.ask_to_watch().and_then(|()| self.load(self.root.clone()))),
            "textDocument/didOpen" => from_value(params).map(|it| self.open(it)),
            "textDocument/didChange" => from_value(params).map(|it| self.change(it)).map(Ok),
            "textDocument/didClose" => from_value(params).map(|it| self.close(it)).map(Ok),
            "textDocument/didSave" => from_value(params).map(|it: InFile| self.follow_saves(&[it.text_document.uri])),
            CHANGED_ON_DISK => from_value(params).map(|it: ChangedOnDisk| {
                self.follow_saves(&Vec::from_iter(it.changes.into_iter().map(|change| change.uri)))
            }),
            _ => return Ok(()),
        };
        taken.unwrap_or_else(|error| self.log(format!("`{method}` was ignored: {error}")))
    }

    fn ask_to_watch(&mut self) -> io::Result<()> {
        if !self.editor_can_watch {
            return Ok(());
        }
        let options = json!({ "watchers": WATCHED.map(|pattern| json!({ "globPattern": pattern })) });
        let watching = json!({ "id": "files", "method": CHANGED_ON_DISK, "registerOptions": options });
        let params = json!({ "registrations": [watching] });
        Message::from(Request::new(1.into(), "client/registerCapability".into(), params)).write(&mut self.out)
    }

    fn load(&mut self, root: PathBuf) -> io::Result<()> {
        match Host::start(self.tool, &root) {
            Ok((host, workspace)) => {
                self.project = Some((host, workspace));
                std::mem::take(&mut self.waiting).into_iter().for_each(|document| self.adopt(document));
                self.outdate_all()
            }
            // Editors are often started beside the project. The first script that is opened shows where it is.
            Err(Stop(Exit::WrongRequest, problem)) => self.log(problem.message),
            Err(Stop(_, problem)) => self.warn(problem.to_string()),
        }
    }

    fn open(&mut self, params: InFile<OpenedFile>) -> io::Result<()> {
        let OpenedFile { uri, version, text } = params.text_document;
        let file = uri::to_path(&uri);
        self.adopt(Document { uri, version, text: Text::new(&text) });
        let Some(file) = file.filter(|_| self.project.is_none()) else { return Ok(()) };
        match project_around(&file) {
            Some(root) => self.load(root),
            None if self.waiting.len() > 1 => Ok(()),
            None => self.warn(format!("there is no folder `packs` in {}, or above this file", self.root.display())),
        }
    }

    fn adopt(&mut self, document: Document) {
        match &mut self.project {
            Some((_, workspace)) => {
                if let Some(path) = workspace.open(document) {
                    self.outdate_after_edit_of(path);
                }
            }
            None => self.waiting.push(document),
        }
    }

    fn take_document(&mut self, uri: &str) -> Option<Document> {
        match &mut self.project {
            Some((_, workspace)) => workspace.documents.remove(&workspace.path_of(uri)?),
            None => self.waiting.extract_if(.., |document| document.uri == *uri).last(),
        }
    }

    fn change(&mut self, params: Edited) {
        if let Some(mut document) = self.take_document(&params.text_document.uri) {
            params.content_changes.iter().for_each(|change| document.text.apply(change));
            self.adopt(Document { version: params.text_document.version, ..document });
        }
    }

    fn close(&mut self, params: InFile) {
        let uri = params.text_document.uri;
        self.waiting.retain(|document| document.uri != uri);
        if let Some(path) = self.project.as_mut().and_then(|(_, workspace)| workspace.close(&uri)) {
            self.outdate_after_edit_of(path);
        }
    }

    /// Takes in what has been saved. The kernel watches for that itself, but those files that the
    /// editor names are read at once, and also on a drive that raises no events.
    fn follow_saves(&mut self, saved: &[Uri]) -> io::Result<()> {
        match &mut self.project {
            Some((host, workspace)) => {
                let paths = Vec::from_iter(saved.iter().filter_map(|uri| workspace.path_of(uri)));
                if host.follow_saves(&paths, workspace) { self.outdate_all() } else { Ok(()) }
            }
            None => match saved.iter().find_map(|uri| project_around(&uri::to_path(uri)?)) {
                Some(root) => self.load(root),
                None => Ok(()),
            },
        }
    }

    /// An edit can make or mend a mistake in any other open file.
    fn outdate_after_edit_of(&mut self, path: String) {
        let Some((_, workspace)) = &self.project else { return };
        let mut others = BTreeSet::from_iter(self.outdated.drain(..).chain(workspace.documents.keys().cloned()));
        others.remove(&path);
        self.outdated = [path].into_iter().chain(others).collect();
    }

    fn outdate_all(&mut self) -> io::Result<()> {
        let Some((_, workspace)) = &self.project else { return Ok(()) };
        let (mut paths, mut nowhere) = (BTreeSet::new(), Vec::new());
        paths.extend(workspace.documents.keys().chain(self.shown.keys()).chain(&self.outdated).cloned());
        for problem in &workspace.loaded.problems {
            match problem.place.as_ref().filter(|place| workspace.uri_of(&place.file).is_some()) {
                Some(place) => drop(paths.insert(place.file.clone())),
                None => nowhere.push(problem.to_string()),
            }
        }
        self.outdated = paths.into_iter().collect();
        nowhere.into_iter().try_for_each(|problem| self.log(problem))
    }

    fn publish_next(&mut self) -> io::Result<()> {
        let path = self.outdated.remove(0);
        let Some((_, workspace)) = &self.project else { return Ok(()) };
        let Ok(diagnostics) = catch_unwind(AssertUnwindSafe(|| diagnostics::of(workspace, &path))) else {
            return self.log(format!("the analysis of {path} panicked"));
        };
        let was_shown_at = self.shown.remove(&path);
        let Some(uri) = workspace
            .documents
            .get(&path)
            .map(|it| it.uri.clone())
            .or(was_shown_at)
            .or_else(|| workspace.uri_of(&path))
        else {
            return Ok(());
        };
        let version = workspace.documents.get(&path).map(|document| document.version);
        if !diagnostics.is_empty() {
            self.shown.insert(path, uri.clone());
        }
        let mut params = json!({ "uri": uri, "diagnostics": diagnostics });
        if let Some(version) = version {
            params["version"] = version.into();
        }
        self.send("textDocument/publishDiagnostics", params)
    }

    fn log(&mut self, message: String) -> io::Result<()> {
        self.send("window/logMessage", json!({ "type": Severity::WARNING, "message": message }))
    }

    fn warn(&mut self, message: String) -> io::Result<()> {
        self.send("window/showMessage", json!({ "type": Severity::WARNING, "message": format!("Rekindle: {message}") }))
    }

    fn send(&mut self, method: &str, params: Value) -> io::Result<()> {
        Message::from(Notification::new(method.into(), params)).write(&mut self.out)
    }
}

fn project_around(file: &Path) -> Option<PathBuf> {
    file.ancestors().find(|folder| folder.join("packs").is_dir()).map(Path::to_owned)
}
