//! The plugin, and the system that runs the kernel each frame.

use bevy_app::{App, AppExit, Last, OnAppExitSystems, Plugin, PostUpdate};
use bevy_ecs::message::{MessageCursor, Messages};
use bevy_ecs::prelude::{IntoScheduleConfigs, Message, World};
use bevy_time::Time;
use parking_lot::Mutex;
use rekindle::{Builder, Kernel};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::keys::Keyboard;
use crate::{Announcement, Rekindle, RekindleSystems, Reloaded};

/// Raises an event, or applies an input, for each new message of one type.
type Relay = Box<dyn FnMut(&Kernel<World>, &mut World) + Send + Sync>;

/// Builds a kernel, and runs it in each frame. When the app exits, the open world is saved and closed.
///
/// Adding it panics if the kernel cannot be built: a declaration is wrong, or there is no `packs`
/// folder. A broken pack is only reported.
#[must_use]
pub struct RekindlePlugin(Mutex<Option<Parts>>);

struct Parts {
    builder: Builder<World>,
    messages: Vec<fn(&mut App)>,
    relays: Vec<Relay>,
}

impl RekindlePlugin {
    /// For the packs, kinds and functions that `builder` has been given.
    pub fn new(builder: Builder<World>) -> Self {
        Self(Mutex::new(Some(Parts { builder, messages: Vec::new(), relays: Vec::new() })))
    }

    /// Declares the event `name`, and raises it for each message `M`, in the frame it was written in.
    pub fn to_packs<M: Message + Clone + Serialize + JsonSchema>(self, name: &str) -> Self {
        self.relay(|builder| builder.event::<M>(name), |kernel, world, message: M| kernel.emit(world, &message))
    }

    /// Declares the [input](Builder::input) `name`, and passes each message `M` through as one, in the frame it was
    /// written in. What `apply` does can then be rewound, recorded and replayed.
    pub fn input<M: Message + Clone + Serialize + DeserializeOwned>(
        self,
        name: &str,
        apply: impl Fn(&mut World, rekindle::Packs<World>, M) + Send + Sync + 'static,
    ) -> Self {
        self.relay(
            |builder| builder.input(name, apply),
            |kernel, world, message: M| kernel.packs().input(world, message),
        )
    }

    fn relay<M: Message + Clone>(
        self,
        declare: impl FnOnce(Builder<World>) -> Builder<World>,
        pass_on: fn(&Kernel<World>, &mut World, M) -> Result<(), rekindle::Error>,
    ) -> Self {
        let mut cursor = MessageCursor::<M>::default();
        let relay = move |kernel: &Kernel<World>, world: &mut World| {
            let new =
                world.get_resource::<Messages<M>>().map(|messages| Vec::from_iter(cursor.read(messages).cloned()));
            for message in new.unwrap_or_default() {
                pass_on(kernel, world, message)
                    .unwrap_or_else(|error| log::error!("a message did not reach the packs: {error}"));
            }
        };
        self.change(|mut parts| {
            parts.messages.push(|app| _ = app.add_message::<M>());
            parts.relays.push(Box::new(relay));
            Parts { builder: declare(parts.builder), ..parts }
        })
    }

    /// Writes a message `M` for each pack event `name`, from its payload. Systems in `Update` read it
    /// in the next frame.
    pub fn to_systems<M: Message + DeserializeOwned>(self, name: &str) -> Self {
        // The world of a headless test has no systems, and so no place for the message.
        let write = |world: &mut World, _: rekindle::Packs<World>, message: M| {
            if let Some(mut messages) = world.get_resource_mut::<Messages<M>>() {
                messages.write(message);
            }
        };
        self.change(|mut parts| {
            parts.messages.push(|app| _ = app.add_message::<M>());
            Parts { builder: parts.builder.on(name, write), ..parts }
        })
    }

    /// Attaches a harness. Its fresh worlds need whatever resources the host's functions use.
    #[cfg(feature = "dev")]
    pub fn with_harness(self, harness: rekindle_harness::Harness<World>) -> Self {
        self.change(|parts| Parts { builder: harness.attach(parts.builder), ..parts })
    }

    /// The builder with all that the plugin has declared on it, for headless tests and tools.
    pub fn into_builder(self) -> Builder<World> {
        self.0.into_inner().expect("only adding the plugin takes its parts").builder
    }

    fn change(self, change: impl FnOnce(Parts) -> Parts) -> Self {
        Self(Mutex::new(self.0.into_inner().map(change)))
    }
}

impl Plugin for RekindlePlugin {
    fn build(&self, app: &mut App) {
        let Some(Parts { builder, messages, mut relays }) = self.0.lock().take() else { return };
        let builder = builder.on_reload(|world: &mut World, _, reload| {
            world.write_message(Reloaded(reload.clone()));
        });
        let kernel = builder.build().unwrap_or_else(|error| panic!("Rekindle cannot start: {error}"));
        messages.into_iter().for_each(|add| add(app));
        let mut keyboard = Keyboard::default();
        let frame = move |world: &mut World| {
            Rekindle::scope(world, |kernel, world| frame(kernel, world, &mut keyboard, &mut relays));
        };
        app.insert_resource(Rekindle(Mutex::new(kernel)))
            .add_message::<Announcement>()
            .add_message::<Reloaded>()
            .add_systems(PostUpdate, frame.in_set(RekindleSystems))
            .add_systems(Last, close_on_exit.in_set(OnAppExitSystems));
    }
}

fn frame(kernel: &mut Kernel<World>, world: &mut World, keyboard: &mut Keyboard, relays: &mut [Relay]) {
    let presses = keyboard.just_pressed(world);
    for names in presses.keys {
        for name in names {
            if kernel.press(world, &name) {
                break;
            }
        }
    }
    relays.iter_mut().for_each(|relay| relay(kernel, world));
    match world.get_resource::<Time>().map(Time::delta).filter(|dt| !dt.is_zero()) {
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

impl std::fmt::Debug for RekindlePlugin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RekindlePlugin").finish_non_exhaustive()
    }
}
