//! Scripts' closures in the host's hands.

use std::sync::Arc;

use parking_lot::Mutex;
use rekindle::{Closure, Opaque, Packs, SavedWorld};

use crate::rig::{Rig, Said, assert_holds, with};
use crate::task_edits::edit;

/// `keep(closure)` puts it into the list, and `token()` is a value whose holders can be counted.
fn keeping(main: &str) -> (Rig, Arc<Mutex<Vec<Closure>>>, Arc<()>) {
    let (kept, token) = (Arc::<Mutex<Vec<Closure>>>::default(), Arc::new(()));
    let (list, weak) = (kept.clone(), Arc::downgrade(&token));
    let mut rig = with(main, |builder| {
        builder
            .function("keep", move |_: &mut Said, closure: Closure| list.lock().push(closure))
            .pure("token", move || weak.upgrade().map(Opaque))
            .function("sum", |said: &mut Said, packs: Packs<Said>, of: Closure| {
                (1..=3)
                    .map(|number| Ok(of.call::<_, i64>(said, packs, number)?.unwrap_or(0)))
                    .sum::<Result<i64, rekindle::Error>>()
            })
    });
    rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap();
    (rig, kept, token)
}

#[test]
fn a_host_function_calls_a_closure_at_once() {
    let (mut rig, ..) = keeping(
        r#"on("t:x", || { let calls = 0; say(sum(|n| { calls += 1; if n > 1 { n * 10 } })); say(calls); });
        on("t:fail", || { try { sum(|| { throw "boom" }) } catch (e) { say(e) } });
        on("t:wrong", || sum(|a, b| a));"#,
    );
    assert_eq!((rig.emit("t:x"), rig.log()), (vec!["50".into(), "3".into()], String::new()));
    assert_eq!(rig.emit("t:fail"), ["sum: boom"]);
    rig.emit("t:wrong");
    assert_holds(&rig.log(), &["boom", "main.rhai:2", "takes 2 parameters"]);
}

#[test]
fn a_kept_closure_crosses_threads_and_ends_with_its_pack_which_it_does_not_keep() {
    let main = r#"const HELD = token(); let held = token();
        on("world.ready", || keep(|path| { say(path); emit("a:found"); held; }));
        on("a:found", || say("found"));"#;
    let (mut rig, kept, token) = keeping(main);
    let closure = std::thread::spawn(move || kept.lock().pop().unwrap()).join().unwrap();
    closure.call::<_, ()>(&mut rig.said, rig.kernel.packs(), [1, 2]).unwrap();
    assert_eq!(
        (std::mem::take(&mut rig.said), Arc::strong_count(&token) > 1),
        (vec!["[1, 2]".into(), "found".into()], true)
    );
    edit(&mut rig, "");
    assert_eq!((closure.is_alive(), Arc::strong_count(&token)), (false, 1));
    assert_eq!(closure.call::<_, ()>(&mut rig.said, rig.kernel.packs(), ()).unwrap(), None);
}

#[test]
fn a_kept_closure_never_reaches_another_world() {
    let (mut rig, kept, _) = keeping(r#"on("world.ready", || keep(|| store::set("x", 1)));"#);
    rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap();
    assert_eq!(Vec::from_iter(kept.lock().iter().map(Closure::is_alive)), [false, true]);
}
