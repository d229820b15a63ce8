//! The plural form that a number takes in a language.
//!
//! ICU4X has the rules of about half of CLDR's languages. Most of the others count exactly as one of
//! those does, and six have rules of their own.

use fixed_decimal::Decimal;
use icu_locale::LanguageIdentifier;
use icu_locale::subtags::{Language, language};
use icu_plurals::PluralCategory::{self, Few, Many, One, Other, Two, Zero};
use icu_plurals::{PluralRuleType, PluralRules};

const LIKE_GREEK: &str = "an asa bal bem bez ce cgg dv fur gsw haw jgo jmc kaj kcg kkj kl ksb lg mas mgo nah nd nnh \
                          nr ny nyn os pap rof rwk saq sdh seh sn ss ssy teo tig ts ve vo vun wae xog";

/// Each language that ICU4X knows, with those whose cardinal numbers count as its own do.
const CARDINAL_MODELS: [(Language, &str); 6] = [
    (language!("el"), LIKE_GREEK),
    (language!("ak"), "guw ln mg wa"),
    (language!("ar"), "ars"),
    (language!("en"), "io yi"),
    (language!("hy"), "ff kab"),
    (language!("sat"), "iu naq se sma smi smj smn sms"),
];
const ORDINAL_MODELS: [(Language, &str); 1] = [(language!("fr"), "bal")];

pub(super) fn category(id: &LanguageIdentifier, kind: PluralRuleType, number: &Decimal) -> PluralCategory {
    let name = id.language.as_str();
    if let Some(category) = by_own_rules(name, kind, number) {
        return category;
    }
    let models = if kind == PluralRuleType::Ordinal { &ORDINAL_MODELS[..] } else { &CARDINAL_MODELS };
    let model = models.iter().find(|(_, alike)| alike.split(' ').any(|it| it == name));
    let mut counts_as = LanguageIdentifier::from(model.map_or(id.language, |(model, _)| *model));
    // Only Portuguese counts by region. With its script, `sr-Latn` would not inherit from `sr`.
    counts_as.region = id.region.filter(|_| name == "pt");
    PluralRules::try_new(counts_as.into(), kind.into()).map_or(Other, |rules| rules.category_for(number))
}

fn by_own_rules(language: &str, kind: PluralRuleType, number: &Decimal) -> Option<PluralCategory> {
    // As in ICU4X, only the last 18 digits count.
    let whole = (0..18).rev().fold(0, |whole, magnitude| whole * 10 + u64::from(number.digit_at(magnitude)));
    let (has_fraction, shows_fraction) = (number.nonzero_magnitude_end() < 0, *number.magnitude_range().start() < 0);
    let (last, last_two) = (whole % 10, whole % 100);
    Some(match (language, kind) {
        ("kw", _) if has_fraction => Other,
        ("kw", PluralRuleType::Ordinal) => match last_two % 20 {
            1..=4 => One,
            _ if last_two == 5 => Many,
            _ => Other,
        },
        (_, PluralRuleType::Ordinal) => return None,
        ("kw", _) => match last_two % 20 {
            _ if whole == 0 => Zero,
            _ if whole == 1 => One,
            _ if whole % 1000 == 0 && matches!(whole % 100_000, 1000..=20_000 | 40_000 | 60_000 | 80_000) => Two,
            _ if whole % 1_000_000 == 100_000 => Two,
            2 => Two,
            3 => Few,
            1 => Many,
            _ => Other,
        },
        ("gv", _) => match last {
            _ if shows_fraction => Many,
            1 => One,
            2 => Two,
            _ if last_two % 20 == 0 => Few,
            _ => Other,
        },
        ("lag", _) => match whole {
            0 if !has_fraction => Zero,
            0 | 1 => One,
            _ => Other,
        },
        ("sgs", _) => match last {
            _ if has_fraction => Many,
            _ if (11..=19).contains(&last_two) => Other,
            _ if whole == 2 => Two,
            1 => One,
            2..=9 => Few,
            _ => Other,
        },
        ("shi", _) => match (whole, has_fraction) {
            (0, _) | (1, false) => One,
            (2..=10, false) => Few,
            _ => Other,
        },
        ("tzm", _) if !has_fraction && matches!(whole, 0 | 1 | 11..=99) => One,
        _ => return None,
    })
}
