//! The host's entities in snapshots and in saves.

use std::any::Any;
use std::sync::Arc;

use rekindle_sorted::SortedMap;
use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Digest, Outcome};

use crate::ecs::{SavedScene, Scene};
use crate::runtime::{Runtime, with_host};
use crate::store::{FieldVisitor, HostState, World};
use crate::{Diagnostic, Error, Notice};

/// Copying this many bytes of a scene counts as a step.
const BYTES_A_STEP: usize = 2;

fn unreadable(why: String) -> Error {
    let help = "the save is untouched; in the host, give a new field a default, or list the type that was saved as a former one";
    Error::Unreadable(
        Diagnostic::error(with_help(format!("the entities in this save do not fit the host: {why}"), help)).into(),
    )
}

impl Runtime {
    /// `None` if the host has no ECS.
    pub fn scene(&self, host: &dyn Any) -> Option<Arc<Scene>> {
        self.declared().ecs.as_ref().map(|adapter| Scene::of(adapter, host).into())
    }

    pub fn put_scene_back(&self, scene: &Scene) -> Result<(), String> {
        self.declared().ecs.as_ref().map_or(Ok(()), |adapter| with_host(|host| scene.put_back(adapter, host)).flatten())
    }

    /// Has a script pay for the copy that its `atomically` has taken, which is inside `outer` others.
    pub fn pay_for_scene(&self, scene: &Scene, outer: usize) -> Outcome<()> {
        let size = scene.size();
        if size.saturating_mul(outer) > self.budgets().memory {
            let help = "each of them holds a copy of the entities, so call it once, around all that belongs together";
            return Err(self.meter.stop(with_help("too many calls of `atomically` are inside one another", help)));
        }
        self.meter.work(size / BYTES_A_STEP)
    }

    pub fn visit_scene(&self, scene: &Scene, visit: FieldVisitor) {
        let declared = self.declared();
        declared.ecs.iter().for_each(|adapter| scene.visit_fields(adapter, &declared.host_types, visit));
    }

    pub fn digest_of_scene(&self, scene: &Scene) -> u64 {
        let mut hash = 0;
        self.visit_scene(scene, &mut |_, field, _| hash = Digest::mix(hash, field));
        hash
    }

    /// `None` if the host has no ECS.
    pub fn capture_entities(&self) -> Result<Option<HostState>, Error> {
        let declared = self.declared();
        let Some(adapter) = &declared.ecs else { return Ok(None) };
        let saved = with_host(|host| SavedScene::of(Scene::of(adapter, host), adapter, &declared.host_types)).flatten();
        saved
            .map(|saved| Some(HostState::of(saved, 1)))
            .map_err(|why| Error::Save(format!("cannot save the entities: {why}")))
    }

    /// Names each component of a pack's that has been saved under another declaration, once.
    fn warn_of_misfits(&self, scene: &Scene) {
        let (generation, mut found) = (self.generation(), SortedMap::new());
        for (id, name, value) in scene.components_of_packs() {
            if let Some((_, declared)) = generation.component(name).filter(|_| !found.contains_key(name))
                && let Err(why) = declared.shape.fit((name, value), self, None)
            {
                found.insert(name, super::parts::misfit(id, &why));
            }
        }
        for (name, message) in found {
            let pack = name.split_once(':').map_or("", |(pack, _)| pack);
            self.notify(Notice::Problem(Diagnostic::warning(message).in_pack(pack)));
        }
    }

    /// Gives the host the entities that `world` holds, or none. If they do not fit, it is left as it was.
    pub fn restore_entities(&self, world: Option<&Arc<World>>) -> Result<(), Error> {
        let declared = self.declared();
        let Some(adapter) = &declared.ecs else { return Ok(()) };
        let saved =
            world.and_then(|world| Some(world.read_host::<SavedScene>(&world.record().entities?))).transpose()?;
        let read = |saved: SavedScene| saved.read(adapter, &declared.host_types, (self, &self.generation().plan));
        let scene = saved.map(read).transpose().map_err(unreadable)?;
        let restored = with_host(|host| {
            let strays = adapter.ecs.roster_mut(host).len();
            adapter.empty(host);
            match &scene {
                Some(scene) => scene.put_back(adapter, host).inspect_err(|_| adapter.empty(host))?,
                None if world.is_some() => adapter.ecs.begin_world(host),
                None => {}
            }
            Ok(strays)
        });
        let strays = restored.flatten().map_err(unreadable)?;
        scene.iter().for_each(|scene| self.warn_of_misfits(scene));
        if strays > 0 && world.is_some() {
            let message = format!("opening the world has removed the game's entities from before it, {strays} in all");
            let help = "they belong to a world, so spawn them when a new one begins, or later";
            self.notify(Notice::Problem(Diagnostic::warning(with_help(message, help))));
        }
        Ok(())
    }
}
