//! Works out what the packs make of each other's content, once all of them have loaded.
//!
//! Only the definitions that a change can reach are looked at. They go through three rounds: every
//! `patch` and removal, every `patch_all`, and the search for references to what was removed. If
//! several packs fail in a round, the first in load order is named. A cold load would name it too.

use std::sync::Arc;

use rekindle_sorted::{SortedMap, SortedSet};
use rekindle_vm::diagnostic::{Diagnostic, unknown, with_help};

use super::combined::{Read, Settled, namespace};
use super::patching::{Accounts, Patching, Spoiler, skipped_patch, spoiler};
use super::rerun::{Job, Sight};
use super::{BuildContext, Generation, Pack, removals};
use crate::Notice;
use crate::content::{Address, Definition, Name, Patch, Source, Standing};
use crate::pack::PackId;

pub(super) struct Settlement {
    pub generation: Generation,
    /// The definitions that may have changed, beside those of the affected packs.
    pub touched: SortedSet<Address>,
    pub said: Vec<(PackId, Notice)>,
}

/// A pack that has to be left out.
pub(super) struct Spoiled {
    pub by: Spoiler,
    /// The packs whose changes may have brought that about.
    pub involved: SortedSet<PackId>,
}

struct Settler<'a> {
    context: &'a Arc<BuildContext>,
    old: &'a Generation,
    /// With its packs, and not yet settled.
    loaded: &'a Generation,
    new: Generation,
    affected: &'a SortedSet<PackId>,
    accounts: Accounts,
    warnings: Vec<Diagnostic>,
    spoiled: Option<Spoiled>,
}

/// `loaded` has its packs, and is otherwise as `old` was settled.
pub(super) fn settle(
    context: &Arc<BuildContext>,
    old: &Generation,
    loaded: &Generation,
    affected: &SortedSet<PackId>,
) -> Result<Settlement, Spoiled> {
    let mut settler = Settler {
        context,
        old,
        loaded,
        new: loaded.clone(),
        affected,
        accounts: Accounts::new(),
        warnings: Vec::new(),
        spoiled: None,
    };
    settler.extend_kinds();
    let touched = settler.find_touched();
    for address in &touched {
        settler.patch(address);
    }
    if settler.spoiled.is_none() && !settler.new.combined.late_patchers.is_empty() {
        let sight = Sight::Everything(Arc::new(settler.new.clone()));
        for address in &touched {
            settler.patch_late(address, &sight);
        }
    }
    if settler.spoiled.is_none() {
        for (spoiler, addresses) in removals::remaining_references(context, old, &settler.new, &touched) {
            settler.fail(spoiler, addresses.into_iter().map(Read::Definition));
        }
    }
    if let Some(spoiled) = settler.spoiled {
        return Err(spoiled);
    }
    let mut said = Vec::new();
    for (pack, account) in settler.accounts {
        said.extend(account.said.into_iter().map(|notice| (pack.clone(), notice)));
    }
    for warning in settler.warnings {
        said.push((warning.pack.as_deref().unwrap_or_default().into(), Notice::Problem(warning)));
    }
    Ok(Settlement { generation: settler.new, touched, said })
}

fn address_of(definition: &Arc<Definition>) -> Address {
    (definition.kind.clone(), definition.id.clone())
}

impl Settler<'_> {
    /// Each affected pack, as it was and as it is.
    fn versions(&self) -> impl Iterator<Item = &Arc<Pack>> {
        self.affected.iter().flat_map(|id| self.old.packs.get(id).into_iter().chain(self.new.packs.get(id)))
    }

    fn extend_kinds(&mut self) {
        let names: SortedSet<Name> = self.versions().flat_map(|pack| pack.content.extensions.keys().cloned()).collect();
        for name in names {
            let extenders = self.new.sorted(self.new.combined.extenders.get(&name));
            let fields = extenders.iter().flat_map(|pack| pack.content.extensions[&name].iter().cloned());
            let kind = self.new.kind_as_declared(self.context, &name).filter(|_| !extenders.is_empty());
            match kind.map(|kind| kind.extended(fields)) {
                Some(kind) => self.new.combined.extended.insert_mut(name, Arc::new(kind)),
                None => drop(self.new.combined.extended.remove_mut(&name)),
            }
        }
    }

    fn find_touched(&self) -> SortedSet<Address> {
        let (mut touched, mut whole_kinds, mut reads) = (SortedSet::new(), SortedSet::new(), SortedSet::new());
        let reaches_strangers = self.old.combined.reaches_strangers() || self.new.combined.reaches_strangers();
        for Pack { content, manifest, .. } in self.versions().map(Arc::as_ref) {
            touched.extend(content.patches.keys().cloned());
            if reaches_strangers {
                touched.extend(content.definitions().map(address_of));
                whole_kinds.extend(content.late_patches.keys().chain(content.extensions.keys()));
                reads.extend(manifest.replaces.iter().chain([&manifest.id]).cloned().map(Read::Pack));
            }
        }
        for kind in whole_kinds {
            touched.extend(self.new.all_plain(kind).map(address_of));
        }
        let readers = &self.old.combined.readers;
        if !readers.is_empty() {
            reads.extend(
                touched.iter().flat_map(|address| [Read::Kind(address.0.clone()), Read::Definition(address.clone())]),
            );
            touched.extend(reads.iter().flat_map(|read| readers.get(read)).cloned());
        }
        touched
    }

    /// Those of `packs` that could still fail before the one that has.
    fn in_question<'p>(&self, packs: impl Iterator<Item = &'p PackId>) -> Vec<Arc<Pack>> {
        let packs = self.new.sorted(packs).into_iter();
        packs.filter(|pack| self.comes_before_the_spoiler(pack.id())).cloned().collect()
    }

    fn comes_before_the_spoiler(&self, pack: &str) -> bool {
        self.spoiled.as_ref().is_none_or(|spoiled| self.new.plan.rank(pack) < self.new.plan.rank(&spoiled.by.pack))
    }

    fn patch(&mut self, address: &Address) {
        self.new.combined.put(address, None);
        let (kind, id) = address;
        let (Some(kind), Some(plain)) = (self.new.kind(self.context, kind).cloned(), self.new.plain(kind, id).cloned())
        else {
            return;
        };
        let packs = self.in_question(self.new.combined.patchers.get(address));
        if packs.is_empty() && kind.extensions.is_empty() {
            return;
        }
        let mut patching = Patching::new(self.context, self.loaded, &kind, &plain);
        let mut patches = packs.iter().flat_map(|pack| pack.content.patches[address].iter().map(move |it| (pack, it)));
        let applied = patches.try_for_each(|(pack, patch)| patching.apply(pack, patch, &mut self.accounts));
        let Some(patched) = self.conclude(&plain, &mut patching, applied) else { return };
        match &patched {
            Standing::Present(definition) => self.warn_of_overwrites(definition),
            Standing::Removed(removal) => {
                let news = patching.skipped.iter().filter(|patch| self.is_news(patch, removal));
                let warn = |patch: &Arc<Patch>| skipped_patch(id, removal).in_pack(&patch.pack).at(patch.site.place());
                self.warnings.extend(Vec::from_iter(news.map(warn)));
            }
        }
        let (reads, variables) = (Vec::from_iter(patching.reads), patching.variables);
        self.new.combined.put(address, Some(Settled { last: patched.clone(), patched, reads, variables }));
    }

    fn patch_late(&mut self, address: &Address, sight: &Sight) {
        let (name, id) = address;
        let packs = self.in_question(self.new.combined.late_patchers.get(name));
        let (Some(kind), Some(plain)) = (self.new.kind(self.context, name).cloned(), self.new.plain(name, id).cloned())
        else {
            return;
        };
        let Some(patched) = self.new.with_patches(&plain).filter(|_| !packs.is_empty()).cloned() else { return };
        let mut patching = Patching::new(self.context, self.loaded, &kind, &patched);
        if let Some(settled) = self.new.settled(&plain) {
            patching.reads.extend(settled.reads.iter().cloned());
            patching.variables.clone_from(&settled.variables);
        }
        let mut patches =
            packs.iter().flat_map(|pack| pack.content.late_patches[name].iter().map(move |it| (pack, it)));
        let applied = patches.try_for_each(|(pack, late)| {
            let job = Job { pack, change: &late.change, variables: None, site: &late.site, sight: sight.clone() };
            patching.run(&job, &mut self.accounts)
        });
        let Some(last) = self.conclude(&plain, &mut patching, applied) else { return };
        let (reads, variables) = (Vec::from_iter(patching.reads), patching.variables);
        if !reads.is_empty() || last.present().is_some_and(|last| !Arc::ptr_eq(last, &patched)) {
            self.new
                .combined
                .put(address, Some(Settled { patched: Standing::Present(patched), last, reads, variables }));
        }
    }

    /// `None` if a pack has failed on it.
    fn conclude(
        &mut self,
        plain: &Arc<Definition>,
        patching: &mut Patching,
        applied: Result<(), Spoiler>,
    ) -> Option<Standing> {
        let result = self.check_references(plain, patching).and(applied).and_then(|()| patching.finish());
        let reads = patching.reads.iter().cloned().chain([Read::Definition(address_of(plain))]);
        result.map_err(|spoiler| self.fail(spoiler, reads)).ok()
    }

    fn check_references(&self, plain: &Definition, patching: &mut Patching) -> Result<(), Spoiler> {
        for (patch, reference) in &patching.references {
            let (kind, id) = (&reference.kind, &*reference.id);
            patching.reads.insert(Read::Definition((kind.clone(), id.into())));
            if self.new.find_plain(kind, id).is_none() {
                let why = unknown(kind, id, self.new.all_plain(kind).map(|definition| &*definition.id));
                let message = format!("field `{}` refers to an {why}", reference.field);
                return Err(spoiler(&patch.pack, patch.site.near(reference.key.as_ref()).error(message), plain));
            }
        }
        Ok(())
    }

    /// `reads` is all that the failure depends on.
    fn fail(&mut self, by: Spoiler, reads: impl Iterator<Item = Read>) {
        if !self.comes_before_the_spoiler(&by.pack) {
            return;
        }
        let mut involved = SortedSet::new();
        for read in reads {
            match read {
                Read::Pack(pack) => drop(involved.insert(pack)),
                Read::Kind(_) => involved.extend(self.affected.iter().cloned()),
                Read::Definition(address) => {
                    involved.insert(namespace(&address.1).into());
                    for combined in [&self.old.combined, &self.new.combined] {
                        let of_the_kind =
                            combined.late_patchers.get(&address.0).chain(combined.extenders.get(&address.0));
                        involved.extend(combined.patchers.get(&address).chain(of_the_kind).cloned());
                    }
                }
            }
        }
        self.spoiled = Some(Spoiled { by, involved });
    }

    /// A warning about two patches is given when one of their packs loads.
    fn is_news(&self, one: &Patch, other: &Patch) -> bool {
        self.affected.contains(&one.pack) || self.affected.contains(&other.pack)
    }

    /// Warns of each field in which a plain value undoes the change of a pack that its own does not know.
    fn warn_of_overwrites(&mut self, definition: &Definition) {
        // For each field, the patches that have gone into its value.
        let mut makers: SortedMap<&str, Vec<&Arc<Patch>>> = SortedMap::new();
        for later in definition.patches_in_order() {
            for (field, value) in later.fields.iter() {
                let earlier = makers.entry(field.text()).or_default();
                let old_value = earlier.last().and_then(|patch| patch.fields.get(field.text()));
                if matches!(later.source, Source::Values) && old_value.is_some_and(|old| !old.is_identical(value)) {
                    let pack = &self.new.packs[&later.pack];
                    let stranger = earlier.drain(..).rfind(|earlier| !pack.knows(&earlier.pack));
                    if let Some(stranger) = stranger.filter(|stranger| self.is_news(stranger, later)) {
                        self.warnings.push(overwrite(&definition.id, field.text(), stranger, later));
                    }
                }
                earlier.push(later);
            }
        }
    }
}

fn overwrite(id: &str, field: &str, earlier: &Patch, later: &Patch) -> Diagnostic {
    let winner = &later.pack;
    let message = format!("{} and `{winner}` both patch `{field}` of `{id}`; `{winner}` wins", earlier.author());
    let help = "to build on the other's change, patch with `|old| …`; to overrule it, list that pack under `optional`";
    Diagnostic::warning(with_help(message, help)).in_pack(winner).at(later.site.place())
}
