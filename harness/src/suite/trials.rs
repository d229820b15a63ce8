//! Suites as the tests of `cargo test`.

use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};

use super::{Selection, Tests};
use crate::Error;

pub(crate) fn cargo_test(tests: Result<Tests, Error>) -> ExitCode {
    let listed = tests.and_then(|tests| Ok((tests.list(&Selection::default())?, tests)));
    let trials = match listed {
        Err(error) => vec![Trial::test("the project loads and has tests", move || Err(error.into()))],
        Ok((listing, mut tests)) => {
            let problems: Vec<String> =
                tests.problems.drain(..).chain(tests.misplaced.drain(..)).map(|problem| problem.to_string()).collect();
            let loads = move || if problems.is_empty() { Ok(()) } else { Err(problems.join("\n").into()) };
            let suites = listing.suites.into_iter().map(|(name, _)| trial(tests.clone(), name));
            let disabled = tests.suites.iter().filter(|suite| suite.is_disabled);
            let ignored = disabled.map(|suite| trial(tests.clone(), suite.name.clone()).with_ignored_flag(true));
            [Trial::test("every pack loads", loads)].into_iter().chain(suites).chain(ignored).collect()
        }
    };
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(tests: Tests, suite: String) -> Trial {
    Trial::test(suite.clone(), move || {
        let report = tests.run(&Selection { suites: vec![suite], ..Selection::default() }, |_| {})?;
        if report.ok { Ok(()) } else { Err(Failed::from(report)) }
    })
}
