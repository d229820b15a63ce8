//! What all of a host's scripts share, and the cache of the files that have been compiled.

use std::sync::{Arc, Weak};

use dashmap::DashMap;
use rekindle_sorted::SortedMap;

use super::library::Library;
use super::pause::Chart;
use super::program::{Flavour, Program, TOP_LEVEL};
use super::resolve::tree::Function;
use super::{Allowance, ForeignType, Native, Platform, Value, compile, parse, resolve};
use crate::diagnostic::{Diagnostic, nearest};
use crate::limits::Limits;
use crate::source::SourceFile;

/// Parsing, resolving and compiling recurse once for each level of an expression.
const COMPILER_STACK: usize = 8 << 20;

pub struct Engine {
    pub(crate) limits: Limits,
    pub(crate) platform: Platform,
    pub(crate) library: Library,
    /// How the kernel's and the host's functions are called, by name, for error messages.
    usage: SortedMap<String, Vec<String>>,
}

/// What the embedder adds to the library.
#[derive(Default)]
pub struct Additions {
    /// Each is a scope inside the one before it, and the first is inside the library's.
    pub scopes: Vec<Vec<Native>>,
    pub types: Vec<ForeignType>,
    /// Such as `give(id: string)`: those of the functions that authors are told about.
    pub signatures: Vec<String>,
}

/// Compiles each text once, for as long as something runs it.
pub struct Compiler {
    pub engine: Arc<Engine>,
    /// What packs' files are compiled as.
    pub flavour: Flavour,
    programs: DashMap<(String, Flavour), Weak<Program>>,
}

impl Engine {
    pub fn new(limits: Limits, platform: Platform, Additions { scopes, types, signatures }: Additions) -> Self {
        let mut usage: SortedMap<String, Vec<String>> = SortedMap::new();
        for signature in signatures {
            usage.entry(signature.split('(').next().unwrap_or_default().to_owned()).or_default().push(signature);
        }
        Self { limits, platform, library: Library::new(limits.memory, scopes, types), usage }
    }

    pub(crate) fn with_compiler_stack<T>(&self, run: impl FnOnce() -> T) -> T {
        self.platform.with_stack(COMPILER_STACK, COMPILER_STACK + (1 << 20), run)
    }

    /// What `type_of` says of a value.
    pub(crate) fn type_of(&self, value: &Value) -> &str {
        match value {
            Value::Int(_) => "i64",
            Value::Float(_) => "f64",
            Value::Closure(_) => "Fn",
            Value::Foreign(foreign) => self.library.rhai.engine.map_type_name(foreign.get().type_name()),
            other => other.type_name(),
        }
    }

    /// Whether `text` is the full Rust name of one of the host's opaque types, of a closure or of a vector.
    pub fn is_name_of_a_type(&self, text: &str) -> bool {
        [std::any::type_name::<[f32; 2]>(), std::any::type_name::<[f32; 3]>()].contains(&text)
            || text.contains("::")
                && (self.library.rhai.engine.map_type_name(text) != text
                    || text == std::any::type_name::<Arc<super::value::Closure>>())
    }

    /// Help for a call to `name` in `program` that found no function. It also sees those in `more`.
    pub(crate) fn advise(&self, name: &str, program: &Program, more: &[&str]) -> Option<String> {
        let own = program.by_name.keys().map(|name| name.as_str()).chain(more.iter().copied());
        if let Some(usage) = self.usage.get(name) {
            return Some(format!("it is called as `{}`", usage.join("` or `")));
        }
        if self.library.family(name).is_some() || own.clone().any(|known| known == name) {
            return Some(format!("`{name}` exists, but not for these arguments"));
        }
        if program.source.text().is_ok_and(|text| text.contains(&format!("let {name} ="))) {
            return Some(format!("a closure in a variable is called as `{name}.call(…)`"));
        }
        let is_word = |name: &&str| name.starts_with(char::is_alphabetic);
        // What the author or the host wrote is a likelier aim than Rhai's hundreds of functions.
        let meant = nearest(name, own.chain(self.usage.keys().map(String::as_str)));
        let meant = meant.or_else(|| nearest(name, self.library.names().filter(|it| is_word(it) && !it.contains('$'))));
        meant.filter(|_| is_word(&name)).map(|meant| format!("did you mean `{meant}`?"))
    }

    /// For a file that is no part of a pack's load, or is only analysed.
    pub(crate) fn allowance(&self) -> Allowance {
        let usual = Limits::default();
        Allowance::new(self.limits.load_time.max(usual.load_time), self.limits.memory.max(usual.memory))
    }

    /// Gives the program without its code, and its functions. With `surroundings`, it is typed code that sees those.
    pub(crate) fn resolve(
        &self,
        source: &Arc<SourceFile>,
        flavour: Flavour,
        surroundings: Option<&resolve::Surroundings>,
        allowance: &mut Allowance,
    ) -> Result<(Program, Vec<Function>), Box<Diagnostic>> {
        let parts = parse::parse(source, allowance)?;
        resolve::resolve(self, (source, &parts), flavour, surroundings, allowance)
    }

    pub(crate) fn compile(
        &self,
        source: &Arc<SourceFile>,
        flavour: Flavour,
        allowance: &mut Allowance,
    ) -> Result<Program, Box<Diagnostic>> {
        let compile = |allowance: &mut Allowance| {
            let before = allowance.bytes();
            let (mut program, functions) = self.resolve(source, flavour, None, allowance)?;
            let trees = allowance.bytes();
            compile::compile(self, &mut program, &functions, None, allowance)?;
            let code = allowance.bytes() - trees;
            drop(functions);
            allowance.free_down_to(before + code);
            if let Some(problem) = parse::unclosed_comment(source, allowance) {
                return Err(problem);
            }
            if source.text().is_ok_and(|text| text.contains("task::wait")) {
                // Left until a task needs them, the charts would be made in the middle of play.
                let charts = self.chart(source, flavour, allowance)?;
                program.charts.get_or_init(|| charts);
            }
            Ok((program, allowance.bytes() - before))
        };
        let (program, effort) = self.with_compiler_stack(|| allowance.for_a_file(compile))?;
        Ok(Program { effort, ..program })
    }

    /// As [`compile`](Self::compile), for typed code that sees its `surroundings`.
    pub(crate) fn compile_guest(
        &self,
        source: &Arc<SourceFile>,
        flavour: Flavour,
        surroundings: resolve::Surroundings,
    ) -> Result<Program, Box<Diagnostic>> {
        self.with_compiler_stack(|| {
            let allowance = &mut self.allowance();
            let (mut program, functions) = self.resolve(source, flavour, Some(&surroundings), allowance)?;
            compile::compile(self, &mut program, &functions, None, allowance)?;
            // Its tasks could not be charted by compiling its text alone.
            program.charts.get_or_init(Vec::new);
            Ok(program)
        })
    }

    /// Compiles a file once more, to the same instructions, and charts its named functions.
    pub(crate) fn chart(
        &self,
        source: &Arc<SourceFile>,
        flavour: Flavour,
        allowance: &mut Allowance,
    ) -> Result<Vec<Option<Chart>>, Box<Diagnostic>> {
        self.with_compiler_stack(|| {
            let (before, mut charts) = (allowance.bytes(), Vec::new());
            let (mut program, functions) = self.resolve(source, flavour, None, allowance)?;
            compile::compile(self, &mut program, &functions, Some(&mut charts), allowance)?;
            allowance.free_down_to(before + charts.iter().flatten().map(Chart::bytes).sum::<usize>());
            Ok(charts)
        })
    }
}

impl Compiler {
    pub fn new(engine: Arc<Engine>, flavour: Flavour) -> Self {
        Self { engine, flavour, programs: DashMap::new() }
    }

    /// For a file by itself, or one that has been [compiled within](Self::compile_within) its pack's allowance.
    pub fn compile(&self, source: &Arc<SourceFile>, flavour: Flavour) -> Result<Arc<Program>, Box<Diagnostic>> {
        match self.cached(source, flavour).filter(|program| program.source == *source) {
            Some(program) => Ok(program),
            None => self.compile_within(source, flavour, &mut self.engine.allowance()),
        }
    }

    /// A file takes as much of the allowance each time, even if it need not be compiled again.
    pub fn compile_within(
        &self,
        source: &Arc<SourceFile>,
        flavour: Flavour,
        allowance: &mut Allowance,
    ) -> Result<Arc<Program>, Box<Diagnostic>> {
        let cached = self.cached(source, flavour);
        let had_tasks = cached.as_ref().is_some_and(|program| program.charts.get().is_some());
        if let Some(program) = cached.filter(|it| it.source == *source && allowance.spend_again(it.effort)) {
            return Ok(program);
        }
        let program = Arc::new(self.engine.compile(source, flavour, allowance)?);
        if had_tasks {
            program.chart(&self.engine, TOP_LEVEL);
        }
        self.programs.insert((source.path().to_owned(), flavour), Arc::downgrade(&program));
        Ok(program)
    }

    fn cached(&self, source: &SourceFile, flavour: Flavour) -> Option<Arc<Program>> {
        self.programs.get(&(source.path().to_owned(), flavour))?.upgrade()
    }

    pub fn forget(&self) {
        self.programs.clear();
    }
}
