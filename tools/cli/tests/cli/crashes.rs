use std::time::Duration;

use crate::rig::Project;

/// Each tick saves a count, beside an array that is full of it.
const WRITER: &str = r#"
on("world.ready", || {
    let count = store::get("count", 0);
    print(`opened ${count} ${store::get("filling", [0]).all(|item| item == count)}`);
});
on("tick", || {
    let count = store::update("count", 0, |count| count + 1);
    let filling = [];
    filling.pad(2000, count);
    store::set("filling", filling);
    store::save();
    print(`saved ${count}`);
});"#;

#[test]
fn a_writer_that_is_killed_at_200_random_moments_loses_nothing_that_was_acknowledged() {
    let (project, mut dice, mut acknowledged) =
        (Project::new(&[("packs/a/main.rhai", WRITER)]), fastrand::Rng::with_seed(3), 0);
    let number = |line: &str| line.split(' ').nth(2).unwrap().parse::<u64>().unwrap();
    for _ in 0..=200 {
        let mut writer = project.spawn("run --world w --ticks 1000000");
        let opening = writer.until("opened");
        let opened = opening.lines().last().unwrap();
        assert!(
            opened.ends_with("true") && number(opened) >= acknowledged && !opening.contains("damaged"),
            "{acknowledged}: {opening}"
        );
        acknowledged = number(writer.until("saved").lines().last().unwrap());
        // The moment is what is being varied, and nothing is being waited for.
        std::thread::sleep(Duration::from_micros(dice.u64(..12_000)));
        writer.child.kill().unwrap();
        acknowledged = writer.end().1.last().map_or(acknowledged, |line| number(line));
    }
    assert!(acknowledged > 200);
}

#[cfg(unix)]
#[test]
fn ctrl_c_and_sigterm_save_the_world() {
    let project =
        Project::new(&[("packs/a/main.rhai", r#"on("world.left", || store::update("left", 0, |times| times + 1));"#)]);
    for ((command, signal), times) in [("dev", "-INT"), ("dev", "-TERM"), ("run", "-TERM")].into_iter().zip(1..) {
        let running = project.start(&format!("{command} --world w"));
        let kill = format!("kill {signal} {}", running.child.id());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(running.end().0, Some(0));
        assert!(project.read("saves/w/a.ron").contains(&format!("\"left\": {times}")));
    }
}
