//! Values as text, and the few functions on strings that are too common to go through Rhai.

use std::fmt::Write;

use rhai::{FloatWrapper, Identifier as Buffer, ImmutableString};

use super::builtin::{Arguments, Builtin, changes, reads};
use crate::Type::{Any, Array, Closure, Int, Map, Text};
use crate::meter::HEADER_BYTES;
use crate::{Environment, Meter, Outcome, Value};

pub const ALL: &[Builtin] = &[
    reads("to_string", &[Int], |call| to_text(call, Style::Plain)),
    reads("to_string", &[Array], |call| to_text(call, Style::Plain)),
    reads("to_string", &[Map], |call| to_text(call, Style::Plain)),
    reads("to_string", &[Closure], |call| to_text(call, Style::Plain)),
    reads("to_debug", &[Array], |call| to_text(call, Style::Debug)),
    reads("to_debug", &[Map], |call| to_text(call, Style::Debug)),
    reads("to_debug", &[Closure], |call| to_text(call, Style::Debug)),
    reads("len", &[Text], |call| {
        call.meter().scan(call.text(0).len());
        Ok(count_letters(call.text(0)).into())
    }),
    changes("append", &[Text, Any], |call| {
        let (environment, more) = (call.machine.environment, call.take(1));
        let Value::Text(text) = call.get_mut(0) else { unreachable!("the receiver is a string") };
        append_text(environment, text, &more).map(Value::from)
    }),
];

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// As `to_string` and `${}` have it.
    Plain,
    /// As `to_debug` has it, and as the parts of arrays and maps always are.
    Debug,
}

#[inline]
pub fn count_letters(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().count() }
}

/// `text[index]`
pub fn letter_at(meter: &Meter, text: &str, index: i64) -> Option<char> {
    let distance = usize::try_from(index.unsigned_abs()).ok()?;
    meter.scan(distance.min(text.len()));
    match text.as_bytes().get(..=distance) {
        _ if index < 0 => text.chars().nth_back(distance - 1),
        Some(start) if start.is_ascii() => Some(start[distance].into()),
        _ => text.chars().nth(distance),
    }
}

/// `text += more`, in place unless another holds the text.
pub fn append_text(environment: &dyn Environment, text: &mut ImmutableString, more: &Value) -> Outcome<()> {
    let mut shown = Buffer::new();
    let more = match more {
        Value::Text(more) => more.as_str(),
        other => show(environment, other, &mut shown).map(|()| shown.as_str())?,
    };
    let length = text.len() + more.len();
    if let Some(own) = text.get_mut() {
        environment.meter().afford(more.len(), length)?;
        own.push_str(more);
    } else if !more.is_empty() {
        environment.meter().afford(HEADER_BYTES + length, length)?;
        let mut joined = Buffer::from(text.as_str());
        joined.push_str(more);
        *text = joined.into();
    }
    Ok(())
}

fn to_text(call: &mut Arguments, style: Style) -> Outcome {
    let mut text = Buffer::new();
    write(call.machine.environment, call.get(0), style, &mut text)?;
    call.meter().afford(HEADER_BYTES + text.len(), text.len())?;
    Ok(Value::Text(text.into()))
}

/// What `print` shows for a value or, with `is_debug`, what `debug` does.
pub fn show_as_text(environment: &dyn Environment, value: &Value, is_debug: bool) -> Outcome<ImmutableString> {
    if let (Value::Text(text), false) = (value, is_debug) {
        return Ok(text.clone());
    }
    let mut text = Buffer::new();
    write(environment, value, if is_debug { Style::Debug } else { Style::Plain }, &mut text).map(|()| text.into())
}

/// Adds a value to `text` as `${value}` does.
#[inline]
pub fn show(environment: &dyn Environment, value: &Value, text: &mut Buffer) -> Outcome<()> {
    write(environment, value, Style::Plain, text)
}

fn write(environment: &dyn Environment, value: &Value, style: Style, text: &mut Buffer) -> Outcome<()> {
    let meter = environment.meter();
    meter.afford(0, text.len() + value.as_text().map_or(0, |more| more.len()))?;
    // Writing to a buffer cannot fail.
    let _ = match (value, style) {
        (Value::Int(number), _) => text.write_str(itoa::Buffer::new().format(*number)),
        (Value::Text(more), Style::Plain) => text.write_str(more),
        (Value::Text(more), Style::Debug) => write!(text, "{:?}", more.as_str()),
        (Value::Unit, Style::Plain) => Ok(()),
        (Value::Unit | Value::Shared(_), _) => text.write_str("()"),
        (Value::True, _) => text.write_str("true"),
        (Value::False, _) => text.write_str("false"),
        (Value::Float(number), Style::Plain) => write!(text, "{}", FloatWrapper::new(number.get())),
        (Value::Float(number), Style::Debug) => write!(text, "{:?}", number.get()),
        (Value::Char(letter), _) => text.write_char(letter.get()),
        (Value::Closure(closure), _) => write!(text, "Fn({})", closure.name()),
        (Value::Array(items), _) => {
            return write_parts(environment, items.iter().map(|item| (None, item)), ["[", "]"], text);
        }
        (Value::Map(map), _) => {
            return write_parts(environment, map.iter().map(|(key, item)| (Some(key.text()), item)), ["#{", "}"], text);
        }
        (Value::Foreign(foreign), _) => {
            let function = if style == Style::Plain { "to_string" } else { "to_debug" };
            text.write_str(&environment.engine().library.rhai.text_of(environment, function, foreign.get())?)
        }
    };
    Ok(())
}

fn write_parts<'a>(
    environment: &dyn Environment,
    parts: impl Iterator<Item = (Option<&'a ImmutableString>, &'a Value)>,
    [open, close]: [&str; 2],
    text: &mut Buffer,
) -> Outcome<()> {
    text.push_str(open);
    for (index, (key, part)) in parts.enumerate() {
        environment.meter().work(1)?;
        text.push_str(if index == 0 { "" } else { ", " });
        if let Some(key) = key {
            let _ = write!(text, "{:?}: ", key.as_str());
        }
        write(environment, part, Style::Debug, text)?;
    }
    text.push_str(close);
    Ok(())
}
