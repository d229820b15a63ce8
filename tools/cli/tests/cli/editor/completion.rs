//! Completion and signature help, mostly in lines that do not parse.

use serde_json::{Value, json};

use super::client::{CURSOR, Editor, edited};
use super::{BASE, FARM, MAIN, project};

fn labels(items: &Value) -> Vec<&str> {
    items.as_array().into_iter().flatten().map(|item| item["label"].as_str().unwrap()).collect()
}

/// The text, what has to be offered, and what must not be.
const CASES: &[(&str, &str, &str)] = &[
    ("gi‸", "give define store words later while", "update store::get + get$len"),
    ("let size = \"größe 🥕\"; let held = 1; print(\"ö\", he‸", "held", ""),
    ("fn f(first) { let second = 1; ‸", "first second later", ""),
    ("store::‸", "get update", "give"),
    ("if true { words::co‸ }", "count MOST", "secret give"),
    ("import \"‸", "base:text", "give"),
    ("import \"base:te‸\" as other;", "base:text", ""),
    ("on(\"‸", "item.gained world.ready base:dawn", "item"),
    ("on(\"item.ga‸\")", "item.gained", ""),
    ("schedule(2, \"‸", "base:dawn", ""),
    ("define(\"‸", "item creature base:tool", "base:wood"),
    ("patch(\"item\", \"‸", "base:wood base:ore_1", "base:goat"),
    ("content::invoke(\"item\", \"base:wood\", \"‸", "on_use", "on_arrive"),
    ("on(\"tick\", || summon(\"‸", "base:goat", ""),
    ("has_pack(\"‸\");", "base", "base:wood"),
    ("on(\"item.gained\", |ev| ev.item == \"base:‸", "base:wood", ""),
    ("define(\"item\", #{ ‸", "name price on_use", "give"),
    ("define(\"item\", #{\n  id: \"a\",\n  name: \"A\",\n  pr‸\n  category: \"food\",\n});", "price", "name"),
    ("define(\"base:tool\", #{ id: \"axe\", ‸ });", "weight on_swing", "price"),
    ("define(\"item\", #{ id: \"a\", crafted_from: \"‸", "base:wood", "base:goat"),
    ("define(\"item\", #{ id: \"a\", category: \"‸\" });", "food tool", "base:wood"),
    ("on(\"item.gained\", |ev| ev.‸", "item count", "price give"),
    ("on(\"item.gained\", |ev| ev?.co‸);", "count", ""),
    ("on(\"item.gained\", |ev| {\n  ev.‸\n  print(1);\n});", "count", ""),
    ("on(\"item.gained\", |ev| {\n  if ev.‸\n  print(1);\n});", "count", ""),
    ("on(\"item.gained\", |ev| {\n  if max(ev.‸ {\n  print(1);\n }\n});", "count", ""),
    ("on(\"item.gained\", |ev| {\r\n  give(\"ö🥕\", [#{ n: ev.‸\r\n});", "count", ""),
    ("on(\"item.gained\", |ev| {\n  print(`got ${ev.‸\n});", "count", ""),
    ("on(\"item.gained\", |ev| {\n  switch ev.‸\n});", "count", ""),
    ("on(\"item.gained\", |ev| {\n  ev // the event\n    .‸\n});", "count", ""),
    ("on(\"item.gained\", |ev| {\n  let a = ;\n  let b = 1\n  ev.‸\n});", "count", ""),
    ("on(\"item.gained\", |ev| ev.item.‸", "starts_with len", "count push"),
    ("content::get(\"item\", \"base:wood\").‸", "price name", ""),
    ("let n1 = [1]; n1.‸", "push", "starts_with"),
];

#[test]
fn each_place_offers_what_fits_there() {
    let project = project();
    let (mut editor, mut wrong) = (Editor::start(&project), Vec::new());
    for (text, wanted, unwanted) in CASES {
        let items = editor.ask("completion", MAIN, &format!("{FARM}{text}\nfn later() {{ 1 }}\n"));
        let offered = labels(&items);
        wrong.extend(wanted.split_whitespace().filter(|it| !offered.contains(it)).map(|it| format!("no {it}: {text}")));
        wrong.extend(unwanted.split_whitespace().filter(|it| offered.contains(it)).map(|it| format!("{it}: {text}")));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    for text in
        ["// gi‸", "/* store::‸ */", "print(\"gi‸", "let gi‸", "fn f(gi‸", "on(\"tick\", |e‸", "print(1.‸", "`gi‸`"]
    {
        assert_eq!(labels(&editor.ask("completion", MAIN, text)), [""; 0], "{text}");
    }
}

#[test]
fn an_item_replaces_what_has_been_typed_of_it() {
    let project = project();
    let mut editor = Editor::start(&project);
    for (text, label, result) in [
        ("/* 🥕ö */ on(\"item.ga‸\", || 1);", "item.gained", "/* 🥕ö */ on(\"item.gained\", || 1);"),
        ("\u{feff}store::up‸(", "update", "\u{feff}store::update("),
    ] {
        let items = editor.ask("completion", MAIN, text);
        let item = items.as_array().unwrap().iter().find(|item| item["label"] == label).unwrap();
        assert_eq!(edited(&text.replace(CURSOR, ""), &item["textEdit"]), result);
        assert!(item["documentation"]["value"].is_string(), "{item}");
    }
}

#[test]
fn what_another_file_has_not_saved_yet_is_offered() {
    let project = project();
    let mut editor = Editor::start(&project);
    editor.set("packs/base/main.rhai", &format!("{BASE}define(\"item\", #{{ id: \"clay\", name: \"Clay\" }});"));
    editor.set("packs/base/text.rhai", "fn fresh() { 1 }\nfn half(");
    assert!(labels(&editor.ask("completion", MAIN, "patch(\"item\", \"‸")).contains(&"base:clay"));
    assert_eq!(labels(&editor.ask("completion", MAIN, &format!("{FARM}words::‸"))), ["fresh"]);
}

#[test]
fn a_test_s_own_functions_are_offered_only_in_tests() {
    let project = project();
    let mut editor = Editor::start(&project);
    assert!(labels(&editor.ask("completion", "packs/farm/tests/new.rhai", "test(\"a\", |t| t.‸")).contains(&"eq"));
    assert!(labels(&editor.ask("completion", "packs/farm/tests/new.rhai", "te‸")).contains(&"test"));
    assert!(!labels(&editor.ask("completion", MAIN, "te‸")).contains(&"test"));
}

#[test]
fn signature_help_marks_the_argument_being_written() {
    let project = project();
    let mut editor = Editor::start(&project);
    for (text, label, parameter) in [
        ("give(‸", "give(id: string, n: int)", "id: string"),
        ("give(\"a, (b\", [1, 2]‸);", "give(id: string, n: int)", "n: int"),
        ("store::get(\"a\", ‸", "store::get(key: string, fallback: ?)", "fallback: ?"),
        ("give(words::count(1, ‸", "count(n, noun)", "noun"),
        ("own(1, ‸\nfn own(a, b) { a + b }", "own(a, b)", "b"),
    ] {
        let help = editor.ask("signatureHelp", MAIN, &format!("{FARM}{text}"));
        let number = |value: &Value| value.as_u64().unwrap_or_else(|| panic!("{text}: {help}")) as usize;
        let signature = &help["signatures"][number(&help["activeSignature"])];
        let marked = &signature["parameters"][number(&help["activeParameter"])]["label"];
        assert_eq!(signature["label"], label);
        assert_eq!(&label[number(&marked[0])..number(&marked[1])], parameter);
    }
    let help = editor.ask("signatureHelp", MAIN, "\"text\".starts_with(‸");
    assert_eq!(help["signatures"][0]["parameters"].as_array().map(Vec::len), Some(1), "{help}");
    assert_eq!(editor.ask("signatureHelp", MAIN, "on(\"tick\", || { ‸ });"), json!(null));
}

#[test]
fn every_request_is_answered_wherever_a_text_is_cut() {
    let project = project();
    let (mut editor, mut random) = (Editor::start(&project), fastrand::Rng::with_seed(1));
    let whole = format!("{FARM}{BASE}fn f(a) {{ #\"ö\"# + 'ö' + a[0]?.b }}\r\n");
    for _ in 0..40 {
        let mut cut = || whole.floor_char_boundary(random.usize(..=whole.len()));
        let text = format!("{}{CURSOR}{}", &whole[..cut()], &whole[cut()..]);
        for method in
            ["completion", "signatureHelp", "hover", "definition", "references", "documentSymbol", "codeAction"]
        {
            editor.ask(method, MAIN, &text);
        }
    }
    assert_eq!(editor.check(MAIN, FARM), [json!(null); 0]);
}
