//! The bodies of closures and of named functions.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rekindle_vm::diagnostic::count;
use rekindle_vm::syntax::Expr;

use super::variables::Sort;
use super::{Context, Role, Walk};
use crate::types::{Record, Ty};
use crate::waiting::Target;
use crate::{Finding, Item, ItemSort, Span, Symbol};

/// What the function that is given a closure will do with it.
#[derive(Default)]
pub(super) struct Callback {
    /// What its first parameters get.
    pub given: Vec<Ty>,
    /// It may have no more parameters than that.
    pub is_given_no_more: bool,
    /// It is called after the call that takes it has returned.
    pub is_kept: bool,
    /// These are as in a [`Context`].
    pub is_handler: bool,
    pub is_atomic: bool,
    pub answers: Option<String>,
    pub changes: Ty,
    pub is_meant_to_fail: bool,
}

/// The named functions that have yet to be walked. One that has been called goes first, so that
/// something is known of its arguments.
pub(super) struct Pending {
    uncalled: BTreeSet<u32>,
    called: BTreeMap<u32, Vec<Ty>>,
}

impl Callback {
    /// One that the game calls later, with these arguments.
    pub fn handler(given: Vec<Ty>) -> Self {
        Self { given, is_given_no_more: true, is_kept: true, is_handler: true, ..Self::default() }
    }
}

impl Pending {
    pub fn new(functions: Range<u32>) -> Self {
        Self { uncalled: functions.collect(), called: BTreeMap::new() }
    }

    pub fn note_call(&mut self, function: u32, arguments: Vec<Ty>) {
        if self.uncalled.remove(&function) {
            self.called.insert(function, arguments);
        } else if let Some(known) = self.called.get_mut(&function) {
            known.truncate(arguments.len());
            known.iter_mut().zip(&arguments).for_each(|(known, ty)| *known = known.join(ty));
        }
    }

    /// With what its calls so far have in common. There may be other callers, so only a declared
    /// record is believed, which may have further fields, or an entity.
    pub fn next(&mut self) -> Option<(u32, Vec<Ty>)> {
        let uncalled = || Some((self.uncalled.pop_first()?, Vec::new()));
        let (function, given) = self.called.pop_first().or_else(uncalled)?;
        let believed = |ty| match ty {
            Ty::Record(record) if record.name.is_some() => Record { is_open: true, ..Record::clone(&record) }.into(),
            _ if ty.is_entity() => ty,
            _ => Ty::Unknown,
        };
        Some((function, given.into_iter().map(believed).collect()))
    }
}

impl<'a> Walk<'a> {
    pub(super) fn symbol_of(&self, function: u32) -> Symbol {
        let function = &self.tree.functions[function as usize];
        Symbol::Function { file: self.project.path.into(), name: function.name.to_string(), params: function.params }
    }

    pub(super) fn named_function(&mut self, index: u32, given: &[Ty]) {
        let (function, tokens) = (&self.tree.functions[index as usize], self.tokens);
        // Its position is that of its body, as in `private fn name(a, b) {`.
        let body = tokens.at(function.position);
        let open = tokens.partner(body.saturating_sub(1)).unwrap_or(body);
        let keyword = (0..open).rev().find(|token| tokens.text_of(*token) == "fn").unwrap_or(open);
        let first = keyword.saturating_sub(usize::from(!function.is_public));
        let (span, scope) = (tokens.span(open.saturating_sub(1)), tokens.span_of_brackets(body));
        let whole = tokens.span(first).start..scope.end;
        self.notes.definition(span.clone(), self.symbol_of(index));
        self.notes.item(Item {
            name: function.name.to_string(),
            sort: ItemSort::Function,
            params: function.variables[..function.params].iter().map(|it| it.name.to_string()).collect(),
            about: tokens.comment_above(whole.start),
            is_public: function.is_public,
            span,
            whole,
        });
        self.body(Context { function: index, ..Context::default() }, given, open, scope);
        self.check_around_waits(index);
    }

    /// A closure, or a function by its bare name.
    pub(super) fn closure(&mut self, expression: &Expr, index: u32, callback: &Callback) -> Ty {
        let (function, tokens) = (&self.tree.functions[index as usize], self.tokens);
        let is_named = self.tree.named_functions().contains(&index);
        let start = tokens.at(if is_named { expression.at } else { function.position });
        if callback.is_given_no_more && function.params > callback.given.len() {
            let (takes, offered) = (count(function.params, "parameter"), callback.given.len());
            let message = format!("this function takes {takes}, but will be given {offered}");
            let help =
                if offered == 0 { "write it as `|| …`" } else { "all that it is given is in its one parameter" };
            self.report(Finding::certain("argument-count", tokens.span(start), message).help(help));
        }
        if is_named {
            self.notes.mention(tokens.span(start), self.symbol_of(index));
            self.pending.note_call(index, callback.given.clone());
            if callback.is_atomic {
                self.check_never_waits_atomically(&Target::Own(index), &function.name, tokens.span(start));
            } else if callback.is_kept && callback.is_given_no_more {
                self.check_never_waits(&Target::Own(index), &function.name, tokens.span(start), "as a handler");
            }
            return Ty::Closure(Some(index));
        }
        if callback.is_kept && !self.context.is_last_turn {
            self.check_loop_variables(index, start);
        }
        let context = Context {
            function: index,
            is_in_handler: callback.is_handler || self.context.is_in_handler,
            is_atomic: callback.is_atomic || self.context.is_atomic && !callback.is_kept,
            answers: callback.answers.clone(),
            changes: callback.changes.clone(),
            is_last_turn: self.context.is_last_turn,
            is_guarded: self.context.is_guarded && !callback.is_kept,
            is_meant_to_fail: callback.is_meant_to_fail || self.context.is_meant_to_fail,
        };
        let end = tokens.next_of(tokens.next_of(start + 1, &["|"]), &[",", ";"]);
        self.body(context, &callback.given, start, tokens.span(start).start..tokens.span(end).start);
        Ty::Closure(Some(index))
    }

    /// The parameters' names follow the token `start`.
    fn body(&mut self, context: Context, given: &[Ty], mut start: usize, scope: Span) {
        let function = &self.tree.functions[context.function as usize];
        let (outer, outside) = (std::mem::replace(&mut self.context, context), self.variables.in_scope().len());
        for id in 0..function.params {
            start =
                self.declare(id, start + 1, given.get(id).cloned().unwrap_or_default(), Sort::Parameter, scope.clone());
        }
        self.statements(&function.body, Role::Last);
        self.variables.leave(outside);
        self.context = outer;
    }

    fn check_loop_variables(&mut self, closure: u32, start: usize) {
        for variable in Vec::from_iter(self.variables.usages().captured_by(closure)) {
            if self.variables.get(variable).is_some_and(|declared| declared.sort == Sort::Loop) {
                let name = self.name_of(variable);
                let span = self.tokens.span(self.tokens.find(start, name).unwrap_or(start));
                let message = format!("this closure outlives its turn of the loop, and will see the last `{name}`");
                let help =
                    format!("all turns share one `{name}`, so start the loop's body with `let {name} = {name};`");
                self.report(Finding::probable("loop-closure", span, message).help(help));
            }
        }
    }
}
