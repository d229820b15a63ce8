//! A recording that has been read, and found sound.

use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use rekindle_vm::{Timing, size};

use crate::input::{Choice, Circumstances, Input};
use crate::recording::{Entry, Frames, Heading, LARGEST, Outside, Seen};
use crate::texts::language_tag;
use crate::{Diagnostic, Error};

/// Of the lines that run other code, so many are kept to be shown.
const LINES_SHOWN: usize = 1_000;

/// A play from a file. It is a stranger's: see [`other_code`](Self::other_code).
pub struct Recording {
    pub(super) name: String,
    pub(super) heading: Heading,
    bytes: Vec<u8>,
    frames: Vec<Range<usize>>,
    /// How many of its inputs are ticks, and how many there are in all.
    pub(super) length: (usize, usize),
    is_cut_short: bool,
    other_code: Vec<String>,
}

/// One input, and what came of it.
pub(super) struct Step {
    pub input: Input,
    pub circumstances: Circumstances,
    /// What had changed the game before it.
    pub outside: Option<Outside>,
    pub has_failed: bool,
    /// The game did not crash in it, so all that it changed has been told.
    pub is_done: bool,
}

/// What a recording says of the fields, on the way from one step to the next.
pub(super) enum News {
    Name(String),
    Change(usize, Seen),
    Text(usize, String),
}

/// Reads a recording from its start.
pub(super) struct Steps<'a> {
    recording: &'a Recording,
    frames: std::slice::Iter<'a, Range<usize>>,
    rest: &'a [u8],
    /// It has been read, and belongs to the next step.
    ahead: Option<Entry>,
    last_dt: Option<Duration>,
    names: usize,
    has_ended: bool,
    is_damaged: bool,
}

fn refusal(name: &str, why: &str) -> Error {
    Error::Unreadable(Diagnostic::error(format!("{name} {why}")).into())
}

fn too_large(name: &str) -> Error {
    refusal(name, &format!("is too large: a recording may have {}", size(LARGEST)))
}

impl Recording {
    /// Messages call it `name`.
    ///
    /// # Errors
    /// [`Error::Unreadable`]: it cannot be read, is no recording, or is damaged, too new or too large.
    pub fn read(path: &Path, name: &str) -> Result<Self, Error> {
        let unreadable = |error: std::io::Error| refusal(name, &format!("cannot be read: {error}"));
        let metadata = path.metadata().map_err(unreadable)?;
        if !metadata.is_file() {
            return Err(refusal(name, "is no recording, nor any file"));
        } else if metadata.len() > LARGEST as u64 {
            return Err(too_large(name));
        }
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(metadata.len()).read_to_end(&mut bytes))
            .map_err(unreadable)?;
        Self::of_bytes(bytes, name)
    }

    /// As [`read`](Self::read), for the bytes of a file.
    ///
    /// # Errors
    /// Likewise.
    pub fn of_bytes(bytes: Vec<u8>, name: &str) -> Result<Self, Error> {
        if bytes.len() > LARGEST {
            return Err(too_large(name));
        }
        let Frames(frames) = Frames::of(&bytes).map_err(|why| refusal(name, &why))?;
        Self::of_frames(name, bytes, frames)
    }

    pub(super) fn of_inputs(
        name: &str,
        heading: Heading,
        inputs: impl Iterator<Item = (Input, Circumstances)>,
    ) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        Entry::Heading(heading.into()).append_to(&mut bytes);
        for (input, circumstances) in inputs {
            Entry::Input(input).append_to(&mut bytes);
            Entry::all_for(&circumstances).for_each(|entry| entry.append_to(&mut bytes));
        }
        Entry::End.append_to(&mut bytes);
        let all = 0..bytes.len();
        Self::of_frames(name, bytes, vec![all])
    }

    fn of_frames(name: &str, bytes: Vec<u8>, mut frames: Vec<Range<usize>>) -> Result<Self, Error> {
        let damaged = || refusal(name, "is damaged: it holds something that no recording does");
        let first = frames.first_mut().ok_or_else(|| refusal(name, "is cut short before its play begins"))?;
        let Some((Entry::Heading(heading), rest)) = Entry::take_from(&bytes[first.clone()]) else {
            return Err(damaged());
        };
        first.start = first.end - rest.len();
        let (name, heading, (length, is_cut_short, other_code)) = (name.to_owned(), *heading, Default::default());
        let recording = Self { name, heading, bytes, frames, length, is_cut_short, other_code };

        let (mut steps, mut length, mut other_code) = (recording.steps(), (0, 0), Vec::new());
        while let Some(Step { input, .. }) = steps.next(drop) {
            length = (length.0 + usize::from(matches!(input, Input::Tick(_))), length.1 + 1);
            steps.is_damaged |= matches!(&input, Input::Choose(Choice::Language(tag)) if language_tag(tag).is_err());
            if input.runs_other_code() {
                other_code.push(input.to_string());
                if other_code.len() > LINES_SHOWN {
                    other_code[LINES_SHOWN] = "… and more".to_owned();
                    other_code.truncate(LINES_SHOWN + 1);
                }
            }
        }
        let is_cut_short = !steps.has_ended;
        if steps.is_damaged || language_tag(&recording.heading.language).is_err() {
            Err(damaged())
        } else {
            Ok(Self { length, is_cut_short, other_code, ..recording })
        }
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it lacks its end, as after a crash. It plays as far as it is whole.
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }

    /// Its `eval` lines and its uses of the extension's scripts, as they would be typed. Playing it runs them.
    pub fn other_code(&self) -> &[String] {
        &self.other_code
    }

    pub(super) fn steps(&self) -> Steps<'_> {
        let (rest, ahead, last_dt, names, has_ended, is_damaged) = Default::default();
        Steps { recording: self, frames: self.frames.iter(), rest, ahead, last_dt, names, has_ended, is_damaged }
    }
}

impl std::fmt::Debug for Recording {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Recording").field(&self.name).finish()
    }
}

impl Steps<'_> {
    fn entry(&mut self) -> Option<Entry> {
        if self.ahead.is_some() {
            return self.ahead.take();
        }
        while self.rest.is_empty() {
            self.rest = &self.recording.bytes[self.frames.next()?.clone()];
        }
        let taken = Entry::take_from(self.rest);
        self.is_damaged |= taken.is_none();
        let (entry, rest) = taken?;
        self.rest = rest;
        Some(entry)
    }

    /// `hear` is told what has changed up to the end of that step or, after the last, up to the end of the file.
    pub fn next(&mut self, mut hear: impl FnMut(News)) -> Option<Step> {
        let (mut step, mut outside) = (None::<Step>, None);
        while !self.has_ended
            && !self.is_damaged
            && let Some(entry) = self.entry()
        {
            let begun = |input| Step {
                input,
                circumstances: Circumstances::default(),
                outside,
                has_failed: false,
                is_done: false,
            };
            match (entry, &mut step) {
                (entry @ (Entry::Input(_) | Entry::Tick | Entry::Outside(_) | Entry::End), Some(_)) => {
                    self.ahead = Some(entry);
                    break;
                }
                (Entry::Input(input), None) => {
                    if let Input::Tick(dt) = input {
                        self.last_dt = Some(dt);
                    }
                    step = Some(begun(input));
                }
                (Entry::Tick, None) if let Some(dt) = self.last_dt => step = Some(begun(Input::Tick(dt))),
                (Entry::Outside(what), None) => outside = Some(what),
                (Entry::End, None) => self.has_ended = true,
                (Entry::Timing(overruns, intervals), Some(step)) => {
                    step.circumstances.timing = Timing { overruns, intervals }
                }
                (Entry::Result(function, result), Some(step)) => step.circumstances.results.push((function, result)),
                (Entry::Failed, Some(step)) => step.has_failed = true,
                (Entry::Done, Some(step)) => {
                    step.is_done = true;
                    break;
                }
                (Entry::Name(name), _) => {
                    self.names += 1;
                    hear(News::Name(name));
                }
                (Entry::Change(number, seen), _) if number < self.names => hear(News::Change(number, seen)),
                (Entry::Text(number, text), _) if number < self.names => hear(News::Text(number, text)),
                _ => self.is_damaged = true,
            }
        }
        step
    }
}
