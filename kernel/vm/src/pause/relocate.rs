//! Moves a paused task into the code that is loaded now, or says why that would take a guess.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use super::align::{Found, align};
use super::outline::calls_in;
use super::stop::{Holding, Sort};
use super::{Paused, Stop};
use crate::diagnostic::Place;
use crate::op::Op;
use crate::{Environment, File, Site, Value};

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

type Alignment = Rc<Result<Found, &'static str>>;

pub struct Relocator<'a> {
    environment: &'a dyn Environment,
    find_file: &'a dyn Fn(&str) -> FileSearch,
    /// Thousands of tasks may wait at one place. By both outlines, the statement and the call.
    alignments: HashMap<(u64, u64, usize, usize), Alignment>,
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
        Self { environment, find_file, alignments: HashMap::default() }
    }

    pub fn relocate(&mut self, old: &Paused) -> Fate {
        self.try_to_relocate(old).unwrap_or_else(|fate| fate)
    }

    fn try_to_relocate(&mut self, old: &Paused) -> Result<Fate, Fate> {
        let mut new = Paused { stops: Default::default(), values: Vec::new(), shared: Vec::new() };
        let (mut values, mut alignments, mut is_edited) = (&old.values[..], Vec::new(), false);
        let mut target = self.find_by_name(&old.stops[0])?;
        for (index, was) in old.stops.iter().enumerate() {
            let callee = old.stops.get(index + 1);
            let (is, alignment) = self.find_stop(was, &target, callee.is_none())?;
            let (own, rest) = values.split_at(was.holdings.len());
            new.values.extend(carry_over(was, own, &is).map_err(|why| target.lost(why))?);
            alignments.push(alignment);
            is_edited |= was.outline.hash != is.outline.hash || was.file != is.file || was.line != is.line;
            match callee {
                Some(callee) => target = self.find_callee(&target, &is, callee)?,
                None if is.is_native() => {}
                None => return Err(target.lost("what it waits in is now a function of a script's")),
            }
            new.stops.push(is);
            values = rest;
        }
        let found = || alignments.iter().filter_map(|alignment| alignment.as_ref().as_ref().ok());
        let is_ahead = |line: &&String| found().any(|found| found.put_ahead.contains(line));
        match found().flat_map(|found| &found.taken_from_before).find(is_ahead) {
            Some(line) => {
                Err(target.lost(format!("it would run `{line}` again, which has moved from another function")))
            }
            None => Ok(Fate::GoesOn(new, is_edited)),
        }
    }

    fn find_stop(&mut self, was: &Stop, target: &Target, is_the_wait: bool) -> Result<(Arc<Stop>, Alignment), Fate> {
        let cannot_wait = || target.lost("the place where it waits is now in the middle of an expression");
        let chart = target.file.program.chart(self.environment.engine(), target.function).ok_or_else(cannot_wait)?;
        let alignment = self
            .alignments
            .entry((was.outline.hash, chart.outline.hash, was.statement, was.call))
            .or_insert_with(|| Rc::new(align((&was.outline, was.statement, was.call), &chart.outline, is_the_wait)));
        let found = alignment.as_ref().as_ref().map_err(|why| target.lost(why))?;
        let pc = chart.instruction_of(found.statement, was.call).ok_or_else(cannot_wait)?;
        Ok((Stop::at(self.environment, &target.file, target.function, pc).ok_or_else(cannot_wait)?, alignment.clone()))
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

/// The values for the holdings of `is`, from those of `was`.
fn carry_over(was: &Stop, values: &[Option<Value>], is: &Stop) -> Result<Vec<Option<Value>>, String> {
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
