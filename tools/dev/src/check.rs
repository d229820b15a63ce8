//! The command `check`.

use std::path::Path;

use crossbeam_channel::Receiver;
use rekindle::extension::count;
use rekindle::{Diagnostic, Kernel, Notice};

use crate::Tool;
use crate::exit::{Exit, Outcome};

/// A project that has been loaded and looked through.
pub(crate) struct Findings<H> {
    pub kernel: Kernel<H>,
    pub host: H,
    pub problems: Vec<Diagnostic>,
    /// What the packs have printed.
    said: Vec<Notice>,
    notices: Receiver<Notice>,
}

impl<H: 'static> Findings<H> {
    pub fn of(tool: &Tool<H>, root: &Path) -> Outcome<Self> {
        let (sender, notices) = crossbeam_channel::unbounded();
        let builder = tool.builder(root).on_notice(move |notice| drop(sender.send(notice)));
        let (mut kernel, mut host) = (tool.harness().headless().debug().attach(builder).build()?, (tool.fresh)());
        kernel.idle(&mut host);
        let linted = kernel.backstage(&mut host, rekindle_harness::lint);
        let mut findings = Self { kernel, host, problems: Vec::new(), said: Vec::new(), notices };
        findings.take_notices();
        findings.problems = rekindle_harness::merge_problems(findings.problems, linted);
        Ok(findings)
    }

    fn take_notices(&mut self) {
        for notice in self.notices.try_iter() {
            match notice {
                Notice::Problem(problem) => self.problems.push(problem),
                other => self.said.push(other),
            }
        }
    }
}

pub(crate) fn check<H: 'static>(tool: &Tool<H>, root: &Path, world: Option<&str>, strict: bool) -> Outcome {
    let mut findings = Findings::of(tool, root)?;
    let (of_texts, tried) = findings.kernel.backstage(&mut findings.host, |stage| {
        (stage.completeness_of_texts(), world.map(|name| rekindle_harness::check_world(stage, name)))
    });
    let (lines, of_the_world) = tried.transpose()?.unwrap_or_default();
    findings.take_notices();

    let Findings { kernel, mut problems, said, .. } = findings;
    problems.extend(of_the_world);
    said.iter().for_each(|notice| tool.printer.notice(notice));
    problems.iter().for_each(|problem| tool.printer.notice(&Notice::Problem(problem.clone())));
    of_texts.into_iter().chain(lines).for_each(|line| tool.printer.line(line));

    let (packs, errors) = (kernel.status().packs, problems.iter().filter(|problem| problem.is_error()).count());
    let loaded = [count(packs.len(), "pack"), count(packs.iter().map(|pack| pack.definitions).sum(), "definition")];
    let found = match problems.len() {
        0 => "all is well".into(),
        all => format!("{}, {}", count(errors, "error"), count(all - errors, "warning")),
    };
    tool.printer.line(format!("check: {}; {found}", loaded.join(", ")));
    Ok(Exit::failed_if(errors > 0 || strict && !problems.is_empty()))
}
