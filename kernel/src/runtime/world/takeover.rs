//! A pack that `replaces` an earlier id starts from that id's saved state.

use crate::Diagnostic;
use crate::pack::PackId;
use crate::reload::Pack;
use crate::store::{Store, World};

/// The store of the first of the pack's earlier ids that has one. That file stays as it is, for a
/// player who goes back to the earlier pack.
pub(super) fn inherited_store<'a>(
    world: &World,
    pack: &'a Pack,
) -> Result<Option<(&'a PackId, Store)>, Box<Diagnostic>> {
    for earlier in &pack.manifest.replaces {
        let store = world.load(earlier).map_err(|problem| problem.in_pack(pack.id()))?;
        if !store.needs_file() {
            continue;
        }
        let is_handled = |event: &str| !pack.registered.subscribers(event).is_empty();
        let new_name = |event: &str| {
            let name = event.strip_prefix(&**earlier)?.strip_prefix(':')?;
            Some(format!("{}:{name}", pack.id())).filter(|new| is_handled(new) && !is_handled(event))
        };
        return Ok(Some((earlier, store.handed_to(&world.load(pack.id())?, new_name))));
    }
    Ok(None)
}
