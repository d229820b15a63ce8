//! Runs the cases in `tests/scripts/`.
//!
//! `=== name` starts a case, and its script follows. `--- prints` has to be all that it printed. The lines of
//! `--- fails` have to occur, in order, in the error that ended it. Without that section there must be none.

use crate::rig::Rig;

fn run(cases: &str, new_rig: fn() -> Rig) {
    let mut wrong = Vec::new();
    for case in format!("\n{cases}").replace('\r', "").split("\n=== ").skip(1) {
        let (name, case) = case.split_once('\n').unwrap();
        let (case, fails) = case.split_once("\n--- fails\n").unwrap_or((case, ""));
        let (script, prints) = case.split_once("\n--- prints\n").unwrap_or((case, ""));
        assert!(!prints.is_empty() || !fails.is_empty(), "`{name}` expects nothing");
        let rig = new_rig();
        let error = rig.run(script).err().map(|problem| problem.to_string()).unwrap_or_default();
        let printed = rig.printed.take().join("\n");
        let in_order =
            fails.trim().lines().try_fold(&*error, |rest, wanted| Some(rest.split_once(wanted)?.1)).is_some();
        if printed != prints.trim() || !in_order || error.is_empty() != fails.is_empty() {
            wrong.push(format!("=== {name}\n--- prints\n{printed}\n--- fails\n{error}"));
        }
    }
    assert!(wrong.is_empty(), "these did something else:\n{}", wrong.join("\n"));
}

macro_rules! topics {
    ($($topic:ident),*) => {$(
        #[test]
        fn $topic() {
            let cases = include_str!(concat!("../scripts/", stringify!($topic), ".txt"));
            run(cases, Rig::plain);
            run(cases, Rig::debugged);
        }
    )*};
}

topics!(callbacks, collections, json, language, numbers, strings, vectors);
