//! Requests to a harness from outside its kernel's calls: a dev screen, a server, another thread.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::suite::FailingTests;
use crate::{Debugger, Error, Mode, Report};

/// Requests beyond these are refused, so that a host which has stopped updating holds no more.
const MOST_WAITING: usize = 256;

pub(crate) type Reply = Box<dyn FnOnce(Result<Value, Error>) + Send>;

/// A handle on a harness. It can be cloned, and used on any thread.
#[derive(Clone)]
pub struct Control(pub(crate) Arc<Shared>);

#[derive(Default)]
pub(crate) struct Shared {
    pub inbox: Mutex<std::collections::VecDeque<(Request, Reply)>>,
    /// Its kernel has been dropped.
    pub gone: AtomicBool,
    pub quit: AtomicBool,
    pub last_tests: Mutex<Option<Arc<Report>>>,
    pub failing_tests: Mutex<FailingTests>,
    pub debugger: Mutex<Debugger>,
}

/// Something to ask of a running host. As JSON it is an object whose `op` is the variant's name
/// in snake case; `docs/reference/control.md` describes the answers. Build one with `serde_json::from_value`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Request {
    /// The host, its play state with the actions now possible, its packs, last reload and observers.
    #[non_exhaustive]
    Status {},
    /// Opens a world and starts play.
    #[non_exhaustive]
    PlayStart {
        /// `play` has the host's UI, and `run` the simulation alone.
        #[serde(default)]
        mode: Mode,
        /// A saved world's name. Without one, the world is a throwaway.
        world: Option<String>,
    },
    /// Saves and closes the world.
    #[non_exhaustive]
    PlayStop {},
    /// Stops the host's clock.
    #[non_exhaustive]
    PlayPause {},
    /// Starts the host's clock again.
    #[non_exhaustive]
    PlayResume {},
    /// Starts a scenario in the background, and answers with its run's id. It changes the live world.
    #[non_exhaustive]
    ScenarioStart {
        /// The scenario: an object with `name` and `steps`, or a run's `test-context.json`.
        #[schemars(with = "Map<String, Value>")]
        scenario: Value,
        /// Repeating a key returns the run that it first started.
        idempotency_key: Option<String>,
    },
    /// For diagnosis: runs Rhai `test(…)` code, and records it as `raw`. As with `test`, the game is
    /// put back afterwards.
    #[non_exhaustive]
    RawTest {
        /// The text of a suite.
        code: String,
        /// Repeating a key returns the run that it first started.
        idempotency_key: Option<String>,
    },
    /// A run's status, and a page of its steps.
    #[non_exhaustive]
    ScenarioStatus {
        /// The run's id.
        run: String,
        /// The `next_cursor` of the page before.
        cursor: Option<String>,
        /// Steps on the page: 20 unless given, and 50 at most.
        limit: Option<usize>,
    },
    /// Cancels a run.
    #[non_exhaustive]
    ScenarioStop {
        /// The run's id.
        run: String,
    },
    /// Rebuilds every pack, and answers with what came of it.
    #[non_exhaustive]
    Reload {
        /// Cancels the live observers first.
        #[serde(default)]
        force: bool,
    },
    /// Runs tests in the live world, and answers with the whole report. The game is put back
    /// afterwards, with whatever state the host has declared.
    #[non_exhaustive]
    Test {
        /// Suites or packs. None means all.
        #[serde(default)]
        suites: Vec<String>,
        /// Only tests whose name holds this text.
        filter: Option<String>,
        /// Any text, by which `cancel` can name this request.
        #[schemars(skip)]
        ticket: Option<String>,
    },
    /// Lists the hooks, each with the state of its gates.
    #[non_exhaustive]
    Hooks {},
    /// Runs hooks in the live world, and answers once their observers have ended.
    #[non_exhaustive]
    HookRun {
        /// The hooks' ids.
        #[serde(default)]
        ids: Vec<String>,
        /// Every hook whose gates are open.
        #[serde(default)]
        all: bool,
        /// Any text, by which `cancel` can name this request.
        #[schemars(skip)]
        ticket: Option<String>,
    },
    /// Cuts short the tests or hooks that were asked for with this ticket, if they are still waiting.
    #[non_exhaustive]
    Cancel {
        /// As it was given to `test` or `hook_run`.
        ticket: String,
    },
    /// Reads live values, with their types.
    #[non_exhaustive]
    Values {
        /// Their names. Without any, all are listed.
        names: Option<Vec<String>>,
    },
    /// Sets a live value. One of another type is refused.
    #[non_exhaustive]
    SetValue {
        /// As the host or a pack exposes it, or `store/<pack>/<key>`.
        name: String,
        /// The new value.
        #[schemars(extend("type" = ["string", "number", "boolean", "array", "object", "null"]))]
        value: Value,
    },
    /// Sets several live values: all of them or, if one is refused, none.
    #[non_exhaustive]
    SetValues {
        /// The new values, by name.
        values: Map<String, Value>,
    },
    /// Reads the saved profile of chosen values and their defaults.
    #[non_exhaustive]
    Profile {},
    /// Replaces the whole saved profile, where `edit_profile` keeps the other entries. No live value changes.
    #[non_exhaustive]
    SaveProfile {
        /// Each is `{"name": …}`, with a `"default"` if it has one.
        #[schemars(with = "Vec<Map<String, Value>>")]
        values: Value,
        /// Sets the defaults whenever play starts.
        #[serde(default)]
        apply_on_start: bool,
    },
    /// Changes some entries of the saved profile, and keeps the rest. No live value changes.
    #[non_exhaustive]
    EditProfile {
        /// Values to add.
        #[serde(default)]
        watch: Vec<String>,
        /// Values to take out, with their defaults.
        #[serde(default)]
        remove: Vec<String>,
        /// New defaults, by name. `null` clears one.
        #[serde(default)]
        defaults: Map<String, Value>,
        /// The text that some of the new defaults were read from. If such a value turns out to be a
        /// string, its default is that text.
        #[serde(default)]
        typed: BTreeMap<String, String>,
        /// Whether the defaults are set whenever play starts.
        apply_on_start: Option<bool>,
    },
    /// Sets the profile's defaults now.
    #[non_exhaustive]
    ApplyProfile {},
    /// The latest lines of the host's log.
    #[non_exhaustive]
    Logs {
        /// Only lines after this one: the `last` of an earlier answer.
        after: Option<u64>,
        /// At most this many: 200 unless given.
        limit: Option<usize>,
    },
    /// The play since the world opened: its inputs, errors and reloads, the watched values over time, and
    /// what the last replay has changed.
    #[non_exhaustive]
    Timeline {
        /// Only the last so many.
        seconds: Option<f64>,
        /// Each value's time is cut into so many stretches, which keep their ends and extremes: 20 unless given.
        points: Option<usize>,
        /// The latest so many inputs, errors and reloads: 100 unless given.
        limit: Option<usize>,
    },
    /// Puts the game back to an earlier moment. What came after is no longer part of the play.
    #[non_exhaustive]
    Rewind {
        /// How far back. Give this, `tick` or `clock`.
        seconds: Option<f64>,
        /// Where to, as `time::ticks()` counts.
        tick: Option<u64>,
        /// Where to, in seconds of the world's clock.
        clock: Option<f64>,
    },
    /// Goes back, plays the same inputs again on the code that is loaded now, and answers with what has ended
    /// differently. After an edit, call `reload` first.
    #[non_exhaustive]
    Replay {
        /// How far back. Give this, `tick` or `clock`.
        seconds: Option<f64>,
        /// Where to, as `time::ticks()` counts.
        tick: Option<u64>,
        /// Where to, in seconds of the world's clock.
        clock: Option<f64>,
    },
    /// Writes the play since the world opened to a file. One in `harness/replays/` is a test.
    #[non_exhaustive]
    Record {
        /// From the project's root. It ends in `.play`.
        file: String,
    },
}

impl Control {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// Has a request carried out in the host's next update. `reply` is called once, on the host's
    /// thread unless the request is refused at once, and must not block.
    pub fn request(&self, request: Request, reply: impl FnOnce(Result<Value, Error>) + Send + 'static) {
        let mut inbox = self.0.inbox.lock();
        let refusal = match self.0.gone.load(Relaxed) {
            false if inbox.len() < MOST_WAITING => return inbox.push_back((request, Box::new(reply))),
            false => "the host is not taking requests: it has stopped updating",
            true => "the host has ended",
        };
        drop(inbox);
        reply(Err(Error::Conflict(refusal.into())));
    }

    /// What an editor attaches to. It does nothing while the harness is off.
    pub fn debugger(&self) -> Debugger {
        self.0.debugger.lock().clone()
    }

    /// Whether the action `quit` has been performed. Ending the program is up to the host.
    pub fn wants_to_quit(&self) -> bool {
        self.0.quit.load(Relaxed)
    }

    /// The report of the last run in this host: of the units, a live run, or a rerun after a save.
    pub fn last_tests(&self) -> Option<Arc<Report>> {
        self.0.last_tests.lock().clone()
    }

    /// The files of the suites with a test that failed when it last ran in this host, from the project's root.
    pub fn failing_suites(&self) -> Vec<String> {
        self.0.failing_tests.lock().files()
    }
}

impl std::fmt::Debug for Control {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Control").finish_non_exhaustive()
    }
}
