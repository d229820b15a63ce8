//! The running packs, as the host's own code reaches them.

use std::any::{Any, TypeId, type_name};
use std::marker::PhantomData;
use std::sync::Arc;

use rekindle_saves::bare_newtypes;
use rekindle_vm::{Map, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::event::ask;
use super::{Adjusted, Answer, Event, Handler};
use crate::asset::checking_assets;
use crate::content::{Catalog, checking_references};
use crate::convert::{Record, Spare, from_script, to_script};
use crate::input::Input;
use crate::runtime::{HandlerName, HostInput, Runtime, borrow_host};
use crate::{EntityId, Error, Origin, Ref};

/// The running packs. Host functions, tick callbacks and actions are handed one, and
/// [`Kernel::packs`](crate::Kernel::packs) gives one to the rest of the host.
///
/// ```
/// # use rekindle::{Kernel, Packs};
/// #[derive(serde::Serialize, schemars::JsonSchema)]
/// struct Paid {
///     amount: i64,
/// }
///
/// Kernel::<i64>::in_memory().event::<Paid>("paid").function("pay", |gold: &mut i64, packs: Packs<i64>, amount: i64| {
///     *gold += amount;
///     packs.emit(gold, &Paid { amount })
/// });
/// ```
pub struct Packs<'a, H> {
    pub(super) runtime: &'a Runtime,
    host: PhantomData<fn(&mut H)>,
}

impl<H> Clone for Packs<'_, H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H> Copy for Packs<'_, H> {}

impl<H> std::fmt::Debug for Packs<'_, H> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Packs").finish_non_exhaustive()
    }
}

impl<'a, H: 'static> Packs<'a, H> {
    pub(crate) fn new(runtime: &'a Runtime) -> Self {
        Self { runtime, host: PhantomData }
    }

    pub(super) fn runtime(self) -> &'a Runtime {
        self.runtime
    }

    pub(crate) fn cast<Other: 'static>(self) -> Packs<'a, Other> {
        Packs::new(self.runtime)
    }

    /// Raises a declared event. Its handlers have run when this returns, unless a script is in the
    /// middle of a call: then they run once that has ended. Their failures arrive as notices.
    ///
    /// # Errors
    /// `E` was not declared, or cannot be serialised.
    pub fn emit<E: Serialize + 'static>(self, host: &mut H, event: &E) -> Result<(), Error> {
        let name = self.runtime.declared().event_of::<E>()?;
        let raise = |record: &mut Record| record.fill(event).map(|payload| self.runtime.raise(name, payload));
        self.runtime.enter(host, || self.runtime.calls.with_record(raise)).map_err(Error::Value)
    }

    /// As [`emit`](Self::emit), by name, which may be that of a pack's event.
    ///
    /// # Errors
    /// There can be no such event, it is one of the kernel's, such as `tick`, or the payload cannot be
    /// serialised or is not as its pack has declared.
    pub fn emit_named(self, host: &mut H, event: &str, payload: impl Serialize) -> Result<(), Error> {
        self.runtime.declared().check_hosts_event(event)?;
        self.runtime.enter(host, || {
            let payload = self.runtime.fit_payload(event, self::payload(&payload)?).map_err(Error::Value)?;
            self.runtime.raise(&event.into(), &payload);
            Ok(())
        })
    }

    /// An event by its name: a pack's, or one of several that were declared with one type.
    ///
    /// # Errors
    /// There can be no such event, or it is one of the kernel's.
    pub fn event(self, name: &str) -> Result<Event<'a, H>, Error> {
        self.runtime.declared().check_hosts_event(name)?;
        Ok(Event::new(self, name.into()))
    }

    /// Delivers a declared event at once, and returns the handlers' results other than `()`, in
    /// the order in which they ran. A result that is no `R` is its handler's failure, and is left out.
    ///
    /// # Errors
    /// `E` was not declared, or cannot be serialised.
    pub fn ask<E: Serialize + 'static, R: DeserializeOwned>(self, host: &mut H, event: &E) -> Result<Vec<R>, Error> {
        let name = self.runtime.declared().event_of::<E>()?;
        self.runtime.enter(host, || Ok(ask(self.runtime, name, &payload(event)?)))
    }

    /// Delivers a declared event at once, until a handler returns something other than `()`, even
    /// `false`. Later ones do not run. A result that is no `R` is its handler's failure, and the next one is asked.
    ///
    /// # Errors
    /// `E` was not declared, or cannot be serialised.
    pub fn ask_first<E: Serialize + 'static, R: DeserializeOwned>(
        self,
        host: &mut H,
        event: &E,
    ) -> Result<Option<Answer<R>>, Error> {
        Event::new(self, self.runtime.declared().event_of::<E>()?.clone()).ask_first(host, event)
    }

    /// Delivers a declared event at once. Each handler sees it as the one before has left it, and
    /// returns the fields to change, or `()`. A change that is no `E` is its handler's failure, and is left out.
    ///
    /// A changed event is read back by serde, so a `#[serde(skip)]` field then has its default.
    ///
    /// # Errors
    /// `E` was not declared, cannot be serialised, or has no fields.
    pub fn adjust<E: Serialize + DeserializeOwned + 'static>(
        self,
        host: &mut H,
        event: E,
    ) -> Result<Adjusted<E>, Error> {
        Event::new(self, self.runtime.declared().event_of::<E>()?.clone()).adjust(host, event)
    }

    /// Calls a handler of the definition `id` of kind `K`. `None` if it has no such handler, or
    /// that returned `()` where `R` is something else. With `R` as `()`, any result is ignored.
    ///
    /// # Errors
    /// There is no such definition, the kind has no such handler, or the handler failed.
    pub fn call<K: 'static, R: DeserializeOwned + 'static>(
        self,
        host: &mut H,
        id: &str,
        handler: &str,
        payload: impl Serialize,
    ) -> Result<Option<R>, Error> {
        self.handler::<K>(id, handler)?.map_or(Ok(None), |handler| handler.call(host, payload))
    }

    /// Looks a handler up once, for many calls. `None` if the definition has left it out. To keep one
    /// from frame to frame, see [`HandlerRef`](crate::HandlerRef).
    ///
    /// # Errors
    /// There is no such definition, or the kind has no such handler.
    #[inline]
    pub fn handler<K: 'static>(self, id: &str, name: &str) -> Result<Option<Handler<'a, H>>, Error> {
        Handler::find::<K>(self, HandlerName::new::<K>(id, name))
    }

    /// Today's id for one that may have been renamed since it was saved. `None` if there is no such definition.
    pub fn resolve<K: 'static>(self, id: &str) -> Option<Ref<K>> {
        let kind = self.runtime.declared().kind_of::<K>().ok()?;
        Catalog::get(self.runtime, &kind.name, id).map(|definition| Ref::new(&definition.id))
    }

    /// As [`get`](Self::get), for an id that may well be missing: a miss costs no more than a hit.
    pub fn find<K: Send + Sync + 'static>(self, id: &str) -> Option<Arc<K>> {
        let kind = self.runtime.declared().kind_of::<K>().ok()?;
        Catalog::get(self.runtime, &kind.name, id)?.typed()
    }

    /// A definition, with every patch applied. Look it up again after a reload.
    ///
    /// # Errors
    /// `K` was not declared, or no pack defines `id`. The error names the id that was probably
    /// meant, which takes a look at all of them; [`find`](Self::find) does not.
    pub fn get<K: Send + Sync + 'static>(self, id: &str) -> Result<Arc<K>, Error> {
        let kind = self.runtime.declared().kind_of::<K>()?;
        let definition = self.runtime.need(&kind.name, id).map_err(Error::Unknown)?;
        definition.typed().ok_or_else(|| Error::Unknown(format!("`{id}` is no {}", kind.name)))
    }

    /// Every definition of a kind with its id, in load order. Empty if `K` was not declared.
    pub fn all<K: Send + Sync + 'static>(self) -> Vec<(String, Arc<K>)> {
        let all = self.runtime.declared().kind_of::<K>().map(|kind| self.runtime.all(&kind.name)).unwrap_or_default();
        all.iter().filter_map(|definition| Some((definition.id.to_string(), definition.typed()?))).collect()
    }

    /// Spawns an entity with the components of a definition, whose kind [holds them](crate::Builder::entity_kind).
    ///
    /// # Errors
    /// There is no such definition, or no world is open.
    pub fn create_entity<K: 'static>(self, host: &mut H, id: &str) -> Result<EntityId, Error> {
        let entities = self.runtime.entities().map_err(|fault| Error::Declaration(fault.message()))?;
        let definition =
            entities.template(&self.runtime.declared().kind_of::<K>()?.name, id).map_err(Error::Unknown)?;
        if !self.has_world() {
            return Err(Error::NoWorld);
        }
        let created = self.runtime.enter(host, || entities.create(None, Some(&definition), &Map::new()));
        created.map_err(|fault| Error::Value(fault.message()))
    }

    /// Who defined `id` of the kind named `kind`, and who patched which of its fields.
    pub fn origin(self, kind: &str, id: &str) -> Option<Origin> {
        Catalog::get(self.runtime, kind, id).map(|definition| definition.origin())
    }

    /// What a pack has under `key` in its store, in the open world. `T` need not have every field of it.
    ///
    /// # Errors
    /// No world is open, the pack does not run or sits out in it, or the value is no `T`.
    pub fn stored<T: DeserializeOwned>(self, pack: &str, key: &str) -> Result<Option<T>, Error> {
        if !self.has_world() {
            return Err(Error::NoWorld);
        }
        let generation = self.runtime.generation();
        let id = generation.packs.get(pack).ok_or_else(|| Error::Unknown(generation.no_pack(pack)))?.id();
        let stored = self.runtime.with_store(id, "stored", |store| store.data().get(key).map(|it| it.to_script()));
        let read = |stored| from_script(&self.runtime.declared().host_types.revive(stored)?, Spare::Ignored);
        let value = stored.map_err(|closed| Error::Value(closed.message()))?.map(read).transpose();
        value.map_err(|why| Error::Value(format!("{key:?} in the store of `{pack}`: {why}")))
    }

    /// Applies one of the host's [declared inputs](crate::Builder::input), as part of the play.
    ///
    /// # Errors
    /// `I` was not declared, or has to be recorded and cannot be serialised. Nothing is applied then.
    pub fn input<I: Serialize + 'static>(self, host: &mut H, input: I) -> Result<(), Error> {
        let (runtime, undeclared) = (self.runtime, || format!("{} is not declared as an input", type_name::<I>()));
        let declared = runtime.host.inputs.iter().find(|it| it.id == TypeId::of::<I>());
        let HostInput { name, apply, .. } = declared.ok_or_else(|| Error::Declaration(undeclared()))?;
        let text = runtime.is_an_input().then(|| bare_newtypes().to_string(&input)).transpose();
        let text = text.map_err(|error| Error::Value(format!("the input `{name}` cannot be recorded: {error}")))?;
        let apply = || borrow_host(|host| apply(host, runtime, &mut Some(input)));
        runtime
            .enter(host, || runtime.as_input(|| Some(Input::Host { name: name.clone(), value: text? }), apply))
            .map_err(Error::Action)
    }

    /// In a host function, the id of the pack in whose file the call is written. In a [subscriber](crate::Builder::on),
    /// that of the pack which has emitted, asked or scheduled the event. Any pack can emit any pack's event, so
    /// look here before you trust one. `None` if no pack has brought this about.
    pub fn caller(self) -> Option<String> {
        self.runtime.caller().map(|pack| pack.to_string())
    }

    /// Whether an old input is being played again. Whatever acts outside the game, such as a sound, has been done before.
    pub fn is_replaying(self) -> bool {
        self.runtime.inputs.is_replaying.get()
    }

    /// The open world's clock, which is what `time::now()` gives. It is saved and wound back.
    pub fn world_time(self) -> std::time::Duration {
        self.runtime.state.borrow().clock().world_now
    }

    /// Whether a world is open.
    pub fn has_world(self) -> bool {
        self.runtime.has_world()
    }
}

/// A handler's result. `None` for `()` where `R` is something else. With `R` as `()`, any will do.
#[inline]
pub(super) fn read_result<R: DeserializeOwned + 'static>(
    runtime: &Runtime,
    value: &Value,
) -> Result<Option<R>, String> {
    if let Some(ignored) = (&mut Some(()) as &mut dyn Any).downcast_mut::<Option<R>>() {
        return Ok(ignored.take());
    }
    if value.is_unit() {
        return Ok(from_script(&Value::Unit, Spare::Refused).ok());
    }
    read_checked(runtime, value).map(Some)
}

/// What a running script gives to the host. Each `Ref` and `Asset` in it has to lead somewhere.
pub(super) fn read_checked<T: DeserializeOwned>(runtime: &Runtime, value: &Value) -> Result<T, String> {
    let locate = |written: &str| runtime.generation().locate_asset("", written);
    let read = || checking_assets(&locate, || from_script(value, Spare::Refused));
    checking_references(&runtime.declared().kinds, runtime, read)
}

/// It has to run inside `Runtime::enter`, where the host's opaque types are known.
#[inline]
pub(super) fn payload(value: &impl Serialize) -> Result<Value, Error> {
    let value = to_script(value).map_err(Error::Value)?;
    Ok(if value.is_unit() { Map::new().into() } else { value })
}
