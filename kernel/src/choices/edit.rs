//! Small edits to RON text that has parsed. Whatever an edit does not concern stays as it was typed.

use std::ops::Range;

use crate::store::tokens;

const INDENT: &str = "    ";

/// What stands between a pair of brackets. All positions are in bytes.
pub(super) struct List {
    open: usize,
    close: usize,
    pub items: Vec<Item>,
}

/// One element, field or entry.
pub(super) struct Item {
    /// From its first token to its last, without the comma.
    pub whole: Range<usize>,
    /// Its first token, which for a field or an entry is the key.
    first: Range<usize>,
    /// What follows the colon, if it has one.
    pub value: Range<usize>,
    comma: Option<usize>,
}

impl List {
    /// The first pair of brackets at or after `from`.
    pub fn at(text: &str, from: usize) -> Self {
        let mut list = Self { open: from, close: text.len(), items: Vec::new() };
        let (mut depth, mut is_after_colon) = (0_usize, false);
        for token in tokens(text).skip_while(|token| token.offset < from || !token.opens()) {
            let range = token.offset..token.offset + token.text.len();
            depth = depth.saturating_sub(usize::from(token.closes()));
            let item = list.items.last_mut().filter(|item| item.comma.is_none());
            match (depth, token.text, item) {
                (0, ..) if token.opens() => list.open = token.offset,
                (0, ..) => return Self { close: token.offset, ..list },
                (1, ",", Some(item)) => item.comma = Some(token.offset),
                (1, ":", Some(_)) => is_after_colon = true,
                (.., Some(item)) => {
                    if std::mem::take(&mut is_after_colon) {
                        item.value.start = range.start;
                    }
                    (item.whole.end, item.value.end) = (range.end, range.end);
                }
                (.., None) => {
                    list.items.push(Item { whole: range.clone(), first: range.clone(), value: range, comma: None });
                }
            }
            depth += usize::from(token.opens());
        }
        list
    }

    pub fn find(&self, text: &str, key: &str) -> Option<&Item> {
        self.items.iter().find(|item| item.key(text) == key)
    }

    /// Adds `item` at the end, on a line of its own if the list has several. `comment` follows it.
    pub fn push(&self, text: &mut String, item: &str, comment: Option<&str>) {
        let closing_line = line_start(text, self.close);
        let last = self.items.last();
        if closing_line > self.open && text[closing_line..self.close].trim().is_empty() {
            let indent = match last.filter(|last| line_start(text, last.whole.start) > self.open) {
                Some(last) => indent_at(text, last.whole.start).to_owned(),
                None => format!("{}{INDENT}", indent_at(text, self.close)),
            };
            let comment = comment.map(|comment| format!(" {comment}")).unwrap_or_default();
            text.insert_str(closing_line, &format!("{indent}{item},{comment}\n"));
        } else {
            let end = self.open + text[self.open..self.close].trim_end_matches(' ').len();
            let comment = comment.map(|comment| format!(" {comment}\n")).unwrap_or_default();
            text.insert_str(end, &format!("{}{item}{comment}", if last.is_some() { " " } else { "" }));
        }
        if let Some(last) = last.filter(|last| last.comma.is_none()) {
            text.insert(last.whole.end, ',');
        }
    }
}

impl Item {
    /// Its first token, without quotes.
    pub fn key(&self, text: &str) -> String {
        let first = &text[self.first.clone()];
        ron::from_str(first).unwrap_or_else(|_| first.to_owned())
    }

    fn end(&self) -> usize {
        self.comma.map_or(self.whole.end, |comma| comma + 1)
    }

    /// Takes out the comment at the end of its line, if it has that line to itself.
    pub fn cut_comment(&self, text: &mut String) -> Option<String> {
        let rest = self.end()..line_end(text, self.end());
        let is_first = text[line_start(text, self.whole.start)..self.whole.start].trim().is_empty();
        let comment = Some(text[rest.clone()].trim().to_owned()).filter(|rest| is_first && rest.starts_with("//"))?;
        text.replace_range(rest, "");
        Some(comment)
    }

    /// Comments stay, and a line that is left empty goes.
    pub fn remove(&self, text: &mut String) {
        let mut start = self.whole.start;
        if let Some(comma) = self.comma {
            text.remove(comma);
        }
        let end = text.len() - text[self.whole.end..].trim_start_matches(' ').len();
        let before = text[..start].trim_end_matches(' ');
        if text[end..].starts_with([']', '}']) && before.ends_with(',') {
            start = before.len() - 1;
        }
        text.replace_range(start..end, "");
        let line = line_start(text, start)..line_end(text, start);
        if text[line.clone()].trim().is_empty() && line.end < text.len() {
            text.replace_range(line.start..=line.end, "");
        }
    }
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
}

fn line_end(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |end| at + end)
}

fn indent_at(text: &str, at: usize) -> &str {
    let line = &text[line_start(text, at)..at];
    &line[..line.len() - line.trim_start().len()]
}

pub(super) fn quoted(text: &str) -> String {
    ron::to_string(text).unwrap_or_default()
}
