//! The content that a load sees: its dependencies' and its own, with the patches of those packs alone.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use rekindle_vm::Array;

use super::combined::Read;
use super::load::Role;
use super::patching::{Accounts, Patching};
use super::rerun::{Rerun, Sight};
use super::{Generation, Load};
use crate::content::{Address, Catalog, Content, Definition, Kind, Name, Patch, Standing};
use crate::pack::Manifest;

/// Renames that go on for longer than this go round in a circle.
const LONGEST_CHAIN_OF_RENAMES: usize = 1_000;

impl Load {
    /// For the closure of a `patch_all`, which sees every pack. It is noted to have looked at `read`.
    fn everything(&self, read: impl FnOnce() -> Option<Read>) -> Option<&Generation> {
        let Role::Rerunning(Rerun { sight: Sight::Everything(generation), reads, .. }) = &self.role else {
            return None;
        };
        reads.borrow_mut().extend(read());
        Some(generation)
    }

    /// Whether the pack `id` is there, if this load can tell that of every pack.
    pub fn is_running(&self, id: &str) -> Option<bool> {
        let id = self.around.plan.todays_id(id);
        Some(self.everything(|| Some(Read::Pack(id.into())))?.packs.contains_key(id))
    }

    fn find<T>(&self, name: &str, find: impl Fn(&Content) -> Option<T>) -> Option<T> {
        find(&self.draft.borrow().content).or_else(|| find(&self.sees(name.split_once(':')?.0)?.content))
    }

    /// As its own pack left it, and only by today's id.
    pub fn plain(&self, kind: &str, id: &str) -> Option<Arc<Definition>> {
        match self.everything(|| Some(Read::Definition((kind.into(), id.into())))) {
            Some(generation) => generation.plain(kind, id).cloned(),
            None => self.find(id, |content| content.get(kind, id).cloned()),
        }
    }

    /// As [`plain`](Self::plain), also by an earlier id.
    pub fn find_plain(&self, kind: &str, id: &str) -> Option<Arc<Definition>> {
        let by_earlier_kind = || self.find_plain(&self.around.plan.todays_name(kind)?, id);
        self.plain(kind, id).or_else(|| self.plain(kind, &self.renamed(kind, id)?)).or_else(by_earlier_kind)
    }

    /// The next id on the way from an earlier one to today's.
    fn next_id(&self, kind: &str, id: &str) -> Option<Name> {
        let namespace = id.split_once(':')?.0;
        let next = |manifest: &Manifest, content: &Content| {
            let is_its_own = *manifest.id == *namespace || manifest.replaces.iter().any(|it| **it == *namespace);
            is_its_own.then(|| content.next_id(manifest, kind, id))?
        };
        let of_a_dependency = self.visible.iter().find_map(|pack| next(&pack.manifest, &pack.content));
        of_a_dependency.or_else(|| next(&self.manifest, &self.draft.borrow().content))
    }

    pub fn standing(&self, plain: &Arc<Definition>) -> Standing {
        if let Some(generation) = self.everything(|| None) {
            return generation.settled(plain).map_or_else(|| Standing::Present(plain.clone()), |it| it.patched.clone());
        }
        let Some(kind) = self.kind(&plain.kind) else { return Standing::Present(plain.clone()) };
        let address = (plain.kind.clone(), plain.id.clone());
        let known = self.seen.standings.borrow().get(&address).cloned();
        let standing = known.or_else(|| {
            let standing = self.apply_patches_of_dependencies(&kind, plain)?;
            self.seen.standings.borrow_mut().insert(address, standing.clone());
            Some(standing)
        });
        match standing {
            Some(Standing::Removed(removal)) => Standing::Removed(removal),
            Some(Standing::Present(patched)) => Standing::Present(kind.complete(&patched)),
            None => Standing::Present(kind.complete(plain)),
        }
    }

    /// `None` if there are none. One that fails is passed over here, and reported when all packs have loaded.
    fn apply_patches_of_dependencies(&self, kind: &Kind, plain: &Arc<Definition>) -> Option<Standing> {
        let is_in_sight = |patch: &&Arc<Patch>| match &self.role {
            Role::Rerunning(Rerun { sight: Sight::Before(turn), .. }) => {
                patch.pack != self.manifest.id || patch.turn < *turn
            }
            _ => true,
        };
        let mut patching = None;
        for pack in &self.visible {
            for patch in pack.content.patches_to(plain).iter().filter(is_in_sight) {
                let patching = patching.get_or_insert_with(|| Patching::new(&self.context, &self.around, kind, plain));
                let _ = patching.apply(pack, patch, &mut Accounts::new());
            }
        }
        patching?.finish().ok()
    }

    fn kind_as_declared(&self, name: &str) -> Option<Arc<Kind>> {
        let of_the_host = self.context.declared.kinds.get(name).cloned();
        of_the_host.or_else(|| self.find(name, |content| content.kinds.get(name).cloned()))
    }
}

/// Whether a pack is there, and what it has declared, decides what a name in its namespace means.
fn pack_of(name: &str) -> Option<Read> {
    Some(Read::Pack(name.split_once(':')?.0.into()))
}

impl Catalog for Load {
    fn kind(&self, name: &str) -> Option<Arc<Kind>> {
        if let Some(today) = self.around.plan.todays_name(name) {
            return self.kind(&today);
        } else if let Some(generation) = self.everything(|| pack_of(name)) {
            return generation.kind(&self.context, name).cloned();
        } else if let Some(kind) = self.seen.kinds.borrow().get(name) {
            return Some(kind.clone());
        }
        let (mut kind, draft) = (self.kind_as_declared(name)?, self.draft.borrow());
        let contents = self.visible.iter().map(|pack| &pack.content).chain([&draft.content]);
        let more = Vec::from_iter(contents.filter_map(|content| content.extensions.get(name)).flatten().cloned());
        if !more.is_empty() {
            kind = Arc::new(kind.extended(more));
        }
        self.seen.kinds.borrow_mut().insert(kind.name.clone(), kind.clone());
        Some(kind)
    }

    fn kinds(&self) -> Vec<Arc<Kind>> {
        let draft = self.draft.borrow();
        let contents = self.visible.iter().map(|pack| &pack.content).chain([&draft.content]);
        let of_packs = contents.flat_map(|content| content.kinds.values());
        self.context.declared.kinds.values().chain(of_packs).cloned().collect()
    }

    fn get(&self, kind: &str, id: &str) -> Option<Arc<Definition>> {
        self.standing(&self.find_plain(kind, id)?).present().cloned()
    }

    fn renamed(&self, kind: &str, id: &str) -> Option<Name> {
        let today = self.around.plan.todays_name(kind);
        let kind = today.as_deref().unwrap_or(kind);
        if let Some(generation) = self.everything(|| pack_of(id)) {
            return generation.renamed(kind, id);
        }
        let chain = std::iter::successors(self.next_id(kind, id), |id| self.next_id(kind, id));
        chain.take(LONGEST_CHAIN_OF_RENAMES).last()
    }

    fn removal(&self, kind: &str, id: &str) -> Option<Arc<Patch>> {
        self.standing(&self.find_plain(kind, id)?).removal().cloned()
    }

    fn all(&self, kind: &str) -> Vec<Arc<Definition>> {
        let plain: Vec<Arc<Definition>> = match self.everything(|| Some(Read::Kind(kind.into()))) {
            Some(generation) => generation.all_plain(kind).cloned().collect(),
            None => {
                let draft = self.draft.borrow();
                let contents = self.visible.iter().map(|pack| &pack.content).chain([&draft.content]);
                contents.flat_map(|content| content.of_kind(kind)).cloned().collect()
            }
        };
        plain.iter().filter_map(|plain| self.standing(plain).present().cloned()).collect()
    }

    fn list(&self, kind: &Name) -> Array {
        match self.everything(|| Some(Read::Kind(kind.clone()))) {
            Some(generation) => generation.lists.get_or_make(self, kind),
            None => self.draft.borrow().lists.get_or_make(self, kind),
        }
    }
}

/// What a load has worked out about the content around it, so that asking again costs nothing.
#[derive(Default)]
pub(crate) struct Seen {
    /// With their extensions.
    pub kinds: RefCell<HashMap<Name, Arc<Kind>>>,
    /// Of the definitions that are patched. The load's own patches are added here as it makes them.
    pub standings: RefCell<HashMap<Address, Standing>>,
}
