//! One pack's change to another's definition.

use std::sync::Arc;

use rekindle_vm::{Callback, Frozen, Map, Site};

use super::kind::Handlers;
use crate::pack::PackId;

#[derive(Clone)]
pub(crate) struct Patch {
    pub pack: PackId,
    /// `()` takes a field or handler away.
    pub fields: Map,
    pub(super) handlers: Handlers,
    pub site: Site,
    pub source: Source,
    /// Its place among the declarations of its pack.
    pub turn: usize,
}

/// Where a patch's fields come from.
#[derive(Clone)]
pub(crate) enum Source {
    /// They were written out, so they overwrite whatever was there.
    Values,
    /// A closure made them from the definition as its pack saw that, after `seen` patches. Where
    /// strangers' patches come before it too, it has to run again.
    Closure { change: Callback, variables: Arc<Frozen>, seen: usize },
    /// A closure made them after its pack had loaded.
    Rerun,
    /// It has none, and takes the whole definition away.
    Removal,
}

/// A `patch_all`.
#[derive(Clone)]
pub(crate) struct LatePatch {
    pub change: Callback,
    pub site: Site,
}

impl Patch {
    pub fn removal(pack: PackId, site: Site, turn: usize) -> Self {
        Self { pack, fields: Map::new(), handlers: Vec::new(), site, source: Source::Removal, turn }
    }

    /// Such as ``"`b` (packs/b/main.rhai:1:1)"``.
    pub fn author(&self) -> String {
        format!("`{}` ({})", self.pack, self.site.place())
    }
}
