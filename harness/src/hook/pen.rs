//! The `h` that a hook is given, and the `o` of its observers.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rekindle::extension::{Callback, render, seconds};
use rekindle::rhai::{Dynamic, EvalAltResult, FnPtr, FuncRegistration, Module, NativeCallContext as Call};

use super::Sort;
use super::block::{Line, Sheet};
use crate::pauses::{Pause, Want, length_of_wait, perform};
use crate::text::{LONGEST, plain};

type Outcome<T = ()> = Result<T, Box<EvalAltResult>>;

const MOST_OBSERVERS: usize = 100;
const LONGEST_WATCH: Duration = Duration::from_secs(86_400);

/// What one run of a hook has written and asked for.
#[derive(Default)]
pub(super) struct Desk {
    /// The hook's own sheet is the first, and then each observer has one. `None` once printed.
    pub sheets: Vec<Option<Sheet>>,
    /// Lines for a sheet that has been printed. They go into the next block.
    pub late: Sheet,
    /// Observers that have yet to start: the number, name, length and closure of each.
    pub asked: Vec<(usize, String, Duration, Callback)>,
}

#[derive(Clone)]
pub(super) struct Pen {
    pub desk: Arc<Mutex<Desk>>,
    pub sheet: usize,
    pub elapsed: Duration,
    pub last: bool,
}

impl Desk {
    pub fn sheet(&mut self, number: usize) -> &mut Sheet {
        self.sheets[number].as_mut().unwrap_or(&mut self.late)
    }
}

impl Pen {
    fn add(&self, line: Line) {
        self.desk.lock().sheet(self.sheet).add(line);
    }

    fn value(&self, name: &Dynamic, value: &Dynamic) {
        let shown = render(value, LONGEST);
        // A value that is cut off in the text is cut off in the JSON too.
        let value = if shown.len() > LONGEST { shown.as_str().into() } else { crate::json::from_script(value) };
        self.add(Line::Value { name: plain(name), value, shown });
    }

    fn advance(length: &Dynamic) -> Outcome {
        let length = length_of_wait(length)?;
        if length.is_zero() {
            return Ok(());
        }
        let help = "write it in the hook itself, or in a function that it calls; an observer is called on each tick";
        let refuse = || Err(format!("`advance` pauses the hook, which it cannot do from here\nhelp: {help}").into());
        Pause::ask("advance", Want::Time(length), None, refuse)
    }

    fn observe(&self, name: &str, length: &Dynamic, watch: &FnPtr) -> Outcome {
        let (length, watch, desk) = (seconds(length)?, Callback::new(watch, 1)?, &mut *self.desk.lock());
        if length > LONGEST_WATCH || desk.sheets.len() > MOST_OBSERVERS {
            return Err(format!("a hook may have {MOST_OBSERVERS} observers, which watch for a day at most").into());
        }
        desk.asked.push((desk.sheets.len(), plain(&name.into()), length, watch));
        desk.sheets.push(Some(Sheet::default()));
        Ok(())
    }
}

pub(super) fn install(module: &mut Module, sort: Sort) {
    let judge = move |pen: &Pen, holds: bool, text: String| -> Outcome<bool> {
        if sort == Sort::Probe {
            return Err("a probe dumps, and never judges\nhelp: use `note` and `value`, or make it a hook".into());
        }
        pen.add(if holds { Line::Pass { text } } else { Line::Fail { text } });
        Ok(holds)
    };
    let named = FuncRegistration::new;
    named("note").set_into_module(module, |pen: Pen, text: Dynamic| pen.add(Line::Note { text: plain(&text) }));
    named("value").set_into_module(module, |pen: Pen, name: Dynamic, value: Dynamic| pen.value(&name, &value));
    // None of these returns anything, or an observer that ends with one would end by accident.
    named("pass").set_into_module(module, move |pen: Pen, text: Dynamic| judge(&pen, true, plain(&text)).map(drop));
    named("fail").set_into_module(module, move |pen: Pen, text: Dynamic| judge(&pen, false, plain(&text)).map(drop));
    named("check").set_into_module(module, move |pen: Pen, holds: Dynamic, text: Dynamic| {
        let odd =
            if holds.is_bool() { String::new() } else { format!(" (got {}, which is no bool)", render(&holds, 80)) };
        judge(&pen, holds.as_bool() == Ok(true), plain(&text) + odd.as_str()).map(drop)
    });
    named("observe").set_into_module(module, |pen: Pen, name: &str, length: Dynamic, watch: FnPtr| {
        pen.observe(name, &length, &watch)
    });
    named("advance").set_into_module(module, |_: Pen, length: Dynamic| Pen::advance(&length));
    named("perform").set_into_module(module, |_: Pen, line: &str| perform(line));
    named("on").set_into_module(module, |call: Call, _: Pen, event: Dynamic, handler: FnPtr| {
        call.call_native_fn::<Dynamic>("on", (event, handler))
    });
    FuncRegistration::new_getter("elapsed").set_into_module(module, |pen: &mut Pen| pen.elapsed.as_secs_f64());
    FuncRegistration::new_getter("last").set_into_module(module, |pen: &mut Pen| pen.last);
}
