//! `package` and `packs`, and what the other commands make of settings and translations.

use crate::rig::{Project, assert_says};

const SETTINGS: &str = r#"
    setting("hard", #{ type: "bool", fallback: false, about: "Dearer" });
    setting("tip", #{ type: "int", fallback: 1 });
    define("item", #{ id: "it", name: "It", price: if settings::get("hard") { 20 } else { 10 } });
    on("a:tip", || settings::get("tip"));
"#;

#[test]
fn a_package_has_no_tests_or_clutter_and_is_the_same_wherever_it_is_made() {
    let make = |main: &str, clutter: &str| {
        let project = Project::new(&[("packs/a/main.rhai", main), ("packs/a/art/ä.png", "picture"), (clutter, "")]);
        project.write("packs/broken/main.rhai", "let = ;");
        assert_says(&project.run("package a", 0), &["packaged: dist/a-1.0.0.zip, with 3 files"]);
        std::fs::read(project.path("dist/a-1.0.0.zip")).unwrap()
    };
    assert_eq!(make("print(1);\n", "packs/a/tests/t.rhai"), make("print(1);\r\n", "packs/a/.git/config"));
}

#[test]
fn a_package_of_names_as_macos_writes_them_loads_and_other_programs_can_unpack_it() {
    for import in ["mo\u{308}hre", "möhre"] {
        let main = format!(r#"import "{import}";"#);
        let project = Project::new(&[("packs/a/main.rhai", &main), ("packs/a/mo\u{308}hre.rhai", "print(40 + 2);")]);
        project.run("package a", 0);
        project.run("deploy out --release", 0);
        std::fs::remove_dir_all(project.path("out/packs/a")).unwrap();
        std::fs::copy(project.path("dist/a-1.0.0.zip"), project.path("out/packs/a.zip")).unwrap();
        assert_says(&project.run("-C out run --ticks 1", 0), &["[a] 42"]);
        let mut zip = zip::ZipArchive::new(std::fs::File::open(project.path("out/packs/a.zip")).unwrap()).unwrap();
        assert_eq!(std::io::read_to_string(zip.by_name("a/möhre.rhai").unwrap()).unwrap(), "print(40 + 2);");
    }
}

#[test]
fn a_pack_that_players_could_not_use_is_not_packaged() {
    let project = Project::new(&[("packs/a/main.rhai", r#"on("a:x", || nowhere());"#)]);
    assert_says(&project.run("package a", 1), &["nowhere", "not packaged"]);
    assert_says(&project.run("package A", 2), &["did you mean `a`"]);
    if cfg!(target_os = "linux") {
        project.write("packs/a/main.rhai", "");
        project.write("packs/a/x.png", "");
        for (name, why) in
            [("X.png", "letter case"), ("aux.png", "Windows"), ("COM¹.png", "Windows"), ("what?.png", "Windows")]
        {
            project.write(&format!("packs/a/{name}"), "");
            assert_says(&project.run("package a", 1), &[why]);
            std::fs::remove_file(project.path("packs/a").join(name)).unwrap();
        }
    }
    assert!(!project.path("dist").exists());
}

#[test]
fn a_malformed_file_that_only_a_handler_reads_is_neither_passed_nor_packaged() {
    for (call, name, bytes) in [
        ("data", "w.ron", &b"[\n(a: 1) (a: 2)]"[..]),
        ("data", "w.json", b"[1,\n2 3]"),
        ("text", "w.txt", b"Latin-1\ngr\xf6\xdfe"),
    ] {
        let main = format!(r#"on("world.ready", || print(files::{call}("{name}")));"#);
        let project = Project::new(&[("packs/a/main.rhai", &main)]);
        std::fs::write(project.path("packs/a").join(name), bytes).unwrap();
        for command in ["check", "package a"] {
            assert_says(&project.run(command, 1), &[&format!("packs/a/{name}:2:"), "main.rhai:1:"]);
        }
    }
}

#[test]
fn an_older_copy_is_not_packaged_in_the_place_of_one_that_cannot_load() {
    let project = Project::new(&[("packs/a/main.rhai", "")]);
    project.write("packs/next/pack.ron", r#"(id: "a", version: "2.0.0", depends: { "gone": "*" })"#);
    assert_says(&project.run("package a", 1), &["packs/next was not packaged", "`gone`"]);
}

#[test]
fn check_has_nothing_against_a_pack_that_uses_its_dependencys_earlier_id() {
    let project = Project::new(&[
        ("packs/new/main.rhai", r#"on("new:knock", || emit("new:bell"));"#),
        ("packs/new/pack.ron", r#"(id: "new", version: "1.0.0", replaces: ["old"])"#),
        ("packs/fan/main.rhai", r#"on("old:bell", || print(1)); on("world.ready", || emit("old:knock"));"#),
        ("packs/fan/pack.ron", r#"(id: "fan", version: "1.0.0", depends: { "old": "^1" })"#),
    ]);
    assert_says(&project.run("check --strict", 0), &["2 packs", "all is well"]);
}

#[test]
fn packs_are_switched_without_losing_a_comment_and_listed_with_their_reasons() {
    let project = Project::new(&[("packs/a/main.rhai", ""), ("packs.ron", "// mine\n(disabled: [], /* later */)")]);
    project.write("packs/b/pack.ron", r#"(id: "b", version: "2.0.0", name: "Bee", depends: { "a": "^1" })"#);
    assert_says(&project.run("packs disable a", 0), &["disabled: a", "`b` is now left out", "which is disabled"]);
    assert_eq!(project.read("packs.ron"), "// mine\n(disabled: [\"a\"], /* later */)");
    let says =
        ["b  2.0.0  left out", "Bee", "needs a ^1", "a  1.0.0  disabled", "packs.ron", "2 packs installed, 0 running"];
    assert_says(&project.run("packs", 0), &says);
    assert_eq!(project.json("packs --json", 0)[1]["state"], "disabled");
    assert_says(&project.run("packs enable a", 0), &["enabled: a", "`b` is now running"]);
    assert_says(&project.run("packs disable c", 2), &["unknown pack `c`"]);

    project.write("packs.ron", "\0\0\0");
    project.run("packs disable b", 0);
    assert_eq!(project.read("packs.ron"), "// mine\n(disabled: [\"b\"], /* later */)");

    project.write("packs.ron", "(disabled: [a])");
    for command in ["packs", "packs enable a", "packs disable a", "check"] {
        assert_says(&project.run(command, 1), &["packs.ron:1:"]);
    }
    assert_eq!(project.read("packs.ron"), "(disabled: [a])");
}

#[test]
fn check_finds_unknown_texts_missing_variables_and_stray_translations() {
    let main = r#"on("a:x", |ev| [ // allow(never-emitted)
        tr("helo"),
        tr("hello"),
        tr("hello", #{ name: "Ann" }), tr("hello", ev), tr(ev.key), tr("absent:x"),
        settings::get("hard"),
        files::text("gone.txt"),
    ]);"#;
    let project = Project::new(&[
        ("packs/a/main.rhai", main),
        ("packs/a/locale/en.ftl", "hello = { greeting }\ngreeting = Hello, { $name }\nbye = Bye"),
        ("packs/a/locale/de.ftl", "greeting = Hallo, { $nam }\nbey = Tschüss\nhello = Hallo\nbye = {"),
    ]);
    let says = [
        "error",
        "de.ftl:4",
        "unknown text `helo`",
        "main.rhai:2",
        "needs the variable `name`",
        "main.rhai:3",
        "unknown setting `a:hard`",
        "unknown file `gone.txt`",
        "uses the variable `nam`",
        "de.ftl:1",
        "did you mean `bye`",
        "de.ftl:2",
        "leaves out the variable `name`",
        "de.ftl:3",
        "texts: a in de: 2 of 3 (66%); missing: bye",
        "3 errors, 5 warnings",
    ];
    assert_says(&project.run("check", 1), &says);
    project.run("run --ticks 1", 0);
    project.run("run --language deutsch", 2);
}

#[test]
fn check_finds_misspelt_terms_and_options_lost_variants_and_texts_in_two_files() {
    let english = "-town = Split\nat = { $land ->\n [marsh] bog\n [one] one\n *[plain] field\n}";
    let project = Project::new(&[("packs/a/main.rhai", ""), ("packs/a/locale/en/main.ftl", english)]);
    for (german, exit, says) in [
        ("-own = Ort\nat = { $land ->\n [marsh] Moor { -own }\n *[other] Feld { -town }\n}", 0, "a in de: 1 of 1"),
        ("at = { $land } { -twon }", 1, "refers to `-twon`, which does not exist; did you mean `-town`?"),
        ("-town = { -twon }", 1, "`-town` refers to `-twon`"),
        ("at = { $land ->\n [marhs] Moor\n *[plain] Feld\n}", 1, "lacks the variant `[marsh]`"),
        ("at = { NUMBER($land, maxFractionDigits: 1) }", 1, "did you mean `maximumFractionDigits`"),
        ("at = { NUMBER($land, style: \"currency\") }", 1, "takes \"decimal\" or \"percent\""),
    ] {
        project.write("packs/a/locale/de.ftl", german);
        assert_says(&project.run("check --strict", exit), &[says]);
    }
    project.write("packs/a/locale/en/more.ftl", "-town = Zadar");
    assert_says(&project.run("check", 1), &["`-town` is given in packs/a/locale/en/main.ftl too", "more.ftl:1"]);
}

#[test]
fn a_test_overrides_a_setting_for_itself_alone() {
    let suite = r#"
        fn price() { content::get("item", "a:it").price }
        test("hard", |t| { t.set_setting("hard", true); t.need("world"); t.set_setting("tip", 2); t.eq([price(), ask("a:tip")], [20, [2]]); });
        test("tip", |t| { t.set_setting("a:tip", 5); t.eq(ask("a:tip"), [5]); });
        test("again", |t| { t.need("world"); t.set_setting("hard", true); t.set_setting("tip", 3); t.restart(); t.eq([price(), ask("a:tip")], [20, [3]]); });
        test("plain", |t| t.eq([price(), ask("a:tip")], [10, [1]]));
    "#;
    let project = Project::new(&[
        ("packs/a/main.rhai", SETTINGS),
        ("packs/a/tests/t.rhai", suite),
        ("packs/a/tests/u.rhai", suite),
    ]);
    assert_says(&project.run("test", 0), &["8 passed, 0 failed, 0 skipped"]);
    project.start("dev").send("test a/t").until("2 passed, 0 failed, 2 skipped");

    let wrong = r#"
        test("type", |t| t.set_setting("tip", "x"));
        test("twice", |t| { t.set_setting("hard", true); t.set_setting("hard", false); t.eq(1, 1); });
    "#;
    project.write("packs/a/tests/t.rhai", wrong);
    assert_says(&project.run("test a/t", 1), &["must be an int", "only one value", "t.rhai:3", "0 passed, 2 failed"]);
}

#[test]
fn a_tests_world_opens_with_the_tests_setting() {
    let main = r#"
        setting("start", #{ type: "int", fallback: 20 });
        on("pack.init", || store::set("gold", settings::get("start")));
    "#;
    let suite = r#"
        test("rich", |t| {
            t.need("world");
            t.set_setting("start", 100);
            t.set_setting("start", 7);
            t.eq([store::get("gold"), settings::get("start")], [100, 7]);
        });
        test("plain", |t| { t.need("world"); t.eq(store::get("gold"), 20); });
    "#;
    let project = Project::new(&[("packs/a/main.rhai", main), ("packs/a/tests/t.rhai", suite)]);
    assert_says(&project.run("test", 0), &["2 passed, 0 failed, 0 skipped"]);
    project.start("dev").send("test a/t").until("1 passed, 0 failed, 1 skipped");
}

#[test]
fn a_check_of_a_world_names_a_saved_event_that_no_longer_fits() {
    let project = Project::new(&[("packs/a/main.rhai", r#"on("pack.init", || schedule(9, "a:rent", #{ n: 1 }));"#)]);
    project.run("run --world w --ticks 1", 0);
    project.write("packs/a/main.rhai", r#"event("rent", #{ fields: #{ n: "int" } }); on("a:rent", || 1);"#);
    project.run("check --strict --world w", 0);
    project.write("packs/a/main.rhai", r#"event("rent", #{ fields: #{ gold: "int" } }); on("a:rent", || 1);"#);
    assert_says(&project.run("check --strict --world w", 1), &["scheduled event", "`a:rent`", "1 warning"]);
}

#[test]
fn a_setting_is_a_live_value_that_leaves_the_players_file_alone() {
    let project = Project::new(&[("packs/a/main.rhai", SETTINGS)]);
    let steps = r#"[{ "do": "set", "target": "settings/a/tip", "value": 3 }, { "do": "expect", "target": "settings/a/tip", "equals": 3 }]"#;
    project.write("s.json", &format!(r#"{{ "name": "tip", /* by hand */ "steps": {steps}, }}"#));
    assert_says(&project.run("scenario run s.json", 0), &["scenario: passed"]);
    let mut dev = project.start("dev");
    dev.send("value settings/a/hard true").until("reloaded: a");
    dev.send(r#"eval content::get("item", "a:it").price"#).until("= 20");
    assert!(!project.path("settings.ron").exists());

    project.run("defs", 0);
    assert_says(
        &project.read("definitions/reference.md"),
        &["| `a:hard` | a bool | `false` | Dearer |", "tr(key: string)"],
    );
}

#[test]
fn a_deploy_gives_a_player_choices_to_start_from_and_never_takes_theirs() {
    let project = Project::new(&[
        ("packs/a/main.rhai", SETTINGS),
        ("packs/broken/main.rhai", "let = ;"),
        ("packs/deep/b/pack.ron", r#"(id: "b", version: "1.0.0")"#),
        ("packs/deep/b/tests/t.rhai", ""),
        ("packs.ron", r#"(disabled: ["broken"])"#),
        ("settings.ron", r#"{ "a:tip": 2 }"#),
    ]);
    project.run("deploy out --release", 0);
    assert!(project.path("out/packs/deep/b/pack.ron").exists() && !project.path("out/packs/deep/b/tests").exists());
    project.run("-C out packs disable b", 0);
    project.write("settings.ron", r#"{ "a:tip": 3 }"#);
    assert_says(&project.run("deploy out --release", 0), &["kept packs.ron", "installed the project's settings.ron"]);
    assert_eq!(project.read("out/packs.ron"), r#"(disabled: ["broken", "b"])"#);
    assert_eq!(project.read("out/settings.ron"), r#"{ "a:tip": 3 }"#);
}

#[test]
fn an_id_that_windows_keeps_for_a_device_is_neither_made_nor_shipped() {
    let project = Project::new(&[("packs/extras/pack.ron", r#"(id: "aux", version: "1.0.0")"#)]);
    project.write("packs/extras/main.rhai", "");
    assert_says(&project.run("new --pack nul", 2), &["Windows keeps it for a device"]);
    assert_says(&project.run("check", i32::from(cfg!(windows))), &["`aux` cannot load on Windows", "pack.ron:1"]);
    assert_says(&project.run("package aux", if cfg!(windows) { 2 } else { 1 }), &["aux"]);
    assert!(!project.path("dist").exists());
}
