//! Homestead as a player gets it.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use clap::Parser;
use rekindle::{Builder, Error, Kernel, Notice, SavedWorld, WorldInfo};
use rekindle_homestead::{Control, Game, declare};

const TICK: Duration = Duration::from_millis(50);

/// A small farm simulation, whose content is all in packs.
#[derive(Parser)]
#[command(name = "homestead", version)]
struct Options {
    /// The folder that holds `packs`
    #[arg(short = 'C', default_value = ".", value_name = "PROJECT")]
    project: PathBuf,
    /// Open or start this saved world, instead of a throwaway one
    #[arg(long, value_name = "NAME")]
    world: Option<String>,
    /// List the saved worlds, and end
    #[arg(long, conflicts_with_all = ["world", "no_world"])]
    worlds: bool,
    /// List the packs and their settings, and end
    #[arg(long, conflicts_with_all = ["world", "worlds", "no_world"])]
    packs: bool,
    /// The language of the packs' texts
    #[arg(long, value_name = "TAG", default_value = "en")]
    language: String,
    /// Open no world
    #[arg(long, conflicts_with = "world")]
    no_world: bool,
    /// Run this many ticks of 0.05 s without waiting, and end
    #[arg(long, value_name = "N")]
    ticks: Option<u64>,
    /// Press a key once the world is open; may be repeated
    #[arg(long, value_name = "KEY")]
    press: Vec<String>,
    /// Write the play to this file, to send with a bug report
    #[arg(long, value_name = "FILE", conflicts_with_all = ["worlds", "packs"])]
    record: Option<PathBuf>,
}

fn main() -> ExitCode {
    let mut logger = env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("info"));
    logger.target(env_logger::Target::Stdout).format(|out, record| writeln!(out, "{}", record.args())).init();
    let failed = Arc::new(AtomicBool::new(false));
    match play(&Options::parse(), failed.clone()) {
        Ok(()) => ExitCode::from(u8::from(failed.load(Relaxed))),
        Err(error) => {
            log::error!("error: {error}");
            ExitCode::from(if matches!(error, Error::NoProject(_) | Error::WorldName(_)) { 2 } else { 1 })
        }
    }
}

/// A line of what would be the menu for loading a game.
fn describe(kernel: &Kernel<Game>, world: &WorldInfo) {
    let packs: Vec<String> = world.packs.iter().map(|(id, version)| format!("{id} {version}")).collect();
    match &world.problem {
        Some(problem) => log::warn!("{}: {}", world.name, problem.message),
        None => log::info!("{}: {} s played, with {}", world.name, world.clock.as_secs(), packs.join(", ")),
    }
    for missing in kernel.missing_packs(world) {
        log::warn!("  it was played with {missing}");
    }
}

/// What would be the mod screen.
fn describe_packs(kernel: &Kernel<Game>) {
    for pack in kernel.installed_packs() {
        log::info!("{} {}: {}", pack.name, pack.version, pack.reason.unwrap_or_else(|| pack.state.to_string()));
        for permission in pack.permissions {
            let may = if permission.allowed { "may" } else { "would like to" };
            log::info!("  it {may} {}", permission.about.unwrap_or(permission.name));
        }
    }
    for setting in kernel.settings() {
        log::info!("{} is {}. {}", setting.name, setting.value, setting.about);
    }
}

fn play(options: &Options, failed: Arc<AtomicBool>) -> Result<(), Error> {
    let stop = Arc::new(AtomicBool::new(false));
    let stopper = stop.clone();
    if let Err(error) = rekindle_signals::on_stop(move || stopper.store(true, Relaxed)) {
        log::warn!("Ctrl-C will end the game without saving: {error}");
    }

    let builder =
        declare(Kernel::builder(&options.project).fresh_seeds().language(&options.language)).on_notice(move |notice| {
            failed.fetch_or(matches!(&notice, Notice::Problem(problem) if problem.is_error()), Relaxed);
            notice.log();
        });
    let builder = options.record.iter().fold(builder, Builder::record);
    #[cfg(feature = "dev")]
    let builder = rekindle_homestead::harness().attach(builder);
    #[cfg(not(feature = "dev"))]
    log::info!("the harness is absent from this build, so dev.ron turns nothing on");

    let (mut kernel, mut game) = (builder.build()?, Game::default());
    if options.worlds {
        kernel.worlds().iter().for_each(|world| describe(&kernel, world));
        return Ok(());
    } else if options.packs {
        describe_packs(&kernel);
        return Ok(());
    }
    match &options.world {
        Some(name) => kernel.open_world(&mut game, name)?,
        None if options.no_world => {}
        None => kernel.restore_world(&mut game, SavedWorld::default())?,
    }
    let packs = kernel.status().packs;
    log::info!(
        "ready: {} packs, {} definitions",
        packs.len(),
        packs.iter().map(|pack| pack.definitions).sum::<usize>()
    );
    log::debug!("players with the same packs have the fingerprint {}", kernel.fingerprint());

    for key in &options.press {
        if !kernel.press(&mut game, key) {
            kernel.input(&mut game, Control::Key(key.clone()))?;
        }
    }
    for _ in (0..options.ticks.unwrap_or(u64::MAX)).take_while(|_| !stop.load(Relaxed)) {
        kernel.update(&mut game, TICK);
        if options.ticks.is_none() {
            std::thread::sleep(TICK);
        }
    }
    kernel.close_world(&mut game)
}
