//! Cuts a program down to the statements that matter.

use crate::layout::{closes, function_defined_by, statement_length};

/// Drops statements, and takes statements out of their blocks, for as long as `differs` holds.
pub fn shrink(program: &str, mut differs: impl FnMut(&str) -> bool) -> String {
    let mut lines: Vec<&str> = program.lines().collect();
    loop {
        let before = lines.len();
        // From the end, since a declaration can only go once its uses have gone.
        for start in (0..before).rev() {
            if let Some(smaller) = smaller_at(&lines, start).into_iter().find(|it| differs(&it.join("\n"))) {
                lines = smaller;
            }
        }
        if lines.len() == before {
            return lines.join("\n");
        }
    }
}

/// The program without the statement at `start`, and with each of that statement's blocks in its place.
fn smaller_at<'a>(lines: &[&'a str], start: usize) -> Vec<Vec<&'a str>> {
    if closes(lines[start]) {
        return Vec::new();
    }
    let end = start + statement_length(&lines[start..]);
    let replaced_by = |inner: &[&'a str]| [&lines[..start], inner, &lines[end..]].concat();
    let without = replaced_by(&[]);
    // To drop a function that is still called would bury the difference under another error.
    if let Some(name) = function_defined_by(lines[start]) {
        let is_called = without.iter().any(|line| line.contains(name) && function_defined_by(line) != Some(name));
        return if is_called { Vec::new() } else { vec![without] };
    }
    let mut candidates = vec![without];
    let mut block_start = start + 1;
    let mut at = block_start;
    while at < end {
        if closes(lines[at]) {
            candidates.push(replaced_by(&lines[block_start..at]));
            at += 1;
            block_start = at;
        } else {
            at += statement_length(&lines[at..]);
        }
    }
    candidates
}

#[test]
fn only_what_matters_is_left() {
    let program = "a;\nif b {\nc;\n} else {\nloop {\nthis;\nd;\n}\n}\nthat;\ne;";
    assert_eq!(shrink(program, |text| text.contains("this") && text.contains("that")), "this;\nthat;");
}
