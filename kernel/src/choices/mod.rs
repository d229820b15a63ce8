//! `packs.ron` and `settings.ron`: what they say, and edits to them that keep a player's comments.

mod edit;
mod pack_list;
mod settings;

pub use pack_list::PackList;
pub(crate) use settings::{ChosenSettings, is_the_hosts_own, to_ron, with_setting, without_settings};

use rekindle_vm::Diagnostic;
use serde::de::DeserializeOwned;

use crate::pack::read_ron;
use crate::source::{Choice, SourceFile};

pub(crate) fn is_sound(choice: Choice, file: &SourceFile) -> bool {
    match choice {
        Choice::PackList => PackList::read(Some(file)).is_ok(),
        _ => settings::read(Some(file)).is_ok() || is_the_hosts_own(file),
    }
}

/// Parses a RON file in which everything is optional. Its errors have their place, and suggest the field that was meant.
///
/// # Errors
/// The file is not text, not RON, or no `T`.
pub fn read_options<T: DeserializeOwned + Default>(file: Option<&SourceFile>) -> Result<T, Box<Diagnostic>> {
    file.filter(|file| !is_blank(file)).map_or_else(|| Ok(T::default()), read_ron)
}

/// A file that a player has emptied, or commented out, says as much as none.
fn is_blank(file: &SourceFile) -> bool {
    let is_open_comment = |text: &str| text.matches("/*").count() > text.matches("*/").count();
    file.text().is_ok_and(|text| crate::store::tokens(text).next().is_none() && !is_open_comment(text))
}

/// The text to edit: the file's, or `empty` after whatever comments a blank file has.
fn text_or(file: Option<&SourceFile>, empty: &str) -> String {
    let text = file.and_then(|file| file.text().ok()).unwrap_or_default();
    match file {
        Some(file) if !is_blank(file) => text.to_owned(),
        _ if text.trim().is_empty() => empty.to_owned(),
        _ => format!("{}\n{empty}", text.trim_end()),
    }
}
