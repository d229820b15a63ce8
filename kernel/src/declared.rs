//! What a host has declared, as far as that is plain data. A load needs nothing else of the host.

use std::any::TypeId;
use std::sync::Arc;

use foldhash::HashMap;
use rekindle_sorted::{SortedMap, SortedSet};
use rekindle_vm::diagnostic::{unknown, with_help};
use semver::Version;

use crate::content::{Field, Kind, Shape};
use crate::ecs::Adapter;
use crate::pack::{Name, Plan};
use crate::store::HostTypes;
use crate::{Budgets, Error, event};

/// Every kernel that is made from one builder shares this.
pub(crate) struct Declared {
    pub name: String,
    pub version: Version,
    pub budgets: Budgets,
    /// By id.
    pub pack_budgets: SortedMap<String, Budgets>,
    /// Each with what it lets a pack do.
    pub permissions: SortedMap<String, String>,
    /// By id, the permissions that the host grants.
    pub allowed: SortedMap<String, Vec<String>>,
    pub seed: u64,
    /// See [`Builder::deterministic`](crate::Builder::deterministic).
    pub deterministic: bool,
    pub disabled: SortedSet<String>,
    /// These are disabled together with the packs that need them.
    pub without: SortedSet<String>,
    pub kinds: SortedMap<Name, Arc<Kind>>,
    pub events: SortedMap<Name, EventEntry>,
    pub event_names: HashMap<TypeId, Vec<Name>>,
    pub host_types: HostTypes,
    pub ecs: Option<Adapter>,
    /// By which tools move the clock on.
    pub tick_length: std::time::Duration,
    pub functions: Vec<FunctionEntry>,
    /// By name: the most that the kernel's or the host's functions of that name do.
    pub effects: HashMap<String, rekindle_vm::Effect>,
    /// The types of the functions' parameters and results that the host has described.
    pub types: SortedMap<Name, EventEntry>,
    /// What each key that the host uses does. `None` if it has not said.
    pub keys: Option<SortedMap<String, String>>,
}

/// What the reference says of a host's event, or of one of its types.
pub(crate) struct EventEntry {
    pub about: String,
    pub fields: Vec<Field>,
    /// What scripts are given. It is only worked out for the analysis.
    pub written: fn() -> Shape,
}

/// What the reference says of a host's function.
pub(crate) struct FunctionEntry {
    pub signature: String,
    pub returns: String,
    pub about: String,
    pub needs: Vec<String>,
    pub writes: bool,
    pub permission: Option<String>,
}

impl Declared {
    pub fn new() -> Self {
        Self {
            name: "host".into(),
            version: Version::new(0, 1, 0),
            budgets: Budgets::default(),
            pack_budgets: SortedMap::new(),
            permissions: SortedMap::new(),
            allowed: SortedMap::new(),
            seed: 0,
            deterministic: false,
            disabled: SortedSet::new(),
            without: SortedSet::new(),
            kinds: SortedMap::new(),
            events: SortedMap::new(),
            event_names: HashMap::default(),
            host_types: HostTypes::default(),
            ecs: None,
            tick_length: std::time::Duration::from_millis(50),
            functions: Vec::new(),
            effects: HashMap::default(),
            types: SortedMap::new(),
            keys: None,
        }
    }

    #[inline]
    pub fn budgets_of(&self, pack: &str, plan: &Plan) -> &Budgets {
        self.pack_budgets.get(pack).filter(|_| !plan.is_contested(pack)).unwrap_or(&self.budgets)
    }

    pub fn allows(&self, pack: &str, permission: &str, plan: &Plan) -> bool {
        self.allowed.get(pack).is_some_and(|names| names.iter().any(|it| it == permission)) && !plan.is_contested(pack)
    }

    /// Only a deterministic kernel ever needs their first values again.
    pub fn keep(&self, variables: rekindle_vm::SavedVariables) -> rekindle_vm::SavedVariables {
        if self.deterministic { variables } else { variables.without_values() }
    }

    /// Refuses a name that is neither the kernel's, nor the host's, nor of the form `pack:name`.
    pub fn check_event(&self, name: &str) -> Result<(), String> {
        if event::is_pack_event(name) || event::KERNEL.contains(&name) || self.events.contains_key(name) {
            return Ok(());
        }
        let known = unknown("event", name, self.events.keys().map(|name| &**name).chain(event::KERNEL));
        Err(format!("{known}, or a pack's own, named `pack:name`"))
    }

    /// As [`check_event`](Self::check_event), for one that the host wants to raise.
    pub fn check_hosts_event(&self, name: &str) -> Result<(), Error> {
        if event::KERNEL.contains(&name) {
            let message = format!("only the kernel raises `{name}`");
            return Err(Error::Declaration(with_help(
                message,
                "declare an event of your own, with `.event` on the builder",
            )));
        }
        self.check_event(name).map_err(Error::Unknown)
    }

    pub fn kind_of<T: 'static>(&self) -> Result<&Arc<Kind>, Error> {
        self.kinds.values().find(|kind| kind.is::<T>()).ok_or_else(|| undeclared::<T>("kind"))
    }

    pub fn event_of<T: 'static>(&self) -> Result<&Name, Error> {
        match self.event_names.get(&TypeId::of::<T>()).map(Vec::as_slice) {
            Some([only]) => Ok(only),
            Some(several) => {
                let message =
                    format!("{} is the type of several events: {}", std::any::type_name::<T>(), several.join(", "));
                Err(Error::Declaration(with_help(message, "say which, with `packs.event(name)`")))
            }
            None => Err(undeclared::<T>("event")),
        }
    }
}

fn undeclared<T>(what: &str) -> Error {
    let message = format!("{} was not declared", std::any::type_name::<T>());
    Error::Declaration(with_help(message, format!("call `.{what}` on the builder")))
}
