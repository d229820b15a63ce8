#![no_main]

use rekindle_fuzz::{source, start, within_bounds};

libfuzzer_sys::fuzz_target!(init: start(source::seeds), |input: &[u8]| within_bounds(|| source::run(input)));
