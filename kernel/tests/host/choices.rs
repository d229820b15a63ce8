//! A player's list of packs and settings, by their files and through the host's menus.

use rekindle::{Error, Kernel, PackList, PackState, SettingType};

use crate::rig::{Project, Rig, assert_holds, manifest, with};

const NEEDS_A: &str = r#"depends: { "a": "*" }"#;
const LEVEL: &str = r#"setting("level", #{ type: "int", fallback: 1, min: 1, max: 9, about: "How hard" });"#;

fn running(rig: &Rig) -> String {
    Vec::from_iter(rig.kernel.status().packs.into_iter().map(|pack| pack.id)).join(" ")
}

fn list(disabled: &[&str], order: &[&str]) -> PackList {
    let mut list = PackList::default();
    list.disabled.extend(disabled.iter().map(ToString::to_string));
    list.order.extend(order.iter().map(ToString::to_string));
    list
}

#[test]
fn the_order_settles_what_dependencies_leave_free() {
    let price = |price| format!(r#"patch("item", "a:it", #{{ price: {price} }}); on("a:x", || say({price}));"#);
    let project = Project::new(&[
        ("a", "", r#"define("item", #{ id: "it", name: "It" });"#),
        ("b", NEEDS_A, &price(1)),
        ("c", NEEDS_A, &price(2)),
        ("y", "", ""),
        ("z", "", ""),
    ]);
    let mut rig = project.start();
    let before = rig.kernel.fingerprint();
    project.write("packs.ron", r#"(order: ["c", "y", "b", "a"])"#);
    assert_holds(&rig.sync(), &["reloaded: c, y, b in"]);
    assert_eq!((running(&rig), rig.emit("a:x")), ("a c y b z".into(), vec!["2".into(), "1".into()]));
    assert_eq!(rig.kernel.get::<crate::rig::Item>("a:it").unwrap().price, 1);
    assert_ne!(rig.kernel.fingerprint(), before);
    assert_eq!(rig.kernel.fingerprint(), project.start().kernel.fingerprint());
}

#[test]
fn a_list_that_breaks_a_running_pack_or_has_a_typo_changes_nothing_and_holds_up_nothing() {
    let project = Project::new(&[("a", "", ""), ("b", NEEDS_A, ""), ("c", "", "")]);
    let mut rig = project.start();
    for (text, why) in
        [(r#"(disable: ["c"])"#, "did you mean `disabled`"), (r#"(disabled: ["a"])"#, "which is disabled")]
    {
        project.write("packs.ron", text);
        project.write("packs/c/main.rhai", format!("// {text}"));
        assert_holds(&rig.sync(), &["reload FAILED", why, "reloaded: c"]);
        assert_eq!((running(&rig), rig.kernel.status().stale), ("a b c".into(), vec!["packs.ron".into()]));
    }
    std::fs::remove_dir_all(project.path("packs/b")).unwrap();
    rig.sync();
    assert_eq!((running(&rig), rig.kernel.status().problems), ("c".into(), Vec::new()));
    project.write("packs.ron", "// nothing yet\n");
    assert_holds(&rig.sync(), &["reloaded: a"]);
    project.write("packs.ron", r#"(disabled: ["A"])"#);
    assert_holds(&rig.sync(), &["no pack `A` is installed; did you mean `a`?", "packs.ron:1:13"]);
}

#[test]
fn a_setting_whose_fallback_has_been_removed_is_warned_of() {
    let main = r#"define("item", #{ id: "ale", name: "Ale" });
        setting("gift", #{ type: "ref", kind: "item", fallback: "a:ale" });"#;
    let project = Project::new(&[("a", "", main)]);
    assert_eq!(project.start().log(), "");
    project.pack("b", NEEDS_A, r#"content::remove("item", "a:ale");"#);
    assert_holds(&project.start().log(), &["the fallback of the setting `a:gift`: there is no item `a:ale`"]);
}

#[test]
fn a_slip_in_a_grant_is_named_and_a_grant_to_an_absent_pack_is_not() {
    let project = Project::new(&[("tavern", r#"permissions: ["notes"]"#, "")]);
    project.write("packs.ron", r#"(allowed: { "tavern": ["note"], "tavren": ["notes"], "gone": ["notes"] })"#);
    let log = project.start().log();
    assert_holds(&log, &["permission `note`; did you mean `notes`?", "`tavren` is installed; did you mean `tavern`?"]);
    assert!(!log.contains("`gone`"), "{log}");
}

#[test]
fn a_host_selects_packs_as_one_transaction_and_keeps_the_players_comments() {
    let project = Project::new(&[("a", "", ""), ("b", NEEDS_A, ""), ("broken", "", "let = ;")]);
    let typed = "(\r\n  disabled: [\r\n    \"broken\", // crashes\r\n  ],\r\n)\r\n";
    project.write("packs.ron", typed);
    let mut rig = project.start();
    for (wrong, why) in
        [(list(&["broken", "a"], &[]), "`b` depends on `a`"), (list(&[], &[]), "packs/broken/main.rhai:1")]
    {
        assert_holds(&rig.kernel.try_pack_list(&wrong)[0].to_string(), &[why]);
        assert!(matches!(rig.kernel.set_pack_list(&mut rig.said, &wrong), Err(Error::WouldBreak(_))));
        assert_eq!((running(&rig), project.read("packs.ron"), rig.log()), ("a b".into(), typed.into(), String::new()));
    }
    rig.kernel.set_pack_list(&mut rig.said, &list(&["broken", "b"], &[])).unwrap();
    assert_eq!(project.read("packs.ron"), typed.replace("crashes", "crashes\r\n    \"b\","));
    assert_eq!((running(&rig), rig.kernel.pack_list()), ("a".into(), list(&["broken", "b"], &[])));

    project.write("packs.ron", "(disabled: [");
    assert!(matches!(rig.kernel.set_pack_list(&mut rig.said, &list(&[], &[])), Err(Error::Unreadable(_))));
    assert_eq!(project.read("packs.ron"), "(disabled: [");
}

#[test]
fn a_mod_screen_is_told_all_about_each_pack() {
    #[derive(Debug, PartialEq, serde::Deserialize)]
    enum Tier {
        Gold(u8),
    }
    #[derive(Debug, PartialEq, serde::Deserialize)]
    struct Extra {
        tier: Tier,
    }
    let about =
        r#"name: "Ä", authors: ["Ann"], license: "MIT", homepage: "h", icon: "i.png", extra: { "tier": Gold(2) }"#;
    let project = Project::new(&[("a", about, ""), ("b", NEEDS_A, ""), ("c", r#"icon: "gone.png""#, "")]);
    project.write("packs/a/i.png", "picture");
    project.write("packs.ron", r#"(disabled: ["a"])"#);
    let rig = project.start();
    assert_holds(&rig.log(), &["warning: [c] the icon", "unknown file `gone.png`"]);
    let [b, c, a] = &rig.kernel.installed_packs()[..] else { panic!("not three packs") };
    assert_eq!([a.state, b.state, c.state], [PackState::Disabled, PackState::LeftOut, PackState::Running]);
    assert_eq!([&a.name, &a.authors[0], &a.license, &a.homepage, &b.name], ["Ä", "Ann", "MIT", "h", "b"]);
    assert_eq!(a.icon.as_ref().unwrap().read().unwrap(), b"picture");
    assert_eq!((a.extra::<Extra>().unwrap(), &*b.dependencies[0].id), (Extra { tier: Tier::Gold(2) }, "a"));
    assert_holds(b.reason.as_ref().unwrap(), &["`a` *, which is disabled"]);
}

#[test]
fn a_world_tells_which_of_its_packs_are_absent_or_older() {
    let project = Project::new(&["gone", "newer", "off", "older"].map(|id| (id, "", "")));
    let mut rig = project.start_in("w");
    rig.kernel.close_world(&mut rig.said).unwrap();
    std::fs::remove_dir_all(project.path("packs/gone")).unwrap();
    project.write("packs.ron", r#"(disabled: ["off"])"#);
    project.write("packs/newer/pack.ron", manifest("newer", "").replace("1.0.0", "1.1.0"));
    project.write("packs/older/pack.ron", manifest("older", "").replace("1.0.0", "0.9.0"));
    let expected = [
        "`gone` 1.0.0, which is absent",
        "`off` 1.0.0, which is disabled",
        "`older` 1.0.0, of which the older 0.9.0 is installed",
    ];
    let kernel = project.start().kernel;
    assert_eq!(Vec::from_iter(kernel.missing_packs(&kernel.worlds()[0]).iter().map(ToString::to_string)), expected);
    assert_holds(&project.start_in("w").log(), &expected);
}

#[test]
fn a_pack_that_a_host_has_left_out_of_a_world_is_no_problem() {
    let project = Project::new(&[("a", "", ""), ("b", "", "")]);
    let mut rig = project.start_in("w");
    rig.kernel.close_world(&mut rig.said).unwrap();
    let (sender, notices) = std::sync::mpsc::channel();
    let builder = rekindle::Kernel::builder(project.0.path()).disable(["b"]).on_notice(move |it| drop(sender.send(it)));
    builder.build().unwrap().open_world(&mut (), "w").unwrap();
    let notices = Vec::from_iter(notices.try_iter());
    assert!(matches!(&notices[..], [rekindle::Notice::Log { text, .. }] if text.contains("`b`")), "{notices:?}");
}

#[test]
fn a_setting_rebuilds_only_the_packs_that_read_it_while_loading() {
    let project = Project::new(&[
        (
            "a",
            "",
            &format!(r#"{LEVEL} let n = 0; on("a:x", || {{ n += 1; say(`${{n}}: ${{settings::get("level")}}`) }});"#),
        ),
        (
            "b",
            NEEDS_A,
            r#"let level = settings::get("a:level"); if level == 7 { throw "unlucky" } on("a:x", || say(level));"#,
        ),
    ]);
    let mut rig = project.start();
    let before = rig.kernel.fingerprint();
    assert_eq!(rig.emit("a:x"), ["1: 1", "1"]);
    project.write("settings.ron", r#"{ "a:level": 2.0, "absent:x": 1 }"#);
    assert!(rig.sync().starts_with("reloaded: b in"));
    assert_eq!(rig.emit("a:x"), ["2: 2", "2"]);
    assert_ne!(rig.kernel.fingerprint(), before);
    for (text, why) in [(r#"{ "a:level": 7 }"#, "unlucky"), (r#"{ "a:level" = 3 }"#, "settings.ron:1:")] {
        project.write("settings.ron", text);
        assert_holds(&rig.sync(), &["reload FAILED", why]);
        assert_eq!(rig.kernel.packs().setting::<u8>("a:level").unwrap(), 2);
    }
    project.write("settings.ron", "{\n\"a:level\": 10,\n\"a:levl\": 3 }");
    assert_holds(
        &rig.sync(),
        &["from 1 to 9, not 10", "settings.ron:2:1", "did you mean `a:level`", "settings.ron:3:1"],
    );
    assert_eq!((rig.emit("a:x"), rig.kernel.fingerprint()), (vec!["3: 1".into(), "1".into()], before));
}

#[test]
fn a_pack_that_a_setting_has_broken_returns_when_that_is_mended() {
    let project =
        Project::new(&[("a", "", &format!(r#"{LEVEL} if settings::get("level") == 7 {{ throw "unlucky" }}"#))]);
    project.write("settings.ron", r#"{ "a:level": 7 }"#);
    let mut rig = project.start();
    assert_eq!(running(&rig), "");
    project.write("settings.ron", "");
    assert_holds(&rig.sync(), &["reloaded: a"]);
}

#[test]
fn a_menu_lists_and_sets_settings_in_the_folder_that_the_host_names() {
    let mode = r#"setting("mode", #{ type: "enum", values: ["calm", "wild"], fallback: "calm" });"#;
    let project = Project::new(&[("a", "", &format!("{LEVEL} {mode}"))]);
    let start = || Rig::new(Kernel::builder(project.0.path()).choices_folder("mine"));
    project.write("mine/settings.ron", "{\n    \"a:mode\": wild // more fun\n}\n");
    let mut rig = start();
    assert!(matches!(rig.kernel.set_setting(&mut rig.said, "a:level", 0), Err(Error::Value(_))));
    assert!(matches!(rig.kernel.set_setting(&mut rig.said, "level", 2), Err(Error::Unknown(_))));
    assert_eq!(rig.kernel.settings()[1].value, "wild");
    rig.kernel.set_setting(&mut rig.said, "a:level", 4).unwrap();
    rig.kernel.set_setting(&mut rig.said, "a:mode", "calm").unwrap();
    assert_eq!(project.read("mine/settings.ron"), "{\n    \"a:mode\": \"calm\", // more fun\n    \"a:level\": 4,\n}\n");
    let level = &rig.kernel.settings()[0];
    assert_eq!((&*level.name, &*level.about, &level.takes), ("a:level", "How hard", &SettingType::Int(1..=9)));
    assert_eq!((level.value.as_i64(), level.fallback.as_i64()), (Some(4), Some(1)));
    assert_eq!(start().kernel.settings(), rig.kernel.settings());

    rig.kernel.reset_setting(&mut rig.said, "a:level").unwrap();
    assert_eq!(project.read("mine/settings.ron"), "{\n    \"a:mode\": \"calm\", // more fun\n}\n");
    assert_eq!(rig.kernel.packs().setting::<u8>("a:level").unwrap(), 1);
}

#[test]
fn a_wrong_declaration_or_reading_of_a_setting_says_what_to_do() {
    for (main, why) in [
        (r#"setting("x", #{ type: "bool" })"#, "no `fallback`"),
        (r#"setting("x", #{ type: "bool", fallback: 1 })"#, "does not fit"),
        (&format!("{LEVEL}{LEVEL}"), "declared twice"),
        (r#"settings::get("x")"#, "declare it with `setting` before"),
        (r#"settings::get("b:x")"#, "is `b` missing from `depends`"),
    ] {
        assert_holds(&with(main, |builder| builder).log(), &["error", why, "main.rhai:1:"]);
    }
}

#[test]
fn a_hosts_own_settings_file_and_functions_and_a_packs_own_names_keep_their_meaning() {
    let main = r#"import "own" as settings; import "own" as files; fn setting(a, b) { "own" }
        on("a:x", || say([tr("x"), setting("x", #{}), settings::get("x"), files::text("x")]));"#;
    let project = Project::new(&[("a", "", main)]);
    project.write("packs/a/own.rhai", "fn get(x) { 1 } fn text(x) { 2 }");
    project.write("settings.ron", "(volume: 3)");
    let mut rig = Rig::new(Kernel::builder(project.0.path()).pure("tr", |key: &str| key.to_uppercase()));
    project.write("settings.ron", "(volume: 4)");
    assert_eq!((rig.sync(), rig.emit("a:x")), (String::new(), vec![r#"["X", "own", 1, 2]"#.into()]));
}

#[test]
fn a_patch_of_everything_follows_the_setting_that_it_reads() {
    let scale = format!(r#"{LEVEL} patch_all("item", |old| #{{ price: old.price * settings::get("level") }});"#);
    let project =
        Project::new(&[("a", "", &scale), ("b", "", r#"define("item", #{ id: "it", name: "It", price: 5 });"#)]);
    let mut rig = project.start();
    rig.kernel.set_setting(&mut rig.said, "a:level", 3).unwrap();
    assert_eq!(rig.kernel.get::<crate::rig::Item>("b:it").unwrap().price, 15);
}

#[test]
fn whatever_a_player_does_the_game_equals_a_fresh_start_once_nothing_is_held_back() {
    let reader = |id: &str, setting: &str| {
        format!(
            r#"{LEVEL} let n = settings::get("{setting}"); if n == 7 {{ throw "unlucky" }}
            let text = tr("a:hi"); on("a:x", || say(`{id} ${{n}} ${{settings::get("level")}} ${{text}}`));"#
        )
    };
    let project = Project::new(&[
        ("a", "", &format!(r#"{LEVEL} define("item", #{{ id: "it", name: "It" }});"#)),
        ("b", NEEDS_A, &(reader("b", "a:level") + r#"patch("item", "a:it", |old| #{ name: old.name + "b" });"#)),
        ("c", NEEDS_A, &(reader("c", "level") + r#"patch("item", "a:it", |old| #{ name: old.name + "c" });"#)),
        (
            "d",
            r#"optional: { "b": "*", "c": "*" }"#,
            &(reader("d", "level") + r#"let b = has_pack("b"); on("a:x", || say(b));"#),
        ),
    ]);
    let picture = |rig: &mut Rig| {
        let name = rig.kernel.find::<crate::rig::Item>("a:it").map(|item| item.name.clone());
        (running(rig), rig.emit("a:x"), name, rig.kernel.fingerprint())
    };
    let (mut rig, mut random, mut compared) = (project.start(), fastrand::Rng::with_seed(1), 0);
    for step in 0..200 {
        let before = picture(&mut rig);
        let mut ids = ["a", "b", "c", "d"];
        random.shuffle(&mut ids);
        let (some, number) = (&ids[..random.usize(..3)], random.choice([1, 2, 3, 7, 99]).unwrap());
        match random.u8(..5) {
            0 => project.write("packs.ron", format!("(disabled: {some:?})")),
            1 => project.write("packs.ron", format!("(order: {ids:?})")),
            2 => project.write("settings.ron", format!(r#"{{ "{}:level": {number} }}"#, ids[0])),
            3 => project.write(&format!("packs/{}/locale/en/a.ftl", ids[0]), format!("hi = {step}")),
            _ => project.write(&format!("packs/{}/art.png", ids[0]), "x".repeat(step)),
        }
        let (log, now) = (rig.sync(), picture(&mut rig));
        if rig.kernel.status().stale.is_empty() {
            assert_eq!(now, picture(&mut project.start()), "step {step}: {log}");
            compared += 1;
        } else if !log.contains("reloaded") {
            assert_eq!((now.0, now.1, now.2), (before.0, before.1, before.2), "step {step}: {log}");
        }
    }
    assert!((80..190).contains(&compared), "{compared} comparisons");
}

#[test]
fn a_choice_that_would_have_to_wait_for_an_observer_is_refused_and_any_other_is_made() {
    let project = Project::new(&[("a", "", LEVEL), ("b", "", "")]);
    let mut rig = project.start();
    let observer = rig.kernel.observe("cut-scene");
    let refusal = rig.kernel.set_pack_list(&mut rig.said, &list(&["b"], &[])).unwrap_err();
    assert!(matches!(&refusal, Error::Observed(observers) if observers[0].name == "cut-scene"), "{refusal}");
    assert!(!project.path("packs.ron").exists());

    rig.kernel.set_setting(&mut rig.said, "a:level", 3).unwrap();
    assert_eq!(rig.kernel.packs().setting::<i64>("a:level").unwrap(), 3);

    project.pack("b", "", "1");
    assert_holds(&rig.sync(), &["reload REFUSED"]);
    assert!(matches!(rig.kernel.set_setting(&mut rig.said, "a:level", 4), Err(Error::Observed(_))));
    drop(observer);
    rig.kernel.set_pack_list(&mut rig.said, &list(&["b"], &[])).unwrap();
    assert_eq!(running(&rig), "a");
}

#[test]
fn the_last_good_copy_stands_in_for_a_file_that_is_damaged_at_the_start() {
    let project = Project::new(&[("a", "", LEVEL), ("b", "", "")]);
    let write = |list: &str, settings: &str| {
        project.write("packs.ron", list);
        project.write("settings.ron", settings);
    };
    let chosen = |rig: &Rig| (running(rig), rig.kernel.packs().setting::<u8>("a:level").unwrap());
    write(r#"(disabled: ["b"])"#, r#"{ "a:level": 5 }"#);
    drop(project.start());
    for (list, settings) in [("(disable: [])", r#"{ "a:level" 6 }"#), ("\0\0\0", "\0\0\0"), ("", "")] {
        write(list, settings);
        let mut rig = project.start_in("w");
        assert_holds(&rig.sync(), &["last-good/packs.ron, is used", "last-good/settings.ron, is used"]);
        assert_eq!((chosen(&rig), project.read("packs.ron")), (("a".into(), 5), list.into()));
    }
    let mut rig = project.start();
    rig.kernel.set_setting(&mut rig.said, "a:level", 6).unwrap();
    assert_eq!(project.read("settings.ron"), r#"{ "a:level": 6 }"#);
    project.write("settings.ron", "\0");
    assert_eq!(chosen(&project.start()), ("a".into(), 6));

    // Deleting a file is a choice too.
    ["packs.ron", "settings.ron"].iter().for_each(|name| std::fs::remove_file(project.path(name)).unwrap());
    drop(project.start());
    write("", "");
    assert_eq!(chosen(&project.start()), ("a b".into(), 1));
}

#[test]
fn without_a_good_copy_no_saved_world_opens_until_the_file_is_mended() {
    for (name, damaged) in
        [("packs.ron", "\0\0"), ("packs.ron", "(disabled: [b])"), ("settings.ron", "{ \"a:level\" 3 }")]
    {
        let project = Project::new(&[("a", "", LEVEL)]);
        project.write(name, damaged);
        let mut rig = project.start();
        let refusal = rig.kernel.open_world(&mut rig.said, "w").unwrap_err();
        assert_holds(&refusal.to_string(), &["no saved world is opened", &format!("{name}:1:"), "mend the file"]);
        assert!(!project.path("saves").exists());
        project.write(name, "// nothing");
        rig.sync();
        rig.kernel.open_world(&mut rig.said, "w").unwrap();
    }
    // Nothing of a player's is lost with a file that is the host's own.
    for (main, own) in [(LEVEL, "(volume: 3)"), ("", "volume = 3")] {
        let project = Project::new(&[("a", "", main)]);
        project.write("settings.ron", own);
        project.start_in("w");
    }
}

#[test]
fn a_version_that_cannot_load_here_gives_way_to_an_older_one() {
    let project = Project::new(&[]);
    let install = |id: &str, major: u8, rest: &str| {
        project
            .write(&format!("packs/{id}{major}/pack.ron"), format!(r#"(id: "{id}", version: "{major}.0.0", {rest})"#));
    };
    let folders = |rig: &Rig| Vec::from_iter(rig.kernel.status().packs.into_iter().map(|pack| pack.folder)).join(" ");
    install("z", 1, "");
    install("z", 2, r#"depends: { "extra": "*" }"#);
    install("z", 3, r#"host: "^9""#);
    install("b", 1, "");
    install("b", 2, r#"depends: { "z": "^1" }"#);
    install("c", 1, r#"host: "^8""#);
    install("c", 2, r#"host: "^9""#);
    let mut rig = project.start();
    let says =
        ["packs/z3 is not loaded", "3.0.0, which cannot load here", "`extra` *, which is missing", "`c` needs host ^9"];
    assert_holds(&rig.log(), &says);
    assert_eq!(folders(&rig), "packs/z1 packs/b2");
    install("extra", 1, "");
    rig.sync();
    assert_eq!(folders(&rig), "packs/b1 packs/extra1 packs/z2");
    assert_eq!(rig.kernel.fingerprint(), project.start().kernel.fingerprint());
}
