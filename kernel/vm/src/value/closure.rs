//! What a script holds when it holds a function.

use std::sync::{Arc, Weak};

use rhai::ImmutableString;
use smallvec::SmallVec;

use super::Cell;
use crate::{File, Owner};

/// A closure, or a pointer to a named function. It means what it meant in the file that made it.
#[derive(Clone)]
pub struct Closure {
    /// Weak, so that a stray closure keeps no old code alive.
    pub(crate) file: Weak<File>,
    pub(crate) code: Code,
    /// The captured variables, and then the curried arguments.
    pub(crate) cells: SmallVec<[Arc<Cell>; 2]>,
    pub(crate) curried: usize,
    /// It is a definition's handler, which need not take the payload that it is called with.
    pub(crate) ignores_spare_argument: bool,
    /// What the script has given to `set_tag`.
    pub(crate) tag: i32,
    /// The load during which it was made.
    pub(crate) born: Weak<Owner>,
}

#[derive(Clone)]
pub enum Code {
    /// The file's function with this index.
    Function(u32),
    /// Whatever has this name and fits the arguments: one of several overloads, or a native function.
    Named(ImmutableString),
}

impl Closure {
    /// The name that a script knows it by.
    pub fn name(&self) -> ImmutableString {
        match (&self.code, self.file.upgrade()) {
            (Code::Named(name), _) => name.clone(),
            (Code::Function(index), Some(file)) => file.program.function(*index).name.clone(),
            (Code::Function(_), None) => "closure".into(),
        }
    }

    /// The memory that it takes, without its variables.
    pub(crate) fn bytes(&self) -> usize {
        let name = if let Code::Named(name) = &self.code { name.len() } else { 0 };
        crate::meter::HEADER_BYTES + size_of_val(&*self.cells) + name
    }

    pub fn curried(&self) -> &[Arc<Cell>] {
        &self.cells[self.cells.len() - self.curried..]
    }

    /// Whether both come from one place in one run of a file.
    pub fn is_same_code(&self, other: &Self) -> bool {
        self.file.ptr_eq(&other.file)
            && match (&self.code, &other.code) {
                (Code::Function(one), Code::Function(other)) => one == other,
                (Code::Named(one), Code::Named(other)) => one == other,
                _ => false,
            }
    }
}
