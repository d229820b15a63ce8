//! A file's text, and the way between its bytes and the protocol's lines and UTF-16 columns.

use super::protocol::{Change, Position, Range};
use rekindle::Place;

pub(super) use rekindle_analysis::is_of_a_name;

/// Bytes of a text.
pub(super) type Span = std::ops::Range<usize>;

#[derive(Clone)]
pub(super) struct Text {
    /// With `\n` for each bare `\r`, so that whatever reads it counts lines as the editor does.
    text: String,
    /// Where those were. An edit may put a `\n` after one, and the two are then one line end.
    bare_returns: Vec<usize>,
    line_starts: Vec<usize>,
}

impl Text {
    pub fn new(text: &str) -> Self {
        // An editor that sends a byte-order mark counts it as a column, and so is a space.
        let mut text = text.strip_prefix('\u{feff}').map_or_else(|| text.to_owned(), |rest| format!(" {rest}"));
        let returns = memchr::memchr_iter(b'\r', text.as_bytes());
        let bare_returns = Vec::from_iter(returns.filter(|at| !text[*at..].starts_with("\r\n")));
        bare_returns.iter().for_each(|at| text.replace_range(*at..=*at, "\n"));
        let line_starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1)).collect();
        Self { text, bare_returns, line_starts }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn apply(&mut self, change: &Change) {
        let replaced = change.range.map_or(0..self.text.len(), |range| self.span(range));
        self.bare_returns.iter().for_each(|at| self.text.replace_range(*at..=*at, "\r"));
        self.text.replace_range(replaced, &change.text);
        *self = Self::new(&self.text);
    }

    /// A line without its end. Past the last one, that is the end of the text.
    pub fn line(&self, number: usize) -> Span {
        let start_of = |number: usize| self.line_starts.get(number).copied().unwrap_or(self.text.len());
        let start = start_of(number);
        start..start + self.text[start..start_of(number.saturating_add(1))].trim_end_matches(['\r', '\n']).len()
    }

    pub fn line_end(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }

    /// A column past the end of its line stands for that end.
    pub fn offset(&self, position: Position) -> usize {
        let (line, mut column) = (self.line(position.line as usize), 0);
        for (at, letter) in self.text[line.clone()].char_indices() {
            column += letter.len_utf16();
            if column > position.character as usize {
                return line.start + at;
            }
        }
        line.end
    }

    pub fn span(&self, range: Range) -> Span {
        let (start, end) = (self.offset(range.start), self.offset(range.end));
        start.min(end)..start.max(end)
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_starts.partition_point(|start| *start <= offset) - 1;
        let column = self.text[self.line_starts[line]..offset].encode_utf16().count();
        Position::new(line as u32, column as u32)
    }

    pub fn range(&self, span: &Span) -> Range {
        Range { start: self.position(span.start), end: self.position(span.end) }
    }

    /// The word at one of the kernel's places. Unsaved edits may have moved its line, so that is
    /// looked for by its text. `None` if the line itself has changed.
    pub fn find(&self, place: &Place) -> Option<Span> {
        let (was_at, wanted) = (place.line.saturating_sub(1), place.text.trim());
        let is_it = |number: &usize| wanted.is_empty() || self.text[self.line(*number)].trim() == wanted;
        let line = self.line((0..self.line_starts.len()).filter(is_it).min_by_key(|it| it.abs_diff(was_at))?);
        let letters = &self.text[line.clone()];
        let start = letters.char_indices().nth(place.column.saturating_sub(1)).map_or(letters.len(), |(at, _)| at);
        let length = match letters[start..].find(|letter| !is_of_a_name(letter)) {
            Some(0) | None => letters.len() - start,
            Some(length) => length,
        };
        Some(line.start + start..line.start + start + length)
    }
}

/// The name that `text` ends in, which may be empty.
pub(super) fn last_name(text: &str) -> &str {
    &text[text.trim_end_matches(is_of_a_name).len()..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_are_utf_16_and_every_line_end_counts_once() {
        let text = Text::new("\u{feff}a\r\nö🥕b\rc\n\nd");
        for (letter, line, column) in [('a', 0, 1), ('🥕', 1, 1), ('b', 1, 3), ('c', 2, 0), ('d', 4, 0)] {
            let (offset, position) = (text.as_str().find(letter).unwrap(), Position::new(line, column));
            assert_eq!((text.position(offset), text.offset(position)), (position, offset), "{letter}");
        }
    }

    #[test]
    fn an_edit_can_join_a_bare_return_and_a_new_line() {
        let (mut text, start_of_b) = (Text::new("a\rb"), Position::new(1, 0));
        let range = Some(Range { start: start_of_b, end: start_of_b });
        text.apply(&Change { range, text: "\n".into() });
        assert_eq!((text.as_str(), text.position(3)), ("a\r\nb", start_of_b));
    }

    #[test]
    fn a_position_that_does_not_exist_is_the_nearest_that_does() {
        let text = Text::new("🥕\r\nb");
        let offsets =
            [(0, 1), (0, 9), (7, 0), (u32::MAX, u32::MAX)].map(|(line, it)| text.offset(Position::new(line, it)));
        assert_eq!(offsets, [0, 4, 7, 7]);
        assert_eq!([2, 99].map(|offset| text.position(offset)), [Position::new(0, 0), Position::new(1, 1)]);
    }
}
