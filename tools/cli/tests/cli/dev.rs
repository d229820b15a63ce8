use crate::rig::{Project, assert_says};

#[test]
fn a_save_goes_live_and_reruns_its_tests_and_a_broken_one_leaves_the_old_code() {
    let double = |factor| format!("fn double(x) {{ x * {factor} }}");
    let project = Project::new(&[
        ("packs/a/main.rhai", r#"import "math" as math; on("a:ping", || print("=> " + math::double(5)));"#),
        ("packs/a/math.rhai", &double("2")),
        ("packs/a/tests/math.rhai", r#"import "math" as math; test("doubles", |t| t.eq(math::double(4), 8));"#),
        ("packs/b/main.rhai", ""),
        ("packs/b/tests/other.rhai", r#"test("unrelated", |t| t.eq(1, 1));"#),
    ]);
    let mut dev = project.start("dev");
    project.write("packs/a/math.rhai", &double("3"));
    assert_says(
        &dev.until("tests:"),
        &["reloaded: a in", "FAIL [a/math] doubles: expected 8, got 12", "tests: 0 passed, 1 failed"],
    );
    project.write("packs/a/math.rhai", &double(""));
    assert_says(&dev.until("^"), &["reload FAILED: a", "packs/a/math.rhai:1:"]);
    dev.send("eval emit(\"a:ping\")").until("=> 15");
    dev.send("status").until("STALE");
    project.write("packs/a/math.rhai", &double("2"));
    dev.until("tests: 1 passed, 0 failed");
    project.write("packs/b/tests/other.rhai", r#"test("edited", |t| t.eq(2, 2));"#);
    assert!(!dev.until("tests: 1 passed").contains("reloaded"));
    assert_says(&dev.send("reload").send("eval 1 + 1").until("= 2"), &["reloaded: a, b in"]);
    dev.send("quit");
    assert_eq!(dev.end().0, Some(0));
}

#[test]
fn mistakes_at_the_console_take_nothing_down() {
    let project = Project::new(&[("packs/a/main.rhai", "")]);
    let mut dev = project.start("dev --poll");
    ["\u{feff}status\r", "nonsense", "eval let = ;", "eval loop {}", "test \"", "world open ..", "eval 6 * 7"]
        .iter()
        .for_each(|line| _ = dev.send(line));
    assert_says(
        &dev.until("= 42"),
        &["status: build", "unknown action", "console:1", "budget", "quote", "cannot name a world"],
    );
}

#[test]
fn a_second_process_is_told_that_the_world_is_open() {
    let project = Project::new(&[("packs/a/main.rhai", "")]);
    let _first = project.start("run --world w");
    assert_says(&project.run("run --world w --ticks 1", 1), &["already open in another process"]);
}

#[test]
fn watching_tests_reruns_them_after_a_save() {
    let project = Project::new(&[
        ("packs/a/main.rhai", "on(\"a:x\", || 1);"),
        ("packs/a/tests/s.rhai", r#"test("x", |t| t.eq(ask("a:x"), [2]));"#),
    ]);
    let watch = project.start("test --watch");
    watch.until("tests: 0 passed, 1 failed");
    project.write("packs/a/main.rhai", "on(\"a:x\", || 2);");
    watch.until("tests: 1 passed, 0 failed");
}

#[test]
fn watching_tests_exits_by_every_suite_and_pack_and_not_by_the_last_rerun() {
    let passes = |number: u8| format!(r#"test("x", |t| t.eq({number}, {number}));"#);
    let (failing, broken) = (("packs/b/tests/s.rhai", r#"test("x", |t| t.fail());"#), ("packs/b/main.rhai", "let = ;"));
    for (flaw, exit) in [(failing, 1), (broken, 1), (("notes.txt", ""), 0)] {
        let files = [("packs/a/main.rhai", ""), ("packs/a/tests/s.rhai", &passes(1)), ("packs/b/main.rhai", ""), flaw];
        let project = Project::new(&files);
        let mut watch = project.start("test --watch");
        watch.until("tests: 1 passed");
        project.write("packs/a/tests/s.rhai", &passes(2));
        watch.until("tests: 1 passed, 0 failed");
        watch.send("quit");
        assert_eq!(watch.end().0, Some(exit), "{flaw:?}");
    }
}

#[test]
fn watching_tests_fails_if_the_last_save_did_not_load() {
    let project = Project::new(&[("packs/a/main.rhai", ""), ("packs/a/tests/s.rhai", r#"test("x", |t| t.eq(1, 1));"#)]);
    let mut watch = project.start("test --watch");
    watch.until("tests: 1 passed");
    project.write("packs/a/main.rhai", "let = ;");
    watch.until("reload FAILED");
    watch.send("quit");
    assert_eq!(watch.end().0, Some(1));
}

#[cfg(target_os = "linux")]
#[test]
fn closing_the_terminal_ends_the_screen_and_saves_the_world() {
    use std::io::{Read, Write};
    use std::os::unix::fs::OpenOptionsExt;
    use std::time::{Duration, Instant};

    use nix::fcntl::OFlag;
    use nix::pty;

    let main = r#"on("world.left", || store::set("left", "in good order"));"#;
    let project = Project::new(&[("packs/a/main.rhai", main)]);
    let mut window = pty::posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC).unwrap();
    pty::grantpt(&window).and_then(|()| pty::unlockpt(&window)).unwrap();
    let (mut options, name) = (std::fs::File::options(), pty::ptsname_r(&window).unwrap());
    options.read(true).write(true).custom_flags(OFlag::O_NOCTTY.bits());
    let terminal = || options.open(&name).unwrap();
    let mut dev =
        project.command("dev --world w").stdin(terminal()).stdout(terminal()).stderr(terminal()).spawn().unwrap();

    // It has drawn a frame once it has hidden the cursor, or shown it in the console.
    let mut drawn = Vec::new();
    while !String::from_utf8_lossy(&drawn).contains("\x1b[?25") {
        let mut bytes = [0; 4096];
        let length = window.read(&mut bytes).unwrap();
        drawn.extend(&bytes[..length]);
    }
    window.write_all(b"x").unwrap();
    drop(window);
    let began = Instant::now();
    while dev.try_wait().unwrap().is_none() && began.elapsed() < Duration::from_secs(30) {
        std::thread::sleep(Duration::from_millis(10));
    }
    let _ = dev.kill();
    assert_eq!(dev.wait().unwrap().code(), Some(1));
    assert_says(&project.read("saves/w/a.ron"), &["in good order"]);
}

#[test]
fn an_author_is_told_why_nothing_happens() {
    let project = Project::new(&[
        ("packs/a/main.rhai", r#"on("world.ready", || store::set("visits", 1));"#),
        ("packs/a/tests/t.rhai", r#"test("waits", |t| { t.advance(0.1); t.assert(true); });"#),
    ]);
    let mut host = project.start("dev");
    host.send("pause").send("test").until("the game is paused; type `resume`");
    host.send("resume").until("1 passed");
    project.write("packs/a/main.rhai", "on(\"pack.init\", || print(1));\n");
    host.until("its new `pack.init` will only run in other worlds");
}
