//! A value that had a name in a RON file.

use rekindle_vm::{Array, DataReader, Map, Value};

/// `Mend(amount: 3)` is `#{ "$name": "Mend", amount: 3 }`, and `Pool("herbs")` is
/// `#{ "$name": "Pool", "$items": ["herbs"] }`. The name is an enum's variant, and means nothing for a struct.
#[derive(Clone, Copy)]
pub(crate) struct Named<'a> {
    pub name: &'a str,
    map: &'a Map,
}

impl<'a> Named<'a> {
    pub const NAME: &'static str = DataReader::NAME;
    pub const ITEMS: &'static str = DataReader::ITEMS;

    pub fn of(value: &'a Value) -> Option<Self> {
        let map = value.as_map()?;
        Some(Self { name: map.get(Self::NAME)?.as_text()?, map })
    }

    /// `None` if it has fields instead.
    pub fn items(self) -> Option<&'a Array> {
        match self.map.get(Self::ITEMS) {
            Some(Value::Array(items)) if self.map.len() == 2 => Some(items),
            _ => None,
        }
    }

    /// What stood between its brackets: fields, one value, or an array of several. With nothing there, it has no fields.
    pub fn content(self) -> Value {
        match self.items() {
            Some(items) if items.is_empty() => Map::new().into(),
            Some(items) if items.len() == 1 => items[0].clone(),
            Some(items) => Value::Array(items.clone()),
            None => {
                let mut fields = self.map.clone();
                fields.remove(Self::NAME);
                fields.into()
            }
        }
    }
}
