//! The player's notes: a file outside the game, so a pack needs a permission to write to it.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;

use rekindle::{Builder, Function};

use crate::{Game, Outcome, Packs};

const FILE: &str = "notes.txt";
/// The kernel cannot know what a host's function costs, so the function keeps its own limits.
const LONGEST_NOTE: usize = 4_000;
const LARGEST_FILE: u64 = 16 << 20;

pub fn declare(builder: Builder<Game>) -> Builder<Game> {
    let root = builder.root().map(Path::to_owned);
    let about = "Appends a line to the player's `notes.txt`.";
    builder.permission("notes", "add lines to notes.txt").function(
        Function::new("write_note").params(["text"]).about(about).permission("notes"),
        move |_: &Game, packs: Packs, text: &str| -> Outcome {
            log::debug!("{} writes a note", packs.caller().unwrap_or_else(|| "the console".into()));
            append(&root.as_ref().ok_or("this game has no folder")?.join(FILE), text)
        },
    )
}

fn append(path: &Path, text: &str) -> Outcome {
    if text.len() > LONGEST_NOTE {
        return Err(format!("a note may have {LONGEST_NOTE} bytes").into());
    }
    let mut file = OpenOptions::new().create(true).append(true).open(path)?;
    if file.metadata()?.len() >= LARGEST_FILE {
        return Err(format!("{FILE} is full").into());
    }
    // One call is one line, and nothing in it can steer a terminal.
    Ok(file.write_all(format!("{}\n", text.replace(char::is_control, " ")).as_bytes())?)
}
