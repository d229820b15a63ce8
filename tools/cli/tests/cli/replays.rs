use crate::rig::{Project, REPOSITORY, Running, assert_says};

const MAIN: &str = "packs/a/main.rhai";

fn project(main: &str) -> Project {
    Project::new(&[(MAIN, main)])
}

/// Its clock stands at tick 0.
fn paused(project: &Project, arguments: &str) -> Running {
    let mut dev = project.start(arguments);
    dev.send("pause").send("rewind 1000").until("where the play begins");
    dev
}

fn save(project: &Project, dev: &Running, main: &str) {
    project.write(MAIN, main);
    dev.until("reloaded: a");
}

#[test]
fn a_replay_keeps_what_old_code_did_before_it_and_says_nothing_twice() {
    let main = |price: u32| {
        format!(r#"action("sell", "", || {{ add_gold({price}); print("sold"); announce("ka-ching"); }});"#)
    };
    let project = project(&main(1));
    let mut dev = paused(&project, "dev");
    dev.send("advance 0.15")
        .send("sell")
        .send("advance 2")
        .send("sell")
        .send("advance 2")
        .send("help")
        .until("actions:");
    save(&project, &dev, &main(40));
    let said = dev.send("replay 3").until("host/gold");
    assert_says(
        &said,
        &["replayed 3 s and 1 input from tick 23: 1 value ended differently", "host/gold was 2, and is 41"],
    );
    assert!(!said.contains("sold") && !said.contains("ka-ching"), "{said}");
    dev.send("replay 3").until("nothing ended differently");
    dev.send("rewind 2").send("eval `${gold()} at ${time::ticks()}`").until("1 at 43");
    dev.send("record one.play").until("recorded 43 ticks");
    assert_says(&dev.until_warned("host/gold was 1, and is 40"), &["one.play does not end as the running game does"]);
    assert_says(&project.run("replay one.play --allow-eval --world kept", 0), &["sold", "43 ticks as recorded"]);
    assert_says(&project.read("saves/kept/_world.ron"), &["gold: 40"]);
}

#[test]
fn a_failure_says_how_to_get_back_to_it() {
    let main = |then: &str| format!(r#"on("tick", || if time::ticks() == 1000 {{ {then} }});"#);
    let project = project(&main("throw \"no\""));
    let mut dev = paused(&project, "dev");
    dev.send("advance 60").until("`rewind to 999` goes back to just before this; after a fix, `replay from 999`");
    save(&project, &dev, &main("store::set(\"x\", 1)"));
    dev.send("trace store/a/*").send("profile 1").send("replay from 999");
    let said = dev.until("profile: ");
    assert_says(&said, &["trace: store/a/x = 1", "1 error before, and 0 now", "store/a/x was absent, and is 1"]);
    dev.send("rewind to 5000").until("the play has only come to tick 1200");
    dev.send("rewind -1").until("no number of seconds");
    dev.send("world close").send("rewind 1").until("no world is open");
}

#[test]
fn all_that_is_typed_is_play_and_a_stranger_may_not_run_it() {
    let project = project(
        r#"setting("pay", #{ type: "int", fallback: 1, about: "" });
        let pay = settings::get("pay");
        action("work", "", || add_gold(pay));"#,
    );
    project.write("harness/tools/cheats.rhai", r#"action("rich", "", || add_gold(1000));"#);
    project.write(
        "hooks/gift.rhai",
        r#"hook(#{ about: "Gives", writes: true }, |h| { add_gold(10000); h.check(true, "given"); });"#,
    );
    project.write(
        "packs/a/tests/live.rhai",
        r#"test("pays", |t| { t.need("world"); add_gold(7); t.advance(0.1); t.eq(1, 1); });"#,
    );
    let mut dev = paused(&project, "dev --allow-write gift");
    for line in
        ["step", "work", "value settings/a/pay 20", "work", "rich", "hook gift", "eval let n = 100", "test", "step 2"]
    {
        dev.send(line);
    }
    dev.until("tests: 1 passed");
    dev.send("eval every(1, || add_gold(n))").send("value store/a/x [1]").send("advance 2");
    dev.send("value player.gold").until("11221");
    let said = dev.send("replay 100").send("value player.gold").until_warned("player.gold");
    assert_says(&said, &["nothing ended differently", "11221"]);
    assert!(said.lines().all(|line| !line.contains("warning") || line.contains("a slow call")), "{said}");
    let said = dev.send("record one.play").send("eval 6 * 7").until_warned("= 42");
    assert!(said.contains("recorded 41 ticks") && !said.contains("does not end"), "{said}");
    dev.send("rewind to 1").send("advance 3").send("work").send("eval `${gold()}.`").until("\"1.\"");

    let lines = ["one.play holds lines", "rich", "hook gift", "eval let n = 100", "--allow-eval"];
    assert_says(&project.run("replay one.play", 2), &lines);
    project.run("replay one.play --allow-eval --world kept", 0);
    assert_says(&project.read("saves/kept/_world.ron"), &["gold: 11221"]);
    std::fs::create_dir(project.path("harness/replays")).unwrap();
    std::fs::rename(project.path("one.play"), project.path("harness/replays/one.play")).unwrap();
    project.run("replay harness/replays/one.play", 0);
    assert_says(&project.run("test replays", 0), &["tests: 1 passed"]);
    dev.send("test replays").until("0 passed, 0 failed, 1 skipped");
    dev.send("record packs/a/main.rhai").until("is no recording, so it was left as it is");
}

#[test]
fn a_difference_is_explained_with_its_tick_its_line_and_both_values() {
    let main = |name: &str, wage: &str| {
        format!(
            "on(\"tick\", || {{\n store::set(\"now\", time::now());\n if time::ticks() == 30 {{\n \
             store::set(\"hero\", #{{ name: \"{name}\" }});\n }}\n add_gold({wage});\n}});"
        )
    };
    let project = project(&main("Ann", "1"));
    project.run("run --ticks 50 --record one.play", 0);
    project.write(MAIN, &format!("// Nothing but a comment.\n{}", main("Ann", "1")));
    assert_says(&project.run("replay one.play", 0), &["the pack `a` has changed", "50 ticks as recorded"]);

    project.write(MAIN, &main("Bob", "1"));
    let both = r#"store/a/hero was #{name: "Ann"}, and is #{name: "Bob"}"#;
    assert_says(&project.run("replay one.play", 1), &["differs at tick 30", both, "at its end", both, "main.rhai:4"]);
    project.run("replay one.play --until 29", 0);

    project.write(MAIN, &main("Ann", "1 + time::ticks() / 40"));
    let said = project.run("replay one.play --profile", 1);
    assert_says(&said, &["profile:", "at tick 40", "host/gold was 40, and is 41", "was 50, and is 61", "main.rhai:6"]);

    project.write(MAIN, &format!("{} on(\"tick\", || if time::ticks() == 9 {{ throw 1 }});", main("Ann", "1")));
    assert_says(&project.run("replay one.play", 1), &["at tick 9: a handler fails that did not fail then"]);

    project.write(MAIN, "let broken = ;");
    assert_says(&project.run("replay one.play --update", 1), &["one.play was left as it is, since `a` does not load"]);
}

#[test]
fn a_recording_brings_its_world_its_choices_and_its_list_of_packs() {
    let main = r#"setting("step", #{ type: "int", fallback: 1, about: "" });
        on("tick", || store::update("n", 0, |n| n + settings::get("step") * random::int(1, 100) + tr("word").len()));"#;
    let player = project(main);
    player.write("packs/a/locale/de.ftl", "word = Wörtchen");
    player.write("settings.ron", r#"{ "a:step": 7 }"#);
    player.run("run --world farm --ticks 20 --language de", 0);
    player.run("run --world farm --ticks 20 --language de --record bug.play", 0);

    let author = Project::new(&[(MAIN, main), ("packs/b/main.rhai", r#"on("tick", || add_gold(1));"#)]);
    author.write("packs/a/locale/de.ftl", "word = Wörtchen");
    author.write("packs.ron", r#"(disabled: ["a"])"#);
    std::fs::copy(player.path("bug.play"), author.path("bug.play")).unwrap();
    let said = author.run("replay bug.play --until 40 --world bug", 0);
    assert_says(&said, &["`b` was not in the recorded play, and is left out", "20 ticks as recorded"]);
    assert_eq!(author.read("saves/bug/a.ron"), player.read("saves/farm/a.ron"));
    assert_says(&author.run("replay bug.play --until 30 --world bug", 1), &["there is a world `bug` already"]);
    assert_says(&author.run("replay bug.play --until 41", 2), &["no such tick: the nearest is 40"]);

    author.write("packs.ron", "()");
    let tests = r#"test("goes on", |t| { t.replay("../../../bug.play"); t.advance(1); t.eq([time::ticks(), settings::get("step"), gold()], [60, 7, 0]); });
        test("is alone again", |t| { t.need("world"); t.advance(1); t.eq([settings::get("step"), gold()], [1, 20]); });"#;
    author.write("packs/a/tests/bug.rhai", tests);
    author.write("packs/a/locale/en.ftl", "word = word");
    assert_says(&author.run("test", 0), &["tests: 2 passed"]);

    std::fs::remove_dir_all(author.path("packs/a")).unwrap();
    assert_says(&author.run("replay bug.play", 1), &["the pack `a` 1.0.0 is missing", "store/a/n was"]);
}

#[test]
fn after_a_crash_a_recording_holds_the_play_up_to_the_last_commit() {
    let project = project(
        r#"on("tick", || { store::set("n", time::ticks()); if time::ticks() == 5 { store::save(); print("saved"); } });"#,
    );
    let mut running = project.start("run --world farm --record crash.play");
    running.until("saved");
    running.child.kill().and_then(|()| running.child.wait()).unwrap();
    assert_says(&project.run("replay crash.play", 0), &["crash.play is cut short", "saved", "as recorded"]);
}

#[test]
fn restarts_name_what_is_at_fault_and_nothing_else() {
    let innocent = r#"let cache = 0; on("tick", || { cache += 1; store::update("n", 0, |n| n + random::int(1, 6)); });
        fn work() { loop { task::wait(0.3); add_gold(1); } } on("pack.init", || task::start("work", work));"#;
    let cases = [
        ("", 0, &["the same with"][..]),
        (
            r#"let streak = 0; on("tick", || { streak += 1; store::set("best", streak); });"#,
            1,
            &["`streak`", "main.rhai:3"],
        ),
        (r#"on("pack.init", || after(2, || add_gold(5)));"#, 1, &["this timer is lost", "tick 40", "main.rhai:3"]),
        (r#"every(1, || add_gold(5));"#, 1, &["this timer starts over", "main.rhai:3"]),
        (
            r#"on("world.ready", || store::update("visits", 0, |n| n + 1));"#,
            1,
            &["`world.ready`", "visits", "main.rhai:3"],
        ),
        (r#"on("world.ready", || random::int(1, 6));"#, 1, &["`world.ready` handler of `a` rolls dice"]),
        (
            r#"on("world.ready", || task::start("work", work));"#,
            1,
            &["`world.ready` handler starts a task", "main.rhai:3"],
        ),
        (r#"on("tick", |ev| store::set("count", ev.count));"#, 1, &["`ev.count`"]),
        (r#"on("world.ready", || schedule(999, "a:rent"));"#, 1, &["`a:rent` comes once more", "main.rhai:3"]),
        (r#"on("pack.init", || schedule(999, "a:rent"));"#, 0, &["the same with"]),
    ];
    for (more, exit, says) in cases {
        let project = project(&format!("{innocent}\n{more}"));
        project.run("run --ticks 50 --record one.play", 0);
        let said = project.run("replay one.play --restarts", exit);
        assert_says(&said, says);
        assert!(!said.contains("`cache`") && said.matches("error: ").count() == exit as usize, "{said}");
    }
}

#[test]
fn shopping_is_recorded() {
    let project = Project::sample();
    let mut dev = paused(&project, "dev");
    dev.send("scenario buy-a-carrot").send("advance 5").until("passed");
    dev.send("record one.play").until("recorded");
    project.run("replay one.play --world kept", 0);
    assert_says(&project.read("saves/kept/_world.ron"), &["farm:carrot"]);
}

#[test]
fn a_recording_of_the_first_format_replays_on_this_system() {
    let mut test = std::process::Command::new(crate::rig::BINARY);
    let output = test.args(["-C", &format!("{REPOSITORY}/tools/cli/tests/recorded"), "test"]).output().unwrap();
    assert_says(&String::from_utf8_lossy(&output.stdout), &["tests: 1 passed, 0 failed, 0 skipped"]);
}

#[test]
fn the_bug_in_the_manual_is_fixed_as_it_says() {
    let page = std::fs::read_to_string(format!("{REPOSITORY}/docs/packs/replays.md")).unwrap();
    let blocks =
        Vec::from_iter(page.split("```").skip(1).step_by(2).filter_map(|block| Some(block.split_once('\n')?.1)));
    let [main, failure, fixed, differs, test, ..] = blocks[..] else { panic!("the page has changed") };
    let lines = |block: &str| -> Vec<String> {
        block.lines().filter(|it| !it.starts_with(['>', '$'])).map(|it| it.trim().into()).collect()
    };
    let assert_shown =
        |said: &str, block: &str| assert_says(said, &Vec::from_iter(lines(block).iter().map(String::as_str)));
    let project = Project::sample();
    project.write("packs/stall/pack.ron", r#"(id: "stall", version: "1.0.0", depends: { "farm": "*" })"#);
    project.write("packs/stall/main.rhai", main);
    let mut dev = paused(&project, "dev");
    for line in ["plant", "advance 7", "sell", "sell", "plant", "advance 7", "sell", "advance 2"] {
        dev.send(line);
    }
    assert_shown(&dev.until("passed: 2 s"), failure);
    project.write("packs/stall/main.rhai", &main.replace(r#"store::get("bonus")"#, "5"));
    let said = dev.until("reloaded: stall") + &dev.send("replay from 280").until("host/gold");
    assert_shown(&said, fixed);
    dev.send("record bug.play").until("recorded");
    drop(dev);

    project.write("packs/stall/tests/bonus.rhai", test);
    std::fs::copy(project.path("bug.play"), project.path("packs/stall/tests/bug.play")).unwrap();
    assert_says(&project.run("test stall", 0), &["tests: 1 passed"]);
    project.write("packs/stall/main.rhai", &main.replace(r#"store::get("bonus")"#, "6"));
    assert_shown(&project.run("replay bug.play", 1), differs);
}

#[test]
fn a_note_is_written_once_however_often_its_play_is_replayed() {
    let project = project(r#"action("jot", "", || { write_note("dear diary"); add_gold(1); });"#);
    project.write("packs/a/pack.ron", r#"(id: "a", version: "1.0.0")"#);
    assert_says(&project.run("check", 1), &["`write_note` needs the permission `notes`", "a/main.rhai:1"]);
    assert_says(&project.run("packs allow a notes", 2), &["`a` asks for no permission"]);
    project.write("packs/a/pack.ron", r#"(id: "a", version: "1.0.0", permissions: ["notes"])"#);
    assert_says(&project.run("packs", 0), &["asks for notes (add lines to notes.txt): not allowed"]);
    assert_says(&project.run("packs allow a notes", 0), &["allowed `notes` (add lines to notes.txt) for `a`"]);

    let mut dev = paused(&project, "dev");
    dev.send("advance 1").send("jot").send("advance 1").send("replay 2").until("nothing ended differently");
    dev.send("record one.play").until("recorded");
    assert_says(&project.run("packs deny a notes", 0), &["denied `notes`"]);
    assert_says(&project.run("replay one.play", 0), &["as recorded"]);
    assert_eq!(project.read("notes.txt"), "dear diary\n");
}

#[test]
fn an_input_that_lacks_its_end_in_the_middle_of_a_recording_is_passed_over() {
    let project = project(r#"on("tick", |ev| store::set("n", ev.count));"#);
    project.run("run --ticks 3 --record one.play", 0);
    let file = std::fs::read(project.path("one.play")).unwrap();
    let (first_line, mut rest) = file.split_at(b"rekindle recording 1\n".len());
    let mut entries = Vec::new();
    while let Some(length) = rest.first_chunk() {
        let frame;
        (frame, rest) = rest[12..].split_at(u32::from_le_bytes(*length) as usize);
        entries.extend(frame);
    }
    // The first `done`, before the first tick. It ends the input in which the host's fields get their numbers.
    entries.remove(entries.windows(5).position(|bytes| bytes == [8, 1, 0, 0, 0x80]).unwrap());
    let length = (entries.len() as u32).to_le_bytes();
    let [of_length, of_entries] = [&length[..], &entries].map(|bytes| crc32fast::hash(bytes).to_le_bytes());
    std::fs::write(project.path("one.play"), [first_line, &length, &of_length, &of_entries, &entries].concat())
        .unwrap();
    assert_says(&project.run("replay one.play", 1), &["differs at tick 1"]);
}

#[test]
fn the_console_gives_the_host_an_input_that_is_part_of_the_play() {
    let project = project("");
    let mut dev = paused(&project, "dev");
    dev.send("input contrl 1").until("did you mean `control`?");
    dev.send("step 2").send(r#"input control Key("S")"#).send("step 2").send("value shop.open").until("true");
    dev.send("replay from 1").until("1 input");
    dev.send("rewind to 1").send("value shop.open").until("false");
}
