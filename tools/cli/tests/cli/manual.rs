use crate::rig::{Project, REPOSITORY, assert_says};

/// Follows the path of a file as a later version of its pack has it.
const UPDATED: &str = ", in the update";
/// These pages build one project together, in this order.
const CELLAR: &[&str] = &[
    "packs/content",
    "packs/events",
    "packs/saving",
    "packs/tasks",
    "packs/updating",
    "packs/testing",
    "packs/hooks",
    "packs/playtests",
];
const REFERENCE: &[&str] = &["reference/language", "reference/manifest", "reference/mistakes"];
/// Each has a test of its own below.
const ALONE: &[&str] = &["packs/tutorial", "packs/combining", "packs/shipping"];
/// Their scripts are run by `replays.rs`, Siege's tests, `.ci/install` and the compiler's tests. The last is generated.
const ELSEWHERE: &[&str] =
    &["packs/replays", "packs/entities", "hosts/tutorial", "contributing/evaluator", "reference/scripts"];

fn read_page(name: &str) -> String {
    std::fs::read_to_string(format!("{REPOSITORY}/docs/{name}.md")).unwrap().replace('\r', "")
}

/// Each code block's language and text.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')).collect()
}

/// The lines that a page shows after `line`, up to the next console line or the end of the block.
fn shown_after<'a>(page: &'a str, line: &str) -> Vec<&'a str> {
    let rest = page.split_once(&format!("{line}\n")).unwrap().1;
    rest.lines().take_while(|it| !it.starts_with(['>', '`'])).map(str::trim).collect()
}

/// Saves a block whose first line is a comment with a path, and runs the commands of a `console` block.
fn follow(project: &Project, language: &str, code: &str) {
    let path = code.lines().next().and_then(|line| line.strip_prefix("// ").or(line.strip_prefix("# ")));
    match (language, path) {
        ("json", _) => project.write("shown.json", code),
        ("console", _) => {
            for (command, shown) in code.split("$ rekindle ").filter_map(|it| it.split_once('\n')) {
                assert_says(&project.run(command, 0), &Vec::from_iter(shown.lines()));
            }
        }
        ("rhai", Some(path)) if let Some(path) = path.strip_suffix(", continued") => {
            project.write(path, &(project.read(path) + code));
        }
        ("rhai", Some(path)) if path.ends_with(UPDATED) => {}
        ("rhai" | "ron" | "ftl", Some(path)) => project.write(path, code),
        ("rhai", None) => panic!("this example names no file:\n{code}"),
        _ => {}
    }
}

fn follow_page(project: &Project, name: &str) {
    for (language, code) in blocks(&read_page(name)) {
        follow(project, language, code);
    }
}

/// The sample project, after a reader has followed these pages.
fn project_of(pages: &[&str]) -> Project {
    let project = Project::sample();
    for name in pages {
        follow_page(&project, name);
    }
    project
}

#[test]
fn every_page_with_a_script_is_tested() {
    let tested = [CELLAR, REFERENCE, ALONE, ELSEWHERE].concat();
    let contents = read_page("SUMMARY");
    for name in contents.lines().filter_map(|line| line.split_once("](")?.1.strip_suffix(".md)")) {
        assert!(!read_page(name).contains("```rhai") || tested.contains(&name), "no test runs the scripts of {name}");
    }
}

#[test]
fn the_pack_tutorial_goes_as_it_says() {
    let (project, page) = (project_of(&["packs/tutorial"]), read_page("packs/tutorial"));
    let mut dev = project.start("dev");
    assert_says(&dev.send("feed").until("pecks"), &shown_after(&page, "> feed"));
    assert_says(&dev.send("advance 5").until("has laid"), &shown_after(&page, "> advance 5"));
    drop(dev);

    project.write("packs/hens/main.rhai", &project.read("packs/hens/main.rhai").replace("price", "prise"));
    assert_says(&project.run("check", 1), &shown_after(&page, "and save:\n\n```text"));
}

#[test]
fn the_player_tutorial_goes_as_it_says() {
    let (author, player) = (project_of(&["packs/shipping"]), Project::sample());
    author.run("package tavern", 0);
    std::fs::copy(author.path("dist/tavern-1.2.0.zip"), player.path("packs/tavern-1.2.0.zip")).unwrap();
    follow_page(&player, "players/tutorial");
    assert_says(&player.read("notes.txt"), &["Visited the tavern."]);
    assert_says(&player.run("packs", 0), &["The Tavern", "(packs/farm)"]);
    std::fs::copy(player.path("bug.play"), author.path("bug.play")).unwrap();
    assert_says(&author.run("replay bug.play", 0), &["100 ticks as recorded"]);
}

#[test]
fn the_examples_in_the_reference_print_what_they_say() {
    let project = project_of(REFERENCE);
    project.write("packs/examples/pack.ron", r#"(id: "examples", version: "1.0.0")"#);
    project.write("packs/examples/main.rhai", r#"import "copies"; import "vectors"; import "meant";"#);
    project.write("packs/orchard/main.rhai", "");
    project.run("check --strict", 0);

    let page = read_page("reference/language");
    let prints = page.lines().filter(|line| line.starts_with("print("));
    let printed = Vec::from_iter(prints.map(|line| format!("[examples] {}\n", line.split_once("// ").unwrap().1)));
    assert_says(&project.run("run --ticks 1", 0), &Vec::from_iter(printed.iter().map(String::as_str)));
}

#[test]
fn the_scripts_in_the_manual_work_together() {
    let project = project_of(CELLAR);
    assert_says(&project.run("check", 0), &["all is well"]);
    assert_says(&project.run("test cellar", 0), &["tests: 1 passed, 0 failed, 0 skipped"]);
    assert_says(&project.run("test ageing", 0), &["tests: 3 passed, 0 failed, 0 skipped"]);
    assert_says(&project.run("test market", 0), &["tests: 1 passed, 0 failed, 0 skipped"]);
    assert_says(&project.run("hook run apple-rate", 0), &["VALUE apples = 0"]);
    assert_says(&project.run("hook run idle-gold", 0), &["VALUE gained = 0", "PASS"]);
    assert_says(&project.run("scenario run shown.json", 0), &["scenario: passed"]);
    let mut dev = project.start("dev");
    dev.send("apples 3").send("eval item_count(\"cellar:apple\")").until("= 3");
    dev.send("probe cellar").until("VALUE bottles = 0");
    dev.send("value cellar.bottles 4").send("fill oak").send("value store/cellar/barrel/oak").until("litres");
    dev.send("catalog cellar:recipe").until("cellar:scrumpy");
}

#[test]
fn the_quest_that_the_manual_updates_goes_on_only_with_its_steps() {
    let project = project_of(CELLAR);
    project.run("run --world before --ticks 1", 0);
    let page = read_page("packs/updating");
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| Some(block.split_once("// ")?.1));
    let files = Vec::from_iter(blocks.filter_map(|block| block.split_once(UPDATED)));
    let [(main, quest), rest @ ..] = &files[..] else { panic!("the page shows no update") };

    project.write(main, &quest.replace("import \"migrations\";", ""));
    let shown = page.split("$ rekindle check --world before\n").nth(1).and_then(|rest| rest.lines().next()).unwrap();
    assert_says(&project.run("check --world before", 1), &[shown]);

    project.write(main, quest);
    rest.iter().for_each(|(path, code)| project.write(path, code));
    assert_says(&project.run("check --strict --world before", 0), &["\"job\" goes on"]);
    std::fs::rename(project.path("saves/before"), project.path("packs/guild/tests/before")).unwrap();
    assert_says(&project.run("test guild", 0), &["tests: 1 passed, 0 failed, 0 skipped"]);
}

#[test]
fn the_recipes_for_packs_that_combine_work() {
    let project = project_of(&["packs/combining"]);
    assert_says(&project.run("check", 0), &["all is well"]);
    assert_says(&project.run("test gems_hardship", 0), &["tests: 1 passed, 0 failed, 0 skipped"]);

    let page = read_page("packs/combining");
    let shown = page.split("> catalog gems:ruby\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let mut dev = project.start("dev");
    assert_says(&dev.send("catalog gems:ruby").until("by hardship at"), &Vec::from_iter(shown.lines().map(str::trim)));
    dev.send("catalog dungeon:curse").until("removed by hardship at packs/hardship/main.rhai:4");
    dev.send("catalog gems:rubi").until("did you mean `gems:ruby`?");

    project.run("defs", 0);
    assert_says(
        &project.read("definitions/reference.md"),
        &[
            "The payload of `on_tick`",
            "`instance`",
            "`hardship:weight`",
            "### `dungeon:hit`",
            "`damage`",
            "## Actions",
            "`craft`",
            "import \"dungeon:combat\"",
            "`strike(damage)`",
        ],
    );
}

#[test]
fn the_pack_that_the_manual_ships_works_from_its_zip() {
    let project = project_of(&["packs/shipping"]);
    assert_says(&project.run("check", 0), &["texts: tavern in de: 2 of 3 (66%); missing: mead", "all is well"]);
    assert_says(&project.run("test tavern", 0), &["tests: 1 passed, 0 failed, 0 skipped"]);
    project.run("package tavern", 0);
    std::fs::remove_dir_all(project.path("packs/tavern")).unwrap();
    std::fs::rename(project.path("dist/tavern-1.2.0.zip"), project.path("packs/tavern-1.2.0.zip")).unwrap();
    let mut dev = project.spawn("dev --language de-AT --set tavern:prices=dear");
    dev.until("Es gibt 2 Getränke.");
    dev.send(r#"eval content::all("item").filter(|it| it.id >= "tavern").map(|it| `${it.name} ${it.price}`)"#);
    dev.until(r#"["Bier 6", "Mead 10"]"#);
}
