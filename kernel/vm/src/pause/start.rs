//! The value that a variable has at a wait, where the code alone says so.
//!
//! An update adds `let morale = 3;` before a wait. A task that is past that line has no `morale`, but
//! would have 3 in it, unless something on the way could have changed that.

use rhai::ImmutableString;

use super::Outline;
use super::way::{Blocks, Side};
use crate::op::Register;
use crate::program::Route;
use crate::resolve::tree::{Expr, Kind, LinkKind, Name};
use crate::value::{Key, Keys, Map};
use crate::{Engine, File, Value};

/// Something that a statement does to a variable.
pub enum Write {
    /// It declares it, with this value if that is plain.
    Declares(Register, Option<Plain>),
    /// It assigns to it, or makes a closure that could.
    Changes(Register),
    /// It calls a method on it, with so many arguments.
    Method(Register, ImmutableString, usize),
    /// It is written `f!()`.
    ChangesAny,
}

/// An expression of literals and constants.
pub enum Plain {
    Literal(Value),
    Constant(u32),
    Export(Box<Route>),
    Array(Vec<Plain>),
    Map(triomphe::Arc<Keys>, Vec<Plain>),
    Field(Box<Plain>, Key),
}

pub struct Start {
    pub value: Value,
    /// So many of the `for`s around the wait, from the outermost on, began before the variable did.
    pub loops_before: usize,
    /// So many after those change it later in their turn, so it holds only in the first.
    pub changing_loops: usize,
}

impl Plain {
    pub fn of(expression: &Expr) -> Option<Self> {
        let all = |parts: &[Expr]| parts.iter().map(Self::of).collect::<Option<_>>();
        Some(match &expression.kind {
            Kind::Literal(value) => Self::Literal(value.clone()),
            Kind::Text(pieces) if pieces.len() == 1 => Self::Literal(pieces[0].literal()?.as_text()?.clone().into()),
            Kind::Variable(Name::Constant(slot, _)) => Self::Constant(*slot),
            Kind::Variable(Name::Export(route)) => Self::Export(route.clone()),
            Kind::Array(items) => Self::Array(all(items)?),
            Kind::Map(keys, values) => Self::Map(keys.clone(), all(values)?),
            Kind::Chain(chain) => {
                chain.links.iter().try_fold(Self::of(&chain.root)?, |map, link| match &link.kind {
                    LinkKind::Field(key) => Some(Self::Field(map.into(), key.clone())),
                    _ => None,
                })?
            }
            _ => return None,
        })
    }

    fn value(&self, file: &File) -> Option<Value> {
        let all = |parts: &[Self]| parts.iter().map(|part| part.value(file)).collect::<Option<Vec<_>>>();
        match self {
            Self::Literal(value) => Some(value.clone()),
            Self::Constant(slot) => file.constant(*slot).ok().cloned(),
            Self::Export(route) => {
                file.follow(route).ok()?.exported_variable(&route.name).filter(|it| !matches!(it, Value::Shared(_)))
            }
            Self::Array(items) => Some(all(items)?.into()),
            Self::Map(keys, values) => Some(Map::with_keys(keys.clone(), all(values)?).into()),
            Self::Field(map, key) => map.value(file)?.as_map()?.get(key.text()).cloned(),
        }
    }
}

impl Start {
    /// Of the variable in `register` at `statement`. `writes` are in order, each with its statement.
    pub fn of(
        (engine, file): (&Engine, &File),
        (outline, writes): (&Outline, &[(usize, Write)]),
        statement: usize,
        register: Register,
    ) -> Option<Self> {
        let (declared_at, plain) = writes.iter().rev().find_map(|(line, write)| match write {
            Write::Declares(declared, plain) if *declared == register && *line < statement => Some((*line, plain)),
            _ => None,
        })?;
        let value = plain.as_ref()?.value(file).filter(Value::is_data)?;
        let changes_it = |write: &Write| match write {
            Write::Declares(..) => false,
            Write::Changes(changed) => *changed == register,
            Write::Method(receiver, name, arguments) => {
                let library = &engine.library;
                let only_reads = library.family(name).is_some() && !library.may_change_first(name, arguments + 1);
                *receiver == register && !(only_reads && file.program.named(name).is_empty())
            }
            Write::ChangesAny => true,
        };
        let blocks = Blocks::of(outline);
        let (way, loops) = (blocks.way_to(statement), blocks.loops_around(statement));
        let is_for = |head: &&usize| outline.statement(**head).starts_with("for ");
        let mut changing_loops = 0;
        for (line, _) in writes.iter().filter(|(line, write)| *line > declared_at && changes_it(write)) {
            let around =
                Vec::from_iter(loops.iter().filter(|head| **head > declared_at && blocks.contains(**head, *line)));
            if *line <= statement && way.sides[*line] == Side::OnTheWay || !around.iter().all(is_for) {
                return None;
            }
            changing_loops = changing_loops.max(around.len());
        }
        let loops_before = loops.iter().filter(is_for).filter(|head| **head < declared_at).count();
        Some(Self { value, loops_before, changing_loops })
    }
}

/// Whether a `for` with this head, and this state in a save, has taken only its first item.
pub fn is_first_turn(head: &str, state: &Value) -> bool {
    let number = |name: &str| state.as_map()?.get(name)?.as_int();
    let Some(step) = number("step") else { return number("next") == Some(1) };
    let first = head.split_once(" in ").and_then(|(_, range)| range.split_once("..")?.0.trim().parse::<i64>().ok());
    first.is_some_and(|first| number("next") == first.checked_add(step))
}
