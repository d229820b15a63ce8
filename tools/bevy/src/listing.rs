//! One listed type: what the kernel is told of it, and the ways to its values in a `World`.

use bevy_ecs::component::{ComponentId, Immutable, Mutable};
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::RelationshipAccessor;
use bevy_reflect::{FromReflect, GetTypeRegistration, PartialReflect, Typed};
use rekindle::ecs::{Access, Listed};

use crate::reflect::{Form, prose};

/// Any type with `#[derive(Reflect)]`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not reflected", note = "put `#[derive(Reflect)]` on it")]
pub trait Reflected: FromReflect + Typed + GetTypeRegistration {}

#[diagnostic::do_not_recommend]
impl<T: FromReflect + Typed + GetTypeRegistration> Reflected for T {}

pub(crate) type Change<'a> = &'a mut dyn FnMut(&mut dyn PartialReflect) -> Option<()>;
type Insert = Box<dyn Fn(&mut World, Entity, &dyn PartialReflect) -> Option<()> + Send + Sync>;

/// For a resource, the entity that these are given means nothing.
pub(crate) struct Column {
    pub form: Form,
    pub id: fn(&World) -> Option<ComponentId>,
    pub get: fn(&World, Entity) -> Option<&dyn PartialReflect>,
    /// `None` if there is nothing to change.
    pub change: fn(&mut World, Entity, Change) -> Option<()>,
    pub insert: Insert,
    pub clear: fn(&mut World, Entity),
}

pub(crate) type Listing = Result<(Listed, Column), String>;

/// Either mutability of a component. An immutable one is inserted again, so that its hooks run.
pub trait Changes<C> {
    fn change(world: &mut World, entity: Entity, change: Change) -> Option<()>;
}

impl<C: Component<Mutability = Mutable> + Reflected> Changes<C> for Mutable {
    fn change(world: &mut World, entity: Entity, change: Change) -> Option<()> {
        change(world.get_mut::<C>(entity)?.into_inner())
    }
}

impl<C: Component + Reflected> Changes<C> for Immutable {
    fn change(world: &mut World, entity: Entity, change: Change) -> Option<()> {
        world.modify_component(entity, |component: &mut C| change(component)).ok()??
    }
}

fn listed<T: Reflected>(access: Access, is_resource: bool, form: &Form) -> Listed {
    let about = T::type_info().docs().map(prose).unwrap_or_default();
    Listed { name: T::short_type_path(), about, shape: form.shape(None), access, is_resource, is_former: false }
}

pub(crate) fn component<C: Component<Mutability: Changes<C>> + Reflected>(access: Access) -> Listing {
    check_relationship::<C>(access)?;
    let column = Column {
        form: Form::of::<C>()?,
        id: |world| world.component_id::<C>(),
        get: |world, entity| Some(world.get::<C>(entity)?),
        change: C::Mutability::change,
        insert: Box::new(|world, entity, value| insert(world, entity, C::from_reflect(value)?)),
        clear: |world, entity| world.get_entity_mut(entity).into_iter().for_each(|mut it| _ = it.remove::<C>()),
    };
    Ok((listed::<C>(access, false, &column.form), column))
}

fn insert(world: &mut World, entity: Entity, bundle: impl Bundle) -> Option<()> {
    world.get_entity_mut(entity).ok().map(|mut entity| _ = entity.insert(bundle))
}

fn check_relationship<C: Component + Reflected>(access: Access) -> Result<(), String> {
    if C::relationship_accessor().is_none() {
        return Ok(());
    }
    let (mut world, name) = (World::new(), C::short_type_path());
    let id = world.register_component::<C>();
    match world.components().get_info(id).and_then(|info| info.relationship_accessor()) {
        Some(RelationshipAccessor::RelationshipTarget { .. }) => {
            Err(format!("Bevy keeps `{name}` up to date by itself\nhelp: list the other side of that relationship"))
        }
        _ if access == Access::Write => Err(format!(
            "`{name}` is a relationship, which a pack could lead in a circle\nhelp: list it with `Access::Read`"
        )),
        _ => Ok(()),
    }
}

pub(crate) fn resource<R: Resource<Mutability = Mutable> + FromWorld + Reflected>(access: Access) -> Listing {
    let column = Column {
        form: Form::of::<R>()?,
        id: |_| None,
        get: |world, _| Some(world.get_resource::<R>()?),
        change: |world, _, change| change(world.get_resource_mut::<R>()?.into_inner()),
        insert: Box::new(|world, _, value| R::from_reflect(value).map(|resource| world.insert_resource(resource))),
        clear: |world, _| {
            let fresh = R::from_world(world);
            world.insert_resource(fresh);
        },
    };
    Ok((listed::<R>(access, true, &column.form), column))
}

pub(crate) fn former_component<Old: Reflected, New: Bundle>(name: &'static str, convert: fn(Old) -> New) -> Listing {
    former::<Old>(
        name,
        false,
        Box::new(move |world, entity, old| insert(world, entity, convert(Old::from_reflect(old)?))),
    )
}

pub(crate) fn former_resource<Old: Reflected, New: Resource>(name: &'static str, convert: fn(Old) -> New) -> Listing {
    former::<Old>(
        name,
        true,
        Box::new(move |world, _, old| Old::from_reflect(old).map(|old| world.insert_resource(convert(old)))),
    )
}

/// No world ever holds one, so it can only be inserted.
fn former<Old: Reflected>(name: &'static str, is_resource: bool, insert: Insert) -> Listing {
    let form = Form::of::<Old>()?;
    let listed = Listed { name, is_former: true, ..listed::<Old>(Access::Hidden, is_resource, &form) };
    Ok((listed, Column { form, id: |_| None, get: |_, _| None, change: |_, _, _| None, insert, clear: |_, _| {} }))
}
