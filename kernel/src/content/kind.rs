//! A kind of content, and the making of its definitions and patches.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::sync::Arc;

use rhai::{Dynamic, FnPtr, Map};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::check::{Checker, Path, Reference};
use super::definition::{Definition, Patch};
use super::shape::Shape;
use super::{Name, schema};
use crate::convert::{Spare, from_script};
use crate::event::Handler;
use crate::pack::PackId;
use crate::script::{Callback, Site, type_name};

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
    build: fn(&Dynamic) -> Result<Typed, String>,
}

impl Kind {
    /// `kind_of` gives the kind that a Rust type, by its name, was declared as.
    pub fn of<T>(name: &str, handlers: Vec<String>, kind_of: &dyn Fn(&str) -> Name) -> Self
    where
        T: DeserializeOwned + JsonSchema + Send + Sync + 'static,
    {
        let schema::Schema { mut shape, named, about } = schema::read(&schema::of::<T>(), kind_of);
        let takes_id = take_id(&mut shape);
        let build = |value: &Dynamic| Ok(Arc::new(from_script::<T>(value, Spare::Ignored)?) as Typed);
        let rust = Some(RustType { id: TypeId::of::<T>(), takes_id, build });
        Self { name: name.into(), about, shape, handlers, named, rust }
    }

    pub fn is<T: 'static>(&self) -> bool {
        self.rust.as_ref().is_some_and(|rust| rust.id == TypeId::of::<T>())
    }

    /// Makes a definition of `fields`, which no longer hold the id.
    pub fn define(&self, id: Name, mut fields: Map, site: Site) -> Result<(Definition, Vec<Reference>), Vec<String>> {
        let (handlers, references) = self.check(&mut fields, true)?;
        fields.insert("id".into(), (&*id).into());
        let typed = self.build(&mut fields).map_err(|problem| vec![problem])?;
        Ok((Definition { kind: self.name.clone(), id, fields, handlers, typed, site, patches: Vec::new() }, references))
    }

    pub fn patch(&self, pack: PackId, mut fields: Map, site: Site) -> Result<(Patch, Vec<Reference>), Vec<String>> {
        let (handlers, references) = self.check(&mut fields, false)?;
        Ok((Patch { pack, fields, handlers, site }, references))
    }

    /// A copy of `definition` with `patches` applied in order.
    pub fn apply<'a>(
        &self,
        definition: &Definition,
        patches: impl Iterator<Item = &'a Arc<Patch>>,
    ) -> Result<Definition, String> {
        let mut patched = definition.clone();
        for patch in patches {
            for (field, value) in &patch.fields {
                patched.handlers.retain(|(name, _)| **name != **field);
                if value.is_unit() {
                    patched.fields.remove(field);
                } else {
                    patched.fields.insert(field.clone(), value.clone());
                }
            }
            patched.handlers.extend(patch.handlers.iter().cloned());
            patched.patches.push(patch.clone());
        }
        patched.typed = self.build(&mut patched.fields)?;
        Ok(patched)
    }

    fn check(&self, fields: &mut Map, whole: bool) -> Result<(Handlers, Vec<Reference>), Vec<String>> {
        let others: Vec<&str> = self.handlers.iter().map(String::as_str).chain(["id"]).collect();
        let (mut checker, mut map) = (Checker::new(&self.named, &others, !whole), std::mem::take(fields).into());
        checker.value(&self.shape, &mut map, Path::Top);
        *fields = map.cast();
        let mut handlers = Vec::new();
        for name in &self.handlers {
            let Some(value) = fields.get(name.as_str()).filter(|value| !value.is_unit()) else { continue };
            let pointer =
                value.read_lock::<FnPtr>().ok_or_else(|| format!("it must be a closure, not {}", type_name(value)));
            match pointer.and_then(|pointer| Callback::new(&pointer, 1)) {
                Ok(callback) => handlers.push((name.as_str().into(), Arc::new(Handler::new(callback)))),
                Err(problem) => checker.problems.push(format!("handler `{name}`: {problem}")),
            }
        }
        if checker.problems.is_empty() { Ok((handlers, checker.references)) } else { Err(checker.problems) }
    }

    /// `fields` is as it was afterwards. What the Rust type does not take is only put aside meanwhile.
    fn build(&self, fields: &mut Map) -> Result<Option<Typed>, String> {
        let Some(rust) = &self.rust else { return Ok(None) };
        let not_data = self.handlers.iter().map(String::as_str).chain((!rust.takes_id).then_some("id"));
        let aside = Vec::from_iter(not_data.filter_map(|key| fields.remove_entry(key)));
        let data = Dynamic::from_map(std::mem::take(fields));
        let typed = (rust.build)(&data);
        *fields = data.cast();
        fields.extend(aside);
        typed.map(Some)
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
