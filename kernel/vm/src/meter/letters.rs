//! Finds a string's letters without a pass over all of it each time.
//!
//! A string knows only its bytes. So while a call runs, the meter remembers where the letters are in the
//! few long strings that it was last asked about. It holds on to those, so that their addresses identify them.

use std::cell::RefCell;
use std::ops::Range;

use rhai::ImmutableString;

use super::{HEADER_BYTES, Meter};
use crate::Outcome;
use crate::value::{Array, give_up_room_in};

/// A shorter string is as quickly read again.
const LONG: usize = 64;
const MOST_STRINGS: usize = 4;
const LETTERS_A_MARK: usize = 32;
/// Reading this many bytes takes as long as filling one.
const READ_FOR_ONE_FILLED: usize = 16;
/// And reading one takes as long as filling this many, unless each is a letter.
const FILLED_FOR_ONE_DECODED: usize = 4;

/// The latest is last.
#[derive(Default)]
pub(super) struct KnownStrings(RefCell<Vec<(ImmutableString, Letters)>>);

#[derive(Default)]
struct Letters {
    count: usize,
    /// The offsets of the first letter and of each 32nd after it. Empty as long as each letter is one byte.
    marks: Vec<usize>,
}

impl Letters {
    /// Reads `text` from this offset on, before which it is as it was. Says how many bytes could be filled in that time.
    fn catch_up(&mut self, text: &str, offset: usize) -> usize {
        if self.marks.is_empty() && text[offset..].is_ascii() {
            self.count = text.len();
            return (text.len() - offset) / READ_FOR_ONE_FILLED;
        }
        self.marks.truncate(self.marks.partition_point(|mark| *mark <= offset));
        let start = self.marks.pop().unwrap_or(0);
        self.count = self.marks.len() * LETTERS_A_MARK;
        for (offset, _) in text[start..].char_indices() {
            self.marks.extend(self.count.is_multiple_of(LETTERS_A_MARK).then_some(start + offset));
            self.count += 1;
        }
        (text.len() - start).saturating_sub(4 * LETTERS_A_MARK).saturating_mul(FILLED_FOR_ONE_DECODED)
    }

    #[inline]
    fn offset_of(&self, text: &str, letter: usize) -> usize {
        match self.marks.get(letter / LETTERS_A_MARK) {
            _ if letter >= self.count => text.len(),
            Some(mark) => mark + offset_of(&text[*mark..], letter % LETTERS_A_MARK),
            None => letter,
        }
    }

    fn letter_at_offset(&self, text: &str, offset: usize) -> usize {
        match self.marks.partition_point(|mark| *mark <= offset).checked_sub(1) {
            Some(nth) => nth * LETTERS_A_MARK + text[self.marks[nth]..offset].chars().count(),
            None => offset,
        }
    }
}

fn offset_of(text: &str, letter: usize) -> usize {
    text.char_indices().nth(letter).map_or(text.len(), |(offset, _)| offset)
}

impl Meter {
    #[inline]
    fn with_letters<T>(&self, text: &ImmutableString, look: impl FnOnce(&Letters) -> T) -> T {
        let known = &mut *self.strings.0.borrow_mut();
        match known.iter().rfind(|(known, _)| known.ptr_eq(text)) {
            Some((_, letters)) => look(letters),
            None => look(self.learn(known, text)),
        }
    }

    #[inline(never)]
    fn learn<'k>(&self, known: &'k mut Vec<(ImmutableString, Letters)>, text: &ImmutableString) -> &'k Letters {
        known.retain(|(known, _)| known.strong_count() > 1);
        known.drain(..known.len().saturating_sub(MOST_STRINGS - 1));
        let mut letters = Letters::default();
        // Whether this is needed depends on what strings share, as a copy does.
        self.spend_on_a_copy(letters.catch_up(text, 0));
        &known.push_mut((text.clone(), letters)).1
    }

    /// Lets go of the strings, which no measurement would find here.
    #[inline]
    pub(crate) fn forget_letters(&self) {
        let known = &mut *self.strings.0.borrow_mut();
        if !known.is_empty() {
            known.clear();
        }
    }

    #[inline]
    pub(crate) fn count_letters(&self, text: &ImmutableString) -> usize {
        match text.as_str() {
            long if long.len() >= LONG => self.with_letters(text, |letters| letters.count),
            short if short.is_ascii() => short.len(),
            short => short.chars().count(),
        }
    }

    /// Where the letter at this position starts, or else where the text ends.
    #[inline]
    pub(crate) fn offset_of_letter(&self, text: &ImmutableString, position: usize) -> usize {
        match text.as_str() {
            long if long.len() >= LONG => self.with_letters(text, |letters| letters.offset_of(long, position)),
            short if short.is_ascii() => position.min(short.len()),
            short => offset_of(short, position),
        }
    }

    /// The position of the letter that starts at this offset.
    pub(crate) fn position_of_offset(&self, text: &ImmutableString, offset: usize) -> usize {
        match text.as_str() {
            long if long.len() >= LONG => self.with_letters(text, |letters| letters.letter_at_offset(long, offset)),
            short => short[..offset].chars().count(),
        }
    }

    /// The bytes of these letters, as far as there are any.
    pub(crate) fn bytes_of(&self, text: &ImmutableString, letters: Range<usize>) -> Range<usize> {
        self.offset_of_letter(text, letters.start)..self.offset_of_letter(text, letters.end.max(letters.start))
    }

    /// `text[index]`
    #[inline]
    pub(crate) fn letter_at(&self, text: &ImmutableString, index: i64) -> Option<char> {
        let position = usize::try_from(index).ok().or_else(|| Array::position(self.count_letters(text), index))?;
        text[self.offset_of_letter(text, position)..].chars().next()
    }

    /// Puts `new` in place of these bytes, without a copy unless another holds the text.
    pub(crate) fn splice_text(&self, text: &mut ImmutableString, old: Range<usize>, new: &str) -> Outcome<()> {
        let (length, after) = (text.len() - old.len() + new.len(), text.len() - old.end);
        self.afford(new.len(), length)?;
        let known = &mut *self.strings.0.borrow_mut();
        let letters = known.iter().position(|(known, _)| known.ptr_eq(text)).map(|index| known.remove(index).1);
        let keeps_offsets =
            old.len() == new.len() && text[old.clone()].chars().map(char::len_utf8).eq(new.chars().map(char::len_utf8));
        if !keeps_offsets {
            self.scan(after);
        }
        match text.get_mut() {
            Some(own) if after == 0 => {
                own.truncate(old.start);
                own.push_str(new);
            }
            Some(own) => own.replace_range(old.clone(), new),
            None => {
                self.afford_a_copy(HEADER_BYTES + length)?;
                let mut copy = rhai::Identifier::from(&text[..old.start]);
                copy.push_str(new);
                copy.push_str(&text[old.end..]);
                *text = copy.into();
            }
        }
        if new.len() < old.len() {
            give_up_room_in(text);
        }
        if let Some(mut letters) = letters {
            if !keeps_offsets {
                self.spend_on_a_copy(letters.catch_up(text, old.start));
            }
            known.push((text.clone(), letters));
        }
        Ok(())
    }
}
