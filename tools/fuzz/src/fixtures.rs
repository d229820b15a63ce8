//! The project's own files, from which seeds are made.

use std::path::Path;

use walkdir::WalkDir;

/// The text files below a folder of the repository, by their path from there.
pub fn files(folder: &str) -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder);
    let read = |entry: walkdir::DirEntry| {
        let name = entry.path().strip_prefix(&folder).ok()?.to_str()?.to_owned();
        Some((name, std::fs::read_to_string(entry.path()).ok()?))
    };
    WalkDir::new(&folder).sort_by_file_name().into_iter().flatten().filter_map(read).collect()
}

fn between(folder: &str, start: &str, end: &str) -> Vec<String> {
    let in_file = |(_, text): (String, String)| {
        Vec::from_iter(text.split(start).skip(1).filter_map(|rest| Some(rest.split_once(end)?.0.to_owned())))
    };
    files(folder).into_iter().flat_map(in_file).collect()
}

/// The manual's examples in a language, such as `ron`.
pub fn examples(language: &str) -> Vec<String> {
    between("docs", &format!("```{language}\n"), "```")
}

/// The raw strings in the tests, most of which are scripts, data or translations.
pub fn texts_in_tests() -> Vec<String> {
    ["kernel/tests/host", "kernel/vm/tests"].iter().flat_map(|folder| between(folder, "r#\"", "\"#")).collect()
}

/// Those of `kernel/tests/scripts`, in sections, and without what they expect.
pub fn cases() -> Vec<String> {
    let without_results = |case: &str| {
        let files =
            case.split("\n--- ").skip(1).filter(|section| section.lines().next().is_some_and(|it| it.contains('/')));
        String::from_iter(files.map(|section| format!("\n--- {section}")))
    };
    let in_file = |(_, text): (String, String)| Vec::from_iter(text.split("\n=== ").map(without_results));
    files("kernel/tests/scripts").into_iter().flat_map(in_file).collect()
}

/// Single scripts, from everywhere.
pub fn scripts() -> Vec<String> {
    let files = ["packs", "kernel/tests"].into_iter().flat_map(files).filter(|(name, _)| name.ends_with(".rhai"));
    files.map(|(_, text)| text).chain(examples("rhai")).chain(texts_in_tests()).collect()
}
