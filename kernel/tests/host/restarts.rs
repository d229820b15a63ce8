//! Saving and loading changes nothing that a pack can see.

use std::time::Duration;

use fastrand::Rng;
use rekindle::{Builder, Kernel, SavedWorld, Versions};

use crate::commits::crash;
use crate::rig::{Project, Rig, Said, assert_holds, with};

/// A pack that does something random on each tick, with all that a world saves, and says what it sees.
fn wanderer(id: &str) -> String {
    let script = r#"
    on("pack.init", || store::set("born", random::float()));
    on("tick", || {
        let key = `k${random::int(0, 3)}`;
        switch random::int(0, 6) {
            0 => store::set(key, #{ at: time::now(), roll: random::float(), list: store::keys(), letter: '\n' }),
            1 => { store::remove(key); }
            2 => schedule(random::int(0, 4) * 0.25, "ID:due", time::ticks()),
            3 => schedule(random::float(), "ID:due", store::get(key), key),
            4 => { unschedule(key); }
            5 => schedule(1e9 + random::float(), "ID:due", (), key),
            _ => emit("t:met", "ID"),
        }
        say(`ID ${time::ticks()} ${time::now()} ${store::get(key)} ${time_left(key)}`);
    });
    on("ID:due", |payload| say(`ID due ${payload} ${random::pick([1, 2, 3])}`));
    on("t:met", |who| store::update("met", "", |all| all + who));"#;
    script.replace("ID", id)
}

/// All that has been said is the host's state.
fn saving(builder: Builder<Said>) -> Builder<Said> {
    builder.versioned_state(Versions::new(), Said::clone, |said, saved| *said = saved.unwrap_or_default())
}

fn tick(rig: &mut Rig, number: u64) {
    let dt = [Duration::from_millis(250), Duration::from_nanos(16_666_667), Duration::ZERO];
    rig.kernel.update(&mut rig.said, dt[number as usize % 3]);
}

fn export(rig: &mut Rig) -> SavedWorld {
    assert_eq!(rig.log(), "");
    rig.kernel.export_world(&mut rig.said).unwrap()
}

#[test]
fn a_run_with_restarts_and_crashes_at_random_ticks_equals_one_without() {
    const TICKS: u64 = 80;
    for seed in 0..8 {
        let project = Project::new(&[("a", "", &wanderer("a")), ("b", "", &wanderer("b"))]);
        let start = |world: &str, seed| {
            let mut rig = Rig::new(saving(Kernel::builder(project.0.path())).seed(seed).autosave(None));
            rig.kernel.open_world(&mut rig.said, world).unwrap();
            rig
        };
        let mut unbroken = start("unbroken", seed);
        (0..TICKS).for_each(|number| tick(&mut unbroken, number));

        let (mut rig, mut dice) = (start("w", seed), Rng::with_seed(seed));
        let (mut next, mut saved) = (0, 0);
        rig.kernel.save(&mut rig.said).unwrap();
        while next < TICKS {
            tick(&mut rig, next);
            next += 1;
            assert_eq!(rig.log(), "");
            match dice.u8(..16) {
                0 => {
                    rig.kernel.close_world(&mut rig.said).unwrap();
                    (rig, saved) = (start("w", 99), next);
                }
                1 => {
                    crash(&project);
                    drop(rig);
                    std::fs::remove_dir_all(project.path("saves/w")).unwrap();
                    std::fs::rename(project.path("saves/crashed"), project.path("saves/w")).unwrap();
                    (rig, next) = (start("w", 99), saved);
                }
                2..8 => {
                    rig.kernel.save(&mut rig.said).unwrap();
                    saved = next;
                }
                _ => {}
            }
        }
        assert!(unbroken.said.iter().any(|line| line.contains("due")));
        assert_eq!(rig.said, unbroken.said, "seed {seed}");
        assert_eq!(export(&mut rig), export(&mut unbroken), "seed {seed}");
    }
}

#[test]
fn a_deterministic_kernel_that_joins_from_a_save_stays_equal() {
    let timers = r#"every(0.7, || say("beat")); after(3, || say("early")); after(12, || say("late"));"#;
    let start = || with(&(wanderer("a") + timers), |builder| saving(builder).deterministic());
    let (mut first, mut joiner) = (start(), start());
    assert_eq!(first.kernel.fingerprint(), joiner.kernel.fingerprint());
    // The one that joins has played another world before.
    for (rig, ticks) in [(&mut first, 100), (&mut joiner, 151)] {
        rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap();
        (0..ticks).for_each(|number| tick(rig, number));
    }
    joiner.kernel.restore_world(&mut joiner.said, export(&mut first)).unwrap();
    for number in 100..200 {
        tick(&mut first, number);
        tick(&mut joiner, number);
        assert_eq!(export(&mut first), export(&mut joiner), "tick {number}");
    }
    assert_holds(&joiner.said.concat(), &["beat", "early", "late"]);
}

#[test]
fn a_deterministic_kernel_gives_each_world_fresh_variables_and_no_wall_clock() {
    let main =
        r#"let seen = []; on("t:x", || { seen.push(1); say(seen); }); on("t:time", || say(type_of(timestamp())));"#;
    for (is_deterministic, expected) in [(true, "[1]"), (false, "[1, 1]")] {
        let mut rig = with(main, |builder| if is_deterministic { builder.deterministic() } else { builder });
        let said = [(); 2].map(|()| {
            rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap();
            rig.emit("t:x").concat()
        });
        assert_eq!(said, ["[1]", expected]);
        assert_eq!(rig.emit("t:time").is_empty(), is_deterministic);
        assert_eq!(rig.log().contains("`timestamp` is refused"), is_deterministic);
    }
}

#[test]
fn deterministic_budgets_stop_a_loop_and_a_storm_at_the_same_step_on_a_slow_machine() {
    let main = r#"let n = 0; on("t:show", || say(n));
        on("t:loop", || loop { n += 1; if n % 2000 == 0 { stall(); } });
        on("t:storm", || { for i in 0..2000 { n += 1; } stall(); emit("t:storm"); });"#;
    let reached = [Duration::ZERO, Duration::from_millis(1)].map(|stall| {
        let mut budgets = rekindle::Budgets::default();
        budgets.call_time = Duration::from_millis(1);
        let mut rig = with(main, |builder| {
            builder.deterministic().budgets(budgets).pure("stall", move || std::thread::sleep(stall))
        });
        let reached = ["t:loop", "t:show", "t:storm", "t:show"].map(|event| rig.emit(event));
        assert_holds(&rig.log(), &["more than its budget", "the rest of its work waits"]);
        reached
    });
    assert_eq!(reached[0], reached[1]);
}
