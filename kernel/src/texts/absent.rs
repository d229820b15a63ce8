//! The texts of a kernel that is built without the feature `translations`: there are none.

use rekindle_sorted::{SortedMap, SortedSet};
use rekindle_vm::Map;
use rekindle_vm::diagnostic::{Diagnostic, with_help};

use super::{Flaw, Translated};
use crate::budgets::Budgets;
use crate::pack::{Manifest, PackId, Plan};
use crate::source::PackSource;

#[derive(Clone, Default)]
pub(crate) struct Texts(());

impl Texts {
    pub fn gather<'a>(
        &mut self,
        _: &Plan,
        _: impl Iterator<Item = (&'a Manifest, &'a PackSource)>,
        _: &Budgets,
    ) -> SortedSet<PackId> {
        SortedSet::new()
    }

    pub fn problems_in(&self, _: &PackSource) -> impl Iterator<Item = &Diagnostic> {
        std::iter::empty()
    }

    pub fn check_call(&self, _: &str, _: &str, _: Option<&[String]>) -> Result<(), String> {
        Ok(())
    }

    pub fn check_files(&self, _: impl Fn(&str) -> bool, _: &SortedMap<String, SortedSet<String>>) -> Vec<Diagnostic> {
        Vec::new()
    }

    pub fn completeness(&self) -> Vec<String> {
        Vec::new()
    }

    pub fn languages(&self) -> Vec<String> {
        Vec::new()
    }

    pub fn translate(&self, _: &str, _: &str, key: &str, _: &Map) -> Translated {
        Translated { text: key.to_owned(), flaw: Some(Flaw::UnknownKey), work: key.len() }
    }

    pub fn describe(&self, _: &Flaw, pack: &str, key: &str) -> String {
        let help = "build it with Rekindle's feature `translations`";
        with_help(format!("`{pack}:{key}` has no text, since this program reads no translations"), help)
    }
}
