//! `vec2` and `vec3`: two or three 32-bit floats, which fit into a value.

use std::fmt;

use super::Value;

/// Either kind of vector, outside a value. `==` is that of its floats.
#[derive(Clone, Copy, PartialEq)]
pub struct Vector {
    /// The third is zero in a `vec2`.
    parts: [f32; 3],
    has_z: bool,
}

impl Vector {
    /// `None` unless there are two parts or three.
    #[inline(always)]
    pub fn new(parts: &[f32]) -> Option<Self> {
        match *parts {
            [x, y] => Some([x, y].into()),
            [x, y, z] => Some([x, y, z].into()),
            _ => None,
        }
    }

    /// Two or three.
    #[inline(always)]
    pub fn parts(&self) -> &[f32] {
        &self.parts[..2 + usize::from(self.has_z)]
    }

    pub fn type_name(self) -> &'static str {
        if self.has_z { "vec3" } else { "vec2" }
    }

    /// The position of the part with this name.
    #[inline]
    pub fn axis(name: &str) -> Option<usize> {
        ["x", "y", "z"].iter().position(|axis| *axis == name)
    }

    /// `None` if it has no such part.
    #[inline(always)]
    pub(crate) fn with_part(mut self, axis: usize, part: f64) -> Option<Self> {
        *self.parts[..2 + usize::from(self.has_z)].get_mut(axis)? = part as f32;
        Some(self)
    }

    /// A vector of the same kind, with this number for each part.
    #[inline(always)]
    pub(crate) fn filled_with(self, number: f64) -> Self {
        self.map(|_| number as f32)
    }

    #[inline(always)]
    pub(crate) fn map(self, change: impl Fn(f32) -> f32) -> Self {
        let [x, y, z] = self.parts;
        Self { parts: [change(x), change(y), if self.has_z { change(z) } else { 0.0 }], ..self }
    }

    /// `None` if they are of two kinds.
    #[inline(always)]
    pub(crate) fn zip(self, other: Self, join: impl Fn(f32, f32) -> f32) -> Option<Self> {
        let part = |axis: usize| join(self.parts[axis], other.parts[axis]);
        let parts = [part(0), part(1), if self.has_z { part(2) } else { 0.0 }];
        (self.has_z == other.has_z).then_some(Self { parts, ..self })
    }

    /// All three parts, in 64 bits. Products of those are exact, and cannot overflow.
    #[inline(always)]
    pub(crate) fn widened(self) -> [f64; 3] {
        self.parts.map(f64::from)
    }
}

impl Value {
    /// With an array in place of each vector in it, for a format that has none. Each number has the
    /// fewest digits that give the same part again.
    pub fn without_vectors(&self) -> Self {
        let short = |part: &f32| {
            let short = part.to_string().parse().ok().filter(|short: &f64| *short as f32 == *part);
            Self::from(short.unwrap_or(f64::from(*part)))
        };
        match self {
            Self::Array(items) => Self::Array(items.iter().map(Self::without_vectors).collect()),
            Self::Map(map) => Self::Map(map.iter().map(|(key, it)| (key.clone(), it.without_vectors())).collect()),
            _ if let Some(vector) = self.as_vector() => Self::Array(vector.parts().iter().map(short).collect()),
            other => other.clone(),
        }
    }

    #[inline(always)]
    pub fn as_vector(&self) -> Option<Vector> {
        match *self {
            Self::Vec2(parts) => Some(parts.into()),
            Self::Vec3(parts) => Some(parts.into()),
            _ => None,
        }
    }
}

impl From<[f32; 2]> for Vector {
    #[inline(always)]
    fn from([x, y]: [f32; 2]) -> Self {
        Self { parts: [x, y, 0.0], has_z: false }
    }
}

impl From<[f32; 3]> for Vector {
    #[inline(always)]
    fn from(parts: [f32; 3]) -> Self {
        Self { parts, has_z: true }
    }
}

impl From<Vector> for Value {
    #[inline(always)]
    fn from(Vector { parts: [x, y, z], has_z }: Vector) -> Self {
        if has_z { Self::Vec3([x, y, z]) } else { Self::Vec2([x, y]) }
    }
}

/// As a script would write it, with the fewest digits that give the same parts again.
impl fmt::Display for Vector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parts {
            [x, y, z] if self.has_z => write!(f, "vec3({x:?}, {y:?}, {z:?})"),
            [x, y, _] => write!(f, "vec2({x:?}, {y:?})"),
        }
    }
}

impl fmt::Debug for Vector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
