//! Makes a program from a seed, by choosing forms and filling their holes.
//!
//! Each hole asks for a type, so that most programs run to their end. Loops count their turns and a
//! function only calls those made before it, so they do end.

mod expression;
mod function;

use fastrand::Rng;

use crate::grammar::{self, Form, Hole, Piece};
use crate::layout::{function_defined_by, statement_length};
use crate::scope::{Access, CODE, DATA, Scope, Type, type_named};
use function::{Function, root_of};

/// Starts a line that is a comment in a pack, and code in plain Rhai.
pub const ONLY_IN_PLAIN_RHAI: &str = "//plain ";

const HELPERS: &str = include_str!("../forms/helpers.rhai");
/// How many forms a statement of the top level or of `main` may be built from, roughly.
const FUEL: usize = 45;
const DEEPEST_BLOCK: usize = 5;

struct Generator {
    rng: Rng,
    scope: Scope,
    functions: Vec<Function>,
    /// How many names have been given out.
    names: usize,
    /// Once it is used up, only the simplest forms are chosen.
    fuel: usize,
    /// How many more expressions may be put inside the current one.
    depth: usize,
}

/// A form while its holes are being filled.
#[derive(Default)]
struct Draft {
    text: String,
    /// What `T` stands for.
    generic: Type,
    /// What `$again` stands for.
    again: String,
    /// The variables of `%` holes, which come into scope when their line ends.
    pending: Vec<(String, Type)>,
    /// The variable whose method the form is calling, as far as it has got.
    receiver: String,
}

/// Constants, functions, some statements at the top level, and a handler that runs `main`.
pub fn program(seed: u64) -> String {
    let rng = Rng::with_seed(seed);
    let mut generator = Generator { rng, scope: Scope::default(), functions: Vec::new(), names: 0, fuel: 0, depth: 0 };
    let constants = generator.constants();
    let top_level = generator.outer_statements(0..2);
    let main = generator.main();
    let functions = generator.functions.into_iter().map(|function| function.text);
    let lines: Vec<String> = constants.into_iter().chain(functions).chain(top_level).chain([main]).collect();
    let text = lines.join("\n");
    helpers_used_by(&text) + text.as_str()
}

fn helpers_used_by(program: &str) -> String {
    let lines: Vec<&str> = HELPERS.lines().map(str::trim).filter(|line| !line.starts_with("//")).collect();
    let mut used = String::new();
    let mut rest = &lines[..];
    while !rest.is_empty() {
        let (helper, after) = rest.split_at(statement_length(rest));
        if function_defined_by(helper[0]).is_some_and(|name| program.contains(name)) {
            used += &(helper.join("\n") + "\n");
        }
        rest = after;
    }
    used
}

impl Generator {
    fn constants(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        for _ in 0..self.rng.usize(0..3) {
            let of_type = self.pick(&DATA);
            let value = self.literal(of_type);
            let name = self.new_name("K");
            lines.push(format!("const {name} = {value};"));
            self.scope.declare(&name, of_type, Access::FileConstant);
        }
        lines
    }

    /// Either a function, or a closure that shares the variables of the top level.
    fn main(&mut self) -> String {
        let is_closure = self.rng.bool();
        if !is_closure {
            self.scope = self.scope_of_a_function();
        }
        self.scope.nesting = 1;
        let mut lines = Vec::new();
        for _ in 0..self.rng.usize(2..5) {
            self.fuel = FUEL / 4;
            lines.push(self.declaration());
        }
        // Most programs are short, since parsing them is most of what they cost.
        let count = if self.chance(10) { 5..12 } else { 1..4 };
        lines.extend(self.outer_statements(count));
        let shown = self.scope.variables.iter().filter(|variable| !CODE.contains(&variable.of_type));
        let result = shown.map(|variable| variable.name.as_str()).collect::<Vec<_>>().join(", ");
        let body = lines.join("\n");
        if is_closure {
            format!("let main = || {{\n{body}\n[{result}]\n}};\non(\"a:go\", || note(main.call()));")
        } else {
            let constants = self.constants_for_plain_rhai(&format!("{body} {result}"));
            format!("fn main() {{\n{constants}{body}\n[{result}]\n}}\non(\"a:go\", || note(main()));")
        }
    }

    /// Statements that each get fuel of their own. Many are in a `try`, so that the next one runs too.
    fn outer_statements(&mut self, count: std::ops::Range<usize>) -> Vec<String> {
        let mut lines = Vec::new();
        for _ in 0..self.rng.usize(count) {
            self.fuel = FUEL;
            lines.push(if self.chance(45) { self.rule("guarded") } else { self.statement() });
        }
        lines
    }

    fn statement(&mut self) -> String {
        if self.chance(18) {
            return self.declaration();
        }
        let outer_depth = std::mem::replace(&mut self.depth, self.rng.usize(1..4));
        let has_room = self.fuel > 0 && self.scope.nesting < DEEPEST_BLOCK;
        let rule = if has_room && self.chance(35) { "compound" } else { "statement" };
        let text = self.rule(rule);
        self.depth = outer_depth;
        text
    }

    fn declaration(&mut self) -> String {
        let of_type = if self.chance(20) { self.pick(&CODE) } else { self.pick(&DATA) };
        let outer_depth = std::mem::replace(&mut self.depth, self.rng.usize(0..3));
        let value = self.expression(of_type);
        self.depth = outer_depth;
        // At the top level it would be one more constant of the file.
        if self.scope.nesting > 0 && of_type != "object" && self.chance(10) {
            let name = self.new_name("K");
            self.scope.declare(&name, of_type, Access::Constant);
            return format!("const {name} = {value};");
        }
        // Only by data of the same type, since the rest of a form may still use the name.
        let same_type = self.scope.variables.iter().filter(|variable| variable.of_type == of_type);
        let shadowable = same_type.filter(|variable| variable.name.starts_with('v') && !CODE.contains(&of_type));
        let shadowable: Vec<String> = shadowable.map(|variable| variable.name.clone()).collect();
        let name = match self.rng.choice(shadowable) {
            Some(name) if self.chance(25) => name,
            _ => self.new_name("v"),
        };
        self.scope.declare(&name, of_type, Access::Writable);
        format!("let {name} = {value};")
    }

    /// The statements of a block. What they declare stays in scope, for the caller to take out.
    fn statements(&mut self) -> String {
        self.scope.nesting += 1;
        let count = if self.fuel == 0 { 1 } else { self.rng.usize(1..4) };
        (0..count).map(|_| self.statement()).collect::<Vec<_>>().join("\n")
    }

    /// Runs `generate`, and then forgets whatever it did to the scope.
    fn scoped(&mut self, generate: impl FnOnce(&mut Self) -> String) -> String {
        let outer = self.scope.clone();
        let text = generate(self);
        self.scope = outer;
        text
    }

    fn rule(&mut self, name: &str) -> String {
        let generic = self.pick(&DATA);
        self.rule_for(name, generic)
    }

    /// One of the rule's forms, with `generic` for its `T`.
    fn rule_for(&mut self, name: &str, generic: Type) -> String {
        let form = self.choose_form(name, generic);
        self.fuel = self.fuel.saturating_sub(1);
        let mut draft = Draft { generic, ..Draft::default() };
        let mut filling = String::new();
        let declared = self.scope.variables.len();
        for piece in &form.pieces {
            match piece {
                Piece::Text(text) => {
                    draft.text += text;
                    if text.starts_with('.') {
                        draft.receiver = root_of(&filling).to_owned();
                    }
                    if text.contains('\n') {
                        for (name, of_type) in draft.pending.drain(..) {
                            self.scope.declare(&name, of_type, Access::Writable);
                        }
                    }
                }
                Piece::Hole(hole) => {
                    filling = self.fill(hole, &mut draft);
                    draft.text += &filling;
                }
            }
        }
        self.scope.variables.truncate(declared);
        draft.text
    }

    fn choose_form(&mut self, rule: &str, generic: Type) -> &'static Form {
        let forms = grammar::forms(rule);
        let total: u32 = forms.iter().map(|form| form.weight).sum();
        loop {
            let mut ticket = self.rng.u32(0..total);
            let mut index = 0;
            while ticket >= forms[index].weight {
                ticket -= forms[index].weight;
                index += 1;
            }
            let form = &forms[index];
            let dares = !form.risky || self.chance(if self.scope.in_try { 50 } else { 2 });
            if dares && form.pieces.iter().all(|piece| self.can_fill(piece, generic)) {
                return form;
            }
        }
    }

    fn can_fill(&self, piece: &Piece, generic: Type) -> bool {
        let Piece::Hole(hole) = piece else { return true };
        match (hole.sigil, hole.name) {
            ('@' | '&', name) => !self.roots(hole.sigil, type_named(name).unwrap_or(generic)).is_empty(),
            (_, "break" | "continue") => self.scope.breaks_with.is_some(),
            (_, "return") => self.scope.returns.is_some(),
            _ => true,
        }
    }

    fn fill(&mut self, hole: &Hole, draft: &mut Draft) -> String {
        let generic = draft.generic;
        let resolve = |name: &str| if name == "T" { Some(generic) } else { type_named(name) };
        let Some(of_type) = resolve(hole.name) else {
            return self.fill_named(hole, resolve(hole.argument), draft);
        };
        match hole.sigil {
            '$' => self.expression(of_type),
            '#' => self.leaf(of_type),
            '%' => {
                draft.again = self.new_name("v");
                draft.pending.push((draft.again.clone(), of_type));
                draft.again.clone()
            }
            sigil => {
                draft.again = self.place(sigil, of_type).expect("the form was chosen because there is one");
                draft.again.clone()
            }
        }
    }

    fn fill_named(&mut self, hole: &Hole, argument: Option<Type>, draft: &Draft) -> String {
        match hole.name {
            "again" => draft.again.clone(),
            "any" => {
                let of_type = self.pick(&DATA);
                self.expression(of_type)
            }
            "body" => self.scoped(Self::statements),
            "attempt" => self.scoped(|generator| {
                generator.scope.in_try = true;
                generator.statements()
            }),
            "turn" => self.scoped(|generator| {
                generator.scope.breaks_with = argument;
                generator.statements()
            }),
            "break" => self.expression(self.scope.breaks_with.expect("the form is in a loop")),
            "continue" => "continue".to_owned(),
            "return" => self.expression(self.scope.returns.expect("the form is in a function")),
            "fn" => self.callback_for(&draft.receiver, hole.argument, draft.generic),
            "call" => self.call(argument.expect("a call has a type")),
            // Its forms are callbacks, which have to know the chain that they stand in.
            "int_test" => self.scoped(|generator| {
                generator.scope.lock(&draft.receiver);
                generator.rule("int_test")
            }),
            rule => self.rule_for(rule, draft.generic),
        }
    }

    fn new_name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(0..100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(0..choices.len())]
    }
}
