//! For the author of an adapter between Rekindle and an ECS. A game uses such an adapter, as `rekindle-bevy` is.
//!
//! The adapter [lists](Listed) types, and reads and writes their values. The kernel does the rest: the scripts'
//! functions, their checks and budgets, the packs' own components, saves and snapshots. It goes by the [`Roster`],
//! which gives each entity an [`EntityId`](crate::EntityId) that outlasts the ECS's own *handle* for it.
//!
//! For speed, values cross as the machine's own [`Value`]s. So an adapter depends on one exact version of this crate.

mod adapter;
mod roster;
mod saved;
mod scene;

pub use rekindle_vm::{Key, Map, Value};

pub(crate) use self::adapter::Adapter;
pub(crate) use self::roster::Notes;
pub use self::roster::Roster;
pub(crate) use self::saved::SavedScene;
pub(crate) use self::scene::{Scene, is_same};
pub use crate::content::{Field, Shape};

/// What packs may do with a component or a resource. Whichever it is, that is saved and wound back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// They do not know of it.
    Hidden,
    /// They may read it, and query for it.
    Read,
    /// They may also change, insert and remove it.
    Write,
}

/// A type of component or resource.
#[derive(Clone, Debug)]
pub struct Listed {
    /// What scripts and saves know it by.
    pub name: &'static str,
    /// Its documentation.
    pub about: String,
    /// What scripts are given, and may write.
    pub shape: Shape,
    /// What they may do with it.
    pub access: Access,
    /// The world has one, and no entity does.
    pub is_resource: bool,
    /// Only old saves have it. A saved value that fits no current type of its name is [set](Ecs::set) as this one,
    /// which the adapter turns into something of today's.
    pub is_former: bool,
}

/// One entity's component, or a resource.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    /// The type's position among those that were given to [`Builder::ecs`](crate::Builder::ecs).
    pub listed: usize,
    /// `None` for a resource. The entity may be gone.
    pub handle: Option<u64>,
}

/// An ECS within the host's state `H`.
///
/// A `path` leads into a value through [records](Shape::Record), by the positions of their fields.
pub trait Ecs<H: ?Sized>: Send + Sync {
    /// `None` if it has yet to be made.
    fn roster<'a>(&self, host: &'a H) -> Option<&'a Roster>;
    /// Makes it, if need be.
    fn roster_mut<'a>(&self, host: &'a mut H) -> &'a mut Roster;
    /// Makes an entity without components, and [adds](Roster::add) it before any other.
    fn spawn(&self, host: &mut H);
    /// Ends an entity, unless it is gone, and [removes](Roster::remove) it.
    fn despawn(&self, host: &mut H, handle: u64);
    /// The roster's entities that have all of the listed types `with`, and none `without`. In any order.
    fn select(&self, host: &H, with: &[usize], without: &[usize]) -> Vec<u64>;
    /// `None` if the slot is empty.
    fn get(&self, host: &H, slot: Slot, path: &[usize]) -> Option<Value>;
    /// `value` fits its shape, and differs from what is there. With an empty path, the slot may be empty.
    ///
    /// # Errors
    /// Why the value cannot be put there.
    fn set(&self, host: &mut H, slot: Slot, path: &[usize], value: &Value) -> Result<(), String>;
    /// Takes a component away, or makes a resource what it is in a new world.
    fn clear(&self, host: &mut H, slot: Slot);
    /// A world opens that has never had entities. No pack has heard of it yet.
    fn begin_world(&self, _host: &mut H) {}
}
