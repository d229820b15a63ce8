//! `docs/contributing/evaluator.md` has to show what the compiler really does.

use std::sync::Arc;

use crate::Limits;
use crate::source::SourceFile;
use crate::{Engine, Flavour};

#[expect(clippy::disallowed_methods, reason = "the page is outside the crate, so it cannot be included")]
fn page() -> String {
    std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/contributing/evaluator.md"))
        .unwrap()
        .replace('\r', "")
}

fn block_after<'a>(page: &'a str, heading: &str) -> &'a str {
    let fenced = page.split_once(heading).unwrap().1.split("```").nth(1).unwrap();
    fenced.split_once('\n').unwrap().1
}

#[test]
fn the_tour_lists_the_instructions_of_its_script() {
    let page = page();
    assert!(page.contains(&format!("Instructions are {} bytes", size_of::<crate::op::Op>())));
    let source = Arc::new(SourceFile::new("tour.rhai", block_after(&page, "## The script")));
    let engine = Engine::new(Limits::default(), crate::Platform::BARE, Default::default());
    let program = engine.compile(&source, Flavour::Pack, &mut engine.allowance()).unwrap();
    let compiled = program.code.ops.iter().enumerate().map(|(index, op)| format!("{index} {op:?}"));
    let compiled = Vec::from_iter(compiled.map(|line| line.replace(['{', '}', ',', ':'], "")));
    let words = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
    let listed = block_after(&page, "## Compile").lines().filter(|line| line.starts_with(' '));
    let listed = Vec::from_iter(listed.map(|line| words(line.split(';').next().unwrap())));
    assert_eq!(listed, Vec::from_iter(compiled.iter().map(|line| words(line))), "\n{}", compiled.join("\n"));
}

#[test]
fn every_instruction_says_what_it_means() {
    let source = include_str!("../op.rs").replace('\r', "");
    let lines = Vec::from_iter(source.split_once("enum Op {").unwrap().1.split_once("\n}").unwrap().0.lines());
    let is_a_variant = |line: &str| line.strip_prefix("    ").is_some_and(|rest| rest.starts_with(char::is_uppercase));
    let variants = Vec::from_iter(lines.windows(2).filter(|pair| is_a_variant(pair[1])));
    assert!(variants.len() > 50, "{variants:?}");
    for pair in variants {
        assert!(pair[0].starts_with("    /// "), "{} has no comment", pair[1]);
    }
}
