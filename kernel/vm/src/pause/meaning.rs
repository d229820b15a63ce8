//! Finds the variables that have kept their name in an update, but not their meaning.
//!
//! `let pay = 100; wait; give(pay)` becomes `let pay = 10; wait; give(pay * 10)`. Either edit alone is harmless,
//! but a task that has the old value must not come to the new sum.

use foldhash::HashMap;
use rekindle_sorted::Order;

use super::Stop;
use super::called::params_of;
use super::outline::{is_in_a_name, words_in};
use super::way::{Blocks, Side};

/// The variables of one open call.
struct Variables<'a> {
    /// What each has got its first value from.
    origins: HashMap<&'a str, String>,
    /// The statements that the call may still run.
    ahead: Vec<&'a str>,
}

/// Each with the index of its stop in `new`.
pub fn changed_meanings(old: &[&Stop], new: &[&Stop]) -> Vec<(usize, String)> {
    let (old, new, mut changed) = (variables_of(old), variables_of(new), Vec::new());
    for (index, is) in new.iter().enumerate() {
        for name in is.origins.keys() {
            // After a function was extracted or inlined, any call may have had it.
            let mut calls = if old.len() == new.len() { &old[index..=index] } else { &old[..] }.iter();
            if calls.rfind(|was| was.origins.contains_key(name)).is_some_and(|was| has_changed(name, was, is)) {
                changed.push((index, name.to_string()));
            }
        }
    }
    changed.order();
    changed
}

fn has_changed(name: &str, was: &Variables, is: &Variables) -> bool {
    let (old_origin, new_origin) = (&was.origins[name], &is.origins[name]);
    if old_origin == new_origin {
        return false;
    }
    let (old_uses, new_uses) = (was.uses_of(name), is.uses_of(name));
    let (gone, fresh) = (forms_only_in(&old_uses, &new_uses), forms_only_in(&new_uses, &old_uses));
    let is_a_new_field = |form: &String| {
        let key = form.strip_prefix('.').map(|field| format!("\"{field}\": "));
        key.is_some_and(|key| new_origin.contains(&key) && !old_origin.contains(&key))
    };
    let has_anothers_name =
        was.origins.iter().any(|(other, origin)| origin == new_origin && is.origins.get(other) != Some(origin));
    !gone.is_empty() && !fresh.is_empty()
        || fresh.iter().any(is_a_new_field)
        || has_anothers_name && old_uses != new_uses
}

/// Those that `more` has more often than `fewer`.
fn forms_only_in(more: &[(&str, String)], fewer: &[(&str, String)]) -> Vec<String> {
    let mut counts = HashMap::<&String, isize>::default();
    more.iter().for_each(|(_, form)| *counts.entry(form).or_default() += 1);
    fewer.iter().for_each(|(_, form)| *counts.entry(form).or_default() -= 1);
    counts.into_iter().filter(|(_, count)| *count > 0).map(|(form, _)| form.clone()).collect()
}

fn variables_of<'a>(stops: &[&'a Stop]) -> Vec<Variables<'a>> {
    let (mut all, mut arguments) = (Vec::new(), Vec::<String>::new());
    for stop in stops {
        let (outline, waiting, blocks) = (&stop.outline, stop.statement, Blocks::of(&stop.outline));
        let given = arguments.into_iter().chain((0..).map(|index| format!("argument {index}")));
        let mut origins = HashMap::from_iter(params_of(&outline.lines[0]).into_iter().zip(given));
        for (line, statement) in outline.statements().enumerate().take(waiting).skip(1) {
            let (block, declared) = match statement.split_once(' ') {
                Some(("let" | "const", rest)) => (blocks.around(line).next().unwrap_or(0), rest.split_once(" = ")),
                Some(("for", rest)) => (line, rest.split_once(" in ")),
                _ => continue,
            };
            if let Some((names, origin)) = declared.filter(|_| blocks.contains(block, waiting)) {
                origins.extend(names.split(", ").take(1).map(|name| (name, origin.to_owned())));
            }
        }
        let (way, first) = (blocks.way_to(waiting), blocks.loops_around(waiting).pop().unwrap_or(waiting + 1));
        let ahead = (first..outline.lines.len()).filter(|line| way.sides[*line] == Side::OnTheWay);
        let ahead = ahead.map(|line| outline.statement(line)).collect();

        let origin_of = |argument: &str| origins.get(argument).cloned().unwrap_or_else(|| argument.to_owned());
        arguments = stop.arguments().map(origin_of).collect();
        all.push(Variables { origins, ahead });
    }
    all
}

impl<'a> Variables<'a> {
    /// Each with its statement, and its [form](form_of).
    fn uses_of(&self, name: &str) -> Vec<(&'a str, String)> {
        let mut uses = Vec::new();
        for statement in self.ahead.iter().filter(|statement| statement.contains(name)) {
            for (before, _, after) in words_in(statement).into_iter().filter(|(_, word, _)| *word == name) {
                if !before.ends_with('.') && !after.starts_with('(') {
                    uses.push((*statement, form_of(before, after)));
                }
            }
        }
        uses
    }
}

/// The field that is taken of a variable between these texts, or the arithmetic that is done with it, if any.
fn form_of(before: &str, after: &str) -> String {
    if let Some(rest) = after.strip_prefix('.') {
        let (field, rest) = rest.split_at(rest.len() - rest.trim_start_matches(is_in_a_name).len());
        return if rest.starts_with('(') { String::new() } else { format!(".{field}") };
    }
    let (mut left, mut right) = (before.rsplit(' '), after.split(' '));
    let is_apart = |letter: char| !is_in_a_name(letter) && letter != '.';
    let sides = [
        (left.next(), left.next(), left.next().and_then(|it| it.rsplit(is_apart).next())),
        (right.next(), right.next(), right.next().and_then(|it| it.split(is_apart).next())),
    ];
    let arithmetic = sides.into_iter().filter_map(|side| {
        let (Some(""), Some(operator), Some(operand)) = side else { return None };
        // Without a number, `+` may well join texts.
        let is_a_sum = matches!(operator, "+" | "+=") && operand.starts_with(|it: char| it.is_ascii_digit());
        (is_a_sum || matches!(operator, "-" | "*" | "/" | "%" | "-=" | "*=" | "/="))
            .then(|| [operator, operand].concat())
    });
    arithmetic.collect()
}
