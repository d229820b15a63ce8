//! A debugger that answers the requests of the Debug Adapter Protocol, whatever carries them.
//!
//! Requests come from any thread. Those about breakpoints are answered there. Those about a halt are
//! handed to the scripts' thread, which waits for them in `halted` until it is told to go on.

mod breakpoints;
mod halted;
mod sources;
mod step;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use breakpoints::{Breakpoints, UNNOTICED};
use crossbeam_channel::Sender;
use parking_lot::{Condvar, Mutex};
use rekindle::Observer;
use rekindle::extension::{Backstage, Halt, Moment};
use serde_json::{Value, json};
use sources::Sources;
use step::Step;
use web_time::Instant;

use crate::Error;

/// A client that has not asked for events for this long has gone away.
const LEASE: Duration = Duration::from_secs(5);
/// How long a host may take to notice a new client.
const ARRIVAL: Duration = Duration::from_secs(5);
/// Beyond these, the oldest lines of output are dropped.
const MOST_EVENTS: usize = 10_000;
/// Scripts have one thread.
const THREAD: u64 = 1;

/// The debugger of one harness. It can be cloned, and used on any thread.
///
/// A client [connects](Self::connect), makes [requests](Self::request), and keeps asking for
/// [events](Self::events). If it stops asking, or [disconnects](Self::disconnect), the game goes on.
#[derive(Clone, Default)]
pub struct Debugger(Arc<Shared>);

#[derive(Default)]
struct Shared {
    client: Mutex<Option<Client>>,
    /// Is told of every change to `client`.
    changed: Condvar,
    /// Whether there may be a client, so that a host without one takes no lock.
    is_wanted: AtomicBool,
}

struct Client {
    id: u64,
    last_heard: Instant,
    /// `None` until a kernel has noticed the client.
    sources: Option<Sources>,
    breakpoints: Breakpoints,
    step: Option<Step>,
    /// Keeps the code as it is from a halt until the client lets it run freely.
    claim: Option<Observer>,
    /// `Some` during a halt: the requests that the scripts' thread has yet to answer.
    jobs: Option<VecDeque<Job>>,
    events: VecDeque<Value>,
}

struct Job {
    command: String,
    arguments: Value,
    answer: Sender<Result<Value, Error>>,
}

impl Client {
    fn tell(&mut self, event: &str, body: Value) {
        if self.events.len() >= MOST_EVENTS {
            self.events.pop_front();
        }
        self.events.push_back(json!({ "event": event, "body": body }));
    }
}

fn no_client() -> Error {
    Error::Conflict("this debugger is no longer connected".into())
}

impl Debugger {
    /// Returns the number that the client has to give with each call.
    ///
    /// # Errors
    /// Another client is connected.
    pub fn connect(&self) -> Result<u64, Error> {
        static CLIENTS: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(1);
        let mut slot = self.0.client.lock();
        if slot.as_ref().is_some_and(|client| client.last_heard.elapsed() < LEASE) {
            return Err(Error::Conflict("another debugger is attached to this host".into()));
        }
        let id = CLIENTS.fetch_add(1, Relaxed);
        *slot = Some(Client {
            id,
            last_heard: Instant::now(),
            sources: None,
            breakpoints: Breakpoints::default(),
            step: None,
            claim: None,
            jobs: None,
            events: VecDeque::new(),
        });
        self.0.is_wanted.store(true, Relaxed);
        self.0.changed.notify_all();
        Ok(id)
    }

    /// Drops whichever client there is, with its breakpoints. Scripts that stand still go on.
    pub fn disconnect(&self) {
        self.0.client.lock().take();
        self.0.changed.notify_all();
    }

    /// The body of the answer to a request such as `setBreakpoints`, `stackTrace` or `next`. Lines and
    /// columns count from 1.
    ///
    /// # Errors
    /// The client is not connected, the request is wrong or unknown, or it needs a halt and there is none.
    pub fn request(&self, client: u64, command: &str, arguments: Value) -> Result<Value, Error> {
        let mut slot = self.0.client.lock();
        if matches!(command, "setBreakpoints" | "loadedSources" | "source") {
            let is_unnoticed = |slot: &mut Option<Client>| slot.as_ref().is_some_and(|it| it.sources.is_none());
            self.0.changed.wait_while_for(&mut slot, is_unnoticed, ARRIVAL);
        }
        let client = slot.as_mut().filter(|it| it.id == client).ok_or_else(no_client)?;
        let unnoticed = || Error::Conflict(UNNOTICED.into());
        match command {
            "threads" => return Ok(json!({ "threads": [{ "id": THREAD, "name": "scripts" }] })),
            "setBreakpoints" => return client.breakpoints.set(client.sources.as_ref(), arguments),
            "loadedSources" => return Ok(client.sources.as_mut().ok_or_else(unnoticed)?.list()),
            "source" => return client.sources.as_ref().ok_or_else(unnoticed)?.content(arguments),
            "setExceptionBreakpoints" => return Ok(client.breakpoints.set_for_errors(&arguments)),
            "pause" if client.jobs.is_none() => {
                client.step = Some(Step::anywhere(if arguments["onEntry"] == true { "entry" } else { "pause" }));
            }
            "pause" => {}
            "continue" if client.jobs.is_none() => (client.step, client.claim) = (None, None),
            "disconnect" => {
                *slot = None;
                self.0.changed.notify_all();
            }
            _ => {
                let refusal = || Error::Conflict(format!("`{command}` is not possible while the scripts are running"));
                let (answer, answered) = crossbeam_channel::bounded(1);
                client.jobs.as_mut().ok_or_else(refusal)?.push_back(Job { command: command.into(), arguments, answer });
                self.0.changed.notify_all();
                drop(slot);
                return answered.recv().unwrap_or_else(|_| Err(refusal()));
            }
        }
        Ok(json!({}))
    }

    /// The events since the last call, each with its `event` and its `body`. It waits up to a second for one.
    ///
    /// # Errors
    /// The client is not connected.
    pub fn events(&self, client: u64) -> Result<Vec<Value>, Error> {
        let mut slot = self.0.client.lock();
        let is_quiet =
            |slot: &mut Option<Client>| slot.as_ref().is_some_and(|it| it.id == client && it.events.is_empty());
        self.0.changed.wait_while_for(&mut slot, is_quiet, Duration::from_secs(1));
        let client = slot.as_mut().filter(|it| it.id == client).ok_or_else(no_client)?;
        client.last_heard = Instant::now();
        Ok(client.events.drain(..).collect())
    }

    /// Has `stage`'s scripts watched for as long as there is a client. It is called between scripts.
    pub(crate) fn attend(&self, stage: Backstage) {
        if !self.0.is_wanted.load(Relaxed) {
            return;
        }
        let mut slot = self.0.client.lock();
        slot.take_if(|client| client.last_heard.elapsed() > LEASE);
        match &mut *slot {
            None => {
                self.0.is_wanted.store(false, Relaxed);
                stage.detach_debugger();
            }
            Some(client) => {
                match &mut client.sources {
                    Some(sources) => sources.blueprint = stage.blueprint(),
                    None => {
                        let root = stage.root().unwrap_or("".as_ref()).to_owned();
                        client.sources = Some(Sources::new(root, stage.blueprint()));
                        self.0.changed.notify_all();
                    }
                }
                self.watch(stage);
            }
        }
    }

    /// For a twin, which runs the code that [`attend`](Self::attend) has seen.
    pub(crate) fn watch(&self, stage: Backstage) {
        let debugger = self.clone();
        stage.attach_debugger(move |halt, moment| debugger.hear(halt, moment));
    }

    fn hear(&self, halt: Halt, moment: Moment) {
        let mut slot = self.0.client.lock();
        slot.take_if(|client| client.last_heard.elapsed() > LEASE);
        // An endless loop never gets as far as `attend`, and needs its budget of time back.
        let Some(client) = &mut *slot else { return halt.detach_debugger() };
        let Some(sources) = &client.sources else { return };
        let stopped = match moment {
            Moment::Line { path, lines, .. } => {
                let met = client.breakpoints.on(sources, path, lines);
                let step = client.step.as_ref().filter(|step| step.is_over(halt)).map(Step::reason);
                if met.is_empty() && step.is_none() {
                    return;
                }
                // A condition is a script, and may take its time.
                let (is_hit, output) =
                    parking_lot::MutexGuard::unlocked(&mut slot, || breakpoints::try_all(halt, &met));
                for line in output {
                    slot.iter_mut().for_each(|it| it.tell("output", json!({ "output": format!("{line}\n") })));
                }
                self.0.changed.notify_all();
                if is_hit { Some(("breakpoint", None)) } else { step.map(|reason| (reason, None)) }
            }
            Moment::Turn => client.step.as_ref().filter(|step| step.is_a_pause()).map(|step| (step.reason(), None)),
            Moment::Error { message, is_caught, .. } => {
                client.breakpoints.stops_at_error(is_caught).then_some(("exception", Some(message)))
            }
            Moment::End(strand) => {
                client.step.iter_mut().for_each(|step| step.note_end_of(strand));
                None
            }
            _ => None,
        };
        if let Some((reason, error)) = stopped {
            halt.stand_still(|| halted::serve(&self.0, slot, halt, reason, error));
        }
    }
}

impl std::fmt::Debug for Debugger {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Debugger").finish_non_exhaustive()
    }
}
