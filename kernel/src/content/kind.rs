//! A kind of content, and the making of its definitions and patches.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::check::{Checker, Path, Problem, Reference};
use super::definition::{Definition, Patch};
use super::shape::Shape;
use super::{Name, schema};
use crate::convert::{Misread, Spare, read_script};
use crate::event::Handler;
use crate::pack::PackId;
use crate::script::{Callback, Key, Map, Site, Value};

pub(super) type Typed = Arc<dyn Any + Send + Sync>;
pub(super) type Handlers = Vec<(Name, Arc<Handler>)>;

pub(crate) struct Kind {
    pub name: Name,
    #[cfg_attr(not(feature = "extension"), expect(dead_code, reason = "only an extension reads the reference"))]
    pub about: String,
    /// Of a definition, without its id and handlers.
    pub shape: Shape,
    pub handlers: Vec<String>,
    pub(super) named: BTreeMap<String, Shape>,
    pub(super) rust: Option<RustType>,
}

pub(super) struct RustType {
    id: TypeId,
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
        let rust = Some(RustType { id: TypeId::of::<T>(), takes_id, build });
        Self { name: name.into(), about, shape, handlers, named, rust }
    }

    pub fn is<T: 'static>(&self) -> bool {
        self.rust.as_ref().is_some_and(|rust| rust.id == TypeId::of::<T>())
    }

    /// Makes a definition of `fields`, which no longer hold the id or its key.
    pub fn define(
        &self,
        (key, id): (&Key, Name),
        mut fields: Map,
        site: Site,
    ) -> Result<(Definition, Vec<Reference>), Vec<Problem>> {
        let (handlers, references) = self.check(&mut fields, true)?;
        fields.insert(key, (&*id).into());
        let typed = self.build(&fields).map_err(|problem| vec![problem])?;
        Ok((Definition { kind: self.name.clone(), id, fields, handlers, typed, site, patches: Vec::new() }, references))
    }

    pub fn patch(&self, pack: PackId, mut fields: Map, site: Site) -> Result<(Patch, Vec<Reference>), Vec<Problem>> {
        let (handlers, references) = self.check(&mut fields, false)?;
        Ok((Patch { pack, fields, handlers, site }, references))
    }

    /// A copy of `definition` with `patches` applied in order.
    pub fn apply<'a>(
        &self,
        definition: &Definition,
        patches: impl Iterator<Item = &'a Arc<Patch>>,
    ) -> Result<Definition, Problem> {
        let mut patched = definition.clone();
        for patch in patches {
            for (field, value) in patch.fields.iter() {
                patched.handlers.retain(|(name, _)| **name != **field.text());
                if value.is_unit() {
                    patched.fields.remove(field.text());
                } else {
                    patched.fields.insert(field, value.clone());
                }
            }
            patched.handlers.extend(patch.handlers.iter().cloned());
            patched.patches.push(patch.clone());
        }
        patched.typed = self.build(&patched.fields)?;
        Ok(patched)
    }

    fn check(&self, fields: &mut Map, whole: bool) -> Result<(Handlers, Vec<Reference>), Vec<Problem>> {
        let others: Vec<&str> = self.handlers.iter().map(String::as_str).chain(["id"]).collect();
        let mut checker = Checker::new(&self.named, &others, !whole);
        if let Some(Value::Map(fitted)) = checker.value(&self.shape, &fields.clone().into(), Path::Top) {
            *fields = fitted;
        }
        let mut handlers = Vec::new();
        for name in &self.handlers {
            let Some(value) = fields.get(name).filter(|value| !value.is_unit()) else { continue };
            match Callback::from_value(value, 1) {
                Ok(callback) => handlers.push((name.as_str().into(), Arc::new(Handler::new(callback)))),
                Err(why) => {
                    let field = fields.key(name).cloned();
                    checker.problems.push(Problem { message: format!("handler `{name}`: {why}"), field });
                }
            }
        }
        if checker.problems.is_empty() { Ok((handlers, checker.references)) } else { Err(checker.problems) }
    }

    fn build(&self, fields: &Map) -> Result<Option<Typed>, Problem> {
        let Some(rust) = &self.rust else { return Ok(None) };
        let mut data = fields.clone();
        for not_data in self.handlers.iter().map(String::as_str).chain((!rust.takes_id).then_some("id")) {
            data.remove(not_data);
        }
        let located =
            |Misread { message, key }| Problem { message, field: key.and_then(|key| fields.key(&key)).cloned() };
        (rust.build)(&data.into()).map(Some).map_err(located)
    }
}

/// Takes the field `id` out of a kind's shape, and says whether it had one.
fn take_id(shape: &mut Shape) -> bool {
    match shape {
        Shape::Record(fields) | Shape::Loose(fields) => fields.extract_if(.., |field| field.name == "id").count() > 0,
        Shape::Either(choices) => choices.iter_mut().map(take_id).filter(|had| *had).count() > 0,
        Shape::Word(_) => false,
        // Only serde can judge it.
        other => {
            *other = Shape::Any;
            false
        }
    }
}
