//! One pack's state in one world.

use std::sync::Arc;
use std::time::Duration;

use rhai::{Dynamic, Map};
use rpds::RedBlackTreeMapSync;

use super::Value;
use crate::budgets::size;

/// A clone shares its data, and is not affected by later changes.
#[derive(Clone, Default)]
pub(crate) struct Store {
    pub pack_version: String,
    /// 0 for a store that has never been opened.
    pub state_version: u32,
    pub initialised: bool,
    /// It has a file, or needs one even while it is empty.
    pub recorded: bool,
    /// Goes up with every change.
    pub revision: u64,
    pub(super) data: RedBlackTreeMapSync<String, Arc<Value>>,
    bytes: usize,
    /// By the world's time at which each is due, then in the order of scheduling.
    pub(super) scheduled: RedBlackTreeMapSync<(Duration, u64), Arc<Scheduled>>,
}

pub(crate) struct Scheduled {
    pub event: String,
    pub payload: Value,
}

impl Store {
    pub fn get(&self, key: &str) -> Option<Dynamic> {
        self.data.get(key).map(|value| value.to_script())
    }

    /// Refuses a value that could not be read back exactly, or that takes the store past `limit`.
    pub fn set(&mut self, key: &str, value: &Dynamic, limit: usize) -> Result<(), String> {
        let value = Value::of(value).map_err(|flaw| {
            let path = &flaw.path[..flaw.path.floor_char_boundary(120)];
            let help = "a store holds (), bools, numbers, characters, strings, blobs, and arrays and maps of those";
            format!("cannot store \"{key}\": `{key}{path}` {}\nhelp: {help}", flaw.why)
        })?;
        let replaced = self.data.get(key).map_or(0, |old| key.len() + old.size());
        if self.bytes - replaced + key.len() + value.size() > limit {
            let key = &key[..key.floor_char_boundary(120)];
            return Err(format!("cannot store \"{key}\": too large, as a pack's store may hold {}", size(limit)));
        }
        self.bytes -= replaced;
        self.insert(key.to_owned(), value);
        Ok(())
    }

    /// Adds a key that is absent, or whose old size has been taken off.
    pub(super) fn insert(&mut self, key: String, value: Value) {
        self.bytes += key.len() + value.size();
        self.data.insert_mut(key, Arc::new(value));
        self.revision += 1;
    }

    pub fn remove(&mut self, key: &str) -> Option<Dynamic> {
        let old = self.data.get(key)?.clone();
        self.bytes -= key.len() + old.size();
        self.data.remove_mut(key);
        self.revision += 1;
        Some(old.to_script())
    }

    /// In order.
    pub fn keys<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a String> {
        self.data.range(prefix.to_owned()..).map(|(key, _)| key).take_while(move |key| key.starts_with(prefix))
    }

    pub fn to_map(&self) -> Map {
        self.data.iter().map(|(key, value)| (key.into(), value.to_script())).collect()
    }

    /// A copy that holds `map` instead of this one's data.
    pub fn with_data(&self, map: &Map, limit: usize) -> Result<Self, String> {
        let mut store =
            Self { data: RedBlackTreeMapSync::new_sync(), bytes: 0, revision: self.revision + 1, ..self.clone() };
        store.bytes = store.scheduled.values().map(|event| event.payload.size()).sum();
        map.iter().try_for_each(|(key, value)| store.set(key, value, limit))?;
        Ok(store)
    }

    /// What a migration did to this store, in words.
    pub fn describe_change(&self, migrated: &Self) -> String {
        const NAMED: usize = 5;
        let gone = self.data.keys().filter(|key| !migrated.data.contains_key(*key)).take(NAMED + 1);
        let shown = |(index, key): (usize, &String)| match index {
            NAMED => "more".to_owned(),
            _ => format!("{:?}", &key[..key.floor_char_boundary(60)]),
        };
        let gone = Vec::from_iter(gone.enumerate().map(shown)).join(", ");
        let dropping = if gone.is_empty() { "" } else { ", dropping " };
        format!("from state version {} to {}{dropping}{gone}", self.state_version, migrated.state_version)
    }

    pub fn has_room_for(&self, event: &Scheduled, most: usize, limit: usize) -> bool {
        self.scheduled.size() < most && self.bytes + event.payload.size() <= limit
    }

    pub fn schedule(&mut self, due: Duration, event: Scheduled) {
        self.revision += 1;
        self.bytes += event.payload.size();
        self.scheduled.insert_mut((due, self.revision), Arc::new(event));
    }

    pub fn next_due(&self) -> Option<Duration> {
        self.scheduled.first().map(|((due, _), _)| *due)
    }

    pub fn take_next_scheduled(&mut self) -> Option<Arc<Scheduled>> {
        let (key, event) = self.scheduled.first().map(|(key, event)| (*key, event.clone()))?;
        self.scheduled.remove_mut(&key);
        self.bytes -= event.payload.size();
        self.revision += 1;
        Some(event)
    }

    pub fn needs_file(&self) -> bool {
        self.recorded || !self.data.is_empty() || !self.scheduled.is_empty()
    }
}
