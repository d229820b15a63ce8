//! A reload's migrations, while the world is being played.

use std::time::Duration;

use rekindle::Kernel;

use crate::rig::{Project, Rig, assert_holds};

const PLAY: &str = r#"on("pack.init", || store::set("n", 0));
    on("tick", || store::update("n", 0, |n| n + 1));
    on("t:add", || store::update("n", 0, |n| n + 1));
    on("t:show", || say(`${store::get("n")} ${store::get("runs")}`));"#;

const STEP: &str = "let runs = 0; migrate(2, |data| { runs += 1; work(); #{ n: data.n + 1000000, runs: runs } });";

/// A world in which `STEP` is staged, and out of date. `work` takes `time`.
fn staged(project: &Project, time: Duration) -> Rig {
    let mut rig = Rig::new(Kernel::builder(project.0.path()).pure("work", move || std::thread::sleep(time)));
    rig.kernel.open_world(&mut rig.said, "w").unwrap();
    project.write("packs/a/main.rhai", format!("{PLAY}{STEP}"));
    let _observer = rig.kernel.observe("wait");
    rig.sync();
    rig.emit("t:add");
    rig
}

#[test]
fn the_run_that_counts_has_fresh_variables_and_the_latest_store() {
    let project = Project::new(&[("a", "", PLAY)]);
    let mut rig = staged(&project, Duration::ZERO);
    assert_holds(&rig.sync(), &["reloaded: a"]);
    assert_eq!(rig.emit("t:show"), ["1000001 1"]);
}

#[test]
fn time_stands_still_for_a_slow_migration_and_no_write_is_lost_however_busy_the_host_is() {
    for host_writes in [false, true] {
        let project = Project::new(&[("a", "", PLAY)]);
        let mut rig = staged(&project, Duration::from_millis(30));
        let (mut n, mut log) = (1, String::new());
        rig.until(|rig| {
            if host_writes {
                rig.emit("t:add");
                n += 1;
            }
            log += &rig.log();
            if !log.contains("reloaded: a") {
                rig.pass(0.1);
                log += &rig.log();
                // Only the update that swaps has a tick.
                n += i32::from(log.contains("reloaded: a"));
            }
            log.contains("reloaded: a")
        });
        assert_eq!(rig.emit("t:show"), [format!("{} 1", 1_000_000 + n)]);
    }
}

#[test]
fn a_run_for_another_world_leaves_no_trace() {
    let project = Project::new(&[("a", "", PLAY)]);
    drop(project.start_in("other"));
    let mut rig = staged(&project, Duration::ZERO);
    rig.kernel.open_world(&mut rig.said, "other").unwrap();
    rig.sync();
    assert_eq!(rig.emit("t:show"), ["1000000 1"]);
}
