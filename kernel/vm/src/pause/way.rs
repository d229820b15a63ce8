//! The way to a statement: the branches that lead to it, and those that they leave aside.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Outline;
use super::outline::{keyword, split_outside};

/// Conditions that are nested deeper are compared as they are written.
const DEEPEST_CONDITION: usize = 8;

/// An outline as a tree. The function's head is its root.
pub struct Blocks<'a> {
    pub outline: &'a Outline,
    parents: Vec<usize>,
    /// For each line: the first one after the block that it opens.
    ends: Vec<usize>,
}

pub struct Way {
    /// One for each line.
    pub sides: Vec<Side>,
    pub guards: Vec<Guard>,
}

/// Whether a call that has come to the statement also comes to some other line.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    OnTheWay,
    InAnotherBranch,
    /// A `return`, `break` or `continue` after the statement leads past it.
    CutOff,
}

/// What was so when a branch was taken.
pub struct Guard {
    /// Of the `if`, or of the arm of a `switch`.
    pub line: usize,
    pub test: Test,
    /// If not, the way only leads past an `if` that ends by leaving.
    pub is_written: bool,
}

/// A condition in one spelling, so that `a != b` is known as the opposite of `a == b`.
#[derive(Clone, PartialEq)]
pub struct Test {
    pub text: String,
    pub holds: bool,
}

impl<'a> Blocks<'a> {
    pub fn of(outline: &'a Outline) -> Self {
        let count = outline.lines.len();
        let (mut parents, mut ends, mut open) = (vec![0; count], vec![count; count], Vec::new());
        for (line, parent) in parents.iter_mut().enumerate().skip(1) {
            while let Some(head) = open.pop_if(|head| outline.depth_of(*head) >= outline.depth_of(line)) {
                ends[head] = line;
            }
            *parent = open.last().copied().unwrap_or(0);
            open.push(line);
        }
        Self { outline, parents, ends }
    }

    pub fn end_of(&self, head: usize) -> usize {
        self.ends[head]
    }

    pub fn contains(&self, head: usize, line: usize) -> bool {
        (head..self.ends[head]).contains(&line)
    }

    /// The heads of the blocks around a statement, innermost first.
    pub fn around(&self, statement: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.parents[statement]), |head| Some(self.parents[*head])).take_while(|it| *it > 0)
    }

    /// Innermost first.
    pub fn loops_around(&self, statement: usize) -> Vec<usize> {
        let is_loop = |head: &usize| matches!(keyword(self.text(*head)), Some("for" | "while" | "loop" | "do"));
        self.around(statement).filter(is_loop).collect()
    }

    fn text(&self, line: usize) -> &'a str {
        self.outline.statement(line)
    }

    fn children(&self, head: usize) -> impl Iterator<Item = usize> {
        let inside = move |line: usize| (line < self.ends[head]).then_some(line);
        std::iter::successors(inside(head + 1), move |child| inside(self.ends[*child]))
    }

    /// The statements in runs that have the same way: those of one block, up to an `if` that leaves it.
    pub fn stretches(&self) -> Vec<Vec<usize>> {
        let split = |head: usize| {
            let children = Vec::from_iter(self.children(head));
            Vec::from_iter(children.split_inclusive(|child| self.leaves_if(*child).is_some()).map(<[_]>::to_vec))
        };
        (0..self.ends.len()).flat_map(split).collect()
    }

    fn else_of(&self, head: usize) -> Option<usize> {
        Some(self.ends[head]).filter(|next| {
            *next < self.ends.len() && self.parents[*next] == self.parents[head] && self.text(*next) == "else"
        })
    }

    /// The condition of an `if` whose block ends by leaving, so that all after it is as good as its `else`.
    fn leaves_if(&self, head: usize) -> Option<&'a str> {
        let condition = self.text(head).strip_prefix("if ").filter(|_| self.else_of(head).is_none())?;
        let last = first_word(self.text(self.children(head).last()?));
        matches!(last, "return" | "break" | "continue" | "throw").then_some(condition)
    }

    /// The guard of the branch that this line opens, if it opens one.
    fn guard_of(&self, head: usize) -> Option<Guard> {
        let (text, parent) = (self.text(head), self.parents[head]);
        let (line, test) = if let Some(condition) = text.strip_prefix("if ") {
            (head, Test::of(condition))
        } else if text == "else" {
            let line = [head - 1].into_iter().chain(self.around(head - 1)).find(|it| self.parents[*it] == parent)?;
            (line, Test::of(self.text(line).strip_prefix("if ")?).opposite())
        } else {
            let subject = self.text(parent).strip_prefix("switch ")?;
            (head, Test { text: format!("{subject} is {}", text.strip_suffix(" =>")?), holds: true })
        };
        Some(Guard { line, test, is_written: true })
    }

    /// For each line: a hash of the branches and loops that it is in, but for those around `waiting`.
    pub fn contexts(&self, waiting: usize) -> Vec<u64> {
        let (mut contexts, mut inside) = (vec![0; self.ends.len()], vec![0; self.ends.len()]);
        for line in 1..self.ends.len() {
            contexts[line] = inside[self.parents[line]];
            if self.ends[line] > line + 1 && !self.contains(line, waiting) {
                let head = self.guard_of(line).map_or_else(|| self.text(line).into(), |guard| guard.test.to_string());
                inside[line] = xxh3_64_with_seed(head.as_bytes(), contexts[line]);
            }
        }
        contexts
    }

    /// How many of its branches make this test, with either outcome.
    pub fn count_of(&self, test: &Test) -> usize {
        let heads = (1..self.ends.len()).filter(|head| self.text(*head) != "else");
        heads.filter_map(|head| self.guard_of(head)).filter(|guard| guard.test.text == test.text).count()
    }

    pub fn way_to(&self, statement: usize) -> Way {
        let mut way = Way { sides: vec![Side::OnTheWay; self.ends.len()], guards: Vec::new() };
        for line in [statement].into_iter().chain(self.around(statement)) {
            let parent = self.parents[line];
            if let Some(guard) = self.guard_of(line).filter(|_| line != statement) {
                let others = match self.else_of(guard.line) {
                    Some(otherwise) if otherwise == line => guard.line + 1..line + 1,
                    Some(otherwise) => otherwise..self.ends[otherwise],
                    None if keyword(self.text(line)).is_some() => 0..0,
                    None => {
                        way.sides[parent + 1..line].fill(Side::InAnotherBranch);
                        self.ends[line]..self.ends[parent]
                    }
                };
                way.sides[others].fill(Side::InAnotherBranch);
                way.guards.push(guard);
            }
            for sibling in self.children(parent) {
                if let Some(condition) = self.leaves_if(sibling).filter(|_| sibling < line) {
                    way.sides[sibling + 1..self.ends[sibling]].fill(Side::InAnotherBranch);
                    way.guards.push(Guard { line: sibling, test: Test::of(condition).opposite(), is_written: false });
                } else if sibling > line && way.sides[sibling] == Side::OnTheWay {
                    self.cut_off_after(sibling, &mut way);
                }
            }
        }
        way
    }

    fn cut_off_after(&self, line: usize, way: &mut Way) {
        let end = match first_word(self.text(line)) {
            "return" => self.ends.len(),
            "break" | "continue" => self.loops_around(line).first().map_or(self.ends.len(), |head| self.ends[*head]),
            _ => return,
        };
        for side in way.sides[self.ends[line]..end].iter_mut().filter(|side| **side == Side::OnTheWay) {
            *side = Side::CutOff;
        }
    }
}

fn first_word(statement: &str) -> &str {
    statement.split(' ').next().unwrap_or_default()
}

impl Way {
    pub fn has(&self, test: &Test) -> bool {
        self.guards.iter().any(|guard| guard.test == *test)
    }

    /// Whether it is taken when a condition comes out the other way than for `old`.
    pub fn contradicts(&self, old: &Self) -> bool {
        old.guards.iter().any(|guard| !self.has(&guard.test) && self.has(&guard.test.clone().opposite()))
    }

    pub fn has_the_guards_of(&self, old: &Self) -> bool {
        self.guards.len() == old.guards.len() && old.guards.iter().all(|guard| self.has(&guard.test))
    }
}

impl Test {
    fn of(condition: &str) -> Self {
        Self::read(condition, DEEPEST_CONDITION)
    }

    /// An outline has brackets around each operand that has an operator of its own.
    fn read(condition: &str, levels: usize) -> Self {
        let plain = |text: String| Self { text, holds: true };
        let inner = |text: &str| if levels == 0 { plain(text.into()) } else { Self::read(text, levels - 1) };
        let all = |tests: Vec<Self>| plain(Vec::from_iter(tests.iter().map(Self::to_string)).join(" && "));
        let words = split_outside(condition, ' ');
        let operands = || words.iter().step_by(2).map(|operand| inner(operand));
        match words[..] {
            [only] if let Some(operand) = only.strip_prefix('!') => inner(operand).opposite(),
            [only] if let Some(inside) = only.strip_prefix('(').and_then(|it| it.strip_suffix(')')) => inner(inside),
            [operand, "==", "true"] | [operand, "!=", "false"] => inner(operand),
            [operand, "==", "false"] | [operand, "!=", "true"] => inner(operand).opposite(),
            [left, operator @ ("==" | "!="), right] => {
                Self { text: format!("{} == {}", left.min(right), left.max(right)), holds: operator == "==" }
            }
            [less, "<", more] | [more, ">", less] => plain(format!("{less} < {more}")),
            [less, ">=", more] | [more, "<=", less] => plain(format!("{less} < {more}")).opposite(),
            [_, "&&", ..] => all(operands().collect()),
            [_, "||", ..] => all(operands().map(Self::opposite).collect()).opposite(),
            _ => plain(condition.into()),
        }
    }

    fn opposite(self) -> Self {
        Self { holds: !self.holds, ..self }
    }
}

impl std::fmt::Display for Test {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}({})", if self.holds { "" } else { "!" }, self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_condition_is_known_as_the_opposite_of_another() {
        let opposites = [
            ("won", "!won"),
            ("won", "won == false"),
            ("gold() == 0", "0 != gold()"),
            ("n > 3", "n <= 3"),
            ("n < 3", "!(3 > n)"),
            ("a && (n >= 1)", "!a || (n < 1)"),
            ("name == \"a b\"", "name != \"a b\""),
        ];
        for (one, other) in opposites {
            assert!(Test::of(one) == Test::of(other).opposite(), "{one} and {other}");
        }
        for (one, other) in [("n > 3", "n < 3"), ("a && b", "!a && b"), ("a && b", "!a && !b")] {
            assert!(Test::of(one).text != Test::of(other).text, "{one} and {other}");
        }
    }
}
