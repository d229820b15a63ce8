//! The one way in which the running game reaches whatever tests, measures or debugs it.
//!
//! `extension` implements [`Tooling`]. A player's build has no such module, so nothing is ever attached.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use rekindle_sorted::SortedMap;
use rekindle_vm::{Callback, File, Outcome, Sight, Value};

use super::Runtime;
use crate::input::{Circumstances, Input};
use crate::source::ExtensionFiles;
use crate::store::{Booking, Ticket};
use crate::{Diagnostic, Error, Notice};

pub(crate) trait Tooling: Any + Send {
    /// The folders below the project's root that it wants read. `None` if it does not even want packs' tests.
    fn folders(&self) -> Option<Vec<String>>;

    fn hear(&self, runtime: &Runtime, sign: Sign);

    /// Its turn, around each of the host's updates, actions and changes of world.
    fn attend(&self, runtime: &Runtime, tick: Option<Duration>);

    /// Carries out one of the actions in its [`Role`].
    fn perform(&self, runtime: &Runtime, action: &str, rest: &str) -> Result<(), Error>;

    /// For an `import` in one of its scripts.
    fn import(&self, runtime: &Runtime, from: &Arc<File>, path: &str) -> Outcome<Option<Arc<File>>>;

    /// Whether the top level of one of its scripts is running, and no handler that this has set off.
    fn is_loading_a_script(&self, runtime: &Runtime) -> bool;
}

/// What the tooling is told, as it happens.
pub(crate) enum Sign<'a> {
    Notice(&'a Notice),
    /// The host is about to open one, after the tooling's next turn.
    WorldIsWanted,
    WorldOpens,
    WorldHasOpened,
    WorldHasClosed,
    /// As they were read when the kernel started.
    FirstFiles(ExtensionFiles),
    Files(ExtensionFiles),
    SettingRead(&'a str),
    TaskEnded(&'a Ticket),
    /// With the warning that says why.
    TaskLost(&'a Ticket, &'a Diagnostic),
    /// Only while the inputs are followed.
    InputBegins(&'a Input),
    InputHasEnded(&'a Input, Circumstances),
    /// A handler's, which the host is about to be told of.
    Failure(&'a mut Diagnostic),
    /// Of a watched machine.
    Sight(Sight<'a>),
    /// By one of its scripts.
    Compared(&'a Value, &'static str, &'a Value),
    /// Only while it [traces](Attached::is_tracing).
    Traced(Traced<'a>),
}

pub(crate) enum Traced<'a> {
    Event(&'a str, &'a Value),
    EventDelivered,
    /// As a handler.
    Call(&'static str, &'a Callback),
    /// It starts, or wakes.
    Task {
        ticket: &'a Ticket,
        is_new: bool,
    },
    /// A pack, and a key.
    TaskCancelled(&'a str, &'a str),
    /// With the time until it is due.
    Scheduled(&'a Booking, Duration),
    Unscheduled(&'a str),
    Due(&'a str),
    /// From a handler or a task.
    Returned(Result<&'a Value, &'a str>, Duration),
    /// A function of the host's has returned to a script.
    HostReturned,
    /// A pack, a key, and the value unless it was removed.
    Write(&'a str, &'a str, Option<&'a Value>),
}

/// What the tooling makes of the kernel.
#[derive(Default)]
pub(crate) struct Role {
    /// The condition `live` does not hold.
    pub is_headless: bool,
    /// Each with what it does.
    pub actions: SortedMap<String, String>,
    /// Each with its command line.
    pub keys: SortedMap<String, String>,
}

#[derive(Default)]
pub(crate) struct Attached {
    pub tooling: OnceCell<Box<dyn Tooling>>,
    pub role: Role,
    /// Updates let no time pass.
    pub is_paused: Cell<bool>,
    pub is_tracing: Cell<bool>,
    /// A tick is under way.
    pub is_advancing: Cell<bool>,
    /// While a test runs.
    pub announced: RefCell<Option<Announced>>,
}

/// What packs have announced in a test.
#[derive(Default)]
pub(crate) struct Announced {
    pub texts: Vec<String>,
    bytes: usize,
    pub has_overflowed: bool,
}

impl Announced {
    const MOST_BYTES: usize = 16 << 20;

    pub fn add(&mut self, text: &str) {
        self.bytes = self.bytes.saturating_add(size_of::<String>() + text.len());
        self.has_overflowed = self.bytes > Self::MOST_BYTES;
        self.texts.extend((!self.has_overflowed).then(|| text.to_owned()));
    }
}

impl Runtime {
    #[inline]
    pub fn tell(&self, sign: Sign) {
        if let Some(tooling) = self.attached.tooling.get() {
            tooling.hear(self, sign);
        }
    }

    #[inline]
    pub fn trace<'a>(&self, traced: impl FnOnce() -> Traced<'a>) {
        if self.attached.is_tracing.get() {
            self.tell(Sign::Traced(traced()));
        }
    }

    /// `deliver` calls the event's handlers.
    #[inline]
    pub(super) fn trace_event<T>(&self, event: &str, payload: &Value, deliver: impl FnOnce() -> T) -> T {
        self.trace(|| Traced::Event(event, payload));
        let result = deliver();
        self.trace(|| Traced::EventDelivered);
        result
    }
}
