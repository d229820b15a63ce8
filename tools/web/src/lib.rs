//! Rekindle in a browser, for hosts that are built for `wasm32-unknown-unknown` with wasm-bindgen.
//! For any other target this crate is empty.
//!
//! The kernel itself needs nothing from here. This crate gives it what a desktop has by itself: a `Project`
//! has the packs, and `BrowserSaves` keeps the worlds. `examples/counter` is a whole host.

#![cfg(target_family = "wasm")]

mod project;
mod saves;
mod zip;

pub use project::{Project, show};
pub use saves::BrowserSaves;
use wasm_bindgen::JsValue;
pub use zip::zip_of_world;

/// Why the browser did not do what it was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Another tab has the saves.
    #[error("the game is open in another tab")]
    OtherTab,
    /// Its storage is full or switched off, or the server has failed.
    #[error("{0}")]
    Browser(String),
}

/// This crate's scripts throw only strings.
fn message(thrown: &JsValue) -> String {
    thrown.as_string().unwrap_or_else(|| format!("{thrown:?}"))
}

impl From<JsValue> for Error {
    fn from(thrown: JsValue) -> Self {
        Self::Browser(message(&thrown))
    }
}
