//! Reads a pack from a zip, without unpacking anything to the disk.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use rekindle_vm::size;
use zip::read::ZipFile;
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use super::SourceFile;
use super::folder::{MOST_DATA_HELD, Reading, Tree};
use super::names::{DEEPEST_FOLDER, Role, advice_on_contents, composed, is_clutter, role};
use super::pack_file::{Content, PackFile, Stamp, is_data};
use crate::budgets::Budgets;

const GET_IT_AGAIN: &str = "help: wait until it has been copied, or download it again";

/// A file whose clones each open it for themselves, and only when they are read. So a zip's table
/// of contents can be kept while no file is open, and a player on Windows can replace the zip.
struct Reopened {
    path: Arc<Path>,
    file: Option<BufReader<File>>,
}

/// A file in a zip, which has not been unpacked.
pub(super) struct Member {
    archive: ZipArchive<Reopened>,
    entry: Entry,
    pub checksum: u32,
}

/// A line of the table of contents.
#[derive(Clone, Copy, PartialEq)]
struct Entry {
    index: usize,
    size: u64,
    checksum: u32,
    is_link: bool,
}

impl Reopened {
    fn file(&mut self) -> io::Result<&mut BufReader<File>> {
        let file = match self.file.take() {
            Some(file) => file,
            None => BufReader::new(File::open(&self.path)?),
        };
        Ok(self.file.insert(file))
    }
}

impl Clone for Reopened {
    fn clone(&self) -> Self {
        Self { path: self.path.clone(), file: None }
    }
}

impl Read for Reopened {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file()?.read(buffer)
    }
}

impl Seek for Reopened {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file()?.seek(to)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        self.file()?.stream_position()
    }
}

impl Member {
    pub fn read(&self) -> io::Result<Vec<u8>> {
        unpack(&mut self.archive.clone(), self.entry)
    }
}

impl PartialEq for Member {
    fn eq(&self, other: &Self) -> bool {
        self.entry == other.entry
    }
}

/// Never yields more than the table of contents has promised, which is what the limits were held against.
fn unpack(archive: &mut ZipArchive<Reopened>, entry: Entry) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    archive.by_index(entry.index)?.take(entry.size.saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() as u64 != entry.size {
        return Err(io::Error::other("it does not have the size that the zip gives for it"));
    }
    Ok(bytes)
}

fn unreadable(error: ZipError) -> String {
    match error {
        ZipError::Io(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
            format!("the zip cannot be read: {error}\n{GET_IT_AGAIN}")
        }
        ZipError::UnsupportedArchive(why) => format!("this kind of zip is not supported: {why}\nhelp: unzip it"),
        _ => format!("the zip is cut short, damaged or still being copied\n{GET_IT_AGAIN}"),
    }
}

/// The path with `/` between its parts.
fn path_of(file: &ZipFile<Reopened>) -> Result<String, String> {
    // macOS writes UTF-8 without saying so.
    let written = std::str::from_utf8(file.name_raw()).unwrap_or(file.name());
    let parts = Vec::from_iter(written.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")));
    let has_drive = matches!(written.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    if written.starts_with(['/', '\\']) && !parts.is_empty() || has_drive || parts.contains(&"..") {
        return Err(format!("the path {written:?} in the zip leads outside it"));
    }
    Ok(composed(&parts.join("/")).into_owned())
}

/// The files by path, without folders and clutter. Nothing has been unpacked when this refuses.
fn contents(archive: &mut ZipArchive<Reopened>, budgets: &Budgets) -> Result<BTreeMap<String, Entry>, String> {
    if archive.len() > budgets.archive_files {
        return Err(format!("the zip has more than the limit of {} files", budgets.archive_files));
    }
    let (mut entries, mut total) = (BTreeMap::new(), 0_u64);
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index).map_err(unreadable)?;
        let path = path_of(&file)?;
        total = total.saturating_add(file.size());
        if total > budgets.archive_size as u64 {
            return Err(format!("the zip unpacks to more than the limit of {}", size(budgets.archive_size)));
        }
        if file.is_dir() || path.is_empty() || path.split('/').any(is_clutter) {
            continue;
        }
        if file.encrypted() {
            return Err("the zip has a password\nhelp: unzip it".into());
        }
        if ![CompressionMethod::Stored, CompressionMethod::Deflated].contains(&file.compression()) {
            return Err(format!("{path} in the zip is packed in another way than with Deflate\nhelp: unzip it"));
        }
        let entry = Entry { index, size: file.size(), checksum: file.crc32(), is_link: file.is_symlink() };
        if entries.insert(path.clone(), entry).is_some() {
            return Err(format!("the zip has {path} twice"));
        }
    }
    Ok(entries)
}

/// The start of the paths of the pack's files: nothing, or one folder and a `/`.
fn find_pack(entries: &BTreeMap<String, Entry>) -> Option<&str> {
    if entries.contains_key("pack.ron") {
        return Some("");
    }
    let folders = entries.keys().filter_map(|path| path.strip_suffix("pack.ron"));
    let mut folders = folders.filter(|folder| folder.find('/').is_some_and(|at| at + 1 == folder.len()));
    folders.next().filter(|_| folders.next().is_none())
}

impl Reading<'_> {
    /// Returns the pack's folder too, which is `shown` or a folder inside the zip.
    pub fn archive(self, path: &Path, shown: &str, stamp: Stamp) -> (String, Tree) {
        self.try_archive(path, shown, stamp).unwrap_or_else(|why| {
            // While a running pack's zip is being replaced, it has to stay the same pack.
            let folder = self.old.map_or(shown, |old| &old.folder);
            (folder.to_owned(), Tree::refused(why))
        })
    }

    fn try_archive(self, path: &Path, shown: &str, stamp: Stamp) -> Result<(String, Tree), String> {
        let mut archive = ZipArchive::new(Reopened { path: path.into(), file: None }).map_err(unreadable)?;
        let entries = contents(&mut archive, self.budgets)?;
        let Some(top) = find_pack(&entries) else {
            let advice = advice_on_contents(shown, &Vec::from_iter(entries.keys().map(String::as_str)));
            let no_pack = || format!("{shown} is not loaded: it has no pack.ron\nhelp: is it a pack for this game?");
            return Ok((shown.to_owned(), Tree::stray(Some(advice.unwrap_or_else(no_pack)))));
        };
        let folder = format!("{shown}/{top}").trim_end_matches('/').to_owned();
        let files = entries.iter().filter_map(|(path, entry)| Some((path.strip_prefix(top)?, *entry)));
        let files = Vec::from_iter(files.map(|(inside, entry)| (inside, role(inside), entry)));
        self.check_limits(&files)?;

        let (mut tree, mut room, limit) = (Tree::default(), MOST_DATA_HELD, self.budgets.file_size);
        for (inside, role, entry) in files {
            let shown = format!("{folder}/{inside}");
            let mut bytes = || {
                unpack(&mut archive, entry)
                    .map_err(|why| format!("{inside} in the zip is damaged: {why}\n{GET_IT_AGAIN}"))
            };
            let no_link = || "it is a link, which a zipped pack cannot have".to_owned();
            if role == Role::Code || role == Role::Test && self.with_tests {
                let file = match entry {
                    Entry { is_link: true, .. } => SourceFile::unreadable(shown, no_link()),
                    Entry { size, .. } if size > limit as u64 => SourceFile::too_large(shown, limit),
                    _ => SourceFile::decode(shown, &bytes()?),
                };
                tree.code.push((inside.to_owned(), file));
            } else if role == Role::Other {
                let file = if entry.is_link {
                    PackFile::new(shown, 0, Content::Refused(no_link()), None)
                } else if is_data(inside) && entry.size <= room.min(limit as u64) {
                    room -= entry.size;
                    PackFile::held(shown, bytes()?, None)
                } else {
                    let member = Member { archive: archive.clone(), entry, checksum: entry.checksum };
                    PackFile::new(shown, entry.size, Content::Zipped(member), Some(stamp))
                };
                tree.others.push((inside.to_owned(), file));
            }
        }
        Ok((folder, tree))
    }

    fn check_limits(self, files: &[(&str, Role, Entry)]) -> Result<(), String> {
        let Budgets { files: most_scripts, file_size, memory, .. } = *self.budgets;
        let code = || files.iter().filter(|(_, role, _)| *role == Role::Code || *role == Role::Test && self.with_tests);
        // A script over the limit is never unpacked.
        let unpacked: u64 = code().map(|(.., entry)| entry.size).filter(|size| *size <= file_size as u64).sum();
        if files.iter().any(|(inside, ..)| inside.matches('/').count() >= DEEPEST_FOLDER) {
            Err(format!("folders nest more than {DEEPEST_FOLDER} deep"))
        } else if code().count() > most_scripts + 1 {
            Err(format!("it has more than the limit of {most_scripts} scripts"))
        } else if unpacked > memory as u64 {
            Err(format!("its scripts unpack to more than the limit of {}", size(memory)))
        } else {
            Ok(())
        }
    }
}
