//! A report in the formats that other tools read.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use rekindle::Diagnostic;

use super::{Report, TestReport, Verdict};
use crate::text::one_line;

impl Report {
    /// As JUnit XML. A problem beside the tests is an error in a suite named `packs`.
    pub fn junit(&self) -> String {
        let mut report = quick_junit::Report::new("rekindle");
        for suite in &self.suites {
            report.add_test_suite(junit_suite(&suite.name, suite.tests.iter().map(|test| case(test, &suite.file))));
        }
        if !self.problems.is_empty() {
            report.add_test_suite(junit_suite("packs", self.problems.iter().map(case_of_problem)));
        }
        // XML has no way to write these two, and the writer only leaves out control characters.
        let text = report.to_string().expect("XML that is written to memory cannot fail");
        text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
    }

    /// The coverage as LCOV, with paths from the project's root.
    pub fn lcov(&self) -> String {
        let mut text = String::new();
        for (file, lines) in self.coverage.values().flatten() {
            let _ = writeln!(text, "SF:{}", one_line(file));
            text.extend(lines.iter().map(|(line, runs)| format!("DA:{line},{runs}\n")));
            let hit = lines.values().filter(|runs| **runs > 0).count();
            let _ = writeln!(text, "LF:{}\nLH:{hit}\nend_of_record", lines.len());
        }
        text
    }

    /// A line for each pack, with the share of its lines that ran.
    pub fn coverage_lines(&self) -> Vec<String> {
        let line =
            |(pack, files): (&String, &std::collections::BTreeMap<_, std::collections::BTreeMap<usize, u64>>)| {
                let runs = || files.values().flat_map(|lines| lines.values());
                let (hit, all) = (runs().filter(|runs| **runs > 0).count(), runs().count());
                let share = (hit * 100).checked_div(all).unwrap_or(100);
                format!("coverage: {pack} {share}% ({hit} of {all} lines)")
            };
        self.coverage.iter().map(line).collect()
    }
}

/// Readers tell cases apart by name, and would show only one of two alike, so later ones are numbered.
fn junit_suite(name: &str, cases: impl Iterator<Item = TestCase>) -> TestSuite {
    let (mut suite, mut taken, mut last_number) = (TestSuite::new(name), HashSet::new(), HashMap::new());
    for mut case in cases {
        let plain = case.name.as_str().to_owned();
        let (mut unique, number) = (plain.clone(), last_number.entry(plain.clone()).or_insert(1));
        while !taken.insert(unique.clone()) {
            *number += 1;
            unique = format!("{plain} ({number})");
        }
        case.name = unique.into();
        case.set_classname(one_line(name));
        suite.add_test_case(case);
    }
    suite
}

fn case_of_problem(problem: &Diagnostic) -> TestCase {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status.set_message(one_line(&problem.message)).set_description(problem.to_string());
    let mut case = TestCase::new(problem.pack.as_deref().unwrap_or("project"), status);
    if let Some(place) = &problem.place {
        case.extra.insert("file".into(), one_line(&place.file).into());
    }
    case
}

fn case(test: &TestReport, file: &str) -> TestCase {
    let mut status = match &test.verdict {
        Verdict::Passed => TestCaseStatus::success(),
        Verdict::Failed(_) => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Skipped { .. } => TestCaseStatus::skipped(),
    };
    match &test.verdict {
        Verdict::Passed => &mut status,
        Verdict::Failed(failure) => status.set_message(one_line(&failure.message)).set_description(failure.to_string()),
        Verdict::Skipped { reason, .. } => status.set_message(one_line(reason)),
    };
    let mut case = TestCase::new(one_line(&test.name), status);
    case.set_time(Duration::from_secs_f64(test.seconds));
    case.extra.insert("file".into(), one_line(file).into());
    let announced = test.announced.iter().filter(|_| test.failure().is_some()).map(|text| format!("announced: {text}"));
    let output = Vec::from_iter(test.output.iter().cloned().chain(announced));
    if !output.is_empty() {
        case.set_system_out(output.join("\n"));
    }
    case
}
