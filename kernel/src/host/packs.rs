//! The running packs, as the host's own code reaches them.

use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::content::Catalog;
use crate::convert::{Spare, from_script, to_script};
use crate::runtime::Runtime;
use crate::script::{Map, Value};
use crate::{Error, Origin};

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
        let (name, payload) = (self.runtime.declared().event_of::<E>()?, payload(event)?);
        self.runtime.enter(host, || self.runtime.raise(name.clone(), payload));
        Ok(())
    }

    /// As [`emit`](Self::emit), by name, which may be that of a pack's event.
    ///
    /// # Errors
    /// There can be no such event, or the payload cannot be serialised.
    pub fn emit_named(self, host: &mut H, event: &str, payload: impl Serialize) -> Result<(), Error> {
        self.runtime.declared().check_event(event).map_err(Error::Unknown)?;
        let payload = self::payload(&payload)?;
        self.runtime.enter(host, || self.runtime.raise(event.into(), payload));
        Ok(())
    }

    /// Delivers a declared event at once, and returns the handlers' results other than `()`, in
    /// load order. A result that is no `R` is its handler's failure, and is left out.
    ///
    /// # Errors
    /// `E` was not declared, or cannot be serialised.
    pub fn ask<E: Serialize + 'static, R: DeserializeOwned>(self, host: &mut H, event: &E) -> Result<Vec<R>, Error> {
        let (name, payload) = (self.runtime.declared().event_of::<E>()?, payload(event)?);
        let mut answers = Vec::new();
        let mut take = |answer: Value| from_script(&answer, Spare::Refused).map(|answer| answers.push(answer));
        self.runtime.enter(host, || self.runtime.deliver(name, &payload, Some(&mut take)));
        Ok(answers)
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
        let kind = self.runtime.declared().kind_of::<K>()?;
        let Some(handler) = self.runtime.handler(&kind.name, id, handler).map_err(Error::Unknown)? else {
            return Ok(None);
        };
        let payload = self::payload(&payload)?;
        let result = self.runtime.enter(host, || self.runtime.invoke(&handler, &payload, read_result));
        #[cfg(feature = "extension")]
        if let Err(problem) = &result {
            self.runtime.note_given_to_host(problem);
        }
        result.map_err(Error::Script)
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

    /// Who defined `id` of the kind named `kind`, and who patched which of its fields.
    pub fn origin(self, kind: &str, id: &str) -> Option<Origin> {
        Catalog::get(self.runtime, kind, id).map(|definition| definition.origin())
    }

    /// Whether a world is open.
    pub fn has_world(self) -> bool {
        self.runtime.has_world()
    }
}

/// A handler's result. `None` for `()` where `R` is something else. With `R` as `()`, any will do.
pub(super) fn read_result<R: DeserializeOwned + 'static>(value: Value) -> Result<Option<R>, String> {
    if value.is_unit() || std::any::TypeId::of::<R>() == std::any::TypeId::of::<()>() {
        return Ok(from_script(&Value::Unit, Spare::Refused).ok());
    }
    from_script(&value, Spare::Refused).map(Some)
}

fn payload(value: &impl Serialize) -> Result<Value, Error> {
    let value = to_script(value).map_err(Error::Value)?;
    Ok(if value.is_unit() { Map::new().into() } else { value })
}
