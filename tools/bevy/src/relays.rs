//! What systems have left for the packs: messages, and commands that need them.

use bevy_ecs::message::{MessageCursor, Messages};
use bevy_ecs::prelude::*;
use rekindle::Packs;
use serde::Serialize;

type Errand = Box<dyn FnOnce(&mut World, Packs<World>) -> Result + Send + Sync>;

/// Each passes on the new messages of one type.
#[derive(Resource, Clone, Default)]
pub(crate) struct Relays(pub Vec<fn(&mut World, Packs<World>)>);

/// It is in the world, since each headless test has messages of its own. `IS_INPUT` tells two readers of one type apart.
#[derive(Resource)]
struct Cursor<M: Message, const IS_INPUT: bool>(MessageCursor<M>);

#[derive(Resource, Default)]
struct Errands(Vec<Errand>);

/// A command for a system that needs the packs: to spawn a definition, read one, ask an event or call a handler.
/// It works in fixed schedules and in headless tests, where there is no [`Rekindle`](crate::Rekindle).
///
/// It runs when messages next reach the packs, after those. Its error is logged.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # struct Enemy;
/// fn ambush(mut commands: Commands) {
///     commands.queue(rekindle_bevy::with_packs(|world, packs| {
///         packs.create_entity::<Enemy>(world, "base:grub")?;
///         Ok(())
///     }));
/// }
/// ```
pub fn with_packs(
    run: impl FnOnce(&mut World, Packs<World>) -> Result + Send + Sync + 'static,
) -> impl Command<Out = ()> {
    move |world: &mut World| world.get_resource_or_init::<Errands>().0.push(Box::new(run))
}

pub(crate) fn pass_on(world: &mut World, packs: Packs<World>) {
    for relay in world.get_resource::<Relays>().cloned().unwrap_or_default().0 {
        relay(world, packs);
    }
    for errand in world.get_resource_mut::<Errands>().map(|mut it| std::mem::take(&mut it.0)).unwrap_or_default() {
        errand(world, packs).unwrap_or_else(|error| log::error!("a command with the packs has failed: {error}"));
    }
}

pub(crate) fn relay<M: Message + Clone + Serialize, const IS_INPUT: bool>(world: &mut World, packs: Packs<World>) {
    let mut cursor = world.get_resource::<Cursor<M, IS_INPUT>>().map(|it| it.0.clone()).unwrap_or_default();
    let new = world.get_resource::<Messages<M>>().map(|messages| Vec::from_iter(cursor.read(messages).cloned()));
    let Some(new) = new.filter(|new| !new.is_empty()) else { return };
    world.insert_resource(Cursor::<M, IS_INPUT>(cursor));
    for message in new {
        let passed = if IS_INPUT { packs.input(world, message) } else { packs.emit(world, &message) };
        passed.unwrap_or_else(|error| log::error!("a message did not reach the packs: {error}"));
    }
}
