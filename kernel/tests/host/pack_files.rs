//! The files that packs bring along: data for scripts, and assets for the host.

use rekindle::{Asset, Data, Ref};

use crate::rig::{Item, Project, Rig, assert_holds, manifest};

/// What `call` gives, or the log if it fails.
fn read(call: &str, path: &str, text: &str) -> String {
    let project = Project::new(&[("a", "", &format!(r#"let it = {call}; on("a:x", || say(it));"#)), ("b", "", "")]);
    project.write(&format!("packs/{path}"), text);
    let mut rig = project.start();
    rig.emit("a:x").pop().unwrap_or_else(|| rig.log())
}

#[test]
fn ron_and_json_read_as_the_same_plain_values() {
    let expected = r#"[#{"a": 0.1, "boss": (), "by": #{"1": true}, "kind": "Goblin", "n": -3, "xy": [1, 2]}]"#;
    let ron = "[(kind: Goblin, n: Some(-3), a: 0.1, boss: None, xy: (1, 2), by: { 1: true })] // waves";
    assert_eq!(read(r#"files::data("w.ron")"#, "a/w.ron", ron), expected);
    let json =
        r#"[{"kind": "Goblin", "n": -3, "a": 0.1, "boss": null, "xy": [1, /* y */ 2,], "by": {"1": true}}] // waves"#;
    assert_eq!(read(r#"files::data("./d/w.JSON")"#, "a/d/w.JSON", json), expected);
    assert_eq!(read(r#"files::text("w.odd")"#, "a/w.odd", "a\r\nb"), "a\nb");
}

#[test]
fn no_name_in_a_ron_file_is_dropped() {
    for (ron, value) in [
        ("Mend(amount: 3)", r#"#{"$name": "Mend", "amount": 3}"#),
        (r#"Pool /* of */ ("herbs")"#, r#"#{"$items": ["herbs"], "$name": "Pool"}"#),
        ("[(), Nothing(), r#None, Some(Some(Far))]", r#"[(), #{"$items": [], "$name": "Nothing"}, "None", "Far"]"#),
        ("{ Wolf: (At(1, inf), 'x') }", r#"#{"Wolf": [#{"$items": [1, inf], "$name": "At"}, 'x']}"#),
        (
            r#"#![enable(implicit_some)] (Some: 1..3, b: "Not(..)", c: C)"#,
            r#"#{"Some": #{"end": 3, "start": 1}, "b": "Not(..)", "c": "C"}"#,
        ),
    ] {
        assert_eq!(read(r#"files::data("w.ron")"#, "a/w.ron", ron), value);
    }
}

#[test]
fn a_file_that_cannot_be_had_says_why() {
    for (call, path, text, why) in [
        (r#"files::data("w.ron")"#, "a/w.ron", "[\n(a: 1,, )]", "packs/a/w.ron:2:"),
        (
            r#"files::data("w.json")"#,
            "a/w.json",
            "{\"ä\": 1,\n \"ä\": 2}",
            "packs/a/w.json:2:4: the key \"ä\" is given twice",
        ),
        (r#"files::data("w.json")"#, "a/w.json", &"[".repeat(100_000), "recursion limit"),
        (r#"files::data("w.csv")"#, "a/w.csv", "", "read it with `files::text`"),
        (r#"files::text("w.txt")"#, "a/W.txt", "", "letter case counts: it is called `W.txt`"),
        (r#"files::text("wave.txt")"#, "a/waves.txt", "", "did you mean `waves.txt`"),
        (r#"files::text("tests/w.txt")"#, "a/tests/w.txt", "", "no part of the pack"),
        (r#"files::text("../b/w.txt")"#, "b/w.txt", "", "no path inside the pack"),
        (r#"files::text("b:w.txt")"#, "b/w.txt", "", "no path inside the pack"),
        (r#"files::text("/w.txt")"#, "a/w.txt", "", "no path inside the pack"),
        (r#"files::text("d\\w.txt")"#, "a/d/w.txt", "", "with `/` between its parts"),
    ] {
        assert_holds(&read(call, path, text), &["error", why, "packs/a/main.rhai:1:"]);
    }
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_only_inside_its_pack() {
    let main = r#"for name in ["in.txt", "out.txt", "dir/secret.txt"] { try { print(files::text(name)) } catch (e) { print(e) } }"#;
    let project = Project::new(&[("a", "", main)]);
    project.write("packs/a/own.txt", "its own");
    project.write("outside/secret.txt", "private");
    for (link, target) in [("in.txt", "packs/a/own.txt"), ("out.txt", "outside/secret.txt"), ("dir", "outside")] {
        std::os::unix::fs::symlink(project.path(target), project.path("packs/a").join(link)).unwrap();
    }
    let log = project.start().log();
    assert!(log.contains("its own") && !log.contains("private"), "{log}");
    assert_eq!(log.matches("leads out of its pack").count(), 2, "{log}");
}

#[test]
fn an_edit_rebuilds_a_pack_that_reads_files_and_a_failed_reload_keeps_the_old_text() {
    let project = Project::new(&[("a", "", r#"on("a:x", || say(files::text("w.txt")));"#)]);
    project.write("packs/a/w.txt", "1");
    let mut rig = project.start();
    project.write("packs/a/w.txt", "2");
    assert_holds(&rig.sync(), &["reloaded: a"]);
    project.write("packs/a/main.rhai.tmp", "an editor's");
    assert_eq!(rig.sync(), "");
    project.write("packs/a/w.txt", "3");
    project.write("packs/a/main.rhai", "let = ;");
    assert_holds(&rig.sync(), &["reload FAILED"]);
    assert_eq!(rig.emit("a:x"), ["2"]);
}

#[test]
fn a_new_sprite_is_reported_and_its_pack_runs_on() {
    let project = Project::new(&[("a", "", r#"let n = 0; on("a:x", || { n += 1; say(n) });"#)]);
    project.write("packs/a/art/x.png", "old");
    let hear = |said: &mut Vec<String>, packs: rekindle::Packs<_>, reload: &rekindle::Reload| {
        let read = |asset| String::from_utf8(packs.file(asset).unwrap().read().unwrap()).unwrap();
        said.extend(reload.assets.iter().map(|asset: &Asset| format!("{asset} is {}", read(asset))));
    };
    let mut rig = Rig::new(rekindle::Kernel::builder(project.0.path()).on_reload(hear));
    let before = rig.kernel.fingerprint();
    assert_eq!(rig.emit("a:x"), ["1"]);
    project.write("packs/a/art/x.png", "newer");
    assert_holds(&rig.sync(), &["reloaded: files"]);
    assert_eq!(rig.emit("a:x"), ["a:art/x.png is newer", "2"]);
    assert_ne!(rig.kernel.fingerprint(), before);
    assert_eq!(rig.kernel.fingerprint(), project.start().kernel.fingerprint());

    project.write("packs/a/art/x.png", "the newest");
    rig.kernel.reload();
    rig.kernel.finish_reload(&mut rig.said);
    assert_eq!(rig.emit("a:x"), ["a:art/x.png is the newest", "1"]);
}

#[test]
fn a_pack_one_folder_too_deep_loads_and_can_be_moved_up() {
    let project = Project::new(&[]);
    project.write("packs/a-1.0/a/pack.ron", manifest("a", ""));
    project.write("packs/a-1.0/README.txt", "");
    let mut rig = project.start();
    assert_eq!((rig.log(), &*rig.kernel.status().packs[0].folder), (String::new(), "packs/a-1.0/a"));
    std::fs::rename(project.path("packs/a-1.0/a"), project.path("packs/a")).unwrap();
    assert!(rig.sync().starts_with("reloaded: a"));
    assert_eq!(rig.kernel.installed_packs().len(), 1);
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Look {
    frames: Vec<Asset>,
    icon: Option<Asset>,
}

fn with_looks(project: &Project) -> Rig {
    Rig::new(rekindle::Kernel::builder(project.0.path()).kind::<Look>("look", &[]))
}

#[test]
fn an_asset_belongs_to_the_pack_that_has_written_it() {
    let needs = r#"depends: { "a": "*" }"#;
    let add = r#"patch("look", "a:it", |old| #{ frames: old.frames + ["x.png"] });"#;
    let project = Project::new(&[
        ("a", "", r#"define("look", #{ id: "it", frames: ["./x.png"] });"#),
        ("b", needs, add),
        ("c", needs, &format!(r#"{add} patch("look", "a:it", #{{ icon: "a:x.png" }});"#)),
        ("d", "", r#"patch_all("look", |old| #{ frames: old.frames + ["x.png"] });"#),
    ]);
    ["a", "b", "c", "d"].iter().for_each(|id| project.write(&format!("packs/{id}/x.png"), id));
    let rig = with_looks(&project);
    assert_eq!(rig.log(), "");
    let look = rig.kernel.get::<Look>("a:it").unwrap();
    let read = |asset| rig.kernel.packs().file(asset).unwrap().read().unwrap();
    assert_eq!(Vec::from_iter(look.frames.iter().chain(&look.icon).flat_map(read)), b"abcda");
    assert_eq!((look.frames[0].pack(), look.frames[0].path()), ("a", "x.png"));
    assert!(rig.kernel.packs().file(&Asset::new("a", "../b/x.png")).is_err());
}

#[test]
fn an_asset_that_leads_nowhere_is_an_error_at_its_field() {
    for (path, why) in [
        ("X.png", "letter case counts"),
        ("../b/x.png", "no path inside the pack"),
        ("C:/x.png", "no path inside the pack"),
        ("b:x.png", "is `b` missing from `depends`"),
    ] {
        let main = format!("define(\"look\", #{{ id: \"it\", frames: [],\n icon: \"{path}\" }});");
        let project = Project::new(&[("a", "", &main), ("b", "", "")]);
        ["a", "b"].iter().for_each(|id| project.write(&format!("packs/{id}/x.png"), ""));
        assert_holds(&with_looks(&project).log(), &["error", "field `icon`", why, "packs/a/main.rhai:2:2"]);
    }
}

#[test]
fn taking_away_an_asset_that_is_in_use_fails_and_bringing_one_mends() {
    let main = r#"define("look", #{ id: "it", frames: ["a:x.png"] });"#;
    let project = Project::new(&[("a", "", ""), ("b", r#"depends: { "a": "*" }"#, main)]);
    let mut rig = with_looks(&project);
    project.write("packs/a/x.png", "");
    assert_holds(&rig.sync(), &["reloaded: a, b"]);
    project.write("packs/a/unused.png", "");
    assert_holds(&rig.sync(), &["reloaded: files"]);
    std::fs::remove_file(project.path("packs/a/x.png")).unwrap();
    assert_holds(&rig.sync(), &["reload FAILED: b", "unknown file `x.png`"]);
}

#[test]
fn a_packs_own_kind_can_have_assets_whose_fallback_is_that_packs_file() {
    let kind = r#"kind("flag", #{ fields: #{ art: #{ type: "asset", fallback: "plain.png" } } });
        on("a:x", || say(content::all("a:flag").map(|it| it.art)));"#;
    let flags = r#"define("a:flag", #{ id: "one" }); define("a:flag", #{ id: "two", art: "own.png" });"#;
    let project = Project::new(&[("a", "", kind), ("b", r#"depends: { "a": "*" }"#, flags)]);
    project.write("packs/a/plain.png", "");
    let mut rig = project.start();
    assert_holds(&rig.log(), &["field `art`", "unknown file `own.png`"]);
    project.write("packs/b/own.png", "");
    rig.sync();
    assert_eq!(rig.emit("a:x"), [r#"["a:plain.png", "b:own.png"]"#]);
}

#[test]
fn an_id_or_an_asset_that_a_script_hands_to_the_host_has_to_lead_somewhere() {
    #[derive(serde::Deserialize)]
    struct Loot {
        item: Ref<Item>,
        art: Asset,
    }
    let main = r#"
        define("item", #{ id: "it", name: "It", on_use: |ev| ev });
        content::rename("item", "a:old", "a:it");
        on("a:x", || drop_loot(#{ item: "a:gone", art: "a:x.png" }));
    "#;
    let project = Project::new(&[("a", "", main)]);
    project.write("packs/a/x.png", "");
    let mut rig = Rig::new(rekindle::Kernel::builder(project.0.path()).pure("drop_loot", |_: Data<Loot>| ()));
    let mut result = |item: &str, art: &str| {
        let loot = serde_json::json!({ "item": item, "art": art });
        let loot = rig.kernel.packs().call::<Item, Loot>(&mut rig.said, "a:it", "on_use", loot);
        loot.map(Option::unwrap).map_or_else(|error| error.to_string(), |it| format!("{} {}", it.item, it.art))
    };
    assert_eq!(result("a:old", "a:./x.png"), "a:it a:x.png");
    assert_holds(&result("a:if", "a:x.png"), &["field `item`", "unknown item `a:if`"]);
    assert_holds(&result("a:it", "a:y.png"), &["field `art`", "unknown file `y.png`"]);
    rig.emit("a:x");
    assert_holds(&rig.log(), &["drop_loot", "unknown item `a:gone`"]);
}
