//! Names that are not in UTF-8.
//!
//! Windows' Explorer writes them in the code page of its user's language, and a zip does not say which
//! that was. The pack does: its scripts and data spell out the names of the files that they use.

use std::collections::HashSet;

use encoding_rs::Encoding;
use oem_cp::code_table::{
    DECODING_TABLE_CP437, DECODING_TABLE_CP720, DECODING_TABLE_CP737, DECODING_TABLE_CP775, DECODING_TABLE_CP850,
    DECODING_TABLE_CP852, DECODING_TABLE_CP857, DECODING_TABLE_CP862,
};

use crate::source::names::composed;

/// Of the names that are in doubt, so many are enough to tell.
const MOST_NAMES: usize = 1_000;
/// In bytes. No system has a longer name for a file.
const LONGEST_WORD: usize = 768;

#[derive(Clone, Copy)]
pub(super) enum CodePage {
    Complete(&'static [char; 128]),
    WithGaps(&'static [Option<char>; 128]),
    Web(&'static Encoding),
}

/// The first is the one that the zip format prescribes.
static CODE_PAGES: [CodePage; 15] = [
    CodePage::Complete(&DECODING_TABLE_CP437),
    CodePage::Complete(&DECODING_TABLE_CP850),
    CodePage::Complete(&DECODING_TABLE_CP852),
    CodePage::WithGaps(&DECODING_TABLE_CP857),
    CodePage::Complete(&DECODING_TABLE_CP775),
    CodePage::Complete(&DECODING_TABLE_CP737),
    CodePage::Complete(&DECODING_TABLE_CP862),
    CodePage::Complete(&DECODING_TABLE_CP720),
    CodePage::Web(encoding_rs::IBM866),
    CodePage::Web(encoding_rs::WINDOWS_874),
    CodePage::Web(encoding_rs::WINDOWS_1258),
    CodePage::Web(encoding_rs::SHIFT_JIS),
    CodePage::Web(encoding_rs::GBK),
    CodePage::Web(encoding_rs::EUC_KR),
    CodePage::Web(encoding_rs::BIG5),
];

impl CodePage {
    /// The one in which the most words of `names` are words of `texts`. Those are only read if a name is in doubt.
    pub fn of<'a>(names: impl Iterator<Item = &'a [u8]>, texts: impl Iterator<Item = String>) -> Self {
        let names = Vec::from_iter(names.filter(|name| std::str::from_utf8(name).is_err()).take(MOST_NAMES));
        if names.is_empty() {
            return CODE_PAGES[0];
        }
        let spellings = CODE_PAGES.map(|page| {
            let names = Vec::from_iter(names.iter().map(|name| page.decode(name)));
            HashSet::<String>::from_iter(names.iter().flat_map(|name| words(name)))
        });
        let all = HashSet::<&String>::from_iter(spellings.iter().flatten());
        let mut used = HashSet::new();
        for text in texts {
            used.extend(words(&text).filter(|word| all.contains(word)));
        }
        let scores = CODE_PAGES.iter().zip(&spellings).map(|(page, words)| (*page, words.intersection(&used).count()));
        scores.min_by_key(|(_, score)| std::cmp::Reverse(*score)).map_or(CODE_PAGES[0], |(page, _)| page)
    }

    /// macOS writes UTF-8 without saying so, so that comes first.
    pub fn decode(self, name: &[u8]) -> String {
        match (std::str::from_utf8(name), self) {
            (Ok(name), _) => name.to_owned(),
            (_, Self::Complete(table)) => oem_cp::decode_string_complete_table(name, table),
            (_, Self::WithGaps(table)) => oem_cp::decode_string_incomplete_table_lossy(name, table),
            (_, Self::Web(encoding)) => encoding.decode_without_bom_handling(name).0.into_owned(),
        }
    }
}

/// Only those that code pages disagree on.
fn words(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|letter: char| letter.is_ascii() && !letter.is_ascii_alphabetic());
    words.filter(|word| !word.is_ascii() && word.len() <= LONGEST_WORD).map(|word| composed(word).into_owned())
}
