//! Holds each input's results against the recorded ones, and explains the first difference.

use foldhash::HashMap;
use rekindle_sorted::SortedMap;
use rekindle_vm::diagnostic::with_help;

use super::difference::ABSENT;
use super::recording::{News, Step, Steps};
use super::writers::{Writers, Written};
use super::{Difference, Playback, Player, Recording};
use crate::Diagnostic;
use crate::extension::Backstage;
use crate::input::Input;
use crate::recording::{Fields, Outside, Seen};
use crate::runtime::Runtime;

/// Of the fields that differ at one tick, so many are explained.
const MOST_EXPLAINED: usize = 10;

/// How a play went, against its recording.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// How many were played.
    pub ticks: usize,
    /// The last one, as `time::ticks()` counts.
    pub last_tick: u64,
    /// The first difference, at the line that wrote it. `None` if every tick is as recorded.
    pub problem: Option<Diagnostic>,
    /// What has ended differently, by name.
    pub differences: Vec<Difference>,
}

/// Where a play first leaves its recording.
pub(super) struct Divergence {
    /// Of the input.
    pub number: usize,
    pub tick: u64,
    input: Input,
    outside: Option<Outside>,
    /// Empty if a handler has failed that did not then.
    pub differences: Vec<Difference>,
}

/// Plays a recording input by input, and knows how the fields stand on both sides.
pub(super) struct Judge<'a> {
    steps: Steps<'a>,
    /// How many inputs have been played.
    pub played: usize,
    fields: Fields,
    rows: Rows,
    /// For each of `fields`, its row.
    rows_of_today: Vec<usize>,
    /// The first change from outside, with its tick.
    first_outside: Option<(Outside, u64)>,
    /// It has been read, and has yet to be played.
    next: Option<Step>,
    news: Vec<News>,
}

/// One for each name that either side knows.
#[derive(Default)]
struct Rows {
    all: Vec<Row>,
    by_name: HashMap<String, usize>,
    /// For each of the recording's fields, its row.
    recorded: Vec<usize>,
    /// How many differ.
    differing: usize,
}

#[derive(Default)]
struct Row {
    was: Seen,
    was_as_text: Option<String>,
    is: Seen,
    field: Option<usize>,
}

impl Rows {
    fn named(&mut self, name: String) -> usize {
        *self.by_name.entry(name).or_insert_with(|| {
            self.all.push(Row::default());
            self.all.len() - 1
        })
    }

    fn change(&mut self, row: usize, change: impl FnOnce(&mut Row)) {
        let row = &mut self.all[row];
        self.differing -= usize::from(row.was != row.is);
        change(row);
        self.differing += usize::from(row.was != row.is);
    }

    fn hear(&mut self, news: News) {
        match news {
            News::Name(name) => {
                let row = self.named(name);
                self.recorded.push(row);
            }
            News::Change(number, was) => {
                self.change(self.recorded[number], |row| (row.was, row.was_as_text) = (was, None))
            }
            News::Text(number, text) => self.all[self.recorded[number]].was_as_text = Some(text),
        }
    }
}

fn text_of(seen: Seen, otherwise: impl FnOnce() -> Option<String>) -> Option<String> {
    match seen {
        Seen::Absent => Some(ABSENT.to_owned()),
        Seen::Int(number) => Some(number.to_string()),
        Seen::Float(bytes) => Some(rekindle_vm::Value::from(f64::from_le_bytes(bytes)).render(usize::MAX)),
        Seen::Hash(_) => otherwise(),
    }
}

pub(super) fn tick_of(runtime: &Runtime) -> u64 {
    runtime.state.borrow().clock().world_ticks
}

impl<'a> Judge<'a> {
    pub fn new(recording: &'a Recording) -> Self {
        let (played, fields, rows, rows_of_today, first_outside, next, news) = Default::default();
        let mut judge =
            Self { steps: recording.steps(), played, fields, rows, rows_of_today, first_outside, next, news };
        judge.read_ahead();
        judge
    }

    /// Texts that come before any change are about the fields as they stand now.
    fn read_ahead(&mut self) {
        let Self { steps, rows, news, .. } = self;
        self.next = steps
            .next(|it| if matches!(it, News::Text(..)) && news.is_empty() { rows.hear(it) } else { news.push(it) });
    }

    pub fn next_input(&self) -> Option<&Input> {
        self.next.as_ref().map(|step| &step.input)
    }

    /// Plays the next input. If `is_judged`, it says how the game then differs.
    pub fn play(&mut self, stage: Backstage, is_judged: bool) -> Option<Divergence> {
        let Step { input, circumstances, outside, has_failed, is_done } = self.next.take()?;
        let tick_before = tick_of(stage.0);
        self.first_outside = self.first_outside.or(outside.map(|what| (what, tick_before)));
        stage.play_again(&input, circumstances);
        self.played += 1;
        let news = std::mem::take(&mut self.news);
        // Nothing is known of what an input did in which the game crashed.
        if is_done {
            news.into_iter().for_each(|news| self.rows.hear(news));
            self.look(stage.0);
        } else {
            // Later changes go by the numbers of these.
            news.into_iter().filter(|it| matches!(it, News::Name(_))).for_each(|name| self.rows.hear(name));
        }
        self.read_ahead();
        let fails_anew = stage.0.inputs.has_failed.get() && !has_failed;
        if !is_judged || !is_done || self.rows.differing == 0 && !fails_anew {
            return None;
        }
        let tick = if outside.is_some() || input == Input::Close { tick_before } else { tick_of(stage.0) };
        Some(Divergence { number: self.played - 1, tick, input, outside, differences: self.differences(stage.0) })
    }

    pub fn look(&mut self, runtime: &Runtime) {
        self.fields.look(runtime);
        for field in self.rows_of_today.len()..self.fields.len() {
            self.rows_of_today.push(self.rows.named(self.fields.name(field)));
        }
        for &field in self.fields.changed() {
            self.rows
                .change(self.rows_of_today[field], |row| (row.is, row.field) = (self.fields.seen(field), Some(field)));
        }
    }

    /// By name.
    pub fn differences(&self, runtime: &Runtime) -> Vec<Difference> {
        let rows = self
            .rows
            .by_name
            .iter()
            .filter(|_| self.rows.differing > 0)
            .map(|(name, row)| (name, &self.rows.all[*row]));
        let difference = |(name, row): (&String, &Row)| {
            let is =
                text_of(row.is, || self.fields.text(runtime, row.field?)).unwrap_or_else(|| "another value".into());
            Difference { name: name.clone(), was: text_of(row.was, || row.was_as_text.clone()), is }
        };
        SortedMap::from_iter(rows.filter(|(_, row)| row.was != row.is)).into_iter().map(difference).collect()
    }
}

impl Playback<'_> {
    /// Plays it to its end, or until `time::ticks()` has just become `until`. With `until`, the last world stays open.
    pub fn compare(&self, player: &mut Player, until: Option<u64>) -> Comparison {
        let (mut judge, mut first) = (Judge::new(self.recording), None);
        let mut comparison = Comparison { ticks: 0, last_tick: 0, problem: None, differences: Vec::new() };
        player.enter(|stage| {
            loop {
                let has_arrived = until.is_some_and(|until| stage.0.has_world() && tick_of(stage.0) >= until);
                let is_the_end = |input: &Input| *input == Input::Close && judge.played + 1 == self.recording.length.1;
                let next = judge.next_input().filter(|input| !(has_arrived || until.is_some() && is_the_end(input)));
                if stage.0.has_world() && next.is_none_or(|input| *input == Input::Close) {
                    (comparison.last_tick, comparison.differences) = (tick_of(stage.0), judge.differences(stage.0));
                }
                let Some(next) = next else { break };
                comparison.ticks += usize::from(matches!(next, Input::Tick(_)));
                first = judge.play(stage, first.is_none()).or(first.take());
            }
        });
        comparison.problem = first.map(|first| self.explain(&first, judge.first_outside));
        comparison
    }

    fn explain(&self, first: &Divergence, outside: Option<(Outside, u64)>) -> Diagnostic {
        let Divergence { tick, input, differences, .. } = first;
        let (name, listed) =
            (&self.recording.name, Difference::list(&differences[..differences.len().min(MOST_EXPLAINED)]));
        if let Some(outside) = first.outside {
            let (what, help) = describe(outside);
            return Diagnostic::error(with_help(format!("{name} differs at tick {tick}, where {what}{listed}"), help));
        }
        let during = match input {
            Input::Tick(_) | Input::Idle => String::new(),
            Input::Open(..) => ", as the world opens".to_owned(),
            other => format!(", in `{}`", other.to_string().escape_debug().to_string().replace("\\\"", "\"")),
        };
        let what = if differences.is_empty() { ": a handler fails that did not fail then" } else { &listed };
        let mut problem = Diagnostic::error(format!("{name} differs at tick {tick}{during}{what}"));
        if !differences.is_empty() {
            let mut player = self.start(drop);
            let mut judge = Judge::new(self.recording);
            let written = player.enter(|stage| {
                follow_writers(stage, differences);
                while judge.played <= first.number {
                    begin_input(stage);
                    judge.play(stage, false);
                }
                take_written(stage)
            });
            name_the_writers(&mut problem, written);
        }
        if let Some((outside, at)) = outside.filter(|(_, at)| at <= tick) {
            add_help(&mut problem, format!("the cause may be that at tick {at} {}", describe(outside).0));
        }
        problem
    }
}

/// What happened while it was recorded, and what to do about that.
fn describe(outside: Outside) -> (&'static str, &'static str) {
    match outside {
        Outside::HostState => (
            "the host's state was changed outside any input",
            "no pack is at fault: the host has to pass such a change through `Kernel::input`, or make it in `on_tick`",
        ),
        Outside::PackState => (
            "the game was changed outside any input, by a call of the host's, a hook or a debugger",
            "no pack is at fault: the host has to make such a call inside `Kernel::input` or `on_tick`",
        ),
        Outside::Reload => {
            ("packs were reloaded", "a recording holds no code; `--update` accepts what today's code does")
        }
    }
}

pub(super) fn add_help(problem: &mut Diagnostic, line: String) {
    problem.help = Some(problem.help.take().map_or(line.clone(), |help| format!("{help}\n{line}")));
}

pub(super) fn follow_writers(stage: Backstage, differences: &[Difference]) {
    let names = differences.iter().take(MOST_EXPLAINED).map(|difference| difference.name.clone());
    stage.tools().writers.replace(Some(Writers::of(names)));
    stage.0.attached.is_tracing.set(true);
}

pub(super) fn begin_input(stage: Backstage) {
    stage.tools().writers.borrow_mut().iter_mut().for_each(|writers| writers.begin_input(stage.0));
}

pub(super) fn take_written(stage: Backstage) -> SortedMap<String, Written> {
    stage.tools().writers.take().map(Writers::into_written).unwrap_or_default()
}

/// The first line that has written a difference becomes the problem's place.
pub(super) fn name_the_writers(problem: &mut Diagnostic, written: SortedMap<String, Written>) {
    for (name, Written { lately, earlier, .. }) in written {
        let name = name.replace('\n', "\\n");
        if lately.is_empty() {
            let earlier = earlier.map(|((place, _), tick)| format!("; {place} last did, at tick {tick}"));
            add_help(problem, format!("no script has written {name} here{}", earlier.unwrap_or_default()));
        }
        for (place, pack) in lately.into_iter().rev() {
            if problem.place.is_none() {
                (problem.place, problem.pack) = (Some(place.into()), Some(pack).filter(|pack| !pack.is_empty()));
            } else if problem.place.as_deref() != Some(&place) {
                add_help(problem, format!("{name} is written at {place}"));
            }
        }
    }
}
