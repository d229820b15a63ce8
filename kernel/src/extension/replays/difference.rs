//! A store's key or a field of the host's that two plays leave differently.

use std::fmt;

use rekindle_sorted::{SortedMap, SortedSet};
use rekindle_vm::Value;
use serde::Serialize;

use crate::recording::{LONGEST_TEXT, host_field, seen, store_key};
use crate::runtime::Runtime;

/// Of a value in a message, in characters.
const SHOWN: usize = 100;
/// So many of those come before the first that differs.
const SHOWN_BEFORE: usize = 30;
const MOST_LISTED: usize = 200;
pub(super) const ABSENT: &str = "absent";

/// One value, as two plays have it. `Display` gives a line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// `store/<pack>/<key>` or `host/<field>`.
    pub name: String,
    /// In the earlier play: as it would be written, or `absent`. `None` if a recording does not say.
    pub was: Option<String>,
    /// Likewise, on today's code.
    pub is: String,
}

impl Difference {
    /// A line for each, each after a line break.
    pub fn list(differences: &[Self]) -> String {
        let lines = differences.iter().take(MOST_LISTED).map(|difference| format!("\n  {difference}"));
        let rest = differences.len().checked_sub(MOST_LISTED + 1).map(|more| format!("\n  and {} more", more + 1));
        lines.chain(rest).collect()
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, was, is } = self;
        let alike = was.iter().flat_map(|was| was.chars().zip(is.chars())).take_while(|(one, other)| one == other);
        let skipped =
            Some(alike.count()).filter(|alike| *alike > SHOWN - SHOWN_BEFORE).map_or(0, |it| it - SHOWN_BEFORE);
        let shown = |text: &str| {
            let (before, after) =
                (if skipped > 0 { "…" } else { "" }, text.chars().nth(skipped + SHOWN).map_or("", |_| "…"));
            format!("{before}{}{after}", String::from_iter(text.chars().skip(skipped).take(SHOWN)))
        };
        let line = format!("{name} was {}, and is {}", was.as_deref().map_or("another value".into(), shown), shown(is));
        // A key, or a stranger's file, must not start a line of its own.
        f.write_str(&line.replace('\n', "\\n"))
    }
}

/// The stores' values and the host's saved fields at one moment.
pub(super) struct SavedGame(SortedMap<String, Held>);

enum Held {
    Stored(Value),
    Field(u64, String),
}

impl SavedGame {
    pub fn of(runtime: &Runtime) -> Self {
        let mut all = SortedMap::new();
        for (pack, store) in runtime.state.borrow().stores() {
            all.extend(store.data().iter().map(|(key, it)| (store_key(pack, key), Held::Stored(it.to_script()))));
        }
        runtime
            .visit_host_fields(&mut |field, hash, text| drop(all.insert(host_field(field), Held::Field(hash, text()))));
        Self(all)
    }

    /// By name.
    pub fn differences_from(&self, earlier: &Self) -> Vec<Difference> {
        let text = |held: Option<&Held>| match held {
            Some(Held::Stored(value)) => value.render(LONGEST_TEXT),
            Some(Held::Field(_, text)) => text.clone(),
            None => ABSENT.to_owned(),
        };
        let difference = |name: &String| match (earlier.0.get(name), self.0.get(name)) {
            (Some(Held::Stored(was)), Some(Held::Stored(is))) if seen(Some(was)) == seen(Some(is)) => None,
            (Some(Held::Field(was, _)), Some(Held::Field(is, _))) if was == is => None,
            (was, is) => Some(Difference { name: name.clone(), was: Some(text(was)), is: text(is) }),
        };
        let names = SortedSet::from_iter(self.0.keys().chain(earlier.0.keys()));
        names.into_iter().filter_map(difference).collect()
    }
}
