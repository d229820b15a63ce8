//! The playground's module: Homestead with the harness, for the page in `page/`. For any other target than the web
//! this crate is empty.
//!
//! The page runs it in two workers. One has a `Play`. The other is given `check`, `test` and `replay`,
//! which keep nothing, so that the page can end it in the middle of one. Answers are JSON.

#![cfg(target_family = "wasm")]

mod checks;
mod play;

use std::collections::BTreeMap;

pub use checks::{check, replay, test};
use crossbeam_channel::Receiver;
pub use play::Play;
use rekindle::{Builder, Kernel, Notice};
use rekindle_homestead::Game;
use wasm_bindgen::prelude::*;

/// A project's files, by their paths from its root.
#[wasm_bindgen]
#[derive(Default)]
pub struct Files(BTreeMap<String, Vec<u8>>);

#[wasm_bindgen]
impl Files {
    /// None yet.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds or replaces one.
    pub fn add(&mut self, path: String, bytes: Vec<u8>) {
        self.0.insert(path, bytes);
    }
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console)]
    fn error(text: &str);
}

/// Without this, all that a browser says of a panic is "unreachable".
#[wasm_bindgen(start)]
fn show_panics() {
    std::panic::set_hook(Box::new(|panic| error(&panic.to_string())));
}

fn homestead(files: Files) -> (Builder<Game>, Receiver<Notice>) {
    let (sender, notices) = crossbeam_channel::unbounded();
    let builder = rekindle_homestead::declare(Kernel::in_memory()).project_files(files.0);
    (builder.on_notice(move |notice| drop(sender.send(notice))), notices)
}
