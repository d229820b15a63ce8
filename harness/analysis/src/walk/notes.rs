//! What a walk has found so far.

use crate::report::Scoped;
use crate::types::Ty;
use crate::{Analysis, Finding, Item, Mention, Span, Symbol};

/// A search for a similar name goes through all that the project has, so a file gets only so many.
const MOST_SEARCHES: usize = 100;

#[derive(Default)]
pub(super) struct Notes {
    analysis: Analysis,
    searches: usize,
}

impl Notes {
    pub fn finding(&mut self, finding: Finding) {
        self.analysis.findings.push(finding);
    }

    pub fn mention(&mut self, span: Span, symbol: Symbol) {
        self.analysis.mentions.push(Mention { span, symbol, is_definition: false });
    }

    pub fn definition(&mut self, span: Span, symbol: Symbol) {
        self.analysis.mentions.push(Mention { span, symbol, is_definition: true });
    }

    pub fn ty(&mut self, span: Span, ty: &Ty) {
        if *ty != Ty::Unknown {
            self.analysis.types.push((span, ty.clone()));
        }
    }

    pub fn item(&mut self, item: Item) {
        self.analysis.items.push(item);
    }

    pub fn import(&mut self, alias: &str, path: &str) {
        self.analysis.imports.push((alias.into(), path.into()));
    }

    pub fn variable(&mut self, variable: Scoped) {
        self.analysis.variables.push(variable);
    }

    /// What `search` finds, until there have been too many.
    pub fn search<T>(&mut self, search: impl FnOnce() -> Option<T>) -> Option<T> {
        self.searches += 1;
        (self.searches <= MOST_SEARCHES).then(search)?
    }

    pub fn into_analysis(self) -> Analysis {
        let mut analysis = self.analysis;
        analysis.findings.sort_by_key(|finding| finding.span.start);
        analysis.findings.dedup_by_key(|finding| (finding.span.start, finding.code));
        analysis.mentions.sort_by_key(|mention| mention.span.start);
        analysis.items.sort_by_key(|item| item.span.start);
        analysis
    }
}
