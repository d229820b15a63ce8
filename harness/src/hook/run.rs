//! One run of one hook, from its gates to the end of its last observer.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rekindle::extension::{Backstage, Callback, Cause, Progress, Script, handle};
use rekindle::rhai::Dynamic;
use rekindle::{Diagnostic, Observer};
use web_time::Instant;

use super::block::{Block, Line, Sheet};
use super::declare::{Declaration, TOP_LEVEL, declare};
use super::pen::{Desk, Pen};
use super::{Hook, Sort};
use crate::Provenance;
use crate::pauses::Pause;
use crate::setup::Setup;
use crate::suite::{WORLD_CLOSED, deadline_for};

pub(super) struct Run {
    hook: Hook,
    declaration: Declaration,
    provenance: Provenance,
    desk: Arc<Mutex<Desk>>,
    /// That of the top level, and that of everything after it.
    causes: [Cause; 2],
    watchers: Vec<Watcher>,
    /// The hook's own closure, while it lets time pass.
    paused: Option<(Pause, Observer)>,
    worlds_closed: u64,
    _script: Script,
}

struct Watcher {
    number: usize,
    name: String,
    watch: Callback,
    length: Duration,
    elapsed: Duration,
    /// It is put off by the time that scripts stand still.
    deadline: Instant,
    claim: Observer,
}

pub(super) enum Started {
    /// With the sentence that opens each gate.
    Closed(Vec<String>),
    /// With its block unless it has paused, and with the run if that or observers keep it going.
    Ran(Option<Box<Block>>, Option<Box<Run>>),
}

/// Does again what the hook in `line` did until it first paused. Its gate was open then, and nobody waits for its verdict.
pub(crate) fn run_again(stage: Backstage, setup: &Setup, line: &str) -> Result<(), String> {
    let hook = Sort::Hook.find(stage, line.trim_start_matches("hook ")).map_err(|error| error.to_string())?;
    let mut provenance = setup.provenance(stage);
    provenance.switches.writes.extend([hook.id.clone()]);
    match Run::start(stage, &hook, provenance) {
        Started::Closed(gates) => return Err(gates.join("; ")),
        Started::Ran(_, Some(run)) => run.causes.iter().for_each(|cause| stage.release(cause)),
        Started::Ran(_, None) => {}
    }
    Ok(())
}

impl Run {
    pub fn start(stage: Backstage, hook: &Hook, provenance: Provenance) -> Started {
        let top_level = stage.cause(Some(TOP_LEVEL.into()));
        let (declaration, _script) = match declare(stage, hook, &top_level) {
            Ok(declared) => declared,
            Err(problem) => {
                stage.release(&top_level);
                let mut sheet = Sheet::default();
                sheet.add_problem("it did not load", &problem);
                let (id, about) = (hook.id.clone(), "unknown".into());
                let block = Block {
                    id,
                    hook: hook.id.clone(),
                    about,
                    provenance,
                    sheet,
                    watching: Vec::new(),
                    cut_short: None,
                    judges: true,
                };
                return Started::Ran(Some(block.into()), None);
            }
        };
        let closed = hook.closed_gates(stage, &declaration, &provenance.switches);
        if !closed.is_empty() {
            stage.release(&top_level);
            return Started::Closed(closed);
        }
        let refusal = match hook.sort {
            Sort::Hook => format!("the hook `{}` did not declare `writes: true`", hook.id),
            Sort::Probe => "a probe never writes".into(),
        };
        let causes = [top_level, stage.cause((!declaration.writes).then_some(refusal))];
        let desk = Arc::new(Mutex::new(Desk { sheets: vec![Some(Sheet::default())], ..Desk::default() }));
        let (watchers, worlds_closed) = (Vec::new(), stage.worlds_closed());
        let mut run = Self {
            hook: hook.clone(),
            declaration,
            provenance,
            desk,
            causes,
            watchers,
            paused: None,
            worlds_closed,
            _script,
        };

        let (body, pen) = (run.declaration.body.clone(), run.pen(0, Duration::ZERO, false));
        let writes = run.declaration.writes;
        let begin = || run.run_body(stage, || stage.begin(&body, pen));
        let mut block = if writes { stage.as_own_input(|| format!("hook {}", hook.id), begin) } else { begin() };
        run.miss_pending_checks(stage, block.as_mut_slice());
        Started::Ran(block.map(Box::new), run.goes_on(stage).then(|| run.into()))
    }

    /// Runs the hook's own closure until it pauses, or else to its end, which gives its block.
    fn run_body(&mut self, stage: Backstage, run: impl FnOnce() -> Result<Progress, Box<Diagnostic>>) -> Option<Block> {
        let progress = self.note_result(0, stage.because_of(&self.causes[1], run));
        if progress.is_some() {
            self.start_observers(stage);
        }
        if let Some(pause) = progress.and_then(Pause::after) {
            let left = pause.time_left();
            let claim = stage.observe(&self.hook.id, &self.declaration.about, deadline_for(left));
            claim.expect_end_within(left);
            self.paused = Some((pause, claim));
            return None;
        }
        let id = &self.hook.id;
        let watching =
            |it: &Watcher| format!("{id}-{} {:?}, for up to {} s", it.number, it.name, it.length.as_secs_f64());
        Some(Block { watching: self.watchers.iter().map(watching).collect(), ..self.block(0, None) })
    }

    /// Lets the paused closure go on once its time has passed. Returns its block if it has then ended.
    fn advance_body(&mut self, stage: Backstage, tick: Option<Duration>, cut_short: Option<String>) -> Option<Block> {
        let (mut pause, claim) = self.paused.take()?;
        let abandoned =
            (!claim.is_alive()).then(|| "cancelled by a forced reload, or at its wall-clock deadline".into());
        if let Some(why) = cut_short.or(abandoned) {
            return Some(Block { cut_short: Some(why), ..self.block(0, None) });
        }
        if pause.pass_time(tick.unwrap_or_default()) {
            return self.run_body(stage, || pause.resume(stage));
        }
        claim.expect_end_within(pause.time_left());
        self.paused = Some((pause, claim));
        None
    }

    fn pen(&self, sheet: usize, elapsed: Duration, last: bool) -> Dynamic {
        handle(Pen { desk: self.desk.clone(), sheet, elapsed, last })
    }

    /// Whether the closure returned `true`, unless it failed.
    fn call(&self, stage: Backstage, closure: &Callback, sheet: usize, elapsed: Duration, last: bool) -> Option<bool> {
        let result = stage.because_of(&self.causes[1], || stage.call(closure, self.pen(sheet, elapsed, last)));
        self.note_result(sheet, result).map(|value| value.as_bool() == Ok(true))
    }

    fn note_result<T>(&self, sheet: usize, result: Result<T, Box<Diagnostic>>) -> Option<T> {
        self.note_failures(sheet);
        result.map_err(|problem| self.desk.lock().sheet(sheet).add_problem("it threw", &problem)).ok()
    }

    fn note_failures(&self, sheet: usize) {
        for problem in self.causes.iter().flat_map(Cause::take_failures) {
            self.desk.lock().sheet(sheet).add_problem("a handler that it set off failed", &problem);
        }
    }

    fn start_observers(&mut self, stage: Backstage) {
        for (number, name, length, watch) in std::mem::take(&mut self.desk.lock().asked) {
            let claim = stage.observe(&self.hook.id, &name, deadline_for(length));
            claim.expect_end_within(length);
            let deadline = Instant::now() + deadline_for(length) - Duration::from_secs(1) - stage.time_stood_still();
            self.watchers.push(Watcher { number, name, watch, length, elapsed: Duration::ZERO, deadline, claim });
        }
    }

    /// Closes a sheet. An observer's is given with its name.
    fn block(&self, number: usize, observer: Option<&str>) -> Block {
        self.note_failures(number);
        let desk = &mut *self.desk.lock();
        let mut sheet = std::mem::take(&mut desk.late);
        sheet.append(desk.sheets[number].take().unwrap_or_default());
        Block {
            id: if number == 0 { self.hook.id.clone() } else { format!("{}-{number}", self.hook.id) },
            hook: self.hook.id.clone(),
            about: observer.unwrap_or(&self.declaration.about).to_owned(),
            provenance: self.provenance.clone(),
            sheet,
            watching: Vec::new(),
            cut_short: None,
            judges: self.hook.sort == Sort::Hook,
        }
    }

    /// If the run ends with these blocks, fails the last for each closure that had something to find, and has never run.
    fn miss_pending_checks(&self, stage: Backstage, blocks: &mut [Block]) {
        let is_over = self.paused.is_none() && self.watchers.is_empty();
        let ended_early = blocks.iter().any(|block| block.cut_short.is_some() || block.sheet.failed > 0);
        let Some(last) = blocks.last_mut().filter(|_| is_over && !ended_early) else { return };
        let uses_pen = |closure: &Callback, harmless: &[&str]| {
            closure.uses_of(|value| value.is::<Pen>()).iter().any(|method| !harmless.contains(&method.as_str()))
        };
        let (mut pending, subscriptions) = stage.never_run(&self.causes[1]);
        pending.retain(|timer| uses_pen(timer, &["note", "perform"]));
        // `h.on("x", || h.fail("…"))` says that there will be no `x`, and `h.value` there records each that comes.
        pending.extend(subscriptions.into_iter().filter(|it| uses_pen(it, &["note", "perform", "fail", "value"])));
        for closure in pending {
            let help = "let the time pass with `h.advance(seconds)`, or watch with an observer";
            let mut problem = Diagnostic::error(format!("this closure never ran\nhelp: {help}"));
            problem.place = closure.place().map(Box::new);
            last.sheet.add_problem("it ended with a check or a value still pending", &problem);
        }
    }

    /// Says whether it is paused or has an observer left, and lets go of everything if not.
    pub fn goes_on(&self, stage: Backstage) -> bool {
        let goes_on = self.paused.is_some() || !self.watchers.is_empty();
        if !goes_on {
            self.causes.iter().for_each(|cause| stage.release(cause));
        }
        goes_on
    }

    /// Returns the blocks of the observers that have ended. With a `cancellation`, that is all.
    pub fn advance(&mut self, stage: Backstage, tick: Option<Duration>, cancellation: Option<&str>) -> Vec<Block> {
        let lost_its_world = self.declaration.is_bound_to_its_world() && stage.worlds_closed() != self.worlds_closed;
        let lost = self.declaration.unmet(stage).pop().or_else(|| lost_its_world.then(|| WORLD_CLOSED.into()));
        let mut blocks = Vec::new();
        for mut watcher in std::mem::take(&mut self.watchers) {
            let fail = |text: String| self.desk.lock().sheet(watcher.number).add(Line::Fail { text });
            let mut cut_short = cancellation.map(str::to_owned).or(lost.clone());
            if cut_short.is_some() {
            } else if Instant::now() >= watcher.deadline + stage.time_stood_still() {
                fail("it ran past its wall-clock deadline".into());
            } else if !watcher.claim.is_alive() {
                cut_short = Some("cancelled by a forced reload".into());
            } else {
                watcher.elapsed += tick.unwrap_or_default();
                let (elapsed, last) = (watcher.elapsed, watcher.elapsed >= watcher.length);
                watcher.claim.expect_end_within(watcher.length.saturating_sub(elapsed));
                match tick.map(|_| self.call(stage, &watcher.watch, watcher.number, elapsed, last)) {
                    Some(Some(false)) if last => fail(format!("it ran out after {} s", watcher.length.as_secs_f64())),
                    None | Some(Some(false)) => {
                        self.watchers.push(watcher);
                        continue;
                    }
                    Some(_) => {}
                }
            }
            blocks.push(Block { cut_short, ..self.block(watcher.number, Some(&watcher.name)) });
        }
        if blocks.iter().all(|block| block.cut_short.is_none()) {
            self.start_observers(stage);
        }
        blocks.extend(self.advance_body(stage, tick, cancellation.map(str::to_owned).or(lost)));
        self.miss_pending_checks(stage, &mut blocks);
        blocks
    }
}
