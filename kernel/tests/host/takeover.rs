//! `replaces` and `conflicts`, in a world and in a running game.

use crate::rig::{Project, assert_holds};

const OLD: &str = r#"on("pack.init", || { store::set("n", 1); schedule(5, "old:ring"); });"#;
const NEW: &str = r#"
    migrate(2, |data| #{ count: data.n * 10 });
    on("pack.init", || say("afresh"));
    on("new:ring", || say("rung"));
    on("t:count", || say(store::update("count", 0, |count| count + 1)));
"#;

fn rename(project: &Project) {
    std::fs::remove_dir_all(project.path("packs/old")).unwrap();
    project.pack("new", r#"replaces: ["old"]"#, NEW);
}

#[test]
fn a_pack_takes_over_the_save_of_its_earlier_id_once() {
    for is_live in [false, true] {
        let project = Project::new(&[("old", "", OLD)]);
        let mut rig = project.start_in("w");
        if is_live {
            rename(&project);
        } else {
            drop(rig);
            rename(&project);
            rig = project.start_in("w");
        }
        assert_holds(&rig.sync(), &["`new` takes over the save of `old`", "from state version 1 to 2"]);
        assert_eq!(rig.emit("t:count"), ["11"]);
        assert_eq!(rig.pass(6.0), ["rung"]);
        drop(rig);

        let mut rig = project.start_in("w");
        assert_eq!((rig.emit("t:count"), rig.pass(6.0), rig.log()), (vec!["12".into()], vec![], String::new()));
        assert_holds(&project.read("saves/w/old.ron"), &["\"n\": 1", "old:ring"]);
    }
}

#[test]
fn a_task_that_is_taken_over_wakes_under_whichever_name_the_pack_now_uses() {
    let main = r#"
        fn listen() { task::wait_for("old:bell"); say("woken"); }
        on("pack.init", || task::start("listener", listen));
        on("t:ring", || emit("old:bell"));
    "#;
    for new_main in [main.to_owned(), main.replace("old:", "new:")] {
        let project = Project::new(&[("old", "", main)]);
        drop(project.start_in("w"));
        std::fs::remove_dir_all(project.path("packs/old")).unwrap();
        project.pack("new", r#"replaces: ["old"]"#, &new_main);
        assert_eq!(project.start_in("w").emit("t:ring"), ["woken"]);
    }
}

#[test]
fn a_players_setting_follows_the_pack() {
    let main = r#"
        setting("rate", #{ type: "int", fallback: 1 });
        const RATE = settings::get("rate");
        on("t:rate", || say([RATE, settings::get("rate")]));
    "#;
    let project = Project::new(&[("new", r#"replaces: ["old"]"#, main)]);
    let mut rig = project.start();
    for (settings, rates) in [(r#"{ "old:rate": 5 }"#, "[5, 5]"), (r#"{ "old:rate": 5, "new:rate": 6 }"#, "[6, 6]")] {
        project.write("settings.ron", settings);
        assert!(!rig.sync().contains("unknown setting"));
        assert_eq!(rig.emit("t:rate"), [rates]);
    }
}

#[test]
fn a_pack_that_depends_on_the_earlier_id_goes_on_working() {
    let library = r#"
        setting("rate", #{ type: "int", fallback: 7 });
        kind("room", #{ fields: #{ art: "asset", next: #{ type: "ref", kind: "ID:room", optional: true } } });
        define("ID:room", #{ id: "hall", art: "x.png" });
    "#;
    let fan = r#"
        import "old:prices" as prices;
        define("old:room", #{ id: "den", art: "old:x.png", next: "old:hall" });
        patch("old:room", "old:hall", #{ next: "fan:den" });
        const KNOWN = [has_pack("old"), settings::get("old:rate"), tr("old:hi"), content::has("old:room", "old:hall")];
        on("t:x", || {
            say([prices::ALE, KNOWN, has_pack("old"), settings::get("old:rate"), tr("old:bye")]);
            say([content::all("old:room").len(), content::get("old:room", "old:hall").next]);
        });
    "#;
    let project = Project::new(&[("fan", r#"depends: { "old": "^1" }"#, fan)]);
    project.write("packs/fan/locale/en/old.ftl", "bye = Bye");
    let install = |id: &str, rest: &str| {
        project.pack(id, rest, &library.replace("ID", id));
        for (name, text) in [("prices.rhai", "export const ALE = 3;"), ("locale/en.ftl", "hi = Hi"), ("x.png", "")] {
            project.write(&format!("packs/{id}/{name}"), text);
        }
    };
    install("old", "");
    let mut rig = project.start();
    let before = rig.emit("t:x");
    assert_eq!(before, [r#"[3, [true, 7, "Hi", true], true, 7, "Bye"]"#, r#"[2, "fan:den"]"#]);
    std::fs::remove_dir_all(project.path("packs/old")).unwrap();
    install("new", r#"replaces: ["old"]"#);
    assert_holds(&rig.sync(), &["reloaded: old, new, fan"]);
    assert_eq!((rig.emit("t:x"), project.start().emit("t:x")), (before.clone(), before));

    project.write("packs/new/pack.ron", r#"(id: "new", version: "2.0.0", replaces: ["old"])"#);
    assert_holds(&project.start().log(), &["`old` ^1, but `new`, which replaces it, has version 2.0.0"]);
}

#[test]
fn an_event_is_the_same_under_its_packs_earlier_id() {
    let heir = r#"
        event("bell", #{ fields: #{ times: #{ type: "int", fallback: 2 } } });
        on("new:bell", |ev| say(`new ${ev.times}`));
    "#;
    let fan = r#"
        fn listen() { loop { task::wait_for("old:bell"); say("task"); } }
        on("pack.init", || task::start("listener", listen));
        on("old:bell", #{ priority: 1 }, |ev| say(`fan ${ev.times}`));
        on("t:ring", || emit("old:bell"));
    "#;
    let project = Project::new(&[("new", r#"replaces: ["old"]"#, heir), ("fan", r#"depends: { "old": "*" }"#, fan)]);
    let mut rig = project.start_in("w");
    for event in ["new:bell", "t:ring"] {
        assert_eq!(rig.emit(event), ["fan 2", "new 2", "task"]);
    }
    assert_eq!(rig.log(), "");
}

#[test]
fn a_conflict_follows_the_other_pack_as_it_comes_and_goes() {
    let project = Project::new(&[("a", r#"conflicts: { "b": "*" }"#, ""), ("b", "", "")]);
    let mut rig = project.start();
    assert_eq!(rig.kernel.status().left_out, ["a"]);
    std::fs::remove_dir_all(project.path("packs/b")).unwrap();
    assert_holds(&rig.sync(), &["reloaded: ", "unloaded: b"]);
    assert_eq!(rig.kernel.status().packs[0].id, "a");

    project.pack("b", "", "");
    project.pack("c", "", "");
    assert_holds(&rig.sync(), &["conflicts with `b`", "reloaded: c"]);
    project.pack("a", "", "");
    assert_holds(&rig.sync(), &["reloaded: a, b"]);
}

#[test]
fn after_two_changes_of_id_the_latest_save_is_taken_over() {
    let main = r#"on("t:count", || say(store::update("count", 0, |count| count + 1)));"#;
    for (listed, is_ever_absent) in [(r#""a", "b""#, false), (r#""b", "a""#, false), (r#""b", "a""#, true)] {
        let project = Project::new(&[("a", "", main)]);
        let install = |old: &str, new: &str, replaces: &str| {
            std::fs::remove_dir_all(project.path(&format!("packs/{old}"))).unwrap();
            if is_ever_absent {
                drop(project.start_in("w"));
            }
            project.pack(new, &format!("replaces: [{replaces}]"), main);
        };
        assert_eq!(project.start_in("w").emit("t:count"), ["1"]);
        install("a", "b", r#""a""#);
        assert_eq!(project.start_in("w").emit("t:count"), ["2"]);
        install("b", "c", listed);
        assert_eq!(project.start_in("w").emit("t:count"), ["3"], "{listed}");
    }
}
