//! The real watcher. Each test ends with a save of another pack: once that is live, any stray
//! reload would have come before it.

use std::fs;
use std::io::Write;
use std::time::Duration;

use rekindle::Kernel;

use crate::rig::{Project, Rig, manifest};

fn version(number: usize) -> String {
    format!(r#"on("t:which", || say({number}));"#)
}

fn watched() -> (Project, Rig) {
    let project = Project::new(&[("a", "", &version(0)), ("fence", "", "")]);
    let rig = Rig::new(Kernel::builder(project.0.path()).watch());
    (project, rig)
}

/// Waits for `answers`, and returns the packs of each reload on the way.
#[track_caller]
fn reloads_until(project: &Project, rig: &mut Rig, answers: &[&str]) -> Vec<String> {
    rig.until(|rig| rig.emit("t:which") == answers);
    project.write("packs/fence/main.rhai", format!("// {}", rig.kernel.status().generation));
    let log = rig.until_logged("reloaded: fence");
    let mut lines = Vec::from_iter(
        log.lines().filter(|line| line.starts_with("reload")).map(|line| line.split(" in ").next().unwrap().into()),
    );
    lines.pop();
    lines
}

#[test]
fn each_way_of_saving_reloads_once() {
    let (project, mut rig) = watched();
    let [main, spare, old] =
        ["main.rhai", "main.rhai.tmp", "main.rhai~"].map(|name| project.path("packs/a").join(name));
    let ways: [&dyn Fn(String) -> std::io::Result<()>; 5] = [
        &|text| fs::write(&main, text),
        &|text| fs::write(&spare, text).and_then(|()| fs::rename(&spare, &main)),
        // As vim does it.
        &|text| fs::rename(&main, &old).and_then(|()| fs::write(&main, text)).and_then(|()| fs::remove_file(&old)),
        // As JetBrains' editors do.
        &|text| {
            fs::write(&spare, text)
                .and(fs::rename(&main, &old))
                .and(fs::rename(&spare, &main))
                .and(fs::remove_file(&old))
        },
        &|text| {
            fs::File::create(&main)
                .and_then(|mut file| text.as_bytes().chunks(3).try_for_each(|part| file.write_all(part)))
        },
    ];
    for (save, number) in ways.into_iter().zip(1..) {
        save(version(number)).unwrap();
        assert_eq!(reloads_until(&project, &mut rig, &[&number.to_string()]), ["reloaded: a"], "way {number}");
    }
}

#[test]
fn the_same_bytes_swap_files_and_tests_reload_nothing() {
    let (project, mut rig) = watched();
    project.write("packs/a/main.rhai", version(0));
    ["a/.main.rhai.swp", "a/#main.rhai#", "a/notes.txt", "a/tests/x.rhai", "4913"]
        .iter()
        .for_each(|it| project.write(&format!("packs/{it}"), "="));
    assert_eq!(reloads_until(&project, &mut rig, &["0"]), [""; 0]);
}

#[test]
fn packs_and_folders_come_move_and_go() {
    let (project, mut rig) = watched();
    project.write("elsewhere/deep/er/word.rhai", version(1));
    project.write("elsewhere/main.rhai", r#"import "deep/er/word" as word;"#);
    project.write("elsewhere/pack.ron", manifest("b", ""));
    fs::rename(project.path("elsewhere"), project.path("packs/b")).unwrap();
    assert_eq!(reloads_until(&project, &mut rig, &["0", "1"]), ["reloaded: b"]);
    fs::rename(project.path("packs/b"), project.path("packs/moved")).unwrap();
    project.write("packs/moved/deep/er/word.rhai", version(2));
    reloads_until(&project, &mut rig, &["0", "2"]);
    // Wine goes on reporting a moved folder's files under their old paths.
    if std::env::var_os("WINELOADER").is_none() {
        project.write("packs/moved/deep/er/word.rhai", version(3));
        assert_eq!(reloads_until(&project, &mut rig, &["0", "3"]), ["reloaded: b"]);
    }
    fs::remove_dir_all(project.path("packs/moved")).unwrap();
    assert_eq!(reloads_until(&project, &mut rig, &["0"]), ["reloaded: b"]);
}

#[test]
fn the_watch_survives_its_root_being_replaced() {
    let ((project, mut rig), next) = (watched(), Project::new(&[("a", "", &version(1)), ("fence", "", "")]));
    fs::rename(project.path("packs"), project.path("old"))
        .and(fs::rename(next.path("packs"), project.path("packs")))
        .unwrap();
    assert_eq!(reloads_until(&project, &mut rig, &["1"]), ["reloaded: a"]);
    project.write("old/a/main.rhai", version(9));
    project.write("packs/a/main.rhai", version(2));
    assert_eq!(reloads_until(&project, &mut rig, &["2"]), ["reloaded: a"]);
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_when_it_is_new_and_when_it_is_retargeted() {
    let ((project, mut rig), others) = (watched(), [1, 3].map(|number| Project::new(&[("b", "", &version(number))])));
    for (other, number) in others.iter().zip([1, 3]) {
        std::os::unix::fs::symlink(other.path("packs/b"), project.path("link")).unwrap();
        fs::rename(project.path("link"), project.path("packs/b")).unwrap();
        assert_eq!(reloads_until(&project, &mut rig, &["0", &number.to_string()]), ["reloaded: b"]);
        other.write("packs/b/main.rhai", version(number + 1));
        assert_eq!(reloads_until(&project, &mut rig, &["0", &(number + 1).to_string()]), ["reloaded: b"]);
    }
}

#[test]
fn polling_needs_no_events() {
    let project = Project::new(&[("a", "", &version(0)), ("fence", "", "")]);
    let mut rig = Rig::new(Kernel::builder(project.0.path()).poll(Duration::from_millis(10)));
    project.write("new", version(1));
    fs::rename(project.path("new"), project.path("packs/a/main.rhai")).unwrap();
    assert_eq!(reloads_until(&project, &mut rig, &["1"]), ["reloaded: a"]);
}
