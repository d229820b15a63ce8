//! The open world's inputs so far, in bounded memory.

use std::collections::VecDeque;
use std::time::Duration;

use serde::Serialize;

use crate::input::{Choice, Circumstances, Input};
use crate::runtime::Runtime;

/// Of inputs. An hour of ticks at 60 a second takes a fifth of it.
const MOST_BYTES: usize = 16 << 20;
const MILESTONES_KEPT: usize = 2_000;
const LONGEST_MILESTONE: usize = 300;

/// How far to go back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Back {
    /// By this much of the world's time.
    By(Duration),
    /// To where `time::ticks()` had just become this.
    ToTick(u64),
}

/// The play since the open world opened, as far back as it is kept.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PlaySoFar {
    /// The earliest that can be gone back to, as `time::ticks()` counts.
    pub first_tick: u64,
    /// The world's clock then.
    pub first_seconds: f64,
    /// The present one.
    pub tick: u64,
    /// The world's clock now.
    pub seconds: f64,
}

/// Something in a play that is not a plain tick.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Milestone {
    /// What `time::ticks()` gave when it happened.
    pub tick: u64,
    /// The world's clock then.
    pub seconds: f64,
    /// What sort of thing it is.
    pub kind: MilestoneKind,
    /// The input as it would be typed, the error's message, or the packs that were reloaded.
    pub text: String,
    #[serde(skip)]
    position: usize,
}

/// What sort of thing a [`Milestone`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MilestoneKind {
    /// An action, an `eval` line, a value that was set, or one of the host's inputs.
    Input,
    /// A handler has failed.
    Error,
    /// Packs were reloaded.
    Reload,
    /// The game has changed, and no input did it. That cannot be played again.
    Outside,
}

/// One input. Nearly all are plain ticks, which are kept small.
pub(super) enum Step {
    Tick(Duration),
    Other(Box<Other>),
}

pub(super) struct Other {
    input: Input,
    circumstances: Circumstances,
    undoing: Option<Choice>,
}

impl Step {
    pub fn new(input: &Input, circumstances: Circumstances, undoing: Option<Choice>) -> Self {
        match input {
            Input::Tick(dt) if circumstances.is_empty() => Self::Tick(*dt),
            _ => Self::Other(Other { input: input.clone(), circumstances, undoing }.into()),
        }
    }

    pub fn parts(&self) -> (Input, Circumstances) {
        match self {
            Self::Tick(dt) => (Input::Tick(*dt), Circumstances::default()),
            Self::Other(other) => (other.input.clone(), other.circumstances.clone()),
        }
    }

    /// `None` unless it is a tick.
    pub fn dt(&self) -> Option<Duration> {
        match self {
            Self::Tick(dt) => Some(*dt),
            Self::Other(other) if let Input::Tick(dt) = other.input => Some(dt),
            Self::Other(_) => None,
        }
    }

    /// The choice that takes it back, if it is one.
    pub fn undoing(&self) -> Option<&Choice> {
        if let Self::Other(other) = self { other.undoing.as_ref() } else { None }
    }

    fn size(&self) -> usize {
        let Self::Other(other) = self else { return size_of::<Self>() };
        size_of::<Self>() + size_of::<Other>() + other.input.size() + other.circumstances.size()
    }
}

/// A *position* is a number of inputs since the world opened.
#[derive(Default)]
pub(super) struct Past {
    steps: VecDeque<Step>,
    /// How many have been dropped from the front.
    dropped: usize,
    bytes: usize,
    milestones: VecDeque<Milestone>,
}

impl Past {
    pub fn position(&self) -> usize {
        self.dropped + self.steps.len()
    }

    pub fn is_whole(&self) -> bool {
        self.dropped == 0
    }

    pub fn is_too_large(&self) -> bool {
        self.bytes > MOST_BYTES
    }

    pub fn push(&mut self, step: Step) {
        self.bytes += step.size();
        self.steps.push_back(step);
    }

    pub fn since(&self, position: usize) -> impl DoubleEndedIterator<Item = &Step> {
        self.steps.range(position - self.dropped..)
    }

    pub fn drop_before(&mut self, position: usize) {
        self.bytes -= self.steps.drain(..position - self.dropped).map(|step| step.size()).sum::<usize>();
        self.dropped = position;
        self.milestones.retain(|milestone| milestone.position >= position);
    }

    /// Takes out all from `position` on.
    pub fn split_off(&mut self, position: usize) -> (Vec<Step>, Vec<Milestone>) {
        let steps = Vec::from_iter(self.steps.drain(position - self.dropped..));
        self.bytes -= steps.iter().map(Step::size).sum::<usize>();
        let kept = self.milestones.partition_point(|milestone| milestone.position < position);
        (steps, self.milestones.drain(kept..).collect())
    }

    /// The position just after the tick that `back` means, from the present `tick`, and before the inputs that followed it.
    pub fn position_of(&self, back: Back, tick: u64) -> usize {
        let (mut time, mut ticks) = match back {
            Back::By(time) => (time, 0),
            Back::ToTick(wanted) => (Duration::ZERO, tick.saturating_sub(wanted)),
        };
        let is_undone = |step: &&Step| {
            let Some(dt) = step.dt() else { return true };
            let is_undone = !time.is_zero() || ticks > 0;
            (time, ticks) = (time.saturating_sub(dt), ticks.saturating_sub(1));
            is_undone
        };
        self.position() - self.steps.iter().rev().take_while(is_undone).count()
    }

    pub fn milestones(&self) -> impl DoubleEndedIterator<Item = &Milestone> {
        self.milestones.iter()
    }

    /// It belongs to the input that is under way, or else to the next.
    pub fn note(&mut self, runtime: &Runtime, kind: MilestoneKind, mut text: String) {
        let (clock, position) = (runtime.state.borrow().clock(), self.position());
        text.truncate(text.floor_char_boundary(LONGEST_MILESTONE));
        self.milestones.drain(..usize::from(self.milestones.len() == MILESTONES_KEPT));
        let (tick, seconds) = (clock.world_ticks, clock.world_now.as_secs_f64());
        self.milestones.push_back(Milestone { tick, seconds, kind, text, position });
    }
}
