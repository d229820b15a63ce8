//! The one shape in which every problem with a pack is reported.

use std::borrow::Cow;
use std::fmt;

use rekindle_sorted::Order;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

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
    #[serde(skip)]
    pub(crate) fault: FromFault,
}

/// The script's fault that a diagnostic tells of, if any. Two diagnostics that say the same are
/// equal whatever this is.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub(crate) struct FromFault(pub Option<FaultMark>);

impl PartialEq for FromFault {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Tells one failure of a script from every other, whatever their texts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FaultMark {
    /// No other fault in this process has it.
    pub id: u64,
    /// What sort of thing went wrong.
    pub kind: FaultKind,
}

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// The script's own `throw`.
    Thrown,
    /// A function of the kernel's, the host's or an extension's refused the call.
    Refused,
    /// The call needs a world, and none is open.
    NoWorld,
    /// No function, variable, import or export has that name, or none takes those arguments.
    NotFound,
    /// The language refused an operation: a wrong type, an index out of bounds, an overflow.
    Invalid,
    /// A budget ran out, or an extension ended the call. No script can catch this.
    Stopped,
}

impl FaultKind {
    /// Whether a test may expect it. A misspelt name, a missing world and a spent budget say
    /// nothing about the code under test.
    pub fn can_be_expected(self) -> bool {
        matches!(self, Self::Thrown | Self::Refused | Self::Invalid)
    }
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
        Self {
            severity: Severity::Error,
            pack: None,
            message,
            help,
            place: None,
            backtrace: Vec::new(),
            fault: FromFault(None),
        }
    }

    /// As [`error`](Self::error), for a warning.
    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// Whether the severity is [`Severity::Error`].
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The script's fault that it tells of, if it tells of one.
    pub fn fault(&self) -> Option<FaultMark> {
        self.fault.0
    }

    /// Whether it tells of a script's call that needed a world when none was open.
    pub fn is_for_want_of_a_world(&self) -> bool {
        self.fault.0.is_some_and(|fault| fault.kind == FaultKind::NoWorld)
    }

    /// Whether both have a place, and on the same line. A load and the analysis may name one mistake
    /// at different columns.
    pub fn is_on_the_line_of(&self, other: &Self) -> bool {
        let places = self.place.as_ref().zip(other.place.as_ref());
        places.is_some_and(|(one, other)| one.file == other.file && one.line == other.line)
    }

    /// Sets the place.
    #[must_use]
    pub fn at(mut self, place: Place) -> Self {
        self.place = Some(Box::new(place));
        self
    }

    /// Sets the place, or takes it away.
    #[must_use]
    pub fn with_place(self, place: Option<Box<Place>>) -> Self {
        Self { place, ..self }
    }

    /// Sets the severity.
    #[must_use]
    pub fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    /// Says which [fault](Self::fault) of a script it tells of.
    #[must_use]
    pub fn with_fault(self, id: u64, kind: FaultKind) -> Self {
        Self { fault: FromFault(Some(FaultMark { id, kind })), ..self }
    }

    /// Sets the pack. An empty id stands for none.
    #[must_use]
    pub fn in_pack(mut self, pack: &str) -> Self {
        self.pack = (!pack.is_empty()).then(|| pack.to_owned());
        self
    }
}

impl Place {
    /// The first column of the first line.
    pub fn start_of(file: impl Into<String>) -> Self {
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
            write!(f, "\n  help: {}", help.replace('\n', "\n        "))?;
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

/// What a search for a similar name takes, for each that is known.
pub const STEPS_A_NAME: usize = 16;

/// Joins a message and its help in the form that [`Diagnostic::error`] takes apart.
pub fn with_help(message: impl fmt::Display, help: impl fmt::Display) -> String {
    format!("{message}{HELP}{help}")
}

/// The known name that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if typed.len() > 200 {
        return None;
    }
    let typed = typed.to_lowercase();
    let mut best: Option<(usize, &str)> = None;
    let mut tolerance = (typed.chars().count() / 3).clamp(1, 4);
    for name in known.into_iter().filter(|name| name.len() <= 1_000) {
        let has_capitals = !name.is_ascii() || name.bytes().any(|byte| byte.is_ascii_uppercase());
        let lower = if has_capitals { Cow::Owned(name.to_lowercase()) } else { Cow::Borrowed(name) };
        let left_out_prefix = lower.rsplit_once([':', '/']).is_some_and(|(_, short)| short == typed);
        let distance = if left_out_prefix { Some(0) } else { distance_within(&typed, &lower, tolerance) };
        if let Some(distance) = distance.filter(|distance| best.is_none_or(|best| (*distance, name) < best)) {
            best = Some((distance, name));
            tolerance = distance;
        }
    }
    best.map(|(_, name)| name)
}

/// The number of edits between two names, unless that is over `most`.
fn distance_within(one: &str, other: &str, most: usize) -> Option<usize> {
    // No edit adds more than four bytes.
    if one.len().abs_diff(other.len()) > 4 * most {
        return None;
    }
    // The keys of one pack mostly differ in a few letters, and the rest need not be compared.
    let bytes_alike = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        pairs.take_while(|(mine, theirs)| mine == theirs).map(|(letter, _)| letter.len_utf8()).sum()
    };
    let start = bytes_alike(&mut one.chars().zip(other.chars()));
    let (one, other) = (&one[start..], &other[start..]);
    let end = bytes_alike(&mut one.chars().rev().zip(other.chars().rev()));
    let (one, other) = (&one[..one.len() - end], &other[..other.len() - end]);
    // There may be thousands of names, so most are ruled out by counting letters. An edit takes at
    // most one letter away, and adds at most one.
    let mut surplus = [0_i32; 64];
    for letter in one.chars() {
        surplus[letter as usize % 64] += 1;
    }
    for letter in other.chars() {
        surplus[letter as usize % 64] -= 1;
    }
    let taken_away: i32 = surplus.iter().map(|count| *count.max(&0)).sum();
    let added: i32 = surplus.iter().map(|count| -*count.min(&0)).sum();
    if taken_away.max(added) as usize > most {
        return None;
    }
    let [one, other] = [one, other].map(|name| SmallVec::<[char; 64]>::from_iter(name.chars()));
    // The usual table, but only within `most` of its diagonal, and only its last three rows.
    let too_many = most + 1;
    let mut rows: [SmallVec<[usize; 64]>; 3] = std::array::from_fn(|_| (0..=other.len()).collect());
    for (row, letter) in (1_usize..).zip(&one) {
        let [before_last, last, this] = rows.get_disjoint_mut([(row + 1) % 3, (row + 2) % 3, row % 3]).ok()?;
        let (first, end) = (row.saturating_sub(most).max(1), other.len().min(row + most));
        this[first - 1] = if first == 1 { row } else { too_many };
        for column in first..=end {
            let replaced = last[column - 1] + usize::from(*letter != other[column - 1]);
            this[column] = replaced.min(last[column] + 1).min(this[column - 1] + 1);
            if row > 1 && column > 1 && *letter == other[column - 2] && one[row - 2] == other[column - 1] {
                this[column] = this[column].min(before_last[column - 2] + 1);
            }
        }
        if let Some(outside) = this.get_mut(end + 1) {
            *outside = too_many;
        }
        this[first - 1..=end].iter().find(|distance| **distance <= most)?;
    }
    Some(rows[one.len() % 3][other.len()]).filter(|distance| *distance <= most)
}

/// `text`, without its middle if it has more than `longest` bytes.
pub fn shortened(text: &str, longest: usize) -> Cow<'_, str> {
    if text.len() <= longest {
        return text.into();
    }
    let (start, end) = (text.floor_char_boundary(longest / 2), text.ceil_char_boundary(text.len() - longest / 2));
    format!("{}…{}", &text[..start], &text[end..]).into()
}

/// Says that no `what` is called `typed`, with the likely name and, as help, the valid ones.
pub fn unknown<'a>(what: &str, typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    unknown_among(what, typed, known.into_iter().collect())
}

fn unknown_among(what: &str, typed: &str, mut known: Vec<&str>) -> String {
    const LISTED: usize = 24;
    const LONGEST_SHOWN: usize = 400;
    known.order();
    known.dedup();
    let mut message = format!("unknown {what} `{}`", shortened(typed, LONGEST_SHOWN));
    if let Some(name) = nearest(typed, known.iter().copied()) {
        message += &format!("; did you mean `{name}`?");
    }
    let listed = Vec::from_iter(known.iter().take(LISTED).map(|name| shortened(name, LONGEST_SHOWN))).join(", ");
    match known.len() {
        0 => with_help(message, "there are none"),
        1..=LISTED => with_help(message, format!("valid: {listed}")),
        all => with_help(message, format!("valid: {listed} and {} more", all - LISTED)),
    }
}

/// "1 pack", "3 packs".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A panic's message.
pub fn panic_text(panic: &(dyn std::any::Any + Send)) -> &str {
    let literal = panic.downcast_ref::<&str>().copied();
    literal.or_else(|| panic.downcast_ref::<String>().map(String::as_str)).unwrap_or("no message")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ruling_names_out_early_changes_no_distance() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut name =
            || String::from_iter((0..random.usize(..12)).map(|_| ['a', 'b', 'c', '!', 'é'][random.usize(..5)]));
        for most in (0..5).cycle().take(20_000) {
            let (one, other) = (name(), name());
            let exact = Some(strsim::osa_distance(&one, &other)).filter(|distance| *distance <= most);
            assert_eq!(distance_within(&one, &other, most), exact, "{one} {other}");
        }
    }

    #[test]
    fn the_nearest_name_wins_and_then_the_first_in_the_alphabet() {
        assert_eq!(nearest("carrot", ["parrots", "Parrot", "Carrots", "x"]), Some("Carrots"));
        assert_eq!(nearest("carrot", ["carrots", "farm:carrot"]), Some("farm:carrot"));
        assert_eq!(nearest("carrot", ["turnip"]), None);
    }
}
