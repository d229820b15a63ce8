//! Files that are written as suites, and lie in a folder where none is looked for.

use rekindle::Diagnostic;
use rekindle::extension::{Backstage, SourceFile};

use super::{CASES, Suite, UNITS, stem};

const NEAR_MISSES: [&str; 6] = ["case", "cases", "test", "tests", "unit", "units"];

/// An error for each, since a green run that has left them out would say less than it seems to.
pub(super) fn misplaced_suites(stage: Backstage, suites: &[Suite]) -> Vec<Diagnostic> {
    let mut homes = vec![("harness/".to_owned(), CASES.to_owned())];
    homes
        .extend(stage.pack_folders().into_iter().map(|(_, folder)| (format!("{folder}/"), format!("{folder}/tests/"))));
    let mut problems = Vec::new();
    for (top, home) in homes {
        for file in stage.files(&top) {
            let (path, inside) = (file.path(), &file.path()[top.len()..]);
            let is_near_miss = inside
                .split_once('/')
                .is_some_and(|(folder, _)| NEAR_MISSES.iter().any(|name| folder.eq_ignore_ascii_case(name)));
            if is_near_miss
                && !path.starts_with(&home)
                && !path.starts_with(UNITS)
                && let Some(name) = stem(inside)
                && let Some(line) = line_of_first_test(&file)
                && !suites.iter().any(|suite| suite.file.text().is_ok_and(|text| text.contains(&format!("\"{name}"))))
            {
                let message = format!("{path} declares tests, which are not run from there\nhelp: move it to {home}");
                problems.push(Diagnostic::error(message).at(file.place(line, 1)));
            }
        }
    }
    problems
}

pub(super) fn line_of_first_test(file: &SourceFile) -> Option<usize> {
    let declares_a_test = |line: &str| {
        let code = line.split("//").next().unwrap_or_default();
        code.match_indices("test(").any(|(at, _)| {
            let before = &code[..at];
            !before.ends_with(|letter: char| letter.is_alphanumeric() || "_.:".contains(letter))
                && !before.ends_with("fn ")
        })
    };
    Some(file.text().ok()?.lines().position(declares_a_test)? + 1)
}
