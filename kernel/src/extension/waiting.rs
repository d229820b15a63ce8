//! Shows what waits in a world: its tasks, and its scheduled events.

use std::time::Duration;

use rekindle_sorted::Order;
use rhai::{Dynamic, Map};

use super::Backstage;
use crate::Place;
use crate::pack::PackId;
use crate::runtime::Runtime;
use crate::state::State;
use crate::store::Store;

/// A task of the open world.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TaskInfo {
    /// Whose it is.
    pub pack: String,
    /// As it was started.
    pub key: String,
    /// Of its wait. `None` while a pack that it needs is absent.
    pub place: Option<Place>,
    /// Innermost first: each function, with its `file:line`.
    pub calls: Vec<(String, String)>,
    /// Until its time is up, if it has one.
    pub time_left: Option<Duration>,
    /// Those that it waits for.
    pub events: Vec<String>,
    /// By name.
    pub variables: Map,
}

/// An event that is saved with the open world.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ScheduledInfo {
    /// The pack that scheduled it.
    pub pack: String,
    /// Its name.
    pub event: String,
    /// The key that it was given, if any.
    pub key: Option<String>,
    /// Until it is due.
    pub time_left: Duration,
    /// What its handlers will get.
    pub payload: Dynamic,
}

impl Backstage<'_> {
    /// The open world's tasks, by pack and key.
    pub fn tasks(self) -> Vec<TaskInfo> {
        let state = self.0.state.borrow();
        let (now, mut all) = (state.clock().world_now, Vec::new());
        for (pack, store) in stores_in_use(self.0, &state) {
            all.extend(store.tasks().iter().map(|(key, task)| TaskInfo {
                pack: pack.to_string(),
                key: key.to_string(),
                place: task.paused.as_ref().filter(|_| task.is_ready).and_then(|paused| paused.place()),
                calls: task.paused.as_ref().map(|paused| paused.backtrace()).unwrap_or_default(),
                time_left: task.wait.until.map(|until| until.saturating_sub(now)),
                events: task.wait.awaited.events().iter().map(ToString::to_string).collect(),
                variables: task.paused.as_ref().map(|paused| paused.variables().to_dynamic()).unwrap_or_default(),
            }));
        }
        all
    }

    /// The open world's scheduled events, in the order in which they come due.
    pub fn scheduled(self) -> Vec<ScheduledInfo> {
        let state = self.0.state.borrow();
        let (now, mut all) = (state.clock().world_now, Vec::new());
        for (pack, store) in stores_in_use(self.0, &state) {
            all.extend(store.scheduled().iter().map(|(slot, booking)| ScheduledInfo {
                pack: pack.to_string(),
                event: booking.event.clone(),
                key: booking.key.clone(),
                time_left: slot.at.saturating_sub(now),
                payload: booking.payload.to_script().into_dynamic(),
            }));
        }
        all.order_by_key(|scheduled| scheduled.time_left);
        all
    }
}

/// Without those that another pack has taken over a copy of.
fn stores_in_use<'a>(runtime: &Runtime, state: &'a State) -> impl Iterator<Item = (&'a PackId, &'a Store)> + use<'a> {
    let generation = runtime.generation();
    state.stores().into_iter().filter(move |(pack, _)| !pack.is_empty() && generation.heir_of(pack).is_none())
}
