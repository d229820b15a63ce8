//! Numbers the lines of two outlines, and pairs those that were only touched up.

use foldhash::HashMap;
use rekindle_sorted::Order;

use super::Outline;
use super::outline::{calls_in, keyword};
use super::way::Test;

/// Of the products of the lengths of all pairs of lines. Beyond it, no line counts as touched up.
const MOST_WORK: usize = 20_000_000;

/// What a pair of lines is worth. Each is more than any number of the one before.
const ALIKE: u64 = 1;
pub const TOUCHED_UP: u64 = 1 << 20;
pub const SAME: u64 = 1 << 40;

/// A line as numbers that are quick to compare.
#[derive(Clone, Copy)]
pub struct Line {
    pub text: usize,
    /// Lines that are *alike* call the same functions. `None` if it calls nothing and opens no block.
    pub shape: Option<usize>,
    /// The text that this old line has become by a small change, such as a mended typo.
    pub touched_up: Option<usize>,
}

#[derive(Default)]
pub struct Numbering(HashMap<String, usize>);

impl Line {
    /// Of pairing this old line with a new one.
    pub fn worth(&self, new: &Self) -> u64 {
        match self.shape {
            _ if self.text == new.text => SAME,
            _ if self.touched_up == Some(new.text) => TOUCHED_UP,
            Some(_) if self.shape == new.shape => ALIKE,
            _ => 0,
        }
    }

    /// As much as it can be worth beside any line but one that is the same.
    pub fn worth_if_changed(&self) -> u64 {
        if self.touched_up.is_some() { TOUCHED_UP } else { ALIKE }
    }
}

impl Numbering {
    fn number(&mut self, text: String) -> usize {
        let next = self.0.len();
        *self.0.entry(text).or_insert(next)
    }

    /// Two guards are alike if only their numbers differ.
    pub fn guard(&mut self, test: &Test) -> Line {
        let text = format!("when {test}");
        let shape = self.number(text.replace(|letter: char| letter.is_ascii_digit(), "") + " in shape");
        Line { text: self.number(text), shape: Some(shape), touched_up: None }
    }

    pub fn lines(&mut self, old: &Outline, new: &Outline) -> (Vec<Line>, Vec<Line>) {
        let mut line = |text: &str| {
            let shape = Vec::from_iter(keyword(text).into_iter().chain(calls_in(text).iter().map(|it| it.name())));
            let shape = (!shape.is_empty()).then(|| self.number(shape.join(" ")));
            Line { text: self.number(text.into()), shape, touched_up: None }
        };
        let [mut old_lines, new_lines] = [old, new].map(|it| Vec::from_iter(it.statements().map(&mut line)));
        let pairs = closest(&surplus(old, &old_lines, &new_lines), &surplus(new, &new_lines, &old_lines));
        for line in &mut old_lines {
            line.touched_up = pairs.get(&line.text).copied();
        }
        (old_lines, new_lines)
    }
}

/// One of each line that `more` has more often than `fewer`, with its text.
fn surplus(outline: &Outline, more: &[Line], fewer: &[Line]) -> Vec<(Line, String)> {
    let mut counts = HashMap::<usize, isize>::default();
    more.iter().for_each(|line| *counts.entry(line.text).or_default() += 1);
    fewer.iter().for_each(|line| *counts.entry(line.text).or_default() -= 1);
    let lines = more.iter().zip(outline.statements()).filter(|(line, _)| counts.remove(&line.text) > Some(0));
    lines.map(|(line, text)| (*line, without_hashes(text))).collect()
}

/// A long literal is written as its hash, so there is no telling how much of it has changed.
fn without_hashes(text: &str) -> String {
    let is_hash = |part: &&str| part.len() >= 16 && part.bytes().take(16).all(|byte| byte.is_ascii_hexdigit());
    text.split('#').map(|part| Some(part).filter(is_hash).map_or(part, |part| &part[16..])).collect()
}

/// From the text of a line that has gone to that of a new one, where each is closer to the other than to any third.
fn closest(gone: &[(Line, String)], fresh: &[(Line, String)]) -> HashMap<usize, usize> {
    let length = |lines: &[(Line, String)]| lines.iter().map(|(_, text)| text.len()).sum::<usize>();
    if length(gone).saturating_mul(length(fresh)) > MOST_WORK {
        return HashMap::default();
    }
    let mut pairs = Vec::new();
    for (old, old_text) in gone {
        for (new, new_text) in fresh.iter().filter(|(new, _)| new.shape == old.shape) {
            let distance = strsim::osa_distance(old_text, new_text);
            pairs
                .extend((distance * 3 <= old_text.len().max(new_text.len())).then_some((distance, old.text, new.text)));
        }
    }
    // For each line: its least distance, and how many lines are at that.
    let mut nearest = HashMap::default();
    pairs.order();
    for (distance, old, new) in &pairs {
        for text in [old, new] {
            let (least, count) = nearest.entry(*text).or_insert((*distance, 0));
            *count += usize::from(least == distance);
        }
    }
    pairs.retain(|(distance, old, new)| nearest[old] == (*distance, 1) && nearest[new] == (*distance, 1));
    pairs.into_iter().map(|(_, old, new)| (old, new)).collect()
}
