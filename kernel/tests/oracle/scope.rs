//! The types that the generator thinks in, and what it knows at one point of a program.

/// A type is known by its name in the forms, where `== NAME literal` shows its shape.
pub type Type = &'static str;

/// The types that can be shown and compared. One that is listed twice is chosen twice as often.
pub const DATA: [Type; 17] = [
    "int", "int", "int", "float", "bool", "string", "string", "char", "blob", "ints", "ints", "table", "record",
    "rows", "grid", "maybe", "world",
];

/// The types that hold closures. Variables of these are never assigned to; see [`Scope::lock`].
pub const CODE: [Type; 2] = ["func", "object"];

/// From a value of the first type, a form of the rule in the middle leads to a part of the last type.
pub const STEPS: [(Type, &str, Type); 15] = [
    ("ints", "item", "int"),
    ("grid", "item", "ints"),
    ("rows", "item", "record"),
    ("table", "entry", "int"),
    ("record", "field_n", "int"),
    ("record", "field_x", "float"),
    ("record", "field_s", "string"),
    ("record", "field_list", "ints"),
    ("world", "field_rows", "rows"),
    ("world", "field_bag", "table"),
    ("world", "field_boss", "maybe"),
    ("object", "field_n", "int"),
    ("object", "field_list", "ints"),
    ("actor", "field_n", "int"),
    ("actor", "field_list", "ints"),
];

/// An object as its own methods see it: they use its fields, and do not call one another.
const ACTOR: Type = "actor";

pub fn type_named(name: &str) -> Option<Type> {
    DATA.into_iter().chain(CODE).chain([ACTOR]).find(|known| *known == name)
}

/// Whether a value of type `whole` is a `part`, or has one somewhere inside it.
pub fn holds(whole: Type, part: Type) -> bool {
    whole == part || STEPS.iter().any(|&(from, _, to)| from == whole && holds(to, part))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Writable,
    /// `this` in a callback of a method such as `map`, which is not meant to change anything.
    ReadOnly,
    Constant,
    /// A constant at the top level, which functions see too.
    FileConstant,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub of_type: Type,
    pub access: Access,
}

#[derive(Clone, Default)]
pub struct Scope {
    /// In the order of their declarations.
    pub variables: Vec<Variable>,
    /// The value of the innermost loop, if `break` is allowed here.
    pub breaks_with: Option<Type>,
    /// The function's result, if `return` is allowed here.
    pub returns: Option<Type>,
    pub in_try: bool,
    /// How many blocks are open.
    pub nesting: usize,
}

impl Scope {
    pub fn declare(&mut self, name: &str, of_type: Type, access: Access) {
        self.hide(name);
        self.variables.push(Variable { name: name.to_owned(), of_type, access });
    }

    pub fn hide(&mut self, name: &str) {
        self.variables.retain(|variable| variable.name != name);
    }

    /// Hides all through which a callback could reach the variable whose method is calling it, which
    /// in plain Rhai is a data race. A closure can only have captured it if it was declared later.
    pub fn lock(&mut self, name: &str) {
        if let Some(at) = self.variables.iter().position(|variable| variable.name == name) {
            let later = self.variables.split_off(at).into_iter().skip(1);
            self.variables.extend(later.filter(|variable| !CODE.contains(&variable.of_type)));
        }
    }
}
