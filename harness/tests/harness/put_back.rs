//! A live test run leaves the game as it stood.

use std::time::Duration;

use rekindle::Kernel;

use crate::rig::{Game, Project, assert_says, harness};

const PACK: &str = r#"let kills = 0;
    on("a:kill", || { kills += 1; pay(10); store::set("dead", true); schedule(1, "a:revive"); });
    on("a:revive", || store::set("dead", false));
    on("a:show", || announce(`${kills} ${gold()} ${store::get("dead")}`));"#;

const SUITE: &str = r#"
    test("first", |t| { emit("a:kill"); t.eq(gold(), 10); });
    test("second", |t| { t.eq(gold(), 0); emit("a:kill"); t.eventually(5, || store::get("dead") == false); });"#;

fn project() -> Project {
    Project::new(&[("packs/a/main.rhai", PACK), ("packs/a/tests/s.rhai", SUITE)])
}

fn open(project: &Project) -> (Kernel<Game>, Game) {
    let builder = project.builder().saved_state(|game| game.gold, |game, gold| game.gold = gold.unwrap_or_default());
    let (mut kernel, mut game) = (harness().debug().attach(builder).build().unwrap(), Game::default());
    kernel.open_world(&mut game, "w").unwrap();
    (kernel, game)
}

fn shown((kernel, game): &mut (Kernel<Game>, Game)) -> String {
    kernel.take_announcements();
    kernel.packs().emit_named(game, "a:show", ()).unwrap();
    kernel.take_announcements().concat()
}

#[test]
fn each_test_starts_from_the_game_as_it_stood_and_the_run_ends_there() {
    let project = project();
    let mut live = open(&project);
    live.0.perform(&mut live.1, "test").unwrap();
    assert_eq!(shown(&mut live), "1 10 true", "the second test is waiting");
    (0..30).for_each(|_| live.0.update(&mut live.1, Duration::from_millis(100)));
    assert_eq!(shown(&mut live), "0 0 ");
}

#[test]
fn no_save_holds_anything_of_a_run_that_is_cut_off() {
    let project = project();
    let mut live = open(&project);
    let before = live.0.export_world(&mut live.1).unwrap();
    live.0.perform(&mut live.1, "test").unwrap();
    assert_eq!(live.0.export_world(&mut live.1).unwrap(), before);
    live.0.save(&mut live.1).unwrap();
    assert_eq!(shown(&mut live), "1 10 true", "saving has not disturbed the test");
    live.0.close_world(&mut live.1).unwrap();
    drop(live);
    assert_eq!(shown(&mut open(&project)), "0 0 ");
}

#[test]
fn a_host_without_a_state_is_told_what_cannot_be_put_back() {
    let said = project().live().send("test");
    assert_says(said.lines().next().unwrap(), &["the host has declared no state", "cannot be put back"]);
}
