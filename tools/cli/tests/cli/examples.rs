//! Runs the examples in a `reference.md`. Siege's tests use this file too, for those with entities.
//!
//! The blocks of one entry are one project, with a pack `cellar`. A block is that pack's `main.rhai`, unless its
//! first line names another file. A second block for one file is an update, which gets the world of the first.
//! The comments with `=>` are all that the pack prints, in order. Tests and hooks in an example have to pass.
//! A block marked `console` has lines to type into `dev`, each after `> `, and some of the lines that it answers with.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

const MAIN: &str = "packs/cellar/main.rhai";
/// These name the pack as its own lines do. On a busy machine, any call may be slow.
const KERNELS_WARNINGS: [&str; 2] = ["\" is lost: ", "] a slow call"];

pub struct Entry<'a> {
    pub chapter: &'a str,
    pub name: &'a str,
    pub text: &'a str,
}

/// The command line of a sample host.
pub struct Host<'a> {
    pub binary: &'a str,
    /// The folder of the pack `base`, if the examples depend on that.
    pub base: Option<&'a Path>,
}

pub fn entries(page: &str) -> Vec<Entry<'_>> {
    let mut all = Vec::new();
    for (chapter, rest) in page.split("\n## ").skip(1).filter_map(|it| it.split_once('\n')) {
        let entries = rest.split("\n### `").skip(1).filter_map(|it| it.split_once("`\n"));
        all.extend(entries.map(|(name, text)| Entry { chapter, name, text }));
    }
    all
}

impl Entry<'_> {
    /// The language and the text of each block of code.
    fn blocks(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text.split("```").skip(1).step_by(2).filter_map(|it| it.split_once('\n'))
    }

    /// Each file of its example, with its path.
    pub fn files(&self) -> Vec<(&str, &str)> {
        let mut files = Vec::new();
        for (_, code) in self.blocks().filter(|(language, _)| *language != "console") {
            let (first, rest) = code.split_once('\n').unwrap();
            let path = first.strip_prefix("// ").or(first.strip_prefix("# ")).and_then(|it| it.split(',').next());
            files.push(path.map_or((MAIN, code), |path| (path, rest)));
        }
        files
    }
}

impl Host<'_> {
    /// Panics with all that went wrong.
    pub fn try_examples<'a>(&self, entries: impl Iterator<Item = &'a Entry<'a>>) {
        let with_examples = Vec::from_iter(entries.filter(|entry| !entry.files().is_empty()));
        assert!(!with_examples.is_empty());
        let failure = |entry: &&Entry| Some(format!("`{}`: {}", entry.name, self.try_example(entry).err()?));
        let failures = Vec::from_iter(with_examples.iter().filter_map(failure));
        assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    }

    pub fn try_example(&self, entry: &Entry) -> Result<(), String> {
        let project = tempfile::tempdir().unwrap();
        let root = project.path();
        let depends = if self.base.is_some() { r#""base": "*""# } else { "" };
        write(root, "packs/cellar/pack.ron", &format!(r#"(id: "cellar", version: "1.0.0", depends: {{ {depends} }})"#));
        write(root, MAIN, "");
        if let Some(base) = self.base {
            copy(base, &root.join("packs/base"));
        }
        let mut files = BTreeMap::new();
        for (path, code) in entry.files() {
            if files.contains_key(path) {
                self.play(root, &files)?;
            }
            write(root, path, code);
            files.insert(path, code);
        }
        self.play(root, &files)?;
        match entry.blocks().find(|(language, _)| *language == "console") {
            Some((_, dialogue)) => self.converse(root, dialogue),
            None if files.iter().any(|(path, code)| is_a_test(path) || is_a_hook(path) || code.contains("// => ")) => {
                Ok(())
            }
            None => Err("it shows no result".into()),
        }
    }

    fn converse(&self, root: &Path, dialogue: &str) -> Result<(), String> {
        let mut command = Command::new(self.binary);
        let mut dev =
            command.arg("dev").current_dir(root).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        for typed in dialogue.lines().filter_map(|line| line.strip_prefix("> ")).chain(["quit"]) {
            writeln!(dev.stdin.as_mut().unwrap(), "{typed}").unwrap();
        }
        let said = String::from_utf8(dev.wait_with_output().unwrap().stdout).unwrap();
        let mut rest = said.lines();
        match dialogue.lines().filter(|line| !line.starts_with("> ")).find(|shown| !rest.any(|line| line == *shown)) {
            Some(missing) => Err(format!("the console does not say {missing:?}:\n{said}")),
            None => Ok(()),
        }
    }

    fn play(&self, root: &Path, files: &BTreeMap<&str, &str>) -> Result<(), String> {
        self.run(root, "check --strict")?;
        if files.keys().any(|path| is_a_hook(path)) {
            self.run(root, "hook run --all")?;
        }
        if files.keys().any(|path| is_a_test(path)) {
            let said = self.run(root, "test")?;
            if said.contains("tests: 0 passed") || !said.contains("0 failed, 0 skipped") {
                return Err(format!("its tests did not all run:\n{said}"));
            }
        }
        let Some(main) = files.get(MAIN) else { return Ok(()) };
        let said = self.run(root, "run --world example --ticks 100")?;
        let lines = said.lines().filter(|line| !KERNELS_WARNINGS.iter().any(|warning| line.contains(warning)));
        let printed = Vec::from_iter(lines.filter_map(|line| Some(line.split_once("[cellar] ")?.1)));
        let promised = Vec::from_iter(main.lines().filter_map(|line| Some(line.split_once("// => ")?.1)));
        if printed == promised { Ok(()) } else { Err(format!("it promises {promised:?}:\n{said}")) }
    }

    fn run(&self, root: &Path, arguments: &str) -> Result<String, String> {
        let output = Command::new(self.binary).args(arguments.split(' ')).current_dir(root).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        if output.status.success() { Ok(said) } else { Err(format!("`{arguments}` failed:\n{said}")) }
    }
}

fn is_a_hook(path: &str) -> bool {
    path.starts_with("hooks/")
}

fn is_a_test(path: &str) -> bool {
    path.contains("/tests/") || path.starts_with("harness/cases/")
}

fn write(root: &Path, inside: &str, text: &str) {
    let path = root.join(inside);
    std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, text)).unwrap();
}

/// Without the pack's own tests, which would pass in place of an example's.
fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for file in from.read_dir().unwrap().map(Result::unwrap).filter(|it| it.file_name() != "tests") {
        if file.path().is_dir() {
            copy(&file.path(), &to.join(file.file_name()));
        } else {
            std::fs::copy(file.path(), to.join(file.file_name())).unwrap();
        }
    }
}
