//! The Rust types that hosts use, on their way to scripts and back.

use std::collections::{BTreeMap, HashMap};

use rekindle::rhai::Dynamic;
use rekindle::{Data, Kernel, Opaque, Ref};
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::rig::{Item, Project, Rig, assert_holds, with};

#[derive(Serialize, Deserialize, JsonSchema, Debug, Default, PartialEq)]
#[serde(default)]
struct Tower {
    speed: f32,
    glyph: char,
    size: (u8, u8),
    corners: [f32; 2],
    levels: BTreeMap<u8, f32>,
    cost: HashMap<Ref<Item>, u32>,
    drops: Vec<(Ref<Item>, u32)>,
    aim: Option<Aim>,
    effect: Option<Effect>,
    bytes: Vec<u8>,
}

#[derive(Serialize, Deserialize, JsonSchema, Debug, PartialEq)]
#[serde(tag = "type")]
enum Aim {
    First,
    Splash { radius: f32 },
    Only { item: Ref<Item> },
    Any { of: Vec<Aim> },
    All { of: Vec<Aim> },
}

#[derive(Serialize, Deserialize, JsonSchema, Debug, PartialEq)]
enum Effect {
    Stun,
    Slow(f32),
    Push(i8, i8),
    Burn { turns: u8 },
}

#[derive(Deserialize, JsonSchema, Debug, PartialEq)]
struct Spell {
    name: String,
    #[serde(flatten)]
    aim: Aim,
}

#[derive(Clone, Debug, PartialEq)]
struct Creep(u32);

fn defining(kind: &str, fields: &str) -> Rig {
    let main = format!(r#"define("item", #{{ id: "log", name: "Log" }}); define("{kind}", #{{ id: "x", {fields} }});"#);
    with(&main, |it| it.kind::<Tower>("tower", &[]).kind::<Spell>("spell", &["on_cast"]))
}

/// What is said, and then what is logged, when a handler runs `code`.
fn running(code: &str) -> String {
    #[derive(Serialize, Deserialize)]
    struct Order {
        target: Opaque<Creep>,
        note: String,
    }
    let mut rig = with(&format!(r#"on("a:x", || {{ {code} }});"#), |it| {
        it.opaque::<Creep>()
            .pure("creep", |id: u32| Opaque(Creep(id)))
            .pure("tower", |tower: Data<Tower>| tower)
            .pure("order", |order: Data<Order>| order)
            .pure("huge", || Data([u64::MAX]))
            .on("a:float", |said, _, number: f32| said.push(format!("{number:?}")))
            .on("a:some", |said, _, tower: Tower| said.push(format!("{:?}", tower.speed)))
            .on("a:any", |said, _, _: IgnoredAny| said.push("heard".into()))
            .on("a:raw", |said, _, raw: Dynamic| said.push(raw.type_name().into()))
    });
    rig.emit("a:x").join("\n") + rig.log().as_str()
}

#[test]
fn a_kind_may_have_the_fields_that_rust_types_have() {
    let fields = r#"speed: 3, glyph: 'x', size: [1, 2], corners: [0.5, 2], levels: #{ "1": 0.25 },
        cost: #{ "a:log": 2 }, drops: [["a:log", 1]], aim: #{ type: "Splash", radius: 2 }, effect: #{ Slow: 0.5 }"#;
    let expected = serde_json::json!({
        "speed": 3.0, "glyph": "x", "size": [1, 2], "corners": [0.5, 2.0], "levels": { "1": 0.25 },
        "cost": { "a:log": 2 }, "drops": [["a:log", 1]], "aim": { "type": "Splash", "radius": 2.0 },
        "effect": { "Slow": 0.5 }
    });
    let rig = defining("tower", fields);
    assert_eq!(rig.log(), "");
    assert_eq!(*rig.kernel.get::<Tower>("a:x").unwrap(), serde_json::from_value(expected).unwrap());

    let rig = defining("spell", r#"name: "Hail", type: "Splash", radius: 1.5, on_cast: || 1"#);
    let hail = Spell { name: "Hail".into(), aim: Aim::Splash { radius: 1.5 } };
    assert_eq!(*rig.kernel.get::<Spell>("a:x").unwrap(), hail);
}

#[test]
fn a_mistake_deep_in_a_field_is_named() {
    for (kind, fields, message) in [
        ("tower", r#"glyph: "xy""#, r#"field `glyph` must be a string of length 1, not "xy""#),
        ("tower", "size: [1, 2, 3]", "field `size` must be an array [an int"),
        ("tower", "corners: [1, 2, 3]", "field `corners` must be an array (each a number) of length 2"),
        ("tower", r#"levels: #{ "one": 1 }"#, r#"expected u8, not "one""#),
        ("tower", r#"levels: #{ "1": "x" }"#, "field `levels.1` must be a number"),
        ("tower", r#"cost: #{ "a:lug": 1 }"#, "field `cost` refers to an unknown item `a:lug`"),
        ("tower", r#"drops: [["a:lug", 1]]"#, "field `drops[0][0]` refers to an unknown item"),
        ("tower", r#"aim: #{ type: "Splash" }"#, "missing field `aim.radius`"),
        ("tower", r#"aim: #{ type: "Splash", radius: 1, radus: 2 }"#, "in `aim`: unknown field `radus`"),
        ("tower", r#"aim: #{ type: "Splosh" }"#, "unknown value `Splosh`; did you mean `Splash`?"),
        ("tower", "aim: #{ radius: 1 }", r#"a map #{ radius: a number, type: "Splash" }"#),
        ("tower", r#"effect: "Slow""#, "a map #{ Slow: a number }"),
        ("tower", r#"effect: "Stin""#, "did you mean `Stun`?"),
        ("tower", "effect: #{ Burm: #{ turns: 1 } }", "did you mean `Burn`?"),
        ("tower", "effect: #{ Burn: #{} }", "missing field `effect.Burn.turns`"),
        ("spell", r#"nane: "X", type: "First""#, "unknown field `nane`; did you mean `name`?"),
        ("spell", r#"name: "X", type: "Only", item: "a:lug""#, "field `item` refers to an unknown item"),
    ] {
        let rig = defining(kind, fields);
        assert_holds(&rig.log(), &[message, "a/main.rhai:1"]);
        assert!(rig.kernel.get::<Item>("a:log").is_err(), "{fields} has loaded");
    }
}

#[test]
fn an_enum_that_contains_itself_is_checked_once_at_each_level() {
    let nested = r#"{ let aim = #{ type: "First" }; for n in 0..60 { aim = #{ type: "All", of: [aim] }; } aim }"#;
    let rig = defining("tower", &format!("aim: {nested}"));
    assert!(matches!(rig.kernel.get::<Tower>("a:x").unwrap().aim, Some(Aim::All { .. })));
}

#[test]
fn a_variant_of_a_kind_is_patched_without_naming_it_again() {
    let project = Project::new(&[
        ("a", "", r#"define("spell", #{ id: "x", name: "X", type: "Splash", radius: 1 });"#),
        ("b", r#"depends: { "a": "*" }"#, r#"patch("spell", "a:x", #{ radius: 4 });"#),
    ]);
    let rig = Rig::new(Kernel::builder(project.0.path()).kind::<Spell>("spell", &[]));
    assert_eq!(rig.kernel.get::<Spell>("a:x").unwrap().aim, Aim::Splash { radius: 4.0 });
}

#[test]
fn data_comes_back_as_it_went_or_is_refused() {
    for (code, expected) in [
        (r#"let t = tower(#{ speed: 2, levels: #{ "7": 1 } }); say([t.speed, t.levels]);"#, r#"[2.0, #{"7": 1.0}]"#),
        ("say(tower(#{ effect: #{ Push: [1, -1] } }).effect);", r#"#{"Push": [1, -1]}"#),
        ("say(tower(#{ effect: #{ Burn: #{ turns: 2 } } }).effect);", r#"#{"Burn": #{"turns": 2}}"#),
        (r#"say(tower(#{ effect: "Stun", glyph: "é" }).glyph == 'é');"#, "true"),
        ("say(tower(#{ bytes: blob(2, 7) }).bytes);", "[7, 7]"),
        (r#"say(order(#{ target: creep(3), note: "" }).target == creep(3));"#, "true"),
        (r#"emit("a:float", 1);"#, "1.0"),
        (r#"emit("a:some", #{ speed: 1.5, more: || 1 });"#, "1.5"),
        (r#"emit("a:any", [|| 1]);"#, "heard"),
        (r#"emit("a:raw", || 1);"#, "Fn"),
    ] {
        assert_eq!(running(code), expected);
    }
    for (code, message) in [
        ("tower(#{ sped: 2 })", "unknown field `sped`; did you mean `speed`?"),
        ("tower(#{ size: [1, 2, 3] })", "field `size`: invalid length 3"),
        ("tower(#{ size: [1, 300] })", "field `size[1]`: expected u8, not 300"),
        ("tower([1.5])", "expected a map, not array"),
        (r#"order(#{ target: 3, note: "" })"#, "field `target`: expected a Creep"),
        ("order(#{ target: creep(3), note: creep(3) })", "field `note`: expected a string, not Creep"),
        ("huge()", "18446744073709551615 is too large for a script"),
    ] {
        assert_holds(&running(code), &[message]);
    }
}

#[test]
fn host_state_that_would_not_read_back_is_refused_and_the_world_still_opens() {
    #[derive(Serialize, Deserialize)]
    enum State {
        Sound,
        Aiming(Opaque<Creep>),
        Lopsided {
            #[serde(skip_serializing)]
            _gold: i64,
        },
    }
    for (word, message) in [("aim", "save the value inside it"), ("lean", "would not read back")] {
        let project = Project::new(&[]);
        let take = |said: &Vec<String>| match said.first().map(String::as_str) {
            None => State::Sound,
            Some("aim") => State::Aiming(Opaque(Creep(3))),
            Some(_) => State::Lopsided { _gold: 1 },
        };
        let restore =
            |said: &mut Vec<String>, state| said.extend(matches!(state, Some(State::Sound)).then(String::new));
        let mut rig = Rig::new(Kernel::builder(project.0.path()).saved_state(take, restore));
        rig.kernel.open_world(&mut rig.said, "w").unwrap();
        rig.kernel.save(&mut rig.said).unwrap();
        rig.said.push(word.into());
        assert_holds(&rig.kernel.close_world(&mut rig.said).unwrap_err().to_string(), &[message]);
        rig.kernel.open_world(&mut rig.said, "w").unwrap();
        assert_eq!(rig.said, [word, ""]);
    }
}
