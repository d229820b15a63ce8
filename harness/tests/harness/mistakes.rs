//! What `lint` learns from the host's declarations.

use rekindle::Builder;

use crate::rig::{Game, Project, harness};

fn errors(script: &str, declare: fn(Builder<Game>) -> Builder<Game>) -> Vec<String> {
    let project = Project::new(&[("packs/a/main.rhai", script)]);
    let kernel = harness().headless().attach(declare(project.builder())).build().unwrap();
    let problems = kernel.backstage(&mut Game::default(), rekindle_harness::lint);
    problems.iter().filter(|problem| problem.is_error()).map(ToString::to_string).collect()
}

#[test]
fn only_a_deterministic_host_without_a_clock_of_its_own_refuses_timestamp() {
    let script = r#"on("tick", || print(timestamp()));"#;
    let found = errors(script, Builder::deterministic);
    assert!(
        matches!(&found[..], [only] if only.contains("`timestamp` is not available") && only.contains(":1:21")),
        "{found:?}"
    );

    assert_eq!(errors(script, |builder| builder), [""; 0]);
    assert_eq!(errors(script, |builder| builder.deterministic().function("timestamp", |_: &mut Game| 7)), [""; 0]);
    assert_eq!(errors(&format!("{script} fn timestamp() {{ 7 }}"), Builder::deterministic), [""; 0]);
}
