//! Scripts that live on beside the packs: `harness/tools/`, and what was typed after `eval`.

use std::collections::VecDeque;
use std::sync::Arc;

use rekindle::Notice;
use rekindle::extension::{Backstage, Script, SourceFile, render};
use rekindle::rhai::Module;

use crate::text::{LONGEST, say};

pub(crate) const TOOLS: &str = "harness/tools/";
const EVALS_KEPT: usize = 256;

#[derive(Default)]
pub(super) struct Scripts {
    tools: Vec<Script>,
    /// Kept for the sake of the timers and subscriptions that they may have made.
    evals: VecDeque<Script>,
}

/// A tool may import any script of the harness's, but has no use for a suite.
pub(super) fn may_concern_tools(path: &str) -> bool {
    let is_suite = path.starts_with("harness/cases/") || path.starts_with("harness/units/");
    path.starts_with("harness/") && path.ends_with(".rhai") && !is_suite
}

impl Scripts {
    pub fn tools(&self) -> usize {
        self.tools.len()
    }

    pub fn load_tools(&mut self, stage: Backstage) {
        self.tools.clear();
        for file in stage.files(TOOLS) {
            let Some(name) = file.path()[TOOLS.len()..].strip_suffix(".rhai") else { continue };
            match stage.run(name, &file, None, &Arc::new(Module::new())) {
                Ok(script) => self.tools.push(script),
                Err(problem) => stage.notify(Notice::Problem(*problem)),
            }
        }
    }

    pub fn eval(&mut self, stage: Backstage, code: &str) -> Result<(), rekindle::Error> {
        let script = stage.run("console", &Arc::new(SourceFile::new("console", code)), None, &Arc::new(Module::new()));
        let mut script = script.map_err(|problem| {
            stage.notify(Notice::Problem((*problem).clone()));
            rekindle::Error::Script(problem)
        })?;
        if !script.value.is_unit() {
            say(stage, format!("= {}", render(&script.value.take(), LONGEST)));
        }
        self.evals.push_front(script);
        self.evals.truncate(EVALS_KEPT);
        Ok(())
    }

    pub fn forget_evals(&mut self) {
        self.evals.clear();
    }
}
