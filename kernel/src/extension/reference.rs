//! All that packs can use, for people and for tools.

use serde::Serialize;

use super::Backstage;
use super::loaded::LoadedComponent;
use crate::api;
use crate::content::{Catalog, Field, Kind, Payload, Shape};
use crate::declared::{Declared, EventEntry, FunctionEntry};
use crate::reload::Pack;

/// All that packs can use in this host.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Reference {
    /// The kernel's, and then the host's.
    pub functions: Vec<FunctionInfo>,
    /// The host's, and then those of the running packs.
    pub kinds: Vec<ShapeInfo>,
    /// The host's, and then those that the running packs have declared.
    pub events: Vec<ShapeInfo>,
    /// The host's, and then those of the running packs.
    pub components: Vec<ShapeInfo>,
    /// The host's.
    pub resources: Vec<ShapeInfo>,
    /// Those of its functions' parameters and results that the host has described.
    pub types: Vec<ShapeInfo>,
    /// The host's, each with its remedy.
    pub conditions: Vec<(String, String)>,
    /// Each with what it lets a pack do.
    pub permissions: Vec<(String, String)>,
    /// The host's, each with what it does.
    pub actions: Vec<(String, String)>,
    /// The files of the running packs that have functions for others.
    pub libraries: Vec<LibraryInfo>,
}

/// A file of a pack that others can import.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LibraryInfo {
    /// As an `import` names it, such as `base:text`.
    pub import: String,
    /// Each signature, such as `count(n, noun)`, with the comment above the function.
    pub functions: Vec<(String, String)>,
}

/// A function that packs can call.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FunctionInfo {
    /// Such as `give(id: string, n: int)`. A getter's name starts with `get$`.
    pub signature: String,
    /// The type of its result.
    pub returns: String,
    /// What it does, if it is the host's.
    pub about: String,
    /// It is one of the kernel's that only a loading pack can call.
    pub needs_a_load: bool,
    /// It is one of the kernel's that a loading pack cannot call.
    pub needs_the_game: bool,
    /// The conditions that it needs.
    pub needs: Vec<String>,
    /// It changes the save.
    pub writes: bool,
    /// The permission that a pack needs for it.
    pub permission: Option<String>,
    /// It is the host's, and not the kernel's.
    pub of_the_host: bool,
}

/// A kind, an event, a handler's payload, a component, a resource or a type.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ShapeInfo {
    /// As scripts write it.
    pub name: String,
    /// Its documentation.
    pub about: String,
    /// By name.
    pub fields: Vec<FieldInfo>,
    /// A kind's handlers.
    pub handlers: Vec<String>,
    /// What they are called with, for those of them where that is declared.
    pub payloads: Vec<ShapeInfo>,
}

/// A field of a kind or an event.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FieldInfo {
    /// As scripts write it.
    pub name: String,
    /// What it holds, in words.
    pub takes: String,
    /// It cannot be left out.
    pub required: bool,
    /// What it is when left out, as a script would write that.
    pub fallback: Option<String>,
    /// Its documentation.
    pub about: String,
}

impl FunctionInfo {
    /// The kernel's, and then the host's.
    pub(super) fn all(declared: &Declared) -> impl Iterator<Item = Self> {
        let of_the_kernel = api::functions(declared).map(|function| Self {
            needs_a_load: function.needs_a_load(),
            needs_the_game: function.needs_the_game(),
            ..Self::of(&function.entry(), false)
        });
        of_the_kernel.chain(declared.functions.iter().map(|function| Self::of(function, true)))
    }

    fn of(function: &FunctionEntry, of_the_host: bool) -> Self {
        Self {
            signature: function.signature.clone(),
            returns: function.returns.clone(),
            about: function.about.clone(),
            needs_a_load: false,
            needs_the_game: false,
            needs: function.needs.clone(),
            writes: function.writes,
            permission: function.permission.clone(),
            of_the_host,
        }
    }
}

fn shape(name: &str, about: &str, fields: &[Field]) -> ShapeInfo {
    let field = |field: &Field| FieldInfo {
        name: field.name.clone(),
        takes: field.shape.to_string(),
        required: field.required,
        fallback: field.fallback.as_ref().map(|value| value.render(200)),
        about: field.about.clone(),
    };
    ShapeInfo {
        name: name.into(),
        about: about.into(),
        fields: fields.iter().map(field).collect(),
        handlers: Vec::new(),
        payloads: Vec::new(),
    }
}

fn payload(name: &str, payload: &Payload) -> ShapeInfo {
    shape(name, &payload.about, payload.shape.fields())
}

fn component(LoadedComponent { field, is_writable, .. }: LoadedComponent) -> ShapeInfo {
    let holds = if let Shape::Record(_) = field.shape { String::new() } else { format!(" It is {}.", field.shape) };
    let access = if is_writable { "" } else { " Packs may only read it." };
    shape(&field.name, format!("{}{holds}{access}", field.about).trim(), field.shape.fields())
}

fn kind(kind: &Kind) -> ShapeInfo {
    let payloads = kind.payloads.iter().map(|(handler, it)| payload(handler, it)).collect();
    let fields = [kind.shape.fields(), &kind.extensions].concat();
    ShapeInfo { handlers: kind.handlers.clone(), payloads, ..shape(&kind.name, &kind.about, &fields) }
}

/// Those of each of its files, whether or not the pack imports that itself.
fn libraries(pack: &Pack) -> impl Iterator<Item = LibraryInfo> {
    pack.source.scripts.iter().filter_map(|(name, file)| {
        let functions = pack.programs.iter().find(|program| program.source == *file)?.public_functions();
        (!functions.is_empty()).then(|| LibraryInfo { import: format!("{}:{name}", pack.id()), functions })
    })
}

impl Backstage<'_> {
    /// From the declarations of the host and of the running packs.
    pub fn reference(self) -> Reference {
        let (declared, generation, callbacks) = (self.0.declared(), self.0.generation(), &self.0.host);
        let entry = |(name, it): (&crate::pack::Name, &EventEntry)| shape(name, &it.about, &it.fields);
        let events_of_packs = generation.in_order().flat_map(|pack| &pack.content.events);
        let (resources, components): (Vec<_>, _) = self.loaded().components().partition(|it| it.is_resource);
        Reference {
            components: components.into_iter().map(component).collect(),
            resources: resources.into_iter().map(component).collect(),
            functions: FunctionInfo::all(declared).collect(),
            kinds: self.0.kinds().iter().map(|it| kind(it)).collect(),
            events: declared
                .events
                .iter()
                .map(entry)
                .chain(events_of_packs.map(|(name, it)| payload(name, it)))
                .collect(),
            types: declared.types.iter().map(entry).collect(),
            conditions: callbacks.conditions.iter().map(|(name, it)| (name.clone(), it.remedy.clone())).collect(),
            permissions: declared.permissions.clone().into_iter().collect(),
            actions: callbacks.actions.iter().map(|(name, it)| (name.clone(), it.about.clone())).collect(),
            libraries: generation.in_order().flat_map(|pack| libraries(pack)).collect(),
        }
    }
}
