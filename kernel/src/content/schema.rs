//! Reads a Rust type's JSON Schema as shapes. What has no shape is left for serde to judge.

use rekindle_sorted::SortedMap;
use schemars::JsonSchema;
use serde_json::Value;

use super::Name;
use super::pattern::Pattern;
use super::reference::PATTERN;
use super::shape::{Field, LARGEST_F32, Limits, Shape};

/// A type's shape, the shapes that it names, and its documentation.
pub(super) struct Schema {
    pub shape: Shape,
    pub named: SortedMap<String, Shape>,
    pub about: String,
}

/// `kind_of` gives the kind that a Rust type, by its name, was declared as.
pub(super) fn read(schema: &Value, kind_of: &dyn Fn(&str) -> Name) -> Schema {
    let shape = shape(schema, kind_of);
    let definitions = schema["$defs"].as_object().into_iter().flatten();
    let mut named: SortedMap<_, _> = definitions.map(|(name, it)| (name.clone(), self::shape(it, kind_of))).collect();
    named.insert("#".into(), shape.clone());
    Schema { shape, named, about: about(schema) }
}

pub(super) fn of<T: JsonSchema>() -> Value {
    // Only a type that contains itself is then left as a reference.
    let settings = schemars::generate::SchemaSettings::default().with(|it| it.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// The shape that a `T` has when it is given to a script. Serde may write other fields than it reads.
pub(crate) fn written_shape<T: JsonSchema>() -> Shape {
    let settings = schemars::generate::SchemaSettings::default().for_serialize();
    let schema = settings.with(|it| it.inline_subschemas = true).into_generator().into_root_schema_for::<T>();
    shape(&schema.to_value(), &|name| name.rsplit("::").next().unwrap_or(name).into())
}

/// A type's documentation and its fields, for reference pages.
pub(crate) fn fields_of<T: JsonSchema>() -> (String, Vec<Field>) {
    let schema = read(&of::<T>(), &|name| name.rsplit("::").next().unwrap_or(name).into());
    (schema.about, schema.shape.fields().to_vec())
}

fn about(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().to_owned()
}

fn shape(schema: &Value, kind_of: &dyn Fn(&str) -> Name) -> Shape {
    let words = schema["enum"].as_array().cloned().or_else(|| Some(vec![schema.get("const")?.clone()]));
    let choices = schema["oneOf"].as_array().or(schema["anyOf"].as_array());
    let types: Vec<&str> = match &schema["type"] {
        Value::Array(types) => types.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().into_iter().collect(),
    };
    let found = if let Some(rust_type) = schema["pattern"].as_str().and_then(|it| it.strip_prefix(PATTERN)) {
        Shape::Ref(kind_of(rust_type))
    } else if schema.get(crate::asset::MARK).is_some() {
        Shape::Asset
    } else if schema.get(crate::convert::ENTITY).is_some() {
        Shape::Entity
    } else if let Some(name) = schema[crate::convert::OPAQUE].as_str() {
        Shape::Named(name.to_owned())
    } else if let Some(target) = schema["$ref"].as_str() {
        Shape::Named(target.trim_start_matches("#/$defs/").to_owned())
    } else if let Some(words) = words.filter(|words| words.iter().all(|word| word.is_string() || word.is_null())) {
        Shape::Word(words.iter().filter_map(Value::as_str).map(str::to_owned).collect())
    } else if let Some(choices) = choices {
        // Fields beside the choices come from `#[serde(flatten)]`, and belong to each of them.
        either(choices, &fields(schema, kind_of), kind_of)
    } else {
        match types.iter().filter(|name| **name != "null").collect::<Vec<_>>()[..] {
            [name] => plain(name, schema, kind_of),
            _ => Shape::Any,
        }
    };
    if types.contains(&"null") { Shape::Optional(found.into()) } else { found }
}

fn fields(schema: &Value, kind_of: &dyn Fn(&str) -> Name) -> Vec<Field> {
    let field = |(name, property): (&String, &Value)| Field {
        name: name.clone(),
        shape: shape(property, kind_of),
        required: schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name)),
        fallback: crate::convert::to_script(&property["default"]).ok().filter(|value| !value.is_unit()),
        about: about(property),
    };
    schema["properties"].as_object().into_iter().flatten().map(field).collect()
}

fn plain(name: &str, schema: &Value, kind_of: &dyn Fn(&str) -> Name) -> Shape {
    let (low, high) = (&schema["minimum"], &schema["maximum"]);
    match name {
        "boolean" => Shape::Bool,
        "string" => limited(Shape::Text, schema, ["minLength", "maxLength"]),
        "integer" => Shape::Int(low.as_i64().unwrap_or(i64::MIN), high.as_i64().unwrap_or(i64::MAX)),
        "number" => {
            let largest = if schema["format"] == "float" { LARGEST_F32 } else { f64::INFINITY };
            Shape::Float(low.as_f64().unwrap_or(-largest), high.as_f64().unwrap_or(largest))
        }
        "array" => match schema["prefixItems"].as_array() {
            Some(items) => Shape::Tuple(items.iter().map(|item| shape(item, kind_of)).collect()),
            None => limited(Shape::List(shape(&schema["items"], kind_of).into()), schema, ["minItems", "maxItems"]),
        },
        "object" => object(schema, kind_of),
        _ => Shape::Any,
    }
}

fn object(schema: &Value, kind_of: &dyn Fn(&str) -> Name) -> Shape {
    let (fields, each) = (fields(schema, kind_of), &schema["additionalProperties"]);
    let keyed = schema["patternProperties"].as_object().and_then(|patterns| patterns.iter().next());
    // `allOf` holds several flattened enums.
    if keyed.is_none() && schema.get("allOf").is_none() && matches!(each, Value::Null | Value::Bool(false)) {
        Shape::Record(fields)
    } else {
        let kind = keyed.and_then(|(pattern, _)| pattern.strip_prefix(PATTERN)).map(kind_of);
        let rest = Shape::Dictionary(kind, shape(keyed.map_or(each, |(_, each)| each), kind_of).into());
        if fields.is_empty() { rest } else { Shape::Loose(fields, rest.into()) }
    }
}

/// `keys` name the least and the greatest length.
fn limited(shape: Shape, schema: &Value, keys: [&str; 2]) -> Shape {
    let [least, most] = keys.map(|key| schema[key].as_u64().and_then(|length| usize::try_from(length).ok()));
    let pattern = schema["pattern"].as_str().map(Pattern::new);
    if least.is_none() && most.is_none() && pattern.is_none() {
        return shape;
    }
    Shape::Limited(shape.into(), Limits { length: least.unwrap_or(0)..=most.unwrap_or(usize::MAX), pattern })
}

fn either(choices: &[Value], shared: &[Field], kind_of: &dyn Fn(&str) -> Name) -> Shape {
    let (mut words, mut others, mut optional) = (Vec::new(), Vec::new(), false);
    for choice in choices {
        match shape(choice, kind_of) {
            _ if choice["type"] == "null" => optional = true,
            Shape::Record(own) => others.push(Shape::Record([shared, &own].concat())),
            Shape::Loose(own, rest) => others.push(Shape::Loose([shared, &own].concat(), rest)),
            other if !shared.is_empty() => others.push(Shape::Loose(shared.to_vec(), other.into())),
            Shape::Word(more) => words.extend(more),
            other => others.push(other),
        }
    }
    others.extend((!words.is_empty()).then_some(Shape::Word(words)));
    let found = if others.len() == 1 { others.remove(0) } else { Shape::Either(others) };
    if optional { Shape::Optional(found.into()) } else { found }
}
