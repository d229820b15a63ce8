//! A file of a pack that is neither a script nor the manifest.
//!
//! Small text files are held in the snapshot, as scripts are. Of any other file, such as a sprite,
//! only the size and the times are noted, so that a save never costs a reading of the pack's art.

use std::fmt;
use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use super::SourceFile;
use super::kept::{Kept, Share};
use crate::Error;

/// The coarsest clock that a file system stamps files with.
const COARSEST_CLOCK: Duration = Duration::from_secs(2);
/// A larger file is never taken for text when it is summed.
const LARGEST_TEXT_SUMMED: u64 = 16 << 20;

/// A file in a pack, whether that is a folder, a zip or in memory.
///
/// It is cheap to clone, keeps no file open, and can be read on any thread.
#[derive(Clone)]
pub struct PackFile(Arc<Inner>);

struct Inner {
    path: String,
    size: u64,
    content: Content,
    /// Of the file on the disk, when it was last looked at.
    stamp: Mutex<Option<Stamp>>,
    text: OnceLock<Arc<SourceFile>>,
    checksum: OnceLock<u32>,
    /// If it is not held: what its text counts against, once that has been read.
    kept: Option<Kept>,
    share: OnceLock<Share>,
}

#[derive(PartialEq)]
pub(super) enum Content {
    Held(Arc<[u8]>),
    OnDisk(PathBuf),
    #[cfg(feature = "archives")]
    Zipped(super::archive::Member),
    /// Why it cannot be read.
    Refused(String),
}

/// What tells, without reading a file, that it has not changed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stamp {
    size: u64,
    /// Copying and unzipping keep the time of modification, so a second time is needed.
    times: [Option<SystemTime>; 2],
    /// It was old enough that a later write must give it other times.
    is_settled: bool,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let second = {
            use std::os::unix::fs::MetadataExt;
            let since_epoch = Duration::new(metadata.ctime().unsigned_abs(), metadata.ctime_nsec() as u32);
            SystemTime::UNIX_EPOCH.checked_add(since_epoch)
        };
        #[cfg(not(unix))]
        let second = metadata.created().ok();
        let times = [metadata.modified().ok(), second];
        let age = times.iter().flatten().max().and_then(|latest| latest.elapsed().ok());
        Self { size: metadata.len(), times, is_settled: age.is_some_and(|age| age > COARSEST_CLOCK) }
    }

    /// Whether what was read under this stamp is certainly still there.
    pub fn vouches_for(&self, now: &Self) -> bool {
        self.is_settled && self == now
    }
}

impl PartialEq for Stamp {
    fn eq(&self, other: &Self) -> bool {
        self.size == other.size && self.times == other.times
    }
}

pub(super) fn has_ending(path: &str, endings: &[&str]) -> bool {
    path.rsplit_once('.').is_some_and(|(_, ending)| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

/// Whether scripts and translations are likely to read a file of this name.
pub(super) fn is_data(path: &str) -> bool {
    has_ending(path, &["csv", "ftl", "ini", "json", "ron", "toml", "tsv", "txt", "xml", "yaml", "yml"])
}

/// It holds only a little of the file at a time.
fn checksum_of(path: &Path) -> io::Result<u32> {
    let (mut file, mut sum) = (BufReader::with_capacity(64 << 10, File::open(path)?), crc32fast::Hasher::new());
    while let piece @ [_, ..] = file.fill_buf()? {
        let length = piece.len();
        sum.update(piece);
        file.consume(length);
    }
    Ok(sum.finalize())
}

impl PackFile {
    fn new(path: String, size: u64, content: Content, stamp: Option<Stamp>, kept: Option<Kept>) -> Self {
        let (text, checksum, share) = Default::default();
        Self(Arc::new(Inner { path, size, content, stamp: Mutex::new(stamp), text, checksum, kept, share }))
    }

    pub(super) fn unread(path: String, size: u64, content: Content, stamp: Option<Stamp>, kept: &Kept) -> Self {
        Self::new(path, size, content, stamp, Some(kept.clone()))
    }

    pub(super) fn refused(path: String, why: String) -> Self {
        Self::new(path, 0, Content::Refused(why), None, None)
    }

    pub(super) fn held(path: String, bytes: impl Into<Arc<[u8]>>, stamp: Option<Stamp>) -> Self {
        let bytes = bytes.into();
        Self::new(path, bytes.len() as u64, Content::Held(bytes), stamp, None)
    }

    pub(super) fn with_share(self, share: Share) -> Self {
        self.0.share.get_or_init(|| share);
        self
    }

    /// Why it can never be read.
    pub(super) fn refusal(&self) -> Option<String> {
        if let Content::Refused(why) = &self.0.content {
            Some(format!("cannot read {}: {why}", self.path()))
        } else {
            None
        }
    }

    pub(crate) fn of_text(file: &SourceFile) -> Result<Self, Box<crate::Diagnostic>> {
        Ok(Self::held(file.path().to_owned(), file.text()?.as_bytes(), None))
    }

    /// The path from the project's root, as messages show it: `packs/cider.zip/cider/icon.png`.
    pub fn path(&self) -> &str {
        &self.0.path
    }

    /// In bytes, unpacked, when its pack was last read.
    pub fn size(&self) -> u64 {
        self.0.size
    }

    /// All of its bytes. Those of a small text file were read with its pack, and any other is read now.
    ///
    /// # Errors
    /// It is gone, damaged or larger than [`Budgets::archive_size`](crate::Budgets::archive_size), or it is a link that leads out of its pack.
    pub fn read(&self) -> Result<Vec<u8>, Error> {
        self.bytes(u64::MAX).map_err(|error| Error::File(format!("cannot read {}: {error}", self.path())))
    }

    fn bytes(&self, most: u64) -> io::Result<Vec<u8>> {
        match &self.0.content {
            Content::Held(bytes) => Ok(bytes.to_vec()),
            Content::OnDisk(path) => {
                let mut bytes = Vec::new();
                File::open(path)?.take(most).read_to_end(&mut bytes).map(|_| bytes)
            }
            #[cfg(feature = "archives")]
            Content::Zipped(member) => member.read(),
            Content::Refused(why) => Err(io::Error::other(why.clone())),
        }
    }

    /// Once it has been read, it stays the same for as long as this version of the file is in use, if there is room to keep it.
    pub(crate) fn text(&self, limit: usize) -> Arc<SourceFile> {
        if let Some(text) = self.0.text.get() {
            return text.clone();
        }
        let path = self.0.path.clone();
        if self.0.size > limit as u64 {
            return Arc::new(SourceFile::too_large(path, limit));
        }
        let text = match self.bytes(limit as u64) {
            Ok(bytes) => Arc::new(SourceFile::decode(path, &bytes)),
            Err(error) => return Arc::new(SourceFile::unreadable(path, format!("cannot read the file: {error}"))),
        };
        if let Some(kept) = &self.0.kept {
            let Some(share) = kept.share(self.0.size as usize) else { return text };
            self.0.share.get_or_init(|| share);
        }
        self.0.text.get_or_init(|| text).clone()
    }

    /// The same in a folder and in a zip and, for text, whatever its line ends.
    pub(crate) fn checksum(&self) -> u32 {
        *self.0.checksum.get_or_init(|| {
            let name = self.path().rsplit('/').next().unwrap_or_default();
            let may_be_text = is_data(name) || has_ending(name, &["md", "svg"]) || !name.contains('.');
            let may_be_text = may_be_text && self.size() <= LARGEST_TEXT_SUMMED;
            #[cfg(feature = "archives")]
            if let (Content::Zipped(member), false) = (&self.0.content, may_be_text) {
                return member.checksum();
            }
            if let (Content::OnDisk(path), false) = (&self.0.content, may_be_text) {
                return checksum_of(path).unwrap_or_default();
            }
            let bytes = self.bytes(u64::MAX).unwrap_or_default();
            let text = may_be_text.then(|| SourceFile::decode(String::new(), &bytes));
            crc32fast::hash(text.as_ref().and_then(|file| file.text().ok()).map_or(&bytes, str::as_bytes))
        })
    }

    /// Unlike `==`, this also holds for a file that has only moved inside its zip.
    pub(crate) fn has_same_content(&self, other: &Self) -> bool {
        #[cfg(feature = "archives")]
        if let (Content::Zipped(one), Content::Zipped(another)) = (&self.0.content, &other.0.content) {
            return one.checksum() == another.checksum() && self.size() == other.size();
        }
        self == other
    }

    pub(super) fn is_held(&self) -> bool {
        matches!(self.0.content, Content::Held(_))
    }

    pub(super) fn is_current(&self, now: &Stamp) -> bool {
        self.0.stamp.lock().is_some_and(|stamp| stamp.vouches_for(now))
    }

    /// The old file if this one is the same, so that what has been made of it is kept.
    pub(super) fn or_same(self, old: Option<&Self>) -> Self {
        let Some(old) = old.filter(|old| **old == self) else { return self };
        let stamp = *self.0.stamp.lock();
        *old.0.stamp.lock() = stamp;
        old.clone()
    }
}

impl PartialEq for PackFile {
    fn eq(&self, other: &Self) -> bool {
        let stamp = |file: &Self| *file.0.stamp.lock();
        Arc::ptr_eq(&self.0, &other.0)
            || self.0.path == other.0.path
                && self.0.content == other.0.content
                && (self.is_held() || stamp(self) == stamp(other))
    }
}

impl Eq for PackFile {}

impl fmt::Debug for PackFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PackFile").field(&self.path()).finish()
    }
}

/// As its path.
impl serde::Serialize for PackFile {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.path())
    }
}
