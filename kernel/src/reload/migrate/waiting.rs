//! A store's tasks and scheduled events as the maps that `migrate_tasks` and `migrate_events` turn into others.

use std::sync::Arc;
use std::time::Duration;

use rekindle_vm::diagnostic::{unknown, with_help};
use rekindle_vm::{Map, Outcome, Paused, Revision, Value};

use crate::declared::Declared;
use crate::event::{duration, is_pack_event};
use crate::store::{self, Awaited, Booking, Slot, Store, Task, Wait};

/// One closure of a migration, while it runs.
pub(super) struct Step<'a> {
    pub declared: &'a Declared,
    pub store_size: usize,
    /// On the world's clock.
    pub now: Duration,
    /// Calls the step's closure, for what the text names.
    pub call: &'a dyn Fn(String, &Value) -> Outcome,
}

/// What a step has returned. A field that it has left out stays as it was.
struct Fields {
    old: Map,
    new: Map,
}

impl Step<'_> {
    pub fn migrate_tasks(&self, store: &Store) -> Outcome<Store> {
        let mut migrated = store.clone();
        store.tasks().keys("").for_each(|key| migrated.swap_task(key, &mut None));
        for (key, task) in store.tasks().iter() {
            let Some(fields) = self.ask(format!("the task {key:?}"), self.show_task(key, task))? else { continue };
            let (key, task) = (Arc::from(fields.text("key")?), self.read_task(task, &fields)?);
            if migrated.tasks().get(&key).is_some() {
                return Err(format!("another task has got the key {key:?} too").into());
            }
            migrated.swap_task(&key, &mut Some(task));
            self.check_size(store, &migrated)?;
        }
        Ok(migrated)
    }

    pub fn migrate_events(&self, store: &Store) -> Outcome<Store> {
        let (mut migrated, mut postponed) = (store.clone(), Vec::new());
        store.scheduled().keys().for_each(|slot| migrated.swap_booking(*slot, &mut None));
        let mut book = |slot: Option<Slot>, at, booking: Booking| -> Outcome<()> {
            if let Some(key) = booking.key.as_ref().filter(|key| migrated.slot_of(key).is_some()) {
                return Err(format!("two scheduled events have got the key {key:?}").into());
            }
            let slot = slot.unwrap_or_else(|| Slot::after(migrated.scheduled(), at));
            migrated.swap_booking(slot, &mut Some(booking.into()));
            self.check_size(store, &migrated)
        };
        for (slot, booking) in store.scheduled() {
            let what = format!("the scheduled event `{}`", booking.event);
            let Some(fields) = self.ask(what, self.show_event(slot.at, booking))? else { continue };
            match (self.read_time(Some(slot.at), &fields)?, self.read_event(&fields)?) {
                (Some(at), booking) if at == slot.at => book(Some(*slot), at, booking)?,
                (Some(at), booking) => postponed.push((at, booking)),
                (None, _) => return Err("`seconds` must be a number, not ()".into()),
            }
        }
        // These come after those that were due at their new time already.
        postponed.into_iter().try_for_each(|(at, booking)| book(None, at, booking))?;
        Ok(migrated)
    }

    /// `None` if the step ends it.
    fn ask(&self, what: String, old: Map) -> Outcome<Option<Fields>> {
        match (self.call)(what, &self.declared.host_types.revive_what_fits(old.clone().into()))? {
            Value::Unit => Ok(None),
            Value::Map(new) => match new.names().find(|name| !old.contains(name)) {
                Some(name) => Err(unknown("field", name, old.names()).into()),
                None => Ok(Some(Fields { old, new: new.clone() })),
            },
            other => {
                let help = "end the closure with the map that it was given, or with `()` to drop that";
                Err(with_help(format!("it returned {}, not a map", other.type_name()), help).into())
            }
        }
    }

    fn check_size(&self, old: &Store, new: &Store) -> Outcome<()> {
        let limit = self.store_size;
        match new.bytes() > limit.max(old.bytes()) {
            true => Err(format!("the store would be over {}", rekindle_vm::size(limit)).into()),
            false => Ok(()),
        }
    }

    fn show_task(&self, key: &str, task: &Task) -> Map {
        let Revision { file, functions, variables, pending } =
            task.paused.as_deref().map(Paused::to_revision).unwrap_or_default();
        Map::from([
            ("key", key.into()),
            ("function", task.function.clone().into()),
            ("variables", variables.into()),
            ("event", task.wait.awaited.to_script()),
            ("seconds", task.wait.seconds_left(self.now)),
            ("file", file.into()),
            ("calls", Value::Array(functions.into_iter().skip(1).map(Value::from).collect())),
            ("pending", pending.into()),
        ])
    }

    fn read_task(&self, old: &Task, fields: &Fields) -> Result<Task, String> {
        let function = fields.text("function")?;
        let awaited = match &old.wait.awaited {
            Awaited::Nothing if fields.get("event").is_unit() => Awaited::Nothing,
            Awaited::Nothing => return Err("`event` must stay (), since this task waits for none".into()),
            Awaited::One(_) => Awaited::One(fields.text("event")?.into()),
            Awaited::Any(_) => Awaited::Any(fields.texts("event")?.into_iter().map(Into::into).collect()),
        };
        let mut new_events = awaited.events().iter().filter(|event| !old.wait.awaited.events().contains(event));
        new_events.try_for_each(|event| self.declared.check_event(event))?;
        let wait = Wait { until: self.read_time(old.wait.until, fields)?, awaited };
        let revise = |paused: &Paused| {
            if wait.until.is_none() && wait.awaited.events().is_empty() {
                return Err("it would wait for neither an event nor a time".into());
            }
            let variables = fields.get("variables").as_map().ok_or_else(|| fields.misfit("variables", "a map"))?;
            let pending = fields.get("pending").as_array().ok_or_else(|| fields.misfit("pending", "an array"))?;
            let keep = |name: &str, value| self.savable(name, value).map(store::Value::into_script);
            let variables = variables.iter().map(|(name, it)| Ok((name.clone(), keep(name.text(), it)?)));
            paused.revised(Revision {
                file: fields.text("file")?.into(),
                functions: [function].into_iter().chain(fields.texts("calls")?).map(Into::into).collect(),
                variables: variables.collect::<Result<_, String>>()?,
                pending: pending.iter().map(|value| keep("pending", value)).collect::<Result<_, _>>()?,
            })
        };
        let paused = old.paused.as_deref().map(revise).transpose()?.map(Arc::new);
        Ok(Task { function: function.into(), wait, paused, is_ready: false, ..old.clone() })
    }

    fn show_event(&self, at: Duration, booking: &Booking) -> Map {
        Map::from([
            ("key", booking.key.clone().map_or(Value::Unit, Value::from)),
            ("event", booking.event.as_str().into()),
            ("payload", booking.payload.to_script()),
            ("seconds", at.saturating_sub(self.now).as_secs_f64().into()),
        ])
    }

    fn read_event(&self, fields: &Fields) -> Result<Booking, String> {
        let event = fields.text("event")?;
        if fields.has_changed("event") && !is_pack_event(event) {
            return Err(with_help(format!("a pack cannot schedule `{event}`"), "its events are named `pack:name`"));
        }
        let key = if fields.get("key").is_unit() { None } else { Some(fields.text("key")?.into()) };
        Ok(Booking { key, event: event.into(), payload: self.savable("payload", fields.get("payload"))? })
    }

    /// A time that the step has left alone stays exact, and one that is overdue keeps its turn.
    fn read_time(&self, old: Option<Duration>, fields: &Fields) -> Result<Option<Duration>, String> {
        match fields.get("seconds") {
            _ if !fields.has_changed("seconds") => Ok(old),
            Value::Unit => Ok(None),
            seconds => Ok(Some(self.now.saturating_add(duration(seconds)?))),
        }
    }

    fn savable(&self, name: &str, value: &Value) -> Result<store::Value, String> {
        let limit = self.store_size;
        if value.size() > limit {
            return Err(format!("`{name}` is larger than a pack's store may be: {}", rekindle_vm::size(limit)));
        }
        store::Value::of(value, &self.declared.host_types).map_err(|flaw| format!("`{name}{}` {}", flaw.path, flaw.why))
    }
}

impl Fields {
    fn get(&self, name: &str) -> &Value {
        const UNIT: &Value = &Value::Unit;
        self.new.get(name).or(self.old.get(name)).unwrap_or(UNIT)
    }

    fn has_changed(&self, name: &str) -> bool {
        self.old.get(name).is_none_or(|old| !old.is_same_data(self.get(name)))
    }

    fn text(&self, name: &str) -> Result<&str, String> {
        self.get(name).as_text().map(|text| text.as_str()).ok_or_else(|| self.misfit(name, "a string"))
    }

    fn texts(&self, name: &str) -> Result<Vec<&str>, String> {
        let items = self.get(name).as_array();
        let texts = items.and_then(|items| items.iter().map(|item| Some(item.as_text()?.as_str())).collect());
        texts.ok_or_else(|| self.misfit(name, "an array of strings"))
    }

    fn misfit(&self, name: &str, wanted: &str) -> String {
        format!("`{name}` must be {wanted}, not {}", self.get(name).render(60))
    }
}
