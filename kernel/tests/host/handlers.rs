//! Definitions' handlers, as the host keeps them and calls them for many entities.

use rekindle::{Error, HandlerRef};
use serde::Serialize;

use crate::rig::{Item, Rig, Said, assert_holds, with};
use crate::task_edits::edit;

#[derive(Serialize)]
struct Use {
    n: i64,
}

fn item(handler: &str) -> String {
    format!(r#"define("item", #{{ id: "rod", name: "Rod", on_use: {handler} }});"#)
}

fn use_each(rig: &mut Rig, count: i64) -> Vec<Result<Option<i64>, Error>> {
    let handler = rig.kernel.packs().handler::<Item>("a:rod", "on_use").unwrap().unwrap();
    handler.call_each(&mut rig.said, 0..count, |_, n| Use { n })
}

#[test]
fn a_kept_handler_follows_reloads() {
    let (mut rig, kept) = (with(&item("|| 1"), |it| it), HandlerRef::<Item>::new("a:rod", "on_use"));
    let call = |rig: &mut Rig| match kept.get(rig.kernel.packs())? {
        Some(handler) => handler.call::<i64>(&mut rig.said, ()),
        None => Ok(None),
    };
    assert_eq!([call(&mut rig).unwrap(), call(&mut rig).unwrap()], [Some(1); 2]);
    edit(&mut rig, &item("|| 2"));
    assert_eq!(call(&mut rig).unwrap(), Some(2));
    edit(&mut rig, r#"define("item", #{ id: "rod", name: "Rod" });"#);
    assert_eq!(call(&mut rig).unwrap(), None);
    edit(&mut rig, "");
    assert_holds(&call(&mut rig).unwrap_err().to_string(), &["a:rod"]);
    edit(&mut rig, &item("|| 3"));
    assert_eq!(call(&mut rig).unwrap(), Some(3));
}

#[test]
fn one_entity_that_fails_does_not_stop_the_rest() {
    let mut rig = with(&item("|ev| 6 / (ev.n - 1)"), |it| it);
    assert!(matches!(use_each(&mut rig, 4)[..], [Ok(Some(-6)), Err(Error::Script(_)), Ok(Some(6)), Ok(Some(3))]));
    assert_holds(&rig.log(), &["main.rhai:1"]);
}

#[test]
fn each_call_sees_what_the_one_before_has_set_off() {
    let main = item(r#"|ev| { emit("a:used", ev); ev.n }"#) + r#"on("a:used", |ev| { say(ev.n); say(ev.n); });"#;
    let mut rig = with(&main, |it| it);
    let handler = rig.kernel.packs().handler::<Item>("a:rod", "on_use").unwrap().unwrap();
    let results = handler.call_each(&mut rig.said, 0..3, |said: &mut Said, _| Use { n: said.len() as i64 });
    assert!(matches!(results[..], [Ok(Some(0)), Ok(Some(2)), Ok(Some(4))]), "{results:?}");
}

#[test]
fn a_payload_that_a_script_keeps_or_changes_is_its_own() {
    let handler = "|ev| { if ev.n % 2 == 0 { kept.push(ev); } else { ev.extra = 1; ev.n = -1; } say(kept); ev.len() }";
    let mut rig = with(&format!("let kept = []; {}", item(handler)), |it| it);
    assert!(matches!(use_each(&mut rig, 4)[..], [Ok(Some(1)), Ok(Some(2)), Ok(Some(1)), Ok(Some(2))]));
    assert_eq!(rig.said[3], r#"[#{"n": 0}, #{"n": 2}]"#);
}

#[test]
fn payloads_of_other_forms_take_turns() {
    #[derive(Serialize)]
    struct Wide {
        n: i64,
        #[serde(skip_serializing_if = "Option::is_none")]
        who: Option<&'static str>,
    }
    #[derive(Serialize)]
    struct Other {
        m: [i64; 1],
    }
    let mut rig = with(&item("|ev| say(ev)"), |it| it);
    let (handler, said) = (rig.kernel.packs().handler::<Item>("a:rod", "on_use").unwrap().unwrap(), &mut rig.said);
    handler.call_each::<_, _, ()>(said, [Some("x"), Some("y"), None, Some("z")], |_, who| Wide { n: 1, who });
    handler.call::<()>(said, Use { n: 2 }).unwrap();
    handler.call::<()>(said, Other { m: [3] }).unwrap();
    handler.call::<()>(said, ()).unwrap();
    handler.call::<()>(said, 4).unwrap();
    let expected = r#"#{n: 1, who: x} #{n: 1, who: y} #{n: 1} #{n: 1, who: z} #{n: 2} #{m: [3]} #{} 4"#;
    assert_eq!(said.join(" ").replace('"', ""), expected);
}

#[test]
fn a_handler_that_has_long_been_quick_is_still_held_to_its_budget() {
    let mut budgets = rekindle::Budgets::default();
    budgets.call_time = std::time::Duration::from_millis(20);
    let mut rig = with(&item("|ev| if ev.n == 100 { loop {} } else { ev.n }"), |it| it.budgets(budgets));
    let results = use_each(&mut rig, 102);
    assert_holds(&results[100].as_ref().unwrap_err().to_string(), &["more than its budget"]);
    assert!(matches!(results[99], Ok(Some(99))) && results[101].is_err());
    assert_eq!(rig.kernel.status().busiest[0].calls, 101);
}
