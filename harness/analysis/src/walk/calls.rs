//! Calls: which function is meant, whether the arguments fit it, and what becomes of its result.

use rekindle_vm::diagnostic::{count, nearest};
use rekindle_vm::syntax::{Call, Callee, Expr, Kind, Link, LinkKind, Route, Style};

use super::closures::Callback;
use super::fields::Fit;
use super::{Argument, Role, Walk};
use crate::natives::{self, Overload, Source};
use crate::types::{Ty, word_for};
use crate::waiting::Target;
use crate::{Finding, Function, Span, Symbol};

/// What a function is known to do with an argument.
pub(super) enum Wanted {
    Value(Role),
    Fields(Ty, Fit),
    Closure(Callback),
}

/// A call to a function that no script defines.
pub(super) struct NativeCall<'a> {
    /// With any `module::`.
    pub name: &'a str,
    /// Of that name.
    pub span: Span,
    /// A method's receiver is the first.
    pub arguments: Vec<Argument<'a>>,
    is_method: bool,
    pub role: Role,
}

impl NativeCall<'_> {
    fn types(&self) -> Vec<Ty> {
        self.arguments.iter().map(|argument| argument.ty.clone()).collect()
    }

    fn not_found(&self) -> String {
        let written = self.arguments.len() - usize::from(self.is_method);
        format!("function not found: `{}` with {}", self.name, count(written, "argument"))
    }
}

impl<'a> Walk<'a> {
    pub(super) fn call(&mut self, whole: &Expr, call: &'a Call, role: Role) -> Ty {
        let token = self.tokens.at(whole.at);
        let last = self.tokens.end_of_path(token);
        let span = self.tokens.span(token).start..self.tokens.span(last).end;
        if let Callee::Native(name) = &call.callee {
            let native = NativeCall { name, span, arguments: Vec::new(), is_method: false, role };
            let ty = self.native(native, &call.arguments, false);
            return self.note_result(last, ty);
        }
        let types = self.plain_arguments(&call.arguments);
        match &call.callee {
            Callee::Function(function) => self.own_call(*function, span, types),
            Callee::Imported(route) => {
                self.imported_call(route, token, types.len());
                self.check_call_may_wait(&Target::imported(route, types.len()), &self.tokens.text[span.clone()], span);
            }
            _ => {}
        }
        Ty::Unknown
    }

    /// What `value.name(…)` means is the first of these that fits: `call` and `curry`, a closure that a
    /// map holds under that name, a function of the file, a native one.
    pub(super) fn method(&mut self, receiver: Argument<'a>, link: &'a Link, role: Role, is_on_copy: bool) -> Ty {
        let LinkKind::Method { name, arguments, style } = &link.kind else { return Ty::Unknown };
        let (name, token, is_method) = (name.text().as_str(), self.tokens.at(link.at), *style == Style::Method);
        let span = self.tokens.span(token);
        let may_be_held = match &receiver.ty {
            Ty::Record(record) if !record.is_open => {
                record.member(name).is_some_and(|it| matches!(it.ty, Ty::Unknown | Ty::Closure(_)))
            }
            Ty::Unknown | Ty::Map(_) | Ty::Record(_) => self.project.may_be_a_key(name),
            _ => false,
        };
        let has_so_many = |index: &&u32| self.tree.functions[**index as usize].params == arguments.len();
        let own = self.tree.named(name).iter().find(has_so_many).filter(|_| is_method);
        // A test's `errors` is worth knowing even if some map has such a key.
        let is_native = name == "errors" && self.project.is_script() || !(is_method && may_be_held);
        if own.is_none() && is_native && !["call", "curry"].contains(&name) {
            let native = NativeCall { name, span, arguments: vec![receiver], is_method, role };
            let ty = self.native(native, arguments, is_on_copy);
            return self.note_result(token, ty);
        }
        let types = self.plain_arguments(arguments);
        if let Some(function) = own {
            self.own_call(*function, span, types);
        } else if !self.project.natives.overloads(name).is_empty() {
            self.notes.mention(span, Symbol::Native(name.into()));
        }
        Ty::Unknown
    }

    fn own_call(&mut self, function: u32, span: Span, types: Vec<Ty>) {
        self.check_call_may_wait(&Target::Own(function), &self.tree.functions[function as usize].name, span.clone());
        self.notes.mention(span, self.symbol_of(function));
        self.pending.note_call(function, types);
    }

    fn plain_arguments(&mut self, arguments: &'a [Expr]) -> Vec<Ty> {
        arguments.iter().map(|argument| self.expression(argument, Role::Used)).collect()
    }

    /// An editor asks for it at the closing bracket.
    fn note_result(&mut self, name: usize, ty: Ty) -> Ty {
        if let Some(close) = self.tokens.partner(name + 1).filter(|_| self.tokens.text_of(name + 1) == "(") {
            self.notes.ty(self.tokens.span(close), &ty);
        }
        ty
    }

    fn imported_call(&mut self, route: &Route, token: usize, params: usize) {
        let Some((file, survey)) = self.follow(route, token) else { return };
        let (name, span) = (&route.name, self.tokens.span(self.tokens.end_of_path(token)));
        let named = || survey.functions.iter().filter(|function| function.name == name);
        let finding = match (named().find(|function| function.params.len() == params), named().next()) {
            (Some(function), _) if function.is_public => None,
            (Some(_), _) => {
                let finding =
                    Finding::certain("unknown-function", span.clone(), format!("`{name}` is private to {file}"));
                Some(finding.help("take away its `private`"))
            }
            (None, Some(other)) => {
                let message =
                    format!("`{name}` in {file} takes {}, not {params}", count(other.params.len(), "argument"));
                let help = format!("it is called as `{name}({})`", other.params.join(", "));
                Some(Finding::certain("argument-count", span.clone(), message).help(help))
            }
            (None, None) => {
                let public = survey.functions.iter().filter(|it| it.is_public).map(|it| it.name.as_str());
                let message = format!("{file} has no function `{name}`");
                Some(Finding::certain("unknown-function", span.clone(), message).among(name, public))
            }
        };
        finding.into_iter().for_each(|finding| self.report(finding));
        self.notes.mention(span, Symbol::Function { file, name: name.into(), params });
    }
}

/// Native functions.
impl<'a> Walk<'a> {
    /// `rest` are the arguments that have not been walked yet.
    fn native(&mut self, mut call: NativeCall<'a>, rest: &'a [Expr], is_on_copy: bool) -> Ty {
        let (natives, total) = (self.project.natives, call.arguments.len() + rest.len());
        let is_the_kernels = !call.is_method && natives.is_the_kernels(call.name, total);
        for expression in rest {
            let wanted = match is_the_kernels {
                true => self.wanted_by_kernel(&call, total, expression),
                false => self.wanted_by_others(&call),
            };
            let ty = match (wanted, &expression.kind) {
                (Wanted::Closure(callback), Kind::Closure(function)) => self.closure(expression, *function, &callback),
                (Wanted::Closure(_), _) => self.expression(expression, Role::Used),
                (Wanted::Fields(record, fit), _) => self.fill(expression, &record, fit),
                (Wanted::Value(role), _) => self.expression(expression, role),
            };
            call.arguments.push(Argument { expression, ty });
        }
        self.notes.mention(call.span.clone(), Symbol::Native(call.name.into()));
        if call.name == "timestamp" && total == 0 && self.project.natives.refuses_timestamp() {
            let message = "`timestamp` is not available, since this host has to run alike on every machine";
            self.report(
                Finding::certain("unavailable", call.span, message).help("use `time::now()` or `time::ticks()`"),
            );
            return Ty::Unknown;
        }
        if let ("Fn", [name]) = (call.name, &call.arguments[..]) {
            self.check_permission_of_pointer(name.expression);
        }
        let Some(fitting) = self.fitting_overloads(&call) else { return Ty::Unknown };
        if fitting.iter().all(|it| it.source == Source::Library) {
            return self.library_call(&call, is_on_copy);
        } else if fitting.iter().any(|it| it.source != Source::Documented) {
            return Ty::Unknown;
        }
        let Some(documented) = self.fitting_signatures(&call) else { return Ty::Unknown };
        self.check_answer(&call, &documented);
        if !is_the_kernels {
            self.check_permission(&documented, call.span.clone());
            self.hosts_call(&call, &documented);
        } else if let Some(result) = self.kernel_call(&call) {
            return result;
        }
        Ty::join_all(documented.iter().map(|it| self.project.result_named(&it.signature.returns)))
    }

    fn wanted_by_others(&self, call: &NativeCall) -> Wanted {
        let visitor = |given| Wanted::Closure(Callback { given, ..Callback::default() });
        let is_the_librarys =
            || self.project.natives.overloads(call.name).iter().all(|it| it.source == Source::Library);
        match (call.name, call.arguments.first().map(|first| &first.ty)) {
            ("map" | "filter" | "some" | "all" | "find" | "find_map" | "retain" | "drain", Some(Ty::Array(item)))
                if is_the_librarys() =>
            {
                visitor(vec![Ty::clone(item)])
            }
            ("sort" | "sort_by" | "order" | "order_by", Some(Ty::Array(item))) if is_the_librarys() => {
                visitor(vec![Ty::clone(item); 2])
            }
            ("push" | "insert", Some(_)) => Wanted::Value(Role::Kept),
            ("test" | "before_each" | "after_each", _) if self.project.is_script() => Wanted::Value(Role::Kept),
            ("errors", _) if self.project.is_script() => {
                Wanted::Closure(Callback { is_meant_to_fail: true, ..Callback::default() })
            }
            // A test may well assert that something is `()`.
            _ if self.project.is_script() => Wanted::Value(Role::Tested),
            _ => Wanted::Value(Role::Used),
        }
    }

    /// `None` if there is none, which is reported.
    fn fitting_overloads(&mut self, call: &NativeCall<'a>) -> Option<Vec<Overload<'a>>> {
        let (mut left, types) = (self.project.natives.overloads(call.name), call.types());
        let is_known = !left.is_empty() || !self.tree.named(call.name).is_empty();
        left.retain(|overload| overload.params.len() == types.len());
        if left.is_empty() {
            if !self.project.survey.optional_functions.contains(call.name) {
                let finding = if is_known { self.wrong_count(call) } else { self.unknown_function(call) };
                self.report(Finding { is_certain: !self.may_be_a_computed_method(call), ..finding });
            }
            return None;
        }
        for (index, ty) in types.iter().enumerate() {
            if left.iter().any(|overload| ty.may_be(overload.params[index])) {
                left.retain(|overload| ty.may_be(overload.params[index]));
            } else if index == 0 && call.is_method {
                let message = format!("{} has no method `{}`", ty.described(), call.name);
                let help = format!("it is for these: {}", words(&left, 0).join(", "));
                let finding = Finding::certain("unknown-function", call.span.clone(), message);
                let fits = |meant: &&str| self.project.natives.overloads(meant).iter().any(|it| it.takes(&types));
                let finding = match natives::in_other_languages(call.name).filter(fits) {
                    Some(meant) => finding.meant(Some(meant)),
                    None => finding.help(help),
                };
                let is_certain = !self.context.is_guarded && !self.may_be_a_computed_method(call);
                self.report(Finding { is_certain, ..finding });
                return None;
            } else {
                self.misfit(call, index, &words(&left, index));
                return None;
            }
        }
        Some(left)
    }

    fn may_be_a_computed_method(&self, call: &NativeCall) -> bool {
        let may_be_a_map = |it: &Argument| matches!(it.ty, Ty::Unknown | Ty::Map(_) | Ty::Record(_));
        call.is_method
            && call.arguments.first().is_some_and(may_be_a_map)
            && self.project.any_file(|survey| survey.has_computed_methods)
    }

    /// As [`fitting_overloads`](Self::fitting_overloads). A signature knows more: a parameter that
    /// takes a float is matched by any value.
    fn fitting_signatures(&mut self, call: &NativeCall<'a>) -> Option<Vec<&'a Function>> {
        let has_so_many = |it: &&Function| it.signature.params.len() == call.arguments.len();
        let mut left = Vec::from_iter(self.project.natives.documented(call.name).filter(has_so_many));
        for (index, argument) in call.arguments.iter().enumerate() {
            let fits = |it: &&Function| argument.ty.may_fill(&Ty::named(it.type_of_param(index)));
            if !left.iter().any(fits) {
                self.misfit(call, index, &[left.first()?.type_of_param(index)]);
                return None;
            }
            left.retain(fits);
        }
        Some(left).filter(|left| !left.is_empty())
    }

    /// Reports an argument that is none of the types that are `wanted`.
    fn misfit(&mut self, call: &NativeCall<'a>, index: usize, wanted: &[&str]) {
        let (given, types) = (&call.arguments[index], Vec::from_iter(wanted.iter().map(|word| Ty::named(word))));
        let described =
            |(ty, word): (&Ty, &&str)| if *ty == Ty::Unknown { format!("`{word}`") } else { ty.described() };
        let wanted = Vec::from_iter(types.iter().zip(wanted).map(described)).join(" or ");
        let message = format!("`{}` takes {wanted} here, not {}", call.name, given.ty.described());
        let mut finding = self.wrong_type(given, types.first().unwrap_or(&Ty::Unknown), message);
        if index == 0 && call.is_method {
            (finding.span, finding.fix) = (call.span.clone(), None);
        }
        let help = Vec::from_iter(finding.help.take().into_iter().chain(self.usage(call))).join("\n");
        self.report(if help.is_empty() { finding } else { finding.help(help) });
    }

    /// Says how the function is called.
    fn usage(&self, call: &NativeCall) -> Option<String> {
        const SHOWN: usize = 4;
        let own = self.tree.named(call.name).iter().map(|index| {
            let function = &self.tree.functions[*index as usize];
            Vec::from_iter(function.variables[..function.params].iter().map(|it| it.name.as_str())).join(", ")
        });
        let receiver = call.arguments.first().filter(|_| call.is_method).map(|receiver| &receiver.ty);
        let natives = self.project.natives.signatures(call.name, receiver);
        let natives = natives.iter().filter_map(|it| Some(it.params.get(usize::from(call.is_method)..)?.join(", ")));
        let mut ways = Vec::from_iter(own.chain(natives).map(|params| format!("`{}({params})`", call.name)));
        ways.dedup();
        ways.truncate(SHOWN);
        (!ways.is_empty()).then(|| format!("it is called as {}", ways.join(" or ")))
    }

    fn wrong_count(&self, call: &NativeCall) -> Finding {
        let finding = Finding::certain("argument-count", call.span.clone(), call.not_found());
        finding.help(self.usage(call).unwrap_or_else(|| format!("`{}` exists, but not for these arguments", call.name)))
    }

    fn unknown_function(&mut self, call: &NativeCall) -> Finding {
        let (name, natives, tree) = (call.name, self.project.natives, self.tree);
        let finding = Finding::certain("unknown-function", call.span.clone(), call.not_found());
        if !call.is_method && self.visible_names().any(|variable| variable == name) {
            return finding
                .help(format!("a closure in a variable is called as `{name}.call(…)`"))
                .fix(Some(format!("{name}.call")));
        }
        // What the author or the host wrote is a likelier aim than Rhai's hundreds of functions.
        let own = tree.named_functions().map(|index| tree.functions[index as usize].name.as_str());
        let is_a_word = |name: &&str| name.starts_with(char::is_alphabetic) && !name.contains('$');
        let meant = self.notes.search(|| {
            let of_the_library = || nearest(name, natives.names().filter(is_a_word));
            nearest(name, own.chain(natives.own_names()))
                .or_else(|| natives::in_other_languages(name))
                .or_else(of_the_library)
        });
        match name.split_once("::") {
            Some((module, _)) if meant.is_none() || !natives.has_module(module) && !tree.imports().is_empty() => {
                self.with_help_for_module(finding, name)
            }
            _ => finding.meant(meant),
        }
    }

    fn library_call(&mut self, call: &NativeCall<'a>, is_on_copy: bool) -> Ty {
        let (name, types) = (call.name, call.types());
        let instead = match name {
            "exit" => Some("use `return` to leave a function"),
            "sleep" => Some("use `after(seconds, || …)`, or `task::wait` in a task"),
            _ => None,
        };
        if let Some(help) = instead {
            let message = format!("`{name}` is not available");
            self.report(Finding::certain("unavailable", call.span.clone(), message).help(help));
        }
        let Some(receiver) = types.first() else { return Ty::Unknown };
        let is_used = matches!(call.role, Role::Used | Role::Tested | Role::Kept);
        let is_for_the_change =
            natives::only_changes_receiver(name) || call.role == Role::Dropped && natives::takes_out(name);
        if name == "remove" && !call.is_method && receiver.text().is_some_and(|kind| self.project.kind(kind).is_some())
        {
            let message = "this `remove` takes letters out of a string, and no definition away";
            self.report(Finding::probable("wrong-remove", call.span.clone(), message).meant(Some("content::remove")));
        } else if is_used && natives::works_in_place(name, receiver) {
            let message = format!("`{name}` works in place, and gives `()`");
            let help = "call it on a variable, in a statement of its own, and then use that variable";
            self.report(Finding::probable("in-place-result", call.span.clone(), message).help(help));
            return Ty::Unknown;
        } else if is_on_copy && is_for_the_change {
            let message = format!("`{name}` changes a copy, which is then dropped");
            let help = "keep the copy in a variable and put it back, or use `store::update`";
            self.report(Finding::probable("lost-change", call.span.clone(), message).help(help));
        }
        natives::library_result(name, &types)
    }

    /// A call that is made for its effect gives the handler's result too, if nothing follows it.
    fn check_answer(&mut self, call: &NativeCall, documented: &[&Function]) {
        let Some(event) = self.context.answers.as_ref().filter(|_| call.role == Role::Last) else { return };
        let answers = |it: &&Function| it.signature.returns == "Handle" || it.writes && it.signature.returns != "()";
        // What `atomically` gives is its closure's result, which has been looked at.
        if call.name != "atomically" && documented.iter().all(answers) {
            let message = format!("what `{}` gives becomes this handler's answer to `{event}`", call.name);
            let help =
                "the last statement is the result, even with a `;`, so end with `return;`, or put `return` before it";
            self.report(Finding::probable("accidental-answer", call.span.clone(), message).help(help));
        }
    }
}

/// The types that the overloads take at `index`, without Rhai's many sorts of numbers.
fn words(overloads: &[Overload], index: usize) -> Vec<&'static str> {
    let mut words = Vec::from_iter(overloads.iter().map(|overload| word_for(overload.params[index])));
    words.sort_unstable();
    words.dedup();
    if words.len() > 1 {
        words.retain(|word| *word != "object");
    }
    words
}
