#![no_main]

use rekindle_fuzz::{saves, start, within_bounds};

libfuzzer_sys::fuzz_target!(init: start(saves::seeds), |input: &[u8]| within_bounds(|| saves::run(input)));
