//! Every function that is written in Rust, and the choice between those of one name.
//!
//! They stand in scopes, one inside the other: the library's outermost, then each of the embedder's.
//! A call means the innermost function that takes its arguments. The library's are either ours, or on
//! the list in [`from_rhai`]. Each states its [`Cost`].
//!
//! The functions of floats come from `libm`, since each system's own differ in the last bit.

mod arrays;
mod blobs;
mod call;
mod callbacks;
mod cost;
mod extension;
mod from_rhai;
mod json;
mod language;
mod letters;
mod maps;
mod math;
mod native;
mod parts;
mod ranges;
mod sorting;
mod strings;
mod text;
mod timestamps;
mod vectors;

use std::any::TypeId;
use std::cmp::Reverse;
use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, OnceLock};

pub(crate) use arrays::append_items;
pub use call::NativeCall;
pub(crate) use call::unshare;
pub use cost::Cost;
pub(crate) use extension::{CALL_CLOSURE, ExtensionFunctions};
use foldhash::HashMap;
use from_rhai::Rhai;
pub(crate) use from_rhai::signatures_of;
pub(crate) use maps::{insert, merge};
pub(crate) use math::Math;
pub(crate) use native::Access;
pub(crate) use native::Leaf;
pub use native::{ForeignType, Native};
pub(crate) use ranges::{FloatSteps, IntSteps, Items};
use rekindle_sorted::{Order, SortedSet};
pub use text::show_as_text;
pub(crate) use timestamps::Timestamp;

use crate::op::Operator;
use crate::{Outcome, Type, Value};

const BLOB: Type = Type::Foreign(TypeId::of::<rhai::Blob>());
const RANGE: Type = Type::Foreign(TypeId::of::<Range<i64>>());
const RANGE_INCLUSIVE: Type = Type::Foreign(TypeId::of::<RangeInclusive<i64>>());

/// The scope of the library's own functions.
const OUTERMOST: usize = 0;

pub(crate) struct Library {
    pub rhai: Rhai,
    for_extensions: OnceLock<rhai::Engine>,
    families: Vec<Family>,
    by_name: HashMap<rhai::Identifier, FamilyId>,
    /// By operator: its family, if the embedder has overloaded it.
    overloads: [Option<FamilyId>; Operator::ALL.len()],
    modules: SortedSet<String>,
    /// No function is asked whether it takes a value that is larger, written out.
    largest_value: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct FamilyId(u32);

/// The functions of one name, in the order in which they are tried.
#[derive(Default)]
struct Family {
    candidates: Vec<Candidate>,
    /// A bit for each number of parameters with which one of them may write to its first argument.
    changes_first: u64,
}

struct Candidate {
    native: Arc<Native>,
    scope: usize,
}

fn own_functions() -> Vec<Native> {
    let collections = [arrays::all, blobs::all, callbacks::all, maps::all, ranges::all, sorting::all];
    let others = [language::all, letters::all, math::all, strings::all, text::all, timestamps::all, vectors::all];
    collections.into_iter().chain(others).flat_map(|table: fn() -> Vec<Native>| table()).collect()
}

fn reads(
    name: &str,
    params: &[Type],
    cost: Cost,
    body: impl Fn(&mut NativeCall) -> Outcome + Send + Sync + 'static,
) -> Native {
    Native::new(name, params, body).costing(cost).of_the_library(Access::Reads)
}

fn changes(
    name: &str,
    params: &[Type],
    cost: Cost,
    body: impl Fn(&mut NativeCall) -> Outcome + Send + Sync + 'static,
) -> Native {
    Native::new(name, params, body).costing(cost).of_the_library(Access::Changes)
}

/// Each call of the closure pays for itself.
fn calls_back(
    name: &str,
    params: &[Type],
    body: impl Fn(&mut NativeCall) -> Outcome + Send + Sync + 'static,
) -> Native {
    Native::new(name, params, body).costing(Cost::AsItGoes).of_the_library(Access::CallsBack)
}

impl Library {
    /// Of the embedder's `scopes`, each is inside the one before it.
    pub fn new(largest_value: usize, scopes: Vec<Vec<Native>>, mut types: Vec<ForeignType>) -> Self {
        let mut library = Self {
            rhai: Rhai::new(),
            for_extensions: OnceLock::new(),
            families: Vec::new(),
            by_name: HashMap::default(),
            overloads: Default::default(),
            modules: SortedSet::new(),
            largest_value,
        };
        own_functions().into_iter().for_each(|native| library.add(native, OUTERMOST));

        let is_replaced = |name: &str, params: &[Type]| library.candidates(name).any(|(ours, _)| ours == params);
        library.rhai.listed(is_replaced).into_iter().for_each(|native| library.add(native, OUTERMOST));
        types.extend(ranges::types().into_iter().chain([ForeignType::named::<Timestamp>("timestamp")]));
        types.extend([ForeignType::named::<[f32; 2]>("vec2"), ForeignType::named::<[f32; 3]>("vec3")]);
        for ForeignType { rust_name, name, functions } in types {
            library.rhai.engine.register_type_with_name_raw(rust_name, name);
            functions.into_iter().for_each(|native| library.add(native, OUTERMOST));
        }
        for (natives, scope) in scopes.into_iter().zip(OUTERMOST + 1..) {
            natives.into_iter().for_each(|native| library.add(native, scope));
        }
        for family in &mut library.families {
            family.candidates.order_by_key(|it| (Reverse(it.scope), it.native.rank()));
        }
        library
    }

    fn add(&mut self, native: Native, scope: usize) {
        let id = *self.by_name.entry(native.name.clone()).or_insert_with(|| {
            self.families.push(Family::default());
            FamilyId(self.families.len() as u32 - 1)
        });
        self.modules.extend(native.name.rsplit_once("::").map(|(module, _)| module.to_owned()));
        if let Some(operator) = Operator::named(&native.name).filter(|_| scope != OUTERMOST) {
            self.overloads[operator as usize] = Some(id);
        }
        let family = &mut self.families[id.0 as usize];
        family.changes_first |= u64::from(native.access != Access::Reads) << native.params.len();
        family.candidates.push(Candidate { native: Arc::new(native), scope });
    }

    pub fn family(&self, name: &str) -> Option<FamilyId> {
        self.by_name.get(name).copied()
    }

    #[inline]
    fn members(&self, family: FamilyId) -> &[Candidate] {
        &self.families[family.0 as usize].candidates
    }

    /// The innermost function that takes these arguments. If none does, one that can say why not.
    #[inline]
    pub fn choose(&self, family: FamilyId, arguments: &[Value]) -> Option<&Native> {
        let mut fitting = self.members(family).iter().map(|it| &*it.native).filter(|it| it.accepts(arguments));
        let first = fitting.next()?;
        if first.takes.is_none() || fitting.clone().next().is_none() || self.takes(first, arguments) {
            return Some(first);
        }
        fitting.find(|native| self.takes(native, arguments)).or(Some(first))
    }

    /// What [`choose`](Self::choose) gives for all arguments of these types, if that is always the same.
    pub fn choose_by_types(&self, family: FamilyId, arguments: &[Value]) -> Option<Arc<Native>> {
        let mut fitting = self.members(family).iter().filter(|it| it.native.accepts(arguments));
        fitting
            .next()
            .filter(|first| first.native.takes.is_none() || fitting.next().is_none())
            .map(|it| it.native.clone())
    }

    fn takes(&self, native: &Native, arguments: &[Value]) -> bool {
        let is_too_large = |argument: &Value| argument.size_as_dynamic() > self.largest_value;
        native.takes.as_ref().is_none_or(|takes| arguments.iter().any(is_too_large) || takes(arguments))
    }

    /// The function that so many arguments mean, provided that their types fit it.
    pub fn first_choice(&self, family: FamilyId, arguments: usize) -> Option<Arc<Native>> {
        let mut alike = self.members(family).iter().filter(|it| it.native.params.len() == arguments);
        alike.next().filter(|first| first.native.takes.is_none() || alike.next().is_none()).map(|it| it.native.clone())
    }

    /// The quick form of the function, if only one takes so many arguments.
    pub(crate) fn leaf(&self, family: FamilyId, arguments: usize) -> Option<Arc<Leaf>> {
        let mut alike = self.members(family).iter().filter(|it| it.native.params.len() == arguments);
        alike.next().filter(|_| alike.next().is_none())?.native.leaf.clone()
    }

    /// The embedder's own meaning of an operator for these operands.
    #[inline]
    pub fn overload(&self, operator: Operator, left: &Value, right: &Value) -> Option<&Native> {
        // The machine joins a string to anything, so here too a function only hides that from what it takes.
        let joins = operator == Operator::Add && (left.as_text().is_some() || right.as_text().is_some());
        let fits = |it: &&Candidate| {
            matches!(&*it.native.params, [one, other] if one.accepts(left) && other.accepts(right))
                && (!joins || self.takes(&it.native, &[left.clone(), right.clone()]))
        };
        self.members(self.overloads[operator as usize]?).iter().find(fits).map(|it| &*it.native)
    }

    pub fn may_change_first(&self, name: &str, params: usize) -> bool {
        self.family(name).is_some_and(|id| params < 64 && self.families[id.0 as usize].changes_first >> params & 1 != 0)
    }

    /// Whether the embedder has a function of this name, which a short cut would pass by.
    pub fn is_hidden(&self, name: &str) -> bool {
        self.candidates(name).any(|(_, is_the_embedders)| is_the_embedders)
    }

    pub fn has_module(&self, name: &str) -> bool {
        self.modules.contains(name)
    }

    /// The parameters of each function of this name, and whether it is the embedder's.
    pub fn candidates(&self, name: &str) -> impl Iterator<Item = (&[Type], bool)> + use<'_> {
        let candidates = self.family(name).into_iter().flat_map(|id| self.members(id));
        candidates.map(|it| (&*it.native.params, it.scope != OUTERMOST))
    }

    /// Whether some function takes all that one with these parameters would.
    #[cfg(test)]
    fn covers(&self, name: &str, params: &[Type]) -> bool {
        let is_as_wide = |(ours, theirs): (&Type, &Type)| ours == theirs || *ours == Type::Any;
        self.candidates(name).any(|(ours, _)| ours.len() == params.len() && ours.iter().zip(params).all(is_as_wide))
    }

    fn natives(&self) -> impl Iterator<Item = &Native> {
        self.families.iter().flat_map(|family| &family.candidates).map(|it| &*it.native)
    }

    /// With any `module::`, and with those of getters and setters.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(|name| name.as_str())
    }
}
