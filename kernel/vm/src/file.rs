//! One run of a file: its imports, its constants and its exports.

use std::sync::{Arc, OnceLock};

use rekindle_sorted::Order;
use rhai::{Module, Position};
use spin::Yield;
use spin::mutex::SpinMutex;

use super::library::{ExtensionFunctions, Native};
use super::machine::{Entry, Machine};
use super::pause::Stop;
use super::program::{Program, Route, TOP_LEVEL};
use super::value::Cell;
use super::{Environment, Fault, FaultKind, Key, Outcome, Owner, Value};
use crate::OwnerName;
use crate::diagnostic::{Diagnostic, Place, unknown, with_help};
use crate::source::SourceFile;

pub struct File {
    pub program: Arc<Program>,
    /// The pack in whose folder it is written. Empty for a script that belongs to none.
    pub pack: OwnerName,
    /// The load that ran it, which is a dependant's if its own pack never imports it.
    pub owner: Arc<Owner>,
    extension: Option<Box<ExtensionFunctions>>,
    pub(crate) imports: Box<[OnceLock<Option<Arc<File>>>]>,
    pub(crate) constants: Box<[OnceLock<Value>]>,
    exports: Box<[OnceLock<Export>]>,
    /// The calls at which tasks have waited, each with its instruction.
    pub(crate) stops: SpinMutex<Vec<(u32, Arc<Stop>)>, Yield>,
}

struct Export {
    /// As the top level left it. Loads read this, so that they never depend on what has happened since.
    loaded: Value,
    /// The variable itself, if a closure can still change it.
    live: Option<Arc<Cell>>,
}

/// A position in a file, kept cheaply until a [`Place`] is needed.
#[derive(Clone)]
pub struct Site(pub Arc<SourceFile>, pub Position);

impl Site {
    pub fn place(&self) -> Place {
        self.0.place(self.1.line().unwrap_or(1), self.1.position().unwrap_or(1))
    }

    /// Where `key` is written, if that is in this site's file.
    pub fn of_key(&self, key: &Key) -> Option<Self> {
        let (line, column) = (key.written_at.line()?, key.written_at.position()?);
        let line = self.0.line(line)?;
        let rest = &line[line.char_indices().nth(column - 1)?.0..];
        let is_there = rest.trim_start_matches(['"', '`']).starts_with(key.text().as_str());
        is_there.then(|| Self(self.0.clone(), key.written_at))
    }

    /// As [`of_key`](Self::of_key), or else this site.
    pub fn near(&self, key: Option<&Key>) -> Self {
        key.and_then(|key| self.of_key(key)).unwrap_or_else(|| self.clone())
    }

    /// One place for each site, in the order of their files and lines.
    pub fn places(sites: &mut [Self]) -> Vec<Place> {
        sites.order_by(|one, other| (one.0.path(), one.1).cmp(&(other.0.path(), other.1)));
        sites.iter().map(Self::place).collect()
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.place())
    }
}

fn empty_slots<T>(count: usize) -> Box<[OnceLock<T>]> {
    std::iter::repeat_with(OnceLock::new).take(count).collect()
}

fn not_found(message: String) -> Fault {
    Fault::new(FaultKind::NotFound, message)
}

impl File {
    /// With `extension_functions`, it is an extension's script.
    pub fn new(
        program: Arc<Program>,
        pack: OwnerName,
        owner: Arc<Owner>,
        extension_functions: Option<Arc<Module>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            imports: empty_slots(program.imports.len()),
            constants: empty_slots(program.constants.len()),
            exports: empty_slots(program.exports.len()),
            extension: extension_functions.map(|module| ExtensionFunctions::new(module).into()),
            stops: SpinMutex::default(),
            program,
            pack,
            owner,
        })
    }

    pub fn path(&self) -> &str {
        self.program.source.path()
    }

    /// Whether it is an extension's, such as a test or a hook.
    pub fn is_script(&self) -> bool {
        self.extension.is_some()
    }

    pub fn extension_functions(&self) -> Option<&Arc<Module>> {
        self.extension.as_ref().map(|functions| &functions.module)
    }

    #[inline]
    pub(crate) fn extension_function(&self, name: &str, arguments: &[Value]) -> Option<&Native> {
        self.extension.as_ref()?.by_name.get(name)?.iter().find(|native| native.accepts(arguments))
    }

    /// Runs the top level, and returns its value.
    pub fn run(self: &Arc<Self>, environment: &dyn Environment) -> Outcome {
        let mut machine = Machine::new(environment);
        machine.with_registers(0, |machine, first| machine.call(None, self, Entry::plain(TOP_LEVEL, first)))
    }

    /// The constant in this slot or, until that has run, an earlier one of its name.
    pub(crate) fn constant(&self, slot: u32) -> Outcome<&Value> {
        let constants = &self.program.constants;
        let mut slots = std::iter::successors(Some(slot), |slot| constants[*slot as usize].earlier);
        let early = || not_found(format!("`{}` is used before its `const` has run", constants[slot as usize].name));
        slots.find_map(|slot| self.constants[slot as usize].get()).ok_or_else(early)
    }

    pub(crate) fn has_constant(&self, name: &str) -> bool {
        self.program
            .constants
            .iter()
            .zip(&self.constants)
            .any(|(constant, value)| constant.name == name && value.get().is_some())
    }

    pub(crate) fn export(&self, slot: u32, loaded: Value, live: Option<Arc<Cell>>) {
        self.owner.keep(&loaded);
        self.exports[slot as usize].get_or_init(|| Export { loaded, live });
    }

    /// `Some(None)` if a method is just changing it.
    pub(crate) fn exported(&self, name: &str, is_loading: bool) -> Option<Option<Value>> {
        Some(match self.exports[*self.program.export_slots.get(name)? as usize].get()? {
            Export { live: Some(live), .. } if !is_loading => live.get(),
            export => Some(export.loaded.clone()),
        })
    }

    #[cold]
    pub(crate) fn no_export(&self, name: &str) -> Fault {
        if self.has_constant(name) {
            let help = format!("write `export const {name}` in {}", self.path());
            return not_found(with_help(format!("`{name}` is not exported"), help));
        }
        not_found(unknown("export", name, self.program.exports.iter().map(|name| name.as_str())))
    }

    /// An export as a variable: its cell, if closures share it.
    pub(crate) fn exported_variable(&self, name: &str) -> Option<Value> {
        let export = self.exports[*self.program.export_slots.get(name)? as usize].get()?;
        Some(export.live.clone().map_or_else(|| export.loaded.clone(), Value::Shared))
    }

    /// The file that a route leads to.
    #[inline]
    pub(crate) fn follow(&self, route: &Route) -> Outcome<&Arc<Self>> {
        let mut file = self.imported(route.slot as usize)?;
        for alias in &route.through {
            let missing = || not_found(format!("{} imports nothing as `{alias}`", file.path()));
            file = file.imported(file.program.import_slot(alias).ok_or_else(missing)?)?;
        }
        Ok(file)
    }

    #[inline]
    fn imported(&self, slot: usize) -> Outcome<&Arc<Self>> {
        let (alias, path) = &self.program.imports[slot];
        match self.imports[slot].get() {
            Some(Some(file)) => Ok(file),
            Some(None) => {
                let pack = path.split(':').next().unwrap_or_default();
                let message = format!("`{alias}` comes from an optional dependency that is not loaded");
                Err(not_found(with_help(message, format!("ask `has_pack(\"{pack}\")` first"))))
            }
            None => Err(not_found(format!("`{alias}` is used before its `import` has run"))),
        }
    }
}

/// Each file may hold the one before it, thousands of times over. Such a chain is freed one link at a time,
/// since recursion would overflow the stack.
impl Drop for File {
    fn drop(&mut self) {
        let imports_of =
            |file: &mut Self| std::mem::take(&mut file.imports).into_iter().filter_map(|it| it.into_inner()?);
        let mut open = Vec::from_iter(imports_of(self));
        while let Some(file) = open.pop() {
            open.extend(Arc::into_inner(file).iter_mut().flat_map(imports_of));
        }
    }
}
