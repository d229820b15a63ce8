//! A function with a permission serves the packs that ask for it, and that the player or the host allows.

use rekindle::{Builder, Function, Kernel};

use crate::rig::{Project, Rig, Said, assert_holds};

const NOTES: &str = r#"permissions: ["notes"]"#;
const TRY: &str = r#"on("x:go", || { say(allowed("notes")); note("hello"); });"#;

fn host(project: &Project) -> Builder<Said> {
    let needing = |name: &str, permission: &str| Function::new(name).permission(permission);
    Kernel::builder(project.0.path())
        .permission("notes", "write notes")
        .permission("web", "use the web")
        .function(needing("note", "notes"), |said: &mut Said, text: &str| said.push(format!("note: {text}")))
        .function(needing("fetch", "web"), |said: &mut Said| said.push("fetched".into()))
}

fn grant(rig: &mut Rig, pack: &str, permission: &str, is_allowed: bool) {
    let mut list = rig.kernel.pack_list();
    list.set_allowed(pack, permission, is_allowed);
    rig.kernel.save_pack_list(&list).unwrap();
    rig.sync();
}

#[test]
fn a_permission_is_granted_and_taken_away_while_the_game_runs() {
    let project = Project::new(&[("a", NOTES, TRY)]);
    let mut rig = Rig::new(host(&project));
    assert_eq!(rig.emit("x:go"), ["false"]);
    assert_holds(&rig.log(), &["`note` needs the permission `notes`", "packs allow a notes", "a/main.rhai:1"]);
    let listed = |rig: &Rig| Vec::from_iter(rig.kernel.installed_packs()[0].permissions.iter().map(|it| it.allowed));
    assert_eq!(listed(&rig), [false]);

    grant(&mut rig, "a", "notes", true);
    assert_eq!((rig.emit("x:go"), listed(&rig)), (vec!["true".into(), "note: hello".into()], vec![true]));
    grant(&mut rig, "a", "notes", false);
    assert_eq!(rig.emit("x:go"), ["false"]);
}

#[test]
fn an_update_that_asks_for_more_gets_nothing_more() {
    let project = Project::new(&[("a", NOTES, TRY)]);
    let mut rig = Rig::new(host(&project));
    grant(&mut rig, "a", "notes", true);
    project.pack("a", r#"permissions: ["notes", "web"]"#, r#"on("x:go", || { note("still"); fetch(); });"#);
    rig.sync();
    assert_eq!(rig.emit("x:go"), ["note: still"]);
    assert_holds(&rig.log(), &["packs allow a web"]);
}

#[test]
fn a_grant_is_nothing_without_the_packs_asking() {
    let project = Project::new(&[("a", "", TRY)]);
    project.write("packs.ron", r#"(allowed: { "a": ["notes"] })"#);
    let mut rig = Rig::new(host(&project).allow("a", "notes"));
    assert_eq!(rig.emit("x:go"), ["false"]);
    assert_holds(&rig.log(), &[r#"permissions: ["notes"]"#]);
}

#[test]
fn the_pack_that_counts_is_the_one_in_whose_file_the_call_is_written() {
    let trusted = r#"
        fn signed(text) { note(`${text}, a`) }
        fn run(it) { it.call("lent") }
        fn run_on(it) { ["lent"].map(it) }
        fn method_of(it) { it.write("lent") }"#;
    for (borrowing, said) in [
        (r#"a::signed("asked")"#, &["note: asked, a"][..]),
        (r#"a::run(Fn("note"))"#, &[]),
        (r#"a::run(|text| note(text))"#, &[]),
        (r#"a::run_on(Fn("note"))"#, &[]),
        (r#"a::method_of(#{ write: Fn("note") })"#, &[]),
    ] {
        let stranger = format!(r#"import "a:main" as a; on("x:go", || {borrowing});"#);
        let project = Project::new(&[("a", NOTES, trusted), ("b", r#"depends: { "a": "*" }"#, &stranger)]);
        let mut rig = Rig::new(host(&project).allow("a", "notes"));
        assert_eq!(rig.emit("x:go"), said, "{borrowing}");
    }
}

#[test]
fn a_stranger_that_takes_a_shipped_packs_id_does_not_get_its_permissions() {
    let project = Project::new(&[("a", NOTES, TRY)]);
    let mut rig = Rig::new(host(&project).allow("a", "notes"));
    assert_eq!(rig.emit("x:go"), ["true", "note: hello"]);
    project.write("packs/other/pack.ron", format!(r#"(id: "a", version: "9.0.0", {NOTES})"#));
    project.write("packs/other/main.rhai", TRY);
    let mut rig = Rig::new(host(&project).allow("a", "notes"));
    assert!(!rig.emit("x:go").contains(&"note: hello".into()));
}

#[test]
fn what_cannot_be_undone_is_refused_inside_atomically() {
    let project = Project::new(&[("a", NOTES, r#"on("x:go", || atomically(|| note("hello")));"#)]);
    let mut rig = Rig::new(host(&project).allow("a", "notes"));
    assert_eq!(rig.emit("x:go"), [""; 0]);
    assert_holds(&rig.log(), &["`note` cannot be used inside `atomically`"]);
}

#[test]
fn a_permission_that_is_not_declared_is_a_mistake_of_the_hosts_and_a_warning_for_a_pack() {
    let project = Project::new(&[("a", r#"permissions: ["nots"]"#, "")]);
    assert_holds(&Rig::new(host(&project)).log(), &["warning", "no permission `nots`", "did you mean `notes`?"]);
    let refusal = host(&project).allow("a", "disk").build().map(drop).unwrap_err();
    assert_holds(&refusal.to_string(), &["the permission `disk` is not declared"]);
}
