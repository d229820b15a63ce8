//! The data files that a load has read, and which of them a key comes from.

use std::cell::Cell;
use std::sync::Arc;

use foldhash::HashMap;
use rekindle_vm::{Key, Map, Meter, Outcome, Site, Value};

use crate::source::SourceFile;

/// Two files often have the same key at the same position. So a key is known by the address of its
/// text, which no copy of a map changes.
#[derive(Default)]
pub(crate) struct DataFiles {
    /// By path. They keep those addresses in use.
    values: HashMap<String, Value>,
    /// Also by the address of each `id`'s value, which a script may put into a map of its own.
    keys: HashMap<usize, (Key, Arc<SourceFile>)>,
    /// Of `values`, which count against the memory budget whether or not the script keeps them.
    bytes: Cell<usize>,
}

fn address(text: &str) -> usize {
    text.as_ptr().addr()
}

impl DataFiles {
    pub fn read(&mut self, file: &Arc<SourceFile>, meter: &Meter) -> Outcome {
        if let Some(known) = self.values.get(file.path()) {
            return Ok(known.clone());
        }
        let value = crate::data::read_metered(file, meter, &self.bytes)?;
        self.note_keys(&value, file);
        self.values.insert(file.path().to_owned(), value.clone());
        Ok(value)
    }

    fn note_keys(&mut self, value: &Value, file: &Arc<SourceFile>) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.note_keys(item, file)),
            Value::Map(map) => {
                for (key, item) in map.keys().in_order_of_arrival().iter().zip(map.values()) {
                    let id = item.as_text().filter(|_| key.text() == "id");
                    for text in id.into_iter().chain([key.text()]).filter(|_| !key.written_at.is_none()) {
                        self.keys.insert(address(text), (key.clone(), file.clone()));
                    }
                    self.note_keys(item, file);
                }
            }
            _ => {}
        }
    }

    /// Where `key` is written, if that is in one of them.
    pub fn site_of(&self, key: &Key) -> Option<Site> {
        self.keys.get(&address(key.text())).map(|(key, file)| Site(file.clone(), key.written_at))
    }

    /// The key that stands for a definition or a patch, if that comes from one of them: that of its id,
    /// or else its first, provided that the script has added no more than an id and handlers.
    pub fn origin_of(&self, fields: &Map) -> Option<Key> {
        if self.keys.is_empty() {
            return None;
        }
        let known = |text: &str| self.keys.get(&address(text)).map(|(key, _)| key.clone());
        let of_the_id = fields.get("id").and_then(|id| known(id.as_text()?));
        of_the_id.or_else(|| {
            let entries = fields.keys().in_order_of_arrival().iter().zip(fields.values());
            let data = entries.filter(|(key, value)| key.text() != "id" && !matches!(value, Value::Closure(_)));
            data.map(|(key, _)| known(key.text())).collect::<Option<Vec<_>>>()?.into_iter().next()
        })
    }
}
