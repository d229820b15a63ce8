#![no_main]

use rekindle_fuzz::{recordings, start, within_bounds};

libfuzzer_sys::fuzz_target!(init: start(recordings::seeds), |input: &[u8]| within_bounds(|| recordings::run(input)));
