//! Lets Cargo replace this program while an editor or an agent keeps it running.
//!
//! Windows refuses to delete or overwrite a running program's file, but lets it be renamed.

use std::path::Path;
use std::{fs, io};

const ENDING: &str = ".running";

/// Does nothing unless Cargo has started the program, on Windows.
pub(crate) fn unlock_program() {
    if cfg!(windows)
        && std::env::var_os("CARGO").is_some()
        && let Err(error) = std::env::current_exe().and_then(|program| leave_a_copy_in_place_of(&program))
    {
        log::warn!("Cargo cannot build this program again while it runs: {error}");
    }
}

fn leave_a_copy_in_place_of(program: &Path) -> io::Result<()> {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    for entry in program.with_file_name(".").read_dir()?.flatten() {
        let other = entry.file_name().to_string_lossy().into_owned();
        if other.starts_with(&format!("{name}.")) && other.ends_with(ENDING) {
            // One that is still running cannot be removed.
            let _ = fs::remove_file(entry.path());
        }
    }
    let beside = |ending: &str| program.with_file_name(format!("{name}.{}{ending}", std::process::id()));
    let (copy, running) = (beside(".copy"), beside(ENDING));
    fs::copy(program, &copy)?;
    let swapped = fs::rename(program, &running)
        .and_then(|()| fs::rename(&copy, program).inspect_err(|_| drop(fs::rename(&running, program))));
    swapped.inspect_err(|_| drop(fs::remove_file(&copy)))
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn the_open_file_steps_aside_for_a_copy_and_earlier_ones_are_removed() {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("game.exe");
        for name in ["game.exe", "game.exe.1.running", "other.exe.1.running"] {
            fs::write(folder.path().join(name), "first build").unwrap();
        }
        let mut running = fs::File::open(&program).unwrap();
        leave_a_copy_in_place_of(&program).unwrap();
        assert_eq!(fs::read_to_string(&program).unwrap(), "first build");

        fs::write(&program, "second build").unwrap();
        let mut text = String::new();
        running.read_to_string(&mut text).unwrap();
        assert_eq!(text, "first build");
        let mut names = Vec::from_iter(folder.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name()));
        names.sort();
        assert_eq!(names, ["game.exe", &format!("game.exe.{}.running", std::process::id()), "other.exe.1.running"]);
    }
}
