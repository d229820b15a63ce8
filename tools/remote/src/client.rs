//! Finds a project's hosts, and calls them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rekindle::extension::unknown;
use rekindle_harness::Results;
use serde_json::{Value, json};

use crate::directory::{self, Entry};
use crate::operations::Lookup;
use crate::{Error, LARGEST_BODY};

/// Tests and hooks are answered only once their observers have ended.
const LONGEST_WAIT: Duration = Duration::from_secs(3_600);
const ORDINARY_WAIT: Duration = Duration::from_secs(60);
/// How often one who waits looks whether it is over.
#[cfg(feature = "mcp")]
pub(crate) const POLL: Duration = Duration::from_millis(20);

/// Whether the answer comes only when observers have ended, or a play has been gone through.
fn takes_long(op: &str) -> bool {
    waits_for_observers(op) || matches!(op, "rewind" | "replay" | "record")
}

/// Those that do can be cancelled.
fn waits_for_observers(op: &str) -> bool {
    matches!(op, "test" | "hook_run")
}

/// Calls the hosts that serve in one project.
#[derive(Clone, Debug)]
pub struct Client {
    root: PathBuf,
    agent: ureq::Agent,
}

impl Client {
    /// For the project in the folder `root`.
    pub fn new(root: &Path) -> Self {
        // Neither a proxy nor a redirect may ever see the token.
        let config = ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
        Self { root: root.to_owned(), agent: config.build().into() }
    }

    /// Carries out an operation, given a JSON object of its arguments. `host` is an id or a name,
    /// and may be left out if only one host serves. The operation `hosts` lists them, and a question
    /// about a run finds the host that started it. Saved runs are read without any host.
    ///
    /// # Errors
    /// No one host fits, it cannot be reached, or it refuses.
    pub fn call(&self, host: Option<&str>, op: &str, arguments: &Value) -> Result<Value, Error> {
        let all = directory::alive(&self.root);
        match op {
            "hosts" => {
                let host = |it: &Entry| json!({ "id": it.id, "name": it.name, "pid": it.pid, "url": it.url() });
                Ok(json!({ "hosts": Vec::from_iter(all.iter().map(host)) }))
            }
            _ if Lookup::NAMES.contains(&op) => self.look_up(op, arguments),
            "scenario_status" | "scenario_stop" if host.is_none() && all.len() > 1 => {
                let mut answers = all.iter().map(|entry| self.send(entry, op, arguments));
                let nowhere = || {
                    Err(Error::Refused(
                        404,
                        format!("no host that serves now has started the run {}", arguments["run"]),
                    ))
                };
                answers.find(|answer| !matches!(answer, Err(Error::Refused(404, _)))).unwrap_or_else(nowhere)
            }
            _ => self.send(&self.choose(all, host)?, op, arguments),
        }
    }

    /// As [`call`](Self::call), but tests and hooks are cut short in the host once `is_cancelled`.
    #[cfg(feature = "mcp")]
    pub(crate) fn call_unless(
        &self,
        is_cancelled: &dyn Fn() -> bool,
        host: Option<&str>,
        op: &str,
        arguments: &Value,
    ) -> Result<Value, Error> {
        if !waits_for_observers(op) {
            return self.call(host, op, arguments);
        }
        let (entry, ticket) = (self.choose(directory::alive(&self.root), host)?, directory::random_hex(8)?);
        let mut arguments = arguments.clone();
        if let Some(arguments) = arguments.as_object_mut() {
            arguments.insert("ticket".into(), ticket.clone().into());
        }
        std::thread::scope(|scope| {
            let call = std::thread::Builder::new().spawn_scoped(scope, || self.send(&entry, op, &arguments))?;
            while !call.is_finished() {
                // It is sent until the call ends, since it may reach the host before the call does.
                if is_cancelled() && self.send(&entry, "cancel", &json!({ "ticket": ticket })).is_err() {
                    break;
                }
                std::thread::sleep(POLL);
            }
            call.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// The link to a host's dashboard. It holds the token.
    ///
    /// # Errors
    /// No one host fits.
    pub fn dashboard(&self, host: Option<&str>) -> Result<String, Error> {
        Ok(self.choose(directory::alive(&self.root), host)?.dashboard())
    }

    fn look_up(&self, op: &str, arguments: &Value) -> Result<Value, Error> {
        let wrong = |error| Error::Refused(400, format!("the arguments of `{op}` are wrong: {error}"));
        let mut request: serde_json::Map<_, _> = serde_json::from_value(arguments.clone()).map_err(wrong)?;
        request.insert("op".into(), op.into());
        let lookup: Lookup = serde_json::from_value(request.into()).map_err(wrong)?;
        lookup.answer(&Results::of(&self.root)).map_err(|error| {
            let status = if matches!(error, rekindle_harness::Error::NotFound(_)) { 404 } else { 500 };
            Error::Refused(status, error.to_string())
        })
    }

    fn choose(&self, all: Vec<Entry>, host: Option<&str>) -> Result<Entry, Error> {
        let fitting = Vec::from_iter(all.iter().filter(|it| host.is_none_or(|host| it.id == host || it.name == host)));
        Err(Error::Host(match (&fitting[..], host) {
            ([only], _) => return Ok(Entry::clone(only)),
            ([], Some(host)) if !all.is_empty() => {
                unknown("host", host, all.iter().flat_map(|it| [&*it.id, &*it.name]))
            }
            ([], _) => format!("no host serves in {}\nhelp: start one with `dev --serve`", self.root.display()),
            _ => {
                let each = Vec::from_iter(fitting.iter().map(|it| format!("{} ({})", it.id, it.name)));
                format!("several hosts fit: {}\nhelp: name one by its id", each.join(", "))
            }
        }))
    }

    fn send(&self, entry: &Entry, op: &str, arguments: &Value) -> Result<Value, Error> {
        let body = arguments.to_string();
        if op.is_empty() || !op.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_') {
            return Err(Error::Refused(400, format!("{op:?} cannot be an operation")));
        } else if body.len() > LARGEST_BODY {
            return Err(Error::Refused(413, format!("a request may have {} MiB", LARGEST_BODY >> 20)));
        }
        let wait = if takes_long(op) { LONGEST_WAIT } else { ORDINARY_WAIT };
        let request = self.agent.post(format!("{}/api/{op}", entry.url())).config().timeout_global(Some(wait)).build();
        let request =
            request.header("Authorization", format!("Bearer {}", entry.token)).content_type("application/json");
        let mut response = request.send(body).map_err(ureq::Error::into_io)?;
        let answer: Value = serde_json::from_reader(std::io::BufReader::new(response.body_mut().as_reader()))
            .map_err(std::io::Error::from)?;
        match response.status().as_u16() {
            200 => Ok(answer),
            status => Err(Error::Refused(status, answer["error"].as_str().unwrap_or("the host refused").to_owned())),
        }
    }
}
