//! What is found out about the packs beside the running game.

use rekindle::Notice;
use rekindle::extension::{Difference, Playback, Recording, count};
use rekindle_harness::{Harness, Selection};
use rekindle_homestead::Game;
use serde_json::json;
use wasm_bindgen::prelude::*;

use crate::{Files, homestead};

/// The problems that the command `check` would list.
#[wasm_bindgen]
pub fn check(files: Files) -> Result<String, JsError> {
    let (builder, notices) = homestead(files);
    let (mut kernel, mut game) = (Harness::new(Game::default).headless().attach(builder).build()?, Game::default());
    kernel.idle(&mut game);
    let linted = kernel.backstage(&mut game, rekindle_harness::lint);
    let problem = |notice| if let Notice::Problem(problem) = notice { Some(problem) } else { None };
    let problems = rekindle_harness::merge_problems(notices.try_iter().filter_map(problem).collect(), linted);
    Ok(json!(problems).to_string())
}

/// The report of all the packs' tests.
#[wasm_bindgen]
pub fn test(files: Files) -> Result<String, JsError> {
    let report = Harness::new(Game::default).tests(homestead(files).0)?.run(&Selection::default(), |_| {})?;
    Ok(json!(report).to_string())
}

/// Plays a `.play` file on these packs, and says whether every tick is as recorded.
#[wasm_bindgen]
pub fn replay(files: Files, name: &str, bytes: Vec<u8>) -> Result<String, JsError> {
    let recording = Recording::of_bytes(bytes, name)?;
    if let [line, ..] = recording.other_code() {
        return Err(JsError::new(&format!("{name} was not played, since it runs other code than the packs': {line}")));
    }
    let kernel = Harness::new(Game::default).headless().attach(homestead(files).0).build()?;
    let blueprint = kernel.backstage(&mut Game::default(), |stage| stage.blueprint());
    let playback = Playback::new(&recording, blueprint, &|| Box::new(Game::default()), &|_| Vec::new());
    let comparison = playback.compare(&mut playback.start(drop), None);
    let text = match &comparison.problem {
        Some(problem) => format!("{name} differs: {problem}{}", Difference::list(&comparison.differences)),
        None => format!("{name}: {} as recorded", count(comparison.ticks, "tick")),
    };
    Ok(json!({ "same": comparison.problem.is_none(), "text": text }).to_string())
}
