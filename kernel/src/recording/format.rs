//! The bytes of a recording, as `docs/reference/formats.md` describes them: a line, and then checked frames of entries.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use rekindle_sorted::SortedMap;
use rekindle_vm::diagnostic::with_help;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::input::{Circumstances, Input, OutsideResult};

const MAGIC: &str = "rekindle recording ";
const VERSION: u32 = 1;
/// In bytes.
pub(crate) const LARGEST: usize = 256 << 20;
/// A length, its checksum, and that of the entries.
const FRAME_HEAD: usize = 12;

/// A variant is known by its position, so add one only at the end, and with a new [`VERSION`].
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Entry {
    Heading(Box<Heading>),
    Input(Input),
    /// A tick as long as the last one.
    Tick,
    /// See [`rekindle_vm::Timing`].
    Timing(Vec<(u64, u64)>, Vec<i64>),
    /// A handler has failed.
    Failed,
    /// That of a field which has not come up before. They are numbered from 0.
    Name(String),
    Change(usize, Seen),
    /// For people: what a field holds since its last change.
    Text(usize, String),
    /// The input has ended, and all that it changed has been told.
    Done,
    /// It has changed the game since the last input.
    Outside(Outside),
    End,
    /// Of a function with a permission, by its name.
    Result(String, OutsideResult),
}

/// What the play began with, apart from its world.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Heading {
    pub host: String,
    pub host_version: String,
    pub seed: u64,
    pub language: String,
    /// Those that the player has chosen, in RON.
    pub settings: SortedMap<String, String>,
    /// In load order: each id, version, and hash of the scripts.
    pub packs: Vec<(String, String, u64)>,
    /// What the player has granted.
    pub allowed: BTreeMap<String, Vec<String>>,
}

/// As much of a value as it takes to tell it from another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Seen {
    #[default]
    Absent,
    Int(i64),
    Float([u8; 8]),
    Hash([u8; 4]),
}

/// What has changed a game and was no input.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Outside {
    HostState,
    PackState,
    Reload,
}

impl Entry {
    pub fn all_for(Circumstances { timing, results }: &Circumstances) -> impl Iterator<Item = Self> {
        let timing = (!timing.is_empty()).then(|| Self::Timing(timing.overruns.clone(), timing.intervals.clone()));
        timing
            .into_iter()
            .chain(results.iter().map(|(function, result)| Self::Result(function.clone(), result.clone())))
    }

    pub fn append_to(&self, bytes: &mut Vec<u8>) {
        *bytes = postcard::to_extend(self, std::mem::take(bytes)).expect("an entry is plain data");
    }

    /// The first in `bytes`, and the rest of those.
    pub fn take_from(bytes: &[u8]) -> Option<(Self, &[u8])> {
        postcard::take_from_bytes(bytes).ok()
    }
}

pub(super) fn first_line() -> String {
    format!("{MAGIC}{VERSION}\n")
}

/// Refuses to let a recording take the place of any other file.
pub(crate) fn check_replaceable(path: &Path) -> Result<(), Error> {
    let mut start = Vec::new();
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(MAGIC.len() as u64).read_to_end(&mut start));
    }
    let refusal = || Error::File(format!("{} is no recording, so it was left as it is", path.display()));
    MAGIC.as_bytes().starts_with(&start).then_some(()).ok_or_else(refusal)
}

pub(super) fn frame(entries: &[u8]) -> Vec<u8> {
    let length = (entries.len() as u32).to_le_bytes();
    [&length, &crc32fast::hash(&length).to_le_bytes(), &crc32fast::hash(entries).to_le_bytes(), entries].concat()
}

/// Where the entries of a file are, as far as it is whole.
pub(crate) struct Frames(pub Vec<Range<usize>>);

impl Frames {
    /// The error continues the file's name.
    pub fn of(file: &[u8]) -> Result<Self, String> {
        let (mut at, mut frames) = (after_first_line(file)?, Vec::new());
        while let Some((head, rest)) = file[at..].split_first_chunk::<FRAME_HEAD>() {
            let number = |index: usize| u32::from_le_bytes([0, 1, 2, 3].map(|byte| head[4 * index + byte]));
            let has_sound_length = crc32fast::hash(&head[..4]) == number(1);
            let length = if has_sound_length { number(0) as usize } else { 0 };
            let Some((entries, after)) = rest.split_at_checked(length) else { break };
            if !has_sound_length || crc32fast::hash(entries) != number(2) {
                // A power cut can leave zeros in place of what was written last.
                if entries.last().or(head.last()) == Some(&0) && after.iter().all(|byte| *byte == 0) {
                    break;
                }
                return Err(format!("is damaged: the part at byte {at} does not match its checksum"));
            }
            frames.push(at + FRAME_HEAD..at + FRAME_HEAD + length);
            at += FRAME_HEAD + length;
        }
        Ok(Self(frames))
    }
}

fn after_first_line(file: &[u8]) -> Result<usize, String> {
    let none =
        || with_help("is no recording", "`run --record FILE` makes one, and so does `record FILE` in the console");
    let rest = file.strip_prefix(MAGIC.as_bytes()).ok_or_else(none)?;
    let digits = rest.iter().take(10).take_while(|byte| byte.is_ascii_digit()).count();
    let version = str::from_utf8(&rest[..digits]).ok().and_then(|digits| digits.parse::<u32>().ok());
    match (version, rest.get(digits)) {
        (Some(VERSION), Some(b'\n')) => Ok(MAGIC.len() + digits + 1),
        (Some(newer), _) if newer > VERSION => Err(with_help(
            format!("is too new: it has format {newer}, and this program reads format {VERSION}"),
            "replay it with the release that has recorded it",
        )),
        (_, Some(b'\r')) => Err(with_help(
            "is damaged: its line ends have been changed, as if it were text",
            "copy it as a binary file; for git, put `*.play binary` into .gitattributes",
        )),
        _ => Err(none()),
    }
}
