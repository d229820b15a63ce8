//! What the desktop does for a web build. The browser's side is tested in `tools/playground/browser`.

use std::io::Read;
use std::time::Duration;

use rekindle::{Kernel, SavedWorld};
use rekindle_homestead::{Game, declare};

use crate::rig::{Project, assert_says};

fn files_in(project: &Project, zip: &str) -> Vec<(String, Vec<u8>)> {
    let mut zip = zip::ZipArchive::new(std::fs::File::open(project.path(zip)).unwrap()).unwrap();
    let count = zip.len();
    let read = |index| {
        let (mut file, mut bytes) = (zip.by_index(index).unwrap(), Vec::new());
        file.read_to_end(&mut bytes).unwrap();
        (file.name().to_owned(), bytes)
    };
    (0..count).map(read).collect()
}

#[test]
fn a_bundle_is_the_same_game_without_its_tests() {
    let project = Project::sample();
    project.run("package quests", 0);
    std::fs::remove_dir_all(project.path("packs/quests")).unwrap();
    let zip = project.path("dist").read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::rename(zip, project.path("packs/quests.zip")).unwrap();
    project.write("settings.ron", r#"{ "base:starting_gold": 77 }"#);
    project.write("packs/farm/.secret", "");
    project.write("private.txt", "");
    #[cfg(unix)]
    std::os::unix::fs::symlink(project.path("private.txt"), project.path("packs/farm/linked.txt")).unwrap();
    assert_says(&project.run("bundle", 0), &["bundled: web/project.zip"]);
    let _ = std::fs::remove_file(project.path("packs/farm/linked.txt"));

    let files = files_in(&project, "web/project.zip");
    assert!(!files.iter().any(|(path, _)| ["tests", "secret", "linked"].iter().any(|word| path.contains(word))));
    let from_memory = declare(Kernel::in_memory()).project_files(files).build().unwrap();
    let from_the_disk = declare(Kernel::builder(project.path(""))).build().unwrap();
    assert_eq!(from_memory.status().packs.len(), 3);
    assert_eq!(from_memory.fingerprint(), from_the_disk.fingerprint());
}

#[test]
fn a_project_with_errors_leaves_the_last_bundle() {
    let project = Project::new(&[("packs/a/main.rhai", "print(1);")]);
    project.run("bundle site/packs.zip", 0);
    project.write("packs/a/main.rhai", "print(;");
    assert_says(&project.run("bundle site/packs.zip", 1), &["packs/a/main.rhai:1", "site/packs.zip was not written"]);
    assert_eq!(files_in(&project, "site/packs.zip")[0].1, b"print(1);");
    assert_says(&project.run("dev --serve --web site", 2), &["has no index.html"]);
}

/// The browser's tests hold their module to the same file.
#[test]
fn trigonometry_and_vectors_give_the_same_checksums_on_every_system() {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/orbit");
    let (mut kernel, mut game) = (declare(Kernel::builder(root)).build().unwrap(), Game::default());
    kernel.restore_world(&mut game, SavedWorld::default()).unwrap();
    let tick = |_| {
        kernel.update(&mut game, Duration::from_millis(50));
        format!("{:016x}\n", kernel.snapshot(&game).checksum())
    };
    let checksums = String::from_iter((0..100).map(tick));
    assert_eq!(kernel.status().problems, []);
    assert!(checksums == include_str!("../orbit/checksums.txt"), "they are now:\n{checksums}");
}

#[test]
fn the_manual_shows_lines_of_the_host_that_the_browsers_tests_run() {
    let page = include_str!("../../../../docs/hosts/web.md");
    let shown = page.split("```").find_map(|block| block.strip_prefix("rust,ignore\n")).unwrap();
    let host = Vec::from_iter(include_str!("../../../web/examples/counter/host.rs").lines().map(str::trim));
    assert_says(&host.join("\n"), &[&Vec::from_iter(shown.lines().map(str::trim)).join("\n")]);
}
