//! Code that someone types, and that runs as if it stood among other code: at the console, or in a paused call.

use std::sync::Arc;

use rekindle_sorted::SortedMap;
use rhai::{ImmutableString, Module};

use crate::OwnerName;
use crate::diagnostic::Diagnostic;
use crate::machine::{Entry, Machine, This};
use crate::program::TOP_LEVEL;
use crate::resolve::Surroundings;
use crate::source::SourceFile;
use crate::value::Code;
use crate::{Environment, File, Flavour, Outcome, Owner, Value};

/// Variables by name. One that closures share is its cell, so that it stays shared.
pub type Kept = SortedMap<ImmutableString, Value>;

/// A compiled guest, with the values that it starts with.
pub struct Guest {
    pub file: Arc<File>,
    arguments: Vec<Value>,
    this: Option<Value>,
    /// What it was given of its surroundings' constants and functions. Those are no variables to keep.
    borrowed: Vec<ImmutableString>,
}

impl Guest {
    /// It sees `variables`, and the functions, constants and imports of `files`, of which the last comes first.
    pub fn compile(
        environment: &dyn Environment,
        source: &Arc<SourceFile>,
        (variables, files): (&Kept, &[Arc<File>]),
        (pack, owner, functions): (OwnerName, Arc<Owner>, Option<Arc<Module>>),
    ) -> Result<Self, Box<Diagnostic>> {
        let text = source.text()?;
        let (mut seen, mut imports, mut surroundings) = (Kept::new(), Vec::new(), Surroundings::default());
        let machine = Machine::new(environment);
        for file in files {
            let program = &file.program;
            for ((alias, _), imported) in program.imports.iter().zip(&file.imports) {
                imports.extend(imported.get().filter(|_| !alias.is_empty()).map(|it| (alias.clone(), it.clone())));
            }
            for (name, overloads) in program.by_name.iter().filter(|(name, _)| text.contains(name.as_str())) {
                let counts = overloads.iter().map(|index| usize::from(program.function(*index).params));
                surroundings.functions.extend(counts.map(|params| (name.clone(), params, imports.len() as u32)));
                let code = if let [only] = overloads[..] { Code::Function(only) } else { Code::Named(name.clone()) };
                seen.insert(name.clone(), Value::Closure(Arc::new(machine.pointer(file, code))));
            }
            imports.push(("".into(), Some(file.clone())));
            for (constant, value) in program.constants.iter().zip(&file.constants) {
                seen.extend(value.get().map(|value| (constant.name.clone(), value.clone())));
            }
        }
        let mut borrowed = Vec::from_iter(seen.keys().filter(|name| !variables.contains_key(*name)).cloned());
        seen.extend(variables.clone());
        let this = seen.remove("this");
        seen.retain(|name, _| text.contains(name.as_str()));
        borrowed.retain(|name| seen.contains_key(name) && !text.contains(&format!("let {name} ")));
        surroundings.variables = seen.keys().cloned().collect();
        surroundings.imports = imports.iter().map(|(alias, _)| alias.clone()).collect();

        let flavour = if functions.is_some() { Flavour::Script } else { Flavour::Pack };
        let program = environment.engine().compile_guest(source, flavour, surroundings)?;
        let file = File::new(Arc::new(program), pack, owner, functions);
        for (slot, (_, imported)) in file.imports.iter().zip(imports) {
            slot.get_or_init(|| imported);
        }
        Ok(Self { file, arguments: seen.into_values().collect(), this, borrowed })
    }

    pub fn run(&self, environment: &dyn Environment) -> Outcome {
        Machine::new(environment).with_registers(1 + self.arguments.len(), |machine, first| {
            for (value, slot) in [self.this.clone().unwrap_or_default()].iter().chain(&self.arguments).zip(first..) {
                machine.at_mut(slot).set(value.clone());
            }
            let this = self.this.as_ref().map(|_| This { slot: first, is_constant: true });
            machine.call(None, &self.file, Entry { this, ..Entry::plain(TOP_LEVEL, first + 1) })
        })
    }

    /// The variables that it has used or made, as it left them. There are none if it failed.
    pub fn variables(&self) -> impl Iterator<Item = (ImmutableString, Value)> {
        let names = self.file.program.exports.iter().filter(|name| !self.borrowed.contains(name));
        names.filter_map(|name| Some((name.clone(), self.file.exported_variable(name)?)))
    }

    /// Whether later code could want its functions, constants or imports.
    pub fn declares_something(&self) -> bool {
        let program = &self.file.program;
        !program.by_name.is_empty()
            || !program.constants.is_empty()
            || program.imports.iter().any(|it| !it.1.is_empty())
    }
}
