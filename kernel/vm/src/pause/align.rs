//! Finds a call of an old outline in a new one, by what leads to it and what follows it.
//!
//! A function is *seen from* a statement: without the branches that its way leaves aside, and with
//! what was true in place of each `if` that it has passed. So the order of branches does not count.
//! Two such views are laid side by side, as a diff would. The call is found only if the best way to
//! do that puts it on one line.

use std::cmp::Reverse;

use foldhash::HashMap;
use rekindle_sorted::Order;

use super::Outline;
use super::edits::{Line, Numbering, SAME, TOUCHED_UP};
use super::outline::{calls_around, calls_in, keyword};
use super::way::{Blocks, Side, Way};

/// Of the products of the lengths of all views that are compared. Each takes about a nanosecond.
const MOST_PAIRS: usize = 200_000_000;

/// Of the lines of all the views that are only made, which takes far longer.
const MOST_LINES: usize = 5_000_000;

const GONE: &str = "the place where it waits is gone";
const AMBIGUOUS: &str = "the place where it waits cannot be told from another";
const TOO_LONG: &str = "its function has changed, and is too long to compare";

/// One version of the function.
struct Version<'a> {
    blocks: Blocks<'a>,
    lines: Vec<Line>,
}

/// A function as it is seen from one statement.
struct View {
    /// Where each line is in the outline.
    places: Vec<usize>,
    lines: Vec<Line>,
}

struct Candidate {
    statement: usize,
    score: u64,
    /// Its line and the one before it are as they were, or nearly.
    follows_the_same: bool,
}

/// The statement of `new` that has the call.
pub fn align((old, statement, call): (&Outline, usize, usize), new: &Outline) -> Result<usize, &'static str> {
    if old.lines.get(1..) == new.lines.get(1..) {
        return Ok(statement);
    }
    if old.lines.len().saturating_mul(new.lines.len()) > MOST_PAIRS / 2 {
        return Err(TOO_LONG);
    }
    let mut numbering = Numbering::default();
    let (old_lines, new_lines) = numbering.lines(old, new);
    let old = Version { blocks: Blocks::of(old), lines: old_lines };
    let new = Version { blocks: Blocks::of(new), lines: new_lines };
    let way = old.blocks.way_to(statement);

    let (mut best, without_it) = best_candidates((&old, statement, call), &way, &new, &mut numbering)?;
    let score = best.first().ok_or(GONE)?.score;
    let places = |version: &Version| {
        Vec::from_iter((0..version.lines.len()).filter(|it| version.lines[*it].text == old.lines[statement].text))
    };
    // A line that is the only one of its kind is not gone, however much has moved around it.
    let without_it = if places(&old).len() == 1 && places(&new) == [best[0].statement] { 0 } else { without_it };
    if score < without_it {
        return Err(GONE);
    }
    // A new block with a wait of its own leaves the one beside it as it was.
    let is_as_deep = |it: &Candidate| {
        new.blocks.around(it.statement).count() == old.blocks.around(statement).count()
            && new.blocks.way_to(it.statement).has_the_guards_of(&way)
    };
    if best.len() > 1 && best.iter().any(is_as_deep) {
        best.retain(is_as_deep);
    }
    let (first, last) = (&best[0], &best[best.len() - 1]);
    let is_doubled = old.lines.get(statement + 1).is_some_and(|next| next.text == old.lines[statement].text);
    let has_only_shrunk = first.follows_the_same && !is_doubled;
    if score == without_it && !has_only_shrunk || best.len() > 1 && !has_only_grown(&old, statement, &new, first, last)
    {
        return Err(AMBIGUOUS);
    }
    check_blocks((&old.blocks, statement, &way), (&new.blocks, first.statement)).map(|()| first.statement)
}

/// Those with the highest score, in order, and the best score with which the call is in none of them.
fn best_candidates(
    (old, statement, call): (&Version, usize, usize),
    way: &Way,
    new: &Version,
    numbering: &mut Numbering,
) -> Result<(Vec<Candidate>, u64), &'static str> {
    let seen = old.view(way, numbering);
    let at = seen.places.binary_search(&statement).map_err(|_| GONE)?;
    let (all, mut stretches) = (new.blocks.stretches(), Vec::new());
    if all.len() * new.lines.len().max(seen.lines.len()) > MOST_LINES {
        return Err(TOO_LONG);
    }
    for stretch in all {
        let new_way = new.blocks.way_to(stretch[0]);
        if !new_way.contradicts(way) {
            stretches.push((seen.most_beside(&new.view(&new_way, numbering)), stretch));
        }
    }
    stretches.order_by_key(|(most, _)| Reverse(*most));

    let (mut candidates, mut best, mut without_it, mut pairs) = (Vec::new(), 0, 0, 0);
    for (most, stretch) in stretches {
        if most < best.max(without_it) {
            break;
        }
        let view = new.view(&new.blocks.way_to(stretch[0]), numbering);
        pairs += seen.lines.len() * view.lines.len();
        if pairs > MOST_PAIRS {
            return Err(TOO_LONG);
        }
        let before = best_scores(seen.lines[..at].iter(), &view.lines);
        let backwards = Vec::from_iter(view.lines.iter().rev().copied());
        let mut after = best_scores(seen.lines[at + 1..].iter().rev(), &backwards);
        after.reverse();
        for line in stretch {
            let Ok(index) = view.places.binary_search(&line) else { continue };
            let end = view.places.partition_point(|place| *place < new.blocks.end_of(line));
            without_it = without_it.max(before[index] + after[index]).max(before[end] + after[end]);
            if is_same_call(old.blocks.outline.statement(statement), call, new.blocks.outline.statement(line)) {
                let own = seen.lines[at].worth(&view.lines[index]).max(1);
                let follows_the_same = match (seen.lines[..at].last(), view.lines[..index].last()) {
                    (Some(was), Some(is)) => was.worth(is).min(own) >= TOUCHED_UP,
                    (was, is) => was.is_none() && is.is_none() && own >= TOUCHED_UP,
                };
                let score = before[index] + own + after[index + 1];
                candidates.push(Candidate { statement: line, score, follows_the_same });
                best = best.max(score);
            }
        }
    }
    candidates.retain(|it| it.score == best);
    candidates.order_by_key(|it| it.statement);
    Ok((candidates, without_it))
}

impl Version<'_> {
    fn view(&self, way: &Way, numbering: &mut Numbering) -> View {
        let mut lines = self.lines.clone();
        for guard in &way.guards {
            lines[guard.line] = numbering.guard(&guard.test);
        }
        let places = Vec::from_iter((1..lines.len()).filter(|line| way.sides[*line] != Side::InAnotherBranch));
        View { lines: places.iter().map(|place| lines[*place]).collect(), places }
    }
}

impl View {
    /// No score of laying it beside `new` is higher. This takes far less time than to find the best.
    fn most_beside(&self, new: &Self) -> u64 {
        let mut left = HashMap::<usize, usize>::default();
        new.lines.iter().for_each(|line| *left.entry(line.text).or_default() += 1);
        let most = |line: &Line| match left.get_mut(&line.text).filter(|left| **left > 0) {
            Some(left) => {
                *left -= 1;
                SAME
            }
            None => line.worth_if_changed(),
        };
        self.lines.iter().map(most).sum()
    }
}

/// For each start of `new`, from the empty one on: the best score of laying `old` beside it.
fn best_scores<'a>(old: impl Iterator<Item = &'a Line>, new: &[Line]) -> Vec<u64> {
    let mut scores = vec![0; new.len() + 1];
    for one in old {
        let mut diagonal = 0;
        for (index, other) in new.iter().enumerate() {
            let best = (diagonal + one.worth(other)).max(scores[index]).max(scores[index + 1]);
            diagonal = std::mem::replace(&mut scores[index + 1], best);
        }
    }
    scores
}

/// Whether the new line has this call of the old. Its module and arguments may differ, but not what is called around
/// it, nor what a method is called on.
fn is_same_call(old_line: &str, call: usize, new_line: &str) -> bool {
    let (old, new) = (calls_in(old_line), calls_in(new_line));
    let Some(found) = new.get(call).filter(|found| found.name() == old[call].name()) else { return false };
    let [was_after, is_after] = [(old_line, &old[call]), (new_line, found)].map(|(line, call)| &line[..call.start()]);
    let is_method = was_after.ends_with('.') || is_after.ends_with('.');
    calls_around(&new, call) == calls_around(&old, call) && (!is_method || was_after == is_after)
}

/// An author adds a line to a dialogue, and after it the same pause as before. A diff cannot say
/// which pause is the new one. But if the first follows the same line as ever, and only new statements
/// lie between the two, the task is just where it would be had it started in the new code.
fn has_only_grown(old: &Version, statement: usize, new: &Version, first: &Candidate, last: &Candidate) -> bool {
    let between = &new.lines[first.statement..last.statement];
    let mut others = between.iter().filter(|line| line.text != between[0].text).peekable();
    first.follows_the_same
        && new.blocks.way_to(first.statement).sides[last.statement] == Side::OnTheWay
        && others.peek().is_some()
        && others.all(|line| old.lines[..statement].iter().all(|run| run.worth(line) < TOUCHED_UP))
}

/// A wait may get a new `if` around it, or lose one. It may not change its loops, or enter a branch that was there.
fn check_blocks((old, was, way): (&Blocks, usize, &Way), (new, is): (&Blocks, usize)) -> Result<(), &'static str> {
    let (old_loops, new_loops) = (old.loops_around(was), new.loops_around(is));
    if old_loops.len() != new_loops.len()
        || old_loops.iter().zip(&new_loops).any(|(was, is)| !is_same_loop((old.outline, *was), (new.outline, *is)))
    {
        return Err("the place where it waits has moved into or out of a loop");
    }
    let catches = |blocks: &Blocks, line| {
        blocks.around(line).filter(|head| blocks.outline.statement(*head).split(' ').next() == Some("catch")).count()
    };
    if catches(old, was) != catches(new, is) {
        return Err("the place where it waits has moved into or out of a `catch`");
    }
    let mut gained = new.way_to(is).guards.into_iter().filter(|guard| guard.is_written && !way.has(&guard.test));
    if gained.any(|guard| old.count_of(&guard.test) >= new.count_of(&guard.test)) {
        return Err("the place where it waits has moved into another branch");
    }
    Ok(())
}

/// A loop whose head was edited is the same loop, unless either head is that of another.
fn is_same_loop((old, was): (&Outline, usize), (new, is): (&Outline, usize)) -> bool {
    let (old_head, new_head) = (old.statement(was), new.statement(is));
    let count = |outline: &Outline, head: &str| outline.statements().filter(|line| *line == head).count();
    let is_edited = (keyword(old_head) == Some("for")) == (keyword(new_head) == Some("for"))
        && count(new, old_head) < count(old, old_head)
        && count(old, new_head) < count(new, new_head);
    old_head == new_head || is_edited
}
