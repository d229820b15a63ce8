//! Finds out which maps have keys that stand for numbers or bools.
//!
//! A script's keys are strings. Serde mostly says when it wants a number, but not under `flatten`,
//! `tag` or `untagged`, where it reads ahead. There, each way of reading the keys has to be tried.

use rekindle_sorted::{Order, SortedMap};
use rekindle_vm::Value;

use super::read::Misfit;

/// With more fields in question than this, they are tried all together and one by one.
const MOST_COMBINED: usize = 5;
const MOST_GUESSES: usize = 32;

/// The number or the bool that a key spells.
pub(super) fn typed(key: &str) -> Option<Value> {
    key.parse().map(Value::Int).or_else(|_| key.parse::<bool>().map(Value::from)).ok()
}

/// Each guess is the sorted addresses of the maps whose keys are read as numbers. Maps in the same
/// field have the same type, so they go together.
pub(super) fn guesses(value: &Value) -> Vec<Vec<usize>> {
    let mut by_field = SortedMap::new();
    collect(value, "", &mut by_field);
    let fields = Vec::from_iter(by_field.into_values());
    let guess = |is_in: &dyn Fn(usize) -> bool| {
        let mut maps = Vec::from_iter((0..fields.len()).filter(|at| is_in(*at)).flat_map(|at| &fields[at]).copied());
        maps.order();
        maps
    };
    if fields.len() <= MOST_COMBINED {
        return (1..1_usize << fields.len()).rev().map(|bits| guess(&|at| bits >> at & 1 == 1)).collect();
    }
    let singles = (0..fields.len()).flat_map(|one| [guess(&|at| at != one), guess(&|at| at == one)]);
    [guess(&|_| true)].into_iter().chain(singles).take(MOST_GUESSES).collect()
}

/// When no guess fits: the one whose error is about something other than the keys.
pub(super) fn likeliest(guesses: &[Vec<usize>], error_of: impl Fn(&[usize]) -> Option<Misfit>) -> &[usize] {
    let wants_a_number = |misfit: Misfit| {
        misfit
            .0
            .rsplit_once(", not ")
            .is_some_and(|(_, found)| found.starts_with('"') && typed(found.trim_matches('"')).is_some())
    };
    match guesses.first() {
        Some(all) if error_of(&[]).is_some_and(wants_a_number) => all,
        _ => &[],
    }
}

fn collect(value: &Value, field: &str, by_field: &mut SortedMap<String, Vec<usize>>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect(item, field, by_field)),
        Value::Map(map) => {
            if map.names().any(|name| typed(name).is_some()) {
                by_field.entry(field.to_owned()).or_default().push(map.address());
            }
            for (key, item) in map.iter().filter(|(_, item)| item.depth() > 0) {
                let name = if typed(key.text()).is_some() { "" } else { key.text() };
                collect(item, &format!("{field}.{name}"), by_field);
            }
        }
        _ => {}
    }
}
