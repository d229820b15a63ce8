//! Opens and closes tests' sandboxes, shows their content, and rewinds a twin between tests.

use std::sync::Arc;

use rekindle_vm::{Callback, Fault};

use crate::Diagnostic;
use crate::content::{Catalog, Definition};
use crate::event::{Handler, PACK_INIT};
use crate::reload::{Generation, Pack};
use crate::runtime::Runtime;
use crate::state::{Clock, Ending, EventQueue, Lifetime, Sandbox, Timers};
use crate::store::{BlankStores, Store, World};

/// What a test had left behind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Swept {
    /// Definitions and patches.
    pub definitions: usize,
    /// Subscriptions, actions, keys and live values.
    pub subscriptions: usize,
    /// Timers and scheduled events.
    pub timers: usize,
}

impl std::ops::AddAssign for Swept {
    fn add_assign(&mut self, more: Self) {
        self.definitions += more.definitions;
        self.subscriptions += more.subscriptions;
        self.timers += more.timers;
    }
}

fn blank_store(pack: &Pack) -> Store {
    let mut store = Store::default();
    store.pack_version = pack.manifest.version.to_string();
    store.state_version = pack.state_version();
    store.initialised = pack.registered.subscribers(PACK_INIT).is_empty();
    store
}

impl Runtime {
    /// `copy_stores` gives the test stores of its own, which start out as the world's.
    pub fn open_test(&self, copy_stores: bool, write_refusal: Option<String>) -> Sandbox {
        let stores = copy_stores.then(|| self.world().map(|world| world.copy_all()).unwrap_or_default());
        self.sandboxes.borrow_mut().open_test(stores, write_refusal, self.seed())
    }

    pub fn close_sandbox(&self, sandbox: &Sandbox) -> Swept {
        self.sandboxes.borrow_mut().close(sandbox);
        if !sandbox.is_test() {
            return Swept::default();
        }
        self.queue.borrow_mut().drop_made_in(sandbox);
        let content = std::mem::take(&mut *sandbox.content());
        let ended = self.end(Ending::Test(sandbox));
        let timers = ended.timers.iter().filter(|timer| !timer.lifetime.is_over()).count();
        Swept {
            definitions: content.len() + content.patches.len(),
            subscriptions: ended.registrations,
            timers: timers + sandbox.scheduled_count(),
        }
    }

    /// The closures of the timers, and of the subscriptions, that were made under `sandbox` and have yet to run.
    pub fn never_run(&self, sandbox: &Sandbox) -> (Vec<Callback>, Vec<Callback>) {
        let pending = |lifetime: &Lifetime, handler: &Handler| {
            let is_pending = lifetime.sandbox.as_ref() == Some(sandbox) && !lifetime.is_over();
            (is_pending && handler.vitals.calls() == 0).then(|| handler.callback.clone())
        };
        let (timers, registrations) = (self.timers.borrow(), self.registrations.borrow());
        (
            timers.iter().filter_map(|it| pending(&it.lifetime, &it.item.handler)).collect(),
            registrations.living_subscriptions().filter_map(|it| pending(&it.lifetime, &it.item.handler)).collect(),
        )
    }

    pub(in crate::runtime) fn has_content_of_tests(&self) -> bool {
        let has_some = |test: &Sandbox| {
            let content = test.content();
            content.len() + content.patches.len() > 0
        };
        self.sandboxes.borrow().open_tests().iter().any(has_some)
    }

    /// Notes that the host's own code has been given a handler's failure.
    pub fn note_given_to_host(&self, problem: &Diagnostic) {
        if let Some(sandbox) = self.sandboxes.borrow().active() {
            sandbox.failures().give_to_host(problem);
        }
    }

    #[inline]
    pub fn note_host_returned(&self, fault: Option<&Fault>) {
        if let Some(sandbox) = self.sandboxes.borrow().active() {
            sandbox.failures().host_returned(fault.map(|fault| (fault.id(), fault.message())));
        }
    }

    pub(in crate::runtime) fn defined_by_a_test(&self, kind: &str, id: &str) -> Option<Arc<Definition>> {
        self.sandboxes.borrow().open_tests().iter().find_map(|test| test.content().get(kind, id).cloned())
    }

    pub(in crate::runtime) fn all_defined_by_tests(&self, kind: &str) -> Vec<Arc<Definition>> {
        self.sandboxes.borrow().open_tests().iter().flat_map(|test| test.content().of_kind(kind).to_vec()).collect()
    }

    pub(in crate::runtime) fn with_patches_of_tests(&self, mut definition: Arc<Definition>) -> Arc<Definition> {
        for test in self.sandboxes.borrow().open_tests() {
            let patches = test.content().patches_to(&definition).to_vec();
            for patch in &patches {
                if let Some(Ok(patched)) = self.kind(&definition.kind).map(|kind| kind.apply(&definition, patch)) {
                    definition = Arc::new(patched);
                }
            }
        }
        definition
    }

    /// Runs `generation` in place of whatever ran before, which is forgotten with its world.
    pub fn start_over(&self, generation: Generation) {
        for pack in self.generation.replace(Arc::new(generation)).in_order() {
            pack.retire();
        }
        for pack in self.generation().in_order() {
            pack.go_live();
        }
        let blank = self.generation().in_order().map(|pack| (pack.id().clone(), blank_store(pack))).collect();
        self.extension.blank_stores.replace(Some(BlankStores::new(blank)));
        self.registrations.borrow_mut().forget_lists();
        self.rewind();
    }

    /// A twin's short cut into a new world. Returns the packs that handle `pack.init`, in load order.
    pub(in crate::runtime) fn admit_to_a_blank_world(&self, world: &World) -> Option<Vec<Arc<Pack>>> {
        if !self.extension.blank_stores.borrow().as_ref()?.admit_to(world) {
            return None;
        }
        let generation = self.generation();
        let mut packs: Vec<Arc<Pack>> = generation.audience(PACK_INIT).cloned().collect();
        packs.sort_by_key(|pack| generation.plan.rank(pack.id()));
        Some(packs)
    }

    /// Puts everything but the packs' variables back as it was when they had just loaded.
    pub fn rewind(&self) {
        self.set_world(None);
        self.end(Ending::Rewind);
        self.queue.replace(EventQueue::new());
        self.health.borrow_mut().reset_failures();
        self.clock.set(Clock::default());
        self.reseed(self.declared().seed);
        let of_the_suite = self.timers.replace(Timers::new());
        for pack in self.generation().in_order() {
            pack.owner.sit_out(false);
            for handle in pack.registered.handles() {
                handle.undo_cancel();
            }
            self.arm_declared_timers(pack);
        }
        for timer in of_the_suite.iter() {
            self.timers.borrow_mut().arm(timer.item.delay, timer.clone());
        }
    }
}
