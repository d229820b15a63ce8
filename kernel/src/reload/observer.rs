//! Named claims on the running code, which hold reloads back.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use dashmap::DashMap;
use rekindle_sorted::Order;

use crate::{ObserverStatus, platform};

/// A claim on the running code. While it lives, a reload is refused by name and remembered; it
/// follows by itself when the last observer has ended. It may be dropped on any thread.
#[must_use = "the claim ends when this is dropped"]
pub struct Observer {
    id: u64,
    table: Arc<DashMap<u64, Claim>>,
}

struct Claim {
    holder: String,
    name: String,
    since: Duration,
    longest: Duration,
    expected: Duration,
}

#[derive(Default)]
pub(crate) struct Observers {
    table: Arc<DashMap<u64, Claim>>,
    taken: AtomicU64,
}

impl Observer {
    /// How long an observer may live unless it says otherwise.
    pub const DEADLINE: Duration = Duration::from_secs(180);

    /// Whether it still holds reloads back: its deadline has not passed, and none was forced.
    pub fn is_alive(&self) -> bool {
        self.table.get(&self.id).is_some_and(|claim| platform::now() - claim.since < claim.longest)
    }

    /// Says how soon it will end, for messages. The deadline stays.
    pub fn expect_end_within(&self, time: Duration) {
        if let Some(mut claim) = self.table.get_mut(&self.id) {
            claim.expected = time;
        }
    }
}

impl Drop for Observer {
    fn drop(&mut self) {
        self.table.remove(&self.id);
    }
}

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Observer").field(&self.table.get(&self.id).map(|claim| claim.name.clone())).finish()
    }
}

impl Observers {
    pub fn take(&self, holder: &str, name: &str, longest: Duration) -> Observer {
        let id = self.taken.fetch_add(1, Relaxed);
        let (holder, name) = (holder.to_owned(), name.to_owned());
        self.table.insert(id, Claim { holder, name, since: platform::now(), longest, expected: longest });
        Observer { id, table: self.table.clone() }
    }

    /// Oldest first.
    pub fn alive(&self) -> Vec<ObserverStatus> {
        let status = |id: u64, claim: &Claim| {
            let age = platform::now() - claim.since;
            let remaining = claim.longest.checked_sub(age).filter(|left| !left.is_zero())?.min(claim.expected);
            Some((id, ObserverStatus { holder: claim.holder.clone(), name: claim.name.clone(), age, remaining }))
        };
        let mut alive: Vec<_> = self.table.iter().filter_map(|entry| status(*entry.key(), entry.value())).collect();
        alive.order_by_key(|(id, _)| *id);
        alive.into_iter().map(|(_, status)| status).collect()
    }

    pub fn put_off_deadlines(&self, by: Duration) {
        self.table.iter_mut().for_each(|mut claim| claim.longest = claim.longest.saturating_add(by));
    }

    pub fn cancel_all(&self) {
        self.table.clear();
    }
}
