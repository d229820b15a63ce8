//! Has a long map literal parsed in linear time.
//!
//! Rhai's parser compares each key with all before it. So it is shown `#{ a: 1, b: 2 }` as `[a, 1, "b", 2]`,
//! token for token. The first key becomes a name that no script can spell, by which the resolver knows it.

use rhai::{Engine, Expr, ImmutableString, ParseError, ParseErrorType, Position, Token};

/// A map with more is long.
pub const MOST_KEYS: usize = 1_000;
const MARK: &str = "#{";

/// What has to come next, directly inside a long map's brackets.
#[derive(Clone, Copy)]
pub enum LongMap {
    FirstKey,
    Key,
    Colon,
    Value,
    MoreOfTheValue,
}

/// For each map literal in turn: whether it is long.
pub fn find(text: &str) -> Vec<bool> {
    enum Open {
        Map { index: usize, keys: usize },
        Interpolation,
        Block,
    }
    let (engine, texts) = (Engine::new_raw(), [text]);
    let (tokens, control) = engine.lex(&texts);
    let (mut are_long, mut open, mut is_in_text) = (Vec::new(), Vec::new(), false);
    for (token, _) in tokens {
        match (&token, open.last_mut()) {
            (Token::EOF | Token::LexError(_), _) => break,
            (Token::MapStart, _) => {
                open.push(Open::Map { index: are_long.len(), keys: 0 });
                are_long.push(false);
            }
            (Token::Colon, Some(Open::Map { index, keys })) => {
                *keys += 1;
                are_long[*index] = *keys > MOST_KEYS;
            }
            (Token::LeftBrace, _) => open.push(if is_in_text { Open::Interpolation } else { Open::Block }),
            // It is the parser that tells the tokenizer where a string goes on.
            (Token::RightBrace, _) => {
                control.borrow_mut().is_within_text = matches!(open.pop(), Some(Open::Interpolation))
            }
            _ => {}
        }
        is_in_text = matches!(token, Token::InterpolatedString(_));
    }
    are_long
}

/// In place of a long map's `#{`.
pub fn begin() -> (Option<LongMap>, Token) {
    (Some(LongMap::FirstKey), Token::LeftBracket)
}

impl LongMap {
    /// What stands for a token that is directly inside the map's brackets.
    pub fn as_an_array(&mut self, token: Token) -> Result<Token, ParseErrorType> {
        let missing = |token: &str, why: &str| Err(ParseErrorType::MissingToken(token.into(), why.into()));
        let (next, token) = match (*self, token) {
            (_, error @ Token::LexError(_)) => (*self, error),
            (Self::FirstKey, Token::Identifier(key) | Token::StringConstant(key)) => {
                (Self::Colon, Token::Identifier(Box::new(format!("{MARK}{key}").into())))
            }
            (Self::Key, Token::Identifier(key) | Token::StringConstant(key)) => {
                (Self::Colon, Token::StringConstant(key))
            }
            (Self::Key | Self::MoreOfTheValue, Token::RightBrace) => (*self, Token::RightBracket),
            (Self::FirstKey | Self::Key, Token::Reserved(word)) => {
                return Err(ParseErrorType::Reserved(word.to_string()));
            }
            (Self::FirstKey | Self::Key, _) => return Err(ParseErrorType::PropertyExpected),
            (Self::Colon, Token::Colon) => (Self::Value, Token::Comma),
            (Self::Colon, _) => return missing(":", "to follow the property in this object map literal"),
            (_, Token::RightBracket) => return missing("}", "to end this object map literal"),
            (Self::MoreOfTheValue, Token::Comma) => (Self::Key, Token::Comma),
            (_, token) => (Self::MoreOfTheValue, token),
        };
        *self = next;
        Ok(token)
    }
}

/// Has an error that has arisen directly inside a long map speak of a map.
pub fn reword(error: &mut ParseError) {
    if let ParseErrorType::MissingToken(token, why) = &mut *error.0
        && why.contains("array literal")
    {
        (*token, *why) = (token.replace(']', "}"), why.replace("array literal", "object map literal"));
    }
}

/// If these are the items of what was written as a map: each key with its place and its value.
pub fn entries_of(items: &[Expr]) -> Option<impl Iterator<Item = (ImmutableString, Position, &Expr)> + Clone> {
    let Expr::Variable(named, ..) = items.first()? else { return None };
    let first = ImmutableString::from(named.1.strip_prefix(MARK)?);
    Some(items.as_chunks().0.iter().map(move |[key, value]| match key {
        Expr::StringConstant(key, at) => (key.clone(), *at, value),
        _ => (first.clone(), key.position(), value),
    }))
}
