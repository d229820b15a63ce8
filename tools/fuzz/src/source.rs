//! Scripts are parsed, compiled, loaded and played, and their world is saved and opened again.

use std::cell::RefCell;

use rekindle::{Kernel, SavedWorld};

use crate::game::{Game, manifest};
use crate::{fixtures, sections};

thread_local!(static GAME: RefCell<Game> = Game::new(Kernel::in_memory()).into());

pub fn run(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let files = sections::split(&input, "a/main.rhai");
    GAME.with_borrow_mut(|game| {
        for id in ["a", "b"] {
            let own = files.iter().filter_map(|(path, text)| Some((path.strip_prefix(id)?.strip_prefix('/')?, *text)));
            if own.clone().next().is_some() {
                game.kernel.set_pack(id, [("pack.ron", &*manifest(id))].into_iter().chain(own));
            }
        }
        game.finish_reload();
        if game.has_a_running_pack() && game.open(SavedWorld::default()) {
            game.play(2);
            game.save_and_reopen();
        }
        game.clear();
    });
}

pub fn seeds() -> Vec<Vec<u8>> {
    fixtures::cases().into_iter().chain(fixtures::scripts()).map(String::into_bytes).collect()
}
