//! Values of the host's types in stores and scheduled events.

use rekindle::{Builder, Error, Kernel, Opaque};
use serde::{Deserialize, Serialize};

use crate::rig::{Project, Rig, Said, assert_holds};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entity(u64);

pub fn with_entities(builder: Builder<Said>) -> Builder<Said> {
    builder
        .saved_opaque::<Entity>("Entity")
        .pure("entity", |n: u64| Opaque(Entity(u64::MAX - n)))
        .pure("number", |entity: Opaque<Entity>| u64::MAX - entity.0.0)
}

fn start(project: &Project, declare: impl FnOnce(Builder<Said>) -> Builder<Said>) -> Rig {
    let mut rig = Rig::new(declare(Kernel::builder(project.0.path())));
    rig.kernel.open_world(&mut rig.said, "w").unwrap();
    rig
}

const MAIN: &str = r#"
    on("pack.init", || { store::set("squad", #{ all: [entity(1), 5] }); schedule(1, "a:due", entity(2)); });
    on("t:show", || say(number(store::get("squad").all[0])));
    on("a:due", |who| say(who == entity(2)));"#;

#[test]
fn a_saved_type_comes_back_from_a_store_an_event_and_a_migration() {
    let project = Project::new(&[("a", "", MAIN)]);
    assert_eq!(start(&project, with_entities).emit("t:show"), ["1"]);
    assert_holds(&project.read("saves/w/a.ron"), &[r#"Some(("Entity", "18446744073709551614"))"#]);
    let step = "migrate(2, |data| #{ squad: #{ all: [entity(number(data.squad.all[0]) + 10)] } });";
    project.write("packs/a/main.rhai", format!("{MAIN}{step}"));
    let mut rig = start(&project, with_entities);
    assert_eq!([rig.emit("t:show"), rig.pass(1.0)].concat(), ["11", "true"]);
}

#[test]
fn a_value_that_the_host_cannot_read_is_an_error_and_stays_in_the_save() {
    let project = Project::new(&[("a", "", MAIN)]);
    drop(start(&project, with_entities));
    let main = format!("{MAIN} migrate(2, |data| data);");
    project.write("packs/a/main.rhai", main);
    let mut rig = start(&project, |builder| builder);
    assert_eq!(rig.emit("t:show"), [""; 0]);
    assert_holds(&rig.log(), &["cannot get \"squad\": a saved Entity cannot be read", "main.rhai:3"]);
    drop(rig);
    assert_eq!(start(&project, with_entities).emit("t:show"), ["1"]);
}

#[test]
fn a_value_that_would_not_read_back_or_is_too_large_is_refused_at_its_line() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Note(String, #[serde(skip)] bool);
    let main = r#"on("t:x", || store::set("k", [note(1, true)]));
        on("t:x", || store::set("k", note(5000, false)));"#;
    let mut budgets = rekindle::Budgets::default();
    budgets.store_size = 4_096;
    let note = |length: usize, flag: bool| Opaque(Note("x".repeat(length), flag));
    let project = Project::new(&[("a", "", main)]);
    let mut rig = start(&project, |builder| builder.budgets(budgets).saved_opaque::<Note>("Note").pure("note", note));
    rig.emit("t:x");
    assert_holds(&rig.log(), &["`k[0]` is a Note that cannot be saved", "main.rhai:1", "too large", "main.rhai:2"]);

    let twice = Kernel::<()>::in_memory().saved_opaque::<Note>("Same").saved_opaque::<Entity>("Same").build();
    assert!(matches!(twice, Err(Error::Declaration(_))));
}
