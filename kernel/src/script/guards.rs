//! Replacements for the built-in functions through which one call could hang, abort or exhaust
//! the host before the meter is next consulted.

use rhai::{Array, Blob, Dynamic, Engine, FnPtr, FuncRegistration, ImmutableString, Map, NativeCallContext as Call};

use super::value::Scales;
use super::{Outcome, SCENE, check_depth, closure};
use crate::budgets::Budgets;
use crate::diagnostic::with_help;

pub(super) fn install(engine: &mut Engine, budgets: Budgets) {
    engine.disable_symbol("eval");
    let exit = |call: &Call| -> Outcome<()> {
        let message = with_help("`exit` is not available", "use `return` to leave a function");
        Err(SCENE.with(|scene| scene.meter().stop(message, call.call_position())))
    };
    engine.register_fn("exit", move |call: Call| exit(&call));
    engine.register_fn("exit", move |call: Call, _: Dynamic| exit(&call));
    let sleep =
        || -> Outcome<()> { Err(with_help("`sleep` would freeze the host", "use `after(seconds, || …)`").into()) };
    engine.register_fn("sleep", move |_: i64| sleep()).register_fn("sleep", move |_: f64| sleep());

    growing(engine, budgets);
    splitting(engine, budgets);
    walking(engine, budgets);

    engine.register_fn("name", |pointer: &mut FnPtr| closure::name_of(pointer));
    engine.register_get("name", |pointer: &mut FnPtr| closure::name_of(pointer));
    engine.register_fn("is_anonymous", |pointer: &mut FnPtr| closure::name_of(pointer) == "closure");
    engine.register_get("is_anonymous", |pointer: &mut FnPtr| closure::name_of(pointer) == "closure");
    for name in ["to_string", "to_debug", "print", "debug"] {
        engine.register_fn(name, |pointer: &mut FnPtr| format!("Fn({})", closure::name_of(pointer)));
    }
}

/// Functions whose result can be far larger than their arguments.
fn growing(engine: &mut Engine, budgets: Budgets) {
    let afford = move |call: &Call, items: usize, each: usize| match items.checked_mul(each) {
        Some(bytes) if bytes <= budgets.memory => Ok(()),
        _ => Err(SCENE.with(|scene| scene.meter().out_of_memory(call.call_position()))),
    };
    let length = |wanted: i64| usize::try_from(wanted).unwrap_or(0);
    let changing = |name: &str| FuncRegistration::new(name).with_purity(false);

    let pad = move |call: Call, text: &mut ImmutableString, wanted: i64, padding: &str| -> Outcome<()> {
        let missing = length(wanted).saturating_sub(text.chars().count());
        afford(&call, missing, padding.chars().map(char::len_utf8).max().unwrap_or(0))?;
        if missing > 0 && padding.is_empty() {
            return Err("cannot pad with an empty string".into());
        }
        *text += padding.chars().cycle().take(missing).collect::<String>();
        Ok(())
    };
    changing("pad").register_into_engine(engine, pad);
    changing("pad").register_into_engine(
        engine,
        move |call: Call, text: &mut ImmutableString, wanted: i64, with: char| {
            pad(call, text, wanted, with.encode_utf8(&mut [0; 4]))
        },
    );
    changing("pad").register_into_engine(
        engine,
        move |call: Call, items: &mut Array, wanted: i64, item: Dynamic| -> Outcome<()> {
            let mut scales = Scales::new(&budgets);
            scales.add(&item);
            afford(&call, length(wanted), if item.is_string() { size_of::<Dynamic>() } else { scales.bytes })?;
            items.resize(length(wanted).max(items.len()), item);
            Ok(())
        },
    );
    changing("pad").register_into_engine(
        engine,
        move |call: Call, bytes: &mut Blob, wanted: i64, byte: i64| -> Outcome<()> {
            afford(&call, length(wanted), 1)?;
            bytes.resize(length(wanted).max(bytes.len()), byte as u8);
            Ok(())
        },
    );
    let blob = move |call: Call, wanted: i64, byte: i64| -> Outcome<Blob> {
        afford(&call, length(wanted), 1).map(|()| vec![byte as u8; length(wanted)])
    };
    engine.register_fn("blob", blob).register_fn("blob", move |call: Call, wanted: i64| blob(call, wanted, 0));

    let replace = move |call: Call, text: &mut ImmutableString, old: &str, new: &str| -> Outcome<()> {
        if !text.is_empty() {
            afford(&call, text.matches(old).count(), new.len())?;
            *text = text.replace(old, new).into();
        }
        Ok(())
    };
    changing("replace").register_into_engine(engine, replace);
    changing("replace").register_into_engine(
        engine,
        move |call: Call, text: &mut ImmutableString, old: char, new: &str| {
            replace(call, text, old.encode_utf8(&mut [0; 4]), new)
        },
    );
}

/// Functions that make a whole value of each byte or two.
fn splitting(engine: &mut Engine, budgets: Budgets) {
    fn gather<T: Into<Dynamic>>(call: &Call, room: usize, parts: impl Iterator<Item = T> + Clone) -> Outcome<Array> {
        match parts.clone().nth(room) {
            Some(_) => Err(SCENE.with(|scene| scene.meter().out_of_memory(call.call_position()))),
            None => Ok(parts.map(Into::into).collect()),
        }
    }
    let (values, strings) = (budgets.memory / size_of::<Dynamic>(), budgets.memory / (size_of::<Dynamic>() + 40));
    fn split<'a>(call: &Call, room: usize, text: &str, parts: impl Iterator<Item = &'a str> + Clone) -> Outcome<Array> {
        // As in Rhai, the empty string is always one part.
        if text.is_empty() { Ok(vec!["".into()]) } else { gather(call, room, parts) }
    }
    engine
        .register_fn("to_chars", move |call: Call, text: &str| gather(&call, values, text.chars()))
        .register_fn("to_array", move |call: Call, bytes: &mut Blob| {
            gather(&call, values, bytes.iter().copied().map(i64::from))
        })
        .register_fn("split", move |call: Call, text: &str| split(&call, strings, text, text.split_whitespace()))
        .register_fn("split", move |call: Call, text: &str, at: &str| split(&call, strings, text, text.split(at)))
        .register_fn("split", move |call: Call, text: &str, at: char| split(&call, strings, text, text.split(at)))
        .register_fn("split_rev", move |call: Call, text: &str, at: &str| split(&call, strings, text, text.rsplit(at)))
        .register_fn("split_rev", move |call: Call, text: &str, at: char| split(&call, strings, text, text.rsplit(at)));
}

/// Functions that recurse through arrays and maps.
fn walking(engine: &mut Engine, budgets: Budgets) {
    for name in ["to_string", "to_debug", "print", "debug"] {
        engine.register_fn(name, move |call: Call, items: &mut Array| {
            show(&call, &budgets, items.iter().map(|item| (None, item)), ["[", "]"])
        });
        engine.register_fn(name, move |call: Call, map: &mut Map| {
            show(&call, &budgets, map.iter().map(|(key, item)| (Some(key.as_str()), item)), ["#{", "}"])
        });
    }
    engine.register_fn("to_json", move |call: Call, map: Map| -> Outcome<String> {
        let map = Dynamic::from_map(map);
        check_depth(&map, budgets.value_depth).map_err(|why| stop(&call, why))?;
        let json = serde_json::to_string(&without_code(map)).map_err(|error| error.to_string())?;
        Ok(json)
    });
    for (name, equal) in [("==", true), ("!=", false)] {
        engine.register_fn(name, move |call: Call, left: &mut Array, right: Array| {
            let same = left.len() == right.len() && all_equal(&call, left.iter().zip(&right), budgets.value_depth)?;
            Outcome::Ok(same == equal)
        });
        engine.register_fn(name, move |call: Call, left: &mut Map, right: Map| {
            let pairs = left.values().zip(right.values());
            let same = left.keys().eq(right.keys()) && all_equal(&call, pairs, budgets.value_depth)?;
            Outcome::Ok(same == equal)
        });
    }
}

/// Rhai turns an error in `to_string` into other text, so these have to be latched.
fn stop(call: &Call, why: String) -> super::Thrown {
    SCENE.with(|scene| scene.meter().stop(why, call.call_position()))
}

/// A closure's captured variables may lead back to the closure, so only its name is kept.
fn without_code(mut value: Dynamic) -> Dynamic {
    if let Some(pointer) = value.read_lock::<FnPtr>() {
        return closure::name_of(&pointer).into();
    }
    let strip = |item: &mut Dynamic| *item = without_code(item.take());
    value.as_array_mut().into_iter().for_each(|mut items| items.iter_mut().for_each(strip));
    value.as_map_mut().into_iter().for_each(|mut map| map.values_mut().for_each(strip));
    value
}

type Entries<'a> = dyn Iterator<Item = (Option<&'a str>, &'a Dynamic)> + 'a;

fn show<'a>(
    call: &Call,
    budgets: &Budgets,
    mut entries: impl Iterator<Item = (Option<&'a str>, &'a Dynamic)> + 'a,
    ends: [&str; 2],
) -> Outcome<String> {
    fn list(
        call: &Call,
        budgets: &Budgets,
        entries: &mut Entries,
        ends: [&str; 2],
        depth: usize,
        text: &mut String,
    ) -> Outcome<()> {
        if depth > budgets.value_depth {
            return Err(stop(call, format!("the value is nested more than {} deep", budgets.value_depth)));
        }
        text.push_str(ends[0]);
        for (index, (key, item)) in entries.enumerate() {
            if text.len() > budgets.memory {
                return Err(SCENE.with(|scene| scene.meter().out_of_memory(call.call_position())));
            }
            text.push_str(if index == 0 { "" } else { ", " });
            text.extend(key.map(|key| format!("{key:?}: ")));
            if let Ok(items) = item.as_array_ref() {
                list(call, budgets, &mut items.iter().map(|item| (None, item)), ["[", "]"], depth + 1, text)?;
            } else if let Ok(map) = item.as_map_ref() {
                let mut entries = map.iter().map(|(key, item)| (Some(key.as_str()), item));
                list(call, budgets, &mut entries, ["#{", "}"], depth + 1, text)?;
            } else if item.is_variant() || item.is_fnptr() || item.is_float() || item.is_char() {
                text.push_str(&call.call_native_fn::<ImmutableString>("to_debug", (item.clone(),))?);
            } else {
                text.push_str(&format!("{item:?}"));
            }
        }
        text.push_str(ends[1]);
        Ok(())
    }
    let mut text = String::new();
    list(call, budgets, &mut entries, ends, 1, &mut text).map(|()| text)
}

fn all_equal<'a>(call: &Call, pairs: impl Iterator<Item = (&'a Dynamic, &'a Dynamic)>, room: usize) -> Outcome<bool> {
    if room == 0 {
        return Err(stop(call, "the values are nested too deeply to compare".into()));
    }
    for (left, right) in pairs {
        if !equal(call, left, right, room - 1)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn equal(call: &Call, left: &Dynamic, right: &Dynamic, room: usize) -> Outcome<bool> {
    if let (Ok(left), Ok(right)) = (left.as_int(), right.as_int()) {
        Ok(left == right)
    } else if let (Ok(left), Ok(right)) = (left.as_array_ref(), right.as_array_ref()) {
        Ok(left.len() == right.len() && all_equal(call, left.iter().zip(right.iter()), room)?)
    } else if let (Ok(left), Ok(right)) = (left.as_map_ref(), right.as_map_ref()) {
        Ok(left.keys().eq(right.keys()) && all_equal(call, left.values().zip(right.values()), room)?)
    } else {
        // As in Rhai, values of two types that have no `==` between them are unequal.
        match call.call_native_fn::<bool>("==", (left.clone(), right.clone())) {
            Err(_) if left.type_id() != right.type_id() => Ok(false),
            result => result,
        }
    }
}
