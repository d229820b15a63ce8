//! Finds the mistakes in a script without running it, and says what is at each place in it.
//!
//! Saves, `check` and editors all use this. A [`Model`] describes a project at one moment: its packs,
//! functions, kinds and events. An [`Analyser`] holds one, and any unsaved texts.
//!
//! ```text
//! text → tokens (spans, comments)      ┐
//!      → resolved tree → survey        ├→ walk → Analysis
//! the other files' surveys, the model  ┘
//! ```
//!
//! A *survey* is what other files need to know of a file. It depends on the text alone, so it
//! outlives reloads. The *walk* follows types through one file. Where it does not know a type it
//! says nothing, because a false alarm costs more than a miss.
//!
//! This crate knows no kernel, game, world or editor. It runs no script and reads no disk, so it can
//! work on any thread. It does know what the kernel's functions mean, by their names.
//!
//! It serves Rekindle's own tools, which depend on exactly this version, and may change in any release.

mod analyser;
mod lexer;
mod model;
mod natives;
mod project;
mod report;
mod silence;
mod survey;
mod tokens;
mod types;
mod waiting;
mod walk;

pub use analyser::{Analyser, ScriptFunctions};
pub use lexer::{Token, TokenSort, is_of_a_name, lex};
pub use model::{Ecs, Event, Function, Kind, Model, Pack, Rules};
pub use report::{Analysis, Finding, Fix, Item, ItemSort, Mention, Signature, Span, Symbol, TypeInfo, VariableInfo};
pub use types::{Member, Record, Text, Ty};
