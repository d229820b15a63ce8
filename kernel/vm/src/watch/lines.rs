//! The instructions at which a debugger can stop.

use std::ops::RangeInclusive;
use std::sync::Arc;

use foldhash::HashSet;
use rekindle_sorted::Order;

use super::Sight;
use crate::op::Op;
use crate::program::TOP_LEVEL;
use crate::source::SourceFile;
use crate::{Engine, File, Flavour, Program};

/// As the compiler notes it.
pub struct Statement {
    /// Its first instruction.
    pub pc: u32,
    pub line: u16,
}

/// One stop for each line of each function: its first statement there. Top levels have none, since
/// those of packs run on other threads, while they load.
#[derive(Default)]
pub struct Lines {
    /// By instruction: the lines that a stop there stands for. It also takes the empty ones before it.
    stops: Vec<Option<(u16, u16)>>,
    /// By instruction: it goes round a loop.
    turns: Vec<bool>,
}

impl Lines {
    fn of(program: &Program) -> Self {
        let function_at = |pc: u32| program.functions.partition_point(|function| function.entry <= pc) - 1;
        let mut statements =
            Vec::from_iter(program.statements.iter().filter(|it| function_at(it.pc) != TOP_LEVEL as usize));
        // Of statements that start together, as a `loop` and its first do, the innermost is noted first.
        statements.order_by_key(|statement| statement.pc);
        statements.dedup_by_key(|statement| statement.pc);
        let mut with_code = Vec::from_iter(statements.iter().map(|statement| statement.line));
        with_code.order();

        let (mut stops, mut seen) = (vec![None; program.code.ops.len()], HashSet::default());
        for Statement { pc, line } in statements {
            let function = function_at(*pc);
            if seen.insert((function, *line)) {
                let above = with_code[..with_code.partition_point(|other| other < line)].last();
                let head = program.functions[function].position.line().unwrap_or(1) as u16;
                stops[*pc as usize] = Some((above.map_or(1, |above| above + 1).max(head).min(*line), *line));
            }
        }
        let is_turn =
            |(op, pc)| matches!(op, &Op::Loop { .. } | &Op::Next { .. }) && function_at(pc) != TOP_LEVEL as usize;
        Self { stops, turns: program.code.ops.iter().zip(0..).map(is_turn).collect() }
    }

    /// What is to be told before an instruction runs.
    #[inline]
    pub fn sight_at<'a>(&self, file: &'a File, pc: usize) -> Option<Sight<'a>> {
        self.at(pc).map(|lines| Sight::Line { file, lines }).or(self.turns[pc].then_some(Sight::Turn))
    }

    #[inline]
    fn at(&self, pc: usize) -> Option<RangeInclusive<usize>> {
        self.stops[pc].map(|(first, last)| first.into()..=last.into())
    }
}

impl Program {
    pub(crate) fn stop_lines(&self) -> &Lines {
        self.stop_lines.get_or_init(|| Lines::of(self))
    }
}

/// Where a breakpoint on `line` would stop, or why it would not.
pub fn stop_line(engine: &Engine, source: &Arc<SourceFile>, line: usize) -> Result<usize, String> {
    let program = engine.compile(source, Flavour::Pack, &mut engine.allowance()).map_err(|problem| problem.message)?;
    let mut stops = (0..program.code.ops.len()).filter_map(|pc| program.stop_lines().at(pc));
    let found = stops.find(|lines| lines.contains(&line)).map(|lines| *lines.end());
    found.ok_or_else(|| "no function or closure has a statement here; a file's top level cannot be stopped in".into())
}
