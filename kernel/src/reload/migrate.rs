//! Brings a copy of a store up to its pack's state version.

use std::sync::Arc;

use rekindle_vm::diagnostic::{Diagnostic, Place, with_help};

use super::{BuildContext, Generation, Load, Pack};
use crate::Notice;
use crate::store::Store;

/// A store that holds nothing has nothing to convert, whatever version it was opened at.
pub(crate) fn needs_migration(pack: &Pack, store: &Store) -> bool {
    store.needs_file() && store.state_version() != pack.state_version()
}

/// A store that is ready for its pack.
pub(crate) struct Migrated {
    pub store: Store,
    /// What the steps printed.
    pub said: Vec<Notice>,
    /// What they did, in words, if any ran.
    pub change: Option<String>,
}

pub(crate) fn migrate(
    context: &Arc<BuildContext>,
    generation: &Generation,
    pack: &Arc<Pack>,
    store: &Store,
) -> Result<Migrated, Box<Diagnostic>> {
    let (id, from, to) = (pack.id(), store.state_version(), pack.state_version());
    let refuse = |message: String, place: Option<Place>| {
        let place = place.unwrap_or_else(|| Place::start_of(format!("{}/main.rhai", pack.source.folder)));
        Box::new(Diagnostic::error(message).in_pack(id).at(place))
    };
    if from > to {
        let message = format!(
            "the save of `{id}` is newer than the pack: {id} {} wrote state version {from}, and this one knows {to}",
            store.heading.saved.pack_version
        );
        return Err(refuse(with_help(message, "the save is untouched; install the newer pack again"), None));
    }
    if let Some(missing) = (from + 1..=to).find(|version| !pack.migrations.contains_key(version)) {
        let message = format!(
            "a gap in the migrations of `{id}`: the save has state version {from}, and step {missing} is missing"
        );
        let next = pack.migrations.range(missing..).next().and_then(|(_, step)| step.place());
        return Err(refuse(with_help(message, format!("add `migrate({missing}, |data| …)`")), next));
    }
    let load = Load::for_migration(context, generation, pack);
    let types = &context.declared.host_types;
    let mut migrated = store.clone();
    for (version, step) in pack.migrations.range(from + 1..) {
        let failed = |why: &str| format!("migration {version} of `{id}` failed, and the save is untouched: {why}");
        let data = types.revive_what_fits(migrated.to_map().into());
        let result = load.call(|| step.call(&load, &data)).map_err(|mut problem| {
            problem.message = failed(&problem.message);
            Box::new(problem.in_pack(id))
        })?;
        let wrong =
            |found| with_help(format!("it returned {found}, not a map"), "end the closure with the map: `…; data`");
        let map = result.as_map().ok_or_else(|| wrong(result.type_name()));
        let next = map.and_then(|map| migrated.with_data(map, context.declared.budgets.store_size, types));
        migrated = next.map_err(|why| refuse(failed(&why), step.place()))?;
    }
    migrated.heading.saved.state_version = to;
    Ok(Migrated { change: Some(store.describe_change(&migrated)), store: migrated, said: load.said.take() })
}
