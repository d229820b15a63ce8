use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::rig::{Project, assert_says};

#[test]
fn ctl_drives_a_host_under_the_consoles_gates() {
    let project = Project::sample();
    let _host = project.start("dev --serve");
    assert_eq!(project.json("ctl scenario start buy-a-carrot --wait", 0)["status"], "passed");
    assert_eq!(project.json("ctl set player.gold 7", 0)["value"], 7);
    assert_says(&project.run("ctl set player.gold -1", 2), &["player.gold"]);
    assert_eq!(project.json("ctl hook stock", 3)["closed"][0]["id"], "stock");
    assert_eq!(project.json("ctl test base", 0)["totals"]["passed"], 2);
    assert_eq!(project.json("ctl reload", 0)["reload"]["packs"], json!(["base", "quests", "farm"]));
    assert_eq!(project.json("ctl play stop", 0)["state"], "stopped");
    assert_says(&project.run("ctl play pause", 3), &["play_start"]);
    assert_says(&project.run("ctl logs", 0), &["reloaded: base"]);
    assert_says(&project.run("ctl call evl", 2), &["unknown operation"]);
    assert_eq!(project.json("ctl results", 0)["runs"][0]["name"], "buy a carrot");
}

#[test]
fn hosts_are_found_by_id_and_name_a_run_stays_with_its_own_and_a_dead_one_is_ignored() {
    let project = Project::new(&[
        ("packs/a/main.rhai", ""),
        ("s.json", r#"{ "name": "s", "steps": [{ "do": "wait", "seconds": 50 }] }"#),
    ]);
    let (mut one, _two) = (project.start("dev --serve --name one"), project.start("dev --serve --name two"));
    assert_says(&project.run("ctl status", 2), &["several hosts fit"]);
    let run = project.json("ctl --host two scenario start s.json", 0);
    let (id, host) = (run["id"].as_str().unwrap(), run["host"]["id"].as_str().unwrap());
    assert_eq!(project.json(&format!("ctl --host {host} reload"), 3)["outcome"], "refused");
    project.run(&format!("ctl --host one scenario stop {id}"), 2);
    let stopped = project.json(&format!("ctl scenario stop {id}"), 0);
    assert_eq!((&stopped["status"], &stopped["host"]["name"]), (&json!("cancelled"), &json!("two")));
    let waiting = project.spawn("ctl --host one scenario start s.json --wait");
    one.until("playing");
    assert!(project.json("ctl --host one status", 0)["play"]["run"].is_string());
    one.child.kill().and_then(|()| one.child.wait()).unwrap();
    assert_eq!(waiting.end().0, Some(1));
    assert_eq!(project.json("ctl status", 0)["host"]["name"], "two");
}

#[test]
fn the_server_wants_its_token_its_own_name_and_a_small_body_and_waits_for_no_client() {
    let project = Project::new(&[("packs/a/main.rhai", "")]);
    let mut host = project.start("dev --serve");
    let link = project.run("ctl dashboard", 0);
    let (address, token) = link.trim().strip_prefix("http://").unwrap().split_once("/#token=").unwrap();
    assert!(address.starts_with("127.0.0.1:") && token.len() == 64);
    let open = |headers: &str, length: usize, body: &[u8]| {
        let mut stream = TcpStream::connect(address).unwrap();
        write!(stream, "POST /api/status HTTP/1.1\r\n{headers}Content-Length: {length}\r\n\r\n").unwrap();
        // A server that refuses need not read on.
        let _ = stream.write_all(body);
        stream
    };
    let status = |headers: String, body: &[u8]| {
        let mut start = [0; 12];
        open(&headers, body.len(), body).read_exact(&mut start).unwrap();
        String::from_utf8_lossy(&start[9..]).into_owned()
    };
    let (own, key) = (format!("Host: {address}\r\n"), format!("Authorization: Bearer {token}\r\n"));
    let _stalled = [open(&format!("{own}{key}"), 100, b"{"), open(&format!("{own}{key}"), 2, b"{}")];
    drop(open(&format!("{own}{key}"), 2, b"{}"));

    assert_eq!(status(format!("{own}{key}Origin: http://{address}\r\n"), b"{}"), "200");
    assert_eq!(status(own.clone(), b"{}"), "401");
    assert_eq!(status(format!("{own}{}", key.replace(token, &"0".repeat(64))), b"{}"), "401");
    assert_eq!(status(format!("Host: example.org\r\n{key}"), b"{}"), "403");
    assert_eq!(status(format!("{own}{key}Origin: http://example.org\r\n"), b"{}"), "403");
    assert_eq!(status(format!("{own}{key}"), b"{"), "400");
    assert_eq!(status(format!("{own}{key}"), &vec![b' '; (4 << 20) + 1]), "413");
    host.send("eval 6 * 7").until("= 42");

    #[cfg(unix)]
    for file in project.path(".rekindle/hosts").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let mode = std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777;
        assert_eq!(std::fs::read_to_string(&file).unwrap().contains(token), file.extension().unwrap() == "json");
        assert!(mode == 0o600 || file.extension().unwrap() != "json");
    }
}

/// The status and the JSON of the answer to one request without a body.
fn http(address: &str, request: &str, authorization: &str) -> (u16, Value) {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    let headers = format!("Host: {address}\r\nAuthorization: {authorization}\r\nConnection: close\r\n");
    write!(stream, "{request} HTTP/1.1\r\n{headers}\r\n").unwrap();
    stream.read_to_string(&mut answer).unwrap();
    let body = answer.split_once("\r\n\r\n").unwrap().1;
    (answer[9..12].parse().unwrap(), serde_json::from_str(body).unwrap_or_else(|_| panic!("not JSON: {answer}")))
}

fn address_and_token(project: &Project) -> (String, String) {
    let link = project.run("ctl dashboard", 0);
    let (address, token) = link.trim().strip_prefix("http://").unwrap().split_once("/#token=").unwrap();
    (address.into(), token.into())
}

#[test]
fn bearer_may_have_any_case_and_every_refusal_is_json() {
    let project = Project::new(&[("packs/a/main.rhai", "")]);
    let _host = project.start("dev --serve");
    let (address, token) = address_and_token(&project);
    for (scheme, status) in [("bearer", 200), ("BEARER ", 200), ("Basic", 401)] {
        assert_eq!(http(&address, "POST /api/status", &format!("{scheme} {token}")).0, status, "{scheme}");
    }
    let wrong =
        [("GET /nothing", 404), ("POST /api/", 404), ("GET /api/status", 405), ("POST /", 405), ("POST /api/%ff", 400)];
    for (request, status) in wrong {
        let (given, answer) = http(&address, request, &format!("Bearer {token}"));
        assert_eq!((given, answer["error"].is_string()), (status, true), "{request}");
    }
}

#[test]
fn the_dashboards_key_outlasts_a_restart_and_runs_no_code_while_the_token_is_new() {
    let project = Project::new(&[("packs/a/main.rhai", "")]);
    let host = project.start("dev --serve");
    let (address, token) = address_and_token(&project);
    let (_, answer) = http(&address, "POST /api/dashboard_key", &format!("Bearer {token}"));
    let key = format!("Bearer {}", answer["key"].as_str().unwrap());
    drop(host);

    let host = project.start("dev --serve");
    assert_eq!(address_and_token(&project).0, address);
    assert_eq!(http(&address, "POST /api/status", &key).0, 200);
    assert_eq!(http(&address, "POST /api/status", &format!("Bearer {token}")).0, 401);
    for op in ["raw_test", "scenario_start", "debug_connect", "hook_run", "record", "dashboard_key"] {
        assert_eq!(http(&address, &format!("POST /api/{op}"), &key).0, 401, "{op}");
    }
    drop(host);

    let _in_the_way = std::net::TcpListener::bind(&address).unwrap();
    let _host = project.start("dev --serve");
    assert_eq!(http(&address_and_token(&project).0, "POST /api/status", &key).0, 401);
}

#[test]
fn ctl_test_measures_nothing_if_every_test_is_skipped() {
    let skipped = r#"test("x", |t| t.skip("not today"));"#;
    let project = Project::new(&[("packs/a/main.rhai", ""), ("packs/a/tests/s.rhai", skipped)]);
    let _host = project.start("dev --serve");
    assert_eq!(project.json("ctl test", 3)["outcome"], "not_measured");
}

#[test]
fn ctl_winds_the_game_back_replays_it_and_records_it() {
    let main = r#"on("tick", || store::update("n", 0, |n| n + 1)); action("pay", "", || add_gold(5));
        expose("greedy", || { store::set("read", 1); 1 }); expose("twice", || 2 * store::get("n", 0));"#;
    let project = Project::new(&[("packs/a/main.rhai", main)]);
    project
        .write(".rekindle/profile.json", r#"{"values": [{"name": "a.greedy"}, {"name": "a.twice"}, {"name": "x"}]}"#);
    let mut dev = project.start("dev --serve");
    dev.send("pause").send("rewind to 0").send("advance 1").send("pay").send("advance 0.5").until("10 ticks passed");
    let timeline = project.json("ctl timeline", 0);
    let milestones = timeline["milestones"].as_array().unwrap();
    assert!(matches!(&milestones[..], [pay] if pay["text"] == "pay" && pay["tick"] == 20), "{milestones:?}");
    let last = |timeline: &Value, curve: &str| timeline["plots"][1][curve].as_array().unwrap().last().cloned();
    assert_eq!(last(&timeline, "points"), Some(json!([1.5, 60.0])));

    project.write("packs/a/main.rhai", &main.replace("n + 1", "n + 2"));
    dev.until("reloaded: a");
    let differences = json!([{ "name": "store/a/n", "was": "30", "is": "40" }]);
    assert_eq!(project.json("ctl replay --from 20", 0)["differences"], differences);
    let timeline = project.json("ctl timeline", 0);
    assert_eq!(timeline["last_replay"]["differences"], differences);
    assert_eq!(
        [last(&timeline, "before"), last(&timeline, "points")],
        [Some(json!([1.5, 60.0])), Some(json!([1.5, 80.0]))]
    );
    dev.send("eval in a store::keys()").until(r#"= ["n"]"#);

    assert_eq!(project.json("ctl record harness/replays/x.play", 0)["ticks"], 30);
    assert!(project.path("harness/replays/x.play").is_file());
    assert_eq!(project.json("ctl rewind 0.25", 0)["tick"], 25);
    assert_eq!(project.json(r#"ctl call rewind {"clock":1.15}"#, 0)["tick"], 23);
    let timeline = project.json("ctl timeline", 0);
    assert_eq!((last(&timeline, "points"), last(&timeline, "before")), (Some(json!([1.15, 52.0])), None));
    for wrong in ["record packs/a/main.rhai", "record ../x.play", "call rewind {}", r#"call replay {"seconds":-1}"#] {
        project.run(&format!("ctl {wrong}"), 2);
    }

    project.write("packs/a/main.rhai", "let = ;");
    dev.until("error");
    project.run("ctl replay 1", 3);
    project.run("ctl play stop", 0);
    project.run("ctl rewind 1", 3);
}
