//! One event, and the ways in which the host can raise it.

use std::any::TypeId;

use rekindle_vm::Value;
use rekindle_vm::diagnostic::with_help;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Packs;
use super::packs::{payload, read_checked};
use crate::Error;
use crate::convert::{Spare, from_script};
use crate::pack::Name;
use crate::runtime::Runtime;

/// An event by its name, from [`Packs::event`]: a pack's, or one of several that share a Rust type.
///
/// ```
/// #[derive(serde::Serialize, schemars::JsonSchema)]
/// struct Door {
///     room: i64,
/// }
///
/// let kernel = rekindle::Kernel::in_memory().event::<Door>("door.opened").event::<Door>("door.closed").build()?;
/// kernel.packs().event("door.closed")?.emit(&mut (), &Door { room: 3 })?;
/// # Ok::<(), rekindle::Error>(())
/// ```
pub struct Event<'a, H> {
    packs: Packs<'a, H>,
    name: Name,
}

/// What a pack has answered to [`Packs::ask_first`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Answer<R> {
    /// What its handler returned.
    pub value: R,
    /// The pack's id.
    pub pack: String,
}

/// What packs have made of the payload of [`Packs::adjust`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Adjusted<E> {
    /// With every change.
    pub value: E,
    /// For each handler that returned changes, in their order: its pack's id.
    pub packs: Vec<String>,
}

impl<'a, H: 'static> Event<'a, H> {
    pub(super) fn new(packs: Packs<'a, H>, name: Name) -> Self {
        Self { packs, name }
    }

    /// See [`Packs::emit`].
    ///
    /// # Errors
    /// The event was declared with another type or other fields, or `event` cannot be serialised.
    pub fn emit<E: Serialize + 'static>(&self, host: &mut H, event: &E) -> Result<(), Error> {
        self.raise(host, event, |runtime, payload| {
            runtime.raise(&self.name, &payload);
            Ok(())
        })
    }

    /// See [`Packs::ask`].
    ///
    /// # Errors
    /// As for [`emit`](Self::emit).
    pub fn ask<E: Serialize + 'static, R: DeserializeOwned>(&self, host: &mut H, event: &E) -> Result<Vec<R>, Error> {
        self.raise(host, event, |runtime, payload| Ok(ask(runtime, &self.name, &payload)))
    }

    /// See [`Packs::ask_first`].
    ///
    /// # Errors
    /// As for [`emit`](Self::emit).
    pub fn ask_first<E: Serialize + 'static, R: DeserializeOwned>(
        &self,
        host: &mut H,
        event: &E,
    ) -> Result<Option<Answer<R>>, Error> {
        self.raise(host, event, |runtime, payload| {
            let answer = runtime.ask_first(&self.name, &payload, |answer| read_checked(runtime, &answer));
            Ok(answer.map(|(value, pack)| Answer { value, pack: pack.to_string() }))
        })
    }

    /// See [`Packs::adjust`].
    ///
    /// # Errors
    /// As for [`emit`](Self::emit), or `event` has no fields.
    pub fn adjust<E: Serialize + DeserializeOwned + 'static>(
        &self,
        host: &mut H,
        event: E,
    ) -> Result<Adjusted<E>, Error> {
        let mut last = None;
        let packs = self.raise(host, &event, |runtime, payload| {
            let no_fields = || Error::Value(format!("`adjust` takes a struct or a map, not {}", payload.type_name()));
            let admit = |changed| {
                let changed = runtime.fit_payload(&self.name, changed)?;
                let value: E = match read_checked(runtime, &changed) {
                    // The host itself has passed an id that leads nowhere.
                    Err(_) if read_checked::<E>(runtime, &payload).is_err() => from_script(&changed, Spare::Refused)?,
                    read => read?,
                };
                // The next handler sees a float where this one wrote an int for one.
                let as_the_host_has_it = crate::convert::to_script(&value)?;
                last = Some(value);
                Ok(as_the_host_has_it)
            };
            Ok(runtime.adjust(&self.name, payload.as_map().cloned().ok_or_else(no_fields)?, admit).1)
        })?;
        Ok(Adjusted { value: last.unwrap_or(event), packs: packs.iter().map(ToString::to_string).collect() })
    }

    fn raise<E: Serialize + 'static, T>(
        &self,
        host: &mut H,
        event: &E,
        deliver: impl FnOnce(&Runtime, Value) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (runtime, name) = (self.packs.runtime(), &self.name);
        let declared = runtime.declared();
        let is_its_type = declared.event_names.get(&TypeId::of::<E>()).is_some_and(|names| names.contains(name));
        if !is_its_type && declared.events.contains_key(name) {
            let message = format!("the event `{name}` was not declared with {}", std::any::type_name::<E>());
            return Err(Error::Declaration(with_help(message, "`emit_named` takes a payload of any type")));
        }
        runtime.enter(host, || deliver(runtime, runtime.fit_payload(name, payload(event)?).map_err(Error::Value)?))
    }
}

pub(super) fn ask<R: DeserializeOwned>(runtime: &Runtime, event: &str, payload: &Value) -> Vec<R> {
    let mut answers = Vec::new();
    let mut take = |answer: Value| read_checked(runtime, &answer).map(|answer| answers.push(answer));
    runtime.ask(event, payload, &mut take);
    answers
}

impl<H> Clone for Event<'_, H> {
    fn clone(&self) -> Self {
        Self { packs: self.packs, name: self.name.clone() }
    }
}

impl<H> std::fmt::Debug for Event<'_, H> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Event").field(&self.name).finish()
    }
}
