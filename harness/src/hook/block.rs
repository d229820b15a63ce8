//! What a hook or an observer has to say, as one block that nothing can break into.

use std::fmt;

use rekindle::Diagnostic;
use serde::Serialize;
use serde_json::Value;

use crate::Provenance;
use crate::text::one_line;

const MOST_LINES: usize = 5_000;

#[derive(Clone, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Line {
    Note {
        text: String,
    },
    Value {
        name: String,
        value: Value,
        /// As a script would write it.
        #[serde(skip)]
        shown: String,
    },
    Pass {
        text: String,
    },
    Fail {
        text: String,
    },
}

#[derive(Clone, Default, Serialize)]
pub(super) struct Sheet {
    lines: Vec<Line>,
    pub passed: usize,
    pub failed: usize,
    #[serde(skip)]
    values: usize,
    /// Lines beyond the limit. They still count in the tally.
    dropped: usize,
}

#[derive(Clone, Serialize)]
pub(super) struct Block {
    pub id: String,
    /// The id of the hook, whose own block this is or whose observer's.
    #[serde(skip)]
    pub hook: String,
    pub about: String,
    pub provenance: Provenance,
    #[serde(flatten)]
    pub sheet: Sheet,
    /// The observers that go on watching after it.
    pub watching: Vec<String>,
    /// Why it ended before it had measured all that it set out to.
    pub cut_short: Option<String>,
    #[serde(skip)]
    pub judges: bool,
}

impl Sheet {
    pub fn add(&mut self, line: Line) {
        let is_failure = matches!(line, Line::Fail { .. });
        self.passed += usize::from(matches!(line, Line::Pass { .. }));
        self.failed += usize::from(is_failure);
        self.values += usize::from(matches!(line, Line::Value { .. }));
        // The first failure is shown, however late it comes.
        if self.lines.len() < MOST_LINES || is_failure && self.failed == 1 {
            self.lines.push(line);
        } else {
            self.dropped += 1;
        }
    }

    /// Whether it holds a check or a value. Notes alone measure nothing.
    pub fn has_findings(&self) -> bool {
        self.passed + self.failed + self.values > 0
    }

    pub fn add_problem(&mut self, what: &str, problem: &Diagnostic) {
        let place = problem.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
        let help = problem.help.as_ref().map(|help| format!("; help: {help}")).unwrap_or_default();
        self.add(Line::Fail { text: format!("{what}: {}{place}{help}", problem.message) });
    }

    pub fn append(&mut self, mut other: Self) {
        self.lines.append(&mut other.lines);
        self.passed += other.passed;
        self.failed += other.failed;
        self.values += other.values;
        self.dropped += other.dropped;
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Sheet { lines: said, passed, failed, dropped, .. } = &self.sheet;
        let mut lines =
            vec![format!("#### BEGIN {}", self.id), format!("about: {}", self.about), self.provenance.line()];
        lines.extend(self.provenance.warning());
        lines.extend(said.iter().map(|line| match line {
            Line::Note { text } => format!("NOTE {text}"),
            Line::Value { name, shown, .. } => format!("VALUE {name} = {shown}"),
            Line::Pass { text } => format!("PASS {text}"),
            Line::Fail { text } => format!("FAIL {text}"),
        }));
        lines.extend((*dropped > 0).then(|| format!("NOTE {dropped} more lines were dropped")));
        lines.extend(self.cut_short.iter().map(|why| format!("NOTE cut short: {why}")));
        lines.extend(self.watching.iter().map(|observer| format!("NOTE still watching: {observer}")));
        lines.extend((self.judges || *failed > 0).then(|| format!("tally: {passed} passed, {failed} failed")));
        lines.iter().try_for_each(|line| writeln!(f, "{}", one_line(line)))?;
        write!(f, "#### END {}", one_line(&self.id))
    }
}
