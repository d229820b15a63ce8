//! The command `mcp`, and the jobs for which its server starts this program again.

mod api;

use std::path::Path;

use rekindle::Notice;
use rekindle_harness::Selection;
use rekindle_remote::Job;
use serde_json::{Value, json};

use crate::Tool;
use crate::arguments::World;
use crate::exit::{Exit, Outcome, Stop, cannot, write};
use crate::session::Session;

/// An agent fixes the first problems and asks again, so an answer need not have them all.
const MOST_TOLD: usize = 20;
const LONGEST_TOLD: usize = 2_000;

pub(crate) fn mcp<H: 'static>(tool: &Tool<H>, root: &Path, job: Option<&Path>) -> Outcome {
    tool.printer.keep_stdout_clear();
    let Some(file) = job else {
        let program = std::env::current_exe()
            .map_err(|error| Exit::Failed.because(format!("cannot find this program: {error}")))?;
        crate::unlock::unlock_program();
        rekindle_remote::serve_mcp_with_jobs(root, program).map_err(|error| Exit::Failed.because(error))?;
        return Ok(Exit::AllWell);
    };
    let job =
        serde_json::from_slice(&std::fs::read(file).map_err(cannot("read", file))?).map_err(cannot("read", file))?;
    let answer = match job {
        Job::Api { section, search } => api::api(tool, root, section.as_deref(), search.as_deref()),
        Job::Check { world } => check(tool, root, world.as_deref()),
        Job::TestHeadless { suites, filter } => test(tool, root, suites, filter),
        Job::Actions {} => actions(tool, root),
        Job::Scenario { scenario } => {
            crate::measure::play(tool, root, &scenario, &World::default()).map(|(run, _)| json!({ "id": run["id"] }))
        }
    };
    write(file, &json!(answer.map_err(|Stop(_, problem)| problem.to_string())).to_string())?;
    Ok(Exit::AllWell)
}

/// Puts the first of `texts` into the answer under `key`, and says how many are `left_out`.
fn tell(mut answer: Value, key: &str, texts: Vec<String>) -> Value {
    if texts.len() > MOST_TOLD {
        answer["left_out"] = (texts.len() - MOST_TOLD).into();
    }
    let shortened = |text: String| match text.len() {
        ..=LONGEST_TOLD => text,
        _ => format!("{}…", &text[..text.floor_char_boundary(LONGEST_TOLD)]),
    };
    answer[key] = texts.into_iter().take(MOST_TOLD).map(shortened).collect();
    answer
}

/// The command itself runs, so that an agent and a person are told the same.
fn check<H: 'static>(tool: &Tool<H>, root: &Path, world: Option<&str>) -> Outcome<Value> {
    let (sender, notices) = crossbeam_channel::unbounded();
    tool.printer.divert(Some(sender));
    let exit = crate::check::check(tool, root, world, false)?;
    let (mut problems, mut last_line) = (Vec::new(), String::new());
    for notice in notices.try_iter() {
        match notice {
            Notice::Problem(problem) => problems.push(problem),
            Notice::Log { pack: None, text, .. } if text.starts_with("check: ") => last_line = text,
            _ => {}
        }
    }
    problems.sort_by_key(|problem| !problem.is_error());
    let answer = json!({ "outcome": if exit == Exit::AllWell { "passed" } else { "failed" }, "summary": last_line });
    Ok(tell(answer, "problems", problems.iter().map(|problem| crate::render::diagnostic(problem, false)).collect()))
}

fn test<H: 'static>(tool: &Tool<H>, root: &Path, suites: Vec<String>, filter: Option<String>) -> Outcome<Value> {
    let mut selection = Selection::default();
    (selection.suites, selection.filter) = (suites, filter);
    let report = tool.harness().tests(tool.builder(root))?.run(&selection, |_| {})?;
    let of_packs = report.problems.iter().map(|problem| crate::render::diagnostic(problem, false));
    let of_tests = report.tests().filter(|test| test.failure().is_some()).filter_map(|test| test.notice());
    let failures = of_packs.chain(of_tests.map(|notice| notice.to_string())).collect();
    Ok(tell(json!({ "outcome": report.outcome, "totals": report.totals, "skips": report.skips }), "failures", failures))
}

fn actions<H: 'static>(tool: &Tool<H>, root: &Path) -> Outcome<Value> {
    let mut session = Session::without_signals(tool, tool.builder(root), tool.harness().headless().debug())?;
    session.open(&World::default())?;
    let live = session.ask(json!({ "op": "values" }))?;
    let describe = |value: &Value| {
        let kind = value["type"].as_str().unwrap_or("unreadable");
        let access = if value["writable"] == false { ", read-only" } else { "" };
        Some((value["name"].as_str()?.to_owned(), format!("{kind}{access}")))
    };
    let values = Value::from_iter(live["values"].as_array().into_iter().flatten().filter_map(describe));
    let actions = session.kernel.backstage(&mut session.host, |stage| stage.actions());
    // A scenario is data, and so may not use it.
    let actions = actions.into_iter().filter(|action| action.name != "eval");
    Ok(json!({ "actions": Value::from_iter(actions.map(|action| (action.name, action.about))), "values": values }))
}
