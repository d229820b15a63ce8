//! The record of a run: what `test-result.json` holds, and all that its other views are made from.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::Mode;
use crate::text::one_line;
use crate::{Provenance, Report, Verdict};

/// Goes up when a reader of older records would misread a new one.
pub(super) const FORMAT: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Running,
    Passed,
    Failed,
    TimedOut,
    Cancelled,
    InsufficientEvidence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StepStatus {
    NotRun,
    Passed,
    Failed,
    /// This mode or host cannot do it, or cannot see it.
    Unobservable,
    /// The run ended while it was waiting.
    Interrupted,
}

#[derive(Clone, Serialize)]
pub(crate) struct Record {
    format: u64,
    pub id: String,
    /// `structured` or `raw`.
    pub kind: &'static str,
    pub name: String,
    pub mode: Mode,
    pub status: Status,
    pub reason: Option<String>,
    pub started: String,
    /// On the host's clock.
    pub seconds: f64,
    pub wall_seconds: f64,
    pub provenance: Provenance,
    /// For each dimension, whether this host could observe it in this mode.
    pub capabilities: BTreeMap<&'static str, bool>,
    pub evidence: Tally,
    pub dimensions: BTreeMap<&'static str, Tally>,
    pub steps: Vec<StepRecord>,
}

#[derive(Clone, Serialize)]
pub(crate) struct StepRecord {
    pub number: usize,
    #[serde(rename = "do")]
    pub verb: &'static str,
    pub target: String,
    pub dimension: &'static str,
    pub optional: bool,
    /// It says something about how the game behaves.
    pub is_check: bool,
    pub status: StepStatus,
    pub expected: Value,
    pub observed: Value,
    /// On the host's clock.
    pub seconds: f64,
    pub error: Option<String>,
}

/// Of the required steps, except for the last field.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Tally {
    pub required: usize,
    pub passed: usize,
    pub failed: usize,
    pub unobservable: usize,
    pub checks_passed: usize,
    pub optional_not_passed: usize,
}

impl StepRecord {
    /// `observed` is null both for that value and for none.
    pub fn has_read_its_value(&self) -> bool {
        match (self.verb, self.status) {
            ("set" | "expect", StepStatus::Passed) | ("expect", StepStatus::Interrupted) => true,
            ("expect", _) => self.error.as_ref().is_some_and(|error| error.starts_with("expected ")),
            _ => false,
        }
    }
}

impl Tally {
    fn add(&mut self, step: &StepRecord) {
        let is = |status| usize::from(!step.optional && step.status == status);
        self.required += usize::from(!step.optional);
        self.passed += is(StepStatus::Passed);
        self.failed += is(StepStatus::Failed);
        self.unobservable += is(StepStatus::Unobservable);
        self.checks_passed += is(StepStatus::Passed) * usize::from(step.is_check);
        self.optional_not_passed += usize::from(step.optional && step.status != StepStatus::Passed);
    }
}

impl Record {
    pub fn new(kind: &'static str, name: &str, mode: Mode, provenance: Provenance, has_ui: bool) -> Self {
        Self {
            format: FORMAT,
            id: String::new(),
            kind,
            name: name.to_owned(),
            mode,
            status: Status::Running,
            reason: None,
            started: chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Millis, true),
            seconds: 0.0,
            wall_seconds: 0.0,
            provenance,
            capabilities: [("simulation", true), ("ui", has_ui), ("interaction", has_ui)].into(),
            evidence: Tally::default(),
            dimensions: BTreeMap::new(),
            steps: Vec::new(),
        }
    }

    pub fn with_status(self, status: Status) -> Self {
        Self { status, reason: None, ..self }
    }

    pub fn count(&mut self) {
        self.evidence = Tally::default();
        self.dimensions = self.capabilities.keys().map(|dimension| (*dimension, Tally::default())).collect();
        for step in &self.steps {
            self.evidence.add(step);
            self.dimensions.entry(step.dimension).or_default().add(step);
        }
    }

    /// The verdict that follows from the steps.
    pub fn judge(&self) -> (Status, Option<String>) {
        let required = || self.steps.iter().filter(|step| !step.optional);
        let first = |status| required().find(|step| step.status == status);
        let about =
            |step: &StepRecord| Some(format!("step {}: {}", step.number, step.error.as_deref().unwrap_or_default()));
        // What follows a click that was never made cannot be held against the game.
        let missed_input =
            required().any(|step| step.status == StepStatus::Unobservable && step.dimension == "interaction");
        match (first(StepStatus::Failed), first(StepStatus::Unobservable)) {
            (Some(step), _) if !missed_input => (Status::Failed, about(step)),
            (_, Some(step)) => (Status::InsufficientEvidence, about(step)),
            _ if self.provenance.is_stale() => (Status::InsufficientEvidence, self.provenance.warning()),
            _ if required().any(|step| step.is_check) => (Status::Passed, None),
            _ => (Status::InsufficientEvidence, Some("no required step checks anything: add an `expect`".into())),
        }
    }

    /// Makes a step of each test of a raw run.
    pub fn adopt(&mut self, report: &Report) {
        for (test, number) in report.tests().zip(1..) {
            let (status, error) = match &test.verdict {
                Verdict::Passed => (StepStatus::Passed, None),
                Verdict::Failed(failure) => (StepStatus::Failed, Some(failure.to_string())),
                Verdict::Skipped { reason, .. } => (StepStatus::Unobservable, Some(format!("skipped: {reason}"))),
            };
            self.steps.push(StepRecord {
                number,
                verb: "test",
                target: test.name.clone(),
                dimension: "simulation",
                optional: false,
                is_check: true,
                status,
                expected: "every assertion holds".into(),
                observed: serde_json::json!({ "assertions": test.assertions }),
                seconds: test.seconds,
                error,
            });
        }
    }
}

/// A status, a mode or the like, as JSON spells it.
pub(super) fn word(value: &impl Serialize) -> String {
    crate::json::of(value).as_str().unwrap_or_default().to_owned()
}

impl fmt::Display for StepRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = format!("{} {}", self.verb, self.target);
        let optional = if self.optional { " (optional)" } else { "" };
        let error = self.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
        f.write_str(&one_line(&format!(
            "  step {} {} [{}]{optional}{error}",
            self.number,
            what.trim_end(),
            word(&self.status)
        )))
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "scenario: {}", word(&self.status))?;
        self.reason.iter().try_for_each(|reason| writeln!(f, "  {}", one_line(reason)))?;
        let Tally { required, passed, checks_passed, .. } = self.evidence;
        write!(f, "  evidence for {passed} of {required} required steps, {checks_passed} of them checks")
    }
}
