//! The host's state: nothing is saved that would not read back, and nothing that was saved is dropped.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rekindle_saves::{HostState, Problem, Text, read_record, read_whole};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::rig::assert_holds;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Id(u32);

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Unit {
    #[serde(alias = "title")]
    name: String,
    health: u32,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    items: Vec<String>,
    heir: Option<Box<Unit>>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Save {
    V2 { gold: i64, boss: Id },
    V1 { gold: i64 },
}

/// The state starts in line 2, at column 12. A `version` of `None` is format 1.
fn read<S: Serialize + DeserializeOwned>(version: Option<u32>, state: &str) -> Result<S, Problem> {
    let file =
        || Text::new("w", format!("(format: 2, clock: 0, host_version: {version:?},\nhost: Some({state}))").as_bytes());
    let host = read_record(&file()).unwrap().host.unwrap();
    assert_eq!((host.version(), host.text()), (version.unwrap_or(1), state));
    host.read(|| Some(file()))
}

/// The field for which `state` is refused.
#[track_caller]
fn dropped<S: Serialize + DeserializeOwned>(state: &str) -> Option<String> {
    let why = read_whole::<S>(state).err()?.code.to_string();
    assert_holds(&why, &["is not read, and would be lost"]);
    why.split('`').nth(1).map(str::to_owned)
}

#[test]
fn a_field_that_is_not_read_is_found_wherever_it_is() {
    #[derive(Serialize, Deserialize)]
    struct Flat {
        #[serde(flatten)]
        unit: Unit,
    }
    #[derive(Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Tagged {
        Boss { id: Id },
    }
    #[derive(Serialize, Deserialize)]
    enum Foe {
        Ghost {},
        Troll {
            #[serde(alias = "hp")]
            health: u32,
        },
    }
    #[derive(Serialize, Deserialize)]
    struct Moved {
        #[serde(default)]
        hero: Unit,
        #[serde(default, alias = "villain")]
        foe: Option<Foe>,
        #[serde(skip_deserializing)]
        gold: u32,
    }
    #[derive(Serialize, Deserialize)]
    struct Renamed {
        #[serde(alias = "hp")]
        health: u32,
    }
    #[derive(Serialize, Deserialize)]
    struct Duel {
        hero: Option<Renamed>,
        foe: Option<Unit>,
    }
    #[derive(Serialize, Deserialize)]
    struct Fresh {
        #[serde(default = "next_id")]
        id: u32,
    }
    fn next_id() -> u32 {
        static LAST: AtomicU32 = AtomicU32::new(0);
        LAST.fetch_add(1, Relaxed)
    }
    let found = [
        dropped::<Unit>("(hp: 0, name: \"a\")"),
        dropped::<Unit>("(title: \"a\", heir: Some((heir: Some((hp: [1, 2])))))"),
        dropped::<BTreeMap<u8, Vec<Unit>>>("{1: [(), (hp: 1), (hp: 2)]}"),
        dropped::<Flat>(r#"{"name": "a", "hp": 3}"#),
        dropped::<Tagged>(r#"(type: "Boss", id: 1, hp: 3)"#),
        dropped::<Save>("(gold: 1, hp: 3)"),
        dropped::<Vec<Foe>>("[Troll(hp: 3), Ghost(hp: 3)]"),
        dropped::<Moved>("(villain: Some(Ghost(hp: 3)))"),
        dropped::<Duel>("(hero: Some((hp: 3)), foe: Some((hp: 3)))"),
        dropped::<Fresh>("(hp: 3)"),
    ];
    assert_eq!(found.each_ref().map(Option::as_deref), [Some("hp"); 10]);
    assert_eq!(dropped::<Moved>("(health: 0)").unwrap(), "health");
    assert_eq!(dropped::<Moved>("(gold: 5)").unwrap(), "gold");
}

#[test]
fn a_field_that_is_read_need_not_be_written_again() {
    #[derive(Serialize, Deserialize)]
    struct Army {
        #[serde(alias = "troops")]
        units: BTreeMap<String, Unit>,
        #[serde(default, skip_serializing)]
        _motto: String,
        #[serde(default, alias = "leader")]
        chief: Option<Unit>,
        #[serde(default)]
        ranks: BTreeSet<u8>,
    }
    let state =
        r#"(troops: {"a": (title: "A", items: []), "b": ()}, _motto: "hp: 1", leader: Some(()), ranks: [2, 1])"#;
    assert_eq!(dropped::<Army>(state), None);
    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Either {
        Named {
            #[serde(alias = "title")]
            name: String,
        },
        Nameless {},
    }
    assert_eq!(dropped::<Either>(r#"(title: "A")"#), None);
}

#[test]
fn a_state_that_does_not_fit_is_refused_at_its_place_in_the_file() {
    for version in [None, Some(2)] {
        for (state, line, column) in [("(health: 1, hp: 1)", 2, 24), ("(\n\n  hp: 1,\n  name: \"a\",\n)", 4, 3)] {
            let problem = read::<Unit>(version, state).unwrap_err();
            assert_holds(&problem.message, &["does not fit this version of the host", "`hp`"]);
            assert_eq!(problem.place.map(|place| (place.line, place.column)), Some((line, column)));
        }
    }
}

#[test]
fn format_1_is_read_with_or_without_the_brackets_of_its_newtypes() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Foe {
        Troll(u8),
    }
    assert_eq!(read(None, "(gold: 1)"), Ok(Save::V1 { gold: 1 }));
    assert_eq!(read(None, "((1), (2))"), Ok((Id(1), (2,))));
    let whole = (Save::V2 { gold: 1, boss: Id(7) }, vec![1], Foe::Troll(2), (), Some(3), Save::V1 { gold: 4 });
    assert_eq!(read(None, "((gold: 1, boss: (7)), [1], Troll(2), (), Some(3), (gold: 4))"), Ok(whole));
    assert_eq!(read(Some(1), "7"), Ok(Id(7)));
}

#[test]
fn format_1_keeps_its_brackets_unless_more_is_read_without_them() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Loot {
        Many(Vec<u8>),
        One(u8),
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Chest {
        #[serde(alias = "contents")]
        loot: Loot,
    }
    assert_eq!(read(None, "(contents: (7))"), Ok(Chest { loot: Loot::Many(vec![7]) }));
}

#[test]
fn the_state_is_found_however_its_field_is_written() {
    let state = r#"(host: "a, b)", at: [-1.5, 2])"#;
    for text in [
        format!("(format: 2, packs: {{\"host\": \"1\"}}, // host: 1\n host: Some( {state} /* ) */, ), clock: 0)"),
        format!("#![enable(implicit_some)] (format: 2, clock: 0, r#host: {state})"),
    ] {
        assert_eq!(read_record(&Text::new("w", text.as_bytes())).unwrap().host.unwrap().text(), state);
    }
}

#[test]
fn the_deepest_state_that_is_saved_can_be_read_from_its_file() {
    #[derive(Serialize, Deserialize)]
    enum Tree {
        Leaf,
        Newtype(Box<Tree>),
        Struct { below: Box<Tree> },
        List(Vec<Tree>),
    }
    /// Returns how deep it is.
    fn read_deepest<S: Serialize + DeserializeOwned + Send + 'static>(end: fn() -> S, wrap: fn(S) -> S) -> usize {
        let save = |depth| HostState::of((0..depth).fold(end(), |inner, _| wrap(inner)), 1).into_text(None);
        let depth = Vec::from_iter(1..1000).partition_point(|depth| save(*depth).is_ok());
        assert!(read::<S>(Some(1), save(depth).unwrap().text()).is_ok());
        depth
    }
    read_deepest(|| Tree::Leaf, |inner| Tree::Newtype(inner.into()));
    read_deepest(|| Tree::Leaf, |inner| Tree::Struct { below: inner.into() });
    read_deepest(|| Tree::Leaf, |inner| Tree::List(vec![inner]));
    let heirs = read_deepest(Unit::default, |heir| Unit { heir: Some(heir.into()), ..Unit::default() });
    assert!(heirs >= 95, "a lower limit locks players out of what they have saved");
}

#[test]
fn a_state_is_saved_only_if_it_reads_back_the_same() {
    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Shadowed {
        V1 { gold: i64 },
        V2 { gold: i64, boss: Id },
        V3 { gold: i64 },
    }
    #[derive(Serialize, Deserialize)]
    #[serde(from = "(u8, u8)")]
    struct Swapped(u8, u8);
    impl From<(u8, u8)> for Swapped {
        fn from((first, second): (u8, u8)) -> Self {
            Self(second, first)
        }
    }
    /// As a `HashSet` may.
    #[derive(Serialize, Deserialize)]
    #[serde(from = "Vec<u8>")]
    struct Reordered(Vec<u8>);
    impl From<Vec<u8>> for Reordered {
        fn from(items: Vec<u8>) -> Self {
            Self(items.into_iter().rev().collect())
        }
    }
    fn refusal<S: Serialize + DeserializeOwned + Send + 'static>(state: S) -> String {
        HostState::of(state, 1).into_text(None).unwrap_err()
    }
    assert_holds(&refusal(Shadowed::V2 { gold: 1, boss: Id(7) }), &["`boss: 7` would be lost"]);
    assert_holds(&refusal(Shadowed::V3 { gold: 1 }), &["another variant"]);
    assert_holds(&refusal(Swapped(1, 2)), &["`(1, 2)` would become `(2, 1)`"]);
    let text = HostState::of((Reordered(vec![1, 2, 3]), '\r'), 4).into_text(None).unwrap();
    assert_eq!((text.version(), text.text()), (4, r"([1, 2, 3], '\r')"));
}
