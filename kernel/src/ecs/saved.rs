//! A scene as a save holds it: by entity and by name, in the values of a store.

use rekindle_sorted::{SortedMap, SortedSet};
use serde::{Deserialize, Serialize};

use super::scene::Column;
use super::{Adapter, Listed, Notes, Scene, Value};
use crate::content::Catalog;
use crate::convert::EntityId;
use crate::pack::{Name, PackId, Plan};
use crate::store::{self, HostTypes};

/// It leaves room to count on.
const HIGHEST_NUMBER: u64 = 1 << 62;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedScene {
    last: u64,
    /// The components that the host had listed. Of any other, the save does not say that an entity lacks it.
    listed: SortedSet<Name>,
    resources: SortedMap<Name, store::Value>,
    all: SortedMap<u64, SavedEntity>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedEntity {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    maker: Option<PackId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    definition: Option<(Name, Name)>,
    components: SortedMap<Name, store::Value>,
}

impl SavedScene {
    pub fn of(scene: Scene, adapter: &Adapter, types: &HostTypes) -> Result<Self, String> {
        let save = |name: &Name, value: &Value| match store::Value::of(value, types) {
            Ok(value) => Ok((name.clone(), value)),
            Err(unsavable) => Err(format!("`{name}{}` {}", unsavable.path, unsavable.why)),
        };
        let mut saved =
            Self { last: scene.last, listed: SortedSet::new(), resources: SortedMap::new(), all: SortedMap::new() };
        saved.resources = scene.unlisted.iter().map(|(name, value)| save(name, value)).collect::<Result<_, _>>()?;
        for (id, Notes { maker, definition, components, .. }) in scene.entities {
            let components = components.iter().map(|(name, value)| save(name, value)).collect::<Result<_, _>>()?;
            saved.all.insert(id.0, SavedEntity { maker, definition, components });
        }
        for (listed, column) in adapter.listed.iter().zip(scene.columns).filter(|(listed, _)| !listed.is_former) {
            let name = Name::from(listed.name);
            for (id, value) in column.into_iter().flatten() {
                let values = saved.all.get_mut(&id.0).map_or(&mut saved.resources, |entity| &mut entity.components);
                values.extend([save(&name, &value)?]);
            }
            saved.listed.extend((!listed.is_resource).then_some(name));
        }
        Ok(saved)
    }

    /// What nothing is listed for is kept as it is. What is listed has to fit.
    pub fn read(
        self,
        adapter: &Adapter,
        types: &HostTypes,
        (catalog, plan): (&dyn Catalog, &Plan),
    ) -> Result<Scene, String> {
        let numbers = 1..=self.last.min(HIGHEST_NUMBER);
        if let Some(number) =
            self.all.keys().find(|it| !numbers.contains(it)).or((self.last > HIGHEST_NUMBER).then_some(&self.last))
        {
            return Err(format!("{number} cannot be the number of an entity, which goes from 1 to `last`"));
        }
        let is_told_of = |it: &Listed| self.listed.contains(it.name).then(Column::new);
        let mut columns = Vec::from_iter(adapter.listed.iter().map(is_told_of));
        let mut sort = |id: EntityId, values: SortedMap<Name, store::Value>| {
            let mut others = SortedMap::new();
            for (name, value) in values {
                let value = types.revive_what_fits(value.into_script());
                match fit(adapter, (id, &name, &value), catalog)? {
                    Some((listed, value)) => columns[listed].get_or_insert_default().push((id, value)),
                    None => drop(others.insert(plan.todays_name(&name).map_or(name, Name::from), value)),
                }
            }
            Ok::<_, String>(others)
        };
        let (unlisted, mut entities) = (sort(EntityId::NOBODY, self.resources)?, Vec::new());
        for (number, SavedEntity { maker, definition, components }) in self.all {
            let components = sort(EntityId(number), components)?;
            entities.push((EntityId(number), Notes { birth: None, maker, definition, components }));
        }
        Ok(Scene { last: self.last, entities, columns, unlisted })
    }
}

/// The first type of this name that the value fits, today's before former ones. `None` if there is no such type.
fn fit(
    adapter: &Adapter,
    (id, name, value): (EntityId, &str, &Value),
    catalog: &dyn Catalog,
) -> Result<Option<(usize, Value)>, String> {
    let is_meant = |it: &Listed| it.name == name && it.is_resource == (id == EntityId::NOBODY);
    let named =
        |is_former| adapter.listed.iter().enumerate().filter(move |(_, it)| is_meant(it) && it.is_former == is_former);
    let mut misfit = None;
    for (position, listed) in named(false).chain(named(true)) {
        match listed.shape.fit((name, value), catalog, None) {
            Ok(value) => return Ok(Some((position, value))),
            Err(why) => drop(misfit.get_or_insert(why)),
        }
    }
    misfit.map_or(Ok(None), |why| Err(if id == EntityId::NOBODY { why } else { format!("{id:?}: {why}") }))
}
