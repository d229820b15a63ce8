//! The functions that a file can call without defining them, with what is known of each.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use rekindle_vm::{Type, syntax};
use rhai::Module;

use crate::types::{Ty, word_for};
use crate::{Function, Model, Signature};

/// The library's functions that change their first argument, and give `()`.
const IN_PLACE: [&str; 23] = [
    "append",
    "chop",
    "clear",
    "crop",
    "dedup",
    "fill_with",
    "for_each",
    "insert",
    "make_lower",
    "make_upper",
    "mixin",
    "pad",
    "push",
    "replace",
    "reverse",
    "set",
    "sort",
    "sort_by",
    "sort_desc",
    "splice",
    "trim",
    "truncate",
    "set_tag",
];
const TAKING: [&str; 5] = ["drain", "pop", "remove", "retain", "shift"];

/// By name, the indexes of the model's functions.
pub(crate) struct Documentation(HashMap<String, Vec<usize>>);

/// The parameters of the functions that an extension gives to one sort of its scripts, by name.
pub(crate) struct Extras(BTreeMap<String, Vec<Box<[Type]>>>);

#[derive(Clone, Copy)]
pub(crate) struct Natives<'a> {
    pub model: &'a Model,
    pub documentation: &'a Documentation,
    /// `None` for a pack's file.
    pub extras: Option<&'a Extras>,
}

#[derive(Clone, Copy)]
pub(crate) struct Overload<'a> {
    pub params: &'a [Type],
    pub source: Source,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Library,
    /// The kernel or the host.
    Documented,
    Extension,
}

impl Function {
    /// Each parameter's name and type.
    pub(crate) fn params(&self) -> impl Iterator<Item = (&str, &str)> {
        self.signature.params.iter().map(|param| param.split_once(": ").unwrap_or((param, "?")))
    }

    /// As a signature spells it, without the `?` of one that may be `()`.
    pub(crate) fn type_of_param(&self, index: usize) -> &str {
        match self.params().nth(index) {
            Some(("seconds", "?")) if !self.is_the_hosts => "float",
            Some((_, word)) => word.trim_end_matches('?'),
            None => "",
        }
    }
}

impl Documentation {
    pub fn of(functions: &[Function]) -> Self {
        let mut all = HashMap::<_, Vec<_>>::default();
        for (index, function) in functions.iter().enumerate() {
            all.entry(function.signature.name.clone()).or_default().push(index);
        }
        Self(all)
    }
}

impl Extras {
    pub fn of(module: &Arc<Module>) -> Self {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for (name, params) in syntax::functions_of(module) {
            all.entry(name).or_default().push(params);
        }
        Self(all)
    }
}

impl Overload<'_> {
    pub fn takes(&self, arguments: &[Ty]) -> bool {
        self.params.len() == arguments.len() && arguments.iter().zip(self.params).all(|(ty, param)| ty.may_be(*param))
    }
}

impl<'a> Natives<'a> {
    pub fn overloads(self, name: &str) -> Vec<Overload<'a>> {
        let of_the_extension = self.extras.and_then(|extras| extras.0.get(name)).into_iter().flatten();
        let mut all = Vec::from_iter(of_the_extension.map(|params| Overload { params, source: Source::Extension }));
        for (params, is_documented) in self.model.engine.overloads(name) {
            // Only an extension's script can get hold of another pack's store.
            let is_for_scripts = name == "store::of"
                || is_documented && self.model.store_type.is_some_and(|it| params.first() == Some(&it));
            if self.extras.is_some() || !is_for_scripts {
                all.push(Overload { params, source: if is_documented { Source::Documented } else { Source::Library } });
            }
        }
        all
    }

    /// Whether the host or the extension may have given an operator its own meaning for these operands.
    pub fn is_overloaded(self, operator: &str, operands: &[Ty; 2]) -> bool {
        let are_numbers = operands.iter().all(Ty::is_number);
        !are_numbers && self.overloads(operator).iter().any(|it| it.source != Source::Library && it.takes(operands))
    }

    /// A deterministic kernel does, unless its host has given scripts a clock of that name.
    pub fn refuses_timestamp(self) -> bool {
        let is_replaced = self.documented("timestamp").any(|it| it.is_the_hosts && it.signature.params.is_empty());
        self.model.is_deterministic && !is_replaced
    }

    pub fn has_module(self, module: &str) -> bool {
        self.own_names().any(|name| name.split_once("::").is_some_and(|(known, _)| known == module))
    }

    pub fn documented(self, name: &str) -> impl Iterator<Item = &'a Function> + use<'a> {
        let is_for_scripts =
            |it: &Function| !it.is_the_hosts && (it.signature.name == "store::of" || it.type_of_param(0) == "Store");
        let all = self.documentation.0.get(name).into_iter().flatten().map(move |index| &self.model.functions[*index]);
        all.filter(move |it| self.extras.is_some() || !is_for_scripts(it))
    }

    /// Whether such a call is sure to mean a function of the kernel's.
    pub fn is_the_kernels(self, name: &str, arguments: usize) -> bool {
        let mut alike = self.documented(name).filter(|it| it.signature.params.len() == arguments).peekable();
        alike.peek().is_some()
            && alike.all(|it| !it.is_the_hosts)
            && self.extras.is_none_or(|extras| !extras.0.contains_key(name))
    }

    /// The names that the kernel, the host and the extension have given, and not the library's hundreds.
    pub fn own_names(self) -> impl Iterator<Item = &'a str> {
        let documented = self.documentation.0.keys().filter(move |name| self.documented(name).next().is_some());
        documented.chain(self.extras.into_iter().flat_map(|extras| extras.0.keys())).map(String::as_str)
    }

    pub fn names(self) -> impl Iterator<Item = &'a str> {
        self.model
            .engine
            .native_names()
            .chain(self.extras.into_iter().flat_map(|extras| extras.0.keys().map(String::as_str)))
    }

    /// The ways to call `name` with `receiver` first or, without one, all of them.
    pub fn signatures(self, name: &str, receiver: Option<&Ty>) -> Vec<Signature> {
        let mut all = Vec::new();
        let fits = |it: &Overload| receiver.is_none_or(|ty| it.params.first().is_some_and(|first| ty.may_be(*first)));
        for overload in self.overloads(name).into_iter().filter(fits) {
            let words = Vec::from_iter(overload.params.iter().map(|param| word_for(*param).to_owned()));
            match overload.source {
                Source::Documented => {
                    let alike = self.documented(name).filter(|it| it.signature.params.len() == words.len());
                    all.extend(alike.map(|it| it.signature.clone()));
                }
                // Those are for `u8`, `f32`, blobs and the like.
                Source::Library if words.iter().any(|word| word == "object") => {}
                source => {
                    let first = words.first().map_or(Ty::Unknown, |word| Ty::named(word));
                    let returns = if source == Source::Library { library_result(name, &[first]) } else { Ty::Unknown };
                    let (name, returns) = (name.into(), returns.word().into());
                    all.push(Signature { name, params: words, returns, about: String::new() });
                }
            }
        }
        all.sort_by(|one, other| (one.params.len(), &one.params).cmp(&(other.params.len(), &other.params)));
        all.dedup();
        all
    }
}

/// Whether a function of the library's changes this first argument, and gives `()`.
pub(crate) fn works_in_place(name: &str, receiver: &Ty) -> bool {
    IN_PLACE.contains(&name) || name == "remove" && matches!(receiver, Ty::Text(_))
}

/// Whether a function of the library's does nothing but change its first argument.
pub(crate) fn only_changes_receiver(name: &str) -> bool {
    IN_PLACE.contains(&name) && name != "for_each"
}

/// Whether a function of the library's takes something out of its first argument, and gives that.
pub(crate) fn takes_out(name: &str) -> bool {
    TAKING.contains(&name)
}

pub(crate) fn changes_receiver(name: &str) -> bool {
    IN_PLACE.contains(&name) || takes_out(name)
}

/// The library's name for what Lua, Python or JavaScript call this.
pub(crate) fn in_other_languages(name: &str) -> Option<&'static str> {
    Some(match name {
        "length" | "size" => "len",
        "includes" => "contains",
        "tostring" | "toString" | "str" => "to_string",
        "tonumber" | "parseInt" => "parse_int",
        "upper" | "toUpperCase" => "to_upper",
        "lower" | "toLowerCase" => "to_lower",
        "any" => "some",
        "ceil" => "ceiling",
        _ => return None,
    })
}

/// What a function of the library's gives. Rhai does not tell, so this knows the common ones.
pub(crate) fn library_result(name: &str, arguments: &[Ty]) -> Ty {
    match (name.strip_prefix("get$").unwrap_or(name), arguments) {
        (_, [receiver, ..]) if works_in_place(name, receiver) => Ty::Unit,
        ("len" | "index_of" | "to_int" | "parse_int" | "sign", _) => Ty::Int,
        ("to_float" | "parse_float", _) => Ty::Float,
        ("sqrt" | "floor" | "ceiling" | "round" | "abs", [Ty::Float]) => Ty::Float,
        ("abs", [Ty::Int]) | ("min" | "max", [Ty::Int, Ty::Int]) => Ty::Int,
        ("is_empty" | "contains" | "starts_with" | "ends_with" | "some" | "all" | "is_odd" | "is_even", _) => Ty::Bool,
        ("to_string" | "to_debug" | "to_json" | "type_of" | "sub_string", _) => Ty::TEXT,
        ("to_upper" | "to_lower", [Ty::Text(_)]) => Ty::TEXT,
        ("keys", _) | ("split", [Ty::Text(_), ..]) => Ty::array(Ty::TEXT),
        ("values", [Ty::Map(value)]) => Ty::Array(value.clone()),
        ("values", _) | ("map", [Ty::Array(_), ..]) => Ty::any_array(),
        ("filter" | "extract" | "drain" | "retain", [array @ Ty::Array(_), ..]) => array.clone(),
        ("find" | "get" | "pop" | "shift" | "remove", [Ty::Array(item), ..]) => Ty::clone(item).unless_unit(),
        ("vec2", _) => Ty::Vec2,
        ("vec3", _) | ("cross", [Ty::Vec3, ..]) => Ty::Vec3,
        ("length" | "distance" | "dot", _) | ("cross", [Ty::Vec2, ..]) => Ty::Float,
        ("normalize" | "lerp", [vector, ..]) if vector.is_vector() => vector.clone(),
        ("lerp", [Ty::Int | Ty::Float, ..]) | ("clamp", [Ty::Float, ..]) => Ty::Float,
        ("clamp", [Ty::Int, Ty::Int, Ty::Int]) => Ty::Int,
        ("Fn", _) => Ty::Closure(None),
        _ => Ty::Unknown,
    }
}
