//! The moments of a play from which any other is reached by playing on.
//!
//! They thin out with age, so their number grows only with the logarithm of the play's length, and going
//! back costs a fraction of the way.

use std::sync::Arc;

use crate::extension::tools::Console;
use crate::reload::Generation;
use crate::runtime::Checkpoint;
use crate::state::Clock;

/// Inputs between two of the latest ones.
const SPACING: usize = 64;
/// Older ones are about this part of their age apart.
const THINNING: usize = 4;
/// So many of those that cannot be reached by playing on are kept, however old they are.
const BREAKS_KEPT: usize = 32;
/// Code that has been replaced is kept up to this many packs, and at least as it was before the last reload.
const OLD_PACKS_KEPT: usize = 256;

pub(super) struct Keyframe {
    /// How many inputs came before it.
    pub position: usize,
    pub clock: Clock,
    pub checkpoint: Checkpoint,
    pub console: Console,
    /// What was running, so that playing on from here gives what happened and not what today's code would.
    pub code: Option<Arc<Generation>>,
    /// Something that is no input lies between it and the one before: a reload, or a change from outside.
    pub is_a_break: bool,
    /// How many packs that has rebuilt.
    pub rebuilt: usize,
    /// The last position that playing on from here reaches. `None` if that is the next keyframe's, or the present.
    pub reach: Option<usize>,
}

/// Oldest first, and never empty.
pub(super) struct Keyframes(Vec<Keyframe>);

impl Keyframes {
    pub fn new(first: Keyframe) -> Self {
        Self(vec![first])
    }

    pub fn first(&self) -> &Keyframe {
        &self.0[0]
    }

    pub fn last(&mut self) -> &mut Keyframe {
        self.0.last_mut().expect("the first one stays")
    }

    pub fn is_one_due(&self, position: usize) -> bool {
        self.0.last().is_some_and(|last| position >= last.position + SPACING)
    }

    pub fn push(&mut self, new: Keyframe) {
        let now = new.position;
        if new.is_a_break {
            self.last().reach.get_or_insert(now);
        }
        self.0.push(new);
        self.drop_old_code();
        let mut breaks = 0;
        for index in (1..self.0.len() - 1).rev() {
            let (before, this, after) = (self.0[index - 1].position, &self.0[index], self.0[index + 1].position);
            breaks += usize::from(this.is_a_break);
            let is_pinned = this.is_a_break && breaks <= BREAKS_KEPT;
            if !is_pinned && after - before <= (now - after) / THINNING {
                let dropped = self.0.remove(index);
                self.0[index - 1].reach = self.0[index - 1].reach.or(dropped.reach);
                self.0[index].rebuilt += dropped.rebuilt;
            }
        }
    }

    fn drop_old_code(&mut self) {
        let (mut reloads, mut packs) = (0, 0);
        for keyframe in self.0.iter_mut().rev() {
            if reloads > 1 && packs > OLD_PACKS_KEPT {
                (keyframe.code, keyframe.reach) = (None, Some(keyframe.position));
            }
            reloads += usize::from(keyframe.rebuilt > 0);
            packs += keyframe.rebuilt;
        }
    }

    /// Drops those that come after the one from which `position` is reached. Returns `position` or, if it
    /// cannot be reached, the last one before it that can.
    pub fn cut_back_to(&mut self, position: usize) -> usize {
        let reaches = |keyframe: &Keyframe| keyframe.reach.is_none_or(|reach| position <= reach);
        let before = self.0.partition_point(|it| it.position < position);
        let is_reached = before > 0 && reaches(&self.0[before - 1]);
        let is_at_one = self.0.get(before).is_some_and(|it| it.position == position && !(it.is_a_break && is_reached));
        self.0.truncate((before + usize::from(is_at_one)).max(1));
        let last = self.last();
        position.min(last.reach.take().unwrap_or(position)).max(last.position)
    }

    /// Drops the first one, unless it is the only one.
    pub fn drop_first(&mut self) -> bool {
        let has_others = self.0.len() > 1;
        self.0.drain(..usize::from(has_others));
        has_others
    }
}
