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
fn ctrl_c_sigterm_and_a_closed_terminal_save_the_world() {
    let project =
        Project::new(&[("packs/a/main.rhai", r#"on("world.left", || store::update("left", 0, |times| times + 1));"#)]);
    let ways = [("dev", "-INT"), ("dev", "-TERM"), ("run", "-TERM"), ("run", "-HUP")];
    for ((command, signal), times) in ways.into_iter().zip(1..) {
        let running = project.start(&format!("{command} --world w"));
        send_signal(signal, running.child.id());
        assert_eq!(running.end().0, Some(0));
        assert!(project.read("saves/w/a.ron").contains(&format!("\"left\": {times}")));
    }
}

#[cfg(unix)]
fn send_signal(signal: &str, process: u32) {
    let kill = format!("kill {signal} {process}");
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

#[cfg(unix)]
#[test]
fn under_nohup_the_game_outlives_its_terminal() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::{Command, Stdio};

    let main = r#"action("later", "", || { after(0.2, || print("still here")); });"#;
    let project = Project::new(&[("packs/a/main.rhai", main)]);
    let mut nohup = Command::new("nohup");
    nohup.args([crate::rig::BINARY, "run"]).current_dir(project.path("")).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut game = nohup.spawn().unwrap();
    let mut lines = BufReader::new(game.stdout.take().unwrap()).lines().map_while(Result::ok);
    assert!(lines.any(|line| line.starts_with("ready:")));
    send_signal("-HUP", game.id());
    writeln!(game.stdin.as_ref().unwrap(), "later").unwrap();
    assert!(lines.any(|line| line.contains("still here")));
    send_signal("-TERM", game.id());
    assert_eq!(game.wait().unwrap().code(), Some(0));
}

#[test]
fn a_new_saved_world_gets_a_fresh_seed_unless_one_is_given() {
    let project = Project::new(&[(
        "packs/a/main.rhai",
        r#"on("world.ready", || print(`rolled ${random::int(1, 1000000000)}`));"#,
    )]);
    let roll = |command: &str| {
        let said = project.run(command, 0);
        said.split("rolled ").nth(1).unwrap().lines().next().unwrap().to_owned()
    };
    let (of_0, of_7) = (roll("run --ticks 0"), roll("run --ticks 0 --seed 7"));
    assert_ne!(of_0, of_7);
    assert_eq!(roll("run --ticks 0 --world zero --seed 0"), of_0);
    assert_eq!(roll("run --ticks 0 --world seven --seed 7"), of_7);
    assert_ne!(roll("run --ticks 0 --world seven --seed 7"), of_7);
    assert_ne!(roll("run --ticks 0 --world a"), roll("run --ticks 0 --world b"));
    assert!(project.run("run --ticks 0 --world seven --seed 8", 0).contains("goes on with its own seed, 7"));
    for (option, expected) in [("", of_0), (" --seed 7", of_7)] {
        let test = format!(r#"test("x", |t| t.eq(random::int(1, 1000000000), {expected}));"#);
        project.write("packs/a/tests/s.rhai", &test);
        project.run(&format!("test{option}"), 0);
    }
}
