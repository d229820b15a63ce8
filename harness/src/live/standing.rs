//! The problems that the log has told of, for as long as they hold. The kernel lists some itself, and
//! tells of the rest only once.

use rekindle::extension::{Backstage, Happening};
use rekindle::{Diagnostic, Notice, Status};

use super::scripts::may_concern_tools;
use crate::setup::TOOLS;

const KEPT: usize = 200;

#[derive(Default)]
pub(super) struct Standing {
    /// The latest at each place.
    problems: Vec<(Diagnostic, Subject)>,
    has_heard: bool,
}

/// What a problem is about, which decides when it is over.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    /// Over when its pack is loaded again, or its file of the harness's changes.
    Code,
    /// Also over with its world.
    Play,
    /// It lasts as long as the host.
    Start,
}

fn file_of(problem: &Diagnostic) -> &str {
    problem.place.as_ref().map_or("", |place| &place.file)
}

/// Those that the kernel takes back by itself.
fn of_the_kernel(stage: Backstage, status: &Status) -> Vec<Diagnostic> {
    let advice = stage.advice().into_iter().filter(|it| !status.problems.contains(it));
    status.problems.iter().cloned().chain(advice).collect()
}

impl Standing {
    /// Takes all that one call from the host has brought about. The review keeps its own `findings`.
    pub fn hear(&mut self, stage: Backstage, happenings: &[Happening], findings: &[Diagnostic]) {
        let is_start = !std::mem::replace(&mut self.has_heard, true);
        // First, since new code and a new world are told of only after their own problems.
        happenings.iter().for_each(|happening| self.forget_what_ends_with(happening));
        // A typo after `eval` says nothing about the game, and the profile keeps its own problems.
        let news = Vec::from_iter(happenings.iter().filter_map(|happening| match happening {
            Happening::Notice(Notice::Problem(it)) if !matches!(file_of(it), "console" | super::profile::FILE) => {
                Some(it)
            }
            _ => None,
        }));
        if news.is_empty() {
            return;
        }
        let is_load = is_start || happenings.iter().any(|it| matches!(it, Happening::Notice(Notice::Reloaded(_))));
        let (listed, packs) = (of_the_kernel(stage, &stage.status()), stage.pack_folders());
        for problem in news.into_iter().filter(|problem| !listed.contains(problem) && !findings.contains(problem)) {
            let file = file_of(problem);
            let is_in_a_pack = packs.iter().any(|(_, folder)| file.starts_with(&format!("{folder}/")));
            let is_a_failed_call = problem.fault().is_some() && !file.starts_with(TOOLS);
            let subject = match &problem.pack {
                _ if is_a_failed_call => Subject::Play,
                _ if is_in_a_pack || file.ends_with(".rhai") => Subject::Code,
                Some(_) if is_load && !problem.is_error() => Subject::Code,
                None if is_start => Subject::Start,
                _ => Subject::Play,
            };
            let is_the_same = |old: &Diagnostic| {
                (old.severity, &old.pack, &old.place) == (problem.severity, &problem.pack, &problem.place)
                    && (old.fault().is_some() || old.message == problem.message)
            };
            self.problems.retain(|(old, _)| !is_the_same(old));
            if self.problems.len() < KEPT {
                self.problems.push((problem.clone(), subject));
            }
        }
    }

    /// A suite that has run again has its own verdict.
    pub fn forget_those_in(&mut self, file: &str) {
        self.problems.retain(|(problem, _)| file_of(problem) != file);
    }

    fn forget_what_ends_with(&mut self, happening: &Happening) {
        self.problems.retain(|(problem, subject)| {
            let (file, is_of_play) = (file_of(problem), *subject == Subject::Play);
            let is_over = match happening {
                Happening::WorldOpened => is_of_play && problem.is_error(),
                Happening::WorldClosed => is_of_play,
                Happening::Notice(Notice::Reloaded(reload)) => match &problem.pack {
                    Some(pack) => reload.packs.contains(pack),
                    None => is_of_play && problem.is_error() || file.starts_with(TOOLS),
                },
                Happening::FilesChanged(paths) => {
                    paths.iter().any(|path| path == file || may_concern_tools(path) && file.starts_with(TOOLS))
                }
                _ => false,
            };
            !is_over
        });
    }

    /// All problems but the failures: the kernel's own, and the warnings.
    pub fn problems(&self, stage: Backstage, status: &Status) -> Vec<Diagnostic> {
        let warnings = self.of_the_running_code(status).filter(|problem| !problem.is_error());
        of_the_kernel(stage, status).into_iter().chain(warnings.cloned()).collect()
    }

    /// What has failed in the host, or in a pack that still runs the same code.
    pub fn failures<'a>(&'a self, status: &'a Status) -> Vec<&'a Diagnostic> {
        self.of_the_running_code(status).filter(|problem| problem.is_error()).collect()
    }

    fn of_the_running_code<'a>(&'a self, status: &'a Status) -> impl Iterator<Item = &'a Diagnostic> {
        let is_left_out = |problem: &Diagnostic| problem.pack.as_ref().is_some_and(|id| status.left_out.contains(id));
        let all = self.problems.iter().map(|(problem, _)| problem);
        all.filter(move |problem| !is_left_out(problem) && !status.problems.contains(problem))
    }
}
