//! One consistent set of loaded packs.

use std::sync::Arc;

use parking_lot::Mutex;
use rekindle_sorted::SortedMap;
use rekindle_vm::diagnostic::{Diagnostic, unknown};
use rekindle_vm::{File, Frozen, Owner, Program, SavedVariables};
use rpds::{HashTrieMapSync, RedBlackTreeMapSync, RedBlackTreeSetSync};
use xxhash_rust::xxh3::Xxh3;

use super::combined::Combined;
use super::index::Index;
use super::preferences::{Preferences, Uses};
use crate::content::{Content, Lists, Name, Setting};
use crate::event::{Handle, Registered};
use crate::pack::{Manifest, PackId, Plan};
use crate::source::{Folder, PackSource};

/// One load of one pack.
pub(crate) struct Pack {
    pub manifest: Arc<Manifest>,
    /// As it was loaded. [`Generation::source_of`] may have newer assets.
    pub source: Arc<PackSource>,
    pub owner: Arc<Owner>,
    /// What it depends on, directly or not, in load order.
    pub visible: Vec<Arc<Pack>>,
    /// The files that its load ran, by path.
    pub files: SortedMap<String, Arc<File>>,
    /// All of its own files, which keeps them in the compiler's cache.
    pub programs: Vec<Arc<Program>>,
    pub content: Content,
    pub registered: Registered,
    /// By full name.
    pub settings: SortedMap<Name, Arc<Setting>>,
    pub uses: Arc<Mutex<Uses>>,
    /// What it has cancelled of its dependencies' subscriptions and timers while it loaded.
    pub mutes: Vec<Handle>,
    /// By the state version that each leads to.
    pub migrations: SortedMap<u32, super::Migration>,
    /// Those that its load has left, and in a deterministic kernel the values that they had then.
    pub variables: SavedVariables,
    /// If it patches with closures: its variables as its load left them, which is how those see them.
    pub frozen_variables: Arc<Frozen>,
    pub bytes: Bytes,
}

/// An estimate of what a pack holds when it has loaded.
#[derive(Clone, Copy)]
pub(crate) struct Bytes {
    /// Its code, definitions and patches.
    pub fixed: usize,
    pub variables: usize,
}

impl Bytes {
    pub fn sum(self) -> usize {
        self.fixed + self.variables
    }
}

#[derive(Clone, Default)]
pub(crate) struct Generation {
    pub number: u64,
    /// Those of packs that were left out are accepted too.
    pub sources: RedBlackTreeMapSync<Folder, Arc<PackSource>>,
    pub preferences: Arc<Preferences>,
    /// Of the snapshot that it was built from.
    pub rebuilds: u64,
    pub plan: Arc<Plan>,
    pub packs: HashTrieMapSync<PackId, Arc<Pack>>,
    pub left_out: RedBlackTreeMapSync<PackId, Vec<Diagnostic>>,
    /// The packs that have declared a handler for each event.
    audiences: Index<Name, PackId>,
    pub(super) combined: Combined,
    /// The packs that loaded, and are left out for what they did to the content of others.
    pub(super) spoilers: RedBlackTreeSetSync<PackId>,
    pub lists: Lists,
    /// The sum of the packs' [`Bytes`].
    pub(super) bytes: usize,
}

impl Pack {
    pub fn id(&self) -> &PackId {
        &self.manifest.id
    }

    /// Whether `id` is its own, or that of a pack that it depends on.
    pub fn knows(&self, id: &PackId) -> bool {
        self.id() == id || self.visible.iter().any(|pack| pack.id() == id)
    }

    /// Lets its load take effect on other packs.
    pub fn go_live(&self) {
        for handle in &self.mutes {
            handle.mute();
        }
    }

    /// Undoes [`go_live`](Self::go_live), and ends all that it has registered.
    pub fn retire(&self) {
        self.owner.retire();
        for handle in &self.mutes {
            handle.unmute();
        }
    }

    /// It does not depend on where the pack is installed, on line ends or on the system.
    pub fn hash_of_scripts(&self) -> u64 {
        let mut digest = rekindle_vm::Digest::of_data(&|_| None);
        for file in [&*self.manifest.file].into_iter().chain(self.source.scripts.values().map(Arc::as_ref)) {
            digest.text(file.text().unwrap_or_default());
        }
        digest.finish()
    }

    pub fn state_version(&self) -> u32 {
        self.migrations.last_key_value().map_or(1, |(version, _)| *version)
    }
}

impl Generation {
    pub fn in_order(&self) -> impl Iterator<Item = &Arc<Pack>> {
        self.plan.order.iter().filter_map(|id| self.packs.get(id))
    }

    /// A hash of the running packs' files and order. It does not depend on where they are installed,
    /// on line ends or on the system.
    pub fn hash_of_files(&self) -> Xxh3 {
        let mut hasher = Xxh3::new();
        let mut add = |text: &str| {
            hasher.update(&(text.len() as u64).to_le_bytes());
            hasher.update(text.as_bytes());
        };
        for pack in self.in_order() {
            add(pack.manifest.file.text().unwrap_or_default());
            add(&pack.source.scripts.len().to_string());
            for (name, file) in &pack.source.scripts {
                add(name);
                add(file.text().unwrap_or_default());
            }
            for (path, file) in self.source_of(pack.id()).iter().flat_map(|source| &source.files) {
                add(path);
                add(&file.checksum().to_string());
            }
        }
        hasher
    }

    /// The files of the enabled pack with this id.
    pub fn source_of(&self, id: &str) -> Option<&PackSource> {
        self.sources.get(&self.plan.packs.get(id)?.folder).map(Arc::as_ref)
    }

    pub fn setting(&self, name: &str) -> Option<&Arc<Setting>> {
        self.home_of(name)?.settings.get(name)
    }

    /// Says why no pack called `id` is running.
    pub fn no_pack(&self, id: &str) -> String {
        if self.left_out.contains_key(id) {
            return format!("the pack `{id}` did not load");
        }
        unknown("pack", id, self.packs.keys().map(|id| &**id))
    }

    pub(super) fn add(&mut self, pack: Arc<Pack>) {
        self.audiences.set(pack.registered.subscriptions.keys(), pack.id(), true);
        self.combined.note(&pack, true);
        self.bytes += pack.bytes.sum();
        self.packs.insert_mut(pack.id().clone(), pack);
    }

    pub(super) fn remove(&mut self, id: &PackId) {
        if let Some(pack) = self.packs.get(id) {
            self.audiences.set(pack.registered.subscriptions.keys(), id, false);
            self.combined.note(pack, false);
            self.bytes -= pack.bytes.sum();
        }
        self.packs.remove_mut(id);
        self.left_out.remove_mut(id);
        self.spoilers.remove_mut(id);
    }

    /// The packs that handle `event`, in no particular order.
    pub fn audience(&self, event: &str) -> impl Iterator<Item = &Arc<Pack>> {
        self.audiences.get(event).filter_map(|id| self.packs.get(id))
    }
}
