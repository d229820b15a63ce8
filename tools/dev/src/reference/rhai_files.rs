//! The `.d.rhai` files, for editors that know Rhai but not Rekindle.

use std::collections::BTreeMap;

use super::{Chapter, Form};

/// A file for each module, by its name.
pub(crate) fn files(chapters: &[Chapter]) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for entry in chapters.iter().flat_map(|chapter| &chapter.entries) {
        let comment =
            String::from_iter(entry.text.lines().map(|line| format!("/// {line}").trim_end().to_owned() + "\n"));
        for form in &entry.forms {
            let (module, name) = form.signature.name.split_once("::").unwrap_or(("static", &form.signature.name));
            let file = files.entry(format!("{module}.d.rhai")).or_insert_with(|| format!("module {module};\n"));
            file.push_str(&format!("\n{comment}{};\n", declaration(name, form)));
        }
    }
    files
}

fn declaration(name: &str, form: &Form) -> String {
    // A method's first parameter is named after its type, and `Fn` is a keyword.
    let param = |(name, kind)| format!("{}: {}", if name == "Fn" { "function" } else { name }, rhai_type(kind));
    let params = Vec::from_iter(form.params().map(param)).join(", ");
    let head = match name.split_once('$') {
        Some((access, property)) => format!("fn {access} {property}({params})"),
        None if name.contains(char::is_alphanumeric) => format!("fn {name}({params})"),
        None => format!("op {name}({})", Vec::from_iter(form.params().map(|(_, kind)| rhai_type(kind))).join(", ")),
    };
    match form.signature.returns.as_str() {
        "()" => head,
        returns => format!("{head} -> {}", rhai_type(returns)),
    }
}

/// As Rhai's own definition files spell it. They have no word for a choice of types.
fn rhai_type(name: &str) -> &str {
    match name {
        "string" => "String",
        "array" => "Array",
        "map" => "Map",
        "blob" => "Blob",
        "Fn" => "FnPtr",
        "t" => "Test",
        "h" | "o" => "Hook",
        "number" | "vector" | "range" => "?",
        choice if choice.ends_with('?') || choice.contains('|') => "?",
        other => other,
    }
}
