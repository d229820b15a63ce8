//! Brings a copy of a store up to its pack's state version.

mod waiting;

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use rekindle_vm::diagnostic::{Diagnostic, Place, with_help};
use rekindle_vm::{Callback, Outcome, Value};

use self::waiting::Step;
use super::{BuildContext, Generation, Load, Pack};
use crate::Notice;
use crate::store::Store;

/// The closures of the step to one state version, in the order in which they run.
#[derive(Default)]
pub(crate) struct Migration {
    pub data: Option<Callback>,
    pub events: Option<Callback>,
    pub tasks: Option<Callback>,
}

impl Migration {
    fn place(&self) -> Option<Place> {
        [&self.data, &self.events, &self.tasks].into_iter().flatten().next()?.place()
    }
}

/// A store that holds nothing has nothing to convert, whatever version it was opened at.
pub(crate) fn needs_migration(pack: &Pack, store: &Store) -> bool {
    store.needs_file() && store.state_version() != pack.state_version()
}

/// A store that is ready for its pack.
pub(crate) struct Migrated {
    pub store: Store,
    /// What the steps printed.
    pub said: Vec<Notice>,
    /// What they did, in words, if any ran.
    pub change: Option<String>,
}

/// `now` is the time on the world's clock.
pub(crate) fn migrate(
    context: &Arc<BuildContext>,
    generation: &Generation,
    pack: &Arc<Pack>,
    store: &Store,
    now: Duration,
) -> Result<Migrated, Box<Diagnostic>> {
    let (id, from, to) = (pack.id(), store.state_version(), pack.state_version());
    let refuse = |message: String, place: Option<Place>| {
        let place = place.unwrap_or_else(|| Place::start_of(format!("{}/main.rhai", pack.source.folder)));
        Box::new(Diagnostic::error(message).in_pack(id).at(place))
    };
    if from > to {
        let message = format!(
            "the save of `{id}` is newer than the pack: {id} {} wrote state version {from}, and this one knows {to}",
            store.heading.saved.pack_version
        );
        return Err(refuse(with_help(message, "the save is untouched; install the newer pack again"), None));
    }
    if let Some(missing) = (from + 1..=to).find(|version| !pack.migrations.contains_key(version)) {
        let message = format!(
            "a gap in the migrations of `{id}`: the save has state version {from}, and step {missing} is missing"
        );
        let next = pack.migrations.range(missing..).next().and_then(|(_, step)| step.place());
        return Err(refuse(with_help(message, format!("add `migrate({missing}, |data| …)`")), next));
    }
    let load = Load::for_migration(context, generation, pack);
    let (declared, mut migrated) = (&*context.declared, store.clone());
    // A store from a host with a higher limit has to get through its steps too.
    let store_size = load.budgets().store_size.max(store.bytes() + store.bytes() / 8);
    for (version, step) in pack.migrations.range(from + 1..) {
        // The task or event that the closure was last given.
        let subject = RefCell::new(String::new());
        let mut run = |closure: &Option<Callback>, part: &dyn Fn(&Step, &Store) -> Outcome<Store>| {
            let Some(closure) = closure else { return Ok(()) };
            let call = |what: String, value: &Value| {
                subject.replace(if what.is_empty() { what } else { format!(" for {what}") });
                closure.call(&load, value)
            };
            migrated = load.call(|| part(&Step { declared, store_size, now, call: &call }, &migrated)).map_err(
                |mut problem| {
                    let (subject, why) = (subject.take(), &problem.message);
                    problem.message =
                        format!("migration {version} of `{id}` failed{subject}, and the save is untouched: {why}");
                    problem.place = problem.place.or_else(|| closure.place().map(Box::new));
                    Box::new(problem.in_pack(id))
                },
            )?;
            Ok::<_, Box<Diagnostic>>(())
        };
        run(&step.data, &migrate_data)?;
        run(&step.events, &|step, store| step.migrate_events(store))?;
        run(&step.tasks, &|step, store| step.migrate_tasks(store))?;
    }
    migrated.heading.saved.state_version = to;
    Ok(Migrated { change: Some(store.describe_change(&migrated)), store: migrated, said: load.said.take() })
}

fn migrate_data(Step { declared, store_size, call, .. }: &Step, store: &Store) -> Outcome<Store> {
    let result = call(String::new(), &declared.host_types.revive_what_fits(store.to_map().into()))?;
    let wrong = |found| with_help(format!("it returned {found}, not a map"), "end the closure with the map: `…; data`");
    let map = result.as_map().ok_or_else(|| wrong(result.type_name()))?;
    Ok(store.clone().with_data(map, *store_size, &declared.host_types)?)
}
