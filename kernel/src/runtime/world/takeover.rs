//! A pack that `replaces` an earlier id starts from that id's saved state.

use crate::Diagnostic;
use crate::pack::PackId;
use crate::reload::Pack;
use crate::store::Store;

/// The store of the first of the pack's earlier ids that has one. That file stays as it is, for a
/// player who goes back to the earlier pack.
pub(super) fn inherited_store(
    pack: &Pack,
    saved: impl Fn(&PackId) -> Result<Store, Box<Diagnostic>>,
) -> Result<Option<(&PackId, Store)>, Box<Diagnostic>> {
    for earlier in &pack.manifest.replaces {
        let mut store = saved(earlier).map_err(|problem| problem.in_pack(pack.id()))?;
        if !store.needs_file() {
            continue;
        }
        store.rename_events(|event| new_name_of(event, earlier, pack));
        return Ok(Some((earlier, store)));
    }
    Ok(None)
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
