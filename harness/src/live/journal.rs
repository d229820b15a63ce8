//! The latest lines of the host's log, for those who are not at its console.

use std::collections::VecDeque;

use rekindle::Notice;
use serde_json::{Value, json};

const KEPT: usize = 2_000;
const LONGEST: usize = 16 << 10;
const GIVEN_UNASKED: usize = 200;

#[derive(Default)]
pub(super) struct Journal {
    lines: VecDeque<(u64, log::Level, String)>,
    last: u64,
}

impl Journal {
    pub fn add(&mut self, notice: &Notice) {
        let mut text = notice.to_string();
        text.truncate(text.floor_char_boundary(LONGEST));
        self.last += 1;
        self.lines.pop_front_if(|_| self.last > KEPT as u64);
        self.lines.push_back((self.last, notice.level(), text));
    }

    /// The first lines after `after` or, without that, the latest.
    pub fn read(&self, after: Option<u64>, limit: Option<usize>) -> Value {
        let limit = limit.unwrap_or(GIVEN_UNASKED).min(KEPT);
        let after = after.unwrap_or(self.last.saturating_sub(limit as u64));
        let lines: Vec<_> = self.lines.iter().filter(|(number, ..)| *number > after).take(limit).collect();
        let line = |(number, level, text): &&(u64, log::Level, String)| json!({ "number": number, "level": level.as_str().to_lowercase(), "text": text });
        let last = lines.last().map_or(after.min(self.last), |(number, ..)| *number);
        json!({ "lines": Vec::from_iter(lines.iter().map(line)), "last": last })
    }
}
