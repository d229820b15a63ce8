//! What is open at a point of a script: a string, a comment, and which brackets. It reads only
//! the text before that point, so the script need not parse.

use rekindle_analysis::{Token, TokenSort, lex};

use super::text::last_name;

pub(super) struct Cursor<'a> {
    text: &'a str,
    pub within: Within,
    /// Outermost first.
    pub open: Vec<Bracket>,
    /// Just past the last letter of code, which is no space and no comment.
    code_end: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Within {
    Code,
    Comment,
    /// In double quotes, with the offset of its first letter.
    String(usize),
    /// In the text of a template, a raw string or a character.
    OtherText,
}

#[derive(Clone, Debug)]
pub(super) struct Bracket {
    pub sort: Sort,
    /// Of its first letter, which for a map is the `#`.
    pub at: usize,
    /// Where each argument, item or field starts. The cursor is in the last.
    pub parts: Vec<usize>,
    /// Between the bars of a closure, where a comma starts no new part.
    in_parameters: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sort {
    Round,
    Square,
    Block,
    Map,
    Template,
    Interpolation,
}

/// A call whose arguments are being written.
pub(super) struct UnfinishedCall<'a> {
    /// With its module, as in `store::get`.
    pub name: &'a str,
    /// Where the dot before a method's name is.
    pub dot: Option<usize>,
    /// So far. The cursor is in the last.
    pub arguments: Vec<&'a str>,
}

impl Sort {
    pub fn closer(self) -> char {
        match self {
            Self::Round => ')',
            Self::Square => ']',
            Self::Block | Self::Map | Self::Interpolation => '}',
            Self::Template => '`',
        }
    }
}

impl<'a> Cursor<'a> {
    pub fn at_end_of(text: &'a str) -> Self {
        let mut cursor = Self { text, within: Within::Code, open: Vec::new(), code_end: 0 };
        lex(text).for_each(|token| cursor.read(&token));
        if cursor.is_in(Sort::Template) {
            cursor.within = Within::OtherText;
        }
        cursor
    }

    pub fn is_in(&self, sort: Sort) -> bool {
        self.open.last().is_some_and(|bracket| bracket.sort == sort)
    }

    /// The text so far, without the spaces and comments at its end.
    pub fn code(&self) -> &'a str {
        &self.text[..self.code_end]
    }

    /// Whether a closure's or a function's parameters are being named.
    pub fn is_in_parameters(&self) -> bool {
        self.open.last().is_some_and(|bracket| {
            let before = self.text[..bracket.at].trim_end();
            let before_name = before[..before.len() - last_name(before).len()].trim_end();
            bracket.in_parameters || bracket.sort == Sort::Round && last_name(before_name) == "fn"
        })
    }

    /// The innermost call. The body of a closure is no longer a part of the call that it is given to.
    pub fn call(&self) -> Option<UnfinishedCall<'a>> {
        let outwards = self.open.iter().rev().take_while(|bracket| bracket.sort != Sort::Block);
        outwards.filter(|bracket| bracket.sort == Sort::Round).find_map(|bracket| self.call_at(bracket))
    }

    fn call_at(&self, bracket: &Bracket) -> Option<UnfinishedCall<'a>> {
        let before = self.text[..bracket.at].trim_end();
        let mut start = before.len() - last_name(before).len();
        while let Some(module) = before[..start].strip_suffix("::") {
            start = module.len() - last_name(module).len();
        }
        let ends = bracket.parts.iter().skip(1).map(|start| start - 1).chain([self.text.len()]);
        (start < before.len()).then(|| UnfinishedCall {
            name: &before[start..],
            dot: dot_at_end(before[..start].trim_end()),
            arguments: bracket.parts.iter().zip(ends).map(|(start, end)| self.text[*start..end].trim()).collect(),
        })
    }

    fn read(&mut self, token: &Token) {
        let (at, written) = (token.span.start, &self.text[token.span.clone()]);
        match (token.sort, written) {
            (TokenSort::Comment, _) if token.is_unfinished => self.within = Within::Comment,
            (TokenSort::Quoted, _) if token.is_unfinished => {
                self.within = if written.starts_with('"') { Within::String(at + 1) } else { Within::OtherText };
            }
            (TokenSort::Template { is_first: true, is_last: false }, _) => self.begin(Sort::Template, token),
            (TokenSort::Template { is_first: false, is_last: true }, _) => drop(self.open.pop()),
            (TokenSort::Code, "(") => self.begin(Sort::Round, token),
            (TokenSort::Code, "[") => self.begin(Sort::Square, token),
            (TokenSort::Code, "{") => self.begin(Sort::Block, token),
            (TokenSort::Code, "#{") => self.begin(Sort::Map, token),
            (TokenSort::Code, "${") => self.begin(Sort::Interpolation, token),
            (TokenSort::Code, ")" | "]" | "}") => self.close(written),
            (TokenSort::Code, "|" | ",") => self.separate(at, written),
            _ => {}
        }
        // In an open string, the code is what leads up to it.
        if token.sort != TokenSort::Comment && !token.is_unfinished {
            self.code_end = token.span.end;
        }
    }

    fn begin(&mut self, sort: Sort, Token { span, .. }: &Token) {
        self.open.push(Bracket { sort, at: span.start, parts: vec![span.end], in_parameters: false });
    }

    /// A brace also closes the brackets that were left open inside it.
    fn close(&mut self, closer: &str) {
        while closer == "}" && (self.is_in(Sort::Round) || self.is_in(Sort::Square)) {
            self.open.pop();
        }
        self.open.pop_if(|bracket| closer.starts_with(bracket.sort.closer()));
    }

    fn separate(&mut self, at: usize, separator: &str) {
        let starts_a_value = self.code().ends_with(['(', '[', '{', ',', ':', '=']);
        match (self.open.last_mut(), separator) {
            (Some(bracket), "|") => bracket.in_parameters = !bracket.in_parameters && starts_a_value,
            (Some(bracket), _) if !bracket.in_parameters => bracket.parts.push(at + 1),
            _ => {}
        }
    }
}

/// Where the `.` or `?.` that `code` ends in starts. The two dots of a range are none.
pub(super) fn dot_at_end(code: &str) -> Option<usize> {
    let before = code.strip_suffix('.').filter(|before| !before.ends_with('.'))?;
    Some(before.strip_suffix('?').unwrap_or(before).len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_and_comments_hide_what_is_in_them() {
        for (text, within, closers) in [
            (r#"f("a\"(", ')', [#{ a: "ö"#, Within::String(23), ")]}"),
            ("f(/* ( /* */ { */ // [\n", Within::Code, ")"),
            ("f(\"left open\n[", Within::Code, ")]"),
            ("`( ${g(`]`, ", Within::Code, "`})"),
            (r"f(`\${ (", Within::OtherText, ")`"),
            ("`${a} (", Within::OtherText, "`"),
            (r###"f(##"a"#("##, #"b"###, Within::OtherText, ")"),
            ("{ f([ } /* (", Within::Comment, ""),
        ] {
            let cursor = Cursor::at_end_of(text);
            let open = String::from_iter(cursor.open.iter().map(|bracket| bracket.sort.closer()));
            assert_eq!((cursor.within, open.as_str()), (within, closers), "{text}");
        }
    }

    #[test]
    fn only_a_call_s_own_commas_count() {
        let call = |text| Cursor::at_end_of(text).call().map(|it| (it.name, it.dot, it.arguments.len()));
        assert_eq!(call("store::set(\"a,b\", [1, (2"), Some(("store::set", None, 2)));
        assert_eq!(call("a?.reduce(|x, y| x | y || z, "), Some(("reduce", Some(1), 2)));
        assert_eq!(call("on(\"a\", || { "), None);
    }
}
