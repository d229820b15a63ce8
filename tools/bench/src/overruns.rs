//! Whether each function costs what it states: an endless loop around it has to be stopped in time.
//!
//! The functions are those that the engine lists, so a new one is tried without a change here.

use std::any::TypeId;
use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use rekindle::{Budgets, Kernel, SavedWorld};
use rekindle_vm::Type;

use crate::host::with_packs;
use crate::sampling::timed;
use crate::{Figure, Target};

const BUDGET: Duration = Duration::from_millis(20);
/// Each takes a millisecond or so to go through, so a call that is not paid for overruns a hundredfold.
const VALUES: &str = r#"
    let text = ""; text.pad(1000000, "aä ");
    let list = []; list.pad(200000, 1);
    let table = #{}; for i in 0..50000 { table[`k${i}`] = i; }
    let bytes = blob(2000000, 97);
    on("p0:fill", || for i in 0..2000 { store::set(`k${time::ticks()}/${i}`, i); });
"#;

fn argument(wanted: Type, is_large: bool) -> Option<&'static str> {
    let is = |id| wanted == Type::Foreign(id);
    Some(match wanted {
        Type::Text => "text",
        Type::Array => "list",
        Type::Map => "table",
        Type::Any => ["text", "list"][usize::from(is_large)],
        Type::Int => ["1", "150000"][usize::from(is_large)],
        Type::Float => "1.5",
        Type::Char => "'z'",
        Type::Bool => "true",
        Type::Closure => "(|| false)",
        _ if is(TypeId::of::<Vec<u8>>()) => "bytes",
        _ if is(TypeId::of::<Range<i64>>()) => "(1..150000)",
        _ if is(TypeId::of::<RangeInclusive<i64>>()) => "(1..=150000)",
        _ => return None,
    })
}

/// With small numbers on one receiver, and with large ones on a fresh copy each time.
fn endless_loop(name: &str, params: &[Type], is_large: bool) -> Option<String> {
    let arguments = params.iter().map(|param| argument(*param, is_large)).collect::<Option<Vec<_>>>()?;
    let is_of_the_kernel = name.contains("::");
    let has_a_size = arguments.iter().any(|it| ["text", "list", "table", "bytes", "150000"].contains(it));
    if !name.starts_with(char::is_alphabetic) || !has_a_size && !is_of_the_kernel {
        return None;
    }
    let (first, rest) = arguments.split_first().map_or(("()", String::new()), |(first, rest)| (first, rest.join(", ")));
    let call = match name.split_once('$') {
        Some(("get", field)) => format!("it.{field}"),
        Some(_) => return None,
        None if params.is_empty() => format!("{name}()"),
        None => format!("{name}(it, {rest})"),
    };
    let again = if is_large { format!("it = {first};") } else { String::new() };
    Some(format!("let it = {first}; loop {{ {again} try {{ {call}; }} catch {{}} }}"))
}

fn start(main: String) -> Kernel<i64> {
    let mut budgets = Budgets::default();
    budgets.call_time = BUDGET;
    with_packs([main]).budgets(budgets).on_notice(drop).build().unwrap()
}

pub fn measure() -> Figure {
    let engine = start(String::new()).backstage(&mut 0, |stage| stage.loaded().engine());
    let mut loops = Vec::new();
    for name in engine.native_names() {
        let both = |(params, _)| [false, true].map(|is_large| endless_loop(name, params, is_large));
        loops.extend(engine.overloads(name).flat_map(both).flatten());
    }
    loops.sort();
    loops.dedup();
    // Some names are keywords, which cannot be called in this way.
    loops.retain(|it| {
        start(format!("let text; let list; let table; let bytes; || {{ {it} }};")).status().problems.is_empty()
    });

    let handlers = loops.iter().enumerate().map(|(number, it)| format!("on(\"p0:l{number}\", || {{ {it} }});\n"));
    let mut kernel = start([VALUES.to_owned()].into_iter().chain(handlers).collect());
    assert!(kernel.status().problems.is_empty(), "{:?}", kernel.status().problems);
    kernel.restore_world(&mut 0, SavedWorld::default()).unwrap();
    for _ in 0..20 {
        kernel.packs().emit_named(&mut 0, "p0:fill", ()).unwrap();
        kernel.update(&mut 0, BUDGET);
    }
    let filled = kernel.snapshot(&0);
    let mut time_of = |number: usize| {
        kernel.restore(&mut 0, &filled).unwrap();
        timed(|| drop(kernel.packs().emit_named(&mut 0, &format!("p0:l{number}"), ())))
    };
    let mut times = Vec::from_iter(loops.iter().enumerate().map(|(number, it)| (time_of(number), number, it)));
    times.sort();
    // A busy machine can hold any of them up once.
    times.iter_mut().rev().take(20).for_each(|(time, number, _)| *time = time_of(*number).min(*time));
    times.sort();
    let (longest, _, culprit) = times.last().unwrap();
    Figure {
        key: "overrun",
        value: longest.div_duration_f64(BUDGET),
        target: Target::AtMost(5.0),
        basis: format!("{longest:.1?} of {BUDGET:?}, the longest of {} loops: {culprit}", loops.len()),
    }
}
