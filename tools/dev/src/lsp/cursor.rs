//! What is open at a point of a script: a string, a comment, and which brackets. It reads only
//! the text before that point, so the script need not parse.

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
pub(super) struct Call<'a> {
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
        let mut at = 0;
        while let Some(letter) = text[at..].chars().next() {
            at += if cursor.is_in(Sort::Template) {
                cursor.read_template(at, letter)
            } else {
                cursor.read_code(at, letter)
            };
        }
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
    pub fn call(&self) -> Option<Call<'a>> {
        let outwards = self.open.iter().rev().take_while(|bracket| bracket.sort != Sort::Block);
        outwards.filter(|bracket| bracket.sort == Sort::Round).find_map(|bracket| self.call_at(bracket))
    }

    fn call_at(&self, bracket: &Bracket) -> Option<Call<'a>> {
        let before = self.text[..bracket.at].trim_end();
        let mut start = before.len() - last_name(before).len();
        while let Some(module) = before[..start].strip_suffix("::") {
            start = module.len() - last_name(module).len();
        }
        let ends = bracket.parts.iter().skip(1).map(|start| start - 1).chain([self.text.len()]);
        (start < before.len()).then(|| Call {
            name: &before[start..],
            dot: dot_at_end(before[..start].trim_end()),
            arguments: bracket.parts.iter().zip(ends).map(|(start, end)| self.text[*start..end].trim()).collect(),
        })
    }

    /// Returns how many bytes it has read.
    fn read_template(&mut self, at: usize, letter: char) -> usize {
        if self.text[at..].starts_with("${") {
            return self.begin(Sort::Interpolation, at, 2);
        } else if letter == '`' {
            self.open.pop();
            self.code_end = at + 1;
        }
        letter.len_utf8()
    }

    /// Returns how many bytes it has read.
    fn read_code(&mut self, at: usize, letter: char) -> usize {
        let rest = &self.text[at..];
        let length = match letter {
            _ if letter.is_whitespace() => return letter.len_utf8(),
            '/' if rest.starts_with("//") => return self.skip(rest, rest.find('\n'), Within::Comment),
            '/' if rest.starts_with("/*") => return self.skip(rest, length_of_comment(rest), Within::Comment),
            '"' => self.skip(rest, length_of_quoted(rest), Within::String(at + 1)),
            '\'' => self.skip(rest, length_of_quoted(rest), Within::OtherText),
            '#' if rest.starts_with("#{") => self.begin(Sort::Map, at, 2),
            '#' => {
                let hashes = rest.len() - rest.trim_start_matches('#').len();
                match rest[hashes..].strip_prefix('"') {
                    Some(raw) => {
                        let length = raw.find(&format!("\"{}", &rest[..hashes])).map(|end| end + 2 * (hashes + 1));
                        self.skip(rest, length, Within::OtherText)
                    }
                    None => hashes,
                }
            }
            '(' => self.begin(Sort::Round, at, 1),
            '[' => self.begin(Sort::Square, at, 1),
            '{' => self.begin(Sort::Block, at, 1),
            '`' => self.begin(Sort::Template, at, 1),
            ')' | ']' | '}' => self.close(letter),
            '|' if rest.starts_with("||") => 2,
            '|' | ',' => self.separate(at, letter),
            _ => letter.len_utf8(),
        };
        // In an open string, the code is what leads up to it.
        if self.within == Within::Code {
            self.code_end = at + length;
        }
        length
    }

    /// Without a length, it does not end before the cursor.
    fn skip(&mut self, rest: &str, length: Option<usize>, within: Within) -> usize {
        if length.is_none() {
            self.within = within;
        }
        length.unwrap_or(rest.len())
    }

    fn begin(&mut self, sort: Sort, at: usize, length: usize) -> usize {
        self.open.push(Bracket { sort, at, parts: vec![at + length], in_parameters: false });
        length
    }

    /// A brace also closes the brackets that were left open inside it.
    fn close(&mut self, closer: char) -> usize {
        while closer == '}' && (self.is_in(Sort::Round) || self.is_in(Sort::Square)) {
            self.open.pop();
        }
        self.open.pop_if(|bracket| bracket.sort.closer() == closer);
        1
    }

    fn separate(&mut self, at: usize, letter: char) -> usize {
        let starts_a_value = self.code().ends_with(['(', '[', '{', ',', ':', '=']);
        match (self.open.last_mut(), letter) {
            (Some(bracket), '|') => bracket.in_parameters = !bracket.in_parameters && starts_a_value,
            (Some(bracket), _) if !bracket.in_parameters => bracket.parts.push(at + 1),
            _ => {}
        }
        1
    }
}

/// Where the `.` or `?.` that `code` ends in starts. The two dots of a range are none.
pub(super) fn dot_at_end(code: &str) -> Option<usize> {
    let before = code.strip_suffix('.').filter(|before| !before.ends_with('.'))?;
    Some(before.strip_suffix('?').unwrap_or(before).len())
}

/// With both quotes. One that is left open ends with its line.
fn length_of_quoted(text: &str) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 1);
    loop {
        match *bytes.get(at)? {
            b'\\' if bytes[at + 1..].starts_with(b"\r\n") => at += 3,
            b'\\' => at += 2,
            b'\n' => return Some(at),
            quote if quote == bytes[0] => return Some(at + 1),
            _ => at += 1,
        }
    }
}

/// Comments nest.
fn length_of_comment(text: &str) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        match text.as_bytes().get(at..at + 2)? {
            b"/*" => (depth, at) = (depth + 1, at + 2),
            b"*/" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at)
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
