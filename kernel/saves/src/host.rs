//! The host's own state as text, and the proof that the text reads back as the same state.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use rekindle_sorted::SortedSet;
use ron::error::{Position, Span, SpannedError};
use ron::extensions::Extensions;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::dropped::dropped_field;
use crate::format::{escape_line_breaks, options, pretty};
use crate::problem::with_help;
use crate::text::line_and_column;
use crate::{Problem, Text, Token, WORLD, tokens};

/// The host's state as a save holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostText {
    /// `None` for text of format 1, which is of version 1 and has its newtypes in brackets.
    pub(crate) version: Option<u32>,
    pub(crate) text: Arc<str>,
}

/// The host's state at one moment, which any thread can turn into text.
pub struct HostState {
    version: u32,
    write: Box<dyn FnOnce() -> Result<String, String> + Send>,
    /// Reads the text, and writes what it has read.
    echo: fn(&str) -> Result<Echo, String>,
    variant: u64,
}

struct Echo {
    text: String,
    variant: u64,
}

impl HostState {
    /// `version` counts the types that the state has had.
    pub fn of<S: Serialize + DeserializeOwned + Send + 'static>(state: S, version: u32) -> Self {
        Self { version, variant: variant_of(&state), echo: echo::<S>, write: Box::new(move || write(&state)) }
    }

    /// Refuses a state that would not read back as it is. Text that equals `known` has been checked before.
    ///
    /// # Errors
    /// What would differ.
    pub fn into_text(self, known: Option<&HostText>) -> Result<HostText, String> {
        let checked = || {
            let host = HostText { version: Some(self.version), text: (self.write)()?.into() };
            if known != Some(&host) {
                let echo = (self.echo)(&host.text).map_err(|why| format!("it would not read back: {why}"))?;
                compare(&host.text, &echo.text)?;
                if echo.variant != self.variant {
                    return Err("it would read back as another variant, which has the same fields".to_owned());
                }
            }
            Ok(host)
        };
        let result = catch_unwind(AssertUnwindSafe(checked));
        let result = result.unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
            Err(format!("serde panicked: {}", text.unwrap_or_default()))
        });
        result.map_err(|why| format!("cannot save the host's state: {why}"))
    }
}

impl HostText {
    /// In RON.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Which of the types that the state has had it is.
    pub fn version(&self) -> u32 {
        self.version.unwrap_or(1)
    }

    /// The state. `file` gives the world's own file, for the place of an error.
    ///
    /// # Errors
    /// It is no `S`, or has a field that `S` would drop.
    pub fn read<S: Serialize + DeserializeOwned>(&self, file: impl FnOnce() -> Option<Text>) -> Result<S, Problem> {
        let state = if self.version.is_some() { read_whole(&self.text) } else { whole(&self.text, read_format_1) };
        state.map_err(|error| {
            let message =
                format!("the host's state in {WORLD}.ron does not fit this version of the host: {}", error.code);
            let help = "the file is untouched; correct it, or in the host add a migration, `#[serde(default)]` for a \
                new field, or `#[serde(alias)]` for a renamed one";
            let place = file().and_then(|file| {
                let (start, within) = (file.place_at(file.get().ok()?.rfind(&*self.text)?), error.span.start);
                let column = if within.line == 1 { start.column + within.col - 1 } else { within.col };
                Some(file.place(start.line + within.line - 1, column).into())
            });
            Problem { place, ..Problem::error(with_help(message, help)) }
        })
    }
}

/// A newtype is written as the value inside it. In brackets, serde would take it for a tuple
/// wherever it reads ahead: under `untagged`, `tag` and `flatten`.
pub fn bare_newtypes() -> ron::Options {
    options().with_default_extension(Extensions::UNWRAP_NEWTYPES)
}

/// Indented for its place in `_world.ron`.
fn write<S: Serialize>(state: &S) -> Result<String, String> {
    let text = bare_newtypes().to_string_pretty(state, pretty()).map_err(|error| error.to_string())?;
    Ok(escape_line_breaks(text).replace('\n', "\n    "))
}

fn read<S: DeserializeOwned>(text: &str) -> Result<S, Box<SpannedError>> {
    Ok(bare_newtypes().from_str(text)?)
}

/// Reads a value of the host's that was written with [`bare_newtypes`].
///
/// # Errors
/// It is no `S`, or has a field that `S` would drop.
pub fn read_whole<S: Serialize + DeserializeOwned>(text: &str) -> Result<S, Box<SpannedError>> {
    whole(text, read)
}

fn whole<S: Serialize>(text: &str, read: fn(&str) -> Result<S, Box<SpannedError>>) -> Result<S, Box<SpannedError>> {
    let (state, echo_of) = (read(text)?, |state: &S| bare_newtypes().to_string(state).ok());
    let echo = echo_of(&state).filter(|echo| echo != text && digest(echo) != digest(text));
    let Some(field) = echo.and_then(|echo| dropped_field(text, &echo, |other| echo_of(&read(other).ok()?))) else {
        return Ok(state);
    };
    let (name, (line, col)) = (field.text.trim_matches('"'), line_and_column(text, field.offset));
    let start = Position { line, col };
    let code = ron::Error::Message(format!("the saved field `{name}` is not read, and would be lost"));
    Err(SpannedError { code, span: Span { start, end: start } }.into())
}

fn echo<S: Serialize + DeserializeOwned>(text: &str) -> Result<Echo, String> {
    let state: S = read(text).map_err(|error| error.code.to_string())?;
    Ok(Echo { text: write(&state)?, variant: variant_of(&state) })
}

/// Two variants of an untagged enum can have the same text. For any other type it is a constant.
fn variant_of<S>(state: &S) -> u64 {
    hash(std::mem::discriminant(state))
}

/// Format 1 wrote `Id(7)` as `(7)`, which makes an untagged enum pass over the right variant. So
/// the text is also read without such brackets, and that reading wins if it keeps more of the fields.
fn read_format_1<S: Serialize + DeserializeOwned>(text: &str) -> Result<S, Box<SpannedError>> {
    let words = |text: &str| -> SortedSet<String> {
        tokens(text).filter(|token| token.is_word()).map(|token| token.text.to_owned()).collect()
    };
    let saved = words(text);
    let lost = |state: &S| saved.difference(&words(&write(state).unwrap_or_default())).count();
    let plain = options().from_str::<S>(text).map_err(Box::new);
    let lost_plainly = plain.as_ref().map_or(usize::MAX, lost);
    if lost_plainly > 0
        && let Ok(unwrapped) = read::<S>(&without_newtype_brackets(text))
        && lost(&unwrapped) < lost_plainly
    {
        return Ok(unwrapped);
    }
    plain
}

fn without_newtype_brackets(text: &str) -> String {
    let mut kept: Vec<Token> = Vec::new();
    // For each open bracket, its index in `kept` while it may still be a newtype's.
    let mut open: Vec<Option<usize>> = Vec::new();
    for token in tokens(text) {
        if token.opens() {
            let is_a_variants = kept.last().is_some_and(|before| before.is_word());
            open.push((token.text == "(" && !is_a_variants).then_some(kept.len()));
        } else if token.closes() {
            if let Some(start) = open.pop().flatten().filter(|start| start + 1 < kept.len()) {
                kept[start].text = "";
                continue;
            }
        } else if let ("," | ":", Some(innermost)) = (token.text, open.last_mut()) {
            *innermost = None;
        }
        kept.push(token);
    }
    kept.iter().map(|token| token.text).collect()
}

fn compare(written: &str, echoed: &str) -> Result<(), String> {
    if written == echoed || digest(written) == digest(echoed) {
        return Ok(());
    }
    let first_not_in = |text: &str, other: &str| {
        let others: SortedSet<u64> = other.lines().map(digest).collect();
        let line = text.lines().find(|line| !others.contains(&digest(line)))?.trim().trim_end_matches(',');
        Some(line[..line.floor_char_boundary(120)].to_owned())
    };
    let difference = match (first_not_in(written, echoed), first_not_in(echoed, written)) {
        (Some(lost), Some(gained)) => format!(": `{lost}` would become `{gained}`"),
        (Some(lost), None) => format!(": `{lost}` would be lost"),
        (None, Some(gained)) => format!(": `{gained}` would appear"),
        (None, None) => String::new(),
    };
    Err(format!("it would not read back as the same value{difference}"))
}

/// A hash of RON text that ignores the order within lists and maps, since a `HashSet` or a
/// `HashMap` that has been read back is written in another order.
pub(crate) fn digest(text: &str) -> u64 {
    #[derive(Default)]
    struct Group {
        is_ordered: bool,
        items: u64,
        current_item: u64,
    }
    impl Group {
        fn end_item(&mut self) {
            let item = std::mem::take(&mut self.current_item);
            if item != 0 {
                self.items = if self.is_ordered { hash((self.items, item)) } else { self.items.wrapping_add(item) };
            }
        }
    }
    let mut outer = Vec::new();
    let mut group = Group::default();
    for token in tokens(text) {
        if token.opens() {
            outer.push(std::mem::replace(&mut group, Group { is_ordered: token.text == "(", ..Group::default() }));
        } else if token.text == "," {
            group.end_item();
        } else if token.closes() {
            group.end_item();
            let inner = std::mem::replace(&mut group, outer.pop().unwrap_or_default());
            group.current_item = hash((group.current_item, token.text, inner.items));
        } else {
            group.current_item = hash((group.current_item, token.text));
        }
    }
    // A single line may leave groups open.
    outer.push(group);
    outer.iter_mut().fold(0, |sum, group| {
        group.end_item();
        hash((sum, group.items))
    })
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
