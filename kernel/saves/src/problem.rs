//! What can be wrong with a save.

use std::fmt::Display;

/// Something to tell the player.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Nothing is lost or refused.
    pub is_warning: bool,
    /// It may end with a line that starts with `help: `.
    pub message: String,
    /// Where in a file.
    pub place: Option<Box<Place>>,
}

/// A spot in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// As messages show it.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    /// That line, unless it is too long to quote.
    pub text: String,
}

/// Why a file cannot be used.
#[derive(Debug)]
pub enum Unreadable {
    /// It is not a save. The spare copy may stand in.
    Damaged(Problem),
    /// It may well be sound, so it has to be left alone.
    Foreign(Problem),
}

impl Problem {
    pub(crate) fn error(message: impl Into<String>) -> Self {
        Self { is_warning: false, message: message.into(), place: None }
    }

    pub(crate) fn warning(message: impl Into<String>) -> Self {
        Self { is_warning: true, ..Self::error(message) }
    }

    pub(crate) fn at(self, place: Place) -> Self {
        Self { place: Some(place.into()), ..self }
    }
}

impl From<Unreadable> for Problem {
    fn from(why: Unreadable) -> Self {
        let (Unreadable::Damaged(problem) | Unreadable::Foreign(problem)) = why;
        problem
    }
}

pub(crate) fn with_help(message: impl Display, help: impl Display) -> String {
    format!("{message}\nhelp: {help}")
}
