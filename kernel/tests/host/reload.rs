use std::sync::Arc;
use std::time::Duration;

use rekindle::{Kernel, Opaque};

use crate::rig::{Item, Project, Rig, assert_holds};

const NEEDS_A: &str = r#"depends: { "a": "^1" }"#;

fn counter(id: &str) -> String {
    format!(r#"let n = 0; on("t:count", || {{ n += 1; say("{id}" + n); }});"#)
}

#[test]
fn only_the_changed_pack_and_its_dependants_are_rebuilt_unless_all_are_asked_for() {
    let project = Project::new(&[("a", "", &counter("a")), ("b", NEEDS_A, &counter("b")), ("c", "", &counter("c"))]);
    let mut rig = project.start();
    rig.emit("t:count");
    assert_eq!(rig.sync(), "");
    project.write("packs/a/main.rhai", counter("A"));
    assert_holds(&rig.sync(), &["reloaded: a, b in"]);
    assert_eq!(rig.emit("t:count"), ["A1", "b1", "c2"]);
    rig.kernel.reload();
    rig.kernel.finish_reload(&mut rig.said);
    assert_eq!(rig.emit("t:count"), ["A1", "b1", "c1"]);
}

#[test]
fn a_failed_reload_leaves_no_trace_and_holds_up_no_unrelated_pack() {
    let old = format!(r#"define("item", #{{ id: "x", name: "Old" }}); {}"#, counter("a"));
    let project = Project::new(&[("a", "", &old), ("c", "", &counter("c"))]);
    let mut rig = project.start();
    rig.emit("t:count");
    project.write(
        "packs/a/main.rhai",
        "define(\"item\", #{ id: \"x\", name: \"New\" }); every(1, || say(1));\nthrow \"no\";",
    );
    project.write("packs/c/main.rhai", counter("C"));
    assert_holds(&rig.sync(), &["reload FAILED: a", "packs/a/main.rhai:2", "reloaded: c in"]);
    assert_eq!([rig.pass(2.0), rig.emit("t:count")].concat(), ["a2", "C1"]);
    assert_eq!(rig.kernel.get::<Item>("a:x").unwrap().name, "Old");
    assert_eq!(rig.kernel.status().stale, ["packs/a"]);
    project.write("packs/a/main.rhai", old);
    rig.sync();
    assert!(rig.kernel.status().stale.is_empty());
}

#[test]
fn a_running_dependant_vetoes_until_it_is_mended_and_one_that_is_left_out_does_not() {
    let define = |id: &str| format!(r#"define("item", #{{ id: "{id}", name: "" }});"#);
    let patch = |id: &str| format!(r#"patch("item", "a:{id}", #{{ price: 1 }});"#);
    let project =
        Project::new(&[("a", "", &define("old")), ("b", NEEDS_A, &patch("old")), ("broken", NEEDS_A, "let = ;")]);
    let mut rig = project.start();
    project.write("packs/a/main.rhai", define("new"));
    assert_holds(&rig.sync(), &["reload FAILED: b"]);
    assert!(rig.kernel.get::<Item>("a:old").is_ok());
    project.write("packs/b/main.rhai", patch("new"));
    assert_holds(&rig.sync(), &["reloaded: a, b in", "added: item a:new", "removed: item a:old"]);
    assert_eq!(rig.kernel.status().left_out, ["broken"]);
}

#[test]
fn a_patch_is_recorded_and_is_undone_when_its_pack_goes() {
    let (define, patch) =
        (r#"define("item", #{ id: "x", name: "X", price: 1 });"#, r#"patch("item", "a:x", #{ price: 9 });"#);
    let project = Project::new(&[("a", "", define), ("b", NEEDS_A, patch)]);
    let mut rig = project.start();
    let origin = rig.kernel.packs().origin("item", "a:x").unwrap();
    assert_eq!((&*origin.pack, &*origin.patches[0].pack, &*origin.patches[0].fields[0]), ("a", "b", "price"));
    std::fs::remove_dir_all(project.path("packs/b")).unwrap();
    assert_holds(&rig.sync(), &["reloaded: b in", "changed: item a:x"]);
    assert_eq!(rig.kernel.get::<Item>("a:x").unwrap().price, 1);
}

#[test]
fn an_optional_dependency_that_comes_or_goes_rebuilds_those_that_name_it() {
    let project = Project::new(&[(
        "b",
        r#"optional: { "a": "*" }"#,
        r#"const HAS = has_pack("a"); on("pack.reloaded", || say(HAS));"#,
    )]);
    let mut rig = project.start();
    project.pack("a", "", "");
    rig.sync();
    std::fs::remove_dir_all(project.path("packs/a")).unwrap();
    rig.sync();
    assert_eq!(rig.said, ["true", "false"]);
}

#[test]
fn a_rebuilt_pack_is_told_and_its_pending_timers_are_named() {
    let main = "on(\"pack.reloaded\", || say(\"reloaded\")); on(\"world.ready\", |ev| say(ev.reloaded));\non(\"a:x\", || after(9, || say(1)));";
    let project = Project::new(&[("a", "", main)]);
    let mut rig = project.start_in("w");
    assert_eq!(rig.emit("a:x"), ["false"]);
    project.write("packs/a/main.rhai", format!("{main} "));
    assert_holds(&rig.sync(), &["pending timers dropped: packs/a/main.rhai:2"]);
    assert_eq!(rig.pass(10.0), ["reloaded", "true"]);
}

#[test]
fn a_handler_that_was_switched_off_returns_with_its_pack() {
    let project = Project::new(&[("a", "", r#"on("a:x", || { say(1); throw "no"; });"#)]);
    let mut rig = project.start();
    assert_eq!((0..9).flat_map(|_| [rig.emit("a:x"), rig.pass(0.1)].concat()).count(), 5);
    rig.kernel.reload();
    rig.kernel.finish_reload(&mut rig.said);
    assert_eq!(rig.emit("a:x").len(), 1);
}

#[test]
fn an_observer_refuses_a_reload_by_name_and_it_follows_by_itself() {
    let project = Project::new(&[("a", "", &counter("old"))]);
    let mut rig = project.start();
    let observer = rig.kernel.observe("cutscene");
    project.write("packs/a/main.rhai", counter("new"));
    assert_holds(&rig.sync(), &["reload REFUSED: 1 observer alive: host \"cutscene\"", "s old"]);
    assert_eq!((rig.emit("t:count"), rig.kernel.status().stale), (vec!["old1".into()], vec!["packs/a".into()]));
    std::thread::spawn(|| drop(observer)).join().unwrap();
    rig.until_logged("reloaded: a");
    assert_eq!(rig.emit("t:count"), ["new1"]);

    let forgotten = rig.kernel.observe_for("forgotten", Duration::from_millis(50));
    rig.kernel.reload();
    rig.until_logged("reloaded: a");
    assert!(!forgotten.is_alive());
}

#[test]
fn old_code_is_freed_with_its_cycles_even_if_another_pack_holds_its_closure() {
    let holder = r#"let kept = []; on("a:keep", |ev| kept.push(ev.f)); on("b:call", || kept[0].call());"#;
    let main = r#"const HELD = canary();
        let m = #{ c: canary() }; m.f = || m.c;
        fn held() { HELD }
        define("item", #{ id: "x", name: "X", on_use: || m.c });
        on("a:go", || { let own = #{ c: canary() }; own.f = || own; every(5, || own); emit("a:keep", #{ f: || held() ?? m }); });"#;
    let (project, canary) = (Project::new(&[("a", "", main), ("b", "", holder)]), Arc::new(()));
    let source = Arc::downgrade(&canary);
    let builder =
        Kernel::builder(project.0.path()).opaque::<Arc<()>>().pure("canary", move || source.upgrade().map(Opaque));
    let mut rig = Rig::new(builder);
    rig.emit("a:go");
    assert!(Arc::strong_count(&canary) > 3);
    project.write("packs/a/main.rhai", "");
    rig.sync();
    assert_eq!(Arc::strong_count(&canary), 1);
    rig.emit("b:call");
    assert_holds(&rig.log(), &["has been reloaded or removed"]);
}
