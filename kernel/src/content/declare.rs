//! Reads the map with which a pack declares a kind, more fields for one, or an event.

use std::borrow::Cow;
use std::sync::Arc;

use rekindle_sorted::{SortedMap, SortedSet};
use rekindle_vm::diagnostic::{unknown, with_help};
use rekindle_vm::{Key, Value, type_name};
use rhai::{Array, Dynamic, Map};

use super::check::{Checker, Locate, Path, Reference};
use super::shape::{Field, Shape};
use super::{Kind, Name, Payload};

const TYPES: [&str; 13] =
    ["string", "int", "float", "bool", "vec2", "vec3", "array", "map", "enum", "ref", "asset", "entity", "any"];
const FIELD_KEYS: [&str; 10] =
    ["type", "fallback", "optional", "about", "values", "kind", "of", "fields", "min", "max"];

/// What a declaration refers to, which has to exist by the time its pack has loaded.
#[derive(Default)]
pub(crate) struct Mentions<'a> {
    /// Only where this is given can a field be an asset.
    locate: Option<Locate<'a>>,
    pub kinds: Vec<Name>,
    pub references: Vec<Reference>,
}

impl<'a> Mentions<'a> {
    pub fn with_assets(locate: Locate<'a>) -> Self {
        Self { locate: Some(locate), ..Self::default() }
    }
}

impl Kind {
    pub fn declare<'a>(name: Name, declaration: &Map, locate: Locate<'a>) -> Result<(Self, Mentions<'a>), String> {
        only(declaration, &["fields", "handlers", "about"])?;
        let mut mentions = Mentions::with_assets(locate);
        let fields = fields(&option(declaration, "fields", "a map")?.unwrap_or_default(), &mut mentions)?;
        mentions.locate = None;
        let (handlers, payloads) = match declaration.get("handlers").and_then(|it| it.as_map_ref().ok()) {
            Some(typed) => (typed.keys().map(ToString::to_string).collect(), payloads(&typed, &mut mentions)?),
            None => (words(declaration, "handlers")?.unwrap_or_default(), SortedMap::new()),
        };
        let mut names = SortedSet::from(["id"]);
        for name in fields.iter().map(|field| &field.name).chain(&handlers) {
            if !names.insert(name) {
                return Err(format!("the name `{name}` is taken twice; every definition has an `id` already"));
            }
        }
        let about = option(declaration, "about", "a string")?.unwrap_or_default();
        let (shape, named, extensions) = (Shape::Record(fields), SortedMap::new(), Vec::new());
        Ok((
            Self { name, about, shape, extensions, handlers, payloads, named, rust: None, holds_components: false },
            mentions,
        ))
    }
}

impl Payload {
    pub fn declare(declaration: &Map, mentions: &mut Mentions) -> Result<Self, String> {
        only(declaration, &["fields", "about"])?;
        let fields = fields(&option(declaration, "fields", "a map")?.unwrap_or_default(), mentions)?;
        let about = option(declaration, "about", "a string")?.unwrap_or_default();
        Ok(Self { about, shape: Shape::Record(fields), named: SortedMap::new(), rust: None })
    }
}

/// The fields that `pack` adds to a kind, under its own namespace.
pub(crate) fn extension(pack: &str, declared: &Map, mentions: &mut Mentions) -> Result<Vec<Field>, String> {
    let mut fields = fields(declared, mentions)?;
    for field in &mut fields {
        let name = field.name.strip_prefix(pack).and_then(|rest| rest.strip_prefix(':')).unwrap_or(&field.name);
        if !crate::pack::is_name(name) {
            return Err(with_help(format!("\"{name}\" cannot be a field's name"), "use letters, digits and _ - . /"));
        } else if field.required {
            let help = "other packs' definitions do not have it, so give it a `fallback`, or `optional: true`";
            return Err(with_help(format!("field `{name}` has no fallback"), help));
        }
        field.name = format!("{pack}:{name}");
    }
    Ok(fields)
}

fn payloads(handlers: &Map, mentions: &mut Mentions) -> Result<SortedMap<String, Arc<Payload>>, String> {
    let mut payloads = SortedMap::new();
    for name in handlers.keys() {
        let declaration: Map = option(handlers, name, "a map, such as #{ fields: #{ … } }")?.unwrap_or_default();
        let payload = Payload::declare(&declaration, mentions).map_err(|why| format!("handler `{name}`: {why}"))?;
        payloads.insert(name.to_string(), Arc::new(payload));
    }
    Ok(payloads)
}

fn only(map: &Map, keys: &[&str]) -> Result<(), String> {
    map.keys()
        .find(|key| !keys.contains(&key.as_str()))
        .map_or(Ok(()), |key| Err(unknown("key", key, keys.iter().copied())))
}

fn option<T: Clone + 'static>(map: &Map, key: &str, wanted: &str) -> Result<Option<T>, String> {
    let cast = |value: &Dynamic| {
        value.clone().try_cast().ok_or_else(|| format!("`{key}` must be {wanted}, not {}", type_name(value)))
    };
    map.get(key).map(cast).transpose()
}

fn words(map: &Map, key: &str) -> Result<Option<Vec<String>>, String> {
    let word = |item: Dynamic| item.into_string().map_err(|_| format!("`{key}` must be an array of strings"));
    option::<Array>(map, key, "an array of strings")?.map(|items| items.into_iter().map(word).collect()).transpose()
}

fn fields(declared: &Map, mentions: &mut Mentions) -> Result<Vec<Field>, String> {
    let each = |(name, value): (&rhai::Identifier, _)| {
        field(name, value, mentions).map_err(|why| format!("field `{name}`: {why}"))
    };
    declared.iter().map(each).collect()
}

pub(super) fn field(name: &str, declared: &Dynamic, mentions: &mut Mentions) -> Result<Field, String> {
    // No map is copied here: one that is deep would be copied again at each level.
    let (whole, of_a_type) = (declared.as_map_ref(), || Map::from([("type".into(), declared.clone())]));
    let declared = whole.as_deref().map_or_else(|_| Cow::Owned(of_a_type()), Cow::Borrowed);
    only(&declared, &FIELD_KEYS)?;
    let shape = shape(&declared, mentions)?;
    let mut fallback = declared.get("fallback").cloned().map(Value::from);
    let required = fallback.is_none() && option(&declared, "optional", "a bool")? != Some(true);
    fallback.take_if(|value| value.is_unit());
    if let Some(value) = &mut fallback {
        let named = SortedMap::new();
        let mut checker = Checker::new(&named, &[], false);
        checker.locate = mentions.locate;
        if let Some(fitted) = checker.value(&shape, value, Path::Key(&Path::Top, &Key::new(name))) {
            *value = fitted;
        }
        if let Some(problem) = checker.problems.pop() {
            return Err(format!("the fallback does not fit: {}", problem.message));
        }
        mentions.references.append(&mut checker.references);
    }
    let about = option(&declared, "about", "a string")?.unwrap_or_default();
    Ok(Field { name: name.to_owned(), shape, required, fallback, about })
}

fn shape(declared: &Map, mentions: &mut Mentions) -> Result<Shape, String> {
    let name: String = option(declared, "type", "a string, such as \"int\"")?.ok_or("it has no `type`")?;
    let takes_assets = mentions.locate.is_some();
    let mut inner = || declared.get("of").map_or(Ok(Shape::Any), |of| field("of", of, mentions).map(|it| it.shape));
    let whole = |key, otherwise| option(declared, key, "an int").map(|bound| bound.unwrap_or(otherwise));
    let number = |key, otherwise| match declared.get(key).map(Dynamic::as_int) {
        Some(Ok(whole)) => Ok(whole as f64),
        _ => option(declared, key, "a number").map(|bound| bound.unwrap_or(otherwise)),
    };
    let (shape, takes): (_, &[&str]) = match name.as_str() {
        "any" => (Shape::Any, &[]),
        "asset" if takes_assets => (Shape::Asset, &[]),
        "asset" => return Err(with_help("only a kind's field can be an asset", "take a string")),
        "bool" => (Shape::Bool, &[]),
        "entity" => (Shape::Entity, &[]),
        "vec2" => (Shape::Vector(2), &[]),
        "vec3" => (Shape::Vector(3), &[]),
        "string" => (words(declared, "values")?.map_or(Shape::Text, Shape::Word), &["values"]),
        "enum" => (Shape::Word(words(declared, "values")?.ok_or("an enum needs `values: [\"…\"]`")?), &["values"]),
        "int" => (Shape::Int(whole("min", i64::MIN)?, whole("max", i64::MAX)?), &["min", "max"]),
        "float" => (Shape::Float(number("min", f64::NEG_INFINITY)?, number("max", f64::INFINITY)?), &["min", "max"]),
        "array" => (Shape::List(inner()?.into()), &["of"]),
        "map" => match declared.get("fields") {
            Some(inner) => {
                let inner =
                    inner.as_map_ref().map_err(|_| format!("`fields` must be a map, not {}", type_name(inner)))?;
                (Shape::Record(fields(&inner, mentions)?), &["fields"])
            }
            None => (Shape::Dictionary(None, inner()?.into()), &["of"]),
        },
        "ref" => {
            let kind: String = option(declared, "kind", "a string")?.ok_or("a ref needs `kind: \"…\"`")?;
            mentions.kinds.push(kind.as_str().into());
            (Shape::Ref(kind.into()), &["kind"])
        }
        other => return Err(unknown("type", other, TYPES)),
    };
    match FIELD_KEYS[4..].iter().find(|key| declared.contains_key(**key) && !takes.contains(key)) {
        Some(key) => Err(format!("`{key}` means nothing for the type \"{name}\"")),
        None => Ok(shape),
    }
}
