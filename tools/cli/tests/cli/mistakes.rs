//! What `check` and a save say of the mistakes in `tests/mistakes/`, and of code that only looks like one.

use crate::rig::{Project, assert_says};

const MADE: &str = include_str!("../mistakes/made.txt");
const LOOKALIKES: &str = include_str!("../mistakes/lookalikes.txt");
const BASE: &str = r#"
kind("tool", #{ fields: #{ weight: "int" } });
event("day", #{ fields: #{ number: "int" } });
setting("hard", #{ type: "bool", fallback: false });
define("item", #{ id: "wood", name: "Wood" });
define("item", #{ id: "bread", name: "Bread" });
on("pack.init", || emit("base:dawn"));
on("base:dawn", || print(1));
"#;
const TEXT: &str = "fn count(n, noun) { `${n} ${noun}` }\nprivate fn secret() {}\nexport const MOST = 9;\nconst HIDDEN = 1;\nfn say(line) { print(line); task::wait(1); }";
const MARK: char = '‸';

struct Case {
    pack: String,
    title: String,
    script: String,
}

fn cases(table: &str) -> Vec<Case> {
    let case = |(index, text): (usize, &str)| {
        let pack = format!("case{index}");
        let text = text.replace('@', &pack);
        let (title, script) = text.split_once('\n').unwrap();
        Case { pack, title: title.trim().into(), script: script.into() }
    };
    table.split("\n=== ").skip(1).enumerate().map(case).collect()
}

fn project(cases: &[Case]) -> Project {
    let project = Project::new(&[("packs/base/main.rhai", BASE), ("packs/base/text.rhai", TEXT)]);
    for Case { pack, script, .. } in cases {
        let manifest = format!(r#"(id: "{pack}", version: "1.0.0", depends: {{ "base": "*" }})"#);
        project.write(&format!("packs/{pack}/pack.ron"), &manifest);
        project.write(&format!("packs/{pack}/main.rhai"), &script.replace(MARK, ""));
    }
    project
}

/// The errors and warnings about one pack.
fn problems_of(pack: &str, said: &str) -> Vec<String> {
    let mut problems = Vec::<String>::new();
    for line in said.lines() {
        match problems.last_mut() {
            Some(problem) if !line.starts_with("error") && !line.starts_with("warning") => problem.extend(["\n", line]),
            _ => problems.push(line.into()),
        }
    }
    problems.retain(|problem| problem.contains(&format!("[{pack}]")));
    problems
}

#[test]
fn nine_in_ten_ordinary_mistakes_are_named_before_they_run() {
    let cases = cases(MADE);
    let (said, mut wrong, mut named) = (project(&cases).run("check", 1), Vec::new(), 0);
    for Case { pack, title, script } in &cases {
        let problems = problems_of(pack, &said);
        let Some((sort, words)) = title.split_once(" | ") else {
            assert_eq!(problems, [""; 0], "this is no longer unseen: {script}");
            continue;
        };
        let ((severity, code), (before, _)) = (sort.split_once(' ').unwrap(), script.split_once(MARK).unwrap());
        let (line, column) = (before.split('\n').count(), before.rsplit('\n').next().unwrap().chars().count() + 1);
        let parts = [&format!("main.rhai:{line}:{column}\n"), words, &format!("// allow({code})")];
        match &problems[..] {
            [only] if only.starts_with(severity) && parts.iter().all(|part| only.contains(part)) => named += 1,
            _ => wrong.push(format!("{title}\n{script}\n{}", problems.join("\n"))),
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    assert!(cases.len() >= 60 && 10 * named >= 9 * cases.len(), "{named} of {}", cases.len());
}

#[test]
fn each_finding_has_a_comment_that_silences_it_and_a_row_in_the_manual() {
    let (mut cases, manual) = (cases(MADE), include_str!("../../../../docs/reference/mistakes.md"));
    for case in &mut cases {
        if let Some(code) = case.title.split(' ').nth(1) {
            assert!(manual.contains(&format!("| `{code}` |")), "{code}");
            case.script.insert_str(0, &format!("// allow-file({code})\n"));
        }
    }
    project(&cases).run("check --strict", 0);
}

#[test]
fn sound_code_raises_no_alarm() {
    project(&cases(LOOKALIKES)).run("check --strict", 0);
    Project::sample().run("check --strict", 0);
}

#[test]
fn code_that_may_well_run_is_no_error() {
    let main = r#"
        const DROP = #{ item: "wood" };
        fn first() { if type_of(DROP.item) == "array" { DROP.item.shift() } }
        fn computed() { let all = #{}; for key in ["zork"] { all[key] = || 3; } all.zork() }
        on("item.gained", |ev| print(ev.bonus ?? 0));
    "#;
    assert_says(&Project::new(&[("packs/a/main.rhai", main)]).run("check", 0), &["0 errors, 3 warnings"]);
}

#[test]
fn a_test_may_be_wrong_on_purpose_but_not_by_a_slip() {
    let project = project(&[]);
    let meant = r#"test("x", |t| { t.errors(|| give("base:wod", 1), "unknown"); emit("base:made_up"); });"#;
    project.write("packs/base/tests/t.rhai", meant);
    project.run("check --strict", 0);
    project.write("packs/base/tests/t.rhai", &meant.replace("give", "giev"));
    assert_says(&project.run("check", 1), &["`giev`", "tests/t.rhai:1", "1 error, 0 warnings"]);
}

#[test]
fn only_a_strict_check_fails_on_a_warning() {
    let project = Project::new(&[("packs/a/main.rhai", "fn heal(unit) { unit.hp += 5; }")]);
    assert_says(&project.run("check", 0), &["0 errors, 1 warning"]);
    project.run("check --strict", 1);
}

#[test]
fn a_start_and_a_save_warn_of_the_packs_that_they_have_loaded() {
    let project = Project::new(&[("packs/a/main.rhai", ""), ("packs/b/main.rhai", "fn old() { ptint(1); }")]);
    let dev = project.spawn("dev");
    assert_says(&dev.until_warned("did you mean `print`?"), &["warning: [b]"]);
    project.write("packs/a/main.rhai", r#"on("item.gained", || anounce("x"));"#);
    assert_says(&dev.until_warned("did you mean `announce`?"), &["reloaded: a", "warning: [a]"]);
    project.write("packs/a/main.rhai", "fn fresh() { glod(); }");
    let said = dev.until_warned("did you mean `gold`?");
    assert!(!said.contains("[b]"), "{said}");
}
