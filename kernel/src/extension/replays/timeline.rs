//! Keeps the open world's play, and goes back in it.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use rekindle_vm::Digest;
use rekindle_vm::diagnostic::with_help;
use serde::Serialize;

use super::again::{choose, undoing};
use super::difference::SavedGame;
use super::keyframes::{Keyframe, Keyframes};
use super::past::{Past, Step};
use super::{Back, Difference, Milestone, MilestoneKind, PlaySoFar, Recording};
use crate::extension::Backstage;
use crate::extension::tools::Tools;
use crate::input::{Choice, Circumstances, Input};
use crate::recording::Heading;
use crate::runtime::{Runtime, Silence, borrow_host};
use crate::state::Entry;
use crate::{Diagnostic, Error, Reload, platform};

/// Hashing the host's state, to see whether it changes outside the inputs, earns a rest of so many times as long.
const REST_AFTER_A_LOOK: u32 = 100;
/// So much rest may be owed before a look is left out. A small state is therefore always looked at.
const MOST_OWED: Duration = Duration::from_secs(1);

/// Where the game has gone back to.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Rewound {
    /// As `time::ticks()` counts.
    pub tick: u64,
    /// How much of the world's time was taken back.
    pub seconds: f64,
    /// Nothing earlier is kept.
    pub is_at_the_start: bool,
}

/// What has come of playing inputs again.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Replayed {
    /// Where it began.
    pub from: Rewound,
    /// Where it ended.
    pub tick: u64,
    /// Those that were played, apart from the ticks.
    pub inputs: usize,
    /// How many errors were told the first time, and how many now.
    pub errors: (usize, usize),
    /// The first change that was no input, and so has not been made again.
    pub outside: Option<Milestone>,
    /// What has ended differently, by name.
    pub differences: Vec<Difference>,
}

#[derive(Default)]
pub(crate) struct Timeline {
    is_wanted: Cell<bool>,
    /// `None` without a world, and while the game is being put back.
    kept: RefCell<Option<Kept>>,
}

struct Kept {
    /// `None` if the world could not be read whole.
    opening: Option<Input>,
    past: Past,
    keyframes: Keyframes,
    /// The game as the last input has left it.
    left: Standing,
    /// Since the last keyframe.
    rebuilt_packs: usize,
    rested_at: Duration,
    last_look: Duration,
    /// The tick at which the input that is under way began, and what takes it back if it is a choice.
    under_way: Option<(u64, Option<Choice>)>,
}

#[derive(Default)]
struct Standing {
    changes: u64,
    generation: u64,
    host: Option<u64>,
}

fn hash_of_the_host(runtime: &Runtime) -> u64 {
    let mut hash = 0;
    runtime.visit_host_fields(&mut |_, field, _| hash = Digest::mix(hash, field));
    hash
}

fn keyframe(runtime: &Runtime, position: usize) -> Keyframe {
    // A host that panics over its copy hears of that wherever else one is taken.
    let checkpoint = runtime.checkpoint_with_host().unwrap_or_else(|_| runtime.checkpoint(None));
    let (console, code) = (Tools::of(runtime).console.borrow().clone(), Some(runtime.generation()));
    let clock = runtime.state.borrow().clock();
    Keyframe { position, clock, checkpoint, console, code, is_a_break: false, rebuilt: 0, reach: None }
}

impl Kept {
    fn note_standing(&mut self, runtime: &Runtime) {
        let (changes, generation) = (runtime.state.borrow().changes, runtime.generation().number);
        self.left = Standing { changes, generation, host: None };
        let began = runtime.host_saves_state().then(platform::now);
        if let Some(began) = began.filter(|now| *now + MOST_OWED >= self.rested_at) {
            self.left.host = Some(hash_of_the_host(runtime));
            let took = platform::now().saturating_sub(began);
            // One look can be slow because the thread was interrupted.
            let took = took.min(std::mem::replace(&mut self.last_look, took));
            self.rested_at = self.rested_at.max(began) + took * REST_AFTER_A_LOOK;
        }
    }

    /// Takes a keyframe if one is due, or if the game is no longer as the last input has left it.
    fn catch_up(&mut self, runtime: &Runtime) {
        let (position, has_new_code) = (self.past.position(), runtime.generation().number != self.left.generation);
        let outside = if has_new_code {
            None
        } else if runtime.state.borrow().changes != self.left.changes {
            Some("the packs' state changed outside any input")
        } else {
            let has_changed = self.left.host.is_some_and(|left| left != hash_of_the_host(runtime));
            has_changed.then_some("the host's state changed outside any input")
        };
        if let Some(what) = outside {
            self.past.note(runtime, MilestoneKind::Outside, what.into());
        }
        let is_a_break = has_new_code || outside.is_some() || self.keyframes.last().reach.is_some();
        if is_a_break || self.keyframes.is_one_due(position) {
            let rebuilt = std::mem::take(&mut self.rebuilt_packs);
            self.keyframes.push(Keyframe { is_a_break, rebuilt, ..keyframe(runtime, position) });
        }
        while self.past.is_too_large() && self.keyframes.drop_first() {
            self.past.drop_before(self.keyframes.first().position);
        }
    }
}

/// Following the play.
impl Timeline {
    fn with(&self, change: impl FnOnce(&mut Kept)) {
        if let Some(kept) = &mut *self.kept.borrow_mut() {
            change(kept);
        }
    }

    pub fn note_opening(&self, runtime: &Runtime) {
        if self.is_wanted.get() {
            let (past, keyframes) = (Past::default(), Keyframes::new(keyframe(runtime, 0)));
            let (opening, left, rebuilt_packs, rested_at, last_look, under_way) = Default::default();
            let mut kept = Kept { opening, past, keyframes, left, rebuilt_packs, rested_at, last_look, under_way };
            kept.note_standing(runtime);
            self.kept.replace(Some(kept));
        }
    }

    pub fn forget(&self) {
        self.kept.take();
    }

    pub fn begin_input(&self, runtime: &Runtime, input: &Input) {
        self.with(|kept| {
            kept.catch_up(runtime);
            let undoing = if let Input::Choose(choice) = input { undoing(runtime, choice) } else { None };
            kept.under_way = Some((runtime.state.borrow().clock().world_ticks, undoing));
            if !matches!(input, Input::Tick(_) | Input::Idle) {
                kept.past.note(runtime, MilestoneKind::Input, input.to_string());
            }
        });
    }

    pub fn end_input(&self, runtime: &Runtime, input: &Input, circumstances: Circumstances) {
        self.with(|kept| {
            let Some((_, undoing)) = kept.under_way.take() else { return kept.opening = Some(input.clone()) };
            // A choice needs a build, which the old code of a keyframe cannot have.
            if matches!(input, Input::Choose(_)) {
                kept.keyframes.last().reach = Some(kept.past.position());
            }
            kept.past.push(Step::new(input, circumstances, undoing));
            kept.note_standing(runtime);
        });
    }

    pub fn note_reload(&self, runtime: &Runtime, reload: &Reload) {
        self.with(|kept| {
            kept.rebuilt_packs += reload.packs.len();
            if !reload.packs.is_empty() {
                kept.past.note(runtime, MilestoneKind::Reload, reload.packs.join(", "));
            }
        });
    }

    /// Adds the way back to a failure's help.
    pub fn note_failure(&self, runtime: &Runtime, problem: &mut Diagnostic) {
        self.with(|kept| {
            let Some((tick, _)) = kept.under_way else { return };
            let place = problem.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
            kept.past.note(runtime, MilestoneKind::Error, format!("{}{place}", problem.message));
            if refusal(runtime).is_none() {
                let way =
                    format!("`rewind to {tick}` goes back to just before this; after a fix, `replay from {tick}`");
                problem.help = Some(problem.help.take().map_or(way.clone(), |help| format!("{help}\n{way}")));
            }
        });
    }
}

fn refusal(runtime: &Runtime) -> Option<String> {
    if runtime.is_rehearsing() {
        return Some(with_help("a live test is running", "try again when it has ended"));
    }
    let is_recorded = runtime.inputs.recorder.borrow().is_some();
    is_recorded.then(|| with_help("this play is being written to a file", "`dev` can go back, and `record FILE` there"))
}

/// The open world's play.
impl Backstage<'_> {
    /// Keeps the play of each world that opens from here on, in bounded memory.
    pub fn keep_the_play(self) {
        self.tools().timeline.is_wanted.set(true);
        self.0.inputs.is_followed.set(true);
    }

    /// `None` without a world, or if the play is not kept.
    pub fn play_so_far(self) -> Option<PlaySoFar> {
        let first = self.tools().timeline.kept.borrow().as_ref()?.keyframes.first().clock;
        let now = self.0.state.borrow().clock();
        let (first_seconds, seconds) = (first.world_now.as_secs_f64(), now.world_now.as_secs_f64());
        Some(PlaySoFar { first_tick: first.world_ticks, first_seconds, tick: now.world_ticks, seconds })
    }

    /// See [`Snapshot::checksum`](crate::Snapshot::checksum).
    pub fn checksum(self) -> u64 {
        borrow_host(|host| self.0.snapshot(host).checksum())
    }

    /// The latest ones, oldest first.
    pub fn milestones(self) -> Vec<Milestone> {
        self.tools().timeline.kept.borrow().iter().flat_map(|kept| kept.past.milestones()).cloned().collect()
    }

    /// The inputs since the world opened. It has no results until it is [rewritten](super::Playback::rewrite).
    ///
    /// # Errors
    /// No world is open, or its play is not kept whole.
    pub fn inputs_so_far(self, name: &str) -> Result<Recording, Error> {
        let kept = self.tools().timeline.kept.borrow();
        let Kept { opening, past, .. } = kept.as_ref().ok_or_else(|| self.why_no_play_is_kept())?;
        let opening = opening.clone().filter(|_| past.is_whole()).ok_or_else(|| {
            Error::Action(with_help("the beginning of this play is not kept", "`run --record FILE` records any length"))
        })?;
        let mut heading = Heading::of(self.0);
        for choice in past.since(0).rev().filter_map(Step::undoing) {
            match choice.clone() {
                Choice::Setting { name, value } => drop(heading.settings.insert(name, value)),
                Choice::Language(tag) => heading.language = tag,
                Choice::Packs { disabled, allowed, .. } => {
                    heading.packs.retain(|(id, ..)| !disabled.contains(id));
                    heading.allowed = allowed;
                }
            }
        }
        let inputs = [(opening, Circumstances::default())].into_iter().chain(past.since(0).map(Step::parts));
        Recording::of_inputs(name, heading, inputs)
    }

    fn why_no_play_is_kept(self) -> Error {
        if self.0.has_world() { Error::Action("the play is kept only in a live host".into()) } else { Error::NoWorld }
    }

    /// Makes the game what it was, or what it was when the world opened. What came after is no longer part of the play.
    ///
    /// # Errors
    /// No world is open, its play is not kept, a live test is running, or the play is being recorded.
    pub fn rewind(self, back: Back) -> Result<Rewound, Error> {
        self.go_back(back).map(|(rewound, ..)| rewound)
    }

    /// Goes back as [`rewind`](Self::rewind) does, and plays the same inputs again. `each_tick` is called after each tick.
    ///
    /// # Errors
    /// As for `rewind`.
    pub fn replay(self, back: Back, mut each_tick: impl FnMut(Duration)) -> Result<Replayed, Error> {
        let before = SavedGame::of(self.0);
        let (from, steps, milestones) = self.go_back(back)?;
        let errors_in = |all: &[Milestone]| all.iter().filter(|it| it.kind == MilestoneKind::Error).count();
        let earlier_errors = errors_in(&self.milestones());
        self.0.forget_problems();
        for step in &steps {
            let (input, circumstances) = step.parts();
            self.silently(Silence::Packs, || self.play_again(&input, circumstances));
            step.dt().into_iter().for_each(&mut each_tick);
        }
        Ok(Replayed {
            from,
            tick: self.0.state.borrow().clock().world_ticks,
            inputs: steps.iter().filter(|step| step.dt().is_none() && step.parts().0 != Input::Idle).count(),
            errors: (errors_in(&milestones), errors_in(&self.milestones()).saturating_sub(earlier_errors)),
            outside: milestones.into_iter().find(|it| it.kind == MilestoneKind::Outside),
            differences: SavedGame::of(self.0).differences_from(&before),
        })
    }

    pub(in crate::extension) fn silently<T>(self, silence: Silence, run: impl FnOnce() -> T) -> T {
        let outer = self.0.inputs.silence.replace(silence);
        let result = run();
        self.0.inputs.silence.set(outer);
        result
    }

    /// Also returns what has been taken out of the play.
    fn go_back(self, back: Back) -> Result<(Rewound, Vec<Step>, Vec<Milestone>), Error> {
        let (runtime, timeline, then) = (self.0, &self.tools().timeline, self.0.state.borrow().clock());
        if let Some(why) = refusal(runtime) {
            return Err(Error::Action(format!("the game cannot go back, since {why}")));
        } else if matches!(back, Back::ToTick(tick) if tick > then.world_ticks) && runtime.has_world() {
            return Err(Error::Action(format!("the play has only come to tick {}", then.world_ticks)));
        }
        let mut kept = timeline.kept.take().ok_or_else(|| self.why_no_play_is_kept())?;
        kept.catch_up(runtime);
        let position = kept.keyframes.cut_back_to(kept.past.position_of(back, then.world_ticks));
        let (steps, milestones) = kept.past.split_off(position);
        let keyframe = kept.keyframes.last();
        self.silently(Silence::All, || steps.iter().rev().filter_map(Step::undoing).for_each(|it| choose(runtime, it)));
        self.play_on_from(keyframe, kept.past.since(keyframe.position));

        let has_new_code = keyframe.checkpoint.generation != runtime.generation().number;
        keyframe.reach = has_new_code.then_some(position);
        kept.rebuilt_packs = usize::from(has_new_code);
        kept.note_standing(runtime);
        let (now, is_at_the_start) = (runtime.state.borrow().clock(), position == kept.keyframes.first().position);
        timeline.kept.replace(Some(kept));
        let seconds = then.world_now.saturating_sub(now.world_now).as_secs_f64();
        Ok((Rewound { tick: now.world_ticks, seconds, is_at_the_start }, steps, milestones))
    }

    /// Puts the game back to a keyframe, plays `steps` on the code of its time, and then reloads what has changed since.
    fn play_on_from<'a>(self, keyframe: &Keyframe, steps: impl Iterator<Item = &'a Step>) {
        let (runtime, console) = (self.0, &self.tools().console);
        // What was typed at the console is play. A hook that is watching is not.
        let is_watched = !runtime.reloads.observers.alive().is_empty();
        let stays = |entry: &Entry| match entry {
            Entry::Variable(..) => is_watched && entry.is_of_a_script(),
            Entry::Registration(_, Some(it)) if *it.owner().name == *keyframe.console.owner.name => false,
            _ => entry.is_of_a_script(),
        };
        let Some(code) = &keyframe.code else {
            console.borrow_mut().forget_code();
            return self.silently(Silence::Packs, || runtime.go_back(&keyframe.checkpoint, stays));
        };
        console.replace(keyframe.console.clone()).owner.retire();
        keyframe.console.owner.revive();
        let play_on = || {
            runtime.go_back(&keyframe.checkpoint, stays);
            steps.map(Step::parts).for_each(|(input, circumstances)| self.play_again(&input, circumstances));
        };
        if code.number == runtime.generation().number {
            return self.silently(Silence::All, play_on);
        }
        self.silently(Silence::All, || runtime.in_old_code(code, play_on));
        console.borrow_mut().forget_code();
        self.silently(Silence::Packs, || self.serve(|| runtime.catch_up_with_reloads_since(code.number)));
    }
}
