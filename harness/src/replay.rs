//! Playing a recording headless, with the harness's own part in it.

use rekindle::extension::{Backstage, Blueprint, Playback, Recording};

use crate::setup::{Setup, run_tools};

pub(crate) fn with_playback<T>(
    recording: &Recording,
    blueprint: Blueprint,
    setup: &Setup,
    run: impl FnOnce(&Playback) -> T,
) -> T {
    // Why one does not load was told when the project loaded.
    let equip = |stage: Backstage| run_tools(stage).into_iter().flatten().collect();
    run(&Playback::new(recording, blueprint, &*setup.fresh, &equip))
}
