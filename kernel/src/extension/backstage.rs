//! The running kernel, as an extension drives it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rekindle_vm::{Map, Value};
use rhai::Dynamic;

use super::tools::{Tools, Values};
use super::{ActionInfo, KeyUse, SourceFile, ValueInfo};
use crate::reload::Order;
use crate::runtime::{Performer, Runtime, with_host};
use crate::{Error, Notice, Observer, Packs, SavedWorld, Status};

/// A kernel whose host has lent its state. Whatever one of its methods sets off has been
/// delivered when that returns.
#[derive(Clone, Copy)]
pub struct Backstage<'a>(pub(crate) &'a Runtime);

impl<'a> Backstage<'a> {
    pub(super) fn tools(self) -> &'a Tools {
        Tools::of(self.0)
    }

    /// Runs one request of the extension's, which has the budgets of a call from the host.
    pub(super) fn serve<T>(self, run: impl FnOnce() -> T) -> T {
        if !self.0.meter.is_nested() {
            self.0.renew_budgets();
        }
        let result = run();
        self.0.deliver_queued();
        result
    }
}

/// The host, and the project.
impl<'a> Backstage<'a> {
    /// The host's name and version.
    pub fn host(self) -> (&'a str, String) {
        (&self.0.declared().name, self.0.declared().version.to_string())
    }

    /// The project's folder.
    pub fn root(self) -> Option<&'a Path> {
        self.0.root()
    }

    /// Runs the host's own code on its state.
    ///
    /// # Errors
    /// The state is no `H`, or `run` panicked.
    pub fn with_host<H: 'static, T>(self, run: impl FnOnce(&mut H, Packs<H>) -> T) -> Result<T, Error> {
        let result = self.serve(|| with_host(|host| Some(run(host.downcast_mut()?, Packs::new(self.0)))));
        let result = result.map_err(|panic| Error::Action(format!("the host {panic}")))?;
        result.ok_or_else(|| Error::Declaration(format!("the host's state is no {}", std::any::type_name::<H>())))
    }

    /// The files of the extension and of packs' tests whose path starts with `prefix`, by path.
    pub fn files(self, prefix: &str) -> Vec<Arc<SourceFile>> {
        self.tools()
            .scripts
            .files()
            .range(prefix.to_owned()..)
            .take_while(|(path, _)| path.starts_with(prefix))
            .map(|(_, file)| file.clone())
            .collect()
    }

    /// The id and folder of every enabled pack, running or left out, in load order.
    pub fn pack_folders(self) -> Vec<(String, String)> {
        let plan = self.0.generation().plan.clone();
        plan.order.iter().map(|id| (id.to_string(), plan.packs[id].folder.to_string())).collect()
    }

    /// See [`Kernel::status`](crate::Kernel::status).
    pub fn status(self) -> Status {
        self.0.status()
    }

    /// The warnings about what is installed and chosen that hold now. The host is told of each only once.
    pub fn advice(self) -> Vec<crate::Diagnostic> {
        self.0.generation().advice()
    }

    /// Tells the host something.
    pub fn notify(self, notice: Notice) {
        self.0.notify(notice);
    }

    /// Puts text on the host's screen, and not in its log.
    pub fn announce(self, text: impl Into<String>) {
        self.0.announce(text.into());
    }

    /// Whether a condition holds, and the sentence that says how to make it hold.
    ///
    /// # Errors
    /// There is no such condition.
    pub fn condition(self, name: &str) -> Result<(bool, &'a str), Error> {
        self.0.condition(name).map_err(Error::Unknown)
    }
}

/// Time, worlds and reloads.
impl Backstage<'_> {
    /// Moves time on, as an update does.
    pub fn advance(self, dt: Duration) {
        self.serve(|| self.0.update(Some(dt)));
    }

    /// While paused, updates let no time pass.
    pub fn set_paused(self, paused: bool) {
        self.0.attached.is_paused.set(paused);
    }

    /// See [`set_paused`](Self::set_paused).
    pub fn is_paused(self) -> bool {
        self.0.attached.is_paused.get()
    }

    /// `None` without a world, and `Some(None)` for one that is never written.
    pub fn world(self) -> Option<Option<String>> {
        self.0.world().map(|world| world.name.clone())
    }

    /// How many worlds have been closed. While that stays the same, so does an open world.
    pub fn worlds_closed(self) -> u64 {
        self.tools().worlds_closed.get()
    }

    /// Opens a saved world or, without a name, a throwaway one.
    ///
    /// # Errors
    /// As [`Kernel::open_world`](crate::Kernel::open_world).
    pub fn open_world(self, name: Option<&str>) -> Result<(), Error> {
        match name {
            Some(name) => self.serve(|| self.0.open_named_world(name)),
            None => self.restore_world(SavedWorld::default()),
        }
    }

    /// See [`Kernel::close_world`](crate::Kernel::close_world).
    ///
    /// # Errors
    /// It could not be written.
    pub fn close_world(self) -> Result<(), Error> {
        self.serve(|| self.0.close_world())
    }

    /// See [`Kernel::export_world`](crate::Kernel::export_world).
    ///
    /// # Errors
    /// No world is open, or it cannot be read whole.
    pub fn export_world(self) -> Result<SavedWorld, Error> {
        self.0.export_world()
    }

    /// Closes the world as a host that quits would, and returns it as it was then saved.
    ///
    /// # Errors
    /// No world is open, or it cannot be saved.
    pub fn close_and_export_world(self) -> Result<SavedWorld, Error> {
        self.serve(|| self.0.close_world_after(|| self.0.export_world()))
    }

    /// See [`Kernel::restore_world`](crate::Kernel::restore_world).
    ///
    /// # Errors
    /// The world's own part of `saved` cannot be used.
    pub fn restore_world(self, saved: SavedWorld) -> Result<(), Error> {
        self.serve(|| self.0.open_world_in_memory(saved))
    }

    /// See [`Builder::tick_length`](crate::Builder::tick_length).
    pub fn tick_length(self) -> std::time::Duration {
        self.0.declared().tick_length
    }

    /// The seed of `random::`: the open world's, or else the kernel's.
    pub fn seed(self) -> u64 {
        self.0.state.borrow().seed()
    }

    /// See [`Kernel::reseed`](crate::Kernel::reseed).
    pub fn reseed(self, seed: u64) {
        self.0.reseed_as_input(seed);
    }

    /// Has everything built again. With `force`, every observer is cancelled first.
    pub fn reload(self, force: bool) {
        if force {
            self.0.reloads.observers.cancel_all();
        }
        self.0.order(Order::Rebuild);
    }

    /// Holds reloads back in `holder`'s name.
    pub fn observe(self, holder: &str, name: &str, deadline: Duration) -> Observer {
        self.0.reloads.observers.take(holder, name, deadline)
    }
}

/// Events, actions, keys and live values.
impl Backstage<'_> {
    /// Refuses a name that no event can have.
    ///
    /// # Errors
    /// With the name that was probably meant.
    pub fn check_event(self, name: &str) -> Result<(), Error> {
        self.0.declared().check_event(name).map_err(Error::Unknown)
    }

    /// Whether a pack or the host listens to an event.
    pub fn is_heard(self, event: &str) -> bool {
        self.0.is_heard(event)
    }

    /// Raises any event. `()` stands for no payload.
    ///
    /// # Errors
    /// No event can have that name.
    pub fn emit(self, name: &str, payload: Dynamic) -> Result<(), Error> {
        self.check_event(name)?;
        self.serve(|| self.0.raise(&name.into(), &if payload.is_unit() { Map::new().into() } else { payload.into() }));
        Ok(())
    }

    /// Every action, by name.
    pub fn actions(self) -> Vec<ActionInfo> {
        self.0.actions()
    }

    /// Performs a command line. If its action is the extension's own, that action's name and the
    /// rest of the line are handed back instead.
    ///
    /// # Errors
    /// There is no such action, or it failed.
    pub fn perform(self, line: &str) -> Result<Option<(&str, &str)>, Error> {
        Ok(match self.serve(|| self.0.perform(line, None))? {
            Performer::Kernel => None,
            Performer::Extension(action, rest) => Some((action, rest)),
        })
    }

    /// What each of `keys` does or, given none, the function keys, Escape, and every key in use.
    ///
    /// # Errors
    /// One of them is no key.
    pub fn keys(self, keys: &[String]) -> Result<Vec<(String, KeyUse)>, Error> {
        self.0.keys(keys).map_err(Error::Unknown)
    }

    /// The values that the host and packs expose, and the first keys of each store.
    pub fn values(self) -> Vec<ValueInfo> {
        Values::of(self.0).list()
    }

    /// Whether a live value can be set.
    ///
    /// # Errors
    /// There is no such value.
    pub fn is_writable(self, name: &str) -> Result<bool, Error> {
        Values::of(self.0).is_writable(name)
    }

    /// Reads a live value. A key that a store does not have is `()`.
    ///
    /// # Errors
    /// There is no such value, or reading it failed.
    pub fn value(self, name: &str) -> Result<Dynamic, Error> {
        self.serve(|| Values::of(self.0).get(name)).map(Value::into_dynamic)
    }

    /// `value` as a live value would take it, without setting it. A pack's setter may still refuse it.
    ///
    /// # Errors
    /// There is no such value, it is read-only, or it has another type.
    pub fn fit_value(self, name: &str, value: Dynamic) -> Result<Dynamic, Error> {
        self.serve(|| Values::of(self.0).fit(name, value.into())).map(Value::into_dynamic)
    }

    /// Sets a live value.
    ///
    /// # Errors
    /// There is no such value, it is read-only, or it has another type.
    pub fn set_value(self, name: &str, value: Dynamic) -> Result<(), Error> {
        self.serve(|| Values::of(self.0).set(name, value.into()))
    }
}
