//! What an event or a definition's handler is declared to be given, or a pack's component to hold.

use rekindle_sorted::SortedMap;
use rekindle_vm::{Key, Value};
use schemars::JsonSchema;

use super::check::{Checker, Locate, Path};
use super::shape::Shape;
use super::{Catalog, Name, schema};

pub(crate) struct Payload {
    pub about: String,
    pub shape: Shape,
    pub(super) named: SortedMap<String, Shape>,
    /// The name of the host's type that it was declared with.
    pub(super) rust: Option<&'static str>,
}

impl Payload {
    /// `kind_of` gives the kind that a Rust type, by its name, was declared as.
    pub fn of<T: JsonSchema>(kind_of: &dyn Fn(&str) -> Name) -> Self {
        let schema::Schema { shape, named, about } = schema::read(&schema::of::<T>(), kind_of);
        Self { about, shape, named, rust: Some(std::any::type_name::<T>()) }
    }

    /// Whether a `T` is sure to fit, since it was declared with that type.
    pub fn is<T>(&self) -> bool {
        self.rust == Some(std::any::type_name::<T>().trim_start_matches('&'))
    }

    /// `value` with its fallbacks filled in and today's ids, or the first thing that is wrong with it.
    pub fn fit(&self, value: &Value, catalog: &dyn Catalog) -> Result<Value, String> {
        fit(Checker::new(&self.named, &[], false), &self.shape, (value, Path::Top), catalog)
    }
}

impl Shape {
    /// As [`Payload::fit`], for a value that messages call `name`. Without `locate`, it comes from a save.
    pub(crate) fn fit(
        &self,
        (name, value): (&str, &Value),
        catalog: &dyn Catalog,
        locate: Option<Locate>,
    ) -> Result<Value, String> {
        let named = SortedMap::new();
        let mut checker = Checker::new(&named, &[], false);
        (checker.locate, checker.takes_any_number) = (locate, locate.is_none());
        fit(checker, self, (value, Path::Key(&Path::Top, &Key::new(name))), catalog)
    }
}

fn fit(checker: Checker, shape: &Shape, (value, path): (&Value, Path), catalog: &dyn Catalog) -> Result<Value, String> {
    let renamed = |kind: &str, id: &str| catalog.renamed(kind, id);
    let mut checker = checker;
    checker.renamed = Some(&renamed);
    let fitted = checker.value(shape, value, path);
    if let Some(problem) = checker.problems.into_iter().next() {
        return Err(problem.message);
    }
    for it in checker.references {
        catalog.need(&it.kind, &it.id).map_err(|why| format!("field `{}` refers to an {why}", it.field))?;
    }
    Ok(fitted.unwrap_or_else(|| value.clone()))
}
