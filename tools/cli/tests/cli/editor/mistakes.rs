//! Diagnostics, as files are edited, saved and broken, and their quick fixes.

use serde_json::{Value, json};

use super::client::{CURSOR, Editor, edited, span};
use super::{BASE, FARM, MAIN, TEXT, project};
use crate::rig::{Project, assert_says};

const NONE: [Value; 0] = [];

#[test]
fn an_unsaved_mistake_is_underlined_however_the_file_is_written() {
    let project = project();
    let mut editor = Editor::start(&project);
    let line = "on(\"item.gained\", |ev| print(\"🥕\tMöhre\" + ev.cuont));";
    for text in [line.into(), format!("\u{feff}{line}"), format!("// ö\r\n\r\n{line}\r\n"), format!("{FARM}{line}")] {
        let shown = editor.check(MAIN, &text);
        assert_eq!(shown.len(), 1, "{shown:#?}");
        assert_eq!((&text[span(&text, &shown[0]["range"])], &shown[0]["severity"]), ("cuont", &json!(1)));
        assert_says(&shown[0]["message"].to_string(), &["cuont", "count"]);
    }
    let text = "// ö\r\nlet a = \"🥕\" + ;\r\n";
    assert_eq!(span(text, &editor.check(MAIN, text)[0]["range"]).start, text.find(';').unwrap());
    assert_eq!(editor.check(MAIN, FARM), NONE);
    assert_eq!(project.read(MAIN), FARM);
}

#[test]
fn changes_to_a_part_of_the_text_are_applied_in_order() {
    let project = project();
    let mut editor = Editor::start(&project);
    editor.check(MAIN, "let größe = 1;\r\nprint(\"🥕\" + 2);");
    let change = |line, from, to, text| json!({ "range": { "start": { "line": line, "character": from }, "end": { "line": line, "character": to } }, "text": text });
    let changes = [change(0, 0, 9, "\nlet size"), change(2, 13, 14, "sise")];
    editor.notify(
        "textDocument/didChange",
        json!({ "textDocument": { "uri": editor.uri(MAIN), "version": 99 }, "contentChanges": changes }),
    );
    let shown = editor.until_shown(MAIN, &["`size`"]);
    assert_eq!(shown[0]["range"], change(2, 13, 17, "")["range"]);
}

#[test]
fn a_quick_fix_mends_a_mistake_or_silences_it() {
    let project = project();
    let mut editor = Editor::start(&project);
    let marked = "on(\"item.gained\", |ev| {\r\n    print(\"🥕\" + ev.cu‸ont);\r\n});\r\n";
    let (actions, text) = (editor.ask("codeAction", MAIN, marked), marked.replace(CURSOR, ""));
    let [mended, silenced] = [0, 1].map(|index| edited(&text, &actions[index]["edit"]["changes"][editor.uri(MAIN)][0]));
    assert_eq!(mended, text.replace("cuont", "count"));
    assert_eq!(silenced, text.replace("    print", "    // allow(unknown-field)\r\n    print"));
    assert_eq!(editor.check(MAIN, &mended), NONE);
    assert_eq!(editor.check(MAIN, &silenced), NONE);
}

#[test]
fn an_unsaved_edit_shows_in_the_other_open_files_until_it_is_dropped() {
    let project = project();
    let mut editor = Editor::start(&project);
    assert_eq!(editor.check(MAIN, FARM), NONE);
    editor.set("packs/base/text.rhai", &TEXT.replace("fn count", "fn amount"));
    editor.until_shown(MAIN, &["count"]);
    editor.close("packs/base/text.rhai");
    editor.until_shown(MAIN, &[]);
    editor.check("packs/base/text.rhai", &format!("{TEXT}fn half("));
    assert_eq!(editor.check(MAIN, FARM), NONE, "an unfinished line raises no alarm elsewhere");
}

#[test]
fn saves_by_other_programs_are_followed_even_if_they_do_not_load() {
    let project = project();
    let mut editor = Editor::start(&project);
    editor.check(MAIN, &format!("{FARM}on(\"tick\", || words::fresh());"));
    editor.until_shown(MAIN, &["fresh"]);
    project.write("packs/base/text.rhai", &format!("{TEXT}fn fresh() {{ 1 }}"));
    editor.until_shown(MAIN, &[]);

    // `base` calls `count` while it loads, so the kernel keeps its old code.
    project.write("packs/base/text.rhai", &format!("{}fn fresh() {{ 1 }}", TEXT.replace("fn count", "fn amount")));
    editor.until_shown(MAIN, &["count"]);
    editor.until_shown("packs/base/main.rhai", &["count"]);
    project.write("packs/base/text.rhai", &format!("{TEXT}fn fresh() {{ 1 }}"));
    editor.until_shown(MAIN, &[]);
    editor.until_shown("packs/base/main.rhai", &[]);

    project.write("packs/new/main.rhai", "define(\"item\", #{ id: \"gem\", name: \"Gem\" }); throw \"not yet\";");
    project.write("packs/new/pack.ron", "(id: \"new\", version: \"1.0.0\")");
    editor.until_shown("packs/new/main.rhai", &["not yet"]);
    std::fs::remove_dir_all(project.path("packs/new")).unwrap();
    editor.until_shown("packs/new/main.rhai", &[]);
}

#[test]
fn the_server_works_in_a_project_that_does_not_load() {
    let project = project();
    project.write("packs/base/main.rhai", &format!("print(\"noise\");\n{BASE}throw \"ö broken\";"));
    project.write("packs/odd/pack.ron", "(id: ");
    let mut editor = Editor::start(&project);
    editor.until_shown("packs/odd/pack.ron", &[""]);
    assert_eq!(editor.until_shown("packs/base/main.rhai", &["ö broken"])[0]["range"]["start"]["line"], 7);
    assert_eq!(editor.check(MAIN, FARM), NONE);
    assert_says(&editor.ask("completion", MAIN, "patch(\"item\", \"‸").to_string(), &["base:wood"]);
    let found = editor.ask("definition", MAIN, &FARM.replace("::count", "::cou‸nt"));
    assert_eq!(editor.places(&found), ["packs/base/text.rhai:2:count"]);

    // The load's error follows its line, and goes with it.
    let moved = editor.check("packs/base/main.rhai", &format!("{BASE}throw \"ö broken\";"));
    assert_eq!(moved[0]["range"]["start"]["line"], 6);
    assert_eq!(editor.check("packs/base/main.rhai", BASE), NONE);
    project.write("packs/base/main.rhai", BASE);
    editor.notify("textDocument/didSave", json!({ "textDocument": { "uri": editor.uri("packs/base/main.rhai") } }));
    assert_says(&editor.ask("hover", MAIN, &FARM.replace("base:wood", "base:wo‸od")).to_string(), &["price: 2"]);
}

#[test]
fn a_saved_mistake_is_shown_once_and_goes_when_another_line_mends_it() {
    for (broken, mended) in
        [("print(size);\n", "let size = 1;\nprint(size);\n"), ("let a = 1\nprint(a);\n", "let a = 1;\nprint(a);\n")]
    {
        let project = Project::new(&[(MAIN, broken)]);
        let mut editor = Editor::start(&project);
        assert_eq!(editor.check(MAIN, broken).len(), 1);
        assert_eq!(editor.check(MAIN, mended), NONE);
    }
}

#[test]
fn the_sample_project_and_files_that_are_no_scripts_raise_no_alarm() {
    let project = Project::sample();
    project.run("defs", 0);
    let mut editor = Editor::start(&project);
    for path in [
        "packs/quests/main.rhai",
        "packs/farm/tests/mill.rhai",
        "hooks/stock.rhai",
        "packs/farm/pack.ron",
        "definitions/store.d.rhai",
    ] {
        assert_eq!(editor.check(path, &project.read(path)), NONE, "{path}");
    }
}
