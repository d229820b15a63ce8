//! What can be learnt about a project without running it.

use std::collections::BTreeSet;
use std::sync::Arc;

use rhai::Map;

use super::Backstage;
use super::waiting::try_tasks;
use crate::content::Catalog;
use crate::pack::PackId;
use crate::reload::Migrated;
use crate::store::Store;
use crate::{Diagnostic, Error, Origin};

impl Backstage<'_> {
    /// The definitions of one kind, or of all, each with its fields.
    ///
    /// # Errors
    /// There is no such kind.
    pub fn catalog(self, kind: Option<&str>) -> Result<Vec<(Origin, Map)>, Error> {
        let kinds = kind.map_or_else(|| Ok(self.0.kinds()), |name| self.0.need_kind(name).map(|kind| vec![kind]));
        let definitions = kinds.map_err(Error::Unknown)?.into_iter().flat_map(|kind| self.0.all(&kind.name));
        Ok(definitions.map(|definition| (definition.origin(), definition.fields.to_dynamic())).collect())
    }

    /// Tries every pack's migrations and tasks on a saved world, and writes nothing.
    /// Returns a line for each pack that has a save there and for each saved id that no longer
    /// exists, and the problems.
    ///
    /// # Errors
    /// There is no such world, or its own file cannot be used.
    pub fn try_world(self, name: &str) -> Result<(Vec<String>, Vec<Diagnostic>), Error> {
        let saves = self.0.saves().ok_or_else(|| Error::NoSuchWorld(name.to_owned()))?;
        let world = Arc::new(saves.inspect(name)?);
        let change = self.0.restore_host_state(Some(&world))?;
        self.0.restore_host_state(None)?;
        let (mut lines, mut problems, mut stores) = (Vec::new(), Vec::new(), Vec::new());
        lines.extend(change.map(|change| format!("the host's state migrates {change}")));
        for pack in self.0.generation().in_order() {
            let id = pack.id();
            let opened = world.load(id).and_then(|store| {
                let migrated =
                    self.0.fit_store(&self.0.generation(), pack, (&store, world.record().clock), |other| {
                        world.load(other)
                    })?;
                Ok(migrated.unwrap_or(Migrated { store, said: Vec::new(), change: None }))
            });
            let Ok(Migrated { store, change, .. }) = opened.map_err(|problem| problems.push(*problem)) else {
                continue;
            };
            let (mut going_on, mut lost) = try_tasks(self.0, id, &store);
            problems.extend(self.misfit_events(id, &store));
            match change {
                Some(change) => lines.push(format!("{id}: migrates {change}")),
                None if store.needs_file() => {
                    lines.push(format!("{id}: state version {}, up to date", store.state_version()))
                }
                None => {}
            }
            stores.push((id.clone(), store));
            lines.append(&mut going_on);
            problems.append(&mut lost);
        }
        problems.extend(self.0.warnings_of_missing_packs(&world.record()));
        lines.extend(self.lost_ids(&world.record(), &stores));
        problems.append(&mut world.take_notes());
        Ok((lines, problems))
    }

    /// A warning for each scheduled event whose payload is not as the event is now declared.
    fn misfit_events(self, pack: &PackId, store: &Store) -> Vec<Diagnostic> {
        let mut reasons = BTreeSet::new();
        for booking in store.scheduled().values() {
            let payload = self.0.declared().host_types.revive_what_fits(booking.payload.to_script());
            reasons.extend(self.0.fit_payload(&booking.event, payload).err());
        }
        let warning = |why: String| {
            let mut warning = Diagnostic::warning(format!("a scheduled event in the save no longer fits: {why}"));
            warning.help = Some("its handlers get it as it was saved; give the new form a new name".into());
            warning.in_pack(pack)
        };
        reasons.into_iter().map(warning).collect()
    }
}
