//! Writes a function's statements in place of the call to it, so that a wait can be looked for as if it were not
//! in a function of its own. That finds it again after the function has been extracted or inlined.

use std::ops::Range;
use std::sync::Arc;

use super::called::params_of;
use super::outline::{INDENT, calls_in, is_in_a_name, keyword, literal, replace_words, split_outside, words_in};
use super::stop::{Holding, Sort};
use super::{Outline, Stop};
use crate::{Engine, Value};

/// An open call, with a value for each of its holdings.
#[derive(Clone)]
pub struct Open {
    pub stop: Arc<Stop>,
    pub values: Vec<Option<Value>>,
}

pub struct Inlined {
    pub outline: Outline,
    /// The lines that were the callee's.
    pub body: Range<usize>,
    /// Each parameter, with its argument.
    arguments: Vec<(String, String)>,
}

/// The function that a statement calls, if it does no more than that and to keep the result in a variable.
pub fn plain_call(statement: &str) -> Option<&str> {
    let call = calls_in(statement).into_iter().next()?;
    let start = &statement[..call.start()];
    let is_plain = matches!(split_outside(start, ' ')[..], [""] | ["let" | "const", _, "=", ""] | [_, "=", ""]);
    (is_plain && call.arguments.end + 1 == statement.len()).then_some(call.callee)
}

impl Inlined {
    /// `None` if the call is not [plain](plain_call), or the callee may return early.
    pub fn new(caller: &Outline, statement: usize, callee: &Outline) -> Option<Self> {
        let text = caller.statement(statement);
        plain_call(text)?;
        let call = calls_in(text).swap_remove(0);
        let given = split_outside(&text[call.arguments.clone()], ',').into_iter().map(|it| it.trim_start().to_owned());
        let arguments = Vec::from_iter(params_of(&callee.lines[0]).into_iter().map(str::to_owned).zip(given));
        let last = callee.lines.len() - 1;
        let ends_plainly = callee.depth_of(last) == 0 && keyword(callee.statement(last)).is_none();
        let returns_early =
            |(line, text): (usize, &str)| text.starts_with("return ") && !(line == last && ends_plainly);
        if last == 0 || callee.statements().enumerate().any(returns_early) {
            return None;
        }

        let mut lines = caller.lines[..statement].to_vec();
        for line in 1..=last {
            // An argument that calls something is worked out once, so it cannot stand in several places.
            let mut own = replace_words(callee.statement(line), |before, word, after| {
                let (_, argument) = arguments.iter().find(|(param, _)| param == word)?;
                (!before.ends_with('.') && !after.starts_with('(') && calls_in(argument).is_empty())
                    .then_some(argument.as_str())
            });
            if line == last && ends_plainly {
                own = [&text[..call.start()], own.strip_prefix("return ").unwrap_or(&own)].concat();
            }
            let depth = (caller.depth_of(statement) + callee.depth_of(line)) / INDENT.len();
            lines.push(INDENT.repeat(depth) + own.as_str());
        }
        lines.extend_from_slice(&caller.lines[statement + 1..]);
        Some(Self { outline: Outline::new(lines), body: statement..statement + last, arguments })
    }

    /// The line that the callee's `statement` has become.
    pub fn line_of(&self, statement: usize) -> usize {
        self.body.start + statement - 1
    }

    /// Both calls as one. A variable is left without a value if the two disagree about it.
    pub fn join(self, caller: &Open, callee: &Open) -> Open {
        let mut held = Vec::from_iter(caller.held());
        for (holding, value) in callee.held() {
            let argument = self.arguments.iter().find(|(param, _)| *param == holding.name).map(|(_, it)| it);
            let is_it = |other: &Holding| other.name == holding.name || Some(&other.name) == argument;
            let is_variable = holding.sort == Sort::Variable;
            for (_, other) in held.iter_mut().filter(|(it, _)| is_variable && it.sort == Sort::Variable && is_it(it)) {
                other.take_if(|other| !value.as_ref().is_some_and(|value| value.is_same_data(other)));
            }
            if !is_variable || held.iter().all(|(other, _)| other.name != holding.name) {
                held.push((holding, value));
            }
        }
        let statement = self.line_of(callee.stop.statement);
        let (holdings, values) = held.into_iter().unzip();
        let outline = self.outline.into();
        Open { stop: Stop { outline, statement, call: callee.stop.call, ..caller.stop.with(holdings) }.into(), values }
    }

    /// What the caller and the callee each get of a call that has come to `caller` in its new code.
    pub fn divide(&self, whole: &Open, caller: &Stop) -> [Open; 2] {
        let (mut outer, mut inner) = (Vec::new(), Vec::new());
        let mut outer_pending = caller.holdings.iter().filter(|holding| holding.sort != Sort::Variable).count();
        for (holding, value) in whole.held() {
            if holding.sort != Sort::Variable {
                let side = if outer_pending > 0 { &mut outer } else { &mut inner };
                side.push((holding, value));
                outer_pending = outer_pending.saturating_sub(1);
                continue;
            }
            if self.arguments.iter().all(|(param, _)| param != holding.bare_name()) {
                inner.push((holding.untied(), value.clone()));
            }
            outer.push((holding, value));
        }
        for (param, argument) in &self.arguments {
            inner.push((Holding::saved(param.clone(), Sort::Variable), self.value_of(param, argument, whole)));
        }
        [outer, inner].map(|held| Open::of(&whole.stop, held))
    }

    fn value_of(&self, param: &str, argument: &str, whole: &Open) -> Option<Value> {
        let variable = |name: &str| whole.held().find(|(it, _)| it.sort == Sort::Variable && it.name == name)?.1;
        let declaration = format!("let {param} = {argument}");
        if whole.stop.outline.statements().take(whole.stop.statement).any(|line| line == declaration) {
            return variable(param);
        }
        // The argument stands in the parameter's place, so a change to the parameter starts with it.
        let is_changed = |line: usize| {
            let rest = self.outline.statement(line).strip_prefix(argument);
            rest.is_some_and(|rest| !rest.is_empty() && !rest.starts_with(is_in_a_name))
        };
        match words_in(argument)[..] {
            [("", name, "")] if let Some(value) = variable(name) => Some(value),
            _ if self.body.clone().any(is_changed) => None,
            _ => literal(argument),
        }
    }
}

impl Open {
    /// Adds the parameters that its function has gained, where the call at `caller` gives them a literal.
    pub fn with_new_parameters(self, engine: &Engine, caller: &Stop, is: &Stop) -> Self {
        let [old, new] = [&*self.stop, is].map(|stop| params_of(&stop.outline.lines[0]));
        // If one has gone, a new one may be that under another name.
        if old.len() >= new.len() || !old.iter().all(|param| new.contains(param)) {
            return self;
        }
        let mut held = Vec::from_iter(self.held());
        for (param, argument) in new.into_iter().zip(caller.arguments()) {
            let is_untouched = is.holdings.iter().any(|it| it.name == param && !is.may_write(engine, it));
            if is_untouched && held.iter().all(|(it, _)| it.name != param) {
                held.push((Holding::saved(param.into(), Sort::Variable), literal(argument)));
            }
        }
        Self::of(&self.stop, held)
    }

    fn of(stop: &Stop, held: Vec<(Holding, Option<Value>)>) -> Self {
        let (holdings, values) = held.into_iter().unzip();
        Self { stop: stop.with(holdings).into(), values }
    }

    fn held(&self) -> impl Iterator<Item = (Holding, Option<Value>)> {
        self.stop.holdings.iter().map(Holding::untied).zip(self.values.iter().cloned())
    }
}
