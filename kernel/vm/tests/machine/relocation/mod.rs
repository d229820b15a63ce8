//! Tasks that are saved at a wait, and go on in edited code.

mod cases;
mod property;
mod story;

use std::any::Any;
use std::cell::RefCell;
use std::sync::Arc;

use rekindle_vm::{
    Additions, Callback, Compiler, Effect, Engine, Environment, Fate, Fault, File, FileSearch, Flavour, Limits, Meter,
    Native, NativeCall, Outcome, Outline, Owner, Paused, Relocator, SourceFile, Type, Value,
};

use crate::rig::PLATFORM;

/// Its scripts have `task::wait(seconds)`, `pay(item, amount)`, `print(text)`, `show(text)`, `emit(event)`, and `flag(n)`,
/// which is true for an even `n`.
struct Game {
    compiler: Compiler,
    meter: Meter,
    done: RefCell<Vec<String>>,
    paused: RefCell<Option<Paused>>,
}

/// A run of a script, with its function `tale`.
struct Script(Arc<File>, Callback);

impl Environment for Game {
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

    fn effect_of(&self, function: &str) -> Option<Effect> {
        match function {
            "task::wait" | "flag" => Some(Effect::Reads),
            "print" => Some(Effect::Tells),
            "show" => Some(Effect::Acts),
            "emit" => Some(Effect::Delegates),
            "pay" => Some(Effect::Changes),
            _ => None,
        }
    }
}

fn native(name: &str, params: usize, run: fn(&Game, &[Value]) -> Outcome) -> Native {
    Native::new(name, &vec![Type::Any; params], move |call: &mut NativeCall| {
        let game = (call.environment() as &dyn Any).downcast_ref().unwrap();
        call.reentrant(|arguments| run(game, arguments))
    })
}

impl Game {
    fn new() -> Self {
        let note = |game: &Self, arguments: &[Value]| {
            let words = Vec::from_iter(arguments.iter().map(|it| it.render(500).replace('"', "")));
            game.done.borrow_mut().push(words.join(" "));
            Ok(Value::Unit)
        };
        let wait =
            |game: &Self, _: &[Value]| {
                game.paused
                    .replace(Some(Paused::clone(&*Paused::take(game, 0, "task::wait", &|value| Ok(value.clone()))?)));
                Err(Fault::pause())
            };
        let natives = vec![
            native("task::wait", 1, wait),
            native("pay", 2, note),
            native("print", 1, note),
            native("show", 1, note),
            native("emit", 1, note),
            native("flag", 1, |_, arguments| Ok((arguments[0].as_int().unwrap() % 2 == 0).into())),
        ];
        let engine =
            Engine::new(Limits::default(), PLATFORM, Additions { scopes: vec![natives], ..Default::default() });
        let (meter, compiler) = (Meter::new(&engine, true), Compiler::new(engine.into(), Flavour::Pack));
        Self { compiler, meter, done: RefCell::default(), paused: RefCell::default() }
    }

    fn call(&self, run: impl FnOnce() -> Outcome) -> Value {
        let run = || run().or_else(|fault| if fault.is_pause() { Ok(Value::Unit) } else { Err(fault) });
        let result = self.meter.run(self, None, (None, self.meter.limits.call_time), run);
        result.unwrap_or_else(|failed| panic!("{}", failed.problem))
    }

    fn load(&self, text: &str) -> Script {
        let source = SourceFile::new("main.rhai", &format!("{text}\ntale")).into();
        let program = self.compiler.compile(&source, Flavour::Pack).unwrap_or_else(|why| panic!("{why}\n{text}"));
        let file = File::new(program, "test".into(), Owner::new("test".into()), None);
        let tale = Callback::from_value(&self.call(|| file.run(self)), 0).unwrap();
        Script(file, tale)
    }

    /// Returns all that is done, and the task at each of its waits with how much had been done by then.
    fn play(&self, start: impl FnOnce() -> Outcome) -> (Vec<String>, Vec<(Paused, usize)>) {
        let mut waits = Vec::new();
        self.call(start);
        while let Some(paused) = self.paused.take() {
            waits.push((paused.clone(), self.done.borrow().len()));
            self.call(|| paused.clone().resume(self, Value::Unit, |value| value));
        }
        (self.done.take(), waits)
    }

    fn play_from_the_start(&self, script: &Script) -> (Vec<String>, Vec<(Paused, usize)>) {
        self.play(|| script.1.call_with(self, &[]))
    }

    /// All that a saved task goes on to do in `script`, or why it is lost.
    fn go_on(&self, task: &Paused, script: &Script) -> Result<Vec<String>, String> {
        self.go_on_as_it_is(&Paused::from_saved(task.to_saved()).unwrap().unwrap(), script)
    }

    fn go_on_as_it_is(&self, task: &Paused, script: &Script) -> Result<Vec<String>, String> {
        match Relocator::new(self, &|_| FileSearch::Found(script.0.clone())).relocate(task) {
            Fate::GoesOn(paused, _) => Ok(self.play(|| paused.clone().resume(self, Value::Unit, |value| value)).0),
            Fate::Lost(why, _) => Err(why),
            Fate::WaitsForAPack => unreachable!(),
        }
    }
}

/// As the first saves with tasks have it, which hold only the functions that are open.
fn without_called_functions(task: &Paused) -> Paused {
    let mut calls = task.to_saved();
    for call in &mut calls {
        call.called = Outline::new(Vec::new()).into();
    }
    Paused::from_saved(calls).unwrap().unwrap()
}
