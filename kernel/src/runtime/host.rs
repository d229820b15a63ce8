//! The host's own code, and the lending of its state.
//!
//! The host's type is erased here, so nothing in the runtime is generic over it. Its state is lent
//! for the length of one call, and found again by the functions that scripts call.

use std::any::{Any, TypeId};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use rekindle_sorted::SortedMap;
use rekindle_vm::Value;
use rekindle_vm::diagnostic::panic_text;

use super::Runtime;
use crate::Error;
use crate::pack::Name;
use crate::store::{FieldVisitor, HostState, HostText, World};

scoped_tls_hkt::scoped_thread_local!(static mut HOST: for<'a> &'a mut (dyn Any + 'static));

/// A closure of the host's, which is given its state.
pub(crate) type HostCallback<A, R> = Box<dyn Fn(&mut dyn Any, &Runtime, &A) -> R + Send + Sync>;

/// One that takes a script's value, or says why it cannot.
type Receiver = HostCallback<Value, Result<(), String>>;

/// One that takes a copy of the host's state, in the form of a `T`.
type Taker<T> = Box<dyn Fn(&dyn Any) -> T + Send + Sync>;
type Copier = Taker<HostCopy>;
/// Puts a copy back, as often as it is called, unless the host refuses.
pub(crate) type HostCopy = Box<dyn FnMut(&mut dyn Any) -> Result<(), String> + Send>;
/// Hashes a copy.
pub(crate) type HostDigest = Box<dyn FnOnce() -> u64 + Send>;

/// The host's state, and the world that holds it.
type Saved = (Arc<World>, HostText);

/// The closures that a host gave its builder, apart from the functions that scripts call.
#[derive(Default)]
pub(crate) struct HostCallbacks {
    pub conditions: SortedMap<String, Condition>,
    pub subscribers: SortedMap<Name, Vec<Receiver>>,
    pub on_tick: Vec<HostCallback<Duration, ()>>,
    pub on_content: Vec<HostCallback<(), ()>>,
    pub on_reload: Vec<HostCallback<crate::Reload, ()>>,
    pub saved_state: Option<SavedState>,
    pub snapshot_state: Option<Copier>,
    pub actions: SortedMap<String, HostAction>,
    pub values: SortedMap<String, HostValue>,
    pub inputs: Vec<HostInput>,
}

impl HostCallbacks {
    /// A copy of the host's state, with its digest if that comes with it.
    pub fn copy(&self, host: &dyn Any) -> Option<(HostCopy, Option<HostDigest>)> {
        if let Some(copy) = &self.snapshot_state {
            return Some((copy(host), None));
        }
        let (copy, digest) = (self.saved_state.as_ref()?.copy)(host);
        Some((copy, Some(digest)))
    }
}

pub(crate) struct HostInput {
    pub name: String,
    pub id: TypeId,
    pub apply: ApplyInput,
    /// Applies one that is in RON.
    pub replay: HostCallback<str, Result<(), String>>,
}

/// Takes the input out of an `Option`.
type ApplyInput = Box<dyn Fn(&mut dyn Any, &Runtime, &mut dyn Any) -> Result<(), String> + Send + Sync>;
type FieldLister = Box<dyn Fn(&dyn Any, FieldVisitor) + Send + Sync>;

pub(crate) struct Condition {
    pub remedy: String,
    pub holds: HostCallback<(), bool>,
}

pub(crate) struct SavedState {
    pub version: u32,
    pub capture: Taker<HostState>,
    pub digest: Taker<HostDigest>,
    pub fields: FieldLister,
    pub copy: Taker<(HostCopy, HostDigest)>,
    /// Given nothing, it starts afresh.
    pub restore: HostCallback<Option<Saved>, Result<(), Error>>,
}

pub(crate) struct HostAction {
    pub about: String,
    pub perform: HostCallback<[String], Result<(), String>>,
}

pub(crate) struct HostValue {
    pub get: HostCallback<(), Result<Value, String>>,
    pub set: Option<Receiver>,
    /// Says why `set` would refuse a value.
    pub check: fn(&Value) -> Result<(), String>,
}

/// Makes `host` the state that host functions get, until `run` returns.
pub(super) fn lend_host<T>(host: &mut dyn Any, run: impl FnOnce() -> T) -> T {
    HOST.set(host, run)
}

/// Runs the host's own code on the state that was lent.
#[inline]
pub(crate) fn borrow_host<T>(run: impl FnOnce(&mut dyn Any) -> T) -> T {
    HOST.with(run)
}

/// As [`borrow_host`]. A panic becomes its message.
pub(crate) fn with_host<T>(run: impl FnOnce(&mut dyn Any) -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(|| borrow_host(run))).map_err(|panic| format!("panicked: {}", panic_text(&*panic)))
}

impl Runtime {
    /// Unless the host has declared a state, what its functions do cannot be undone.
    pub fn host_has_state(&self) -> bool {
        self.host.snapshot_state.is_some() || self.host_saves_state()
    }

    pub fn host_saves_state(&self) -> bool {
        self.host.saved_state.is_some() || self.declared().ecs.is_some()
    }

    /// Shows each field of the host's saved state. A host that panics over it hears of that when it is saved.
    pub fn visit_host_fields(&self, visit: FieldVisitor) {
        if let Some(saved) = &self.host.saved_state {
            let _ = with_host(|host| (saved.fields)(host, visit));
        }
        if self.declared().ecs.is_some() {
            let _ = with_host(|host| self.scene(host).map(|scene| self.visit_scene(&scene, visit)));
        }
    }
}
