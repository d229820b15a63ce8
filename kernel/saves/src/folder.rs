//! A world's RON files: each is replaced whole, and has a spare copy for when it is damaged.

use std::io;

use crate::journal::{self, JOURNAL};
use crate::problem::with_help;
use crate::{Place, Problem, Record, Storage, Text, Unreadable, Value};

/// The name of the world's own file, which no pack can have.
pub const WORLD: &str = "_world";

/// One world's files. It lets go of its lock when it is dropped.
pub struct Folder {
    /// Where they are.
    pub storage: Box<dyn Storage>,
    /// The path as messages show it.
    pub shown: String,
    /// Nothing is locked, mended or written.
    pub read_only: bool,
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.storage.release();
    }
}

impl Folder {
    /// The files that hold the world, with their endings. None if it has never been saved.
    pub fn files(&self) -> Vec<String> {
        self.storage.names().into_iter().filter(|file| file == JOURNAL || file.ends_with(".ron")).collect()
    }

    /// The record of the last commit. It reads no pack's file, however large the world is.
    ///
    /// # Errors
    /// The world's own file or its journal cannot be used.
    pub fn last_record<V: Value>(&self) -> Result<Record, Problem> {
        let bytes = self.bytes(JOURNAL)?.unwrap_or_default();
        journal::read::<V>(&format!("{}/{JOURNAL}", self.shown), &bytes)?.record(self, &mut Vec::new())
    }

    /// The names of the RON files, without their ending.
    pub fn names(&self) -> Vec<String> {
        self.storage.names().iter().filter_map(|name| Some(name.strip_suffix(".ron")?.to_owned())).collect()
    }

    pub(crate) fn has(&self, file: &str) -> bool {
        matches!(self.storage.length(file), Ok(Some(_)))
    }

    /// Replaces a file in one step. The caller syncs the names.
    pub(crate) fn replace(&self, file: &str, bytes: &[u8]) -> Result<(), String> {
        let draft = format!("{file}.tmp");
        let write = || {
            let mut open = self.storage.open(&draft, 0)?;
            open.append(bytes)?;
            open.sync()?;
            drop(open);
            self.storage.rename(&draft, file)
        };
        write().map_err(|error| {
            // On a full disk, the journal needs the room.
            let _ = self.storage.remove(&draft);
            self.cannot_write(file, &error)
        })
    }

    /// Replaces `name`.ron and its spare copy. The caller syncs the names.
    pub(crate) fn write(&self, name: &str, text: &str) -> Result<(), String> {
        self.replace(&format!("{name}.ron"), text.as_bytes())?;
        self.replace(&format!("{name}.ron.bak"), text.as_bytes())
    }

    pub(crate) fn claim(&self) -> Result<(), String> {
        self.storage.claim().map_err(|error| format!("cannot write {}: {error}", self.shown))
    }

    pub(crate) fn sync_names(&self) -> Result<(), String> {
        self.storage.sync_names().map_err(|error| format!("cannot write {}: {error}", self.shown))
    }

    pub(crate) fn cannot_write(&self, file: &str, error: &io::Error) -> String {
        format!("cannot write {}/{file}: {error}", self.shown)
    }

    pub(crate) fn bytes(&self, file: &str) -> Result<Option<Vec<u8>>, Problem> {
        self.storage.read(file).map_err(|error| Problem::error(format!("cannot read {}/{file}: {error}", self.shown)))
    }

    /// `None` if there is no such file.
    ///
    /// # Errors
    /// It cannot be read.
    pub fn text(&self, file: &str) -> Result<Option<Text>, Problem> {
        Ok(self.bytes(file)?.map(|bytes| Text::new(format!("{}/{file}", self.shown), &bytes)))
    }

    /// Reads `name`.ron, or its spare copy if it is damaged, which is told in `notes`.
    pub(crate) fn read<T>(
        &self,
        name: &str,
        parse: impl Fn(&Text) -> Result<T, Unreadable>,
        notes: &mut Vec<Problem>,
    ) -> Result<Option<T>, Problem> {
        let Some(file) = self.text(&format!("{name}.ron"))? else {
            notes.extend(self.keep_lone_copy(name)?);
            return Ok(None);
        };
        let damage = match parse(&file) {
            Ok(read) => return Ok(Some(read)),
            Err(Unreadable::Foreign(problem)) => return Err(problem),
            Err(Unreadable::Damaged(damage)) => damage,
        };
        let spare = match self.text(&format!("{name}.ron.bak"))?.map(|spare| parse(&spare)) {
            Some(Ok(spare)) => Some(spare),
            Some(Err(Unreadable::Foreign(problem))) => return Err(problem),
            Some(Err(Unreadable::Damaged(_))) | None => None,
        };
        let broken = format!("{} is damaged ({})", file.path(), damage.message.lines().next().unwrap_or_default());
        let place = damage.place.map(|place| Box::new(Place { text: String::new(), ..*place }));
        if spare.is_none() && name == WORLD {
            // The stores without their clock and the host's state would be half a world.
            let help = "the file is untouched; correct it, or delete it to start the clock and the host's state afresh";
            let problem = Problem::error(with_help(format!("{broken}, and has no sound copy"), help));
            return Err(Problem { place, ..problem });
        }
        let fate = if self.read_only {
            "it would be moved aside".to_owned()
        } else {
            let aside = self.set_aside(name, spare.is_some());
            let aside = aside.map_err(|why| Problem::error(format!("{broken}, and cannot be moved aside: {why}")))?;
            format!("it was moved aside to {}/{aside}", self.shown)
        };
        let note = match spare {
            Some(_) => Problem::warning(format!("{broken}: {fate}, and the copy {}.bak is used", file.path())),
            None => Problem::error(format!("{broken}: {fate}; with no sound copy, this state starts afresh")),
        };
        notes.push(Problem { place, ..note });
        Ok(spare)
    }

    /// Copies a file to the first free name of the form `file`.`word`-N, and returns that name.
    pub(crate) fn keep_copy(&self, file: &str, word: &str) -> Result<String, String> {
        self.claim()?;
        let copy = self.unused(file, word);
        self.copy(file, &copy)?;
        self.sync_names()?;
        Ok(copy)
    }

    /// A file that is gone may have been deleted to start afresh, or lost. So its spare copy is
    /// not used, and is put out of reach of the next write.
    fn keep_lone_copy(&self, name: &str) -> Result<Option<Problem>, Problem> {
        let file = format!("{name}.ron");
        let missing = format!("{}/{file} is missing", self.shown);
        let mut copy = format!("{file}.bak");
        if !self.has(&copy) {
            return Ok(None);
        }
        if !self.read_only {
            let kept = self.unused(&file, "kept");
            let moved = self.storage.claim().and_then(|()| self.storage.rename(&copy, &kept));
            let moved = moved.and_then(|()| self.storage.sync_names());
            moved.map_err(|error| Problem::error(format!("{missing}, and its copy cannot be kept: {error}")))?;
            copy = kept;
        }
        let help = format!("to get it back, close the world and copy {}/{copy} to {file}", self.shown);
        Ok(Some(Problem::warning(with_help(format!("{missing}, so this state starts afresh"), help))))
    }

    /// Keeps a damaged file under a new name, and puts its spare copy in its place.
    fn set_aside(&self, name: &str, spare_is_sound: bool) -> Result<String, String> {
        let file = format!("{name}.ron");
        let spare = format!("{file}.bak");
        let aside = self.keep_copy(&file, "damaged")?;
        if spare_is_sound {
            self.copy(&spare, &file)?;
        } else {
            if self.has(&spare) {
                let moved = self.storage.rename(&spare, &self.unused(&file, "damaged"));
                moved.map_err(|error| self.cannot_write(&spare, &error))?;
            }
            self.storage.remove(&file).map_err(|error| self.cannot_write(&file, &error))?;
        }
        self.sync_names()?;
        Ok(aside)
    }

    fn copy(&self, from: &str, to: &str) -> Result<(), String> {
        let bytes = self.bytes(from).map_err(|problem| problem.message)?;
        self.replace(to, &bytes.unwrap_or_default())
    }

    fn unused(&self, file: &str, word: &str) -> String {
        (1..).map(|number| format!("{file}.{word}-{number}")).find(|name| !self.has(name)).unwrap_or_default()
    }
}
