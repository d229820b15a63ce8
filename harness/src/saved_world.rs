//! What an update would do to a saved world, known before it ships.

use rekindle::extension::{Backstage, ListeningTask};
use rekindle::{Diagnostic, Error};

use crate::lint::functions_by_path;
use crate::model::model_of;

/// Tries the loaded packs on the saved world `name`, and writes nothing. Returns a line for each
/// pack and task that is in no trouble, and the problems.
///
/// # Errors
/// There is no such world, or its own file cannot be used.
pub fn check_world(stage: Backstage, name: &str) -> Result<(Vec<String>, Vec<Diagnostic>), Error> {
    // Without the tests and tools, whose events no player gets.
    let loaded = stage.loaded();
    let analyser = rekindle_analysis::Analyser::new(model_of(&loaded, Vec::new()), functions_by_path());
    let mut trial = stage.try_world(name, analyser.events().into_iter().collect())?;
    let same_events = |event: &String| [vec![event.clone()], loaded.synonyms(event)].concat();

    let can_come = |event: &String| {
        let is_scheduled = |event: &String| trial.scheduled.iter().any(|(_, scheduled)| scheduled == event);
        same_events(event).iter().any(is_scheduled) || analyser.may_be_raised(event)
    };
    let mut warnings = Vec::new();
    for task in &trial.listening {
        if !task.gives_up && !task.events.iter().any(can_come) {
            warnings.push(in_vain(task, "would never wake", &task.events.join("` or `")));
        } else if let Some(old) = task.events.iter().find(|event| !can_come(event) && !analyser.may_be_heard(event)) {
            warnings.push(in_vain(task, "waits for an old name", old));
        }
    }

    for (pack, event) in &trial.scheduled {
        if !same_events(event).iter().any(|event| trial.awaited.contains(event)) && !analyser.may_be_heard(event) {
            let message = format!("the save has a scheduled event `{event}`, which nothing handles");
            warnings.push(warning(pack, message, "rename it or end it with a `migrate_events` step"));
        }
    }
    trial.problems.append(&mut warnings);
    Ok((trial.lines, trial.problems))
}

fn in_vain(ListeningTask { pack, key, place, .. }: &ListeningTask, fate: &str, events: &str) -> Diagnostic {
    let message = format!("the task {key:?} {fate}: nothing emits `{events}`");
    let help = "a wait that has begun keeps its event, so give the task its new `event` with a `migrate_tasks` step";
    warning(pack, message, help).with_place(place.clone().map(Box::new))
}

fn warning(pack: &str, message: String, help: &str) -> Diagnostic {
    Diagnostic::warning(format!("{message}\nhelp: {help}")).in_pack(pack)
}
