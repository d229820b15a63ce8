//! Homestead, the small farm simulation that is Rekindle's sample host.
//!
//! It is meant to be read as the tutorial, in this order: `kinds` (what packs define and hear),
//! `game` (the state and its rules), `api` (the declarations that join them to a kernel),
//! `shop` (a panel with buttons), `notes` (a function that needs a permission), and `picture` (what is drawn).
//! `dev` is all that the `dev` feature adds.
//!
//! It has no content of its own, and starts with any set of packs.

mod api;
#[cfg(feature = "dev")]
mod dev;
mod game;
mod kinds;
mod notes;
mod picture;
mod shop;

pub use api::declare;
#[cfg(feature = "dev")]
pub use dev::{harness, tool};
pub use game::Game;
pub use picture::Picture;
pub use shop::{Control, Widget};

type Packs<'a> = rekindle::Packs<'a, Game>;

/// Packs see this as a script error, with the message of whatever went wrong.
type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
