use std::fs;
use std::io::Write;

use crate::rig::{BINARY, Project, assert_says};

fn project() -> Project {
    Project::new(&[
        ("packs/a/main.rhai", r#"on("pack.init", || store::set("note", "precious"));"#),
        ("packs/a/art/icon.png", "picture"),
        ("packs/a/.main.rhai.swp", "junk"),
        ("packs/a/tests/one.rhai", r#"test("x", |t| t.eq(1, 1));"#),
        ("packs/b/main.rhai", ""),
        ("harness/autorun.txt", ""),
        ("hooks/poke.rhai", r#"hook(#{ about: "Writes", writes: true }, |h| h.pass("poked"));"#),
    ])
}

#[test]
fn a_dev_install_is_stamped_and_its_writing_hooks_are_off_unless_asked_for() {
    let project = project();
    assert_says(&project.run("deploy out", 0), &["deployed: dev install, 9 files"]);
    assert_says(&project.read("out/dev.ron"), &["// \"poke\","]);
    project.run("-C out hook run poke", 3);
    assert_says(&project.run("deploy out --writes", 0), &["writes are ON", "poke"]);
    assert_says(&project.run("-C out hook run poke", 0), &["build 2", "Z+", "PASS poked"]);
}

#[test]
fn a_deploy_says_where_it_went_and_warns_of_what_check_would_find() {
    let project = project();
    project.write("packs/b/main.rhai", r#"on("b:x", || nowhere());"#);
    let out = dunce::canonicalize(project.path("")).unwrap().join("out");
    let says = ["warning", "`check` finds 1 error", "nowhere", "packs/b/main.rhai:1:", out.to_str().unwrap()];
    assert_says(&project.run("deploy out", 0), &says);
}

#[cfg(unix)]
#[test]
fn a_link_that_leads_nowhere_stops_a_deploy_only_if_it_would_be_installed() {
    let project = project();
    for (link, exit) in [("packs/a/.#main.rhai", 0), ("harness/NOTES", 0), ("packs/a/art/logo.png", 1)] {
        std::os::unix::fs::symlink("nowhere", project.path(link)).unwrap();
        project.run("deploy out", exit);
    }
}

#[test]
fn a_release_takes_away_only_what_a_deploy_installed() {
    let project = project();
    project.run("deploy out", 0);
    project.run("-C out run --world w --ticks 1", 0);
    let foreign = ["out/notes.txt", "out/packs/mine/notes.txt", "out/packs/b/mine.txt"];
    foreign.iter().for_each(|path| project.write(path, "mine"));
    fs::remove_dir_all(project.path("packs/b")).unwrap();
    assert_says(&project.run("deploy out --release", 0), &["kept 2 files", "release install, 3 files"]);
    for gone in ["harness", "hooks", "dev.ron", "packs/a/tests", "packs/b/main.rhai", ".rekindle-deploy"] {
        assert!(!project.path("out").join(gone).exists(), "{gone}");
    }
    assert_eq!(foreign.map(|path| project.read(path)), ["mine"; 3]);
    assert_says(
        &(project.read("out/saves/w/a.ron") + &*project.read("out/packs/a/art/icon.png")),
        &["precious", "picture"],
    );

    project.write("packs/a/notes.txt", "ours");
    project.write("out/packs/a/notes.txt", "mine");
    assert_says(&project.run("deploy out --release", 2), &["is in the way"]);
}

#[test]
fn a_folder_that_is_not_its_own_and_a_project_that_is_broken_are_refused() {
    let project = project();
    project.write("other/file", "");
    ["other", "other/file", ".", "..", "new/..", "packs/out", "saves/out"]
        .iter()
        .for_each(|dest| _ = project.run(&format!("deploy {dest}"), 2));
    project.run("deploy out", 0);
    project.write("packs/a/main.rhai", "let = ;");
    ["out", "new"]
        .iter()
        .for_each(|dest| assert_says(&project.run(&format!("deploy {dest}"), 1), &["packs/a/main.rhai:1"]));
    assert!(project.read("out/packs/a/main.rhai").contains("precious") && !project.path("new").exists());
}

#[test]
fn a_binary_with_the_harness_never_ends_up_in_a_release() {
    let project = project();
    fs::copy(BINARY, project.path("game")).unwrap();
    assert_says(&project.run("deploy out --release --bin game", 2), &["contains the harness"]);
    project.run("deploy out --bin game", 0);
    assert_says(&project.run("deploy out --release", 0), &["removed game"]);
    project.write("game", "a player's binary");
    project.run("deploy out --release --bin game", 0);
    project.run("deploy out --release", 0);
    assert_eq!(project.read("out/game"), "a player's binary");
}

#[test]
fn the_next_deploy_repairs_one_that_was_interrupted_between_its_renames() {
    let project = project();
    project.run("deploy out", 0);
    project.write("out/packs/mine/notes.txt", "mine");
    project.write("out/.rekindle-deploy/new/packs/a/main.rhai", "half");
    fs::create_dir(project.path("out/.rekindle-deploy/old")).unwrap();
    fs::rename(project.path("out/packs"), project.path("out/.rekindle-deploy/old/packs")).unwrap();
    project.run("deploy out", 0);
    assert_eq!(project.read("out/packs/mine/notes.txt"), "mine");
    project.run("-C out check", 0);
}

#[test]
fn a_host_that_runs_in_the_install_sees_one_reload() {
    let project = project();
    project.run("deploy out", 0);
    let host = project.start("-C out run");
    ["a", "b"].iter().for_each(|pack| project.write(&format!("packs/{pack}/main.rhai"), "1;"));
    project.run("deploy out", 0);
    let mut said = host.until("reloaded: ");
    project.write("out/packs/b/main.rhai", "2;");
    said += &host.until("reloaded: b in");
    let reloads = Vec::from_iter(
        said.lines().filter(|line| line.starts_with("reload")).filter_map(|line| line.split(" in ").next()),
    );
    assert_eq!(reloads, ["reloaded: a, b", "reloaded: b"]);
}

#[test]
fn the_manifest_is_written_with_slashes_on_every_system() {
    let (project, install) = (Project::new(&[("packs/a/main.rhai", "")]), Project::new(&[]));
    assert!(project.command("deploy").arg(install.path("")).status().unwrap().success());
    assert_says(&install.read("rekindle-install.json"), &[r#""packs/a/main.rhai""#]);
}

#[test]
fn a_players_file_stays_theirs_although_the_project_has_had_the_same_one() {
    let project = project();
    project.run("deploy out --release", 0);
    ["packs/a/map.txt", "out/packs/a/map.txt"].iter().for_each(|path| project.write(path, "same"));
    assert_says(&project.run("deploy out --release", 0), &["kept 1 file", "packs/a/map.txt"]);
    fs::remove_file(project.path("packs/a/map.txt")).unwrap();
    project.run("deploy out --release", 0);
    assert_eq!(project.read("out/packs/a/map.txt"), "same");

    project.write("packs/a/map.txt/north.txt", "a folder of that name");
    assert_says(&project.run("deploy out --release", 2), &["map.txt is in the way"]);
    assert_eq!(project.read("out/packs/a/map.txt"), "same");
}

#[test]
fn a_release_takes_the_tests_out_of_a_zip_and_leaves_the_rest() {
    for top in ["", "zäh/"] {
        let project = Project::new(&[]);
        fs::create_dir(project.path("packs")).unwrap();
        let mut zip = zip::ZipWriter::new(fs::File::create(project.path("packs/z.zip")).unwrap());
        for (path, text) in [
            ("pack.ron", r#"(id: "z", version: "1.0.0")"#),
            ("main.rhai", r#"print(files::text("data/tests/größe.txt"));"#),
            ("data/tests/größe.txt", "no test at all"),
            ("tests/cheats.rhai", ""),
        ] {
            zip.start_file(format!("{top}{path}"), zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
        zip.finish().unwrap();
        for (command, files) in [("deploy out", 4), ("deploy out --release", 3)] {
            project.run(command, 0);
            let installed = zip::ZipArchive::new(fs::File::open(project.path("out/packs/z.zip")).unwrap()).unwrap();
            assert_eq!(installed.len(), files);
            assert_says(&project.run("-C out run --ticks 1", 0), &["no test at all"]);
        }
    }
}
