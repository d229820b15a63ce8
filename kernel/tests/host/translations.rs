//! Texts in Fluent.

use std::collections::BTreeMap;

use rekindle::Kernel;

use crate::contents::limited;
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
        ("ja", "n", i64::MAX, "9,223,372,036,854,775,807 many"),
        ("en", "only", 0, "tylko"),
    ] {
        assert_eq!(tr(&mut rig, language, key, n), text);
    }
    assert_eq!(tr(&mut rig, "fr", "price", 2.25001), "2,3 sous");
    assert!(!rig.log().contains("warning"));
    assert!(rig.kernel.set_language(&mut rig.said, "deutsch").is_err());
}

/// `0.0~0.2` as `0.0`, `0.1` and `0.2`, each with its number of decimals.
fn samples(range: &str) -> impl Iterator<Item = (f64, usize)> {
    let (first, last) = range.split_once('~').unwrap_or((range, range));
    let decimals = first.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let [first, last] = [first, last].map(|end| end.replace('.', "").parse::<u64>().unwrap());
    (first..=last).map(move |digits| (format!("{digits}e-{decimals}").parse().unwrap(), decimals))
}

#[test]
fn every_language_of_cldr_counts_as_its_samples_say() {
    let forms = "[zero] zero\n [one] one\n [two] two\n [few] few\n [many] many\n *[other] other";
    let mut ftl = String::new();
    for (kind, decimals) in (0..=6).map(|decimals| ("cardinal", decimals)).chain([("ordinal", 0)]) {
        let selector = format!("NUMBER($n, type: \"{kind}\", minimumFractionDigits: {decimals})");
        ftl += &format!("{kind}{decimals} = {{ {selector} ->\n {forms}\n}}\n");
    }
    let (mut heading, mut cases) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for line in include_str!("../fixtures/cldr/plurals.txt").lines().filter(|line| !line.starts_with('#')) {
        let words = Vec::from_iter(line.split_whitespace());
        if !line.starts_with(' ') {
            heading = words;
            continue;
        }
        for (number, decimals) in words[1..].iter().flat_map(|range| samples(range)) {
            for language in &heading[1..] {
                cases.entry(*language).or_default().push((format!("a:{}{decimals}", heading[0]), number, words[0]));
            }
        }
    }
    for (variety, language) in [("sr-Latn", "sr"), ("sr-ME", "sr"), ("uz-Cyrl", "uz"), ("pt-BR", "pt"), ("iw", "he")] {
        cases.insert(variety, cases[language].clone());
    }
    let files = cases.keys().map(|language| (format!("locale/{language}.ftl"), ftl.clone()));
    let mut rig = Rig::new(Kernel::in_memory().pack("a", files.chain([("pack.ron".into(), manifest("a", ""))])));
    let mut wrong = Vec::new();
    for (language, cases) in &cases {
        rig.kernel.set_language(&mut rig.said, language).unwrap();
        for (key, number, form) in cases {
            let given = rig.kernel.packs().tr(key, serde_json::json!({ "n": number }));
            wrong.extend((given != *form).then(|| format!("{language} {key} {number}: {given}, not {form}")));
        }
    }
    assert_eq!((cases.len(), wrong), (230, Vec::new()));
}

#[test]
fn a_player_gets_the_nearest_language_that_there_is() {
    for (player, there, nearest) in [
        ("de", "de-AT de-DE", "de-DE"),
        ("de-AT", "de de-CH de-DE", "de"),
        ("pt", "pt-AO pt-BR pt-PT", "pt-BR"),
        ("pt-MZ", "pt-BR pt-PT", "pt-PT"),
        ("es-MX", "es-ES", "es-ES"),
        ("es-MX", "es-419 es-ES", "es-419"),
        ("en-AU", "en-GB", "en-GB"),
        ("zh_CN", "zh-Hans zh-Hant", "zh-Hans"),
        ("zh-TW", "zh zh-Hans zh-Hant", "zh-Hant"),
        ("zh-HK", "zh-CN zh-TW", "zh-TW"),
        ("zh-Hans", "zh-CN zh-TW", "zh-CN"),
        ("zh-TW", "zh", "zh"),
        ("sr_RS@latin", "sr sr-Latn", "sr-Latn"),
        ("no", "nb", "nb"),
        ("iw", "he", "he"),
        ("nl", "de", "en"),
        ("C.UTF-8", "de", "en"),
    ] {
        let project = project("", &[]);
        for language in there.split(' ').chain(["en"]) {
            project.write(&format!("packs/a/locale/{language}.ftl"), format!("which = {language}"));
        }
        assert_eq!(tr(&mut project.start(), player, "which", ()), nearest, "for {player}");
    }
}

#[test]
fn numbers_are_written_as_the_language_writes_them() {
    let ftl = r#"
plain = { $n }
percent = { NUMBER($n, style: "percent") }
two = { NUMBER($n, maximumFractionDigits: 2) }
whole = { NUMBER($n, maximumFractionDigits: 0) }
year = { NUMBER($n, useGrouping: "false") }
clock = { NUMBER($n, minimumIntegerDigits: 2) }
rough = { NUMBER($n, minimumSignificantDigits: 2, maximumSignificantDigits: 2) }
exact = { NUMBER($n, minimumFractionDigits: 1) ->
    [0] none
    [one] a star
   *[other] stars
}
"#;
    let files = ["ar", "de", "en", "es", "fa", "fr", "hi", "tr"].map(|language| format!("{language}.ftl"));
    let mut rig = project("", &files.each_ref().map(|name| (&**name, ftl))).start();
    for (language, key, n, text) in [
        ("en", "plain", 0.1 + 0.2, "0.3"),
        ("en", "plain", -0.0001, "0"),
        ("en", "plain", f64::from(0.1_f32), "0.1"),
        ("de", "plain", 1234.5, "1.234,5"),
        ("fr", "plain", -1234.5, "-1\u{202f}234,5"),
        ("hi", "plain", 1e7, "1,00,00,000"),
        ("en-IN", "plain", 1e5, "1,00,000"),
        ("ar-EG", "plain", 12.5, "١٢٫٥"),
        ("pl", "plain", 1.5, "1.5"),
        ("en", "percent", 0.07, "7%"),
        ("de", "percent", 0.256, "26\u{a0}%"),
        ("es-MX", "percent", 0.5, "50%"),
        ("tr", "percent", -0.5, "-%50"),
        ("fa", "percent", 0.5, "۵۰٪"),
        ("en", "two", 1.005, "1.01"),
        ("en", "two", 0.125, "0.13"),
        ("en", "whole", 2.5, "3"),
        ("en", "whole", -0.5, "-1"),
        ("en", "year", 2024.0, "2024"),
        ("en", "clock", 5.0, "05"),
        ("en", "rough", 1250.0, "1,300"),
        ("en", "rough", 9.99, "10"),
        ("en", "rough", 0.5, "0.50"),
        ("en", "exact", 0.0, "none"),
        ("en", "exact", 1.0, "stars"),
    ] {
        assert_eq!(tr(&mut rig, language, key, n), text, "{key} in {language}");
    }
}

#[test]
fn an_untranslated_text_inside_a_translated_one_keeps_its_own_language() {
    let english = "coins = { $n ->\n [one] a coin\n *[other] { $n } coins\n}";
    let mut rig = project("", &[("en.ftl", english), ("fr.ftl", "have = { $n } : { coins }")]).start();
    assert_eq!(tr(&mut rig, "fr", "have", 1.5), "1,5 : 1.5 coins");
}

#[test]
fn a_term_sees_only_its_own_arguments() {
    let ftl = "-inn = { $case ->\n [of] { -the } inn's\n *[plain] inn\n}\n  .sex = f\n-the = the\n\
               door = { -inn(case: \"of\") } door, { -inn }, { $n }, { -inn.sex ->\n [f] she\n *[m] he\n}";
    let mut rig = project("", &[("en.ftl", ftl)]).start();
    assert_eq!(tr(&mut rig, "en", "door", "x"), "the inn's door, inn, x, she");
    assert_eq!(tr(&mut rig, "en", "-the", ()), "-the");
}

#[test]
fn an_argument_is_isolated_only_where_it_or_its_text_runs_right_to_left() {
    let files =
        [("en.ftl", "hi = Hi { $n }!\nbare = { $n }"), ("he.ftl", "hi = שלום { $n }!"), ("dv.ftl", "hi = { $n }!")];
    let mut rig = project("", &files).start();
    for (language, key, name, text) in [
        ("en", "hi", "Ann", "Hi Ann!"),
        ("en", "hi", "דנה", "Hi \u{2068}דנה\u{2069}!"),
        ("en", "bare", "דנה", "דנה"),
        ("he", "hi", "Ann", "שלום \u{2068}Ann\u{2069}!"),
        ("dv", "hi", "Ann", "\u{2068}Ann\u{2069}!"),
        ("ar", "hi", "Ann", "Hi Ann!"),
    ] {
        assert_eq!(tr(&mut rig, language, key, name), text);
    }
}

#[test]
fn a_language_may_be_a_folder_and_keeps_a_file_that_is_named_like_a_strangers_pack() {
    let files =
        [("en/items.ftl", "sword = Sword"), ("en/Foes/Big ones.ftl", "troll = Troll"), ("en/later.ftl", "x = X")];
    let project = project("", &files);
    project.pack("a", r#"optional: { "later": "*" }"#, "");
    let mut rig = project.start();
    assert_eq!(["sword", "troll", "x"].map(|key| tr(&mut rig, "en", key, ())), ["Sword", "Troll", "x"]);
    project.pack("items", "", "");
    project.pack("later", "", "");
    rig.sync();
    assert_eq!(
        ["a:sword", "items:sword", "later:x"].map(|key| rig.kernel.packs().tr(key, ())),
        ["Sword", "Sword", "X"]
    );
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
        ("de.ftl", &deep, "limit of 1000 brackets", "hi bye"),
        ("german.ftl", "hi = hallo", "`german` names no language", "hi bye"),
        ("de.ftl.txt", "hi = hallo", "call it locale/de.ftl", "hi bye"),
        ("de/more.ftl.txt", "hi = hallo", "does not end in .ftl", "hi bye"),
    ] {
        let main = r#"let text = tr("hi") + " " + tr("bye"); on("a:x", || say(text));"#;
        let project = project(main, &[("en.ftl", "hi = hi\nbye = bye"), (name, text)]);
        let mut rig = Rig::new(Kernel::builder(project.0.path()).language("de"));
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
        project.write("packs/a/locale/en.ftl", encode("# mine\nn =\n\t{ $n } Äpfel\n"));
        project.write("packs/a/main.rhai", encode(&format!("// mine\n{main}\n")));
        project.write("packs/a/pack.ron", encode(&format!("// mine\n{}\n", manifest("a", ""))));
        project.write("packs.ron", encode("// mine\n(disabled: [\"b\"])\n"));
        project.write("settings.ron", encode("// mine\n{ \"a:n\": 2 }\n"));
        let mut rig = project.start();
        assert_eq!((rig.emit("a:x"), rig.log()), (vec!["2 Äpfel".into()], String::new()));
    }
}

#[test]
fn no_entry_can_bring_the_parser_down_or_cost_the_others() {
    for (entry, why) in [
        (format!("bad = {{ {}", "F(\")}\", ".repeat(100_000)), "limit of 1000 brackets"),
        (format!("bad = {{\n{}", "F(\n".repeat(100_000)), "limit of 1000 brackets"),
        (format!("bad = {}", "{ $n ->\n*[a] ".repeat(499)), "this text is left out"),
        (format!("bad = {}", "{".repeat(1_000)), "this text is left out"),
        (format!("bad = {{ F({}) }}", String::from_iter((0..5_000).map(|n| format!("a{n}: 1, ")))), "limit of 1000"),
        (format!("{} = x", "b".repeat(251)), "limit of 250 letters"),
        ("bad = { \"\\u00é\" }".into(), "escape"),
    ] {
        let text = format!("first = C:\\Über {{\n-term\n}}\n{entry}\n-term = {{ \"\\u00e9\" }}\nlast = C:\\users\\ä");
        let mut rig = project("", &[("en.ftl", &text)]).start();
        assert_holds(&rig.log(), &["warning", "packs/a/locale/en.ftl:", why]);
        assert_eq!(["first", "last"].map(|key| tr(&mut rig, "en", key, 0)), ["C:\\Über é", "C:\\users\\ä"]);
    }
}

#[test]
fn a_text_cannot_grow_without_bounds() {
    let long = "x".repeat(100_000);
    let text = format!("long = {long}\nrefers = {}\nrepeats = {}", "{ long }".repeat(90), "{ $n }".repeat(90));
    let mut rig = project("", &[("en.ftl", &text)]).start();
    assert_eq!(tr(&mut rig, "en", "long", 0), long);
    for key in ["refers", "repeats"] {
        assert!(tr(&mut rig, "en", key, &long).len() < 4 << 20);
        assert_holds(&rig.log(), &[key, "limit of 4 MiB"]);
    }
}

#[test]
fn a_script_pays_for_the_texts_that_it_asks_for() {
    let project = project(r#"on("a:x", || loop { tr("a"); say(1); });"#, &[]);
    project.write("packs/a/locale/en.ftl", format!("a = {{ -b(c: \"{}\") }}\n-b = b", "x".repeat(160_000)));
    let mut rig = Rig::new(limited(&project, |budgets| budgets.call_time = std::time::Duration::from_millis(1)));
    assert!((1..=10).contains(&rig.emit("a:x").len()));
}

#[test]
fn only_the_first_unknown_keys_of_a_pack_are_warned_of() {
    let ask = "for n in 0..1500 { tr(`key-${n}`); tr(`no${n}:key`); }";
    let mut rig = project(&format!("{ask} on(\"a:x\", || {{ {ask} }});"), &[("en.ftl", "key-0s = x")]).start();
    assert_eq!(rig.log().matches("unknown text").count(), 100);
    rig.emit("a:x");
    assert_eq!(rig.log().matches("unknown text").count(), 200);
}

#[test]
fn translations_over_a_limit_cost_only_the_pack_that_has_the_most() {
    let texts = |count: usize| String::from_iter((0..count).map(|n| format!("k{n} = {n}\n")));
    let project = Project::new(&["a", "b", "c", "d", "e"].map(|id| (id, "", "")));
    for (id, count) in [("a", 3_000), ("b", 1_900), ("c", 1_800), ("d", 1_700), ("e", 10)] {
        project.write(&format!("packs/{id}/locale/en.ftl"), texts(count));
    }
    let rig = Rig::new(limited(&project, |budgets| budgets.translations_size = 1 << 20));
    let all = "packs/b/locale/en.ftl is not read: all packs' translations take more than the limit of 2 MiB";
    assert_holds(&rig.log(), &["packs/a/locale/en.ftl is not read: its pack's", "limit of 1 MiB", all]);
    assert_eq!(
        ["a", "b", "c", "d", "e"].map(|id| rig.kernel.packs().tr(&format!("{id}:k1"), ())),
        ["k1", "k1", "1", "1", "1"]
    );

    (100..601).for_each(|region| project.write(&format!("packs/e/locale/de-{region}.ftl"), "k = x"));
    assert_holds(&project.start().log(), &["packs/e/locale/de-600.ftl is not read", "limit of 500 languages"]);
}
