//! The systems that attend to the kernel in each frame of a real app.

use bevy_app::{App, AppExit, Last, OnAppExitSystems, PostUpdate};
use bevy_ecs::message::Messages;
use bevy_ecs::prelude::{IntoScheduleConfigs, World};
use bevy_time::Time;
use parking_lot::Mutex;
use rekindle::Kernel;

use crate::keys::Keyboard;
use crate::{Announcement, Rekindle, RekindleSystems, relays};

/// With `is_fixed`, the packs' clock moves on elsewhere.
pub(crate) fn install(app: &mut App, kernel: Kernel<World>, is_fixed: bool) {
    let mut keyboard = Keyboard::default();
    let frame = move |world: &mut World| {
        Rekindle::scope(world, |kernel, world| frame(kernel, world, &mut keyboard, is_fixed));
    };
    app.insert_resource(Rekindle(Mutex::new(kernel)))
        .add_systems(PostUpdate, frame.in_set(RekindleSystems))
        .add_systems(Last, close_on_exit.in_set(OnAppExitSystems));
}

fn frame(kernel: &mut Kernel<World>, world: &mut World, keyboard: &mut Keyboard, is_fixed: bool) {
    if is_fixed {
        // A key may have old ticks played again, which must not find this frame's messages.
        relays::pass_on(world, kernel.packs());
    }
    let presses = keyboard.just_pressed(world);
    for names in presses.keys {
        for name in names {
            if kernel.press(world, &name) {
                break;
            }
        }
    }
    relays::pass_on(world, kernel.packs());
    match world.get_resource::<Time>().map(Time::delta).filter(|dt| !dt.is_zero() && !is_fixed) {
        Some(dt) => kernel.update(world, dt),
        None => kernel.idle(world),
    }
    for text in kernel.take_announcements() {
        world.write_message(Announcement(text));
    }
    // Cmd+Q ends the app without another frame, and Bevy hears of the Cmd alone.
    if presses.has_super {
        match kernel.save(world) {
            Ok(()) | Err(rekindle::Error::NoWorld) => {}
            Err(error) => log::error!("the world was not saved: {error}"),
        }
    }
}

fn close_on_exit(world: &mut World) {
    if world.get_resource::<Messages<AppExit>>().is_some_and(|exits| !exits.is_empty())
        && let Some(Err(error)) = Rekindle::scope(world, |kernel, world| kernel.close_world(world))
    {
        log::error!("the world was not saved: {error}");
    }
}
