//! Writes a recording while the game is played.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use rekindle_sorted::SortedSet;
use rekindle_vm::size;

use super::format::{first_line, frame};
use super::{Entry, Fields, Heading, LARGEST, Outside, Seen, check_replaceable};
use crate::choices::to_ron;
use crate::input::{Circumstances, Input};
use crate::runtime::{Recorder, Runtime};
use crate::{Diagnostic, Error, Notice, platform};

/// A world that is never committed is still written this often.
const FLUSH_AFTER: Duration = Duration::from_secs(2);
const LARGEST_FRAME: usize = 64 << 10;
/// So many bytes of each text are free. For the rest, a field pays one byte with each input, and gets no
/// text while it owes more than [`MOST_OWED`].
const SHORT_TEXT: usize = 6;
const MOST_OWED: usize = 16 << 10;
/// A text up to this long is brought up to date with each flush, which may be the last.
const TEXT_IN_A_FLUSH: usize = 200;

pub(crate) enum Destination {
    /// A relative path starts at the project's root.
    File(PathBuf),
    Memory,
}

enum Medium {
    File(File, PathBuf),
    Memory(Vec<u8>),
}

pub(crate) struct PlayRecorder {
    medium: Medium,
    /// Nothing more is written.
    has_failed: bool,
    written: usize,
    unwritten: Vec<u8>,
    last_flush: Duration,
    last_dt: Option<Duration>,
    inputs: usize,
    fields: Fields,
    /// For each field that has been named.
    texts: Vec<Texts>,
    /// The fields whose texts are out of date.
    untold: SortedSet<usize>,
    /// The state's count of changes, and the generation, as the last input has left them.
    left: (u64, u64),
}

#[derive(Default)]
struct Texts {
    /// The input by which they will have been paid for.
    paid_at: usize,
    last_length: usize,
}

impl Heading {
    pub fn of(runtime: &Runtime) -> Self {
        let (generation, declared) = (runtime.generation(), runtime.declared());
        let chosen = generation.preferences.settings.values.iter();
        let settings = chosen.filter(|(name, _)| name.text().contains(':'));
        let packs = generation.in_order();
        Self {
            host: declared.name.clone(),
            host_version: declared.version.to_string(),
            seed: runtime.worlds.borrow().seed,
            language: generation.preferences.language().to_owned(),
            settings: settings.filter_map(|(name, it)| Some((name.text().to_string(), to_ron(it).ok()?))).collect(),
            packs: packs
                .map(|it| (it.id().to_string(), it.manifest.version.to_string(), it.hash_of_scripts()))
                .collect(),
            allowed: generation.preferences.list.allowed.clone(),
        }
    }
}

impl Medium {
    fn open(runtime: &Runtime, destination: &Destination) -> Result<Self, Error> {
        let Destination::File(path) = destination else { return Ok(Self::Memory(Vec::new())) };
        let path = runtime.root().unwrap_or("".as_ref()).join(path);
        check_replaceable(&path)?;
        match path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| File::create(&path)) {
            Ok(file) => Ok(Self::File(file, path)),
            Err(error) => Err(Error::File(format!("cannot write the recording {}: {error}", path.display()))),
        }
    }

    fn append(&mut self, bytes: &[u8]) -> Result<(), String> {
        let appended = match self {
            Self::File(file, _) => file.write_all(bytes),
            Self::Memory(all) => all.write_all(bytes),
        };
        appended.map_err(|error| self.cannot_write(error))
    }

    fn cannot_write(&self, why: impl std::fmt::Display) -> String {
        match self {
            Self::File(_, path) => format!("cannot write the recording {}: {why}", path.display()),
            Self::Memory(_) => format!("cannot keep the recording: {why}"),
        }
    }
}

fn standing(runtime: &Runtime) -> (u64, u64) {
    (runtime.state.borrow().changes, runtime.generation().number)
}

impl PlayRecorder {
    /// Records all that `runtime` does from here on. It must not have played yet.
    pub fn attach(runtime: &Runtime, destination: &Destination) -> Result<(), Error> {
        let mut medium = Medium::open(runtime, destination)?;
        let mut heading = Vec::new();
        Entry::Heading(Heading::of(runtime).into()).append_to(&mut heading);
        let beginning = [first_line().as_bytes(), &frame(&heading)].concat();
        medium.append(&beginning).map_err(Error::File)?;
        let recorder = Self {
            medium,
            has_failed: false,
            written: beginning.len(),
            unwritten: Vec::new(),
            last_flush: platform::now(),
            last_dt: None,
            inputs: 0,
            fields: Fields::default(),
            texts: Vec::new(),
            untold: SortedSet::new(),
            left: standing(runtime),
        };
        runtime.state.borrow_mut().take_written_keys();
        runtime.inputs.recorder.replace(Some(Box::new(recorder)));
        runtime.inputs.is_followed.set(true);
        Ok(())
    }

    /// A whole recording of what `runtime` has played, if it records in memory. One that has reached its limit is cut short.
    pub fn bytes_so_far(runtime: &Runtime) -> Option<Vec<u8>> {
        let mut recorder = runtime.inputs.recorder.borrow_mut();
        let recorder = (recorder.as_deref_mut()? as &mut dyn std::any::Any).downcast_mut::<Self>()?;
        recorder.tell_texts(runtime, usize::MAX);
        let Medium::Memory(written) = &recorder.medium else { return None };
        let mut rest = recorder.unwritten.clone();
        Entry::End.append_to(&mut rest);
        let fits = !recorder.has_failed && written.len() + frame(&rest).len() <= LARGEST;
        Some(if fits { [&**written, &frame(&rest)].concat() } else { written.clone() })
    }

    fn add(&mut self, entry: Entry) {
        entry.append_to(&mut self.unwritten);
    }

    fn tell_changes(&mut self, runtime: &Runtime) {
        self.fields.look(runtime);
        for number in self.texts.len()..self.fields.len() {
            self.add(Entry::Name(self.fields.name(number)));
            self.texts.push(Texts::default());
        }
        for index in 0..self.fields.changed().len() {
            let number = self.fields.changed()[index];
            self.add(Entry::Change(number, self.fields.seen(number)));
            if !matches!(self.fields.seen(number), Seen::Hash(_)) {
                self.untold.remove(&number);
            } else if self.texts[number].paid_at > self.inputs + MOST_OWED {
                self.untold.insert(number);
            } else {
                self.tell_text(runtime, number);
            }
        }
    }

    fn tell_text(&mut self, runtime: &Runtime, number: usize) {
        if let Some(text) = self.fields.text(runtime, number) {
            let paid_at = self.texts[number].paid_at.max(self.inputs) + text.len().saturating_sub(SHORT_TEXT);
            self.texts[number] = Texts { paid_at, last_length: text.len() };
            self.untold.remove(&number);
            self.add(Entry::Text(number, text));
        }
    }

    /// Those that are out of date, and were no longer than this the last time.
    fn tell_texts(&mut self, runtime: &Runtime, longest: usize) {
        for number in self.untold.clone() {
            if self.texts[number].last_length <= longest {
                self.tell_text(runtime, number);
            }
        }
    }

    /// Returns why, the first time that it cannot.
    fn write(&mut self) -> Result<(), String> {
        let entries = std::mem::take(&mut self.unwritten);
        if self.has_failed || entries.is_empty() {
            return Ok(());
        }
        let frame = frame(&entries);
        self.written += frame.len();
        let written = match self.written > LARGEST {
            true => Err(self.medium.cannot_write(format!("it has reached its limit of {}", size(LARGEST)))),
            false => self.medium.append(&frame),
        };
        written.inspect_err(|_| self.has_failed = true)
    }

    fn finish(&mut self) -> Result<(), String> {
        // A game that has crashed may have been in the middle of an input.
        if !std::thread::panicking() {
            self.add(Entry::End);
        }
        self.write()?;
        let Medium::File(file, _) = &self.medium else { return Ok(()) };
        platform::sync_file(file).map_err(|error| self.medium.cannot_write(error))
    }
}

impl Recorder for PlayRecorder {
    fn begin(&mut self, runtime: &Runtime, input: &Input) {
        if self.has_failed {
            return;
        }
        self.tell_changes(runtime);
        let (changes, generation) = standing(runtime);
        if generation != self.left.1 {
            self.add(Entry::Outside(Outside::Reload));
        } else if changes != self.left.0 {
            self.add(Entry::Outside(Outside::PackState));
        } else if self.fields.changed().iter().any(|number| self.fields.is_the_hosts(*number)) {
            self.add(Entry::Outside(Outside::HostState));
        }
        if *input == Input::Close {
            self.tell_texts(runtime, usize::MAX);
        }
        match input {
            Input::Tick(dt) if self.last_dt.replace(*dt) == Some(*dt) => self.add(Entry::Tick),
            _ => self.add(Entry::Input(input.clone())),
        }
    }

    fn end(&mut self, runtime: &Runtime, circumstances: &Circumstances, has_failed: bool) {
        if self.has_failed {
            return drop(runtime.state.borrow_mut().take_written_keys());
        }
        Entry::all_for(circumstances).for_each(|entry| self.add(entry));
        if has_failed {
            self.add(Entry::Failed);
        }
        self.inputs += 1;
        self.tell_changes(runtime);
        self.add(Entry::Done);
        self.left = standing(runtime);
        if self.unwritten.len() > LARGEST_FRAME {
            self.flush(runtime, true);
        }
    }

    fn flush(&mut self, runtime: &Runtime, at_once: bool) {
        if self.unwritten.is_empty() || !at_once && platform::now().saturating_sub(self.last_flush) < FLUSH_AFTER {
            return;
        }
        self.last_flush = platform::now();
        self.tell_texts(runtime, TEXT_IN_A_FLUSH);
        if let Err(why) = self.write() {
            runtime.notify(Notice::Problem(Diagnostic::error(format!("{why}; it ends here, and the game goes on"))));
        }
    }
}

impl Drop for PlayRecorder {
    fn drop(&mut self) {
        if !self.has_failed
            && let Err(why) = self.finish()
        {
            log::error!("{why}");
        }
    }
}
