//! The calls that are under way, and their cancellation.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::client::POLL;

pub(super) const CANCELLED: &str = "the call was cancelled";

/// A frozen host never ends a call, and must not hold up the others, or the server's end.
const LONGEST_WIND_UP: Duration = Duration::from_secs(5);

/// One call of a tool. It is under way until this is dropped.
pub(super) struct ToolCall {
    /// Of its request.
    id: Value,
    is_cancelled: AtomicBool,
}

#[derive(Default)]
pub(super) struct ToolCalls(Mutex<Vec<Weak<ToolCall>>>);

impl ToolCall {
    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }
}

impl ToolCalls {
    pub fn begin(&self, id: Value) -> Arc<ToolCall> {
        let call = Arc::new(ToolCall { id, is_cancelled: false.into() });
        let mut calls = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        calls.retain(|call| call.strong_count() > 0);
        calls.push(Arc::downgrade(&call));
        call
    }

    /// Waits until the cancelled calls have tidied up, or until the `waiting` one is cancelled itself.
    pub fn wait_for_the_cancelled(&self, waiting: Option<&ToolCall>) {
        wait_while(|| {
            self.under_way().iter().any(|call| call.is_cancelled()) && !waiting.is_some_and(ToolCall::is_cancelled)
        });
    }

    pub fn cancel(&self, id: &Value) {
        for call in self.under_way().iter().filter(|call| call.id == *id) {
            call.is_cancelled.store(true, Relaxed);
        }
    }

    /// A client may close the input and still read the answers, so calls get a while before they are cancelled.
    pub fn wind_up(&self) {
        wait_while(|| !self.under_way().is_empty());
        for call in self.under_way() {
            call.is_cancelled.store(true, Relaxed);
        }
        self.wait_for_the_cancelled(None);
    }

    fn under_way(&self) -> Vec<Arc<ToolCall>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).iter().filter_map(Weak::upgrade).collect()
    }
}

fn wait_while(holds: impl Fn() -> bool) {
    let began = Instant::now();
    while holds() && began.elapsed() < LONGEST_WIND_UP {
        std::thread::sleep(POLL);
    }
}
