//! Reads a pack from a zip, without unpacking anything to the disk.

mod code_page;
mod contents;

use std::io;

use rekindle_sorted::SortedMap;

use super::SourceFile;
use super::folder::{MOST_DATA_HELD, Reading, Tree};
use super::memory::find_pack;
use super::names::{Role, advice_on_contents, composed, is_clutter, role};
use super::pack_file::{Content, PackFile, Stamp, is_data};
use crate::budgets::Budgets;
use code_page::CodePage;
pub(super) use contents::Origin;
use contents::{Entry, GET_IT_AGAIN, Zip, unreadable};

/// So many bytes of a zip's texts are searched for the names that are in doubt.
const MOST_TEXT_SEARCHED: u64 = 16 << 20;

/// A file in a zip, which has not been unpacked. The zip is not kept open, so that a player on Windows can replace it.
#[derive(PartialEq)]
pub(super) struct Member {
    zip: Origin,
    entry: Entry,
}

impl Member {
    pub fn read(&self) -> io::Result<Vec<u8>> {
        Zip::open(&self.zip).map_err(io::Error::other)?.unpack(self.entry)
    }

    pub fn checksum(&self) -> u32 {
        self.entry.checksum
    }
}

/// The path with `/` between its parts.
fn path_of(written: &str) -> Result<String, String> {
    let parts = Vec::from_iter(written.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")));
    let has_drive = matches!(written.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    if written.starts_with(['/', '\\']) && !parts.is_empty() || has_drive || parts.contains(&"..") {
        return Err(format!("the path {written:?} in the zip leads outside it"));
    }
    Ok(composed(&parts.join("/")).into_owned())
}

/// The files by path, without folders and clutter.
fn files_in(zip: &Zip, budgets: &Budgets) -> Result<SortedMap<String, Entry>, String> {
    let contents = zip.contents(budgets)?;
    let mut room = MOST_TEXT_SEARCHED;
    let texts = contents.iter().filter_map(|(name, entry)| {
        let name = String::from_utf8_lossy(name);
        let is_text = (name.ends_with(".rhai") || is_data(&name)) && entry.size <= budgets.file_size as u64;
        room = room.checked_sub(entry.size).filter(|_| is_text)?;
        let bytes = zip.unpack(*entry).ok()?;
        SourceFile::decode(String::new(), &bytes).text().ok().map(str::to_owned)
    });
    let code_page = CodePage::of(contents.iter().map(|(name, _)| name.as_slice()), texts);
    let mut files = SortedMap::new();
    for (name, entry) in contents {
        let name = code_page.decode(&name);
        let path = path_of(&name)?;
        if name.ends_with(['/', '\\']) || path.is_empty() || path.split('/').any(is_clutter) {
            continue;
        }
        entry.check_packing(&path)?;
        if files.insert(path.clone(), entry).is_some() {
            return Err(format!("the zip has {path} twice"));
        }
    }
    Ok(files)
}

impl Reading<'_> {
    /// Returns the pack's folder too, which is `shown` or a folder inside the zip.
    pub fn archive(self, origin: Origin, shown: &str, stamp: Option<Stamp>) -> (String, Tree) {
        self.try_archive(origin, shown, stamp).unwrap_or_else(|refused| {
            // While a running pack's zip is being replaced, it has to stay the same pack.
            let folder = self.old.map_or(shown, |old| &old.folder);
            (folder.to_owned(), *refused)
        })
    }

    fn try_archive(self, origin: Origin, shown: &str, stamp: Option<Stamp>) -> Result<(String, Tree), Box<Tree>> {
        let zip = Zip::open(&origin).map_err(unreadable)?;
        let entries = files_in(&zip, self.budgets)?;
        let Some(top) = find_pack(&entries) else {
            let advice = advice_on_contents(shown, &Vec::from_iter(entries.keys().map(String::as_str)));
            let no_pack = || format!("{shown} is not loaded: it has no pack.ron\nhelp: is it a pack for this game?");
            return Ok((shown.to_owned(), Tree::stray(Some(advice.unwrap_or_else(no_pack)))));
        };
        let folder = format!("{shown}/{top}").trim_end_matches('/').to_owned();
        let files = entries.iter().filter_map(|(path, entry)| Some((path.strip_prefix(top)?, *entry)));
        let files = Vec::from_iter(files.map(|(inside, entry)| (inside, role(inside), entry)));
        let mut tree = self.admit(files.iter().map(|(inside, role, entry)| (*inside, *role, entry.size)))?;

        let (mut room, limit) = (MOST_DATA_HELD, self.budgets.file_size);
        for (inside, role, entry) in files {
            let shown = format!("{folder}/{inside}");
            let bytes =
                || zip.unpack(entry).map_err(|why| format!("{inside} in the zip is damaged: {why}\n{GET_IT_AGAIN}"));
            let no_link = || "it is a link, which a zipped pack cannot have".to_owned();
            if self.is_code(role) {
                let file = match entry {
                    Entry { is_link: true, .. } => SourceFile::unreadable(shown, no_link()),
                    Entry { size, .. } if size > limit as u64 => SourceFile::too_large(shown, limit),
                    _ => SourceFile::decode(shown, &bytes()?),
                };
                tree.code.push((inside.to_owned(), file));
            } else if role == Role::Other {
                let file = if entry.is_link {
                    PackFile::refused(shown, no_link())
                } else if self.wants_to_hold(inside, entry.size, &mut room)
                    && let Some(share) = self.room_to_hold(entry.size)
                {
                    PackFile::held(shown, bytes()?, None).with_share(share)
                } else {
                    let member = Member { zip: origin.clone(), entry };
                    PackFile::unread(shown, entry.size, Content::Zipped(member), stamp, self.kept)
                };
                tree.others.push((inside.to_owned(), file));
            }
        }
        Ok((folder, tree))
    }
}
