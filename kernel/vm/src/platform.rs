//! What the machine cannot find out for itself, and is handed.

use std::time::Duration;

use crate::Environment;

type UseEnvironment<'a> = &'a mut dyn FnMut(&dyn Environment);

/// The embedder's clock and native stack.
#[derive(Clone, Copy)]
pub struct Platform {
    /// The time since some fixed moment. It never goes back.
    pub now: fn() -> Duration,
    /// How many bytes of the native stack are left, if that is known.
    pub stack_left: fn() -> Option<usize>,
    /// Calls the function once, on a native stack of this many bytes.
    pub on_new_stack: fn(usize, &mut dyn FnMut()),
    /// Calls the function with the environment whose script is running, if there is one. Only an
    /// extension's functions need it: they are Rhai's, and so cannot be handed their environment.
    pub with_environment: fn(UseEnvironment),
}

impl Platform {
    /// For an embedder that has none of this. Its clock stands still, so that budgets count only steps,
    /// and the caller's own stack has to be deep enough.
    pub const BARE: Self = Self {
        now: || Duration::ZERO,
        stack_left: || Some(usize::MAX),
        on_new_stack: |_, run| run(),
        with_environment: |_| {},
    };

    #[inline(always)]
    pub(crate) fn has_stack(&self, needed: usize) -> bool {
        (self.stack_left)().is_some_and(|left| left >= needed)
    }

    /// Calls `run` with at least `needed` bytes of native stack, if need be on a new one of `size`.
    #[inline(always)]
    pub(crate) fn with_stack<T>(&self, needed: usize, size: usize, run: impl FnOnce() -> T) -> T {
        if self.has_stack(needed) { run() } else { self.with_new_stack(size, run) }
    }

    #[cold]
    #[inline(never)]
    fn with_new_stack<T>(&self, size: usize, run: impl FnOnce() -> T) -> T {
        let (mut run, mut result) = (Some(run), None);
        (self.on_new_stack)(size, &mut || result = run.take().map(|run| run()));
        result.expect("the platform calls the function")
    }
}
