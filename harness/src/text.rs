//! Keeps what scripts say from passing for the harness's own lines.

use log::Level;
use rekindle::Notice;
use rekindle::extension::{Backstage, render};
use rekindle::rhai::Dynamic;

/// The longest value or message that is shown, in bytes.
pub(crate) const LONGEST: usize = 4_000;

/// `text` with whatever could start a new line written as an escape.
pub(crate) fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}') {
            true => line.extend(letter.escape_default()),
            false => line.push(letter),
        }
    }
    line
}

/// A string as it is, and any other value as a script would write it.
pub(crate) fn plain(value: &Dynamic) -> String {
    match value.as_immutable_string_ref() {
        Ok(text) if text.len() <= LONGEST => text.to_string(),
        _ => render(value, LONGEST),
    }
}

/// Rows with their columns lined up.
pub(crate) fn table(rows: &[Vec<String>]) -> String {
    let rows: Vec<Vec<String>> = rows.iter().map(|row| row.iter().map(|cell| one_line(cell)).collect()).collect();
    let width = |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max();
    let widths: Vec<usize> = (0..).map_while(width).map(|width| width.min(40)).collect();
    let line = |row: &Vec<String>| {
        let cells: String = row.iter().zip(&widths).map(|(cell, width)| format!("  {cell:width$}")).collect();
        cells.trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub(crate) fn say(stage: Backstage, text: impl Into<String>) {
    stage.notify(Notice::line(Level::Info, text));
}
