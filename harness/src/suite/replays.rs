//! The suite `replays`, in which each recording in `harness/replays/` is a test.

use std::path::Path;
use std::sync::Arc;

use rekindle::extension::{Backstage, Blueprint, Playback, Recording, SourceFile};
use rekindle::{Diagnostic, Notice};
use web_time::Instant;

use super::{Direction, Failure, Suite, TestReport, Verdict};
use crate::replay::{REPLAYS, problem_of, with_playback};
use crate::setup::Setup;

const ENDING: &str = ".play";
const OUTPUT_KEPT: usize = 200;

/// `None` if there is no recording. `others` may have taken its name.
pub(super) fn discover(stage: Backstage, others: &[Suite]) -> Option<Suite> {
    let mut recordings = Vec::new();
    add_recordings(&stage.root()?.join(REPLAYS), "", &mut recordings);
    recordings.sort();
    let name = if others.iter().any(|suite| suite.name == "replays") { "harness/replays" } else { "replays" };
    let file = Arc::new(SourceFile::new(REPLAYS.trim_end_matches('/'), ""));
    (!recordings.is_empty()).then(|| Suite { name: name.into(), file, pack: None, is_disabled: false, recordings })
}

fn add_recordings(folder: &Path, prefix: &str, all: &mut Vec<String>) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') {
        } else if entry.file_type().is_ok_and(|it| it.is_dir()) {
            add_recordings(&entry.path(), &format!("{prefix}{name}/"), all);
        } else if name.to_ascii_lowercase().ends_with(ENDING) {
            all.push(format!("{prefix}{name}"));
        }
    }
}

/// That of the test which a recording is.
pub(super) fn name_of(recording: &str) -> &str {
    &recording[..recording.len() - ENDING.len()]
}

/// A recording brings a world of its own.
pub(super) fn skipped_live(suite: &Suite, recording: &str) -> TestReport {
    let (reason, remedy) = ("a recording brings its own world".into(), "run them headless".into());
    let verdict = Verdict::Skipped { direction: Direction::NeedsNot("live".into()), reason, remedy };
    TestReport::new(&suite.name, name_of(recording), verdict)
}

pub(super) fn judge(setup: &Setup, blueprint: &Blueprint, suite: &Suite, recording: &str) -> TestReport {
    let (began, file) = (Instant::now(), format!("{REPLAYS}{recording}"));
    let (sender, notices) = crossbeam_channel::bounded(OUTPUT_KEPT);
    let verdict = match Recording::read(&setup.root.clone().unwrap_or_default().join(&file), &file) {
        Ok(read) => with_playback(&read, blueprint.clone(), setup, |playback| {
            verdict_on(playback, &read, setup, move |notice| drop(sender.try_send(notice)))
        }),
        Err(rekindle::Error::Unreadable(problem)) => Verdict::Failed(Failure::from(&*problem)),
        Err(error) => Verdict::Failed(Failure::new(error.to_string(), None)),
    };
    let (assertions, output) = (usize::from(verdict == Verdict::Passed), notices.try_iter().map(|it| it.to_string()));
    let report = TestReport::new(&suite.name, name_of(recording), verdict);
    TestReport { assertions, output: output.collect(), seconds: began.elapsed().as_secs_f64(), ..report }
}

fn verdict_on(
    playback: &Playback,
    recording: &Recording,
    setup: &Setup,
    tell: impl FnMut(Notice) + Send + 'static,
) -> Verdict {
    let (mut player, name) = (playback.start(tell), recording.name());
    if let Some(pack) = playback.pack_left_out_by_the_host(&mut player) {
        let (reason, remedy) = (format!("`{pack}` is disabled"), format!("enable `{pack}`"));
        return Verdict::Skipped { direction: Direction::Pack(pack), reason, remedy };
    }
    player.enter(|stage| setup.launched_by.iter().for_each(|debugger| debugger.watch(stage)));
    let problem = problem_of(&playback.compare(&mut player, None));
    let cut_short = || Diagnostic::error(format!("{name} is cut short, so its end has not been tested"));
    let Some(problem) = problem.or_else(|| recording.is_cut_short().then(cut_short)) else { return Verdict::Passed };

    let (mut failure, mut lines) = (Failure::from(&problem), problem.message.lines().map(str::to_owned));
    failure.message = lines.next().unwrap_or_default();
    failure.details.splice(..0, lines);
    failure.details.extend(playback.changes(&mut player).into_iter().map(|change| format!("note: {change}")));
    failure.details.push(format!("help: if that is what you meant, run this program with `replay {name} --update`"));
    Verdict::Failed(failure)
}
