//! `dev.ron`.

use std::fmt;
use std::path::Path;

use rekindle::extension::read_options;
use serde::{Deserialize, Serialize};

use crate::Error;

/// What is turned on. Everything is off unless `dev.ron` or the host says otherwise.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Switches {
    /// Loads the harness, and reloads on save.
    pub dev: bool,
    /// Also loads `hooks/`.
    pub debug: bool,
    /// The hooks that may change the save.
    pub writes: Vec<String>,
}

impl Switches {
    /// What `dev.ron` in the project's folder says. Without that file, everything is off.
    ///
    /// # Errors
    /// The file cannot be read, or is not valid.
    pub fn read(root: &Path) -> Result<Self, Error> {
        let file = crate::json::read_text(&root.join("dev.ron"), "dev.ron")?;
        Ok(read_options(file.as_ref())?)
    }

    /// Whatever either turns on.
    pub(crate) fn with(mut self, other: &Self) -> Self {
        self.dev |= other.dev;
        self.debug |= other.debug;
        self.writes.extend(other.writes.iter().cloned());
        self.writes.sort();
        self.writes.dedup();
        self
    }
}

impl fmt::Display for Switches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = |on| if on { "on" } else { "off" };
        write!(f, "dev {}, debug {}", state(self.dev), state(self.debug))?;
        if !self.writes.is_empty() {
            write!(f, ", may write: {}", crate::text::one_line(&self.writes.join(" ")))?;
        }
        Ok(())
    }
}
