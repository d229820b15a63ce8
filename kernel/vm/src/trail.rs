//! The calls that have led to a native function, for problems that it reports later or elsewhere.

use super::fault::{TracedCall, backtrace};
use super::program::TOP_LEVEL;
use super::{Key, Outcome, Site};
use crate::OwnerName;
use crate::diagnostic::Diagnostic;

/// A load keeps a trail for each declaration, so a deep one loses its middle.
const CALLS_AT_EACH_END: usize = 12;

pub struct Trail {
    /// Innermost first, and as far as a file's top level.
    calls: Vec<TracedCall>,
    /// Whose author is to be told.
    pack: OwnerName,
}

impl Trail {
    pub(crate) fn new(mut calls: Vec<TracedCall>, pack: &OwnerName) -> Self {
        if let Some(outermost) = calls.iter().position(|call| call.function == TOP_LEVEL && call.file.pack == *pack) {
            calls.truncate(outermost + 1);
        }
        if calls.len() > 2 * CALLS_AT_EACH_END {
            let between = CALLS_AT_EACH_END..calls.len() - CALLS_AT_EACH_END;
            let own = calls[between.clone()].iter().find(|call| call.file.pack == *pack).cloned();
            calls.splice(between, own);
            calls.shrink_to_fit();
        }
        Self { calls, pack: pack.clone() }
    }

    /// The call or, if another pack's library has made it, the place where the pack called that.
    pub fn site(&self) -> Outcome<Site> {
        let call = self.own_calls().next().or(self.calls.first());
        Ok(call.ok_or("no script is running")?.site())
    }

    /// An error at the place where the pack has written `field`, or else at [`site`](Self::site).
    pub fn error(&self, field: Option<&Key>, message: String) -> Diagnostic {
        let mut error = match field.and_then(|key| self.site_of(key)).or_else(|| self.site().ok()) {
            Some(site) => site.error(message),
            None => Diagnostic::error(message),
        };
        if self.calls.len() > 1 {
            error.backtrace = backtrace(&self.calls);
        }
        error
    }

    fn own_calls(&self) -> impl Iterator<Item = &TracedCall> {
        self.calls.iter().filter(|call| call.file.pack == self.pack)
    }

    /// A key knows its line and column, but not its file. That is the one which has its name there.
    fn site_of(&self, key: &Key) -> Option<Site> {
        let running = || self.own_calls().map(|call| &call.file);
        let imported = running().flat_map(|file| file.imports.iter().filter_map(|import| import.get()?.as_ref()));
        let mut files = running().chain(imported).filter(|file| file.pack == self.pack);
        files.find_map(|file| Site(file.program.source.clone(), key.written_at).of_key(key))
    }
}
