//! The saved profile, and setting several values at once.

use serde_json::{Value, json};

use crate::rig::{Live, Project, assert_says};

const FILE: &str = ".rekindle/profile.json";
const MAIN: &str = r#"
    let speed = 1.5;
    expose("speed", || speed, |given| speed = given);
    let turns = 1;
    expose("turns", || turns, |given| { if given < 0 { throw "too few"; } turns = given; });
"#;

fn edit(live: &mut Live, mut change: Value) -> Result<Value, String> {
    change["op"] = "edit_profile".into();
    live.ask(change).map_err(|error| error.to_string())
}

#[test]
fn edits_from_several_hosts_at_once_are_all_kept() {
    let project = Project::new(&[]);
    std::thread::scope(|scope| {
        for host in 0..2 {
            let project = &project;
            scope.spawn(move || {
                let mut live = project.live();
                for key in 0..40 {
                    edit(&mut live, json!({ "watch": [format!("store/a/{host}-{key}")] })).unwrap();
                }
            });
        }
    });
    assert_eq!(project.live().ask(json!({ "op": "profile" })).unwrap()["values"].as_array().unwrap().len(), 80);
}

#[test]
fn an_edit_changes_only_what_it_names_and_never_a_file_that_cannot_be_read() {
    let project = Project::new(&[("packs/a/main.rhai", MAIN)]);
    let mut live = project.live();
    // The parser's fast path reads this float as its neighbour. `debts` has since become read-only.
    let text =
        r#"{ "values": [{ "name": "gone.rate", "default": 0.9762693190257281 }, { "name": "debts", "default": 1 }] }"#;
    project.write(FILE, text);
    let profile =
        edit(&mut live, json!({ "watch": ["gone.rate"], "defaults": { "a.speed": 2, "gold": 3.0 } })).unwrap();
    let defaults = Vec::from_iter(profile["values"].as_array().unwrap().iter().map(|it| it["default"].to_string()));
    assert_eq!(defaults, ["0.9762693190257281", "1", "2.0", "3"]);
    for wrong in [json!({ "gold": 1.5 }), json!({ "a.speed": "fast" }), json!({ "debts": 2 })] {
        assert_says(&edit(&mut live, json!({ "remove": ["gold"], "defaults": wrong })).unwrap_err(), &["default"]);
    }
    assert_eq!(live.ask(json!({ "op": "profile" })).unwrap(), profile);

    let typo = text.replace("default", "defualt");
    project.write(FILE, &typo);
    assert_says(&edit(&mut live, json!({ "apply_on_start": true })).unwrap_err(), &["defualt"]);
    assert_eq!(std::fs::read_to_string(project.0.path().join(FILE)).unwrap(), typo);
}

#[test]
fn a_default_holds_for_a_name_that_is_there_twice_and_clearing_one_adds_no_entry() {
    let project = Project::new(&[("packs/a/main.rhai", MAIN)]);
    let mut live = project.live();
    project.write(FILE, r#"{ "values": [{ "name": "a.turns", "default": 1 }, { "name": "a.turns", "default": 2 }] }"#);
    let profile = edit(&mut live, json!({ "defaults": { "a.turns": 50, "a.speed": null } })).unwrap();
    assert_eq!(profile["values"], json!([{ "name": "a.turns", "default": 50 }, { "name": "a.turns", "default": 50 }]));
}

#[test]
fn values_are_set_all_or_none_even_if_a_setter_throws() {
    let project = Project::new(&[("packs/a/main.rhai", MAIN)]);
    let mut live = project.live();
    let mut set = |turns: Value| {
        let values = json!({ "a.speed": 3, "a.turns": turns, "gold": 41, "store/a/new": 7 });
        let refusal = live.ask(json!({ "op": "set_values", "values": values })).err().map(|error| error.to_string());
        let now = live.ask(json!({ "op": "values", "names": ["a.speed", "a.turns", "gold", "store/a/new"] })).unwrap();
        (refusal, Value::from_iter(now["values"].as_array().unwrap().iter().map(|it| it["value"].clone())))
    };
    for (turns, why) in [(json!("x"), "has the type int"), (json!(-1), "too few")] {
        let (refusal, now) = set(turns);
        assert_says(&refusal.unwrap(), &["nothing was set", why]);
        assert_eq!(now, json!([1.5, 1, 0, null]));
    }
    assert_eq!(set(json!(2)), (None, json!([3.0, 2, 41, 7])));
}

#[test]
fn a_vector_is_an_array_in_json_and_stays_a_vector_when_it_is_set() {
    let main = r#"let at = vec2(0.1, 2); expose("at", || at, |given| at = given);"#;
    let project = Project::new(&[("packs/a/main.rhai", main)]);
    let mut live = project.live();
    let mut after_setting = |values: Value| {
        let refusal = live.ask(json!({ "op": "set_values", "values": values })).is_err();
        let now = &live.ask(json!({ "op": "values", "names": ["a.at"] })).unwrap()["values"][0];
        json!([refusal, now["type"], now["value"]])
    };
    assert_eq!(after_setting(json!({ "a.at": [1, 2, 3] })), json!([true, "vec2", [0.1, 2.0]]));
    assert_eq!(after_setting(json!({ "a.at": [3, 0.7] })), json!([false, "vec2", [3.0, 0.7]]));
}
