//! A report as the lines that people and scripts search for.

use std::fmt;

use log::Level;
use rekindle::Notice;
use rekindle::extension::{Backstage, count};

use super::{Direction, Failure, Outcome, Report, SkipGroup, TestReport, Totals, Verdict};
use crate::Provenance;
use crate::text::one_line;

/// A host's screen has no room for more.
const FAILURES_ANNOUNCED: usize = 20;
/// The last so many stand under a failure.
const ANNOUNCEMENTS_SHOWN: usize = 30;

/// The line that a run opens with.
pub(super) fn opening<'a>(what: &str, provenance: &Provenance, suites: impl IntoIterator<Item = &'a str>) -> String {
    let suites = one_line(&Vec::from_iter(suites).join(", "));
    let line = format!("{what}: {}; suites: {}", provenance.line(), if suites.is_empty() { "none" } else { &suites });
    provenance.warning().map_or_else(|| line.clone(), |warning| format!("{line}\n{warning}"))
}

impl Direction {
    /// As it stands in a `SKIP` line.
    fn tag(&self) -> String {
        match self {
            Self::Needs(condition) => condition.clone(),
            Self::NeedsNot(condition) => format!("not {condition}"),
            Self::Hook(id) => format!("hook {id}"),
            Self::Pack(id) => format!("pack {id}"),
            Self::OptIn => "opt-in".into(),
            Self::SetUp => "set-up".into(),
            Self::Unanswerable => "unanswerable".into(),
            Self::Unstated => "unstated".into(),
        }
    }

    /// What one test does, or several do.
    fn predicate(&self, several: bool) -> String {
        let (need, are) = if several { ("need", "are") } else { ("needs", "is") };
        match self {
            Self::Needs(condition) if condition == "world" => format!("{need} a world"),
            Self::Needs(condition) if condition == "live" => format!("{need} a live host"),
            Self::Needs(condition) => format!("{need} `{condition}`"),
            Self::NeedsNot(condition) if condition == "world" => format!("{need} no world"),
            Self::NeedsNot(condition) if condition == "live" => format!("{need} a headless host"),
            Self::NeedsNot(condition) => format!("{need} `{condition}` not to hold"),
            Self::Hook(id) => format!("{are} measured by the hook `{id}`"),
            Self::Pack(id) => format!("{need} the pack `{id}`"),
            Self::OptIn => format!("{need} an opt-in"),
            Self::SetUp => format!("{need} set-up"),
            Self::Unanswerable => format!("{are} unanswerable"),
            Self::Unstated => "did not say which".into(),
        }
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { passed, failed, skipped, total } = self;
        write!(f, "tests: {passed} passed, {failed} failed, {skipped} skipped ({total} total)")
    }
}

impl fmt::Display for super::Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (suite, tests) in &self.suites {
            if tests.is_empty() {
                writeln!(f, "{}", one_line(&format!("[{suite}] does not load")))?;
            }
            tests.iter().try_for_each(|test| writeln!(f, "{}", one_line(&format!("[{suite}] {test}"))))?;
        }
        let tests = self.suites.iter().map(|(_, tests)| tests.len()).sum();
        write!(f, "{} in {}", count(tests, "test"), count(self.suites.len(), "suite"))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&one_line(&self.message))?;
        if let Some(place) = &self.place {
            write!(f, " ({}:{})", one_line(&place.file), place.line)?;
        }
        self.details.iter().try_for_each(|detail| write!(f, "\n    {}", one_line(detail)))
    }
}

/// Its `FAIL` or `SKIP` line with what belongs under it, or a `PASS` line.
impl fmt::Display for TestReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let test = one_line(&format!("[{}] {}", self.suite, self.name));
        match &self.verdict {
            Verdict::Passed => write!(f, "PASS {test}"),
            Verdict::Failed(failure) => {
                write!(f, "FAIL {test}: {failure}")?;
                let earlier = self.announced.len().saturating_sub(ANNOUNCEMENTS_SHOWN);
                if earlier > 0 {
                    write!(f, "\n    {} left out", count(earlier, "earlier announcement"))?;
                }
                self.announced[earlier..].iter().try_for_each(|text| write!(f, "\n    announced: {}", one_line(text)))
            }
            Verdict::Skipped { direction, reason, .. } => {
                write!(f, "SKIP {test} ({}): {}", one_line(&direction.tag()), one_line(reason))
            }
        }
    }
}

impl TestReport {
    /// Its line, unless it passed.
    pub fn notice(&self) -> Option<Notice> {
        let level = if self.failure().is_some() { Level::Error } else { Level::Info };
        (self.verdict != Verdict::Passed).then(|| Notice::line(level, self.to_string()))
    }
}

impl Report {
    /// The lines that end a run: the totals, and the skips by direction.
    pub fn summary(&self) -> String {
        let mut lines = Vec::new();
        lines.push(self.totals.to_string());
        if !self.skips.is_empty() {
            let each = |it: &SkipGroup| format!("{} {}", it.count, it.direction.predicate(it.count > 1));
            let groups: Vec<String> = self.skips.iter().map(each).collect();
            lines.push(format!("tests: {} skipped ({})", self.totals.skipped, groups.join(", ")));
            lines.extend(
                self.skips.iter().map(|it| format!("  those that {}: {}", it.direction.predicate(true), it.remedy)),
            );
            lines.extend(self.clash().map(|condition| {
                format!("  no single run can measure everything: some tests need `{condition}`, and some its absence")
            }));
        }
        if !self.problems.is_empty() {
            lines.push(format!("the run FAILED: {} beside its tests", count(self.problems.len(), "problem")));
        }
        if self.outcome == Outcome::NotMeasured && self.provenance.is_stale() {
            lines.push("the run is NO EVIDENCE: it ran on older code than the files hold".into());
        }
        lines.iter().map(|line| one_line(line)).collect::<Vec<_>>().join("\n")
    }

    /// A condition that a skipped test wants one way, and another test the other way.
    fn clash(&self) -> Option<&str> {
        let wanted = |direction: Direction| self.tests().any(|test| test.wants.contains(&direction));
        self.skips.iter().find_map(|group| match &group.direction {
            Direction::Needs(it) => wanted(Direction::NeedsNot(it.clone())).then_some(it.as_str()),
            Direction::NeedsNot(it) => wanted(Direction::Needs(it.clone())).then_some(it.as_str()),
            _ => None,
        })
    }

    /// Ends a run in a host: the summary goes to its log and, with the failures, to its screen.
    pub(crate) fn conclude(&self, stage: Backstage) {
        for problem in &self.problems {
            stage.notify(Notice::line(Level::Error, format!("beside the tests: {problem}")));
        }
        stage.notify(Notice::line(if self.ok { Level::Info } else { Level::Error }, self.summary()));
        for test in self.tests().filter(|test| test.failure().is_some()).take(FAILURES_ANNOUNCED) {
            stage.announce(test.to_string().lines().next().unwrap_or_default());
        }
        stage.announce(self.totals.to_string());
    }

    /// Tells a host all about a run that was made elsewhere. Only a failed test's output is shown.
    pub(crate) fn tell(&self, stage: Backstage, what: &str) {
        crate::text::say(stage, opening(what, &self.provenance, self.suites.iter().map(|suite| suite.name.as_str())));
        for test in self.tests() {
            test.notice().into_iter().for_each(|notice| stage.notify(notice));
            for line in test.output.iter().filter(|_| test.failure().is_some()) {
                crate::text::say(stage, format!("    | {}", one_line(line)));
            }
        }
        self.conclude(stage);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", opening("run", &self.provenance, self.suites.iter().map(|suite| suite.name.as_str())))?;
        self.tests().filter(|test| test.verdict != Verdict::Passed).try_for_each(|test| writeln!(f, "{test}"))?;
        self.problems.iter().try_for_each(|problem| writeln!(f, "{}", Notice::Problem(problem.clone())))?;
        f.write_str(&self.summary())
    }
}
