//! What a text is made of, in a form that does not borrow from its file.

use fluent_syntax::ast::{self, CallArguments, Expression, InlineExpression, PatternElement, VariantKey};
use fluent_syntax::unicode::unescape_unicode_to_string;

use super::number::Number;

pub(super) type Pattern = Vec<Part>;

pub(super) enum Part {
    Literal(String),
    Number(Number),
    Variable(String),
    /// Another text, or a term. Only a term has `arguments`, and those are all the variables that it sees.
    Reference {
        key: String,
        arguments: Option<Vec<(String, Part)>>,
    },
    Call {
        function: String,
        argument: Option<Box<Part>>,
        options: Vec<(String, String)>,
    },
    Select {
        selector: Box<Part>,
        variants: Vec<Variant>,
    },
}

pub(super) struct Variant {
    pub key: String,
    /// The key, if that is a number.
    pub number: Option<Number>,
    pub is_default: bool,
    pub pattern: Pattern,
}

/// `name`, `name.attribute`, or either with a `-` in front for a term.
pub(super) fn key(prefix: &str, name: &ast::Identifier<&str>, attribute: Option<&ast::Identifier<&str>>) -> String {
    match attribute {
        Some(attribute) => format!("{prefix}{}.{}", name.name, attribute.name),
        None => format!("{prefix}{}", name.name),
    }
}

pub(super) fn pattern(parsed: &ast::Pattern<&str>) -> Pattern {
    let part = |element: &PatternElement<&str>| match element {
        PatternElement::TextElement { value } => Part::Literal((*value).to_owned()),
        PatternElement::Placeable { expression: placed } => expression(placed),
    };
    parsed.elements.iter().map(part).collect()
}

fn expression(parsed: &Expression<&str>) -> Part {
    match parsed {
        Expression::Inline(parsed) => inline(parsed),
        Expression::Select { selector, variants } => {
            Part::Select { selector: inline(selector).into(), variants: variants.iter().map(variant).collect() }
        }
    }
}

fn variant(parsed: &ast::Variant<&str>) -> Variant {
    let (key, number) = match parsed.key {
        VariantKey::Identifier { name } => (name, None),
        VariantKey::NumberLiteral { value } => (value, Number::parse(value)),
    };
    Variant { key: key.to_owned(), number, is_default: parsed.default, pattern: pattern(&parsed.value) }
}

fn inline(parsed: &InlineExpression<&str>) -> Part {
    match parsed {
        InlineExpression::StringLiteral { value } => Part::Literal(unescape_unicode_to_string(value).into()),
        InlineExpression::NumberLiteral { value } => {
            Number::literal(value).map_or_else(|| Part::Literal((*value).to_owned()), Part::Number)
        }
        InlineExpression::VariableReference { id } => Part::Variable(id.name.to_owned()),
        InlineExpression::MessageReference { id, attribute } => {
            Part::Reference { key: key("", id, attribute.as_ref()), arguments: None }
        }
        InlineExpression::TermReference { id, attribute, arguments } => {
            let named = arguments.iter().flat_map(|arguments| &arguments.named);
            let arguments = named.map(|it| (it.name.name.to_owned(), inline(&it.value))).collect();
            Part::Reference { key: key("-", id, attribute.as_ref()), arguments: Some(arguments) }
        }
        InlineExpression::FunctionReference { id, arguments: CallArguments { positional, named } } => {
            let option = |it: &ast::NamedArgument<&str>| match it.value {
                InlineExpression::StringLiteral { value } | InlineExpression::NumberLiteral { value } => {
                    (it.name.name.to_owned(), value.to_owned())
                }
                _ => (it.name.name.to_owned(), String::new()),
            };
            let argument = positional.first().map(|first| inline(first).into());
            Part::Call { function: id.name.to_owned(), argument, options: named.iter().map(option).collect() }
        }
        InlineExpression::Placeable { expression: placed } => expression(placed),
    }
}
