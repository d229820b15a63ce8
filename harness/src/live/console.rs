//! Performs the harness's own actions, which the console, keys, autorun and scenarios all reach by name.
//!
//! Time passes here too: an action can let it pass, and a scenario performs actions as it does.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rekindle::extension::{Back, Backstage, count, split_line, unknown};
use serde_json::Value;

use super::actions::{ACTIONS, help};
use super::hooks::{HookRequest, listings};
use super::parts::Live;
use super::runs::Wanted;
use super::{insight, rewinds, tables, values, waiting};
use crate::control::Reply;
use crate::hook::Sort;
use crate::text::say;
use crate::{Error, Selection};

/// The host stands still while it is made to catch up.
const LONGEST_ADVANCE: Duration = Duration::from_secs(3_600);

impl Live {
    /// Performs a line that comes from a file of names, in which code has no place.
    pub(super) fn perform_named(
        &mut self,
        stage: Backstage,
        line: &str,
        reply: &mut Option<Reply>,
    ) -> Result<(), Error> {
        match stage.perform(line)? {
            Some(("eval", _)) => Err(Error::Request(
                "`eval` is refused here\nhelp: declare an action in harness/tools/, and name that".into(),
            )),
            Some((action, rest)) => self.command(stage, action, rest, reply),
            None => Ok(()),
        }
    }

    /// An action that comes to a verdict takes the `reply` with it.
    pub(super) fn command(
        &mut self,
        stage: Backstage,
        action: &str,
        rest: &str,
        reply: &mut Option<Reply>,
    ) -> Result<(), Error> {
        match (action, rest.split_once(char::is_whitespace)) {
            ("eval", _) if !rest.is_empty() => return Ok(self.scripts.eval(stage, rest)?),
            ("input", Some((name, value))) => return Ok(stage.host_input(name, value)?),
            ("value", Some((name, json))) => {
                let hint =
                    |error| Error::Request(format!("that is no JSON value: {error}\nhelp: a string needs its quotes"));
                let value = values::set(stage, name, &serde_json::from_str(json).map_err(hint)?)?;
                say(stage, tables::values(&[value]));
                return Ok(());
            }
            _ => {}
        }
        let owned = split_line(rest).map_err(Error::Request)?;
        let words: Vec<&str> = owned.iter().map(String::as_str).collect();
        match (action, &words[..]) {
            ("help", []) => say(stage, help(stage)),
            ("status", []) => say(stage, tables::status(stage, &self.setup.provenance(stage))),
            ("reload", [] | ["--force"]) => self.reloads.start(stage, !words.is_empty(), reply)?,
            ("observers", []) => say(stage, tables::observers(&stage.status())),
            ("test", _) => self.test(stage, &words, reply)?,
            ("hooks", []) => say(stage, crate::hook::table(Sort::Hook, &listings(stage, &self.setup, Sort::Hook)?)),
            ("probes", []) => say(stage, crate::hook::table(Sort::Probe, &listings(stage, &self.setup, Sort::Probe)?)),
            ("hook", [_, ..]) => self.hook(stage, Sort::Hook, &words, reply)?,
            ("probe", [_, ..]) => self.hook(stage, Sort::Probe, &words, reply)?,
            ("catalog", [] | [_]) => say(stage, tables::catalog(stage, words.first().copied())?),
            ("keys", _) => say(stage, tables::keys(stage, &owned)?),
            ("world", ["open", name @ ..]) if name.len() < 2 => {
                super::profile::Defaults::apply_before_world(stage);
                stage.open_world(name.first().copied())?;
                say(stage, format!("world: {}", tables::world(stage)));
            }
            ("world", ["close"]) => {
                stage.world().ok_or(rekindle::Error::NoWorld)?;
                self.play.stop(stage)?;
                say(stage, "world: closed");
            }
            ("pause" | "resume", []) => {
                self.play.set_paused(stage, action == "pause")?;
                say(stage, if action == "pause" { "the clock stands still" } else { "the clock runs" });
            }
            ("step", [] | [_]) => {
                let ticks = words.first().map_or(Ok(1), |number| number.parse());
                let ticks = ticks.map_err(|_| Error::Request(format!("{rest:?} is no whole number of ticks")))?;
                self.pass_time(stage, stage.tick_length() * ticks)?;
            }
            ("advance", [seconds]) => self.pass_time(stage, time(seconds)?)?,
            ("trace", _) => insight::trace(stage, &words)?,
            ("profile", [] | [_]) => self.profiling.command(stage, words.first().map(|it| time(it)).transpose()?),
            ("rewind", [_] | ["to", _]) => drop(self.rewinds.rewind(stage, back(&words)?)?),
            ("replay", [_] | ["from", _]) => self.replay(stage, back(&words)?)?,
            ("record", [file]) => drop(rewinds::record(stage, &self.setup, file)?),
            ("tasks", []) => say(stage, waiting::tasks(stage)?),
            ("scheduled", []) => say(stage, waiting::scheduled(stage)?),
            ("values", []) => say(stage, tables::values(&values::list(stage, None)?)),
            ("value", [name]) => say(stage, tables::values(&[values::read(stage, name)])),
            ("scenario", [name] | ["run", name]) => drop(self.runs.start(
                stage,
                &self.setup,
                &mut self.play,
                Wanted::Scenario(scenario(stage, name)?),
                None,
            )?),
            ("quit", []) => {
                self.advance(stage, None, Some("the host is quitting"));
                self.profiling.finish(stage);
                self.shared.quit.store(true, Relaxed);
            }
            _ => {
                let takes = ACTIONS.iter().find(|(name, ..)| *name == action).map_or("", |(_, takes, _)| takes);
                return Err(Error::Request(format!("usage: {action} {takes}").trim_end().to_owned()));
            }
        }
        Ok(())
    }

    /// Moves on all that waits. With a `cancellation`, it all ends.
    pub(super) fn advance(&mut self, stage: Backstage, tick: Option<Duration>, cancellation: Option<&str>) {
        if let Some(report) = self.tests.advance(stage, tick, cancellation) {
            self.remember(report);
        }
        if let Some(dt) = tick {
            self.profiling.pass_time(dt);
            self.rewinds.plots().sample(stage);
        }
        let mishaps = self.mishaps_for_hooks();
        self.hooks.advance(stage, &self.setup, tick, cancellation, &mishaps);
        self.advance_run(stage, tick, cancellation);
    }

    pub(super) fn advance_run(&mut self, stage: Backstage, tick: Option<Duration>, cancellation: Option<&str>) {
        if let Some(mut run) = self.runs.take_unfinished() {
            if let Some(why) = cancellation {
                run.cancel(why);
            }
            run.advance(stage, tick, &mut |line, reply| {
                self.perform_named(stage, line, reply).map_err(|error| error.to_string())
            });
            self.runs.put_back(stage, &mut self.play, run);
            // A run ends one turn after its last step, when it has heard all that came of that.
            if cancellation.is_none() {
                return;
            }
        }
        if self.runs.running().is_some() {
            // A handler that is switched off would fail during the run, if it still ran.
            let mishaps = [self.mishaps(), &stage.status().switched_off].concat();
            self.runs.finish(stage, &mishaps);
        }
    }

    /// Whatever waits for the host's ticks gets these too.
    fn pass_time(&mut self, stage: Backstage, time: Duration) -> Result<(), Error> {
        if time > LONGEST_ADVANCE {
            return Err(Error::Request("at most an hour can pass at once".into()));
        }
        let (mut left, mut ticks) = (time, 0);
        while !left.is_zero() {
            let dt = left.min(stage.tick_length());
            stage.advance(dt);
            self.advance(stage, Some(dt), None);
            (left, ticks) = (left - dt, ticks + 1);
        }
        say(stage, format!("{} passed: {} s", count(ticks, "tick"), time.as_secs_f64()));
        Ok(())
    }

    pub(super) fn replay(&mut self, stage: Backstage, back: Back) -> Result<(), Error> {
        self.rewinds.replay(stage, back, |dt| self.profiling.pass_time(dt))
    }

    fn test(&mut self, stage: Backstage, words: &[&str], reply: &mut Option<Reply>) -> Result<(), Error> {
        let (mut selection, mut lists, mut words) = (Selection::default(), false, words.iter());
        while let Some(word) = words.next() {
            match *word {
                "--list" => lists = true,
                "--filter" => {
                    let text = words.next().ok_or_else(|| Error::Request("--filter needs a text".into()))?;
                    selection.filter = Some(text.to_string());
                }
                flag if flag.starts_with("--") => {
                    return Err(Error::Request(unknown("flag", flag, ["--filter", "--list"])));
                }
                suite => selection.suites.push(suite.to_owned()),
            }
        }
        if lists {
            say(stage, crate::Tests::of(stage, self.setup.clone()).list(&selection)?.to_string());
            return Ok(());
        }
        self.tests.start(stage, &self.setup, selection, None, reply)
    }

    fn hook(&mut self, stage: Backstage, sort: Sort, words: &[&str], reply: &mut Option<Reply>) -> Result<(), Error> {
        let (flags, ids): (Vec<&str>, Vec<&str>) = words.iter().partition(|word| word.starts_with("--"));
        let known = &["--json", "--all"][..if sort == Sort::Hook { 2 } else { 1 }];
        match flags.iter().find(|flag| !known.contains(flag)) {
            Some(&"--allow-write") => {
                let help = "give `--allow-write ID` when the host starts, or list the hook under `writes` in dev.ron";
                Err(Error::Request(format!("a gate cannot be opened from here\nhelp: {help}")))
            }
            Some(flag) => Err(Error::Request(unknown("flag", flag, known.iter().copied()))),
            None => {
                let ids = ids.into_iter().map(str::to_owned).collect();
                let request = HookRequest {
                    sort,
                    ids,
                    all: flags.contains(&"--all"),
                    as_json: flags.contains(&"--json"),
                    ticket: None,
                };
                self.start_hooks(stage, request, reply)
            }
        }
    }
}

fn time(seconds: &str) -> Result<Duration, Error> {
    let time = seconds.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or_else(|| Error::Request(format!("{seconds:?} is no number of seconds")))
}

/// Of seconds, or of a word and a tick.
fn back(words: &[&str]) -> Result<Back, Error> {
    match words {
        [_, tick] => {
            tick.parse().map(Back::ToTick).map_err(|_| Error::Request(format!("{tick:?} is no tick's number")))
        }
        _ => time(&words.concat()).map(Back::By),
    }
}

fn scenario(stage: Backstage, name: &str) -> Result<Value, Error> {
    crate::scenario::read_scenario(stage.root().unwrap_or(".".as_ref()), name.as_ref())
}
