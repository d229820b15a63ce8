//! Ties a function's instructions to its outline.
//!
//! Few files have functions that wait, so no load makes these. A file is compiled once more for them.

use std::cell::Cell;
use std::sync::Arc;

use rekindle_sorted::SortedMap;
use rhai::ImmutableString;

use super::Outline;
use super::print::{Printer, node_id};
use super::start::Write;
use crate::op::Register;
use crate::resolve::tree::{Expr, Function};
use crate::{Allowance, Engine, Program, SourceFile, Value};

pub struct Chart {
    pub outline: Arc<Outline>,
    /// By their line in the outline: the statements of its closures.
    pub(super) closures: SortedMap<usize, Vec<String>>,
    /// `None` if nothing in its file [starts it](super::starters) as a task.
    pub starters: Option<Arc<[String]>>,
    /// In order, each with its line in the outline.
    pub(super) writes: Vec<(usize, Write)>,
    /// In order: each call's instruction, its line in the outline, and its number within that.
    calls: Vec<(u32, usize, usize)>,
    /// In order: from this instruction on, this temporary holds that.
    temporaries: Vec<(u32, Register, Held)>,
}

/// What is in a temporary.
pub enum Held {
    /// Something that has no name in the script.
    Unknown,
    Literal(Value),
    /// The value of the expression with this text.
    Result(String),
    /// The first of the three registers of a `for`.
    Loop,
    /// How many turns a `for` with a counter has had.
    Turns,
    /// What a `catch` has caught, for `throw;`.
    Caught,
}

/// Makes a chart while a function is compiled.
pub struct Charting<'a> {
    printer: Printer<'a>,
    calls: Vec<(u32, usize, usize)>,
    temporaries: Vec<(u32, Register, Held)>,
    /// Of [`most_text`](Self::most_text).
    text_left: &'a Cell<usize>,
}

impl Chart {
    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        let bodies = self.closures.values().flatten().chain(self.starters.iter().flat_map(|lines| &**lines));
        let results = self
            .temporaries
            .iter()
            .filter_map(|(.., held)| if let Held::Result(text) = held { Some(text) } else { None });
        let texts = self.outline.lines.iter().chain(bodies).chain(results).map(|text| 40 + text.len());
        let tables = size_of_val(&*self.writes) + size_of_val(&*self.calls) + size_of_val(&*self.temporaries);
        size_of::<Self>() + tables + texts.sum::<usize>()
    }

    /// The line of the call at this instruction, and its number within that.
    pub(super) fn place_of(&self, pc: u32) -> Option<(usize, usize)> {
        let index = self.calls.binary_search_by_key(&pc, |(pc, ..)| *pc).ok()?;
        Some((self.calls[index].1, self.calls[index].2))
    }

    pub(super) fn instruction_of(&self, statement: usize, call: usize) -> Option<u32> {
        self.calls.iter().find(|found| (found.1, found.2) == (statement, call)).map(|(pc, ..)| *pc)
    }

    pub(super) fn held(&self, pc: u32, register: Register) -> &Held {
        let before = &self.temporaries[..self.temporaries.partition_point(|(from, ..)| *from <= pc)];
        before.iter().rfind(|(_, known, _)| *known == register).map_or(&Held::Unknown, |(.., held)| held)
    }
}

impl<'a> Charting<'a> {
    /// Charts repeat parts of a file: each expression inside those around it, and what starts a task for each
    /// that it starts. Past this many bytes they do without, and a task cannot wait inside such an expression.
    pub fn most_text(source: &SourceFile) -> usize {
        (1 << 20) + 16 * source.text().map_or(0, str::len)
    }

    pub fn new(
        imports: &'a [(ImmutableString, ImmutableString)],
        functions: &'a [Function],
        function: &'a Function,
        text_left: &'a Cell<usize>,
    ) -> Self {
        let printer = Printer::print(imports, functions, function);
        Self { printer, calls: Vec::new(), temporaries: Vec::new(), text_left }
    }

    /// `node` is the call or the link that the instruction is for.
    pub fn note_call<T>(&mut self, pc: u32, node: &T) {
        if let Some((statement, call)) = self.printer.calls.get(&node_id(node)) {
            self.calls.push((pc, *statement, *call));
        }
    }

    pub fn note_held(&mut self, pc: u32, register: Register, held: Held) {
        self.temporaries.push((pc, register, held));
    }

    pub fn note_result(&mut self, pc: u32, register: Register, expression: &Expr) {
        let held = match expression.literal() {
            Some(value) => Held::Literal(value.clone()),
            None if self.text_left.get() == 0 => Held::Unknown,
            None => {
                let text = self.printer.text_of(expression);
                self.text_left.update(|left| left.saturating_sub(text.len()));
                Held::Result(text)
            }
        };
        self.note_held(pc, register, held);
    }

    pub fn finish(self) -> Chart {
        let (Self { printer, calls, temporaries, .. }, mut closures) = (self, SortedMap::<_, Vec<_>>::new());
        for (line, closure) in &printer.closures {
            closures.entry(*line).or_default().extend(printer.body_of(*closure));
        }
        Chart {
            outline: Arc::new(Outline::new(printer.lines)),
            closures,
            starters: None,
            writes: printer.writes,
            calls,
            temporaries,
        }
    }
}

impl Program {
    /// `None` for a closure, and for the top level.
    pub(crate) fn chart(&self, engine: &Engine, function: u32) -> Option<&Chart> {
        // It has compiled before. If it did not now, no task could wait in it.
        let make = || engine.chart(&self.source, self.flavour, &mut Allowance::unlimited()).unwrap_or_default();
        self.charts.get_or_init(make).get(function as usize)?.as_ref()
    }
}
