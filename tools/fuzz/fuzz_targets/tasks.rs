#![no_main]

use rekindle_fuzz::{start, tasks, within_bounds};

libfuzzer_sys::fuzz_target!(init: start(tasks::seeds), |input: &[u8]| within_bounds(|| tasks::run(input)));
