//! Moves worlds from one folder of saves to another, so that each is whole somewhere at every moment.
//!
//! A world is renamed, which is one step. Where that is impossible, it is copied under a hidden name
//! and then renamed; the original stays, and the copy holds a note of it so that it is made only once.

use std::error::Error;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use rekindle::{Kernel, WorldInfo};

/// The kernel locks this file of a world while it has that open.
const LOCK: &str = ".lock";
const NOTE: &str = ".copied-from";
const DRAFT: &str = ".copying";
/// In bytes. It leaves room for a number in a world's name.
const LONGEST_STEM: usize = 90;

/// Of two worlds with one name, the one that was saved last gets it, and the other a number after it.
/// Whatever is no world stays where it is.
pub(crate) fn move_worlds(from: &Path, to: &Path) -> Result<(), Box<dyn Error>> {
    if !from.is_dir() || from.canonicalize().ok() == to.canonicalize().ok() {
        return Ok(());
    }
    fs::create_dir_all(to)?;
    // Two games may start at once. Without locks, the second finds worlds gone, which loses nothing.
    let turn = File::create(to.join(LOCK))?;
    let _ = turn.lock();

    let (leaving, present) = (worlds_in(from)?, worlds_in(to)?);
    if let Some(world) = leaving.iter().find(|world| is_open(&from.join(&world.name))) {
        return Err(format!("another program has the world `{}` open", world.name).into());
    }
    let notes = Vec::from_iter(present.iter().filter_map(|it| fs::read_to_string(to.join(&it.name).join(NOTE)).ok()));
    for world in leaving.iter().filter(|world| !notes.contains(&note_of(world))) {
        let name = make_room(to, world, &present)?;
        let (source, target) = (from.join(&world.name), to.join(&name));
        // A relative link would lead elsewhere from its new place.
        if source.is_symlink() || fs::rename(&source, &target).is_err() {
            copy_world(&source, &target, &note_of(world))?;
        }
        log::info!("the world `{}` of {} is now {}", world.name, from.display(), target.display());
    }
    // It goes only if it is empty.
    let _ = fs::remove_dir(from);
    Ok(())
}

fn worlds_in(folder: &Path) -> Result<Vec<WorldInfo>, rekindle::Error> {
    Ok(Kernel::<()>::in_memory().saves_folder(folder).build()?.worlds())
}

fn is_open(world: &Path) -> bool {
    File::open(world.join(LOCK)).is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// It changes if the original is played again.
fn note_of(world: &WorldInfo) -> String {
    let saved_at = world.saved_at.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    format!("{}, as it was saved at {} s\n", world.name, saved_at.unwrap_or_default().as_secs())
}

/// Returns a name for `world` that is free in `to`.
fn make_room(to: &Path, world: &WorldInfo, present: &[WorldInfo]) -> io::Result<String> {
    let is_free = |name: &String| to.join(name).symlink_metadata().is_err();
    if is_free(&world.name) {
        return Ok(world.name.clone());
    }
    let stem = &world.name[..world.name.floor_char_boundary(LONGEST_STEM)];
    let spare = (2..).map(|number| format!("{stem} ({number})")).find(is_free).expect("a folder's names are finite");
    let holder = to.join(&world.name);
    if is_open(&holder) || present.iter().any(|it| it.name == world.name && it.saved_at > world.saved_at) {
        return Ok(spare);
    }
    fs::rename(&holder, to.join(&spare))?;
    log::warn!("there are two worlds `{}`, and the older one is now called `{spare}`", world.name);
    Ok(world.name.clone())
}

fn copy_world(source: &Path, target: &Path, note: &str) -> io::Result<()> {
    let draft = target.with_file_name(DRAFT);
    if draft.exists() {
        fs::remove_dir_all(&draft)?;
    }
    copy_folder(source, &draft)?;
    fs::write(draft.join(NOTE), note)?;
    File::options().write(true).open(draft.join(NOTE))?.sync_all()?;
    fs::rename(draft, target)
}

/// The copies can be written, even if the originals cannot. They keep their times, which a menu shows.
fn copy_folder(source: &Path, target: &Path) -> io::Result<()> {
    fs::create_dir(target)?;
    for entry in source.read_dir()? {
        let entry = entry?;
        let (original, path) = (entry.path(), target.join(entry.file_name()));
        if original.is_dir() {
            copy_folder(&original, &path)?;
        } else {
            let (mut original, mut copy) = (File::open(original)?, File::create(path)?);
            io::copy(&mut original, &mut copy)?;
            copy.set_modified(original.metadata()?.modified()?)?;
            copy.sync_all()?;
        }
    }
    Ok(())
}
