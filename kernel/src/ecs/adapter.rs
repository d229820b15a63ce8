//! A host's ECS with its listed types, and without the host's own type.

use std::any::Any;

use foldhash::HashMap;

use super::{Access, Ecs, Field, Listed, Roster, Slot, Value};

pub(crate) struct Adapter {
    pub listed: Vec<Listed>,
    /// The positions of those that packs know of.
    known: HashMap<&'static str, usize>,
    pub ecs: Box<dyn Ecs<dyn Any>>,
}

impl Adapter {
    pub fn new<H: 'static>(listed: Vec<Listed>, ecs: impl Ecs<H> + 'static) -> Self {
        let known = listed.iter().enumerate().filter(|(_, it)| it.access != Access::Hidden && !it.is_former);
        let known = known.map(|(position, it)| (it.name, position)).collect();
        Self { listed, known, ecs: Box::new(Erased(Box::new(ecs))) }
    }

    /// The position of a type that packs know of.
    #[inline]
    pub fn find(&self, name: &str, is_resource: bool) -> Option<usize> {
        self.known.get(name).copied().filter(|position| self.listed[*position].is_resource == is_resource)
    }

    /// The components, or the resources, with at least this access.
    pub fn with_access(&self, least: Access, is_resource: bool) -> impl Iterator<Item = (usize, &Listed)> {
        let is_wanted = move |it: &Listed| it.access >= least && it.is_resource == is_resource && !it.is_former;
        self.listed.iter().enumerate().filter(move |(_, it)| is_wanted(it))
    }

    /// The components that a definition can hold.
    pub fn fields(&self) -> Vec<Field> {
        let field = |(_, it): (usize, &Listed)| Field::of_a_component(it.name, &it.shape, &it.about);
        self.with_access(Access::Write, false).map(field).collect()
    }
}

impl Field {
    pub(crate) fn of_a_component(name: &str, shape: &super::Shape, about: &str) -> Self {
        Self { name: name.into(), shape: shape.clone(), required: false, fallback: None, about: about.into() }
    }
}

struct Erased<H>(Box<dyn Ecs<H>>);

const OWN_HOST: &str = "a kernel is only ever lent its own host's state";

impl<H: 'static> Ecs<dyn Any> for Erased<H> {
    fn roster<'a>(&self, host: &'a dyn Any) -> Option<&'a Roster> {
        self.0.roster(host.downcast_ref().expect(OWN_HOST))
    }

    fn roster_mut<'a>(&self, host: &'a mut dyn Any) -> &'a mut Roster {
        self.0.roster_mut(host.downcast_mut().expect(OWN_HOST))
    }

    fn spawn(&self, host: &mut dyn Any) {
        self.0.spawn(host.downcast_mut().expect(OWN_HOST));
    }

    fn despawn(&self, host: &mut dyn Any, handle: u64) {
        self.0.despawn(host.downcast_mut().expect(OWN_HOST), handle);
    }

    fn select(&self, host: &dyn Any, with: &[usize], without: &[usize]) -> Vec<u64> {
        self.0.select(host.downcast_ref().expect(OWN_HOST), with, without)
    }

    fn get(&self, host: &dyn Any, slot: Slot, path: &[usize]) -> Option<Value> {
        self.0.get(host.downcast_ref().expect(OWN_HOST), slot, path)
    }

    fn set(&self, host: &mut dyn Any, slot: Slot, path: &[usize], value: &Value) -> Result<(), String> {
        self.0.set(host.downcast_mut().expect(OWN_HOST), slot, path, value)
    }

    fn clear(&self, host: &mut dyn Any, slot: Slot) {
        self.0.clear(host.downcast_mut().expect(OWN_HOST), slot);
    }

    fn begin_world(&self, host: &mut dyn Any) {
        self.0.begin_world(host.downcast_mut().expect(OWN_HOST));
    }
}
