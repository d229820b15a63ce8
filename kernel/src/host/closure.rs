//! A script's closure in the host's hands.

use std::sync::Weak;

use rekindle_vm::{Callback, Value, WeakCallback};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Packs;
use crate::Error;
use crate::api::Phase;
use crate::convert::to_script;
use crate::event::{Cause, Handler};
use crate::platform::ENVIRONMENT;

/// A parameter of a host function that takes a script's closure. The host can call it at once, or
/// keep it for later. The closure takes one parameter or none, so pass several values as a struct.
///
/// It ends when its pack is reloaded or removed, when the world closes in which it was handed over,
/// and with the test that handed it over. It keeps no old code loaded, and is never saved.
///
/// ```
/// # use rekindle::{Closure, Kernel, Packs};
/// #[derive(Default)]
/// struct Game {
///     enemies: Vec<u32>,
///     searches: Vec<Closure>,
/// }
///
/// Kernel::<Game>::in_memory()
///     .function("each_enemy", |game: &mut Game, packs: Packs<Game>, visit: Closure| {
///         game.enemies.clone().into_iter().try_for_each(|enemy| visit.call::<_, ()>(game, packs, enemy).map(drop))
///     })
///     .function("find_path", |game: &mut Game, when_found: Closure| game.searches.push(when_found));
/// ```
#[derive(Clone)]
pub struct Closure {
    callback: WeakCallback,
    /// Lives while the world is open in which it was handed over.
    world: Option<Weak<()>>,
    /// What was active then, and is again when it runs.
    cause: Option<Cause>,
}

impl Closure {
    pub(super) fn from_script(value: &Value) -> Result<Self, String> {
        let callback = Callback::from_value(value, 1).map_err(|why| format!("cannot be called: {why}"))?;
        let (world, cause) = ENVIRONMENT.with(|environment| match Phase::of(environment) {
            Ok(Phase::Running(runtime)) => (runtime.worlds.borrow().lifetime(), runtime.calls.cause()),
            _ => (None, None),
        });
        Ok(Self { callback: callback.downgrade(), world, cause })
    }

    fn callback(&self) -> Option<Callback> {
        let has_left_its_world = self.world.as_ref().is_some_and(|world| world.strong_count() == 0);
        let has_left_its_test = self.cause.as_ref().is_some_and(|cause| cause.is_test() && !cause.is_open());
        self.callback.upgrade().filter(|_| !has_left_its_world && !has_left_its_test)
    }

    /// Whether it has yet to end. Once it has, it is of no further use, so drop it.
    pub fn is_alive(&self) -> bool {
        self.callback().is_some()
    }

    /// Calls it, with `argument` if it takes one. `packs` are those of the kernel that it came from.
    /// `None` if it is no longer [alive](Self::is_alive), or returned `()` where `R` is something else.
    /// With `R` as `()`, any result is ignored.
    ///
    /// # Errors
    /// The argument cannot be serialised, or the closure failed, which is also reported as a notice. One that
    /// keeps failing is switched off as any handler is, and then fails without running.
    pub fn call<H: 'static, R: DeserializeOwned + 'static>(
        &self,
        host: &mut H,
        packs: Packs<'_, H>,
        argument: impl Serialize,
    ) -> Result<Option<R>, Error> {
        let Some(callback) = self.callback() else { return Ok(None) };
        let runtime = packs.runtime();
        let result = runtime.enter(host, || {
            let argument = to_script(&argument).map_err(Error::Value)?;
            let read = |result: &Value| super::packs::read_result::<R>(runtime, result);
            let call = || runtime.invoke_closure(&Handler::new(callback), &argument, read);
            Ok(runtime.calls.with_cause(self.cause.clone().or_else(|| runtime.calls.cause()), call))
        })?;
        if let Err(problem) = &result {
            runtime.give_to_host(problem);
        }
        result.map_err(Error::Script)
    }
}

impl std::fmt::Debug for Closure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.callback().and_then(|callback| callback.place()) {
            Some(place) => write!(f, "Closure({place})"),
            None => f.write_str("Closure(ended)"),
        }
    }
}
