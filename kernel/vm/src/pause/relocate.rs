//! Moves a paused task into the code that is loaded now, or says why that would take a guess.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;

use super::align::align;
use super::inline::{Inlined, Open, plain_call};
use super::meaning::changed_meanings;
use super::moves::check_moves;
use super::outline::calls_in;
use super::start::{Start, is_first_turn};
use super::stop::{Holding, Sort};
use super::way::Blocks;
use super::{Outline, Paused, Stop};
use crate::diagnostic::Place;
use crate::op::Op;
use crate::{Engine, Environment, File, Site, Value};

/// Of the new functions in which a wait is looked for.
const MOST_EXTRACTED: usize = 32;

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

/// The variables that have another meaning now, each with the index of its call.
type Redefined = Vec<(usize, String)>;

pub struct Relocator<'a> {
    environment: &'a dyn Environment,
    find_file: &'a dyn Fn(&str) -> FileSearch,
    /// Thousands of tasks may wait at one place. By both outlines, the statement and the call.
    alignments: HashMap<(u64, u64, usize, usize), Result<usize, &'static str>>,
    /// Likewise, by where all of its calls were, and are.
    moves: HashMap<[Vec<Spot>; 2], Result<Redefined, String>>,
}

/// An open call, or its share of one, with where that is now.
type Found = (Open, Arc<Stop>, Target);

/// A function of the loaded code.
#[derive(Clone)]
struct Target {
    file: Arc<File>,
    function: u32,
}

impl Target {
    /// The script's function that this instruction calls, unless it is a method.
    fn called_at(&self, pc: u32) -> Option<Self> {
        match self.file.program.code.ops[pc as usize] {
            Op::Call { function, .. } => Some(Self { file: self.file.clone(), function }),
            Op::CallImported { count, route, .. } => {
                let route = &self.file.program.code.routes[route as usize];
                let file = self.file.follow(route).ok()?;
                Some(Self { function: file.program.find_public(&route.name, count.into()).ok()?, file: file.clone() })
            }
            _ => None,
        }
    }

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
        let mut values = old.values.iter().cloned();
        let open =
            |stop: &Arc<Stop>| Open { stop: stop.clone(), values: values.by_ref().take(stop.holdings.len()).collect() };
        let mut left = VecDeque::from_iter(old.stops.iter().map(open));
        let mut target = self.find_by_name(&old.stops[0])?;
        while let Some(call) = left.pop_front() {
            let mut is_rerouted = false;
            for (mut was, is, function) in self.find_stops(call, &mut left, target.clone())? {
                if let Some(caller) = new.stops.last() {
                    was = was.with_new_parameters(self.environment.engine(), caller, &is);
                }
                let values = carry_over(self.environment.engine(), &was.stop, &was.values, &is);
                new.values.extend(values.map_err(|why| function.lost(why))?);
                is_rerouted = callee_of(&was.stop) != callee_of(&is);
                new.stops.push(is);
                target = function;
            }
            let is = &new.stops[new.stops.len() - 1];
            match left.front() {
                Some(callee) => target = self.find_callee(&target, is, &callee.stop, is_rerouted)?,
                None if is.is_native() && !is_rerouted => {}
                None => return Err(target.lost("what it waits in is now a function of a script's")),
            }
        }
        let is_as_before =
            |(was, is): (&Arc<Stop>, &Arc<Stop>)| spot(was) == spot(is) && was.file == is.file && was.line == is.line;
        let is_edited = !old.stops.iter().zip(&new.stops).all(is_as_before);
        if is_edited {
            self.check_the_rest(old, &new).map_err(|why| Fate::Lost(why, new.place()))?;
        }
        Ok(Fate::GoesOn(new, is_edited))
    }

    /// Whether the task would do what is meant from its new place on.
    fn check_the_rest(&mut self, old: &Paused, new: &Paused) -> Result<(), String> {
        let [was, is] = [old, new].map(|paused| Vec::from_iter(paused.stops.iter().map(Arc::as_ref)));
        let spots = [&was, &is].map(|stops| stops.iter().map(|stop| spot(stop)).collect());
        let check = || check_moves(self.environment, &was, &is).map(|()| changed_meanings(&was, &is));
        for (index, name) in self.moves.entry(spots).or_insert_with(check).as_ref()? {
            let is_migrated = was.iter().flat_map(|stop| &stop.holdings).any(|it| it.is_migrated && it.name == *name);
            if !is_migrated && is[*index].holdings.iter().any(|it| it.name == *name && is[*index].needs(it)) {
                return Err(format!(
                    "in `{}`, the variable `{name}` is now both made and used in another way, so its old value may not fit",
                    is[*index].function
                ));
            }
        }
        Ok(())
    }

    /// Where an open call is now: at one stop, or at two if its wait has been extracted. If the function that it
    /// calls has been inlined, that call is taken from `inner` and goes with it.
    fn find_stops(&mut self, call: Open, inner: &mut VecDeque<Open>, target: Target) -> Result<Vec<Found>, Fate> {
        let lost = match self.find_stop(&call.stop, &target) {
            Ok(is) => return Ok(vec![(call, is, target)]),
            Err(lost) => lost,
        };
        if let Some(found) = inner.front().and_then(|callee| self.find_inlined(&call, callee, &target)) {
            inner.pop_front();
            return Ok(vec![found]);
        }
        self.find_extracted(&call, &target).map(Vec::from).ok_or(lost)
    }

    fn find_stop(&mut self, was: &Stop, target: &Target) -> Result<Arc<Stop>, Fate> {
        let cannot_wait = || target.lost("the place where it waits is now in the middle of an expression");
        let outline = self.outline_of(target).ok_or_else(cannot_wait)?;
        let statement = self.align(was, &outline).map_err(|why| target.lost(why))?;
        self.stop_at(target, statement, was.call).ok_or_else(cannot_wait)
    }

    fn find_inlined(&mut self, caller: &Open, callee: &Open, target: &Target) -> Option<Found> {
        let (was, outline) = (&caller.stop, self.outline_of(target)?);
        let name = plain_call(was.outline.statement(was.statement)).filter(|_| was.call == 0)?;
        if count_calls(&outline, name) >= count_calls(&was.outline, name) {
            return None;
        }
        let joined = Inlined::new(&was.outline, was.statement, &callee.stop.outline)?.join(caller, callee);
        let is = self.find_stop(&joined.stop, target).ok()?;
        Some((joined, is, target.clone()))
    }

    /// Looks in the functions that were not called before, of which just one has to have the place.
    fn find_extracted(&mut self, call: &Open, target: &Target) -> Option<[Found; 2]> {
        let outline = self.outline_of(target)?;
        let is_new = |line: &usize| {
            plain_call(outline.statement(*line)).is_some_and(|it| count_calls(&call.stop.outline, it) == 0)
        };
        let callee_at = |line: usize| {
            let pc = target.file.program.chart(self.environment.engine(), target.function)?.instruction_of(line, 0)?;
            Some((line, target.called_at(pc)?))
        };
        let callees = Vec::from_iter((1..outline.lines.len()).filter(is_new).filter_map(callee_at));
        if callees.len() > MOST_EXTRACTED {
            return None;
        }
        let mut found = callees.into_iter().filter_map(|(line, callee)| {
            let inlined = Inlined::new(&outline, line, &*self.outline_of(&callee)?)?;
            let statement = self.align(&call.stop, &inlined.outline).ok().filter(|it| inlined.body.contains(it))?;
            let (outer, inner) =
                (self.stop_at(target, line, 0)?, self.stop_at(&callee, statement + 1 - line, call.stop.call)?);
            let [outer_part, inner_part] = inlined.divide(call, &outer);
            Some([(outer_part, outer, target.clone()), (inner_part, inner, callee)])
        });
        found.next().filter(|_| found.next().is_none())
    }

    fn align(&mut self, was: &Stop, new: &Outline) -> Result<usize, &'static str> {
        let alignment = self.alignments.entry((was.outline.hash, new.hash, was.statement, was.call));
        *alignment.or_insert_with(|| align((&was.outline, was.statement, was.call), new))
    }

    fn outline_of(&self, target: &Target) -> Option<Arc<Outline>> {
        Some(target.file.program.chart(self.environment.engine(), target.function)?.outline.clone())
    }

    fn stop_at(&self, target: &Target, statement: usize, call: usize) -> Option<Arc<Stop>> {
        let chart = target.file.program.chart(self.environment.engine(), target.function)?;
        Stop::at(self.environment, &target.file, target.function, chart.instruction_of(statement, call)?)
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

    /// The function that the call at `stop` leads to now. It was `callee`'s, and `is_rerouted` if by another module's name.
    fn find_callee(&self, caller: &Target, stop: &Stop, callee: &Stop, is_rerouted: bool) -> Result<Target, Fate> {
        let pc = stop.code.as_ref().map_or(0, |code| code.pc);
        let gone = || caller.lost(format!("the function `{}` that it waits in is gone", callee.function));
        match (caller.called_at(pc), caller.file.program.code.ops[pc as usize]) {
            // A namesake in another file is only the same function if it has moved there unchanged.
            (Some(target), _) if is_rerouted && self.environment.name_of(&target.file) != callee.file => {
                self.outline_of(&target).filter(|it| it.hash == callee.outline.hash).map(|_| target).ok_or_else(gone)
            }
            (Some(target), _) => Ok(target),
            (_, Op::CallImported { .. }) if matches!((self.find_file)(&callee.file), FileSearch::PackIsAbsent) => {
                Err(Fate::WaitsForAPack)
            }
            (_, Op::Method { .. }) => self.find_by_name(callee),
            _ => Err(gone()),
        }
    }
}

/// The function that a stop's call names, with any `module::`.
fn callee_of(stop: &Stop) -> Option<&str> {
    calls_in(stop.outline.statement(stop.statement)).get(stop.call).map(|call| call.callee)
}

fn count_calls(outline: &Outline, callee: &str) -> usize {
    outline.statements().skip(1).flat_map(calls_in).filter(|call| call.callee == callee).count()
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
