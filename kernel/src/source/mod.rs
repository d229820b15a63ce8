//! A project's files as an in-memory [`Snapshot`], and the means to keep one current.
//!
//! Builds read snapshots and never the disk. File events are only hints about where to look
//! again: the text decides whether anything changed. Nothing here parses a file.

#[cfg(feature = "archives")]
mod archive;
mod choices;
mod folder;
mod names;
mod pack_file;
mod read;
#[cfg(feature = "watch")]
mod watch;

use std::collections::BTreeMap;
use std::sync::Arc;

use rpds::RedBlackTreeMapSync;

pub(crate) use choices::{Choice, Choices, ChoicesFolder, Chosen};
pub use pack_file::PackFile;
pub(crate) use read::{Hint, Layout, Reader};
#[cfg(feature = "watch")]
pub(crate) use watch::Watcher;

use crate::budgets::size;
use crate::diagnostic::{Diagnostic, Place, unknown, with_help};

/// The path of a pack's folder from the project's root, which identifies its source. For a
/// zipped pack it goes on inside the zip.
pub(crate) type Folder = Arc<str>;

/// Files that only an extension reads, by path: packs' tests, and the extension's own folders.
pub(crate) type ExtensionFiles = RedBlackTreeMapSync<String, Arc<SourceFile>>;

/// One file's text as it was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    path: String,
    text: String,
    /// Why the text cannot be used, and the line to blame.
    flaw: Option<(String, usize)>,
}

/// The files of one pack, without its tests.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct PackSource {
    pub folder: Folder,
    pub manifest: Option<Arc<SourceFile>>,
    /// By the name that `import` uses.
    pub scripts: BTreeMap<String, Arc<SourceFile>>,
    /// Data, translations and assets, by their path inside the pack.
    pub files: BTreeMap<String, PackFile>,
    /// Why the folder could not be read whole.
    pub flaw: Option<String>,
    /// It is no pack, but looks like one. This says what to do about it.
    pub advice: Option<String>,
    /// 0 for a plain folder, 1 for one that lies a folder deeper, and 2 for a zip.
    pub remoteness: u8,
}

/// Every file that matters, at one moment. A clone shares all of it.
#[derive(Clone, Default)]
pub(crate) struct Snapshot {
    pub packs: RedBlackTreeMapSync<Folder, Arc<PackSource>>,
    pub extension_files: ExtensionFiles,
    pub choices: Choices,
    /// How often the host has asked that everything be built again.
    pub rebuilds: u64,
}

impl SourceFile {
    /// A file that exists only in memory, under the path that diagnostics will show.
    pub fn new(path: impl Into<String>, text: &str) -> Self {
        Self::decode(path.into(), text.as_bytes())
    }

    /// As [`new`](Self::new), from bytes in UTF-8 or, after a byte-order mark, UTF-16.
    pub fn decode(path: String, bytes: &[u8]) -> Self {
        let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
        let text = text.replace("\r\n", "\n");
        let flaw = malformed.then(|| {
            let line = text.lines().position(|line| line.contains('\u{fffd}')).unwrap_or(0) + 1;
            (format!("this line is not valid {}\nhelp: save the file as UTF-8", encoding.name()), line)
        });
        Self { path, text, flaw }
    }

    /// For data, translations and a player's choices. Where every line ends in a bare `\r`, a comment
    /// would swallow the rest of the file.
    fn with_any_line_ends(mut self) -> Self {
        if !self.text.contains('\n') {
            self.text = self.text.replace('\r', "\n");
        }
        self
    }

    fn unreadable(path: String, why: String) -> Self {
        Self { path, text: String::new(), flaw: Some((why, 1)) }
    }

    fn too_large(path: String, limit: usize) -> Self {
        Self::unreadable(path, format!("the file is larger than the limit of {}\nhelp: split it up", size(limit)))
    }

    /// The path from the project's root, with `/` between its parts.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The text, with `\n` for line ends.
    ///
    /// # Errors
    /// The file could not be read, is too large, or is not text.
    pub fn text(&self) -> Result<&str, Box<Diagnostic>> {
        match &self.flaw {
            None => Ok(&self.text),
            Some((why, line)) => Err(Diagnostic::error(why).at(self.place(*line, 1)).into()),
        }
    }

    /// The place at a line and a column, both counted from 1.
    pub fn place(&self, line: usize, column: usize) -> Place {
        const LONGEST_QUOTED: usize = 2_000;
        let mut line = line.max(1);
        let mut column = column.max(1);
        let text = self.text.lines().nth(line - 1).unwrap_or_else(|| {
            // An unexpected end of the file is reported just past its last line.
            let last = self.text.lines().last().unwrap_or_default();
            (line, column) = (self.text.lines().count().max(1), last.chars().count() + 1);
            last
        });
        let text = if text.len() > LONGEST_QUOTED { "" } else { text };
        Place { file: self.path.clone(), line, column, text: text.to_owned() }
    }

    /// The place of the byte at `offset`.
    pub(crate) fn place_at(&self, offset: usize) -> Place {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let line_start = before.rfind('\n').map_or(0, |end| end + 1);
        self.place(before.matches('\n').count() + 1, before[line_start..].chars().count() + 1)
    }

    /// A parser's error. If it stopped at a character that only looks right, the help says so.
    pub fn syntax_error(&self, message: String, line: usize, column: usize) -> Box<Diagnostic> {
        let place = self.place(line, column);
        let met = place.text.chars().skip(place.column - 1).find(|letter| !letter.is_ascii_whitespace());
        let lookalike = met.and_then(|letter| {
            let advice = match letter {
                '“' | '”' | '„' | '‘' | '’' => "a typographic quote: type a straight one",
                '–' | '—' | '−' => "a typographic dash: type `-`",
                '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => "invisible: delete it",
                _ if letter.is_whitespace() && !letter.is_ascii() => "a special space: type a plain one",
                _ => return None,
            };
            Some(format!("the character here, U+{:04X}, is {advice}", u32::from(letter)))
        });
        let error = Diagnostic::error(message).at(place);
        Diagnostic { help: lookalike.or(error.help), ..error }.into()
    }

    /// Where `"word"` first stands in quotes, or the file's start.
    pub(crate) fn place_of_quoted(&self, word: &str) -> Place {
        let quoted = format!("\"{word}\"");
        let found = self.text.lines().enumerate().find_map(|(index, line)| {
            let code = line.split("//").next().unwrap_or(line);
            Some((index + 1, code[..code.find(&quoted)?].chars().count() + 1))
        });
        let (line, column) = found.unwrap_or((1, 1));
        self.place(line, column)
    }
}

impl PackSource {
    /// The name of the folder itself, which stands in for the id when the manifest gives none.
    pub fn name(&self) -> &str {
        names::file_name(&self.folder)
    }

    /// The path under which [`files`](Self::files) has what a script or a manifest calls `written`.
    pub fn path_inside(written: &str) -> Result<String, String> {
        let path = written.strip_prefix("./").unwrap_or(written);
        let help = "write the path from the pack's root, with `/` between its parts, as \"data/waves.csv\"";
        if path.contains(['\\', ':']) || path.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Err(with_help(format!("{written:?} is no path inside the pack"), help));
        }
        Ok(names::composed(path).into_owned())
    }

    /// Letter case counts on every system, so that a pack works on all or on none.
    pub fn file(&self, written: &str) -> Result<&PackFile, String> {
        let path = Self::path_inside(written)?;
        self.files.get(&path).ok_or_else(|| {
            let (folder, lower) = (&self.folder, path.to_lowercase());
            let help = match self.files.keys().find(|known| known.to_lowercase() == lower) {
                Some(known) => format!("letter case counts: it is called `{known}`"),
                None if names::role(&path) == names::Role::Code => "scripts and the manifest are no data".into(),
                None if path.starts_with("tests/") => "what is in tests/ is no part of the pack".into(),
                None => {
                    return format!("in {folder}: {}", unknown("file", &path, self.files.keys().map(String::as_str)));
                }
            };
            with_help(format!("in {folder}: unknown file `{path}`"), help)
        })
    }

    /// The paths of the files, other than scripts, that are new, gone or different in `new`.
    pub fn changed_files<'a>(&'a self, new: &'a Self) -> impl Iterator<Item = &'a str> {
        let is_same = |path: &String, old| new.files.get(path).is_some_and(|new| new.has_same_content(old));
        let changed = self.files.iter().filter(move |(path, old)| !is_same(path, old)).map(|(path, _)| path);
        changed.chain(new.files.keys().filter(|path| !self.files.contains_key(*path))).map(String::as_str)
    }
}
