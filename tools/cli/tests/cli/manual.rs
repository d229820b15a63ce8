use crate::rig::{Project, REPOSITORY, assert_says};

/// Follows the path of a file as a later version of its pack has it.
const UPDATED: &str = ", in the update";

/// Each code block whose first line is a comment with a path is saved there, beside the sample packs.
fn project_of(pages: &[&str]) -> Project {
    let project = Project::sample();
    for page in pages {
        let page = std::fs::read_to_string(format!("{REPOSITORY}/docs/{page}.md")).unwrap();
        for (language, code) in page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
            match (language.trim(), code.lines().next().and_then(|line| line.strip_prefix("// "))) {
                ("json", _) => project.write("shown.json", code),
                ("rhai", Some(path)) if let Some(path) = path.strip_suffix(", continued") => {
                    project.write(path, &(project.read(path) + code));
                }
                ("rhai", Some(path)) if path.ends_with(UPDATED) => {}
                ("rhai" | "ron", Some(path)) => project.write(path, code),
                ("rhai", None) => panic!("this example names no file:\n{code}"),
                _ => {}
            }
        }
    }
    project
}

#[test]
fn the_scripts_in_the_manual_work_together() {
    let project = project_of(&["content", "saving", "tasks", "testing", "hooks", "console", "playtests"]);
    assert_says(&project.run("check", 0), &["all is well"]);
    assert_says(&project.run("test cellar", 0), &["tests: 1 passed, 0 failed, 0 skipped"]);
    assert_says(&project.run("test ageing", 0), &["tests: 3 passed, 0 failed, 0 skipped"]);
    assert_says(&project.run("test market", 0), &["tests: 1 passed, 0 failed, 0 skipped"]);
    assert_says(&project.run("hook run apple-rate", 0), &["VALUE apples = 0", "PASS"]);
    assert_says(&project.run("scenario run shown.json", 0), &["scenario: passed"]);
    let mut dev = project.start("dev");
    dev.send("apples 3").send("eval item_count(\"cellar:apple\")").until("= 3");
    dev.send("probe cellar").until("VALUE bottles = 0");
    dev.send("value cellar.bottles 4").send("fill oak").send("value store/cellar/barrel/oak").until("litres");
    dev.send("catalog cellar:recipe").until("cellar:scrumpy");
}

#[test]
fn the_quest_that_the_manual_updates_goes_on_only_with_its_steps() {
    let project = project_of(&["tasks"]);
    project.run("run --world before --ticks 1", 0);
    let page = std::fs::read_to_string(format!("{REPOSITORY}/docs/packs/tasks.md")).unwrap();
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| Some(block.split_once("// ")?.1));
    let files = Vec::from_iter(blocks.filter_map(|block| block.split_once(UPDATED)));
    let [(main, quest), rest @ ..] = &files[..] else { panic!("the page shows no update") };

    project.write(main, &quest.replace("import \"migrations\";", ""));
    let shown = page.split("$ rekindle check --world before\n").nth(1).and_then(|rest| rest.lines().next()).unwrap();
    assert_says(&project.run("check --world before", 1), &[shown]);

    project.write(main, quest);
    rest.iter().for_each(|(path, code)| project.write(path, code));
    assert_says(&project.run("check --strict --world before", 0), &["\"job/guild:vermin\" goes on"]);
    std::fs::rename(project.path("saves/before"), project.path("packs/guild/tests/before")).unwrap();
    assert_says(&project.run("test guild", 0), &["tests: 1 passed, 0 failed, 0 skipped"]);
}

#[test]
fn the_recipes_for_packs_that_combine_work() {
    let project = project_of(&["combining"]);
    assert_says(&project.run("check", 0), &["all is well"]);
    assert_says(&project.run("test gems_hardship", 0), &["tests: 1 passed, 0 failed, 0 skipped"]);

    let page = std::fs::read_to_string(format!("{REPOSITORY}/docs/packs/combining.md")).unwrap();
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
    let project = Project::sample();
    let page = std::fs::read_to_string(format!("{REPOSITORY}/docs/packs/shipping.md")).unwrap();
    for (language, code) in page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        if ["rhai", "ron", "ftl"].contains(&language.trim()) {
            project.write(code.lines().next().unwrap().trim_start_matches(['/', '#', ' ']), code);
        }
    }
    assert_says(&project.run("check", 0), &["texts: tavern in de: 2 of 3 (66%); missing: mead", "all is well"]);
    assert_says(&project.run("test tavern", 0), &["tests: 1 passed, 0 failed, 0 skipped"]);
    project.run("package tavern", 0);
    std::fs::remove_dir_all(project.path("packs/tavern")).unwrap();
    std::fs::rename(project.path("dist/tavern-1.2.0.zip"), project.path("packs/tavern-1.2.0.zip")).unwrap();
    let mut dev = project.spawn("dev --language de-AT");
    dev.until("Es gibt 2 Getränke.");
    dev.send(r#"eval content::all("item").filter(|it| it.id >= "tavern").map(|it| `${it.name} ${it.price}`)"#);
    dev.until(r#"["Bier 6", "Mead 10"]"#);
}
