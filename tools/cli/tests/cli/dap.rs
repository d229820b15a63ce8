//! The debug adapter, as an editor drives it.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::rig::{Project, assert_says};

const MAIN: &str = r#"const RATE = 2;
fn price(count) {
    let total = 0;
    for n in 0..count {
        total += RATE;
    }
    total
}
fn tale(name) {
    let cost = price(3);
    task::wait(1);
    store::set("paid", cost);
}
let ticks = 0;
on("tick", || {
    ticks += 1;
});
action("begin", "", || task::start("tale", tale, ["Ann"]));
action("fail", "", || {
    try { throw "small"; } catch {}
    throw "large";
});
"#;
const SUITE: &str = r#"test("pays", |t| {
    t.need("world");
    store::set("bag", #{ items: [1, 2] });
    t.perform("begin");
    t.advance(1);
    t.eq(store::get("paid"), 6);
});
test("fails", |t| t.perform("fail"));
"#;

struct Editor {
    adapter: Child,
    messages: Receiver<Value>,
    events: Vec<Value>,
    main: String,
}

fn project() -> Project {
    let project = Project::new(&[("packs/a/main.rhai", MAIN), ("packs/a/tests/t.rhai", SUITE)]);
    project.write("harness/scenarios/s.json", r#"{"name": "s", "steps": [{"do": "action", "target": "begin"}]}"#);
    project
}

impl Editor {
    fn start(project: &Project, command: &str, arguments: Value) -> Self {
        Self::start_as(json!({ "adapterID": "rekindle" }), project, command, arguments)
    }

    fn start_as(client: Value, project: &Project, command: &str, arguments: Value) -> Self {
        let mut adapter = project.command("dap").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, (sender, messages)) = (BufReader::new(adapter.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            let mut header = String::new();
            while output.read_line(&mut header).unwrap() > 0 && output.read_line(&mut header).is_ok() {
                let length = std::mem::take(&mut header).trim().strip_prefix("Content-Length: ").unwrap().parse();
                let _ = sender.send(serde_json::from_reader(output.by_ref().take(length.unwrap())).unwrap());
            }
        });
        let main = project.path("packs/a/main.rhai").display().to_string();
        let mut editor = Self { adapter, messages, events: Vec::new(), main };
        editor.ask("initialize", client);
        editor.ask(command, arguments);
        editor.event("initialized");
        editor
    }

    fn receive(&self) -> Value {
        self.messages
            .recv_timeout(Duration::from_secs(60))
            .unwrap_or_else(|_| panic!("nothing after {:#?}", self.events))
    }

    fn try_to(&mut self, command: &str, arguments: Value) -> Result<Value, String> {
        let text = json!({ "seq": 1, "type": "request", "command": command, "arguments": arguments }).to_string();
        write!(self.adapter.stdin.as_ref().unwrap(), "Content-Length: {}\r\n\r\n{text}", text.len()).unwrap();
        loop {
            match self.receive() {
                event if event["type"] == "event" => self.events.push(event),
                response if response["success"] == true => return Ok(response["body"].clone()),
                response => return Err(response["message"].to_string()),
            }
        }
    }

    fn ask(&mut self, command: &str, arguments: Value) -> Value {
        self.try_to(command, arguments).unwrap()
    }

    fn event(&mut self, name: &str) -> Value {
        loop {
            if let Some(index) = self.events.iter().position(|event| event["event"] == name) {
                return self.events.remove(index)["body"].clone();
            }
            self.events.push(self.receive());
        }
    }

    fn output(&self) -> String {
        self.events.iter().filter_map(|event| event["body"]["output"].as_str()).collect()
    }

    fn break_at(&mut self, breakpoints: Value) -> Value {
        self.ask("setBreakpoints", json!({ "source": { "path": self.main }, "breakpoints": breakpoints }))["breakpoints"].clone()
    }

    /// Makes a request, waits for the next halt, and gives its calls as `function:line`, innermost first.
    fn halt_after(&mut self, command: &str) -> String {
        self.ask(command, json!({ "threadId": 1 }));
        self.halt()
    }

    fn halt(&mut self) -> String {
        self.event("stopped");
        let stack = self.ask("stackTrace", json!({ "threadId": 1 }));
        let call = |frame: &Value| format!("{}:{}", frame["name"].as_str().unwrap(), frame["line"]);
        Vec::from_iter(stack["stackFrames"].as_array().unwrap().iter().map(call)).join(" ")
    }

    fn innermost_frame(&mut self) -> Value {
        self.ask("stackTrace", json!({ "threadId": 1 }))["stackFrames"][0].clone()
    }

    fn variables(&mut self, reference: &Value) -> (String, Value) {
        let all = self.ask("variables", json!({ "variablesReference": reference }))["variables"].clone();
        let shown = |it: &Value| format!("{}={}", it["name"].as_str().unwrap(), it["value"].as_str().unwrap());
        (Vec::from_iter(all.as_array().unwrap().iter().map(shown)).join(" "), all)
    }

    fn evaluate(&mut self, frame: usize, code: &str) -> Result<String, String> {
        let body = self.try_to("evaluate", json!({ "frameId": frame, "expression": code }))?;
        Ok(body["result"].as_str().unwrap().to_owned())
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.adapter.kill().and_then(|()| self.adapter.wait());
    }
}

#[test]
fn a_test_stops_at_a_breakpoint_shows_its_values_and_steps_across_a_wait() {
    let project = project();
    let mut editor = Editor::start(&project, "launch", json!({ "test": "a/t", "filter": "pays" }));
    let set = editor.break_at(json!([{ "line": 5, "condition": "n == 2" }, { "line": 2, "logMessage": "price of {count + 1}" }, { "line": 1 }]));
    assert_eq!([&set[0]["line"], &set[1]["line"], &set[2]["verified"]], [&json!(5), &json!(3), &json!(false)]);
    assert_eq!(editor.halt_after("configurationDone"), "price:5 tale:10 closure:18 closure:4");
    assert_says(&editor.output(), &["price of 4\n"]);

    let scopes = editor.ask("scopes", json!({ "frameId": 1 }))["scopes"].clone();
    let [variables, constants, (_, store)] =
        [0, 1, 2].map(|scope| editor.variables(&scopes[scope]["variablesReference"]));
    assert_eq!([variables.0, constants.0], ["count=3 total=4 n=2", "RATE=2"]);
    assert_eq!(editor.variables(&store[0]["variablesReference"]).0, "items=[1, 2]");
    assert_eq!(editor.evaluate(1, "price(total) + RATE + store::keys().len()").unwrap(), "11");
    assert_eq!(editor.evaluate(2, "name").unwrap(), "\"Ann\"");
    assert_says(&editor.evaluate(1, "totl").unwrap_err(), &["totl"]);
    assert_says(&editor.evaluate(9, "1").unwrap_err(), &["no such frame"]);
    editor.evaluate(1, "total = 5").unwrap();

    assert_says(&editor.halt_after("next"), &["price:7 "]);
    assert_says(&editor.halt_after("stepOut"), &["tale:11 "]);
    assert_eq!(editor.halt_after("stepIn"), "tale:12", "twenty ticks of another handler are passed over");
    editor.ask("continue", json!({ "threadId": 1 }));
    assert_eq!(editor.event("exited")["exitCode"], 1);
    assert_says(&editor.output(), &["expected 6, got 7"]);
    assert_says(&editor.try_to("stackTrace", json!({})).unwrap_err(), &["running"]);
}

#[test]
fn errors_stop_where_they_arise_and_a_scenario_can_be_launched() {
    let project = project();
    for (filter, place, text) in [("uncaught", "closure:21", "large"), ("caught", "closure:20", "small")] {
        let mut editor = Editor::start(&project, "launch", json!({ "test": "", "filter": "fails" }));
        editor.ask("setExceptionBreakpoints", json!({ "filters": [filter] }));
        assert_says(&editor.halt_after("configurationDone"), &[place]);
        assert_eq!(editor.ask("exceptionInfo", json!({}))["description"], text);
    }
    let mut editor = Editor::start(&project, "launch", json!({ "scenario": "s" }));
    editor.break_at(json!([{ "line": 10 }]));
    assert_eq!(editor.halt_after("configurationDone"), "tale:10 closure:18");
    assert_eq!(editor.halt_after("stepIn"), "price:3 tale:10 closure:18");
    editor.ask("continue", json!({}));
    editor.event("terminated");
}

#[test]
fn an_attached_debugger_outlives_a_reload_holds_one_back_and_may_vanish() {
    let project = project();
    let mut dev = project.start("dev --serve");
    let mut editor = Editor::start(&project, "attach", json!({}));
    editor.break_at(json!([{ "line": 11 }]));
    editor.ask("configurationDone", json!({}));
    project.write("packs/a/main.rhai", &MAIN.replace("RATE = 2", "RATE = 5"));
    dev.until("reloaded: a");
    dev.send("pause").send("begin");
    assert_eq!(editor.halt(), "tale:11 closure:18");
    assert_eq!(editor.evaluate(1, "cost").unwrap(), "15");
    assert_says(&editor.evaluate(1, "fn f() { f() } f()").unwrap_err(), &["calls nest"]);

    editor.ask("next", json!({}));
    project.write("packs/a/main.rhai", MAIN);
    dev.until("reload REFUSED: 1 observer alive: debugger");
    dev.send("resume");
    assert_eq!(editor.halt(), "tale:12");
    drop(editor);
    dev.send("value store/a/paid").until("15");
}

#[test]
fn a_long_map_is_cut_aloud_and_an_endless_loop_ends_once_the_editor_has_gone() {
    let main =
        "action(\"spin\", \"\", || {\nlet all = #{}; for n in 0..1500 { all[`${n}`] = n; }\nloop {\nall.len();\n}\n});";
    let project = Project::new(&[("packs/a/main.rhai", main)]);
    let mut dev = project.start("dev --serve");
    let mut editor = Editor::start(&project, "attach", json!({}));
    editor.break_at(json!([{ "line": 4 }]));
    editor.ask("configurationDone", json!({}));
    dev.send("spin");
    editor.halt();
    let map = editor.ask("evaluate", json!({ "frameId": 1, "expression": "all" }))["variablesReference"].clone();
    let rows = editor.ask("variables", json!({ "variablesReference": map }));
    assert_eq!(rows["variables"][1000]["value"], "only the first 1000 are shown");
    editor.ask("disconnect", json!({}));
    dev.until("stopped after running for more than its budget");
}

#[test]
fn stop_ends_what_was_launched_where_it_stands_and_saves_none_of_it() {
    let main = "action(\"pay\", \"\", || {\nstore::set(\"half\", 1);\nstore::set(\"rest\", 2);\nstore::save();\n});";
    for is_polite in [true, false] {
        let project = Project::new(&[("packs/a/main.rhai", main)]);
        project.write("s.json", r#"{"name": "s", "steps": [{"do": "action", "target": "pay"}]}"#);
        let mut editor = Editor::start(&project, "launch", json!({ "scenario": "s.json", "world": "w" }));
        editor.break_at(json!([{ "line": 3 }]));
        assert_eq!(editor.halt_after("configurationDone"), "closure:3");
        if is_polite {
            editor.ask("disconnect", json!({}));
            assert_says(&editor.output(), &["STOPPED"]);
            assert_eq!(editor.event("exited")["exitCode"], 3);
        }
        // Waiting closes its input, as an editor that has crashed does.
        assert_eq!(editor.adapter.wait().unwrap().code(), Some(0));
        let mut game = project.start("dev --world w");
        assert_says(&game.send("eval in a store::keys()").until("= "), &["= []"]);
    }
}

#[test]
fn scripts_in_a_zip_keep_their_numbers_and_take_breakpoints() {
    let main = "import \"far\" as far;\naction(\"go\", \"\", || {\nfar::away();\nprint(2);\n});";
    let project = Project::new(&[("packs/a/main.rhai", main), ("packs/a/far.rhai", "fn away() {\nprint(1);\n}")]);
    project.write("s.json", r#"{"name": "s", "steps": [{"do": "action", "target": "go"}]}"#);
    project.run("package a", 0);
    std::fs::remove_dir_all(project.path("packs/a")).unwrap();
    std::fs::rename(project.path("dist/a-1.0.0.zip"), project.path("packs/a.zip")).unwrap();

    let mut editor = Editor::start(&project, "launch", json!({ "scenario": "s.json" }));
    let sources = editor.ask("loadedSources", json!({}))["sources"].clone();
    let named = |name: &str| sources.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap().clone();
    let (far, near) = (named("far.rhai"), named("main.rhai"));
    let by_number = json!({ "sourceReference": far["sourceReference"] });
    let of_an_earlier_session = json!({ "path": near["path"], "sourceReference": far["sourceReference"] });
    for (source, line) in [(&by_number, 2), (&of_an_earlier_session, 4)] {
        let set = editor.ask("setBreakpoints", json!({ "source": source, "breakpoints": [{ "line": line }] }));
        assert_eq!(set["breakpoints"][0], json!({ "verified": true, "line": line }));
    }
    assert_eq!(editor.halt_after("configurationDone"), "away:2 closure:3");
    assert_eq!(editor.innermost_frame()["source"], far);
    assert_eq!(editor.halt_after("continue"), "closure:4");
    assert_eq!(editor.innermost_frame()["source"], near);
    assert_says(editor.ask("source", by_number)["content"].as_str().unwrap(), &["fn away"]);
}

#[test]
fn pause_stops_a_loop_on_one_line_and_a_step_passes_over_one() {
    let main = r#"action("spin", "", || { let on = true; print("began"); while on {} print("ended"); });
        action("count", "", || { let n = 0; print("began"); for i in 0..1 << 60 { if n < 0 { break; } } print("ended"); });
        action("short", "", || {
            let n = 0; while n < 3 { n += 1; }
            print(n);
        });"#;
    let project = Project::new(&[("packs/a/main.rhai", main)]);
    let mut dev = project.start("dev --serve");
    let mut editor = Editor::start(&project, "attach", json!({}));
    editor.break_at(json!([{ "line": 4 }]));
    editor.ask("configurationDone", json!({}));
    for (action, place, way_out) in [("spin", "closure:1", "on = false"), ("count", "closure:2", "n = -1")] {
        dev.send(action).until("began");
        assert_eq!(editor.halt_after("pause"), place);
        editor.evaluate(1, way_out).unwrap();
        editor.ask("continue", json!({}));
        dev.until("ended");
    }
    dev.send("short");
    assert_eq!(editor.halt(), "closure:4");
    assert_eq!(editor.halt_after("next"), "closure:5");
}

#[test]
fn a_run_without_debugging_stops_nowhere() {
    let project = project();
    let mut editor = Editor::start(&project, "launch", json!({ "test": "", "noDebug": true, "stopOnEntry": true }));
    assert_eq!(editor.break_at(json!([{ "line": 5 }]))[0]["verified"], false);
    editor.ask("setExceptionBreakpoints", json!({ "filters": ["uncaught"] }));
    editor.ask("configurationDone", json!({}));
    assert_eq!(editor.event("exited")["exitCode"], 1);
    assert_says(&editor.output(), &["1 passed, 1 failed"]);
}

#[test]
fn an_editor_may_count_from_0_and_name_files_by_uri() {
    let project = project();
    let stop = |client: Value, source: &Value, line: usize| {
        let mut editor = Editor::start_as(client, &project, "launch", json!({ "scenario": "s" }));
        let set = editor.ask("setBreakpoints", json!({ "source": source, "breakpoints": [{ "line": line }] }));
        assert_eq!(set["breakpoints"][0]["line"], line);
        assert_says(&editor.halt_after("configurationDone"), &["tale:"]);
        let frame = editor.innermost_frame();
        (frame["line"].clone(), frame["column"].as_u64().unwrap(), frame["source"].clone())
    };
    let path = json!({ "path": project.path("packs/a/main.rhai") });
    let (_, column, _) = stop(json!({}), &path, 10);
    let (line, from_0, uri) = stop(json!({ "columnsStartAt1": false, "pathFormat": "uri" }), &path, 10);
    assert_eq!((line, from_0), (json!(10), column - 1));
    assert_says(uri["path"].as_str().unwrap(), &["file://", "m%C3%B6hre", "/packs/a/main.rhai"]);
    assert_eq!(stop(json!({ "linesStartAt1": false, "pathFormat": "uri" }), &uri, 9), (json!(9), column, uri));
}

#[test]
fn a_replay_stops_at_breakpoints_and_only_in_what_it_plays_again() {
    let main = "on(\"tick\", || {\n    let tick = time::ticks();\n    store::set(\"tick\", tick);\n});";
    let project = Project::new(&[("packs/a/main.rhai", main)]);
    project.run("run --ticks 20 --record one.play", 0);
    let mut editor = Editor::start(&project, "launch", json!({ "replay": "one.play" }));
    editor.break_at(json!([{ "line": 3, "condition": "tick == 17" }]));
    assert_eq!(editor.halt_after("configurationDone"), "closure:3");
    assert_eq!(editor.evaluate(1, "store::get(\"tick\")").unwrap(), "16");
    editor.ask("continue", json!({ "threadId": 1 }));
    assert_eq!(editor.event("exited")["exitCode"], 0);

    let mut dev = project.start("dev --serve");
    dev.send("pause").send("rewind 100").send("advance 1").until("20 ticks passed");
    let mut editor = Editor::start(&project, "attach", json!({}));
    editor.break_at(json!([{ "line": 3 }]));
    editor.ask("configurationDone", json!({}));
    dev.send("replay from 16");
    assert_eq!(editor.halt(), "closure:3");
    assert_eq!(editor.evaluate(1, "tick").unwrap(), "17");
}
