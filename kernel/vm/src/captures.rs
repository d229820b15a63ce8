//! What a compiled closure does with the variables that it has captured.

use super::op::Op;
use super::program::{CaptureSource, Path, Program, Root};

/// The methods that a closure calls on the captured variables with a wanted index, and `""` for each other use.
pub(crate) fn uses_of_captures(program: &Program, closure: u32, is_wanted: impl Fn(u16) -> bool) -> Vec<String> {
    let code = &program.code;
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
    program.ops_of(closure).map(|pc| &code.ops[pc as usize]).filter_map(use_in).collect()
}
