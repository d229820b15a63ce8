//! Finds a saved field that the host's type passes over, as it does one that has been renamed.
//!
//! serde does not tell of such a field under `flatten`, `tag` or `untagged`, so the type is put to the
//! test. A field is suspect if it does not come back when the state is written again. That is also so
//! for an `alias`, so its value is then replaced by nonsense: if the type does not mind, it never looks.

use std::ops::Range;

use rekindle_sorted::{SortedMap, SortedSet};

use crate::host::digest;
use crate::{Token, tokens};

/// RON that only a type which takes anything will take.
const NONSENSE: &str = "{[]: ()}";
/// Each suspect costs a reading. Where there are more side by side, they are the keys of a map, and no struct's.
const MOST_SIDE_BY_SIDE: usize = 100;

/// What the occurrences of one field of one type have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Role<'a> {
    /// How many brackets are around it, and the name of the nearest field or variant.
    inside: (usize, &'a str),
    name: &'a str,
}

struct Field<'a> {
    role: Role<'a>,
    name: Token<'a>,
    value: Range<usize>,
}

/// The name of a field in `saved` that has no part in the state. `echo` is that state as text, and
/// `echo_of` gives the same for any other text, if that can be read.
pub(crate) fn dropped_field<'a>(
    saved: &'a str,
    echo: &str,
    echo_of: impl Fn(&str) -> Option<String>,
) -> Option<Token<'a>> {
    let come_back = SortedSet::from_iter(fields(echo).iter().map(|field| field.identity(echo)));
    let mut suspects: SortedMap<_, SortedMap<&str, Vec<Field>>> = SortedMap::new();
    for field in fields(saved).into_iter().filter(|field| !come_back.contains(&field.identity(saved))) {
        suspects.entry(field.role.inside).or_default().entry(field.role.name).or_default().push(field);
    }
    // Values are not compared, since a default may be another each time.
    let is_passed_over = |suspect: &&Vec<Field>| {
        echo_of(&with_nonsense(saved, suspect)).is_some_and(|other| roles(&other) == roles(echo))
    };
    let mut suspects = suspects.values().flat_map(|side_by_side| side_by_side.values().take(MOST_SIDE_BY_SIDE));
    suspects.find(is_passed_over).map(|suspect| suspect[0].name)
}

impl<'a> Field<'a> {
    /// A name in quotes may be any of a large map's keys, so it is not suspect for what it holds.
    fn identity(&self, text: &str) -> (Role<'a>, Option<u64>) {
        (self.role, self.name.is_word().then(|| digest(&text[self.value.clone()])))
    }
}

/// The fields of structs, and the entries of maps with strings for keys, which is how `flatten` writes a struct.
fn fields(text: &str) -> Vec<Field<'_>> {
    struct Bracket<'a> {
        opening: &'a str,
        nearest_name: &'a str,
        /// The name of the field that has begun, and where its value starts.
        field: Option<(Token<'a>, usize)>,
    }
    let (mut fields, mut open, mut before) = (Vec::new(), Vec::<Bracket>::new(), Token { text: "", offset: 0 });
    for token in tokens(text) {
        let depth = open.len();
        if token.opens() {
            let variant = Some(before).filter(|word| word.is_word() && word.text != "Some");
            let field = open.last().and_then(|outer| Some(outer.field?.0)).filter(|name| name.is_word());
            let further_out = open.last().map_or("", |outer| outer.nearest_name);
            let nearest_name = variant.or(field).map_or(further_out, |name| name.text);
            open.push(Bracket { opening: token.text, nearest_name, field: None });
        } else if let Some(bracket) = open.last_mut() {
            if token.text == ":" && (bracket.opening == "(" || before.text.starts_with('"')) {
                bracket.field = Some((before, token.offset + 1));
            } else if (token.text == "," || token.closes())
                && let Some((name, start)) = bracket.field.take()
            {
                let role = Role { inside: (depth, bracket.nearest_name), name: name.text };
                fields.push(Field { role, name, value: start..token.offset });
            }
            if token.closes() {
                open.pop();
            }
        }
        before = token;
    }
    fields
}

fn roles(text: &str) -> Vec<Role<'_>> {
    let mut roles = Vec::from_iter(fields(text).iter().map(|field| field.role));
    roles.sort();
    roles
}

/// Fields of one role are equally deep, so they come in order, and none is inside another.
fn with_nonsense(text: &str, fields: &[Field]) -> String {
    let (mut changed, mut copied) = (String::new(), 0);
    for field in fields {
        changed.extend([&text[copied..field.value.start], NONSENSE]);
        copied = field.value.end;
    }
    changed + &text[copied..]
}
