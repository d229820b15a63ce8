//! Reads a part of a constant or an export without copying the whole.
//!
//! Outside its top level a constant is no variable, so Rhai would copy all of `TABLE` for each
//! `TABLE[i]`, and a loop over it would be quadratic.

use std::cell::RefCell;
use std::mem::take;

use rhai::{ASTFlags, BinaryExpr, Dynamic, EvalContext, Expr, Expression, FnCallExpr, Position};

use super::ops::{Op, value};
use super::{Outcome, Scene};

thread_local!(static KEYS: RefCell<Vec<Dynamic>> = const { RefCell::new(Vec::new()) });

/// Its node's inputs are the keys, and then the same steps for Rhai to take where these cannot.
#[derive(Clone)]
pub(super) struct Lookup {
    root: Op,
    question: Option<Question>,
    /// A method follows, which must not seem to change the constant.
    guarded: bool,
}

/// What is asked of the part that the keys lead to.
#[derive(Clone, Copy)]
enum Question {
    Length,
    /// Whether it has the last key.
    Contains,
}

fn root_of(expression: &Expr) -> Option<Op> {
    let Expr::Custom(custom, _) = expression else { return None };
    custom.state.read_lock::<Op>().filter(|op| matches!(**op, Op::Constant(..) | Op::Exported(_))).map(|op| op.clone())
}

fn join(indexes: bool, lhs: Expr, rhs: Expr, flags: ASTFlags, at: Position) -> Expr {
    let sides = BinaryExpr { lhs, rhs }.into();
    if indexes { Expr::Index(sides, flags, at) } else { Expr::Dot(sides, flags, at) }
}

fn split(chain: Expr) -> Result<(bool, BinaryExpr, ASTFlags, Position), Expr> {
    match chain {
        Expr::Index(sides, flags, at) => Ok((true, *sides, flags, at)),
        Expr::Dot(sides, flags, at) => Ok((false, *sides, flags, at)),
        other => Err(other),
    }
}

/// Rewrites a linked chain that starts at a constant. `is_rhais` tells a built-in function's name
/// from one that the file defines.
pub(super) fn link_chain(chain: &mut Expr, is_rhais: impl Fn(&str) -> bool) {
    let (Expr::Dot(sides, ..) | Expr::Index(sides, ..)) = chain else { return };
    let Some(root) = root_of(&sides.lhs) else { return };
    let (start, mut by_rhai) = (sides.lhs.position(), take(&mut sides.lhs));
    let (mut keys, mut question, mut rest) = (Vec::new(), None, Some(take(chain)));
    while let Some(Ok((indexes, BinaryExpr { rhs, .. }, flags, at))) = rest.take().map(split) {
        let (step, next) = match if flags.contains(ASTFlags::BREAK) { Err(rhs) } else { split(rhs) } {
            Ok((indexes, sides, flags, at)) => (sides.lhs, Some((indexes, sides.rhs, flags, at))),
            Err(last) => (last, None),
        };
        let continued = |lhs| match next {
            Some((indexes, rhs, flags, at)) => (true, join(indexes, lhs, rhs, flags, at)),
            None => (false, lhs),
        };
        let ends = |step: &Expr, name: &str| matches!(step, Expr::MethodCall(call, _) if call.name == name && call.args.is_empty());
        let step = match step {
            step if indexes => {
                let stand_in = Op::Key(keys.len()).node([], step.start_position());
                keys.push(step);
                stand_in
            }
            Expr::Property(property, at) => {
                keys.push(Expr::StringConstant(property.2.clone(), at));
                Expr::Property(property, at)
            }
            step if ends(&step, "len") && is_rhais("len") => {
                question = Some(Question::Length);
                step
            }
            Expr::MethodCall(mut call, at)
                if call.name == "contains" && call.args.len() == 1 && is_rhais("contains") =>
            {
                let stand_in = Op::Key(keys.len()).node([], at);
                keys.push(std::mem::replace(&mut call.args[0], stand_in));
                question = Some(Question::Contains);
                Expr::MethodCall(call, at)
            }
            method => {
                rest = Some(join(indexes, Expr::default(), continued(method).1, flags, at));
                break;
            }
        };
        by_rhai = join(indexes, by_rhai, step, flags | ASTFlags::BREAK, at);
        let (goes_on, next) = continued(Expr::default());
        rest = goes_on.then_some(next);
        if question.is_some() {
            break;
        }
    }
    let lookup = Lookup { root, question, guarded: rest.is_some() && question.is_none() };
    let node = Op::Lookup(lookup.into()).node(keys.into_iter().chain([by_rhai]), start);
    *chain = match rest.map(split) {
        Some(Ok((indexes, sides, flags, at))) => join(indexes, node, sides.rhs, flags, at),
        _ => node,
    };
}

/// Rewrites a linked `contains(TABLE, key)`, which is also how Rhai parses `key in TABLE`.
pub(super) fn link_contains(call: &mut FnCallExpr, at: Position) -> Option<Expr> {
    let [table, key] = &mut call.args[..] else { return None };
    let lookup = Lookup { root: root_of(table)?, question: Some(Question::Contains), guarded: false };
    let key = std::mem::replace(key, Op::Key(0).node([], at));
    Some(Op::Lookup(lookup.into()).node([key, Expr::FnCall(call.clone().into(), at)], at))
}

/// A key that has been evaluated already, for the steps that Rhai takes.
pub(super) fn key(index: usize) -> Dynamic {
    KEYS.with_borrow_mut(|keys| keys.get_mut(index).map(Dynamic::take).unwrap_or_default())
}

impl Lookup {
    pub fn run(&self, scene: &dyn Scene, context: &mut EvalContext, inputs: &[Expression]) -> Outcome {
        let (keys, by_rhai) = inputs.split_at(inputs.len() - 1);
        let keys = keys.iter().map(|key| value(context, key)).collect::<Outcome<Vec<_>>>()?;
        let part = match self.root.read(scene, |whole| self.find(whole, &keys))? {
            Some(part) => part,
            None => {
                let outer = KEYS.replace(keys);
                let part = value(context, &by_rhai[0]);
                KEYS.set(outer);
                part?
            }
        };
        Ok(if self.guarded { part.into_read_only() } else { part })
    }

    /// `None` for an error, and for anything but arrays and maps.
    fn find(&self, within: &Dynamic, keys: &[Dynamic]) -> Option<Dynamic> {
        let (items, map) = (within.as_array_ref().ok(), within.as_map_ref().ok());
        match (keys, self.question) {
            ([], None) => Some(within.flatten_clone()),
            ([], _) => Some((items.map(|it| it.len()).or(map.map(|it| it.len()))? as i64).into()),
            ([key], Some(Question::Contains)) => {
                Some(map?.contains_key(key.as_immutable_string_ref().ok()?.as_str()).into())
            }
            ([key, keys @ ..], _) => match (items, key.as_int()) {
                (Some(items), Ok(index)) => {
                    let index = if index < 0 { index + items.len() as i64 } else { index };
                    self.find(items.get(usize::try_from(index).ok()?)?, keys)
                }
                _ => self.find(map?.get(key.as_immutable_string_ref().ok()?.as_str()).unwrap_or(&Dynamic::UNIT), keys),
            },
        }
    }
}
