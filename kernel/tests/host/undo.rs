//! What is put back: by `atomically`, after a failed `pack.init`, and by a host.

use rekindle::{Budgets, Builder, Error, Function, Kernel, SavedWorld};

use crate::failures::impatient;
use crate::rig::{Project, Rig, Said, assert_holds, with};

/// What has been said is the host's state, and so is put back.
fn with_state(builder: Builder<Said>) -> Builder<Said> {
    builder.snapshot_state(Said::clone, |said, then| said.clone_from(then))
}

fn with_pay(builder: Builder<Said>) -> Builder<Said> {
    builder.function(Function::new("pay").writes(), |said: &mut Said| said.push("paid".into()))
}

fn in_a_world(main: &str, declare: impl FnOnce(Builder<Said>) -> Builder<Said>) -> Rig {
    let mut rig = with(main, declare);
    rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap();
    rig
}

const DOES_EVERYTHING: &str = r#"let n = 0; let ticker = every(1, || say("ticker"));
    fn nap() { task::wait(1); say("task"); }
    let everything = || {
        n += 1; store::set("k", 1); pay(); announce("news"); emit("a:heard"); schedule(1, "a:heard");
        after(1, || say("timer")); on("t:show", || say("subscribed")); ticker.cancel(); task::start("t", nap);
    };
    on("a:heard", || say("heard"));
    on("t:show", || say(`${n} ${store::get("k")}`));"#;

#[test]
fn what_throws_or_is_stopped_inside_atomically_is_undone() {
    for (end, error) in [("throw \"no deal\";", "no deal"), ("loop {}", "budget")] {
        let main = format!(r#"{DOES_EVERYTHING} on("t:go", || atomically(|| {{ everything.call(); {end} }}));"#);
        let mut rig = in_a_world(&main, |it| impatient(with_pay(with_state(it))));
        assert_eq!([rig.emit("t:go"), rig.emit("t:show"), rig.pass(1.0)].concat(), ["0 ", "ticker"]);
        assert!(rig.kernel.take_announcements().is_empty());
        assert_holds(&rig.log(), &[error]);
    }
}

#[test]
fn what_succeeds_inside_atomically_stays_and_gives_its_result() {
    let main = format!(r#"{DOES_EVERYTHING} on("t:go", || say(atomically(|| {{ everything.call(); 7 }})));"#);
    let mut rig = in_a_world(&main, |it| with_pay(with_state(it)));
    assert_eq!([rig.emit("t:go"), rig.emit("t:show")].concat(), ["paid", "7", "heard", "1 1", "subscribed"]);
    assert_eq!(rig.pass(1.0), ["timer", "heard", "task"]);
    assert_eq!(rig.kernel.take_announcements(), ["news"]);
}

#[test]
fn atomically_nests_and_puts_back_the_dice_and_the_callers_own_variables() {
    let main = r#"on("t:go", || {
        let log = []; let first = 0;
        atomically(|| { log.push("outer"); try { atomically(|| { log.push("inner"); throw 1; }); } catch {} });
        try { atomically(|| { atomically(|| log.push("kept only with its outer one")); throw random::float(); }); }
        catch (rolled) { first = rolled; }
        say(`${log} ${first == random::float()}`);
    });"#;
    assert_eq!(in_a_world(main, |it| it).emit("t:go"), [r#"["outer"] true"#]);
}

#[test]
fn atomically_refuses_what_it_could_not_undo() {
    for (inside, error) in [("pay()", "snapshot_state"), ("store::save()", "atomically"), ("task::wait(1)", "wait")] {
        let main = format!(
            r#"fn quest() {{ atomically(|| {{ store::set("k", 1); {inside}; }}); }}
            on("t:go", || task::start("t", quest)); on("t:show", || say(store::keys()));"#
        );
        let mut rig = in_a_world(&main, with_pay);
        assert_eq!([rig.emit("t:go"), rig.emit("t:show")].concat(), ["[]"]);
        assert_holds(&rig.log(), &[error]);
    }
}

fn failing_init(end: &str) -> String {
    format!(r#"{DOES_EVERYTHING} on("pack.init", || {{ everything.call(); {end} }});"#)
}

#[test]
fn a_pack_whose_init_fails_leaves_nothing_and_sits_out_until_it_is_mended() {
    let dependant = ("b", r#"depends: { "a": "*" }"#, r#"on("tick", || say("b"));"#);
    let project = Project::new(&[("a", "", &failing_init("throw \"no map\";")), dependant]);
    let mut rig = Rig::new(with_pay(with_state(Kernel::builder(project.0.path()))));
    for _ in 0..2 {
        rig.kernel.open_world(&mut rig.said, "w").unwrap();
        assert_eq!([rig.pass(1.0), rig.emit("t:show"), rig.kernel.take_announcements()].concat(), [""; 0]);
        assert_holds(&rig.log(), &["no map", "`b` sits out"]);
        assert!(rig.kernel.status().problems.iter().any(|it| it.message.contains("`pack.init` of `a` failed")));
    }
    project.write("packs/a/main.rhai", failing_init(""));
    rig.sync();
    assert_eq!(rig.pass(0.1), ["paid", "heard", "b"]);
    assert!(rig.kernel.status().problems.is_empty());
}

#[test]
fn a_host_that_cannot_be_put_back_is_paid_once_for_each_edition_of_a_failing_init() {
    let project = Project::new(&[("a", "", &failing_init("throw 1;"))]);
    let open = || {
        let mut rig = Rig::new(with_pay(Kernel::builder(project.0.path())));
        rig.kernel.open_world(&mut rig.said, "w").unwrap();
        rig.kernel.close_world(&mut rig.said).unwrap();
        std::mem::take(&mut rig.said)
    };
    assert_eq!([open(), open()].concat(), ["paid"]);
    assert_holds(&project.read("saves/w/a.ron"), &["format: 3"]);
    project.write("packs/a/main.rhai", failing_init(""));
    assert_eq!([open(), open()].concat(), ["paid", "heard"]);
    assert_holds(&project.read("saves/w/a.ron"), &["format: 2"]);
}

const COUNTER: &str = r#"fn nap() { task::wait(5); say("woke"); }
    on("t:add", || { store::set(`k${store::keys().len()}`, 1); task::start("t", nap); schedule(5, "a:due"); });
    on("a:due", || say("due")); on("t:show", || say(`${store::keys()} ${time::now()}`));"#;

#[test]
fn the_commit_after_a_restore_saves_what_was_restored() {
    let project = Project::new(&[("a", "", COUNTER)]);
    let mut rig = project.start_in("w");
    let empty = rig.kernel.snapshot(&rig.said);
    rig.emit("t:add");
    let one = rig.kernel.snapshot(&rig.said);
    rig.emit("t:add");
    rig.pass(9.0);
    rig.kernel.save(&mut rig.said).unwrap();
    for snapshot in [&empty, &one] {
        rig.kernel.restore(&mut rig.said, snapshot).unwrap();
        rig.kernel.save(&mut rig.said).unwrap();
    }
    drop(rig);
    let mut rig = project.start_in("w");
    assert_eq!([rig.emit("t:show"), rig.pass(9.0)].concat(), [r#"["k0"] 0.0"#, "due", "woke"]);
}

#[test]
fn a_snapshot_of_another_kernel_or_another_opening_is_refused() {
    let (mut rig, mut other) = (in_a_world(COUNTER, |it| it), in_a_world(COUNTER, |it| it));
    let snapshot = rig.kernel.snapshot(&rig.said);
    other.kernel.snapshot(&other.said);
    assert!(matches!(other.kernel.restore(&mut other.said, &snapshot), Err(Error::ForeignSnapshot)));
    rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap();
    rig.emit("t:add");
    assert!(matches!(rig.kernel.restore(&mut rig.said, &snapshot), Err(Error::ForeignSnapshot)));
    assert_eq!(rig.emit("t:show"), [r#"["k0"] 0.0"#]);
}

#[test]
fn a_checksum_sees_each_part_of_the_game() {
    let parts = ["n += 1", "inner.call()", "store::set(\"k\", 1)", "random::float()", "timer.cancel()", "say(1)"];
    let parts = parts.iter().chain(&["after(1, || 1)", "schedule(1, \"a:x\")", "task::start(\"t\", nap)", "throw 1"]);
    for part in parts {
        let main = format!(
            r#"fn nap() {{ task::wait(1); }} fn make() {{ let own = 0; || own += 1 }}
            let n = 0; let inner = make(); let timer = every(1, || 1); on("t:go", || {{ {part}; }});"#
        );
        let mut rig = in_a_world(&main, |it| it.saved_state(Said::clone, |said, it| *said = it.unwrap_or_default()));
        let before = rig.kernel.snapshot(&rig.said);
        rig.kernel.packs().emit_named(&mut rig.said, "t:go", ()).unwrap();
        assert_ne!(rig.kernel.snapshot(&rig.said).checksum(), before.checksum(), "{part}");
        rig.kernel.restore(&mut rig.said, &before).unwrap();
        assert_eq!(rig.kernel.snapshot(&rig.said).checksum(), before.checksum(), "{part}");
    }
}

#[test]
fn a_player_who_joins_late_stays_in_step() {
    let main = r#"on("tick", |ev| say(`count ${ev.count}`)); every(0.7, || say("count on"));
        let once = every(1, || say("cancelled")); on("t:cancel", || once.cancel());
        on("tick", || { say("failing"); throw 1; });"#;
    let (mut first, mut late) = (in_a_world(main, Builder::deterministic), with(main, Builder::deterministic));
    first.emit("t:cancel");
    (0..20).for_each(|_| drop(first.pass(0.3)));
    late.pass(1.9);
    let world = first.kernel.export_world(&mut first.said).unwrap();
    late.kernel.restore_world(&mut late.said, world).unwrap();
    let [first, late] = [first, late].map(|mut rig| (rig.pass(1.0), rig.kernel.snapshot(&rig.said).checksum()));
    assert_eq!(first, late);
    assert!(!first.0.is_empty() && first.0.iter().all(|line| line.starts_with("count")), "{first:?}");
}

#[test]
fn the_fingerprint_covers_the_budgets() {
    let mut budgets = Budgets::default();
    budgets.failures += 1;
    assert_ne!(with("", |it| it).kernel.fingerprint(), with("", |it| it.budgets(budgets)).kernel.fingerprint());
}

#[test]
fn a_dropped_kernel_saves_its_world_or_says_that_it_could_not() {
    let project = Project::new(&[("a", "", COUNTER)]);
    project.start_in("w").emit("t:add");
    assert_eq!(project.start_in("w").emit("t:show"), [r#"["k0"] 0.0"#]);

    let (sender, notices) = std::sync::mpsc::channel();
    let builder = Kernel::<()>::builder(project.0.path()).saved_state(|()| 1, |(), _| ());
    let mut kernel = builder.on_notice(move |notice| drop(sender.send(notice.to_string()))).build().unwrap();
    kernel.open_world(&mut (), "other").unwrap();
    drop(kernel);
    assert_holds(&String::from_iter(notices), &["dropped with its world open", "close_world"]);
}

#[test]
fn saving_fails_once_a_world_in_memory_has_taken_the_place_of_one_on_the_disk() {
    let project = Project::new(&[("a", "", COUNTER)]);
    let mut rig = project.start_in("w");
    let exported = rig.kernel.export_world(&mut rig.said).unwrap();
    rig.kernel.restore_world(&mut rig.said, exported).unwrap();
    assert_holds(&rig.kernel.save(&mut rig.said).unwrap_err().to_string(), &["restore_world"]);
}
