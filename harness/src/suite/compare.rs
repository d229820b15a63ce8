//! Whether two script values are equal and, if not, where they differ.

use rekindle::extension::{Callback, render, same, type_name};
use rekindle::rhai::{Dynamic, FnPtr, NativeCallContext as Call};
use similar::{ChangeTag, TextDiff};

const MOST_DIFFERENCES: usize = 20;
const DEEPEST: usize = 200;
/// Strings up to this long are clear without a diff.
const SHORT: usize = 40;

pub(super) fn show(value: &Dynamic) -> String {
    render(value, 120)
}

pub(super) fn number(value: &Dynamic) -> Option<f64> {
    value.as_float().or_else(|_| value.as_int().map(|whole| whole as f64)).ok()
}

/// Its parts.
pub(super) fn vector(value: &Dynamic) -> Option<Vec<f32>> {
    value.read_lock::<[f32; 2]>().map(|it| it.to_vec()).or_else(|| value.read_lock::<[f32; 3]>().map(|it| it.to_vec()))
}

/// A line for each place at which they differ, and so none if they are equal. Values of two
/// types are unequal, except that `1` equals `1.0`.
pub(super) fn differences(call: &Call, got: &Dynamic, expected: &Dynamic) -> Result<Vec<String>, String> {
    let mut walk = Walk { call, path: String::new(), found: Vec::new() };
    walk.compare(got, expected, DEEPEST)?;
    if walk.found.len() > MOST_DIFFERENCES {
        walk.found.truncate(MOST_DIFFERENCES);
        walk.found.push("and more".into());
    }
    Ok(walk.found)
}

struct Walk<'a> {
    call: &'a Call<'a>,
    path: String,
    found: Vec<String>,
}

impl Walk<'_> {
    fn compare(&mut self, got: &Dynamic, expected: &Dynamic, room: usize) -> Result<(), String> {
        let room = room.checked_sub(1).ok_or("the values are nested too deeply to compare")?;
        if let (Ok(got), Ok(expected)) = (got.as_array_ref(), expected.as_array_ref()) {
            for index in 0..got.len().max(expected.len()) {
                self.enter(&|| format!("[{index}]"), got.get(index), expected.get(index), room)?;
            }
        } else if let (Ok(got), Ok(expected)) = (got.as_map_ref(), expected.as_map_ref()) {
            for key in expected.keys().chain(got.keys().filter(|key| !expected.contains_key(*key))) {
                self.enter(&|| format!(".{key}"), got.get(key), expected.get(key), room)?;
            }
        } else if !self.are_equal(got, expected)? {
            let lines = match (got.as_immutable_string_ref(), expected.as_immutable_string_ref()) {
                (Ok(got), Ok(expected)) if got.len().max(expected.len()) > SHORT => text_diff(&got, &expected),
                _ => vec![mismatch(got, expected)],
            };
            lines.into_iter().for_each(|line| self.note(&line));
        }
        Ok(())
    }

    fn enter(
        &mut self,
        step: &dyn Fn() -> String,
        got: Option<&Dynamic>,
        expected: Option<&Dynamic>,
        room: usize,
    ) -> Result<(), String> {
        if self.found.len() > MOST_DIFFERENCES {
            return Ok(());
        }
        let outer = self.path.len();
        self.path.push_str(&step());
        match (got, expected) {
            (Some(got), Some(expected)) => self.compare(got, expected, room)?,
            (Some(got), None) => self.note(&format!("unexpected {}", show(got))),
            (None, expected) => self.note(&format!("missing, expected {}", expected.map(show).unwrap_or_default())),
        }
        self.path.truncate(outer);
        Ok(())
    }

    fn note(&mut self, what: &str) {
        self.found.push(if self.path.is_empty() { what.to_owned() } else { format!("at {}: {what}", self.path) });
    }

    fn are_equal(&self, got: &Dynamic, expected: &Dynamic) -> Result<bool, String> {
        let identity = |value: &Dynamic| {
            let pointer = value.read_lock::<FnPtr>()?;
            Some((show(value), Callback::new(&pointer, 60).ok()))
        };
        Ok(match (got.as_int(), expected.as_int(), number(got), number(expected)) {
            (Ok(got), Ok(expected), ..) => got == expected,
            (.., Some(got), Some(expected)) => got == expected,
            _ if got.type_id() != expected.type_id() => false,
            _ if got.is_fnptr() => identity(got) == identity(expected),
            _ if got.is_variant() && vector(got).is_none() => {
                // To call them unequal would let `t.neq` hold whatever they are.
                let equal = self.call.call_native_fn("==", (got.clone(), expected.clone()));
                equal.map_err(|_| format!("values of the type {} cannot be compared", type_name(got)))?
            }
            _ => same(got, expected),
        })
    }
}

pub(super) fn mismatch(got: &Dynamic, expected: &Dynamic) -> String {
    let typed = |value: &Dynamic| format!("{} ({})", show(value), type_name(value));
    match show(got).trim_matches(['"', '\'']) == show(expected).trim_matches(['"', '\'']) {
        true if got.type_id() != expected.type_id() => format!("expected {}, got {}", typed(expected), typed(got)),
        _ => format!("expected {}, got {}", show(expected), show(got)),
    }
}

fn text_diff(got: &str, expected: &str) -> Vec<String> {
    if got.contains('\n') || expected.contains('\n') {
        let diff = TextDiff::configure().timeout(std::time::Duration::from_millis(200)).diff_lines(expected, got);
        let line = |change: similar::Change<&str>| {
            let (sign, index) = match change.tag() {
                ChangeTag::Equal => return None,
                ChangeTag::Delete => ("- expected", change.old_index()?),
                ChangeTag::Insert => ("+ got", change.new_index()?),
            };
            Some(format!("{sign} line {}: {}", index + 1, show(&change.value().into())))
        };
        return diff.iter_all_changes().filter_map(line).take(MOST_DIFFERENCES + 1).collect();
    }
    let at = got.chars().zip(expected.chars()).take_while(|(one, other)| one == other).count();
    let around = |text: &str| text.chars().skip(at.saturating_sub(15)).take(SHORT).collect::<String>();
    vec![
        format!("they differ from character {}", at + 1),
        format!("- expected …{}…", around(expected)),
        format!("+ got      …{}…", around(got)),
    ]
}
