//! The Rust closures that can be script functions, and the types that they can take and return.

use std::any::{Any, TypeId};
use std::fmt::Display;

use rhai::{Array, Dynamic, ImmutableString, Map};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Packs, typed};
use crate::convert::{Data, Opaque, Spare, from_script, short_name, to_script};
use crate::script::Value;

/// A parameter of a host function: `bool`, `char`, an integer, `f32` or `f64` (which take whole
/// numbers too), `&str`, `String`, Rhai's `Dynamic` or `Map`, [`Data`], [`Opaque`], or a `Vec` or
/// an `Option` of an owned one.
pub trait Param: sealed::Param {}

/// The result of a host function: `()`, what a [`Param`] can be, or a `Result` of those, whose
/// error is thrown in the script.
pub trait Return: sealed::Return {}

/// A closure that takes `&mut H`, then [`Packs`] if it wants that, then up to eight [`Param`]s.
/// Write out the types of its parameters.
pub trait HostFunction<H, Marker>: sealed::Callable<Marker> {}

/// A closure that takes up to eight [`Param`]s, and nothing of the host's.
pub trait PureFunction<Marker>: sealed::Callable<Marker> {}

impl<T: sealed::Param> Param for T {}
impl<T: sealed::Return> Return for T {}

pub(super) mod sealed {
    use super::{Any, Packs, TypeId, Value};

    pub trait Param {
        type Held;
        type Lent<'a>;
        /// What a call is matched against, and the name that scripts know it by.
        fn script_type() -> (TypeId, &'static str);
        fn hold(value: &Value) -> Result<Self::Held, String>;
        fn lend(held: &mut Option<Self::Held>) -> Self::Lent<'_>;
    }

    /// A parameter that borrows nothing.
    pub trait Owned: Sized + 'static {
        fn script_type() -> (TypeId, &'static str);
        fn read(value: &Value) -> Result<Self, String>;
    }

    pub trait Return {
        fn script_name() -> &'static str;
        fn give(self) -> Result<Value, String>;
    }

    pub type Context<'a> = Option<(&'a mut dyn Any, Packs<'a, ()>)>;

    pub trait Callable<Marker>: Send + Sync + 'static {
        fn signature() -> (Vec<(TypeId, &'static str)>, &'static str);
        fn invoke(&self, context: Context, arguments: &[Value]) -> Result<Value, String>;
    }

    pub struct Pure;
    pub struct WithHost<H>(H);
    pub struct WithPacks<H>(H);
}

use sealed::{Callable, Context, Owned, Pure, WithHost, WithPacks};

fn mismatch(wanted: &str, value: &Value) -> String {
    format!("must be {wanted}, not {} ({})", value.render(60), value.type_name())
}

macro_rules! returned {
    ($([$($generics:tt)*] $rust:ty, $name:expr, |$this:pat_param| $give:expr;)*) => {$(
        impl<$($generics)*> sealed::Return for $rust {
            fn script_name() -> &'static str {
                $name
            }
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
        |value| value.as_int().and_then(|number| number.try_into().ok()).ok_or_else(|| {
            mismatch(&format!("an int from {} to {}", <$rust>::MIN, (<$rust>::MAX as u64).min(i64::MAX as u64)), value)
        }),
        |number| i64::try_from(number).map(Value::Int).map_err(|_| format!("{number} is too large for a script"));
    })*};
}

integers!(i8 i16 i32 i64 u8 u16 u32 u64 usize);

fn number(value: &Value) -> Result<f64, String> {
    value.as_number().ok_or_else(|| mismatch("a number", value))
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
    [] f32, Dynamic, "float", |value| number(value).map(|it| it as f32), |it| Ok(f64::from(it).into());
    [] bool, bool, "bool", |value| value.as_bool().ok_or_else(|| mismatch("a bool", value)), |it| Ok(it.into());
    [] char, char, "char", |value| letter(value), |it| Ok(it.into());
    [] String, ImmutableString, "string",
        |value| text(value).map(|text| text.as_str().to_owned()), |it| Ok(it.into());
    [] Map, Map, "map",
        |value| value.as_map().map(|map| map.to_dynamic()).ok_or_else(|| mismatch("a map", value)),
        |it| Ok(Dynamic::from_map(it).into());
    [] Dynamic, Dynamic, "?", |value| Ok(value.to_dynamic()), |it| Ok(it.into());
    [T: Clone + Send + Sync + 'static] Opaque<T>, T, short_name::<T>(),
        |value| opaque(value).map(Opaque), |it| Ok(Value::foreign(it.0));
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
    fn read(value: &Value) -> Result<Self, String> {
        (!value.is_unit()).then(|| T::read(value)).transpose()
    }
}

impl<T: DeserializeOwned + 'static> Owned for Data<T> {
    fn script_type() -> (TypeId, &'static str) {
        (TypeId::of::<Dynamic>(), "?")
    }
    fn read(value: &Value) -> Result<Self, String> {
        from_script(value, Spare::Refused).map(Data).map_err(|why| format!("does not fit: {why}"))
    }
}

impl<T: Owned> sealed::Param for T {
    type Held = T;
    type Lent<'a> = T;
    fn script_type() -> (TypeId, &'static str) {
        <T as Owned>::script_type()
    }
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
    [T: Serialize] Data<T>, "?", |data| to_script(&data.0);
    [T: sealed::Return] Vec<T>, "array",
        |items| items.into_iter().map(T::give).collect::<Result<_, _>>().map(Value::Array);
    [T: sealed::Return] Option<T>, "?", |value| value.map_or(Ok(Value::Unit), T::give);
    [T: sealed::Return, E: Display] Result<T, E>, T::script_name(),
        |result| result.map_err(|error| error.to_string())?.give();
}

macro_rules! callable {
    ($($param:ident $held:ident $index:tt),*) => {
        callable!(@one [] Pure, [], |_context| (), [], $($param $held $index),*);
        callable!(@one [H] WithHost<H>, [&mut H,], |context| (host, _packs), [typed(host),], $($param $held $index),*);
        callable!(
            @one [H] WithPacks<H>, [&mut H, Packs<'_, H>,], |context| (host, packs), [typed(host), packs.cast(),],
            $($param $held $index),*
        );
        impl<F: Callable<(Pure, R, $($param),*)>, R, $($param),*> PureFunction<(Pure, R, $($param),*)> for F {}
        impl<F, H, R, $($param),*> HostFunction<H, (WithHost<H>, R, $($param),*)> for F
        where F: Callable<(WithHost<H>, R, $($param),*)> {}
        impl<F, H, R, $($param),*> HostFunction<H, (WithPacks<H>, R, $($param),*)> for F
        where F: Callable<(WithPacks<H>, R, $($param),*)> {}
    };
    (
        @one [$($host:ident)?] $marker:ty, [$($leading:ty,)*], |$context:ident| ($($unpacked:pat),*), [$($passed:expr,)*],
        $($param:ident $held:ident $index:tt),*
    ) => {
        // The first bound lets the parameters' types be inferred, and the second lets them borrow.
        impl<F, $($host: 'static,)? R: sealed::Return, $($param: sealed::Param),*> Callable<($marker, R, $($param),*)> for F
        where
            F: Fn($($leading,)* $($param),*) -> R + Fn($($leading,)* $($param::Lent<'_>),*) -> R + Send + Sync + 'static,
        {
            fn signature() -> (Vec<(TypeId, &'static str)>, &'static str) {
                (vec![$($param::script_type()),*], R::script_name())
            }

            #[allow(unused_variables, clippy::too_many_arguments, reason = "one body serves every arity")]
            fn invoke(&self, $context: Context, arguments: &[Value]) -> Result<Value, String> {
                fn pick<$($host,)? R, $($param,)* F: Fn($($leading,)* $($param),*) -> R>(
                    function: F,
                ) -> impl Fn($($leading,)* $($param),*) -> R {
                    function
                }
                $(let mut $held = Some($param::hold(&arguments[$index]).map_err(|why| format!("argument {} {why}", $index + 1))?);)*
                callable!(@unpack $context $($unpacked),*);
                pick::<$($host,)? R, $($param::Lent<'_>,)* _>(self)($($passed,)* $($param::lend(&mut $held)),*).give()
            }
        }
    };
    (@unpack $context:ident) => {};
    (@unpack $context:ident $host:pat, $packs:pat) => {
        let ($host, $packs) = $context.ok_or("no host is running")?;
    };
}

callable!();
callable!(A a 0);
callable!(A a 0, B b 1);
callable!(A a 0, B b 1, C c 2);
callable!(A a 0, B b 1, C c 2, D d 3);
callable!(A a 0, B b 1, C c 2, D d 3, E e 4);
callable!(A a 0, B b 1, C c 2, D d 3, E e 4, G g 5);
callable!(A a 0, B b 1, C c 2, D d 3, E e 4, G g 5, I i 6);
callable!(A a 0, B b 1, C c 2, D d 3, E e 4, G g 5, I i 6, J j 7);
