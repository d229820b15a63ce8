//! A call at which a function waits, and the values that it holds meanwhile.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock, Weak};

use rekindle_sorted::Order;
use rhai::ImmutableString;

use super::called::functions_called_by;
use super::liveness::is_needed_after;
use super::outline::{calls_in, split_outside};
use super::start::{Start, Write};
use super::{CallSite, Held, Outline};
use crate::op::{Op, Register};
use crate::{Engine, Environment, File, Value};

/// The names of the pending values that are no expression's.
pub const LOOP: &str = "for";
const TURNS: &str = "for: turns";
pub const CAUGHT: &str = "catch";
pub const RECEIVER: &str = "method: this";

/// What a call counts as against a store's limit, and each of its holdings, besides their names and values.
const CALL_BYTES: usize = 64;
const HOLDING_BYTES: usize = 16;

/// All tasks that wait at one call share this.
pub struct Stop {
    /// As `pack:file`.
    pub file: String,
    pub function: ImmutableString,
    pub outline: Arc<Outline>,
    /// The functions that it calls, as `called` lists them.
    pub called: Arc<Outline>,
    /// The line in the outline, and the number of the call within it.
    pub statement: usize,
    pub call: usize,
    /// In the file, for people.
    pub line: usize,
    /// The variables, outermost first, and then what is pending.
    pub holdings: Vec<Holding>,
    /// `None` for one that has been read from a save.
    pub code: Option<Code>,
}

/// A variable or an intermediate result that a call holds while it waits.
pub struct Holding {
    /// A variable that an inner one hides has a `'` for each of those.
    pub name: String,
    pub sort: Sort,
    pub register: Register,
    /// A migration has just given it this value, for the new code.
    pub is_migrated: bool,
    /// A migration has just added it to every call, since only the new code knows which one needs it.
    pub is_offered: bool,
    is_needed: OnceLock<bool>,
    start: OnceLock<Option<Start>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Variable,
    /// A part of the statement that has been worked out before the call.
    Pending,
    /// Where a `for` has got to, which takes three registers.
    Loop,
}

/// Where a stop is in one run of a file.
pub struct Code {
    /// Weak, so that no task keeps old code alive.
    pub file: Weak<File>,
    pub function: u32,
    pub pc: u32,
    /// Pending values that the code itself has, so that an edit to one counts.
    pub literals: Vec<(Register, Value)>,
}

impl Holding {
    /// One that is tied to no code.
    pub fn saved(name: String, sort: Sort) -> Self {
        let (is_needed, start) = Default::default();
        Self { name, sort, register: 0, is_migrated: false, is_offered: false, is_needed, start }
    }

    pub(super) fn untied(&self) -> Self {
        Self::saved(self.name.clone(), self.sort)
    }

    fn needed(name: &str, sort: Sort, register: Register) -> Self {
        Self { register, is_needed: true.into(), ..Self::saved(name.into(), sort) }
    }

    /// As the script spells it.
    pub fn bare_name(&self) -> &str {
        if self.sort == Sort::Variable { self.name.trim_end_matches('\'') } else { &self.name }
    }
}

impl Stop {
    /// `None` if a task cannot wait at this instruction.
    #[inline]
    pub fn at(environment: &dyn Environment, file: &Arc<File>, function: u32, pc: u32) -> Option<Arc<Self>> {
        if let Some((_, known)) = file.stops.lock().iter().find(|(known, _)| *known == pc) {
            return Some(known.clone());
        }
        let stop = Arc::new(Self::new(environment, file, function, pc)?);
        file.stops.lock().push((pc, stop.clone()));
        Some(stop)
    }

    #[cold]
    fn new(environment: &dyn Environment, file: &Arc<File>, index: u32, pc: u32) -> Option<Self> {
        let program = &file.program;
        let (function, chart) = (program.function(index), program.chart(environment.engine(), index)?);
        let ((statement, call), site) = (chart.place_of(pc)?, CallSite::at(program, pc)?);

        let mut variables = Vec::from_iter(function.variables.iter().filter(|it| it.scope.contains(&pc)));
        variables.order_by_key(|variable| Reverse(variable.register));
        let mut holdings = Vec::new();
        // For each name: where the scopes of its variables end, innermost first.
        let mut ends = foldhash::HashMap::<&str, Vec<u32>>::default();
        for variable in variables {
            let hiding = ends.entry(&variable.name).or_default();
            // After a second `let` in the same block, the first is never seen again.
            if hiding.last().is_none_or(|end| *end < variable.scope.end) {
                let name = variable.name.to_string() + "'".repeat(hiding.len()).as_str();
                holdings.push(Holding { register: variable.register, ..Holding::saved(name, Sort::Variable) });
                hiding.push(variable.scope.end);
            }
        }
        holdings.reverse();

        let (mut literals, mut register) = (Vec::new(), function.first_temporary);
        while register < site.first {
            if is_needed_after(program, function, pc, register) {
                match chart.held(pc, register) {
                    Held::Unknown => return None,
                    Held::Literal(value) => literals.push((register, value.clone())),
                    Held::Result(text) => holdings.push(Holding::needed(text, Sort::Pending, register)),
                    Held::Turns => holdings.push(Holding::needed(TURNS, Sort::Pending, register)),
                    Held::Caught => holdings.push(Holding::needed(CAUGHT, Sort::Pending, register)),
                    Held::Loop => {
                        holdings.push(Holding::needed(LOOP, Sort::Loop, register));
                        register += 2;
                    }
                }
            }
            register += 1;
        }
        if site.holds_receiver() {
            holdings.push(Holding::needed(RECEIVER, Sort::Pending, site.first - 1));
        }
        let is_here = |stop: &&Arc<Self>| stop.code.as_ref().is_some_and(|code| code.function == index);
        let called = file.stops.lock().iter().map(|(_, stop)| stop).find(is_here).map(|stop| stop.called.clone());
        Some(Self {
            called: called.unwrap_or_else(|| functions_called_by(environment.engine(), file, index).into()),
            file: environment.name_of(file),
            function: function.name.clone(),
            outline: chart.outline.clone(),
            statement,
            call,
            line: program.code.positions[pc as usize].line().unwrap_or(1),
            holdings,
            code: Some(Code { file: Arc::downgrade(file), function: index, pc, literals }),
        })
    }

    /// The same place with other holdings, and tied to no code.
    pub(super) fn with(&self, holdings: Vec<Holding>) -> Self {
        let (file, function) = (self.file.clone(), self.function.clone());
        Self {
            file,
            function,
            outline: self.outline.clone(),
            called: self.called.clone(),
            holdings,
            code: None,
            ..*self
        }
    }

    /// A save repeats its names for each task.
    #[inline]
    pub(super) fn size(&self) -> usize {
        let holdings = self.holdings.iter().map(|holding| HOLDING_BYTES + holding.name.len());
        CALL_BYTES + self.file.len() + self.function.len() + holdings.sum::<usize>()
    }

    /// Its file, while that is loaded.
    #[inline]
    pub fn live_file(&self) -> Option<(Arc<File>, &Code)> {
        let code = self.code.as_ref()?;
        Some((code.file.upgrade().filter(|file| !file.owner.is_retired())?, code))
    }

    /// Whether the code may read a holding's value after this call.
    pub fn needs(&self, holding: &Holding) -> bool {
        let Some((file, code)) = self.live_file() else { return true };
        let function = file.program.function(code.function);
        *holding.is_needed.get_or_init(|| is_needed_after(&file.program, function, code.pc, holding.register))
    }

    /// What a variable holds here, if the code alone says so.
    pub(super) fn start_of<'a>(&self, engine: &Engine, holding: &'a Holding) -> Option<&'a Start> {
        let (file, code) = self.live_file().filter(|_| holding.sort == Sort::Variable)?;
        let chart = file.program.chart(engine, code.function)?;
        let find = || Start::of((engine, &file), (&chart.outline, &chart.writes), self.statement, holding.register);
        holding.start.get_or_init(find).as_ref()
    }

    /// Whether any statement of its function could give a variable a value.
    pub(super) fn may_write(&self, engine: &Engine, holding: &Holding) -> bool {
        let Some((file, code)) = self.live_file() else { return true };
        let writes_it = |(_, write): &(usize, Write)| match write {
            Write::Declares(register, _) | Write::Changes(register) | Write::Method(register, ..) => {
                *register == holding.register
            }
            Write::ChangesAny => true,
        };
        file.program.chart(engine, code.function).is_none_or(|chart| chart.writes.iter().any(writes_it))
    }

    /// Those of its call, as they are written.
    pub(super) fn arguments(&self) -> impl Iterator<Item = &str> {
        let statement = self.outline.statement(self.statement);
        let list = calls_in(statement).get(self.call).map_or("", |call| &statement[call.arguments.clone()]);
        split_outside(list, ',').into_iter().map(str::trim_start)
    }

    /// Whether the call is to a function of the kernel's, as the innermost of a task's has to be.
    pub fn is_native(&self) -> bool {
        let is_native =
            |(file, code): (Arc<File>, &Code)| matches!(file.program.code.ops[code.pc as usize], Op::CallNative { .. });
        self.live_file().is_some_and(is_native)
    }
}
