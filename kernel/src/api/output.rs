//! `print`, `log::` and `announce`, and the account that keeps a pack from flooding anything.

use log::Level;
use rekindle_vm::{Cost, Outcome, Value, show_as_text};

use super::{ApiCall, Effect, KernelFunction, Phase};
use crate::budgets::Spent;
use crate::{Diagnostic, Notice};

const LONGEST_LINE: usize = 64 << 10;
/// A long line counts as one for each this many bytes.
const BYTES_A_LINE: usize = 200;
const BYTES_SHOWN_A_STEP: usize = 8;

pub(super) const FUNCTIONS: &[KernelFunction] = &[
    KernelFunction {
        signature: "announce(text: ?)",
        returns: "()",
        effect: Effect::Anywhere,
        cost: Cost::AsItGoes,
        run: |call| say(call, None),
    },
    KernelFunction {
        signature: "log::info(text: ?)",
        returns: "()",
        effect: Effect::Anywhere,
        cost: Cost::AsItGoes,
        run: |call| say(call, Some(Level::Info)),
    },
    KernelFunction {
        signature: "log::warn(text: ?)",
        returns: "()",
        effect: Effect::Anywhere,
        cost: Cost::AsItGoes,
        run: |call| say(call, Some(Level::Warn)),
    },
    KernelFunction {
        signature: "log::error(text: ?)",
        returns: "()",
        effect: Effect::Anywhere,
        cost: Cost::AsItGoes,
        run: |call| say(call, Some(Level::Error)),
    },
    KernelFunction {
        signature: "print(text: ?)",
        returns: "()",
        effect: Effect::Anywhere,
        cost: Cost::AsItGoes,
        run: |call| say(call, Some(Level::Info)),
    },
    KernelFunction {
        signature: "print()",
        returns: "()",
        effect: Effect::Anywhere,
        cost: Cost::AsItGoes,
        run: |call| say(call, Some(Level::Info)),
    },
    KernelFunction {
        signature: "debug(value: ?)",
        returns: "()",
        effect: Effect::Anywhere,
        cost: Cost::AsItGoes,
        run: |call| write(call, &show_as_text(call.phase.environment(), call.value(0), true)?, Some(Level::Info)),
    },
    KernelFunction {
        signature: "debug()",
        returns: "()",
        effect: Effect::Anywhere,
        cost: Cost::AsItGoes,
        run: |call| say(call, Some(Level::Info)),
    },
];

fn say(call: &ApiCall, level: Option<Level>) -> Outcome {
    write(call, &show_as_text(call.phase.environment(), call.value(0), false)?, level)
}

/// Without a level, it is an announcement.
fn write(&ApiCall { phase, file, .. }: &ApiCall, text: &str, level: Option<Level>) -> Outcome {
    let pack = if file.pack.is_empty() { &file.owner.name } else { &file.pack };
    let shown = &text[..text.floor_char_boundary(LONGEST_LINE)];
    phase.meter().work(shown.len() / BYTES_SHOWN_A_STEP)?;
    let cost = shown.lines().count().max(1) + shown.len() / BYTES_A_LINE;
    let add = |spent: &mut Spent| {
        spent.lines += cost;
        spent.lines - cost
    };
    let before = match phase {
        Phase::Loading(load) => add(&mut load.spent.borrow_mut()),
        Phase::Running(runtime) => runtime.spend(pack, add),
    };
    let limit = phase.budgets_of(pack).log_lines;
    if before >= limit {
        return Ok(Value::Unit);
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
        match phase {
            Phase::Loading(load) => load.said.borrow_mut().push(notice),
            Phase::Running(runtime) => runtime.notify(notice),
        }
    }
    Ok(Value::Unit)
}
