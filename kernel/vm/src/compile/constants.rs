//! The constants whose values a function's instructions can hold as they would a literal's.

use crate::Value;
use crate::resolve::tree::{Expr, Kind};

/// By slot: each that is a literal, and is set before any function of the file can have been called.
pub fn known_from_the_start(top_level: &[Expr], count: usize) -> Vec<Option<Value>> {
    let mut known = vec![None; count];
    for statement in top_level.iter().take_while(|statement| runs_no_function(statement)) {
        if let Kind::Const(slot, value) = &statement.kind {
            known[*slot as usize] = value.literal().filter(|value| value.depth() == 0).cloned();
        }
    }
    known
}

fn runs_no_function(expression: &Expr) -> bool {
    match &expression.kind {
        Kind::Literal(_) | Kind::Variable(_) | Kind::Closure(_) | Kind::Count(_) => true,
        Kind::Const(_, value) | Kind::Let(_, value) | Kind::Import(_, value) | Kind::Unary(_, value) => {
            runs_no_function(value)
        }
        Kind::Binary(_, operands) => operands.iter().all(runs_no_function),
        Kind::Text(parts) | Kind::Array(parts) | Kind::Map(_, parts) => parts.iter().all(runs_no_function),
        _ => false,
    }
}
