//! The console's `trace` and `profile`.

use std::time::Duration;

use rekindle::extension::{Backstage, FunctionTime, Profile, count};
use wildmatch::WildMatch;

use super::tables::headed;
use crate::Error;
use crate::text::{one_line, say};

const USUAL_LENGTH: Duration = Duration::from_secs(2);
const FUNCTIONS_LISTED: usize = 20;
/// From the project's root. It has folded stacks, which speedscope, inferno and others read.
const FLAME_GRAPH: &str = ".rekindle/profile.folded";

/// Traces what fits any of the patterns, in place of the earlier ones. None ends the trace.
pub(super) fn trace(stage: Backstage, patterns: &[&str]) {
    if matches!(patterns, [] | ["off"]) {
        stage.stop_trace();
        return say(stage, "nothing is traced");
    }
    let wanted = Vec::from_iter(patterns.iter().map(|pattern| WildMatch::new(pattern)));
    stage.start_trace(move |name| wanted.iter().any(|pattern| pattern.matches(name)));
    say(stage, format!("tracing {}, until `trace off`", patterns.join(", ")));
}

/// The profile that is being made, if one is.
#[derive(Default)]
pub(super) struct Profiling {
    /// The host's time so far, and how much is wanted.
    running: Option<(Duration, Duration)>,
}

impl Profiling {
    /// Starts one or, without a `length`, ends the one that is being made.
    pub fn command(&mut self, stage: Backstage, length: Option<Duration>) -> Result<(), Error> {
        if self.running.is_some() && length.is_none() {
            return self.finish(stage);
        }
        let length = length.unwrap_or(USUAL_LENGTH);
        self.running = Some((Duration::ZERO, length));
        stage.start_profile();
        say(stage, format!("profiling the next {} s; `profile` ends it sooner", length.as_secs_f64()));
        Ok(())
    }

    pub fn pass_time(&mut self, stage: Backstage, dt: Duration) {
        let Some((so_far, length)) = &mut self.running else { return };
        *so_far += dt;
        if so_far >= length
            && let Err(error) = self.finish(stage)
        {
            stage.notify(rekindle::Notice::Problem(rekindle::Diagnostic::warning(error.to_string())));
        }
    }

    fn finish(&mut self, stage: Backstage) -> Result<(), Error> {
        let (length, _) = self.running.take().unwrap_or_default();
        let profile = stage.finish_profile().unwrap_or_default();
        let heading =
            format!("profile: {} ran in {:.2} s", count(profile.functions.len(), "function"), length.as_secs_f64());
        if profile.functions.is_empty() {
            say(stage, heading);
            return Ok(());
        }
        let milliseconds = |time: Duration| format!("{:.3} ms", time.as_secs_f64() * 1e3);
        let row = |it: &FunctionTime| {
            let times = [it.own, it.total, it.worst].map(milliseconds);
            [&times[..], &[it.calls.to_string(), it.name.clone(), it.place.to_string()]].concat()
        };
        let mut rows = vec![["own", "with callees", "worst call", "calls", "function", ""].map(String::from).to_vec()];
        rows.extend(profile.functions.iter().take(FUNCTIONS_LISTED).map(row));
        say(stage, headed(heading, &rows));

        let Some(path) = stage.root().map(|root| root.join(FLAME_GRAPH)) else { return Ok(()) };
        let written = path
            .parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::write(&path, folded(&profile)));
        written.map_err(|error| Error::Conflict(format!("cannot write {FLAME_GRAPH}: {error}")))?;
        say(stage, format!("its flame graph is in {FLAME_GRAPH}"));
        Ok(())
    }
}

/// A line for each chain of calls: the functions with `;` between them, and the microseconds in the last.
fn folded(profile: &Profile) -> String {
    let label =
        |it: &FunctionTime| one_line(&format!("{} ({}:{})", it.name, it.place.file, it.place.line)).replace(';', ",");
    let labels = Vec::from_iter(profile.functions.iter().map(label));
    let line = |(stack, time): &(Vec<usize>, Duration)| {
        let stack = Vec::from_iter(stack.iter().map(|function| labels[*function].as_str()));
        format!("{} {}\n", stack.join(";"), time.as_micros().max(1))
    };
    profile.stacks.iter().map(line).collect()
}
