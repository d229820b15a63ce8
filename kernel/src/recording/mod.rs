//! A play as a file: its inputs, and what each of them changed in the saved game.
//!
//! `format` has the bytes, `fields` follows the saved game, and `recorder` writes as the game is played.
//! Playing a file again is the affair of `extension`, which a player's build leaves out.

mod fields;
mod format;
mod recorder;

pub(crate) use fields::{Fields, LONGEST_TEXT, host_field, seen, store_key};
pub(crate) use format::{Entry, Frames, Heading, LARGEST, Outside, Seen, check_replaceable};
pub(crate) use recorder::{Destination, PlayRecorder};
