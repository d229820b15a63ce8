//! The variables that are in scope, and what a closure has to capture to see them.

use foldhash::HashMap;
use rhai::{ImmutableString, Position};

use super::Resolver;
use super::tree::{Expr, Kind, Name, Variable, VariableId};
use crate::diagnostic::with_help;
use crate::op::Register;
use crate::program::{Capture, CaptureSource, ThisUse};

/// Variables in scope at once. The rest of a call's registers are left for temporaries.
const MOST_VARIABLES: usize = 50_000;

/// One function, while it is being resolved.
#[derive(Default)]
pub(super) struct Scope {
    pub sort: Sort,
    pub params: usize,
    pub variables: Vec<Variable>,
    pub captures: Vec<Capture>,
    /// The index of each capture, by that in `bindings` of what it stands for.
    captured_bindings: HashMap<usize, u16>,
    pub this_use: ThisUse,
    /// How many `bindings` are outside it.
    outer_bindings: usize,
    registers_in_use: usize,
    /// The `try` blocks and loops around the present statement.
    pub tries: usize,
    pub loops: usize,
    /// Counts the uses of variables, in the order of the text.
    moment: usize,
    /// By variable.
    uses: Vec<Uses>,
    /// The moment after the last `f!()`, which may read and write any of them.
    last_lent: usize,
    /// The first name in a closure that means nothing.
    pub unknown: Option<(ImmutableString, Position)>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Sort {
    TopLevel,
    #[default]
    Function,
    Closure,
}

/// The moments after a variable's last uses.
#[derive(Clone, Copy, Default)]
struct Uses {
    read_before_last: usize,
    last_read: usize,
    /// An assignment to it, or a method that may change it.
    last_write: usize,
}

pub(super) struct Binding {
    name: ImmutableString,
    /// The index in `scopes` of the function that declares it.
    level: usize,
    meaning: Meaning,
    /// The index of the binding that it hides.
    hides: Option<usize>,
}

#[derive(Clone, Copy)]
enum Meaning {
    Variable(VariableId),
    Constant(u32),
}

/// How things stood when a block began.
#[derive(Clone, Copy)]
pub(super) struct BlockStart {
    bindings: usize,
    registers_in_use: usize,
}

impl Scope {
    pub fn top_level() -> Self {
        Self { sort: Sort::TopLevel, ..Self::default() }
    }

    pub fn function() -> Self {
        Self::default()
    }

    pub fn closure() -> Self {
        Self { sort: Sort::Closure, ..Self::default() }
    }

    fn next_moment(&mut self) -> usize {
        self.moment += 1;
        self.moment
    }

    pub fn after(self, outer_bindings: usize, params: usize) -> Self {
        Self { outer_bindings, params, ..self }
    }
}

impl Resolver<'_> {
    pub(super) fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("statements are only resolved inside a function")
    }

    pub(super) fn leave_function(&mut self) -> Scope {
        let scope = self.scopes.pop().unwrap_or_default();
        self.unbind(scope.outer_bindings);
        if let Some(outer) = self.scopes.last_mut() {
            outer.unknown = outer.unknown.take().or_else(|| scope.unknown.clone());
        }
        scope
    }

    pub(super) fn enter_block(&mut self) -> BlockStart {
        BlockStart { bindings: self.bindings.len(), registers_in_use: self.scope().registers_in_use }
    }

    pub(super) fn leave_block(&mut self, start: BlockStart) {
        self.unbind(start.bindings);
        self.scope().registers_in_use = start.registers_in_use;
    }

    fn unbind(&mut self, keep: usize) {
        for binding in self.bindings.drain(keep..).rev() {
            match binding.hides {
                Some(hidden) => self.innermost.insert(binding.name, hidden),
                None => self.innermost.remove(&binding.name),
            };
        }
    }

    /// Gives a variable its register. That comes before its value is resolved, and its name after.
    pub(super) fn reserve(&mut self, name: &ImmutableString, is_constant: bool, at: Position) -> VariableId {
        if self.scope().registers_in_use >= MOST_VARIABLES {
            let message = format!("more than {MOST_VARIABLES} variables are in scope here");
            self.refuse(with_help(message, "keep them in a map, or make them `const`"), at);
        }
        let scope = self.scope();
        let register = scope.registers_in_use.min(MOST_VARIABLES) as Register;
        scope.registers_in_use += 1;
        scope.variables.push(Variable { name: name.clone(), register, is_constant, is_captured: false });
        scope.uses.push(Uses::default());
        scope.variables.len() - 1
    }

    pub(super) fn bind_variable(&mut self, variable: VariableId) {
        let name = self.scope().variables[variable].name.clone();
        self.bind(name, Meaning::Variable(variable));
    }

    pub(super) fn bind_constant(&mut self, name: &ImmutableString, slot: u32) {
        self.bind(name.clone(), Meaning::Constant(slot));
    }

    fn bind(&mut self, name: ImmutableString, meaning: Meaning) {
        let hides = self.innermost.insert(name.clone(), self.bindings.len());
        self.bindings.push(Binding { name, level: self.scopes.len() - 1, meaning, hides });
    }

    /// What a name means by the `let`s, `const`s and parameters above it.
    pub(super) fn look_up(&mut self, name: &ImmutableString) -> Option<Name> {
        let index = *self.innermost.get(name)?;
        let Binding { level, meaning, .. } = self.bindings[index];
        let variable = match meaning {
            Meaning::Constant(slot) => return Some(Name::Constant(slot, name.clone())),
            Meaning::Variable(variable) => variable,
        };
        let now = self.scopes[level].next_moment();
        let uses = &mut self.scopes[level].uses[variable];
        uses.read_before_last = std::mem::replace(&mut uses.last_read, now);
        if level + 1 == self.scopes.len() {
            return Some(Name::Local(variable));
        }
        let variable = &mut self.scopes[level].variables[variable];
        variable.is_captured = true;
        let (is_constant, mut source) = (variable.is_constant, CaptureSource::Register(variable.register));
        let (mut position, mut are_too_many) = (0, false);
        // Each closure on the way captures it too, in order to hand it on.
        for closure in &mut self.scopes[level + 1..] {
            position = *closure.captured_bindings.entry(index).or_insert_with(|| {
                closure.captures.push(Capture { name: name.clone(), is_constant, source });
                (closure.captures.len() - 1) as u16
            });
            are_too_many |= closure.captures.len() > MOST_VARIABLES;
            source = CaptureSource::Capture(position);
        }
        if are_too_many {
            self.refuse(format!("a closure captures more than {MOST_VARIABLES} variables"), Position::NONE);
        }
        Some(Name::Capture(position))
    }

    /// Notes that the variable at the root of a chain may change.
    pub(super) fn note_write(&mut self, root: &Expr) {
        match root.kind {
            Kind::Variable(Name::Local(variable)) => {
                self.scope().uses[variable].last_write = self.scope().next_moment()
            }
            Kind::Variable(Name::This) => self.scope().this_use = ThisUse::MayWrite,
            _ => {}
        }
    }

    pub(super) fn note_lent_scope(&mut self) {
        self.scope().last_lent = self.scope().next_moment();
    }

    /// A moment in the text, for [`protect`](Self::protect) and [`is_used_once`](Self::is_used_once).
    pub(super) fn moment(&mut self) -> usize {
        self.scope().moment
    }

    /// An instruction reads a variable's register when it runs, which is after the operands to its
    /// right have. If those may change it, as in `list + list.pop()`, it is copied beforehand.
    pub(super) fn protect(&mut self, operand: &mut Expr, since: usize) {
        if let Some(variable) = operand.local()
            && self.scope().uses[variable].last_write.max(self.scope().last_lent) > since
        {
            operand.kind = Kind::Snapshot(variable);
        }
    }

    pub(super) fn is_used_once(&mut self, variable: VariableId, since: usize) -> bool {
        let Uses { read_before_last, last_read, .. } = self.scope().uses[variable];
        last_read > since && read_before_last.max(self.scope().last_lent) <= since
    }
}
