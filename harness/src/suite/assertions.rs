//! The `t` that a test is given: its assertions, waits and skips.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use rekindle::extension::{Backstage, Callback, FaultKind, seconds, type_name, unknown};
use rekindle::rhai::{Dynamic, EvalAltResult, FnPtr, FuncRegistration, Module, NativeCallContext as Call};
use rekindle::{Diagnostic, Place};

use super::compare::{differences, mismatch, number, show, vector};
use super::{Direction, Failure, Verdict};
use crate::pauses::LONGEST_WAIT;
use crate::text::plain;

pub(super) type Outcome<T = ()> = Result<T, Box<EvalAltResult>>;

const TOLERANCE: f64 = 0.001;
const MOST_WAITS: usize = 1_000;
const FAILURES_KEPT: usize = 10;

/// Shared by all kernels, so that an id cannot meet its like even in a host that outlives them.
static IDS_TAKEN: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Default)]
pub(super) struct Test(pub Arc<Mutex<State>>);

#[derive(Default)]
pub(super) struct State {
    pub root: Option<PathBuf>,
    pub assertions: usize,
    pub failures: Vec<Failure>,
    pub skip: Option<Verdict>,
    pub wants: Vec<Direction>,
    pub waits: Vec<Wait>,
    /// The ids of the faults with which a skip has ended a script. They are no failures.
    pub skip_faults: Vec<u64>,
    /// A call has failed because no world was open.
    pub lacked_a_world: bool,
    /// It has ended because the packs have to load with this.
    pub setting_to_load: Option<super::settings::SettingToLoad>,
    pub ended: bool,
}

pub(super) struct Wait {
    pub condition: Callback,
    pub left: Duration,
    /// What to report if the time runs out.
    pub failure: Failure,
}

/// What a failed assertion has to say, and the lines of a diff.
type Finding = Option<(String, Vec<String>)>;

fn unless(holds: bool, message: impl FnOnce() -> String) -> Finding {
    (!holds).then(|| (message(), Vec::new()))
}

fn is_truthy(value: &Dynamic) -> bool {
    !value.is_unit() && value.as_bool() != Ok(false)
}

impl State {
    pub fn is_a_skip(&self, problem: &Diagnostic) -> bool {
        problem.fault().is_some_and(|fault| self.skip_faults.contains(&fault.id))
    }

    pub fn fail(&mut self, failure: Failure) {
        if self.failures.len() < FAILURES_KEPT && !self.failures.iter().any(|known| known.message == failure.message) {
            self.failures.push(failure);
        }
    }
}

impl Test {
    /// Where the call is, unless the script has been stopped or this test is over.
    pub fn place(&self, call: &Call) -> Outcome<Option<Place>> {
        Backstage::current(|stage| match self.0.lock().ended {
            true => Err(stage.stop("this `t` belongs to a test that has ended")),
            false => Ok(stage.place_of(call)),
        })
    }

    /// Counts an assertion. A failure is recorded before it is thrown, so catching it changes nothing.
    fn judge(&self, call: &Call, note: &Dynamic, finding: Finding) -> Outcome {
        let Some((message, details)) = finding else {
            // Finding the place takes a while, and one that holds needs none.
            if self.0.lock().ended {
                self.place(call)?;
            }
            self.0.lock().assertions += 1;
            return Ok(());
        };
        let mut failure = Failure::new(noted(note, message), self.place(call)?);
        failure.details.extend(details);
        let (thrown, mut state) = (failure.message.clone(), self.0.lock());
        if !state.waits.is_empty() {
            let help = "help: `t.eventually` does not pause the test, so this ran before the wait; `t.advance` does";
            failure.details.push(help.into());
        }
        state.assertions += 1;
        state.fail(failure);
        Err(thrown.into())
    }

    pub fn misuse<T>(&self, call: &Call, why: String) -> Outcome<T> {
        self.judge(call, &Dynamic::UNIT, Some((why.clone(), Vec::new()))).and(Err(why.into()))
    }

    pub fn skip(&self, call: &Call, direction: Direction, reason: String, remedy: &str) -> Outcome {
        self.place(call)?;
        self.0.lock().skip.get_or_insert(Verdict::Skipped { direction, reason, remedy: remedy.to_owned() });
        self.end_skipped()
    }

    fn end_skipped<T>(&self) -> Outcome<T> {
        Backstage::current(|stage| {
            let stop = stage.stop("the test is skipped");
            self.0.lock().skip_faults.extend(stage.stopped_by());
            Err(stop)
        })
    }
}

fn noted(note: &Dynamic, message: String) -> String {
    if note.is_unit() { message } else { format!("{}: {message}", plain(note)) }
}

pub(super) fn install(module: &mut Module) {
    /// Registers a method with and without its last, optional message.
    macro_rules! method {
        ($name:literal, |$call:ident, $t:ident, $note:ident $(, $param:ident: $kind:ty)*| $body:expr) => {{
            let full = |$call: Call, $t: Test, $($param: $kind,)* $note: Dynamic| $body;
            FuncRegistration::new($name).set_into_module(module, full);
            let short = move |call: Call, t: Test $(, $param: $kind)*| full(call, t, $($param,)* Dynamic::UNIT);
            FuncRegistration::new($name).set_into_module(module, short);
        }};
    }
    method!("assert", |call, t, note, value: Dynamic| {
        t.judge(&call, &note, unless(value.as_bool() == Ok(true), || format!("expected true, got {}", show(&value))))
    });
    method!("truthy", |call, t, note, value: Dynamic| {
        t.judge(&call, &note, unless(is_truthy(&value), || format!("expected a truthy value, got {}", show(&value))))
    });
    method!("falsy", |call, t, note, value: Dynamic| {
        t.judge(&call, &note, unless(!is_truthy(&value), || format!("expected () or false, got {}", show(&value))))
    });
    method!("eq", |call, t, note, got: Dynamic, expected: Dynamic| t.judge(&call, &note, eq(&call, &got, &expected)));
    method!("neq", |call, t, note, got: Dynamic, other: Dynamic| t.judge(&call, &note, neq(&call, &got, &other)));
    method!("type", |call, t, note, value: Dynamic, name: Dynamic| {
        let (name, found) = (plain(&name), type_name(&value));
        let fits = found == name || call.engine().map_type_name(value.type_name()) == name;
        t.judge(&call, &note, unless(fits, || format!("expected the type {name}, got {} ({found})", show(&value))))
    });
    method!("near", |call, t, last, got: Dynamic, expected: Dynamic| match last.is_unit() || last.is_string() {
        true => t.judge(&call, &last, near(&got, &expected, &TOLERANCE.into())),
        false => t.judge(&call, &Dynamic::UNIT, near(&got, &expected, &last)),
    });
    let near_with_both = |call: Call, t: Test, got: Dynamic, expected: Dynamic, within: Dynamic, note: Dynamic| {
        t.judge(&call, &note, near(&got, &expected, &within))
    };
    FuncRegistration::new("near").set_into_module(module, near_with_both);
    method!("errors", |call, t, note, run: FnPtr, text: Dynamic| errors(&call, &t, &run, &plain(&text), &note));
    FuncRegistration::new("errors").set_into_module(module, |call: Call, t: Test, _: FnPtr| {
        t.misuse::<()>(&call, "`t.errors` needs a part of the message to expect: `t.errors(|| …, \"text\")`".into())
    });
    method!("fail", |call, t, note| {
        let message = if note.is_unit() { "`t.fail` was reached".to_owned() } else { plain(&note) };
        t.judge(&call, &Dynamic::UNIT, Some((message, Vec::new())))
    });
    method!("eventually", |call, t, note, within: Dynamic, holds: FnPtr| eventually(&call, &t, &within, &holds, &note));

    method!("need", |call, t, note, condition: Dynamic| need(&call, &t, &plain(&condition), true, &note));
    method!("need_not", |call, t, note, condition: Dynamic| need(&call, &t, &plain(&condition), false, &note));
    method!("skip_hook", |call, t, why, id: Dynamic| skip_hook(&call, &t, &plain(&id), reason(&why)));
    method!("skip_opt_in", |call, t, why| t.skip(
        &call,
        Direction::OptIn,
        reason(&why),
        "opt in as their SKIP lines say"
    ));
    method!("skip_setup", |call, t, why| t.skip(
        &call,
        Direction::SetUp,
        reason(&why),
        "set up what their SKIP lines name"
    ));
    method!("skip_unanswerable", |call, t, why| t.skip(
        &call,
        Direction::Unanswerable,
        reason(&why),
        "no run can answer them"
    ));
    method!("skip", |call, t, why| {
        t.skip(&call, Direction::Unstated, reason(&why), "give each a direction, with `t.need` or a `t.skip_…`")
    });
    super::settings::install(module);
    FuncRegistration::new("id").set_into_module(module, |_: Test, kind: &str| {
        let kind: String = kind.chars().take(60).map(|it| if it.is_ascii_alphanumeric() { it } else { '_' }).collect();
        format!("test:{kind}_{}", IDS_TAKEN.fetch_add(1, Relaxed) + 1)
    });
}

fn reason(why: &Dynamic) -> String {
    if why.is_unit() { "no reason was given".into() } else { plain(why) }
}

fn eq(call: &Call, got: &Dynamic, expected: &Dynamic) -> Finding {
    match differences(call, got, expected) {
        Ok(found) if found.is_empty() => None,
        Ok(mut found) => {
            let message = mismatch(got, expected);
            found.retain(|line| *line != message);
            Some((message, found))
        }
        Err(why) => Some((why, Vec::new())),
    }
}

fn neq(call: &Call, got: &Dynamic, other: &Dynamic) -> Finding {
    match differences(call, got, other) {
        Ok(found) => unless(!found.is_empty(), || format!("expected anything but {}", show(other))),
        Err(why) => Some((why, Vec::new())),
    }
}

fn near(got: &Dynamic, expected: &Dynamic, within: &Dynamic) -> Finding {
    let is_near =
        |got: f64, expected: f64| number(within).is_some_and(|it| got == expected || (got - expected).abs() <= it);
    let holds = match (vector(got), vector(expected)) {
        (Some(got), Some(expected)) => {
            got.len() == expected.len() && got.iter().zip(expected).all(|(got, it)| is_near((*got).into(), it.into()))
        }
        // Large ones differ where their floats do not.
        _ if let (Ok(got), Ok(expected)) = (got.as_int(), expected.as_int()) => {
            is_near(got.abs_diff(expected) as f64, 0.0)
        }
        _ => number(got).zip(number(expected)).is_some_and(|(got, expected)| is_near(got, expected)),
    };
    unless(holds, || format!("expected {} within {}, got {}", show(expected), show(within), show(got)))
}

fn errors(call: &Call, t: &Test, run: &FnPtr, text: &str, note: &Dynamic) -> Outcome<String> {
    let run = Callback::new(run, 0).or_else(|why| t.misuse(call, why))?;
    let Some(problem) = Backstage::current(|stage| Ok(stage.call(&run, Dynamic::UNIT).err()))? else {
        return t.misuse(call, noted(note, format!("expected an error with {text:?}, but nothing was thrown")));
    };
    if t.0.lock().is_a_skip(&problem) {
        return t.end_skipped();
    }
    let help = problem.help.as_ref().map(|help| format!("\nhelp: {help}")).unwrap_or_default();
    let message = format!("{}{help}", problem.message);
    let is_about_no_world = t.0.lock().wants.contains(&Direction::NeedsNot("world".into()));
    let finding = match problem.fault().map(|fault| fault.kind) {
        Some(FaultKind::Stopped) => return Backstage::current(|stage| Err(stage.stop(message))),
        Some(kind) if !(kind.can_be_expected() || kind == FaultKind::NoWorld && is_about_no_world) => {
            t.0.lock().lacked_a_world |= kind == FaultKind::NoWorld;
            Some((format!("the call that should fail could not be made: {message}"), Vec::new()))
        }
        _ => unless(message.contains(text), || format!("expected an error with {text:?}, got {message:?}")),
    };
    t.judge(call, note, finding)?;
    if let Some(fault) = problem.fault() {
        Backstage::current(|stage| {
            stage.excuse(fault);
            Ok(())
        })?;
    }
    Ok(message)
}

fn eventually(call: &Call, t: &Test, within: &Dynamic, holds: &FnPtr, note: &Dynamic) -> Outcome {
    let (left, condition) = match (seconds(within), Callback::new(holds, 0)) {
        (Err(why), _) | (_, Err(why)) => return t.misuse(call, why),
        (Ok(left), _) if left > LONGEST_WAIT => return t.misuse(call, "a test may wait for a day at most".into()),
        _ if t.0.lock().waits.len() >= MOST_WAITS => {
            return t.misuse(call, format!("a test may wait for {MOST_WAITS} things at once"));
        }
        (Ok(left), Ok(condition)) => (left, condition),
    };
    let message = noted(note, format!("the condition did not hold within {} s", left.as_secs_f64()));
    let (failure, mut state) = (Failure::new(message, t.place(call)?), t.0.lock());
    state.assertions += 1;
    state.waits.push(Wait { condition, left, failure });
    Ok(())
}

pub(super) fn need(call: &Call, t: &Test, name: &str, wanted: bool, note: &Dynamic) -> Outcome {
    let state =
        Backstage::current(|stage| Ok(stage.condition(name).map(|(holds, remedy)| (holds, remedy.to_owned()))))?;
    let (holds, remedy) = state.or_else(|unknown| t.misuse(call, unknown.to_string()))?;
    let direction = if wanted { Direction::Needs(name.to_owned()) } else { Direction::NeedsNot(name.to_owned()) };
    if !t.0.lock().wants.contains(&direction) {
        t.0.lock().wants.push(direction.clone());
    }
    if holds == wanted {
        return Ok(());
    }
    let (reason, remedy) = match (name, wanted) {
        ("world", true) => ("no world is open".into(), "open a world, or run `test` without --no-world".into()),
        ("world", false) => ("a world is open".into(), "close the world, or run them headless".into()),
        ("live", true) => ("the host is headless".into(), "run `test` in the console of a running host".into()),
        ("live", false) => ("the host is live".into(), "run them headless".into()),
        (_, true) => (format!("`{name}` does not hold"), remedy),
        (_, false) => (format!("`{name}` holds"), format!("run them where nobody has done this: {remedy}")),
    };
    t.skip(call, direction, noted(note, reason), &remedy)
}

/// Only the folder's listing is read, since hooks may be switched off.
fn skip_hook(call: &Call, t: &Test, id: &str, reason: String) -> Outcome {
    let root = t.0.lock().root.clone();
    let entries = root.and_then(|root| root.join("hooks").read_dir().ok()).into_iter().flatten().flatten();
    let stem = |entry: std::fs::DirEntry| Some(entry.file_name().to_str()?.strip_suffix(".rhai")?.to_owned());
    let known: Vec<String> = entries.filter_map(stem).collect();
    if !known.iter().any(|known| known == id) {
        let why = unknown("hook", id, known.iter().map(String::as_str));
        return t.misuse(call, format!("`skip_hook` names no file in hooks/: {why}"));
    }
    t.skip(call, Direction::Hook(id.to_owned()), reason, &format!("run `hook {id}`"))
}
