//! `store::`, `migrate` and `atomically`.

use std::any::Any;

use rekindle_vm::diagnostic::with_help;
use rekindle_vm::{Callback, Cost, Environment, File, Meter, Outcome, Value, handle};

use super::{ApiCall, Effect, KernelFunction, Phase};
use crate::pack::PackId;
use crate::reload::Migration;
use crate::runtime::{Atomic, Runtime, Traced};
use crate::state::StoreMut;

/// Looking up so many bytes costs nothing worth counting.
const SHORT_KEY: usize = 256;
const BYTES_A_STEP: usize = 8;

/// What `store::of` gives an extension's script.
#[derive(Clone)]
pub(super) struct StoreOf(PackId);

pub(super) const FUNCTIONS: &[KernelFunction] = &[
    KernelFunction {
        signature: "migrate(version: int, step: Fn)",
        returns: "()",
        effect: Effect::Declares,
        cost: Cost::Constant,
        run: |call| migrate(call, |step| &mut step.data),
    },
    KernelFunction {
        signature: "migrate_tasks(version: int, step: Fn)",
        returns: "()",
        effect: Effect::Declares,
        cost: Cost::Constant,
        run: |call| migrate(call, |step| &mut step.tasks),
    },
    KernelFunction {
        signature: "migrate_events(version: int, step: Fn)",
        returns: "()",
        effect: Effect::Declares,
        cost: Cost::Constant,
        run: |call| migrate(call, |step| &mut step.events),
    },
    KernelFunction {
        signature: "has_world()",
        returns: "bool",
        effect: Effect::Anywhere,
        cost: Cost::Constant,
        run: |call| Ok(matches!(call.phase, Phase::Running(runtime) if runtime.has_world()).into()),
    },
    KernelFunction {
        signature: "atomically(run: Fn)",
        returns: "?",
        effect: Effect::Acts,
        cost: Cost::Constant,
        run: atomically,
    },
    KernelFunction {
        signature: "store::get(key: string)",
        returns: "?",
        effect: Effect::ReadsWorld,
        cost: Cost::Scans,
        run: |call| get(call, own(call)?),
    },
    KernelFunction {
        signature: "store::get(key: string, fallback: ?)",
        returns: "?",
        effect: Effect::ReadsWorld,
        cost: Cost::Scans,
        run: |call| get(call, own(call)?),
    },
    KernelFunction {
        signature: "store::set(key: string, value: ?)",
        returns: "()",
        effect: Effect::ChangesSave,
        cost: Cost::AsItGoes,
        run: |call| set(call, own(call)?),
    },
    KernelFunction {
        signature: "store::update(key: string, fallback: ?, change: Fn)",
        returns: "?",
        effect: Effect::ChangesSave,
        cost: Cost::AsItGoes,
        run: |call| update(call, own(call)?),
    },
    KernelFunction {
        signature: "store::remove(key: string)",
        returns: "?",
        effect: Effect::ChangesSave,
        cost: Cost::Scans,
        run: |call| remove(call, own(call)?),
    },
    KernelFunction {
        signature: "store::keys()",
        returns: "array",
        effect: Effect::ReadsWorld,
        cost: Cost::Scans,
        run: |call| keys(call, own(call)?),
    },
    KernelFunction {
        signature: "store::keys(prefix: string)",
        returns: "array",
        effect: Effect::ReadsWorld,
        cost: Cost::Scans,
        run: |call| keys(call, own(call)?),
    },
    KernelFunction {
        signature: "store::save()",
        returns: "()",
        effect: Effect::ChangesSave,
        cost: Cost::Constant,
        run: |call| call.runtime()?.save_for_script().map(Value::from),
    },
    KernelFunction {
        signature: "store::of(pack: string)",
        returns: "Store",
        effect: Effect::Anywhere,
        cost: Cost::Scans,
        run: of,
    },
    KernelFunction {
        signature: "get(store: Store, key: string)",
        returns: "?",
        effect: Effect::ReadsWorld,
        cost: Cost::Scans,
        run: |call| get(&call.rest(), &named(call)?),
    },
    KernelFunction {
        signature: "get(store: Store, key: string, fallback: ?)",
        returns: "?",
        effect: Effect::ReadsWorld,
        cost: Cost::Scans,
        run: |call| get(&call.rest(), &named(call)?),
    },
    KernelFunction {
        signature: "set(store: Store, key: string, value: ?)",
        returns: "()",
        effect: Effect::ChangesSave,
        cost: Cost::AsItGoes,
        run: |call| set(&call.rest(), &named(call)?),
    },
    KernelFunction {
        signature: "update(store: Store, key: string, fallback: ?, change: Fn)",
        returns: "?",
        effect: Effect::ChangesSave,
        cost: Cost::AsItGoes,
        run: |call| update(&call.rest(), &named(call)?),
    },
    KernelFunction {
        signature: "remove(store: Store, key: string)",
        returns: "?",
        effect: Effect::ChangesSave,
        cost: Cost::Scans,
        run: |call| remove(&call.rest(), &named(call)?),
    },
    KernelFunction {
        signature: "keys(store: Store)",
        returns: "array",
        effect: Effect::ReadsWorld,
        cost: Cost::Scans,
        run: |call| keys(&call.rest(), &named(call)?),
    },
    KernelFunction {
        signature: "keys(store: Store, prefix: string)",
        returns: "array",
        effect: Effect::ReadsWorld,
        cost: Cost::Scans,
        run: |call| keys(&call.rest(), &named(call)?),
    },
];

fn atomically(call: &ApiCall) -> Outcome {
    let (runtime, run) = (call.runtime()?, call.callback(0, 0)?);
    runtime.atomically(Atomic::Call, || run.call(runtime, &Value::Unit))
}

#[inline]
fn own<'a>(call: &ApiCall<'a>) -> Outcome<&'a PackId> {
    if call.file.pack.is_empty() {
        let help = "name the pack: `store::of(\"farm\").get(key)`";
        return Err(with_help("this script belongs to no pack, so it has no store", help).into());
    }
    Ok(&call.file.pack)
}

fn refuse_a_pack(call: &ApiCall) -> Outcome<()> {
    if call.file.is_script() {
        return Ok(());
    }
    let help = "ask that pack with an event, or import a function of its";
    Err(with_help("a pack cannot reach another's store", help).into())
}

fn of(call: &ApiCall) -> Outcome {
    refuse_a_pack(call)?;
    let (pack, generation) = (call.text(0), call.runtime()?.generation());
    let pack = generation.packs.get(pack).ok_or_else(|| generation.no_pack(pack))?;
    Ok(handle(StoreOf(pack.id().clone())).into())
}

/// The pack whose store is the first argument.
fn named(call: &ApiCall) -> Outcome<PackId> {
    refuse_a_pack(call)?;
    Ok(call.value(0).as_foreign::<StoreOf>().ok_or("this is no store")?.0)
}

#[inline]
fn with_store<T>(call: &ApiCall, pack: &PackId, access: impl FnOnce(StoreMut) -> T) -> Outcome<T> {
    call.runtime()?.with_store(pack, call.name, access)
}

fn get(call: &ApiCall, pack: &PackId) -> Outcome {
    let key = call.text(0);
    let Some(stored) = with_store(call, pack, |store| store.data().get(key).map(|it| it.to_script()))? else {
        return Ok(call.value(1).clone());
    };
    pay_for_value(call.phase.meter(), &stored)?;
    Ok(call.phase.declared().host_types.revive(stored).map_err(|why| format!("cannot get \"{key}\": {why}"))?)
}

/// Plain data is shared with the store. Only a value that holds some of the host's is gone through.
#[inline]
fn pay_for_value(meter: &Meter, value: &Value) -> Outcome<()> {
    if value.is_plain() || value.is_data() { Ok(()) } else { meter.work(value.size() / BYTES_A_STEP) }
}

/// The game, for a pack's own code that may use its store.
#[inline(always)]
fn game_of<'a>(environment: &'a dyn Environment, file: &File) -> Option<&'a Runtime> {
    (environment as &dyn Any).downcast_ref().filter(|_| !file.owner.is_sitting_out())
}

/// The usual case of `store::get`: the key is there, and holds none of the host's values.
pub(super) fn get_quickly(
    environment: &dyn Environment,
    file: &File,
    arguments: &mut [Value],
    result: &mut Value,
) -> Option<Outcome<()>> {
    let (runtime, key) = (game_of(environment, file)?, arguments[0].as_text().filter(|key| key.len() <= SHORT_KEY)?);
    let state = runtime.state.borrow();
    let stored = state.store(&file.pack)?.data().get(key)?.as_script();
    (stored.is_plain() || stored.is_data()).then(|| result.set(stored.copy())).map(Ok)
}

/// The usual case of `store::set`: the key is there, and nothing refuses or traces the write.
pub(super) fn set_quickly(
    environment: &dyn Environment,
    file: &File,
    arguments: &mut [Value],
    _: &mut Value,
) -> Option<Outcome<()>> {
    let runtime = game_of(environment, file).filter(|it| !it.attached.is_tracing.get() && it.calls.may_write())?;
    let key = arguments[0].as_text().filter(|key| key.len() <= SHORT_KEY)?;
    let (declared, mut state) = (runtime.declared(), runtime.state.borrow_mut());
    let set = state.store_mut(&file.pack).overwrite(
        key,
        &arguments[1],
        runtime.budgets_of(&file.pack).store_room(),
        &declared.host_types,
    );
    set.ok()?.then(|| pay_for_value(&runtime.meter, &arguments[1]))
}

fn put(call: &ApiCall, pack: &PackId, value: &Value) -> Outcome<()> {
    let room = call.phase.budgets_of(pack).store_room();
    call.phase.meter().read(call.text(0).len())?;
    let types = &call.phase.declared().host_types;
    // It is paid for afterwards, since only the store can measure it as a change of the old value.
    if let Err(refusal) = with_store(call, pack, |mut store| store.set(call.text(0), value, room, types))? {
        call.phase.meter().read(value.size().min(call.phase.budgets_of(pack).memory))?;
        return Err(refusal.into());
    }
    call.runtime()?.trace(|| Traced::Write(pack, call.text(0), Some(value)));
    pay_for_value(call.phase.meter(), value)
}

fn set(call: &ApiCall, pack: &PackId) -> Outcome {
    put(call, pack, call.value(1)).map(Value::from)
}

fn update(call: &ApiCall, pack: &PackId) -> Outcome {
    let old = get(call, pack)?;
    let new = call.callback(2, 1)?.call_unmeasured(call.phase.environment(), &old)?;
    // `|list| list.push(x)` returns nothing, and would silently wipe the value.
    if new.is_unit() && !old.is_unit() {
        let key = call.text(0);
        let message = format!("the closure that updates \"{key}\" returned nothing, so the value is unchanged");
        return Err(with_help(message, "end it with the new value: `|list| { list.push(x); list }`").into());
    }
    // While it is held here, the store cannot keep it as the new one's spare.
    drop(old);
    put(call, pack, &new).map(|()| new)
}

fn remove(call: &ApiCall, pack: &PackId) -> Outcome {
    let removed =
        with_store(call, pack, |mut store| store.remove(call.text(0)).map(|it| it.into_script()).unwrap_or_default())?;
    call.runtime()?.trace(|| Traced::Write(pack, call.text(0), None));
    pay_for_value(call.phase.meter(), &removed)?;
    Ok(call.phase.declared().host_types.revive_what_fits(removed))
}

fn keys(call: &ApiCall, pack: &PackId) -> Outcome {
    with_store(call, pack, |store| call.list(store.data().keys(call.text(0)).map(|key| &**key)))?
}

fn migrate(call: &ApiCall, part: fn(&mut Migration) -> &mut Option<Callback>) -> Outcome {
    let (version, mut draft) = (call.int(0), call.phase.loading(call.name)?.draft(call.name)?);
    let Some(version) = u32::try_from(version).ok().filter(|version| (2..=1_000_000).contains(version)) else {
        let help = "a pack starts at 1, so the first step is 2";
        return Err(with_help(format!("there is no step to state version {version}"), help).into());
    };
    match part(draft.migrations.entry(version).or_default()).replace(call.callback(1, 1)?) {
        Some(_) => Err(format!("the step to state version {version} is declared twice with `{}`", call.name).into()),
        None => Ok(Value::Unit),
    }
}
