//! Scripts that live on beside the packs: `harness/tools/`, and what was typed after `eval`.

use rekindle::Notice;
use rekindle::extension::{Backstage, Script};

use crate::setup::run_tools;
use crate::text::{LONGEST, say};

#[derive(Default)]
pub(super) struct Scripts {
    tools: Vec<Script>,
    /// The pack or file that `eval` has entered. Empty for none.
    entered: String,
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
        for tool in run_tools(stage) {
            self.tools.extend(tool.map_err(|problem| stage.notify(Notice::Problem(*problem))));
        }
    }

    /// `in farm` enters a pack, `in` leaves it, and `in farm CODE` enters it for that code alone.
    pub fn eval(&mut self, stage: Backstage, line: &str) -> Result<(), rekindle::Error> {
        fn first_word(text: &str) -> (&str, &str) {
            text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
        }
        // No Rhai code starts with that word.
        let (within, code) = match first_word(line) {
            ("in", rest) => first_word(rest),
            _ => (self.entered.as_str(), line),
        };
        let value = stage.evaluate(code, Some(within).filter(|name| !name.is_empty()));
        let value = value.map_err(|problem| {
            stage.notify(Notice::Problem((*problem).clone()));
            rekindle::Error::Script(problem)
        })?;
        if code.is_empty() {
            self.entered = within.to_owned();
            let place =
                if self.entered.is_empty() { "outside the packs".into() } else { format!("in {}", self.entered) };
            say(stage, format!("`eval` is now {place}"));
        } else if !value.is_unit() {
            say(stage, format!("= {}", value.render(LONGEST)));
        }
        Ok(())
    }
}
