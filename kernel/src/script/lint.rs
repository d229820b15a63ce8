//! Finds calls to functions that exist nowhere, in code that may never have run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rhai::{ImmutableString, Module, Position};

use super::file::ExtensionFunctions;
use super::program::{Flavour, Program};
use super::{Engine, Site};
use crate::diagnostic::{Diagnostic, Place, count, with_help};
use crate::source::SourceFile;

/// All that a file calls, and the names that it could be calling as methods of a map. The resolver notes them.
#[derive(Default)]
pub(super) struct Survey {
    pub calls: Vec<Call>,
    pub keys: BTreeSet<ImmutableString>,
}

pub(super) struct Call {
    pub path: Vec<ImmutableString>,
    pub name: ImmutableString,
    pub arguments: usize,
    pub is_method: bool,
    pub is_top_level: bool,
    pub position: Position,
    /// The first argument, if that is a string literal.
    pub text: Option<ImmutableString>,
    /// The keys of the second argument: none without one, and `None` unless it is a map literal.
    pub keys: Option<Vec<String>>,
}

/// A call to a native function whose first argument is a string literal.
pub(crate) struct LiteralCall {
    pub function: String,
    pub text: String,
    /// As in [`Call`].
    pub keys: Option<Vec<String>>,
    pub site: Site,
}

struct Project<'a> {
    engine: &'a Engine,
    arities: BTreeMap<&'a str, BTreeSet<usize>>,
    /// By pack and the name that `import` uses.
    programs: BTreeMap<(&'a str, &'a str), Program>,
    /// Any of these may hold a closure, and so be called as a method.
    keys: BTreeSet<String>,
}

/// Checks `files`, each given with its pack and the name that `import` uses. Those that come with
/// a module may also call its functions.
pub(crate) fn lint<'a>(
    engine: &'a Engine,
    files: &[(&'a str, &'a str, &Arc<SourceFile>, Option<&Module>)],
) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    let mut project =
        Project { engine, arities: engine.library.arities(), programs: BTreeMap::new(), keys: BTreeSet::new() };
    for &(pack, name, source, _) in files {
        match engine.compile(source, Flavour::Lint) {
            Ok(program) => {
                project.keys.extend(program.survey.keys.iter().map(ToString::to_string));
                project.programs.insert((pack, name), program);
            }
            Err(problem) => problems.push(problem.in_pack(pack)),
        }
    }
    for &(pack, name, source, own_functions) in files {
        let Some(program) = project.programs.get(&(pack, name)) else { continue };
        let own_functions = own_functions.map(functions_of);
        let mut calls: Vec<&Call> = program.survey.calls.iter().collect();
        calls.sort_by_key(|call| call.position);
        for call in calls {
            if let Err(message) = project.check(pack, program, call, own_functions.as_ref()) {
                problems.push(Diagnostic::error(message).in_pack(pack).at(Site(source.clone(), call.position).place()));
            }
        }
    }
    problems
}

/// Where the file's top level first calls one of `natives`.
pub(crate) fn first_call(engine: &Engine, source: &Arc<SourceFile>, natives: &[&str]) -> Option<Place> {
    let program = engine.compile(source, Flavour::Lint).ok()?;
    let is_native = |call: &Call| call.path.is_empty() && !call.is_method && program.named(&call.name).is_empty();
    let mut calls = program.survey.calls.iter();
    let call = calls.find(|call| call.is_top_level && natives.contains(&call.name.as_str()) && is_native(call))?;
    Some(Site(source.clone(), call.position).place())
}

/// All such calls to `natives` in a file, in the order of the text.
pub(crate) fn literal_calls(engine: &Engine, source: &Arc<SourceFile>, natives: &[&str]) -> Vec<LiteralCall> {
    let may_have_one = source.text().is_ok_and(|text| natives.iter().any(|name| text.contains(&format!("{name}("))));
    let Some(Ok(program)) = may_have_one.then(|| engine.compile(source, Flavour::Lint)) else { return Vec::new() };
    let literal = |call: &Call| {
        let function = Vec::from_iter(call.path.iter().chain([&call.name]).map(|part| part.as_str())).join("::");
        let is_own = match call.path.first() {
            Some(root) => program.import_slot(root).is_some(),
            None => !program.named(&call.name).is_empty(),
        };
        let text = call.text.as_ref().filter(|_| !is_own && !call.is_method && natives.contains(&&*function))?;
        let site = Site(source.clone(), call.position);
        Some(LiteralCall { function, text: text.to_string(), keys: call.keys.clone(), site })
    };
    let mut calls = Vec::from_iter(program.survey.calls.iter().filter_map(literal));
    calls.sort_by_key(|call| call.site.1);
    calls
}

fn functions_of(module: &Module) -> BTreeSet<(String, usize)> {
    let signatures = ExtensionFunctions::new(module.clone().into()).signatures;
    signatures
        .iter()
        .flat_map(|(name, overloads)| overloads.iter().map(move |it| (name.to_string(), it.len())))
        .collect()
}

impl<'a> Project<'a> {
    fn check(
        &self,
        pack: &'a str,
        program: &Program,
        call: &Call,
        own_functions: Option<&BTreeSet<(String, usize)>>,
    ) -> Result<(), String> {
        if call.path.first().is_some_and(|root| program.import_slot(root).is_some()) {
            return self.check_imported(pack, program, call);
        }
        let name = call.path.iter().chain([&call.name]).map(|part| part.as_str()).collect::<Vec<_>>().join("::");
        let params = call.arguments + usize::from(call.is_method);
        let found = ["call", "curry"].contains(&name.as_str())
            || program.named(&name).iter().any(|index| usize::from(program.function(*index).params) == call.arguments)
            || self.arities.get(name.as_str()).is_some_and(|counts| counts.contains(&params))
                && (name != "store::of" || own_functions.is_some())
            || own_functions.is_some_and(|own_functions| own_functions.contains(&(name.clone(), params)))
            || call.is_method && self.keys.contains(&name);
        if found {
            return Ok(());
        }
        let message = format!("function not found: `{name}` with {}", count(call.arguments, "argument"));
        let own_functions = Vec::from_iter(own_functions.into_iter().flatten().map(|(name, _)| name.as_str()));
        let advice = self.engine.advise(&name, program, &own_functions);
        Err(advice.map_or_else(|| message.clone(), |help| with_help(&message, help)))
    }

    fn check_imported(&self, pack: &'a str, program: &Program, call: &Call) -> Result<(), String> {
        let (mut pack, mut program) = (pack, program);
        for alias in &call.path {
            let missing = || format!("{} imports nothing as `{alias}`", program.source.path());
            let path = &program.imports[program.import_slot(alias).ok_or_else(missing)?].1;
            let (other, name) = path.split_once(':').unwrap_or((pack, path));
            let name = name.strip_suffix(".rhai").unwrap_or(name);
            // Loading reports imports that lead nowhere.
            let Some(found) = self.programs.iter().find(|(key, _)| **key == (other, name)) else { return Ok(()) };
            (pack, program) = (found.0.0, found.1);
        }
        program.find_public(&call.name, call.arguments).map(drop)
    }
}

/// The methods that a closure calls on the captured variables with a wanted index, and `""` for each other use.
pub(super) fn uses_of_captures(program: &Program, closure: u32, is_wanted: impl Fn(u16) -> bool) -> Vec<String> {
    use super::op::Op;
    use super::program::{CaptureSource, Path, Root};

    let code = &program.code;
    let end = program.functions.get(closure as usize + 1).map_or(code.ops.len(), |next| next.entry as usize);
    let is_on_it = |path: &Path| matches!(path.root, Root::Capture(index) if is_wanted(index));
    let use_in = |op: &Op| match *op {
        Op::Method { method, .. } => {
            let method = &code.methods[method as usize];
            is_on_it(&method.receiver).then(|| method.native.name.to_string())
        }
        Op::Get { path, .. } => is_on_it(&code.paths[path as usize]).then(String::new),
        Op::Closure { function, .. } => {
            let mut captures = program.function(function).captures.iter();
            captures.any(|it| matches!(it.source, CaptureSource::Capture(index) if is_wanted(index))).then(String::new)
        }
        _ => None,
    };
    code.ops[program.function(closure).entry as usize..end].iter().filter_map(use_in).collect()
}
