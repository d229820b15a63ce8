//! RON as script values.
//!
//! `ron` reads the file, but serde has no way to pass a name such as the `Mend` of `Mend(amount: 3)`.
//! So the names are noted beforehand, in the order in which `ron` will come to their values.

use std::cell::RefCell;
use std::collections::VecDeque;

use rekindle_vm::Value;
use rekindle_vm::diagnostic::Diagnostic;

use super::keys::KeyFinder;
use super::{Payer, reader};
use crate::pack::read_ron_with;
use crate::source::SourceFile;
use crate::store::tokens;

/// The words that mean something in RON when they stand alone.
const WORDS: [&str; 9] = ["true", "false", "None", "inf", "inff32", "inff64", "NaN", "NaNf32", "NaNf64"];

/// A struct becomes a map, a tuple an array, and a bare name such as `Goblin` a string. Other names are kept as
/// [`Named`](crate::convert::Named) describes.
pub(super) fn read(file: &SourceFile, payer: Payer) -> Result<Value, Box<Diagnostic>> {
    let (names, keys) = (RefCell::new(names(file.text()?)), RefCell::new(KeyFinder::new(file.text()?)));
    let (next_name, next_key) = (|| names.borrow_mut().pop_front().flatten(), |name| keys.borrow_mut().next(name));
    read_ron_with(file, reader(payer).with_names(&next_name).with_keys(&next_key))
}

/// An entry for each value that `ron` reports as a unit, a sequence or a map.
fn names(text: &str) -> VecDeque<Option<&str>> {
    let (mut names, mut brackets, mut tokens) = (VecDeque::new(), Vec::new(), tokens(text).peekable());
    while let Some(token) = tokens.next() {
        let is_field = tokens.peek().is_some_and(|next| next.text == ":") && brackets.last() == Some(&"(");
        if token.opens() {
            brackets.push(token.text);
            names.push_back(None);
        } else if token.closes() {
            brackets.pop();
        } else if token.text.contains("..") && !token.text.ends_with(['"', '#']) {
            // A range, which is a map.
            names.push_back(None);
        } else if token.is_word() && !is_field && !WORDS.contains(&token.text) {
            brackets.extend(tokens.next_if(|next| next.text == "(").map(|open| open.text));
            names.extend((token.text != "Some").then(|| Some(token.text.trim_start_matches("r#"))));
        }
    }
    names
}
