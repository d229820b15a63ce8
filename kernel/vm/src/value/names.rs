//! The names that scripts know types by.

use std::sync::{PoisonError, RwLock};

use rhai::Dynamic;

use super::SavedHostValue;

/// Rust's full names, each with the one that it was declared under. Like the types themselves these are
/// the program's, since a message is often made where no engine is at hand.
static DECLARED: RwLock<Vec<(&str, &str)>> = RwLock::new(Vec::new());

/// The name that scripts know a value's type by.
pub fn type_name(value: &Dynamic) -> &'static str {
    match value.type_name() {
        "i64" => "int",
        "f64" => "float",
        "Fn" => "closure",
        _ if value.is::<crate::library::Timestamp>() => "timestamp",
        _ if value.is::<SavedHostValue>() => "saved value",
        _ if let Some(vector) = super::dynamic::vector_in(value) => vector.type_name(),
        name if name.starts_with("core::ops::range::Range") => "range",
        name => declared_name(name),
    }
}

/// Has messages call a `T` by `name`, which is returned.
pub fn declare_name<T>(name: &str) -> &'static str {
    let (rust, mut declared) = (std::any::type_name::<T>(), DECLARED.write().unwrap_or_else(PoisonError::into_inner));
    let known = declared.iter().position(|known| *known == (rust, name)).map(|at| declared.remove(at).1);
    let name = known.unwrap_or_else(|| String::leak(name.to_owned()));
    declared.push((rust, name));
    name
}

/// What the type with this full name in Rust was last [declared](declare_name) as, or else its bare name.
pub fn declared_name(rust: &'static str) -> &'static str {
    let declared = DECLARED.read().unwrap_or_else(PoisonError::into_inner);
    declared.iter().rfind(|(known, _)| *known == rust).map_or_else(|| bare_name(rust), |(_, name)| name)
}

/// A Rust type's name, without its path and parameters.
pub fn bare_name(name: &str) -> &str {
    name.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or(name)
}
