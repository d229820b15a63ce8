//! What a host with an ECS declares.

use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Effect, Entity};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::Builder;
use crate::Error;
use crate::content::Kind;
use crate::declared::Declared;
use crate::ecs::{Access, Adapter, Ecs, Listed};

/// Entities.
impl<H: 'static> Builder<H> {
    /// Gives packs the entities of an [ECS](crate::ecs), with the `listed` components and resources. Those are
    /// then saved with each world, and are a part of each snapshot, beside any state of the host's own.
    ///
    /// An adapter such as `rekindle-bevy` calls this. In place of a type that it cannot list, it passes the reason.
    pub fn ecs(mut self, listed: impl IntoIterator<Item = Result<Listed, String>>, ecs: impl Ecs<H> + 'static) -> Self {
        let listed = listed.into_iter().collect::<Result<Vec<_>, _>>().unwrap_or_else(|why| {
            self.mistake(why);
            Vec::new()
        });
        for (position, Listed { name, access, .. }) in listed.iter().enumerate().filter(|(_, it)| !it.is_former) {
            if listed[..position].iter().any(|earlier| earlier.name == *name && !earlier.is_former) {
                self.mistake(format!("two components or resources are listed as `{name}`"));
            } else if name.contains(':') || *access != Access::Hidden && !rhai::is_valid_identifier(name) {
                self.mistake(format!("scripts could not write `entity.{name}`, so that cannot be a component's name"));
            } else if *access == Access::Write {
                self.declared.effects.insert(format!("set${name}"), Effect::Changes);
            }
        }
        self.declared.effects.insert("index$set$".into(), Effect::Changes);
        if self.declared.ecs.replace(Adapter::new(listed, ecs)).is_some() {
            self.mistake("the ECS is declared twice".into());
        }
        self.saved_opaque::<Entity>("entity")
    }

    /// As [`kind`](Self::kind), for definitions from which entities are made. Beside the fields of `K`, each
    /// can hold any component that packs may write, under that component's name.
    pub fn entity_kind<K>(mut self, name: &str, handlers: &[&str]) -> Self
    where
        K: DeserializeOwned + JsonSchema + Send + Sync + 'static,
    {
        self.entity_kinds.push(name.into());
        self.kind::<K>(name, handlers)
    }
}

pub(super) fn holding_components(kind: Kind, declared: &Declared) -> Result<Kind, Error> {
    let without = || with_help(format!("the kind `{}` holds components, and there are none", kind.name), "list some");
    let adapter = declared.ecs.as_ref().ok_or_else(|| Error::Declaration(without()))?;
    let mut own = kind.shape.fields().iter().map(|field| &field.name).chain(&kind.handlers);
    if let Some(name) = own.find(|name| adapter.find(name, false).is_some()) {
        return Err(Error::Declaration(format!(
            "`{name}` names both a component and a field of the kind `{}`",
            kind.name
        )));
    }
    let mut holder = kind.extended(adapter.fields());
    holder.holds_components = true;
    Ok(holder)
}
