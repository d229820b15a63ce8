//! Every function that is written in Rust, and the choice between those of one name.
//!
//! There are three sources. The kernel and the host bring [`Native`]s. Rhai's own library serves
//! numbers, strings and blobs. Arrays, maps and closures are ours, so their functions are too: these
//! are the [`Builtin`]s, which cost less than a copy of their collection, or call back into the machine.

mod arrays;
mod builtin;
mod callbacks;
mod guards;
mod language;
mod maps;
mod math;
mod native;
mod ranges;
mod rhai;
mod sorting;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use ::rhai::RhaiFunc;
pub(crate) use arrays::append_items;
pub(crate) use builtin::{Access, Arguments, Builtin, unshare};
use foldhash::HashMap;
pub(crate) use maps::{insert, merge};
pub(crate) use math::Math;
pub use native::{Call, Native};
pub(crate) use ranges::{FloatSteps, IntSteps, Letters};
pub(crate) use rhai::{Rhai, RhaiCall, signatures_of};
pub use text::show_as_text;
pub(crate) use text::{append_text, count_letters, letter_at, show};

use super::op::Operator;
use super::{Type, Value};
use crate::limits::Limits;

pub(crate) struct Library {
    pub rhai: Rhai,
    families: Vec<Family>,
    by_name: HashMap<::rhai::Identifier, FamilyId>,
    /// By operator: its family, if the host has overloaded it.
    overloads: [Option<FamilyId>; Operator::ALL.len()],
    modules: BTreeSet<String>,
}

#[derive(Clone, Copy)]
pub(crate) struct FamilyId(u32);

/// The functions of one name, in the order in which they are tried.
#[derive(Default)]
struct Family {
    candidates: Vec<Candidate>,
    /// A bit for each number of parameters with which one of them may write to its first argument.
    changes_first: u64,
    has_native: bool,
}

struct Candidate {
    params: Box<[Type]>,
    source: Source,
}

enum Source {
    Native(Arc<Native>),
    Builtin(&'static Builtin),
    /// Rhai only gives its function away once that has been called.
    Rhai(OnceLock<RhaiFunc>),
}

/// The function that a call has been found to mean.
#[derive(Clone, Copy)]
pub(crate) enum Target<'a> {
    Native(&'a Native),
    Builtin(&'static Builtin),
    /// Without a place to remember the function, Rhai looks it up by name each time.
    Rhai(Option<&'a OnceLock<RhaiFunc>>),
}

/// Whether a function of Rhai's works on what is ours, and so has been replaced.
fn is_replaced(name: &str, params: &[Type]) -> bool {
    matches!(params.first(), Some(Type::Array | Type::Map | Type::Closure)) || ["print", "debug"].contains(&name)
}

impl Library {
    /// `prepare` may name the host's types.
    pub fn new(limits: Limits, natives: Vec<Native>, prepare: impl FnOnce(&mut ::rhai::Engine)) -> Self {
        let mut library = Self {
            rhai: Rhai::new(limits, prepare),
            families: Vec::new(),
            by_name: HashMap::default(),
            overloads: Default::default(),
            modules: BTreeSet::new(),
        };
        for (name, params) in signatures_of(&library.rhai.engine) {
            if !is_replaced(&name, &params) {
                let is_container =
                    |first: &Type| [Type::Text, Type::Char, Type::Any, Type::of::<::rhai::Blob>()].contains(first);
                let changes = params.first().is_some_and(is_container) || name.starts_with("set_");
                library.add(&name, params, changes, Source::Rhai(OnceLock::new()));
            }
        }
        let tables = [arrays::ALL, maps::ALL, callbacks::ALL, sorting::ALL, text::ALL, ranges::ALL, language::ALL];
        for builtin in tables.into_iter().flatten() {
            library.add(builtin.name, builtin.params.into(), builtin.access != Access::Reads, Source::Builtin(builtin));
        }
        for native in natives.into_iter().map(Arc::new) {
            match native.name.rsplit_once("::") {
                Some((module, _)) => drop(library.modules.insert(module.to_owned())),
                None => library.rhai.expose(native.clone()),
            }
            let id = library.add(&native.name, native.params.as_slice().into(), false, Source::Native(native.clone()));
            if let Some(operator) = Operator::named(&native.name) {
                library.overloads[operator as usize] = Some(id);
            }
        }
        library.families.iter_mut().for_each(|family| family.candidates.sort_by_key(Candidate::rank));
        library
    }

    fn add(&mut self, name: &str, params: Box<[Type]>, changes_first: bool, source: Source) -> FamilyId {
        let id = *self.by_name.entry(name.into()).or_insert_with(|| {
            self.families.push(Family::default());
            FamilyId(self.families.len() as u32 - 1)
        });
        let family = &mut self.families[id.0 as usize];
        family.changes_first |= u64::from(changes_first) << params.len();
        family.has_native |= matches!(source, Source::Native(_));
        family.candidates.push(Candidate { params, source });
        id
    }

    pub fn family(&self, name: &str) -> Option<FamilyId> {
        self.by_name.get(name).copied()
    }

    #[inline]
    pub fn choose(&self, family: FamilyId, arguments: &[Value]) -> Option<Target<'_>> {
        let fits = |candidate: &&Candidate| accepts(&candidate.params, arguments);
        Some(match &self.families[family.0 as usize].candidates.iter().find(fits)?.source {
            Source::Native(native) => Target::Native(native),
            Source::Builtin(builtin) => Target::Builtin(builtin),
            Source::Rhai(known) => Target::Rhai(Some(known)),
        })
    }

    /// The function that is tried first for so many arguments, if that is a [leaf](Native::is_leaf).
    pub fn leaf(&self, family: FamilyId, arguments: usize) -> Option<Arc<Native>> {
        match &self.families[family.0 as usize].candidates.iter().find(|it| it.params.len() == arguments)?.source {
            Source::Native(native) if native.is_leaf => Some(native.clone()),
            _ => None,
        }
    }

    /// The host's own meaning of an operator for these operands.
    #[inline]
    pub fn overload(&self, operator: Operator, left: &Value, right: &Value) -> Option<&Native> {
        let family = &self.families[self.overloads[operator as usize]?.0 as usize];
        let fits = |it: &&Candidate| matches!(&*it.params, [one, other] if one.accepts(left) && other.accepts(right));
        if let Source::Native(native) = &family.candidates.iter().find(fits)?.source { Some(native) } else { None }
    }

    pub fn may_change_first(&self, name: &str, params: usize) -> bool {
        self.family(name).is_some_and(|id| params < 64 && self.families[id.0 as usize].changes_first >> params & 1 != 0)
    }

    /// Whether the host has a function of this name, which a short cut would pass by.
    pub fn is_overridden(&self, name: &str) -> bool {
        self.family(name).is_some_and(|id| self.families[id.0 as usize].has_native)
    }

    pub fn has_module(&self, name: &str) -> bool {
        self.modules.contains(name)
    }

    /// The parameters of each function of this name, and whether it is the kernel's or the host's.
    pub fn candidates(&self, name: &str) -> impl Iterator<Item = (&[Type], bool)> {
        let candidates = self.family(name).into_iter().flat_map(|id| &self.families[id.0 as usize].candidates);
        candidates.map(|it| (&*it.params, matches!(it.source, Source::Native(_))))
    }

    /// With those of getters and setters.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(|name| name.as_str())
    }

    /// The numbers of parameters that each function has, by its name with any `module::`.
    pub fn arities(&self) -> BTreeMap<&str, BTreeSet<usize>> {
        let counts = |id: &FamilyId| self.families[id.0 as usize].candidates.iter().map(|it| it.params.len()).collect();
        self.by_name
            .iter()
            .filter(|(name, _)| !name.contains('$'))
            .map(|(name, id)| (name.as_str(), counts(id)))
            .collect()
    }
}

#[inline(always)]
pub(crate) fn accepts(params: &[Type], arguments: &[Value]) -> bool {
    params.len() == arguments.len() && params.iter().zip(arguments).all(|(param, value)| param.accepts(value))
}

impl Candidate {
    /// As in Rhai, an exact type beats "any", and does so the more the further left it stands. Among
    /// equals the host wins. Rhai's many functions on `u8`, `f32` and the like are tried last.
    fn rank(&self) -> (u64, u8, bool) {
        let wildcards = self.params.iter().fold(0, |bits, param| bits << 1 | u64::from(*param == Type::Any));
        let source = match self.source {
            Source::Native(_) => 0,
            Source::Builtin(_) => 1,
            Source::Rhai(_) => 2,
        };
        (wildcards, source, self.params.iter().any(|param| matches!(param, Type::Foreign(_))))
    }
}
