//! A short cut for what handlers do most: arithmetic on variables and on the fields of maps.
//!
//! It walks Rhai's own nodes, and hands back to Rhai every step that is not plain numbers going
//! well, so results and errors are Rhai's.

use rhai::{Dynamic, EvalContext, Expr, FnCallExpr, Token};

use super::Outcome;
use super::trace::placed;

/// Whether it is an operator that may well be given two numbers.
pub(super) fn is_arithmetic(call: &FnCallExpr) -> bool {
    use Token::{Divide, EqualsTo, GreaterThan, GreaterThanEqualsTo, LessThan, LessThanEqualsTo};
    use Token::{Minus, Modulo, Multiply, NotEqualsTo, Plus};
    let is_no_number = |operand: &Expr| {
        matches!(operand, Expr::StringConstant(..) | Expr::InterpolatedString(..) | Expr::Array(..) | Expr::Unit(_))
    };
    let compares = matches!(
        call.op_token,
        Some(EqualsTo | NotEqualsTo | LessThan | LessThanEqualsTo | GreaterThan | GreaterThanEqualsTo)
    );
    (compares || matches!(call.op_token, Some(Plus | Minus | Multiply | Divide | Modulo)))
        && call.args.len() == 2
        && !call.args.iter().any(is_no_number)
}

/// Whether it is `name.field`, of a parameter or a local variable.
pub(super) fn is_field(expression: &Expr) -> bool {
    matches!(expression, Expr::Dot(chain, ..) if matches!((&chain.lhs, &chain.rhs), (Expr::Variable(_, Some(_), _), Expr::Property(..))))
}

pub(super) fn evaluate(context: &mut EvalContext, expression: &Expr) -> Outcome {
    let read = match expression {
        Expr::IntegerConstant(number, _) => return Ok(Dynamic::from_int(*number)),
        Expr::FnCall(call, at) if is_arithmetic(call) => {
            let (mut left, mut right) = (evaluate(context, &call.args[0])?, evaluate(context, &call.args[1])?);
            return match call.op_token.as_ref().and_then(|operator| apply(operator, &left, &right)) {
                Some(result) => Ok(result),
                None => context
                    .call_native_fn_raw(&call.name, false, &mut [&mut left, &mut right])
                    .map_err(|error| placed(error, *at)),
            };
        }
        Expr::Dot(chain, ..) => match (local(context, &chain.lhs), &chain.rhs) {
            (Some(map), Expr::Property(property, _)) => {
                map.as_map_ref().ok().and_then(|map| map.get(property.2.as_str()).map(Dynamic::flatten_clone))
            }
            _ => None,
        },
        other => local(context, other).cloned(),
    };
    read.map_or_else(|| super::ops::value(context, &expression.into()), Ok)
}

/// One that closures share is left to Rhai, which knows how to wait for it.
fn local<'a>(context: &'a EvalContext, expression: &Expr) -> Option<&'a Dynamic> {
    let Expr::Variable(_, Some(distance), _) = expression else { return None };
    let (_, _, value) = context.scope().iter_raw().nth(usize::from(distance.get()) - 1)?;
    (!value.is_shared() && !context.global_runtime_state().always_search_scope).then_some(value)
}

/// Rhai compares floats with a tolerance, so only their sums and products are done here.
fn apply(operator: &Token, left: &Dynamic, right: &Dynamic) -> Option<Dynamic> {
    if let (Ok(left), Ok(right)) = (left.as_int(), right.as_int()) {
        return match operator {
            Token::Plus => left.checked_add(right).map(Dynamic::from_int),
            Token::Minus => left.checked_sub(right).map(Dynamic::from_int),
            Token::Multiply => left.checked_mul(right).map(Dynamic::from_int),
            Token::Divide => left.checked_div(right).map(Dynamic::from_int),
            Token::Modulo => left.checked_rem(right).map(Dynamic::from_int),
            Token::EqualsTo => Some((left == right).into()),
            Token::NotEqualsTo => Some((left != right).into()),
            Token::LessThan => Some((left < right).into()),
            Token::LessThanEqualsTo => Some((left <= right).into()),
            Token::GreaterThan => Some((left > right).into()),
            Token::GreaterThanEqualsTo => Some((left >= right).into()),
            _ => None,
        };
    }
    let number = |value: &Dynamic| value.as_float().or_else(|_| value.as_int().map(|whole| whole as f64)).ok();
    let (left, right) = (number(left)?, number(right)?);
    Some(Dynamic::from_float(match operator {
        Token::Plus => left + right,
        Token::Minus => left - right,
        Token::Multiply => left * right,
        Token::Divide => left / right,
        _ => return None,
    }))
}
