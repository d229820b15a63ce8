//! Playing a recording headless: the command `replay`, and the harness's own part in any playback.

use std::path::Path;

use rekindle::extension::{Backstage, Blueprint, Comparison, Difference, Playback, Player, Recording, count};
use rekindle::{Diagnostic, Notice, PackState};

use crate::setup::{Setup, run_tools};
use crate::text::one_line;
use crate::{Error, publish_profile};

/// The project's own recordings, which are its tests.
pub(crate) const REPLAYS: &str = "harness/replays/";

/// How [`Harness::replay`](crate::Harness::replay) plays a recording. The default only compares.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReplayOptions {
    /// Runs its `eval` lines, hooks and tools, also if it is not in `harness/replays/`.
    pub allow_eval: bool,
    /// Writes it again with today's results.
    pub update: bool,
    /// Stops when `time::ticks()` has become this.
    pub until: Option<u64>,
    /// Keeps the game as a new saved world with this name.
    pub world: Option<String>,
    /// Also saves and reopens the world at many ticks.
    pub restarts: bool,
    /// As the console's `trace` takes them.
    pub trace: Vec<String>,
    /// Times the scripts' functions.
    pub profile: bool,
}

/// Lets a kernel play again the hooks that have written to its world.
pub(crate) fn take_hooks_as_inputs(stage: Backstage, setup: &Setup) {
    let setup = setup.clone();
    stage.on_own_input(move |stage, line| crate::hook::run_again(stage, &setup, line));
}

pub(crate) fn with_playback<T>(
    recording: &Recording,
    blueprint: Blueprint,
    setup: &Setup,
    run: impl FnOnce(&Playback) -> T,
) -> T {
    run(&Playback::new(recording, blueprint, &*setup.fresh, &|stage| equip(stage, setup)))
}

/// For a recording that runs more than the packs' code.
pub(crate) fn equip(stage: Backstage, setup: &Setup) -> Vec<rekindle::extension::Script> {
    take_hooks_as_inputs(stage, setup);
    // Why one does not load was told when the project loaded.
    run_tools(stage).into_iter().flatten().collect()
}

/// The first difference, with all that has ended differently.
pub(crate) fn problem_of(comparison: &Comparison) -> Option<Diagnostic> {
    let mut problem = comparison.problem.clone()?;
    problem.message += &match &comparison.differences[..] {
        [] => format!("\nat its end, tick {}, all is as recorded again", comparison.last_tick),
        all => format!("\nat its end, tick {}:{}", comparison.last_tick, Difference::list(all)),
    };
    Some(problem)
}

/// Reads a file that may be a stranger's. `file` starts at the project's root.
pub(crate) fn read(root: &Path, file: &Path, allow_eval: bool) -> Result<Recording, Error> {
    let (path, name) = (root.join(file), file.display().to_string());
    let recording = Recording::read(&path, &name).map_err(|error| match error {
        rekindle::Error::Unreadable(problem) => Error::Request(
            problem.help.iter().fold(problem.message.clone(), |all, help| format!("{all}\nhelp: {help}")),
        ),
        other => other.into(),
    })?;
    let own = root.join(REPLAYS).canonicalize();
    let is_own = path.canonicalize().is_ok_and(|path| own.is_ok_and(|own| path.starts_with(own)));
    if allow_eval || is_own || recording.other_code().is_empty() {
        return Ok(recording);
    }
    let lines = String::from_iter(recording.other_code().iter().map(|line| format!("\n  {}", one_line(line))));
    let help = "read them, and if you trust them, add `--allow-eval`";
    Err(Error::Request(format!(
        "{name} holds lines that run other code than the packs', so it was not played:{lines}\nhelp: {help}"
    )))
}

/// Says whether all is as recorded, or has been made so. `stage` is the project's own kernel.
pub(crate) fn replay(
    stage: Backstage,
    setup: &Setup,
    (recording, path): (&Recording, &Path),
    options: &ReplayOptions,
    tell: impl Fn(Notice) + Clone + Send + 'static,
) -> Result<bool, Error> {
    let (say, name) = (|text: String| tell(Notice::line(log::Level::Info, text)), recording.name());
    if recording.is_cut_short() {
        let message = format!("{name} is cut short, as after a crash, and plays as far as it is whole");
        tell(Notice::Problem(Diagnostic::warning(message)));
    }
    with_playback(recording, stage.blueprint(), setup, |playback| {
        let mut player = playback.start(tell.clone());
        playback.changes(&mut player).into_iter().for_each(|change| say(format!("note: {change}")));
        let comparison = play(playback, &mut player, setup, options, &tell)?;
        let (problem, ticks) = (problem_of(&comparison), count(comparison.ticks, "tick"));
        if options.update {
            refuse_broken_packs(&mut player, name)?;
            playback.rewrite(&mut playback.start(drop), path)?;
            let differences = Difference::list(&comparison.differences);
            say(match problem {
                Some(_) => format!("replay: {name} now holds what today's code makes of its {ticks}{differences}"),
                None => format!("replay: {ticks} as recorded; {name} now names today's packs"),
            });
            return Ok(true);
        }
        let is_as_recorded = problem.is_none();
        match problem {
            Some(mut problem) => {
                problem.help.get_or_insert_with(|| "if that is what you meant, `--update` accepts it".into());
                tell(Notice::Problem(problem));
            }
            None => say(format!("replay: {ticks} as recorded")),
        }
        if options.until.is_some_and(|until| until != comparison.last_tick) {
            return Err(Error::Request(format!("{name} has no such tick: the nearest is {}", comparison.last_tick)));
        }
        if let Some(world) = &options.world {
            stage.keep_as_new_world(world, &player.enter(|stage| stage.export_world())?)?;
            say(format!(
                "the game at tick {} is now the world `{world}`; `dev --world {world}` opens it",
                comparison.last_tick
            ));
        }
        if !options.restarts || !is_as_recorded {
            return Ok(is_as_recorded);
        }
        match playback.with_restarts(options.until) {
            Ok(0) => Err(Error::Request(format!("{name} opens no world, so there is none to save and reopen"))),
            Ok(restarts) => {
                say(format!("replay: the same with {}", count(restarts, "restart")));
                Ok(true)
            }
            Err(problems) => {
                problems.into_iter().for_each(|problem| tell(Notice::Problem(problem)));
                Ok(false)
            }
        }
    })
}

/// Under the debugger, trace or profile that has been asked for.
fn play(
    playback: &Playback,
    player: &mut Player,
    setup: &Setup,
    options: &ReplayOptions,
    tell: &impl Fn(Notice),
) -> Result<Comparison, Error> {
    player.enter(|stage| {
        setup.launched_by.iter().for_each(|debugger| debugger.watch(stage));
        if options.profile {
            stage.start_profile();
        }
        let patterns = Vec::from_iter(options.trace.iter().map(String::as_str));
        if patterns.is_empty() { Ok(()) } else { crate::live::start_trace(stage, &patterns) }
    })?;
    let comparison = playback.compare(player, options.until.or(options.world.as_ref().map(|_| u64::MAX)));
    if let Some(profile) = player.enter(|stage| stage.finish_profile()) {
        publish_profile(&profile, None, setup.root.as_deref()).into_iter().for_each(tell);
    }
    Ok(comparison)
}

/// A typo in a pack must not wipe what that pack did out of a recording.
fn refuse_broken_packs(player: &mut Player, name: &str) -> Result<(), Error> {
    let installed = player.enter(|stage| stage.installed_packs());
    match installed.iter().find(|pack| pack.state == PackState::LeftOut) {
        Some(pack) => Err(Error::File(
            Diagnostic::error(format!("{name} was left as it is, since `{}` does not load", pack.id)).into(),
        )),
        None => Ok(()),
    }
}
