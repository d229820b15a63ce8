//! Every function that the kernel gives to packs, as a table of [`KernelFunction`]s in each file.
//! One engine serves loads and the running game, so each call is told which [`Phase`] it is in.

mod choices;
mod content;
mod controls;
mod define;
mod entities;
mod events;
mod files;
mod function;
mod output;
mod patch;
mod random;

mod store;
mod tasks;
mod time;

use std::any::Any;
use std::sync::Arc;

pub(crate) use entities::getters;
pub use events::seconds;
pub(crate) use function::KernelFunction;
use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Environment, Fault, ForeignType, Meter, Outcome, Owner, Trail};

use function::{ApiCall, Effect};
pub(crate) use time::refused_timestamp;

use crate::content::Catalog;
use crate::declared::Declared;
use crate::event::{Handle, Registration};
use crate::reload::Load;
use crate::runtime::Runtime;

/// Whether a script runs as part of a load, or in the game.
#[derive(Clone, Copy)]
pub(crate) enum Phase<'a> {
    Loading(&'a Load),
    Running(&'a Runtime),
}

pub(crate) fn functions(declared: &Declared) -> impl Iterator<Item = &'static KernelFunction> + use<> {
    let tables = [
        define::FUNCTIONS,
        patch::FUNCTIONS,
        content::FUNCTIONS,
        events::FUNCTIONS,
        time::FUNCTIONS,
        tasks::FUNCTIONS,
        controls::FUNCTIONS,
        store::FUNCTIONS,
        random::FUNCTIONS,
        choices::FUNCTIONS,
        files::FUNCTIONS,
        output::FUNCTIONS,
        if declared.ecs.is_some() { entities::FUNCTIONS } else { &[] },
    ];
    tables.into_iter().flatten()
}

/// That of what `store::of` gives.
pub(crate) fn store_type() -> rekindle_vm::Type {
    rekindle_vm::Type::of::<store::StoreOf>()
}

/// The kernel's own types, with the names that scripts know them by.
pub(crate) fn types() -> [ForeignType; 3] {
    [
        ForeignType::named::<rekindle_vm::SavedHostValue>("saved value"),
        ForeignType::named::<Handle>("Handle"),
        ForeignType::named::<store::StoreOf>(rekindle_vm::declare_name::<store::StoreOf>("Store")),
    ]
}

impl<'a> Phase<'a> {
    pub fn plan(self) -> std::sync::Arc<crate::pack::Plan> {
        match self {
            Self::Loading(load) => load.around.plan.clone(),
            Self::Running(runtime) => runtime.generation().plan.clone(),
        }
    }

    /// Fails if the running call has been stopped.
    #[inline]
    pub fn of(environment: &'a dyn Environment) -> Outcome<Self> {
        let environment: &dyn Any = environment;
        let phase =
            environment.downcast_ref().map(Phase::Running).or_else(|| environment.downcast_ref().map(Phase::Loading));
        let phase = phase.ok_or("no script is running")?;
        phase.meter().check().map(|()| phase)
    }

    fn environment(self) -> &'a dyn Environment {
        match self {
            Self::Loading(load) => load,
            Self::Running(runtime) => runtime,
        }
    }

    #[inline]
    pub fn meter(self) -> &'a Meter {
        match self {
            Self::Loading(load) => load.meter(),
            Self::Running(runtime) => runtime.meter(),
        }
    }

    fn catalog(self) -> &'a dyn Catalog {
        match self {
            Self::Loading(load) => load,
            Self::Running(runtime) => runtime,
        }
    }

    pub fn budgets(self) -> &'a crate::Budgets {
        &self.declared().budgets
    }

    /// Whatever a load does counts against the pack that is loading.
    pub fn budgets_of(self, pack: &str) -> &'a crate::Budgets {
        match self {
            Self::Loading(load) => load.budgets(),
            Self::Running(runtime) => runtime.budgets_of(pack),
        }
    }

    pub fn declared(self) -> &'a Declared {
        match self {
            Self::Loading(load) => &load.context.declared,
            Self::Running(runtime) => runtime.declared(),
        }
    }

    /// The running game, for the function `what`, which cannot do without.
    #[inline]
    pub fn running(self, what: &str) -> Outcome<&'a Runtime> {
        match self {
            Self::Running(runtime) => Ok(runtime),
            Self::Loading(load) => Err(not_while_loading(load, what)),
        }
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

    /// Whose a new registration is: the loading pack's, or else `otherwise`.
    fn owner(self, otherwise: &Arc<Owner>) -> Arc<Owner> {
        self.environment().loading().unwrap_or(otherwise).clone()
    }

    fn new_handle(self, owner: &Arc<Owner>) -> Handle {
        Handle::new(owner, matches!(self, Self::Loading(_)))
    }

    fn register(self, what: &str, registration: Registration) -> Outcome<()> {
        let limit = self.budgets_of(&registration.owner().name).timers;
        self.meter().afford(Registration::BYTES, 0)?;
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
        if fits { Ok(()) } else { Err(self.meter().stop(with_help(message(), help))) }
    }
}

#[cold]
fn not_while_loading(load: &Load, what: &str) -> Fault {
    let (when, help) = match load.is_migrating() {
        true => ("in a migration", "a step only turns one map into another; do the rest in a `world.ready` handler"),
        false => ("while a pack is loading", "move the call into a handler, such as `on(\"world.ready\", || …)`"),
    };
    with_help(format!("`{what}` cannot be used {when}"), help).into()
}

impl ApiCall<'_> {
    /// The calls that have led here, as they concern the loading pack, or else that of the running file.
    fn trail(&self) -> Trail {
        self.phase.meter().trail(match self.phase {
            Phase::Loading(load) => &load.manifest.id,
            Phase::Running(_) => &self.file.pack,
        })
    }
}
