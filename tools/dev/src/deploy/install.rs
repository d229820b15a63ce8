//! The folder that is deployed to, and the swap that changes it.
//!
//! Its manifest lists every file that a deploy has put there, and nothing else is ever deleted.
//! During a swap the manifest lists the old files and the new ones, and each old folder is kept
//! whole until its successor is in place, so the next deploy can repair any interruption.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use rekindle::extension::sync_file;
use rekindle_harness::INSTALL_FILE;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::choices::{self, Seeded};
use super::stage::{Staging, with_slashes};
use super::{FOLDERS, has_harness};
use crate::exit::{Exit, Outcome, cannot, rename};

/// Inside the install, so that renames never cross a file system.
const WORK: &str = ".rekindle-deploy";

#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    /// `None` while a swap is under way.
    stamp: Option<String>,
    files: BTreeSet<PathBuf>,
    #[serde(default, skip_serializing_if = "Seeded::is_empty")]
    seeded: Seeded,
}

pub(super) struct Install {
    pub folder: PathBuf,
    /// This deploy made the folder, and takes it away again if it fails.
    is_new: bool,
    installed: BTreeSet<PathBuf>,
    seeded: Seeded,
    lock: Option<File>,
}

pub(super) fn may_be_a_binary(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && !FOLDERS.contains(&name)
        && !choices::FILES.contains(&name)
        && !["saves", "dev.ron", INSTALL_FILE].contains(&name)
}

/// Where `path` is, or would be, with links and `..` resolved.
fn resolve(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut so_far, part| {
        match part {
            Component::ParentDir => drop(so_far.pop()),
            part => so_far.push(part),
        }
        dunce::canonicalize(&so_far).unwrap_or(so_far)
    })
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn in_the_way<T>(path: &Path) -> Outcome<T> {
    let help = "help: move it, and deploy again";
    Err(Exit::WrongRequest.because(format!("{} is in the way, and no deploy installed it\n{help}", path.display())))
}

impl Install {
    pub fn open(root: &Path, dest: &Path) -> Outcome<Self> {
        let folder = resolve(dest);
        let refuse = |why: &str| Exit::WrongRequest.because(format!("cannot deploy to {}: {why}", folder.display()));
        if root.starts_with(&folder) {
            return Err(refuse("it is the project itself, or holds it"));
        } else if FOLDERS.iter().chain(&["saves"]).any(|part| folder.starts_with(resolve(&root.join(part)))) {
            return Err(refuse("it is among the project's own content"));
        }
        let is_empty =
            folder.read_dir().map_or(!exists(&folder), |all| all.flatten().all(|entry| entry.file_name() == WORK));
        let manifest = match fs::read(folder.join(INSTALL_FILE)) {
            Ok(bytes) => serde_json::from_slice(&bytes)
                .map_err(|error| refuse(&format!("its {INSTALL_FILE} is damaged: {error}")))?,
            Err(_) if is_empty => Manifest::default(),
            Err(_) => return Err(refuse("it is not empty, and no deploy made it\nhelp: name a new or empty folder")),
        };
        let (is_new, work) = (!exists(&folder), folder.join(WORK));
        let lock = fs::create_dir_all(&work)
            .and_then(|()| File::create(work.join("lock")))
            .map_err(cannot("write in", &folder))?;
        lock.try_lock().map_err(|_| refuse("another deploy to it is under way"))?;
        let install = Self { folder, is_new, installed: manifest.files, seeded: manifest.seeded, lock: Some(lock) };
        install.repair().map_err(cannot("repair", &install.folder))?;
        Ok(install)
    }

    pub fn staging(&self) -> PathBuf {
        self.folder.join(WORK).join("new")
    }

    fn retired(&self) -> PathBuf {
        self.folder.join(WORK).join("old")
    }

    /// Puts back a folder whose successor never arrived, and clears the rest away.
    fn repair(&self) -> std::io::Result<()> {
        for name in FOLDERS {
            let (old, place) = (self.retired().join(name), self.folder.join(name));
            if exists(&old) && !exists(&place) && exists(&self.staging().join(name)) {
                rename(old, place)?;
            }
        }
        [self.retired(), self.staging()].iter().filter(|folder| exists(folder)).try_for_each(fs::remove_dir_all)
    }

    /// Returns notes on what it has left, or taken, unasked.
    pub fn swap(self, mut staging: Staging, stamp: &str, release: bool) -> Outcome<Vec<String>> {
        let is_loose = |path: &&PathBuf| path.parent() == Some("".as_ref());
        let brings_a_binary = staging.files.iter().filter(is_loose).any(|path| path != Path::new("dev.ron"));
        self.leave_out_foreign_files(&mut staging)?;
        let mut notes = self.carry_over(&staging)?;
        let (new, mut outdated) = (Vec::from_iter(staging.files.iter().filter(is_loose).cloned()), Vec::new());
        for old in
            self.installed.iter().filter(is_loose).filter(|old| !new.contains(old) && self.folder.join(old).is_file())
        {
            let is_binary = old.to_str().is_some_and(may_be_a_binary);
            if is_binary && !brings_a_binary {
                if !release || !has_harness(&self.folder.join(old)).map_err(cannot("read", old))? {
                    staging.files.insert(old.clone());
                    continue;
                }
                notes.push(format!(
                    "removed {}, which an earlier deploy installed: it contains the harness",
                    old.display()
                ));
            }
            outdated.extend((is_binary || old == Path::new("dev.ron")).then_some(old));
        }
        if release && exists(&self.folder.join("dev.ron")) && !self.installed.contains(Path::new("dev.ron")) {
            notes.push("kept dev.ron, which no deploy installed".into());
        }

        let swap = || {
            let mut seeded = self.seeded.clone();
            self.record(None, self.installed.union(&staging.files).cloned().collect(), &seeded)?;
            fs::create_dir_all(self.retired())?;
            for name in FOLDERS.into_iter().rev() {
                let (place, new) = (self.folder.join(name), staging.folder.join(name));
                exists(&place).then(|| rename(&place, self.retired().join(name))).transpose()?;
                exists(&new).then(|| rename(new, place)).transpose()?;
            }
            new.iter().try_for_each(|name| rename(staging.folder.join(name), self.folder.join(name)))?;
            outdated.iter().try_for_each(|name| fs::remove_file(self.folder.join(name)))?;
            notes.extend(choices::seed(&staging.folder, &self.folder, &mut seeded)?);
            self.record(Some(stamp.to_owned()), staging.files.clone(), &seeded).map(|()| notes)
        };
        swap().map_err(cannot("install in", &self.folder))
    }

    /// A file that someone else has put there stays theirs, even if the project has the very same one.
    fn leave_out_foreign_files(&self, staging: &mut Staging) -> Outcome<()> {
        let is_foreign = |path: &PathBuf| !self.installed.contains(path) && exists(&self.folder.join(path));
        for path in staging.files.extract_if(.., is_foreign) {
            let (theirs, staged) = (self.folder.join(&path), staging.folder.join(&path));
            if fs::read(&theirs).ok() != fs::read(&staged).ok() {
                return in_the_way(&theirs);
            }
            fs::remove_file(&staged).map_err(cannot("remove", &staged))?;
        }
        Ok(())
    }

    /// Links what others have put among the installed files into the staged folders.
    fn carry_over(&self, staging: &Staging) -> Outcome<Vec<String>> {
        let ours: BTreeSet<&Path> =
            self.installed.iter().chain(&staging.files).flat_map(|path| path.ancestors()).collect();
        let mut kept = Vec::new();
        for top in FOLDERS.map(|top| self.folder.join(top)).iter().filter(|top| exists(top)) {
            for entry in WalkDir::new(top).min_depth(1) {
                let entry = entry.map_err(cannot("read", top))?;
                let path = entry.path().strip_prefix(&self.folder).unwrap_or(entry.path());
                let to = staging.folder.join(path);
                match (ours.contains(path), entry.file_type().is_dir()) {
                    (true, false) if !self.installed.contains(path) => return in_the_way(entry.path()),
                    (true, _) => {}
                    (false, true) => fs::create_dir_all(&to).map_err(cannot("keep", entry.path()))?,
                    (false, false) => {
                        let folder = to.parent().map_or(Ok(()), fs::create_dir_all);
                        folder.and_then(|()| fs::hard_link(entry.path(), &to)).map_err(cannot("keep", entry.path()))?;
                        kept.push(with_slashes(path).display().to_string());
                    }
                }
            }
        }
        let note = |first: &String| {
            format!("kept {} that no deploy installed, such as {first}", rekindle::extension::count(kept.len(), "file"))
        };
        Ok(kept.first().map(note).into_iter().collect())
    }

    fn record(&self, stamp: Option<String>, files: BTreeSet<PathBuf>, seeded: &Seeded) -> std::io::Result<()> {
        // Not `replace_file`, whose draft would be taken for a player's file if a crash left it behind.
        let draft = self.folder.join(WORK).join(INSTALL_FILE);
        let text = serde_json::to_vec_pretty(&Manifest { stamp, files, seeded: seeded.clone() })?;
        let mut file = File::create(&draft)?;
        file.write_all(&text)?;
        sync_file(&file)?;
        drop(file);
        rename(draft, self.folder.join(INSTALL_FILE))
    }
}

impl Drop for Install {
    /// What cannot be cleared away now is left for the next deploy.
    fn drop(&mut self) {
        let repaired = self.repair();
        if cfg!(windows) {
            // There, a folder cannot be removed while a file in it is open.
            self.lock = None;
        }
        if repaired.and_then(|()| fs::remove_dir_all(self.folder.join(WORK))).is_ok() && self.is_new {
            // This fails, as it should, unless the folder is still empty.
            let _ = fs::remove_dir(&self.folder);
        }
    }
}
