//! Operators, conditions, and strings that were meant to be put together.

use rekindle_vm::syntax::{Expr, Operator, Unary};

use super::{Argument, Role, Walk};
use crate::natives::Source;
use crate::types::{Text, Ty};
use crate::{Finding, Span};

/// With these, a `${name}` is a placeholder that the script fills in itself.
const SEARCHING: [&str; 4] = ["replace", "contains", "index_of", "split"];

/// Whether it is one of the language's own types, for which the operators are known.
fn is_built_in(ty: &Ty) -> bool {
    !matches!(ty, Ty::Unknown | Ty::Foreign(..))
}

impl<'a> Walk<'a> {
    pub(super) fn condition(&mut self, condition: &'a Expr) {
        let ty = self.expression(condition, Role::Used);
        if is_built_in(&ty) && ty != Ty::Bool {
            let message = format!("a condition has to be a bool, and this is {}", ty.described());
            let help = match ty {
                Ty::Int | Ty::Float => "compare it, as in `n > 0`",
                Ty::Unit => "this gives nothing that could be tested",
                _ => "to ask whether it is there, write `x != ()`",
            };
            self.report(Finding::certain("wrong-type", self.span(condition), message).help(help));
        }
    }

    pub(super) fn unary(&mut self, operator: Unary, operand: &'a Expr) -> Ty {
        if self.project.natives.overloads(operator.name()).iter().any(|it| it.source != Source::Library) {
            self.expression(operand, Role::Used);
            Ty::Unknown
        } else if operator == Unary::Not {
            self.condition(operand);
            Ty::Bool
        } else {
            Some(self.expression(operand, Role::Used)).filter(|ty| ty.is_number() || ty.is_vector()).unwrap_or_default()
        }
    }

    pub(super) fn binary(&mut self, whole: &Expr, operator: Operator, [left, right]: &'a [Expr; 2]) -> Ty {
        let is_unit = |side: &Expr| side.literal().is_some_and(|value| value.is_unit());
        let role = if is_unit(left) || is_unit(right) { Role::Tested } else { Role::Used };
        let (left, right) = (self.argument(left, role), self.argument(right, role));
        if self.project.natives.is_overloaded(operator.name(), &[left.ty.clone(), right.ty.clone()]) {
            return Ty::Unknown;
        }
        let (span, types) = (self.span(whole), (&left.ty, &right.ty));
        let refused = |help: &str| {
            let (name, left, right) = (operator.name(), left.ty.described(), right.ty.described());
            Finding::certain("wrong-type", span.clone(), format!("`{name}` does not work on {left} and {right}"))
                .help(help)
        };
        match (operator, types) {
            _ if operator.orderings().is_some() => {
                self.comparison(operator, &left, &right, span);
                Ty::Bool
            }
            (Operator::Range | Operator::RangeInclusive, (Ty::Text(_), _) | (_, Ty::Text(_))) => {
                let finding = Finding::certain("wrong-type", span, "`..` makes a range of ints, and this is a string");
                self.report(
                    finding.help("strings are joined with `+`").fix((operator == Operator::Range).then_some("+")),
                );
                Ty::Unknown
            }
            (Operator::Range, _) => Ty::foreign::<std::ops::Range<i64>>("range"),
            (Operator::RangeInclusive, _) => Ty::foreign::<std::ops::RangeInclusive<i64>>("range"),
            (_, (Ty::Int, Ty::Int)) => Ty::Int,
            (_, (Ty::Int | Ty::Float, Ty::Int | Ty::Float)) => Ty::Float,
            (Operator::Add, (Ty::Text(_), other) | (other, Ty::Text(_))) if is_built_in(other) => Ty::TEXT,
            (Operator::Add, (Ty::Text(_), Ty::Unknown)) => Ty::TEXT,
            (Operator::Add, (Ty::Array(_), Ty::Array(_))) => left.ty.join(&right.ty),
            (
                Operator::Add | Operator::Subtract | Operator::Multiply | Operator::Divide,
                (vector, other) | (other, vector),
            ) if vector.is_vector() && (other == vector || other.is_number()) => vector.clone(),
            (_, (Ty::Vec2, Ty::Vec3) | (Ty::Vec3, Ty::Vec2)) => {
                self.report(refused("both have to have the same parts"));
                Ty::Unknown
            }
            (_, (Ty::Text(_), number) | (number, Ty::Text(_))) if number.is_number() => {
                self.report(refused("a string becomes a number through `parse_int` or `parse_float`"));
                Ty::Unknown
            }
            (_, (number, other) | (other, number)) if number.is_number() && is_built_in(other) => {
                self.report(refused("both sides have to be numbers"));
                Ty::Unknown
            }
            _ => Ty::Unknown,
        }
    }

    fn comparison(&mut self, operator: Operator, left: &Argument<'a>, right: &Argument<'a>, span: Span) {
        let is_equality = matches!(operator, Operator::Equal | Operator::NotEqual);
        for (value, other) in [(left, right), (right, left)] {
            if let Some((text, span)) = self.literal(other.expression).filter(|_| is_equality) {
                self.compare_text(&value.ty, text, span);
            }
        }
        let sort = |ty: &Ty| match ty {
            Ty::Unknown | Ty::Foreign(..) | Ty::Unit => None,
            Ty::Float => Some(Ty::Int.script_type()),
            Ty::Char => Some(Ty::TEXT.script_type()),
            other => Some(other.script_type()),
        };
        if sort(&left.ty).zip(sort(&right.ty)).is_some_and(|(left, right)| left != right) {
            let (left, right, always) = (left.ty.described(), right.ty.described(), operator == Operator::NotEqual);
            let message = format!("`{}` between {left} and {right} is always {always}", operator.name());
            let help = "values of two types are never converted; `parse_int` turns a string into a number";
            self.report(Finding::probable("mixed-comparison", span, message).help(help));
        }
    }

    /// Checks a string literal that a value is compared with.
    pub(super) fn compare_text(&mut self, value: &Ty, text: &str, span: Span) {
        match value {
            Ty::Text(Text::Id(kind)) => self.id(Some(kind), text, span),
            Ty::Text(Text::OneOf(words)) if !words.iter().any(|word| word == text) => {
                let finding = Finding::probable("unknown-value", span, format!("this is never \"{text}\""));
                self.report(finding.among(text, words.iter().map(String::as_str)));
            }
            _ => {}
        }
    }

    pub(super) fn check_quotes(&mut self, literal: &Expr) {
        let Some((_, inside)) = literal.text().and_then(|text| text.split_once("${")) else { return };
        let token = self.tokens.at(literal.at);
        let written = self.tokens.text_of(token);
        let inside = inside.trim_start();
        let (name, rest) = inside.split_at(inside.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(0));
        let is_code = rest.starts_with('(') || rest.starts_with("::") || self.visible_names().any(|it| it == name);
        let is_searched_for = SEARCHING.contains(&self.tokens.text_of(token.saturating_sub(2)));
        let Some(quoted) = written.strip_prefix('"').and_then(|it| it.strip_suffix('"')) else { return };
        if is_code && rest.contains('}') && !is_searched_for {
            let finding = Finding::probable(
                "plain-quotes",
                self.tokens.span(token),
                "`${…}` is not filled in between double quotes",
            );
            let mended = (!quoted.contains(['\\', '`'])).then(|| format!("`{quoted}`"));
            self.report(finding.help("put the string between backticks").fix(mended));
        }
    }
}
