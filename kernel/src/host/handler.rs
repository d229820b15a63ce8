//! A definition's handler, as the host calls it.

use std::marker::PhantomData;
use std::sync::Arc;

use rekindle_vm::Caller;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::packs::read_result;
use super::{Packs, typed};
use crate::content::Payload;
use crate::convert::Record;
use crate::runtime::{FoundHandler, HandlerName, borrow_host};
use crate::{Error, event};

/// A definition's handler that [`Packs::handler`] has looked up, to be called for many entities.
/// It borrows the kernel, so no reload can make it stale.
pub struct Handler<'a, H> {
    packs: Packs<'a, H>,
    handler: Arc<event::Handler>,
    declared: Option<Arc<Payload>>,
}

/// Names a handler of a definition of kind `K`, for a host to keep with an entity. It outlives
/// reloads: [`get`](Self::get) always finds today's code, patches and all, and takes a few nanoseconds.
///
/// ```
/// # use rekindle::{HandlerRef, Kernel};
/// # #[derive(serde::Deserialize, schemars::JsonSchema)]
/// # struct Enemy {}
/// # let script = r#"define("enemy", #{ id: "troll", on_turn: |health| health + 2 });"#;
/// # let kernel = Kernel::<Vec<i64>>::in_memory()
/// #     .kind::<Enemy>("enemy", &["on_turn"])
/// #     .pack("base", [("pack.ron", r#"(id: "base", version: "1.0.0")"#), ("main.rhai", script)])
/// #     .build()?;
/// let on_turn = HandlerRef::<Enemy>::new("base:troll", "on_turn");
///
/// let mut trolls = vec![10, 20];
/// if let Some(on_turn) = on_turn.get(kernel.packs())? {
///     let healed = on_turn.call_each::<_, _, i64>(&mut trolls, 0..2, |trolls, index| trolls[index]);
///     assert!(matches!(healed[..], [Ok(Some(12)), Ok(Some(22))]));
/// }
/// # Ok::<(), rekindle::Error>(())
/// ```
pub struct HandlerRef<K> {
    name: Arc<HandlerName<Box<str>>>,
    kind: PhantomData<fn() -> K>,
}

impl<K: 'static> HandlerRef<K> {
    /// The handler `name` of the definition `id`. Nothing is looked up yet.
    pub fn new(id: &str, name: &str) -> Self {
        Self { name: Arc::new(HandlerName::new::<K>(id.into(), name.into())), kind: PhantomData }
    }

    /// As [`Packs::handler`].
    ///
    /// # Errors
    /// There is no such definition today, or the kind has no such handler.
    #[inline]
    pub fn get<'a, H: 'static>(&self, packs: Packs<'a, H>) -> Result<Option<Handler<'a, H>>, Error> {
        Handler::find::<K>(packs, self.name.borrowed())
    }
}

impl<K> Clone for HandlerRef<K> {
    fn clone(&self) -> Self {
        Self { name: self.name.clone(), kind: PhantomData }
    }
}

impl<K> std::fmt::Debug for HandlerRef<K> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("HandlerRef").field(&self.name.id).field(&self.name.name).finish()
    }
}

impl<'a, H: 'static> Handler<'a, H> {
    #[inline]
    pub(super) fn find<K: 'static>(packs: Packs<'a, H>, name: HandlerName<&str>) -> Result<Option<Self>, Error> {
        let runtime = packs.runtime();
        let FoundHandler { handler, declared } = runtime.find_handler(name, || runtime.declared().kind_of::<K>())?;
        Ok(handler.map(|handler| Self { packs, handler, declared }))
    }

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
        let call = |record: &mut Record| {
            self.call_inside(&mut Caller::new(runtime), record, self.check_for(&payload), &payload)
        };
        runtime.enter(host, || runtime.calls.with_record(call))
    }

    /// Calls it once for each of `items`, which is the fastest way for many entities. `payload` is asked
    /// just before each call, so it sees what the calls before have done to the host.
    ///
    /// Gives what [`call`](Self::call) would have, for each item. One that fails does not stop the rest.
    pub fn call_each<T, P: Serialize, R: DeserializeOwned + 'static>(
        &self,
        host: &mut H,
        items: impl IntoIterator<Item = T>,
        mut payload: impl FnMut(&mut H, T) -> P,
    ) -> Vec<Result<Option<R>, Error>> {
        let (runtime, mut check) = (self.packs.runtime(), None);
        let mut caller = Caller::new(runtime);
        let mut call = move |record: &mut Record, item| {
            let payload = borrow_host(|host| payload(typed(host), item));
            let result =
                self.call_inside(&mut caller, record, *check.get_or_insert_with(|| self.check_for(&payload)), &payload);
            runtime.deliver_queued();
            result
        };
        runtime.enter(host, || {
            runtime.calls.with_record(|record| items.into_iter().map(|item| call(record, item)).collect())
        })
    }

    /// What a payload has to be checked against, unless it is of the very type that was declared.
    #[inline]
    fn check_for<P>(&self, _: &P) -> Option<&Payload> {
        self.declared.as_deref().filter(|declared| !declared.is::<P>())
    }

    #[inline]
    fn call_inside<R: DeserializeOwned + 'static>(
        &self,
        caller: &mut Caller,
        record: &mut Record,
        check: Option<&Payload>,
        given: &impl Serialize,
    ) -> Result<Option<R>, Error> {
        let runtime = self.packs.runtime();
        let fitted;
        let mut value = record.fill(given).map_err(Error::Value)?;
        if let Some(declared) = check {
            fitted =
                declared.fit(value, runtime).map_err(|why| Error::Value(format!("the handler's payload: {why}")))?;
            value = &fitted;
        }
        let result = runtime.invoke(caller, &self.handler, value, |result| read_result(runtime, result));
        if let Err(problem) = &result {
            runtime.give_to_host(problem);
        }
        result.map_err(Error::Script)
    }

    /// The id of the pack whose code it is. For a patched handler, that is the patch's.
    pub fn pack(&self) -> &str {
        &self.handler.callback.owner.name
    }
}

impl<H> Clone for Handler<'_, H> {
    fn clone(&self) -> Self {
        Self { packs: self.packs, handler: self.handler.clone(), declared: self.declared.clone() }
    }
}

impl<H> std::fmt::Debug for Handler<'_, H> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Handler").field(&self.handler.callback).finish()
    }
}
