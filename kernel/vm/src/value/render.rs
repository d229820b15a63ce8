//! Values in messages, and whether two are the same data.

use std::fmt::Write;

use foldhash::HashMap;
use rhai::Dynamic;

use super::{SavedHostValue, Value, type_name};

/// A message shows no more levels than this.
const DEEPEST_SHOWN: usize = 32;
/// A map with more keys is not sorted, only to show its first few.
const MOST_KEYS_SORTED: usize = 10_000;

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
                let _ = match key.map(|key| &key[..key.ceil_char_boundary(longest.saturating_add(1))]) {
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
            Self::Map(map) if map.len() > MOST_KEYS_SORTED.max(longest) => {
                let _ = write!(text, "#{{… {} keys}}", map.len());
            }
            Self::Map(map) => list("#{", &mut map.iter().map(|(key, item)| (Some(key.text().as_str()), item)), "}"),
            Self::Closure(closure) => text.push_str(&format!("Fn({})", closure.name())),
            Self::Text(string) => {
                let shown = &string[..string.floor_char_boundary(longest.saturating_add(1))];
                text.push_str(&format!("{shown:?}"));
            }
            _ if let Some(vector) = self.as_vector().or_else(|| self.untagged()?.as_vector()) => {
                let _ = write!(text, "{vector}");
            }
            _ if let Some(entity) = self.as_entity() => {
                let _ = write!(text, "{entity:?}");
            }
            Self::Foreign(_) if let Some(SavedHostValue { type_name, text: saved }) = self.as_foreign() => {
                let inside = saved.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(&saved);
                let _ = write!(text, "{type_name}({inside})");
            }
            Self::Foreign(foreign) if foreign.get().is_variant() && self.type_name() != "range" => {
                text.push_str(self.type_name());
            }
            Self::Foreign(foreign) if let Ok(bytes) = foreign.get().as_blob_ref() => {
                let _ = write!(text, "{:?}", Dynamic::from_blob(bytes[..bytes.len().min(longest)].to_vec()));
            }
            _ if let Some(plain @ Self::Text(_)) = self.untagged() => plain.write(text, longest, levels),
            other => text.push_str(&format!("{:?}", other.to_dynamic())),
        }
    }

    /// See [`same`].
    pub fn is_same_data(&self, other: &Self) -> bool {
        Comparison::default().is_same(self, other)
    }

    /// As [`is_same_data`](Self::is_same_data), but two closures also have to be the same code.
    pub fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Closure(left), Self::Closure(right)) => left.is_same_code(right),
            _ => self.is_same_data(other),
        }
    }
}

/// Compares two values in a time that grows with the memory that they take, however often they repeat their parts.
#[derive(Default)]
struct Comparison {
    /// By address: from a shared array, map or string to another that it has been compared with. The first
    /// difference ends the comparison, so until then, all that these lead to count as the same.
    alike: HashMap<usize, usize>,
}

impl Comparison {
    fn is_same(&mut self, left: &Value, right: &Value) -> bool {
        use Value::{Array, Closure, Foreign, Int, Map, Text};
        let addresses = match (left, right) {
            (Array(left), Array(right)) => Some([left.address(), right.address()]),
            (Map(left), Map(right)) => Some([left.address(), right.address()]),
            (Text(left), Text(right)) if left.len() > 256 => Some([left, right].map(|text| text.as_ptr().addr())),
            (Foreign(left), Foreign(right)) => Some([left, right].map(|it| std::ptr::from_ref(it.get()).addr())),
            _ => None,
        };
        let may_repeat = left.is_shared() || right.is_shared() || matches!(left, Foreign(_));
        if addresses.is_some_and(|addresses| may_repeat && !self.join(addresses)) {
            return true;
        }
        match (left, right) {
            (Array(left), Array(right)) => {
                left.len() == right.len()
                    && left.iter().zip(right.iter()).all(|(left, right)| self.is_same(left, right))
            }
            (Map(left), Map(right)) => {
                let has = |(key, left): (&super::Key, &Value)| {
                    right.keys().find_key(key).is_some_and(|at| self.is_same(left, &right.values()[at]))
                };
                left.len() == right.len() && left.keys().in_order_of_arrival().iter().zip(left.values()).all(has)
            }
            (Text(left), Text(right)) => left == right,
            (Int(left), Int(right)) => left == right,
            (Closure(_), Closure(_)) => true,
            (Array(_) | Map(_), _) | (_, Array(_) | Map(_)) => false,
            (Foreign(left), Foreign(right))
                if let (Ok(left), Ok(right)) = (left.get().as_blob_ref(), right.get().as_blob_ref()) =>
            {
                *left == *right
            }
            _ if left.size() != right.size() => false,
            _ => left.render(usize::MAX) == right.render(usize::MAX),
        }
    }

    /// Has both count as the same from now on. `false` if they did already.
    fn join(&mut self, addresses: [usize; 2]) -> bool {
        let [one, other] = addresses.map(|mut address| {
            while let Some(&next) = self.alike.get(&address) {
                // Skipping a link each time keeps the ways short.
                let after = self.alike.get(&next).copied().unwrap_or(next);
                self.alike.insert(std::mem::replace(&mut address, after), after);
            }
            address
        });
        one != other && self.alike.insert(one, other).is_none()
    }
}
