//! What a compiled closure does with the values that it holds.

use std::sync::Arc;

use foldhash::HashSet;

use super::op::Op;
use super::program::{CaptureSource, Path, Program, Root};
use super::value::{Closure, Value};

/// The methods that a closure calls on the wanted variables, and `""` for each other use.
pub(crate) fn uses_of_roots(program: &Program, closure: u32, is_wanted: impl Fn(&Root) -> bool) -> Vec<String> {
    let code = &program.code;
    let is_on_it = |path: &Path| is_wanted(&path.root);
    let use_in = |op: &Op| match *op {
        Op::Method { method, .. } => {
            let method = &code.methods[method as usize];
            is_on_it(&method.receiver).then(|| method.native.name.to_string())
        }
        Op::Get { path, .. } => is_on_it(&code.paths[path as usize]).then(String::new),
        Op::Closure { function, .. } => {
            let mut captures = program.function(function).captures.iter();
            captures
                .any(|it| matches!(it.source, CaptureSource::Capture(index) if is_wanted(&Root::Capture(index))))
                .then(String::new)
        }
        _ => None,
    };
    program.ops_of(closure).map(|pc| &code.ops[pc as usize]).filter_map(use_in).collect()
}

/// The closures in its variables that it may call, if `methods` are all that it uses. One that lies in an array or a
/// map takes `call`, or its key as a method: counting in `spy.hits` does not run `spy.check`.
pub(crate) fn callable_from(closure: &Closure, methods: &[String]) -> Vec<Arc<Closure>> {
    let uses = |name: &str| methods.iter().any(|method| method == name);
    let calls_any = uses("call");
    let held = Vec::from_iter(closure.cells.iter().filter_map(|cell| cell.get()));
    let mut open = Vec::from_iter(held.iter().map(|value| (value, true)));
    let (mut found, mut seen) = (Vec::new(), HashSet::default());
    while let Some((value, is_callable)) = open.pop() {
        match value {
            _ if value.is_data() => {}
            Value::Closure(inner) if is_callable => found.push(inner.clone()),
            // A value may hold one part very many times.
            Value::Array(items) if seen.insert(items.address()) => {
                open.extend(items.iter().map(|item| (item, calls_any)));
            }
            Value::Map(map) if seen.insert(map.address()) => {
                open.extend(map.iter().map(|(key, item)| (item, calls_any || uses(key.text()))));
            }
            _ => {}
        }
    }
    found
}
