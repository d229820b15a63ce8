//! Looks for mistakes in the packs that have just gone live, on a thread of its own.

use std::collections::BTreeSet;
use std::time::Duration;

use crossbeam_channel::{Receiver, Select, TryRecvError};
use rekindle::extension::{Backstage, count, start_job};
use rekindle::{Diagnostic, Notice, Severity};
use rekindle_analysis::{Analyser, Model};

use crate::lint::functions_by_path;
use crate::model::model_of;
use crate::text::say;

/// More would push the rest of the log off the screen.
const MOST_SHOWN: usize = 10;
/// How long a start waits, so that even a short run shows the findings. A large project's come later.
const PATIENCE_AT_START: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Review {
    /// The ids of the packs that wait for their turn.
    due: BTreeSet<String>,
    /// It remembers the files that have not changed. The thread has it while that runs.
    analyser: Option<Analyser>,
    running: Option<Receiver<(Analyser, Vec<Diagnostic>)>>,
    /// The packs that the thread is looking at.
    under_review: BTreeSet<String>,
    findings: Vec<Diagnostic>,
}

impl Review {
    /// For packs that have loaded. Those with findings are looked at again too, since one pack can mend another's.
    pub fn want(&mut self, packs: impl IntoIterator<Item = String>) {
        let packs = BTreeSet::from_iter(packs);
        self.findings.retain(|problem| !is_in(problem, &packs));
        self.due.extend(self.findings.iter().filter_map(|problem| problem.pack.clone()).chain(packs));
    }

    /// All that holds for the running code, whether or not the log had room for it.
    pub fn findings(&self) -> &[Diagnostic] {
        &self.findings
    }

    /// Reviews all packs.
    pub fn begin(&mut self, stage: Backstage) {
        self.want(stage.status().packs.into_iter().map(|pack| pack.id));
        self.start(stage);
        if let Some(result) = self.running.as_ref().filter(|result| result.is_empty()) {
            let mut waiting = Select::new();
            waiting.recv(result);
            let _ = waiting.ready_timeout(PATIENCE_AT_START);
        }
        self.advance(stage);
    }

    /// Shows what has been found, and starts on what is due.
    pub fn advance(&mut self, stage: Backstage) {
        match self.running.as_ref().map(Receiver::try_recv) {
            Some(Err(TryRecvError::Empty)) => return,
            Some(Err(TryRecvError::Disconnected)) => warn(stage, "the search for mistakes ended in a panic".into()),
            Some(Ok((analyser, mut found))) => {
                self.analyser = Some(analyser);
                // A pack that was saved again meanwhile may have been mended.
                let settled = &self.under_review - &self.due;
                found.retain(|problem| is_in(problem, &settled));
                let earlier = Vec::from_iter(self.findings.extract_if(.., |problem| is_in(problem, &settled)));
                self.findings.extend_from_slice(&found);
                found.retain(|problem| !earlier.contains(problem));
                show(stage, found);
            }
            None => {}
        }
        self.running = None;
        if !self.due.is_empty() {
            self.start(stage);
        }
    }

    fn start(&mut self, stage: Backstage) {
        let (packs, analyser) = (std::mem::take(&mut self.due), self.analyser.take());
        self.under_review.clone_from(&packs);
        let (loaded, scripts) = (stage.loaded(), stage.files(""));
        let (sender, result) = crossbeam_channel::bounded(1);
        let job = move || drop(sender.send(review(analyser, model_of(&loaded, scripts), &packs)));
        match start_job("rekindle review", job) {
            Ok(()) => self.running = Some(result),
            Err(error) => warn(stage, format!("cannot look for mistakes: {error}")),
        }
    }
}

fn review(earlier: Option<Analyser>, model: Model, packs: &BTreeSet<String>) -> (Analyser, Vec<Diagnostic>) {
    let analyser = match earlier {
        Some(mut analyser) => {
            analyser.renew(model);
            analyser
        }
        None => Analyser::new(model, functions_by_path()),
    };
    let analyses = packs.iter().flat_map(|pack| analyser.paths_of(pack)).filter_map(|path| analyser.analyse(&path));
    // The load has told of a file that does not parse.
    let mut found = Vec::from_iter(analyses.filter(|it| it.parsed).flat_map(|it| it.diagnostics()));
    found.sort_by_key(|problem| !problem.is_error());
    // The code is running, so even what is certainly wrong is only a warning.
    found.iter_mut().for_each(|problem| problem.severity = Severity::Warning);
    (analyser, found)
}

fn is_in(problem: &Diagnostic, packs: &BTreeSet<String>) -> bool {
    problem.pack.as_ref().is_none_or(|pack| packs.contains(pack))
}

fn show(stage: Backstage, found: Vec<Diagnostic>) {
    let hidden = found.len().saturating_sub(MOST_SHOWN);
    for problem in found.into_iter().take(MOST_SHOWN) {
        stage.notify(Notice::Problem(problem));
    }
    if hidden > 0 {
        say(stage, format!("the command `check` lists {}", count(hidden, "more warning")));
    }
}

fn warn(stage: Backstage, message: String) {
    stage.notify(Notice::Problem(Diagnostic::warning(message)));
}
