//! A compiled file. It holds no state, and is shared by every run of its text.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use rekindle_sorted::Order;
use rhai::{ImmutableString, Position};
use smallvec::SmallVec;

use super::library::{FamilyId, Math, Native};
use super::op::{Op, Register};
use super::pause::Chart;
use super::value::{Field, Keys, Map, Value};
use crate::diagnostic::{STEPS_A_NAME, count, unknown};
use crate::source::SourceFile;

/// The top level is the first of a program's functions.
pub(crate) const TOP_LEVEL: u32 = 0;

/// What a file is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flavour {
    Pack,
    /// A pack's file that counts how often each line runs.
    Counted,
    /// An extension's script, in which events are delivered between statements.
    Script,
    /// Never run: resolved for the analysis, and kept as it is written.
    Lint,
}

impl Flavour {
    pub(crate) fn is_pack(self) -> bool {
        matches!(self, Self::Pack | Self::Counted)
    }
}

pub struct Program {
    pub source: Arc<SourceFile>,
    pub(crate) functions: Vec<Function>,
    /// The named functions' indexes.
    pub(crate) by_name: HashMap<ImmutableString, SmallVec<[u32; 2]>>,
    /// By slot: each import's alias and path, which is empty unless written as a plain string.
    pub(crate) imports: Vec<(ImmutableString, ImmutableString)>,
    /// The slots of each alias, in order.
    pub(crate) import_slots: HashMap<ImmutableString, SmallVec<[u32; 2]>>,
    /// By slot.
    pub(crate) constants: Vec<Constant>,
    /// By slot: the name that importers use.
    pub(crate) exports: Vec<ImmutableString>,
    /// The last slot of each of those names.
    pub(crate) export_slots: HashMap<ImmutableString, u32>,
    pub(crate) code: Code,
    pub(crate) flavour: Flavour,
    pub(crate) effort: crate::allowance::Effort,
    /// By function. They are made when a task first waits in this file.
    pub(crate) charts: OnceLock<Vec<Option<Chart>>>,
    pub(crate) statements: Vec<super::watch::Statement>,
    /// They are made when the file first runs under watch.
    pub(crate) stop_lines: OnceLock<super::watch::Lines>,
    /// For each counted statement: its line, and how often it ran.
    pub lines: Vec<(usize, std::sync::atomic::AtomicU64)>,
}

/// The instructions of all of a file's functions, and the tables that they point into.
#[derive(Default)]
pub(crate) struct Code {
    pub ops: Vec<Op>,
    /// For each instruction, the place that its errors are shown at.
    pub positions: Vec<Position>,
    /// For each instruction, its quick form.
    pub quick: Vec<super::machine::Quick>,
    /// For each instruction, whether nothing reads its operand afterwards. It may then move that.
    pub last_uses: Vec<bool>,
    pub unneeded: super::flow::AllUnneeded,
    /// The embedder has a `+` of its own, which may take two arrays.
    pub adds_in_its_own_way: bool,
    pub literals: Vec<Value>,
    pub keys: Vec<triomphe::Arc<Keys>>,
    pub templates: Vec<Box<[Piece]>>,
    pub paths: Vec<Path>,
    pub cases: Vec<Cases>,
    pub routes: Vec<Route>,
    pub natives: Vec<NativeName>,
    pub methods: Vec<Method>,
}

pub(crate) struct Constant {
    pub name: ImmutableString,
    /// The slot of an earlier one with this name, which functions see until this one has run.
    pub earlier: Option<u32>,
}

/// A named function, a closure or a file's top level.
pub(crate) struct Function {
    pub name: ImmutableString,
    pub position: Position,
    pub is_public: bool,
    /// It is a method of this type only.
    pub this_type: Option<ImmutableString>,
    pub this_use: ThisUse,
    /// The index of its first instruction.
    pub entry: u32,
    /// What a call counts as.
    pub steps: u16,
    pub params: u16,
    pub first_temporary: Register,
    pub registers: u16,
    pub captures: Box<[Capture]>,
    /// Each with the instructions at which it is in scope.
    pub variables: Box<[Variable]>,
    /// In the order in which their `try` blocks end.
    pub catches: Box<[Catch]>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ThisUse {
    #[default]
    None,
    Reads,
    MayWrite,
}

#[derive(Clone)]
pub struct Capture {
    pub name: ImmutableString,
    pub is_constant: bool,
    pub source: CaptureSource,
}

/// Where the function around a closure has the variable.
#[derive(Clone, Copy)]
pub enum CaptureSource {
    Register(Register),
    Capture(u16),
}

pub(crate) struct Variable {
    pub name: ImmutableString,
    pub register: Register,
    pub is_constant: bool,
    pub scope: Range<u32>,
}

pub(crate) struct Catch {
    /// The instructions of the `try` block.
    pub covers: Range<u32>,
    pub target: u32,
    /// Gets the fault, for `throw;`. All registers after it are cleared.
    pub fault: Register,
    /// Gets what was thrown, unless it is `NOWHERE`.
    pub variable: Register,
    /// The index of the one whose `try` block is around this one's.
    pub outer: Option<u32>,
}

/// A part of an interpolated string.
pub(crate) enum Piece {
    Text(ImmutableString),
    Value(Register),
}

/// A variable and the fields and indexes that follow it.
pub(crate) struct Path {
    pub root: Root,
    /// The variable's name, for errors.
    pub name: Option<ImmutableString>,
    pub is_constant: bool,
    pub at: Position,
    pub steps: Box<[Step]>,
}

#[derive(Clone, Copy)]
pub(crate) enum Root {
    /// A variable that no closure captures.
    Register(Register),
    /// An intermediate result, which is used up.
    Temporary(Register),
    /// A variable that holds a cell once a closure has captured it.
    Shareable(Register),
    /// One of the running closure's cells.
    Capture(u16),
    This,
    Constant(u32),
    /// At the end of the route with this index.
    Export(u32),
    /// None of the above. After `f!()` it may be the caller's.
    Unknown,
}

pub(crate) struct Step {
    pub key: StepKey,
    /// `?.` or `?[`: on `()`, the whole chain is `()`.
    pub is_optional: bool,
    pub at: Position,
}

#[repr(u8)]
pub(crate) enum StepKey {
    /// `.name`
    Field(Field),
    /// `["name"]`
    Quoted(Field),
    /// `[register]`
    Index(Register),
}

/// Where a `switch` goes on, by value.
#[derive(Default)]
pub(crate) struct Cases {
    /// In order.
    pub ints: Vec<(i64, u32)>,
    /// The targets as ints.
    pub texts: Map,
    pub others: Vec<(Value, u32)>,
}

/// `alias::name`, or `alias::inner::name` through the imports of an import.
#[derive(Clone)]
pub struct Route {
    pub slot: u32,
    pub through: Vec<ImmutableString>,
    pub name: ImmutableString,
}

pub(crate) struct NativeName {
    /// With any `module::`.
    pub name: ImmutableString,
    /// `None` if only an extension's script could have it.
    pub family: Option<FamilyId>,
    /// What it means for numbers, unless a function of the host's or an extension's may come first.
    pub math: Option<Math>,
    /// It is the library's `contains`, which is what the parser makes of `key in map`.
    pub is_contains: bool,
    /// What it means if the arguments fit, unless a function of an extension's may come first.
    pub first_choice: Option<Arc<Native>>,
    /// The types that it was first called with, and what it means for those, if types alone settle that.
    pub remembered: OnceLock<Option<(u64, Arc<Native>)>>,
    /// Likewise, what to try before that.
    pub leaf: Option<Arc<crate::library::Leaf>>,
}

pub(crate) struct Method {
    pub receiver: Path,
    /// As the key of a map that holds a closure under it.
    pub field: Field,
    pub native: NativeName,
    pub style: Style,
    pub is_in_a_try: bool,
    pub is_optional: bool,
    /// The file's functions that it may mean, typed ones first.
    pub functions: SmallVec<[u32; 2]>,
    /// Where the arguments start. The two registers before are for a closure and for the receiver.
    pub first: Register,
    pub count: u16,
    /// Of the first argument. In `value.call(f)`, that is what has to be a closure.
    pub argument_at: Position,
    /// If more of the chain follows: where its result goes and where it ends, for `?.`.
    pub chain_end: Option<(Register, u32)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// `list.push(1)`
    Method,
    /// `push(list, 1)`, which changes a plain variable too, but neither a captured one nor a constant.
    Function,
    /// `call!(f, 1)`
    FunctionInScope,
}

impl Code {
    /// How many more instructions this one is worth, for the pieces, steps or cases that it goes through.
    pub fn length_of(&self, op: Op) -> usize {
        let of_path = |path: &Path| {
            let names = path.steps.iter().filter_map(|step| step.key.field()).map(|field| field.key.text().len());
            path.steps.len() / 4 + names.sum::<usize>() / 256
        };
        match op {
            Op::Text { template, .. } => self.templates[template as usize].len() / 4,
            Op::Switch { cases, .. } => {
                self.cases[cases as usize].others.iter().map(|(case, _)| case.size() / 16).sum()
            }
            Op::Get { path, .. } | Op::Set { path, .. } | Op::Update { path, .. } => {
                of_path(&self.paths[path as usize])
            }
            Op::Method { method, .. } => of_path(&self.methods[method as usize].receiver),
            _ => 0,
        }
    }

    /// About how much memory this instruction takes, with its entries in the tables.
    pub fn bytes_of(&self, op: Op) -> usize {
        const NAME: usize = 48;
        let of_path = |path: &Path| NAME + size_of_val(&*path.steps);
        let entries = match op {
            Op::Literal { .. } | Op::CompareLiteral { .. } | Op::JumpUnlessWithin { .. } => size_of::<Value>(),
            Op::Text { template, .. } => {
                NAME + self.templates[template as usize].len() * (size_of::<Piece>() + NAME / 2)
            }
            Op::Map { keys, .. } => 2 * NAME + self.keys[keys as usize].in_order_of_arrival().len() * NAME,
            Op::Switch { cases, .. } => {
                let Cases { ints, texts, others } = &self.cases[cases as usize];
                4 * NAME + (ints.len() + texts.len() + others.len()) * NAME + texts.keys().text_bytes()
            }
            Op::Get { path, .. } | Op::Set { path, .. } | Op::Update { path, .. } | Op::Export { path, .. } => {
                size_of::<Path>() + of_path(&self.paths[path as usize])
            }
            Op::Method { method, .. } => {
                let Method { receiver, functions, .. } = &self.methods[method as usize];
                size_of::<Method>() + of_path(receiver) + size_of_val(&**functions)
            }
            Op::CallNative { .. } => size_of::<NativeName>() + NAME,
            Op::CallImported { route, .. } => {
                size_of::<Route>() + (1 + self.routes[route as usize].through.len()) * NAME
            }
            _ => 0,
        };
        size_of::<Op>() + size_of::<Position>() + size_of::<super::machine::Quick>() + entries
    }
}

impl Piece {
    pub fn register(&self) -> Option<Register> {
        if let Self::Value(register) = self { Some(*register) } else { None }
    }
}

impl StepKey {
    #[inline(always)]
    pub fn field(&self) -> Option<&Field> {
        if let Self::Field(field) | Self::Quoted(field) = self { Some(field) } else { None }
    }
}

impl Path {
    pub fn reads(&self, register: Register) -> bool {
        matches!(self.root, Root::Register(it) | Root::Temporary(it) | Root::Shareable(it) if it == register)
            || self.steps.iter().any(|step| matches!(step.key, StepKey::Index(it) if it == register))
    }
}

impl Program {
    #[inline(always)]
    pub(crate) fn function(&self, index: u32) -> &Function {
        &self.functions[index as usize]
    }

    /// The indexes of a function's instructions.
    pub(crate) fn ops_of(&self, function: u32) -> Range<u32> {
        let end = self.functions.get(function as usize + 1).map_or(self.code.ops.len() as u32, |next| next.entry);
        self.function(function).entry..end
    }

    /// The indexes of the functions with this name.
    pub(crate) fn named(&self, name: &str) -> &[u32] {
        self.by_name.get(name).map_or(&[], SmallVec::as_slice)
    }

    /// The function that `name(…)` means with this many arguments.
    pub(crate) fn find(&self, name: &str, arguments: usize) -> Option<u32> {
        self.named(name).iter().copied().find(|index| {
            let function = self.function(*index);
            usize::from(function.params) == arguments && function.this_type.is_none()
        })
    }

    /// Each signature, such as `count(n, noun)`, with the comment lines above the function.
    pub fn public_functions(&self) -> Vec<(String, String)> {
        let lines = Vec::from_iter(self.source.text().unwrap_or_default().lines().map(str::trim));
        let describe = |function: &Function| {
            let mut params = Vec::from_iter(function.variables.iter().filter(|it| it.register < function.params));
            params.order_by_key(|param| param.register);
            let params = Vec::from_iter(params.iter().map(|param| param.name.as_str())).join(", ");
            let above = lines.iter().take(function.position.line().unwrap_or(1) - 1).rev();
            let mut comment = Vec::from_iter(above.map_while(|line| line.strip_prefix("//")));
            comment.reverse();
            let comment = Vec::from_iter(comment.iter().map(|line| line.trim_start_matches('/').trim())).join(" ");
            (format!("{}({params})", function.name), comment)
        };
        let mut indices = Vec::from_iter(self.by_name.values().flatten().copied());
        indices.order_by_key(|index| self.function(*index).position);
        indices.into_iter().map(|index| self.function(index)).filter(|it| it.is_public).map(describe).collect()
    }

    pub(crate) fn add_import(&mut self, alias: ImmutableString, path: ImmutableString) {
        self.import_slots.entry(alias.clone()).or_default().push(self.imports.len() as u32);
        self.imports.push((alias, path));
    }

    /// What it takes to search its names for one that is like another.
    pub(crate) fn steps_to_suggest(&self) -> usize {
        (self.functions.len() + self.constants.len() + self.exports.len()) * STEPS_A_NAME
    }

    pub(crate) fn import_slot(&self, alias: &str) -> Option<usize> {
        self.import_slots.get(alias)?.last().map(|slot| *slot as usize)
    }

    /// What `alias::name` points to in another file, if this one has a function of that name.
    pub(crate) fn public_function(&self, name: &ImmutableString) -> Result<Option<super::value::Code>, String> {
        match self.named(name) {
            [] => Ok(None),
            all if all.iter().any(|index| !self.function(*index).is_public) => {
                Err(format!("`{name}` is private to {}", self.source.path()))
            }
            [only] if self.function(*only).this_type.is_none() => Ok(Some(super::value::Code::Function(*only))),
            _ => Ok(Some(super::value::Code::Named(name.clone()))),
        }
    }

    /// As [`find`](Self::find), for another file. The error says why that cannot call it.
    pub(crate) fn find_public(&self, name: &str, arguments: usize) -> Result<u32, String> {
        let path = self.source.path();
        match (self.find(name, arguments), self.named(name).first()) {
            (Some(index), _) if self.function(index).is_public => Ok(index),
            (Some(_), _) => Err(format!("`{name}` is private to {path}")),
            (None, Some(other)) => {
                let takes = count(self.function(*other).params.into(), "argument");
                Err(format!("`{name}` in {path} takes {takes}, not {arguments}"))
            }
            (None, None) => {
                let public = self.functions.iter().filter(|function| function.is_public);
                Err(unknown("function", name, public.map(|function| function.name.as_str())))
            }
        }
    }
}
