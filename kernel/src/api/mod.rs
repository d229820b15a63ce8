//! Every function that the kernel gives to packs. One engine serves loads and the running game, so
//! each function first asks which [`Stage`] it has been called on.

mod content;
mod controls;
mod events;
mod output;
mod random;
mod reference;
mod store;

use std::any::Any;
use std::sync::Arc;

use rhai::{Dynamic, FuncRegistration, Module, NativeCallContext as Call};

#[cfg(feature = "extension")]
pub use events::seconds;
pub(crate) use reference::FUNCTIONS;

use crate::content::Catalog;
use crate::declared::Declared;
use crate::diagnostic::with_help;
use crate::event::Registration;
use crate::reload::Load;
use crate::runtime::Runtime;
use crate::script::{Callback, File, Meter, Outcome, Owner, SCENE, Scene, Site};

#[derive(Clone, Copy)]
pub(crate) enum Stage<'a> {
    Loading(&'a Load),
    Running(&'a Runtime),
}

pub(crate) fn install(engine: &mut rhai::Engine) {
    content::install(engine);
    controls::install(engine);
    events::install(engine);
    output::install(engine);
    random::install(engine);
    store::install(engine);
}

/// Registers functions as `namespace::name`. Rhai gives their errors no position, so this does.
macro_rules! module {
    ($engine:expr, $namespace:literal { $($name:ident($($param:ident: $kind:ty),*) => $body:expr,)* }) => {{
        let mut module = $crate::api::Module::new();
        $($crate::api::FuncRegistration::new(stringify!($name)).set_into_module(
            &mut module,
            |call: rhai::NativeCallContext $(, $param: $kind)*| {
                $body.map_err(|error| $crate::script::placed(error, call.call_position()))
            },
        );)*
        $engine.register_static_module($namespace, module.into());
    }};
}
use module;

impl<'a> Stage<'a> {
    /// Runs the body of a native function, unless the call that reached it has been stopped.
    pub fn with<T>(run: impl FnOnce(Stage) -> Outcome<T>) -> Outcome<T> {
        SCENE.with(|scene| {
            scene.meter().check()?;
            let scene: &dyn Any = scene;
            let stage = scene.downcast_ref().map(Stage::Running).or_else(|| scene.downcast_ref().map(Stage::Loading));
            run(stage.ok_or("no script is running")?)
        })
    }

    fn scene(self) -> &'a dyn Scene {
        match self {
            Self::Loading(load) => load,
            Self::Running(runtime) => runtime,
        }
    }

    pub fn meter(self) -> &'a Meter {
        self.scene().meter()
    }

    fn catalog(self) -> &'a dyn Catalog {
        match self {
            Self::Loading(load) => load,
            Self::Running(runtime) => runtime,
        }
    }

    fn declared(self) -> &'a Declared {
        match self {
            Self::Loading(load) => &load.context.declared,
            Self::Running(runtime) => runtime.declared(),
        }
    }

    /// The running game, for the function `what`, which cannot do without.
    pub fn running(self, what: &str) -> Outcome<&'a Runtime> {
        let (when, help) = match self {
            Self::Running(runtime) => return Ok(runtime),
            Self::Loading(load) if load.is_migrating() => {
                ("in a migration", "a step only turns one map into another; do the rest in a `world.ready` handler")
            }
            Self::Loading(_) => {
                ("while a pack is loading", "move the call into a handler, such as `on(\"world.ready\", || …)`")
            }
        };
        Err(with_help(format!("`{what}` cannot be used {when}"), help).into())
    }

    /// The load in progress, for the function `what`, which declares something.
    fn loading(self, what: &str) -> Outcome<&'a Load> {
        match self {
            Self::Loading(load) => Ok(load),
            Self::Running(_) => {
                let help = "move it out of the handler, to the top level of one of the pack's files";
                Err(with_help(format!("`{what}` can only be used while a pack is loading"), help).into())
            }
        }
    }

    /// The file in which the running call is written.
    fn file(self) -> Outcome<Arc<File>> {
        Ok(self.meter().running().ok_or("no script is running")?)
    }

    /// Where the call is or, if a library makes it for a loading pack, where that pack called the library.
    fn site(self, call: &Call) -> Outcome<Site> {
        let pack = match self {
            Self::Loading(load) => load.manifest.id.clone(),
            Self::Running(_) => self.file()?.pack.clone(),
        };
        Ok(self.meter().site_in(&pack, call.call_position()).ok_or("no script is running")?)
    }

    /// Whose a new registration is: the loading pack's, or else `otherwise`.
    fn owner(self, otherwise: &Arc<Owner>) -> Arc<Owner> {
        self.scene().loading().unwrap_or(otherwise).clone()
    }

    fn register(self, what: &str, registration: Registration, call: &Call) -> Outcome<()> {
        let limit = self.meter().budgets.timers;
        let fits = match self {
            Self::Running(runtime) => runtime.register(registration),
            Self::Loading(load) => {
                let registered = &mut load.draft(what)?.registered;
                registered.add(registration);
                registered.len <= limit
            }
        };
        let message = || format!("`{what}` was stopped: a pack may have {limit} timers and subscriptions at once");
        let help = "look for a timer or handler that keeps making more of them";
        if fits { Ok(()) } else { Err(self.meter().stop(with_help(message(), help), call.call_position())) }
    }

    /// Calls a closure that a script has handed to a native function.
    fn call(self, closure: &rhai::FnPtr, mut argument: Dynamic) -> Outcome {
        Callback::new(closure, 1)?.call(self.scene(), &mut argument)
    }
}
