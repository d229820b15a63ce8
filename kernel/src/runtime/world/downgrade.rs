//! Keeps an older version of a pack from using up what a newer one has left waiting.
//!
//! A player may go back by accident, as when the newer zip is damaged and the older one is still there.

use std::collections::HashSet;

use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Fate, Relocator};

use crate::Diagnostic;
use crate::reload::Pack;
use crate::runtime::{Runtime, fate_of, shortened};
use crate::store::Store;

pub(super) fn is_a_downgrade(pack: &Pack, store: &Store) -> bool {
    store.heading.saved.pack_version.parse().is_ok_and(|saved| pack.manifest.version.cmp_precedence(&saved).is_lt())
}

/// The strings with a `:` in a pack's scripts. Of one that is put together, that is its start.
fn names_written_in(pack: &Pack) -> HashSet<&str> {
    let texts = pack.source.scripts.values().filter_map(|script| script.text().ok());
    texts.flat_map(|text| text.split(['"', '`', '$'])).filter(|piece| piece.contains(':')).collect()
}

impl Runtime {
    /// For a pack of the running generation. One that can carry on with all of its store is let in.
    pub fn refuse_a_harmful_downgrade(&self, pack: &Pack, store: &Store) -> Result<(), Box<Diagnostic>> {
        if !is_a_downgrade(pack, store) {
            return Ok(());
        }
        let id = pack.id();
        let find_file = |name: &str| self.find_file(id, name);
        let mut relocator = Relocator::new(self, &find_file);
        let task = store.tasks().iter().find(|(_, task)| matches!(fate_of(task, &mut relocator), Fate::Lost(..)));
        // A task may wait for it later, or `world.ready` may register its handler.
        let written = names_written_in(pack);
        let is_written =
            |event: &str| event.char_indices().any(|(at, last)| written.contains(&event[..at + last.len_utf8()]));
        let is_known = |event: &str| self.is_heard(event) || is_written(event);
        let loss = match (task, store.scheduled().values().find(|booking| !is_known(&booking.event))) {
            (Some((key, _)), _) => format!("the task {:?}", shortened(key)),
            (None, Some(booking)) => format!("the scheduled event `{}`", booking.event),
            (None, None) => return Ok(()),
        };
        let (version, newer) = (&pack.manifest.version, &store.heading.saved.pack_version);
        let message = format!("the save of `{id}` is newer than the pack: {version} would lose {loss} of {id} {newer}");
        let help = "the save is untouched; install the newer pack again";
        Err(Diagnostic::error(with_help(message, help)).in_pack(id).into())
    }
}
