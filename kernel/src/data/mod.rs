//! RON and JSON files as script values.

mod keys;
mod ron;

use std::cell::RefCell;

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{DataReader, JsonError, Value};

use self::keys::KeyFinder;
pub(crate) use self::ron::ron;
use crate::source::SourceFile;

/// By the file's ending.
pub(crate) fn read(file: &SourceFile) -> Result<Value, Box<Diagnostic>> {
    match file.path().rsplit_once('.').map(|(_, ending)| ending.to_ascii_lowercase()).as_deref() {
        Some("ron") => ron(file),
        Some("json") => json(file),
        _ => {
            let message = format!("{} is neither a .ron nor a .json file", file.path());
            Err(Diagnostic::error(with_help(message, "read it with `files::text`")).into())
        }
    }
}

/// For an error whose own place is the call that reads the file.
pub(crate) fn with_its_place(problem: &Diagnostic) -> String {
    let place = problem.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
    let message = format!("{place}{}", problem.message);
    problem.help.as_ref().map_or_else(|| message.clone(), |help| with_help(&message, help))
}

fn json(file: &SourceFile) -> Result<Value, Box<Diagnostic>> {
    let keys = RefCell::new(KeyFinder::new(file.text()?));
    let value = DataReader::FOR_A_FILE.with_keys(&|name| keys.borrow_mut().next(name)).json(file.text()?);
    value.map_err(|JsonError { message, line, column }| file.syntax_error(message, line, column))
}
