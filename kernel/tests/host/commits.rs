//! What becomes of a world on a real disk after a crash, damage, or an edit by hand.

use std::fs;

use rekindle::{Error, Kernel};

use crate::host_types::with_entities;
use crate::rig::{Project, Rig, Said, assert_holds, with};
use crate::saves::{COUNTER, edit, played};

/// Copies the folder of the open world `w` to `crashed`, which is then as a kill would have left it.
pub fn crash(project: &Project) {
    let _ = fs::remove_dir_all(project.path("saves/crashed"));
    for file in fs::read_dir(project.path("saves/w")).unwrap().map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        if name != ".lock" && file.path().is_file() {
            project.write(&format!("saves/crashed/{name}"), fs::read(file.path()).unwrap());
        }
    }
}

/// `crashed` has `n` at 2 in its file, and at 3, 4 and 5 in the lines of its journal.
fn crashed() -> Project {
    let project = played();
    let mut rig = project.start_in("w");
    for _ in 0..3 {
        rig.emit("t:add");
    }
    crash(&project);
    project
}

fn replace(project: &Project, file: &str, old: &str, new: &str) {
    let text = project.read(file);
    assert_holds(&text, &[old]);
    project.write(file, text.replace(old, new));
}

fn shown(project: &Project, world: &str) -> (String, String) {
    let mut rig = project.start_in(world);
    (rig.emit("t:show").concat(), rig.log())
}

#[test]
fn a_closed_world_is_only_its_ron_files_and_an_edit_to_them_counts() {
    let project = played();
    let files = fs::read_dir(project.path("saves/w")).unwrap().map(|file| file.unwrap().file_name());
    let mut files: Vec<_> = files.collect();
    files.sort();
    assert_eq!(files, [".lock", "_world.ron", "_world.ron.bak", "a.ron", "a.ron.bak"]);
    replace(&project, "saves/w/a.ron", "\"n\": 2", "\"n\": 40 /* was Two */");
    replace(&project, "saves/w/a.ron", "\n", "\r\n");
    assert_eq!(shown(&project, "w"), ("40".into(), String::new()));
}

#[test]
fn a_journal_that_is_cut_anywhere_gives_its_last_whole_commit_in_silence() {
    let project = crashed();
    let (journal, file) = (project.read("saves/crashed/_journal"), project.read("saves/crashed/a.ron"));
    let mut rig = project.start();
    for length in (0..journal.len()).step_by(7).chain([journal.len() - 1, journal.len()]) {
        project.write("saves/crashed/a.ron", &file);
        project.write("saves/crashed/_journal", &journal[..length]);
        rig.kernel.open_world(&mut rig.said, "crashed").unwrap();
        let expected = 2 + journal[..length].matches('\n').count();
        assert_eq!((rig.emit("t:show").concat(), rig.log()), (expected.to_string(), String::new()));
        rig.kernel.close_world(&mut rig.said).unwrap();
    }
}

#[test]
fn a_journal_that_is_damaged_in_the_middle_is_kept_and_reported() {
    let project = crashed();
    replace(&project, "saves/crashed/_journal", "\"n\":4", "\"n\":9");
    let damaged = project.read("saves/crashed/_journal");
    let (n, log) = shown(&project, "crashed");
    assert_eq!(n, "3");
    assert_holds(&log, &["line 2 is damaged", "saves/crashed/_journal.kept-1"]);
    assert_eq!(project.read("saves/crashed/_journal.kept-1"), damaged);
}

#[test]
fn a_journal_that_is_newer_or_names_a_path_is_refused_and_untouched() {
    for (old, new, cause) in [("format:2", "format:99", "newer"), ("\"a\":(", "\"../a\":(", "is no pack's id")] {
        let project = crashed();
        let journal = project.read("saves/crashed/_journal");
        let text = journal.lines().next().unwrap().split_once(' ').unwrap().1.replace(old, new);
        let line = format!("{:08x} {text}\n", crc32fast::hash(text.as_bytes()));
        project.write("saves/crashed/_journal", &line);
        let mut rig = project.start();
        let refusal = rig.kernel.open_world(&mut rig.said, "crashed").unwrap_err().to_string();
        assert_holds(&refusal, &["line 1 of saves/crashed/_journal", cause]);
        assert_eq!(project.read("saves/crashed/_journal"), line);
    }
}

#[test]
fn after_a_crash_a_damaged_file_loses_nothing_and_one_of_another_version_gets_no_changes() {
    let project = crashed();
    project.write("saves/crashed/a.ron", "(form");
    assert_eq!(shown(&project, "crashed").0, "5");

    let project = crashed();
    replace(&project, "saves/crashed/a.ron", "state_version: 1", "state_version: 2");
    edit(&project, "migrate(2, |data| #{});");
    let (n, log) = shown(&project, "crashed");
    assert_eq!(n, "2");
    assert_holds(&log, &["its changes to `a` are left out", "_journal.kept-1"]);
}

#[test]
fn the_journal_of_a_pack_that_is_absent_reaches_its_file() {
    let project = crashed();
    fs::remove_dir_all(project.path("packs/a")).unwrap();
    drop(project.start_in("crashed"));
    assert_holds(&project.read("saves/crashed/a.ron"), &["\"n\": 5"]);
}

#[test]
fn a_journal_that_is_deleted_while_the_world_is_open_is_written_again() {
    let project = Project::new(&[("a", "", COUNTER), ("b", "", &COUNTER.replace("t:add", "t:more"))]);
    let mut rig = project.start_in("w");
    rig.emit("t:add");
    fs::remove_file(project.path("saves/w/_journal")).unwrap();
    rig.emit("t:more");
    crash(&project);
    assert_eq!(shown(&project, "crashed"), ("11".into(), String::new()));
}

#[test]
fn a_file_that_cannot_be_replaced_stops_no_save_and_the_journal_stays_bounded() {
    let main = r#"on("t:add", || { let text = `${store::update("n", 0, |n| n + 1)}`; text.pad(100000, '.');
        store::set("text", text); store::save(); }); on("t:show", || say(store::get("n")));"#;
    let project = Project::new(&[("a", "", main)]);
    let mut rig = project.start_in("w");
    fs::create_dir(project.path("saves/w/a.ron.tmp")).unwrap();
    for _ in 0..60 {
        rig.emit("t:add");
        assert!(fs::metadata(project.path("saves/w/_journal")).unwrap().len() < 3 << 20);
    }
    assert_holds(&rig.until_logged("cannot write saves/w/a.ron"), &["the save is safe in the journal"]);
    crash(&project);
    assert_eq!(shown(&project, "crashed").0, "60");
}

#[test]
fn a_save_is_not_replaced_until_its_copy_from_before_the_migration_is_written() {
    let project = played();
    edit(&project, "migrate(2, |data| #{ n: data.n * 10 });");
    fs::create_dir(project.path("saves/w/a.ron.v1")).unwrap();
    let before = project.read("saves/w/a.ron");
    let mut rig = project.start_in("w");
    assert_holds(&rig.kernel.close_world(&mut rig.said).unwrap_err().to_string(), &["cannot write saves/w/a.ron.v1"]);
    assert_eq!(project.read("saves/w/a.ron"), before);
    assert!(!project.path("saves/w/_journal").exists());

    fs::remove_dir(project.path("saves/w/a.ron.v1")).unwrap();
    rig.until(|_| project.read("saves/w/a.ron").contains("\"n\": 20"));
    assert_eq!(project.read("saves/w/a.ron.v1"), before);
}

#[test]
fn a_damaged_world_file_without_a_sound_copy_is_refused_and_untouched() {
    let project = played();
    project.write("saves/w/_world.ron", "(format: 2,\n clock: oops)");
    fs::remove_file(project.path("saves/w/_world.ron.bak")).unwrap();
    let mut rig = project.start();
    for _ in 0..2 {
        let Err(Error::Unreadable(problem)) = rig.kernel.open_world(&mut rig.said, "w") else { panic!("it opened") };
        assert_holds(&problem.to_string(), &["is damaged", "saves/w/_world.ron:2:"]);
    }
    assert_eq!(project.read("saves/w/_world.ron"), "(format: 2,\n clock: oops)");
}

#[test]
fn a_bare_word_is_damage_wherever_it_stands() {
    for word in ["True", "null", "[1, nil]", "{\"x\": FALSE}", "Gold(1)", "..", "None"] {
        let project = played();
        replace(&project, "saves/w/a.ron", "\"n\": 2", &format!("\"n\": {word}"));
        let (n, log) = shown(&project, "w");
        assert_eq!(n, "2", "{word}");
        assert_holds(&log, &["is damaged", "saves/w/a.ron:7:"]);
    }
    let project = played();
    replace(&project, "saves/w/a.ron", "data:", "scheduled: [(at: 1, event: \"a:x\", payload: Null)], data:");
    assert_holds(&shown(&project, "w").1, &["`Null` is no value"]);
}

#[test]
fn deleting_the_lock_lets_nobody_in() {
    let project = played();
    let (_first, mut second) = (project.start_in("w"), project.start());
    // Windows refuses this, which serves as well.
    let _ = fs::remove_file(project.path("saves/w/.lock"));
    assert!(matches!(second.kernel.open_world(&mut second.said, "w"), Err(Error::WorldInUse(_))));
}

#[test]
fn a_kernel_that_is_dropped_saves_no_store_without_the_hosts_state() {
    let main = r#"on("t:pay", || say(store::update("n", 0, |n| n + 1))); on("t:show", || say(store::get("n")));"#;
    let project = Project::new(&[("a", "", main)]);
    let start = || {
        let restore = |said: &mut Said, saved: Option<Said>| *said = saved.unwrap_or_default();
        let mut rig = Rig::new(Kernel::builder(project.0.path()).saved_state(Said::clone, restore));
        rig.kernel.open_world(&mut rig.said, "w").unwrap();
        rig
    };
    let mut rig = start();
    rig.kernel.packs().emit_named(&mut rig.said, "t:pay", ()).unwrap();
    rig.kernel.save(&mut rig.said).unwrap();
    rig.kernel.packs().emit_named(&mut rig.said, "t:pay", ()).unwrap();
    drop(rig);
    assert_eq!(start().emit("t:show"), ["1", "1"]);
}

#[test]
fn a_save_of_format_2_with_an_unfinished_journal_opens_whole() {
    let main = r#"migrate(2, |data| #{}); on("pack.init", || say("init")); on("a:due", |ev| say(`due ${ev}`));
        on("world.ready", || {
            say([time::now(), time::ticks(), time_left("visit"), time_left("gone"), random::int(1, 1000000)]);
            say(store::keys());
            say([store::get("gold"), number(store::get("boss"))]);
            say(store::get("kinds").map(|value| type_of(value)));
        });"#;
    let project = Project::new(&[("a", "", main), ("b", "", r#"on("world.ready", || say(store::get("new")));"#)]);
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-2")).unwrap() {
        let file = file.unwrap();
        project.write(&format!("saves/w/{}", file.file_name().display()), fs::read(file.path()).unwrap());
    }
    let restore = |said: &mut Said, saved: Option<Said>| *said = saved.unwrap_or_default();
    let mut rig = Rig::new(with_entities(Kernel::builder(project.0.path())).saved_state(Said::clone, restore));
    rig.kernel.open_world(&mut rig.said, "w").unwrap();
    let mut of_seed_7 = with(r#"on("t:x", || say(random::int(1, 1000000)));"#, |builder| builder.seed(7));
    let [_, _, third_roll] = [(); 3].map(|()| of_seed_7.emit("t:x").concat());
    let expected = [
        "in the file",
        "in the journal",
        &format!("[1.5, 2, 2.5, (), {third_roll}]"),
        r#"["boss", "gold", "kinds"]"#,
        "[20, 3]",
        r#"["i64", "f64", "string", "char", "bool", "()", "blob", "map"]"#,
        "only in the journal",
        "due first",
        "due second",
        "due visit",
    ];
    assert_eq!((rig.pass(2.5), rig.log()), (expected.map(String::from).to_vec(), String::new()));
}
