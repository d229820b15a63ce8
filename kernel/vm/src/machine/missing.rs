//! Says what was missing, when a script looks into a `()` or calls a method on one.

use super::place::Location;
use super::{Here, Machine};
use crate::diagnostic::with_help;
use crate::program::{Method, Path, Root, Step, StepKey, Style};
use crate::{Fault, FaultKind};

const LONGEST_INDEX: usize = 60;

impl Machine<'_> {
    /// `fault` has arisen on the way along `path`.
    #[cold]
    pub(super) fn explain_path(&self, here: &Here, path: &Path, location: &Location, fault: Fault) -> Fault {
        let unit_after = self.look(here, location, &path.steps, |taken, value| match path.steps.get(taken) {
            _ if value.is_unit() => Some(taken),
            Some(step) if value.as_map().is_some() && self.index(here, step).as_text().is_some() => Some(taken + 1),
            _ => None,
        });
        let Some(taken) = unit_after.ok().flatten().filter(|taken| *taken < path.steps.len()) else { return fault };
        let lacks = match &path.steps[taken].key {
            StepKey::Field(field) | StepKey::Quoted(field) => format!("has no field `{}`", field.key.text()),
            StepKey::Index(_) => "cannot be indexed".into(),
        };
        fault.explained(self.about_unit(here, path, taken, &lacks))
    }

    /// `fault` says that no function fits a method whose receiver is `()`.
    #[cold]
    pub(super) fn explain_method(&self, here: &Here, method: &Method, fault: Fault) -> Fault {
        if method.style != Style::Method || fault.kind() != FaultKind::NotFound {
            return fault;
        }
        let (path, lacks) = (&method.receiver, format!("has no method `{}`", method.native.name));
        fault.explained(self.about_unit(here, path, path.steps.len(), &lacks))
    }

    /// For the `()` that the first so many steps lead to.
    fn about_unit(&self, here: &Here, path: &Path, taken: usize, lacks: &str) -> String {
        let step = |step: &Step| match &step.key {
            StepKey::Field(field) => format!(".{}", field.key.text()),
            _ => format!("[{}]", self.index(here, step).render(LONGEST_INDEX)),
        };
        let steps = String::from_iter(path.steps[..taken].iter().map(step));
        let subject = match (&path.name, path.root) {
            (Some(name), _) => format!("`{name}{steps}`"),
            (None, Root::This) => format!("`this{steps}`"),
            (None, _) if steps.is_empty() => "the value before this".into(),
            (None, _) => format!("`…{steps}`"),
        };
        let help = match taken {
            0 => "if it may be `()`, test for that first, or write `?.`",
            _ => "a key that a map lacks gives `()`; check the spelling or, if it may be absent, write `?.` after it",
        };
        with_help(format!("{subject} is `()`, which {lacks}"), help)
    }
}
