//! Reflected values as scripts' values, and back.
//!
//! A type's [`Form`] is worked out once, when it is listed. So a type that cannot cross is refused then,
//! and an access looks nothing up.

mod form;
mod plain;
mod shape;
mod values;

pub(crate) use form::Form;

/// A doc comment, without the space after each `///`.
pub(crate) fn prose(docs: &str) -> String {
    Vec::from_iter(docs.lines().map(str::trim)).join("\n")
}
