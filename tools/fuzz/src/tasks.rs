//! A saved task is read, placed in code, and woken.
//!
//! The section `save` is the pack's file. Without one, the code in `old` is played, and leaves its own.
//! The tasks then go on in the code of `new`, or else in that of `old`.

use std::cell::RefCell;

use rekindle::{Kernel, SavedWorld};

use crate::game::Game;
use crate::{fixtures, sections};

thread_local!(static GAME: RefCell<Game> = Game::new(Kernel::in_memory()).into());

fn played(game: &mut Game, code: &str, ticks: usize) -> Option<String> {
    game.load(code);
    (game.has_a_running_pack() && game.open(SavedWorld::default())).then(|| game.play(ticks))?;
    let saved = game.kernel.export_world(&mut game.host).expect("the world cannot be saved");
    game.close();
    Some(serde_json::to_value(saved).unwrap()["a"].as_str()?.to_owned())
}

pub fn run(input: &[u8]) {
    let Ok(input) = str::from_utf8(input) else { return };
    let sections = sections::split(input, "old");
    let section = |wanted| sections.iter().find(|(name, _)| *name == wanted).map(|(_, text)| *text);
    let Some(code) = section("new").or(section("old")) else { return };
    GAME.with_borrow_mut(|game| {
        if let Some(save) = section("save").map(Into::into).or_else(|| played(game, section("old")?, input.len() % 4)) {
            game.load(code);
            if game.open(serde_json::from_value(serde_json::json!({ "a": save })).unwrap()) {
                game.play(2);
                game.save_and_reopen();
                game.play(1);
            }
        }
        game.clear();
    });
}

/// The edits that the machine's tests make, in whose shorthand `w1;` is a wait, and `a;` or `$5;` does something.
fn edits() -> Vec<[String; 2]> {
    let program = |body: &str| {
        let word = |word: &str| match word.strip_suffix(';').map(str::as_bytes) {
            Some([b'w', seconds]) => format!("task::wait({});", char::from(*seconds)),
            Some([b'$', amount]) => format!("pay({});", char::from(*amount)),
            Some([letter @ b'a'..=b'z']) => format!("say(\"{}\");", char::from(*letter)),
            _ => word.to_owned(),
        };
        let body = Vec::from_iter(body.split_whitespace().map(word)).join(" ");
        format!("fn flag(n) {{ gold() >= n }} fn tale() {{ {body} }}\non(\"pack.init\", || task::start(\"t\", tale));")
    };
    let edit = |line: &str| match line.trim().split('"').collect::<Vec<_>>()[..] {
        ["(", old, _, new, _, _, _] => Some([old, new].map(program)),
        _ => None,
    };
    fixtures::files("kernel/vm/tests/machine/relocation")
        .iter()
        .flat_map(|(_, text)| text.lines().filter_map(edit))
        .collect()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let unedited = fixtures::scripts().into_iter().filter(|script| script.contains("task::"));
    let (mut game, mut seeds) = (Game::new(Kernel::in_memory()), Vec::new());
    for [old, new] in unedited.map(|script| [script.clone(), script]).chain(edits()) {
        seeds.push(sections::join([("old", &old), ("new", &new)]));
        seeds.extend(played(&mut game, &old, 0).map(|save| sections::join([("save", save), ("new", new)])));
        game.clear();
    }
    seeds
}
