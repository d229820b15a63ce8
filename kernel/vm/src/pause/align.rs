//! Finds a call of an old outline in a new one, as a diff would.
//!
//! Two outlines are laid side by side so that as many lines as possible are the same, and then as
//! many as possible are *alike*: they call the same functions. The call is found only if every
//! best way to do that puts it on one line.

use foldhash::{HashMap, HashSet};

use super::Outline;
use super::outline::{calls_around, calls_in, keyword};

/// The product of the two lengths. Comparing takes about a nanosecond for each.
const MOST_PAIRS: usize = 100_000_000;
const ALIKE: u64 = 1;
/// More than any number of lines that are alike.
const SAME: u64 = 1 << 32;

const GONE: &str = "the place where it waits is gone";
const AMBIGUOUS: &str = "the place where it waits cannot be told from another";

/// Where a call is now.
pub struct Found {
    pub statement: usize,
    /// Statements that were before it, and no longer are.
    pub taken_from_before: Vec<String>,
    /// Statements that are now still to come, and were not.
    pub put_ahead: Vec<String>,
}

/// A line as two numbers that are quick to compare.
#[derive(Clone, Copy)]
struct Line {
    text: usize,
    /// `None` if it calls nothing and opens no block.
    shape: Option<usize>,
}

/// `is_the_wait` says that the call is the wait itself, and not a function that leads to it.
pub fn align(
    (old, statement, call): (&Outline, usize, usize),
    new: &Outline,
    is_the_wait: bool,
) -> Result<Found, &'static str> {
    if old.lines == new.lines {
        return Ok(Found { statement, taken_from_before: Vec::new(), put_ahead: Vec::new() });
    }
    if old.lines.len().saturating_mul(new.lines.len()) > MOST_PAIRS {
        return Err("its function has changed, and is too long to compare");
    }
    let mut numbers = HashMap::default();
    let [old_lines, new_lines] = [old, new].map(|outline| number_lines(outline, &mut numbers));
    let before = best_scores(old_lines[..statement].iter(), &new_lines);
    let backwards = Vec::from_iter(new_lines.iter().rev().copied());
    let mut after = best_scores(old_lines[statement + 1..].iter().rev(), &backwards);
    after.reverse();

    let without_it = (0..=new_lines.len()).map(|cut| before[cut] + after[cut]).max().unwrap_or(0);
    let mut candidates = Vec::new();
    for (index, line) in new.statements().enumerate() {
        if is_same_call(old.statement(statement), call, line) {
            let own = if line == old.statement(statement) { SAME } else { ALIKE };
            candidates.push((before[index] + own + after[index + 1], index));
        }
    }
    let best = candidates.iter().map(|(score, ..)| *score).max().filter(|best| *best >= without_it).ok_or(GONE)?;
    candidates.retain(|(score, ..)| *score == best);
    let ((_, found), (_, last)) = (candidates[0], candidates[candidates.len() - 1]);
    if best == without_it || found != last && !(is_the_wait && has_only_grown(old, statement, new, found, last)) {
        return Err(AMBIGUOUS);
    }

    let (old_loops, new_loops) = (old.loops_around(statement), new.loops_around(found));
    if old_loops.len() != new_loops.len()
        || old_loops.iter().zip(&new_loops).any(|(was, is)| !is_same_loop((old, *was), (new, *is)))
    {
        return Err("the place where it waits has moved into or out of a loop");
    }
    let mut found = Found { statement: found, taken_from_before: Vec::new(), put_ahead: Vec::new() };
    // All of a loop is still to come, and all of it may have run. So both its ends divide the function too.
    let ends = |(was, is): (usize, usize)| [(was, is), (old.end_of_block(was), new.end_of_block(is))];
    let cuts = old_loops.into_iter().zip(new_loops).flat_map(ends).chain([(statement, found.statement)]);
    for (old_cut, new_cut) in cuts {
        let taken = surplus(&old.lines[..old_cut], &new.lines[..new_cut]);
        let put = surplus(&new.lines[new_cut..], &old.lines[old_cut..]);
        if taken.iter().any(|line| put.contains(line)) {
            return Err("a statement that it has run has moved to after the place where it waits");
        }
        found.taken_from_before = taken.into_iter().map(str::to_owned).collect();
        found.put_ahead.extend(put.into_iter().map(str::to_owned));
    }
    Ok(found)
}

fn number_lines(outline: &Outline, numbers: &mut HashMap<String, usize>) -> Vec<Line> {
    let mut number = |text: String| {
        let next = numbers.len();
        *numbers.entry(text).or_insert(next)
    };
    let line = |text: &str| {
        let shape = Vec::from_iter(keyword(text).into_iter().chain(calls_in(text).iter().map(|call| call.callee)));
        Line { text: number(text.into()), shape: (!shape.is_empty()).then(|| number(shape.join(" "))) }
    };
    outline.statements().map(line).collect()
}

/// For each start of `new`, from the empty one on: the best score of laying `old` beside it.
fn best_scores<'a>(old: impl Iterator<Item = &'a Line>, new: &[Line]) -> Vec<u64> {
    let mut scores = vec![0; new.len() + 1];
    for one in old {
        let mut diagonal = 0;
        for (index, other) in new.iter().enumerate() {
            let pair = match one.shape {
                _ if one.text == other.text => SAME,
                Some(_) if one.shape == other.shape => ALIKE,
                _ => 0,
            };
            let best = (diagonal + pair).max(scores[index]).max(scores[index + 1]);
            diagonal = std::mem::replace(&mut scores[index + 1], best);
        }
    }
    scores
}

/// Whether the new line has this call of the old. Its arguments may differ, but not what is called around
/// it, nor what a method is called on.
fn is_same_call(old_line: &str, call: usize, new_line: &str) -> bool {
    let (old, new) = (calls_in(old_line), calls_in(new_line));
    let Some(found) = new.get(call).filter(|found| found.callee == old[call].callee) else { return false };
    let [was_after, is_after] = [(old_line, &old[call]), (new_line, found)]
        .map(|(line, call)| &line[..call.arguments.start - call.callee.len() - 1]);
    let is_method = was_after.ends_with('.') || is_after.ends_with('.');
    calls_around(&new, call) == calls_around(&old, call) && (!is_method || was_after == is_after)
}

/// An author adds a line to a dialogue, and after it the same pause as before. A diff cannot say
/// which pause is the new one. But if all is unchanged up to the first, and only new statements lie
/// between the two, the task is just where it would be had it started in the new code.
fn has_only_grown(old: &Outline, statement: usize, new: &Outline, first: usize, last: usize) -> bool {
    let run = HashSet::from_iter(old.statements().take(statement));
    let between =
        Vec::from_iter((first..last).map(|it| new.statement(it)).filter(|it| *it != old.statement(statement)));
    old.lines[..=statement] == new.lines[..=first] && !between.is_empty() && !between.iter().any(|it| run.contains(it))
}

/// A loop whose head was edited is the same loop, unless either head is that of another.
fn is_same_loop((old, was): (&Outline, usize), (new, is): (&Outline, usize)) -> bool {
    let (old_head, new_head) = (old.statement(was), new.statement(is));
    let is_edited = (keyword(old_head) == Some("for")) == (keyword(new_head) == Some("for"))
        && !new.statements().any(|line| line == old_head)
        && !old.statements().any(|line| line == new_head);
    old_head == new_head || is_edited
}

/// The statements that `more` has more often than `fewer`, as far as running them twice could matter.
fn surplus<'a>(more: &'a [String], fewer: &[String]) -> HashSet<&'a str> {
    let mut counts = HashMap::<&str, usize>::default();
    for line in more {
        *counts.entry(line.trim_start()).or_default() += 1;
    }
    for line in fewer {
        if let Some(count) = counts.get_mut(line.trim_start()) {
            *count = count.saturating_sub(1);
        }
    }
    let only_steers = |line: &str| {
        let has_no_effect = |callee: &str| callee.starts_with("task::wait");
        let is_head = keyword(line).is_some() || ["else", "try"].contains(&line) || line.starts_with("catch");
        (is_head || has_no_effect(line)) && calls_in(line).iter().all(|call| has_no_effect(call.callee))
    };
    counts.into_iter().filter(|(line, count)| *count > 0 && !only_steers(line)).map(|(line, _)| line).collect()
}
