//! What it costs to keep a play, to go back in it, and to play it again from a file.

use std::path::Path;
use std::time::Duration;

use rekindle::extension::Back;
use rekindle::{Builder, Kernel, Notice, SavedWorld};
use rekindle_harness::ReplayOptions;
use rekindle_homestead::{Control, Game, harness};

use crate::sampling::{medians, ratio, timed};
use crate::{Figure, Target, heap, snapshots};

const TICK: Duration = Duration::from_millis(50);
const MINUTE: usize = 1_200;
const HOUR: usize = 60 * MINUTE;
/// Ticks in one sample, so that each has its share of the copies that are taken now and then.
const BATCH: usize = 256;

/// 100 packs, of which each moves 20 entities and changes a variable, its dice and its store in each tick.
fn overhead() -> Figure {
    let side = |is_kept: bool| {
        let (mut kernel, mut game) = snapshots::crowded(|builder| builder);
        kernel.backstage(&mut game, |stage| is_kept.then(|| stage.keep_the_play()));
        kernel.restore_world(&mut game, SavedWorld::default()).unwrap();
        move || {
            let took = timed(|| (0..BATCH).for_each(|_| kernel.update(&mut game, TICK)));
            assert_eq!(kernel.backstage(&mut game, |stage| stage.play_so_far().is_some()), is_kept);
            took / BATCH as u32
        }
    };
    let [on, off] = medians(41, [&mut side(true), &mut side(false)]);
    ratio("history_overhead", Target::AtMost(1.1), ("a tick with history", on), ("without", off))
}

/// The repository's packs, in an empty project.
fn sample(project: &Path) -> Builder<Game> {
    let builder = Kernel::builder(project).pack_root(concat!(env!("CARGO_MANIFEST_DIR"), "/../../packs"));
    rekindle_homestead::declare(builder).on_notice(stop_on_an_error)
}

fn stop_on_an_error(notice: Notice) {
    assert!(!matches!(&notice, Notice::Problem(problem) if problem.is_error()), "{notice}");
}

/// A player builds a mill, takes a step twice a second, and plants every ten seconds.
fn play(builder: Builder<Game>, ticks: usize, is_kept: bool) -> (Kernel<Game>, Game) {
    let (mut kernel, mut game) = (builder.build().unwrap(), Game::default());
    kernel.backstage(&mut game, |stage| is_kept.then(|| stage.keep_the_play()));
    kernel.restore_world(&mut game, SavedWorld::default()).unwrap();
    kernel.backstage(&mut game, |stage| stage.set_value("player.gold", 1_000_i64.into())).unwrap();
    kernel.perform(&mut game, "build farm:mill").unwrap();
    for tick in 0..ticks {
        if tick % 10 == 0 {
            kernel.input(&mut game, Control::Key(["Right", "Down", "Left", "Up"][tick / 70 % 4].into())).unwrap();
        }
        if tick % 200 == 0 {
            kernel.perform(&mut game, "plant farm:wheat").unwrap();
        }
        kernel.update(&mut game, TICK);
    }
    (kernel, game)
}

/// Each round goes back 10 seconds, and then plays a little more than that, so that it begins somewhere else.
fn rewind_growth(project: &Path) -> Figure {
    let side = |ticks: usize| {
        let (mut kernel, mut game) = play(sample(project), ticks, true);
        move || {
            let rewind = |stage: rekindle::extension::Backstage| stage.rewind(Back::By(Duration::from_secs(10)));
            let took = timed(|| assert_eq!(kernel.backstage(&mut game, rewind).unwrap().seconds, 10.0));
            (0..203).for_each(|_| kernel.update(&mut game, TICK));
            took
        }
    };
    let [late, early] = medians(101, [&mut side(HOUR), &mut side(MINUTE)]);
    ratio("rewind_growth", Target::AtMost(1.5), ("after an hour", late), ("after a minute", early))
}

fn file_and_speed(project: &Path) -> [Figure; 2] {
    let (mut kernel, mut game) = play(sample(project).record("hour.play"), HOUR, false);
    kernel.close_world(&mut game).unwrap();
    drop(kernel);
    let megabytes = project.join("hour.play").metadata().unwrap().len() as f64 / 1e6;

    let replay =
        || harness().replay(sample(project), "hour.play".as_ref(), &ReplayOptions::default(), stop_on_an_error);
    let mut replayed = || timed(|| assert!(replay().unwrap(), "the replay differs"));
    // As `run --ticks` has it: with a harness that is off.
    let mut run = || timed(|| drop(play(harness().attach(sample(project)), HOUR, false)));
    let [replayed, run] = medians(5, [&mut replayed, &mut run]);
    [
        Figure {
            key: "recording_mb",
            value: megabytes,
            target: Target::AtMost(2.0),
            basis: "an hour of the sample".into(),
        },
        ratio("replay_speed", Target::AtMost(1.5), ("replaying an hour", replayed), ("playing it at once", run)),
    ]
}

pub fn measure() -> Vec<Figure> {
    let project = tempfile::tempdir().unwrap();
    [overhead(), rewind_growth(project.path())].into_iter().chain(file_and_speed(project.path())).collect()
}

/// The heap has to be counted already.
pub fn measure_memory() -> Figure {
    let project = tempfile::tempdir().unwrap();
    let held = |is_kept: bool| {
        let (before, _game) = (heap::live(), play(sample(project.path()), HOUR, is_kept));
        heap::live().wrapping_sub(before).cast_signed() as f64 / 1e6
    };
    let value = held(true) - held(false);
    Figure { key: "history_mb", value, target: Target::AtMost(64.0), basis: "an hour of the sample".into() }
}
