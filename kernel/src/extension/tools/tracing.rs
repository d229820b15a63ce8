//! Logs chosen events and tasks, with what their code writes, schedules and starts.

use std::cell::RefCell;
use std::time::Duration;

use rekindle_vm::Value;

use crate::Notice;
use crate::runtime::{Runtime, Traced, full_key};
use crate::store::Ticket;

const LONGEST_VALUE: usize = 200;

/// Says whether something is wanted: an event by its name, a store's key as `store/<pack>/<key>`, and a
/// task as `task/<pack>/<key>` or `<pack>:<key>`.
pub(crate) type Wanted = Box<dyn Fn(&str) -> bool + Send>;

#[derive(Default)]
pub(crate) struct Tracing {
    wanted: RefCell<Option<Wanted>>,
    /// What is under way, each with whether it was logged.
    open: RefCell<Vec<(Open, bool)>>,
}

enum Open {
    Event(String),
    Handler,
    Task(Ticket),
}

impl Tracing {
    pub fn set(&self, runtime: &Runtime, wanted: Option<Wanted>) {
        runtime.attached.is_tracing.set(wanted.is_some());
        self.wanted.replace(wanted);
    }

    fn wants(&self, name: &str) -> bool {
        self.wanted.borrow().as_ref().is_some_and(|wanted| wanted(name))
    }

    fn wants_task(&self, pack: &str, key: &str) -> bool {
        self.wants(&format!("{pack}:{key}")) || self.wants(&format!("task/{pack}/{key}"))
    }

    pub fn follow(&self, runtime: &Runtime, traced: Traced) {
        let depth = self.open.borrow().iter().filter(|(_, was_logged)| *was_logged).count();
        let log = |text: String| {
            let clock = runtime.state.borrow().clock();
            let now = if runtime.has_world() { clock.world_now } else { clock.now };
            let line = match depth {
                0 => format!("trace: {text}, at {}", seconds(now)),
                _ => format!("trace: {}{text}", "  ".repeat(depth.min(20))),
            };
            runtime.notify(Notice::line(log::Level::Info, line));
        };
        let begin = |open: Open, text: Option<String>| {
            self.open.borrow_mut().push((open, text.is_some()));
            text.into_iter().for_each(log);
        };
        let log_with_place = |is_wanted: bool, text: &dyn Fn() -> String| {
            if depth > 0 || is_wanted {
                let site = runtime.meter.running().and_then(|file| runtime.meter.trail(&file.pack).site().ok());
                log(site.map_or_else(text, |site| format!("{} ({})", text(), site.place())));
            }
        };
        match traced {
            Traced::Event(event, payload) => {
                let unheard = || if runtime.is_heard(event) { "" } else { ", which nothing handles" };
                let text = self.wants(event).then(|| format!("{event} {}{}", payload.render(LONGEST_VALUE), unheard()));
                begin(Open::Event(event.to_owned()), text);
            }
            Traced::EventDelivered => drop(self.open.borrow_mut().pop()),
            Traced::Call(what, callback) => {
                let place = || callback.place().map(|place| format!(" at {place}")).unwrap_or_default();
                begin(Open::Handler, (depth > 0).then(|| format!("{what} of {}{}", callback.owner.name, place())));
            }
            Traced::Task { ticket, is_new } => {
                let step = match (is_new, self.open.borrow().last()) {
                    (true, _) => "starts".into(),
                    (false, Some((Open::Event(event), _))) => format!("wakes on {event}"),
                    (false, _) => "wakes, as its time is up".into(),
                };
                let is_wanted = depth > 0 || self.wants_task(&ticket.pack, &ticket.key);
                begin(Open::Task(ticket.clone()), is_wanted.then(|| format!("task {} {step}", full_key(ticket))));
            }
            Traced::Returned(result, took) => {
                let Some((open, true)) = self.open.borrow_mut().pop() else { return };
                let took = format!("{:.2} ms", took.as_secs_f64() * 1e3);
                log(match (result, open) {
                    (Err(message), _) => format!("failed after {took}: {message}"),
                    (Ok(_), Open::Task(ticket)) => format!("{}, after {took}", state_of(runtime, &ticket)),
                    (Ok(Value::Unit), _) => format!("done in {took}"),
                    (Ok(value), _) => format!("gave {} in {took}", value.render(LONGEST_VALUE)),
                });
            }
            Traced::HostReturned => {}
            Traced::Write(pack, key, value) => {
                let name = format!("store/{pack}/{key}");
                log_with_place(self.wants(&name), &|| match value {
                    Some(value) => format!("{name} = {}", value.render(LONGEST_VALUE)),
                    None => format!("{name} is removed"),
                });
            }
            Traced::TaskCancelled(pack, key) => {
                log_with_place(self.wants_task(pack, key), &|| format!("task {pack}:{key} is cancelled"));
            }
            Traced::Scheduled(booking, wait) => log_with_place(self.wants(&booking.event), &|| {
                let payload = booking.payload.as_script().render(LONGEST_VALUE);
                let key = booking.key.as_ref().map(|key| format!(", as {key:?}")).unwrap_or_default();
                format!("schedule {} {payload} in {}{key}", booking.event, seconds(wait))
            }),
            Traced::Unscheduled(event) => log_with_place(self.wants(event), &|| format!("unschedule {event}")),
            Traced::Due(event) => log_with_place(self.wants(event), &|| format!("the scheduled {event} is due")),
        }
    }
}

/// Of a task that has just run.
fn state_of(runtime: &Runtime, ticket: &Ticket) -> String {
    let state = runtime.state.borrow();
    let task = state.store(&ticket.pack).and_then(|store| store.tasks().get(&ticket.key));
    let Some((wait, paused)) = task.and_then(|task| Some((&task.wait, task.paused.as_ref()?))) else {
        return "ends".into();
    };
    let time = wait.until.map(|until| seconds(until.saturating_sub(state.clock().world_now)));
    let awaited = Vec::from_iter(wait.awaited.events().iter().map(ToString::to_string).chain(time)).join(" or ");
    format!("waits for {awaited}{}", paused.place().map(|place| format!(" at {place}")).unwrap_or_default())
}

fn seconds(time: Duration) -> String {
    format!("{:.2} s", time.as_secs_f64())
}
