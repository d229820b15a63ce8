//! Tries the running code on a saved world, and writes nothing.

use std::collections::HashSet;
use std::sync::Arc;

use rekindle_sorted::SortedSet;
use rekindle_vm::{Fate, Relocator};

use super::Backstage;
use super::saved_ids::SavedIds;
use crate::event::TASK_LOST;
use crate::pack::PackId;
use crate::reload::Migrated;
use crate::runtime::{Runtime, fate_of, shortened, warning_of_loss};
use crate::source::PackSource;
use crate::store::{Store, Task};
use crate::{Diagnostic, Error, Place, Severity};

/// What would become of a saved world.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WorldTrial {
    /// For each pack that has a save there, and each task that is in no trouble.
    pub lines: Vec<String>,
    /// What would go wrong.
    pub problems: Vec<Diagnostic>,
    /// The tasks that go on, and that wait for an event.
    pub listening: Vec<ListeningTask>,
    /// Each pack's scheduled events, by name.
    pub scheduled: SortedSet<(String, String)>,
    /// The events that any task waits for.
    pub awaited: SortedSet<String>,
}

/// A saved task that waits for an event.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ListeningTask {
    /// Whose it is.
    pub pack: String,
    /// As it was started.
    pub key: String,
    /// Any of these wakes it.
    pub events: Vec<String>,
    /// Whether it wakes after some time, if none comes.
    pub gives_up: bool,
    /// Of its wait.
    pub place: Option<Place>,
}

impl Backstage<'_> {
    /// Runs every pack's migrations on a copy of a saved world, and finds its tasks' places. `events` are
    /// those that scripts name, so that they are not taken for ids.
    ///
    /// # Errors
    /// There is no such world, or its own file cannot be used.
    pub fn try_world(self, name: &str, mut events: SortedSet<String>) -> Result<WorldTrial, Error> {
        let saves = self.0.saves().ok_or_else(|| Error::NoSuchWorld(name.to_owned()))?;
        let world = Arc::new(saves.inspect(name)?);
        let change = self.0.restore_host_state(Some(&world))?;
        self.0.restore_host_state(None)?;
        let (mut trial, mut stores) = (WorldTrial::default(), Vec::new());
        trial.lines.extend(change.map(|change| format!("the host's state migrates {change}")));
        for pack in self.0.generation().in_order() {
            let id = pack.id();
            let opened = world.load(id).and_then(|store| {
                let (generation, now) = (self.0.generation(), world.record().clock);
                let migrated = self.0.fit_store(&generation, pack, &world, (&store, now), |other| world.load(other))?;
                if migrated.is_none() {
                    self.0.refuse_a_harmful_downgrade(pack, &store)?;
                }
                Ok(migrated.unwrap_or(Migrated { store, said: Vec::new(), change: None }))
            });
            let Ok(Migrated { store, change, .. }) = opened.map_err(|problem| trial.problems.push(*problem)) else {
                continue;
            };
            match change {
                Some(change) => trial.lines.push(format!("{id}: migrates {change}")),
                None if store.needs_file() => {
                    trial.lines.push(format!("{id}: state version {}, up to date", store.state_version()))
                }
                None => {}
            }
            trial.lines.extend(keys_that_no_script_names(&pack.source, &store).map(|keys| {
                format!(
                    "{id}: the save has {keys}, which no script names; if that is an old name, add a `migrate` step"
                )
            }));
            trial.try_tasks(self.0, id, &store);
            trial.try_events(self.0, id, &store);
            stores.push((id.clone(), store));
        }
        trial.problems.extend(self.0.warnings_of_missing_packs(&world.record()));
        trial.problems.append(&mut world.take_notes());
        events.extend(trial.scheduled.iter().map(|(_, event)| event).chain(&trial.awaited).cloned());
        let ids = SavedIds::new(self.0, &world, &events);
        trial.problems.extend(ids.in_hosts_state());
        trial.problems.extend(stores.iter().flat_map(|(pack, store)| ids.in_store(pack, store)));
        Ok(trial)
    }

    /// An error for each task that was lost since the open world began to open, and whose pack does not
    /// handle `task.lost`. Each is given once.
    pub fn take_unhandled_losses(self) -> Vec<Diagnostic> {
        self.tools().unhandled_losses.take()
    }
}

/// A key may be put together, so only its first word counts, and an id does not. One may still come from
/// data, which is why this is no problem.
fn keys_that_no_script_names(source: &PackSource, store: &Store) -> Option<String> {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty())
    }
    let written = HashSet::<&str>::from_iter(source.scripts.values().filter_map(|it| it.text().ok()).flat_map(words));
    store.name_keys(|key| !key.contains(':') && words(key).next().is_some_and(|word| !written.contains(word)))
}

/// The warning of a task's loss as an error, unless its pack is ready for that.
pub(super) fn unhandled_loss(runtime: &Runtime, pack: &PackId, warning: &Diagnostic) -> Option<Diagnostic> {
    let is_handled = !runtime.generation().packs.get(pack)?.registered.subscribers(TASK_LOST).is_empty();
    let help = "a `migrate_tasks` step can follow a new name or supply a variable; for any other edit, handle \
                `task.lost` to start the task afresh or to make amends";
    let mut error = warning.clone().with_severity(Severity::Error);
    error.help = Some(help.into());
    (!is_handled).then_some(error)
}

impl WorldTrial {
    fn try_tasks(&mut self, runtime: &Runtime, pack: &PackId, store: &Store) {
        let find_file = |name: &str| runtime.find_file(pack, name);
        let mut relocator = Relocator::new(runtime, &find_file);
        for (key, task) in store.tasks().iter() {
            let start = format!("{pack}: the task {:?}", shortened(key));
            match fate_of(task, &mut relocator) {
                Fate::GoesOn(paused, _) => {
                    self.lines.extend(paused.place().map(|place| format!("{start} goes on at {place}")));
                    self.note_wait(pack, key, task, paused.place());
                }
                Fate::WaitsForAPack => self.lines.push(format!("{start} waits for a pack that is absent")),
                Fate::Lost(why, place) => {
                    match unhandled_loss(runtime, pack, &warning_of_loss(pack, key, "would be lost", &why, place)) {
                        Some(error) => self.problems.push(error),
                        None => self.lines.push(format!("{start} would be lost, and go to `task.lost`: {why}")),
                    }
                }
            }
        }
    }

    fn note_wait(&mut self, pack: &PackId, key: &str, task: &Task, place: Option<Place>) {
        let events = Vec::from_iter(task.wait.awaited.events().iter().map(ToString::to_string));
        self.awaited.extend(events.clone());
        if !events.is_empty() {
            let (pack, key, gives_up) = (pack.to_string(), shortened(key).into(), task.wait.until.is_some());
            self.listening.push(ListeningTask { pack, key, events, gives_up, place });
        }
    }

    /// Warns of each scheduled event whose payload is not as the event is now declared.
    fn try_events(&mut self, runtime: &Runtime, pack: &PackId, store: &Store) {
        let mut reasons = SortedSet::new();
        for booking in store.scheduled().values() {
            let payload = runtime.declared().host_types.revive_what_fits(booking.payload.to_script());
            reasons.extend(runtime.fit_payload(&booking.event, payload).err());
            self.scheduled.insert((pack.to_string(), booking.event.clone()));
        }
        for why in reasons {
            let mut warning = Diagnostic::warning(format!("a scheduled event in the save no longer fits: {why}"));
            warning.help = Some("its handlers get it as it was saved; change it with a `migrate_events` step".into());
            self.problems.push(warning.in_pack(pack));
        }
    }
}
