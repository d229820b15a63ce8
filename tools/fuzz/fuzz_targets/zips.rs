#![no_main]

use rekindle_fuzz::{zips, start, within_bounds};

libfuzzer_sys::fuzz_target!(init: start(zips::seeds), |input: &[u8]| within_bounds(|| zips::run(input)));
