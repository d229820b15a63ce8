//! A definition's handler, as the host calls it.

use std::sync::Arc;

use rekindle_vm::Value;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Packs;
use super::packs::{payload, read_result};
use crate::content::Payload;
use crate::runtime::Runtime;
use crate::{Error, event};

/// A definition's handler that [`Packs::handler`] has looked up, to be called for many entities.
/// It borrows the kernel, so no reload can make it stale.
pub struct Handler<'a, H> {
    pub(super) packs: Packs<'a, H>,
    pub(super) handler: Arc<event::Handler>,
    pub(super) declared: Option<&'a Payload>,
}

impl<H: 'static> Handler<'_, H> {
    /// As [`Packs::call`].
    ///
    /// # Errors
    /// The payload is not as it was declared, or the handler failed.
    #[inline]
    pub fn call<R: DeserializeOwned + 'static>(
        &self,
        host: &mut H,
        payload: impl Serialize,
    ) -> Result<Option<R>, Error> {
        let runtime = self.packs.runtime();
        let read = |result| read_result(runtime, result);
        let result = runtime.enter(host, || Ok(runtime.invoke(&self.handler, &self.fit(runtime, &payload)?, read)))?;
        if let Err(problem) = &result {
            runtime.calls.cause().inspect(|cause| cause.failures().give_to_host(problem));
        }
        result.map_err(Error::Script)
    }

    #[inline]
    fn fit<P: Serialize>(&self, runtime: &Runtime, given: &P) -> Result<Value, Error> {
        let value = payload(given)?;
        match self.declared.filter(|declared| !declared.is::<P>()) {
            Some(declared) => {
                declared.fit(&value, runtime).map_err(|why| Error::Value(format!("the handler's payload: {why}")))
            }
            None => Ok(value),
        }
    }

    /// The id of the pack whose code it is. For a patched handler, that is the patch's.
    pub fn pack(&self) -> &str {
        &self.handler.callback.owner.name
    }
}

impl<H> Clone for Handler<'_, H> {
    fn clone(&self) -> Self {
        Self { handler: self.handler.clone(), ..*self }
    }
}

impl<H> std::fmt::Debug for Handler<'_, H> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Handler").field(&self.handler.callback).finish()
    }
}
