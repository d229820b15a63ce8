//! The running game's side: it calls handlers, keeps the clock and the world, and swaps generations.
//!
//! Scripts call back in while their handlers run, so everything here takes `&self`, and no borrow
//! of a cell is held across a call to a script or to the host.

mod actions;
mod clock;
mod dispatch;
mod failure;
mod keys;
mod later;
mod sandbox;
mod scripts;
mod status;
mod stores;
mod swap;
mod values;
mod world;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use actions::ActionInfo;
pub(crate) use actions::Performer;
pub use keys::KeyUse;
pub(crate) use sandbox::{Cause, Confinement, TEST_NAMESPACE};
pub use scripts::Script;
pub use status::{HandlerStatus, PackStatus, Status};
pub use values::ValueInfo;

use crate::api::Spent;
use crate::content::{Catalog, Definition, Kind};
use crate::diagnostic::{unknown, with_help};
use crate::event::Timers;
use crate::host::{self, Declared};
use crate::pack::PackId;
use crate::reload::{Generation, Importer, Kit, Observers, Reloader};
use crate::script::{Engine, File, Meter, Outcome, Owner, SCENE, Scene};
use crate::source::Extras;
use crate::store::World;
use crate::{Notice, Reload};

/// Announcements that the host has not taken are dropped, oldest first, beyond this.
const ANNOUNCEMENTS_KEPT: usize = 256;

pub(crate) type Sink = Box<dyn FnMut(Notice) + Send>;

/// What an extension is told, in the order in which it happened.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Happening {
    /// The kernel has told the host this.
    Notice(Notice),
    /// A world has opened, and every pack has had its `world.ready`.
    WorldOpened,
    /// The world has closed.
    WorldClosed,
    /// These of the extension's files, or of the packs' tests, are new, changed or gone.
    FilesChanged(Vec<String>),
}

pub(crate) struct Runtime {
    pub kit: Arc<Kit>,
    pub root: Option<PathBuf>,
    meter: Meter,
    generation: RefCell<Arc<Generation>>,
    /// A headless twin has none.
    pub reloader: Option<Reloader>,
    pub headless: bool,
    pub observers: Observers,
    last_reload: RefCell<Option<Reload>>,
    pub extras: RefCell<Extras>,

    world: RefCell<Option<Arc<World>>>,
    /// Closed worlds that could not be written, and are still being tried.
    unsaved: RefCell<Vec<Arc<World>>>,
    last_saved: Cell<Instant>,

    queue: RefCell<VecDeque<dispatch::Queued>>,
    later: RefCell<later::Later>,
    timers: RefCell<Timers<Cause>>,
    clock: Cell<Duration>,
    ticks: Cell<i64>,
    pub paused: Cell<bool>,
    pub worlds_closed: Cell<u64>,
    pub seed: Cell<u64>,
    dice: RefCell<HashMap<PackId, fastrand::Rng>>,

    /// Calls from the host that have not returned.
    entered: Cell<u32>,
    spent: RefCell<HashMap<PackId, Spent>>,
    record: RefCell<failure::Record>,
    cause: RefCell<Cause>,
    tests: RefCell<Vec<Arc<Confinement>>>,
    /// The extension's script whose top level is running.
    importing: RefCell<Option<Importer>>,

    sink: RefCell<Sink>,
    pub announcements: RefCell<VecDeque<String>>,
    /// `None` without an extension.
    pub happenings: RefCell<Option<Vec<Happening>>>,
    /// The extension's actions with what they do, and its keys with their command lines.
    pub extension_actions: BTreeMap<String, String>,
    pub extension_keys: BTreeMap<String, String>,
}

impl Runtime {
    pub fn new(kit: Arc<Kit>, root: Option<PathBuf>, extras: Extras, sink: Sink) -> Self {
        Self {
            meter: Meter::new(kit.declared.budgets),
            seed: kit.declared.seed.into(),
            kit,
            root,
            generation: RefCell::default(),
            reloader: None,
            headless: false,
            observers: Observers::default(),
            last_reload: RefCell::default(),
            extras: extras.into(),
            world: RefCell::default(),
            unsaved: RefCell::default(),
            last_saved: Instant::now().into(),
            queue: RefCell::default(),
            later: RefCell::default(),
            timers: Timers::new().into(),
            clock: Cell::default(),
            ticks: Cell::default(),
            paused: Cell::default(),
            worlds_closed: Cell::default(),
            dice: RefCell::default(),
            entered: Cell::default(),
            spent: RefCell::default(),
            record: RefCell::default(),
            cause: RefCell::default(),
            tests: RefCell::default(),
            importing: RefCell::default(),
            sink: sink.into(),
            announcements: RefCell::default(),
            happenings: RefCell::default(),
            extension_actions: BTreeMap::new(),
            extension_keys: BTreeMap::new(),
        }
    }

    pub fn declared(&self) -> &Declared {
        &self.kit.declared
    }

    pub fn generation(&self) -> Arc<Generation> {
        self.generation.borrow().clone()
    }

    /// Lends the host's state for one call, and delivers what that call queues before it returns.
    pub fn enter<T>(&self, host: &mut dyn Any, run: impl FnOnce() -> T) -> T {
        struct Leave<'a>(&'a Cell<u32>);
        impl Drop for Leave<'_> {
            fn drop(&mut self) {
                self.0.set(self.0.get() - 1);
            }
        }
        if self.entered.replace(self.entered.get() + 1) == 0 {
            self.open_account();
        }
        let _leave = Leave(&self.entered);
        host::lend(host, || {
            SCENE.set(self, || {
                let result = run();
                self.settle_outside_scripts();
                result
            })
        })
    }

    /// Starts the count of events, timers and log lines afresh.
    pub fn open_account(&self) {
        let mut spent = self.spent.borrow_mut();
        if !spent.is_empty() {
            spent.clear();
        }
    }

    pub fn spend<T>(&self, pack: &PackId, spend: impl FnOnce(&mut Spent) -> T) -> T {
        spend(self.spent.borrow_mut().entry(pack.clone()).or_default())
    }

    pub fn notify(&self, notice: Notice) {
        if let Notice::Announcement { text, .. } = &notice {
            self.announce(text.clone());
        }
        if let Some(happenings) = &mut *self.happenings.borrow_mut() {
            happenings.push(Happening::Notice(notice.clone()));
        }
        (self.sink.borrow_mut())(notice);
    }

    pub fn announce(&self, text: String) {
        let mut waiting = self.announcements.borrow_mut();
        if waiting.len() == ANNOUNCEMENTS_KEPT {
            waiting.pop_front();
        }
        waiting.push_back(text);
    }

    fn happened(&self, happening: Happening) {
        self.happenings.borrow_mut().iter_mut().zip([happening]).for_each(|(all, happening)| all.push(happening));
    }

    /// A test rolls its own dice, and so leaves the game's luck as it was.
    pub fn roll<T>(&self, pack: &PackId, roll: impl FnOnce(&mut fastrand::Rng) -> T) -> T {
        let fresh = || crate::api::seeded(self.seed.get(), pack);
        match self.test().filter(|test| test.stores.is_some()) {
            Some(test) => roll(test.dice.lock().entry(pack.clone()).or_insert_with(fresh)),
            None => roll(self.dice.borrow_mut().entry(pack.clone()).or_insert_with(fresh)),
        }
    }

    pub fn reseed(&self, seed: u64) {
        self.seed.set(seed);
        self.dice.take();
    }

    /// Whether a condition holds, and the sentence that says how to make it hold.
    pub fn condition(&self, name: &str) -> Result<(bool, &str), String> {
        let conditions = &self.declared().conditions;
        match (name, conditions.get(name)) {
            ("world", _) => Ok((self.world.borrow().is_some(), "open a world")),
            ("live", _) => Ok((!self.headless, "run it inside a running host")),
            (_, Some(condition)) => {
                let holds = host::borrow(|host| (condition.holds)(host, self, &()));
                Ok((holds.map_err(|panic| format!("the condition `{name}` {panic}"))?, &condition.remedy))
            }
            (_, None) => {
                Err(unknown("condition", name, conditions.keys().map(String::as_str).chain(["world", "live"])))
            }
        }
    }

    /// Refuses the function `what` unless `condition` holds.
    pub fn require(&self, what: &str, condition: &str) -> Outcome<()> {
        match self.condition(condition)? {
            (true, _) => Ok(()),
            _ if condition == "world" => self.need_world(what).map(drop),
            (false, remedy) => Err(with_help(format!("`{what}` needs the condition `{condition}`"), remedy).into()),
        }
    }

    /// With the patches of the tests that are running.
    fn as_tests_see(&self, definition: Arc<Definition>) -> Arc<Definition> {
        self.tests.borrow().iter().fold(definition, |definition, test| {
            let patches = test.content.lock().patches_to(&definition).to_vec();
            let kind = patches.first().and_then(|_| self.kind(&definition.kind));
            kind.and_then(|kind| kind.apply(&definition, patches.iter()).ok()).map_or(definition, Arc::new)
        })
    }
}

impl Scene for Runtime {
    fn engine(&self) -> &Engine {
        &self.kit.compiler.engine
    }

    fn meter(&self) -> &Meter {
        &self.meter
    }

    fn loading(&self) -> Option<&Arc<Owner>> {
        None
    }

    fn import(&self, from: &Arc<File>, path: &str) -> Outcome<Option<Arc<File>>> {
        self.import_into_script(from, path)
    }

    fn settle(&self) {
        if !self.queue.borrow().is_empty() && self.meter.is_in_scripts_only() {
            self.drain();
        }
    }
}

impl Catalog for Runtime {
    fn kind(&self, name: &str) -> Option<Arc<Kind>> {
        self.generation.borrow().kind(&self.kit, name).cloned()
    }

    fn kinds(&self) -> Vec<Arc<Kind>> {
        let generation = self.generation.borrow();
        self.declared()
            .kinds
            .values()
            .chain(generation.in_order().flat_map(|pack| pack.content.kinds.values()))
            .cloned()
            .collect()
    }

    fn get(&self, kind: &str, id: &str) -> Option<Arc<Definition>> {
        let of_a_test = || self.tests.borrow().iter().find_map(|test| test.content.lock().get(kind, id).cloned());
        let found = self.generation.borrow().get(kind, id).cloned().or_else(of_a_test);
        found.map(|definition| self.as_tests_see(definition))
    }

    fn all(&self, kind: &str) -> Vec<Arc<Definition>> {
        let generation = self.generation.borrow();
        let of_packs = generation.in_order().flat_map(|pack| pack.content.of_kind(kind));
        let mut all: Vec<_> = of_packs.map(|definition| generation.with_patches(definition).clone()).collect();
        self.tests.borrow().iter().for_each(|test| all.extend_from_slice(test.content.lock().of_kind(kind)));
        all.into_iter().map(|definition| self.as_tests_see(definition)).collect()
    }
}
