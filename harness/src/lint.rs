//! The problems that loading the packs does not show.

use std::sync::Arc;

use rekindle::Diagnostic;
use rekindle::extension::Backstage;
use rekindle::rhai::Module;

use crate::Switches;
use crate::hook::{self, Sort};
use crate::live::TOOLS;
use crate::scenario::{FOLDER, Scenario, read_scenario, scenario_names};
use crate::suite::{self, discover};

/// Finds syntax errors, and calls to functions that exist nowhere, in every script that the kernel
/// has read. Also finds suites and hooks that do not load, and malformed scenarios.
pub fn lint(stage: Backstage) -> Vec<Diagnostic> {
    let (suites, of_suites) = (discover(stage), suite::functions());
    let mut scripts = Vec::from_iter(suites.iter().map(|it| (it.file.clone(), it.pack.clone(), of_suites.clone())));
    let mut anything = Module::clone(&of_suites);
    anything.merge(&hook::functions(Sort::Hook)).merge(&hook::functions(Sort::Probe));
    let anything = Arc::new(anything);
    for file in stage.files("harness/").into_iter().chain(stage.files("hooks/")) {
        let functions = match file.path() {
            path if !path.ends_with(".rhai") || suites.iter().any(|suite| suite.file == file) => continue,
            path if path.starts_with("hooks/") => hook::functions(Sort::Hook),
            path if path.starts_with("harness/probes/") => hook::functions(Sort::Probe),
            path if path.starts_with(TOOLS) => Arc::new(Module::new()),
            // A helper sees what its importer does.
            _ => anything.clone(),
        };
        scripts.push((file, None, functions));
    }
    let mut problems = stage.lint(&scripts);

    let running = stage.status().packs;
    let can_load =
        |suite: &&suite::Suite| suite.pack.as_ref().is_none_or(|id| running.iter().any(|pack| pack.id == *id));
    let of_suites =
        suites.iter().filter(can_load).filter_map(|it| suite::load(stage, it).map(|it| it.release(stage)).err());
    let hooks = [Sort::Hook, Sort::Probe].into_iter().flat_map(|sort| sort.discover(stage));
    let of_hooks = hooks.filter_map(|hook| hook.listing(stage, &Switches::default()).problem);
    for problem in of_suites.map(|problem| *problem).chain(of_hooks) {
        if !problems.iter().any(|known| known.place == problem.place) {
            problems.push(problem);
        }
    }
    problems.extend(stage.root().map(of_scenarios).unwrap_or_default());
    problems
}

fn of_scenarios(root: &std::path::Path) -> Vec<Diagnostic> {
    let problem = |name: String| {
        let path = format!("{FOLDER}/{name}.json");
        Some(match read_scenario(root, path.as_ref()).and_then(Scenario::parse).err()? {
            crate::Error::File(problem) => *problem,
            other => Diagnostic::error(format!("{path}: {other}")),
        })
    };
    scenario_names(root).into_iter().filter_map(problem).collect()
}
