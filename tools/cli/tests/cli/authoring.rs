//! What an author is shown: a data file's own lines, announcements, one run's settings and a profile.

use crate::rig::{Project, assert_says};

const MAIN: &str = "packs/a/main.rhai";

#[test]
fn a_mistake_in_a_data_file_is_shown_there() {
    let each = r#"for file in ["one.ron", "two.ron"] { for item in files::data(file) { define("item", item); } }"#;
    let by_id = r#"let all = files::data("two.json"); for id in all.keys() { define("item", all[id] + #{ id: id }); }"#;
    let copied = r#"for row in files::data("two.ron") { define("item", #{ id: row.id, name: row.name }); }"#;
    let nested = r#"kind("chest", #{ fields: #{ loot: #{ type: "array", of: #{ type: "map", fields: #{ n: "int" } } } } });
        define("a:chest", #{ id: "oak", loot: files::data("two.json") });"#;
    let patched = r#"define("item", #{ id: "x", name: "X" }); patch("item", "a:x", files::data("two.json"));"#;
    let cases = [
        (each, "two.ron", "[\n(id: \"ale\", name: 5),\n]", "--> packs/a/two.ron:2:13"),
        (each, "two.ron", "[\n// é: 1\n(id: \"é\", name: \"é: \",\n  prise: 5),\n]", "--> packs/a/two.ron:4:3"),
        (each, "two.ron", "[\r\n\r\n  (id: \"mead\"),\r\n]", "--> packs/a/two.ron:3:4"),
        (each, "two.ron", "[\n\n(name: \"Mead\"),\n]", "--> packs/a/two.ron:3:2"),
        (
            each,
            "two.ron",
            "[\n(id: \"rum\", name: \"Rum\"),\n]",
            "defined at packs/a/one.ron:2:2\n --> packs/a/two.ron:2:2",
        ),
        (by_id, "two.json", "{\"ale\": {\"name\": \"A\"},\n \"mead\": {}}", "--> packs/a/two.json:2:2"),
        (copied, "two.ron", "[\n(id: \"ale\", name: 5),\n]", "`a:ale`, from packs/a/two.ron:2:2: field `name`"),
        (nested, "two.json", "[{\n\"n\": true}]", "--> packs/a/two.json:2:1"),
        (patched, "two.json", "{\n\"name\": 1}", "--> packs/a/two.json:2:1"),
    ];
    for (main, name, data, expected) in cases {
        let project = Project::new(&[(MAIN, main), ("packs/a/one.ron", "[\n(id: \"rum\", name: \"Rum\"),\n]")]);
        project.write(&format!("packs/a/{name}"), data);
        assert_says(&project.run("check", 1), &[expected]);
    }

    let project = Project::new(&[(MAIN, each), ("packs/a/one.ron", "[\n(id: \"rum\", name: \"Rum\"),\n]")]);
    project.write("packs/a/two.ron", "[\n(id: \"ale\",\n name: \"Ale\"),\n]");
    let mut dev = project.start("dev");
    assert_says(&dev.send("catalog item").until("a:ale"), &["at packs/a/one.ron:2:2", "at packs/a/two.ron:2:2"]);
    dev.send("catalog a:ale").until("\"Ale\", by a at packs/a/two.ron:3:2");
}

#[test]
fn a_test_hears_announcements_in_its_language_and_shows_them_if_it_fails() {
    let suite = r#"
        test("german", |t| {
            t.set_language("de"); t.need("world"); t.perform("greet");
            t.eq([t.announced(), content::get("item", "a:hat").name], [["Tag!", "Tag"], "Tag"]);
        });
        test("undone", |t| {
            t.errors(|| atomically(|| { announce("never"); throw "no"; }), "no");
            t.perform("greet"); t.eq(t.announced(), ["Day"]);
        });
        test("wrong", |t| { announce("only " + "this"); t.fail(); });
        test("no tag", |t| t.set_language("no such thing"));"#;
    let greets = r#"action("greet", "", || announce(tr("hi"))); on("pack.init", || announce(tr("hi") + "!"));"#;
    let project = Project::new(&[("packs/a/locale/en.ftl", "hi = Day"), ("packs/a/locale/de.ftl", "hi = Tag")]);
    project.write("packs/a/pack.ron", r#"(id: "a", version: "1.0.0")"#);
    project.write("packs/a/tests/t.rhai", suite);
    for name in [r#"tr("hi")"#, r#""Tag""#] {
        project.write(MAIN, &format!(r#"{greets} define("item", #{{ id: "hat", name: {name} }});"#));
        let said = project.run("test", 1);
        assert_says(&said, &["FAIL [a/t] wrong", "\n    announced: only this\n", "no tag", "2 passed, 2 failed"]);
        assert!(!said.contains("Tag") && !said.contains("Day"), "{said}");
    }
    let mut dev = project.start("dev");
    let said = dev.send("test").until("tests: 1 passed, 2 failed, 1 skipped");
    assert!(said.contains("announced: only this") && !said.contains("announce: "), "{said}");
    dev.send("greet").until("announce: [a] Day");
}

const SETTINGS: &str = r#"
    setting("level", #{ type: "enum", values: ["easy", "hard"], fallback: "easy" });
    setting("name", #{ type: "string", fallback: "" });
    setting("gold", #{ type: "int", fallback: 1 });
    print(`=> ${settings::get("level")} ${[settings::get("name")]} ${settings::get("gold")}`);"#;

#[test]
fn a_setting_can_be_given_for_one_run() {
    let suite = r#"test("t", |t| t.eq(settings::get("gold"), 7));"#;
    let project = Project::new(&[(MAIN, SETTINGS), ("packs/a/tests/t.rhai", suite)]);
    project.write("settings.ron", r#"{ "a:gold": 3 }"#);
    for (value, expected) in [("2024", "2024"), ("a=b//c", "a=b//c"), ("\"x\"", "x"), ("true", "true"), ("", "")] {
        let said = project.run(&format!("run --ticks 0 --set a:level=hard --set a:name={value}"), 0);
        assert_eq!(
            said.lines().filter(|it| it.contains("=>")).collect::<Vec<_>>(),
            [format!("[a] => hard [{expected:?}] 3")]
        );
    }
    project.run("test", 1);
    project.run("test --set a:gold=7", 0);
    project.run("hook list --set a:gold=7", 0);
    assert_says(&project.run("run --set a:glod=7", 2), &["did you mean `a:gold`"]);
    assert_says(&project.run("run --set a:level=hrad", 2), &["did you mean `hard`"]);
    assert_says(&project.run("run --set a:gold=much", 2), &["`a:gold`", "much"]);
    project.run("run --set a:gold", 2);
    assert_eq!(project.read("settings.ron"), r#"{ "a:gold": 3 }"#);

    let mut dev = project.start("dev --set a:gold=7");
    project.write("settings.ron", r#"{ "a:level": "hard" }"#);
    dev.until("=> hard [\"\"] 7");
    dev.send("value settings/a:gold 9").until("=> hard [\"\"] 9");
    project.write("packs/a/tests/t.rhai", &format!("{suite} {suite}"));
    dev.until("tests: 2 passed, 0 failed");
}

#[test]
fn a_profile_takes_in_a_whole_run_or_a_whole_advance() {
    let story =
        r#"fn reward() { 1 } fn quest() { task::wait(5); reward(); } on("pack.init", || task::start("q", quest));"#;
    let suite = r#"test("t", |t| { t.need("world"); t.advance(6); t.assert(true); });"#;
    let project = Project::new(&[(MAIN, story), ("packs/a/tests/t.rhai", suite)]);
    for command in ["run --ticks 200 --profile", "test --profile"] {
        assert_says(&project.run(command, 0), &["profile: ", "worst call", " reward ", "profile.folded"]);
        assert_says(&project.read(".rekindle/profile.folded"), &["quest (", ";reward ("]);
        std::fs::remove_file(project.path(".rekindle/profile.folded")).unwrap();
    }
    let mut dev = project.start("dev");
    let said = dev.send("pause").send("profile 2").send("advance 600").until("profile.folded");
    assert_says(&said, &["ran in 600.00 s", " reward "]);
}

#[test]
fn a_test_performs_a_tools_actions_and_meets_nothing_else_of_it() {
    let tool = r#"print("loading"); action("rich", "", || add_gold(9)); on("world.ready", || add_gold(100));"#;
    let test =
        r#"test("t", |t| { t.need("world"); t.perform("rich"); t.restart(); t.perform("rich"); t.eq(gold(), 18); });"#;
    let project = Project::new(&[(MAIN, ""), ("harness/tools/cheats.rhai", tool)]);
    project.write("packs/a/tests/t.rhai", &test.repeat(2));
    let said = project.run("test", 0);
    assert!(said.contains("2 passed") && said.matches("loading").count() == 1, "{said}");
}

#[test]
fn an_error_names_what_was_missing() {
    let project = Project::new(&[(MAIN, "export const K = #{ a: #{} };")]);
    let mut dev = project.start("dev");
    dev.send(r#"eval import "a:main" as a; const K = a::K; let none = (); let m = K; let i = "x y";"#);
    let cases = [
        ("none.yes", "`none` is `()`, which has no field `yes`"),
        ("K.missing.len()", "`K.missing` is `()`, which has no method `len`"),
        ("a::K.a.b.c.len()", "`K.a.b` is `()`, which has no field `c`"),
        ("m[i][0]", "`m[\"x y\"]` is `()`, which cannot be indexed"),
        ("m.b.c = 1", "`m.b` is `()`, which has no field `c`"),
        ("content::get(\"item\", i).name", "the value before this is `()`, which has no field `name`"),
        ("i.name", "a value of the type string has no field `name`"),
    ];
    for (code, expected) in cases {
        assert_says(&dev.send(&format!("eval {code}")).until("error"), &[expected]);
    }
}
