//! The watched values over the open world's play, for the dashboard to draw.

use rekindle::Error;
use rekindle::extension::Backstage;
use rekindle::rhai::Dynamic;
use serde_json::{Value, json};

/// Each is read after every tick.
const MOST_PLOTS: usize = 16;
/// Of one value. Beyond this, its older half is thinned out.
const MOST_POINTS: usize = 8_000;
/// Thinning keeps the first, lowest, highest and last point of a stretch of time.
const POINTS_OF_A_STRETCH: usize = 4;

#[derive(Default)]
pub(super) struct Plots(Vec<Plot>);

#[derive(Default)]
struct Plot {
    name: String,
    /// Its pack has gone. To ask for a value that is not there takes long, since a similar name is looked for.
    is_absent: bool,
    curve: Curve,
    /// What the last replay has taken the place of.
    before: Curve,
}

/// A point for each tick after which the value had changed.
#[derive(Clone, Default)]
pub(super) struct Curve(Vec<Point>);

#[derive(Clone, Copy, Debug, PartialEq)]
struct Point {
    tick: u64,
    seconds: f64,
    /// `None` while it is no number.
    value: Option<f64>,
}

fn read(stage: Backstage, name: &str) -> Result<Dynamic, Error> {
    // A getter that wrote to the save would make a watched game differ from every other.
    stage.because_of(&stage.cause(Some("a value that is plotted may only be read".into())), || stage.value(name))
}

/// A bool counts as 0 or 1.
fn number(value: &Dynamic) -> Option<f64> {
    let number = value.as_float().or_else(|_| value.as_int().map(|whole| whole as f64));
    number.or_else(|_| value.as_bool().map(f64::from)).ok()
}

/// So few of `points` that it looks the same when it is `stretches` pixels wide.
fn thinned(points: &[Point], stretches: usize) -> Vec<Point> {
    let [first, .., last] = points else { return points.to_vec() };
    let stretch =
        |point: &Point| ((point.seconds - first.seconds) / (last.seconds - first.seconds) * stretches as f64) as usize;
    let mut kept = Vec::new();
    for alike in points.chunk_by(|one, other| stretch(one).min(stretches - 1) == stretch(other).min(stretches - 1)) {
        let numbers = || alike.iter().enumerate().filter_map(|(at, point)| Some((point.value?, at)));
        let by_value = |one: &(f64, usize), other: &(f64, usize)| one.0.total_cmp(&other.0);
        let extremes = [numbers().min_by(by_value), numbers().max_by(by_value)].into_iter().flatten().map(|(_, at)| at);
        let wanted = std::collections::BTreeSet::from_iter(extremes.chain([0, alike.len() - 1]));
        kept.extend(wanted.into_iter().map(|at| alike[at]));
    }
    kept
}

impl Curve {
    fn add(&mut self, point: Point) {
        self.0.truncate(self.0.partition_point(|known| known.tick < point.tick));
        if self.0.last().is_none_or(|last| last.value != point.value) {
            self.0.push(point);
        }
        if self.0.len() > MOST_POINTS {
            let older = thinned(&self.0[..MOST_POINTS / 2], MOST_POINTS / 4 / POINTS_OF_A_STRETCH);
            self.0.splice(..MOST_POINTS / 2, older);
        }
    }

    /// From the point that holds at `seconds` on.
    fn since(&self, seconds: f64) -> &[Point] {
        &self.0[self.0.partition_point(|point| point.seconds <= seconds).saturating_sub(1)..]
    }
}

impl Plot {
    fn value(&self, stage: Backstage) -> Option<f64> {
        let value = (!self.is_absent).then(|| read(stage, &self.name).ok())??;
        number(&value).filter(|number| number.is_finite())
    }
}

impl Plots {
    /// Those that were plotted before keep their past.
    pub fn follow(&mut self, stage: Backstage, names: Vec<String>) {
        let mut earlier = std::mem::take(&mut self.0);
        for name in names {
            if self.0.len() == MOST_PLOTS || self.0.iter().any(|plot| plot.name == name) {
                continue;
            }
            let (known, value) = (earlier.extract_if(.., |plot| plot.name == name).next(), read(stage, &name));
            let is_absent = matches!(value, Err(Error::Unknown(_)));
            match known {
                Some(plot) => self.0.push(Plot { is_absent, ..plot }),
                None if is_absent || value.is_ok_and(|value| !value.is_unit() && number(&value).is_none()) => {}
                None => self.0.push(Plot { name, ..Plot::default() }),
            }
        }
        self.sample_those(stage, |plot| plot.curve.0.is_empty());
    }

    /// After a tick, and after the game has gone back: any later points are then dropped.
    pub fn sample(&mut self, stage: Backstage) {
        self.sample_those(stage, |_| true);
    }

    fn sample_those(&mut self, stage: Backstage, is_wanted: impl Fn(&Plot) -> bool) {
        let is_play = !self.0.is_empty() && !stage.is_rehearsing();
        let Some(play) = is_play.then(|| stage.play_so_far()).flatten() else { return };
        for plot in self.0.iter_mut().filter(|plot| is_wanted(plot)) {
            let value = plot.value(stage);
            plot.curve.add(Point { tick: play.tick, seconds: play.seconds, value });
        }
    }

    /// With what has changed since the last tick, as an input does in a paused game.
    pub fn curves(&self, stage: Backstage) -> Vec<Curve> {
        let play = stage.play_so_far().filter(|_| !stage.is_rehearsing());
        let up_to_now = |plot: &Plot| {
            let mut curve = plot.curve.clone();
            if let Some(play) = &play {
                curve.add(Point { tick: play.tick + 1, seconds: play.seconds, value: plot.value(stage) });
            }
            curve
        };
        self.0.iter().map(up_to_now).collect()
    }

    /// `before` are the [`curves`](Self::curves) as they were until a replay that began at `seconds`.
    pub fn note_replay(&mut self, before: Vec<Curve>, seconds: f64) {
        for (plot, curve) in self.0.iter_mut().zip(before) {
            plot.before = Curve(curve.since(seconds).to_vec());
            plot.before.0.iter_mut().take(1).for_each(|first| first.seconds = first.seconds.max(seconds));
        }
    }

    pub fn note_rewind(&mut self, stage: Backstage) {
        self.0.iter_mut().for_each(|plot| plot.before = Curve::default());
        self.sample(stage);
    }

    /// From `seconds` on, for a picture that is so many pixels wide.
    pub fn describe(&self, stage: Backstage, seconds: f64, width: usize) -> Value {
        let points = |curve: &Curve| {
            Vec::from_iter(thinned(curve.since(seconds), width.max(1)).iter().map(|point| (point.seconds, point.value)))
        };
        let describe = |(plot, curve): (&Plot, Curve)| json!({ "name": plot.name, "points": points(&curve), "before": points(&plot.before) });
        self.0.iter().zip(self.curves(stage)).map(describe).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_play_takes_bounded_memory_and_keeps_its_peaks() {
        let mut curve = Curve::default();
        let value = |tick| if tick == 777 { 1e6 } else { (tick % 7) as f64 };
        for tick in 0..100_000 {
            curve.add(Point { tick, seconds: tick as f64 / 20.0, value: Some(value(tick)) });
        }
        assert!(curve.0.len() <= MOST_POINTS && curve.0.is_sorted_by_key(|point| point.tick));
        assert_eq!(curve.since(4_900.0).len(), 2_000, "the latest are all there");
        let drawn = thinned(&curve.0, 50);
        assert!(drawn.len() <= 50 * POINTS_OF_A_STRETCH && drawn.iter().any(|point| point.tick == 777));
        assert_eq!((drawn.first(), drawn.last()), (curve.0.first(), curve.0.last()));
    }
}
