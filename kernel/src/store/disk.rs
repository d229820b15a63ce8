//! One world's folder: its lock, and files that are never seen half written.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::format::Unreadable;
use crate::diagnostic::{Diagnostic, with_help};
use crate::error::Error;
use crate::source::SourceFile;

pub(super) struct Folder {
    path: PathBuf,
    /// The path as messages show it.
    pub shown: String,
    read_only: bool,
    /// The system lets go of it when the process ends, however it ends.
    lock: Mutex<Option<File>>,
}

/// Refuses a name that is not one plain folder name on every system.
pub(crate) fn check_world_name(name: &str) -> Result<(), Error> {
    let stem = name.split('.').next().unwrap_or_default().to_ascii_lowercase();
    let is_device = matches!(
        stem.as_bytes(),
        b"con" | b"prn" | b"aux" | b"nul" | [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']
    );
    let is_plain = (1..=100).contains(&name.len())
        && !name.starts_with(['.', ' '])
        && !name.ends_with(['.', ' '])
        && !name.contains(|letter: char| letter.is_control() || r#"/\:*?"<>|"#.contains(letter));
    if is_plain && !is_device { Ok(()) } else { Err(Error::WorldName(name.to_owned())) }
}

impl Folder {
    pub fn new(path: PathBuf, shown: String, read_only: bool) -> Self {
        Self { path, shown, read_only, lock: Mutex::new(None) }
    }

    pub fn exists(&self) -> bool {
        self.path.is_dir()
    }

    /// Creates the folder and takes its lock, unless that is done. `WouldBlock` if another has it.
    pub fn claim(&self) -> io::Result<()> {
        let mut held = self.lock.lock();
        if held.is_none() || !self.exists() {
            fs::create_dir_all(&self.path)?;
            self.path.ancestors().skip(1).take(2).try_for_each(sync_folder)?;
            let file = File::options().append(true).create(true).open(self.path.join(".lock"))?;
            file.try_lock().map_err(|error| match error {
                TryLockError::WouldBlock => io::Error::new(ErrorKind::WouldBlock, "another process has the world open"),
                TryLockError::Error(error) => error,
            })?;
            *held = Some(file);
        }
        Ok(())
    }

    pub fn release(&self) {
        // A child process that is being started may hold a copy of the descriptor.
        let _ = self.lock.lock().take().map(|file| file.unlock());
    }

    /// The names of the save files, without their ending.
    pub fn names(&self) -> Vec<String> {
        let entries = self.path.read_dir().into_iter().flatten().flatten();
        entries.filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".ron")?.to_owned())).collect()
    }

    /// Replaces `name`.ron, whose old text becomes the previous copy. The file is never absent.
    pub fn write(&self, name: &str, text: &str) -> io::Result<()> {
        self.claim()?;
        let (file, previous) = (self.file(name, ""), self.file(name, ".bak"));
        let draft = self.draft(name, text.as_bytes())?;
        if file.exists() {
            let link = self.file(name, ".bak.tmp");
            let _ = fs::remove_file(&link);
            duplicate(&file, &link)?;
            fs::rename(link, previous)?;
            fs::rename(draft, file)?;
        } else {
            // So that even a first save has a copy to fall back on.
            fs::rename(draft, file)?;
            fs::rename(self.draft(name, text.as_bytes())?, previous)?;
        }
        sync_folder(&self.path)
    }

    /// Keeps a state from before a migration as `name`.ron.v`version`, which is never read here.
    pub fn write_earlier(&self, name: &str, version: u32, text: &str) -> io::Result<()> {
        self.claim()?;
        fs::rename(self.draft(name, text.as_bytes())?, self.file(name, &format!(".v{version}")))?;
        sync_folder(&self.path)
    }

    /// Reads `name`.ron, or its previous copy if it is damaged, which is noted in `notes`.
    pub fn read<T>(
        &self,
        name: &str,
        parse: impl Fn(&SourceFile) -> Result<T, Unreadable>,
        notes: &mut Vec<Diagnostic>,
    ) -> Result<Option<T>, Box<Diagnostic>> {
        let Some(file) = self.text(name, "")? else {
            notes.extend(self.keep_lone_copy(name)?);
            return Ok(None);
        };
        let damage = match parse(&file) {
            Ok(read) => return Ok(Some(read)),
            Err(Unreadable::Foreign(problem)) => return Err(problem),
            Err(Unreadable::Damaged(damage)) => damage,
        };
        let previous = match self.text(name, ".bak")?.map(|previous| parse(&previous)) {
            Some(Err(Unreadable::Foreign(problem))) => return Err(problem),
            previous => previous.and_then(Result::ok),
        };
        let broken = format!("{} is damaged ({})", file.path(), damage.message.lines().next().unwrap_or_default());
        let fate = match self.read_only {
            true => "it would be moved aside".to_owned(),
            false => match self.set_aside(name, previous.is_some()) {
                Ok(aside) => format!("it was moved aside to {}/{aside}", self.shown),
                Err(error) => {
                    return Err(Diagnostic::error(format!("{broken}, and cannot be moved aside: {error}")).into());
                }
            },
        };
        let mut note = match previous {
            Some(_) => {
                Diagnostic::warning(format!("{broken}: {fate}, and the previous copy {}.bak is used", file.path()))
            }
            None => {
                Diagnostic::error(format!("{broken}: {fate}; with no sound previous copy, this state starts afresh"))
            }
        };
        note.place = damage.place.map(|place| crate::Place { text: String::new(), ..*place }.into());
        notes.push(note);
        Ok(previous)
    }

    pub fn text(&self, name: &str, ending: &str) -> Result<Option<SourceFile>, Box<Diagnostic>> {
        let shown = format!("{}/{name}.ron{ending}", self.shown);
        match fs::read(self.file(name, ending)) {
            Ok(bytes) => Ok(Some(SourceFile::decode(shown, &bytes))),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            Err(error) => Err(Diagnostic::error(format!("cannot read {shown}: {error}")).into()),
        }
    }

    /// A file that is gone may have been deleted to start afresh, or lost. So its previous copy is
    /// not used, and is put out of reach of the next write.
    fn keep_lone_copy(&self, name: &str) -> Result<Option<Diagnostic>, Box<Diagnostic>> {
        let (mut copy, missing) = (self.file(name, ".bak"), format!("{}/{name}.ron is missing", self.shown));
        if !copy.exists() {
            return Ok(None);
        } else if !self.read_only {
            let kept = self.unused(name, "kept");
            let moved = self.claim().and_then(|()| fs::rename(&copy, &kept)).and_then(|()| sync_folder(&self.path));
            moved.map_err(|error| Diagnostic::error(format!("{missing}, and its copy cannot be kept: {error}")))?;
            copy = kept;
        }
        let copy = copy.file_name().unwrap_or_default().display();
        let help = format!("to get it back, close the world and copy {}/{copy} to {name}.ron", self.shown);
        Ok(Some(Diagnostic::warning(with_help(format!("{missing}, so this state starts afresh"), help))))
    }

    /// Keeps the damaged file under a new name, and puts the previous copy in its place.
    fn set_aside(&self, name: &str, previous_is_sound: bool) -> io::Result<String> {
        self.claim()?;
        let (file, previous) = (self.file(name, ""), self.file(name, ".bak"));
        let aside = self.unused(name, "damaged");
        duplicate(&file, &aside)?;
        if previous_is_sound {
            fs::rename(self.draft(name, &fs::read(previous)?)?, file)?;
        } else {
            if previous.exists() {
                fs::rename(previous, self.unused(name, "damaged"))?;
            }
            fs::remove_file(file)?;
        }
        sync_folder(&self.path)?;
        Ok(aside.file_name().unwrap_or_default().to_string_lossy().into_owned())
    }

    fn draft(&self, name: &str, bytes: &[u8]) -> io::Result<PathBuf> {
        let path = self.file(name, ".tmp");
        let mut draft = File::create(&path)?;
        draft.write_all(bytes)?;
        draft.sync_all()?;
        Ok(path)
    }

    fn unused(&self, name: &str, word: &str) -> PathBuf {
        (1..)
            .map(|number| self.file(name, &format!(".{word}-{number}")))
            .find(|path| !path.exists())
            .unwrap_or_default()
    }

    fn file(&self, name: &str, ending: &str) -> PathBuf {
        self.path.join(format!("{name}.ron{ending}"))
    }
}

/// Not every file system has hard links.
fn duplicate(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to)
        .or_else(|_| fs::copy(from, to).and_then(|_| File::options().write(true).open(to)?.sync_all()))
}

/// Makes renames durable. Windows cannot open a folder, and does not need it.
fn sync_folder(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
}
