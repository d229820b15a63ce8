//! Runs a suite's top level, which declares its tests.

use std::sync::Arc;

use parking_lot::Mutex;
use rekindle::Diagnostic;
use rekindle::extension::{Backstage, Callback, Cause, Script};
use rekindle::rhai::{EvalAltResult, FnPtr, FuncRegistration, Module};

use super::{Suite, assertions, story};

const MOST_TESTS: usize = 100_000;

#[derive(Default)]
pub(crate) struct Declared {
    pub tests: Vec<(String, Callback)>,
    pub before: Vec<Callback>,
    pub after: Vec<Callback>,
}

/// A suite whose tests can be run, until it is released.
pub(crate) struct Loaded {
    pub name: String,
    pub declared: Declared,
    /// Holds what the top level has registered.
    pub cause: Cause,
    /// Its own, and any others that have to last as long.
    scripts: Vec<Script>,
}

/// `None` once the top level has run.
type Declaring = Arc<Mutex<Option<Declared>>>;

/// All that a suite can call beyond what a pack can.
pub(crate) fn functions() -> Arc<Module> {
    declaring_into(&Declaring::default())
}

fn declaring_into(declaring: &Declaring) -> Arc<Module> {
    let declaring = declaring.clone();
    let declare = move |what: &str, name: &str, body: &FnPtr| -> Result<(), Box<EvalAltResult>> {
        let (callback, declaring) = (Callback::new(body, 1)?, &mut *declaring.lock());
        let Some(declared) = declaring.as_mut() else {
            return Backstage::current(
                |stage| Err(stage.stop(format!("`{what}` belongs at the top level of a suite"))),
            );
        };
        match what {
            "test" if declared.tests.len() < MOST_TESTS => declared.tests.push((name.to_owned(), callback)),
            "before_each" if declared.before.len() < MOST_TESTS => declared.before.push(callback),
            "after_each" if declared.after.len() < MOST_TESTS => declared.after.push(callback),
            _ => return Backstage::current(|stage| Err(stage.stop(format!("a suite may have {MOST_TESTS} tests")))),
        }
        Ok(())
    };
    let mut module = Module::new();
    assertions::install(&mut module);
    story::install(&mut module);
    for what in ["before_each", "after_each"] {
        let declare = declare.clone();
        FuncRegistration::new(what).set_into_module(&mut module, move |body: FnPtr| declare(what, "", &body));
    }
    FuncRegistration::new("test")
        .set_into_module(&mut module, move |name: &str, body: FnPtr| declare("test", name, &body));
    module.into()
}

pub(crate) fn load(stage: Backstage, suite: &Suite) -> Result<Loaded, Box<Diagnostic>> {
    let declaring = Arc::new(Mutex::new(Some(Declared::default())));
    let cause = stage.test_cause(Some("a suite's top level only declares; do this in a test".into()));
    let run = || stage.run(&suite.name, &suite.file, suite.pack.as_deref(), &declaring_into(&declaring));
    let script = stage.because_of(&cause, run);
    let script = script.and_then(|script| cause.take_failures().pop().map_or(Ok(script), |it| Err(it.into())));
    let script = script.inspect_err(|_| stage.release(&cause))?;
    let declared = declaring.lock().take().unwrap_or_default();
    Ok(Loaded { name: suite.name.clone(), declared, cause, scripts: vec![script] })
}

impl Loaded {
    pub fn with_tools(mut self, mut tools: Vec<Script>) -> Self {
        self.scripts.append(&mut tools);
        self
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.declared.tests.iter().map(|(name, _)| name.as_str())
    }

    pub fn release(self, stage: Backstage) {
        stage.release(&self.cause);
    }
}
