//! `store::` and `migrate`.

use rhai::{Array, Dynamic, FnPtr};

use super::{Stage, module};
use crate::diagnostic::with_help;
use crate::pack::PackId;
use crate::script::{Callback, HANDLE_TAG, Outcome};
use crate::store::Store;

/// Whose store a call means: that of the file's own pack, or the one that `store::of` named.
#[derive(Clone)]
struct Of(Option<PackId>);

const OWN: Of = Of(None);

pub(super) fn install(engine: &mut rhai::Engine) {
    module!(engine, "store" {
        get(key: &str) => get(OWN, key, Dynamic::UNIT),
        get(key: &str, fallback: Dynamic) => get(OWN, key, fallback),
        set(key: &str, value: Dynamic) => set(OWN, key, value),
        update(key: &str, fallback: Dynamic, change: FnPtr) => update(OWN, key, fallback, change),
        remove(key: &str) => remove(OWN, key),
        keys() => keys(OWN, ""),
        keys(prefix: &str) => keys(OWN, prefix),
        save() => Stage::with(|stage| stage.running("store::save")?.save_for_script()),
        of(pack: &str) => of(pack),
    });
    engine.register_type_with_name::<Of>("Store");
    engine.register_fn("get", get).register_fn("get", |of: Of, key: &str| get(of, key, Dynamic::UNIT));
    engine.register_fn("keys", keys).register_fn("keys", |of: Of| keys(of, ""));
    engine.register_fn("set", set).register_fn("update", update).register_fn("remove", remove);
    engine.register_fn("migrate", migrate);
}

fn of(pack: &str) -> Outcome {
    Stage::with(|stage| {
        if stage.file()?.extras.is_none() {
            return Err(with_help(
                "a pack cannot reach another's store",
                "ask that pack with an event, or import a function of its",
            )
            .into());
        }
        let generation = stage.running("store::of")?.generation();
        let known = || generation.no_pack(pack);
        let mut handle = Dynamic::from(Of(Some(generation.packs.get(pack).ok_or_else(known)?.id().clone())));
        handle.set_tag(HANDLE_TAG);
        Ok(handle)
    })
}

fn access<T>(
    of: &Of,
    what: &str,
    writes: bool,
    access: impl FnOnce(&mut Store, usize) -> Result<T, String>,
) -> Outcome<T> {
    Stage::with(|stage| {
        let (runtime, file) = (stage.running(what)?, stage.file()?);
        let pack = match &of.0 {
            Some(_) if file.extras.is_none() => return Err("a pack cannot reach another's store".into()),
            None if file.pack.is_empty() => {
                let help = "name the pack: `store::of(\"farm\").get(key)`";
                return Err(with_help("this script belongs to no pack, so it has no store", help).into());
            }
            named => named.as_ref().unwrap_or(&file.pack),
        };
        Ok(runtime.with_store(pack, what, writes, |store| access(store, stage.meter().budgets.store_size))??)
    })
}

fn get(of: Of, key: &str, fallback: Dynamic) -> Outcome {
    access(&of, "store::get", false, |store, _| Ok(store.get(key).unwrap_or(fallback)))
}

fn set(of: Of, key: &str, value: Dynamic) -> Outcome<()> {
    access(&of, "store::set", true, |store, limit| store.set(key, &value, limit))
}

fn update(of: Of, key: &str, fallback: Dynamic, change: FnPtr) -> Outcome {
    let old = access(&of, "store::update", true, |store, _| Ok(store.get(key).unwrap_or(fallback)))?;
    let was_unit = old.is_unit();
    let new = Stage::with(|stage| stage.call(&change, old))?;
    // `|list| list.push(x)` returns nothing, and would silently wipe the value.
    if new.is_unit() && !was_unit {
        let message = format!("the closure that updates \"{key}\" returned nothing, so the value is unchanged");
        return Err(with_help(message, "end it with the new value: `|list| { list.push(x); list }`").into());
    }
    access(&of, "store::update", true, |store, limit| store.set(key, &new, limit)).map(|()| new)
}

fn remove(of: Of, key: &str) -> Outcome {
    access(&of, "store::remove", true, |store, _| Ok(store.remove(key).unwrap_or_default()))
}

fn keys(of: Of, prefix: &str) -> Outcome<Array> {
    access(&of, "store::keys", false, |store, _| Ok(store.keys(prefix).map(|key| key.as_str().into()).collect()))
}

fn migrate(version: i64, step: FnPtr) -> Outcome<()> {
    Stage::with(|stage| {
        let mut draft = stage.loading("migrate")?.draft("migrate")?;
        let early = || {
            with_help(
                format!("there is no step to state version {version}"),
                "a pack starts at 1, so the first step is 2",
            )
        };
        let version =
            u32::try_from(version).ok().filter(|version| (2..=1_000_000).contains(version)).ok_or_else(early)?;
        match draft.migrations.insert(version, Callback::new(&step, 1)?) {
            Some(_) => Err(format!("the step to state version {version} is declared twice").into()),
            None => Ok(()),
        }
    })
}
