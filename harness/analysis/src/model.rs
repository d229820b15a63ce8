//! A project at one moment, as far as its scripts' texts do not tell.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rekindle_vm::{Engine, SourceFile, Type};

use crate::{Record, Signature, Ty};

/// The id of a pack or of a definition, or the full name of a kind, an event or a setting.
pub(crate) type Name = Arc<str>;

/// What the host has declared, and what the packs that are running have added to it.
pub struct Model {
    /// It parses, and knows the parameters of every native function.
    pub engine: Arc<Engine>,
    /// What only the kernel can say.
    pub rules: Box<dyn Rules>,
    /// The enabled packs by id, in load order.
    pub packs: IndexMap<Name, Pack>,
    /// The id of the pack in each folder, disabled ones too.
    pub folders: BTreeMap<Arc<str>, Name>,
    /// Tests, hooks and the like: the scripts that are no part of a pack's code.
    pub scripts: Vec<Arc<SourceFile>>,
    /// The kernel's and the host's.
    pub functions: Vec<Function>,
    /// The types that signatures name, other than the language's own.
    pub types: BTreeMap<Name, Ty>,
    /// That of what `store::of` gives, which packs cannot get hold of.
    pub store_type: Option<Type>,
    /// The host's, and then the packs' in load order.
    pub kinds: IndexMap<Name, Kind>,
    /// `None` if the host has no entities.
    pub ecs: Option<Ecs>,
    /// The kernel's, the host's, and those that packs have declared.
    pub events: BTreeMap<Name, Event>,
    /// The events that the host or a running pack listens to.
    pub heard: BTreeSet<Name>,
    /// Those of the running packs.
    pub settings: BTreeSet<Name>,
    /// The names that a key can be bound to.
    pub actions: Vec<String>,
    /// The host has to run alike on every machine.
    pub is_deterministic: bool,
}

/// An enabled pack.
pub struct Pack {
    /// From the project's root.
    pub folder: Arc<str>,
    /// It has loaded. One that has not may hold anything.
    pub is_running: bool,
    /// Required and optional ones. `None` if its manifest cannot be used.
    pub dependencies: Option<Vec<Name>>,
    /// Those that it asks for. `None` if its manifest cannot be used.
    pub permissions: Option<Vec<String>>,
    /// By the name that `import` uses.
    pub scripts: BTreeMap<String, Arc<SourceFile>>,
}

/// A function of the kernel's or the host's.
pub struct Function {
    /// Each parameter is written as `name: type`.
    pub signature: Signature,
    /// It is not the kernel's.
    pub is_the_hosts: bool,
    /// It changes the save.
    pub writes: bool,
    /// The one that a pack needs for it.
    pub permission: Option<String>,
}

/// A kind of content.
#[derive(Default)]
pub struct Kind {
    /// What each of its definitions is. See [`Ty::definition`].
    pub definition: Ty,
    /// By name, what each is given.
    pub handlers: IndexMap<String, Ty>,
    /// Serde reads its definitions, and may know of aliases that its fields do not tell of.
    pub is_the_hosts: bool,
    /// Of its definitions, in load order.
    pub ids: IndexSet<Name>,
}

/// What packs know of the host's ECS.
pub struct Ecs {
    /// What an entity may have, the packs' own components too.
    pub components: Arc<Record>,
    /// What the world has.
    pub resources: Arc<Record>,
    /// The names of those that packs may not change.
    pub read_only: BTreeSet<String>,
}

/// A declared event.
#[derive(Default)]
pub struct Event {
    /// What its handlers are given.
    pub payload: Ty,
    /// Its documentation, if it is the host's.
    pub host_says: Option<String>,
}

/// The checks that the kernel makes while scripts run. The analysis asks for them, and has no copy,
/// so that a finding and the failure that it foretells cannot disagree. An error says why a call would fail.
pub trait Rules: Send + Sync {
    /// Whether a pack could have an event of this name.
    fn is_pack_event(&self, name: &str) -> bool;
    /// Whether this id was renamed, and still finds its definition.
    fn is_former_id(&self, kind: &str, id: &str) -> bool;
    /// The other names that an event has, since its pack was renamed.
    fn synonyms(&self, event: &str) -> Vec<String>;
    /// The pack, if it names one, and the file that an `import` in a file of the pack `from` asks for.
    fn import<'a>(&self, from: Option<&str>, written: &'a str) -> Result<(Option<&'a str>, &'a str), String>;
    /// The action that a key's command line names.
    fn action_in(&self, line: &str) -> Option<String>;
    /// For `bind`.
    fn check_key(&self, key: &str) -> Result<(), String>;
    /// For `tr`, with the variables that it is given if those are known.
    fn check_text(&self, pack: &str, key: &str, variables: Option<&[String]>) -> Result<(), String>;
    /// For `files::text` and `files::data`.
    fn check_file(&self, pack: &str, path: &str) -> Result<(), String>;
    /// Whether a file that is there is text and, if it `is_data`, also well-formed.
    fn check_contents(&self, pack: &str, path: &str, is_data: bool) -> Result<(), String>;
}

impl Model {
    /// Of a project with nothing in it.
    pub fn new(engine: Arc<Engine>, rules: Box<dyn Rules>) -> Self {
        Self {
            engine,
            rules,
            packs: IndexMap::new(),
            folders: BTreeMap::new(),
            scripts: Vec::new(),
            functions: Vec::new(),
            types: BTreeMap::new(),
            store_type: None,
            kinds: IndexMap::new(),
            ecs: None,
            events: BTreeMap::new(),
            heard: BTreeSet::new(),
            settings: BTreeSet::new(),
            actions: Vec::new(),
            is_deterministic: false,
        }
    }
}

impl Signature {
    /// From one that is written as `give(id: string, n: int)`.
    pub fn parse(written: &str, returns: &str, about: &str) -> Self {
        let (name, params) = written.split_once('(').unwrap_or((written, ")"));
        let params = params.strip_suffix(')').unwrap_or(params).split(", ").filter(|param| !param.is_empty());
        Self {
            name: name.into(),
            params: params.map(String::from).collect(),
            returns: returns.into(),
            about: about.into(),
        }
    }
}
