//! One consistent set of loaded packs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use rpds::{HashTrieMapSync, RedBlackTreeMapSync, RedBlackTreeSetSync};
use xxhash_rust::xxh3::Xxh3;

use super::BuildContext;
use super::preferences::{Preferences, Uses};
use crate::content::{Content, Definition, Kind, Lists, Name, Patch, Setting};
use crate::diagnostic::{Diagnostic, unknown, with_help};
use crate::event::{Handle, Registered};
use crate::pack::{Manifest, PackId, Plan};
use crate::script::{Callback, File, Owner, Program, SavedVariables};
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
    pub files: BTreeMap<String, Arc<File>>,
    /// All of its own files, which keeps them in the compiler's cache.
    #[cfg_attr(not(feature = "extension"), expect(dead_code, reason = "holding them is its job"))]
    pub programs: Vec<Arc<Program>>,
    pub content: Content,
    pub registered: Registered,
    /// By full name.
    pub settings: BTreeMap<Name, Arc<Setting>>,
    pub uses: Arc<Mutex<Uses>>,
    /// What it has cancelled of its dependencies' subscriptions and timers while it loaded.
    pub mutes: Vec<Handle>,
    /// By the state version that each leads to.
    pub migrations: BTreeMap<u32, Callback>,
    /// In a deterministic kernel: its variables as its load left them.
    pub fresh_variables: Option<SavedVariables>,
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
    audiences: HashTrieMapSync<Name, RedBlackTreeSetSync<PackId>>,
    /// By kind and id.
    patched: HashTrieMapSync<(Name, Name), Arc<Definition>>,
    pub lists: Lists,
}

impl Pack {
    pub fn id(&self) -> &PackId {
        &self.manifest.id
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
        for event in pack.registered.subscriptions.keys() {
            let audience = self.audiences.get(event).cloned().unwrap_or_default();
            self.audiences.insert_mut(event.clone(), audience.insert(pack.id().clone()));
        }
        self.packs.insert_mut(pack.id().clone(), pack);
    }

    pub(super) fn remove(&mut self, id: &PackId) {
        for event in self.packs.get(id).iter().flat_map(|pack| pack.registered.subscriptions.keys()) {
            match self.audiences.get(event).map(|audience| audience.remove(id)).filter(|rest| !rest.is_empty()) {
                Some(rest) => self.audiences.insert_mut(event.clone(), rest),
                None => drop(self.audiences.remove_mut(event)),
            }
        }
        self.packs.remove_mut(id);
        self.left_out.remove_mut(id);
    }

    /// The packs that handle `event`, in no particular order.
    pub fn audience(&self, event: &str) -> impl Iterator<Item = &Arc<Pack>> {
        self.audiences.get(event).into_iter().flatten().filter_map(|id| self.packs.get(id))
    }

    /// The pack in whose namespace `name` is.
    fn home_of(&self, name: &str) -> Option<&Arc<Pack>> {
        self.packs.get(name.split_once(':')?.0)
    }

    pub fn kind<'a>(&'a self, context: &'a BuildContext, name: &str) -> Option<&'a Arc<Kind>> {
        context.declared.kinds.get(name).or_else(|| self.home_of(name)?.content.kinds.get(name))
    }

    pub fn get(&self, kind: &str, id: &str) -> Option<&Arc<Definition>> {
        Some(self.with_patches(self.home_of(id)?.content.get(kind, id)?))
    }

    pub fn with_patches<'a>(&'a self, definition: &'a Arc<Definition>) -> &'a Arc<Definition> {
        if self.patched.is_empty() {
            return definition;
        }
        self.patched.get(&(definition.kind.clone(), definition.id.clone())).unwrap_or(definition)
    }

    /// Applies afresh all patches to whatever the `rebuilt` packs patch, or did in `old`.
    pub(super) fn repatch(
        &mut self,
        context: &BuildContext,
        old: &Self,
        rebuilt: &BTreeSet<PackId>,
    ) -> Vec<Diagnostic> {
        let mut touched: BTreeMap<(Name, Name), Vec<Arc<Patch>>> = BTreeMap::new();
        for id in rebuilt {
            for key in old.packs.get(id).iter().flat_map(|pack| pack.content.patches.keys()) {
                touched.entry(key.clone()).or_default();
            }
            for (key, patches) in self.packs.get(id).iter().flat_map(|pack| &pack.content.patches) {
                touched.entry(key.clone()).or_default().extend(patches.iter().cloned());
            }
        }
        let mut warnings = Vec::new();
        for (key, mut patches) in touched {
            let before = old.patched.get(&key).into_iter().flat_map(|definition| &definition.patches);
            patches.extend(before.filter(|patch| !rebuilt.contains(&patch.pack)).cloned());
            patches.sort_by_key(|patch| self.plan.rank(&patch.pack));
            self.patched.remove_mut(&key);
            let (Some(kind), Some(plain), Some(last)) =
                (self.kind(context, &key.0), self.get(&key.0, &key.1), patches.last())
            else {
                continue;
            };
            warnings.extend(self.clashes(&key.1, &patches, rebuilt));
            match kind.apply(plain, patches.iter()) {
                Ok(patched) => self.patched.insert_mut(key, Arc::new(patched)),
                Err(why) => {
                    let message =
                        format!("the patches to `{}` do not fit together, so none applies: {}", key.1, why.message);
                    warnings.push(Diagnostic::warning(message).in_pack(&last.pack).at(last.site.place()));
                    let unchanged = Definition::clone(plain).remembering(patches);
                    self.patched.insert_mut(key, Arc::new(unchanged));
                }
            }
        }
        warnings
    }

    /// Warns of each field that a pack overwrites without knowing the pack that patched it before.
    fn clashes(&self, id: &str, patches: &[Arc<Patch>], rebuilt: &BTreeSet<PackId>) -> Vec<Diagnostic> {
        let (mut warnings, mut last_by) = (Vec::new(), BTreeMap::new());
        for later in patches {
            let knows = |other: &PackId| {
                *other == later.pack || self.packs[&later.pack].visible.iter().any(|pack| pack.id() == other)
            };
            for field in later.fields.names() {
                let Some(earlier) = last_by.insert(field, later).filter(|earlier| !knows(&earlier.pack)) else {
                    continue;
                };
                if rebuilt.contains(&earlier.pack) || rebuilt.contains(&later.pack) {
                    let (first, second, place) = (&earlier.pack, &later.pack, earlier.site.place());
                    let message =
                        format!("`{first}` ({place}) and `{second}` both patch `{field}` of `{id}`; `{second}` wins");
                    let help = "to settle the order, list one pack in the other's `depends` or `optional`";
                    warnings.push(Diagnostic::warning(with_help(message, help)).in_pack(second).at(later.site.place()));
                }
            }
        }
        warnings
    }
}
