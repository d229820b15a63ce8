//! Stands between Rhai's tokenizer and its parser, pays for each token, and stops the parser when it cannot.
//!
//! The parser keeps what it knows in lists. It searches its functions, its variables and the names that it
//! could not find for each name that it meets, a map's keys for each key, and its imports for each module. So
//! the watcher keeps count of those, erring on the high side, and charges for each comparison.

use std::hash::BuildHasher;

use foldhash::HashMap;
use rhai::{LexError, ParseError, ParseErrorType, Position, Token};

use super::LONGEST_NAME;
use super::long_maps::{self, LongMap, MOST_KEYS};
use crate::Allowance;

/// Of all that is done with it until it is resolved, and of its share of both trees.
pub(crate) const STEPS_A_TOKEN: usize = 40;
pub(crate) const BYTES_A_TOKEN: usize = 80;
/// A list of up to this many stays in the processor's cache, where four comparisons make a step.
const SHORT_LIST: usize = 4_000;

pub struct Watcher {
    pub allowance: Allowance,
    pub stop: Option<Stop>,
    /// For each map literal of the text in turn, once that has been found out.
    long_maps: Option<std::vec::IntoIter<bool>>,
    /// What is open: the brackets around the innermost one, and that one.
    outer: Vec<Bracket>,
    bracket: Bracket,
    previous: Previous,
    params: Params,
    /// It is looked up unless the next token shows it to be a key, a module or a function that is called.
    name: Option<Name>,
    /// Closures too.
    functions: usize,
    imports: usize,
    /// By their hashes, each with the `stretch` in which it was last looked up.
    names: HashMap<u64, usize>,
    /// Counts up wherever a closure may begin or end.
    stretch: usize,
}

pub enum Stop {
    /// The allowance is used up, at this token.
    UsedUp(Position),
    Mistake(ParseError),
    /// The text has to be parsed again, with its long maps known.
    AtALongMap,
}

#[derive(Default)]
struct Bracket {
    keys: usize,
    /// In scope, with those of the brackets around it.
    variables: usize,
    /// Whose bodies may not have ended: those around the bracket, and those directly inside it.
    outer_closures: usize,
    closures: usize,
    long_map: Option<LongMap>,
}

/// The token before this one.
#[derive(Clone, Copy, PartialEq)]
enum Previous {
    /// A `|` after it is an operator, or ends a closure's parameters.
    Operand,
    /// A `|` after it may be anything.
    Block,
    Dot,
    Other,
}

/// Whether the tokens are those between the bars of a closure.
#[derive(Clone, Copy, PartialEq)]
enum Params {
    No,
    Perhaps,
    Yes,
}

struct Name {
    hash: u64,
    length: usize,
    is_property: bool,
    is_parameter: bool,
}

impl Watcher {
    pub fn new(allowance: Allowance, long_maps: Option<Vec<bool>>) -> Self {
        Self {
            allowance,
            stop: None,
            long_maps: long_maps.map(Vec::into_iter),
            outer: Vec::new(),
            bracket: Bracket::default(),
            previous: Previous::Other,
            params: Params::No,
            name: None,
            functions: 0,
            imports: 0,
            names: HashMap::default(),
            stretch: 0,
        }
    }

    /// What the parser gets in place of `token`.
    pub fn pass(&mut self, token: Token, at: Position) -> Token {
        match self.stop.is_none().then(|| self.admit(token, at)) {
            Some(Ok(token)) => return token,
            Some(Err(stop)) => self.stop = Some(stop),
            None => {}
        }
        // This is the one error that the parser is ready for everywhere, also inside a string.
        Token::LexError(LexError::UnterminatedString.into())
    }

    pub fn is_in_a_long_map(&self) -> bool {
        self.bracket.long_map.is_some()
    }

    fn admit(&mut self, token: Token, at: Position) -> Result<Token, Stop> {
        let mistake = |what: ParseErrorType| Stop::Mistake(ParseError(what.into(), at));
        if matches!(&token, Token::Identifier(name) if name.len() > LONGEST_NAME) {
            let message = format!("a name may have {LONGEST_NAME} letters");
            return Err(mistake(ParseErrorType::BadInput(LexError::ImproperSymbol(String::new(), message))));
        }
        let is_among_params = self.params == Params::Yes;
        let token = match &mut self.bracket.long_map {
            Some(map) if !is_among_params => map.as_an_array(token).map_err(mistake)?,
            _ => token,
        };
        self.allowance.spend(STEPS_A_TOKEN, BYTES_A_TOKEN);
        let is_no_variable =
            matches!(token, Token::LeftParen | Token::Unit | Token::Bang | Token::DoubleColon | Token::Colon);
        if let Some(name) = self.name.take().filter(|_| !is_no_variable) {
            self.look_up(&name);
        }
        let token = self.note(token);
        if self.bracket.keys > MOST_KEYS && self.long_maps.is_none() {
            Err(Stop::AtALongMap)
        } else if self.allowance.is_used_up() {
            Err(Stop::UsedUp(at))
        } else {
            Ok(token)
        }
    }

    fn note(&mut self, mut token: Token) -> Token {
        let params = std::mem::replace(&mut self.params, Params::No);
        match &token {
            Token::Identifier(name) => {
                let (hash, length) = (self.names.hasher().hash_one(name.as_str()), name.len());
                let (is_property, is_parameter) = (self.previous == Previous::Dot, params == Params::Yes);
                (self.name, self.params) = (Some(Name { hash, length, is_property, is_parameter }), params);
            }
            Token::Comma if params != Params::No => self.params = params,
            Token::Comma | Token::SemiColon => self.end_closures(),
            Token::Pipe if params == Params::Yes => {}
            Token::Pipe | Token::Or if self.previous != Previous::Operand => {
                self.begin_function();
                self.bracket.closures += 1;
                if token == Token::Pipe {
                    self.params = if self.previous == Previous::Block { Params::Perhaps } else { Params::Yes };
                }
            }
            Token::Fn => self.begin_function(),
            Token::Let | Token::Const => self.bracket.variables += 1,
            // A variable's aliases are a list too.
            Token::Export => self.functions += 1,
            Token::Import => self.imports += 1,
            Token::DoubleColon => self.compare(self.imports, 2),
            Token::Colon => {
                self.bracket.keys += 1;
                self.compare(self.bracket.keys, 1);
            }
            Token::LeftParen | Token::LeftBracket | Token::QuestionBracket | Token::LeftBrace => self.open(),
            Token::MapStart => {
                self.open();
                if self.long_maps.as_mut().and_then(Iterator::next) == Some(true) {
                    (self.bracket.long_map, token) = long_maps::begin();
                }
            }
            Token::RightParen | Token::RightBracket | Token::RightBrace => {
                self.end_closures();
                self.bracket = self.outer.pop().unwrap_or_default();
            }
            _ => {}
        }
        self.previous = match token {
            Token::Identifier(_) | Token::Reserved(_) | Token::Unit | Token::RightParen | Token::RightBracket => {
                Previous::Operand
            }
            Token::IntegerConstant(_) | Token::FloatConstant(_) | Token::True | Token::False => Previous::Operand,
            Token::StringConstant(_) | Token::CharConstant(_) => Previous::Operand,
            // An open range can be followed by an operator, or by its end.
            Token::RightBrace | Token::ExclusiveRange | Token::InclusiveRange => Previous::Block,
            Token::Period | Token::Elvis => Previous::Dot,
            _ => Previous::Other,
        };
        token
    }

    fn open(&mut self) {
        let Bracket { variables, outer_closures, closures, .. } = self.bracket;
        let inner = Bracket { variables, outer_closures: outer_closures + closures, ..Bracket::default() };
        self.outer.push(std::mem::replace(&mut self.bracket, inner));
    }

    /// The parser copies the list of imports for each.
    fn begin_function(&mut self) {
        (self.functions, self.stretch) = (self.functions + 1, self.stretch + 1);
        self.allowance.spend(2 * self.imports + STEPS_A_TOKEN, 4 * BYTES_A_TOKEN);
    }

    fn end_closures(&mut self) {
        self.stretch += std::mem::take(&mut self.bracket.closures);
    }

    fn look_up(&mut self, name: &Name) {
        let is_new_here = !name.is_property && self.names.insert(name.hash, self.stretch) != Some(self.stretch);
        // Each closure around it may have to capture it, for which it is looked up three more times, and noted.
        let closures =
            if is_new_here && !name.is_parameter { self.bracket.outer_closures + self.bracket.closures } else { 0 };
        self.allowance.spend(closures * STEPS_A_TOKEN / 2, closures * BYTES_A_TOKEN);
        let known = self.functions + self.bracket.variables + self.names.len();
        self.compare(known, (1 + 3 * closures) * (1 + name.length / 64));
    }

    /// Pays for so many searches of a list.
    fn compare(&mut self, list: usize, searches: usize) {
        let steps = list.min(SHORT_LIST) / 4 + list.saturating_sub(SHORT_LIST);
        self.allowance.spend(steps.saturating_mul(searches), 0);
    }
}
