//! A language, and how near it is to another.

use icu_locale::{
    DataLocale, LanguageIdentifier, Locale, LocaleCanonicalizer, LocaleDirectionality, LocaleExpander, LocaleFallbacker,
};

#[derive(Clone)]
pub(super) struct Language {
    /// As [`language_tag`](crate::texts::language_tag) spells it.
    pub tag: String,
    /// With today's codes: `he` for `iw`.
    pub id: LanguageIdentifier,
    pub is_right_to_left: bool,
    /// Itself, and what it inherits from: `es-MX`, `es-419`, `es`.
    lineage: Vec<DataLocale>,
    /// It is what the bare language usually means, as `pt-BR` is for `pt`.
    is_usual: bool,
}

/// The less, the better a language serves a player.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Distance {
    /// From the player's language up to the first that both inherit from.
    up: usize,
    /// From there to the other.
    down: usize,
    is_spelt_otherwise: bool,
    is_unusual: bool,
}

impl Language {
    pub fn new(tag: &str) -> Self {
        let bare = tag.split('-').next().unwrap_or(tag);
        let mut locale = tag.parse().or_else(|_| bare.parse()).unwrap_or(Locale::UNKNOWN);
        LocaleCanonicalizer::new_extended().canonicalize(&mut locale);
        let id = locale.id;

        let mut ancestors = LocaleFallbacker::new().for_config(Default::default()).fallback_for((&id).into());
        let mut lineage = Vec::new();
        while !ancestors.get().is_unknown() {
            lineage.push(*ancestors.get());
            ancestors.step();
        }
        let mut usual = LanguageIdentifier { region: None, ..id.clone() };
        LocaleExpander::new_extended().maximize(&mut usual);
        let is_usual = id.region.is_none_or(|region| usual.region == Some(region));
        let is_right_to_left = LocaleDirectionality::new_extended().is_right_to_left(&id);
        Self { tag: tag.to_owned(), id, is_right_to_left, lineage, is_usual }
    }

    /// `None` if a player of this language would not be given `other`.
    pub fn distance_to(&self, other: &Self) -> Option<Distance> {
        // A bare `zh` or `sr` does not say which script it is in.
        let is_bare_form = other.id == self.id.language.into();
        let (up, down) = self.common_ancestor(other).or(is_bare_form.then_some((usize::MAX, 0)))?;
        Some(Distance { up, down, is_spelt_otherwise: self.tag != other.tag, is_unusual: !other.is_usual })
    }

    /// Whether the two differ by no more than their regions.
    pub fn is_kin_of(&self, other: &Self) -> bool {
        self.id.language == other.id.language && self.common_ancestor(other).is_some()
    }

    fn common_ancestor(&self, other: &Self) -> Option<(usize, usize)> {
        let down_from = |ancestor| other.lineage.iter().position(|it| it == ancestor);
        self.lineage.iter().enumerate().find_map(|(up, ancestor)| Some((up, down_from(ancestor)?)))
    }
}
