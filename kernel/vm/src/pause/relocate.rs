//! Moves a paused task into the code that is loaded now, or says why that would take a guess.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;

use super::align::align;
use super::moves::check_moves;
use super::outline::calls_in;
use super::start::{Start, is_first_turn};
use super::stop::{Holding, Sort};
use super::way::Blocks;
use super::{Paused, Stop};
use crate::diagnostic::Place;
use crate::op::Op;
use crate::{Engine, Environment, File, Site, Value};

/// What a file's name, as `pack:file`, means now.
pub enum FileSearch {
    Found(Arc<File>),
    /// Its pack is not running, and may come back.
    PackIsAbsent,
    Gone,
}

pub enum Fate {
    /// With whether what a save holds of it has changed.
    GoesOn(Paused, bool),
    WaitsForAPack,
    /// Why, and the function in which that was found out.
    Lost(String, Option<Place>),
}

/// What a stop's code was or is, and the place in it.
type Spot = ([u64; 2], usize, usize);

pub struct Relocator<'a> {
    environment: &'a dyn Environment,
    find_file: &'a dyn Fn(&str) -> FileSearch,
    /// Thousands of tasks may wait at one place. By both outlines, the statement and the call.
    alignments: HashMap<(u64, u64, usize, usize), Result<usize, &'static str>>,
    /// Likewise, by where all of its calls were, and are.
    moves: HashMap<Vec<Spot>, Result<(), String>>,
}

/// A function of the loaded code.
struct Target {
    file: Arc<File>,
    function: u32,
}

impl Target {
    fn lost(&self, why: impl std::fmt::Display) -> Fate {
        let (program, function) = (&self.file.program, self.file.program.function(self.function));
        let place = Site(program.source.clone(), function.position).place();
        Fate::Lost(format!("in `{}`, {why}", function.name), Some(place))
    }
}

impl<'a> Relocator<'a> {
    pub fn new(environment: &'a dyn Environment, find_file: &'a dyn Fn(&str) -> FileSearch) -> Self {
        Self { environment, find_file, alignments: HashMap::default(), moves: HashMap::default() }
    }

    pub fn relocate(&mut self, old: &Paused) -> Fate {
        self.try_to_relocate(old).unwrap_or_else(|fate| fate)
    }

    fn try_to_relocate(&mut self, old: &Paused) -> Result<Fate, Fate> {
        let mut new = Paused { stops: Default::default(), values: Default::default(), shared: Vec::new() };
        let (mut values, mut is_edited) = (&old.values[..], false);
        let mut target = self.find_by_name(&old.stops[0])?;
        for (index, was) in old.stops.iter().enumerate() {
            let callee = old.stops.get(index + 1);
            let is = self.find_stop(was, &target)?;
            let (own, rest) = values.split_at(was.holdings.len());
            new.values.extend(carry_over(self.environment.engine(), was, own, &is).map_err(|why| target.lost(why))?);
            is_edited |= spot(was) != spot(&is) || was.file != is.file || was.line != is.line;
            match callee {
                Some(callee) => target = self.find_callee(&target, &is, callee)?,
                None if is.is_native() => {}
                None => return Err(target.lost("what it waits in is now a function of a script's")),
            }
            new.stops.push(is);
            values = rest;
        }
        if is_edited {
            let [was, is] = [old, &new].map(|paused| Vec::from_iter(paused.stops.iter().map(Arc::as_ref)));
            let spots = was.iter().chain(&is).map(|stop| spot(stop)).collect();
            let moved = self.moves.entry(spots).or_insert_with(|| check_moves(self.environment, &was, &is));
            moved.as_ref().map_err(|why| Fate::Lost(why.clone(), new.place()))?;
        }
        Ok(Fate::GoesOn(new, is_edited))
    }

    fn find_stop(&mut self, was: &Stop, target: &Target) -> Result<Arc<Stop>, Fate> {
        let cannot_wait = || target.lost("the place where it waits is now in the middle of an expression");
        let chart = target.file.program.chart(self.environment.engine(), target.function).ok_or_else(cannot_wait)?;
        let alignment = self
            .alignments
            .entry((was.outline.hash, chart.outline.hash, was.statement, was.call))
            .or_insert_with(|| align((&was.outline, was.statement, was.call), &chart.outline));
        let pc = chart.instruction_of(alignment.map_err(|why| target.lost(why))?, was.call).ok_or_else(cannot_wait)?;
        Stop::at(self.environment, &target.file, target.function, pc).ok_or_else(cannot_wait)
    }

    fn find_by_name(&self, stop: &Stop) -> Result<Target, Fate> {
        let file = match (self.find_file)(&stop.file) {
            FileSearch::Found(file) => file,
            FileSearch::PackIsAbsent => return Err(Fate::WaitsForAPack),
            FileSearch::Gone => return Err(Fate::Lost(format!("the file `{}` is no longer run", stop.file), None)),
        };
        let has_same_head = |index: &u32| {
            let chart = file.program.chart(self.environment.engine(), *index);
            chart.is_some_and(|chart| chart.outline.lines[0] == stop.outline.lines[0])
        };
        let function = match file.program.named(&stop.function) {
            [only] => Some(*only),
            overloads => overloads.iter().copied().find(has_same_head),
        };
        let gone = || Fate::Lost(format!("the function `{}` is gone from {}", stop.function, file.path()), None);
        Ok(Target { function: function.ok_or_else(gone)?, file })
    }

    /// The function that the call at `stop` leads to now. It was `callee`'s.
    fn find_callee(&self, caller: &Target, stop: &Stop, callee: &Stop) -> Result<Target, Fate> {
        let (file, pc) = (&caller.file, stop.code.as_ref().map_or(0, |code| code.pc));
        let gone = || caller.lost(format!("the function `{}` that it waits in is gone", callee.function));
        match file.program.code.ops[pc as usize] {
            Op::Call { function, .. } => Ok(Target { file: file.clone(), function }),
            Op::CallImported { count, route, .. } => {
                let route = &file.program.code.routes[route as usize];
                match (file.follow(route), (self.find_file)(&callee.file)) {
                    (Ok(file), _) => {
                        let function = file.program.find_public(&route.name, count.into()).map_err(|_| gone())?;
                        Ok(Target { file: file.clone(), function })
                    }
                    (Err(_), FileSearch::PackIsAbsent) => Err(Fate::WaitsForAPack),
                    (Err(_), _) => Err(gone()),
                }
            }
            Op::Method { .. } => self.find_by_name(callee),
            _ => Err(gone()),
        }
    }
}

fn spot(stop: &Stop) -> Spot {
    ([stop.outline.hash, stop.called.hash], stop.statement, stop.call)
}

/// Whether the loops that would have changed a new variable have had no turn before this one.
fn is_as_it_started(start: &Start, was: &Stop, values: &[Option<Value>]) -> bool {
    if start.changing_loops == 0 {
        return true;
    }
    let loops = Blocks::of(&was.outline).loops_around(was.statement).into_iter().rev();
    let heads = Vec::from_iter(loops.map(|head| was.outline.statement(head)).filter(|head| head.starts_with("for ")));
    let states = was.holdings.iter().zip(values).filter(|(holding, _)| holding.sort == Sort::Loop);
    let states = Vec::from_iter(states.filter_map(|(_, state)| state.as_ref()));
    let mut changing = heads.iter().zip(&states).skip(start.loops_before).take(start.changing_loops);
    heads.len() == states.len() && changing.all(|(head, state)| is_first_turn(head, state))
}

/// The values for the holdings of `is`, from those of `was`.
fn carry_over(engine: &Engine, was: &Stop, values: &[Option<Value>], is: &Stop) -> Result<Vec<Option<Value>>, String> {
    let is_variable = |holding: &&Holding| holding.sort == Sort::Variable;
    let namesakes = |stop: &Stop, name: &str| {
        let hidden = stop.holdings.iter().filter(is_variable).filter(|holding| holding.name.ends_with('\''));
        hidden.filter(|holding| holding.bare_name() == name).count()
    };
    let mut by_name = HashMap::<(bool, &str), VecDeque<&Option<Value>>>::default();
    for (holding, value) in was.holdings.iter().zip(values) {
        by_name.entry((is_variable(&holding), &holding.name)).or_default().push_back(value);
    }
    let mut carried = Vec::with_capacity(is.holdings.len());
    for holding in &is.holdings {
        let value = by_name.get_mut(&(is_variable(&holding), &holding.name)).and_then(VecDeque::pop_front);
        // If a variable hides another now, or no longer does, its name does not say which of them it is.
        let value = value
            .cloned()
            .flatten()
            .filter(|_| namesakes(was, holding.bare_name()) == namesakes(is, holding.bare_name()));
        let value = value.or_else(|| {
            let start = is.start_of(engine, holding).filter(|start| is_as_it_started(start, was, values));
            start.map(|start| start.value.clone())
        });
        if value.is_none() && is.needs(holding) {
            return Err(match holding.sort {
                Sort::Variable => format!("the code now needs the variable `{}`, which it lacks", holding.bare_name()),
                _ => format!("the code now needs `{}` from before the wait, which it lacks", holding.name),
            });
        }
        carried.push(value);
    }
    // What the old code had worked out, the new may work out after the wait.
    let is_left_over = |holding: &&Holding| by_name.get(&(false, &holding.name)).is_some_and(|left| !left.is_empty());
    match was.holdings.iter().filter(is_left_over).find(|holding| !calls_in(&holding.name).is_empty()) {
        Some(holding) => {
            Err(format!("it has called `{}` already, and the code would not use that result", holding.name))
        }
        None => Ok(carried),
    }
}
