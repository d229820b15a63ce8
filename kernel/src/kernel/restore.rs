//! The closure that gives a host its saved state, which may refuse it.

use std::fmt::Display;

/// A closure `|host: &mut H, saved: Option<S>|` for [`Builder::versioned_state`](crate::Builder::versioned_state).
/// It returns `()`, or a `Result<(), E>` whose error refuses the state.
///
/// ```
/// let restore = |gold: &mut i64, saved: Option<i64>| match saved.unwrap_or(20) {
///     ..0 => Err("the gold is negative"),
///     saved => Ok(*gold = saved),
/// };
/// rekindle::Kernel::<i64>::in_memory().saved_state(|gold| *gold, restore);
/// ```
// A type parameter for the result would have to be named by hosts that write `saved_state::<S>`.
pub trait Restore<H, S>: Fn(&mut H, Option<S>) -> <Self as Restore<H, S>>::Verdict + Send + Sync + 'static {
    /// `()` or `Result<(), E>`.
    type Verdict: Verdict;
}

impl<H, S, V: Verdict, F: Fn(&mut H, Option<S>) -> V + Send + Sync + 'static> Restore<H, S> for F {
    type Verdict = V;
}

pub trait Verdict {
    fn into_result(self) -> Result<(), String>;
}

impl Verdict for () {
    fn into_result(self) -> Result<(), String> {
        Ok(())
    }
}

impl<E: Display> Verdict for Result<(), E> {
    fn into_result(self) -> Result<(), String> {
        self.map_err(|why| why.to_string())
    }
}
