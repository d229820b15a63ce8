//! Vectors in saves, in definitions, and on their way to the host and back.

use rekindle::rhai::Dynamic;
use rekindle::{Builder, Data};

use crate::rig::{Project, Said, assert_holds, with};
use crate::tasks::{playing, restart, telling};

#[test]
fn a_vector_reads_back_exactly_from_a_store_an_event_and_a_task() {
    // Read as an `f64` first, the third of these would become its neighbour.
    let mut rig = telling(
        r#"fn all() { [vec2(0.1, -0.0), vec3(1e-45, 3.4028235e38, 7.038531e-26), #{ far: vec2(1, -1) / 0.0 }, [1.0, 2.0]] }
        fn tale() {
            let held = all();
            store::set("kept", held);
            schedule(1, "a:due", #{ sent: held });
            for item in [held] { task::wait(2); say([held, item] == [all(), all()]); }
        }
        on("a:due", |ev| say(`${ev.sent == all()} ${store::get("kept") == all()} ${ev.sent[0]}`));"#,
    );
    restart(&mut rig);
    assert_eq!([rig.pass(1.0), rig.pass(1.0)].concat(), ["true true vec2(0.1, -0.0)", "true"]);
    assert_eq!(rig.log(), "");
}

#[test]
fn only_a_file_with_a_vector_has_format_3() {
    let cases = [
        (r#"store::set("k", [#{ at: vec2(0.1, 2) }])"#, r#"Some(("$vec", [0.1, 2.0]))"#, 3),
        (r#"store::set("k", ["$vec", [0.1, 2]])"#, "$vec", 2),
        (r#"schedule(9, "a:x", #{ at: vec3(1, 2, 3) })"#, "$vec", 3),
        (r#"task::start("t", nap, [vec2(1, 2)])"#, "$vec", 3),
    ];
    for (code, written, format) in cases {
        let project =
            Project::new(&[("a", "", &format!(r#"fn nap(at) {{ task::wait(9); }} on("pack.init", || {code});"#))]);
        let mut rig = project.start_in("w");
        rig.kernel.close_world(&mut rig.said).unwrap();
        assert_holds(&project.read("saves/w/a.ron"), &[written, &format!("format: {format},")]);
    }
}

#[test]
fn a_saved_vector_with_too_many_parts_is_damage() {
    let project = Project::new(&[("a", "", "")]);
    let header = r#"format: 3, pack_version: "1.0.0", state_version: 1, initialised: true"#;
    project.write("saves/w/_world.ron", "(format: 2, clock: 0.0)");
    project.write("saves/w/a.ron", format!(r#"({header}, data: {{"k": Some(("$vec", [1, 2, 3, 4]))}})"#));
    assert_holds(&project.start_in("w").log(), &["a vector has two or three parts"]);
}

#[test]
fn a_field_takes_a_vector_in_each_form_that_a_data_file_has() {
    let main = r#"kind("spot", #{ fields: #{ at: "vec2", up: #{ type: "vec3", fallback: [0, 1, 0] } } });
        for spot in files::data("spots.ron") + files::data("spots.json") { define("a:spot", spot); }
        define("a:spot", #{ id: "g", at: vec2(1, 2.5) });
        on("a:x", || for spot in content::all("a:spot") { say([spot.at, spot.up].to_string()); });"#;
    let project = Project::new(&[("a", "", main)]);
    let forms = ["(1, 2.5)", "[1, 2.5]", "vec2(1, 2.5)", "Vec2(x: 1, y: 2.5)", "(y: 2.5, x: 1)"];
    let spots = forms.iter().zip('a'..).map(|(form, id)| format!(r#"(id: "{id}", at: {form}),"#));
    project.write("packs/a/spots.ron", format!("[{}]", String::from_iter(spots)));
    project.write("packs/a/spots.json", r#"[{ "id": "f", "at": [1, 2.5] }]"#);
    assert_eq!(project.start().emit("a:x"), ["[vec2(1.0, 2.5), vec3(0.0, 1.0, 0.0)]"; 7]);

    for wrong in ["vec3(1, 2, 3)", "[1]", r#"[1, "2"]"#, "#{ x: 1, z: 2 }", "[1e300, 0]", "3"] {
        let main = format!(
            r#"kind("spot", #{{ fields: #{{ at: "vec2" }} }}); define("a:spot", #{{ id: "s", at: {wrong} }});"#
        );
        assert_holds(&playing(&main).log(), &["field `at` must be a vec2"]);
    }
}

#[test]
fn a_setting_that_is_a_vector_outlasts_a_restart() {
    let main =
        r#"setting("home", #{ type: "vec2", fallback: vec2(0.1, 0) }); on("a:x", || say(`${settings::get("home")}`));"#;
    let project = Project::new(&[("a", "", main)]);
    let mut rig = project.start();
    rig.kernel.set_setting(&mut rig.said, "a:home", [0.7, 2.0]).unwrap();
    assert_holds(&project.read("settings.ron"), &["[0.7,2.0]"]);
    assert_eq!(rig.kernel.settings()[0].fallback.to_string(), "[0.1,0.0]");
    assert_eq!(project.start().emit("a:x"), ["vec2(0.7, 2.0)"]);
}

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct Body {
    #[schemars(with = "[f32; 3]")]
    at: glam::Vec3,
    size: [f32; 2],
}

/// It has glam's name, and more bits than a vector could keep.
#[derive(serde::Serialize)]
struct Vec2(f64, f64);

fn declare(builder: Builder<Said>) -> Builder<Said> {
    builder
        .kind::<Body>("body", &[])
        .pure("sum", |[x, y]: [f32; 2]| x + y)
        .pure("sum", |[x, y, z]: [f32; 3]| x + y + z)
        .pure("doubled", |at: Data<glam::Vec2>| Data(at.0 * 2.0))
        .pure("same", |body: Data<Body>| body)
        .pure("precise", || Data(Vec2(0.1, 0.2)))
        .pure("bare", |value: Dynamic| value)
        .pure("wrapped", |value: Dynamic| Data(vec![value]))
}

#[test]
fn vectors_cross_to_arrays_of_floats_and_to_glam() {
    let cases = [
        ("[sum(vec2(1, 2)), sum(vec3(1, 2, 3)), sum([1, 2.5])]", "[3.0, 6.0, 3.5]"),
        ("[doubled(vec2(0.1, 2)), doubled([1, 2])]", "[vec2(0.2, 4.0), vec2(2.0, 4.0)]"),
        ("same(#{ at: vec3(1, 2, 3), size: vec2(4, 5) })", r#"#{"at": vec3(1.0, 2.0, 3.0), "size": [4.0, 5.0]}"#),
        (r#"content::get("body", "a:b").at"#, "vec3(1.0, 2.0, 3.0)"),
        ("precise()", "[0.1, 0.2]"),
        ("bare(vec2(1, 2))", "vec2(1.0, 2.0)"),
        ("wrapped(vec2(1, 2))", "`Opaque<Dynamic>` carries any value"),
        ("doubled(vec3(1, 2, 3))", "does not fit"),
    ];
    for (code, expected) in cases {
        let body = r#"define("body", #{ id: "b", at: vec3(1, 2, 3), size: vec2(4, 5) });"#;
        let mut rig = with(&format!(r#"{body} on("a:x", || say(({code}).to_string()));"#), declare);
        assert_holds(&(rig.emit("a:x").join("\n") + rig.log().as_str()), &[expected]);
    }
    let wrong = with(r#"define("body", #{ id: "b", at: vec2(1, 2), size: [1, 2] });"#, declare);
    assert_holds(&wrong.log(), &["field `at` must be", "of length 3"]);
}
