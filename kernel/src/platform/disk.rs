//! Worlds on a real file system, each in a folder.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use rekindle_saves::{OpenFile, SavesStorage, Storage};

const LOCK: &str = ".lock";

pub(crate) fn storage(path: PathBuf) -> Box<dyn Storage> {
    Box::new(RealDisk { path, locks: Mutex::default() })
}

/// The folder that has a folder for each world.
pub(crate) struct SavesFolder(pub PathBuf);

impl SavesStorage for SavesFolder {
    fn worlds(&self) -> Vec<String> {
        let entries = self.0.read_dir().into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    fn world(&self, name: &str) -> Box<dyn Storage> {
        storage(self.0.join(name))
    }

    fn last_change(&self, name: &str, file: &str) -> Option<SystemTime> {
        self.0.join(name).join(file).metadata().ok()?.modified().ok()
    }

    fn add(&self, name: &str, files: &[(String, &str)]) -> io::Result<()> {
        if self.0.join(name).exists() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let draft = self.0.join(format!(".{name}.{}.new", std::process::id()));
        let write = || {
            fs::create_dir_all(&draft)?;
            let storage = storage(draft.clone());
            for (file, text) in files {
                let mut file = storage.open(file, 0)?;
                file.append(text.as_bytes()).and_then(|()| file.sync())?;
            }
            fs::rename(&draft, self.0.join(name))
        };
        write().inspect_err(|_| drop(fs::remove_dir_all(&draft)))
    }

    /// The folder first gets a name that no world can have, so that a crash leaves no half of one.
    fn delete(&self, name: &str) -> io::Result<()> {
        let disk = RealDisk { path: self.0.join(name), locks: Mutex::default() };
        let doomed = self.0.join(format!(".deleted-{name}"));
        if_present(fs::remove_dir_all(&doomed))?;
        disk.claim()?;
        if cfg!(windows) {
            // It renames no folder in which a file is open: neither this lock, nor one that another takes meanwhile.
            disk.release();
        }
        let renamed = patiently(|| fs::rename(&disk.path, &doomed));
        disk.release();
        renamed?;
        sync_folder(&self.0)?;
        patiently(|| fs::remove_dir_all(&doomed))
    }
}

/// Makes a file outlast a power cut. On Windows it has to be open for writing.
///
/// # Errors
/// The disk has failed.
pub fn sync_file(file: &File) -> io::Result<()> {
    let synced = file.sync_all();
    // std asks macOS for `F_FULLFSYNC`, which network shares do not have. They do have `fsync`.
    #[cfg(target_vendor = "apple")]
    if let Err(error) = &synced {
        use rustix::io::Errno;
        if matches!(Errno::from_io_error(error), Some(Errno::NOTSUP | Errno::OPNOTSUPP | Errno::INVAL | Errno::NOTTY)) {
            return Ok(rustix::fs::fsync(file)?);
        }
    }
    synced
}

struct RealFile(File);

struct RealDisk {
    path: PathBuf,
    /// The system lets go of them when the process ends, however it ends.
    locks: Mutex<Vec<File>>,
}

impl RealDisk {
    fn take_locks(&self) -> io::Result<Vec<File>> {
        let in_use = || io::Error::new(ErrorKind::WouldBlock, "another process has the world open");
        let mut locks = Vec::new();
        // On Unix anyone can delete the lock file, so the folder is locked too. Some network file
        // systems cannot do that, and are left with the file.
        if cfg!(unix) {
            let folder = File::open(&self.path)?;
            match folder.try_lock() {
                Ok(()) => locks.push(folder),
                Err(TryLockError::WouldBlock) => return Err(in_use()),
                Err(TryLockError::Error(_)) => {}
            }
        }
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(false);
        #[cfg(windows)]
        {
            // Without `FILE_SHARE_DELETE`, the file cannot be deleted while it is open.
            const SHARE_READ_AND_WRITE: u32 = 0x1 | 0x2;
            std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, SHARE_READ_AND_WRITE);
        }
        let file = options.open(self.path.join(LOCK))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Err(in_use()),
            // On a file system without locks, a world that is never saved would be worse than one that is open twice.
            Ok(()) | Err(TryLockError::Error(_)) => locks.push(file),
        }
        Ok(locks)
    }
}

impl Storage for RealDisk {
    fn claim(&self) -> io::Result<()> {
        let mut locks = self.locks.lock();
        if locks.is_empty() || !self.path.is_dir() {
            let missing = self.path.ancestors().take_while(|folder| !folder.is_dir()).count();
            fs::create_dir_all(&self.path)?;
            for parent in self.path.ancestors().skip(1).take(missing) {
                sync_folder(parent)?;
            }
            *locks = self.take_locks()?;
        }
        Ok(())
    }

    fn release(&self) {
        // Closing is not enough: a child process that is being started may hold a copy of the descriptor.
        for lock in self.locks.lock().drain(..) {
            let _ = lock.unlock();
        }
    }

    fn names(&self) -> Vec<String> {
        let entries = self.path.read_dir().into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    fn length(&self, name: &str) -> io::Result<Option<u64>> {
        Ok(if_present(fs::metadata(self.path.join(name)))?.map(|file| file.len()))
    }

    fn read(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        if_present(patiently(|| fs::read(self.path.join(name))))
    }

    fn open(&self, name: &str, keep: u64) -> io::Result<Box<dyn OpenFile + '_>> {
        // Not in append mode, in which Windows cannot cut a file.
        let open = || File::options().write(true).create(true).truncate(keep == 0).open(self.path.join(name));
        let mut file = patiently(open)?;
        if file.metadata()?.len() != keep {
            file.set_len(keep)?;
        }
        file.seek(SeekFrom::Start(keep))?;
        Ok(Box::new(RealFile(file)))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        patiently(|| fs::rename(self.path.join(from), self.path.join(to)))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        if_present(patiently(|| fs::remove_file(self.path.join(name)))).map(drop)
    }

    fn sync_names(&self) -> io::Result<()> {
        if cfg!(windows) {
            // Windows cannot sync a folder. NTFS logs changes of names in order, and writes that
            // log out when it syncs a file whose own entry has changed.
            let locks = self.locks.lock();
            let Some(lock) = locks.last() else { return Ok(()) };
            lock.set_modified(SystemTime::now())?;
            return sync_file(lock);
        }
        sync_folder(&self.path)
    }
}

impl OpenFile for RealFile {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    fn sync(&mut self) -> io::Result<()> {
        sync_file(&self.0)
    }
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Writes a hidden draft beside `path` and renames it, so that a reader, or a power cut, finds either the old file or
/// the whole new one. It makes the folder if need be.
///
/// # Errors
/// That of `write`, or of the system. The old file is then as it was.
pub fn replace_file(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let name = path.file_name().unwrap_or_default().display();
    let draft = path.with_file_name(format!(".{name}.{:x}.new", super::entropy()));
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let written = File::create(&draft).and_then(|mut file| write(&mut file).and_then(|()| sync_file(&file)));
    written.and_then(|()| patiently(|| fs::rename(&draft, path))).inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// Tries again for a moment if Windows refuses. There a reader, a virus scanner or an indexer keeps a file, and
/// its folder, from being replaced.
///
/// # Errors
/// That of the last attempt.
pub fn patiently<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    for milliseconds in [1, 5, 25, 100, 250] {
        match attempt() {
            Err(error) if cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION)) => {
                std::thread::sleep(Duration::from_millis(milliseconds));
            }
            result => return result,
        }
    }
    attempt()
}

fn sync_folder(path: &Path) -> io::Result<()> {
    if !cfg!(unix) {
        return Ok(());
    }
    match sync_file(&File::open(path)?) {
        // The file system has no such operation.
        Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput) => Ok(()),
        result => result,
    }
}
