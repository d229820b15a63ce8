//! Makes a text parse while it is being typed, so that the analysis has something to say about it.
//! No repair moves a byte before the cursor, so the answers' spans hold in the real text.

use rekindle_analysis::{Analyser, Analysis};

use super::cursor::{Bracket, Cursor, Sort, Within};
use super::text::{Span, is_of_a_name};

/// How many broken lines are given up on, beside the cursor's.
const MOST_BLANKED: usize = 8;
/// What may be missing after an expression: nothing, or the end of a statement, a field, a
/// condition, a map's key or a case.
const ENDINGS: [&str; 6] = ["", ";", ",", " {}", ": 0,", " => 0,"];

/// The analysis of a file, without the lines that keep it from parsing.
pub(super) fn without_broken_lines(analyser: &Analyser, broken: Analysis) -> Option<Analysis> {
    blank_until_it_parses(analyser, broken, usize::MAX)
}

/// The analysis of a file whose line is unfinished at its end. Every name in that line is kept.
pub(super) fn of_line_ending_at(analyser: &Analyser, path: &str, text: &str, end: usize) -> Option<Analysis> {
    let (before, after) = text.split_at(end);
    let lacks_a_value = !Cursor::at_end_of(before).code().ends_with(|it| is_of_a_name(it) || ")]}\"`".contains(it));
    finish(analyser, path, before, if lacks_a_value { "x_" } else { "" }, after)
}

/// The analysis of a file in which the code at `offset` is unfinished.
pub(super) fn around(analyser: &Analyser, path: &str, text: &str, offset: usize) -> Option<Analysis> {
    let (before, after) = text.split_at(offset);
    // A half-typed name may be a keyword, and a missing one is a hole.
    finish(analyser, path, before, "x_", after)
}

fn finish(analyser: &Analyser, path: &str, before: &str, filler: &str, after: &str) -> Option<Analysis> {
    let cursor = Cursor::at_end_of(before);
    let line_start = line_at(before, before.len()).start;
    let later_lines = &after[line_at(after, 0).end..];
    let (filled, after) = match cursor.within {
        Within::String(_) => (format!("{before}\""), after.strip_prefix('"').unwrap_or(after)),
        _ => (format!("{before}{filler}"), after),
    };
    let opened_here = &cursor.open[cursor.open.partition_point(|bracket| bracket.at < line_start)..];

    let whole_line = format!("{filled}{}", &after[line_at(after, 0)]);
    let mut left_open = Cursor::at_end_of(&whole_line).open;
    left_open.retain(|bracket| bracket.at >= line_start);
    let keeping_the_rest = (ENDINGS.iter().map(|ending| format!("{filled}{ending}{after}")))
        .chain(closings(&left_open).map(|closing| format!("{whole_line}{closing}{later_lines}")))
        .chain(closings(opened_here).map(|closing| format!("{filled}{closing}{later_lines}")));
    let dropping_the_rest = closings(&cursor.open).map(|closing| format!("{filled}{closing}"));

    // If all fail, another line is broken too. Once that is blank, one of them may do.
    let mut failed = Vec::new();
    for candidate in keeping_the_rest.chain(dropping_the_rest) {
        let analysis = analyser.try_text(path, &candidate);
        if analysis.parsed {
            return Some(analysis);
        }
        failed.push(analysis);
    }
    failed.into_iter().rev().take(2 * ENDINGS.len()).find_map(|it| blank_until_it_parses(analyser, it, line_start))
}

/// The ways to close these brackets. An ending goes before them all, or after those of the statement.
fn closings(open: &[Bracket]) -> impl Iterator<Item = String> {
    let closers = |open: &[Bracket]| String::from_iter(open.iter().rev().map(|bracket| bracket.sort.closer()));
    let statement = open.iter().rposition(|bracket| bracket.sort == Sort::Block).map_or(0, |block| block + 1);
    let (inner, outer) = (closers(&open[statement..]), closers(&open[..statement]));
    let last = if open.is_empty() { "" } else { ";" };
    let mut ways = Vec::from_iter(ENDINGS.map(|ending| format!("{inner}{ending}{outer}")));
    ways.extend([format!("{inner}{outer}{last}"), format!("{inner} {{}}{outer}{last}")]);
    ways.extend([format!(": 0{inner}{outer}{last}"), format!(" {{}}{inner}{outer}{last}")]);
    ways.dedup();
    ways.into_iter()
}

/// Only lines that start before `limit` are blanked.
fn blank_until_it_parses(analyser: &Analyser, mut analysis: Analysis, limit: usize) -> Option<Analysis> {
    let stumbled_at = |analysis: &Analysis| match analysis.findings.first() {
        Some(finding) if !analysis.parsed => finding.span.start,
        _ => usize::MAX,
    };
    for _ in 0..MOST_BLANKED {
        if analysis.parsed {
            break;
        }
        // The parser may notice an unfinished line only in the next one, or at the end of the file.
        let text = &analysis.text;
        let blamed = line_at(text, text.floor_char_boundary(stumbled_at(&analysis)));
        let previous = line_at(text, Cursor::at_end_of(&text[..blamed.start]).code().len());
        let unclosed = Cursor::at_end_of(text).open.pop().map(|bracket| line_at(text, bracket.at));
        let lines = [blamed, previous].into_iter().chain(unclosed).filter(|line| line.start < limit);
        let blanked = lines.flat_map(|line| [blank(text, &line, ""), blank(text, &line, "{}")]);
        let tries = blanked.filter(|it| it != text).map(|it| analyser.try_text(&analysis.path, &it));
        analysis = tries.min_by_key(|it| std::cmp::Reverse(stumbled_at(it)))?;
    }
    analysis.parsed.then_some(analysis)
}

/// Puts a space for each byte of a line, except those that are `kept`.
fn blank(text: &str, line: &Span, kept: &str) -> String {
    let letters =
        text[line.clone()].bytes().map(|byte| if kept.as_bytes().contains(&byte) { byte as char } else { ' ' });
    format!("{}{}{}", &text[..line.start], String::from_iter(letters), &text[line.end..])
}

fn line_at(text: &str, offset: usize) -> Span {
    let start = text[..offset].rfind('\n').map_or(0, |end| end + 1);
    start..text[offset..].find('\n').map_or(text.len(), |length| offset + length)
}
