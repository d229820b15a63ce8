//! Makes a closure of each arity a function that scripts can call.

use rekindle_vm::Value;

use super::signature::sealed::{
    self, Callable, Context, Parameter, Pure, ReadsHost, ReadsHostWithPacks, WithHost, WithPacks,
};
use super::{HostFunction, Packs, PureFunction, typed};

#[cold]
fn wrong_argument(index: usize, why: &str) -> String {
    format!("argument {} {why}", index + 1)
}

macro_rules! callable {
    ($($param:ident $held:ident $index:tt),*) => {
        callable!(@one false false [] Pure, [], |context| (), [], $($param $held $index),*);
        callable!(@one false true [H] WithHost<H>, [&mut H,], |context| (host, _packs), [typed(host),], $($param $held $index),*);
        callable!(
            @one true true [H] WithPacks<H>, [&mut H, Packs<'_, H>,], |context| (host, packs), [typed(host), packs.cast(),],
            $($param $held $index),*
        );
        callable!(@one false false [H] ReadsHost<H>, [&H,], |context| (host, _packs), [typed::<H>(host),], $($param $held $index),*);
        callable!(
            @one true false [H] ReadsHostWithPacks<H>, [&H, Packs<'_, H>,], |context| (host, packs), [typed::<H>(host), packs.cast(),],
            $($param $held $index),*
        );
        impl<F, H, R, $($param),*> HostFunction<H, (ReadsHost<H>, R, $($param),*)> for F
        where F: Callable<(ReadsHost<H>, R, $($param),*)> {}
        impl<F, H, R, $($param),*> HostFunction<H, (ReadsHostWithPacks<H>, R, $($param),*)> for F
        where F: Callable<(ReadsHostWithPacks<H>, R, $($param),*)> {}
        impl<F: Callable<(Pure, R, $($param),*)>, R, $($param),*> PureFunction<(Pure, R, $($param),*)> for F {}
        impl<F, H, R, $($param),*> HostFunction<H, (WithHost<H>, R, $($param),*)> for F
        where F: Callable<(WithHost<H>, R, $($param),*)> {}
        impl<F, H, R, $($param),*> HostFunction<H, (WithPacks<H>, R, $($param),*)> for F
        where F: Callable<(WithPacks<H>, R, $($param),*)> {}
    };
    (
        @one $takes_packs:literal $changes_host:literal [$($host:ident)?] $marker:ty, [$($leading:ty,)*], |$context:ident| ($($unpacked:pat),*), [$($passed:expr,)*],
        $($param:ident $held:ident $index:tt),*
    ) => {
        // The first bound lets the parameters' types be inferred, and the second lets them borrow.
        impl<F, $($host: 'static,)? R: sealed::Return, $($param: sealed::Param),*> Callable<($marker, R, $($param),*)> for F
        where
            F: Fn($($leading,)* $($param),*) -> R + Fn($($leading,)* $($param::Lent<'_>),*) -> R + Send + Sync + 'static,
        {
            const TAKES_PACKS: bool = $takes_packs;
            const CHANGES_HOST: bool = $changes_host;

            fn signature() -> (Vec<Parameter>, String) {
                (vec![$(Parameter::of::<$param>()),*], R::script_name())
            }

            #[allow(unused_variables, clippy::too_many_arguments, reason = "one body serves every arity")]
            #[inline]
            fn invoke(&self, $context: &mut Context) -> Result<Value, String> {
                fn pick<$($host,)? R, $($param,)* F: Fn($($leading,)* $($param),*) -> R>(
                    function: F,
                ) -> impl Fn($($leading,)* $($param),*) -> R {
                    function
                }
                $(let mut $held = Some($param::hold(&$context.arguments[$index]).map_err(|why| wrong_argument($index, &why))?);)*
                $context.has_begun = true;
                callable!(@unpack $context $($unpacked),*);
                pick::<$($host,)? R, $($param::Lent<'_>,)* _>(self)($($passed,)* $($param::lend(&mut $held)),*).give()
            }
        }
    };
    (@unpack $context:ident) => {};
    (@unpack $context:ident $host:pat, $packs:pat) => {
        let ($host, $packs) = (&mut *$context.host, $context.packs.ok_or("no host is running")?);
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
