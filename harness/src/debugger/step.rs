//! Decides at which line a step is over.

use rekindle::extension::Halt;

/// A step that began in a task stays with that task: while it waits, no other script's line counts.
/// The same goes for a test or a hook. Once it has ended, any line does.
pub(super) struct Step {
    reason: &'static str,
    strand: Option<String>,
    /// The most calls that may be open, within the strand if there is one.
    deepest: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Direction {
    In,
    Over,
    Out,
}

impl Step {
    pub fn anywhere(reason: &'static str) -> Self {
        Self { reason, strand: None, deepest: usize::MAX }
    }

    pub fn from(halt: Halt, direction: Direction) -> Self {
        let (strand, outside) = halt.strands().pop().map_or((None, 0), |(strand, outside)| (Some(strand), outside));
        let depth = halt.depth() - outside;
        let deepest = match direction {
            Direction::In => usize::MAX,
            Direction::Over => depth,
            // Out of an outermost handler there is no line to stop at, and the game runs on.
            Direction::Out => depth - 1,
        };
        Self { reason: "step", strand, deepest }
    }

    pub fn reason(&self) -> &'static str {
        self.reason
    }

    /// A pause also ends in a loop that never comes to a new line.
    pub fn is_a_pause(&self) -> bool {
        self.reason == "pause"
    }

    /// Whether it may be over only after a wait.
    pub fn may_span_updates(&self) -> bool {
        self.strand.is_some()
    }

    pub fn note_end_of(&mut self, strand: &str) {
        if self.strand.as_deref() == Some(strand) {
            *self = Self::anywhere(self.reason);
        }
    }

    pub fn is_over(&self, halt: Halt) -> bool {
        let Some(wanted) = &self.strand else { return halt.depth() <= self.deepest };
        halt.strands().iter().any(|(strand, outside)| strand == wanted && halt.depth() - outside <= self.deepest)
    }
}
