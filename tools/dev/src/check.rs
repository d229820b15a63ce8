//! The command `check`.

use std::path::Path;

use rekindle::extension::count;
use rekindle::{Diagnostic, Notice};

use crate::Tool;
use crate::exit::{Exit, Outcome};

pub(crate) fn check<H: 'static>(tool: &Tool<H>, root: &Path, world: Option<&str>) -> Outcome {
    let (sender, notices) = crossbeam_channel::unbounded();
    let builder = tool.builder(root).on_notice(move |notice| drop(sender.send(notice)));
    let (mut kernel, mut host) = (tool.harness().headless().debug().attach(builder).build()?, (tool.fresh)());
    kernel.idle(&mut host);
    let (linted, tried) =
        kernel.backstage(&mut host, |stage| (rekindle_harness::lint(stage), world.map(|name| stage.try_world(name))));
    let (lines, of_the_world) = tried.transpose()?.unwrap_or_default();

    let mut problems: Vec<Diagnostic> = Vec::new();
    for notice in notices.try_iter() {
        match notice {
            Notice::Problem(problem) => problems.push(problem),
            other => tool.printer.notice(&other),
        }
    }
    // Loading has met some of the same problems, though one in an unused file only as a warning.
    for problem in linted {
        match problems.iter_mut().find(|known| known.place.is_some() && known.place == problem.place) {
            Some(known) if known.is_error() || known.message == problem.message => known.severity = problem.severity,
            _ => problems.push(problem),
        }
    }
    problems.extend(of_the_world);
    problems.iter().for_each(|problem| tool.printer.notice(&Notice::Problem(problem.clone())));
    lines.into_iter().for_each(|line| tool.printer.line(line));

    let (packs, errors) = (kernel.status().packs, problems.iter().filter(|problem| problem.is_error()).count());
    let loaded = [count(packs.len(), "pack"), count(packs.iter().map(|pack| pack.definitions).sum(), "definition")];
    let found = match problems.len() {
        0 => "all is well".into(),
        all => format!("{}, {}", count(errors, "error"), count(all - errors, "warning")),
    };
    tool.printer.line(format!("check: {}; {found}", loaded.join(", ")));
    Ok(Exit::failed_if(errors > 0))
}
