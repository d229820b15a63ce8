use std::time::Duration;

use rekindle::{Budgets, Data, Error, Function, Kernel, Opaque, SavedWorld};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::rig::{Item, Project, Rig, Said, assert_holds, with};

#[derive(Serialize, Deserialize, JsonSchema, Debug, PartialEq)]
struct Offer {
    gold: i64,
}

#[test]
fn a_kernel_moves_to_another_thread_and_never_meets_a_second_one() {
    let main = r#"let n = 0; on("a:x", || { n += 1; say(n); });"#;
    let (mut one, mut other) = (with(main, |it| it), with(main, |it| it));
    one.emit("a:x");
    assert_eq!(std::thread::spawn(move || one.emit("a:x")).join().unwrap(), ["2"]);
    assert_eq!(other.emit("a:x"), ["1"]);
}

#[test]
fn content_is_read_typed_and_its_handlers_answer() {
    let mut rig = with(r#"define("item", #{ id: "x", name: "X", on_use: |ev| #{ gold: ev.gold + 1 } });"#, |it| it);
    let item = rig.kernel.get::<Item>("a:x").unwrap();
    assert_eq!((item.name.as_str(), item.price), ("X", 0));
    let answer = rig.kernel.call::<Item, Offer>(&mut rig.said, "a:x", "on_use", Offer { gold: 1 });
    assert_eq!(answer.unwrap(), Some(Offer { gold: 2 }));
    let misfit = rig.kernel.call::<Item, i64>(&mut rig.said, "a:x", "on_use", Offer { gold: 1 });
    assert!(matches!(misfit, Err(Error::Script(problem)) if problem.message.contains("does not fit")));
    assert!(matches!(rig.kernel.get::<Item>("a:y"), Err(Error::Unknown(why)) if why.contains("a:x")));
}

#[test]
fn ask_gives_the_answers_that_fit_and_the_host_hears_pack_events() {
    let main = r#"on("offer", |ev| ev.gold * 2); on("offer", || ()); on("offer", || "no"); on("offer", || emit("a:sold", #{ gold: 9 }));"#;
    let mut rig = with(main, |it| {
        it.event::<Offer>("offer").on("a:sold", |said, _, offer: Offer| said.push(format!("{offer:?}")))
    });
    assert_eq!(rig.kernel.ask::<_, i64>(&mut rig.said, &Offer { gold: 2 }).unwrap(), [4]);
    assert_eq!(rig.said, ["Offer { gold: 9 }"]);
    assert_holds(&rig.log(), &["does not fit"]);
}

#[test]
fn opaque_values_and_serde_values_cross_both_ways() {
    #[derive(Clone, Debug, PartialEq)]
    struct Point(i64);
    let main = r#"const P = point(2) + point(3); on("a:x", || say(`${P.x} ${P == point(5)} ${raise(#{ gold: 1 }).gold} ${type_of(P)}`));"#;
    let mut rig = with(main, |it| {
        it.opaque::<Point>()
            .getter("x", |point: &Point| point.0)
            .pure("point", |x: i64| Opaque(Point(x)))
            .pure("+", |one: Opaque<Point>, other: Opaque<Point>| Opaque(Point(one.0.0 + other.0.0)))
            .pure("raise", |Data(offer): Data<Offer>| Data(Offer { gold: offer.gold + 1 }))
    });
    assert_eq!(rig.emit("a:x"), ["5 true 2 Point"]);
}

#[test]
fn a_function_that_needs_a_condition_gives_its_remedy() {
    let mut rig = with(r#"on("a:x", || say(peek()));"#, |it| {
        it.condition("lit", "light a lamp", |said| !said.is_empty())
            .function(Function::new("peek").needs("lit"), |_: &mut Said| 1)
    });
    assert!(rig.emit("a:x").is_empty());
    assert_holds(&rig.log(), &["needs the condition `lit`", "light a lamp"]);
    rig.said.push("lamp".into());
    assert_eq!(rig.emit("a:x"), ["lamp", "1"]);
}

#[test]
fn a_wrong_declaration_is_an_error_of_build() {
    let builders = [
        Kernel::<()>::in_memory().kind::<Item>("item", &[]).kind::<Offer>("item", &[]),
        Kernel::in_memory().function("spawn", |(): &mut ()| 1),
        Kernel::in_memory().function(Function::new("f").needs("nothing"), |(): &mut ()| 1),
        Kernel::in_memory().event::<Offer>("tick"),
        Kernel::in_memory().event::<Offer>("task.lost"),
        Kernel::in_memory().event::<Offer>("content.changed"),
        Kernel::in_memory().host("game", "one"),
        Kernel::in_memory().kind::<Item>("item", &["price"]),
        Kernel::in_memory().pure("f", |_: &str| 1).pure("f", |_: &str| 2),
        Kernel::in_memory().function(Function::new("f").params(["a", "b"]), |(): &mut (), a: i64| a),
    ];
    for (index, builder) in builders.into_iter().enumerate() {
        assert!(matches!(builder.build(), Err(Error::Declaration(_))), "builder {index}");
    }
    assert!(Kernel::in_memory().function("cancel", |(): &mut (), job: i64| job).build().is_ok());
    assert!(matches!(Kernel::<()>::builder("no such folder").build(), Err(Error::NoProject(_))));
}

#[test]
fn packs_come_from_several_roots_and_can_be_disabled() {
    let (project, mods) =
        (Project::new(&[("a", "", ""), ("off", "", "")]), Project::new(&[("b", r#"depends: { "a": "*" }"#, "")]));
    let rig = Rig::new(Kernel::builder(project.0.path()).pack_root(mods.path("packs")).disable(["off"]));
    assert_eq!(Vec::from_iter(rig.kernel.status().packs.into_iter().map(|pack| pack.id)), ["a", "b"]);
}

#[test]
fn the_seed_decides_the_dice() {
    let roll = |seed| {
        with(r#"on("a:x", || say([random::int(1, 1000000), random::float()]));"#, |it| it.seed(seed)).emit("a:x")
    };
    assert_eq!(roll(1), roll(1));
    assert_ne!(roll(1), roll(2));
}

#[test]
fn what_is_made_in_a_world_ends_with_it() {
    let main = r#"every(1, || say("declared")); on("world.ready", || { every(1, || say("made")); on("a:x", || say("heard")); });
        on("world.left", || announce("bye"));"#;
    let mut rig = with(main, |it| it);
    rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap();
    assert_eq!([rig.pass(1.0), rig.emit("a:x")].concat(), ["declared", "made", "heard"]);
    rig.kernel.close_world(&mut rig.said).unwrap();
    assert_eq!([rig.pass(1.0), rig.emit("a:x")].concat(), ["declared"]);
    assert_eq!(rig.kernel.take_announcements(), ["bye"]);
}

#[test]
fn a_key_performs_its_action_and_a_claim_yields() {
    let main = r#"action("hi", "", |words| say(words)); bind("F5", "hi \"a b\" c"); claim("F5", "hi no"); claim("w", "hi no");"#;
    let mut rig = with(main, |it| it.keys([("W", "walk")]));
    assert_holds(&rig.log(), &["the claim on F5", "the host's \"walk\""]);
    assert_eq!(["f5", "W", "no such key"].map(|key| rig.kernel.press(&mut rig.said, key)), [true, false, false]);
    assert_eq!(rig.said, [r#"["a b", "c"]"#]);
    assert_holds(&with(r#"bind("Esc", "hi");"#, |it| it).log(), &["Escape cannot be bound"]);
}

#[test]
fn budgets_can_be_changed_and_the_status_shows_who_used_the_time() {
    let mut budgets = Budgets::default();
    (budgets.call_time, budgets.failures) = (Duration::from_millis(20), 1);
    let mut rig = with("on(\"a:x\", || 1);\non(\"a:x\", || { loop {} });", |it| it.budgets(budgets));
    rig.emit("a:x");
    assert_holds(&rig.log(), &["budget of 20ms"]);
    let busiest = rig.kernel.status().busiest.remove(0);
    assert_eq!((busiest.place.unwrap().line, busiest.calls, busiest.off), (2, 1, true));
}
