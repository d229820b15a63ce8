//! Finds what a task would do twice, or never, because a statement has moved across its wait.
//!
//! Each act that has gone from its zone is paired with the new one that is most like it. A statement
//! that was edited on its way cannot be told from one that was removed here while another was added
//! there, so two calls of one function count as a move, unless they only say different things.

use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use rekindle_sorted::Order;

use super::Stop;
use super::acts::{Act, Effect, Frame, Part, Zone, acts_of};
use super::called::{Bodies, bodies_in};
use super::shares::{find_new_share, find_turn_outside, is_same_payment};
use super::way::Blocks;
use crate::Environment;

/// How deep calls are followed: the first of these that is not too much.
const LEVELS: [usize; 4] = [12, 4, 1, 0];
/// Of acts that have gone and acts that are new.
const MOST_PAIRS: usize = 250_000;
/// Two texts that are at least so alike are one that was edited.
const EDITED: f32 = 0.5;
/// Where two pairings are nearly as good, an act has stayed in its zone.
const STAYING: f32 = 0.1;

const TOO_MUCH: &str = "too much of its code has changed to compare";

/// The stops are outermost first. The error says what has moved.
pub fn check_moves(environment: &dyn Environment, old: &[&Stop], new: &[&Stop]) -> Result<(), String> {
    let [old_bodies, new_bodies] = [old, new].map(|it| Vec::from_iter(it.iter().map(|stop| bodies_in(&stop.called))));
    let (old_frames, new_frames) = (frames(old, &old_bodies, &new_bodies), frames(new, &new_bodies, &old_bodies));
    let list = |levels| acts_of(environment, &old_frames, levels).zip(acts_of(environment, &new_frames, levels));
    let (mut gone, mut fresh) = LEVELS.into_iter().find_map(list).ok_or(TOO_MUCH)?;

    let is_same_branch = tests_passed(old) == tests_passed(new);
    let repeated = HashSet::from_iter(gone.iter().map(|it| (it.name.clone(), it.zone.loops)));
    // An act that has left a loop or a branch may now be on both sides of the wait.
    let uneven = uneven_texts(&gone, &fresh);
    let identity =
        |it: &Act| (it.zone, it.name.clone(), it.text.clone(), uneven.contains(&it.text).then_some(it.context));
    cancel(&mut gone, &mut fresh, |it| Some((identity(it), it.statement)));
    cancel(&mut gone, &mut fresh, |it| Some(identity(it)));
    // A change to a function that every line of a dialogue calls.
    cancel(&mut gone, &mut fresh, |it| (it.effect == Effect::Tells).then(|| (it.zone, it.name.clone(), it.statement)));
    if gone.len().saturating_mul(fresh.len()) > MOST_PAIRS {
        return Err(TOO_MUCH.into());
    }

    if let Some(act) = find_turn_outside((old, &gone), (new, &fresh), &repeated) {
        return Err(format!("`{}` has moved into or out of a loop that it waits in", shown(act)));
    }
    let moved = find_move(&gone, &fresh, is_same_branch).or_else(|| find_new_share(&gone, &fresh));
    if let Some(act) = find_takeover(&gone, &fresh).filter(|_| moved.is_none() && !is_same_branch) {
        return Err(format!("its branch is gone, and it would run `{}` of another", shown(act)));
    }
    match moved {
        Some((was, is)) => Err(describe(was, is)),
        None => Ok(()),
    }
}

/// The conditions under which a task has come to its wait, in any order.
fn tests_passed(stops: &[&Stop]) -> Vec<String> {
    let guards = stops.iter().flat_map(|stop| Blocks::of(&stop.outline).way_to(stop.statement).guards);
    let mut tests = Vec::from_iter(guards.map(|guard| guard.test.to_string()));
    tests.order();
    tests
}

/// An act of another branch that now lies ahead, where one of the task's own has gone.
fn find_takeover<'a>(gone: &[Act], fresh: &'a [Act]) -> Option<&'a Act<'a>> {
    let is_ahead = |act: &&Act| act.zone.part == Part::Ahead && act.effect > Effect::Reads;
    let was_aside = |is: &&Act| {
        gone.iter().any(|was| was.zone.part == Part::InAnotherBranch && (&was.name, &was.text) == (&is.name, &is.text))
    };
    gone.iter().find(is_ahead)?;
    fresh.iter().filter(is_ahead).find(was_aside)
}

fn find_move<'a>(gone: &'a [Act], fresh: &'a [Act], is_same_branch: bool) -> Option<(&'a Act<'a>, &'a Act<'a>)> {
    let (mut pairs, new) = (Vec::new(), Vec::from_iter(fresh.iter().map(Changed::of)));
    for (from, was) in gone.iter().map(Changed::of).enumerate() {
        for (to, is) in new.iter().enumerate() {
            pairs.extend(was.pair_with(is, is_same_branch).map(|(rank, is_harmful)| (rank, from, to, is_harmful)));
        }
    }
    pairs.order_by(|one, other| other.0.total_cmp(&one.0));
    let (mut is_paired, mut is_taken) = (vec![false; gone.len()], vec![false; fresh.len()]);
    let mut edits = HashSet::default();
    for (_, from, to, is_harmful) in &pairs {
        if !is_paired[*from] && !is_taken[*to] {
            if *is_harmful {
                return Some((&gone[*from], &fresh[*to]));
            }
            (is_paired[*from], is_taken[*to]) = (true, true);
            edits.insert((&gone[*from].text, &fresh[*to].text));
        }
    }
    // One statement is several acts if its function is called several times, and only some may have found a partner.
    let is_left_over = |(_, from, to, is_harmful): &&(f32, usize, usize, bool)| {
        *is_harmful && is_paired[*from] != is_taken[*to] && edits.contains(&(&gone[*from].text, &fresh[*to].text))
    };
    // A payment that has gone may now be a part of another, which was edited.
    let is_merged = |(_, from, to, is_harmful): &&(f32, usize, usize, bool)| {
        *is_harmful && !is_paired[*from] && is_same_payment(&gone[*from], &fresh[*to])
    };
    let found = pairs.iter().find(is_left_over).or_else(|| pairs.iter().find(is_merged));
    found.map(|(_, from, to, _)| (&gone[*from], &fresh[*to]))
}

/// Those of the acts that some zone has more often in one version than in the other.
fn uneven_texts(old: &[Act], new: &[Act]) -> HashSet<String> {
    let mut counts = HashMap::<_, isize>::default();
    for (act, count) in old.iter().map(|act| (act, 1)).chain(new.iter().map(|act| (act, -1))) {
        *counts.entry((act.zone, &act.name, &act.text)).or_default() += count;
    }
    counts.into_iter().filter(|(_, count)| *count != 0).map(|((.., text), _)| text.clone()).collect()
}

fn frames<'a>(stops: &[&'a Stop], own: &'a [Bodies<'a>], others: &'a [Bodies<'a>]) -> Vec<Frame<'a>> {
    let frame = |(stop, (own, other)): (&&'a Stop, _)| Frame {
        outline: &stop.outline,
        statement: stop.statement,
        call: stop.call,
        bodies: [own, other],
    };
    // One version has a call more if a function was extracted or inlined.
    stops.iter().zip(own.iter().zip(others.iter().chain(others.last().into_iter().cycle()))).map(frame).collect()
}

/// Drops the acts that both lists have under one key, as often as both have them.
fn cancel<'a, K: Eq + Hash>(gone: &mut Vec<Act<'a>>, fresh: &mut Vec<Act<'a>>, key: impl Fn(&Act<'a>) -> Option<K>) {
    let mut counts = [HashMap::<K, usize>::default(), HashMap::default()];
    for (acts, counts) in [&*fresh, &*gone].into_iter().zip(&mut counts) {
        acts.iter().filter_map(&key).for_each(|key| *counts.entry(key).or_default() += 1);
    }
    for (acts, mut others) in [gone, fresh].into_iter().zip(counts) {
        acts.retain(|act| {
            let left = key(act).and_then(|key| others.get_mut(&key)).filter(|left| **left > 0);
            left.map(|left| *left -= 1).is_none()
        });
    }
}

/// An act that only one version has in its zone.
struct Changed<'a> {
    act: &'a Act<'a>,
    /// Of its text, and of the statement that leads to it.
    letters: [Vec<[char; 3]>; 2],
}

impl<'a> Changed<'a> {
    fn of(act: &'a Act<'a>) -> Self {
        let arguments = act.statement.split_once('(').map_or("", |(_, arguments)| arguments);
        Self { act, letters: [triples(&act.text), triples(arguments)] }
    }

    /// How likely it is to have become `new`, and whether that would make the task go wrong.
    fn pair_with(&self, new: &Self, is_same_branch: bool) -> Option<(f32, bool)> {
        let (was, is) = (self.act, new.act);
        if was.name != is.name && !(was.effect == Effect::Unknown && is.effect > Effect::Reads) {
            // What one did may now be left to the other. Any likelier pairing comes first.
            let effects = [was.effect.min(is.effect), was.effect.max(is.effect)];
            let is_harmful = was.zone != is.zone && is_harmful(was.zone, is.zone, is_same_branch);
            let may_stand_in = effects[0] >= Effect::Changes && effects[1] == Effect::Delegates;
            let is_a_call = !was.name.ends_with('=') && !is.name.ends_with('=');
            return (may_stand_in && is_a_call).then_some(if is_harmful { (-3.0, true) } else { (-2.0, false) });
        }
        if was.effect == Effect::Reads {
            // Such a statement is only evidence that the branch has been mistaken.
            let has_left = was.zone.part == Part::Ahead && matches!(is.zone.part, Part::InAnotherBranch | Part::CutOff);
            return (has_left && !is_same_branch).then_some((3.0, true));
        }
        // What a function adds to each text that it is given makes no two of those alike.
        let is_same_function = was.statement.split('(').next() == is.statement.split('(').next();
        let is_speech = was.effect == Effect::Tells
            || was.effect == Effect::Acts && is_same_function && is_prose(was.statement) && is_prose(is.statement);
        let which = usize::from(is_speech && is_same_function && !self.letters[1].is_empty());
        let (is_same, likeness) = (was.text == is.text, likeness(&self.letters[which], &new.letters[which]));
        if was.zone == is.zone {
            Some((likeness + STAYING, false))
        } else if !is_harmful(was.zone, is.zone, is_same_branch) {
            (is_same || likeness >= EDITED).then_some((if is_same { 2.0 } else { likeness }, false))
        } else if is_same && (was.effect != Effect::Acts || !is_speech) {
            Some((3.0, true))
        } else if likeness >= EDITED {
            Some((likeness, true))
        } else {
            (!is_speech).then_some((likeness - 1.0, true))
        }
    }
}

/// Whether a task that goes on would run a statement another number of times than either version means it to.
fn is_harmful(from: Zone, to: Zone, is_same_branch: bool) -> bool {
    match (from.part, to.part) {
        (Part::InAnotherBranch | Part::CutOff, _) if from.loops == 0 => false,
        // In a loop, another turn may have run it.
        _ if from.loops != to.loops => true,
        (Part::InAnotherBranch | Part::CutOff, _) | (Part::Behind, Part::InAnotherBranch | Part::CutOff) => false,
        (Part::Ahead, Part::CutOff) => !is_same_branch,
        _ => true,
    }
}

fn describe(was: &Act, is: &Act) -> String {
    let harm = match (was.zone.part, is.zone.part) {
        (Part::Ahead, Part::InAnotherBranch | Part::CutOff) => "has moved to another branch",
        _ if was.zone.loops != is.zone.loops => "has moved into or out of a loop that it waits in",
        (Part::Behind, _) => "has moved to after the place where it waits, and would run again",
        _ => "has moved to before the place where it waits, and would be skipped",
    };
    match (shown(was), shown(is)) {
        (was, is) if was == is => format!("`{was}` {harm}"),
        (was, is) => format!("`{was}` seems to have become `{is}`, which {harm}"),
    }
}

fn shown<'a>(act: &Act<'a>) -> &'a str {
    &act.statement[..act.statement.floor_char_boundary(80)]
}

/// Whether it has a string with several words in it, and no number outside of strings.
fn is_prose(statement: &str) -> bool {
    let parts = || statement.split('"');
    parts().skip(1).step_by(2).any(|text| text.trim().contains(' '))
        && !parts().step_by(2).any(|code| code.contains(|letter: char| letter.is_ascii_digit()))
}

/// The runs of three letters in its words, in order.
fn triples(text: &str) -> Vec<[char; 3]> {
    let mut triples = Vec::new();
    for word in text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let letters = Vec::from_iter("  ".chars().chain(word.chars().flat_map(char::to_lowercase)).chain([' ']));
        triples.extend(letters.windows(3).map(|run| [run[0], run[1], run[2]]));
    }
    triples.order();
    triples.dedup();
    triples
}

/// From 0 to 1. A text that has all of another in it counts as an edit of that.
fn likeness(one: &[[char; 3]], other: &[[char; 3]]) -> f32 {
    let shared = one.iter().filter(|triple| other.binary_search(triple).is_ok()).count();
    let share = 2.0 * shared as f32 / (one.len() + other.len()).max(1) as f32;
    if shared > 0 && shared == one.len().min(other.len()) { share.max(EDITED) } else { share }
}
