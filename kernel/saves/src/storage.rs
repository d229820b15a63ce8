//! The few things that saving asks of a file system.
//!
//! They keep to what Windows allows: only a file that is open for writing is synced or locked, and
//! no file is open while it is renamed or removed.

use std::io;
use std::time::SystemTime;

/// Where all of a game's worlds are kept, such as the folder `saves`. Each name has been checked to be a plain one.
pub trait SavesStorage: Send + Sync {
    /// The names of the worlds, in any order.
    fn worlds(&self) -> Vec<String>;

    /// The files of a world, which need not exist yet.
    fn world(&self, name: &str) -> Box<dyn Storage>;

    /// When a file of a world was last written, if that is known.
    fn last_change(&self, name: &str, file: &str) -> Option<SystemTime>;

    /// Makes a world of these names and texts, whole or not at all. `AlreadyExists` if there is one.
    fn add(&self, name: &str, files: &[(String, &str)]) -> io::Result<()>;

    /// Removes a world, whole or not at all. `WouldBlock` if it is claimed.
    fn delete(&self, name: &str) -> io::Result<()>;
}

/// One world's folder. A power cut may undo whatever has not been synced, in any order.
pub trait Storage: Send {
    /// Creates the folder and takes its lock, unless that is done. `WouldBlock` if another has it.
    fn claim(&self) -> io::Result<()>;

    /// Lets go of the lock.
    fn release(&self);

    /// Of all files.
    fn names(&self) -> Vec<String>;

    /// `None` if there is no such file.
    fn length(&self, name: &str) -> io::Result<Option<u64>>;

    /// `None` if there is no such file.
    fn read(&self, name: &str) -> io::Result<Option<Vec<u8>>>;

    /// Opens or creates a file, and cuts off all but its first `keep` bytes.
    fn open(&self, name: &str, keep: u64) -> io::Result<Box<dyn OpenFile + '_>>;

    /// Replaces `to` in one step.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;

    /// A file that is not there is no error.
    fn remove(&self, name: &str) -> io::Result<()>;

    /// Makes every creation, rename and removal so far outlast a power cut.
    fn sync_names(&self) -> io::Result<()>;
}

/// A file that is open for writing.
pub trait OpenFile {
    /// Writes all of them at its end.
    fn append(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Makes the contents outlast a power cut.
    fn sync(&mut self) -> io::Result<()>;
}
