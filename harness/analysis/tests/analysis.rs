//! The analysis over a model that is built by hand, with no kernel.

use std::sync::Arc;

use rekindle_analysis::{
    Analyser, Event, Function, Kind, Member, Model, Pack, Record, Rules, Signature, Symbol, Text, TokenSort, Ty, lex,
};
use rekindle_vm::{Additions, Engine, Limits, Native, Platform, SourceFile, Type, Value};

const MAIN: &str = "packs/farm/main.rhai";
/// Each with its parameters and its result. `give` is the host's, and changes the save.
const FUNCTIONS: [(&str, &[Type], &str); 7] = [
    ("on(event: string, handler: Fn)", &[Type::Text, Type::Closure], "()"),
    ("emit(event: string)", &[Type::Text], "()"),
    ("content::get(kind: string, id: string)", &[Type::Text, Type::Text], "map"),
    ("tr(key: string)", &[Type::Text], "string"),
    ("task::wait(seconds: ?)", &[Type::Any], "()"),
    ("atomically(work: Fn)", &[Type::Closure], "?"),
    ("give(item: string, n: int)", &[Type::Text, Type::Int], "int"),
];

struct FarmRules;

impl Rules for FarmRules {
    fn is_pack_event(&self, name: &str) -> bool {
        name.contains(':')
    }

    fn synonyms(&self, _: &str) -> Vec<String> {
        Vec::new()
    }

    fn is_former_id(&self, _: &str, id: &str) -> bool {
        id == "farm:corn"
    }

    fn import<'a>(&self, _: Option<&str>, written: &'a str) -> Result<(Option<&'a str>, &'a str), String> {
        Ok((None, written))
    }

    fn action_in(&self, line: &str) -> Option<String> {
        Some(line.into())
    }

    fn check_key(&self, _: &str) -> Result<(), String> {
        Ok(())
    }

    fn check_text(&self, pack: &str, key: &str, _: Option<&[String]>) -> Result<(), String> {
        if key == "hello" { Ok(()) } else { Err(format!("{pack} has no text {key}")) }
    }

    fn check_contents(&self, _: &str, _: &str, _: bool) -> Result<(), String> {
        Ok(())
    }

    fn check_file(&self, _: &str, _: &str) -> Result<(), String> {
        Ok(())
    }
}

/// One pack, `farm`, with these files beside an empty `main.rhai`.
fn model(files: &[(&str, &str)]) -> Model {
    let (mut natives, mut functions) = (Vec::new(), Vec::new());
    for (written, params, returns) in FUNCTIONS {
        let (signature, is_the_hosts) = (Signature::parse(written, returns, "About."), written.starts_with("give"));
        natives.push(Native::new(&signature.name, params, |_| Ok(Value::Unit)));
        functions.push(Function { signature, is_the_hosts, writes: is_the_hosts, permission: None });
    }
    let engine =
        Engine::new(Limits::default(), Platform::BARE, Additions { scopes: vec![natives], ..Additions::default() });
    let mut model = Model { functions, ..Model::new(engine.into(), Box::new(FarmRules)) };

    let file = |(name, text): &(&str, &str)| {
        (name.to_string(), SourceFile::new(format!("packs/farm/{name}.rhai"), text).into())
    };
    let scripts = [("main", "")].iter().chain(files).map(file).collect();
    model.packs.insert(
        "farm".into(),
        Pack {
            folder: "packs/farm".into(),
            is_running: true,
            dependencies: Some(Vec::new()),
            permissions: None,
            scripts,
        },
    );
    model.folders.insert("packs/farm".into(), "farm".into());

    let definition =
        Ty::definition("item", Record::declared("kind `item`".into(), vec![Member::new("price", Ty::Int)]), []);
    model.kinds.insert("item".into(), Kind { definition, ids: [Arc::from("farm:wheat")].into(), ..Kind::default() });
    let payload = Record::declared("event `sold`".into(), vec![Member::new("item", Ty::Text(Text::Id("item".into())))]);
    let host_says = Some("A handler may return the price.".into());
    model.events.insert("sold".into(), Event { payload: payload.into(), host_says });
    model
}

fn analyser(model: Model) -> Analyser {
    Analyser::new(model, Box::new(|_| None))
}

/// Each finding as its code and the text that it is about, with a `?` unless it is certain.
fn found(analyser: &Analyser, script: &str) -> String {
    let findings = analyser.try_text(MAIN, script).findings.into_iter();
    let lines = findings.map(|it| format!("{}{} {}", it.code, if it.is_certain { "" } else { "?" }, &script[it.span]));
    Vec::from_iter(lines).join(", ")
}

fn assert_finds(model: Model, cases: &[(&str, &str)]) {
    let analyser = analyser(model);
    for (script, expected) in cases {
        assert_eq!(found(&analyser, script), *expected, "{script}");
    }
}

#[test]
fn a_script_is_held_against_the_model() {
    assert_finds(
        model(&[]),
        &[
            (r#"give("farm:wheat", "5");"#, r#"wrong-type "5""#),
            (r#"give("farm:weat", 1);"#, "unknown-id? farm:weat"),
            (r#"give("farm:wheat", 1); give("farm:corn", 1);"#, ""),
            (r#"content::get("item", "farm:wheat").prise;"#, "unknown-field prise"),
            (r#"content::get("items", "farm:wheat");"#, "unknown-kind items"),
            (r#"on("sold", |ev| ev.itme);"#, "unknown-field itme"),
            (r#"on("slod", || 1);"#, "unknown-event slod"),
            (r#"emit("farm:ripe");"#, "never-handled? farm:ripe"),
            (r#"emit("farm:ripe"); // allow(never-handled)"#, ""),
            (r#"tr("hello"); tr("helo");"#, "unknown-text helo"),
            ("let = 1;", "syntax ="),
        ],
    );
}

#[test]
fn nothing_is_reported_in_a_pack_that_is_not_running() {
    let mut model = model(&[]);
    model.packs["farm"].is_running = false;
    assert_finds(model, &[(r#"give("farm:weat", 1); emit("farm:ripe"); tr("helo");"#, "")]);
}

#[test]
fn other_files_see_an_unsaved_text_until_it_is_closed() {
    let (path, script) = ("packs/farm/crops.rhai", r#"import "crops" as crops; crops::reap();"#);
    let files = [("crops", "fn sow() {}")];
    let mut analyser = analyser(model(&files));
    assert_eq!(found(&analyser, script), "unknown-function reap");
    analyser.edit(path, "fn reap() {}");
    analyser.renew(model(&files));
    assert_eq!(found(&analyser, script), "");
    analyser.close(path);
    assert_eq!(found(&analyser, script), "unknown-function reap");
}

#[test]
fn each_place_has_its_symbol_and_its_type() {
    let script = r#"let wheat = content::get("item", "farm:wheat"); wheat"#;
    let analysis = analyser(model(&[])).try_text(MAIN, script);
    let symbol = &analysis.mention_at(script.find("farm").unwrap()).unwrap().symbol;
    assert_eq!(*symbol, Symbol::Content { kind: "item".into(), id: "farm:wheat".into() });
    let fields = analysis.type_at(script.len() - 1).unwrap().fields;
    assert_eq!(Vec::from_iter(fields.iter().map(|it| (&*it.name, &*it.takes))), [("id", "string"), ("price", "int")]);
}

#[test]
fn a_deterministic_host_has_no_timestamp() {
    assert_finds(
        Model { is_deterministic: true, ..model(&[]) },
        &[("timestamp().elapsed;", "unavailable timestamp"), ("fn timestamp() { 1 } timestamp();", "")],
    );
}

#[test]
fn atomically_runs_its_closure_at_once_and_cannot_wait() {
    assert_finds(
        model(&[]),
        &[
            ("for i in 0..3 { let n = atomically(|| i); n + 1; }", ""),
            ("atomically(|x| x);", "argument-count |"),
            ("fn quest() { atomically(|| task::wait(1)); }", "wrong-place task::wait"),
            ("fn quest() { task::wait(1); atomically(|| pay()); } fn pay() { if false { pay() } }", ""),
            (
                "fn quest() { atomically(|| rest()); } fn rest() { nap() } fn nap() { task::wait(1) }",
                "wrong-place? rest",
            ),
            ("atomically(nap); fn nap() { task::wait(1) }", "wrong-place? nap"),
            (r#"on("sold", || atomically(|| { give("farm:wheat", 1); }));"#, "accidental-answer? give"),
            (r#"on("sold", || atomically(|| { give("farm:wheat", 1); 5 }));"#, ""),
        ],
    );
}

#[test]
fn strings_and_comments_are_whole_tokens() {
    let text = "f(#{ a: ')' }, /* /* } */ */ `a``\\${${ {b} }${c}`, ##\"\"#\"##, \"open\n// \"";
    let tokens = Vec::from_iter(lex(text).map(|token| &text[token.span]));
    assert_eq!(
        tokens.join("·"),
        "f·(·#{·a·:·')'·}·,·/* /* } */ */·`a``\\${·${·{·b·}·}·${·c·}·`·,·##\"\"#\"##·,·\"open·// \""
    );
}

#[test]
fn any_start_of_a_text_is_cut_up_with_nothing_left_out() {
    let text = "\u{feff}é(`ö${ \"\\ü\" } \\$ ${#{}}`, #\"ä\"#, '\\'', \"a\\\r\nb\") } /* ß */ // €";
    for start in text.char_indices().map(|(at, _)| &text[..at]) {
        let mut end = 0;
        for token in lex(start) {
            assert!(start[end..token.span.start].trim().is_empty() && !token.span.is_empty(), "{start}");
            assert!(!token.is_unfinished || token.span.end == start.len() && token.sort != TokenSort::Code, "{start}");
            end = token.span.end;
        }
        assert_eq!(start[end..].trim(), "");
    }
}
