//! The console's `trace` and `profile`.

use std::time::Duration;

use rekindle::extension::{Backstage, nearest, unknown};
use rekindle::{Diagnostic, Notice};
use wildmatch::WildMatch;

use crate::text::say;
use crate::{Error, publish_profile};

const USUAL_LENGTH: Duration = Duration::from_secs(2);

/// Traces what fits any of the patterns, in place of the earlier ones. None ends the trace.
pub(super) fn trace(stage: Backstage, patterns: &[&str]) -> Result<(), Error> {
    if matches!(patterns, [] | ["off"]) {
        stage.stop_trace();
        say(stage, "nothing is traced");
        return Ok(());
    }
    start_trace(stage, patterns)?;
    say(stage, format!("tracing {}, until `trace off`", patterns.join(", ")));
    Ok(())
}

pub(crate) fn start_trace(stage: Backstage, patterns: &[&str]) -> Result<(), Error> {
    let events = crate::analyser(stage).events();
    patterns.iter().try_for_each(|pattern| check_pattern(stage, pattern, &events))?;
    let wanted = Vec::from_iter(patterns.iter().map(|pattern| WildMatch::new(pattern)));
    stage.start_trace(move |name| wanted.iter().any(|pattern| pattern.matches(name)));
    Ok(())
}

/// Refuses one that nothing can fit. A pack may put any name together, so one of those only gets a warning.
fn check_pattern(stage: Backstage, pattern: &str, events: &[String]) -> Result<(), Error> {
    let wanted = WildMatch::new(pattern);
    if events.iter().any(|event| wanted.matches(event)) {
        return Ok(());
    }
    let starts_of = |(id, _): (String, String)| [format!("{id}:"), format!("store/{id}/"), format!("task/{id}/")];
    let starts = Vec::from_iter(stage.pack_folders().into_iter().flat_map(starts_of));
    if starts.iter().any(|start| fits_a_longer_name(pattern, start)) {
        let is_a_task = stage.tasks().iter().any(|task| wanted.matches(&format!("{}:{}", task.pack, task.key)));
        if let Some(meant) = nearest(pattern, events.iter().map(String::as_str)).filter(|_| !is_a_task) {
            let message = format!("no script names an event `{pattern}`\nhelp: did you mean `{meant}`?");
            stage.notify(Notice::Problem(Diagnostic::warning(message)));
        }
        return Ok(());
    }
    let mut known = Vec::from_iter(starts.iter().map(|start| format!("{start}*")));
    known.extend(events.iter().filter_map(|event| Some(format!("{}.*", event.split_once('.')?.0))));
    known.extend_from_slice(events);
    let unknown = unknown("name", pattern, known.iter().map(String::as_str));
    Err(Error::Request(unknown.replacen("unknown name", "no event, task or key of a store can fit", 1)))
}

/// Whether `pattern` fits any name that has more after `start`.
fn fits_a_longer_name(pattern: &str, start: &str) -> bool {
    let mut letters = pattern.chars();
    for wanted in start.chars() {
        match letters.next() {
            Some('*') => return true,
            Some(letter) if letter == wanted || letter == '?' => {}
            _ => return false,
        }
    }
    letters.next().is_some()
}

/// The profile that is being made, if one is.
#[derive(Default)]
pub(super) struct Profiling {
    /// The host's time so far, and how much is wanted.
    running: Option<(Duration, Duration)>,
}

impl Profiling {
    /// Starts one or, without a `length`, ends the one that is being made.
    pub fn command(&mut self, stage: Backstage, length: Option<Duration>) {
        if self.running.is_some() && length.is_none() {
            return self.finish(stage);
        }
        let length = length.unwrap_or(USUAL_LENGTH);
        self.running = Some((Duration::ZERO, length));
        stage.start_profile();
        say(stage, format!("profiling the next {} s; `profile` ends it sooner", length.as_secs_f64()));
    }

    pub fn pass_time(&mut self, dt: Duration) {
        self.running.iter_mut().for_each(|(so_far, _)| *so_far += dt);
    }

    /// It is asked between the host's calls, so that a profile takes in the whole of an `advance`.
    pub fn finish_if_due(&mut self, stage: Backstage) {
        if self.running.is_some_and(|(so_far, length)| so_far >= length) {
            self.finish(stage);
        }
    }

    pub fn finish(&mut self, stage: Backstage) {
        let Some((length, _)) = self.running.take() else { return };
        let profile = stage.finish_profile().unwrap_or_default();
        publish_profile(&profile, Some(length), stage.root()).into_iter().for_each(|notice| stage.notify(notice));
    }
}
