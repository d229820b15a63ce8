//! `entity::`, `resource::` and `component`. Only a host with an ECS has them.

use std::sync::Arc;

use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Cost, Entity, Native, Outcome, Type, Value};

use super::define::{admit_declaration, is_repeated, qualify};
use super::{ApiCall, Effect, KernelFunction};
use crate::content::{Catalog, Field, Mentions, Payload};
use crate::convert::EntityId;
use crate::ecs::{Access, Adapter};
use crate::reload::Mention;

/// Each is one more field of every kind that holds components.
const MOST_COMPONENTS: usize = 500;

pub(super) const FUNCTIONS: &[KernelFunction] = &[
    KernelFunction {
        signature: "component(name: string, declaration: map)",
        returns: "()",
        effect: Effect::Declares,
        cost: Cost::Walks,
        run: declare,
    },
    KernelFunction {
        signature: "entity::query(components: array)",
        returns: "array",
        effect: Effect::ReadsWorld,
        cost: Cost::Walks,
        run: query,
    },
    KernelFunction {
        signature: "entity::query(components: array, without: array)",
        returns: "array",
        effect: Effect::ReadsWorld,
        cost: Cost::Walks,
        run: query,
    },
    KernelFunction {
        signature: "entity::create(kind: string, id: string)",
        returns: "entity",
        effect: Effect::ChangesSave,
        cost: Cost::Walks,
        run: create_from_a_definition,
    },
    KernelFunction {
        signature: "entity::create(kind: string, id: string, components: map)",
        returns: "entity",
        effect: Effect::ChangesSave,
        cost: Cost::Walks,
        run: create_from_a_definition,
    },
    KernelFunction {
        signature: "entity::create(components: map)",
        returns: "entity",
        effect: Effect::ChangesSave,
        cost: Cost::Walks,
        run: |call| Ok(call.runtime()?.entities()?.create(Some(&call.file.pack), None, &call.map(0))?.to_script()),
    },
    KernelFunction {
        signature: "entity::destroy(entity: entity)",
        returns: "()",
        effect: Effect::ChangesSave,
        cost: Cost::Constant,
        run: |call| call.runtime()?.entities()?.destroy(entity(call)).map(Value::from),
    },
    KernelFunction {
        signature: "entity::exists(entity: ?)",
        returns: "bool",
        effect: Effect::ReadsWorld,
        cost: Cost::Constant,
        run: |call| Ok(call.runtime()?.entities()?.exists(entity(call)).into()),
    },
    KernelFunction {
        signature: "entity::has(entity: entity, component: string)",
        returns: "bool",
        effect: Effect::ReadsWorld,
        cost: Cost::Scans,
        run: |call| Ok(call.runtime()?.entities()?.find_component(entity(call), call.text(1))?.is_some().into()),
    },
    KernelFunction {
        signature: "entity::remove(entity: entity, component: string)",
        returns: "bool",
        effect: Effect::ChangesSave,
        cost: Cost::Scans,
        run: |call| call.runtime()?.entities()?.remove_component(entity(call), call.text(1)).map(Value::from),
    },
    KernelFunction {
        signature: "entity::components(entity: entity)",
        returns: "map",
        effect: Effect::ReadsWorld,
        cost: Cost::AsItGoes,
        run: |call| call.runtime()?.entities()?.components_of(entity(call)),
    },
    KernelFunction {
        signature: "entity::definition(entity: entity)",
        returns: "string?",
        effect: Effect::ReadsWorld,
        cost: Cost::Constant,
        run: |call| call.runtime()?.entities()?.definition_of(entity(call)),
    },
    KernelFunction {
        signature: "resource::get(resource: string)",
        returns: "?",
        effect: Effect::ReadsWorld,
        cost: Cost::Scans,
        run: |call| call.runtime()?.entities()?.read_resource(call.text(0)),
    },
    KernelFunction {
        signature: "resource::set(resource: string, value: ?)",
        returns: "()",
        effect: Effect::ChangesSave,
        cost: Cost::Walks,
        run: |call| set_resource(call, call.value(1)).map(Value::from),
    },
    KernelFunction {
        signature: "resource::update(resource: string, change: Fn)",
        returns: "?",
        effect: Effect::ChangesSave,
        cost: Cost::Scans,
        run: update_resource,
    },
];

/// A getter for each of the host's components. The machine goes a quicker way, but its compiler
/// learns from these that such a field may change although its variable does not.
pub(crate) fn getters(adapter: &Adapter) -> impl Iterator<Item = Native> {
    adapter.with_access(Access::Read, false).map(|(_, listed)| {
        let name = listed.name;
        Native::new(&format!("get${name}"), &[Type::of::<Entity>()], move |call| {
            let entity = call.get(0).as_entity().ok_or("it is no entity")?;
            Ok(call.environment().read_component(entity, &[name])?.1)
        })
    })
}

/// The first argument.
fn entity(call: &ApiCall) -> EntityId {
    EntityId::from_script(call.value(0)).unwrap_or_default()
}

fn query(call: &ApiCall) -> Outcome {
    let names = |index| call.value(index).as_array().map_or(&[][..], |names| names);
    call.runtime()?.entities()?.query(names(0), names(1))
}

fn create_from_a_definition(call: &ApiCall) -> Outcome {
    let entities = call.runtime()?.entities()?;
    let definition = entities.template(call.text(0), call.text(1))?;
    Ok(entities.create(Some(&call.file.pack), Some(&definition), &call.map(2))?.to_script())
}

fn set_resource(call: &ApiCall, value: &Value) -> Outcome<()> {
    call.runtime()?.entities()?.change_resource(&call.file.pack, call.text(0), &mut |_, _| Ok(value.clone()))
}

fn update_resource(call: &ApiCall) -> Outcome {
    let runtime = call.runtime()?;
    let new = call.callback(1, 1)?.call(runtime, &runtime.entities()?.read_resource(call.text(0))?)?;
    if new.is_unit() {
        let message = format!("the closure that updates `{}` returned nothing, so that is unchanged", call.text(0));
        return Err(with_help(message, "end it with the new value: `|castle| { castle.gold += 5; castle }`").into());
    }
    set_resource(call, &new).map(|()| new)
}

/// The component also becomes a field of each kind that holds components, as if by `extend`.
fn declare(call: &ApiCall) -> Outcome {
    if is_repeated(call) {
        return Ok(Value::Unit);
    }
    let load = call.phase.loading(call.name)?;
    let (namespace, declaration) = admit_declaration(call, &call.map(1))?;
    let name = qualify("a component's name", call.text(0), &namespace)?;
    let locate = |written: &str| call.locate_asset(written);
    let (by, mut mentions) = (format!("component `{name}`"), Mentions::with_assets(&locate));
    let declared = Payload::declare(&declaration, &mut mentions).map_err(|why| format!("{by}: {why}"))?;
    if load.draft(call.name)?.content.components.contains_key(&name) {
        return Err(format!("the {by} is declared twice").into());
    }
    if load.draft(call.name)?.content.components.len() == MOST_COMPONENTS {
        return Err(format!("{by}: a pack may declare {MOST_COMPONENTS} components").into());
    }
    let holders = Vec::from_iter(call.phase.declared().kinds.values().filter(|kind| kind.holds_components));
    for kind in holders.iter().filter_map(|kind| load.kind(&kind.name)) {
        if kind.extensions.iter().any(|field| field.name == *name) {
            return Err(format!("{by}: the kind `{}` has a field of that name already", kind.name).into());
        }
        load.seen.kinds.borrow_mut().remove(&kind.name);
    }
    let mut draft = load.draft(call.name)?;
    draft.lists.clear();
    draft.mentions.push(Mention { by, trail: call.trail(), kinds: mentions.kinds, references: mentions.references });
    for kind in holders {
        let field = Field::of_a_component(&name, &declared.shape, &declared.about);
        draft.content.extensions.entry(kind.name.clone()).or_default().push(field);
    }
    draft.content.components.insert(name, Arc::new(declared));
    Ok(Value::Unit)
}
