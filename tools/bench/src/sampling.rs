//! Interleaved samples, so that whatever else the machine does falls on every side alike.

use std::time::{Duration, Instant};

use crate::{Figure, Target};

pub fn timed(run: impl FnOnce()) -> Duration {
    let began = Instant::now();
    run();
    began.elapsed()
}

/// The median of each side, over `rounds` in which each takes one turn. One more round warms up.
pub fn medians<const N: usize>(rounds: usize, mut sides: [&mut dyn FnMut() -> Duration; N]) -> [Duration; N] {
    let samples = Vec::from_iter((0..=rounds).map(|_| sides.each_mut().map(|side| side())));
    std::array::from_fn(|side| {
        let mut own = Vec::from_iter(samples[1..].iter().map(|round| round[side]));
        own.sort();
        own[own.len() / 2]
    })
}

pub fn ratio(key: &'static str, target: Target, above: (&str, Duration), below: (&str, Duration)) -> Figure {
    let basis = format!("{} {:.2?} / {} {:.2?}", above.0, above.1, below.0, below.1);
    Figure { key, value: above.1.as_secs_f64() / below.1.as_secs_f64(), target, basis }
}

/// The absolute cost of one of the `count` calls that together took `time`.
pub fn nanoseconds_each(key: &'static str, what: &str, time: Duration, count: usize) -> Figure {
    Figure { key, value: time.as_secs_f64() * 1e9 / count as f64, target: Target::None, basis: what.into() }
}
