//! The one shape in which every problem with a pack is reported.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A problem in a pack, a script or a save, with all that is known about where it arose.
///
/// `Display` gives plain text with the place, the help and the backtrace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether something failed, or only looks wrong.
    pub severity: Severity,
    /// The pack that is charged with the problem.
    pub pack: Option<String>,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// Where it is wrong.
    pub place: Option<Box<Place>>,
    /// The script calls that led there, innermost first.
    pub backtrace: Vec<Frame>,
}

/// How serious a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    /// Something did not load or did not run.
    Error,
    /// Everything ran, but probably not as its author meant.
    Warning,
}

/// A position in a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Place {
    /// The path from the project's root, with `/` between its parts.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// That line as it was when it ran, which the disk may no longer hold. Empty if unknown.
    pub text: String,
}

/// One call in a script backtrace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Frame {
    /// The function's name, `closure` or `top level`.
    pub function: String,
    /// How far it had got.
    pub place: Place,
}

/// Separates a message from its help inside a thrown string.
const HELP: &str = "\nhelp: ";

impl Diagnostic {
    /// An error without a place. A line that starts with `help: ` becomes the help.
    pub fn error(message: impl Into<String>) -> Self {
        let mut message = message.into();
        let help = message.find(HELP).map(|at| message.split_off(at)[HELP.len()..].to_owned());
        Self { severity: Severity::Error, pack: None, message, help, place: None, backtrace: Vec::new() }
    }

    /// As [`error`](Self::error), for a warning.
    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// Whether the severity is [`Severity::Error`].
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Sets the place.
    #[must_use]
    pub fn at(mut self, place: Place) -> Self {
        self.place = Some(Box::new(place));
        self
    }

    pub(crate) fn in_pack(mut self, pack: &str) -> Self {
        self.pack = (!pack.is_empty()).then(|| pack.to_owned());
        self
    }
}

impl Place {
    pub(crate) fn start_of(file: impl Into<String>) -> Self {
        Self { file: file.into(), line: 1, column: 1, text: String::new() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(pack) = &self.pack {
            write!(f, "[{pack}] ")?;
        }
        f.write_str(&self.message)?;
        if let Some(place) = &self.place {
            write!(f, "\n  --> {place}")?;
        }
        if let Some(help) = &self.help {
            write!(f, "\n  help: {help}")?;
        }
        if self.backtrace.len() > 1 {
            for frame in &self.backtrace {
                write!(f, "\n  in {} at {}", frame.function, frame.place)?;
            }
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostic {}

/// Joins a message and its help in the form that [`Diagnostic::error`] takes apart.
pub(crate) fn with_help(message: impl fmt::Display, help: impl fmt::Display) -> String {
    format!("{message}{HELP}{help}")
}

/// The known name that `typed` is most likely a slip for.
pub(crate) fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if typed.len() > 200 {
        return None;
    }
    let typed = typed.to_lowercase();
    let tolerance = (typed.chars().count() / 3).clamp(1, 4);
    let distance = |name: &str| {
        let name = name.to_lowercase();
        let left_out_prefix = name.rsplit_once([':', '/']).is_some_and(|(_, short)| short == typed);
        if left_out_prefix { 0 } else { strsim::osa_distance(&typed, &name) }
    };
    let (distance, name) = known.into_iter().map(|name| (distance(name), name)).min()?;
    (distance <= tolerance).then_some(name)
}

/// Says that no `what` is called `typed`, with the likely name and, as help, the valid ones.
pub fn unknown<'a>(what: &str, typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 24;
    let mut known: Vec<&str> = known.into_iter().collect();
    known.sort_unstable();
    known.dedup();
    let mut message = format!("unknown {what} `{typed}`");
    if let Some(name) = nearest(typed, known.iter().copied()) {
        message += &format!("; did you mean `{name}`?");
    }
    match known.len() {
        0 => with_help(message, "there are none"),
        1..=LISTED => with_help(message, format!("valid: {}", known.join(", "))),
        all => with_help(message, format!("valid: {} and {} more", known[..LISTED].join(", "), all - LISTED)),
    }
}

/// "1 pack", "3 packs".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A panic's message.
pub(crate) fn panic_text(panic: &(dyn std::any::Any + Send)) -> &str {
    let literal = panic.downcast_ref::<&str>().copied();
    literal.or_else(|| panic.downcast_ref::<String>().map(String::as_str)).unwrap_or("no message")
}
