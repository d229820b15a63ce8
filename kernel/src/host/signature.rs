//! The Rust closures that can be script functions, and the types that they can take and return.

use std::any::{Any, TypeId};
use std::fmt::Display;

use rekindle_vm::{Type, Value};
use rhai::{Array, Dynamic, ImmutableString, Map};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Closure, Packs};
use crate::Ref;
use crate::api::Phase;
use crate::content::Catalog;
use crate::convert::{Data, EntityId, Opaque, Spare, data_name, from_script, narrow, parts_of, short_name, to_script};
use crate::platform::ENVIRONMENT;

/// A parameter of a host function: `bool`, `char`, an integer, `f32` or `f64` (which take whole
/// numbers too), `&str`, `String`, Rhai's `Dynamic` or `Map`, [`Data`], [`Opaque`], [`Ref`], [`EntityId`], or a
/// `Vec`, an array, a tuple or an `Option` of owned ones. A `[f32; 2]` or a `[f32; 3]` takes a vector too.
#[diagnostic::on_unimplemented(
    message = "a script cannot pass a `{Self}`",
    note = "write `Data<{Self}>` to convert it with serde, or `Opaque<{Self}>` for scripts to hold it as it is"
)]
pub trait Param: sealed::Param {}

/// What a [setter](crate::Builder::setter) can take: a [`Param`] that borrows nothing.
#[diagnostic::on_unimplemented(
    message = "a script cannot assign a `{Self}`",
    note = "write `String` for `&str`, `Data<T>` for a serde type, or `Opaque<T>` for a value that scripts only hold"
)]
pub trait Property: Owned {}

/// The result of a host function: `()`, what a [`Param`] can be, or a `Result` of those, whose
/// error is thrown in the script.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be returned to a script",
    note = "return `Data(value)` to convert it with serde, or `Opaque(value)` for scripts to hold it as it is"
)]
pub trait Return: sealed::Return {}

/// A closure that takes `&mut H` or `&H`, then [`Packs`] if it wants that, then up to eight
/// [`Param`]s. Write out the types of its parameters.
#[diagnostic::on_unimplemented(
    message = "this cannot be a function of the host `{H}`",
    label = "write it as `|host: &mut {H}, id: &str, amount: i64| …`",
    note = "the first parameter is `&mut {H}` or `&{H}`; for a function without the host's state, use `.pure(…)`",
    note = "`packs: Packs<{H}>`, if it is wanted, comes second",
    note = "write out the type of every parameter, and pass more than eight as one `Data<T>`",
    note = "take and return a type of your own, or a map, as `Data<T>` (by serde) or `Opaque<T>` (as it is)",
    note = "take `Vec<T>` for `&[T]`, `Vec<String>` for `Vec<&str>` and `Option<String>` for `Option<&str>`",
    note = "return owned values, such as `String`; the error of a `Result` has to be `Display`",
    note = "it has to be `Fn + Send + Sync + 'static`: keep what changes in `{H}`, and not in the closure"
)]
pub trait HostFunction<H, Marker>: sealed::Callable<Marker> {}

/// A closure that takes up to eight [`Param`]s, and nothing of the host's.
#[diagnostic::on_unimplemented(
    message = "this cannot be a pure function",
    label = "write it as `|name: &str, amount: i64| …`",
    note = "a pure function takes neither the host's state nor `Packs`; for those, use `.function(…)`",
    note = "write out the type of every parameter, and pass more than eight as one `Data<T>`",
    note = "take and return a type of your own, or a map, as `Data<T>` (by serde) or `Opaque<T>` (as it is)",
    note = "take `Vec<T>` for `&[T]`, `Vec<String>` for `Vec<&str>` and `Option<String>` for `Option<&str>`",
    note = "return owned values, such as `String`; the error of a `Result` has to be `Display`",
    note = "it has to be `Fn + Send + Sync + 'static`"
)]
pub trait PureFunction<Marker>: sealed::Callable<Marker> {}

#[diagnostic::do_not_recommend]
impl<T: Owned> Property for T {}
#[diagnostic::do_not_recommend]
impl<T: sealed::Param> Param for T {}
#[diagnostic::do_not_recommend]
impl<T: sealed::Return> Return for T {}

pub(super) mod sealed {
    use super::{Any, Packs, TypeId, Value};

    pub trait Param {
        type Held;
        type Lent<'a>;
        /// What a call is matched against, and the name that scripts know it by.
        fn script_type() -> (TypeId, &'static str);
        /// Its type in the reference.
        fn shown() -> String {
            Self::script_type().1.into()
        }
        fn hold(value: &Value) -> Result<Self::Held, String>;
        fn lend(held: &mut Option<Self::Held>) -> Self::Lent<'_>;
    }

    /// A parameter that borrows nothing.
    pub trait Owned: Sized + 'static {
        fn script_type() -> (TypeId, &'static str);
        fn shown() -> String {
            Self::script_type().1.into()
        }
        fn read(value: &Value) -> Result<Self, String>;
    }

    /// What a [`Param`] says of itself.
    pub struct Parameter {
        pub id: TypeId,
        pub name: &'static str,
        pub shown: String,
        /// Whether a value can be converted to it.
        pub takes: fn(&Value) -> bool,
    }

    impl Parameter {
        pub fn of<P: Param>() -> Self {
            let (id, name) = P::script_type();
            Self { id, name, shown: P::shown(), takes: |value| P::hold(value).is_ok() }
        }

        pub fn takes_any(&self) -> bool {
            self.id == TypeId::of::<rhai::Dynamic>()
        }
    }

    pub trait Return {
        fn script_name() -> String;
        fn give(self) -> Result<Value, String>;
    }

    /// One call to a host's function.
    pub struct Context<'a> {
        /// `()` for a pure function.
        pub host: &'a mut dyn Any,
        /// `None` for a pure function.
        pub packs: Option<Packs<'a, ()>>,
        pub arguments: &'a mut [Value],
        pub result: &'a mut Value,
        /// Whether the arguments have been taken, and the host's own code has begun.
        pub has_begun: bool,
    }

    pub trait Callable<Marker>: Send + Sync + 'static {
        const TAKES_PACKS: bool;
        const CHANGES_HOST: bool;
        fn signature() -> (Vec<Parameter>, String);
        fn invoke(&self, context: &mut Context) -> Result<Value, String>;
    }

    pub struct Pure;
    pub struct WithHost<H>(H);
    pub struct WithPacks<H>(H);
    pub struct ReadsHost<H>(H);
    pub struct ReadsHostWithPacks<H>(H);
}

use sealed::Owned;

#[cold]
fn mismatch(wanted: &str, value: &Value) -> String {
    format!("must be {wanted}, not {} ({})", value.render(60), value.type_name())
}

#[cold]
fn out_of_range(least: i64, most: u64, value: &Value) -> String {
    mismatch(&format!("an int from {least} to {}", most.min(i64::MAX as u64)), value)
}

macro_rules! returned {
    ($([$($generics:tt)*] $rust:ty, $name:expr, |$this:pat_param| $give:expr;)*) => {$(
        impl<$($generics)*> sealed::Return for $rust {
            fn script_name() -> String {
                $name.to_string()
            }
            #[inline]
            fn give(self) -> Result<Value, String> {
                let $this = self;
                $give
            }
        }
    )*};
}

macro_rules! owned {
    ($([$($generics:tt)*] $rust:ty, $script:ty, $name:expr, |$value:ident| $read:expr, |$this:ident| $give:expr;)*) => {$(
        impl<$($generics)*> Owned for $rust {
            fn script_type() -> (TypeId, &'static str) {
                (TypeId::of::<$script>(), $name)
            }
            #[inline]
            fn read($value: &Value) -> Result<Self, String> {
                $read
            }
        }
        returned! { [$($generics)*] $rust, $name, |$this| $give; }
    )*};
}

macro_rules! integers {
    ($($rust:ty)*) => {$(owned! {
        [] $rust, i64, "int",
        |value| value.as_int().and_then(|number| number.try_into().ok()).ok_or_else(|| out_of_range(<$rust>::MIN as i64, <$rust>::MAX as u64, value)),
        |number| i64::try_from(number).map(Value::Int).map_err(|_| format!("{number} is too large for a script"));
    })*};
}

integers!(i8 i16 i32 i64 u8 u16 u32 u64 usize);

#[inline]
fn number(value: &Value) -> Result<f64, String> {
    value.as_number().ok_or_else(|| mismatch("a number", value))
}

fn small_number(value: &Value) -> Result<f32, String> {
    narrow(number(value)?).ok_or_else(|| mismatch(&format!("a number from {:e} to {:e}", f32::MIN, f32::MAX), value))
}

fn letter(value: &Value) -> Result<char, String> {
    if let Value::Char(letter) = value { Ok(letter.get()) } else { Err(mismatch("a character", value)) }
}

fn text(value: &Value) -> Result<&ImmutableString, String> {
    value.as_text().ok_or_else(|| mismatch("a string", value))
}

/// A host may declare any type as opaque, even one that scripts have too.
fn opaque<T: Clone + 'static>(value: &Value) -> Result<T, String> {
    let found = value.as_foreign().or_else(|| value.to_dynamic().try_cast());
    found.ok_or_else(|| mismatch(&format!("a {}", short_name::<T>()), value))
}

owned! {
    [] f64, Dynamic, "float", |value| number(value), |it| Ok(it.into());
    [] f32, Dynamic, "float", |value| small_number(value), |it| Ok(f64::from(it).into());
    [] bool, bool, "bool", |value| value.as_bool().ok_or_else(|| mismatch("a bool", value)), |it| Ok(it.into());
    [] char, char, "char", |value| letter(value), |it| Ok(it.into());
    [] String, ImmutableString, "string",
        |value| text(value).map(|text| text.as_str().to_owned()), |it| Ok(it.into());
    [] Map, Map, "map",
        |value| value.as_map().map(|map| map.to_dynamic()).ok_or_else(|| mismatch("a map", value)),
        |it| Ok(Dynamic::from_map(it).into());
    [] EntityId, rekindle_vm::Entity, "entity",
        |value| EntityId::from_script(value).ok_or_else(|| mismatch("an entity", value)), |it| Ok(it.to_script());
    [] Dynamic, Dynamic, "?", |value| Ok(value.to_dynamic()), |it| Ok(it.into());
    [T: Clone + Send + Sync + 'static] Opaque<T>, T, short_name::<T>(),
        |value| opaque(value).map(Opaque), |it| Ok(Value::foreign(it.0));
}

impl Owned for Closure {
    fn script_type() -> (TypeId, &'static str) {
        (TypeId::of::<rhai::FnPtr>(), "Fn")
    }
    fn read(value: &Value) -> Result<Self, String> {
        Self::from_script(value)
    }
}

impl<T: Owned> Owned for Vec<T> {
    fn script_type() -> (TypeId, &'static str) {
        (TypeId::of::<Array>(), "array")
    }
    fn read(value: &Value) -> Result<Self, String> {
        let items = value.as_array().ok_or_else(|| mismatch("an array", value))?;
        items.iter().map(|item| T::read(item).map_err(|why| format!("has an item that {why}"))).collect()
    }
}

impl<T: Owned> Owned for Option<T> {
    fn script_type() -> (TypeId, &'static str) {
        (TypeId::of::<Dynamic>(), "?")
    }
    fn shown() -> String {
        optional(T::shown())
    }
    fn read(value: &Value) -> Result<Self, String> {
        (!value.is_unit()).then(|| T::read(value)).transpose()
    }
}

impl<T: DeserializeOwned + 'static> Owned for Data<T> {
    fn script_type() -> (TypeId, &'static str) {
        (TypeId::of::<Dynamic>(), "?")
    }
    fn shown() -> String {
        data_name::<T>().into()
    }
    fn read(value: &Value) -> Result<Self, String> {
        let read = ENVIRONMENT.with(|environment| match Phase::of(environment) {
            Ok(Phase::Running(runtime)) => super::packs::read_checked(runtime, value),
            _ => from_script(value, Spare::Refused),
        });
        read.map(Data).map_err(|why| format!("does not fit: {why}"))
    }
}

/// In the running game it has to lead to a definition, and holds today's id. A loading pack may
/// still be about to define it.
impl<K: 'static> Owned for Ref<K> {
    fn script_type() -> (TypeId, &'static str) {
        (TypeId::of::<ImmutableString>(), "string")
    }
    fn read(value: &Value) -> Result<Self, String> {
        let id = text(value)?;
        ENVIRONMENT.with(|environment| {
            let Ok(Phase::Running(runtime)) = Phase::of(environment) else { return Ok(Ref::new(id)) };
            let kind = runtime.declared().kind_of::<K>().map_err(|error| format!("cannot be checked: {error}"))?;
            let found = runtime.need(&kind.name, id).map_err(|why| format!("is an {why}"))?;
            Ok(Ref::new(&found.id))
        })
    }
}

/// A `[f32; 2]` or a `[f32; 3]` takes a vector too.
impl<T: Owned, const N: usize> Owned for [T; N] {
    fn script_type() -> (TypeId, &'static str) {
        match Type::from_id(TypeId::of::<Self>()) {
            Type::Vec2 => (TypeId::of::<Dynamic>(), "vec2"),
            Type::Vec3 => (TypeId::of::<Dynamic>(), "vec3"),
            _ => (TypeId::of::<Array>(), "array"),
        }
    }
    fn read(value: &Value) -> Result<Self, String> {
        let misfit = || match <Self as Owned>::script_type().1 {
            "array" => mismatch(&format!("an array of {N}"), value),
            vector => mismatch(&format!("a {vector} or an array of {N}"), value),
        };
        let items = match value.as_vector() {
            Some(vector) if TypeId::of::<T>() == TypeId::of::<f32>() => Vec::read(&parts_of(vector))?,
            None if value.as_array().is_some() => Vec::read(value)?,
            _ => return Err(misfit()),
        };
        items.try_into().map_err(|_| misfit())
    }
}

macro_rules! tuples {
    ($($length:literal: $($item:ident $index:tt),*;)*) => {$(
        impl<$($item: Owned),*> Owned for ($($item,)*) {
            fn script_type() -> (TypeId, &'static str) {
                (TypeId::of::<Array>(), "array")
            }
            fn read(value: &Value) -> Result<Self, String> {
                let items = value.as_array().filter(|items| items.len() == $length);
                let items = items.ok_or_else(|| mismatch(concat!("an array of ", $length), value))?;
                Ok(($($item::read(&items[$index]).map_err(|why| format!("has an item that {why}"))?,)*))
            }
        }
        returned! { [$($item: sealed::Return),*] ($($item,)*), "array", |tuple| Ok(vec![$(tuple.$index.give()?),*].into()); }
    )*};
}

tuples! {
    2: A 0, B 1;
    3: A 0, B 1, C 2;
    4: A 0, B 1, C 2, D 3;
    5: A 0, B 1, C 2, D 3, E 4;
    6: A 0, B 1, C 2, D 3, E 4, F 5;
}

/// How the reference shows a type whose place `()` may take.
fn optional(name: String) -> String {
    if name.ends_with('?') { name } else { name + "?" }
}

impl<T: Owned> sealed::Param for T {
    type Held = T;
    type Lent<'a> = T;
    fn script_type() -> (TypeId, &'static str) {
        <T as Owned>::script_type()
    }
    fn shown() -> String {
        <T as Owned>::shown()
    }
    #[inline]
    fn hold(value: &Value) -> Result<T, String> {
        T::read(value)
    }
    fn lend(held: &mut Option<T>) -> T {
        held.take().expect("an argument is lent once")
    }
}

impl sealed::Param for &str {
    type Held = ImmutableString;
    type Lent<'a> = &'a str;
    fn script_type() -> (TypeId, &'static str) {
        (TypeId::of::<ImmutableString>(), "string")
    }
    fn hold(value: &Value) -> Result<ImmutableString, String> {
        text(value).cloned()
    }
    fn lend(held: &mut Option<ImmutableString>) -> &str {
        held.as_deref().map_or("", |text| text)
    }
}

returned! {
    [] (), "()", |()| Ok(Value::Unit);
    [] &'static str, "string", |text| Ok(text.into());
    [T: Serialize] Data<T>, data_name::<T>(), |data| to_script(&data.0);
    [K] Ref<K>, "string", |reference| Ok(reference.id().into());
    [T: sealed::Return, const N: usize] [T; N], "array", |items| Vec::from(items).give();
    [T: sealed::Return] Vec<T>, "array",
        |items| items.into_iter().map(T::give).collect::<Result<_, _>>().map(Value::Array);
    [T: sealed::Return] Option<T>, optional(T::script_name()), |value| value.map_or(Ok(Value::Unit), T::give);
    [T: sealed::Return, E: Display] Result<T, E>, T::script_name(),
        |result| result.map_err(|error| error.to_string())?.give();
}
