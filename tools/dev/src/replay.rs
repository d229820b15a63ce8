//! The command `replay`.

use std::path::Path;

use rekindle_harness::ReplayOptions;

use crate::Tool;
use crate::arguments::Replay;
use crate::exit::{Exit, Outcome};

pub(crate) fn replay<H: 'static>(tool: &Tool<H>, root: &Path, replay: Replay) -> Outcome {
    let (printer, mut options) = (tool.printer.clone(), ReplayOptions::default());
    (options.allow_eval, options.update, options.restarts) = (replay.allow_eval, replay.update, replay.restarts);
    (options.until, options.world, options.trace) = (replay.until, replay.world, replay.trace);
    options.profile = replay.profile.profile;
    let tell = move |notice| printer.notice(&notice);
    Ok(Exit::failed_if(!tool.harness().replay(tool.builder(root), &replay.file, &options, tell)?))
}
