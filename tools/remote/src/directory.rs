//! How hosts are found: each has a file in the project's `.rekindle/hosts/`.
//!
//! A host holds a lock on a second file for as long as it lives. An entry without that lock is
//! stale, so a token is never sent to whatever has the port by now.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub id: String,
    pub name: String,
    pub pid: u32,
    pub port: u16,
    pub token: String,
}

/// A published entry, which goes when this is dropped.
pub(crate) struct Listed {
    path: PathBuf,
    _lock: File,
}

pub(crate) fn folder(root: &Path) -> PathBuf {
    root.join(".rekindle/hosts")
}

pub(crate) fn random_hex(bytes: usize) -> io::Result<String> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(random.iter().map(|byte| format!("{byte:02x}")).collect())
}

impl Entry {
    pub fn new(name: &str, port: u16) -> io::Result<Self> {
        Ok(Self { id: random_hex(4)?, name: name.to_owned(), pid: std::process::id(), port, token: random_hex(32)? })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// The token is in the fragment, which a browser never sends or logs.
    pub fn dashboard(&self) -> String {
        format!("{}/#token={}", self.url(), self.token)
    }

    pub fn publish(&self, root: &Path) -> io::Result<Listed> {
        fs::create_dir_all(folder(root))?;
        if cfg!(windows) {
            keep_others_out(&folder(root))?;
        }
        entries(root).filter(|path| !is_alive(path)).for_each(|path| remove(&path));
        let path = folder(root).join(format!("{}.json", self.id));
        let _lock = File::create(path.with_extension("lock"))?;
        _lock.lock()?;
        // On Unix, a temporary file is made readable by its owner alone, and stays so.
        let mut file = tempfile::NamedTempFile::new_in(folder(root))?;
        file.write_all(&serde_json::to_vec_pretty(self)?)?;
        file.persist(&path).map_err(|failed| failed.error)?;
        Ok(Listed { path, _lock })
    }
}

/// On Windows a new file gets the rights of its folder. This leaves them to the file's owner alone.
fn keep_others_out(folder: &Path) -> io::Result<()> {
    const OWNER_MAY_DO_ALL: &str = "*S-1-3-4:(OI)(CI)F";
    let system = std::env::var_os("SystemRoot").unwrap_or_else(|| r"C:\Windows".into());
    let mut icacls = Command::new(Path::new(&system).join(r"System32\icacls.exe"));
    let output = icacls.arg(folder).args(["/inheritance:r", "/grant:r", OWNER_MAY_DO_ALL]).output()?;
    if output.status.success() {
        return Ok(());
    }
    let why = String::from_utf8_lossy(&output.stderr);
    Err(io::Error::other(format!("cannot keep the token in {} private: {}", folder.display(), why.trim())))
}

fn entries(root: &Path) -> impl Iterator<Item = PathBuf> {
    let paths = folder(root).read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "json"))
}

fn is_alive(entry: &Path) -> bool {
    File::open(entry.with_extension("lock"))
        .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(fs::TryLockError::WouldBlock)))
}

/// An entry that cannot be removed is stale, and so does no harm.
fn remove(entry: &Path) {
    let _ = fs::remove_file(entry).and(fs::remove_file(entry.with_extension("lock")));
}

/// By name.
pub(crate) fn alive(root: &Path) -> Vec<Entry> {
    let read = |path: PathBuf| serde_json::from_slice(&fs::read(path).ok()?).ok();
    let mut all: Vec<Entry> = entries(root).filter(|path| is_alive(path)).filter_map(read).collect();
    all.sort_by(|one, other| (&one.name, &one.id).cmp(&(&other.name, &other.id)));
    all
}

impl Drop for Listed {
    fn drop(&mut self) {
        remove(&self.path);
    }
}
