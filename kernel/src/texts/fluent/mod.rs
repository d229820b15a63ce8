//! The texts of a kernel that has the feature `translations`.
//!
//! `fluent-syntax` parses the files, and ICU4X knows the languages. The texts are put together here,
//! since `fluent-bundle` takes no plural rules but its own, which are wrong for several languages.

mod catalog;
mod check;
mod entries;
mod file;
mod format;
mod gather;
mod language;
mod number;
mod pattern;
mod plural;

pub(crate) use catalog::Texts;
