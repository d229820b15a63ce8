//! The smallest whole host for the web: it has gold, which packs can pay out, and keeps that in the browser.

#[cfg(target_family = "wasm")]
pub mod host;

/// The page starts the game.
fn main() {}
