//! `rekindle mcp`, through the official Rust client. `tools/remote/mcp/` holds it to its schemas.

use std::io::Write;
use std::process::Stdio;

use rmcp::model::{CallToolRequest, CallToolRequestParams, CallToolResult, ErrorCode, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, PeerRequestOptions, RequestHandle, RunningService};
use rmcp::{RoleClient, ServiceError};
use serde_json::{Value, json};

use crate::rig::{Project, assert_says};

const LONG_HOOK: &str =
    r#"hook(#{ about: "waits", needs: [], writes: false }, |h| h.observe("a long while", 600.0, |o| false));"#;
const LONG_TEST: &str = r#"test("waits", |t| t.eventually(600, || false));"#;

struct Agent {
    client: RunningService<RoleClient, ()>,
    server: tokio::process::Child,
}

fn request(tool: &'static str, arguments: Value) -> CallToolRequestParams {
    CallToolRequestParams::new(tool).with_arguments(arguments.as_object().unwrap().clone())
}

impl Agent {
    async fn of(project: &Project) -> Self {
        Self::starting_with(project, ClientLifecycleMode::Initialize).await
    }

    async fn starting_with(project: &Project, start: ClientLifecycleMode) -> Self {
        let mut command = tokio::process::Command::from(project.command("mcp"));
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let pipes = (server.stdout.take().unwrap(), server.stdin.take().unwrap());
        let client = ().serve_with_lifecycle(pipes, start).await.unwrap();
        Self { client, server }
    }

    async fn result(&self, tool: &'static str, arguments: Value, is_error: bool) -> (String, CallToolResult) {
        let result = self.client.call_tool(request(tool, arguments)).await.unwrap();
        let text = result.content[0].as_text().unwrap().text.clone();
        assert_eq!(result.is_error, Some(is_error), "{tool}: {text}");
        (text, result)
    }

    async fn text(&self, tool: &'static str, arguments: Value) -> String {
        self.result(tool, arguments, false).await.0
    }

    async fn refusal(&self, tool: &'static str, arguments: Value) -> String {
        self.result(tool, arguments, true).await.0
    }

    async fn json(&self, tool: &'static str, arguments: Value) -> Value {
        let (text, result) = self.result(tool, arguments, false).await;
        assert_eq!(serde_json::from_str(&text).ok(), result.structured_content);
        result.structured_content.unwrap()
    }

    async fn begin(&self, tool: &'static str, arguments: Value) -> RequestHandle<RoleClient> {
        let request = CallToolRequest::new(request(tool, arguments)).into();
        self.client.send_cancellable_request(request, PeerRequestOptions::no_options()).await.unwrap()
    }

    async fn until_observers(&self, wanted: usize) {
        let began = std::time::Instant::now();
        while self.json("status", json!({})).await["observers"].as_array().unwrap().len() != wanted {
            assert!(began.elapsed().as_secs() < 30, "there never were {wanted} observers");
        }
    }

    async fn leave(mut self) {
        self.client.cancel().await.unwrap();
        assert!(self.server.wait().await.unwrap().success());
    }
}

#[tokio::test]
async fn an_agent_writes_and_verifies_a_pack_without_a_running_host() {
    let project = Project::sample();
    let agent = Agent::of(&project).await;
    let api = agent.text("api", json!({})).await;
    assert_says(&api, &["homestead", "add_gold(", "### `item`", "section `kernel`"]);
    let found = agent.text("api", json!({ "search": "STORE::GET" })).await;
    assert!(found.contains("store::get(") && !found.contains("## Kinds") && !api.contains("store::get("), "{found}");
    assert_says(&agent.text("api", json!({ "section": "tasks" })).await, &["### `task::wait`", "```rhai"]);
    assert_says(&agent.text("api", json!({ "section": "harness" })).await, &["### `t.eq`", "### `h.check`"]);
    assert_says(&agent.refusal("api", json!({ "section": "knids" })).await, &["did you mean `kinds`"]);

    project.write("packs/tips/pack.ron", r#"(id: "tips", version: "1.0.0")"#);
    project.write("packs/tips/main.rhai", r#"define("itme", #{ id: "jar" });"#);
    let checked = agent.text("check", json!({})).await;
    assert_says(&checked, &[r#"{"outcome":"failed""#, "1 error", "did you mean `item`", "packs/tips/main.rhai:1"]);
    assert_says(&agent.text("test_headless", json!({ "suites": ["base"] })).await, &[r#"{"outcome":"failed""#, "itme"]);

    let tip = |amount| format!(r#"print("noise"); action("tip", "Leaves a tip", || add_gold({amount}));"#);
    let test = r#"test("tips", |t| t.eq(1 + 1, 3));"#;
    project.write("packs/tips/main.rhai", &tip(2));
    project.write("packs/tips/tests/sum.rhai", test);
    assert_eq!(agent.json("check", json!({})).await["outcome"], "passed");
    let tested = agent.text("test_headless", json!({ "suites": ["tips"] })).await;
    assert_says(&tested, &[r#"{"outcome":"failed","totals":{"failed":1"#, "packs/tips/tests/sum.rhai:1"]);
    project.write("packs/tips/tests/sum.rhai", &test.replace('3', "2"));
    let tested = agent.text("test_headless", json!({})).await;
    assert!(tested.starts_with(r#"{"outcome":"passed""#) && tested.len() < 1_000, "{tested}");
    assert_says(&agent.refusal("test_headless", json!({ "suites": ["tisp"] })).await, &["tips"]);

    project.write("packs/tips/tests/sum.rhai", r#"test("later", |t| t.skip("not yet"));"#);
    assert_eq!(agent.json("test_headless", json!({ "suites": ["tips"] })).await["outcome"], "not_measured");

    let targets = agent.json("actions", json!({})).await;
    assert_eq!(
        (&targets["actions"]["tip"], &targets["values"]["shop.open"]),
        (&json!("Leaves a tip"), &json!("bool, read-only"))
    );
    let steps = json!([{ "do": "action", "target": "tip" }, { "do": "expect", "target": "player.gold", "equals": 23 }]);
    project.write("harness/scenarios/tip.json", &json!({ "name": "a tip", "steps": steps }).to_string());
    project.write("harness/scenarios/wrong.json", "{");
    let listed = agent.json("scenarios", json!({})).await;
    assert_eq!(listed["scenarios"][1], json!({ "name": "tip", "about": "a tip", "steps": 2 }));
    assert_says(listed["scenarios"][3]["problem"].as_str().unwrap(), &["not valid JSON"]);
    assert_says(&agent.refusal("scenario_run", json!({ "name": "tipp" })).await, &["did you mean `tip`"]);

    let failed = agent.json("scenario_run", json!({ "name": "tip" })).await;
    assert_eq!((&failed["status"], &failed["steps_not_passed"][0]["observed"]), (&json!("failed"), &json!(22)));
    project.write("packs/tips/main.rhai", &tip(3));
    let passed = agent.text("scenario_run", json!({ "replay": failed["id"] })).await;
    assert!(passed.starts_with(r#"{"status":"passed""#) && passed.len() < 300, "{passed}");

    let history = agent.json("results", json!({ "limit": 1 })).await;
    assert_eq!((&history["runs"][0]["status"], &history["more"]), (&json!("passed"), &json!(true)));
    assert_eq!(agent.json("result", json!({ "run": failed["id"] })).await["steps"][1]["observed"], 22);
    assert_eq!(agent.json("scenario_wait", json!({ "run": failed["id"] })).await, failed);
    assert_says(&agent.refusal("status", json!({})).await, &["dev --serve"]);
    assert!(!project.path("saves").exists());
    agent.leave().await;
}

#[tokio::test]
async fn an_agent_plays_in_the_live_world_only_when_it_asks_to() {
    let project = Project::sample();
    let _host = project.start("dev --serve");
    let agent = Agent::of(&project).await;
    for (live, gold) in [(false, 20), (true, 8)] {
        let run = agent.json("scenario_run", json!({ "name": "buy-a-carrot", "live": live })).await;
        let values = agent.json("values", json!({ "names": ["player.gold"] })).await;
        assert_eq!((&run["status"], &values["values"][0]["value"]), (&json!("passed"), &json!(gold)));
    }

    let steps = json!([{ "do": "expect", "target": "player.gold", "equals": 1, "timeout": 50 }]);
    let run =
        agent.json("scenario_start", json!({ "scenario": { "name": "s", "steps": steps }, "host": "homestead" })).await;
    assert_eq!(agent.json("scenario_wait", json!({ "run": run["id"], "seconds": 0 })).await["status"], "running");
    agent.refusal("set_value", json!({ "name": "player.gold", "value": "much" })).await;
    let (waited, _) = tokio::join!(
        agent.json("scenario_wait", json!({ "run": run["id"] })),
        agent.json("set_value", json!({ "name": "player.gold", "value": 1 })),
    );
    assert_eq!(waited["status"], "passed");
    assert!(agent.text("test", json!({ "suites": ["base"] })).await.starts_with(r#"{"outcome":"passed""#));
}

#[tokio::test]
async fn tools_say_what_they_change_and_an_unknown_one_is_a_protocol_error() {
    let project = Project::new(&[("packs/a/main.rhai", "")]);
    let agent = Agent::of(&project).await;
    let tools = agent.client.list_all_tools().await.unwrap();
    assert!(tools.iter().all(|tool| tool.output_schema.is_some() && tool.annotations.is_some()));
    let tool = |name: &str| tools.iter().find(|tool| tool.name == name).unwrap();
    let hints = |name| tool(name).annotations.as_ref().map(|it| (it.read_only_hint, it.destructive_hint)).unwrap();
    assert_eq!([hints("test"), hints("test_headless")], [(Some(false), Some(true)), (Some(true), None)]);
    assert_says(tool("test").description.as_ref().unwrap(), &["live world", "put back"]);

    let Err(ServiceError::McpError(error)) = agent.client.call_tool(request("chekc", json!({}))).await else {
        panic!()
    };
    assert_eq!(error.code, ErrorCode::INVALID_PARAMS);
    assert_says(&error.message, &["did you mean `check`"]);
    assert_says(&agent.refusal("check", json!({ "wrold": "w" })).await, &["wrold"]);
    assert_says(&agent.refusal("scenario_run", json!({})).await, &["give one of"]);
    assert_says(&agent.refusal("scenario_wait", json!({ "run": "r", "seconds": -1 })).await, &["seconds"]);
}

#[tokio::test]
async fn what_is_cancelled_or_left_behind_no_longer_holds_reloads_back() {
    let project = Project::new(&[
        ("packs/a/main.rhai", ""),
        ("hooks/long.rhai", LONG_HOOK),
        ("harness/cases/long.rhai", LONG_TEST),
    ]);
    let _host = project.start("dev --serve");
    let agent = Agent::of(&project).await;
    let scenario = json!({ "name": "long", "timeout": 700, "steps": [{ "do": "wait", "seconds": 600 }] });
    let hook = json!({ "ids": ["long"] });
    for (tool, arguments) in [
        ("hook_run", hook.clone()),
        ("test", json!({})),
        ("scenario_run", json!({ "scenario": scenario, "live": true })),
    ] {
        let call = agent.begin(tool, arguments).await;
        agent.until_observers(1).await;
        call.cancel(None).await.unwrap();
        assert_eq!(agent.json("reload", json!({})).await["outcome"], "reloaded", "{tool}");
    }

    let (one, _other) = (agent.begin("hook_run", hook.clone()).await, agent.begin("hook_run", hook).await);
    agent.until_observers(2).await;
    one.cancel(None).await.unwrap();
    assert_eq!(agent.json("status", json!({})).await["observers"].as_array().unwrap().len(), 1);
    agent.leave().await;
    assert_eq!(project.json("ctl reload", 0)["outcome"], "reloaded");
}

#[tokio::test]
async fn a_cancelled_headless_run_ends() {
    let project =
        Project::new(&[("packs/a/main.rhai", r#"on("tick", || { let n = 0; for i in 0..20000 { n += i; } });"#)]);
    let agent = Agent::of(&project).await;
    let scenario = json!({ "name": "a day", "timeout": 86_400, "steps": [{ "do": "wait", "seconds": 86_000 }] });
    let call = agent.begin("scenario_run", json!({ "scenario": scenario })).await;
    let began = std::time::Instant::now();
    while agent.json("results", json!({})).await["runs"][0]["status"] != "running" {
        assert!(began.elapsed().as_secs() < 30, "it never ran");
    }
    call.cancel(None).await.unwrap();
    assert_says(agent.json("results", json!({})).await["runs"][0]["reason"].as_str().unwrap(), &["interrupted"]);
}

#[tokio::test]
async fn a_client_needs_no_handshake() {
    let project = Project::new(&[("packs/a/main.rhai", "")]);
    let start = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
    let agent = Agent::starting_with(&project, start).await;
    assert!(agent.client.list_all_tools().await.unwrap().iter().any(|tool| tool.name == "check"));
    assert_eq!(agent.json("check", json!({})).await["outcome"], "passed");
    agent.leave().await;
}

#[test]
fn wrong_messages_are_refused_and_a_call_is_answered_after_the_input_has_ended() {
    let project = Project::new(&[("packs/a/main.rhai", "")]);
    let ask = |id: u8, method: &str, params: Value| {
        json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string()
    };
    let lines = [
        format!("\u{feff}{}", ask(1, "initialize", json!({ "protocolVersion": "2025-06-18" }))),
        ask(2, "initialize", json!({ "protocolVersion": "1999-01-01" })),
        String::new(),
        "{ broken".into(),
        "[]".into(),
        ask(3, "prompts/list", json!(7)),
        ask(4, "tools/call", json!({ "name": "hosts", "arguments": 7 })),
        ask(5, "tools/list", json!({ "_meta": { "io.modelcontextprotocol/protocolVersion": "2999-01-01" } })),
        ask(6, "tools/call", json!({ "name": "hosts" })),
    ];
    let mut server = project.command("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    server.stdin.take().unwrap().write_all(lines.join("\r\n").as_bytes()).unwrap();
    let output = server.wait_with_output().unwrap();
    let answers: Vec<Value> = serde_json::Deserializer::from_slice(&output.stdout).into_iter().flatten().collect();
    let [first, second, refusals @ .., last] = &answers[..] else { panic!("{answers:?}") };
    assert_eq!([first, second].map(|it| &it["result"]["protocolVersion"]), ["2025-06-18", "2025-11-25"]);
    let codes = Vec::from_iter(refusals.iter().map(|it| &it["error"]["code"]));
    assert_eq!(codes, [-32700, -32600, -32601, -32602, -32022]);
    assert_eq!((&last["id"], &last["result"]["structuredContent"]), (&json!(6), &json!({ "hosts": [] })));
    assert!(output.status.success());
}
