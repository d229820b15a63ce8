//! Ties a function's instructions to its outline.
//!
//! Few files have functions that wait, so no load makes these. A file is compiled once more for them.

use std::collections::BTreeMap;
use std::sync::Arc;

use rhai::ImmutableString;

use super::Outline;
use super::print::{Printer, node_id};
use super::start::Write;
use crate::op::Register;
use crate::resolve::tree::{Expr, Function};
use crate::{Engine, Program, Value};

pub struct Chart {
    pub outline: Arc<Outline>,
    /// By their line in the outline: the statements of its closures.
    pub(super) closures: BTreeMap<usize, Vec<String>>,
    /// `None` if nothing in its file [starts it](super::starters) as a task.
    pub starters: Option<Vec<String>>,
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
}

impl Chart {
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
    pub fn new(
        imports: &'a [(ImmutableString, ImmutableString)],
        functions: &'a [Function],
        function: &'a Function,
    ) -> Self {
        Self { printer: Printer::print(imports, functions, function), calls: Vec::new(), temporaries: Vec::new() }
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
            None => Held::Result(self.printer.text_of(expression)),
        };
        self.note_held(pc, register, held);
    }

    pub fn finish(self) -> Chart {
        let (Self { printer, calls, temporaries }, mut closures) = (self, BTreeMap::<_, Vec<_>>::new());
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
        self.charts.get_or_init(|| engine.chart(&self.source, self.flavour)).get(function as usize)?.as_ref()
    }
}
