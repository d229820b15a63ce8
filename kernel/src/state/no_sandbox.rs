//! Stands in for `sandbox.rs` in a build without the feature `extension`, where there are no tests
//! or hooks. No [`Sandbox`] can exist, so the compiler drops every branch that has one.

#[derive(Clone, PartialEq)]
pub(crate) enum Sandbox {}

#[derive(Default)]
pub(crate) struct Sandboxes {
    active: Option<Sandbox>,
}

impl Sandbox {
    pub fn is_open(&self) -> bool {
        match *self {}
    }

    pub fn is_test(&self) -> bool {
        match *self {}
    }

    pub fn write_refusal(&self) -> Option<&str> {
        match *self {}
    }

    pub fn note_failure(&self, _: crate::Diagnostic) {
        match *self {}
    }
}

impl Sandboxes {
    pub fn active(&self) -> Option<&Sandbox> {
        self.active.as_ref()
    }

    pub fn activate(&mut self, sandbox: Option<Sandbox>) -> Option<Sandbox> {
        std::mem::replace(&mut self.active, sandbox)
    }
}
