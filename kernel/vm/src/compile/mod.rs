//! Turns resolved functions into instructions.
//!
//! Two rules keep this simple. Temporaries are a stack: each expression gives back the ones that it
//! took, so a call's arguments are always on top, and the callee's window can start right at them. And
//! an expression writes its destination only as its last act, so `x = [x, f(x)]` needs no copy of `x`.

mod chain;
mod constants;
mod control;
mod expression;
#[cfg(test)]
mod tests;

use std::cell::Cell;

use rhai::Position;

use super::op::{NOWHERE, Op, Register};
use super::pause::{Chart, Charting, Held};
use super::program::{self, Catch, Flavour, Program, TOP_LEVEL};
use super::resolve::tree::{self, Expr, Kind, Name, VariableId};
use super::value::Value;
use super::{Allowance, Engine};
use crate::diagnostic::{Diagnostic, with_help};
use crate::meter::{HEADER_BYTES, footprint_of};

/// A loop or a function counts as one more step for each this many instructions in it.
const OPS_A_STEP: usize = 64;
/// Of compiling an expression or emitting an instruction. The parser cannot pay for that, since a `switch`
/// repeats a guard for each of its cases.
const STEPS_A_NODE: usize = 10;

/// What becomes of an expression's value.
#[derive(Clone, Copy, PartialEq)]
enum Destination {
    Nowhere,
    Register(Register),
    Return,
}

/// A place in the code that jumps can name before it is reached.
#[derive(Clone, Copy)]
struct Label(u32);

/// Compiles one function.
struct Compiler<'a> {
    engine: &'a Engine,
    program: &'a mut Program,
    allowance: &'a mut Allowance,
    /// Its instructions so far, with their [lengths](program::Code::length_of).
    length: usize,
    flavour: Flavour,
    /// All of the file's, by index.
    functions: &'a [tree::Function],
    function: &'a tree::Function,
    /// By slot: the constants that can stand as literals.
    constants: &'a [Option<Value>],
    next_temporary: usize,
    registers: usize,
    /// The instruction that each label stands for. Until the end, jumps hold labels.
    labels: Vec<u32>,
    /// The variables in scope, each with its first instruction.
    open: Vec<(VariableId, u32)>,
    closed: Vec<program::Variable>,
    /// By variable: whether it has been given something that may be an array or a map.
    may_hold_collection: Vec<bool>,
    loops: Vec<control::OpenLoop>,
    /// In a `catch` block: the register of the fault.
    caught: Register,
    catches: Vec<Catch>,
    /// How many `try` blocks are open.
    tries: usize,
    charting: Option<Charting<'a>>,
}

/// With `charts`, it adds one for each named function, and `None` for the others.
pub(crate) fn compile(
    engine: &Engine,
    program: &mut Program,
    functions: &[tree::Function],
    mut charts: Option<&mut Vec<Option<Chart>>>,
    allowance: &mut Allowance,
) -> Result<(), Box<Diagnostic>> {
    program.functions.reserve_exact(functions.len());
    let (flavour, imports) = (program.flavour, charts.is_some().then(|| program.imports.clone()));
    let constants = constants::known_from_the_start(&functions[TOP_LEVEL as usize].body, program.constants.len());
    let text_left = Cell::new(Charting::most_text(&program.source));
    for (function, index) in functions.iter().zip(0..) {
        let names = function.variables.len() + function.captures.len();
        allowance.spend(0, size_of::<program::Function>() + (2 + names) * HEADER_BYTES);
        let imports = imports.as_ref().filter(|_| program.named(&function.name).contains(&index));
        let first_temporary = function.variables.iter().map(|it| usize::from(it.register) + 1).max().unwrap_or(0);
        let compiler = Compiler {
            engine,
            program,
            allowance,
            length: 0,
            flavour,
            functions,
            function,
            constants: if index == TOP_LEVEL { &[] } else { &constants },
            next_temporary: first_temporary,
            registers: first_temporary,
            labels: Vec::new(),
            open: Vec::new(),
            closed: Vec::with_capacity(function.variables.len()),
            may_hold_collection: vec![false; function.variables.len()],
            loops: Vec::new(),
            caught: NOWHERE,
            catches: Vec::new(),
            tries: 0,
            charting: imports.map(|imports| Charting::new(imports, functions, function, &text_left)),
        };
        let Some((compiled, chart)) = compiler.function() else {
            check(program, allowance)?;
            let message =
                with_help("this is too much for one function", "split it up, and its largest map or call too");
            return Err(super::Site(program.source.clone(), function.position).error(message).into());
        };
        program.functions.push(compiled);
        if let Some(charts) = &mut charts {
            charts.push(chart);
        }
    }
    allowance.spend(0, footprint_of(&program.code.literals));
    program.code.ops.shrink_to_fit();
    program.code.positions.shrink_to_fit();
    if let Some(charts) = charts {
        let starters = crate::pause::starters(&program.imports, functions, &text_left);
        for (chart, function) in charts.iter_mut().zip(functions) {
            if let Some(chart) = chart {
                chart.starters = starters.get(function.name.as_str()).cloned();
                allowance.spend(chart.bytes() / 16, chart.bytes());
            }
        }
    } else {
        program.code.last_uses = super::flow::find_last_uses(engine, program, allowance);
        program.code.adds_in_its_own_way = engine.library.is_hidden("+");
        program.code.quick = super::machine::lower(program);
    }
    check(program, allowance)
}

/// Fails at the last instruction so far, if the allowance is used up.
fn check(program: &Program, allowance: &Allowance) -> Result<(), Box<Diagnostic>> {
    if !allowance.is_used_up() {
        return Ok(());
    }
    let at = program.code.positions.last().copied().unwrap_or(Position::START);
    Err(super::Site(program.source.clone(), at).error(allowance.refusal()).into())
}

/// Tells each `try` block which one is around it. They are in the order in which they end.
fn nest(catches: &mut [Catch]) {
    let mut outermost = Vec::<usize>::new();
    for index in 0..catches.len() {
        while let Some(inner) = outermost.pop_if(|inner| catches[*inner].covers.start >= catches[index].covers.start) {
            catches[inner].outer = Some(index as u32);
        }
        outermost.push(index);
    }
}

/// Adds an entry to one of the program's tables, and gives its index.
fn add<T>(table: &mut Vec<T>, entry: T) -> u32 {
    table.push(entry);
    table.len() as u32 - 1
}

impl Compiler<'_> {
    fn function(mut self) -> Option<(program::Function, Option<Chart>)> {
        let (function, entry, first_temporary) = (self.function, self.here(), self.next_temporary);
        let (cases, methods) = (self.program.code.cases.len(), self.program.code.methods.len());
        (0..function.params).for_each(|param| self.open_variable(param, true));
        self.block(&function.body, Destination::Return, function.position);
        self.close_variables(0, Destination::Return, function.position);
        if self.registers >= usize::from(NOWHERE) || self.allowance.is_used_up() {
            return None;
        }
        nest(&mut self.catches);

        let (code, labels) = (&mut self.program.code, &self.labels);
        let land = |target: &mut u32| *target = labels[*target as usize];
        code.ops[entry as usize..].iter_mut().filter_map(Op::target_mut).for_each(land);
        code.methods[methods..].iter_mut().filter_map(|it| it.chain_end.as_mut()).for_each(|(_, end)| land(end));
        for cases in &mut code.cases[cases..] {
            cases.ints.iter_mut().for_each(|(_, target)| land(target));
            cases.others.iter_mut().for_each(|(_, target)| land(target));
            for target in cases.texts.edit(0) {
                *target = Value::Int(labels[target.as_int().unwrap_or(0) as usize].into());
            }
        }
        let compiled = program::Function {
            name: function.name.clone(),
            position: function.position,
            is_public: function.is_public,
            this_type: function.this_type.clone(),
            this_use: function.this_use,
            entry,
            steps: self.steps_since(0),
            params: function.params as u16,
            first_temporary: first_temporary as Register,
            registers: self.registers as u16,
            captures: function.captures.as_slice().into(),
            variables: self.closed.into(),
            catches: self.catches.into(),
        };
        Some((compiled, self.charting.map(Charting::finish)))
    }

    /// Pays for a look at an expression, and says whether the compiler may go on.
    fn may_go_on(&mut self) -> bool {
        self.allowance.spend(STEPS_A_NODE, 0);
        !self.allowance.is_used_up()
    }

    fn here(&self) -> u32 {
        self.program.code.ops.len() as u32
    }

    fn emit(&mut self, op: Op, at: Position) {
        let (length, bytes) = (1 + self.program.code.length_of(op), self.program.code.bytes_of(op));
        self.length += length;
        self.allowance.spend(length * STEPS_A_NODE + bytes / 16, bytes);
        self.program.code.ops.push(op);
        self.program.code.positions.push(at.or_else(self.function.position));
    }

    /// The next instruction carries out `node`, which is a call or a link.
    fn chart_call<T>(&mut self, node: &T) {
        let pc = self.here();
        if let Some(charting) = &mut self.charting {
            charting.note_call(pc, node);
        }
    }

    fn chart_temporary(&mut self, register: Register, held: Held) {
        let pc = self.here();
        if let Some(charting) = &mut self.charting {
            charting.note_held(pc, register, held);
        }
    }

    fn label(&mut self) -> Label {
        Label(add(&mut self.labels, 0))
    }

    fn land(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.here();
    }

    fn jump(&mut self, label: Label, at: Position) {
        self.emit(Op::Jump { target: label.0 }, at);
    }

    /// What the instructions count as that have been added since the function had this length.
    fn steps_since(&self, length: usize) -> u16 {
        u16::try_from(1 + (self.length - length) / OPS_A_STEP).unwrap_or(u16::MAX)
    }

    /// The first of `count` new temporaries. A function that runs out is refused at its end.
    fn temporaries(&mut self, count: usize) -> Register {
        let first = self.next_temporary;
        self.next_temporary += count;
        self.registers = self.registers.max(self.next_temporary);
        if self.registers >= usize::from(NOWHERE) {
            return 0;
        }
        if self.charting.is_some() {
            (first..first + count).for_each(|register| self.chart_temporary(register as Register, Held::Unknown));
        }
        first as Register
    }

    fn temporary(&mut self) -> Register {
        self.temporaries(1)
    }

    /// Its value, if that is known here.
    fn known<'e>(&'e self, expression: &'e Expr) -> Option<&'e Value> {
        match &expression.kind {
            Kind::Variable(Name::Constant(slot, _)) => self.constants.get(*slot as usize)?.as_ref(),
            _ => expression.literal(),
        }
    }

    /// The register of a variable that instructions can use directly, since no closure captures it.
    fn plain_register(&self, variable: VariableId) -> Option<Register> {
        let variable = &self.function.variables[variable];
        (!variable.is_captured).then_some(variable.register)
    }

    fn open_variable(&mut self, variable: VariableId, may_hold_collection: bool) {
        self.may_hold_collection[variable] = may_hold_collection;
        self.open.push((variable, self.here()));
    }

    /// Ends all but the first `keep` of the variables in scope. One that lingered in its register
    /// would count as a second holder of its array, and the next write to that would copy it.
    fn close_variables(&mut self, keep: usize, destination: Destination, at: Position) {
        let (end, mut lingering) = (self.here(), None);
        for (id, start) in self.open.drain(keep..) {
            let tree::Variable { name, register, is_constant, is_captured } = &self.function.variables[id];
            let (name, register, is_constant) = (name.clone(), *register, *is_constant);
            self.allowance.spend(0, size_of::<program::Variable>());
            self.closed.push(program::Variable { name, register, is_constant, scope: start..end });
            if *is_captured || self.may_hold_collection[id] {
                let (first, last) = lingering.unwrap_or((register, register));
                lingering = Some((first.min(register), last.max(register)));
            }
        }
        if let Some((first, last)) = lingering.filter(|_| destination != Destination::Return) {
            self.emit(Op::Clear { first, count: last - first + 1 }, at);
        }
    }

    fn block(&mut self, statements: &[Expr], destination: Destination, at: Position) {
        let Some((last, before)) = statements.split_last() else { return self.unit(destination, at) };
        let outer = self.open.len();
        before.iter().for_each(|statement| self.statement(statement, Destination::Nowhere));
        self.statement(last, destination);
        self.close_variables(outer, destination, last.at);
    }

    /// Notes where it starts, for a debugger.
    fn statement(&mut self, statement: &Expr, destination: Destination) {
        let pc = self.here();
        self.expression(statement, destination);
        let at = match &statement.kind {
            Kind::Block(_) | Kind::Count(_) | Kind::Settle => return,
            Kind::Chain(chain) => chain.root.at,
            _ => statement.at,
        };
        if let Some(line) = at.line().filter(|_| self.here() > pc) {
            self.program.statements.push(super::watch::Statement { pc, line: line as u16 });
        }
    }

    fn unit(&mut self, destination: Destination, at: Position) {
        match destination {
            Destination::Nowhere => {}
            Destination::Register(to) => self.emit(Op::Unit { to }, at),
            Destination::Return => self.emit(Op::Return { from: NOWHERE }, at),
        }
    }
}

/// `false` if the value certainly is no array or map.
fn may_be_collection(expression: &Expr) -> bool {
    use super::op::Operator::Add;

    match &expression.kind {
        Kind::Literal(value) => value.depth() > 0,
        Kind::Binary(Add, operands) => operands.iter().all(may_be_collection),
        Kind::Text(_) | Kind::Unary(..) | Kind::Binary(..) | Kind::And(_) | Kind::Or(_) => false,
        _ => true,
    }
}
