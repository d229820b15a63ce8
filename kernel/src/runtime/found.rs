//! What has been looked up in the running generation, so that asking again costs next to nothing.

use std::any::TypeId;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use rekindle_vm::Owner;

use super::Runtime;
use crate::Error;
use crate::content::{Catalog, Kind, Payload};
use crate::event::Handler;

#[derive(Default)]
pub(super) struct Found {
    /// By their names' hashes. Of two that collide, the later stays.
    handlers: HashMap<u64, (HandlerName<Arc<str>>, FoundHandler)>,
    /// The pack that was last asked for. A call mostly asks for its own, again and again.
    pack: Option<Arc<Owner>>,
}

/// One handler of one definition, whichever generation is running.
#[derive(Clone)]
pub(crate) struct HandlerName<Text> {
    kind: TypeId,
    pub id: Text,
    pub name: Text,
    hash: u64,
}

#[derive(Clone)]
pub(crate) struct FoundHandler {
    /// `None` if the definition has left it out.
    pub handler: Option<Arc<Handler>>,
    pub declared: Option<Arc<Payload>>,
}

impl<Text: AsRef<str>> HandlerName<Text> {
    #[inline]
    pub fn new<K: 'static>(id: Text, name: Text) -> Self {
        let kind = TypeId::of::<K>();
        Self { hash: FixedState::default().hash_one((kind, id.as_ref(), name.as_ref())), kind, id, name }
    }

    #[inline]
    pub fn borrowed(&self) -> HandlerName<&str> {
        HandlerName { kind: self.kind, id: self.id.as_ref(), name: self.name.as_ref(), hash: self.hash }
    }
}

impl Runtime {
    /// `kind` gives the kind that the name's type was declared as.
    #[inline]
    pub fn find_handler<'a>(
        &self,
        wanted: HandlerName<&str>,
        kind: impl FnOnce() -> Result<&'a Arc<Kind>, Error>,
    ) -> Result<FoundHandler, Error> {
        match self.known_handler(&wanted) {
            Some(found) => Ok(found),
            None => self.look_up_handler(&wanted, kind()?),
        }
    }

    fn known_handler(&self, wanted: &HandlerName<&str>) -> Option<FoundHandler> {
        let found = self.found.borrow();
        let (known, handler) = found.handlers.get(&wanted.hash).filter(|_| self.overlays.borrow().is_empty())?;
        (known.kind == wanted.kind && *known.id == *wanted.id && *known.name == *wanted.name).then(|| handler.clone())
    }

    #[cold]
    fn look_up_handler(&self, wanted: &HandlerName<&str>, kind: &Kind) -> Result<FoundHandler, Error> {
        let handler = self.handler(kind, wanted.id, wanted.name).map_err(Error::Unknown)?;
        let found = FoundHandler { handler, declared: kind.payloads.get(wanted.name).cloned() };
        // A test's definitions and patches come and go within a generation.
        if self.overlays.borrow().is_empty() {
            let HandlerName { kind, id, name, hash } = *wanted;
            let known = HandlerName { kind, id: id.into(), name: name.into(), hash };
            self.found.borrow_mut().handlers.insert(hash, (known, found.clone()));
        }
        Ok(found)
    }

    /// Tests and hooks that belong to no pack have the empty id, and always do.
    #[inline]
    pub(super) fn takes_part(&self, pack: &str) -> bool {
        if let Some(owner) = &self.found.borrow().pack
            && (std::ptr::eq(&*owner.name, pack) || *owner.name == *pack)
        {
            return !owner.is_sitting_out();
        }
        pack.is_empty() || self.look_up_pack(pack).is_some_and(|owner| !owner.is_sitting_out())
    }

    fn look_up_pack(&self, pack: &str) -> Option<Arc<Owner>> {
        let owner = self.generation.borrow().packs.get(pack)?.owner.clone();
        self.found.borrow_mut().pack = Some(owner.clone());
        Some(owner)
    }
}
