//! The least that an embedder has to bring: an environment, and `print`.

use std::cell::RefCell;
use std::sync::Arc;

use rekindle_vm::{
    Additions, Compiler, Diagnostic, Engine, Environment, File, Flavour, Limits, Meter, Native, Outcome, Owner,
    Platform, SourceFile, Type, Value, show_as_text,
};

/// It has no clock, so each test is stopped at the same step on every machine.
pub const PLATFORM: Platform = Platform {
    stack_left: stacker::remaining_stack,
    on_new_stack: |size, run| stacker::grow(size, run),
    ..Platform::BARE
};

pub struct Rig {
    compiler: Compiler,
    meter: Meter,
    pub printed: RefCell<Vec<String>>,
}

impl Environment for Rig {
    fn engine(&self) -> &Engine {
        &self.compiler.engine
    }

    fn meter(&self) -> &Meter {
        &self.meter
    }

    fn loading(&self) -> Option<&Arc<Owner>> {
        None
    }

    fn import(&self, _: &Arc<File>, path: &str) -> Outcome<Option<Arc<File>>> {
        Err(format!("there is no file {path}").into())
    }
}

impl Rig {
    pub fn new(limits: Limits, platform: Platform, mut additions: Additions) -> Self {
        let print = Native::new("print", &[Type::Any], |call| {
            let environment = call.environment();
            let rig = (environment as &dyn std::any::Any).downcast_ref::<Self>().unwrap();
            call.reentrant(|arguments| {
                let text = show_as_text(environment, &arguments[0], false)?;
                rig.printed.borrow_mut().push(text.to_string());
                Ok(Value::Unit)
            })
        });
        additions.scopes.insert(0, vec![print]);
        let engine = Engine::new(limits, platform, additions);
        Self {
            meter: Meter::new(&engine, true),
            compiler: Compiler::new(engine.into(), Flavour::Pack),
            printed: RefCell::default(),
        }
    }

    pub fn plain() -> Self {
        Self::new(Limits::default(), PLATFORM, Additions::default())
    }

    /// It carries out each instruction in full.
    pub fn debugged() -> Self {
        let rig = Self::plain();
        rig.meter.set_watched(true, false);
        rig
    }

    pub fn run(&self, text: &str) -> Result<Value, Box<Diagnostic>> {
        let program = self.compiler.compile(&SourceFile::new("main.rhai", text).into(), Flavour::Pack)?;
        let file = File::new(program, "test".into(), Owner::new("test".into()), None);
        let result =
            self.meter.run(self, Some(self.meter.now()), (None, self.meter.limits.call_time), || file.run(self));
        result.map_err(|failed| failed.problem)
    }

    /// The script's value as it would be written, or the message of its error.
    pub fn show(&self, text: &str) -> String {
        self.run(text).map_or_else(|problem| problem.message, |value| value.render(1_000))
    }
}
