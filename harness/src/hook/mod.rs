//! Hooks and probes: measurements that are declared in one file each, and run only when named.
//!
//! A file is run afresh for each use, so an edit needs no reload, and all that a run has set up
//! ends with its last observer.

mod batch;
mod block;
mod declare;
mod pen;
mod run;

use std::sync::Arc;

use rekindle::extension::{Backstage, SourceFile, unknown};
use serde::Serialize;

pub(crate) use batch::Batch;
pub(crate) use declare::functions;
use declare::{Declaration, declare};
pub(crate) use run::run_again;

use crate::{Error, Switches};

pub(crate) const NOT_READ: &str =
    "`debug` is off, so no hook file was read: put `debug: true` in dev.ron, and start again";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sort {
    Hook,
    /// It dumps, and never judges or writes.
    Probe,
}

#[derive(Clone)]
pub(crate) struct Hook {
    pub id: String,
    pub sort: Sort,
    pub file: Arc<SourceFile>,
}

/// A hook as `hooks` shows it.
#[derive(Clone, Serialize)]
pub(crate) struct Listing {
    pub id: String,
    pub about: String,
    pub writes: bool,
    /// For each closed gate, the sentence that opens it.
    pub closed: Vec<String>,
    /// Why it does not load.
    pub problem: Option<rekindle::Diagnostic>,
}

impl Sort {
    pub fn name(self) -> &'static str {
        if self == Self::Hook { "hook" } else { "probe" }
    }

    /// By id. Files in subfolders are there to be imported.
    pub fn discover(self, stage: Backstage) -> Vec<Hook> {
        let folder = if self == Self::Hook { "hooks/" } else { "harness/probes/" };
        let hook = |file: Arc<SourceFile>| {
            let id = file.path()[folder.len()..].strip_suffix(".rhai").filter(|id| !id.contains('/'))?.to_owned();
            Some(Hook { id, sort: self, file })
        };
        let mut hooks: Vec<Hook> = stage.files(folder).into_iter().filter_map(hook).collect();
        hooks.sort_by(|one, other| one.id.cmp(&other.id));
        hooks
    }

    pub fn find(self, stage: Backstage, id: &str) -> Result<Hook, Error> {
        let all = self.discover(stage);
        let known = || Error::Request(unknown(self.name(), id, all.iter().map(|hook| hook.id.as_str())));
        all.iter().find(|hook| hook.id == id).cloned().ok_or_else(known)
    }
}

impl Hook {
    pub fn listing(&self, stage: Backstage, switches: &Switches) -> Listing {
        let cause = stage.test_cause(Some(declare::TOP_LEVEL.into()));
        let declared = stage.without_a_trace(|| declare(stage, self, &cause));
        stage.release(&cause);
        let id = self.id.clone();
        match declared {
            Ok((it, _)) => {
                let closed = self.closed_gates(stage, &it, switches);
                Listing { id, about: it.about, writes: it.writes, closed, problem: None }
            }
            Err(problem) => {
                Listing { id, about: String::new(), writes: false, closed: Vec::new(), problem: Some(*problem) }
            }
        }
    }

    fn closed_gates(&self, stage: Backstage, declaration: &Declaration, switches: &Switches) -> Vec<String> {
        let (id, mut closed) = (&self.id, declaration.unmet(stage));
        if declaration.writes && !switches.writes.contains(id) {
            closed.push(format!(
                "it changes the save: start with `--allow-write {id}`, or add \"{id}\" to `writes` in dev.ron"
            ));
        }
        closed
    }
}

/// What `hooks` and `probes` print.
pub(crate) fn table(sort: Sort, listings: &[Listing]) -> String {
    let row = |it: &Listing| {
        let gate = match (&it.problem, &it.closed[..]) {
            (Some(problem), _) => {
                let place = problem.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
                format!("[BROKEN: {}{place}]", problem.message)
            }
            (None, []) => "[open]".to_owned(),
            (None, closed) => format!("[closed: {}]", closed.join("; ")),
        };
        vec![it.id.clone(), if it.writes { "writes" } else { "reads" }.into(), format!("{} {gate}", it.about)]
    };
    let heading = rekindle::extension::count(listings.len(), sort.name());
    format!("{heading}\n{}", crate::text::table(&listings.iter().map(row).collect::<Vec<_>>())).trim_end().to_owned()
}
