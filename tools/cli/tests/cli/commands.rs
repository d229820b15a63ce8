use crate::rig::{Project, REPOSITORY, assert_says};

#[test]
fn check_reports_every_problem_as_rustc_would() {
    let project = Project::new(&[
        ("packs/a/main.rhai", "// Gemüse\nlet ü = 1;"),
        ("packs/b/main.rhai", "on(\"b:x\", || {\n    /* ü */ giv(\"b:x\", 1);\n});"),
        ("packs/b/unused.rhai", "let = ;"),
        ("packs/b/tests/t.rhai", "test(\"x\", |t| t.equal(1, 1));"),
        ("hooks/h.rhai", "hook(#{ abuot: \"\" }, |h| 1);"),
        ("harness/scenarios/s.json", "{\n  \"name\": \"s\"\n  \"steps\": []\n}"),
        ("harness/scenarios/t.json", "{\"größe\": “t”}"),
    ]);
    let drawn = "error: [b] function not found: `giv` with 2 arguments
 --> packs/b/main.rhai:2:13
  |
2 |     /* ü */ giv(\"b:x\", 1);
  |             ^^^
  |
  = help: did you mean `give`?
";
    let said = project.run("check", 1);
    for part in [
        drawn,
        "packs/a/main.rhai:2:5",
        "unused.rhai:1",
        "`equal`",
        "did you mean `about`",
        "s.json:3",
        "t.json:1:11",
        "U+201C, is a typographic quote",
        "7 errors, 0 warnings",
    ] {
        assert_says(&said, &[part]);
    }
    assert!(!said.contains('\x1b'));
}

#[test]
fn a_wrong_request_exits_with_2() {
    let project = Project::new(&[
        ("packs/a/main.rhai", ""),
        ("packs/a/tests/sums.rhai", "test(\"x\", |t| t.eq(1, 1));"),
        ("bad.json", "{"),
    ]);
    let requests = [
        "-C nowhere check",
        "-C nowhere dev",
        "run --world ../w --ticks 1",
        "check --world never",
        "test a/summs",
        "test --filter y",
        "test --watch a/summs",
        "test --shard 3/2",
        "hook run nothing",
        "scenario run bad.json",
        "scenario run nothing.json",
        "new --pack Big",
        "new --pack a",
        "ctl status",
    ];
    requests.iter().for_each(|request| assert_says(&project.run(request, 2), &["error"]));
    assert!(!project.path("saves").exists());
}

#[test]
fn test_writes_its_reports_and_exits_by_its_verdict() {
    let suite = r#"test("good", |t| { print("noise"); t.eq(1, 1); }); test("bad", |t| t.eq(1, 2)); test("later", |t| t.skip("no"));"#;
    let project = Project::new(&[("packs/a/main.rhai", "print(\"loading\");"), ("packs/a/tests/s.rhai", suite)]);
    let said = project.run("test --junit out/junit.xml --coverage out/lcov.info", 1);
    assert_says(
        &said,
        &[
            "noise",
            "FAIL [a/s] bad: expected 2, got 1 (packs/a/tests/s.rhai:1)",
            "coverage: a 100%",
            "tests: 1 passed, 1 failed",
        ],
    );
    assert_says(
        &(project.read("out/junit.xml") + &*project.read("out/lcov.info")),
        &["failures=\"1\"", "SF:packs/a/main.rhai"],
    );
    assert_eq!(project.json("test --json", 1)["totals"]["skipped"], 1);
    assert_says(&project.run("test --filter later", 0), &["0 passed, 0 failed, 1 skipped"]);
    assert_says(&project.run("test --list", 0), &["[a/s] good"]);
}

#[test]
fn check_tries_the_migrations_on_a_real_save_and_writes_nothing() {
    let project = Project::new(&[("packs/a/main.rhai", r#"on("pack.init", || store::set("coins", 5));"#)]);
    project.run("run --world w --ticks 1", 0);
    let before = project.read("saves/w/a.ron");
    project.write("packs/a/main.rhai", "migrate(2, |data| #{ gold: data.coins.len() });");
    assert_says(&project.run("check --world w", 1), &["packs/a/main.rhai:1"]);
    project.write("packs/a/main.rhai", "migrate(2, |data| #{ gold: data.coins });");
    assert_says(&project.run("check --world w", 0), &["a: migrates from state version 1 to 2"]);
    assert_eq!(project.read("saves/w/a.ron"), before);
}

#[test]
fn the_sample_projects_hooks_and_scenarios_hold() {
    let project = Project::sample();
    assert_says(&project.run("check", 0), &["all is well"]);
    assert_says(&project.run("hook run prices tick-rate", 0), &["#### END prices", "VALUE ticks = 40"]);
    assert_says(&project.run("hook run shop-purse stock", 3), &["open the shop", "--allow-write stock"]);
    let all = project.json("hook run --all --allow-write stock --allow-write arrival --json", 3);
    assert_eq!((all["blocks"].as_array().unwrap().len(), &all["closed"][0]["id"]), (6, &"shop-purse".into()));
    for file in project.path("harness/scenarios").read_dir().unwrap() {
        assert_says(
            &project.run(&format!("scenario run {}", file.unwrap().file_name().display()), 0),
            &["scenario: passed"],
        );
    }
    let mut dev = project.start("dev");
    dev.send("shop").send("hook shop-purse").until("PASS something is within reach");
    dev.send("grant base:wood 2").send("probe farm stores").until("VALUE base:wood = 2");
    dev.until("#### END stores");
    assert_says(&dev.send("test").until("tests: "), &[" 0 failed"]);
}

#[test]
fn a_click_on_the_shop_fails_if_its_button_is_hidden_covered_or_disabled() {
    let project = Project::sample();
    let (open, poor) =
        (r#"{ "do": "action", "target": "shop" },"#, r#"{ "do": "set", "target": "player.gold", "value": 0 },"#);
    let cases = [
        (String::new(), "hidden"),
        (format!("{open}{}", open.replace("shop", "ledger")), "covered"),
        (format!("{open}{poor}"), "disabled"),
    ];
    for (steps, why) in cases {
        project.write(
            "s.json",
            &format!(r#"{{ "name": "s", "steps": [{steps} {{ "do": "click", "target": "shop/buy_carrot" }}] }}"#),
        );
        assert_says(&project.run("scenario run s.json", 1), &[why, "scenario: failed"]);
    }
}

#[test]
fn a_headless_scenario_does_not_wait_for_a_paused_clock_and_its_replay_takes_no_other_world() {
    let steps = r#"[{ "do": "action", "target": "pause" }, { "do": "wait", "seconds": 1 }]"#;
    let project =
        Project::new(&[("packs/a/main.rhai", ""), ("s.json", &format!(r#"{{ "name": "s", "steps": {steps} }}"#))]);
    let said = project.run("scenario run s.json --world w", 1);
    assert_says(&said, &["scenario: timed_out", "step 2 waits for the clock, which is paused"]);
    let folder = said.split_once("saved in ").unwrap().1.trim_end();
    assert_says(&project.run(&format!("scenario run {folder}/test-context.json --world w"), 2), &["its own world"]);
}

#[test]
fn homestead_keeps_its_farm_and_the_sample_migration_keeps_the_rain() {
    let project = Project::sample();
    let mut dev = project.start("dev --world w");
    dev.send("grant farm:wheat 3").send("pause").send("build farm:mill").send("quit");
    assert_eq!(dev.end().0, Some(0));
    let old =
        "(format: 1, pack_version: \"1.0.0\", state_version: 1, initialised: true, data: { \"rain_minutes\": 120 })";
    project.write("saves/w/farm.ron", old);
    project.run("run --world w --ticks 60", 0);
    let probe = r#"eval [gold(), item_count("farm:flour"), buildings(), store::of("farm").get("rain_hours")]"#;
    project.start("dev --world w").send(probe).until(r#"= [15, 1, ["farm:mill"], 2]"#);
}

#[test]
fn the_published_schema_and_the_definitions_come_from_the_code() {
    let project = Project::new(&[("packs/a/main.rhai", "")]);
    let published = std::fs::read(format!("{REPOSITORY}/docs/scenario.schema.json")).unwrap();
    assert_eq!(project.json("scenario schema", 0), serde_json::from_slice::<serde_json::Value>(&published).unwrap());
    project.run("defs", 0);
    let give = "/// Puts items into the inventory. Needs: world. Changes the save.\nfn give(id: String, n: int);";
    assert_says(
        &project.read("definitions/static.d.rhai"),
        &["module static;", give, "fn item_count(id: String) -> int;"],
    );
    assert_says(&project.read("definitions/store.d.rhai"), &["module store;", "fn keys() -> Array;"]);
    assert_says(
        &project.read("definitions/reference.md"),
        &["`give(", "### `item`", "`price`", "default `0`", "`shop.bought`", "`shop_open`"],
    );
    assert_says(&project.run("completions bash", 0), &["rekindle", "--allow-write"]);
}

#[test]
fn a_new_pack_passes_its_own_test_and_a_new_host_overwrites_nothing() {
    let project = Project::new(&[]);
    project.run("new --pack garden", 0);
    assert_says(&project.run("test", 0), &["tests: 1 passed"]);
    project.run("new 3D.Game --git https://example.org/a@b\"c", 0);
    assert_says(
        &project.read("3D.Game/Cargo.toml"),
        &["name = \"host-3d-game\"", r#"rekindle = { git = "https://example.org/a@b\"c", features"#],
    );
    project.run("new 3D.Game", 2);
}

#[test]
fn a_file_that_declares_but_that_no_pack_imports_is_pointed_out_and_passes_no_test() {
    let project = Project::new(&[
        ("packs/a/main.rhai", ""),
        ("packs/a/library.rhai", "fn listen() { on(\"a:ask\", || 1) }"),
        ("packs/a/rules.rhai", "\non(\"a:ask\", || 1);"),
        (
            "packs/a/tests/t.rhai",
            "import \"library\"; import \"rules\"; test(\"x\", |t| t.eq(ask(\"a:ask\", ()), [1]));",
        ),
    ]);
    assert_says(&project.run("test", 1), &["no pack imports packs/a/rules.rhai", "add `import \"rules\";`"]);
    assert_says(&project.run("check", 1), &["packs/a/rules.rhai:2:1", "1 error, 1 warning"]);
    project.write("packs/a/main.rhai", "import \"rules\";");
    assert_says(&project.run("test", 0), &["1 passed"]);
}

#[test]
fn a_scenarios_record_agrees_with_the_exit_code() {
    let scenario = r#"{ "name": "s", "steps": [{ "do": "expect", "target": "player.gold", "equals": 0 }] }"#;
    let cases = [
        (("packs/b/main.rhai", r#"on("pack.init", || throw "bug");"#), "failed", 1),
        (("packs/b/main.rhai", r#"on("world.left", || throw "bug");"#), "failed", 1),
        (("packs/b/main.rhai", "let = ;"), "failed", 1),
        (("harness/tools/t.rhai", "let = ;"), "failed", 1),
        (("packs/b/main.rhai", ""), "passed", 0),
    ];
    for (file, status, exit) in cases {
        let project = Project::new(&[("packs/a/main.rhai", ""), ("s.json", scenario), file]);
        assert_says(&project.run("scenario run s.json", exit), &[&format!("scenario: {status}")]);
        let run =
            project.path(".rekindle/results").read_dir().unwrap().flatten().find(|it| it.path().is_dir()).unwrap();
        let record = std::fs::read(run.path().join("test-result.json")).unwrap();
        assert_eq!(serde_json::from_slice::<serde_json::Value>(&record).unwrap()["status"], status);
    }
}

#[test]
fn tests_can_run_without_a_pack_and_those_that_need_it() {
    let project = Project::new(&[
        ("packs/a/main.rhai", r#"define("item", #{ id: "x", name: "X", price: 3 });"#),
        ("packs/a/tests/x.rhai", r#"test("price", |t| t.eq(content::get("item", "a:x").price, 3));"#),
        ("packs/hard/main.rhai", r#"patch("item", "a:x", #{ price: 9 });"#),
        ("packs/hard/pack.ron", r#"(id: "hard", version: "1.0.0", depends: { "a": "*" })"#),
        ("packs/harder/main.rhai", ""),
        ("packs/harder/pack.ron", r#"(id: "harder", version: "1.0.0", depends: { "hard": "*" })"#),
        ("packs/harder/tests/x.rhai", r#"test("price", |t| t.eq(content::get("item", "a:x").price, 9));"#),
    ]);
    assert_says(&project.run("test", 1), &["1 passed, 1 failed"]);
    assert_says(&project.run("test --without hard", 0), &["1 passed, 0 failed"]);
    assert_says(&project.run("test --without hart", 2), &["unknown pack `hart`; did you mean `hard`?"]);
}

#[test]
fn a_saved_inventory_follows_renames_and_check_lists_the_ids_that_are_lost() {
    let before = r#"
        for id in ["old", "new", "gone"] { define("item", #{ id: id, name: id }); }
        on("pack.init", || {
            for item in content::all("item") { give(item.id, 2); }
            store::set("seen/a:lost", ["a:old", "level:3", "a:ping"]);
        });"#;
    let project = Project::new(&[("packs/a/main.rhai", before)]);
    project.run("run --world w --ticks 1", 0);
    let after = r#"
        define("item", #{ id: "new", name: "New" });
        content::rename("item", "old", "new");
        on("a:ping", || 1);
        on("world.ready", || print(`holds ${item_count("a:new")} ${item_count("a:old")} ${item_count("a:gone")}`));"#;
    project.write("packs/a/main.rhai", after);

    let checked = project.run("check --world w", 0);
    assert_says(
        &checked,
        &["the host's state holds `a:gone`, which no longer exists", "the save of `a` holds `a:lost`"],
    );
    assert_eq!(checked.matches("no longer exists").count(), 2, "{checked}");
    assert_says(&project.run("run --world w --ticks 1", 0), &["holds 4 4 2"]);
    assert!(!project.read("saves/w/_world.ron").contains("a:old"));
}

#[test]
fn a_pack_can_forbid_a_building() {
    let main = r#"
        define("building", #{ id: "hut", name: "Hut", period: 1 });
        on("building.planned", |ev| `no ${ev.building} here`);
        on("world.ready", || build("a:hut"));"#;
    assert_says(
        &Project::new(&[("packs/a/main.rhai", main)]).run("run --ticks 1", 1),
        &["`a` forbids it: no a:hut here"],
    );
}
