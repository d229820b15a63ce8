//! The kernel's modules depend on each other one way only, in the order that the manual draws.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// The code of a file as words and punctuation, without comments.
fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    for mut rest in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
        while let Some(first) = rest.chars().next() {
            let word = rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len());
            let (token, after) = rest.split_at(word.max(first.len_utf8()));
            if !first.is_whitespace() && first != ':' {
                tokens.push(token);
            }
            rest = after;
        }
    }
    tokens
}

/// The first name of each path at the start of `tokens`: `a` of `a::b`, and `a` and `c` of `{a::{b}, c}`.
fn heads<'a>(tokens: &[&'a str]) -> Vec<&'a str> {
    let (mut heads, mut depth, mut is_head) = (Vec::new(), 0, true);
    for &token in tokens {
        match token {
            "{" => depth += 1,
            "}" => depth -= 1,
            "," => is_head = depth == 1,
            name if std::mem::take(&mut is_head) => heads.push(name),
            _ => {}
        }
        if depth == 0 {
            break;
        }
    }
    heads
}

/// The names at the crate's root that a file mentions, which is `depth` modules below that root.
fn root_names(text: &str, depth: usize) -> BTreeSet<&str> {
    let (tokens, mut names) = (tokens(text), BTreeSet::new());
    for start in 0..tokens.len() {
        let rest = &tokens[start..];
        if rest[0] == "crate" {
            names.extend(heads(&rest[1..]));
        } else if rest.len() > depth && rest[..depth].iter().all(|token| *token == "super") {
            names.extend(heads(&rest[depth..]));
        }
    }
    names
}

#[test]
fn imports_are_found_however_they_are_written() {
    let text = "use crate::{a::{b, c}, D};\n// crate::e\npub(crate) fn f() { crate::g::h(super::i, super::super::j) }";
    assert_eq!(Vec::from_iter(root_names(text, 2)), [")", "D", "a", "g", "j"]);
}

#[test]
fn each_module_uses_only_those_that_are_drawn_above_it() {
    let kernel = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manual = std::fs::read_to_string(kernel.join("../docs/contributing/architecture.md")).unwrap();
    let drawing = manual.split("```layers").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let mut layer_of = BTreeMap::new();
    for (layer, line) in drawing.lines().enumerate() {
        // What follows two spaces is a description.
        let modules = line.split("  ").next().unwrap().split_whitespace();
        layer_of.extend(modules.map(|module| (module, layer)));
    }

    // `crate::Place` stands for the module that `lib.rs` takes it from.
    let lib = std::fs::read_to_string(kernel.join("src/lib.rs")).unwrap();
    let lib = tokens(&lib);
    let mut module_of: BTreeMap<&str, &str> = layer_of.keys().map(|module| (*module, *module)).collect();
    for start in 0..lib.len() {
        if let ["pub", "use", module, exported @ ..] = &lib[start..]
            && layer_of.contains_key(module)
        {
            module_of.extend(heads(exported).into_iter().map(|name| (name, *module)));
        }
    }

    let (source, mut wrong, mut seen) = (kernel.join("src"), Vec::new(), BTreeSet::new());
    for entry in walkdir::WalkDir::new(&source) {
        let path = entry.unwrap().into_path();
        let inside = path.strip_prefix(&source).unwrap().with_extension("");
        if path.extension().is_none_or(|extension| extension != "rs") || inside == Path::new("lib") {
            continue;
        }
        let parts: Vec<&str> = inside.iter().map(|part| part.to_str().unwrap()).filter(|part| *part != "mod").collect();
        let (module, layer) = layer_of.get_key_value(parts[0]).unwrap_or_else(|| panic!("`{}` is not drawn", parts[0]));
        seen.insert(*module);
        let text = std::fs::read_to_string(&path).unwrap();
        for used in root_names(&text, parts.len()).into_iter().filter_map(|name| module_of.get(name)) {
            if used != module && layer_of[used] >= *layer {
                wrong.push(format!("{} uses `{used}`", inside.display()));
            }
        }
    }
    assert!(wrong.is_empty(), "against the order in docs/contributing/architecture.md:\n{}", wrong.join("\n"));
    assert!(layer_of.keys().eq(&seen), "a module is drawn that does not exist");
}

#[test]
fn only_the_platform_asks_for_the_time_or_for_a_thread() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut askers = BTreeSet::new();
    for entry in walkdir::WalkDir::new(&source) {
        let path = entry.unwrap().into_path();
        let text = std::fs::read_to_string(&path).unwrap_or_default();
        let asks = |pair: &[&str]| {
            matches!(pair, ["Instant" | "SystemTime", "now"] | ["thread", "spawn" | "scope" | "Builder" | "sleep"])
        };
        if tokens(&text).windows(2).any(asks) {
            askers.extend(path.strip_prefix(&source).unwrap().iter().next().map(std::ffi::OsStr::to_owned));
        }
    }
    assert_eq!(Vec::from_iter(askers), ["platform"]);
}
