//! A text's tokens, with their brackets paired. Rhai's tree only says where things start, and leaves out brackets and comments.

use rhai::Position;

use crate::{Span, TokenSort, lex};

/// Turns lines and columns into bytes, and back.
pub(crate) struct Lines<'a> {
    text: &'a str,
    /// Where each line starts, and whether it is all ASCII.
    starts: Vec<(usize, bool)>,
}

pub(crate) struct Tokens<'a> {
    pub text: &'a str,
    pub lines: Lines<'a>,
    /// Those that start with `//`.
    pub comments: Vec<Span>,
    all: Vec<Paired>,
}

/// A token that is no comment.
struct Paired {
    span: Span,
    /// For a bracket, the other one of its pair.
    partner: Option<usize>,
    /// The opening bracket that it is inside.
    parent: Option<usize>,
}

impl<'a> Lines<'a> {
    pub fn of(text: &'a str) -> Self {
        let mut start = text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len();
        let mut starts = Vec::new();
        for line in text[start..].split('\n') {
            starts.push((start, line.is_ascii()));
            start += line.len() + 1;
        }
        Self { text, starts }
    }

    /// Both count from 1, and the column in letters.
    pub fn offset(&self, line: usize, column: usize) -> usize {
        let Some(&(start, is_ascii)) = self.starts.get(line.max(1) - 1) else { return self.text.len() };
        let end = self.starts.get(line.max(1)).map_or(self.text.len(), |next| next.0 - 1);
        let before = column.max(1) - 1;
        if is_ascii {
            return end.min(start + before);
        }
        self.text[start..end].char_indices().nth(before).map_or(end, |(at, _)| start + at)
    }

    /// Counted from 1.
    pub fn line(&self, offset: usize) -> usize {
        self.starts.partition_point(|(start, _)| *start <= offset).max(1)
    }

    pub fn position(&self, offset: usize) -> (usize, usize) {
        (self.line(offset), self.before(offset).chars().count() + 1)
    }

    /// The part of its line that comes before this byte.
    pub fn before(&self, offset: usize) -> &'a str {
        self.text.get(self.starts[self.line(offset) - 1].0..offset).unwrap_or_default()
    }
}

impl<'a> Tokens<'a> {
    pub fn of(text: &'a str) -> Self {
        let (mut all, mut comments, mut open) = (Vec::<Paired>::new(), Vec::new(), Vec::<usize>::new());
        for token in lex(text) {
            let (index, written) = (all.len(), &text[token.span.clone()]);
            if token.sort == TokenSort::Comment {
                comments.extend(written.starts_with("//").then_some(token.span));
                continue;
            }
            let code = if token.sort == TokenSort::Code { written } else { "" };
            let partner = if matches!(code, ")" | "]" | "}") { open.pop() } else { None };
            all.push(Paired { span: token.span, partner, parent: open.last().copied() });
            if let Some(partner) = partner {
                all[partner].partner = Some(index);
            } else if matches!(code, "(" | "[" | "{" | "#{" | "${") {
                open.push(index);
            }
        }
        Self { text, lines: Lines::of(text), comments, all }
    }

    /// The token at a position of Rhai's, or else the next one.
    pub fn at(&self, position: Position) -> usize {
        self.at_offset(self.lines.offset(position.line().unwrap_or(1), position.position().unwrap_or(1)))
    }

    pub fn at_offset(&self, offset: usize) -> usize {
        self.all.partition_point(|token| token.span.end <= offset)
    }

    /// Past the last token, it is empty.
    pub fn span(&self, index: usize) -> Span {
        self.all.get(index).map_or(self.text.len()..self.text.len(), |token| token.span.clone())
    }

    /// As [`span`](Self::span), without a string's quotes.
    pub fn inner_span(&self, index: usize) -> Span {
        let (span, text) = (self.span(index), self.text_of(index));
        let is_quoted = |quote| text.len() >= 2 && text.starts_with(quote) && text.ends_with(quote);
        if is_quoted('"') || is_quoted('`') { span.start + 1..span.end - 1 } else { span }
    }

    pub fn text_of(&self, index: usize) -> &'a str {
        &self.text[self.span(index)]
    }

    pub fn partner(&self, index: usize) -> Option<usize> {
        self.all.get(index)?.partner
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        self.all.get(index)?.parent
    }

    /// The first token from `start` on that is `text`, if one is near.
    pub fn find(&self, start: usize, text: &str) -> Option<usize> {
        const NEAR: usize = 600;
        (start..self.all.len().min(start + NEAR)).find(|index| self.text_of(*index) == text)
    }

    /// The last name of the `a::b::c` that starts at this token.
    pub fn end_of_path(&self, mut index: usize) -> usize {
        while self.text_of(index + 1) == ":" && self.text_of(index + 2) == ":" {
            index += 3;
        }
        index
    }

    /// From an opening bracket to the end of its partner.
    pub fn span_of_brackets(&self, open: usize) -> Span {
        self.span(open).start..self.span(self.partner(open).unwrap_or(open)).end
    }

    /// The bracket that closes those around a token, or else the end of the text.
    pub fn end_of_block(&self, index: usize) -> usize {
        self.parent(index).and_then(|parent| self.partner(parent)).unwrap_or(self.all.len())
    }

    /// The first of `ends` from `start` on that is in no further brackets, or else the end of the block.
    pub fn next_of(&self, start: usize, ends: &[&str]) -> usize {
        let mut index = start;
        while index < self.all.len() && !ends.contains(&self.text_of(index)) {
            index = match self.partner(index) {
                Some(partner) if partner < index => return index,
                partner => partner.unwrap_or(index) + 1,
            };
        }
        index
    }

    /// The text of the `//` lines right above the line of this byte.
    pub fn comment_above(&self, offset: usize) -> String {
        let above = self.text[..offset - self.lines.before(offset).len()].lines().rev();
        let mut lines = Vec::from_iter(above.map_while(|line| line.trim().strip_prefix("//")));
        lines.reverse();
        Vec::from_iter(lines.iter().map(|line| line.trim_start_matches('/').trim())).join(" ")
    }
}
