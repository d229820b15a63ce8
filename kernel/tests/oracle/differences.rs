//! Teaches plain Rhai those differences in `docs/reference/language.md` that a Rhai engine can be taught.

use std::any::TypeId;
use std::cmp::Ordering;

use rekindle::rhai::{Dynamic, Engine, FnPtr, Map, NativeCallContext, Token};

/// Each with its precedence, and the orderings for which it holds.
const COMPARISONS: [(&str, u8, &[Option<Ordering>]); 6] = [
    ("==", 90, &[Some(Ordering::Equal)]),
    ("!=", 90, &[Some(Ordering::Less), Some(Ordering::Greater), None]),
    ("<", 130, &[Some(Ordering::Less)]),
    ("<=", 130, &[Some(Ordering::Less), Some(Ordering::Equal)]),
    (">", 130, &[Some(Ordering::Greater)]),
    (">=", 130, &[Some(Ordering::Greater), Some(Ordering::Equal)]),
];

pub fn teach(engine: &mut Engine) {
    compare_infinities_and_nan(engine);
    keep_all_when_a_closure_fails(engine);
    compare_maps_as_arrays(engine);
    // No function can replace an operator on floats, so each becomes an operator of our own.
    #[allow(deprecated, reason = "Rhai marks its volatile API this way")]
    engine.on_parse_token(|token, _, _| match token {
        Token::Identifier(name) if ["drain", "retain"].contains(&name.as_str()) => {
            Token::Identifier(Box::new(format!("{name}_or_keep").into()))
        }
        _ if COMPARISONS.iter().any(|(name, ..)| Token::lookup_symbol_from_syntax(name).as_ref() == Some(&token)) => {
            Token::Custom(Box::new(format!("@{token}").into()))
        }
        _ => token,
    });
}

fn compare_infinities_and_nan(engine: &mut Engine) {
    let (float, int) = (TypeId::of::<f64>(), TypeId::of::<i64>());
    let number = |value: &Dynamic| value.as_float().unwrap_or_else(|_| value.as_int().unwrap() as f64);
    for (name, precedence, holds) in COMPARISONS {
        let by_name = move |context: NativeCallContext, left: Dynamic, right: Dynamic| {
            context.call_native_fn::<Dynamic>(name, (left, right))
        };
        engine
            .register_custom_operator(format!("@{name}"), precedence)
            .unwrap()
            .register_fn(format!("@{name}"), by_name);
        for types in [[float, float], [float, int], [int, float]] {
            let untaught = Engine::new_raw();
            engine.register_raw_fn(name, types, move |_, operands| {
                let (left, right) = (number(operands[0]), number(operands[1]));
                if left.is_finite() && right.is_finite() {
                    return untaught.eval_expression::<bool>(&format!("({left:?}) {name} ({right:?})"));
                }
                Ok(holds.contains(&left.partial_cmp(&right)))
            });
        }
    }
    for (name, loses) in [("min", Ordering::Greater), ("max", Ordering::Less)] {
        for types in [[float, float], [float, int], [int, float]] {
            engine.register_raw_fn(name, types, move |_, operands| {
                let (one, other) = (number(operands[0]), number(operands[1]));
                Ok(if one.is_nan() || one.partial_cmp(&other) == Some(loses) { other } else { one })
            });
        }
    }
}

fn keep_all_when_a_closure_fails(engine: &mut Engine) {
    for (name, count) in [("drain", 2), ("drain", 3), ("retain", 2), ("retain", 3)] {
        engine.register_raw_fn(
            format!("{name}_or_keep"),
            vec![TypeId::of::<Dynamic>(); count],
            move |context, arguments| {
                let before = arguments[1].is::<FnPtr>().then(|| arguments[0].clone());
                let result = context.call_native_fn_raw(name, true, arguments);
                if let (Err(_), Some(before)) = (&result, before) {
                    *arguments[0] = before;
                }
                result
            },
        );
    }
}

/// In an array, two values whose types have no `==` between them are unequal. In a map, Rhai fails.
fn compare_maps_as_arrays(engine: &mut Engine) {
    for (name, when_keys_differ) in [("==", false), ("!=", true)] {
        engine.register_fn(name, move |context: NativeCallContext, one: Map, other: Map| {
            match one.keys().eq(other.keys()) {
                true => context
                    .call_native_fn(name, (Vec::from_iter(one.into_values()), Vec::from_iter(other.into_values()))),
                false => Ok(when_keys_differ),
            }
        });
    }
}
