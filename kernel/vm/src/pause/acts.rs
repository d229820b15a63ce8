//! Lists all that a task's functions do, each act with whether the task has it behind or ahead.
//!
//! A call to a script's function stands for what that does with those arguments. So the list stays the
//! same when a function is extracted or inlined.

use std::ops::Range;

use super::Outline;
use super::called::{Bodies, Body, module_of, params_of};
use super::outline::{Written, calls_in, is_in_a_name, replace_words, split_outside};
use super::starters::STARTERS;
use super::way::{Blocks, Side};
use crate::Environment;

/// Of the statements that are looked at, since calls within calls multiply.
const MOST_STATEMENTS: usize = 50_000;
/// Likewise, of the arguments that are passed on.
const LONGEST_TEXT: usize = 500;

/// What a native function does, as far as it matters when a call to it is made twice, or never.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effect {
    Reads,
    /// It shows or logs a text.
    Tells,
    /// It may do anything.
    Acts,
    /// It is known to change the game.
    Changes,
    /// It changes the game by way of code that is not followed, such as the handlers of an event.
    Delegates,
    /// No such function is there any more, so any other act may have taken its place.
    Unknown,
}

/// Where a statement is, from where the task waits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Zone {
    pub part: Part,
    /// How many of the loops around the wait it is in.
    pub loops: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    Behind,
    Ahead,
    InAnotherBranch,
    CutOff,
}

/// A call to a native function, an assignment, or any other statement, which only [reads](Effect::Reads).
pub struct Act<'a> {
    /// The function's, or the variable's followed by `=`.
    pub name: String,
    /// The arguments, or else the statement.
    pub text: String,
    pub effect: Effect,
    pub zone: Zone,
    /// Stands for the branches and loops that it is in, apart from those that the wait is in too.
    pub context: u64,
    /// The statement of the open function that leads to it.
    pub statement: &'a str,
}

/// An open call, in one version of the code.
pub struct Frame<'a> {
    pub outline: &'a Outline,
    pub statement: usize,
    pub call: usize,
    /// Its own, and those of the other version. Old saves have none, and large programs not all.
    pub bodies: [&'a Bodies<'a>; 2],
}

/// The function whose statements are being listed.
#[derive(Default)]
struct Scope<'a> {
    /// What comes before the names that it calls.
    module: &'a str,
    arguments: Vec<(&'a str, String)>,
    /// Its variables outlast it, or are the task's.
    has_lasting_variables: bool,
}

struct Listing<'a> {
    environment: &'a dyn Environment,
    acts: Vec<Act<'a>>,
    bodies: [&'a Bodies<'a>; 2],
    statement: &'a str,
    context: u64,
    statements_left: usize,
}

/// Follows calls so many `levels` deep. `None` if that is too much.
pub fn acts_of<'a>(environment: &'a dyn Environment, frames: &[Frame<'a>], levels: usize) -> Option<Vec<Act<'a>>> {
    let bodies = frames.first()?.bodies;
    let mut listing =
        Listing { environment, acts: Vec::new(), bodies, statement: "", context: 0, statements_left: MOST_STATEMENTS };
    // They can only be compared if both versions have them.
    if let [Some(starters), Some(_)] = bodies.map(|bodies| bodies.get(&(STARTERS, 0))) {
        for (statement, _) in &starters.statements {
            listing.statement = statement;
            listing.list(statement, &Scope::default(), &|_| Some(Zone { part: Part::Behind, loops: 0 }), levels)?;
        }
    }
    let (mut arguments, mut this, mut outer_loops) = (Vec::new(), None, 0);
    for frame in frames {
        let bound = params_of(&frame.outline.lines[0]).into_iter().zip(arguments).chain(this).collect();
        let scope = Scope { module: "", arguments: bound, has_lasting_variables: true };
        outer_loops = listing.frame(frame, &scope, outer_loops, levels)?;
        let waiting = frame.outline.statement(frame.statement);
        let call = calls_in(waiting).into_iter().nth(frame.call)?;
        (arguments, this) = (scope.arguments_of(waiting, &call), scope.this_of(waiting, &call));
    }
    Some(listing.acts)
}

impl<'a> Listing<'a> {
    /// Returns how many loops are around its open call, with those of its callers.
    fn frame(&mut self, frame: &Frame<'a>, scope: &Scope, outer_loops: usize, levels: usize) -> Option<usize> {
        let (blocks, waiting) = (Blocks::of(frame.outline), frame.statement);
        let (way, loops) = (blocks.way_to(waiting), blocks.loops_around(waiting));
        let contexts = blocks.contexts(waiting);
        self.bodies = frame.bodies;
        for (line, statement) in frame.outline.statements().enumerate().skip(1) {
            // What a `for` goes through is worked out once.
            let is_in =
                |head: &&usize| blocks.contains(**head, line) && !(**head == line && statement.starts_with("for "));
            let loops = outer_loops + loops.iter().filter(is_in).count();
            let open = match statement.find("{…}") {
                _ if line == waiting => Some(calls_in(statement).get(frame.call)?.arguments.clone()),
                Some(block) if blocks.contains(line, waiting) => Some(block..block),
                _ => None,
            };
            let zone_at = |end: usize| {
                let part = match (way.sides[line], &open) {
                    (Side::InAnotherBranch, _) => Part::InAnotherBranch,
                    (Side::CutOff, _) => Part::CutOff,
                    (_, Some(Range { end: open, .. })) if end == *open && line == waiting => return None,
                    (_, Some(open)) if end > open.end => Part::Ahead,
                    _ if line <= waiting => Part::Behind,
                    _ => Part::Ahead,
                };
                Some(Zone { part, loops })
            };
            (self.statement, self.context) = (statement, contexts[line]);
            self.list(statement, scope, &zone_at, levels)?;
            let closures = frame.bodies[0].iter().find(|((name, _), _)| name.parse() == Ok(line));
            if let Some(((_, body), zone)) = closures.zip(zone_at(statement.find("closure").unwrap_or(0))) {
                self.body(body, scope, zone, levels)?;
            }
        }
        Some(outer_loops + loops.len())
    }

    fn body(&mut self, body: &Body, scope: &Scope, zone: Zone, levels: usize) -> Option<()> {
        let outer = self.context;
        for (statement, context) in &body.statements {
            self.context = outer.wrapping_add(*context);
            self.list(statement, scope, &|_| Some(zone), levels)?;
        }
        self.context = outer;
        Some(())
    }

    /// `zone_at` is given the offset at which an act ends, and has none for the open call.
    fn list(
        &mut self,
        statement: &str,
        scope: &Scope,
        zone_at: &dyn Fn(usize) -> Option<Zone>,
        levels: usize,
    ) -> Option<()> {
        self.statements_left = self.statements_left.checked_sub(1)?;
        let calls = calls_in(statement);
        for call in &calls {
            let Some(zone) = zone_at(call.arguments.end) else { continue };
            let (path, arguments) = (format!("{}{}", scope.module, call.callee), scope.arguments_of(statement, call));
            let body = self.bodies.iter().find_map(|bodies| bodies.get(&(path.as_str(), arguments.len())));
            match body {
                Some(body) if levels > 0 => {
                    let arguments = body.params.iter().copied().zip(arguments).chain(scope.this_of(statement, call));
                    let arguments = arguments.collect();
                    let scope = Scope { module: module_of(&path), arguments, has_lasting_variables: false };
                    self.body(body, &scope, zone, levels - 1)?;
                }
                Some(_) => self.add(path.clone(), arguments.join(", "), Effect::Acts, zone),
                None => self.native(statement, call, &arguments, scope, zone),
            }
        }
        let Some(zone) = zone_at(statement.len()) else { return Some(()) };
        match assigned_in(statement) {
            Some(_) if let Some(field) = self.field_of_the_game_in(statement) => {
                self.add(format!(".{field} ="), scope.fill_in(statement), Effect::Changes, zone);
            }
            Some(variable) => self.change(variable, scope.fill_in(statement), scope, zone),
            None if calls.is_empty() && scope.has_lasting_variables && statement != "else" => {
                self.add(statement.into(), statement.into(), Effect::Reads, zone);
            }
            None => {}
        }
        Some(())
    }

    fn native(&mut self, statement: &str, call: &Written, arguments: &[String], scope: &Scope, zone: Zone) {
        let (library, name) = (&self.environment.engine().library, call.callee);
        let receiver = receiver_of(statement, call);
        let all = Vec::from_iter(receiver.map(|it| scope.fill_in(it)).into_iter().chain(arguments.iter().cloned()));
        match self.environment.effect_of(name) {
            Some(Effect::Reads) => {}
            Some(effect) => self.add(name.into(), all.join(", "), effect, zone),
            None if library.family(name).is_none() && receiver.is_none() => {
                self.add(name.into(), all.join(", "), Effect::Unknown, zone);
            }
            // It calls a closure.
            None if library.family(name).is_none() || name == "call" => {
                self.add(name.into(), all.join(", "), Effect::Acts, zone);
            }
            // It is given a function by its name.
            None if matches!(name, "map" | "for_each") && !arguments.iter().any(|it| it == "closure") => {
                self.add(name.into(), all.join(", "), Effect::Delegates, zone);
            }
            None if library.may_change_first(name, all.len()) => {
                let variable = root_of(receiver.unwrap_or(&statement[call.arguments.clone()]));
                self.change(variable, format!("{name} {}", all.join(", ")), scope, zone);
            }
            None => {}
        }
    }

    /// The field in an assignment's target through which that changes the game, as a component of an entity does.
    fn field_of_the_game_in<'s>(&self, assignment: &'s str) -> Option<&'s str> {
        let target = *split_outside(assignment, ' ').first()?;
        let changes = |setter: &str| self.environment.effect_of(setter) == Some(Effect::Changes);
        let mut fields = target.split('.').skip(1).map(root_of);
        let mut keys = target.split('"').skip(1).step_by(2);
        let of_a_pack = || keys.find(|key| key.contains(':') && changes("index$set$"));
        fields.find(|field| changes(&format!("set${field}"))).or_else(of_a_pack)
    }

    fn change(&mut self, variable: &str, text: String, scope: &Scope, zone: Zone) {
        if variable == "this" || scope.has_lasting_variables && !variable.is_empty() {
            let receiver = (variable == "this").then(|| scope.fill_in(variable));
            let variable = receiver.as_deref().map_or(variable, root_of);
            self.add(format!("{variable} ="), text, Effect::Changes, zone);
        }
    }

    fn add(&mut self, name: String, text: String, effect: Effect, zone: Zone) {
        self.acts.push(Act { name, text, effect, zone, context: self.context, statement: self.statement });
    }
}

impl Scope<'_> {
    /// With its arguments in place of its parameters.
    fn fill_in(&self, text: &str) -> String {
        let mut text = replace_words(text, |before, word, after| {
            let (_, argument) = self.arguments.iter().find(|(param, _)| *param == word)?;
            (!before.ends_with('.') && !after.starts_with('(')).then_some(argument.as_str())
        });
        text.truncate(text.floor_char_boundary(LONGEST_TEXT));
        text
    }

    /// What a method that is called here has as `this`, if that is a variable or a field of one.
    fn this_of(&self, statement: &str, call: &Written) -> Option<(&'static str, String)> {
        let receiver = receiver_of(statement, call).filter(|it| it.starts_with(is_in_a_name))?;
        Some(("this", self.fill_in(receiver)))
    }

    fn arguments_of(&self, statement: &str, call: &Written) -> Vec<String> {
        let arguments = split_outside(&statement[call.arguments.clone()], ',');
        arguments.into_iter().filter(|it| !it.is_empty()).map(|it| self.fill_in(it.trim_start())).collect()
    }
}

fn receiver_of<'a>(statement: &'a str, call: &Written) -> Option<&'a str> {
    let before = statement[..call.start()].strip_suffix('.')?;
    Some(&before[before.trim_end_matches(|letter| is_in_a_name(letter) || letter == '.').len()..])
}

/// The variable that a statement gives a value, unless that is its first.
fn assigned_in(statement: &str) -> Option<&str> {
    match split_outside(statement, ' ')[..] {
        ["let" | "const", name, "=", ref value @ ..] => {
            value.iter().flat_map(|part| part.split(|it| !is_in_a_name(it))).any(|word| word == name).then_some(name)
        }
        [_, "==" | "!=" | "<=" | ">=" | "..=", ..] => None,
        [target, operator, ..] if operator.ends_with('=') => Some(root_of(target)),
        _ => None,
    }
}

/// `bag` of `bag.list[0]`.
fn root_of(path: &str) -> &str {
    path.split(|letter| !is_in_a_name(letter)).next().unwrap_or_default()
}
