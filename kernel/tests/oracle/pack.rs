//! Our side: each program becomes the one pack of a kernel, by a reload.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rekindle::rhai::Dynamic;
use rekindle::{Budgets, Diagnostic, Kernel, Notice};

use crate::outcome::{Event, Failure, Outcome};

pub struct Pack {
    kernel: Kernel<()>,
    seen: Arc<Mutex<Outcome>>,
    runs: usize,
}

fn files(main: String) -> [(&'static str, String); 2] {
    [("pack.ron", r#"(id: "a", version: "1.0.0")"#.to_owned()), ("main.rhai", main)]
}

impl Pack {
    pub fn new() -> Self {
        let seen = Arc::<Mutex<Outcome>>::default();
        let (notes, catches, notices) = (seen.clone(), seen.clone(), seen.clone());
        // A busy machine must not look like a mismatch.
        let mut budgets = Budgets::default();
        budgets.call_time = Duration::from_secs(5);
        budgets.load_time = Duration::from_secs(5);
        let kernel = Kernel::in_memory()
            .budgets(budgets)
            .pure("note", move |value: Dynamic| notes.lock().events.push(Event::noted(&value)))
            .pure("caught", move |error: Dynamic| catches.lock().events.push(Event::caught(&error)))
            .on_notice(move |notice| record(&mut notices.lock(), notice))
            .pack("a", files(String::new()))
            .build()
            .unwrap();
        Self { kernel, seen, runs: 0 }
    }

    pub fn run(&mut self, program: &str) -> Outcome {
        let finished = catch_unwind(AssertUnwindSafe(|| self.load_and_call(program)));
        let mut outcome = std::mem::take(&mut *self.seen.lock());
        if finished.is_err() {
            outcome.events.push(Event::Noted("the kernel panicked".into()));
            *self = Self::new();
        }
        outcome
    }

    fn load_and_call(&mut self, program: &str) {
        // The comment makes it a change even if the program is the same as the last one.
        self.runs += 1;
        self.kernel.set_pack("a", files(format!("{program}\n// run {}", self.runs)));
        self.kernel.finish_reload(&mut ());
        let loaded = !matches!(self.seen.lock().events.last(), Some(Event::Failed(_)));
        if loaded {
            self.kernel.packs().emit_named(&mut (), "a:go", ()).unwrap();
        }
    }
}

fn record(outcome: &mut Outcome, notice: Notice) {
    match notice {
        Notice::Log { pack: Some(_), text, .. } => outcome.printed.push(text),
        Notice::Problem(problem) => outcome.events.extend(failure(problem)),
        Notice::ReloadFailed { problems, .. } => outcome.events.extend(problems.into_iter().filter_map(failure)),
        _ => {}
    }
}

/// Warnings are left out, since the programs are full of doubtful code.
fn failure(problem: Diagnostic) -> Option<Event> {
    if !problem.is_error() {
        return None;
    }
    let line = problem.place.map(|place| place.line);
    Some(Event::Failed(Failure { kind: None, line, message: Some(problem.message) }))
}
