//! The text of a file, and the places in it.

use std::sync::OnceLock;

use crate::diagnostic::{Diagnostic, Place};
use crate::limits::size;

/// One file's text as it was read.
#[derive(Clone, Debug, Eq)]
pub struct SourceFile {
    path: String,
    text: String,
    /// Why the text cannot be used, and the line to blame.
    flaw: Option<(String, usize)>,
    /// Where each line starts, once a place has been asked for.
    line_starts: OnceLock<Vec<usize>>,
}

impl PartialEq for SourceFile {
    fn eq(&self, other: &Self) -> bool {
        (&self.path, &self.flaw, &self.text) == (&other.path, &other.flaw, &other.text)
    }
}

impl SourceFile {
    /// A file that exists only in memory, under the path that diagnostics will show.
    pub fn new(path: impl Into<String>, text: &str) -> Self {
        Self::decode(path.into(), text.as_bytes())
    }

    /// As [`new`](Self::new), from bytes in UTF-8 or, after a byte-order mark, UTF-16.
    pub fn decode(path: String, bytes: &[u8]) -> Self {
        let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let flaw = malformed.then(|| {
            let line = text.lines().position(|line| line.contains('\u{fffd}')).unwrap_or(0) + 1;
            (format!("this line is not valid {}\nhelp: save the file as UTF-8", encoding.name()), line)
        });
        Self { path, text, flaw, line_starts: OnceLock::new() }
    }

    pub fn unreadable(path: String, why: String) -> Self {
        Self { path, text: String::new(), flaw: Some((why, 1)), line_starts: OnceLock::new() }
    }

    pub fn too_large(path: String, limit: usize) -> Self {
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

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let later = self.text.match_indices('\n').map(|(at, _)| at + 1);
            [0].into_iter().chain(later).filter(|start| *start < self.text.len()).collect()
        })
    }

    /// The line with this number, counted from 1, and without its end.
    pub fn line(&self, number: usize) -> Option<&str> {
        let starts = self.line_starts();
        let line =
            &self.text[*starts.get(number.checked_sub(1)?)?..starts.get(number).copied().unwrap_or(self.text.len())];
        Some(line.strip_suffix('\n').unwrap_or(line))
    }

    /// The place at a line and a column, both counted from 1.
    pub fn place(&self, line: usize, column: usize) -> Place {
        const LONGEST_QUOTED: usize = 2_000;
        let mut line = line.max(1);
        let mut column = column.max(1);
        let text = self.line(line).unwrap_or_else(|| {
            // An unexpected end of the file is reported just past its last line.
            line = self.line_starts().len().max(1);
            let last = self.line(line).unwrap_or_default();
            column = last.chars().count() + 1;
            last
        });
        let text = if text.len() > LONGEST_QUOTED { "" } else { text };
        Place { file: self.path.clone(), line, column, text: text.to_owned() }
    }

    /// The place of the byte at `offset`.
    pub fn place_at(&self, offset: usize) -> Place {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let line_start = before.rfind('\n').map_or(0, |end| end + 1);
        self.place(
            self.line_starts().partition_point(|start| *start < line_start) + 1,
            before[line_start..].chars().count() + 1,
        )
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
    pub fn place_of_quoted(&self, word: &str) -> Place {
        let quoted = format!("\"{word}\"");
        let found = self.text.lines().enumerate().find_map(|(index, line)| {
            let code = line.split("//").next().unwrap_or(line);
            Some((index + 1, code[..code.find(&quoted)?].chars().count() + 1))
        });
        let (line, column) = found.unwrap_or((1, 1));
        self.place(line, column)
    }
}
