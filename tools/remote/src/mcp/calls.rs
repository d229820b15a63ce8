//! The calls that are under way, and their cancellation.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use crate::client::POLL;

pub(super) const CANCELLED: &str = "the call was cancelled";

/// A frozen host never ends what was cancelled, and must not hold up all other calls.
const LONGEST_WIND_UP: Duration = Duration::from_secs(5);

/// One call of a tool. It is under way until this is dropped.
pub(super) struct ToolCall {
    by_the_client: Box<dyn Fn() -> bool + Send + Sync>,
    client_has_left: AtomicBool,
}

#[derive(Default)]
pub(super) struct ToolCalls(Mutex<Vec<Weak<ToolCall>>>);

impl ToolCall {
    pub fn is_cancelled(&self) -> bool {
        self.client_has_left.load(Relaxed) || (self.by_the_client)()
    }
}

impl ToolCalls {
    pub fn begin(&self, is_cancelled: impl Fn() -> bool + Send + Sync + 'static) -> Arc<ToolCall> {
        let call = Arc::new(ToolCall { by_the_client: Box::new(is_cancelled), client_has_left: false.into() });
        let mut calls = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        calls.retain(|call| call.strong_count() > 0);
        calls.push(Arc::downgrade(&call));
        call
    }

    /// Waits until the cancelled calls have tidied up, or until the `waiting` one is cancelled itself.
    pub fn wait_for_the_cancelled(&self, waiting: Option<&ToolCall>) {
        let began = Instant::now();
        while self.under_way().iter().any(|call| call.is_cancelled())
            && !waiting.is_some_and(ToolCall::is_cancelled)
            && began.elapsed() < LONGEST_WIND_UP
        {
            std::thread::sleep(POLL);
        }
    }

    pub fn cancel_all(&self) {
        for call in self.under_way() {
            call.client_has_left.store(true, Relaxed);
        }
        self.wait_for_the_cancelled(None);
    }

    fn under_way(&self) -> Vec<Arc<ToolCall>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).iter().filter_map(Weak::upgrade).collect()
    }
}
