//! Every pack's texts by language, and the search for one.

use std::ops::Bound;
use std::sync::Arc;

use parking_lot::Mutex;
use rekindle_sorted::{Order, SortedMap, SortedSet};
use rekindle_vm::Map;
use rekindle_vm::diagnostic::{Diagnostic, unknown, with_help};

use super::file::{Ftl, Text};
use super::format::{Gap, format};
use super::language::Language;
use crate::pack::PackId;
use crate::source::PackSource;
use crate::texts::{ENGLISH, Flaw, Translated, locale_files, shortened};

/// A key that was meant is looked for among this many on either side of the one that was typed.
const NEIGHBOURS: usize = 200;
const ORIGINALS_SEARCHED: usize = 2;

/// A file, and the packs whose texts it holds.
type FileWithSubjects = (Arc<Ftl>, Vec<PackId>);

/// A clone shares all of it.
#[derive(Clone, Default)]
pub(crate) struct Texts {
    /// By path.
    pub(super) files: Arc<SortedMap<String, FileWithSubjects>>,
    pub(super) packs: Arc<SortedMap<PackId, Arc<PackTexts>>>,
}

/// One pack's texts, whoever has written them.
pub(super) struct PackTexts {
    /// The pack's own and then the others' in load order. A later one wins.
    pub files: Vec<Arc<Ftl>>,
    /// By tag.
    pub translations: SortedMap<String, Translation>,
    /// What is tried when the player's language has failed: English, and then the pack's other own ones.
    last_resorts: Vec<String>,
    /// By the tag of each language that has been asked for.
    searches: Mutex<SortedMap<String, Arc<Search>>>,
}

/// One pack's texts and terms in one language.
pub(super) struct Translation {
    pub language: Language,
    /// By key.
    pub texts: SortedMap<String, Arc<Text>>,
}

/// Where a player of one language looks for a text.
struct Search {
    player: Language,
    /// Best first.
    tags: Vec<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Found<'a> {
    pub language: &'a Language,
    pub text: &'a Text,
}

impl Texts {
    /// What is wrong with the `.ftl` files of one pack, as warnings.
    pub fn problems_in<'a>(&'a self, source: &'a PackSource) -> impl Iterator<Item = &'a Diagnostic> {
        locale_files(source).filter_map(|(_, file)| self.files.get(file.path())).flat_map(|(file, _)| &file.problems)
    }

    /// Those in which there is any text.
    pub fn languages(&self) -> Vec<String> {
        let all = SortedSet::from_iter(self.packs.values().flat_map(|pack| pack.translations.keys()));
        all.into_iter().cloned().collect()
    }

    pub fn translate(&self, language: &str, pack: &str, key: &str, variables: &Map) -> Translated {
        let (mut flawed, mut work) = (None, 0);
        if let Some(texts) = self.packs.get(pack).filter(|_| !is_term(key)) {
            let search = texts.search(language);
            for found in search.tags.iter().filter_map(|tag| texts.get(tag, key)) {
                // A translator's slip costs the player that translation, and not the text.
                let (text, gap) = format(texts, found, &search.player, variables, &mut work);
                let Some(gap) = gap else { return Translated { text, flaw: flawed.map(|(_, flaw)| flaw), work } };
                let why = || explain(gap, &format!("{pack}:{key}"), &found.language.tag);
                flawed.get_or_insert_with(|| (text, Flaw::Malformed(why())));
            }
        }
        let (text, flaw) = flawed.unwrap_or_else(|| (key.to_owned(), Flaw::UnknownKey));
        Translated { work: work.max(text.len()), text, flaw: Some(flaw) }
    }

    pub fn describe(&self, flaw: &Flaw, pack: &str, key: &str) -> String {
        match flaw {
            Flaw::UnknownKey => self.no_text(pack, key),
            Flaw::Malformed(why) => why.clone(),
        }
    }

    pub(super) fn no_text(&self, pack: &str, key: &str) -> String {
        let (pack, key) = (shortened(pack), shortened(key));
        let Some(texts) = self.packs.get(pack) else {
            let help = format!("`{pack}` has no texts; they belong in its locale/{ENGLISH}.ftl");
            return with_help(format!("unknown text `{key}`"), help);
        };
        let keys = texts.keys_around(key).filter(|key| !is_term(key));
        format!("in `{pack}`: {}", unknown("text", key, keys))
    }
}

impl PackTexts {
    pub fn new(id: &PackId, files: Vec<Arc<Ftl>>) -> Self {
        let (mut translations, mut last_resorts) = (SortedMap::new(), Vec::new());
        for file in &files {
            let Some(tag) = &file.language else { continue };
            let new = || Translation { language: Language::new(tag), texts: SortedMap::new() };
            let translation = translations.entry(tag.clone()).or_insert_with(new);
            translation.texts.extend(file.texts.iter().map(|text| (text.key.clone(), text.clone())));
            if (file.author == *id || tag == ENGLISH) && !last_resorts.contains(tag) {
                last_resorts.push(tag.clone());
            }
        }
        let english = Language::new(ENGLISH);
        last_resorts.order_by_cached_key(|tag| english.distance_to(&translations[tag].language).ok_or(()));
        Self { files, translations, last_resorts, searches: Mutex::default() }
    }

    /// The first is the one that the others are held against.
    pub fn originals(&self) -> impl Iterator<Item = &Translation> {
        self.last_resorts.iter().map(|tag| &self.translations[tag])
    }

    /// Those of the first originals, among which to look for the one that was meant.
    pub fn keys_around(&self, key: &str) -> impl Iterator<Item = &str> {
        self.originals().take(ORIGINALS_SEARCHED).flat_map(move |original| original.keys_around(key))
    }

    /// Those that a player of `language` can read, the nearest first.
    pub fn near(&self, language: &Language) -> Vec<&Translation> {
        let all = self.translations.values();
        let mut near = Vec::from_iter(all.filter_map(|it| Some((language.distance_to(&it.language)?, it))));
        near.order_by(|one, other| one.0.cmp(&other.0));
        near.into_iter().map(|(_, translation)| translation).collect()
    }

    fn search(&self, tag: &str) -> Arc<Search> {
        let mut searches = self.searches.lock();
        if let Some(known) = searches.get(tag) {
            return known.clone();
        }
        let player = Language::new(tag);
        let mut tags = Vec::from_iter(self.near(&player).iter().map(|it| it.language.tag.clone()));
        let rest = Vec::from_iter(self.last_resorts.iter().filter(|tag| !tags.contains(tag)).cloned());
        tags.extend(rest);
        searches.entry(tag.to_owned()).or_insert(Arc::new(Search { player, tags })).clone()
    }

    pub fn get(&self, tag: &str, key: &str) -> Option<Found<'_>> {
        let Translation { language, texts } = self.translations.get(tag)?;
        Some(Found { language, text: texts.get(key)? })
    }

    /// What `key` means in a text of this language. It need not have been translated.
    pub fn referred_to(&self, from: &Language, key: &str) -> Option<Found<'_>> {
        self.search(&from.tag).tags.iter().find_map(|tag| self.get(tag, key))
    }
}

impl Translation {
    /// All of them, unless there are so many that each unknown key would cost a search through thousands.
    pub fn keys_around(&self, key: &str) -> impl Iterator<Item = &str> {
        let before = self.texts.range::<str, _>((Bound::Unbounded, Bound::Excluded(key))).rev().take(NEIGHBOURS);
        let after = self.texts.range::<str, _>((Bound::Included(key), Bound::Unbounded)).take(NEIGHBOURS);
        before.chain(after).map(|(key, _)| key.as_str())
    }
}

/// Only other texts can use a term.
pub(super) fn is_term(key: &str) -> bool {
    key.starts_with('-')
}

pub(super) fn explain(gap: Gap, key: &str, language: &str) -> String {
    match gap {
        Gap::Variable(variable) => {
            let help = format!("pass it to `tr`, as in `#{{ {variable}: … }}`");
            with_help(format!("the text `{key}` in {language} needs the variable `{variable}`"), help)
        }
        Gap::Other(why) => format!("the text `{key}` in {language} cannot be put together: {why}"),
    }
}
