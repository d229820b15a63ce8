//! A field that names another definition.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::sync::Arc;

use rekindle_sorted::SortedMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};

use super::{Catalog, Kind, Name};

/// Marks a reference in a schema, as the start of a `pattern` that matches any string and ends with
/// the name of the Rust type. No other keyword outlives being a map's key.
pub(super) const PATTERN: &str = "|refers to ";

/// The id of a definition of kind `T`, as a value or as a map's key. A pack in whose definitions
/// one leads nowhere does not load. A function's parameter and a handler's result are checked too,
/// and hold today's id if the script has written an earlier one.
///
/// ```
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Item {
///     name: String,
///     crafted_from: Option<rekindle::Ref<Item>>,
/// }
/// ```
#[derive(Serialize)]
#[serde(transparent, bound = "")]
pub struct Ref<T> {
    id: String,
    #[serde(skip)]
    kind: PhantomData<fn() -> T>,
}

impl<T> Ref<T> {
    pub(crate) fn new(id: &str) -> Self {
        Self { id: id.to_owned(), kind: PhantomData }
    }

    /// The full id, such as `base:wood`.
    pub fn id(&self) -> &str {
        &self.id
    }
}

/// Gives today's id for the name of a kind's Rust type and an id, or says why there is no such definition.
type Resolve<'a> = dyn Fn(&str, &str) -> Result<Name, String> + 'a;

// A result's type has no schema, and serde passes no context.
scoped_tls_hkt::scoped_thread_local!(static RESOLVE: for<'a> &'a Resolve<'a>);

/// Each [`Ref`] that `read` deserialises has to lead to a definition. `kinds` are the host's.
pub(crate) fn checking_references<T>(
    kinds: &SortedMap<Name, Arc<Kind>>,
    catalog: &dyn Catalog,
    read: impl FnOnce() -> T,
) -> T {
    let resolve = |rust: &str, id: &str| {
        let kind = kinds.values().find(|kind| kind.has_type_named(rust));
        let kind = kind.ok_or_else(|| format!("{rust} is not declared as a kind"))?;
        catalog.need(&kind.name, id).map(|definition| definition.id.clone())
    };
    RESOLVE.set(&resolve, read)
}

impl<'de, T> Deserialize<'de> for Ref<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let id = String::deserialize(deserializer)?;
        if !RESOLVE.is_set() {
            return Ok(Self { id, kind: PhantomData });
        }
        RESOLVE
            .with(|resolve| resolve(std::any::type_name::<T>(), &id))
            .map(|id| Self::new(&id))
            .map_err(de::Error::custom)
    }
}

impl<T> Clone for Ref<T> {
    fn clone(&self) -> Self {
        Self { id: self.id.clone(), kind: PhantomData }
    }
}

impl<T> PartialEq for Ref<T> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl<T> Eq for Ref<T> {}

impl<T> PartialOrd for Ref<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Ref<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.id.cmp(&other.id)
    }
}

impl<T> Hash for Ref<T> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.id.hash(hasher);
    }
}

impl<T> fmt::Debug for Ref<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(f)
    }
}

impl<T> fmt::Display for Ref<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.id)
    }
}

impl<T> JsonSchema for Ref<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Ref<{}>", std::any::type_name::<T>()).into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "pattern": format!("{PATTERN}{}", std::any::type_name::<T>()) })
    }
}
