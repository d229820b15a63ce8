//! A pack that `replaces` an earlier id starts from that id's saved state.

use std::cmp::Reverse;

use crate::Diagnostic;
use crate::pack::PackId;
use crate::reload::Pack;
use crate::store::{Store, World};

/// The latest of the stores of the pack's earlier ids. Each of those files stays as it is, for a player who goes
/// back to the earlier pack, so after two changes of id one of them is stale.
pub(super) fn inherited_store<'a>(
    pack: &'a Pack,
    world: &World,
    saved: impl Fn(&PackId) -> Result<Store, Box<Diagnostic>>,
) -> Result<Option<(&'a PackId, Store)>, Box<Diagnostic>> {
    if pack.manifest.replaces.is_empty() {
        return Ok(None);
    }
    let taken_over = |(earlier, mut store): (&'a PackId, Store)| {
        store.rename_events(|event| new_name_of(event, earlier, pack));
        (earlier, store)
    };
    let (last_played, mut found) = (world.record().packs, Vec::new());
    for earlier in &pack.manifest.replaces {
        let store = saved(earlier).map_err(|problem| problem.in_pack(pack.id()))?;
        if !store.needs_file() {
            continue;
        }
        if last_played.contains_key(&**earlier) {
            return Ok(Some(taken_over((earlier, store))));
        }
        found.push((earlier, store));
    }
    // A pack may start its versions again with its new id, but these two only ever grow.
    let progress = |store: &Store| (store.state_version(), store.heading.saved.task_turns);
    Ok(found.into_iter().min_by_key(|(_, store)| Reverse(progress(store))).map(taken_over))
}

/// What the pack now calls an event of its earlier id. `None` if it has kept the old name.
fn new_name_of(event: &str, earlier: &str, pack: &Pack) -> Option<String> {
    let name = event.strip_prefix(earlier)?.strip_prefix(':')?;
    let new = format!("{}:{name}", pack.id());
    let is_handled = |event: &str| !pack.registered.subscribers(event).is_empty();
    if is_handled(&new) || is_handled(event) {
        return Some(new).filter(|_| !is_handled(event));
    }
    // A task's event needs no handler, so only the scripts can tell which name they use.
    let is_written = |text: &str| pack.source.scripts.values().any(|it| it.text().is_ok_and(|all| all.contains(text)));
    let keeps_old_name = is_written(&format!("\"{event}\"")) || is_written(&format!("`{earlier}:"));
    Some(new).filter(|_| !keeps_old_name)
}
