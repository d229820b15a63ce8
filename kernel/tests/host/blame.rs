//! A failure counts against the pack whose code has failed, and the host can tell who calls it.

use rekindle::{Kernel, Packs};

use crate::rig::{Item, Project, Rig, Said, assert_holds};

fn start(a: &str, b: &str) -> (Project, Rig) {
    let project = Project::new(&[("a", "", a), ("b", r#"depends: { "a": "*" }"#, b)]);
    let mut budgets = rekindle::Budgets::default();
    budgets.call_time = std::time::Duration::from_millis(2);
    let caller = |packs: Packs<Said>| packs.caller().unwrap_or_else(|| "nobody".into());
    let builder = Kernel::builder(project.0.path())
        .deterministic()
        .budgets(budgets)
        .function("use_item", |said: &mut Said, packs: Packs<Said>, id: &str| {
            packs.call::<Item, ()>(said, id, "on_use", ()).map(drop)
        })
        .function("caller", move |_: &mut Said, packs: Packs<Said>| caller(packs))
        .on("admin:wipe", move |said: &mut Said, packs: Packs<Said>, _: serde_json::Value| said.push(caller(packs)));
    (project, Rig::new(builder))
}

#[test]
fn a_strangers_patch_never_switches_off_the_pack_that_calls_it() {
    for failure in [r#"throw "oops""#, "loop {}"] {
        for call in [
            r#"use_item("a:nut")"#,
            r#"content::invoke("item", "a:nut", "on_use")"#,
            r#"content::get("item", "a:nut").on_use.call()"#,
        ] {
            let a = format!(
                r#"define("item", #{{ id: "nut", name: "Nut", on_use: || () }});
                on("tick", |ev| {{ say(ev.count); {call}; }});"#
            );
            let (_project, mut rig) = start(&a, &format!(r#"patch("item", "a:nut", #{{ on_use: || {failure} }});"#));
            let said = Vec::from_iter((0..30).flat_map(|_| rig.pass(0.1)));
            assert_eq!(said.len(), 30, "{failure} in {call}:\n{}", rig.log());
            let off = rig.kernel.status().problems;
            assert_eq!(Vec::from_iter(off.iter().map(|it| it.pack.as_deref())), [Some("b")], "{failure} in {call}");
        }
    }
}

#[test]
fn a_pack_cannot_have_a_library_switched_off_for_others() {
    let library = r#"fn half(n) { n / 2 } on("tick", || say(half(8)));"#;
    let (_project, mut rig) = start(library, r#"import "a:main" as a; on("tick", || a::half("x"));"#);
    assert_eq!(Vec::from_iter((0..20).flat_map(|_| rig.pass(0.1))), ["4"; 20]);
    assert_holds(&rig.log(), &["when `b` called it", "switched off for that pack"]);
}

#[test]
fn the_host_can_tell_which_pack_calls_or_emits() {
    let a = r#"fn who() { caller() } on("a:go", || { say(who()); emit("admin:wipe"); });"#;
    let b = r#"import "a:main" as a; on("b:go", || { say(caller()); say(a::who()); ask("admin:wipe"); });"#;
    let (_project, mut rig) = start(a, b);
    assert_eq!(rig.emit("a:go"), ["a", "a"]);
    assert_eq!(rig.emit("b:go"), ["b", "a", "b"]);
    assert_eq!(rig.emit("admin:wipe"), ["nobody"]);
}
