#![no_main]

use rekindle_fuzz::{start, within_bounds, zips};

libfuzzer_sys::fuzz_target!(init: start(zips::seeds), |input: &[u8]| within_bounds(|| zips::run(input)));
