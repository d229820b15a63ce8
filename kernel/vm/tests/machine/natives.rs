//! Which function a name means.

use rekindle_vm::{Additions, ForeignType, Limits, Native, Type, Value};

use crate::rig::{PLATFORM, Rig};

fn says(name: &str, params: &[Type], what: &'static str) -> Native {
    Native::new(name, params, move |_| Ok(what.into()))
}

fn with(scopes: Vec<Vec<Native>>) -> Rig {
    Rig::new(Limits::default(), PLATFORM, Additions { scopes, ..Additions::default() })
}

#[test]
fn the_innermost_function_that_takes_the_arguments_is_meant() {
    let outer = vec![says("sin", &[Type::Float], "outer"), says("cos", &[Type::Float], "outer")];
    let rig = with(vec![outer, vec![says("sin", &[Type::Any], "inner"), says("len", &[Type::Int], "inner")]]);
    assert_eq!(
        rig.show("[sin(0.0), 0.0.sin(), Fn(\"sin\").call(0.0), cos(0.0), tan(0.0)]"),
        r#"["inner", "inner", "inner", "outer", 0.0]"#
    );
    assert_eq!(rig.show("[len(1), len([1]), \"ab\".len()]"), r#"["inner", 1, 2]"#);
    assert_eq!(rig.show("fn sin(x) { \"own\" } sin(0.0)"), r#""own""#);
}

#[test]
fn a_function_hides_none_from_arguments_that_it_would_only_refuse() {
    let of_numbers =
        |name, params: &[Type]| says(name, params, "inner").only_taking(|all| all[0].as_number().is_some());
    let rig = with(vec![vec![of_numbers("len", &[Type::Any]), of_numbers("+", &[Type::Any, Type::Array])]]);
    assert_eq!(rig.show("[len(1), len([1]), 1 + [2], \"a\" + [2]]"), r#"["inner", 1, "inner", "a[2]"]"#);
    // With no other to take them, it is called after all, and can say what is wrong.
    assert_eq!(rig.show("len(true)"), r#""inner""#);
}

#[test]
fn a_foreign_value_is_shown_and_compared_by_its_types_functions() {
    #[derive(Clone, Debug, PartialEq)]
    struct Door(i64);
    let door = Native::new("door", &[Type::Int], |call| Ok(Value::foreign(Door(call.int(0)))));
    let scopes = vec![vec![door, says("to_string", &[Type::of::<Door>()], "a door")]];
    let types = vec![ForeignType::comparable::<Door>("Door")];
    let rig = Rig::new(Limits::default(), PLATFORM, Additions { scopes, types, ..Additions::default() });
    assert_eq!(
        rig.show("[type_of(door(1)), `${door(1)} ${[door(1)]}`, \"it is \" + door(1)]"),
        r#"["Door", "a door [Door(1)]", "it is a door"]"#
    );
    assert_eq!(
        rig.show("[door(1) == door(1), door(1) != door(2), door(1) == 1, door(2) in [door(1), door(2)]]"),
        "[true, true, false, true]"
    );
    assert_eq!(rig.show("door(1)[0]"), "indexer unavailable: Door [i64]");
}
