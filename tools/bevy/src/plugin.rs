//! The plugin: all that a game declares, for its app and for its headless tests alike.

use std::sync::Arc;
use std::time::Duration;

use bevy_app::{App, Plugin};
use bevy_ecs::component::Mutable;
use bevy_ecs::message::Messages;
use bevy_ecs::prelude::*;
use parking_lot::Mutex;
use rekindle::{Builder, Packs};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::adapter::Columns;
use crate::listing::{self, Changes, Listing};
use crate::relays::{Relays, relay};
use crate::{Access, Announcement, GameEntities, Reflected, Reloaded, frame, schedules};

/// Adds something to an app: to the real one, and to that of each headless test.
type Equip = Arc<dyn Fn(&mut App) + Send + Sync>;

/// Builds a kernel, and runs it in each frame. When the app exits, the open world is saved and closed.
///
/// On macOS, *Quit* ends an app without another frame, so there is no `world.left`. The packs' state is saved all the
/// same, but the game's own has to be taken during a frame. So the world is also saved whenever Cmd goes down, ahead
/// of Cmd+Q; after the menu's *Quit*, the game's own state is as of the last autosave.
///
/// Without `Time`, or while it is paused, no time passes for packs, and reloads go on.
///
/// Adding it panics if the kernel cannot be built: a declaration is wrong, or there is no `packs`
/// folder. A broken pack is only reported.
#[must_use]
pub struct RekindlePlugin(Mutex<Option<Parts>>);

struct Parts {
    builder: Builder<World>,
    equipment: Vec<Equip>,
    listings: Vec<Listing>,
    is_fixed: bool,
}

const HAS_ITS_PARTS: &str = "only adding the plugin takes its parts";

/// Starting.
impl RekindlePlugin {
    /// For the packs, kinds and functions that `builder` has been given.
    pub fn new(builder: Builder<World>) -> Self {
        let parts = Parts { builder, equipment: Vec::new(), listings: Vec::new(), is_fixed: false };
        Self(Mutex::new(Some(parts))).rules(|app| {
            app.init_resource::<GameEntities>().init_resource::<Relays>();
            app.add_message::<Announcement>().add_message::<Reloaded>();
        })
    }

    /// Adds the game's own systems, to the app and to the world of each [headless](Self::headless) test.
    /// Leave out what draws, plays sounds or reads devices.
    pub fn rules(self, add: impl Fn(&mut App) + Send + Sync + 'static) -> Self {
        self.change(|parts| parts.equipment.push(Arc::new(add)))
    }

    /// Has packs tick with `FixedUpdate`, whose timestep becomes `step`. Rewinds and replays then run Bevy's
    /// fixed schedules too, and tests go by that step.
    ///
    /// The kernel is running those schedules, so their systems cannot have [`Rekindle`](crate::Rekindle). They use
    /// [`with_packs`](crate::with_packs).
    pub fn fixed(self, step: Duration) -> Self {
        let plugin = self.change(|parts| parts.is_fixed = true).declare(|builder| builder.tick_length(step));
        plugin.rules(move |app| schedules::take_over_fixed_schedules(app, step))
    }

    /// Makes worlds for a harness, in which time passing runs the app's schedules. Each has Bevy's `TimePlugin`,
    /// and the rules, messages and resources that this plugin has been given so far.
    pub fn headless(&self) -> impl Fn() -> World + Send + Sync + use<> {
        let equipment = self.0.lock().as_ref().expect(HAS_ITS_PARTS).equipment.clone();
        move || schedules::headless(|app| equipment.iter().for_each(|equip| equip(app)))
    }

    /// Attaches a harness. Give that [`headless`](Self::headless) for its fresh worlds.
    #[cfg(feature = "dev")]
    pub fn with_harness(self, harness: rekindle_harness::Harness<World>) -> Self {
        self.declare(|builder| harness.attach(builder))
    }

    /// The builder with all that the plugin has declared on it, for headless tests and tools.
    pub fn into_builder(self) -> Builder<World> {
        let Parts { builder, listings, .. } = self.0.into_inner().expect(HAS_ITS_PARTS);
        complete(builder, listings)
    }

    fn change(mut self, change: impl FnOnce(&mut Parts)) -> Self {
        change(self.0.get_mut().as_mut().expect(HAS_ITS_PARTS));
        self
    }

    fn declare(self, declare: impl FnOnce(Builder<World>) -> Builder<World>) -> Self {
        Self(Mutex::new(self.0.into_inner().map(|parts| Parts { builder: declare(parts.builder), ..parts })))
    }
}

/// Components and resources.
impl RekindlePlugin {
    /// Lists a component. On each [`GameEntity`](crate::GameEntity) it is saved and wound back, and packs reach it
    /// as far as `access` says, by the name of its type.
    ///
    /// With `#[reflect(Default)]` on it, packs and older saves may leave fields out. Change detection fires only
    /// when a pack has really changed a value. A saved component that is no longer listed is kept as it is.
    pub fn component<C: Component<Mutability: Changes<C>> + Reflected>(self, access: Access) -> Self {
        self.change(|parts| parts.listings.push(listing::component::<C>(access)))
    }

    /// Lists a resource, likewise. It belongs to the world, and each new one starts with its default.
    pub fn resource<R: Resource<Mutability = Mutable> + FromWorld + Reflected>(self, access: Access) -> Self {
        let plugin = self.change(|parts| parts.listings.push(listing::resource::<R>(access)));
        plugin.rules(|app| _ = app.init_resource::<R>())
    }

    /// For saves of an earlier release of the game. Where one has a component `name` that is no longer listed, or
    /// that does not fit today's type, and that fits `Old`, its entity gets what `convert` makes of that.
    pub fn former_component<Old: Reflected, New: Bundle>(self, name: &'static str, convert: fn(Old) -> New) -> Self {
        self.change(|parts| parts.listings.push(listing::former_component(name, convert)))
    }

    /// As [`former_component`](Self::former_component), for a resource.
    pub fn former_resource<Old: Reflected, New: Resource>(self, name: &'static str, convert: fn(Old) -> New) -> Self {
        self.change(|parts| parts.listings.push(listing::former_resource(name, convert)))
    }
}

/// Messages.
impl RekindlePlugin {
    /// Declares the event `name`, and raises it for each message `M`, in the frame it was written in.
    pub fn to_packs<M: Message + Clone + Serialize + JsonSchema>(self, name: &str) -> Self {
        self.declare(|builder| builder.event::<M>(name)).relay::<M, false>()
    }

    /// Declares the [input](Builder::input) `name`, and passes each message `M` through as one, in the frame it was
    /// written in. What `apply` does can then be rewound, recorded and replayed.
    pub fn input<M: Message + Clone + Serialize + DeserializeOwned>(
        self,
        name: &str,
        apply: impl Fn(&mut World, Packs<World>, M) + Send + Sync + 'static,
    ) -> Self {
        self.declare(|builder| builder.input(name, apply)).relay::<M, true>()
    }

    fn relay<M: Message + Clone + Serialize, const IS_INPUT: bool>(self) -> Self {
        self.rules(|app| app.add_message::<M>().world_mut().resource_mut::<Relays>().0.push(relay::<M, IS_INPUT>))
    }

    /// Writes a message `M` for each pack event `name`, from its payload. Systems in `Update` read it
    /// in the next frame.
    pub fn to_systems<M: Message + DeserializeOwned>(self, name: &str) -> Self {
        // A test may have been given a bare world, which has no place for the message.
        let write = |world: &mut World, _: Packs<World>, message: M| {
            if let Some(mut messages) = world.get_resource_mut::<Messages<M>>() {
                messages.write(message);
            }
        };
        self.declare(|builder| builder.on(name, write)).rules(|app| _ = app.add_message::<M>())
    }
}

fn complete(builder: Builder<World>, listings: Vec<Listing>) -> Builder<World> {
    let builder = builder.on_tick(schedules::tick).on_reload(|world: &mut World, _packs, reload| {
        #[cfg(feature = "assets")]
        crate::assets::follow(world, _packs);
        if let Some(mut messages) = world.get_resource_mut::<Messages<Reloaded>>() {
            messages.write(Reloaded(reload.clone()));
        }
    });
    if listings.is_empty() {
        return builder;
    }
    let mut columns = Vec::new();
    let listed = Vec::from_iter(listings.into_iter().map(|listing| {
        let (listed, column) = listing?;
        columns.push(column);
        Ok(listed)
    }));
    builder.ecs(listed, Columns(columns))
}

impl Plugin for RekindlePlugin {
    fn build(&self, app: &mut App) {
        let Some(Parts { builder, equipment, listings, is_fixed }) = self.0.lock().take() else { return };
        let kernel =
            complete(builder, listings).build().unwrap_or_else(|error| panic!("Rekindle cannot start: {error}"));
        #[cfg(feature = "assets")]
        crate::assets::follow(app.world(), kernel.packs());
        frame::install(app, kernel, is_fixed);
        equipment.iter().for_each(|equip| equip(app));
    }
}

impl std::fmt::Debug for RekindlePlugin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RekindlePlugin").finish_non_exhaustive()
    }
}
