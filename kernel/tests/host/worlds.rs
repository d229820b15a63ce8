//! What a world keeps besides its stores: its time, its luck, its scheduled events and its packs.

use std::fs;
use std::time::Duration;

use rekindle::{Builder, Error, Kernel, Opaque, SavedWorld};

use crate::commits::crash;
use crate::rig::{Project, Rig, Said, assert_holds, manifest, with};

const ROLL: &str = r#"on("t:roll", || say(random::int(1, 1000000000)));"#;

fn start(project: &Project, world: &str, declare: impl FnOnce(Builder<Said>) -> Builder<Said>) -> Rig {
    let mut rig = Rig::new(declare(Kernel::builder(project.0.path())));
    rig.kernel.open_world(&mut rig.said, world).unwrap();
    rig
}

#[test]
fn a_world_goes_on_with_the_sequence_of_its_seed_whatever_the_kernels_is() {
    let mut unbroken = with(ROLL, |builder| builder.seed(7));
    let expected = [(); 3].map(|()| unbroken.emit("t:roll"));
    let project = Project::new(&[("a", "", ROLL)]);
    assert_eq!([7, 7, 8].map(|seed| start(&project, "w", |builder| builder.seed(seed)).emit("t:roll")), expected);

    let mut rig = project.start_in("w");
    rig.kernel.reseed(7);
    assert_eq!(rig.emit("t:roll"), expected[0]);
}

#[test]
fn fresh_seeds_are_for_new_worlds_on_disk_only() {
    let project = Project::new(&[("a", "", ROLL)]);
    project.write("saves/old/_world.ron", "(format: 1, clock: 1.0)");
    let of_seed_0 = project.start().emit("t:roll");
    let [first, second, old] =
        ["1", "2", "old"].map(|world| start(&project, world, Builder::fresh_seeds).emit("t:roll"));
    assert!(first != second && first != of_seed_0 && old == of_seed_0);
    let mut rig = start(&project, "3", Builder::fresh_seeds);
    rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap();
    assert_eq!(rig.emit("t:roll"), of_seed_0);
    assert_eq!(project.start_in("4").emit("t:roll"), of_seed_0);
}

#[test]
fn ticks_are_the_worlds_and_the_count_is_the_kernels() {
    let project = Project::new(&[("a", "", r#"on("tick", |ev| say(`${time::ticks()} ${ev.count}`));"#)]);
    let said = ["w", "w", "other"].map(|world| project.start_in(world).pass(0.0).concat());
    assert_eq!(said, ["1 1", "2 1", "1 1"]);
}

#[test]
fn a_key_belongs_to_its_pack_and_names_one_event() {
    let main = |id: &str| {
        format!(
            r#"on("{id}:plan", || {{ schedule(1, "{id}:due", "old", "k"); schedule(2, "{id}:due", "new", "k"); }});
            on("{id}:drop", || say([unschedule("k"), unschedule("k")]));
            on("{id}:due", |text| say(`{id} ${{text}} ${{time_left("k") == ()}}`)); on("t:left", || say([time_left("k")]));"#
        )
    };
    let project = Project::new(&[("a", "", &main("a")), ("b", "", &main("b"))]);
    let mut rig = project.start_in("w");
    assert_eq!([rig.emit("a:plan"), rig.emit("b:plan"), rig.pass(1.5)].concat(), [""; 0]);
    drop(rig);
    let mut rig = project.start_in("w");
    assert_eq!([rig.emit("b:drop"), rig.emit("t:left")].concat(), ["[true, false]", "[0.5]", "[()]"]);
    assert_eq!((rig.pass(0.5), rig.log()), (vec!["a new true".to_owned()], String::new()));
}

#[test]
fn an_event_that_is_called_off_or_replaced_in_its_own_tick_does_not_come() {
    let main = r#"on("pack.init", || { schedule(1, "a:first"); schedule(1, "a:say", "x", "x"); schedule(1, "a:say", "y", "y"); });
        on("a:first", || { unschedule("x"); unschedule("y"); schedule(0, "a:say", "z", "y"); schedule(0, "a:say", "w"); });
        on("a:say", |text| say(text));"#;
    let project = Project::new(&[("a", "", main)]);
    let mut rig = project.start_in("w");
    assert_eq!([rig.pass(1.0).concat(), rig.pass(0.0).concat()], ["", "zw"]);
}

#[test]
fn a_handler_that_saves_leaves_the_rest_of_the_due_events_in_the_save() {
    let main = r#"on("pack.init", || for n in 1..4 { schedule(1, "a:due", n); });
        on("a:due", |n| { say(n); if n == 1 { store::save(); } });"#;
    let project = Project::new(&[("a", "", main)]);
    let mut rig = start(&project, "w", |builder| builder.autosave(None));
    assert_eq!(rig.pass(1.0), ["1", "2", "3"]);
    crash(&project);
    assert_eq!(project.start_in("crashed").pass(0.0), ["2", "3"]);
}

#[test]
fn events_wait_for_their_own_packs_handler_while_it_is_switched_off() {
    let plan = r#"on("pack.init", || for n in 1..9 { schedule(n, "a:due", n); });"#;
    let project = Project::new(&[
        ("a", "", &format!(r#"{plan} on("a:due", || throw "bad");"#)),
        ("b", "", r#"on("a:due", || ());"#),
    ]);
    let mut rig = project.start_in("w");
    for _ in 0..10 {
        rig.pass(1.0);
    }
    assert_holds(&rig.log(), &["switched off"]);
    drop(rig);
    project.write("packs/a/main.rhai", r#"on("a:due", |n| say(n));"#);
    assert_eq!(project.start_in("w").pass(0.0), ["6", "7", "8"]);
}

#[test]
fn a_long_clock_keeps_its_nanoseconds() {
    let project = Project::new(&[]);
    let time = Duration::new(3_000_000_000, 123_456_789);
    let mut rig = project.start_in("w");
    rig.kernel.update(&mut rig.said, time);
    drop(rig);
    assert_eq!(project.start().kernel.worlds()[0].clock, time);
}

#[test]
fn worlds_are_listed_with_their_packs_without_being_opened() {
    let project = Project::new(&[("a", "", ""), ("b", "", "")]);
    project.write("saves/old/_world.ron", include_str!("../fixtures/format-1/_world.ron"));
    project.write("saves/old/a.ron", include_str!("../fixtures/format-1/a.ron"));
    project.write("saves/broken/_world.ron", "(");
    project.write("saves/notes.txt", "");
    fs::create_dir(project.path("saves/empty")).unwrap();
    let mut rig = start(&project, "w", |builder| builder.seed(9));
    rig.pass(2.5);
    project.write("packs/b/pack.ron", r#"(id: "b", version: "1.1.0")"#);
    rig.sync();
    rig.kernel.save(&mut rig.said).unwrap();

    let worlds = project.start().kernel.worlds();
    let [broken, old, open] = &worlds[..] else { panic!("{worlds:?}") };
    assert_holds(&broken.problem.as_ref().unwrap().message, &["saves/broken/_world.ron is damaged"]);
    assert_eq!((&*old.name, old.clock.as_secs_f64(), old.seed), ("old", 12.5, None));
    assert_eq!(format!("{:?}", old.packs), r#"{"a": "0.9.0"}"#);
    assert_eq!((&*open.name, open.ticks, open.seed, open.saved_at.is_some()), ("w", 1, Some(9), true));
    assert_eq!(format!("{:?}", open.packs), r#"{"a": "1.0.0", "b": "1.1.0"}"#);
    assert_eq!(rig.kernel.export_world(&mut rig.said).unwrap().info().packs, open.packs);
}

#[test]
fn the_host_chooses_the_folder_and_whether_to_autosave() {
    let folder = tempfile::tempdir().unwrap();
    for (name, autosave) in [("off", None), ("on", Some(Duration::ZERO))] {
        let mut rig = with("", |builder| builder.saves_folder(folder.path()).autosave(autosave));
        rig.kernel.open_world(&mut rig.said, name).unwrap();
        rig.pass(10.0);
        let is_saved = |rig: &mut Rig| rig.kernel.worlds().iter().any(|world| world.name == name && world.ticks == 1);
        if autosave.is_some() {
            rig.until(is_saved);
        } else {
            assert!(!is_saved(&mut rig));
        }
    }
    assert!(folder.path().join("off/_world.ron").exists());
}

#[test]
fn the_fingerprint_goes_by_the_running_files_and_not_by_where_or_how_they_are_kept() {
    let of = |main: &str| with(main, |builder| builder).kernel.fingerprint();
    let plain = of("let x = 1;\n");
    // Pinned, since other systems and other releases have to arrive at the same.
    assert_eq!(plain, "fbb6c18a4d06505fe18fc420f4a98a4d");
    let project = Project::new(&[("broken", "", "let = ;")]);
    project.write("packs/elsewhere/pack.ron", manifest("a", ""));
    project.write("packs/elsewhere/main.rhai", "\u{feff}let x = 1;\r\n");
    project.write("packs/elsewhere/tests/t.rhai", "");
    let mut rig = project.start();
    assert_eq!(rig.kernel.fingerprint(), plain);
    assert_ne!(of("let x = 2;\n"), plain);
    project.write("packs/elsewhere/more.rhai", "");
    rig.sync();
    assert_ne!(rig.kernel.fingerprint(), plain);
}

#[test]
fn only_a_world_that_nobody_has_open_is_deleted() {
    let project = Project::new(&[("a", "", r#"on("world.ready", || say(store::update("visits", 0, |n| n + 1)));"#)]);
    project.write("saves/notes/todo.txt", "");
    let [mut rig, mut other] = ["w", "other"].map(|world| project.start_in(world));
    for rig in [&mut rig, &mut other] {
        rig.kernel.save(&mut rig.said).unwrap();
    }
    assert_holds(&rig.kernel.delete_world("w").unwrap_err().to_string(), &["is open", "close_world"]);
    assert!(matches!(rig.kernel.delete_world("other"), Err(Error::WorldInUse(_))));
    assert!(matches!(rig.kernel.delete_world("../packs/a"), Err(Error::WorldName(_))));
    for name in ["notes", "none"] {
        assert!(matches!(rig.kernel.delete_world(name), Err(Error::NoSuchWorld(_))));
    }

    rig.kernel.close_world(&mut rig.said).unwrap();
    rig.kernel.delete_world("w").unwrap();
    let mut left = Vec::from_iter(project.path("saves").read_dir().unwrap().map(|it| it.unwrap().file_name()));
    left.sort();
    assert_eq!(left, ["notes", "other"]);
    assert_eq!(project.start_in("w").said, ["1"]);
}

#[test]
fn a_host_reads_one_key_of_a_store() {
    #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    struct Entity(u64);
    #[derive(Debug, PartialEq, serde::Deserialize)]
    struct Quest {
        giver: Opaque<Entity>,
    }
    let main = r#"on("world.ready", || { store::set("n", 3); store::set("quest", #{ giver: player(), step: 2 }); });"#;
    let mut rig = with(main, |builder| {
        builder.saved_opaque::<Entity>("Entity").function("player", |_: &mut Said| Opaque(Entity(7)))
    });
    assert!(matches!(rig.kernel.packs().stored::<u8>("a", "n"), Err(Error::NoWorld)));
    rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap();
    let packs = rig.kernel.packs();
    assert_eq!(["n", "none"].map(|key| packs.stored::<u8>("a", key).unwrap()), [Some(3), None]);
    assert_eq!(packs.stored("a", "quest").unwrap(), Some(Quest { giver: Opaque(Entity(7)) }));
    assert_holds(&packs.stored::<bool>("a", "n").unwrap_err().to_string(), &["\"n\" in the store of `a`"]);
    assert!(matches!(packs.stored::<u8>("b", "n"), Err(Error::Unknown(_))));
}

#[test]
fn a_host_cannot_raise_the_kernels_events() {
    let mut rig = with(r#"on("pack.init", || say("paid")); on("tick", || say("ticked"));"#, |builder| builder);
    for event in ["pack.init", "tick", "world.ready", "world.left", "pack.reloaded", "content.changed", "task.lost"] {
        let packs = rig.kernel.packs();
        for refusal in [packs.emit_named(&mut rig.said, event, ()).unwrap_err(), packs.event(event).unwrap_err()] {
            assert_holds(&refusal.to_string(), &["only the kernel raises", event]);
        }
    }
    assert!(rig.said.is_empty());
}
