//! Serde's and schemars' attributes mean in a pack what they mean in a file.

use std::collections::BTreeMap;

use rekindle::rhai::Dynamic;
use rekindle::{Data, Kernel, Opaque, Ref};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

use crate::rig::{Item, Project, Rig, assert_holds, with};

/// What the host gets of a definition with these fields and this patch from another pack, or the log.
fn read<K: DeserializeOwned + JsonSchema + std::fmt::Debug + Send + Sync + 'static>(
    fields: &str,
    patch: &str,
) -> String {
    let define = format!(r#"define("item", #{{ id: "log", name: "Log" }}); define("k", #{{ id: "x", {fields} }});"#);
    let patch = format!(r#"patch("k", "a:x", |old| {{ {patch} }});"#);
    let project = Project::new(&[("a", "", &define), ("b", r#"depends: { "a": "*" }"#, &patch)]);
    let rig = Rig::new(Kernel::builder(project.0.path()).kind::<K>("k", &[]));
    match rig.log() {
        log if log.is_empty() => format!("{:?}", rig.kernel.get::<K>("a:x").unwrap()),
        log => log,
    }
}

#[test]
#[allow(dead_code, reason = "`Debug` reads the fields")]
fn a_default_is_not_converted_again() {
    fn percent<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
        u32::deserialize(deserializer).map(|whole| whole * 100)
    }
    fn hundred() -> u32 {
        100
    }
    #[derive(Debug, Serialize, Deserialize, JsonSchema)]
    struct Inner {
        #[serde(default = "hundred", deserialize_with = "percent")]
        rate: u32,
        #[serde(skip)]
        hidden: u8,
        size: u8,
    }
    #[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
    #[serde(try_from = "String")]
    struct Length(usize);
    impl TryFrom<String> for Length {
        type Error = String;
        fn try_from(text: String) -> Result<Self, String> {
            Ok(Self(text.len()))
        }
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    struct K {
        #[serde(default = "hundred", deserialize_with = "percent")]
        rate: u32,
        #[serde(default = "inner")]
        inner: Inner,
        #[serde(default)]
        length: Length,
    }
    fn inner() -> Inner {
        Inner { rate: 5, hidden: 7, size: 1 }
    }
    let defaults = "K { rate: 100, inner: Inner { rate: 5, hidden: 7, size: 1 }, length: Length(0) }";
    assert_eq!(read::<K>("", ""), defaults);
    assert_eq!(read::<K>("rate: 3", "#{ rate: () }"), defaults);
    assert_holds(&read::<K>("rate: 100", ""), &["K { rate: 10000,"]);
    assert_holds(&read::<K>("", r#"#{ rate: 100, length: "abc" }"#), &["K { rate: 10000,", "Length(3)"]);
    assert_holds(&read::<K>("inner: #{ size: 2 }", "old.inner.size += 1; old"), &["{ rate: 100, hidden: 0, size: 3 }"]);
}

#[test]
#[allow(dead_code, reason = "`Debug` reads the fields")]
fn number_keys_and_references_work_under_flatten_and_tag() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(tag = "type")]
    enum Curve {
        Steps { at: BTreeMap<i32, f32>, names: BTreeMap<String, u8> },
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    struct K {
        curve: Option<Curve>,
        #[serde(flatten)]
        costs: BTreeMap<Ref<Item>, u8>,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Levels {
        name: String,
        #[serde(flatten)]
        rewards: BTreeMap<u8, Ref<Item>>,
    }
    let curve = r#"curve: #{ type: "Steps", at: #{ "-1": 2 }, names: #{ "7": 1 } }, "a:log": 2"#;
    assert_eq!(
        read::<K>(curve, ""),
        r#"K { curve: Some(Steps { at: {-1: 2.0}, names: {"7": 1} }), costs: {"a:log": 2} }"#
    );
    assert_holds(&read::<K>(r#""a:lug": 2"#, ""), &["refers to an unknown item `a:lug`"]);
    assert_holds(&read::<K>(&curve.replace(": 2 }", ": 1e300 }"), ""), &["in `curve.at.-1`: 1e300 is too large"]);
    assert_eq!(read::<Levels>(r#"name: "n", "3": "a:log""#, ""), r#"Levels { name: "n", rewards: {3: "a:log"} }"#);
    assert_holds(&read::<Levels>(r#"name: "n", "3": "a:lug""#, ""), &["field `3` refers to an unknown item"]);
}

#[test]
#[allow(dead_code, reason = "`Debug` reads the fields")]
fn aliases_lengths_and_patterns_count() {
    #[derive(Debug, Deserialize, JsonSchema)]
    enum Colour {
        #[serde(alias = "Gray")]
        Grey,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Look {
        #[serde(alias = "color")]
        colour: Colour,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    struct K {
        #[serde(alias = "title")]
        #[schemars(length(min = 2, max = 3), regex(pattern = "^[a-zé]+$"))]
        name: String,
        #[schemars(length(max = 1))]
        #[serde(default)]
        looks: Vec<Look>,
        #[serde(default, alias = "health")]
        hp: u8,
    }
    let fields = r#"title: "ééé", looks: [#{ color: "Gray" }], health: 2"#;
    assert_eq!(
        read::<K>(fields, "#{ health: old.hp + 1 }"),
        r#"K { name: "ééé", looks: [Look { colour: Grey }], hp: 3 }"#
    );
    for (fields, message) in [
        (r#"name: "abcd""#, "field `name` must be a string of length 2 to 3 that matches `^[a-zé]+$`"),
        (r#"title: "AB""#, "field `name` must be a string of length"),
        (r#"name: "ab", looks: [#{ colour: "Grey" }, #{ colour: "Grey" }]"#, "of length 0 to 1"),
        (r#"name: "ab", looks: [#{ colour: "Gruy" }]"#, "unknown value `Gruy`"),
        (r#"name: "ab", helth: 1"#, "unknown field `helth`"),
    ] {
        assert_holds(&read::<K>(fields, ""), &[message]);
    }
}

#[test]
fn a_dynamic_crosses_whole_or_is_refused() {
    #[derive(Clone, Debug, PartialEq)]
    struct Creep(u8);
    #[derive(Serialize, Deserialize)]
    struct Bare {
        all: Vec<Dynamic>,
    }
    #[derive(Serialize, Deserialize)]
    struct Wrapped {
        any: Opaque<Dynamic>,
    }
    let running = |code: &str| {
        let mut rig = with(&format!(r#"on("a:x", || {{ {code} }});"#), |it| {
            it.opaque::<Creep>()
                .pure("creep", || Opaque(Creep(3)))
                .pure("first", |bare: Data<Bare>| bare.0.all[0].clone())
                .pure("bare", |bare: Data<Bare>| bare)
                .pure("wrapped", |wrapped: Data<Wrapped>| wrapped)
        });
        rig.emit("a:x").join("\n") + rig.log().as_str()
    };
    assert_eq!(running("say(first(#{ all: [creep()] }) == creep());"), "true");
    assert_eq!(running("say(first(#{ all: [[|| 5]] })[0].call());"), "5");
    assert_eq!(running(r#"say(bare(#{ all: [1, "a::b", #{ x: [2.0] }] }).all);"#), r#"[1, "a::b", #{"x": [2.0]}]"#);
    assert_eq!(
        running("let both = wrapped(#{ any: [creep(), || 5] }).any; say([both[0] == creep(), both[1].call()]);"),
        "[true, 5]"
    );
    for value in ["creep()", "[|| 5]"] {
        assert_holds(
            &running(&format!("bare(#{{ all: [{value}] }})")),
            &["cannot cross by serde", "`Opaque<Dynamic>`"],
        );
    }
}

#[test]
#[allow(dead_code, reason = "`Debug` reads the fields")]
fn a_name_in_a_ron_file_is_an_enums_variant_and_means_nothing_for_a_struct() {
    #[derive(Debug, Deserialize, JsonSchema)]
    enum Effect {
        Mend { amount: u8 },
        Hurt { amount: u8 },
        Pool(String),
        Wrap(At),
        Move(i8, i8),
        Rest,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    struct At {
        x: f32,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Tags(Vec<String>);
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Size(u8, u8);
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(deny_unknown_fields)]
    struct Spell {
        effects: Vec<Effect>,
        tags: Option<Tags>,
        size: Size,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(tag = "type")]
    enum Inside {
        Near { at: At },
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(tag = "type", content = "with")]
    enum Beside {
        Near { x: u8 },
        Far(u8),
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Tagged {
        inside: Inside,
        beside: Vec<Beside>,
    }
    fn defined<K: DeserializeOwned + JsonSchema + std::fmt::Debug + Send + Sync + 'static>(ron: &str) -> String {
        let project = Project::new(&[("a", "", r#"define("k", files::data("k.ron") + #{ id: "x" });"#)]);
        project.write("packs/a/k.ron", ron);
        let rig = Rig::new(Kernel::builder(project.0.path()).kind::<K>("k", &[]));
        rig.kernel.get::<K>("a:x").map_or_else(|_| rig.log(), |it| format!("{it:?}"))
    }

    let ron = r#"Spell(tags: Tags(["a"]), size: Size(1, 2),
        effects: [Mend(amount: 3), Hurt(amount: 3), Pool("herbs"), Wrap(At(x: 1)), Move(1, -1), Rest])"#;
    let spell = format!("{:?}", ron::from_str::<Spell>(&format!("#![enable(implicit_some)] {ron}")).unwrap());
    assert_eq!(defined::<Spell>(ron), spell);
    assert_holds(&defined::<Spell>(&ron.replace("Mend", "Mnd")), &["effects[0]", "did you mean `Mend`"]);
    assert_eq!(
        defined::<Tagged>("(inside: Near(at: At(x: 1)), beside: [Near(x: 2), Far(3)])"),
        "Tagged { inside: Near { at: At { x: 1.0 } }, beside: [Near { x: 2 }, Far(3)] }"
    );

    let project = Project::new(&[("a", "", r#"print(show(files::data("k.ron")));"#)]);
    project.write("packs/a/k.ron", ron);
    let rig = Rig::new(Kernel::builder(project.0.path()).pure("show", |Data(it): Data<Spell>| format!("{it:?}")));
    assert_holds(&rig.log(), &[&spell]);
}

#[test]
#[allow(dead_code, reason = "`Debug` reads the fields")]
fn a_pattern_is_checked_or_else_refused_to_the_host() {
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Hero {
        #[schemars(regex(pattern = r"^\p{L}+[\d\s\p{Script=Han}]*$"))]
        name: String,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Odd {
        #[schemars(regex(pattern = "(?!x)"))]
        name: Option<String>,
    }
    assert_eq!(read::<Hero>(r#"name: "Żofia 2 世""#, "#{}"), r#"Hero { name: "Żofia 2 世" }"#);
    for name in ["R2-D2", "Ali ٢"] {
        assert_holds(&read::<Hero>(&format!(r#"name: "{name}""#), "#{}"), &["field `name`", r"matches `^\p{L}+"]);
    }
    let refusal = Kernel::<()>::in_memory().kind::<Odd>("odd", &[]).build().err().unwrap().to_string();
    assert_holds(&refusal, &["`odd`", "`(?!x)` cannot be checked", "look-around"]);
}
