//! A kind of content, and the making of its definitions and patches.

use std::any::{Any, TypeId};
use std::sync::Arc;

use rekindle_sorted::SortedMap;
use rekindle_vm::{Callback, Key, Map, Site, Value};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::check::{Checker, Fallbacks, Locate, Path, Problem, Reference, Renamed, fill_in, has_fallbacks};
use super::definition::Definition;
use super::effort::Effort;
use super::patch::{Patch, Source};
use super::shape::{Field, Shape};
use super::{Name, Payload, alias, schema};
use crate::convert::{Misread, Spare, read_script};
use crate::event::Handler;
use crate::pack::PackId;

const BYTES_BUILT_A_STEP: usize = 16;

pub(super) type Typed = Arc<dyn Any + Send + Sync>;
pub(super) type Handlers = Vec<(Name, Arc<Handler>)>;

#[derive(Clone)]
pub(crate) struct Kind {
    pub name: Name,
    pub about: String,
    /// Of a definition, without its id and handlers.
    pub shape: Shape,
    /// The fields that packs have added with `extend` and, if it holds them, the components.
    pub extensions: Vec<Field>,
    /// Entities are made from its definitions.
    pub holds_components: bool,
    pub handlers: Vec<String>,
    /// Of those handlers for which one is declared.
    pub payloads: SortedMap<String, Arc<Payload>>,
    pub(super) named: SortedMap<String, Shape>,
    pub(super) rust: Option<RustType>,
}

#[derive(Clone)]
pub(super) struct RustType {
    id: TypeId,
    name: &'static str,
    takes_id: bool,
    build: fn(&Value) -> Result<Typed, Misread>,
}

impl Kind {
    /// `kind_of` gives the kind that a Rust type, by its name, was declared as.
    pub fn of<T>(name: &str, handlers: Vec<String>, kind_of: &dyn Fn(&str) -> Name) -> Self
    where
        T: DeserializeOwned + JsonSchema + Send + Sync + 'static,
    {
        let schema::Schema { mut shape, named, about } = schema::read(&schema::of::<T>(), kind_of);
        let takes_id = take_id(&mut shape);
        let build = |value: &Value| Ok(Arc::new(read_script::<T>(value, Spare::Ignored)?) as Typed);
        let rust = Some(RustType { id: TypeId::of::<T>(), name: std::any::type_name::<T>(), takes_id, build });
        let (extensions, payloads) = (Vec::new(), SortedMap::new());
        Self { name: name.into(), about, shape, extensions, holds_components: false, handlers, payloads, named, rust }
    }

    pub fn is<T: 'static>(&self) -> bool {
        self.rust.as_ref().is_some_and(|rust| rust.id == TypeId::of::<T>())
    }

    pub(super) fn has_type_named(&self, name: &str) -> bool {
        self.rust.as_ref().is_some_and(|rust| rust.name == name)
    }

    /// Why definitions or payloads could not be held to what the host's types say.
    pub fn flaw(&self) -> Option<String> {
        let of_payloads = self.payloads.values().flat_map(|payload| payload.named.values());
        self.named
            .values()
            .chain(of_payloads)
            .find_map(Shape::flaw)
            .map(|why| format!("the kind `{}`: {why}", self.name))
    }

    /// Whether serde reads it, and so may know of aliases that its shape does not.
    pub fn is_the_hosts(&self) -> bool {
        self.rust.is_some()
    }

    pub fn extended(&self, more: impl IntoIterator<Item = Field>) -> Self {
        let mut kind = self.clone();
        kind.extensions.extend(more);
        kind
    }

    /// Makes a definition of `fields`, which no longer hold the id or its key.
    pub fn define(
        &self,
        (key, id): (&Key, Name),
        mut fields: Map,
        site: Site,
        locate: Locate,
    ) -> Result<(Definition, Vec<Reference>), Vec<Problem>> {
        let base = || Map::from([("id", (&*id).into())]);
        let (handlers, references) = self.check(&mut fields, true, &base, locate)?;
        fields.insert(key, (&*id).into());
        let typed = self.build(&fields).map_err(|problem| vec![problem])?;
        let (kind, patches) = (self.name.clone(), Default::default());
        Ok((Definition { kind, id, fields, handlers, typed, site, patches }, references))
    }

    /// Makes a patch of `old` that sets `fields`.
    pub fn patch(
        &self,
        old: &Definition,
        mut fields: Map,
        (pack, site, source): (PackId, Site, Source),
        locate: Locate,
    ) -> Result<(Patch, Vec<Reference>), Vec<Problem>> {
        if let Some(key) = fields.key("id") {
            return Err(vec![Problem { message: "a patch cannot change the id".into(), field: Some(key.clone()) }]);
        }
        let (handlers, references) = self.check(&mut fields, false, &|| old.fields.clone(), locate)?;
        Ok((Patch { pack, fields, handlers, site, source, turn: 0 }, references))
    }

    /// A copy of `definition` with `patch` applied.
    pub fn apply(&self, definition: &Definition, patch: &Arc<Patch>) -> Result<Definition, Problem> {
        let mut patched = definition.clone();
        patched.take_on(patch);
        self.rebuild(&mut patched).map(|()| patched)
    }

    /// Makes the host's value afresh, after the fields have changed.
    pub fn rebuild(&self, definition: &mut Definition) -> Result<(), Problem> {
        self.build(&definition.fields).map(|typed| definition.typed = typed)
    }

    /// `definition` with the fallbacks of the extensions that its own pack did not see.
    pub fn complete(&self, definition: &Arc<Definition>) -> Arc<Definition> {
        let mut complete = definition.clone();
        for Field { name, fallback, .. } in &self.extensions {
            if let Some(fallback) = fallback.as_ref().filter(|_| !definition.fields.contains(name)) {
                fill_in(&mut Arc::make_mut(&mut complete).fields, name, fallback);
            }
        }
        complete
    }

    /// Every reference in the fields of a definition or a patch, fallbacks included.
    pub fn references(&self, fields: &Map) -> Vec<Reference> {
        let others = self.other_keys();
        let mut checker = Checker::new(&self.named, &others, true);
        checker.fallbacks = Fallbacks::Visit;
        self.run(&mut checker, fields);
        checker.references
    }

    /// The fields of a definition or a patch with today's ids, if they refer to any old one.
    pub fn with_todays_ids(&self, fields: &Map, renamed: Renamed) -> Option<Map> {
        let others = self.other_keys();
        let mut checker = Checker::new(&self.named, &others, true);
        (checker.fallbacks, checker.renamed) = (Fallbacks::Visit, Some(renamed));
        self.run(&mut checker, fields)
    }

    /// What a definition may hold beside the fields of its shape.
    fn other_keys(&self) -> Vec<&str> {
        let extensions = self.extensions.iter().map(|field| &field.name);
        self.handlers.iter().chain(extensions).map(String::as_str).chain(["id"]).collect()
    }

    /// Returns the fields as they should be, unless they are.
    fn run(&self, checker: &mut Checker, fields: &Map) -> Option<Map> {
        let mut fitted = checker.value(&self.shape, &fields.clone().into(), Path::Top);
        if !self.extensions.is_empty() {
            let strays = checker.strays.len();
            let extensions = Shape::Loose(self.extensions.clone(), Shape::Any.into());
            let so_far = fitted.clone().unwrap_or_else(|| fields.clone().into());
            fitted = checker.value(&extensions, &so_far, Path::Top).or(fitted);
            checker.strays.truncate(strays);
        }
        fitted?.as_map().cloned()
    }

    /// `base` gives what `fields` will be added to.
    fn check(
        &self,
        fields: &mut Map,
        whole: bool,
        base: &dyn Fn() -> Map,
        locate: Locate,
    ) -> Result<(Handlers, Vec<Reference>), Vec<Problem>> {
        let others = self.other_keys();
        let complaint = |fields: &Map| {
            let mut all = base();
            fields.iter().for_each(|(key, value)| all.insert(key, value.clone()));
            self.build(&all).err().map(|problem| problem.message)
        };
        let mut checker = loop {
            let mut checker = Checker::new(&self.named, &others, !whole);
            checker.locate = Some(locate);
            let fitted = self.run(&mut checker, fields);
            if self.rust.is_some() && !checker.problems.is_empty() {
                if let Some(resolved) = alias::with_one_resolved(fields, &checker.strays, complaint) {
                    *fields = resolved;
                    continue;
                } else if checker.problems.len() == checker.unknown_variants && complaint(fields).is_none() {
                    checker.problems.clear();
                }
            }
            if let Some(fitted) = fitted {
                *fields = fitted;
            }
            break checker;
        };
        let handlers = self.take_handlers(fields, &mut checker.problems);
        if checker.problems.is_empty() { Ok((handlers, checker.references)) } else { Err(checker.problems) }
    }

    fn take_handlers(&self, fields: &mut Map, problems: &mut Vec<Problem>) -> Handlers {
        let mut handlers = Vec::new();
        for name in &self.handlers {
            let Some(value) = fields.get(name).filter(|value| !value.is_unit()) else { continue };
            match Callback::from_value(value, 1) {
                Ok(callback) => {
                    // A patch that wraps it cannot know how it was written.
                    if let Some(lenient) = callback.ignoring_an_argument() {
                        fields.insert(&Key::new(name), lenient);
                    }
                    handlers.push((name.as_str().into(), Arc::new(Handler::new(callback))));
                }
                Err(why) => {
                    let field = fields.key(name).cloned();
                    problems.push(Problem { message: format!("handler `{name}`: {why}"), field });
                }
            }
        }
        handlers
    }

    fn build(&self, fields: &Map) -> Result<Option<Typed>, Problem> {
        let Some(rust) = &self.rust else { return Ok(None) };
        let mut data = fields.clone();
        for not_data in self.other_keys().into_iter().filter(|key| *key != "id" || !rust.takes_id) {
            data.remove(not_data);
        }
        let (data, mut effort) = (Value::from(data), Effort::default());
        // Serde goes through all of it, however little a patch has changed.
        effort.add(data.size() / BYTES_BUILT_A_STEP, 0);
        effort.stop.map_or(Ok(()), Err)?;
        let mut checker = Checker::new(&self.named, &["id"], false);
        checker.fallbacks = Fallbacks::Strip;
        let built = match has_fallbacks(&data).then(|| checker.value(&self.shape, &data, Path::Top)).flatten() {
            // A schema can have a default that serde does not know.
            Some(as_written) => (rust.build)(&as_written).or_else(|misread| (rust.build)(&data).map_err(|_| misread)),
            None => (rust.build)(&data),
        };
        let located =
            |Misread { message, key }| Problem { message, field: key.and_then(|key| fields.key(&key)).cloned() };
        built.map(Some).map_err(located)
    }
}

/// Takes the field `id` out of a kind's shape, and says whether it had one.
fn take_id(shape: &mut Shape) -> bool {
    match shape {
        Shape::Record(fields) | Shape::Loose(fields, _) => {
            fields.extract_if(.., |field| field.name == "id").count() > 0
        }
        Shape::Either(choices) => choices.iter_mut().map(take_id).filter(|had| *had).count() > 0,
        Shape::Word(_) => false,
        // Only serde can judge it.
        other => {
            *other = Shape::Any;
            false
        }
    }
}
