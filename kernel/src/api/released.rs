//! The functions whose names a host cannot take.
//!
//! A host that was written before the kernel had some function must go on working, even if it has
//! one of that name. So the list never grows: any other function of the kernel's gives way.

use super::KernelFunction;

/// Each with its largest number of parameters.
const FUNCTIONS: [(&str, usize); 17] = [
    ("action", 3),
    ("after", 2),
    ("announce", 1),
    ("ask", 2),
    ("bind", 2),
    ("cancel", 1),
    ("claim", 2),
    ("define", 2),
    ("emit", 2),
    ("every", 2),
    ("expose", 3),
    ("has_pack", 1),
    ("kind", 2),
    ("migrate", 2),
    ("on", 2),
    ("patch", 3),
    ("schedule", 3),
];

const MODULES: [&str; 5] = ["content", "log", "random", "store", "time"];

impl KernelFunction {
    /// Whether a host's function of the same name comes first, and is no mistake of the host's.
    pub fn gives_way(&self) -> bool {
        match self.name().split_once("::") {
            Some((module, _)) => !MODULES.contains(&module),
            None => !FUNCTIONS.iter().any(|(name, most)| *name == self.name() && self.param_types().count() <= *most),
        }
    }
}
