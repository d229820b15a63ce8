//! A value with a name from a RON file, in the form that a shape has for it.

use rekindle_vm::{Key, Map, Value};

use super::shape::{Field, Shape};
use crate::convert::Named;

/// The enum's variant of that name or, if `shape` is no enum, the value without its name.
/// `None` if the shape takes it as it is.
pub(super) fn as_shape_has_it(shape: &Shape, named: Named) -> Option<Value> {
    let choices = match shape {
        Shape::Dictionary(_, item) if matches!(**item, Shape::Any) && named.items().is_none() => return None,
        _ if shape.fields().iter().any(|field| field.name == Named::NAME) => return None,
        Shape::Either(choices) => choices.as_slice(),
        other => std::slice::from_ref(other),
    };
    let wrapped = || Value::from(Map::from([(named.name, named.content())]));
    for choice in choices {
        if let Some((tag, _)) = choice.tags().find(|(_, word)| *word == named.name) {
            return Some(tagged(choice.fields(), tag, named));
        } else if matches!(choice.fields(), [only] if only.name == named.name) {
            return Some(wrapped());
        }
    }
    // It then names a variant that the enum lacks, and the check says so.
    Some(match (shape, choices.iter().flat_map(Shape::tags).next()) {
        (Shape::Either(_), Some((tag, _))) => tagged(&[], tag, named),
        (Shape::Word(_), _) if named.items().is_some_and(|items| items.is_empty()) => named.name.into(),
        (Shape::Word(_), _) => wrapped(),
        (Shape::Either(_), None) if choices.iter().all(is_a_variant) && !has_a_field_of(choices, named) => wrapped(),
        _ => named.content(),
    })
}

fn is_a_variant(choice: &Shape) -> bool {
    matches!(choice, Shape::Word(_)) || choice.fields().len() == 1
}

/// Tells an untagged enum of structs with one field each from an ordinary enum, whose schema looks the same.
fn has_a_field_of(choices: &[Shape], named: Named) -> bool {
    let content = named.content();
    content.as_map().is_some_and(|map| choices.iter().flat_map(Shape::fields).any(|field| map.contains(&field.name)))
}

/// For `#[serde(tag)]`, with or without `content`.
fn tagged(fields: &[Field], tag: &str, named: Named) -> Value {
    let (content, others) = (named.content(), Vec::from_iter(fields.iter().filter(|field| field.name != tag)));
    let mut map = match (content.as_map(), &others[..]) {
        (Some(map), [only]) if map.contains(&only.name) || only.shape.fields().is_empty() => map.clone(),
        (_, [only]) => Map::from([(only.name.as_str(), content.clone())]),
        (Some(map), _) => map.clone(),
        (None, _) => Map::from([(Named::ITEMS, content.clone())]),
    };
    map.remove(Named::NAME);
    map.insert(&Key::new(tag), named.name.into());
    map.into()
}
