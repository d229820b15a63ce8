//! Failures that belong to no step or check, and that no verdict may pass over.

use rekindle::extension::Happening;
use rekindle::{Diagnostic, Notice};

const KEPT: usize = 100;

#[derive(Default)]
pub(super) struct Mishaps {
    since_start: Vec<Diagnostic>,
    /// Of packs as they entered the open world: in `pack.init` or `world.ready`.
    on_entry: Vec<Diagnostic>,
}

fn error_in(happening: &Happening) -> Option<&Diagnostic> {
    match happening {
        Happening::Notice(Notice::Problem(problem)) if problem.is_error() => Some(problem),
        _ => None,
    }
}

impl Mishaps {
    /// Takes all that one call from the host has brought about.
    pub fn hear(&mut self, happenings: &[Happening]) {
        // `WorldOpened` comes after the packs have entered, and `Reloaded` before.
        let mut is_entering = happenings.iter().any(|it| matches!(it, Happening::WorldOpened));
        for happening in happenings {
            match happening {
                Happening::WorldClosed => self.on_entry.clear(),
                Happening::WorldOpened => is_entering = false,
                Happening::Notice(Notice::Reloaded(reload)) => {
                    let stands = |it: &Diagnostic| it.pack.as_ref().is_some_and(|pack| !reload.packs.contains(pack));
                    self.on_entry.retain(stands);
                    is_entering = true;
                }
                _ => {}
            }
            let Some(problem) = error_in(happening) else { continue };
            if self.since_start.len() < KEPT {
                self.since_start.push(problem.clone());
            }
            if is_entering && problem.pack.is_some() && self.on_entry.len() < KEPT {
                self.on_entry.push(problem.clone());
            }
        }
    }

    /// A headless tool exists for one measurement, so whatever has gone wrong in it counts.
    pub fn since_start(&self) -> &[Diagnostic] {
        &self.since_start
    }

    /// A live host has a long past, of which only this still shapes the world.
    pub fn on_entry(&self) -> &[Diagnostic] {
        &self.on_entry
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(message: &str) -> Happening {
        let mut problem = Diagnostic::error(message);
        problem.pack = Some("a".into());
        Happening::Notice(Notice::Problem(problem))
    }

    #[test]
    fn a_failure_on_entry_lasts_until_the_world_closes_or_its_pack_reloads() {
        let mut mishaps = Mishaps::default();
        mishaps.hear(&[failure("in the menu")]);
        mishaps.hear(&[
            failure("left"),
            Happening::WorldClosed,
            failure("init"),
            Happening::WorldOpened,
            failure("after"),
        ]);
        mishaps.hear(&[failure("in a tick")]);
        assert_eq!(Vec::from_iter(mishaps.on_entry().iter().map(|it| &it.message)), ["init"]);
        assert_eq!(mishaps.since_start().len(), 5);

        let mut reload = rekindle::Reload::default();
        reload.packs.push("a".into());
        mishaps.hear(&[Happening::Notice(Notice::Reloaded(reload)), failure("init again")]);
        assert_eq!(Vec::from_iter(mishaps.on_entry().iter().map(|it| &it.message)), ["init again"]);
    }
}
