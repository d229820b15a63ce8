//! RON and JSON files as script values.

mod keys;
mod ron;

use std::cell::{Cell, RefCell};

use rekindle_vm::diagnostic::{Diagnostic, with_help};
use rekindle_vm::{DataReader, JsonError, Meter, Outcome, Value};

use self::keys::KeyFinder;
use crate::source::SourceFile;

/// A file is gone through up to three times, even if its first letter is a mistake.
const BYTES_READ_A_STEP: usize = 2;

/// A script's meter, and the bytes that it has paid for.
type Payer<'a> = Option<(&'a Meter, &'a Cell<usize>)>;

fn reader(payer: Payer<'_>) -> DataReader<'_> {
    payer.map_or(DataReader::FOR_A_FILE, |(meter, bytes)| DataReader::FOR_A_FILE.metered(meter, bytes))
}

/// For a script, and under its budgets. `bytes` counts the memory that the values take.
pub(crate) fn read_metered(file: &SourceFile, meter: &Meter, bytes: &Cell<usize>) -> Outcome {
    meter.work(file.text().map_or(0, str::len) / BYTES_READ_A_STEP)?;
    let value = read_with(file, Some((meter, bytes)));
    meter.check()?;
    value.map_err(|problem| with_its_place(&problem).into())
}

pub(crate) fn read(file: &SourceFile) -> Result<Value, Box<Diagnostic>> {
    read_with(file, None)
}

/// Whatever the file's ending.
pub(crate) fn ron(file: &SourceFile) -> Result<Value, Box<Diagnostic>> {
    ron::read(file, None)
}

/// By the file's ending.
fn read_with(file: &SourceFile, payer: Payer) -> Result<Value, Box<Diagnostic>> {
    match file.path().rsplit_once('.').map(|(_, ending)| ending.to_ascii_lowercase()).as_deref() {
        Some("ron") => ron::read(file, payer),
        Some("json") => json(file, payer),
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

fn json(file: &SourceFile, payer: Payer) -> Result<Value, Box<Diagnostic>> {
    let keys = RefCell::new(KeyFinder::new(file.text()?));
    let value = reader(payer).with_keys(&|name| keys.borrow_mut().next(name)).json(file.text()?);
    value.map_err(|JsonError { message, line, column }| file.syntax_error(message, line, column))
}
