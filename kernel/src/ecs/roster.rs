//! The entities that packs can see, and what the kernel knows of each.

use foldhash::HashMap;
use rekindle_sorted::SortedMap;

use super::Value;
use crate::convert::EntityId;
use crate::pack::{Name, PackId};

/// The entities that packs can see, each with the ECS's handle for it. It is a part of the host's state.
#[derive(Default)]
pub struct Roster {
    rows: HashMap<EntityId, Row>,
    ids: HashMap<u64, EntityId>,
    /// The highest number that an entity has had. It is saved and wound back, so that play repeats.
    pub(super) last: u64,
    births: u64,
    /// How many of the entities each pack has made.
    made: HashMap<PackId, usize>,
    /// The resources in the world's save that the host no longer lists. They are saved again as they are.
    pub(super) unlisted: SortedMap<Name, Value>,
    /// What the next one to be added is.
    expected: Option<(EntityId, Notes)>,
}

pub(crate) struct Row {
    pub handle: u64,
    /// Its id as scripts hold it, so that a query allocates nothing for it.
    pub value: Value,
    pub notes: Notes,
}

/// What the ECS has no place for.
#[derive(Clone, Default)]
pub(crate) struct Notes {
    /// After a restore, the numbers are given out again. This tells the entities apart that have had one.
    pub birth: Option<u64>,
    pub maker: Option<PackId>,
    /// The kind and the id of the definition that it was made from.
    pub definition: Option<(Name, Name)>,
    /// Those of packs, and whatever else a save had that nothing declares now.
    pub components: SortedMap<Name, Value>,
}

impl Roster {
    /// Lets packs see an entity. One that is there already keeps its id.
    pub fn add(&mut self, handle: u64) -> EntityId {
        if let Some(id) = self.ids.get(&handle) {
            return *id;
        }
        let (id, mut notes) = self.expected.take().unwrap_or_else(|| (self.next_id(), Notes::default()));
        self.births += 1;
        notes.birth.get_or_insert(self.births);
        if let Some(maker) = &notes.maker {
            *self.made.entry(maker.clone()).or_default() += 1;
        }
        self.last = self.last.max(id.0);
        self.ids.insert(handle, id);
        self.rows.insert(id, Row { handle, value: id.to_script(), notes });
        id
    }

    /// To packs, the entity is dead from now on.
    pub fn remove(&mut self, handle: u64) {
        let row = self.ids.remove(&handle).and_then(|id| self.rows.remove(&id));
        if let Some(made) = row.and_then(|row| self.made.get_mut(&row.notes.maker?)) {
            *made -= 1;
        }
    }

    /// `None` if packs do not see the entity.
    #[inline]
    pub fn id_of(&self, handle: u64) -> Option<EntityId> {
        self.ids.get(&handle).copied()
    }

    /// `None` if the entity is dead.
    #[inline]
    pub fn handle_of(&self, id: EntityId) -> Option<u64> {
        self.rows.get(&id).map(|row| row.handle)
    }

    /// The id of the definition that the entity was made from, as it was then.
    pub fn definition_of(&self, id: EntityId) -> Option<&str> {
        Some(&self.rows.get(&id)?.notes.definition.as_ref()?.1)
    }

    #[inline]
    pub(crate) fn row(&self, id: EntityId) -> Option<&Row> {
        self.rows.get(&id)
    }

    pub(crate) fn components_mut(&mut self, id: EntityId) -> Option<&mut SortedMap<Name, Value>> {
        self.rows.get_mut(&id).map(|row| &mut row.notes.components)
    }

    /// Oldest first.
    pub(crate) fn rows(&self) -> Vec<(EntityId, &Row)> {
        let mut rows = Vec::from_iter(self.rows.iter().map(|(id, row)| (*id, row)));
        rows.sort_unstable_by_key(|(id, _)| *id);
        rows
    }

    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    /// How many this pack has made, and how many all have.
    pub(crate) fn made_by(&self, pack: &str) -> (usize, usize) {
        (self.made.get(pack).copied().unwrap_or_default(), self.made.values().sum())
    }

    pub(crate) fn next_id(&self) -> EntityId {
        EntityId(self.last + 1)
    }

    pub(super) fn expect(&mut self, next: Option<(EntityId, Notes)>) {
        self.expected = next;
    }
}

impl std::fmt::Debug for Roster {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Roster").field("entities", &self.len()).finish_non_exhaustive()
    }
}
