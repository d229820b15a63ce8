//! What can be learnt about a project without running it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rhai::{Map, Module};

use super::analysis::Analyser;
use super::{Backstage, SourceFile};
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

    /// Finds the mistakes in every file of every pack and in `scripts`, as the [analysis](super::analysis)
    /// does. Each of those comes with its pack, if it has one, and the functions it sees.
    /// Also warns of files whose declarations never run, and of flaws in translations.
    pub fn lint(self, scripts: &[(Arc<SourceFile>, Option<String>, Arc<Module>)]) -> Vec<Diagnostic> {
        let mut loaded = self.loaded();
        loaded.scripts = scripts.iter().map(|(file, ..)| (file.path().to_owned(), file.clone())).collect();
        let functions = BTreeMap::from_iter(scripts.iter().map(|(file, _, it)| (file.path().to_owned(), it.clone())));
        let analyser = Analyser::new(loaded, Box::new(move |path| functions.get(path).cloned()));
        let analyses = analyser.paths().into_iter().filter_map(|path| analyser.analyse(&path));
        let mut problems = Vec::from_iter(analyses.flat_map(|analysis| analysis.diagnostics()));

        let generation = self.0.generation();
        for (id, source) in generation.plan.order.iter().filter_map(|id| Some((id, generation.source_of(id)?))) {
            problems.extend(source.scripts.iter().filter_map(|(name, file)| self.0.idle_declaration(id, name, file)));
        }
        let is_installed = |id: &str| generation.plan.folders.values().any(|candidate| *candidate.id == *id);
        problems.extend(generation.preferences.texts.check_files(is_installed, &analyser.variables_of_texts()));
        problems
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
            let opened = self.0.open_store(&world, pack);
            let tasks = opened.as_ref().map(|opened| self.0.try_tasks(id, &opened.store));
            let (mut going_on, mut lost) = tasks.unwrap_or_default();
            if let Ok(Migrated { store, .. }) = &opened {
                problems.extend(self.misfit_events(id, store));
                stores.push((id.clone(), store.clone()));
            }
            match opened {
                Err(problem) => problems.push(*problem),
                Ok(Migrated { change: Some(change), .. }) => lines.push(format!("{id}: migrates {change}")),
                Ok(Migrated { store, .. }) if store.needs_file() => {
                    lines.push(format!("{id}: state version {}, up to date", store.state_version))
                }
                Ok(_) => {}
            }
            lines.append(&mut going_on);
            problems.append(&mut lost);
        }
        problems.extend(self.0.warnings_of_missing_packs(&world));
        lines.extend(self.lost_ids(&world, &stores));
        problems.append(&mut world.take_notes());
        Ok((lines, problems))
    }

    /// A warning for each scheduled event whose payload is not as the event is now declared.
    fn misfit_events(self, pack: &PackId, store: &Store) -> Vec<Diagnostic> {
        let mut reasons = BTreeSet::new();
        for (_, booking) in store.scheduled().iter() {
            let payload = self.0.declared().host_types.revive_what_fits(booking.scheduled.payload.to_script());
            reasons.extend(self.0.fit_payload(&booking.scheduled.event, payload).err());
        }
        let warning = |why: String| {
            let mut warning = Diagnostic::warning(format!("a scheduled event in the save no longer fits: {why}"));
            warning.help = Some("its handlers get it as it was saved; give the new form a new name".into());
            warning.in_pack(pack)
        };
        reasons.into_iter().map(warning).collect()
    }
}
