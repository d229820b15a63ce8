//! The app's schedules inside the kernel's tick.
//!
//! Whatever plays a game again, be it a test, a rewind or a replay, only tells the kernel to tick. So with a
//! fixed step it is the kernel that runs Bevy's fixed schedules, and Bevy's fixed loop only runs the kernel.
//! A headless world has no app around it, and there the kernel runs the schedules of a frame too.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

use bevy_app::{App, FixedMainScheduleOrder, MainScheduleOrder, PreStartup, RunFixedMainLoop};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use bevy_time::{Fixed, Time, TimePlugin, TimeUpdateStrategy};
use rekindle::Packs;

use crate::{Rekindle, relays};

/// The fixed schedules, once the kernel has taken them over.
#[derive(Resource, Clone)]
struct FixedSchedules(Vec<InternedScheduleLabel>);

/// What Bevy's fixed loop runs in their place.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct KernelTick;

#[derive(Resource)]
struct Headless;

pub(crate) fn take_over_fixed_schedules(app: &mut App, step: Duration) {
    // By then, every plugin has added its own.
    let take_over = move |world: &mut World| {
        let own =
            std::mem::replace(&mut world.resource_mut::<FixedMainScheduleOrder>().labels, vec![KernelTick.intern()]);
        world.insert_resource(FixedSchedules(own));
        world.get_resource_or_init::<Time<Fixed>>().set_timestep(step);
    };
    app.add_systems(PreStartup, take_over).add_systems(KernelTick, tick_the_kernel);
}

fn tick_the_kernel(world: &mut World) {
    Rekindle::scope(world, |kernel, world| {
        // These have come from outside the tick, so they are inputs of their own.
        relays::pass_on(world, kernel.packs());
        kernel.update(world, world.resource::<Time<Fixed>>().delta());
    });
}

/// The world of an app with `TimePlugin` and whatever `equip` adds, after its first frame. No time has passed in that.
pub(crate) fn headless(equip: impl FnOnce(&mut App)) -> World {
    let mut app = App::new();
    app.add_plugins(TimePlugin)
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::ZERO))
        .insert_resource(Headless);
    equip(&mut app);
    app.finish();
    app.cleanup();
    app.update();
    std::mem::take(app.world_mut())
}

/// The host's part of each of the kernel's ticks.
pub(crate) fn tick(world: &mut World, packs: Packs<World>, dt: Duration) {
    if !world.contains_resource::<Headless>() {
        return run_fixed_schedules(world, packs, dt);
    }
    world.insert_resource(TimeUpdateStrategy::ManualDuration(dt));
    for label in world.resource::<MainScheduleOrder>().labels.clone() {
        run(world, label);
        if label == RunFixedMainLoop.intern() {
            run_fixed_schedules(world, packs, dt);
        }
    }
    relays::pass_on(world, packs);
    world.clear_trackers();
}

fn run_fixed_schedules(world: &mut World, packs: Packs<World>, dt: Duration) {
    let Some(FixedSchedules(labels)) = world.get_resource().cloned() else { return };
    // Systems get the world's own clock, which is saved and wound back.
    let mut time = Time::<()>::default();
    time.advance_to(packs.world_time().saturating_sub(dt));
    time.advance_by(dt);
    let outside = std::mem::replace(&mut *world.get_resource_or_init::<Time>(), time);
    for label in labels {
        run(world, label);
        relays::pass_on(world, packs);
    }
    world.insert_resource(outside);
}

/// The kernel reports a system's panic, and goes on. So the schedule must not be lost over that.
pub(crate) fn run(world: &mut World, label: impl ScheduleLabel) {
    let run = |world: &mut World, schedule: &mut Schedule| catch_unwind(AssertUnwindSafe(|| schedule.run(world)));
    if let Ok(Err(panic)) = world.try_schedule_scope(label, run) {
        resume_unwind(panic);
    }
}
