//! What reaches a game from outside. Packs, a world and its inputs give the same game again.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use rekindle_vm::Timing;
use serde::{Deserialize, Serialize};

use crate::{PackList, SavedWorld};

/// Recordings know a variant by its position, so add one only at the end. Values are in RON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Input {
    Tick(Duration),
    /// An update without time, which has judged a failing handler.
    Idle,
    /// A world as it was saved, and its seed.
    Open(SavedWorld, u64),
    Close,
    Reseed(u64),
    /// An action, with the pack whose key it was.
    Perform {
        line: String,
        pack: Option<String>,
        is_a_tools: bool,
    },
    /// One of those that the host has declared.
    Host {
        name: String,
        value: String,
    },
    Emit {
        event: String,
        payload: String,
    },
    /// A live value.
    Set {
        name: String,
        value: String,
        is_a_tools: bool,
    },
    Choose(Choice),
    /// A line of the console's, with the pack or file that it has entered.
    Eval {
        code: String,
        within: Option<String>,
    },
    /// One that only the extension can apply, such as a hook that writes.
    OfTheExtension(String),
}

/// A change to what the player has chosen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Choice {
    Setting { name: String, value: String },
    Language(String),
    Packs { disabled: Vec<String>, order: Vec<String>, allowed: BTreeMap<String, Vec<String>> },
}

/// What a function with a permission has given, in RON, or why it has failed.
pub(crate) type OutsideResult = Result<String, String>;

/// All else that came from outside while one input was under way. Mostly that is nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Circumstances {
    pub timing: Timing,
    /// Each with the function's name.
    pub results: Vec<(String, OutsideResult)>,
}

impl Circumstances {
    pub fn is_empty(&self) -> bool {
        self.timing.is_empty() && self.results.is_empty()
    }

    /// About how many bytes it holds.
    pub fn size(&self) -> usize {
        let texts = self.results.iter().map(|(name, Ok(text) | Err(text))| name.len() + text.len()).sum::<usize>();
        size_of_val(&*self.timing.overruns) + size_of_val(&*self.timing.intervals) + size_of_val(&*self.results) + texts
    }
}

impl From<&PackList> for Choice {
    fn from(PackList { disabled, order, allowed }: &PackList) -> Self {
        Self::Packs { disabled: disabled.clone(), order: order.clone(), allowed: allowed.clone() }
    }
}

impl Input {
    /// Whether it runs code that is neither the host's nor a pack's.
    pub fn runs_other_code(&self) -> bool {
        matches!(
            self,
            Self::Eval { .. }
                | Self::OfTheExtension(_)
                | Self::Perform { is_a_tools: true, .. }
                | Self::Set { is_a_tools: true, .. }
        )
    }

    /// About how many bytes it holds.
    pub fn size(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Perform { line: text, .. } | Self::Eval { code: text, .. } => text.len(),
                Self::Host { name, value } | Self::Set { name, value, .. } => name.len() + value.len(),
                Self::Emit { event, payload } => event.len() + payload.len(),
                _ => 0,
            }
    }
}

/// As it would be typed, where it can be.
impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tick(_) => f.write_str("tick"),
            Self::Idle => f.write_str("idle"),
            Self::Open(..) => f.write_str("world open"),
            Self::Close => f.write_str("world close"),
            Self::Reseed(seed) => write!(f, "reseed {seed}"),
            Self::Perform { line, .. } | Self::OfTheExtension(line) => f.write_str(line),
            Self::Host { name, value } => write!(f, "{name} {value}"),
            Self::Emit { event, payload } => write!(f, "emit {event} {payload}"),
            Self::Set { name, value, .. } => write!(f, "value {name} {value}"),
            Self::Choose(Choice::Setting { name, value }) => write!(f, "setting {name} {value}"),
            Self::Choose(Choice::Language(tag)) => write!(f, "language {tag}"),
            Self::Choose(Choice::Packs { disabled, .. }) => write!(f, "packs without {disabled:?}"),
            Self::Eval { code, within: None } => write!(f, "eval {code}"),
            Self::Eval { code, within: Some(within) } => write!(f, "eval in {within} {code}"),
        }
    }
}
