//! The kernel's short cuts for arithmetic and constants, held against plain Rhai.

use proptest::prelude::*;
use rekindle::rhai::{Dynamic, Engine, EvalAltResult};
use rekindle::{Kernel, rhai};

use crate::parsers::seeded;
use crate::rig::{Rig, manifest};

const TABLE: &str = r#"#{ list: [3, [4, 5.5], "text"], n: 1, key: "list" }"#;

fn formula() -> impl Strategy<Value = String> {
    let leaves = "0 1 -1 7 9223372036854775807 0.0 2.5 n x m.n m.x m.s m.none s 'c' () true T.n T.list T.key T.none T";
    let operators = "+ - * / % == != < <= > >= in";
    let [leaf, operator] = [leaves, operators].map(|all| prop::sample::select(Vec::from_iter(all.split(' '))));
    leaf.prop_map(str::to_owned).prop_recursive(3, 8, 2, move |inner| {
        let step = prop::sample::select(&["", ".len()", ".n", "?.n", "[1]", ".to_string().len"][..]);
        prop_oneof![
            3 => (inner.clone(), operator.clone(), inner.clone()).prop_map(|(a, op, b)| format!("({a} {op} {b})")),
            1 => (inner.clone(), step.clone()).prop_map(|(key, step)| format!("T.list[{key}]{step}")),
            1 => (inner, step).prop_map(|(key, step)| format!("T[{key}]{step}")),
        ]
    })
}

#[test]
fn a_formula_gives_what_plain_rhai_gives() {
    let mut plain = Engine::new();
    plain.set_optimization_level(rhai::OptimizationLevel::None);
    proptest!(ProptestConfig { cases: 150, ..seeded() }, |(formulas in prop::collection::vec(formula(), 20))| {
        let each = formulas.iter().map(|it| format!("try {{ all.push(`${{[{it}]}}`); }} catch {{ all.push(\"error\"); }}\n"));
        let variables = r#"let all = []; let n = 3; let x = 0.5; let s = "a"; let m = #{ n: -2, x: 1e300, s: "b" };"#;
        let body = format!("{variables}\n{} all", each.collect::<String>());
        let expected = plain.eval::<rhai::Array>(&format!("const T = {TABLE}; {body}"));
        prop_assume!(!matches!(expected.as_ref().map_err(|error| &**error), Err(EvalAltResult::ErrorParsing(..))));
        let expected = expected.unwrap();

        let main = format!("const T = {TABLE}; fn work() {{ {body} }} on(\"a:go\", || for line in work() {{ say(line) }});");
        let mut rig = Rig::new(Kernel::in_memory().pack("a", [("pack.ron", manifest("a", "")), ("main.rhai", main)]));
        let got = rig.emit("a:go");
        prop_assert_eq!(got.len(), formulas.len(), "{}", rig.log());
        for ((formula, got), expected) in formulas.iter().zip(got).zip(expected.iter().map(Dynamic::to_string)) {
            prop_assert_eq!(got, expected, "{}", formula);
        }
    });
}
