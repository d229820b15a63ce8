//! Finds the mistakes in a script without running it, and says what is at each place in it.
//!
//! Saves, `check` and editors all use this. An [`Analyser`] holds one generation of the packs, and
//! any unsaved texts. It runs no script and reads no disk, so it can work on any thread.
//!
//! ```text
//! text → tokens (spans, comments)  ┐
//!      → resolved tree → survey    ├→ walk → Analysis
//! the other files' surveys, packs  ┘
//! ```
//!
//! A *survey* is what other files need to know of a file. It depends on the text alone, so it
//! outlives reloads. The *walk* follows types through one file. Where it does not know a type it
//! says nothing, because a false alarm costs more than a miss.

mod analyser;
mod natives;
mod project;
mod report;
mod silence;
mod survey;
mod tokens;
mod types;
mod walk;

pub use analyser::{Analyser, Loaded, ScriptFunctions};
pub use report::{Analysis, Finding, Fix, Item, ItemSort, Mention, Signature, Span, Symbol, TypeInfo, VariableInfo};
