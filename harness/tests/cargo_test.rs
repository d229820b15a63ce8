//! `Harness::cargo_test` reads the process's arguments, so this program starts itself as a host's `tests/suites.rs`.

use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Trial};
use rekindle::Kernel;
use rekindle_harness::Harness;

const PROJECT: &str = "REKINDLE_TEST_PROJECT";
const GOOD: (&str, &str) = ("harness/cases/good.rhai", r#"test("x", |t| t.eq(1, 1));"#);
const BAD: (&str, &str) = ("harness/cases/bad.rhai", r#"test("x", |t| t.eq(1, 2));"#);
const MISPLACED: (&str, &str) = ("harness/tests/lost.rhai", GOOD.1);

fn main() -> ExitCode {
    if let Some(root) = std::env::var_os(PROJECT) {
        return Harness::new(|| ()).cargo_test(Kernel::builder(root));
    }
    let trials = vec![
        trial("suites_that_hold_pass", &[GOOD], true, "2 passed; 0 failed"),
        trial("a_suite_that_fails_fails_alone", &[GOOD, BAD], false, "2 passed; 1 failed"),
        trial("a_misplaced_suite_fails", &[GOOD, MISPLACED], false, "lost.rhai declares tests"),
        trial("a_project_without_tests_fails", &[], false, "there are no tests"),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(name: &str, files: &'static [(&str, &str)], passes: bool, says: &'static str) -> Trial {
    Trial::test(name, move || {
        let project = tempfile::tempdir()?;
        let pack = [("packs/a/pack.ron", r#"(id: "a", version: "1.0.0")"#), ("packs/a/main.rhai", "")];
        for (path, text) in pack.iter().chain(files) {
            let path = project.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap())?;
            std::fs::write(path, text)?;
        }
        let output = Command::new(std::env::current_exe()?).env(PROJECT, project.path()).output()?;
        let said = String::from_utf8(output.stdout)?;
        assert!(output.status.success() == passes && said.contains(says), "{}: {said}", output.status);
        Ok(())
    })
}
