//! The host's own state in a save.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Debug;

use rekindle::{Error, Kernel, SavedWorld};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::rig::{Project, assert_holds};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Id(u32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Save {
    V2 { gold: i64, boss: Id },
    V1 { gold: i64 },
}

trait State: Clone + Debug + PartialEq + Serialize + DeserializeOwned + 'static {}
impl<S: Clone + Debug + PartialEq + Serialize + DeserializeOwned + 'static> State for S {}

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
