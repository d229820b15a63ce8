//! Random stories, and random edits to them.

use std::collections::BTreeMap;

use fastrand::Rng;

const WORDS: [&str; 32] = [
    "the", "old", "mill", "rats", "came", "back", "again", "you", "must", "find", "my", "brother", "before", "night",
    "falls", "thank", "friend", "take", "this", "road", "north", "is", "closed", "who", "goes", "there", "guild",
    "needs", "wood", "winter", "was", "long",
];

#[derive(Clone)]
enum Statement {
    /// With a number that no edit changes, and that is not in the text.
    Pay(usize, String, u32),
    Print(String),
    /// It prints and waits.
    Say(String),
    Wait(u8),
    Call(usize),
    /// Declares a variable, and prints it at the end of the block.
    Let(usize),
    /// With its flag, and how the test is spelled: even spellings ask whether it is set.
    If(u8, u8, Block, Block),
    For(Block),
}

type Block = Vec<Statement>;
/// Between or around statements: the function, the way to the block, and the index there.
type Place = (usize, Vec<(usize, bool)>, usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edit {
    Insert,
    Remove,
    Reword,
    MendAndInsert,
    AddVariable,
    SwapBranches,
    Move,
    MoveAndReword,
    Extract,
    Inline,
}

impl Edit {
    pub const EVERYDAY: [Self; 6] =
        [Self::Insert, Self::Remove, Self::Reword, Self::MendAndInsert, Self::AddVariable, Self::SwapBranches];
    pub const REARRANGING: [Self; 4] = [Self::Move, Self::MoveAndReword, Self::Extract, Self::Inline];
}

#[derive(Clone)]
pub struct Story {
    /// The first is `tale`.
    functions: Vec<Block>,
    numbers: usize,
    /// Otherwise all payments are in gold, and nothing in the text ties one that was edited to what it was.
    has_named_payments: bool,
}

fn sentence(rng: &mut Rng) -> String {
    Vec::from_iter((0..rng.u8(3..8)).map(|_| rng.choice(WORDS).unwrap())).join(" ")
}

fn with_typo(rng: &mut Rng, text: &str) -> String {
    let mut letters = Vec::from_iter(text.chars());
    let at = rng.usize(1..letters.len());
    match rng.u8(..3) {
        0 => letters.swap(at - 1, at),
        1 => letters.insert(at, rng.lowercase()),
        _ => drop(letters.remove(at)),
    }
    letters.into_iter().collect()
}

impl Story {
    pub fn new(rng: &mut Rng, has_named_payments: bool) -> Self {
        let mut story = Self { functions: vec![Vec::new(); 4], numbers: 0, has_named_payments };
        for function in 0..4 {
            story.functions[function] = story.block(rng, if function == 0 { 2 } else { 0 }, function == 0);
        }
        for (caller, callee) in [(0, 1), (0, 2), (rng.usize(..3), 3), (0, rng.usize(1..4))] {
            let body = &mut story.functions[caller];
            body.insert(rng.usize(..=body.len()), Statement::Call(callee));
        }
        story
    }

    fn number(&mut self) -> usize {
        self.numbers += 1;
        self.numbers
    }

    fn amount(&mut self, rng: &mut Rng) -> u32 {
        self.number() as u32 * 5 + rng.u32(..5)
    }

    fn simple(&mut self, rng: &mut Rng) -> Statement {
        match rng.u8(..8) {
            0..3 => {
                let name = String::from_iter((0..7).map(|_| rng.lowercase()));
                let item = if self.has_named_payments { name } else { "gold".into() };
                Statement::Pay(self.number(), item, self.amount(rng))
            }
            3 => Statement::Print(sentence(rng)),
            4 | 5 => Statement::Say(sentence(rng)),
            _ => Statement::Wait(rng.u8(1..3)),
        }
    }

    fn block(&mut self, rng: &mut Rng, depth: u8, is_long: bool) -> Block {
        let count = if is_long { rng.u8(5..10) } else { rng.u8(2..5) };
        let mut statement = |rng: &mut Rng| match rng.u8(..if depth == 0 { 1 } else { 9 }) {
            0..6 => self.simple(rng),
            6 | 7 => {
                let [one, other] = [(); 2].map(|()| self.block(rng, depth - 1, false));
                Statement::If(rng.u8(..6), rng.u8(..4), one, if rng.u8(..4) == 0 { Vec::new() } else { other })
            }
            _ => Statement::For(self.block(rng, depth - 1, false)),
        };
        (0..count).map(|_| statement(rng)).collect()
    }

    fn places(&self) -> Vec<Place> {
        let (mut places, mut left) =
            (Vec::new(), Vec::from_iter(self.functions.iter().zip(0..).map(|it| (it, vec![]))));
        while let Some(((block, function), way)) = left.pop() {
            places.extend((0..=block.len()).map(|index| (function, way.clone(), index)));
            for (index, statement) in block.iter().enumerate() {
                let inner = match statement {
                    Statement::If(.., one, other) => vec![(one, false), (other, true)],
                    Statement::For(body) => vec![(body, false)],
                    _ => Vec::new(),
                };
                left.extend(
                    inner.into_iter().map(|(it, is_else)| ((it, function), [&way[..], &[(index, is_else)]].concat())),
                );
            }
        }
        places
    }

    fn pick(&mut self, rng: &mut Rng) -> (&mut Block, usize) {
        let (function, way, index) = rng.choice(self.places()).unwrap();
        let block =
            way.iter().fold(&mut self.functions[function], |block, (index, is_else)| match &mut block[*index] {
                Statement::If(.., other) if *is_else => other,
                Statement::If(.., body, _) | Statement::For(body) => body,
                _ => unreachable!(),
            });
        (block, index)
    }

    /// Says whether the place that it picked allows that edit.
    pub fn try_to(&mut self, edit: Edit, rng: &mut Rng) -> bool {
        use Statement::{Call, If, Let, Pay, Print, Say, Wait};
        let (new, amount, number, functions) =
            (self.simple(rng), self.amount(rng), self.number(), self.functions.clone());
        let (block, at) = self.pick(rng);
        let reword = |statement: &mut Statement, rng: &mut Rng| match statement {
            Pay(.., old) => *old = amount,
            Print(text) | Say(text) => *text = if rng.bool() { with_typo(rng, text) } else { sentence(rng) },
            Wait(seconds) => *seconds = *seconds % 3 + 1,
            _ => {}
        };
        match (edit, block.get_mut(at)) {
            (Edit::Insert, _) => block.insert(at, new),
            (Edit::AddVariable, _) => block.insert(at, Let(number)),
            (Edit::Remove, Some(Pay(..) | Print(_) | Say(_) | Wait(_))) => drop(block.remove(at)),
            (Edit::Reword, Some(statement @ (Pay(..) | Print(_) | Say(_) | Wait(_)))) => reword(statement, rng),
            (Edit::MendAndInsert, Some(Print(text) | Say(text))) => {
                *text = with_typo(rng, text);
                block.insert(at + rng.usize(..2), Say(sentence(rng)));
            }
            (Edit::SwapBranches, Some(If(_, spelling, one, other))) => {
                *spelling = (*spelling + 1 + 2 * rng.u8(..2)) % 4;
                std::mem::swap(one, other);
            }
            (Edit::Move, Some(Pay(..) | Print(_) | Say(_) | Wait(_))) | (Edit::MoveAndReword, Some(Pay(..))) => {
                let mut moved = block.remove(at);
                if edit == Edit::MoveAndReword {
                    reword(&mut moved, rng);
                }
                let (block, at) = self.pick(rng);
                block.insert(at, moved);
            }
            (Edit::Extract, Some(_)) => {
                let end = block.len().min(at + rng.usize(1..4));
                let body = block.splice(at..end, [Call(functions.len())]).collect();
                self.functions.push(body);
            }
            (Edit::Inline, Some(Call(function))) => {
                let body = functions[*function].clone();
                block.splice(at..=at, body);
            }
            _ => return false,
        }
        true
    }

    /// Also returns the number of each payment, by what it does.
    pub fn write(&self) -> (String, BTreeMap<String, usize>) {
        let (mut text, mut payments) =
            (String::from("fn say(line) { print(line); task::wait(1); }\n"), BTreeMap::new());
        for (index, body) in self.functions.iter().enumerate() {
            let name = if index == 0 { "tale".into() } else { format!("part{index}") };
            text += &format!("fn {name}() {}\n", write_block(body, "", &mut payments));
        }
        (text, payments)
    }
}

fn write_block(block: &Block, outer: &str, payments: &mut BTreeMap<String, usize>) -> String {
    let (indent, mut lines, mut at_the_end) = (format!("{outer}    "), Vec::new(), Vec::new());
    for statement in block {
        lines.push(match statement {
            Statement::Pay(number, item, amount) => {
                payments.insert(format!("{item} {amount}"), *number);
                format!("pay({item:?}, {amount});")
            }
            Statement::Print(text) => format!("print({text:?});"),
            Statement::Say(text) => format!("say({text:?});"),
            Statement::Wait(seconds) => format!("task::wait({seconds});"),
            Statement::Call(function) => format!("part{function}();"),
            Statement::Let(number) => {
                at_the_end.push(format!("print(morale{number});"));
                format!("let morale{number} = 3;")
            }
            Statement::If(flag, spelling, one, other) => {
                let test = ["flag(#)", "!flag(#)", "flag(#) == true", "flag(#) != true"][usize::from(*spelling)];
                let [one, other] = [one, other].map(|block| write_block(block, &indent, payments));
                format!("if {} {one} else {other}", test.replace('#', &flag.to_string()))
            }
            Statement::For(body) => format!("for turn in 0..2 {}", write_block(body, &indent, payments)),
        });
    }
    let lines = String::from_iter(lines.iter().chain(&at_the_end).map(|line| [&indent, line, "\n"].concat()));
    format!("{{\n{lines}{outer}}}")
}
