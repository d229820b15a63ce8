//! What a host's functions can take and return, and what they can be called.

use rekindle::{Builder, Data, Function, Kernel, Opaque, Packs, Ref};

use crate::rig::{Item, Said, assert_holds, with};

#[derive(Clone, Debug, PartialEq)]
struct Point(f32, f32);

#[derive(Clone, Debug, PartialEq)]
struct Line(usize);

fn declare(builder: Builder<Said>) -> Builder<Said> {
    builder
        .opaque::<Point>()
        .pure("point", |[x, y]: [f32; 2]| Opaque(Point(x, y)))
        .pure("geometry::parts", |point: Opaque<Point>| (point.0.0, [point.0.1], "end"))
        .pure("geometry::swap", |(number, name): (i64, String)| (name, number))
        .getter("x", |point: &Point| point.0)
        .setter("x", |point: &mut Point, x: f32| (x >= 0.0).then(|| point.0 = x).ok_or("it is off the map"))
        .opaque::<Line>()
        .function("last_line", |said: &Said| Opaque(Line(said.len() - 1)))
        .function(Function::getter("text"), |said: &Said, line: Opaque<Line>| said[line.0.0].clone())
        .function(Function::setter("text"), |said: &mut Said, line: Opaque<Line>, text: String| said[line.0.0] = text)
        .function("name_of", |_: &Said, packs: Packs<Said>, item: Ref<Item>| {
            packs.get::<Item>(item.id()).map(|found| (found.name.clone(), item))
        })
}

fn running(code: &str, declare: fn(Builder<Said>) -> Builder<Said>) -> String {
    let mut rig =
        with(&format!(r#"define("item", #{{ id: "log", name: "Log" }}); on("a:x", || {{ {code} }});"#), declare);
    rig.emit("a:x").join("\n") + rig.log().as_str()
}

#[test]
fn arrays_tuples_references_namespaces_and_setters_work() {
    for (code, expected) in [
        ("say(geometry::parts(point([1, 2.5])));", r#"[1.0, [2.5], "end"]"#),
        (r#"say(geometry::swap([1, "a"]));"#, r#"["a", 1]"#),
        (r#"say(name_of("a:log"));"#, r#"["Log", "a:log"]"#),
        ("let p = point([1, 2]); let q = p; p.x += 3; say([p.x, q.x]);", "[4.0, 1.0]"),
        ("let m = #{ at: [point([1, 2])] }; m.at[0].x = 7; say(m.at[0].x);", "7.0"),
        ("let p = point([1, 2]); try { p.x = -1; } catch { say(p.x); }", "1.0"),
        (r#"say("old"); let line = last_line(); line.text += "er";"#, "older"),
    ] {
        assert_eq!(running(code, declare), expected);
    }
    for (code, message) in [
        ("point([1, 2, 3])", "argument 1 must be a vec2 or an array of 2, not [1, 2, 3]"),
        ("point([1e300, 0])", "must be a number from -3.4028235e38 to 3.4028235e38"),
        ("geometry::swap([1, 2])", "has an item that must be a string"),
        ("geometry::swop(1)", "did you mean `geometry::swap`?"),
        (r#"name_of("a:lug")"#, "argument 1 is an unknown item `a:lug`; did you mean `a:log`?"),
        ("let p = point([1, 2]); p.x = -1;", "it is off the map"),
    ] {
        assert_holds(&running(code, declare), &[message]);
    }
}

#[test]
fn a_hosts_function_hides_a_built_in_from_the_arguments_that_it_takes() {
    let declare = |it: Builder<Said>| {
        it.pure("has_pack", |_: &str| 7)
            .pure("store::get", |_: rekindle::rhai::Dynamic| "the host's")
            .pure("sin", |degrees: f64| degrees / 90.0)
            .pure("len", |Data([x, y]): Data<[f64; 2]>| x + y)
            .opaque::<Point>()
            .pure("point", || Opaque(Point(1.0, 2.0)))
            .pure("+", |by: f32, point: Opaque<Point>| Opaque(Point(point.0.0 + by, point.0.1 + by)))
    };
    for (code, expected) in [
        (r#"say([has_pack("a"), store::get("x")]);"#, r#"[7, "the host's"]"#),
        (r#"say([sin(90.0), 45.0.sin(), sin(90), Fn("sin").call(9.0), cos(0.0)]);"#, "[1.0, 0.5, 1.0, 0.1, 1.0]"),
        (r#"say([len([3, 4]), len([3, 4, "x"]), "abc".len()]);"#, "[7.0, 3, 3]"),
        (r#"say("at " + (1 + point()));"#, "at Point(2.0, 3.0)"),
    ] {
        assert_eq!(running(code, declare), expected);
    }
    assert_holds(&running(r#"sin("x")"#, declare), &["sin: argument 1 must be a number"]);
}

#[test]
fn a_name_that_no_script_could_call_is_refused() {
    for name in ["a::b::c", "fn::x"] {
        assert!(Kernel::<()>::in_memory().pure(name, |_: &str| ()).build().is_err(), "{name}");
    }
}
