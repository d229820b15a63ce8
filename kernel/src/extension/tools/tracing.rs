//! Logs chosen events, with their handlers and with what those write to stores.

use std::cell::RefCell;

use rekindle_vm::Value;

use crate::Notice;
use crate::runtime::{Runtime, Traced};

const LONGEST_VALUE: usize = 200;

/// Says whether an event's name, or a store's key as `store/<pack>/<key>`, is wanted.
pub(crate) type Wanted = Box<dyn Fn(&str) -> bool + Send>;

#[derive(Default)]
pub(crate) struct Tracing {
    wanted: RefCell<Option<Wanted>>,
    /// For each event and call that is under way: whether it was logged.
    open: RefCell<Vec<bool>>,
}

impl Tracing {
    pub fn set(&self, runtime: &Runtime, wanted: Option<Wanted>) {
        runtime.attached.is_tracing.set(wanted.is_some());
        self.wanted.replace(wanted);
    }

    pub fn follow(&self, runtime: &Runtime, traced: Traced) {
        let depth = self.open.borrow().iter().filter(|was_logged| **was_logged).count();
        let is_wanted = |name: &str| self.wanted.borrow().as_ref().is_some_and(|wanted| wanted(name));
        let log = |text: String| {
            runtime.notify(Notice::line(log::Level::Info, format!("trace: {}{text}", "  ".repeat(depth.min(20)))));
        };
        let begin = |text: Option<String>| {
            self.open.borrow_mut().push(text.is_some());
            text.into_iter().for_each(log);
        };
        match traced {
            Traced::Event(event, payload) => begin(is_wanted(event).then(|| {
                let unheard = if runtime.is_heard(event) { "" } else { ", which nothing handles" };
                format!("{event} {}{unheard}", payload.render(LONGEST_VALUE))
            })),
            Traced::EventDelivered => drop(self.open.borrow_mut().pop()),
            Traced::Call(what, callback) => begin((depth > 0).then(|| {
                let place = callback.place().map(|place| format!(" at {place}")).unwrap_or_default();
                format!("{what} of {}{place}", callback.owner.name)
            })),
            Traced::Returned(result, took) if self.open.borrow_mut().pop() == Some(true) => {
                let took = format!("{:.2} ms", took.as_secs_f64() * 1e3);
                log(match result {
                    Ok(Value::Unit) => format!("done in {took}"),
                    Ok(value) => format!("gave {} in {took}", value.render(LONGEST_VALUE)),
                    Err(message) => format!("failed after {took}: {message}"),
                });
            }
            Traced::Returned(..) => {}
            Traced::Write(pack, key, value) => {
                let (name, meter) = (format!("store/{pack}/{key}"), &runtime.meter);
                if depth > 0 || is_wanted(&name) {
                    let site = meter.running().and_then(|file| meter.trail(&file.pack).site().ok());
                    let place = site.map(|site| format!(" ({})", site.place())).unwrap_or_default();
                    let change = value.map_or("is removed".into(), |it| format!("= {}", it.render(LONGEST_VALUE)));
                    log(format!("{name} {change}{place}"));
                }
            }
        }
    }
}
