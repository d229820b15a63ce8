//! The host's own state in a save.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Debug;
use std::thread::ThreadId;
use std::time::Duration;

use rekindle::{Error, Kernel, SavedWorld, Versions};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::commits::crash;
use crate::rig::{Item, Project, Rig, Said, assert_holds};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Id(u32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Save {
    V2 { gold: i64, boss: Id },
    V1 { gold: i64 },
}

trait State: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send + 'static {}
impl<S: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send + 'static> State for S {}

fn kernel<S: State>(project: &Project) -> Kernel<Option<S>> {
    let take = |host: &Option<S>| host.clone().unwrap();
    Kernel::builder(project.0.path()).saved_state(take, |host, saved| *host = saved).build().unwrap()
}

/// What comes back from the disk.
fn saved_and_loaded<S: State>(state: &S) -> Result<S, Error> {
    let project = Project::new(&[]);
    let (mut kernel, mut host) = (kernel::<S>(&project), None);
    kernel.open_world(&mut host, "w")?;
    host = Some(state.clone());
    kernel.close_world(&mut host)?;
    kernel.open_world(&mut host, "w")?;
    Ok(host.unwrap())
}

#[track_caller]
fn assert_survives<S: State>(state: S) {
    assert_eq!(saved_and_loaded(&state).unwrap(), state);
}

#[test]
fn newtypes_survive_under_untagged_tag_and_flatten() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Tagged {
        Boss { id: Id, guards: Vec<Id>, heir: Option<Id> },
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Inner {
        boss: Id,
        ranks: BTreeMap<u8, Id>,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Flat {
        gold: i64,
        #[serde(flatten)]
        inner: Inner,
    }
    assert_survives(Save::V2 { gold: 1, boss: Id(7) });
    assert_survives(Tagged::Boss { id: Id(1), guards: vec![Id(2)], heir: Some(Id(3)) });
    assert_survives(Flat { gold: 1, inner: Inner { boss: Id(7), ranks: [(1, Id(2))].into() } });
}

#[test]
fn sets_and_maps_in_any_order_and_awkward_text_survive() {
    let set: HashSet<Id> = (0..50).map(Id).collect();
    let map: HashMap<String, HashSet<u8>> = (0..50).map(|n| (format!("],\n{n}"), (0..n).collect())).collect();
    assert_survives((set, map, ['\n', '\r', '\'', '"'], (1,), f32::MAX, u64::MAX));
}

#[test]
fn a_state_that_would_read_back_as_another_value_is_refused() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Shadowed {
        V1 { gold: i64 },
        V2 { gold: i64, boss: Id },
        V3 { gold: i64 },
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Forgetful {
        #[serde(skip_deserializing)]
        gold: i64,
    }
    fn refusal<S: State>(state: S) -> String {
        saved_and_loaded(&state).unwrap_err().to_string()
    }
    assert_holds(&refusal(Shadowed::V2 { gold: 1, boss: Id(7) }), &["the same value", "`boss: 7` would be lost"]);
    assert_holds(&refusal(Shadowed::V3 { gold: 1 }), &["another variant"]);
    assert_holds(&refusal(Forgetful { gold: 5 }), &["`gold: 5` would become `gold: 0`"]);
}

#[test]
fn newtypes_in_a_save_of_format_1_open_whole() {
    fn opened<S: State>(host_text: &str) -> S {
        let file = format!("(format: 1, clock: 0.0, host: Some({host_text}))");
        let saved: SavedWorld = serde_json::from_value(serde_json::json!({ "_world": file })).unwrap();
        let mut host = None;
        kernel::<S>(&Project::new(&[])).restore_world(&mut host, saved).unwrap();
        host.unwrap()
    }
    assert_eq!(opened::<Save>("(gold: 1, boss: (7))"), Save::V2 { gold: 1, boss: Id(7) });
    assert_eq!(opened::<Save>("(gold: 1)"), Save::V1 { gold: 1 });
    assert_eq!(opened::<(Id, (u8,), Option<Id>)>("((1), (2), Some((3)))"), (Id(1), (2,), Some(Id(3))));
}

#[derive(Serialize, Deserialize)]
struct Bare {
    item: String,
}

#[derive(Serialize, Deserialize)]
struct Priced {
    price: u32,
}

/// The world `w` was saved by a host that knew only the bare struct.
fn saved_bare(item: &'static str) -> Project {
    let project = Project::new(&[("a", "", r#"define("item", #{ id: "axe", name: "Axe", price: 7 });"#)]);
    let mut rig =
        Rig::new(Kernel::builder(project.0.path()).saved_state(move |_| Bare { item: item.into() }, |_, _| {}));
    rig.kernel.open_world(&mut rig.said, "w").unwrap();
    rig.kernel.close_world(&mut rig.said).unwrap();
    project
}

fn at_version_3(project: &Project) -> Rig {
    let versions = Versions::new()
        .then(|old: Bare, packs| Ok(Priced { price: packs.get::<Item>(&old.item)?.price }))
        .then(|old: Priced, _| Ok(vec![format!("worth {}", old.price)]));
    let restore = |said: &mut Said, saved: Option<Said>| *said = saved.unwrap_or_default();
    Rig::new(Kernel::builder(project.0.path()).versioned_state(versions, Said::clone, restore))
}

#[test]
fn a_bare_struct_is_migrated_once_with_the_content_in_sight_and_kept() {
    let project = saved_bare("a:axe");
    let before = project.read("saves/w/_world.ron");
    let mut rig = at_version_3(&project);
    for migrates in [true, false] {
        rig.kernel.open_world(&mut rig.said, "w").unwrap();
        assert_eq!(rig.said, ["worth 7"]);
        assert_eq!(rig.log().contains("the host's state went from version 1 to 3"), migrates);
        rig.kernel.close_world(&mut rig.said).unwrap();
    }
    assert_eq!(project.read("saves/w/_world.ron.v1"), before);

    let (mut older, saved) = (kernel::<Vec<String>>(&project), project.read("saves/w/_world.ron"));
    assert_holds(&older.worlds()[0].problem.as_ref().unwrap().message, &["has version 3"]);
    older.open_world(&mut None, "other").unwrap();
    let refusal = older.open_world(&mut None, "w").unwrap_err();
    assert_holds(&refusal.to_string(), &["has version 3", "knows 1 to 1"]);
    assert!(older.packs().has_world(), "the world that was open stays so");
    assert_eq!(project.read("saves/w/_world.ron"), saved);
}

#[test]
fn a_migration_that_fails_leaves_the_world_closed_and_untouched() {
    let project = saved_bare("a:gone");
    let before = project.read("saves/w/_world.ron");
    let mut rig = at_version_3(&project);
    let refusal = rig.kernel.open_world(&mut rig.said, "w").unwrap_err();
    assert_holds(&refusal.to_string(), &["migration 2 of the host's state failed", "a:gone"]);
    assert!(matches!(rig.kernel.save(&mut rig.said), Err(Error::NoWorld)));
    assert_eq!(project.read("saves/w/_world.ron"), before);
}

#[test]
fn a_state_that_is_declared_twice_is_a_mistake() {
    let once = Kernel::<u8>::in_memory().saved_state(|n| *n, |_, _| {});
    let twice = once.versioned_state(Versions::new(), |n| *n, |_, _| {}).build();
    assert!(matches!(twice, Err(Error::Declaration(why)) if why.contains("twice")));
}

#[test]
fn a_save_serialises_and_checks_the_state_on_another_thread() {
    static THREADS: std::sync::Mutex<Vec<ThreadId>> = std::sync::Mutex::new(Vec::new());
    #[derive(Clone, Serialize, Deserialize)]
    #[serde(from = "u8", into = "u8")]
    struct Watched;
    impl From<u8> for Watched {
        fn from(_: u8) -> Self {
            THREADS.lock().unwrap().push(std::thread::current().id());
            Self
        }
    }
    impl From<Watched> for u8 {
        fn from(_: Watched) -> Self {
            THREADS.lock().unwrap().push(std::thread::current().id());
            0
        }
    }
    let project = Project::new(&[]);
    let mut rig = Rig::new(Kernel::builder(project.0.path()).versioned_state(Versions::new(), |_| Watched, |_, _| {}));
    rig.kernel.open_world(&mut rig.said, "w").unwrap();
    rig.kernel.close_world(&mut rig.said).unwrap();
    let threads = THREADS.lock().unwrap();
    assert!(threads.len() >= 2 && !threads.contains(&std::thread::current().id()));
}

#[test]
fn while_the_state_is_refused_no_store_is_saved_without_it_and_then_all_are() {
    #[derive(Serialize, Deserialize)]
    struct Fussy {
        lines: usize,
        #[serde(skip_deserializing)]
        is_lost: bool,
    }
    let main = r#"on("t:pay", || { store::set(`k${store::keys().len()}`, 1); say(""); });
        on("t:show", || say(store::keys()));"#;
    let project = Project::new(&[("a", "", main)]);
    let take = |said: &Said| Fussy { lines: said.len(), is_lost: said.len() == 2 };
    let builder = Kernel::builder(project.0.path()).autosave(Some(Duration::ZERO));
    let mut rig = Rig::new(builder.versioned_state(Versions::new(), take, |_, _| {}));
    rig.kernel.open_world(&mut rig.said, "w").unwrap();
    for (is_sound, expected) in [(true, r#"["k0"]"#), (false, r#"["k0"]"#), (true, r#"["k0", "k1", "k2"]"#)] {
        rig.kernel.packs().emit_named(&mut rig.said, "t:pay", ()).unwrap();
        if !is_sound {
            rig.until_logged("cannot save the host's state");
        }
        assert_eq!(rig.kernel.save(&mut rig.said).is_ok(), is_sound);
        crash(&project);
        assert_eq!(project.start_in("crashed").emit("t:show"), [expected]);
    }

    rig.said.truncate(2);
    rig.kernel.open_world(&mut rig.said, "w").unwrap();
    assert_holds(&rig.log(), &["cannot save the host's state"]);
}

#[test]
fn a_field_that_the_host_has_renamed_keeps_the_world_closed_and_untouched() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Renamed {
        #[serde(default)]
        tool: String,
    }
    let project = saved_bare("a:axe");
    let before = project.read("saves/w/_world.ron");
    let Err(Error::Unreadable(problem)) = kernel::<Renamed>(&project).open_world(&mut None, "w") else { panic!() };
    assert_holds(&problem.message, &["the saved field `item` is not read"]);
    let place = problem.place.unwrap();
    assert!(before.lines().nth(place.line - 1).unwrap()[place.column - 1..].starts_with("item: "), "{place}");
    assert_eq!(project.read("saves/w/_world.ron"), before);
}

#[test]
fn the_host_can_refuse_a_state() {
    let project = saved_bare("a:cursed");
    let before = project.read("saves/w/_world.ron");
    let builder = Kernel::builder(project.0.path()).saved_state::<Bare>(
        |said: &Said| Bare { item: said.concat() },
        |said, saved| {
            match saved.map(|saved| saved.item) {
                Some(item) if item == "a:cursed" => return Err(format!("nobody can hold {item}")),
                item => *said = Vec::from_iter(item),
            }
            Ok(())
        },
    );
    let mut rig = Rig::new(builder);
    let refusal = rig.kernel.open_world(&mut rig.said, "w").unwrap_err();
    assert_holds(&refusal.to_string(), &["the host refuses", "nobody can hold a:cursed"]);
    assert!(!rig.kernel.packs().has_world());
    assert_eq!(project.read("saves/w/_world.ron"), before);

    rig.kernel.open_world(&mut rig.said, "other").unwrap();
    let snapshot = rig.kernel.snapshot(&vec!["a:cursed".into()]);
    rig.kernel.restore(&mut rig.said, &snapshot).unwrap();
    assert_holds(&rig.log(), &["putting the host's state back was refused: nobody can hold"]);
}
