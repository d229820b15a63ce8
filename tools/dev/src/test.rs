//! The command `test`.

use std::path::Path;
use std::time::{Duration, Instant};

use rekindle::extension::unknown;
use rekindle::{Builder, Diagnostic, Error, Notice};
use rekindle_harness::{Control, Progress, Selection};

use crate::Tool;
use crate::arguments::Test;
use crate::exit::{Exit, Outcome, Stop, write};
use crate::session::{PATIENCE, Session};

/// A run that is over sooner needs no sign of life.
const LONG_RUN: Duration = Duration::from_millis(300);

pub(crate) fn test<H: 'static>(tool: &Tool<H>, root: &Path, options: Test) -> Outcome {
    let (printer, mut selection) = (&tool.printer, Selection::default());
    (selection.suites, selection.filter, selection.shard) = (options.suites, options.filter, options.shard);
    (selection.no_world, selection.coverage) = (options.no_world, options.coverage.is_some());
    selection.profile = tool.profiles;
    let builder = || tool.builder(root).without(&options.without);
    if !options.without.is_empty() {
        check_installed(builder(), &options.without)?;
    }
    if options.watch {
        return watch(tool, root, builder, selection);
    } else if options.json {
        printer.keep_stdout_clear();
    }
    let tests = tool.harness().tests(builder())?;
    let began = Instant::now();
    if options.list {
        let listing = tests.list(&selection)?;
        let of_suites = listing.problems.iter().filter(|problem| !tests.problems().contains(problem));
        of_suites.for_each(|problem| printer.notice(&Notice::Problem(problem.clone())));
        printer.answer(if options.json { serde_json::json!(listing).to_string() } else { listing.to_string() });
        return Ok(Exit::failed_if(printer.errors() > 0));
    }

    let (mut judged, mut total) = (0, 0);
    let report = tests.run(&selection, |progress| match progress {
        Progress::Began(opening, tests) => {
            printer.line(opening);
            total = tests;
        }
        Progress::Said(notice) if !options.json => printer.notice(notice),
        Progress::Judged(test) => {
            judged += 1;
            test.notice().iter().for_each(|notice| printer.notice(notice));
            if began.elapsed() > LONG_RUN {
                printer.progress(&format!("{judged} of {total} tests, {} s", began.elapsed().as_secs()));
            }
        }
        _ => {}
    })?;
    let profile = report.profile.iter().flat_map(|it| rekindle_harness::publish_profile(it, None, Some(root)));
    profile.for_each(|notice| printer.notice(&notice));
    report.coverage_lines().into_iter().chain([report.summary()]).for_each(|line| printer.line(line));
    if options.json {
        printer.answer(format!("{:#}", serde_json::json!(report)));
    }
    options.junit.map(|path| write(&root.join(path), &report.junit())).transpose()?;
    options.coverage.map(|path| write(&root.join(path), &report.lcov())).transpose()?;
    Ok(Exit::failed_if(!report.ok))
}

/// A misspelt name would leave the pack in, and the tests would say nothing of that.
fn check_installed<H: 'static>(builder: Builder<H>, ids: &[String]) -> Result<(), Stop> {
    let kernel = builder.on_notice(drop).build()?;
    let installed = Vec::from_iter(kernel.installed_packs().into_iter().map(|pack| pack.id));
    match ids.iter().find(|id| !installed.contains(id)) {
        Some(id) => Err(Error::Unknown(unknown("pack", id, installed.iter().map(String::as_str))).into()),
        None => Ok(()),
    }
}

fn watch<H: 'static>(tool: &Tool<H>, root: &Path, builder: impl Fn() -> Builder<H>, selection: Selection) -> Outcome {
    if selection != Selection::default() {
        tool.harness().tests(builder().on_notice(drop))?.list(&selection)?;
    }
    let mut session = Session::start(tool, builder(), tool.harness().watch_tests(selection))?;
    session.announce_ready();
    let lines = crate::plain::input();
    while !session.is_over() {
        session.kernel.idle(&mut session.host);
        std::thread::sleep(PATIENCE);
        if lines.try_iter().any(|line| line.text().is_ok_and(|line| line.trim() == "quit")) {
            session.stop();
        }
    }
    let has_a_broken_pack = session.kernel.status().problems.iter().any(Diagnostic::is_error);
    Ok(if has_a_broken_pack { Exit::Failed } else { exit_after_reruns(&session.control, root) })
}

/// What all reruns add up to. Each covers only the suites that one save has affected.
fn exit_after_reruns(control: &Control, root: &Path) -> Exit {
    let Some(last) = control.last_tests() else { return Exit::NotMeasured };
    Exit::failed_if(!last.problems.is_empty() || control.failing_suites().iter().any(|file| root.join(file).exists()))
}
