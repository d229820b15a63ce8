//! The commands `hook` and `scenario`, which run a headless host as fast as it goes.

use std::path::Path;

use serde_json::{Value, json};

use crate::Tool;
use crate::arguments::{Hook, HookCommand, World};
use crate::exit::{Exit, Outcome, Stop};
use crate::session::Session;

/// A pack or handler that has failed on the way outweighs any verdict.
fn conclude<H: 'static>(session: Session<H>, verdict: Outcome) -> Outcome {
    let ended = session.end();
    Ok(if ended? == Exit::Failed { verdict.and(Ok(Exit::Failed))? } else { verdict? })
}

pub(crate) fn hook<H: 'static>(tool: &Tool<H>, root: &Path, options: Hook) -> Outcome {
    if options.json {
        tool.printer.keep_stdout_clear();
    }
    let harness = tool.harness().headless().debug().allow_writes(options.allow_write);
    let mut session = Session::start(tool, tool.builder(root), harness)?;
    session.open(&options.world)?;
    let answer = match options.command {
        HookCommand::List => session.ask(json!({ "op": "hooks" })),
        HookCommand::Run { ids, all } => session.ask(json!({ "op": "hook_run", "ids": ids, "all": all })),
    };
    let verdict = answer.map(|answer| {
        match answer["text"].as_str() {
            _ if options.json => tool.printer.answer(format!("{answer:#}")),
            text => text.into_iter().for_each(|text| tool.printer.line(text)),
        }
        match answer["hooks"].as_array() {
            Some(hooks) => Exit::failed_if(hooks.iter().any(|hook| !hook["problem"].is_null())),
            None => Exit::of(&answer["outcome"]),
        }
    });
    conclude(session, verdict)
}

/// Reads a scenario from the project's folder, or else from the working one.
pub(crate) fn read_scenario(root: &Path, file: &Path) -> Outcome<Value> {
    let from = if !root.join(file).is_file() && file.is_file() { ".".as_ref() } else { root };
    rekindle_harness::read_scenario(from, file).map_err(|error| Stop(Exit::WrongRequest, Stop::from(error).1))
}

pub(crate) fn scenario<H: 'static>(tool: &Tool<H>, root: &Path, file: &Path, world: &World) -> Outcome {
    play(tool, root, &read_scenario(root, file)?, world).map(|(_, exit)| exit)
}

/// Returns the run's status too.
pub(crate) fn play<H: 'static>(tool: &Tool<H>, root: &Path, scenario: &Value, world: &World) -> Outcome<(Value, Exit)> {
    rekindle_harness::check_scenario(scenario)?;
    let is_replay = scenario.get("world_state").is_some_and(|state| !state.is_null());
    if is_replay && world.world.is_some() {
        return Err(Exit::WrongRequest.because("a replay brings its own world\nhelp: leave out `--world`"));
    }
    let mut session = Session::start(tool, tool.builder(root), tool.harness().for_one_scenario().debug())?;
    let no_world = World { no_world: true, ..World::default() };
    session.open(if is_replay { &no_world } else { world })?;
    let mut run = Value::Null;
    let mut play = || {
        run = session.ask(json!({ "op": "scenario_start", "scenario": scenario }))?;
        while run["status"] == "running" {
            // The scenario is an observer for as long as it runs.
            let is_running = |it: &Session<H>| it.kernel.status().observers.iter().any(|it| it.holder == "scenario");
            session.kernel.idle(&mut session.host);
            while is_running(&session) {
                session.hurry();
            }
            run = session.ask(json!({ "op": "scenario_status", "run": run["id"], "limit": 1 }))?;
        }
        Ok(Exit::of(&run["status"]))
    };
    let verdict = play();
    conclude(session, verdict).map(|exit| (run, exit))
}
