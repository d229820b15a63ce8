//! The running game's side: it calls handlers, keeps the clock and the world, and swaps generations.
//!
//! [`Runtime`] owns one of each part in `state`, and the files here tie those parts to scripts and
//! to the host. Scripts call back in while their handlers run, so everything takes `&self`, and no
//! part stays borrowed across a call to a script or to the host.

mod actions;
mod call;
mod catalog;
mod choices;
mod clock;
mod dispatch;
#[cfg(feature = "extension")]
mod extended;
mod host;
mod installed;
mod keys;
mod notify;
mod register;
mod status;
mod swap;
mod tasks;
mod turns;
mod world;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[cfg(feature = "extension")]
pub use actions::ActionInfo;
#[cfg(feature = "extension")]
pub(crate) use actions::Performer;
#[cfg(feature = "extension")]
pub(crate) use extended::ExtensionControls;
#[cfg(feature = "extension")]
pub use extended::{Console, Moment, Script, Swept, ValueInfo};
pub(crate) use host::{
    Condition, HostAction, HostCallback, HostCallbacks, HostValue, SavedState, borrow_host, with_host,
};
pub use installed::{InstalledPack, MissingPack, PackDependency, PackState};
#[cfg(feature = "extension")]
pub use keys::KeyUse;
pub use status::{HandlerStatus, PackStatus, Status};
#[cfg(feature = "extension")]
pub use tasks::{ScheduledInfo, TaskInfo};

use rekindle_vm::diagnostic::{unknown, with_help};
use rekindle_vm::{Callback, Engine, Environment, File, Meter, Outcome, Owner, Value};

use crate::Reload;
use crate::budgets::Spent;
use crate::declared::Declared;
use crate::dice::Dice;
use crate::event::{Health, Registration, Subscription, Timer};
use crate::pack::PackId;
use crate::platform::ENVIRONMENT;
use crate::reload::{BuildContext, Generation, Observers, Reloader};
use crate::state::{
    Calls, Clock, EventQueue, Outbox, Registrations, Repeats, RunningTasks, Sandbox, Sandboxes, Sink, Spending, Timers,
    WorldSettings, Worlds,
};

pub(crate) struct Runtime {
    context: Arc<BuildContext>,
    host: Arc<HostCallbacks>,
    root: Option<PathBuf>,

    // The code.
    generation: RefCell<Arc<Generation>>,
    /// A headless twin has none.
    reloader: Option<Reloader>,
    observers: Observers,
    last_reload: RefCell<Option<Reload>>,
    /// How many builds in a row have migrated a store that then changed.
    builds_behind: Cell<u32>,

    // The game.
    worlds: RefCell<Worlds>,
    clock: Cell<Clock>,
    dice: RefCell<Dice>,
    queue: RefCell<EventQueue<Value>>,
    registrations: RefCell<Registrations<Arc<Subscription>, Registration>>,
    timers: RefCell<Timers<Arc<Timer>>>,
    health: RefCell<Health<Callback>>,

    // The calls that are under way.
    meter: Meter,
    calls: RefCell<Calls>,
    /// Calls from the host that have not returned.
    entered: Cell<u32>,
    in_host_subscriber: Cell<bool>,
    spending: RefCell<Spending>,
    sandboxes: RefCell<Sandboxes>,
    running_tasks: RefCell<RunningTasks>,

    // What the host is told.
    sink: RefCell<Sink>,
    outbox: RefCell<Outbox>,
    repeats: RefCell<Repeats>,

    #[cfg(feature = "extension")]
    extension: extended::ExtensionState,
}

impl Runtime {
    pub fn new(context: Arc<BuildContext>, host: Arc<HostCallbacks>, root: Option<PathBuf>, sink: Sink) -> Self {
        let Declared { budgets, seed, deterministic, .. } = *context.declared;
        let meter = Meter::new(&context.compiler.engine, !deterministic);
        Self {
            context,
            host,
            root,
            generation: RefCell::default(),
            reloader: None,
            observers: Observers::default(),
            last_reload: RefCell::default(),
            builds_behind: Cell::default(),
            worlds: Worlds::new().into(),
            clock: Cell::default(),
            dice: Dice::new(seed).into(),
            queue: EventQueue::new().into(),
            registrations: Registrations::new().into(),
            timers: Timers::new().into(),
            health: Health::new(budgets.failures).into(),
            meter,
            calls: RefCell::default(),
            entered: Cell::default(),
            in_host_subscriber: Cell::default(),
            spending: RefCell::default(),
            sandboxes: RefCell::default(),
            running_tasks: RefCell::default(),
            sink: sink.into(),
            outbox: RefCell::default(),
            repeats: RefCell::default(),
            #[cfg(feature = "extension")]
            extension: Default::default(),
        }
    }

    pub fn set_world_settings(&mut self, settings: WorldSettings) {
        self.worlds.get_mut().settings = settings;
    }

    pub fn declared(&self) -> &Declared {
        &self.context.declared
    }

    #[inline]
    pub fn budgets(&self) -> &crate::Budgets {
        &self.context.declared.budgets
    }

    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    pub fn generation(&self) -> Arc<Generation> {
        self.generation.borrow().clone()
    }

    pub fn observers(&self) -> &Observers {
        &self.observers
    }

    /// Lends the host's state for one call, and delivers what that call queues before it returns.
    pub fn enter<T>(&self, host: &mut dyn Any, run: impl FnOnce() -> T) -> T {
        struct Leave<'a>(&'a Cell<u32>);
        impl Drop for Leave<'_> {
            fn drop(&mut self) {
                self.0.set(self.0.get() - 1);
            }
        }
        if self.entered.replace(self.entered.get() + 1) == 0 {
            self.spending.borrow_mut().reset();
        }
        let _leave = Leave(&self.entered);
        host::lend_host(host, || {
            ENVIRONMENT.set(self, || {
                let result = run();
                self.deliver_queued();
                result
            })
        })
    }

    /// Gives access to what `pack` has used within this call from the host.
    pub fn spend<T>(&self, pack: &PackId, spend: impl FnOnce(&mut Spent) -> T) -> T {
        spend(self.spending.borrow_mut().of(pack))
    }

    /// The sandbox of the test or hook that has brought about what is running.
    pub fn sandbox(&self) -> Option<Sandbox> {
        self.sandboxes.borrow().active().cloned()
    }

    /// As [`sandbox`](Self::sandbox), if it is a test's.
    pub fn test(&self) -> Option<Sandbox> {
        self.sandbox().filter(Sandbox::is_test)
    }

    pub fn in_sandbox<T>(&self, sandbox: Option<Sandbox>, run: impl FnOnce() -> T) -> T {
        let outer = self.sandboxes.borrow_mut().activate(sandbox);
        let result = run();
        self.sandboxes.borrow_mut().activate(outer);
        result
    }

    /// Refuses the function `what`, which changes the save, if the active sandbox may not.
    pub fn permit_write(&self, what: &str) -> Outcome<()> {
        match self.sandboxes.borrow().active().and_then(Sandbox::write_refusal) {
            Some(why) => Err(format!("`{what}` changes the save, and is refused: {why}").into()),
            None => Ok(()),
        }
    }

    /// Whether a condition holds, and the sentence that says how to make it hold.
    pub fn condition(&self, name: &str) -> Result<(bool, &str), String> {
        let conditions = &self.host.conditions;
        match (name, conditions.get(name)) {
            ("world", _) => Ok((self.has_world(), "open a world")),
            ("live", _) => Ok((self.is_live(), "run it inside a running host")),
            (_, Some(condition)) => match with_host(|host| (condition.holds)(host, self, &())) {
                Ok(holds) => Ok((holds, &condition.remedy)),
                Err(panic) => Err(format!("the condition `{name}` {panic}")),
            },
            (_, None) => {
                Err(unknown("condition", name, conditions.keys().map(String::as_str).chain(["world", "live"])))
            }
        }
    }

    /// Refuses the function `what` unless `condition` holds.
    pub fn require(&self, what: &str, condition: &str) -> Outcome<()> {
        match self.condition(condition)? {
            (true, _) => Ok(()),
            _ if condition == "world" => self.need_world(what).map(drop),
            (false, remedy) => Err(with_help(format!("`{what}` needs the condition `{condition}`"), remedy).into()),
        }
    }
}

/// The answers of a kernel that can have no extension. `extended` has the others.
#[cfg(not(feature = "extension"))]
impl Runtime {
    fn is_live(&self) -> bool {
        true
    }

    pub fn is_paused(&self) -> bool {
        false
    }

    fn has_content_of_tests(&self) -> bool {
        false
    }

    fn is_loading_a_script(&self) -> bool {
        false
    }

    #[inline]
    fn trace_event<T>(&self, _: &str, _: &Value, deliver: impl FnOnce() -> T) -> T {
        deliver()
    }

    pub fn trace_write(&self, _: &str, _: &str, _: Option<&Value>) {}

    fn extension_actions(&self) -> impl Iterator<Item = (&String, &String)> {
        std::iter::empty()
    }

    fn extension_keys(&self) -> impl Iterator<Item = (&String, &String)> {
        std::iter::empty()
    }

    fn import_into_script(&self, _: &Arc<File>, _: &str) -> Outcome<Option<Arc<File>>> {
        Err("nothing is being imported".into())
    }
}

impl Environment for Runtime {
    fn engine(&self) -> &Engine {
        &self.context.compiler.engine
    }

    fn meter(&self) -> &Meter {
        &self.meter
    }

    fn loading(&self) -> Option<&Arc<Owner>> {
        None
    }

    fn import(&self, from: &Arc<File>, path: &str) -> Outcome<Option<Arc<File>>> {
        self.import_into_script(from, path)
    }

    fn name_of(&self, file: &Arc<File>) -> String {
        self.saved_name_of(file)
    }

    #[cfg(feature = "extension")]
    fn watch(&self, sight: rekindle_vm::Sight) {
        self.see(sight);
    }

    #[cfg(feature = "extension")]
    fn witness(&self, left: &Value, operator: &'static str, right: &Value) {
        self.note_comparison(left, operator, right);
    }

    #[cfg(feature = "extension")]
    fn settle(&self) {
        if !self.queue.borrow().is_empty() && self.meter.is_in_scripts_only() {
            self.drain_queue();
        }
    }
}
