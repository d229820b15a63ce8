//! A profile as people and other tools read it.

use std::path::Path;
use std::time::Duration;

use rekindle::Notice;
use rekindle::extension::{FunctionTime, Profile, count};

use crate::text::{one_line, table};

const FUNCTIONS_LISTED: usize = 20;
/// From the project's root. It has folded stacks, which speedscope, inferno and others read.
const FLAME_GRAPH: &str = ".rekindle/profile.folded";

/// Writes the flame graph into the project at `root`, and returns what to tell of the profile.
/// `length` is the game's time that it covers, if that is known.
pub fn publish_profile(profile: &Profile, length: Option<Duration>, root: Option<&Path>) -> Vec<Notice> {
    let say = |text: String| Notice::line(log::Level::Info, text);
    let length = length.map(|length| format!(" in {:.2} s", length.as_secs_f64())).unwrap_or_default();
    let heading = format!("profile: {} ran{length}", count(profile.functions.len(), "function"));
    if profile.functions.is_empty() {
        return vec![say(heading)];
    }
    let milliseconds = |time: Duration| format!("{:.3} ms", time.as_secs_f64() * 1e3);
    let row = |it: &FunctionTime| {
        let times = [it.own, it.total, it.worst].map(milliseconds);
        [&times[..], &[it.calls.to_string(), it.name.clone(), it.place.to_string()]].concat()
    };
    let mut rows = vec![["own", "with callees", "worst call", "calls", "function", ""].map(String::from).to_vec()];
    rows.extend(profile.functions.iter().take(FUNCTIONS_LISTED).map(row));

    let written = root.map(|root| match write(&root.join(FLAME_GRAPH), profile) {
        Ok(()) => say(format!("its flame graph is in {FLAME_GRAPH}")),
        Err(error) => Notice::Problem(rekindle::Diagnostic::warning(format!("cannot write {FLAME_GRAPH}: {error}"))),
    });
    [say(format!("{heading}\n{}", table(&rows)))].into_iter().chain(written).collect()
}

/// A line for each chain of calls: the functions with `;` between them, and the microseconds in the last.
fn write(path: &Path, profile: &Profile) -> std::io::Result<()> {
    let label =
        |it: &FunctionTime| one_line(&format!("{} ({}:{})", it.name, it.place.file, it.place.line)).replace(';', ",");
    let labels = Vec::from_iter(profile.functions.iter().map(label));
    let line = |(stack, time): &(Vec<usize>, Duration)| {
        let stack = Vec::from_iter(stack.iter().map(|function| labels[*function].as_str()));
        format!("{} {}\n", stack.join(";"), time.as_micros().max(1))
    };
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    std::fs::write(path, String::from_iter(profile.stacks.iter().map(line)))
}
