//! The running game's side: it calls handlers, keeps the clock and the world, and swaps generations.
//!
//! [`Runtime`] owns the game's `State`, and the files here tie that to scripts and to the host.
//! Scripts call back in while their handlers run, so everything takes `&self`, and nothing stays
//! borrowed across a call to a script or to the host.

mod actions;
mod atomic;
mod backlog;
mod blame;
mod call;
mod calls;
mod catalog;
mod choices;
mod clock;
mod dispatch;
mod entities;
mod found;
mod host;
mod inputs;
mod installed;
mod keys;
mod outbox;
mod pace;
mod permissions;
mod register;
mod snapshot;
mod status;
mod swap;
mod tasks;
mod tooling;
mod turns;
mod world;
mod worlds;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rekindle_vm::diagnostic::{unknown, with_help};
use rekindle_vm::{ComponentChange, Engine, Entity, Environment, File, Meter, Outcome, Owner, Value};

pub use self::actions::ActionInfo;
pub(crate) use self::actions::Performer;
pub(crate) use self::atomic::Atomic;
pub(crate) use self::blame::switched_off;
pub(crate) use self::call::Duty;
use self::calls::Calls;
use self::catalog::Overlay;
pub(crate) use self::choices::LANGUAGE;
use self::found::Found;
pub(crate) use self::found::{FoundHandler, HandlerName};
pub(crate) use self::host::{
    Condition, HostAction, HostCallback, HostCallbacks, HostInput, HostValue, SavedState, borrow_host, with_host,
};
use self::inputs::Inputs;
pub(crate) use self::inputs::{Recorder, Silence};
pub use self::installed::{InstalledPack, MissingPack, PackDependency, PackPermission, PackState};
pub use self::keys::KeyUse;
use self::outbox::Outbox;
pub(crate) use self::outbox::Sink;
pub(crate) use self::snapshot::Checkpoint;
pub use self::snapshot::Snapshot;
pub(crate) use self::status::declared_handlers;
pub use self::status::{HandlerStatus, PackStatus, Status};
use self::swap::Reloads;
use self::tasks::RunningTasks;
pub(crate) use self::tasks::{fate_of, full_key, shortened, warning_of_loss};
use self::tooling::Attached;
pub(crate) use self::tooling::{Announced, Role, Sign, Tooling, Traced};
pub(crate) use self::worlds::WorldSettings;
use self::worlds::Worlds;
use crate::budgets::Spent;
use crate::convert::EntityId;
use crate::declared::Declared;
use crate::event::Cause;
use crate::pack::PackId;
use crate::platform::ENVIRONMENT;
use crate::reload::{BuildContext, Generation};
use crate::state::State;

pub(crate) struct Runtime {
    pub context: Arc<BuildContext>,
    pub host: Arc<HostCallbacks>,
    root: Option<PathBuf>,

    // The code.
    generation: RefCell<Arc<Generation>>,
    found: RefCell<Found>,
    /// Oldest first.
    pub overlays: RefCell<Vec<(Cause, Overlay)>>,
    pub reloads: Reloads,

    // The game.
    pub state: RefCell<State>,
    pub worlds: RefCell<Worlds>,
    /// The game as it stood when a live run of tests began.
    rehearsal: RefCell<Option<Arc<Checkpoint>>>,

    // What is under way.
    pub meter: Meter,
    pub calls: Calls,
    pub tasks: RefCell<RunningTasks>,
    pace: RefCell<pace::Pace>,

    // Who is told.
    outbox: RefCell<Outbox>,
    pub inputs: Inputs,
    pub attached: Attached,
}

impl Runtime {
    pub fn new(context: Arc<BuildContext>, host: Arc<HostCallbacks>, root: Option<PathBuf>, sink: Sink) -> Self {
        let Declared { seed, deterministic, .. } = *context.declared;
        let meter = Meter::new(&context.compiler.engine, !deterministic);
        Self {
            context,
            host,
            root,
            generation: RefCell::default(),
            found: RefCell::default(),
            overlays: RefCell::default(),
            reloads: Reloads::default(),
            state: State::new(seed).into(),
            worlds: Worlds::new(seed).into(),
            rehearsal: RefCell::default(),
            meter,
            calls: Calls::default(),
            tasks: RefCell::default(),
            pace: RefCell::default(),
            outbox: Outbox::new(sink).into(),
            inputs: Inputs::default(),
            attached: Attached::default(),
        }
    }

    #[inline]
    pub fn declared(&self) -> &Declared {
        &self.context.declared
    }

    #[inline]
    pub fn budgets(&self) -> &crate::Budgets {
        &self.context.declared.budgets
    }

    #[inline]
    pub fn budgets_of(&self, pack: &str) -> &crate::Budgets {
        let declared = self.declared();
        if declared.pack_budgets.is_empty() {
            &declared.budgets
        } else {
            declared.budgets_of(pack, &self.generation.borrow().plan)
        }
    }

    /// Gives every pack its time, its events and its lines afresh.
    #[inline]
    pub fn renew_budgets(&self) {
        self.calls.spending.borrow_mut().reset();
        self.meter.begin_round();
    }

    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    pub fn generation(&self) -> Arc<Generation> {
        self.generation.borrow().clone()
    }

    /// Returns the one before.
    fn replace_generation(&self, new: Arc<Generation>) -> Arc<Generation> {
        self.found.take();
        self.generation.replace(new)
    }

    /// Lends the host's state for one call, and delivers what that call queues before it returns.
    pub fn enter<T>(&self, host: &mut dyn Any, run: impl FnOnce() -> T) -> T {
        struct Leave<'a>(&'a Cell<u32>);
        impl Drop for Leave<'_> {
            fn drop(&mut self) {
                self.0.set(self.0.get() - 1);
            }
        }
        if self.calls.entered.replace(self.calls.entered.get() + 1) == 0 {
            self.renew_budgets();
        }
        let _leave = Leave(&self.calls.entered);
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
        spend(self.calls.spending.borrow_mut().of(pack))
    }

    /// Refuses the function `what`, which changes the save, if what has caused the call may not.
    #[inline]
    pub fn permit_write(&self, what: &str) -> Outcome<()> {
        match self.calls.cause().as_ref().and_then(Cause::write_refusal) {
            Some(why) => Err(format!("`{what}` changes the save, and is refused: {why}").into()),
            None => Ok(()),
        }
    }

    /// Whether a condition holds, and the sentence that says how to make it hold.
    pub fn condition(&self, name: &str) -> Result<(bool, &str), String> {
        let conditions = &self.host.conditions;
        match (name, conditions.get(name)) {
            ("world", _) => Ok((self.has_world(), "open a world")),
            ("live", _) => Ok((!self.attached.role.is_headless, "run it inside a running host")),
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
        if condition == "world" {
            return self.need_world(what).map(drop);
        }
        match self.condition(condition)? {
            (true, _) => Ok(()),
            (false, remedy) => Err(with_help(format!("`{what}` needs the condition `{condition}`"), remedy).into()),
        }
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
        self.attached.tooling.get().ok_or("nothing is being imported")?.import(self, from, path)
    }

    fn admit_call_across(&self, caller: &File, called: &Arc<File>, function: u32) -> Outcome<bool> {
        self.admit_call(caller, called, function)
    }

    fn note_success_across(&self, caller: &File, called: &Arc<File>, function: u32) {
        self.state.borrow_mut().note_success(|| blame::key_of_calls(&caller.owner, called, function));
    }

    fn for_each_owner(&self, visit: &mut dyn FnMut(&Owner, usize)) {
        self.generation().packs.values().for_each(|pack| visit(&pack.owner, self.held_beside_variables(pack)));
    }

    fn effect_of(&self, function: &str) -> Option<rekindle_vm::Effect> {
        self.declared().effects.get(function).copied()
    }

    fn read_component(&self, entity: Entity, names: &[&str]) -> Outcome<(usize, Value)> {
        self.entities()?.read_entity(EntityId(entity.0), names)
    }

    fn change_component(&self, file: &File, entity: Entity, names: &[&str], change: ComponentChange) -> Outcome<()> {
        self.entities()?.change_entity(&file.pack, EntityId(entity.0), names, change)
    }

    fn wants_variables(&self) -> bool {
        !self.tasks.borrow().stack.is_empty()
    }

    fn name_of(&self, file: &Arc<File>) -> String {
        self.saved_name_of(file)
    }

    fn watch(&self, sight: rekindle_vm::Sight) {
        self.tell(Sign::Sight(sight));
    }

    fn witness(&self, left: &Value, operator: &'static str, right: &Value) {
        self.tell(Sign::Compared(left, operator, right));
    }

    fn settle(&self) {
        if !self.state.borrow().queue.is_empty() && !self.calls.is_atomic() && self.meter.is_in_scripts_only() {
            self.drain_queue();
        }
    }
}
