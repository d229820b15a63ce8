//! The headless kernel behind the server. It loads the packs and follows their saves, and opens no world.

use std::path::Path;
use std::sync::Arc;

use crossbeam_channel::Receiver;
use rekindle::extension::{Backstage, SourceFile};
use rekindle::{Diagnostic, Kernel, Notice, Status};

use super::workspace::{Loaded, Workspace};
use crate::Tool;
use crate::exit::Outcome;

pub(super) struct Host<H> {
    kernel: Kernel<H>,
    state: H,
    notices: Receiver<Notice>,
    /// What the packs' last loads have warned of. Unlike their errors, the kernel tells these only once.
    warnings: Vec<Diagnostic>,
    seen: Seen,
}

/// What a save can change without a notice: by mending a pack back to its running text, or in a test.
#[derive(Default, PartialEq)]
struct Seen {
    problems: Vec<Diagnostic>,
    held_back: Vec<String>,
    tests_and_hooks: Vec<Arc<SourceFile>>,
}

impl<H: 'static> Host<H> {
    pub fn start(tool: &Tool<H>, root: &Path) -> Outcome<(Self, Workspace)> {
        let (sender, notices) = crossbeam_channel::unbounded();
        let builder = tool.builder(root).on_notice(move |notice| drop(sender.send(notice))).watch();
        let (kernel, state) = (tool.harness().headless().debug().attach(builder).build()?, (tool.fresh)());
        let mut host = Self { kernel, state, notices, warnings: Vec::new(), seen: Seen::default() };
        host.has_news();
        let workspace = host.kernel.backstage(&mut host.state, |stage| {
            Workspace::new(rekindle_harness::analyser(stage), loaded(stage, root, &host.warnings))
        });
        Ok((host, workspace))
    }

    /// Brings the workspace up to date, and says whether anything has changed.
    pub fn follow_saves(&mut self, saved: &[String], workspace: &mut Workspace) -> bool {
        if !saved.is_empty() {
            self.kernel.files_changed(saved);
            self.kernel.finish_reload(&mut self.state);
        }
        let has_news = self.has_news();
        if has_news {
            self.kernel.backstage(&mut self.state, |stage| {
                workspace.analyser.renew(rekindle_harness::model(stage));
                workspace.take_on(loaded(stage, workspace.loaded.paths.root(), &self.warnings));
            });
        }
        has_news
    }

    fn has_news(&mut self) -> bool {
        self.kernel.idle(&mut self.state);
        self.kernel.take_announcements();
        let (mut has_reloaded, mut warnings) = (false, Vec::new());
        for notice in self.notices.try_iter() {
            match notice {
                Notice::Problem(problem) if !problem.is_error() && !problem.is_for_want_of_a_world() => {
                    warnings.push(problem)
                }
                Notice::Reloaded(reload) => {
                    self.warnings.retain(|it| it.pack.as_ref().is_some_and(|pack| !reload.packs.contains(pack)));
                    has_reloaded = true;
                }
                Notice::ReloadFailed { .. } => has_reloaded = true,
                _ => {}
            }
        }
        let has_warnings = !warnings.is_empty();
        self.warnings.append(&mut warnings);
        let seen = self.kernel.backstage(&mut self.state, |stage| {
            let Status { problems, stale, .. } = stage.status();
            Seen { problems, held_back: stale, tests_and_hooks: stage.files("") }
        });
        let before = std::mem::replace(&mut self.seen, seen);
        has_reloaded || has_warnings || before != self.seen
    }
}

fn loaded(stage: Backstage, root: &Path, warnings: &[Diagnostic]) -> Loaded {
    let (status, reference) = (stage.status(), stage.reference());
    let mut problems = Vec::new();
    for problem in status.problems.iter().chain(warnings) {
        if !problems.contains(problem) {
            problems.push(problem.clone());
        }
    }
    Loaded {
        paths: super::paths::Paths::new(root, stage.pack_folders()),
        chapters: crate::reference::chapters(&reference, &[]),
        reference,
        definitions: stage.catalog(None).unwrap_or_default(),
        actions: stage.actions().into_iter().map(|action| (action.name, action.about)).collect(),
        problems,
        held_back: status.stale,
        left_out: status.left_out,
    }
}
