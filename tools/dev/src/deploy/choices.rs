//! `packs.ron` and `settings.ron` in an install. The project's are what a player starts with. Once
//! the player has changed one, it is theirs.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use crate::exit::rename;

pub(crate) const FILES: [&str; 2] = ["packs.ron", "settings.ron"];

/// By name, the hash of each of these files as a deploy has last written it.
pub(super) type Seeded = BTreeMap<String, String>;

fn hash(path: &Path) -> Option<String> {
    Some(blake3::hash(&fs::read(path).ok()?).to_hex().to_string())
}

/// Brings those that the player has not touched up to date, and returns notes on what it has done.
pub(super) fn seed(staged: &Path, install: &Path, seeded: &mut Seeded) -> io::Result<Vec<String>> {
    let mut notes = Vec::new();
    for name in FILES {
        let (from, to) = (staged.join(name), install.join(name));
        let (new, old) = (hash(&from), hash(&to));
        let is_the_players = to.symlink_metadata().is_ok() && (old.is_none() || old.as_ref() != seeded.get(name));
        match new {
            _ if new == old => {}
            _ if is_the_players => notes.push(format!("kept {name}, which has the player's choices")),
            Some(new) => {
                rename(from, to)?;
                seeded.insert(name.to_owned(), new);
                notes.push(format!("installed the project's {name}, for the player to start from"));
            }
            None => {
                fs::remove_file(to)?;
                seeded.remove(name);
            }
        }
    }
    Ok(notes)
}
