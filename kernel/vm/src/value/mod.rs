//! The machine's values.
//!
//! Rhai copies a value whenever it is assigned or passed. Here a copy only raises a count, and the
//! real copy is made by the first write to a value that someone else still holds. Scripts cannot
//! tell the difference.
//!
//! No value contains itself: the only way back is through a closure's [`Cell`]s, which nothing here
//! follows. The machine refuses to nest values deeper than the budget, so walks may recurse.

mod array;
mod cell;
mod closure;
mod dynamic;
mod entity;
mod extent;
mod keys;
mod map;
mod names;
mod render;
mod revision;
mod room;
mod vector;

use std::any::TypeId;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use rhai::{Dynamic, ImmutableString};

pub use array::Array;
pub use cell::Cell;
pub use closure::{Closure, Code};
pub use dynamic::handle;
pub use entity::Entity;
pub use keys::{Field, Key, Keys};
pub use map::Map;
pub use names::{bare_name, declare_name, declared_name, type_name};
pub use render::{render, same};
pub(crate) use room::{capacity_of, give_up_room_in};
pub use vector::Vector;

/// A tag of four bytes, and twelve more. Rust copies all sixteen at once, and a processor that has just
/// written them in pieces stalls on that. So the machine's hot paths move values with [`copy`](Self::copy),
/// [`take`](Self::take) and [`set`](Self::set), which go piece by piece.
#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Unit,
    False,
    True,
    Int(i64),
    Float(Float),
    Char(Char),
    /// Make and read both through [`Vector`].
    Vec2([f32; 2]),
    Vec3([f32; 3]),
    Text(ImmutableString),
    Array(Array),
    Map(Map),
    Closure(Arc<Closure>),
    /// What only Rhai or the host can work with: blobs, ranges, timestamps, the host's own types.
    Foreign(Foreign),
    /// A variable that a closure has captured. Only ever found in that variable's register.
    Shared(Arc<Cell>),
}

#[derive(Clone, Copy)]
pub struct Float(u64);

#[derive(Clone, Copy)]
pub struct Char(u64);

#[derive(Clone)]
pub struct Foreign(triomphe::Arc<Dynamic>);

/// A value of the host's as a store holds it: as text, under the name of its type.
#[derive(Clone)]
pub struct SavedHostValue {
    pub type_name: Arc<str>,
    pub text: Arc<str>,
}

/// What a parameter of a native function takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Any,
    Unit,
    Bool,
    Int,
    Float,
    Char,
    Vec2,
    Vec3,
    Text,
    Array,
    Map,
    Closure,
    Foreign(TypeId),
}

impl Float {
    #[inline(always)]
    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

impl From<f64> for Float {
    #[inline(always)]
    fn from(number: f64) -> Self {
        Self(number.to_bits())
    }
}

impl Char {
    pub fn get(self) -> char {
        char::from_u32(self.0 as u32).unwrap_or_default()
    }
}

impl Foreign {
    pub fn get(&self) -> &Dynamic {
        &self.0
    }

    pub fn is_shared(&self) -> bool {
        !self.0.is_unique()
    }

    pub fn get_mut(&mut self) -> &mut Dynamic {
        triomphe::Arc::make_mut(&mut self.0)
    }
}

impl Value {
    /// Wraps a value of the host's or of the kernel's own, which scripts cannot look into.
    pub fn foreign<T: Clone + Send + Sync + 'static>(value: T) -> Self {
        Dynamic::from(value).into()
    }

    /// Whether it owns nothing that has to be freed.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        use Value::{Char, False, Float, Int, True, Unit, Vec2, Vec3};
        matches!(self, Unit | False | True | Int(_) | Float(_) | Char(_) | Vec2(_) | Vec3(_))
    }

    #[inline(always)]
    pub fn is_unit(&self) -> bool {
        matches!(self, Self::Unit)
    }

    /// As `*self = value`, but without a call to the destructor when the old value is plain.
    #[inline(always)]
    pub fn set(&mut self, value: Self) {
        // Otherwise it is first written to memory, to be dropped if freeing should panic.
        let value = ManuallyDrop::new(value);
        self.let_go();
        std::mem::forget(std::mem::replace(self, ManuallyDrop::into_inner(value)));
    }

    /// Frees what it holds, if it holds anything, and then leaves `()`.
    #[inline(always)]
    pub fn let_go(&mut self) {
        if !self.is_plain() {
            // Not because it is rare, but so that the machine's own state is only spilt on this path.
            std::hint::cold_path();
            self.free();
        }
    }

    #[inline(never)]
    fn free(&mut self) {
        match std::mem::take(self) {
            Self::Map(map) => drop(map),
            Self::Array(items) => drop(items),
            Self::Text(text) => drop(text),
            Self::Closure(closure) => drop(closure),
            Self::Foreign(foreign) => drop(foreign),
            Self::Shared(cell) => drop(cell),
            plain => std::mem::forget(plain),
        }
    }

    /// As `drop`, but without a call for a plain value.
    #[inline(always)]
    pub fn discard(self) {
        if self.is_plain() { std::mem::forget(self) } else { ManuallyDrop::new(self).pass_on().free() }
    }

    /// As `clone`, but without a call.
    #[inline(always)]
    pub fn copy(&self) -> Self {
        if let Self::Int(number) = self {
            return Self::Int(*number);
        }
        std::hint::cold_path();
        match self {
            Self::Unit => Self::Unit,
            Self::False => Self::False,
            Self::True => Self::True,
            Self::Int(number) => Self::Int(*number),
            Self::Float(number) => Self::Float(*number),
            Self::Char(letter) => Self::Char(*letter),
            Self::Vec2(parts) => Self::Vec2(*parts),
            Self::Vec3(parts) => Self::Vec3(*parts),
            Self::Text(text) => Self::Text(text.clone()),
            Self::Array(items) => Self::Array(items.clone()),
            Self::Map(map) => Self::Map(map.clone()),
            Self::Closure(closure) => Self::Closure(closure.clone()),
            Self::Foreign(foreign) => Self::Foreign(foreign.clone()),
            Self::Shared(cell) => Self::Shared(cell.clone()),
        }
    }

    /// Moves it out, and leaves `()`.
    #[inline(always)]
    pub fn take(&mut self) -> Self {
        let value = self.pass_on();
        std::mem::forget(std::mem::take(self));
        value
    }

    /// As [`take`](Self::take), but a plain value stays too.
    #[inline(always)]
    pub fn pass_on(&mut self) -> Self {
        if self.is_plain() {
            return self.copy();
        }
        match std::mem::take(self) {
            Self::Text(text) => Self::Text(text),
            Self::Array(items) => Self::Array(items),
            Self::Map(map) => Self::Map(map),
            Self::Closure(closure) => Self::Closure(closure),
            Self::Foreign(foreign) => Self::Foreign(foreign),
            Self::Shared(cell) => Self::Shared(cell),
            plain => {
                std::mem::forget(plain);
                Self::Unit
            }
        }
    }

    /// Whether it is a string, an array or a map that a write would have to copy first.
    #[inline(always)]
    pub(crate) fn is_shared(&self) -> bool {
        match self {
            Self::Text(text) => text.strong_count() > 1,
            Self::Array(items) => items.is_shared(),
            Self::Map(map) => map.is_shared(),
            _ => false,
        }
    }

    #[inline(always)]
    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Self::True => Some(true),
            Self::False => Some(false),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(number) = self { Some(*number) } else { None }
    }

    /// A float, or an int as a float.
    #[inline(always)]
    pub fn as_number(&self) -> Option<f64> {
        match self {
            Self::Float(number) => Some(number.get()),
            Self::Int(number) => Some(*number as f64),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn as_text(&self) -> Option<&ImmutableString> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    #[inline(always)]
    pub fn as_array(&self) -> Option<&Array> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    #[inline(always)]
    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    /// A copy of the foreign value, if it is a `T`.
    pub fn as_foreign<T: Clone + 'static>(&self) -> Option<T> {
        let Self::Foreign(foreign) = self else { return None };
        foreign.get().read_lock::<T>().map(|value| value.clone())
    }

    /// A number that stands for the types of these values. `None` if there are many, or if one is foreign.
    #[inline(always)]
    pub(crate) fn types_of(values: &[Self]) -> Option<u64> {
        let type_of = |value: &Self| match value {
            Self::Unit => Some(0),
            Self::False | Self::True => Some(1),
            Self::Int(_) => Some(3),
            Self::Float(_) => Some(4),
            Self::Char(_) => Some(5),
            Self::Vec2(_) => Some(6),
            Self::Vec3(_) => Some(7),
            Self::Text(_) => Some(8),
            Self::Array(_) => Some(9),
            Self::Map(_) => Some(10),
            Self::Closure(_) => Some(11),
            Self::Foreign(_) | Self::Shared(_) => None,
        };
        (values.len() <= 16).then(|| values.iter().try_fold(0, |so_far, value| Some(so_far << 4 | type_of(value)?)))?
    }

    /// How many arrays and maps are inside one another, at most. It is exact after [`Self::size`].
    #[inline(always)]
    pub fn depth(&self) -> usize {
        match self {
            Self::Array(items) => items.extent().depth(),
            Self::Map(map) => map.extent().depth(),
            _ => 0,
        }
    }
}

impl Type {
    #[inline(always)]
    pub fn accepts(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Any, _)
            | (Self::Unit, Value::Unit)
            | (Self::Bool, Value::True | Value::False)
            | (Self::Int, Value::Int(_))
            | (Self::Float, Value::Float(_))
            | (Self::Char, Value::Char(_))
            | (Self::Vec2, Value::Vec2(_))
            | (Self::Vec3, Value::Vec3(_))
            | (Self::Text, Value::Text(_))
            | (Self::Array, Value::Array(_))
            | (Self::Map, Value::Map(_))
            | (Self::Closure, Value::Closure(_)) => true,
            (wanted, Value::Foreign(foreign)) => wanted.id() == foreign.get().type_id(),
            _ => false,
        }
    }

    /// The Rust type by which Rhai knows it.
    pub fn id(self) -> TypeId {
        match self {
            Self::Any => TypeId::of::<Dynamic>(),
            Self::Unit => TypeId::of::<()>(),
            Self::Bool => TypeId::of::<bool>(),
            Self::Int => TypeId::of::<i64>(),
            Self::Float => TypeId::of::<f64>(),
            Self::Char => TypeId::of::<char>(),
            Self::Vec2 => TypeId::of::<[f32; 2]>(),
            Self::Vec3 => TypeId::of::<[f32; 3]>(),
            Self::Text => TypeId::of::<ImmutableString>(),
            Self::Array => TypeId::of::<rhai::Array>(),
            Self::Map => TypeId::of::<rhai::Map>(),
            Self::Closure => TypeId::of::<rhai::FnPtr>(),
            Self::Foreign(id) => id,
        }
    }

    pub fn from_id(id: TypeId) -> Self {
        use Type::{Any, Array, Bool, Char, Closure, Float, Int, Map, Text, Unit, Vec2, Vec3};
        let own = [Any, Unit, Bool, Int, Float, Char, Vec2, Vec3, Text, Array, Map, Closure];
        own.into_iter().find(|own| own.id() == id).unwrap_or(Self::Foreign(id))
    }

    pub fn of<T: 'static>() -> Self {
        Self::from_id(TypeId::of::<T>())
    }
}

impl From<()> for Value {
    fn from((): ()) -> Self {
        Self::Unit
    }
}

impl From<bool> for Value {
    #[inline(always)]
    fn from(truth: bool) -> Self {
        if truth { Self::True } else { Self::False }
    }
}

impl From<i64> for Value {
    #[inline(always)]
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

/// A length or an index.
impl From<usize> for Value {
    #[inline(always)]
    fn from(number: usize) -> Self {
        Self::Int(number as i64)
    }
}

impl From<f64> for Value {
    #[inline(always)]
    fn from(number: f64) -> Self {
        Self::Float(number.into())
    }
}

impl From<char> for Value {
    fn from(letter: char) -> Self {
        Self::Char(Char(letter.into()))
    }
}

impl From<ImmutableString> for Value {
    fn from(text: ImmutableString) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<Vec<Value>> for Value {
    fn from(items: Vec<Value>) -> Self {
        Self::Array(items.into())
    }
}

impl From<Map> for Value {
    fn from(map: Map) -> Self {
        Self::Map(map)
    }
}

impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.render(200))
    }
}
