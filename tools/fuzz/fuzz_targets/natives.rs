#![no_main]

use rekindle_fuzz::{natives, start, within_bounds};

libfuzzer_sys::fuzz_target!(init: start(natives::seeds), |input: &[u8]| within_bounds(|| natives::run(input)));
