//! The whole command line around a Bevy game, on a copy of its packs.

#[path = "../../cli/tests/cli/examples.rs"]
mod examples;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Self {
        let (project, own) = (Self(tempfile::tempdir().unwrap()), Path::new(env!("CARGO_MANIFEST_DIR")));
        let files = ["packs", "harness"].into_iter().flat_map(|folder| walkdir::WalkDir::new(own.join(folder)));
        for file in files.map(Result::unwrap).filter(|it| it.file_type().is_file()) {
            project.write(file.path().strip_prefix(own).unwrap(), std::fs::read(file.path()).unwrap());
        }
        project
    }

    fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.0.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, bytes)).unwrap();
    }

    #[track_caller]
    fn run(&self, arguments: &str, exit: i32, parts: &[&str]) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_siege-tool"));
        let output = command.args(arguments.split(' ')).current_dir(self.0.path()).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(exit), "{said}");
        parts.iter().for_each(|part| assert!(said.contains(part), "{part:?} is not in:\n{said}"));
    }
}

#[test]
fn the_packs_are_sound_and_their_tests_and_the_recording_pass() {
    let project = Project::new();
    project.run("check --strict", 0, &[]);
    project.run("test", 0, &["7 passed"]);
    project.run("replay harness/replays/four-waves.play --restarts", 0, &[]);
}

#[test]
fn a_replay_names_the_component_that_a_patch_has_changed() {
    let project = Project::new();
    project.write("packs/frost/main.rhai", r#"patch("enemy", "base:grub", #{ Walker: #{ speed: 3 } });"#);
    project.run("replay harness/replays/four-waves.play", 1, &["differs at tick", "host/"]);
}

#[test]
fn check_and_defs_know_the_components() {
    let project = Project::new();
    project.write("packs/typos/pack.ron", r#"(id: "typos", version: "1.0.0")"#);
    project.write(
        "packs/typos/main.rhai",
        r#"on("tick", || for e in entity::query(["Helth"]) { e.Health.nwo = 1; e.Walker.pace = "slow"; e.Cooldown; });"#,
    );
    project.run(
        "check",
        1,
        &["no component `Helth`", "`nwo`", "did you mean `now`", "no component `Cooldown`", "string"],
    );
    project.run("defs", 0, &[]);
    let files = walkdir::WalkDir::new(project.0.path().join("definitions")).into_iter().flatten();
    let reference = String::from_iter(files.filter_map(|file| std::fs::read_to_string(file.path()).ok()));
    assert!(
        reference.contains("In cells a second") && reference.contains("frost:chill") && !reference.contains("Cooldown")
    );
}

#[test]
fn the_manuals_new_enemy_passes_its_test() {
    let (project, page) = (Project::new(), include_str!("../../../docs/packs/entities.md").replace('\r', ""));
    let files = page.split("```").filter_map(|block| block.split_once("\n// packs/troll/")?.1.split_once('\n'));
    files.for_each(|(path, text)| project.write(format!("packs/troll/{path}"), text));
    project.run("check --strict", 0, &[]);
    project.run("test troll", 0, &["1 passed"]);
}

#[test]
fn each_function_for_entities_has_an_example_that_does_what_it_says() {
    let project = Project::new();
    project.run("defs", 0, &[]);
    let page = std::fs::read_to_string(project.0.path().join("definitions/reference.md")).unwrap();
    let entries = Vec::from_iter(examples::entries(&page).into_iter().filter(|entry| entry.chapter == "Entities"));
    let names = BTreeSet::from_iter(entries.iter().map(|entry| entry.name.to_owned()));

    let written = include_str!("../../dev/src/reference/kernel/entities.md").lines();
    assert_eq!(names, written.filter_map(|line| line.strip_prefix("## ")).map(String::from).collect());
    let table = include_str!("../../../kernel/src/api/entities.rs").split("signature: \"").skip(1);
    assert_eq!(names, table.filter_map(|signature| signature.split('(').next()).map(String::from).collect());

    for entry in &entries {
        assert!(entry.files().iter().any(|(_, code)| code.contains(&format!("{}(", entry.name))), "{}", entry.name);
    }
    examples::Host { binary: env!("CARGO_BIN_EXE_siege-tool"), base: None }.try_examples(entries.iter());
}
