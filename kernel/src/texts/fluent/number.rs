//! A number in a text, with the options of `NUMBER`. They mean what they do in `Intl.NumberFormat`.

use fixed_decimal::{Decimal, Sign, SignedRoundingMode, UnsignedRoundingMode};
use icu_decimal::DecimalFormatter;
use icu_decimal::options::GroupingStrategy;
use icu_locale::LanguageIdentifier;
use icu_plurals::{PluralCategory, PluralRuleType};
use rekindle_vm::diagnostic::unknown;

use super::language::Language;

const MOST_DIGITS: u8 = 21;
const OPTIONS: [&str; 8] = [
    "type",
    "style",
    "useGrouping",
    "minimumIntegerDigits",
    "minimumFractionDigits",
    "maximumFractionDigits",
    "minimumSignificantDigits",
    "maximumSignificantDigits",
];

/// The languages that set a space before their percent sign. ICU4X has percentages only in a crate
/// that is both large and experimental.
const SPACED_PERCENT: &str = "bas be br bua ca ce cs cv da de dsb dua dz es fi fo fr gl gsw hr hsb ht kl ksh lb lt mk \
                              nb nds nn no qu rn ro ru se sk sl smn sv tk tt zgh";

#[derive(Clone)]
pub(super) struct Number {
    pub value: Decimal,
    pub options: Options,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Options {
    is_ordinal: bool,
    is_percent: bool,
    is_ungrouped: bool,
    least_whole: Option<i16>,
    least_fraction: Option<i16>,
    most_fraction: Option<i16>,
    least_significant: Option<i16>,
    most_significant: Option<i16>,
}

impl Options {
    /// Changes nothing if it refuses.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        let digits = |least: u8| match value.parse::<u32>() {
            Ok(count) => Ok(Some(count.clamp(least.into(), MOST_DIGITS.into()) as i16)),
            Err(_) => Err(format!("`{name}` takes a number of digits, not {value:?}")),
        };
        let choice = |no: &str, yes: &str| match value {
            _ if value == no || value == yes => Ok(value == yes),
            _ => Err(format!("`{name}` takes \"{no}\" or \"{yes}\", not {value:?}")),
        };
        match name {
            "type" => self.is_ordinal = choice("cardinal", "ordinal")?,
            "style" => self.is_percent = choice("decimal", "percent")?,
            "useGrouping" => self.is_ungrouped = choice("true", "false")?,
            "minimumIntegerDigits" => self.least_whole = digits(1)?,
            "minimumFractionDigits" => self.least_fraction = digits(0)?,
            "maximumFractionDigits" => self.most_fraction = digits(0)?,
            "minimumSignificantDigits" => self.least_significant = digits(1)?,
            "maximumSignificantDigits" => self.most_significant = digits(1)?,
            _ => return Err(unknown("option", name, OPTIONS)),
        }
        Ok(())
    }
}

impl Number {
    /// `None` for what is no number, such as `inf`.
    pub fn parse(digits: &str) -> Option<Self> {
        Some(Self { value: digits.parse().ok()?, options: Options::default() })
    }

    /// One that is written in a text keeps its decimals: `1.50` is shown with two.
    pub fn literal(digits: &str) -> Option<Self> {
        let mut number = Self::parse(digits)?;
        number.options.least_fraction = Some(number.value.magnitude_range().start().saturating_neg());
        Some(number)
    }

    pub fn is_exactly(&self, other: &Self) -> bool {
        let plain = |it: &Self| it.value.absolute.clone().trimmed_start().trimmed_end();
        plain(self) == plain(other) && (self.value.sign == other.value.sign || self.value.is_zero())
    }

    /// It goes by the digits that are shown: "1.0 stars", but "1 star".
    pub fn category(&self, language: &Language) -> PluralCategory {
        let kind = if self.options.is_ordinal { PluralRuleType::Ordinal } else { PluralRuleType::Cardinal };
        super::plural::category(&language.id, kind, &self.shown())
    }

    pub fn written_in(&self, language: &Language) -> String {
        let grouping = if self.options.is_ungrouped { GroupingStrategy::Never } else { GroupingStrategy::Auto };
        let formatter = DecimalFormatter::try_new((&language.id).into(), grouping.into());
        let write = |it: &Decimal| formatter.as_ref().map_or_else(|_| it.to_string(), |by| by.format(it).to_string());
        let shown = self.shown();
        if !self.options.is_percent {
            return write(&shown);
        }
        let digits = write(&shown.clone().with_sign(Sign::None));
        write(&shown).replacen(&digits, &as_percent(&digits, &language.id), 1)
    }

    fn shown(&self) -> Decimal {
        const HALF_UP: SignedRoundingMode = SignedRoundingMode::Unsigned(UnsignedRoundingMode::HalfExpand);
        let (mut shown, options) = (self.value.clone(), self.options);
        if options.is_percent {
            shown.multiply_pow10(2);
        }
        let place_of = |number: &Decimal, digits: i16| number.nonzero_magnitude_start().saturating_sub(digits - 1);
        let last_shown = if options.least_significant.or(options.most_significant).is_some() {
            shown.round_with_mode(place_of(&shown, options.most_significant.unwrap_or(MOST_DIGITS.into())), HALF_UP);
            place_of(&shown, options.least_significant.unwrap_or(1))
        } else {
            let least = options.least_fraction.unwrap_or(0);
            let most = options.most_fraction.unwrap_or(least.max(if options.is_percent { 0 } else { 3 }));
            shown.round_with_mode(-most, HALF_UP);
            -least.min(most)
        };
        shown.absolute = shown.absolute.trimmed_start().trimmed_end();
        shown.pad_end(last_shown.min(0));
        shown.pad_start(options.least_whole.unwrap_or(1));
        if shown.is_zero() {
            shown.sign = Sign::None;
        }
        shown
    }
}

/// As CLDR has it.
fn as_percent(digits: &str, id: &LanguageIdentifier) -> String {
    let has_arabic_digits = digits.contains(|digit| matches!(digit, '٠'..='٩' | '۰'..='۹'));
    let region = id.region.as_ref().map_or("", |region| region.as_str());
    let (before, after) = match (id.language.as_str(), region) {
        ("ar" | "sd", _) if has_arabic_digits => ("", "٪\u{61c}"),
        _ if has_arabic_digits => ("", "٪"),
        ("ar", _) => ("", "\u{200e}%\u{200e}"),
        ("ku" | "tr", _) => ("%", ""),
        ("blo" | "eu", _) => ("%\u{a0}", ""),
        ("oc", _) => ("", "\u{202f}%"),
        ("de", "CH" | "LI") | ("fr", "CH") => ("", "%"),
        ("es", _) if !["", "ES", "EA", "GQ", "IC", "PH"].contains(&region) => ("", "%"),
        ("en", "AT" | "DE" | "DK" | "FI" | "NO" | "SE") => ("", "\u{a0}%"),
        (language, _) if SPACED_PERCENT.split(' ').any(|it| it == language) => ("", "\u{a0}%"),
        _ => ("", "%"),
    };
    format!("{before}{digits}{after}")
}
