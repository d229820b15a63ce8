//! Hover, definitions, references and symbols.

use serde_json::{Value, json};

use super::client::{CURSOR, Editor};
use super::{BASE, FARM, MAIN, project};
use crate::examples::entries;
use crate::rig::assert_says;

/// The farm's script, with the cursor as in `marked`, which is a part of it.
fn farm_at(marked: &str) -> String {
    assert!(FARM.contains(&marked.replace(CURSOR, "")), "{marked}");
    FARM.replacen(&marked.replace(CURSOR, ""), marked, 1)
}

#[test]
fn hover_has_the_words_of_the_host_and_of_packs() {
    let project = project();
    let mut editor = Editor::start(&project);
    for (marked, parts) in [
        ("gi‸ve", &["give(id: string, n: int)", "Puts items into the inventory."][..]),
        ("‸patch", &["patch(kind: string, id: string, fields: map)", "Changes fields"]),
        ("pri‸nt", &["print(text: ?)", "Writes a line to the log"]),
        ("words::count‸", &["fn count(n, noun)", "Says how many there are."]),
        ("MO‸ST", &["MOST = 9", "The most that fit."]),
        ("item.ga‸ined", &["The player has been given items.", "`count`", "How many."]),
        ("ev.co‸unt", &["`count`: an int", "How many."]),
        ("if e‸v", &["item.gained", "`count`"]),
        ("\"it‸em\"", &["Something that the player can carry.", "`price`", "on_use"]),
        ("pri‸ce", &["`price`", "In gold."]),
        ("base:wo‸od", &["item `base:wood`", "price: 2", "Defined by `base`, and patched by `farm`."]),
        ("base:te‸xt", &["packs/base/text.rhai", "fn count(n, noun)"]),
    ] {
        // It is the same while another line is unfinished.
        for unfinished in ["", "let x = (1 +\n"] {
            let hover = editor.ask("hover", MAIN, &(farm_at(marked) + unfinished));
            assert_says(hover["contents"]["value"].as_str().unwrap_or_else(|| panic!("nothing at {marked}")), parts);
        }
    }
    assert_says(&editor.ask("hover", MAIN, "gi‸ve(\"a\", ").to_string(), &["Puts items"]);
    assert_eq!(editor.ask("hover", MAIN, "// gi‸ve"), json!(null));
}

#[test]
fn hover_and_completion_show_the_text_and_the_example_of_the_reference() {
    let project = project();
    project.run("defs", 0);
    let (page, mut editor) = (project.read("definitions/reference.md"), Editor::start(&project));
    let text_of = |name: &str| {
        let entry = entries(&page).into_iter().find(|entry| entry.name == name).expect(name);
        entry.text.rsplit_once("\n- `").map_or(entry.text, |(_, rest)| rest.split_once('\n').unwrap().1).trim()
    };
    assert_says(text_of("store::update"), &["Gives the closure", "**When:**", "```rhai", "// => 1"]);
    let (test, hook) = ("packs/farm/tests/a.rhai", "hooks/a.rhai");
    for (path, marked, name, unlike) in [
        (MAIN, "on(\"tick\", || store::upd‸ate(\"a\", 0, |n| n + 1));", "store::update", "store::get"),
        (MAIN, "on(\"world.re‸ady\", || 1);", "world.ready", "tick"),
        (MAIN, "let list = [1]; list.le‸n();", "array.len", "string.len"),
        (MAIN, "cla‸mp(1, 2.0, 3);", "clamp", "lerp"),
        (MAIN, "fn f(bytes) { bytes.write‸_le(0, 2, 1) }", "blob.write_le", "blob.write_be"),
        (MAIN, "ta‸ke(\"base:wood\", 1);", "take", "give"),
        (test, "test(\"a\", |t| t.adv‸ance(1));", "t.advance", "h.advance"),
        (hook, "hook(#{ about: \"a\" }, |h| h.adv‸ance(1));", "h.advance", "t.advance"),
    ] {
        let hover = editor.ask("hover", path, marked);
        let shown = hover["contents"]["value"].as_str().unwrap_or_else(|| panic!("nothing at {marked}"));
        assert!(shown.contains(text_of(name)) && !shown.contains(text_of(unlike)), "{marked}:\n{shown}");
    }
    for (marked, label, name) in
        [("store::‸", "update", "store::update"), ("\"a\".‸", "trim", "string.trim"), ("on(\"‸", "tick", "tick")]
    {
        let items = editor.ask("completion", MAIN, marked);
        let item = items.as_array().unwrap().iter().find(|item| item["label"] == label).expect(label);
        assert_eq!(item["documentation"]["value"], text_of(name));
    }
}

#[test]
fn definitions_are_found_in_other_packs() {
    let project = project();
    let mut editor = Editor::start(&project);
    for (marked, place) in [
        ("words::co‸unt", "packs/base/text.rhai:2:count"),
        ("MO‸ST", "packs/base/text.rhai:5:MOST"),
        ("base:te‸xt", "packs/base/text.rhai:1:"),
        ("base:wo‸od", "packs/base/main.rhai:3:wood"),
        ("base:or‸e_1", "packs/base/main.rhai:5:define"),
        ("base:da‸wn", "packs/base/main.rhai:6:base:dawn"),
        ("if e‸v", "packs/farm/main.rhai:4:ev"),
    ] {
        let found = editor.ask("definition", MAIN, &farm_at(marked));
        assert_eq!(editor.places(&found), [place], "{marked}");
    }
    editor.set("packs/base/main.rhai", &format!("\r\n\r\n{}", BASE.replace('\n', "\r\n")));
    for (marked, place) in
        [("base:wo‸od", "packs/base/main.rhai:5:wood"), ("base:or‸e_1", "packs/base/main.rhai:7:define")]
    {
        let found = editor.ask("definition", MAIN, &farm_at(marked));
        assert_eq!(editor.places(&found), [place], "after an unsaved edit");
    }
}

#[test]
fn references_are_found_in_every_pack_and_test() {
    let project = project();
    project.write(
        "packs/farm/tests/t.rhai",
        "// base:wood\ntest(\"a\", |t| t.assert(content::has(\"item\", \"base:wood\")));",
    );
    let mut editor = Editor::start(&project);
    for (marked, places) in [
        ("words::co‸unt", &["base/main.rhai:5:count", "base/text.rhai:2:count", "farm/main.rhai:3:count"][..]),
        ("base:wo‸od", &["base/main.rhai:3:wood", "farm/main.rhai:2:base:wood", "farm/tests/t.rhai:2:base:wood"]),
        ("base:da‸wn", &["base/main.rhai:6:base:dawn", "farm/main.rhai:3:base:dawn"]),
    ] {
        let found = editor.ask("references", MAIN, &farm_at(marked));
        assert_eq!(editor.places(&found), Vec::from_iter(places.iter().map(|place| format!("packs/{place}"))));
    }
}

#[test]
fn symbols_are_listed_for_a_file_and_found_in_the_project() {
    let names = |symbols: &Value| {
        Vec::from_iter(symbols.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().to_owned()))
    };
    let project = project();
    let mut editor = Editor::start(&project);
    let outline =
        editor.ask("documentSymbol", "packs/base/main.rhai", &format!("{BASE}let = ‸\nconst N = 1;\nfn last() {{}}"));
    assert_eq!(names(&outline), ["base:tool", "base:wood", "base:goat", "on pack.init", "N", "last"]);
    for (query, place) in [("COUN", "packs/base/text.rhai:2:count"), ("base:wo", "packs/base/main.rhai:3:wood")] {
        let found = editor.request("workspace/symbol", json!({ "query": query })).unwrap();
        assert_eq!(editor.places(&json!([found[0]["location"]])), [place]);
        assert_eq!(names(&found).len(), 1);
    }
}
