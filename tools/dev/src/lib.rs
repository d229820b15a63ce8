//! Rekindle's command line and dev screen, as a library for any host.
//!
//! ```no_run
//! # use rekindle::Builder;
//! # #[derive(Default)] struct Game;
//! fn declare(builder: Builder<Game>) -> Builder<Game> {
//!     builder.host("my-game", "0.1.0")
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     rekindle_dev::Tool::new(declare, Game::default).main("my-game")
//! }
//! ```
//!
//! Unlike the kernel and the harness, this crate is the program: it prints, handles Ctrl-C, and
//! installs a logger if there is none.
//!
//! # Features
//! All are on by default.
//! - `server`: `dev --serve`, the dashboard, `ctl`, and attaching a debugger.
//! - `mcp`: the command `mcp`.
//! - `editor`: the commands `lsp` and `dap`.

mod arguments;
mod bundle;
mod check;
#[cfg(feature = "server")]
mod ctl;
#[cfg(feature = "editor")]
mod dap;
mod defs;
mod deploy;
mod exit;
#[cfg(feature = "editor")]
mod lsp;
#[cfg(feature = "mcp")]
mod mcp;
mod measure;
mod package;
mod packs;
mod plain;
mod printer;
mod reference;
mod render;
mod replay;
mod scaffold;
mod screen;
mod session;
mod settings;
#[cfg(feature = "editor")]
mod stdout;
mod test;
mod tool;
#[cfg(any(feature = "editor", feature = "mcp"))]
mod unlock;

pub use rekindle_harness as harness;
pub use screen::{Canvas, Tint, View};
pub use tool::Tool;
