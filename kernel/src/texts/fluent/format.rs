//! Puts one text together.

use icu_plurals::PluralCategory;
use rekindle_vm::{Map, Value};

use super::catalog::{Found, PackTexts};
use super::language::Language;
use super::number::Number;
use super::pattern::{Part, Variant};

/// Texts that each refer to the next one twice would grow without bounds.
pub(super) const MOST_PLACEABLES: usize = 100;
/// Bytes that one `tr` may write, in all the texts inside one another, and in all the languages that it tries.
const MOST_WORK: usize = 4 << 20;
/// What any part counts as, besides its text.
const WORK_FOR_A_PART: usize = 64;

/// Why a text has a gap.
pub(super) enum Gap {
    Variable(String),
    Other(String),
}

/// What a placeable comes to.
#[derive(Clone)]
enum Operand {
    Text(String),
    Number(Number),
}

/// Where a part stands.
#[derive(Clone, Copy)]
struct Scope<'a> {
    /// That of the text which has it, whatever the player's is.
    language: &'a Language,
    /// In a term, its arguments.
    locals: Option<&'a [(&'a str, Operand)]>,
}

struct Formatter<'a> {
    texts: &'a PackTexts,
    player: &'a Language,
    variables: &'a Map,
    /// The keys of the texts that are being put together, outermost first.
    trail: Vec<&'a str>,
    placeables: usize,
    first_gap: Option<Gap>,
    work: &'a mut usize,
}

/// `work` counts the bytes that it writes.
pub(super) fn format(
    texts: &PackTexts,
    found: Found,
    player: &Language,
    variables: &Map,
    work: &mut usize,
) -> (String, Option<Gap>) {
    let mut formatter =
        Formatter { texts, player, variables, trail: vec![&found.text.key], placeables: 0, first_gap: None, work };
    let text = formatter.pattern(&found.text.pattern, Scope { language: found.language, locals: None }, true);
    (text, formatter.first_gap)
}

impl<'a> Formatter<'a> {
    /// `is_all`: nothing stands beside it in the finished text.
    fn pattern(&mut self, pattern: &'a [Part], scope: Scope, is_all: bool) -> String {
        let (mut text, is_all) = (String::new(), is_all && pattern.len() == 1);
        for part in pattern {
            if *self.work > MOST_WORK {
                self.too_long();
                break;
            }
            let piece = match self.part(part, scope, is_all) {
                Operand::Text(piece) => piece,
                Operand::Number(number) => {
                    // A player in Switzerland gets Swiss numbers in a German text.
                    number.written_in(if self.player.is_kin_of(scope.language) { self.player } else { scope.language })
                }
            };
            *self.work += WORK_FOR_A_PART + piece.len();
            let is_argument = matches!(part, Part::Variable(_) | Part::Call { .. });
            if is_argument && !is_all && (scope.language.is_right_to_left || encoding_rs::mem::is_str_bidi(&piece)) {
                text += &isolated(&piece);
            } else {
                text += &piece;
            }
        }
        text
    }

    fn part(&mut self, part: &'a Part, scope: Scope, is_all: bool) -> Operand {
        self.placeables += usize::from(!matches!(part, Part::Literal(_)));
        match part {
            Part::Literal(text) => self.copy_of(text),
            _ if *self.work > MOST_WORK => self.too_long(),
            _ if self.placeables > MOST_PLACEABLES => {
                self.gap("…", Gap::Other(format!("it has more than {MOST_PLACEABLES} placeables")))
            }
            Part::Number(number) => {
                *self.work += WORK_FOR_A_PART + number.value.magnitude_range().len();
                Operand::Number(number.clone())
            }
            Part::Variable(name) => self.variable(name, scope),
            Part::Reference { key, arguments } => self.reference(key, arguments.as_deref(), scope, is_all),
            Part::Call { function, argument: Some(argument), options } if function == "NUMBER" => {
                *self.work +=
                    options.iter().map(|(name, value)| WORK_FOR_A_PART + name.len() + value.len()).sum::<usize>();
                with_options(self.part(argument, scope, is_all), options)
            }
            Part::Call { function, .. } => {
                self.gap(&format!("{function}()"), Gap::Other(format!("there is no function `{function}()`")))
            }
            Part::Select { selector, variants } => {
                let selector = self.part(selector, scope, true);
                *self.work += variants.iter().map(|variant| WORK_FOR_A_PART + variant.key.len()).sum::<usize>();
                let chosen = choose(variants, &selector, scope.language);
                Operand::Text(self.pattern(chosen.map_or(&[], |variant| &variant.pattern), scope, is_all))
            }
        }
    }

    fn variable(&mut self, name: &str, scope: Scope) -> Operand {
        *self.work += name.len();
        let found = match scope.locals {
            Some(locals) => locals.iter().find(|(local, _)| *local == name).map(|(_, value)| match value {
                Operand::Text(text) => self.copy_of(text),
                number => number.clone(),
            }),
            None => self.variables.get(name).map(|value| match value {
                Value::Text(text) => self.copy_of(text),
                other => operand(other),
            }),
        };
        match found {
            Some(found) => found,
            // A term that selects on an argument has a default for those who leave it out.
            None if scope.locals.is_some() => Operand::Text(format!("{{${name}}}")),
            None => self.gap(&format!("${name}"), Gap::Variable(name.to_owned())),
        }
    }

    fn reference(
        &mut self,
        key: &'a str,
        arguments: Option<&'a [(String, Part)]>,
        scope: Scope,
        is_all: bool,
    ) -> Operand {
        *self.work += key.len();
        let Some(Found { language, text }) = self.texts.referred_to(scope.language, key) else {
            return self.gap(key, Gap::Other(format!("`{key}` does not exist")));
        };
        if self.trail.contains(&key) {
            return self.gap(key, Gap::Other(format!("`{key}` refers to itself")));
        }
        let own: Option<Vec<_>> =
            arguments.map(|all| all.iter().map(|(name, it)| (name.as_str(), self.part(it, scope, true))).collect());
        self.trail.push(key);
        let text = self.pattern(&text.pattern, Scope { language, locals: own.as_deref().or(scope.locals) }, is_all);
        self.trail.pop();
        let changes_direction = language.is_right_to_left != scope.language.is_right_to_left;
        Operand::Text(if changes_direction && !is_all { isolated(&text) } else { text })
    }

    fn copy_of(&mut self, text: &str) -> Operand {
        *self.work = self.work.saturating_add(WORK_FOR_A_PART + text.len()).min(MOST_WORK + 1);
        if *self.work > MOST_WORK { self.too_long() } else { Operand::Text(text.to_owned()) }
    }

    fn too_long(&mut self) -> Operand {
        self.gap("…", Gap::Other(format!("that takes more than the limit of {}", rekindle_vm::size(MOST_WORK))))
    }

    fn gap(&mut self, shown: &str, gap: Gap) -> Operand {
        self.first_gap.get_or_insert(gap);
        Operand::Text(format!("{{{shown}}}"))
    }
}

/// Between these marks, a text does not reorder what stands around it.
fn isolated(text: &str) -> String {
    format!("\u{2068}{text}\u{2069}")
}

fn operand(value: &Value) -> Operand {
    let number = |digits: String| Number::parse(&digits).map_or(Operand::Text(digits), Operand::Number);
    match value {
        Value::Int(whole) => number(whole.to_string()),
        Value::Float(decimal) => number(decimal.get().to_string()),
        Value::Char(letter) => Operand::Text(letter.get().to_string()),
        other => Operand::Text(other.render(1_000)),
    }
}

fn with_options(mut operand: Operand, options: &[(String, String)]) -> Operand {
    if let Operand::Number(number) = &mut operand {
        for (name, value) in options {
            // `check` tells of a wrong option, and the player still gets a number.
            let _ = number.options.set(name, value);
        }
    }
    operand
}

fn choose<'a>(variants: &'a [Variant], selector: &Operand, language: &Language) -> Option<&'a Variant> {
    let matching = match selector {
        Operand::Text(text) => variants.iter().find(|variant| variant.key == *text),
        Operand::Number(number) => {
            let category = number.category(language);
            variants.iter().find(|variant| match &variant.number {
                Some(exact) => number.is_exactly(exact),
                None => PluralCategory::get_for_cldr_string(&variant.key) == Some(category),
            })
        }
    };
    matching.or_else(|| variants.iter().find(|variant| variant.is_default))
}
