//! What a script may write for a reflected type, as the kernel checks it.

use rekindle::ecs::{Field, Shape, Value};

use super::form::{Fields, Form, Variant};

impl Form {
    /// `default` is what the value around this one has here by default.
    pub fn shape(&self, default: Option<&Value>) -> Shape {
        match self {
            Self::Plain(leaf) => leaf.shape.clone(),
            Self::Entity => Shape::Entity,
            Self::Newtype(inner) => inner.shape(default),
            Self::Struct(fields, own) => fields.shape(default.or(own.as_ref())),
            Self::TupleStruct(parts) | Self::Tuple(parts) => tuple(parts),
            Self::Array(item, length) => Shape::Tuple(vec![item.shape(None); *length]),
            Self::List(item) => Shape::List(item.shape(None).into()),
            Self::Map(item) => Shape::Dictionary(None, item.shape(None).into()),
            Self::Option(inner) => Shape::Optional(inner.shape(None).into()),
            Self::Enum(variants) => choices(variants),
        }
    }
}

impl Fields {
    fn shape(&self, default: Option<&Value>) -> Shape {
        let fields = self.all.iter().map(|(field, form)| {
            let fallback = default.and_then(|it| it.as_map()?.get(field.name())).filter(|it| !it.is_unit());
            let shape = form.shape(fallback);
            // For a field that is not required, `()` would mean its fallback. An `Option` needs that for `None`.
            let required = matches!(shape, Shape::Optional(_)) == fallback.is_some();
            let about = field.docs().map(super::prose).unwrap_or_default();
            Field { name: field.name().into(), shape, required, fallback: fallback.cloned(), about }
        });
        Shape::Record(fields.collect())
    }
}

fn tuple(parts: &[Form]) -> Shape {
    Shape::Tuple(parts.iter().map(|part| part.shape(None)).collect())
}

fn choices(variants: &[(&str, Variant)]) -> Shape {
    let (mut words, mut others) = (Vec::new(), Vec::new());
    for (name, variant) in variants {
        let shape = match variant {
            Variant::Unit => {
                words.push(name.to_string());
                continue;
            }
            Variant::Tuple(parts) if let [only] = &parts[..] => only.shape(None),
            Variant::Tuple(parts) => tuple(parts),
            Variant::Struct(fields) => fields.shape(None),
        };
        let content = Field { name: name.to_string(), shape, required: true, fallback: None, about: String::new() };
        others.push(Shape::Record(vec![content]));
    }
    if others.is_empty() {
        return Shape::Word(words);
    }
    others.extend((!words.is_empty()).then_some(Shape::Word(words)));
    Shape::Either(others)
}
