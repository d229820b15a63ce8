//! Writes a recording while the game is played.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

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

pub(crate) struct FileRecorder {
    path: PathBuf,
    /// The error once writing has failed.
    file: Result<File, String>,
    written: usize,
    unwritten: Vec<u8>,
    last_flush: Duration,
    last_dt: Option<Duration>,
    inputs: usize,
    fields: Fields,
    /// For each field that has been named.
    texts: Vec<Texts>,
    /// The fields whose texts are out of date.
    untold: BTreeSet<usize>,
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

fn cannot_write(path: &Path, why: impl std::fmt::Display) -> String {
    format!("cannot write the recording {}: {why}", path.display())
}

fn standing(runtime: &Runtime) -> (u64, u64) {
    (runtime.state.borrow().changes, runtime.generation().number)
}

impl FileRecorder {
    /// Records all that `runtime` does from here on. It must not have played yet.
    pub fn attach(runtime: &Runtime, path: &Path) -> Result<(), Error> {
        check_replaceable(path)?;
        let mut heading = Vec::new();
        Entry::Heading(Heading::of(runtime).into()).append_to(&mut heading);
        let beginning = [first_line().as_bytes(), &frame(&heading)].concat();
        let create = || {
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            let mut file = File::create(path)?;
            file.write_all(&beginning).map(|()| file)
        };
        let recorder = Self {
            path: path.to_owned(),
            file: Ok(create().map_err(|error| Error::File(cannot_write(path, error)))?),
            written: beginning.len(),
            unwritten: Vec::new(),
            last_flush: platform::now(),
            last_dt: None,
            inputs: 0,
            fields: Fields::default(),
            texts: Vec::new(),
            untold: BTreeSet::new(),
            left: standing(runtime),
        };
        runtime.state.borrow_mut().take_written_keys();
        runtime.inputs.recorder.replace(Some(Box::new(recorder)));
        runtime.inputs.is_followed.set(true);
        Ok(())
    }

    /// Ends the recording that `runtime` makes, and says whether all of it was written.
    pub fn detach(runtime: &Runtime) -> Result<(), Error> {
        let recorder = runtime.inputs.recorder.take().map(|it| it as Box<dyn std::any::Any>);
        let Some(mut recorder) = recorder.and_then(|it| it.downcast::<Self>().ok()) else { return Ok(()) };
        recorder.tell_texts(runtime, usize::MAX);
        recorder.finish().map_err(Error::File)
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
        let (Ok(file), false) = (&mut self.file, entries.is_empty()) else { return Ok(()) };
        let frame = frame(&entries);
        self.written += frame.len();
        let written = match self.written > LARGEST {
            true => Err(cannot_write(&self.path, format!("it has reached its limit of {}", size(LARGEST)))),
            false => file.write_all(&frame).map_err(|error| cannot_write(&self.path, error)),
        };
        written.inspect_err(|why| self.file = Err(why.clone()))
    }

    fn finish(&mut self) -> Result<(), String> {
        // A game that has crashed may have been in the middle of an input.
        if !std::thread::panicking() {
            self.add(Entry::End);
        }
        self.write()?;
        let file = std::mem::replace(&mut self.file, Err(String::new()))?;
        platform::sync_file(&file).map_err(|error| cannot_write(&self.path, error))
    }
}

impl Recorder for FileRecorder {
    fn begin(&mut self, runtime: &Runtime, input: &Input) {
        if self.file.is_err() {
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
        if self.file.is_err() {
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

impl Drop for FileRecorder {
    fn drop(&mut self) {
        if self.file.is_ok()
            && let Err(why) = self.finish()
        {
            log::error!("{why}");
        }
    }
}
