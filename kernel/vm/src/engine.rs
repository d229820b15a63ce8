//! What all of a host's scripts share, and the cache of the files that have been compiled.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use dashmap::DashMap;

use super::library::Library;
use super::pause::Chart;
use super::program::{Flavour, Program, TOP_LEVEL};
use super::{ForeignType, Native, Platform, Value, compile, parse, resolve};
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
    usage: BTreeMap<String, Vec<String>>,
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
        let mut usage: BTreeMap<String, Vec<String>> = BTreeMap::new();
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

    pub(crate) fn compile(&self, source: &Arc<SourceFile>, flavour: Flavour) -> Result<Program, Box<Diagnostic>> {
        self.with_compiler_stack(|| {
            let parser = &self.library.rhai.engine;
            let (mut program, functions) = resolve::resolve(self, source, &parse::parse(parser, source)?, flavour)?;
            compile::compile(self, &mut program, &functions, None)?;
            parse::unclosed_comment(parser, source).map_or(Ok(program), Err)
        })
    }

    /// As [`compile`](Self::compile), for typed code that sees its `surroundings`.
    pub(crate) fn compile_guest(
        &self,
        source: &Arc<SourceFile>,
        flavour: Flavour,
        surroundings: resolve::Surroundings,
    ) -> Result<Program, Box<Diagnostic>> {
        self.with_compiler_stack(|| {
            let parts = parse::parse(&self.library.rhai.engine, source)?;
            let (mut program, functions) = resolve::resolve_among(self, source, &parts, flavour, Some(&surroundings))?;
            compile::compile(self, &mut program, &functions, None)?;
            // Its tasks could not be charted by compiling its text alone.
            program.charts.get_or_init(Vec::new);
            Ok(program)
        })
    }

    /// Compiles a file once more, to the same instructions, and charts its named functions.
    pub(crate) fn chart(&self, source: &Arc<SourceFile>, flavour: Flavour) -> Vec<Option<Chart>> {
        let mut charts = Vec::new();
        // It has compiled before. If it did not now, no task could wait in it.
        let _ = self.with_compiler_stack(|| {
            let parts = parse::parse(&self.library.rhai.engine, source)?;
            let (mut program, functions) = resolve::resolve(self, source, &parts, flavour)?;
            compile::compile(self, &mut program, &functions, Some(&mut charts))
        });
        charts
    }
}

impl Compiler {
    pub fn new(engine: Arc<Engine>, flavour: Flavour) -> Self {
        Self { engine, flavour, programs: DashMap::new() }
    }

    pub fn compile(&self, source: &Arc<SourceFile>, flavour: Flavour) -> Result<Arc<Program>, Box<Diagnostic>> {
        let key = (source.path().to_owned(), flavour);
        let cached = self.programs.get(&key).and_then(|program| program.upgrade());
        let had_tasks = cached.as_ref().is_some_and(|program| program.charts.get().is_some());
        if let Some(program) = cached.filter(|program| program.source == *source) {
            return Ok(program);
        }
        let program = Arc::new(self.engine.compile(source, flavour)?);
        if had_tasks || source.text().is_ok_and(|text| text.contains("task::wait")) {
            // Left until a task needs them, the charts would be made in the middle of play.
            program.chart(&self.engine, TOP_LEVEL);
        }
        self.programs.insert(key, Arc::downgrade(&program));
        Ok(program)
    }

    pub fn forget(&self) {
        self.programs.clear();
    }
}
