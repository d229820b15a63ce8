//! Playing old inputs again: in the running game, and from a file.
//!
//! `past` holds the open world's inputs and `keyframes` some of its moments, and `timeline` goes back
//! among those. `recording` reads a file, which `playback` plays on a twin, `comparison` judges, and
//! `restarts` plays with saves and loads in between. Each of them applies an input through `again`.

mod again;
mod comparison;
mod difference;
mod keyframes;
mod past;
mod playback;
mod recording;
mod restarts;
mod timeline;
mod writers;

pub(super) use again::ApplyOwnInput;
pub use comparison::Comparison;
pub use difference::Difference;
pub use past::{Back, Milestone, MilestoneKind, PlaySoFar};
pub use playback::{Playback, Player};
pub use recording::Recording;
pub(super) use timeline::Timeline;
pub use timeline::{Replayed, Rewound};
pub(super) use writers::Writers;
