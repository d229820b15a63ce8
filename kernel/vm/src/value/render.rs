//! Values in messages, and whether two are the same data.

use std::fmt::Write;

use rhai::Dynamic;

use super::{SavedHostValue, Value, type_name};

/// A message shows no more levels than this.
const DEEPEST_SHOWN: usize = 32;

/// A value as a script would write it, cut off after about `longest` bytes.
pub fn render(value: &Dynamic, longest: usize) -> String {
    Value::from(value.clone()).render(longest)
}

/// Whether two values hold the same data. Code is not compared: any two closures count as equal.
pub fn same(left: &Dynamic, right: &Dynamic) -> bool {
    Value::from(left.clone()).is_same_data(&right.clone().into())
}

impl Value {
    /// See [`type_name`].
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Unit => "()",
            Self::False | Self::True => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float",
            Self::Char(_) => "char",
            Self::Vec2(_) => "vec2",
            Self::Vec3(_) => "vec3",
            Self::Text(_) => "string",
            Self::Array(_) => "array",
            Self::Map(_) => "map",
            Self::Closure(_) => "closure",
            Self::Foreign(foreign) => type_name(foreign.get()),
            Self::Shared(_) => "variable",
        }
    }

    /// See [`render`].
    pub fn render(&self, longest: usize) -> String {
        let mut text = String::new();
        self.write(&mut text, longest, DEEPEST_SHOWN);
        if text.len() > longest {
            text.truncate(text.floor_char_boundary(longest));
            text.push('…');
        }
        text
    }

    fn write(&self, text: &mut String, longest: usize, levels: usize) {
        let mut list = |open: &str, entries: &mut dyn Iterator<Item = (Option<&str>, &Self)>, close: &str| {
            text.push_str(open);
            for (index, (key, item)) in entries.enumerate() {
                if levels == 0 || text.len() > longest {
                    text.push('…');
                    break;
                }
                text.push_str(if index == 0 { "" } else { ", " });
                let _ = match key {
                    Some(key) if rhai::is_valid_identifier(key) => write!(text, "{key}: "),
                    Some(key) => write!(text, "{key:?}: "),
                    None => Ok(()),
                };
                item.write(text, longest, levels - 1);
            }
            text.push_str(close);
        };
        match self {
            Self::Array(items) => list("[", &mut items.iter().map(|item| (None, item)), "]"),
            Self::Map(map) => list("#{", &mut map.iter().map(|(key, item)| (Some(key.text().as_str()), item)), "}"),
            Self::Closure(closure) => text.push_str(&format!("Fn({})", closure.name())),
            Self::Text(string) => {
                let shown = &string[..string.floor_char_boundary(longest.saturating_add(1))];
                text.push_str(&format!("{shown:?}"));
            }
            _ if let Some(vector) = self.as_vector().or_else(|| self.untagged()?.as_vector()) => {
                let _ = write!(text, "{vector}");
            }
            Self::Foreign(_) if let Some(SavedHostValue { type_name, text: saved }) = self.as_foreign() => {
                let inside = saved.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(&saved);
                let _ = write!(text, "{type_name}({inside})");
            }
            Self::Foreign(foreign) if foreign.get().is_variant() && self.type_name() != "range" => {
                text.push_str(self.type_name());
            }
            other => text.push_str(&format!("{:?}", other.to_dynamic())),
        }
    }

    /// See [`same`].
    pub fn is_same_data(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Array(left), Self::Array(right)) => {
                left.len() == right.len() && left.iter().zip(right.iter()).all(|(left, right)| left.is_same_data(right))
            }
            (Self::Map(left), Self::Map(right)) => {
                let has = |(key, left): (&super::Key, &Self)| {
                    right.keys().find_key(key).is_some_and(|at| left.is_same_data(&right.values()[at]))
                };
                left.len() == right.len() && left.keys().in_order_of_arrival().iter().zip(left.values()).all(has)
            }
            (Self::Text(left), Self::Text(right)) => left == right,
            (Self::Int(left), Self::Int(right)) => left == right,
            (Self::Closure(_), Self::Closure(_)) => true,
            (Self::Array(_) | Self::Map(_), _) | (_, Self::Array(_) | Self::Map(_)) => false,
            _ => self.render(usize::MAX) == other.render(usize::MAX),
        }
    }

    /// As [`is_same_data`](Self::is_same_data), but two closures also have to be the same code.
    pub fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Closure(left), Self::Closure(right)) => left.is_same_code(right),
            _ => self.is_same_data(other),
        }
    }
}
