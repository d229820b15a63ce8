//! Copying the game and putting it back, for rollback and for undo.

use std::any::Any;

use super::{Builder, Kernel};
use crate::host::{typed, typed_ref};
use crate::{Error, Snapshot};

impl<H: 'static> Builder<H> {
    /// The host's part of a [`Snapshot`], and of what `atomically`, `pack.init` and live tests put back.
    /// It needs no serde, and may hold more than is saved, such as what is on the screen.
    ///
    /// Without it, the pair that was given to [`versioned_state`](Self::versioned_state) serves. `take` is
    /// called for each snapshot, and for each `atomically`.
    pub fn snapshot_state<S: Send + 'static>(
        mut self,
        take: impl Fn(&H) -> S + Send + Sync + 'static,
        restore: impl Fn(&mut H, &S) + Send + Sync + 'static,
    ) -> Self {
        let restore = std::sync::Arc::new(restore);
        let earlier = self.setup.callbacks.snapshot_state.replace(Box::new(move |host: &dyn Any| {
            let (copy, restore) = (take(typed_ref(host)), restore.clone());
            Box::new(move |host| {
                restore(typed(host), &copy);
                Ok(())
            })
        }));
        if earlier.is_some() {
            self.mistake("the host's part of a snapshot is declared twice: take one value that holds both".into());
        }
        self
    }
}

/// Snapshots.
impl<H: 'static> Kernel<H> {
    /// Holds the game as it is: the stores, scheduled events and tasks, the clock, the dice, the packs'
    /// variables, timers and subscriptions, which handlers are switched off, and the host's state.
    ///
    /// It costs what has changed since the last one, and a copy of the host's state. Only the first
    /// one after a reload or in a new world looks at everything.
    ///
    /// ```
    /// # use std::time::Duration;
    /// let files = [("pack.ron", r#"(id: "mine", version: "1.0.0")"#), ("main.rhai", "every(1, || pay(random::int(1, 6)));")];
    /// let mut kernel = rekindle::Kernel::<i64>::in_memory()
    ///     .function("pay", |gold: &mut i64, amount: i64| *gold += amount)
    ///     .snapshot_state(|gold| *gold, |gold, then| *gold = *then)
    ///     .pack("mine", files)
    ///     .build()?;
    /// let mut gold = 0;
    /// let start = kernel.snapshot(&gold);
    /// kernel.update(&mut gold, Duration::from_secs(10));
    /// let first_time = gold;
    ///
    /// kernel.restore(&mut gold, &start)?;
    /// assert_eq!(gold, 0);
    /// kernel.update(&mut gold, Duration::from_secs(10));
    /// assert_eq!(gold, first_time);
    /// # Ok::<(), rekindle::Error>(())
    /// ```
    pub fn snapshot(&mut self, host: &H) -> Snapshot {
        self.runtime.snapshot(host)
    }

    /// Makes the game what it was, any number of times and in any order. The same calls then give the
    /// same game, and the next commit saves it. No event is raised, and nothing is announced again.
    ///
    /// If packs have been reloaded since, it is as if that had happened just then: they start afresh,
    /// their steps migrate, and their tasks find their places.
    ///
    /// # Errors
    /// [`Error::ForeignSnapshot`]. Nothing has changed then.
    pub fn restore(&mut self, host: &mut H, snapshot: &Snapshot) -> Result<(), Error> {
        self.runtime.enter(host, || self.runtime.restore(snapshot))
    }
}
