//! What a host declares, and how its Rust values and functions meet scripts.
//!
//! The host's type is erased here, so nothing below is generic over it. Its state is lent for the
//! length of one call, and found again by the functions that scripts call.

mod convert;
mod function;
mod packs;
mod signature;

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use rhai::Dynamic;
use semver::Version;

pub use convert::{Data, Opaque};
pub(crate) use convert::{Spare, from_script, short_name, to_script};
pub use function::Function;
pub(crate) use function::Native;
pub use packs::Packs;
pub use signature::{HostFunction, Param, PureFunction, Return};

use crate::content::{Field, Kind, Name};
use crate::diagnostic::{panic_text, unknown, with_help};
use crate::runtime::Runtime;
use crate::store::World;
use crate::{Budgets, Error, event};

scoped_tls_hkt::scoped_thread_local!(static mut HOST: for<'a> &'a mut (dyn Any + 'static));

/// A function of the host's, which is given its state.
pub(crate) type Callback<A, R> = Box<dyn Fn(&mut dyn Any, &Runtime, &A) -> R + Send + Sync>;

/// One that takes a script's value, or says why it cannot.
type Receiver = Callback<Dynamic, Result<(), String>>;

/// All that a host said on its builder. Every kernel made from that builder shares it.
pub(crate) struct Declared {
    pub name: String,
    pub version: Version,
    pub budgets: Budgets,
    pub seed: u64,
    pub disabled: BTreeSet<String>,
    pub kinds: BTreeMap<Name, Arc<Kind>>,
    pub events: BTreeMap<Name, Event>,
    pub event_names: HashMap<TypeId, Name>,
    pub functions: Vec<Arc<Native>>,
    pub conditions: BTreeMap<String, Condition>,
    pub subscribers: BTreeMap<Name, Vec<Receiver>>,
    pub on_tick: Vec<Callback<Duration, ()>>,
    pub saved_state: Option<SavedState>,
    pub actions: BTreeMap<String, Action>,
    /// What each key that the host uses does. `None` if it has not said.
    pub keys: Option<BTreeMap<String, String>>,
    pub exposed: BTreeMap<String, Exposed>,
}

pub(crate) struct Event {
    pub about: String,
    pub fields: Vec<Field>,
}

pub(crate) struct Condition {
    pub remedy: String,
    pub holds: Callback<(), bool>,
}

pub(crate) struct SavedState {
    pub capture: Callback<World, Result<(), Error>>,
    /// Given no world, it starts afresh.
    pub restore: Callback<Option<Arc<World>>, Result<(), Error>>,
}

pub(crate) struct Action {
    pub about: String,
    pub perform: Callback<[String], Result<(), String>>,
}

pub(crate) struct Exposed {
    pub get: Callback<(), Result<Dynamic, String>>,
    pub set: Option<Receiver>,
}

impl Declared {
    pub fn new() -> Self {
        Self {
            name: "host".into(),
            version: Version::new(0, 1, 0),
            budgets: Budgets::default(),
            seed: 0,
            disabled: BTreeSet::new(),
            kinds: BTreeMap::new(),
            events: BTreeMap::new(),
            event_names: HashMap::new(),
            functions: Vec::new(),
            conditions: BTreeMap::new(),
            subscribers: BTreeMap::new(),
            on_tick: Vec::new(),
            saved_state: None,
            actions: BTreeMap::new(),
            keys: None,
            exposed: BTreeMap::new(),
        }
    }

    /// Refuses a name that is neither the kernel's, nor the host's, nor of the form `pack:name`.
    pub fn check_event(&self, name: &str) -> Result<(), String> {
        if event::is_pack_event(name) || event::KERNEL.contains(&name) || self.events.contains_key(name) {
            return Ok(());
        }
        let known = unknown("event", name, self.events.keys().map(|name| &**name).chain(event::KERNEL));
        Err(format!("{known}, or a pack's own, named `pack:name`"))
    }

    pub fn kind_of<T: 'static>(&self) -> Result<&Arc<Kind>, Error> {
        self.kinds.values().find(|kind| kind.is::<T>()).ok_or_else(|| undeclared::<T>("kind"))
    }

    pub fn event_of<T: 'static>(&self) -> Result<&Name, Error> {
        self.event_names.get(&TypeId::of::<T>()).ok_or_else(|| undeclared::<T>("event"))
    }
}

fn undeclared<T>(what: &str) -> Error {
    let message = format!("{} was not declared", std::any::type_name::<T>());
    Error::Declaration(with_help(message, format!("call `.{what}` on the builder")))
}

/// Makes `host` the state that host functions get, until `run` returns.
pub(crate) fn lend<T>(host: &mut dyn Any, run: impl FnOnce() -> T) -> T {
    HOST.set(host, run)
}

/// Runs the host's own code on the state that was lent. A panic becomes its message.
pub(crate) fn borrow<T>(run: impl FnOnce(&mut dyn Any) -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(|| HOST.with(run))).map_err(|panic| format!("panicked: {}", panic_text(&*panic)))
}

/// Gives the state its type back.
pub(crate) fn typed<H: 'static>(host: &mut dyn Any) -> &mut H {
    host.downcast_mut().expect("a kernel is only ever lent its own host's state")
}
