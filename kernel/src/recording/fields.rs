//! Follows what a replay compares: each key of the stores, and each field of the host's saved state.
//!
//! Variables, timers and places in the code are left out, so that an edit which changes no result is no difference.

use std::sync::Arc;

use foldhash::HashMap;
use rekindle_vm::{Digest, Value};

use super::Seen;
use crate::pack::PackId;
use crate::runtime::Runtime;
use crate::store::HostTypes;

/// Of a value, in bytes.
pub(crate) const LONGEST_TEXT: usize = 16 << 10;

pub(crate) fn store_key(pack: &str, key: &str) -> String {
    format!("store/{pack}/{key}")
}

pub(crate) fn host_field(field: &str) -> String {
    format!("host/{field}")
}

/// They are numbered in the order in which they have come up. A runtime can have only one of these at a time.
#[derive(Default)]
pub(crate) struct Fields {
    all: Vec<Field>,
    of_stores: HashMap<(PackId, Arc<str>), usize>,
    of_the_host: Vec<(&'static str, usize)>,
    opening: Option<u64>,
    changed: Vec<usize>,
}

struct Field {
    source: Source,
    seen: Seen,
}

enum Source {
    Store(PackId, Arc<str>),
    Host(&'static str),
}

fn shortened(hash: u64) -> Seen {
    Seen::Hash((Digest::mix(0, hash) as u32).to_le_bytes())
}

pub(crate) fn seen(value: Option<&Value>) -> Seen {
    match value {
        None => Seen::Absent,
        Some(Value::Int(number)) => Seen::Int(*number),
        // Processors differ in the bits that they give a NaN, which a digest knows.
        Some(Value::Float(number)) if !number.get().is_nan() => Seen::Float(number.get().to_le_bytes()),
        Some(value) => {
            let mut digest = Digest::of_data(&HostTypes::saved_text_of);
            digest.value(value);
            shortened(digest.finish())
        }
    }
}

fn with_stored<T>(runtime: &Runtime, pack: &str, key: &str, look: impl FnOnce(Option<&Value>) -> T) -> T {
    look(runtime.state.borrow().store(pack).and_then(|store| store.data().get(key)).map(|it| it.as_script()))
}

impl Fields {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn name(&self, number: usize) -> String {
        match &self.all[number].source {
            Source::Store(pack, key) => store_key(pack, key),
            Source::Host(field) => host_field(field),
        }
    }

    pub fn is_the_hosts(&self, number: usize) -> bool {
        matches!(self.all[number].source, Source::Host(_))
    }

    /// As of the last look.
    pub fn seen(&self, number: usize) -> Seen {
        self.all[number].seen
    }

    /// `None` if it is absent, or has changed since the last look.
    pub fn text(&self, runtime: &Runtime, number: usize) -> Option<String> {
        let Field { source, seen: last } = &self.all[number];
        match source {
            Source::Store(pack, key) => with_stored(runtime, pack, key, |value| {
                Some(value.filter(|_| seen(value) == *last)?.render(LONGEST_TEXT))
            }),
            Source::Host(wanted) => {
                let mut found = None;
                runtime.visit_host_fields(&mut |field, hash, text| {
                    if field == *wanted && shortened(hash) == *last {
                        found = Some(text());
                    }
                });
                found.map(|text| text[..text.floor_char_boundary(LONGEST_TEXT)].to_owned())
            }
        }
    }

    /// Finds those that have [changed](Self::changed) since the last look. Without a world, none do.
    pub fn look(&mut self, runtime: &Runtime) {
        self.changed.clear();
        let opening = runtime.worlds.borrow().opening();
        let mut keys = runtime.state.borrow_mut().take_written_keys();
        if opening.is_none() {
            return;
        }
        if std::mem::replace(&mut self.opening, opening) != opening {
            keys.extend(self.of_stores.keys().cloned());
            for (pack, store) in runtime.state.borrow().stores() {
                keys.extend(store.data().keys("").map(|key| (pack.clone(), key.clone())));
            }
        }
        keys.sort_unstable();
        for (pack, key) in keys {
            let (now, next) = (with_stored(runtime, &pack, &key, seen), self.all.len());
            let number = *self.of_stores.entry((pack.clone(), key.clone())).or_insert(next);
            self.note(number, || Source::Store(pack, key), now);
        }
        self.look_at_the_host(runtime);
    }

    fn look_at_the_host(&mut self, runtime: &Runtime) {
        // Those that are met are moved to the front, so the rest are the ones that serde has skipped.
        let mut met = 0;
        runtime.visit_host_fields(&mut |field, hash, _| {
            let known = self.of_the_host[met..].iter().position(|(known, _)| *known == field).map(|it| it + met);
            let index = known.unwrap_or_else(|| {
                self.of_the_host.push((field, self.all.len()));
                self.of_the_host.len() - 1
            });
            self.of_the_host.swap(met, index);
            self.note(self.of_the_host[met].1, || Source::Host(field), shortened(hash));
            met += 1;
        });
        for index in met..self.of_the_host.len() {
            let (field, number) = self.of_the_host[index];
            self.note(number, || Source::Host(field), Seen::Absent);
        }
    }

    fn note(&mut self, number: usize, source: impl FnOnce() -> Source, now: Seen) {
        if number == self.all.len() {
            self.all.push(Field { source: source(), seen: Seen::Absent });
        }
        if std::mem::replace(&mut self.all[number].seen, now) != now {
            self.changed.push(number);
        }
    }

    /// At the last look.
    pub fn changed(&self) -> &[usize] {
        &self.changed
    }
}
