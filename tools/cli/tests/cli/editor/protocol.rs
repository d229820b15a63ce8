//! The start and the end of a conversation, wrong messages, and where the project is.

use serde_json::json;

use super::client::Editor;
use super::{FARM, MAIN, project};
use crate::rig::{Project, assert_says};

#[test]
fn a_wrong_message_gets_its_error_and_the_server_goes_on() {
    let project = project();
    let mut editor = Editor::spawn(project.command("lsp --stdio"), project.path(""));
    assert_eq!(editor.request("textDocument/hover", json!({})).unwrap_err().code, -32002);
    let mut editor = editor.initialized();
    assert_eq!(editor.request("textDocument/nothing", json!({})).unwrap_err().code, -32601);
    assert_eq!(editor.request("textDocument/hover", json!({ "position": 1 })).unwrap_err().code, -32602);
    editor.write("Content-Length: 5\r\n\r\n{oops");
    editor.notify("textDocument/didOpen", json!({ "textDocument": 1 }));
    for uri in ["untitled:Untitled-1", "file:///elsewhere/a.rhai", &editor.uri(MAIN)] {
        editor.notify(
            "textDocument/didOpen",
            json!({ "textDocument": { "uri": uri, "languageId": "rhai", "version": 0, "text": "" } }),
        );
        let far = json!({ "textDocument": { "uri": uri }, "position": { "line": 99, "character": 99 } });
        assert_eq!(editor.request("textDocument/hover", far).unwrap(), json!(null));
    }
    assert_eq!(editor.check(MAIN, "nothing();").len(), 1);

    assert_eq!(editor.request("shutdown", json!(null)).unwrap(), json!(null));
    assert_eq!(editor.request("workspace/symbol", json!({ "query": "" })).unwrap_err().code, -32600);
    editor.notify("exit", json!(null));
    assert_eq!(editor.exit_code(), Some(0));
    assert_eq!(Vec::from_iter(project.path("").read_dir().unwrap().map(|it| it.unwrap().file_name())), ["packs"]);
}

#[test]
fn the_server_ends_when_the_editor_goes_away() {
    assert_eq!(Editor::start(&project()).exit_code(), Some(1));
}

#[test]
fn a_server_that_is_started_elsewhere_finds_the_project_of_the_open_file() {
    let (elsewhere, project) = (Project::new(&[]), project());
    let mut editor = Editor::start(&elsewhere);
    assert_eq!(editor.ask("hover", "stray.rhai", "gi‸ve"), json!(null));
    assert_says(&editor.warnings.concat(), &["no folder `packs`"]);
    editor.root = project.path("");
    assert_eq!(editor.check(MAIN, "nothing();").len(), 1);
}

#[test]
fn a_server_that_is_started_in_another_project_serves_the_editors() {
    let (other, project) = (Project::new(&[("packs/other/main.rhai", "")]), project());
    let mut editor = Editor::spawn(other.command("lsp"), project.path("")).initialized();
    assert_eq!(editor.check(MAIN, &format!("{FARM}nothing();")).len(), 1);
}

#[cfg(unix)]
#[test]
fn a_project_and_a_pack_may_be_reached_through_links() {
    let (outside, project) = (Project::new(&[]), project());
    std::os::unix::fs::symlink(project.path(""), outside.path("link")).unwrap();
    std::fs::rename(project.path("packs/farm"), outside.path("farm")).unwrap();
    std::os::unix::fs::symlink(outside.path("farm"), project.path("packs/farm")).unwrap();
    let mut editor = Editor::spawn(project.command("lsp"), outside.path("link")).initialized();
    let found = editor.ask("definition", MAIN, &FARM.replace("base:wood", "base:wo‸od"));
    assert_eq!(editor.places(&found), ["packs/base/main.rhai:3:wood"]);
    editor.close(MAIN);
    editor.root = outside.path("");
    assert_eq!(editor.check("farm/main.rhai", "nothing();").len(), 1);
}

#[test]
fn brackets_that_an_editor_leaves_bare_are_understood_and_given_back() {
    let (outside, inside) = (Project::new(&[]), "mods[1]^/packs/a/main.rhai");
    outside.write("mods[1]^/packs/a/pack.ron", r#"(id: "a", version: "1.0.0")"#);
    outside.write(inside, "");
    let mut editor = Editor::spawn(outside.command("lsp --clientProcessId=1"), outside.path(""));
    let root = format!("{}mods[1]^", editor.uri(""));
    let uri = format!("{root}/packs/a/main.rhai");
    editor.request("initialize", json!({ "capabilities": {}, "rootUri": root })).unwrap();
    editor.notify("initialized", json!({}));
    let document = json!({ "uri": uri, "languageId": "rhai", "version": 1, "text": "prnt(1);" });
    editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
    let range = editor.until_published(inside, |published| published["uri"] == uri)[0]["range"].clone();
    let params = json!({ "textDocument": { "uri": uri }, "range": range, "context": { "diagnostics": [] } });
    let fixes = editor.request("textDocument/codeAction", params).unwrap();
    assert_eq!(fixes[0]["edit"]["changes"][&uri][0]["newText"], "print");
    assert_eq!(editor.registrations.len(), 0, "it has not said that it can watch");
}

#[test]
fn an_editor_that_can_watch_files_is_asked_to() {
    let project = project();
    let mut editor = Editor::spawn(project.command("lsp --stdio --clientProcessId 1"), project.path(""));
    let capabilities = json!({ "workspace": { "didChangeWatchedFiles": { "dynamicRegistration": true } } });
    editor.request("initialize", json!({ "capabilities": capabilities, "rootUri": editor.uri("") })).unwrap();
    editor.notify("initialized", json!({}));
    editor.write("Content-Length: 38\r\n\r\n{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":null}");
    assert_eq!(editor.check(MAIN, r#"import "base:more" as more;"#).len(), 1);
    assert_eq!(editor.registrations[0]["method"], "workspace/didChangeWatchedFiles");
    assert_eq!(editor.registrations[0]["registerOptions"]["watchers"][0]["globPattern"], "**/packs/**");

    project.write("packs/base/more.rhai", "");
    let created = json!({ "uri": editor.uri("packs/base/more.rhai"), "type": 1 });
    editor.notify("workspace/didChangeWatchedFiles", json!({ "changes": [created] }));
    editor.until_shown(MAIN, &[]);
}

#[test]
fn a_bare_return_ends_a_line_in_the_editor_and_on_the_disk() {
    let project = project();
    let mut editor = Editor::start(&project);
    let place = |shown: &[serde_json::Value]| shown[0]["range"]["start"].clone();
    let unsaved = editor.check(MAIN, "// one\rlet two = 2;\r// three\r\nprint(two);\n  nothing();\r");
    assert_eq!(place(&unsaved), json!({ "line": 4, "character": 2 }));

    project.write("packs/base/main.rhai", "// one\rlet two = 2;\r// three\r\nprint(two);\n  throw 5;\rprint(6);\n");
    assert_eq!(place(&editor.until_shown("packs/base/main.rhai", &["5"])), json!({ "line": 4, "character": 2 }));
}
