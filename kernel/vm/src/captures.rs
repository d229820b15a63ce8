//! What a compiled closure does with the values that it holds.

use super::op::Op;
use super::program::{CaptureSource, Path, Program, Root};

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
