use std::fs;

use proptest::prelude::*;
use rekindle::rhai::{Dynamic, Map};
use rekindle::{Budgets, Error, Kernel, SavedWorld};

use crate::rig::{Project, Rig, Said, assert_holds, manifest};

pub const COUNTER: &str = r#"on("pack.init", || store::set("n", 0));
    on("t:add", || { store::update("n", 0, |n| n + 1); store::save(); });
    on("t:show", || say(store::get("n")));"#;

/// A project whose world `w` has been saved with `n` at 1, and then at 2.
pub fn played() -> Project {
    let project = Project::new(&[("a", "", COUNTER)]);
    let mut rig = project.start_in("w");
    rig.emit("t:add");
    rig.emit("t:add");
    project
}

pub fn edit(project: &Project, more: &str) {
    project.write("packs/a/main.rhai", format!("{COUNTER}{more}"));
}

#[test]
fn a_save_of_format_1_opens_whole() {
    let main = r#"migrate(2, |data| #{}); on("pack.init", || say("init")); on("a:due", |ev| say(`due ${ev.n}`));
        on("world.ready", || { say(time::now()); for key in store::keys() { say(`${key} ${[store::get(key)]}`); } });
        on("world.ready", || say(store::get("kinds").map(|value| type_of(value))));"#;
    let project = Project::new(&[("a", "", main)]);
    project.write("saves/w/_world.ron", include_str!("../fixtures/format-1/_world.ron"));
    project.write("saves/w/a.ron", include_str!("../fixtures/format-1/a.ron"));
    let mut rig = Rig::new(
        Kernel::builder(project.0.path()).saved_state(Said::clone, |said, saved| *said = saved.unwrap_or_default()),
    );
    rig.kernel.open_world(&mut rig.said, "w").unwrap();
    let expected = [
        "saved by the host",
        "12.5",
        "blob [[01ff]]",
        r#"kinds [[1, 1.0, "1", 1, true, ()]]"#,
        r#"nested [#{"empty": #{}, "text": "Möhre\n\"人参\""}]"#,
        r#"["i64", "f64", "string", "char", "bool", "()"]"#,
        "due 7",
    ];
    assert_eq!((rig.pass(0.5), rig.log()), (expected.map(String::from).to_vec(), String::new()));
}

#[test]
fn the_file_is_readable_and_a_pack_that_stores_nothing_has_none() {
    let project = Project::new(&[
        ("a", "", r#"on("world.ready", || { store::set("b", [1]); store::set("a", "x"); });"#),
        ("b", "", ""),
    ]);
    drop(project.start_in("w"));
    let expected = "(\n    format: 2,\n    pack_version: \"1.0.0\",\n    state_version: 1,\n    initialised: true,\n    \
        data: {\n        \"a\": \"x\",\n        \"b\": [1],\n    },\n)\n";
    assert_eq!(project.read("saves/w/a.ron"), expected);
    assert!(!project.path("saves/w/b.ron").exists());
}

#[test]
fn changes_reach_the_disk_unasked() {
    let project = Project::new(&[("a", "", r#"on("t:x", || store::set("word", "unasked"));"#)]);
    let mut rig = project.start_in("w");
    rig.emit("t:x");
    rig.until(|_| fs::read_to_string(project.path("saves/w/_journal")).is_ok_and(|text| text.contains("unasked")));
}

#[test]
fn a_world_has_one_owner_and_a_plain_name_and_the_store_needs_one() {
    let project = played();
    let (_first, mut second) = (project.start_in("w"), project.start());
    assert!(matches!(second.kernel.open_world(&mut second.said, "w"), Err(Error::WorldInUse(_))));
    for name in ["", "..", "../w", "a/b", "a\\b", "/tmp", ".hidden", "nul"] {
        assert!(matches!(second.kernel.open_world(&mut second.said, name), Err(Error::WorldName(_))), "{name}");
    }
    second.emit("t:show");
    assert_holds(&second.log(), &["`store::get` needs a world"]);
}

#[test]
fn a_truncated_or_garbled_file_is_kept_aside_and_its_spare_copy_is_used() {
    let whole = played().read("saves/w/a.ron");
    let cuts = (0..whole.len() - 2).step_by(9).map(|length| whole.as_bytes()[..length].to_vec());
    for damaged in cuts.chain([vec![0xff, 0xfe, 0, 1, 7], vec![0; 512], "[".repeat(100_000).into()]) {
        let project = played();
        project.write("saves/w/a.ron", &damaged);
        let mut rig = project.start_in("w");
        assert_eq!(rig.emit("t:show"), ["2"]);
        assert_holds(&rig.log(), &["saves/w/a.ron.damaged-1", "saves/w/a.ron.bak"]);
        assert_eq!(fs::read(project.path("saves/w/a.ron.damaged-1")).unwrap(), damaged);
    }
}

#[test]
fn a_missing_file_starts_afresh_and_its_spare_copy_is_kept_to_bring_it_back() {
    let project = played();
    fs::remove_file(project.path("saves/w/a.ron")).unwrap();
    let mut rig = project.start_in("w");
    assert_holds(&rig.log(), &["saves/w/a.ron is missing", "copy saves/w/a.ron.kept-1 to a.ron"]);
    assert_eq!(rig.emit("t:show"), ["0"]);
    drop(rig);
    fs::copy(project.path("saves/w/a.ron.kept-1"), project.path("saves/w/a.ron")).unwrap();
    let mut rig = project.start_in("w");
    assert_eq!((rig.emit("t:show"), rig.log()), (vec!["2".to_owned()], String::new()));
}

#[test]
fn host_state_that_does_not_fit_is_refused_at_its_line() {
    let project = played();
    let text = "(\n  format: 1,\n  clock: 0.0,\n  host: Some([\n    \"a\",\n    2,\n  ]),\n)";
    project.write("saves/w/_world.ron", text);
    let restore = |said: &mut Said, saved: Option<Said>| *said = saved.unwrap_or_default();
    let mut rig = Rig::new(Kernel::builder(project.0.path()).saved_state(Said::clone, restore));
    let refusal = rig.kernel.open_world(&mut rig.said, "w").unwrap_err().to_string();
    assert_holds(&refusal, &["does not fit", "saves/w/_world.ron:6:"]);
    assert_eq!(project.read("saves/w/_world.ron"), text);
}

#[test]
fn a_failing_disk_is_reported_loses_nothing_and_is_tried_again() {
    let project = played();
    let mut rig = project.start_in("w");
    // A folder in place of the journal fails every write, even for root.
    fs::create_dir(project.path("saves/w/_journal")).unwrap();
    rig.emit("t:add");
    assert_holds(&rig.log(), &["cannot write saves/w/_journal"]);
    assert_eq!(rig.emit("t:show"), ["3"]);
    assert!(matches!(rig.kernel.close_world(&mut rig.said), Err(Error::Save(_))));
    assert_holds(&project.read("saves/w/a.ron"), &["\"n\": 2"]);
    fs::remove_dir(project.path("saves/w/_journal")).unwrap();
    rig.until(|_| project.read("saves/w/a.ron").contains("\"n\": 3"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_leaves_the_file_whole() {
    let project = played();
    let (mut rig, before) = (project.start_in("w"), project.read("saves/w/a.ron"));
    std::os::unix::fs::symlink("/dev/full", project.path("saves/w/_journal")).unwrap();
    rig.emit("t:add");
    assert_holds(&rig.log(), &["No space left"]);
    assert_eq!(project.read("saves/w/a.ron"), before);
}

#[test]
fn migrations_run_in_order_and_once_and_never_in_a_new_world() {
    let project = played();
    edit(&project, "migrate(3, |data| #{ n: data.n + 1 }); migrate(2, |data| { data.n *= 10; data });");
    let shown = ["w", "w", "new"].map(|world| project.start_in(world).emit("t:show").concat());
    assert_eq!(shown, ["21", "21", "0"]);
}

#[test]
fn a_migration_that_drops_data_says_so_and_can_be_undone() {
    let project = played();
    let mut rig = project.start_in("w");
    rig.emit("t:add");
    edit(&project, "migrate(2, |data| #{});");
    assert_holds(&rig.sync(), &["`a` went from state version 1 to 2, dropping \"n\"", "kept as saves/w/a.ron.v1"]);
    (0..2).for_each(|_| drop(rig.emit("t:add")));
    drop(rig);

    edit(&project, "migrate(2, |data| #{ n: data.n * 10 });");
    fs::copy(project.path("saves/w/a.ron.v1"), project.path("saves/w/a.ron")).unwrap();
    assert_eq!(project.start_in("w").emit("t:show"), ["30"]);
}

#[test]
fn a_saved_event_that_nothing_handles_any_more_is_reported() {
    let project = Project::new(&[("a", "", r#"on("t:go", || schedule(1, "a:old", ())); on("a:old", || say("old"));"#)]);
    let mut rig = project.start_in("w");
    rig.emit("t:go");
    assert_eq!((rig.pass(1.0), rig.log()), (vec!["old".to_owned()], String::new()));
    rig.emit("t:go");
    project.write("packs/a/main.rhai", r#"on("a:new", || say("new"));"#);
    rig.sync();
    rig.pass(1.0);
    assert_holds(&rig.log(), &["warning: [a] the scheduled event `a:old` came due, and nothing handles it"]);
}

#[test]
fn a_save_that_cannot_be_migrated_is_untouched_and_its_pack_sits_out_with_its_dependants() {
    let cases = [
        ("migrate(2, |data| { data.n = 0; throw \"bug\"; });", "", "bug"),
        ("migrate(3, |data| data);", "", "2"),
        ("migrate(2, |data| { data.n = 0; });", "", "map"),
        ("", "state_version: 1>state_version: 7", "newer"),
        ("", "format: 2>format: 99, shape: ()", "newer"),
    ];
    for (steps, change, cause) in cases {
        let project = played();
        project.pack("b", r#"depends: { "a": "*" }"#, r#"on("t:show", || say("b"));"#);
        project.pack("c", "", r#"on("t:show", || say("c"));"#);
        edit(&project, steps);
        let before = change
            .split_once('>')
            .into_iter()
            .fold(project.read("saves/w/a.ron"), |text, (old, new)| text.replace(old, new));
        project.write("saves/w/a.ron", &before);
        let mut rig = project.start_in("w");
        assert_eq!([rig.emit("t:add"), rig.emit("t:show")].concat(), ["c"]);
        assert_holds(&rig.log(), &[cause, "`b` sits out"]);
        rig.kernel.close_world(&mut rig.said).unwrap();
        assert_eq!(project.read("saves/w/a.ron"), before);
    }
}

#[test]
fn a_reload_migrates_what_was_written_while_it_waited_or_else_keeps_the_old_code() {
    let project = played();
    let mut rig = project.start_in("w");
    edit(&project, "migrate(2, |data| { if data.n == 3 { throw \"three\"; } #{ n: data.n * 10 } });");
    let observer = rig.kernel.observe("wait");
    assert_holds(&rig.sync(), &["REFUSED"]);
    rig.emit("t:add");
    drop(observer);
    assert_holds(&rig.until_logged("reload FAILED: a"), &["three"]);
    assert_eq!(rig.emit("t:show"), ["3"]);

    edit(&project, "migrate(2, |data| #{ n: data.n * 10 });");
    let observer = rig.kernel.observe("wait");
    rig.sync();
    rig.emit("t:add");
    drop(observer);
    rig.until_logged("reloaded: a");
    assert_eq!(rig.emit("t:show"), ["40"]);
}

#[test]
fn an_init_that_fails_is_undone_and_tried_again() {
    let init = |end: &str| {
        format!(r#"on("pack.init", || {{ say(store::keys()); store::set("x", 1); store::save(); {end} }});"#)
    };
    let project = Project::new(&[("a", "", &init("throw 1;"))]);
    assert_eq!(project.start_in("w").said, ["[]"]);
    project.write("packs/a/main.rhai", init(""));
    assert_eq!(["w"; 2].map(|world| project.start_in(world).said).concat(), ["[]"]);
}

#[test]
fn a_scheduled_event_fires_once_across_a_reload_a_restart_and_its_packs_absence() {
    let main = r#"on("pack.init", || schedule(10, "a:due")); on("a:due", || say(time::now()));"#;
    let project = Project::new(&[("a", "", main)]);
    let mut rig = project.start_in("w");
    rig.pass(4.0);
    project.write("packs/a/main.rhai", format!("{main} "));
    rig.sync();
    drop(rig);
    fs::rename(project.path("packs/a"), project.path("away")).unwrap();
    let before = project.read("saves/w/a.ron");
    project.start_in("w").pass(20.0);
    assert_eq!(project.read("saves/w/a.ron"), before);
    fs::rename(project.path("away"), project.path("packs/a")).unwrap();
    assert_eq!(["w"; 2].map(|world| project.start_in(world).pass(1.0)).concat(), ["25.0"]);
}

#[test]
fn a_host_can_keep_a_world_in_a_save_of_its_own() {
    let project = played();
    let mut rig = project.start_in("w");
    let json = serde_json::to_string(&rig.kernel.export_world(&mut rig.said).unwrap()).unwrap();
    let mut other = Project::new(&[("a", "", COUNTER)]).start();
    other.kernel.restore_world(&mut other.said, serde_json::from_str(&json).unwrap()).unwrap();
    assert_eq!(other.emit("t:show"), ["2"]);
}

#[test]
fn a_value_that_is_too_deep_or_too_large_is_refused_and_the_old_one_stays() {
    let main = r#"on("t:x", || store::set("k", 1));
        on("t:x", || { let a = []; for i in 0..70 { a = [a]; } store::set("k", a); });
        on("t:x", || store::set("k", blob(5000)));
        on("t:x", || say(store::get("k")));"#;
    let (project, mut budgets) = (Project::new(&[("a", "", main)]), Budgets::default());
    budgets.store_size = 4_096;
    let mut rig = Rig::new(Kernel::builder(project.0.path()).budgets(budgets));
    rig.kernel.open_world(&mut rig.said, "w").unwrap();
    assert_eq!(rig.emit("t:x"), ["1"]);
    assert_holds(&rig.log(), &["nested more than 64 deep", "main.rhai:2", "4 KiB", "main.rhai:3"]);
}

fn any_value() -> impl Strategy<Value = Dynamic> {
    let leaf = prop_oneof![
        Just(Dynamic::UNIT),
        any::<bool>().prop_map(Dynamic::from),
        prop_oneof![any::<i64>(), Just(i64::MIN), -2..2_i64].prop_map(Dynamic::from),
        prop_oneof![proptest::num::f64::ANY, (-2..2).prop_map(f64::from)].prop_map(Dynamic::from),
        any::<char>().prop_map(Dynamic::from),
        "(?s).{0,8}|[\r\n\"\\\\#]{0,4}".prop_map(Dynamic::from),
        any::<[u8; 3]>().prop_map(|bytes| Dynamic::from_blob(bytes[..usize::from(bytes[0] % 4)].into())),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        let entry = ("(?s).{0,4}".prop_map(Into::into), inner.clone());
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(Dynamic::from_array),
            prop::collection::vec(entry, 0..4).prop_map(|entries| Map::from_iter(entries).into()),
        ]
    })
}

#[test]
fn any_value_reads_back_exactly_from_the_text_of_a_save() {
    let main = r#"on("t:put", || store::set("k", fetch())); on("t:get", || deliver(store::get("k")));"#;
    let builder = Kernel::<Dynamic>::in_memory()
        .pack("a", [("pack.ron", &*manifest("a", "")), ("main.rhai", main)])
        .function("fetch", Dynamic::take)
        .function("deliver", |slot: &mut Dynamic, value: Dynamic| *slot = value);
    let kernel = std::cell::RefCell::new(builder.build().unwrap());
    let deepest = (0..64).fold(Dynamic::from(1_i64), |inner, _| Dynamic::from_array(vec![inner]));
    proptest!(crate::parsers::seeded(), |(value in prop_oneof![30 => any_value(), 1 => Just(deepest)])| {
        let (mut kernel, mut slot) = (kernel.borrow_mut(), value.clone());
        kernel.restore_world(&mut slot, SavedWorld::default())?;
        kernel.packs().emit_named(&mut slot, "t:put", ())?;
        let saved = kernel.export_world(&mut slot)?;
        kernel.restore_world(&mut slot, saved)?;
        kernel.packs().emit_named(&mut slot, "t:get", ())?;
        prop_assert_eq!(format!("{slot:?}"), format!("{value:?}"));
    });
}
