//! Sorted maps, sets and sorts that are quick to compile. Hosts use the crate `rekindle`, which depends on
//! exactly this version.
//!
//! The kernel keeps nearly everything in order, so that a play repeats, and it is optimised even in a dev build. Each
//! type of `BTreeMap` is 15 kB of code there, and each call of `sort` 8 kB: a hundred of each would be a third of the
//! kernel. What is here behaves as they do, in a fraction of the code. The flat maps on crates.io are as small, but
//! take quadratic time to fill, and a stranger's pack decides how many entries there are.

#![allow(missing_docs, reason = "a method without a comment does what std's of that name does")]

mod iter;
mod map;
mod order;
mod serial;
mod set;

pub use iter::{IntoIter, Iter, Parts, Range};
pub use map::{Entry, SortedMap};
pub use order::Order;
pub use set::SortedSet;
