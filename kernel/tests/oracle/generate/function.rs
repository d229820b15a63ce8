//! Named functions and closures. A function is made when a call or a callback first needs it.

use super::{Generator, ONLY_IN_PLAIN_RHAI};
use crate::scope::{Access, DATA, Scope, Type, Variable, type_named};

const MOST_FUNCTIONS: usize = 6;

#[derive(Clone, PartialEq)]
struct Signature {
    this: Option<(Type, Access)>,
    parameters: Vec<Type>,
    result: Type,
}

pub(super) struct Function {
    name: String,
    signature: Signature,
    pub text: String,
}

impl Signature {
    /// From what stands in a `$fn` hole, such as `this int, int -> bool`.
    fn read(text: &str, generic: Type) -> Self {
        let resolve = |name: &str| if name == "T" { generic } else { type_named(name).expect("it is a type") };
        let (inputs, result) = text.split_once("->").expect("a signature has a result");
        let mut signature = Self { this: None, parameters: Vec::new(), result: resolve(result.trim()) };
        for input in inputs.split(',').map(str::trim).filter(|input| !input.is_empty()) {
            match input.split_once(' ') {
                Some(("mut", name)) => signature.this = Some((resolve(name), Access::Writable)),
                Some((_, name)) => signature.this = Some((resolve(name), Access::ReadOnly)),
                None => signature.parameters.push(resolve(input)),
            }
        }
        signature
    }
}

/// The variable that the chain in `text` starts from.
pub(super) fn root_of(text: &str) -> &str {
    let text = text.trim_start_matches('(');
    &text[..text.find(|letter: char| !letter.is_ascii_alphanumeric()).unwrap_or(text.len())]
}

/// What a typed method calls the type, as in `fn array.total()`.
fn name_in_rhai(of_type: Type) -> Option<&'static str> {
    match of_type {
        "int" | "float" | "bool" | "string" | "char" | "blob" => Some(of_type),
        "ints" | "rows" | "grid" => Some("array"),
        "table" | "record" | "world" => Some("map"),
        _ => None,
    }
}

impl Generator {
    /// A callback for a method that is called on the variable `receiver`, or on a part of it.
    pub(super) fn callback_for(&mut self, receiver: &str, signature: &str, generic: Type) -> String {
        let signature = Signature::read(signature, generic);
        self.scoped(|generator| {
            generator.scope.lock(receiver);
            generator.callback(signature)
        })
    }

    fn callback(&mut self, mut signature: Signature) -> String {
        let is_func = signature == Signature { this: None, parameters: vec!["int"], result: "int" };
        if is_func
            && self.chance(30)
            && let Some(variable) = self.place('#', "func")
        {
            return variable;
        }
        let mut curried = String::new();
        if signature.this.is_none() && self.chance(10) {
            let of_type = self.pick(&DATA);
            signature.parameters.insert(0, of_type);
            curried = format!(".curry({})", self.leaf(of_type));
        }
        if self.can_add_a_function() && self.chance(15) {
            let name = self.new_name("f");
            self.define(&name, signature);
            return if self.rng.bool() { format!("{name}{curried}") } else { format!("Fn(\"{name}\"){curried}") };
        }
        let closure = self.scoped(|generator| {
            let parameters = generator.enter(&signature);
            if generator.fuel > 0 && generator.chance(35) {
                format!("|{parameters}| {{\n{}\n}}", generator.function_body(signature.result))
            } else {
                format!("|{parameters}| {}", generator.expression(signature.result))
            }
        });
        if curried.is_empty() { closure } else { format!("({closure}){curried}") }
    }

    /// A call to a function or a method, old or new, that returns `result`.
    pub(super) fn call(&mut self, result: Type) -> String {
        let fitting = self.functions.iter().filter(|function| function.signature.result == result);
        let fitting: Vec<_> = fitting.map(|function| (function.name.clone(), function.signature.clone())).collect();
        let (name, signature) = match self.rng.choice(fitting) {
            Some(known) if self.chance(60) => known,
            _ if self.can_add_a_function() => self.new_function(result),
            _ => return self.leaf(result),
        };
        let mut text = String::new();
        if let Some((of_type, _)) = signature.this {
            text = self.place('@', of_type).unwrap_or_else(|| format!("same({})", self.leaf(of_type))) + ".";
        }
        let mut arguments = Vec::new();
        for of_type in signature.parameters {
            arguments.push(match of_type {
                "func" => self.callback_for(root_of(&text), "int -> int", result),
                _ => self.expression(of_type),
            });
        }
        format!("{text}{name}({})", arguments.join(", "))
    }

    fn can_add_a_function(&self) -> bool {
        self.fuel > 0 && self.functions.len() < MOST_FUNCTIONS
    }

    fn new_function(&mut self, result: Type) -> (String, Signature) {
        let this = self.chance(40).then(|| (self.pick(&DATA), Access::Writable));
        let mut parameters = Vec::new();
        for _ in 0..self.rng.usize(0..4) {
            parameters.push(if self.chance(12) { "func" } else { self.pick(&DATA) });
        }
        let signature = Signature { this, parameters, result };
        let only_for = this.and_then(|(of_type, _)| name_in_rhai(of_type)).filter(|_| self.rng.bool());
        let prefix = only_for.map(|name| format!("{name}.")).unwrap_or_default();

        // Functions for direct calls share a few names, and so overload one another. The name is
        // chosen last, because the body may define more of them.
        let rest = self.parameters_and_body(&signature);
        let shared = self.pick(&["first", "second"]);
        let clashes = |function: &Function| {
            function.name == shared && function.signature.parameters.len() == signature.parameters.len()
        };
        let name = if self.functions.iter().any(clashes) { self.new_name("f") } else { shared.to_owned() };
        let text = format!("fn {prefix}{name}{rest}");
        self.functions.push(Function { name: name.clone(), signature: signature.clone(), text });
        (name, signature)
    }

    fn define(&mut self, name: &str, signature: Signature) {
        let text = format!("fn {name}{}", self.parameters_and_body(&signature));
        self.functions.push(Function { name: name.to_owned(), signature, text });
    }

    fn parameters_and_body(&mut self, signature: &Signature) -> String {
        self.scoped(|generator| {
            generator.scope = generator.scope_of_a_function();
            let parameters = generator.enter(signature);
            let body = generator.function_body(signature.result);
            format!("({parameters}) {{\n{}{body}\n}}", generator.constants_for_plain_rhai(&body))
        })
    }

    /// A `fn` sees only the file's constants.
    pub(super) fn scope_of_a_function(&self) -> Scope {
        let constants = self.scope.variables.iter().filter(|variable| variable.access == Access::FileConstant);
        Scope { variables: constants.cloned().collect(), nesting: self.scope.nesting, ..Scope::default() }
    }

    /// In plain Rhai it does not, so there a `fn` starts by declaring those that its `body` uses.
    pub(super) fn constants_for_plain_rhai(&self, body: &str) -> String {
        let mut lines = String::new();
        for Variable { name, .. } in self.scope_of_a_function().variables {
            if body.contains(&name) {
                lines += &format!("{ONLY_IN_PLAIN_RHAI}const {name} = global::{name};\n");
            }
        }
        lines
    }

    /// Puts the scope inside a function with this signature, and gives its list of parameters.
    fn enter(&mut self, signature: &Signature) -> String {
        self.scope.breaks_with = None;
        self.scope.returns = Some(signature.result);
        self.scope.hide("this");
        let mut names = Vec::new();
        for of_type in &signature.parameters {
            let name = self.new_name("v");
            self.scope.declare(&name, of_type, Access::Writable);
            names.push(name);
        }
        if let Some((of_type, access)) = signature.this {
            self.scope.declare("this", of_type, access);
        }
        names.join(", ")
    }

    fn function_body(&mut self, result: Type) -> String {
        let statements = self.statements();
        let value = self.expression(result);
        let last = if self.chance(20) { format!("return {value};") } else { value };
        format!("{statements}\n{last}")
    }
}
