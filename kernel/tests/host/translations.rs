//! Texts in Fluent.

use crate::rig::{Project, Rig, assert_holds, manifest};

fn project(main: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::new(&[("a", "", main)]);
    files.iter().for_each(|(name, text)| project.write(&format!("packs/a/locale/{name}"), text));
    project
}

fn tr(rig: &mut Rig, language: &str, key: &str, n: impl serde::Serialize) -> String {
    rig.kernel.set_language(&mut rig.said, language).unwrap();
    rig.kernel.packs().tr(&format!("a:{key}"), serde_json::json!({ "n": n }))
}

#[test]
fn each_text_falls_back_by_itself_and_counts_by_the_rules_of_its_own_language() {
    let files = [
        (
            "en.ftl",
            "-town = Split\nhi = hi\nbye = bye\n  .title = Bye\nn = { $n ->\n [one] one\n *[other] { $n } many\n}",
        ),
        ("de.ftl", "hi = hallo { -town }\nbye = tschüss"),
        ("de_at.ftl", "bye = baba, { hi }"),
        ("pl.ftl", "n = { $n ->\n [one] jeden\n [few] kilka\n *[many] wiele\n}\nonly = tylko"),
        (
            "fr.ftl",
            "price = { NUMBER($n, maximumFractionDigits: 1) } { NUMBER($n, minimumFractionDigits: 999) ->\n [one] sou\n *[other] sous\n}",
        ),
    ];
    let mut rig = project("", &files).start();
    assert_eq!(rig.kernel.languages(), ["de", "de-AT", "en", "fr", "pl"]);
    for (language, key, n, text) in [
        ("de-AT", "bye", 0, "baba, hallo Split"),
        ("DE_ch", "bye", 0, "tschüss"),
        ("de-AT", "bye.title", 0, "Bye"),
        ("pl-PL", "n", 22, "kilka"),
        ("pl", "n", 25, "wiele"),
        // French would take 0 for "one".
        ("fr", "n", 0, "0 many"),
        ("ja", "n", i64::MAX, "9223372036854775807 many"),
        ("en", "only", 0, "tylko"),
    ] {
        assert_eq!(tr(&mut rig, language, key, n), text);
    }
    assert_eq!(tr(&mut rig, "fr", "price", 2.25001), "2.3 sous");
    assert!(!rig.log().contains("warning"));
    assert!(rig.kernel.set_language(&mut rig.said, "deutsch").is_err());
}

#[test]
fn a_pack_that_translates_while_loading_follows_the_language_and_other_packs_translations() {
    let project = project(r#"let text = tr("hi"); on("a:x", || say(text));"#, &[("en.ftl", "hi = hi")]);
    project.pack("b", "", r#"on("a:x", || say(tr("a:hi")));"#);
    project.write("packs/german/pack.ron", manifest("german", r#"depends: { "a": "*" }"#));
    project.write("packs/german/locale/de/a.ftl", "hi = hallo");
    let mut rig = project.start();
    rig.kernel.set_language(&mut rig.said, "de").unwrap();
    assert_holds(&rig.log(), &["reloaded: a, german in", "language: de"]);
    assert_eq!(rig.emit("a:x"), ["hallo"; 2]);
    project.write("packs/german/locale/de/a.ftl", "hi = servus");
    rig.sync();
    assert_eq!(rig.emit("a:x"), ["servus"; 2]);
    project.write("packs.ron", r#"(disabled: ["german"])"#);
    rig.sync();
    assert_eq!(rig.emit("a:x"), ["hi"; 2]);
}

#[test]
fn a_bad_file_is_named_with_its_line_and_costs_only_the_bad_text() {
    let deep = format!("hi = {}", "{".repeat(100_000));
    for (name, text, warning, said) in [
        ("de.ftl", "bye = tschüss\nhi = { $n\nmore = x", "de.ftl:2:", "hi tschüss"),
        ("de.ftl", "bye = tschüss\nhi: hallo", "de.ftl:2:3", "hi tschüss"),
        ("de.ftl", "bye = tschüss\nhi\u{a0}= hallo", "U+00A0", "hi tschüss"),
        ("de.ftl", "bye = x\n\nbye = tschüss", "de.ftl:3:1", "hi tschüss"),
        ("de.ftl", "hi = hallo { $nam }", "`a:hi` in de needs the variable `nam`", "hi bye"),
        ("de.ftl", "hi = { bye }\nbye = { hi }", "cannot be put together", "hi bye"),
        ("de.ftl", &deep, "nest more than 100 deep", "hi bye"),
        ("german.ftl", "hi = hallo", "`german` names no language", "hi bye"),
        ("de.ftl.txt", "hi = hallo", "call it locale/de.ftl", "hi bye"),
    ] {
        let main = r#"let text = tr("hi") + " " + tr("bye"); on("a:x", || say(text));"#;
        let project = project(main, &[("en.ftl", "hi = hi\nbye = bye"), (name, text)]);
        let mut rig = Rig::new(rekindle::Kernel::builder(project.0.path()).language("de"));
        assert_holds(&rig.log(), &["warning: [a]", warning]);
        assert_eq!(rig.emit("a:x"), [said]);
    }
}

#[test]
fn an_unknown_key_gives_itself_and_does_not_flood_the_log() {
    let mut rig = project(r#"on("a:x", || say(tr("helo")));"#, &[("en.ftl", "hello = hi")]).start();
    (0..50).for_each(|_| assert_eq!(rig.emit("a:x"), ["helo"]));
    let log = rig.log();
    assert_holds(&log, &["unknown text `helo`; did you mean `hello`?", "packs/a/main.rhai:1:18"]);
    assert_eq!(log.matches("warning").count(), 1, "{log}");
}

#[test]
fn a_players_files_and_translations_read_the_same_however_they_were_saved() {
    let utf16 = |text: &str| Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    let encodings: [&dyn Fn(&str) -> _; 4] = [
        &|text| format!("\u{feff}{text}").into(),
        &|text| text.replace('\n', "\r\n").into(),
        &|text| text.replace('\n', "\r").into(),
        &utf16,
    ];
    for encode in encodings {
        let main =
            r#"setting("n", #{ type: "int", fallback: 1 }); on("a:x", || say(tr("n", #{ n: settings::get("n") })));"#;
        let project = Project::new(&[("a", "", main), ("b", "", "throw 1")]);
        project.write("packs/a/locale/en.ftl", encode("# mine\nn = { $n } Äpfel\n"));
        project.write("packs/a/main.rhai", encode(&format!("// mine\n{main}\n")));
        project.write("packs/a/pack.ron", encode(&format!("// mine\n{}\n", manifest("a", ""))));
        project.write("packs.ron", encode("// mine\n(disabled: [\"b\"])\n"));
        project.write("settings.ron", encode("// mine\n{ \"a:n\": 2 }\n"));
        let mut rig = project.start();
        assert_eq!((rig.emit("a:x"), rig.log()), (vec!["2 Äpfel".into()], String::new()));
    }
}
