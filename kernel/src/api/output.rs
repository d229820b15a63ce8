//! `print`, `log::` and `announce`, and the account that keeps a pack from flooding anything.

use log::Level;
use rhai::{Dynamic, ImmutableString, NativeCallContext as Call};

use super::Stage;
use crate::budgets::Spent;
use crate::script::Outcome;
use crate::{Diagnostic, Notice};

const LONGEST_LINE: usize = 64 << 10;
/// A long line counts as one for each this many bytes.
const BYTES_A_LINE: usize = 200;

pub(super) fn install(engine: &mut rhai::Engine) {
    engine.on_print(|text| drop(say(text, Some(Level::Info))));
    engine.on_debug(|text, _, _| drop(say(text, Some(Level::Info))));
    let mut log = rhai::Module::new();
    for (name, level) in [("info", Level::Info), ("warn", Level::Warn), ("error", Level::Error)] {
        let write = move |call: Call, value: Dynamic| say(&text(&call, value)?, Some(level));
        rhai::FuncRegistration::new(name).set_into_module(&mut log, write);
    }
    engine.register_static_module("log", log.into());
    engine.register_fn("announce", |call: Call, value: Dynamic| say(&text(&call, value)?, None));
}

fn text(call: &Call, value: Dynamic) -> Outcome<ImmutableString> {
    if value.is_string() { Ok(value.cast()) } else { call.call_native_fn("to_string", (value,)) }
}

/// Without a level, it is an announcement.
fn say(text: &str, level: Option<Level>) -> Outcome<()> {
    Stage::with(|stage| {
        let file = stage.file()?;
        let pack = if file.pack.is_empty() { &file.owner.name } else { &file.pack };
        let shown = &text[..text.floor_char_boundary(LONGEST_LINE)];
        let cost = shown.lines().count().max(1) + shown.len() / BYTES_A_LINE;
        let add = |spent: &mut Spent| {
            spent.lines += cost;
            spent.lines - cost
        };
        let before = match stage {
            Stage::Loading(load) => add(&mut load.spent.borrow_mut()),
            Stage::Running(runtime) => runtime.spend(pack, add),
        };
        let limit = stage.meter().budgets.log_lines;
        if before >= limit {
            return Ok(());
        }
        let text = if shown.len() < text.len() { format!("{shown}…") } else { shown.to_owned() };
        let line = match level {
            Some(level) => Notice::Log { level, pack: Some(pack.to_string()), text },
            None => Notice::Announcement { pack: pack.to_string(), text },
        };
        let flood = (before + cost >= limit).then(|| {
            let message = format!("{} has logged {limit} lines in one go; the rest are dropped", file.path());
            Notice::Problem(Diagnostic::warning(message).in_pack(pack))
        });
        for notice in [line].into_iter().chain(flood) {
            match stage {
                Stage::Loading(load) => load.said.borrow_mut().push(notice),
                Stage::Running(runtime) => runtime.notify(notice),
            }
        }
        Ok(())
    })
}
