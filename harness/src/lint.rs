//! The problems that loading the packs does not show.

use std::sync::Arc;

use rekindle::Diagnostic;
use rekindle::extension::Backstage;
use rekindle::rhai::Module;
use rekindle_analysis::{Analyser, ScriptFunctions};

use crate::Switches;
use crate::hook::{self, Sort};
use crate::model::{model, model_of};
use crate::scenario::{FOLDER, Scenario, read_scenario, scenario_names};
use crate::setup::TOOLS;
use crate::suite::{self, discover};

/// An analyser of the packs' scripts, and of the tests, hooks, probes and tools beside them.
pub fn analyser(stage: Backstage) -> Analyser {
    Analyser::new(model(stage), functions_by_path())
}

pub(crate) fn functions_by_path() -> ScriptFunctions {
    let (of_suites, of_tools) = (suite::functions(), Arc::new(Module::new()));
    let [of_hooks, of_probes] = [Sort::Hook, Sort::Probe].map(hook::functions);
    let mut anything = Module::clone(&of_suites);
    anything.merge(&of_hooks).merge(&of_probes);
    let anything = Arc::new(anything);
    Box::new(move |path| {
        let functions = match path {
            _ if suite::may_be_a_suite(path) => &of_suites,
            _ if !path.ends_with(".rhai") => return None,
            _ if path.starts_with("hooks/") => &of_hooks,
            _ if path.starts_with("harness/probes/") => &of_probes,
            _ if path.starts_with(TOOLS) => &of_tools,
            // A helper sees what its importer does.
            _ if path.starts_with("harness/") => &anything,
            _ => return None,
        };
        Some(functions.clone())
    })
}

/// Finds the mistakes in every script that the kernel has read, without running it. Also finds
/// files whose declarations never run, flaws in translations, suites and hooks that do not load, and
/// malformed scenarios.
pub fn lint(stage: Backstage) -> Vec<Diagnostic> {
    let suites = discover(stage);
    let of_packs = suites.iter().filter(|suite| suite.pack.is_some()).map(|suite| suite.file.clone());
    let scripts = of_packs.chain(stage.files("harness/")).chain(stage.files("hooks/")).collect();
    let analyser = Analyser::new(model_of(&stage.loaded(), scripts), functions_by_path());
    let analyses = analyser.paths().into_iter().filter_map(|path| analyser.analyse(&path));
    let mut problems = Vec::from_iter(analyses.flat_map(|analysis| analysis.diagnostics()));
    let passed = analyser.variables_of_texts().into_iter().map(|(key, names)| (key, names.into_iter().collect()));
    problems.extend(stage.check_files(&passed.collect()));

    let running = stage.status().packs;
    let can_load =
        |suite: &&suite::Suite| suite.pack.as_ref().is_none_or(|id| running.iter().any(|pack| pack.id == *id));
    let of_suites =
        suites.iter().filter(can_load).filter_map(|it| suite::load(stage, it).map(|it| it.release(stage)).err());
    let hooks = [Sort::Hook, Sort::Probe].into_iter().flat_map(|sort| sort.discover(stage));
    let of_hooks = hooks.filter_map(|hook| hook.listing(stage, &Switches::default()).problem);
    for problem in of_suites.map(|problem| *problem).chain(of_hooks) {
        if !problems.iter().any(|known| known.is_error() && known.is_on_the_line_of(&problem)) {
            problems.push(problem);
        }
    }
    problems.extend(stage.root().map(of_scenarios).unwrap_or_default());
    problems
}

/// Adds what [`lint`] has found to what loading has reported. That has met some of the same problems, though
/// one in an unused file only as a warning.
pub fn merge_problems(mut loaded: Vec<Diagnostic>, linted: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut new = Vec::new();
    for problem in linted {
        let is_the_same = |known: &&mut Diagnostic| {
            known.is_on_the_line_of(&problem) && (known.is_error() || known.message == problem.message)
        };
        match loaded.iter_mut().find(is_the_same) {
            Some(known) if problem.is_error() => known.severity = problem.severity,
            Some(_) => {}
            None => new.push(problem),
        }
    }
    loaded.append(&mut new);
    loaded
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
