//! What `check --world` and a test's `open_save` know of an update before it ships.

use crate::rig::{Project, assert_says};

const MAIN: &str = "packs/a/main.rhai";

fn played(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    project.run("run --world w --ticks 2", 0);
    project.run("check --strict --world w", 0);
    project
}

#[test]
fn a_lost_task_fails_unless_its_pack_handles_that() {
    let story = r#"fn errand() { task::wait(99); } on("pack.init", || task::start("post", errand));"#;
    let suite = r#"test("old", |t| { t.open_save("../../../saves/w"); t.assert(true); });"#;
    let project = played(&[(MAIN, story), ("packs/a/tests/t.rhai", suite)]);
    project.run("test", 0);

    project.write(MAIN, &story.replace("errand", "fetch"));
    assert_says(&project.run("check --world w", 1), &["error: [a] the task \"post\" would be lost", "`task.lost`"]);
    assert_says(&project.run("test", 1), &["FAIL [a/t] old: in `a`, the task \"post\" is lost", "tests/t.rhai:1"]);

    project.write(MAIN, &(story.replace("errand", "fetch") + r#"on("task.lost", || print("sorry"));"#));
    assert_says(&project.run("check --strict --world w", 0), &["would be lost, and go to `task.lost`", "all is well"]);
    assert_says(&project.run("test", 0), &["sorry"]);
}

#[test]
fn a_strict_check_names_what_waits_in_vain() {
    let story = r#"
        fn ask_them() { task::wait_for("a:reply"); }
        fn patient() { task::wait_for("a:reply", 99); }
        fn either() { task::wait_for_any(["a:reply", "item.gained"]); }
        fn booked() { task::wait_for("a:later"); }
        fn greedy() { task::wait_for("item.gained"); }
        on("pack.init", || {
            task::start("ask", ask_them); task::start("patient", patient);
            task::start("booked", booked); task::start("greedy", greedy); task::start("either", either);
            schedule(99, "a:later"); schedule(99, "a:rent");
        });
        on("a:rent", || print(1));
        action("yes", "", || emit("a:reply"));"#;
    let project = played(&[(MAIN, story), ("packs/a/tests/t.rhai", r#"test("t", |t| emit("a:reply"));"#)]);
    let renamed = story.replace("a:reply", "a:answered").replace("a:rent", "a:tithe").replace("a:later", "a:soon");
    project.write(MAIN, &(renamed + r#"fn is_old(name) { name == "a:reply" }"#));
    project.run("check --world w", 0);
    let said = project.run("check --strict --world w", 1);
    assert_says(&said, &["\"ask\" would never wake: nothing emits `a:reply`", "main.rhai:2"]);
    assert_says(
        &said,
        &["\"either\" waits for an old name", "\"patient\" waits for an old name", "`a:rent`", "4 warnings"],
    );
}

#[test]
fn a_declared_event_needs_no_handler_only_while_it_is_still_raised() {
    let raised = |name: &str| format!(r#"event("back", #{{}}); on("pack.init", || schedule(99, "a:{name}"));"#);
    let project = played(&[(MAIN, &raised("back"))]);
    project.write(MAIN, &(raised("home") + r#"on("a:home", || print(1));"#));
    assert_says(&project.run("check --strict --world w", 1), &["`a:back`, which nothing handles", "1 warning"]);
}

#[test]
fn a_check_knows_that_an_older_release_would_sit_out() {
    let project =
        played(&[(MAIN, r#"fn errand() { task::wait(99); } on("pack.init", || task::start("post", errand));"#)]);
    project.write(MAIN, r#"on("task.lost", || print(1));"#);
    project.write("packs/a/pack.ron", r#"(id: "a", version: "0.9.0")"#);
    assert_says(&project.run("check --world w", 1), &["0.9.0 would lose the task \"post\""]);
}

#[test]
fn a_wait_for_an_absent_pack_is_no_old_name() {
    let story = r#"fn visit(day) { task::wait_for(`fair:${day}`, 99); }
        on("pack.init", || task::start("visit", visit, ["monday"]));"#;
    assert_says(&played(&[(MAIN, story)]).run("check --strict --world w", 0), &["\"visit\" goes on", "all is well"]);
}

#[test]
fn a_folder_without_a_save_is_no_world_to_check() {
    let project = played(&[(MAIN, "")]);
    std::fs::create_dir(project.path("saves/copy")).unwrap();
    project.run("check --world copy", 2);
    std::fs::rename(project.path("saves/w"), project.path("saves/copy/w")).unwrap();
    project.run("check --world copy", 2);
}

#[test]
fn a_strict_check_names_old_ids_wherever_they_are_saved() {
    let story = r#"
        fn job(id, more) { for next in more { task::wait(99); } print(id); }
        on("a:due", || print(1));
        on("pack.init", || {
            task::start("job/a:one", job, ["a:two", ["a:kept", "a:three"]]);
            schedule(99, "a:due", #{ what: ["a:four"] }, "a:five/deadline");
            store::set("seen_a:six", #{ "a:seven": 1, event: "a:due", text: "a:hi", "level:three": "a:kept" });
        });"#;
    let define = |ids: &str| format!(r#"for id in "{ids}".split() {{ define("item", #{{ id: id, name: id }}); }}"#);
    let first = define("kept one two three four five six seven") + story;
    let project = played(&[(MAIN, &first), ("packs/a/locale/en.ftl", "hi = Hi")]);

    project.write(MAIN, &(define("kept uno") + story + r#"content::rename("item", "one", "uno");"#));
    project.run("check --world w", 0);
    let expected = [
        "`a:five/deadline`, which no longer exists",
        "`a:four`",
        "the scheduled event `a:due`",
        "`a:one`, which has been renamed to `a:uno`",
        "the task \"job/a:one\"",
        "`a:seven`",
        "`a:six`",
        "the store's key \"seen_a:six\"",
        "`a:three`",
        "`a:two`",
        "`id` of the task",
        "7 warnings",
    ];
    assert_says(&project.run("check --strict --world w", 1), &expected);
}

#[test]
fn the_ids_of_a_removed_pack_are_named_after_play_without_it() {
    let (holder, gems) = (r#"on("pack.init", || store::set("best", "b:ruby"));"#, "packs/b/main.rhai");
    let project = played(&[(MAIN, holder), (gems, r#"define("item", #{ id: "ruby", name: "Ruby" });"#)]);
    std::fs::rename(project.path("packs/b"), project.path("b")).unwrap();
    for _ in 0..2 {
        project.run("run --world w --ticks 2", 0);
        assert_says(&project.run("check --strict --world w", 1), &["`b:ruby`", "`b` is not running", "1 warning"]);
    }
    std::fs::rename(project.path("b"), project.path("packs/b")).unwrap();
    project.run("run --world w --ticks 2", 0);
    assert_says(&project.read("saves/w/_world.ron"), &["format: 2"]);
    project.run("check --strict --world w", 0);
}

#[test]
fn a_renamed_packs_fields_and_settings_go_by_their_old_names_too() {
    let hotel = r#"extend("item", #{ weight: #{ type: "int", fallback: 1 } });
        setting("prices", #{ type: "int", fallback: 1 });
        define("item", #{ id: "bed", name: "Bed" }); define("item", #{ id: "cot", name: "Cot" });"#;
    let guest = r#"define("item", #{ id: "bag", name: "Bag", "inn:weight": 5 });
        patch("item", "inn:bed", #{ "inn:weight": 7 });
        patch("item", "inn:bed", |old| { old["inn:weight"] += 1; old });
        patch("item", "inn:cot", |old| { old["hotel:weight"] = 3; old });
        patch_all("item", |old| #{ "inn:weight": old["inn:weight"] * 10 });"#;
    let suite = r#"test("t", |t| {
        t.eq(content::all("item").map(|it| [it["inn:weight"], it["hotel:weight"]]), [[80, 80], [30, 30], [50, 50]]);
        t.eq(content::get("item", "a:bag")["inn:weight"], 50);
        t.set_setting("inn:prices", 4);
        t.eq([settings::get("inn:prices"), settings::get("hotel:prices")], [4, 4]);
    });"#;
    let project = Project::new(&[("packs/hotel/main.rhai", hotel), (MAIN, guest), ("packs/a/tests/t.rhai", suite)]);
    project.write("packs/hotel/pack.ron", r#"(id: "hotel", version: "1.0.0", replaces: ["inn"])"#);
    project.write("packs/a/pack.ron", r#"(id: "a", version: "1.0.0", depends: { "inn": "*" })"#);
    assert_says(&project.run("test", 0), &["1 passed"]);
    project.run("check --strict", 0);
}

#[test]
fn a_renamed_key_is_named_until_a_step_has_moved_it() {
    let first = r#"on("pack.init", || { store::set("jars", 2); store::set(`hive/${1}`, 0); });"#;
    let project = Project::new(&[("packs/a/main.rhai", first)]);
    project.run("run --world old --ticks 1", 0);
    let renamed = first.replace("jars", "harvest");
    let step =
        |from: &str| format!(r#"{renamed} migrate(2, |data| {{ data.harvest = data.remove("{from}") ?? 0; data }});"#);
    for forgetful in [renamed.clone(), step("jar")] {
        project.write("packs/a/main.rhai", &forgetful);
        assert_says(&project.run("check --world old", 0), &[r#"a: the save has "jars", which no script names"#]);
    }
    project.write("packs/a/main.rhai", &step("jars"));
    let said = project.run("check --world old", 0);
    assert_says(&said, &[r#"dropping "jars" and adding "harvest""#]);
    assert!(!said.contains("no script names"), "{said}");
}

#[test]
fn a_pack_with_warnings_is_packaged_unless_that_is_strict() {
    let project = Project::new(&[("packs/a/main.rhai", r#"on("tick", || settings::get("yeild"));"#)]);
    assert_says(&project.run("package a --strict", 1), &["has warnings, so it was not packaged"]);
    assert!(!project.path("dist").exists());
    assert_says(&project.run("package a", 0), &["packaged: dist/a-1.0.0.zip", "it has 1 warning"]);
}
