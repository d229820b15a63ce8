//! The text of one save file, which may have been through an editor.

use crate::problem::with_help;
use crate::{Place, Problem, Unreadable};

const LONGEST_QUOTED: usize = 2_000;

/// A file's contents, with the path that messages show.
pub struct Text {
    path: String,
    text: String,
    /// The encoding that it is not valid in.
    malformed: Option<&'static str>,
}

impl Text {
    /// From bytes in UTF-8 or, after a byte-order mark, UTF-16.
    pub fn new(path: impl Into<String>, bytes: &[u8]) -> Self {
        let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        Self { path: path.into(), text: text.replace("\r\n", "\n"), malformed: is_malformed.then(|| encoding.name()) }
    }

    pub(crate) fn path(&self) -> &str {
        &self.path
    }

    pub(crate) fn get(&self) -> Result<&str, Unreadable> {
        let Some(encoding) = self.malformed else { return Ok(&self.text) };
        let line = self.text.lines().position(|line| line.contains('\u{fffd}')).unwrap_or(0) + 1;
        let message = with_help(format!("this line is not valid {encoding}"), "save the file as UTF-8");
        Err(Unreadable::Damaged(Problem::error(message).at(self.place(line, 1))))
    }

    pub(crate) fn place(&self, line: usize, column: usize) -> Place {
        let line = line.clamp(1, self.text.lines().count().max(1));
        let text = self.text.lines().nth(line - 1).filter(|text| text.len() <= LONGEST_QUOTED).unwrap_or_default();
        Place { file: self.path.clone(), line, column: column.max(1), text: text.to_owned() }
    }

    /// The place of the byte at `offset`.
    pub(crate) fn place_at(&self, offset: usize) -> Place {
        let (line, column) = line_and_column(&self.text, offset);
        self.place(line, column)
    }

    /// Where `word` first stands in quotes, or else the start.
    pub(crate) fn place_of_quoted(&self, word: &str) -> Place {
        self.place_at(self.text.find(&format!("\"{word}\"")).unwrap_or(0))
    }
}

/// Of the byte at `offset`, both from 1.
pub(crate) fn line_and_column(text: &str, offset: usize) -> (usize, usize) {
    let before = &text[..offset];
    (before.matches('\n').count() + 1, before.chars().rev().take_while(|letter| *letter != '\n').count() + 1)
}
