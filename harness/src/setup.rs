//! How the host has set the harness up, which every part may read.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;

use rekindle::Diagnostic;
use rekindle::extension::{Backstage, Script};

use crate::ui::Screen;
use crate::{Debugger, Provenance, Switches};

/// The folder of the scripts that declare actions for development.
pub(crate) const TOOLS: &str = "harness/tools/";

/// What they declare stays until they are dropped.
pub(crate) fn run_tools(stage: Backstage) -> Vec<Result<Script, Box<Diagnostic>>> {
    let run = |file: &Arc<rekindle::extension::SourceFile>| {
        let name = file.path()[TOOLS.len()..].strip_suffix(".rhai")?;
        Some(stage.run(name, file, None, &Arc::default()))
    };
    stage.files(TOOLS).iter().filter_map(run).collect()
}

#[derive(Clone)]
pub(crate) struct Setup {
    pub root: Option<PathBuf>,
    pub fresh: Arc<dyn Fn() -> Box<dyn Any> + Send + Sync>,
    pub screen: Option<Screen>,
    pub role: Role,
    /// The program ends after one scenario, which therefore closes the world itself.
    pub is_for_one_scenario: bool,
    /// It also follows headless tests, which the one that an editor attaches to does not.
    pub launched_by: Option<Debugger>,
    /// What the host turned on, whatever `dev.ron` says.
    pub forced: Switches,
    /// With what `dev.ron` said at start-up.
    pub switches: Switches,
}

#[derive(Clone, Copy)]
pub(crate) enum Role {
    Live,
    /// It does nothing unless asked.
    Headless,
    /// It runs the chosen tests, and then those of them that each save affects.
    Watch,
}

impl Setup {
    /// The opt-ins are read afresh, so that one can be given or taken back without a restart.
    pub fn switches_now(&self) -> Switches {
        let on_disk = self.root.as_deref().and_then(|root| Switches::read(root).ok()).unwrap_or_default();
        Switches { writes: on_disk.with(&self.forced).writes, ..self.switches.clone() }
    }

    pub fn provenance(&self, stage: Backstage) -> Provenance {
        Provenance::of(stage, self.switches_now())
    }
}
