//! `harness/autorun.txt`: names of actions, performed some time after a world is ready.

use std::collections::VecDeque;
use std::time::Duration;

use rekindle::extension::Backstage;
use rekindle::{Diagnostic, Notice, Place};

use crate::Error;

const FILE: &str = "harness/autorun.txt";

#[derive(Default)]
pub(super) struct Autorun {
    /// Soonest first.
    due: VecDeque<(Duration, String, Place)>,
    elapsed: Duration,
    /// One of its own lines is changing the world. The next reading leaves such lines out, or it
    /// would never end.
    changes_world: bool,
}

/// A line's delay and its command line. `None` for one that is blank, or only a comment.
fn parse(line: &str) -> Result<Option<(Duration, &str)>, String> {
    let (mut quoted, mut escaped, mut at_word_start, mut end) = (false, false, true, line.len());
    for (at, letter) in line.char_indices() {
        match letter {
            '#' if !quoted && at_word_start => {
                end = at;
                break;
            }
            '"' if quoted && !escaped || !quoted && at_word_start => quoted = !quoted,
            _ => {}
        }
        (escaped, at_word_start) = (quoted && !escaped && letter == '\\', letter.is_whitespace());
    }
    let line = line[..end].trim();
    let (first, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    if !first.starts_with(|letter: char| letter.is_ascii_digit() || "+-.".contains(letter)) {
        return Ok((!line.is_empty()).then_some((Duration::ZERO, line)));
    }
    let delay = first.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    match (delay, rest.trim()) {
        (None, _) => Err(format!("`{first}` is no delay\nhelp: write seconds from 0, such as `2` or `0.5`")),
        (Some(_), "") => Err("no action follows the delay".into()),
        (Some(delay), rest) => Ok(Some((delay, rest))),
    }
}

fn warn(stage: Backstage, message: &str, place: Place) {
    stage.notify(Notice::Problem(Diagnostic::warning(format!("autorun skips this line: {message}")).at(place)));
}

fn changes_world(line: &str) -> bool {
    line.split_whitespace().next() == Some("world")
}

impl Autorun {
    pub fn clear(&mut self) {
        self.due.clear();
        self.elapsed = Duration::ZERO;
    }

    pub fn read(&mut self, stage: Backstage) {
        self.clear();
        let is_own_world = std::mem::take(&mut self.changes_world);
        let Some(file) = stage.files(FILE).into_iter().find(|file| file.path() == FILE) else { return };
        let text = file.text().map_err(|problem| stage.notify(Notice::Problem(*problem))).unwrap_or_default();
        for (line, number) in text.lines().zip(1..) {
            let place = || {
                let mut place = file.place(1, 1);
                (place.line, place.text) = (number, line.chars().take(500).collect());
                place
            };
            match parse(line) {
                Ok(Some((_, line))) if is_own_world && changes_world(line) => {}
                Ok(found) => self.due.extend(found.map(|(delay, line)| (delay, line.to_owned(), place()))),
                Err(why) => warn(stage, &why, place()),
            }
        }
        self.due.make_contiguous().sort_by_key(|(delay, ..)| *delay);
    }

    pub fn pass_time(&mut self, dt: Duration) {
        self.elapsed += dt;
    }

    /// The next line whose time has come.
    pub fn take_due(&mut self) -> Option<(String, Place)> {
        self.due.pop_front_if(|(delay, ..)| *delay <= self.elapsed).map(|(_, line, place)| (line, place))
    }

    pub fn note_result(&mut self, stage: Backstage, line: &str, place: Place, result: Result<(), Error>) {
        match result {
            Ok(()) if changes_world(line) => {
                self.changes_world = stage.world().is_some();
                self.clear();
            }
            // A script's failure has been reported where it happened.
            Ok(()) | Err(Error::Kernel(rekindle::Error::Script(_))) => {}
            Err(error) => warn(stage, &error.to_string(), place),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_hash_starts_a_comment_only_where_a_word_would_start() {
        assert_eq!(
            parse(r#"1.5 say "a # b" c#d # rest"#),
            Ok(Some((Duration::from_millis(1_500), r#"say "a # b" c#d"#)))
        );
        assert_eq!(parse("\t# say"), Ok(None));
        assert!(["-1 say", "1,5 say", "1e99 say", "2"].iter().all(|line| parse(line).is_err()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_written_line_reads_back(quarters in 0..4_000_u64, command in "[a-z]{1,8}( [a-z0-9:]{1,5}){0,3}", comment in "\\PC{0,12}") {
            let line = format!("  {}\t{command} #{comment}", quarters as f64 / 4.0);
            prop_assert_eq!(parse(&line), Ok(Some((Duration::from_millis(quarters * 250), command.as_str()))));
        }

        #[test]
        fn any_line_gives_a_part_of_itself_or_an_error(line in "[ \"#\\\\0-9a.é-]{0,16}") {
            if let Ok(Some((_, command))) = parse(&line) {
                prop_assert!(!command.is_empty() && line.contains(command));
            }
        }
    }
}
