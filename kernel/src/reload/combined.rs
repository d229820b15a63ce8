//! The content of a generation: each pack's own, and what the packs have made of each other's.

use std::sync::Arc;

use rekindle_sorted::Order;
use rekindle_vm::{SavedVariables, Value, Variable};
use rpds::{HashTrieMapSync, RedBlackTreeSetSync};

use super::index::Index;
use super::{BuildContext, Generation, Pack};
use crate::content::{Address, Definition, Kind, Name, Payload, Standing};
use crate::pack::PackId;

/// Each look-up of a definition goes through these.
type QuickMap<K, V> = HashTrieMapSync<K, V, foldhash::fast::RandomState>;

#[derive(Clone, Default)]
pub(super) struct Combined {
    // Who has declared what. These follow from the packs alone.
    pub patchers: Index<Address, PackId>,
    /// By kind.
    pub late_patchers: Index<Name, PackId>,
    /// By kind.
    pub extenders: Index<Name, PackId>,
    /// By the id that they replace.
    heirs: Index<PackId, PackId>,
    /// How many events packs have declared.
    events: usize,

    // What `settle` has worked out.
    pub extended: HashTrieMapSync<Name, Arc<Kind>>,
    /// The definitions that are not as their packs left them, or whose patches have read something.
    /// By pack first, so that a reload copies only that pack's part, however many others there are.
    settled: QuickMap<PackId, QuickMap<Address, Arc<Settled>>>,
    pub removed: RedBlackTreeSetSync<Address>,
    /// The definitions that have to be settled again when something changes.
    pub readers: Index<Read, Address>,
}

#[derive(Clone)]
pub(super) struct Settled {
    /// After each `patch`, which is what the closure of a `patch_all` sees of other definitions.
    pub patched: Standing,
    /// After each `patch_all` too.
    pub last: Standing,
    pub reads: Vec<Read>,
    /// The variables that its patches have made, as [`Pack::variables`] has them.
    pub variables: Vec<Arc<SavedVariables>>,
}

/// Something that a patch has looked at, beyond its own pack's dependencies.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Read {
    Definition(Address),
    /// All definitions of a kind.
    Kind(Name),
    /// Whether it is there, and which ids and kinds it has.
    Pack(PackId),
}

impl Combined {
    pub fn note(&mut self, pack: &Pack, is_in: bool) {
        let (id, content) = (pack.id(), &pack.content);
        self.patchers.set(content.patches.keys(), id, is_in);
        self.late_patchers.set(content.late_patches.keys(), id, is_in);
        self.extenders.set(content.extensions.keys(), id, is_in);
        self.heirs.set(&pack.manifest.replaces, id, is_in);
        self.events = if is_in { self.events + content.events.len() } else { self.events - content.events.len() };
    }

    /// Whether a definition can matter to packs that do not depend on its own.
    pub fn reaches_strangers(&self) -> bool {
        !(self.late_patchers.is_empty()
            && self.extenders.is_empty()
            && self.readers.is_empty()
            && self.removed.is_empty())
    }

    pub fn put(&mut self, address: &Address, settled: Option<Settled>) {
        let pack = namespace(&address.1);
        if let Some(before) = self.settled.get(pack).and_then(|of_pack| of_pack.get(address)) {
            self.readers.set(&before.reads, address, false);
            self.removed.remove_mut(address);
            if self.settled.get_mut(pack).is_some_and(|of_pack| of_pack.remove_mut(address) && of_pack.is_empty()) {
                self.settled.remove_mut(pack);
            }
        }
        let Some(settled) = settled else { return };
        self.readers.set(&settled.reads, address, true);
        if settled.last.removal().is_some() {
            self.removed.insert_mut(address.clone());
        }
        match self.settled.get_mut(pack) {
            Some(of_pack) => of_pack.insert_mut(address.clone(), Arc::new(settled)),
            None => {
                self.settled.insert_mut(pack.into(), QuickMap::default().insert(address.clone(), Arc::new(settled)))
            }
        }
    }
}

/// The pack of a definition's id.
pub(super) fn namespace(id: &str) -> &str {
    id.split_once(':').map_or(id, |(pack, _)| pack)
}

impl Generation {
    /// The pack in whose namespace `name` is.
    pub(super) fn home_of(&self, name: &str) -> Option<&Arc<Pack>> {
        self.packs.get(name.split_once(':')?.0)
    }

    /// Those of `ids` that are running, in load order.
    pub(super) fn sorted<'a>(&self, ids: impl Iterator<Item = &'a PackId>) -> Vec<&Arc<Pack>> {
        let mut packs = Vec::from_iter(ids.filter_map(|id| self.packs.get(id)));
        packs.order_by_cached_key(|pack| self.plan.rank(pack.id()));
        packs
    }

    /// With the fields that packs have added.
    pub fn kind<'a>(&'a self, context: &'a BuildContext, name: &str) -> Option<&'a Arc<Kind>> {
        let extended = if self.combined.extended.is_empty() { None } else { self.combined.extended.get(name) };
        let by_earlier_name = || self.kind(context, &self.plan.todays_name(name)?);
        extended.or_else(|| self.kind_as_declared(context, name)).or_else(by_earlier_name)
    }

    pub(super) fn kind_as_declared<'a>(&'a self, context: &'a BuildContext, name: &str) -> Option<&'a Arc<Kind>> {
        context.declared.kinds.get(name).or_else(|| self.home_of(name)?.content.kinds.get(name))
    }

    /// What a pack has declared of its event.
    #[inline]
    pub fn event(&self, name: &str) -> Option<&Arc<Payload>> {
        if self.combined.events == 0 {
            return None;
        }
        match self.home_of(name) {
            Some(home) => home.content.events.get(name),
            None => self.event(&self.plan.todays_name(name)?),
        }
    }

    /// A pack's component, with today's name for it.
    pub fn component(&self, name: &str) -> Option<(&Name, &Arc<Payload>)> {
        match self.home_of(name) {
            Some(home) => home.content.components.get_key_value(name),
            None => self.component(&self.plan.todays_name(name)?),
        }
    }

    /// As its own pack left it, and only by today's id.
    pub fn plain(&self, kind: &str, id: &str) -> Option<&Arc<Definition>> {
        self.home_of(id)?.content.get(kind, id)
    }

    /// As [`plain`](Self::plain), also by an earlier id.
    pub fn find_plain(&self, kind: &str, id: &str) -> Option<&Arc<Definition>> {
        let by_earlier_kind = || self.find_plain(&self.plan.todays_name(kind)?, id);
        self.plain(kind, id).or_else(|| self.plain(kind, &self.renamed(kind, id)?)).or_else(by_earlier_kind)
    }

    /// The first running pack that has `id` under its `replaces`.
    pub fn heir_of(&self, id: &str) -> Option<&Arc<Pack>> {
        self.sorted(self.combined.heirs.get(id)).into_iter().next()
    }

    /// Today's id, if `id` is an earlier one.
    pub fn renamed(&self, kind: &str, id: &str) -> Option<Name> {
        let today = self.plan.todays_name(kind);
        let kind = today.as_deref().unwrap_or(kind);
        let next = |pack: &Arc<Pack>| pack.content.next_id(&pack.manifest, kind, id);
        match self.home_of(id) {
            Some(home) => next(home),
            None => self.sorted(self.combined.heirs.get(id.split_once(':')?.0)).into_iter().find_map(next),
        }
    }

    pub fn get(&self, kind: &str, id: &str) -> Option<&Arc<Definition>> {
        self.with_patches(self.find_plain(kind, id)?)
    }

    pub(super) fn settled(&self, plain: &Definition) -> Option<&Settled> {
        if self.combined.settled.is_empty() {
            return None;
        }
        self.combined.settled.get(namespace(&plain.id))?.get(&(plain.kind.clone(), plain.id.clone())).map(Arc::as_ref)
    }

    /// `None` if it has been removed.
    pub fn with_patches<'a>(&'a self, plain: &'a Arc<Definition>) -> Option<&'a Arc<Definition>> {
        self.settled(plain).map_or(Some(plain), |settled| settled.last.present())
    }

    /// What has become of a definition.
    pub fn standing(&self, plain: &Arc<Definition>) -> Standing {
        self.settled(plain).map_or_else(|| Standing::Present(plain.clone()), |settled| settled.last.clone())
    }

    /// Every definition of a kind as its own pack left it, in load order.
    pub fn all_plain<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Arc<Definition>> {
        self.in_order().flat_map(move |pack| pack.content.of_kind(kind))
    }

    /// The variables that were made before play, under the name of the pack or definition that has them.
    pub fn variables(&self) -> impl Iterator<Item = (String, Vec<(Variable, Value)>)> {
        let of_packs = self.in_order().map(|pack| (pack.id().to_string(), pack.variables.iter().collect()));
        let settled =
            self.combined.settled.values().flat_map(QuickMap::iter).filter(|(_, it)| !it.variables.is_empty());
        of_packs.chain(settled.map(|((kind, id), settled)| {
            (format!("{kind} {id}"), settled.variables.iter().flat_map(|made| made.iter()).collect())
        }))
    }
}
