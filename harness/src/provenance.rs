//! What a result was measured on.

use std::fmt;

use rekindle::extension::Backstage;
use serde::{Deserialize, Serialize};

use crate::Switches;
use crate::text::one_line;

/// The file that a deploy leaves in its install. Its field `stamp` names the build.
pub const INSTALL_FILE: &str = "rekindle-install.json";

/// What a run was made on. `Display` gives its line, and a second one if the code was stale.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Provenance {
    /// The time and content hash of the deploy, if the project is one.
    pub stamp: Option<String>,
    /// What was turned on.
    pub switches: Switches,
    /// The host's name.
    pub host: String,
    /// The host's version.
    pub host_version: String,
    /// The generation of the packs that ran.
    pub generation: u64,
    /// The folders whose files were newer than the running code.
    pub stale: Vec<String>,
}

impl Provenance {
    pub(crate) fn of(stage: Backstage, switches: Switches) -> Self {
        #[derive(Deserialize)]
        struct Install {
            stamp: Option<String>,
        }
        let install =
            |root: &std::path::Path| crate::json::read::<Install>(&root.join(INSTALL_FILE), INSTALL_FILE).ok()?;
        let (status, (host, host_version)) = (stage.status(), stage.host());
        Self {
            stamp: stage.root().and_then(install).and_then(|install| install.stamp),
            switches,
            host: host.to_owned(),
            host_version,
            generation: status.generation,
            stale: status.stale,
        }
    }

    pub(crate) fn line(&self) -> String {
        let Self { switches, host, host_version, generation, .. } = self;
        let stamp = self.stamp.as_deref().unwrap_or("unstamped");
        one_line(&format!("build {stamp}; {switches}; {host} {host_version}; generation {generation}"))
    }

    /// What passes on such code says nothing about the files.
    pub(crate) fn is_stale(&self) -> bool {
        !self.stale.is_empty()
    }

    pub(crate) fn warning(&self) -> Option<String> {
        let why = "because a reload failed or was refused";
        let text = || format!("STALE: files on disk are newer than the running code, {why}: {}", self.stale.join(", "));
        self.is_stale().then(|| one_line(&text()))
    }
}

impl fmt::Display for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.line())?;
        self.warning().map_or(Ok(()), |warning| write!(f, "\n{warning}"))
    }
}
