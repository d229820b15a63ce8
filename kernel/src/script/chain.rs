//! Questions about a chain of properties, indexes and method calls.

use rhai::{Expr, FnCallExpr, Stmt};

/// Array methods that take a callback and leave the array as it was.
const READING_METHODS: [&str; 9] =
    ["map", "filter", "reduce", "reduce_rev", "some", "all", "find", "find_map", "index_of"];

/// The method calls in the rest of a chain such as `a.b[i].c(x).d()`.
pub(super) fn methods(mut rest: &Expr) -> Vec<&FnCallExpr> {
    let mut found = Vec::new();
    loop {
        let (step, next) = match rest {
            Expr::Dot(chain, ..) | Expr::Index(chain, ..) => (&chain.lhs, Some(&chain.rhs)),
            last => (last, None),
        };
        if let Expr::MethodCall(call, _) = step {
            found.push(&**call);
        }
        match next {
            Some(next) => rest = next,
            None => return found,
        }
    }
}

pub(super) fn calls_a_method(rest: &Expr) -> bool {
    !methods(rest).is_empty()
}

/// Whether a chain's first method only reads, and a callback in the chain captures `root`.
pub(super) fn calls_back_into(rest: &Expr, root: &str) -> bool {
    let captures_root = |argument: &Expr| match argument {
        Expr::Stmt(block) => {
            matches!(block.statements(), [Stmt::Share(shared), _] if shared.iter().any(|(it, _)| it.name == root))
        }
        _ => false,
    };
    let methods = methods(rest);
    methods.first().is_some_and(|first| READING_METHODS.contains(&first.name.as_str()))
        && methods.iter().any(|method| method.args.iter().any(captures_root))
}
