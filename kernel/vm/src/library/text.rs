//! Values as text, and the few functions on strings that are too common to go through Rhai.

use std::fmt::Write;
use std::sync::Arc;

use rhai::{FloatWrapper, Identifier as Buffer, ImmutableString};

use super::Cost::AsItGoes;
use super::{Native, NativeCall, changes, reads};
use crate::Type::{Any, Text};
use crate::machine::Machine;
use crate::meter::HEADER_BYTES;
use crate::value::Foreign;
use crate::{Environment, File, Meter, Outcome, Value};

/// Of working out a float's shortest digits.
const STEPS_A_FLOAT: usize = 8;
/// Of writing a blob's byte as two digits.
const STEPS_A_BYTE: usize = 4;

pub fn all() -> Vec<Native> {
    vec![
        reads("to_string", &[Any], AsItGoes, |call| to_text(call, Style::Plain)),
        reads("to_debug", &[Any], AsItGoes, |call| to_text(call, Style::Debug)),
        changes("append", &[Text, Any], AsItGoes, |call| {
            let (mut whole, more) = (call.take(0), call.take(1));
            let Value::Text(text) = &mut whole else { unreachable!("the receiver is a string") };
            let appended = call.machine.append_text(call.file, text, &more);
            call.get_mut(0).set(whole);
            appended.map(Value::from)
        }),
    ]
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// As `to_string` and `${}` have it.
    Plain,
    /// As `to_debug` has it, and as the parts of arrays and maps always are.
    Debug,
}

fn to_text(call: &mut NativeCall, style: Style) -> Outcome {
    let (value, mut text) = (call.get(0).copy(), Buffer::default());
    if let (Value::Text(_), Style::Plain) = (&value, style) {
        return Ok(value);
    }
    call.machine.write(call.file, &value, style, &mut text)?;
    call.meter().afford(HEADER_BYTES + text.len(), text.len())?;
    Ok(Value::Text(text.into()))
}

/// For a [reentrant](NativeCall::reentrant) function: what `print` shows for a value or, with `is_debug`,
/// what `debug` does.
pub fn show_as_text(environment: &dyn Environment, value: &Value, is_debug: bool) -> Outcome<ImmutableString> {
    if let (Value::Text(text), false) = (value, is_debug) {
        return Ok(text.clone());
    }
    let (file, mut text) = (environment.meter().running().ok_or("no script is running")?, Buffer::default());
    Machine::new(environment).write(&file, value, if is_debug { Style::Debug } else { Style::Plain }, &mut text)?;
    Ok(text.into())
}

/// Adds a string in quotes and with escapes, which can make six bytes of one.
fn quote(meter: &Meter, string: &str, text: &mut Buffer) -> Outcome<()> {
    struct Paying<'a>(&'a Meter, &'a mut Buffer);

    impl Write for Paying<'_> {
        fn write_str(&mut self, piece: &str) -> std::fmt::Result {
            let paid = self.0.afford(0, self.1.len() + piece.len()).and_then(|()| self.0.work(1));
            paid.map(|()| self.1.push_str(piece)).map_err(|_| std::fmt::Error)
        }
    }

    meter.work(string.len() / 16)?;
    // Each other letter is looked up in tables.
    meter.work(if string.is_ascii() { 0 } else { string.len() })?;
    let _ = write!(Paying(meter, text), "{string:?}");
    meter.check()
}

impl Machine<'_> {
    /// `text += more`, in place unless another holds the text.
    pub(crate) fn append_text(&mut self, file: &Arc<File>, text: &mut ImmutableString, more: &Value) -> Outcome<()> {
        let mut shown = Buffer::default();
        let more = match more {
            Value::Text(more) => more.as_str(),
            other => self.show(file, other, &mut shown).map(|()| shown.as_str())?,
        };
        if more.is_empty() { Ok(()) } else { self.meter.splice_text(text, text.len()..text.len(), more) }
    }

    /// Adds a value to `text` as `${value}` does.
    #[inline]
    pub(crate) fn show(&mut self, file: &Arc<File>, value: &Value, text: &mut Buffer) -> Outcome<()> {
        self.write(file, value, Style::Plain, text)
    }

    fn write(&mut self, file: &Arc<File>, value: &Value, style: Style, text: &mut Buffer) -> Outcome<()> {
        self.meter.afford(0, text.len() + value.as_text().map_or(0, |more| more.len()))?;
        if matches!(value, Value::Float(_) | Value::Vec2(_) | Value::Vec3(_)) {
            self.meter.burn(STEPS_A_FLOAT);
        }
        // Writing to a buffer cannot fail.
        let _ = match (value, style) {
            (Value::Int(number), _) => text.write_str(itoa::Buffer::default().format(*number)),
            (Value::Text(more), Style::Plain) => text.write_str(more),
            (Value::Text(more), Style::Debug) => return quote(self.meter, more, text),
            (Value::Unit, Style::Plain) => Ok(()),
            (Value::Unit | Value::Shared(_), _) => text.write_str("()"),
            (Value::True, _) => text.write_str("true"),
            (Value::False, _) => text.write_str("false"),
            (Value::Float(number), Style::Plain) => write!(text, "{}", FloatWrapper::new(number.get())),
            (Value::Float(number), Style::Debug) => write!(text, "{:?}", number.get()),
            (Value::Char(letter), _) => text.write_char(letter.get()),
            (Value::Vec2(_) | Value::Vec3(_), _) => value.as_vector().map_or(Ok(()), |vector| write!(text, "{vector}")),
            (Value::Closure(closure), _) => write!(text, "Fn({})", closure.name()),
            (Value::Array(items), _) => {
                return self.write_parts(file, items.iter().map(|it| (None, it)), ["[", "]"], text);
            }
            (Value::Map(map), _) => {
                self.meter.sort(map.keys())?;
                return self.write_parts(
                    file,
                    map.iter().map(|(key, item)| (Some(key.text()), item)),
                    ["#{", "}"],
                    text,
                );
            }
            (Value::Foreign(_), _) if let Some(plain) = value.untagged() => {
                return self.write(file, &plain, style, text);
            }
            (Value::Foreign(foreign), _) => text.write_str(&self.text_of(file, foreign, style)?),
        };
        Ok(())
    }

    fn write_parts<'a>(
        &mut self,
        file: &Arc<File>,
        parts: impl Iterator<Item = (Option<&'a ImmutableString>, &'a Value)>,
        [open, close]: [&str; 2],
        text: &mut Buffer,
    ) -> Outcome<()> {
        text.push_str(open);
        for (index, (key, part)) in parts.enumerate() {
            self.meter.work(4)?;
            text.push_str(if index == 0 { "" } else { ", " });
            if let Some(key) = key {
                quote(self.meter, key, text)?;
                text.push_str(": ");
            }
            self.write(file, part, Style::Debug, text)?;
        }
        text.push_str(close);
        Ok(())
    }

    /// What the type's own `to_string` or `to_debug` gives. As in Rhai, a value is shown somehow even if that fails.
    fn text_of(&mut self, file: &Arc<File>, foreign: &Foreign, style: Style) -> Outcome<ImmutableString> {
        let name = if style == Style::Plain { "to_string" } else { "to_debug" };
        let (arguments, value) = (&mut [Value::Foreign(foreign.clone())], foreign.get());
        // A blob's byte takes two digits, and now and then a space.
        let bytes = value.as_blob_ref().map_or(0, |bytes| bytes.len());
        self.meter.afford(0, bytes.saturating_mul(3))?;
        self.meter.work(bytes.saturating_add(8).saturating_mul(STEPS_A_BYTE))?;
        let own = self.find_named(file, name, arguments);
        // The function for any type would only come back here.
        let own = own.filter(|native| *native.params != [Any]);
        let text = own.map(|native| self.call_on(file, native, arguments));
        self.meter.check()?;
        if let Some(Ok(Value::Text(text))) = text {
            return Ok(text);
        }
        let text = if style == Style::Plain { format!("{value}") } else { format!("{value:?}") };
        Ok(self.engine.library.rhai.engine.map_type_name(&text).into())
    }
}
