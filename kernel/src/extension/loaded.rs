//! What a kernel has loaded, for a tool that reads scripts without running them.

use std::any::TypeId;
use std::sync::Arc;

use rekindle_sorted::{SortedMap, SortedSet};
use rekindle_vm::{Engine, Type};

use super::tools::idle_declaration;
use super::{Backstage, FunctionInfo, SourceFile};
pub use crate::content::{Field, Shape};
use crate::ecs::Access;
use crate::pack::{Name, PackId};
use crate::reload::{BuildContext, Generation, Target};
use crate::{Diagnostic, api, event};

/// One moment's packs and declarations. Taking it copies no pack and no file, and it can go to any thread.
#[derive(Clone)]
pub struct Loaded {
    context: Arc<BuildContext>,
    generation: Arc<Generation>,
    heard_by_host: Vec<Name>,
    /// The names of all actions.
    pub actions: Vec<String>,
}

/// An enabled pack.
pub struct LoadedPack<'a> {
    /// As its manifest gives it.
    pub id: &'a PackId,
    /// From the project's root.
    pub folder: &'a Arc<str>,
    /// It has loaded.
    pub is_running: bool,
    /// `None` if its manifest cannot be used.
    pub dependencies: Option<Vec<PackId>>,
    /// Those that it asks for. `None` if its manifest cannot be used.
    pub permissions: Option<Vec<String>>,
    /// By the name that an `import` gives.
    pub scripts: &'a SortedMap<String, Arc<SourceFile>>,
}

/// A kind, with the fields that packs have added.
pub struct LoadedKind<'a> {
    /// In full.
    pub name: &'a Name,
    /// Its own first.
    pub fields: Vec<&'a Field>,
    /// A definition may have further fields.
    pub is_open: bool,
    /// Each with its payload, if that is declared.
    pub handlers: Vec<(&'a str, Option<&'a Shape>)>,
    /// The host has declared it, and no pack.
    pub is_the_hosts: bool,
    /// Of its definitions, in load order.
    pub ids: Vec<Name>,
}

/// A component or a resource that packs know of.
pub struct LoadedComponent {
    /// Its name, what it holds, and its documentation.
    pub field: Field,
    /// Packs may change it.
    pub is_writable: bool,
    /// It is no component.
    pub is_resource: bool,
}

impl Backstage<'_> {
    /// What is loaded now.
    pub fn loaded(self) -> Loaded {
        Loaded {
            context: self.0.context.clone(),
            generation: self.0.generation(),
            heard_by_host: self.0.host.subscribers.keys().cloned().collect(),
            actions: self.0.actions().into_iter().map(|action| action.name).collect(),
        }
    }

    /// Warns of files whose declarations never run, and of flaws in translations. `passed` has the
    /// variables that scripts give to `tr`, by `pack:key`.
    pub fn check_files(self, passed: &SortedMap<String, SortedSet<String>>) -> Vec<Diagnostic> {
        let (loaded, mut problems) = (self.loaded(), Vec::new());
        for pack in loaded.packs() {
            problems
                .extend(pack.scripts.iter().filter_map(|(name, file)| idle_declaration(self.0, pack.id, name, file)));
        }
        let is_installed = |id: &str| loaded.folders().any(|(_, known)| *known == *id);
        problems.extend(loaded.generation.preferences.texts.check_files(is_installed, passed));
        problems
    }
}

/// What there is.
impl Loaded {
    /// What compiles the scripts.
    pub fn engine(&self) -> Arc<Engine> {
        self.context.compiler.engine.clone()
    }

    /// Whether the host has asked for [`deterministic`](crate::Builder::deterministic).
    pub fn is_deterministic(&self) -> bool {
        self.context.declared.deterministic
    }

    /// In load order.
    pub fn packs(&self) -> impl Iterator<Item = LoadedPack<'_>> {
        let generation = &self.generation;
        generation.plan.order.iter().filter_map(|id| {
            let (source, manifest) = (generation.source_of(id)?, generation.plan.packs[id].manifest.as_ref().ok());
            let dependencies = manifest.map(|manifest| manifest.dependencies.keys().cloned().collect());
            let is_running = generation.packs.contains_key(id);
            let permissions = manifest.map(|manifest| manifest.permissions.clone());
            Some(LoadedPack {
                id,
                folder: &source.folder,
                is_running,
                dependencies,
                permissions,
                scripts: &source.scripts,
            })
        })
    }

    /// Each with the id of its pack, which may be disabled.
    pub fn folders(&self) -> impl Iterator<Item = (Arc<str>, PackId)> {
        self.generation.plan.folders.iter().map(|(folder, candidate)| (folder.clone(), candidate.id.clone()))
    }

    /// The kernel's, and then the host's.
    pub fn functions(&self) -> impl Iterator<Item = FunctionInfo> {
        FunctionInfo::all(&self.context.declared)
    }

    /// Those that the host has described, as scripts get them.
    pub fn types(&self) -> impl Iterator<Item = (&Name, Shape)> {
        self.context.declared.types.iter().map(|(name, entry)| (name, (entry.written)()))
    }

    /// That of what `on` gives.
    pub fn handle_type(&self) -> TypeId {
        TypeId::of::<event::Handle>()
    }

    /// That of an entity. `None` if the host has none.
    pub fn entity_type(&self) -> Option<TypeId> {
        self.context.declared.ecs.as_ref().map(|_| TypeId::of::<rekindle_vm::Entity>())
    }

    /// The host's components and resources, and then the packs' components in load order.
    pub fn components(&self) -> impl Iterator<Item = LoadedComponent> {
        let listed = self.context.declared.ecs.iter().flat_map(|adapter| &adapter.listed);
        let listed = listed.filter(|it| it.access != Access::Hidden && !it.is_former).map(|it| LoadedComponent {
            field: Field::of_a_component(it.name, &it.shape, &it.about),
            is_writable: it.access == Access::Write,
            is_resource: it.is_resource,
        });
        listed.chain(self.generation.in_order().flat_map(|pack| &pack.content.components).map(|(name, it)| {
            LoadedComponent {
                field: Field::of_a_component(name, &it.shape, &it.about),
                is_writable: true,
                is_resource: false,
            }
        }))
    }

    /// That of what `store::of` gives.
    pub fn store_type(&self) -> Type {
        api::store_type()
    }

    /// The host's, and then the packs' in load order.
    pub fn kinds(&self) -> impl Iterator<Item = LoadedKind<'_>> {
        let packs = Vec::from_iter(self.generation.in_order());
        let of_packs = self.generation.in_order().flat_map(|pack| pack.content.kinds.keys());
        self.context.declared.kinds.keys().chain(of_packs).filter_map(move |name| {
            let kind = self.generation.kind(&self.context, name)?;
            let payload = |handler| kind.payloads.get(handler).map(|payload| &payload.shape);
            Some(LoadedKind {
                name,
                fields: kind.shape.fields().iter().chain(&kind.extensions).collect(),
                is_open: !matches!(kind.shape, Shape::Record(_)),
                handlers: kind.handlers.iter().map(|handler| (handler.as_str(), payload(handler))).collect(),
                is_the_hosts: kind.is_the_hosts(),
                ids: packs.iter().flat_map(|pack| pack.content.of_kind(name)).map(|it| it.id.clone()).collect(),
            })
        })
    }

    /// Those that the kernel raises.
    pub fn kernel_events(&self) -> impl Iterator<Item = &'static str> {
        event::KERNEL.into_iter()
    }

    /// Each with its documentation, and its payload as scripts get it.
    pub fn host_events(&self) -> impl Iterator<Item = (&Name, &str, Shape)> {
        self.context.declared.events.iter().map(|(name, entry)| (name, &*entry.about, (entry.written)()))
    }

    /// Those that running packs have declared, each with its payload.
    pub fn pack_events(&self) -> impl Iterator<Item = (&Name, &Shape)> {
        self.generation.in_order().flat_map(|pack| &pack.content.events).map(|(name, payload)| (name, &payload.shape))
    }

    /// The events that the host listens to, or a pack since it loaded.
    pub fn heard(&self) -> impl Iterator<Item = &Name> {
        self.generation.in_order().flat_map(|pack| pack.registered.subscriptions.keys()).chain(&self.heard_by_host)
    }

    /// The full names of the running packs' settings.
    pub fn settings(&self) -> impl Iterator<Item = &Name> {
        self.generation.in_order().flat_map(|pack| pack.settings.keys())
    }
}

/// The checks that a running script meets.
impl Loaded {
    /// Whether a name has the form `pack:name`.
    pub fn is_pack_event(name: &str) -> bool {
        event::is_pack_event(name)
    }

    /// A key as the kernel spells it, or why there is no such key.
    pub fn key_name(written: &str) -> Result<String, String> {
        event::key_name(written)
    }

    /// The other names that an event has, since its pack was renamed.
    pub fn synonyms(&self, event: &str) -> Vec<String> {
        self.generation.plan.synonyms(event)
    }

    /// Whether `id` has been renamed to one that exists.
    pub fn is_former_id(&self, kind: &str, id: &str) -> bool {
        self.generation.renamed(kind, id).is_some_and(|id| self.generation.plain(kind, &id).is_some())
    }

    /// The pack, if it names one, and the file that an `import` in a file of the pack `from` asks for.
    pub fn import<'a>(&self, from: Option<&str>, written: &'a str) -> Result<(Option<&'a str>, &'a str), String> {
        let target = Target::parse(written)?;
        if let Some(manifest) = from.and_then(|id| self.generation.plan.packs.get(id)?.manifest.as_ref().ok()) {
            target.pack_from(manifest)?;
        }
        Ok((target.pack, target.name))
    }

    /// Says why `tr` would fail. `variables` are those that it is given, if they are known.
    pub fn check_text(&self, pack: &str, key: &str, variables: Option<&[String]>) -> Result<(), String> {
        self.generation.preferences.texts.check_call(pack, key, variables)
    }

    /// Says why a pack has no file at `path`.
    pub fn check_file(&self, pack: &str, path: &str) -> Result<(), String> {
        self.generation.source_of(pack).map_or(Ok(()), |source| source.file(path).map(drop))
    }

    /// Says why a pack's file cannot be read as text, or as data.
    pub fn check_contents(&self, pack: &str, path: &str, is_data: bool) -> Result<(), String> {
        let Some(file) = self.generation.source_of(pack).and_then(|source| source.file(path).ok()) else {
            return Ok(());
        };
        let text = file.text(self.context.declared.budgets.file_size);
        let read = if is_data { crate::data::read(&text).map(drop) } else { text.text().map(drop) };
        read.map_err(|problem| crate::data::with_its_place(&problem))
    }
}
