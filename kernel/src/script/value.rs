//! Walks over script values that cannot be led into a cycle or off the end of the stack.

use std::collections::HashSet;
use std::fmt::Write;

use rhai::{Array, Blob, Dynamic, FnPtr, ImmutableString, Map};

use crate::budgets::Budgets;

/// Estimates the memory that values hold.
pub(super) struct Scales {
    pub bytes: usize,
    pub too_deep: bool,
    /// Copies of a string share its text.
    long_strings: HashSet<*const u8>,
    most_bytes: usize,
    deepest: usize,
}

impl Scales {
    pub fn new(budgets: &Budgets) -> Self {
        let (most_bytes, deepest) = (budgets.memory, budgets.value_depth);
        Self { bytes: 0, too_deep: false, long_strings: HashSet::new(), most_bytes, deepest }
    }

    pub fn add(&mut self, variable: &Dynamic) {
        match variable.read_lock::<Dynamic>() {
            Some(value) if variable.is_shared() => self.add_at(&value, 0),
            _ => self.add_at(variable, 0),
        }
    }

    /// Captured variables are not followed: they may form cycles, and have a budget of their own.
    fn add_at(&mut self, value: &Dynamic, depth: usize) {
        self.bytes += size_of::<Dynamic>();
        self.too_deep |= depth > self.deepest;
        if self.too_deep || self.bytes > self.most_bytes || value.is_shared() || value.is_int() {
            return;
        }
        if let Some(text) = value.read_lock::<ImmutableString>() {
            if text.len() < 64 || self.long_strings.insert(text.as_ptr()) {
                self.bytes += 40 + text.len();
            }
        } else if let Some(items) = value.read_lock::<Array>() {
            self.bytes += 24;
            items.iter().for_each(|item| self.add_at(item, depth + 1));
        } else if let Some(map) = value.read_lock::<Map>() {
            // The smallest node of a B-tree has room for eleven entries.
            self.bytes += 400 + map.keys().map(|key| 32 + key.len()).sum::<usize>();
            map.values().for_each(|item| self.add_at(item, depth + 1));
        } else if let Some(bytes) = value.read_lock::<Blob>() {
            self.bytes += bytes.len();
        } else if let Some(pointer) = value.read_lock::<FnPtr>() {
            self.bytes += 128;
            pointer.iter_curry().for_each(|item| self.add_at(item, depth + 1));
        }
    }
}

/// The memory that a value holds. One that is nested too deeply is refused.
pub(crate) fn weigh(value: &Dynamic, budgets: &Budgets) -> Result<usize, String> {
    let mut scales = Scales::new(budgets);
    scales.add(value);
    if scales.too_deep {
        Err(format!("the value is nested more than {} deep", budgets.value_depth))
    } else {
        Ok(scales.bytes)
    }
}

/// Empties a variable without recursion, however deep its value is.
pub(super) fn dismantle(variable: &mut Dynamic) {
    let mut open = Vec::from_iter(variable.write_lock::<Dynamic>().map(|mut value| value.take()));
    while let Some(value) = open.pop() {
        if value.is_shared() {
            continue;
        } else if value.is_array() {
            open.extend(value.cast::<Array>());
        } else if value.is_map() {
            open.extend(value.cast::<Map>().into_values());
        } else if let Some(mut pointer) = value.try_cast::<FnPtr>() {
            open.extend(pointer.iter_curry_mut().map(Dynamic::take));
        }
    }
}

/// Refuses a value that recursive code could not safely walk.
pub(crate) fn check_depth(value: &Dynamic, deepest: usize) -> Result<(), String> {
    fn fits(value: &Dynamic, room: usize) -> bool {
        if let Ok(items) = value.as_array_ref() {
            room > 0 && items.iter().all(|item| fits(item, room - 1))
        } else if let Ok(map) = value.as_map_ref() {
            room > 0 && map.values().all(|item| fits(item, room - 1))
        } else {
            true
        }
    }
    if fits(value, deepest) { Ok(()) } else { Err(format!("the value is nested more than {deepest} deep")) }
}

/// The name that scripts know a value's type by.
pub fn type_name(value: &Dynamic) -> &'static str {
    match value.type_name() {
        "i64" => "int",
        "f64" => "float",
        "Fn" => "closure",
        name if name.starts_with("core::ops::range::Range") => "range",
        name => bare_name(name),
    }
}

/// A Rust type's name, without its path and parameters.
pub(crate) fn bare_name(name: &str) -> &str {
    name.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or(name)
}

/// A value as a script would write it, cut off after about `longest` bytes.
pub fn render(value: &Dynamic, longest: usize) -> String {
    let mut text = String::new();
    write(value, &mut text, longest, 32);
    if text.len() > longest {
        text.truncate(text.floor_char_boundary(longest));
        text.push('…');
    }
    text
}

fn write(value: &Dynamic, text: &mut String, longest: usize, room: usize) {
    let mut list = |open: &str, entries: &mut dyn Iterator<Item = (Option<&str>, &Dynamic)>, close: &str| {
        text.push_str(open);
        for (index, (key, item)) in entries.enumerate() {
            if room == 0 || text.len() > longest {
                text.push('…');
                break;
            }
            text.push_str(if index == 0 { "" } else { ", " });
            let _ = match key {
                Some(key) if rhai::is_valid_identifier(key) => write!(text, "{key}: "),
                Some(key) => write!(text, "{key:?}: "),
                None => Ok(()),
            };
            write(item, text, longest, room - 1);
        }
        text.push_str(close);
    };
    if let Ok(items) = value.as_array_ref() {
        list("[", &mut items.iter().map(|item| (None, item)), "]");
    } else if let Ok(map) = value.as_map_ref() {
        list("#{", &mut map.iter().map(|(key, item)| (Some(key.as_str()), item)), "}");
    } else if let Some(pointer) = value.read_lock::<FnPtr>() {
        let _ = write!(text, "Fn({})", super::closure::name_of(&pointer));
    } else if let Ok(string) = value.as_immutable_string_ref() {
        let _ = write!(text, "{:?}", &string[..string.floor_char_boundary(longest.saturating_add(1))]);
    } else if value.is_variant() && type_name(value) != "range" {
        text.push_str(type_name(value));
    } else {
        let _ = write!(text, "{:?}", value.flatten_clone());
    }
}

/// Whether two values hold the same data. Code is not compared: any two closures count as equal.
pub fn same(left: &Dynamic, right: &Dynamic) -> bool {
    if let (Ok(left), Ok(right)) = (left.as_array_ref(), right.as_array_ref()) {
        left.len() == right.len() && left.iter().zip(right.iter()).all(|(left, right)| same(left, right))
    } else if let (Ok(left), Ok(right)) = (left.as_map_ref(), right.as_map_ref()) {
        left.keys().eq(right.keys()) && left.values().zip(right.values()).all(|(left, right)| same(left, right))
    } else if let (Ok(left), Ok(right)) = (left.as_immutable_string_ref(), right.as_immutable_string_ref()) {
        *left == *right
    } else if let (Ok(left), Ok(right)) = (left.as_int(), right.as_int()) {
        left == right
    } else {
        left.is_fnptr() && right.is_fnptr() || render(left, usize::MAX) == render(right, usize::MAX)
    }
}

/// As [`same`], but two closures also have to be the same code.
pub(crate) fn identical(left: &Dynamic, right: &Dynamic) -> bool {
    let code = |value: &Dynamic| super::Callback::new(&*value.read_lock::<FnPtr>()?, 1).ok();
    match (code(left), code(right)) {
        (Some(left), Some(right)) => left.is_same_code(&right),
        _ => same(left, right),
    }
}
