//! Logs chosen events, with their handlers and with what those write to stores.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use rekindle_vm::{Callback, Value};

use crate::Notice;
use crate::runtime::Runtime;

const LONGEST_VALUE: usize = 200;

/// Says whether an event's name, or a store's key as `store/<pack>/<key>`, is wanted.
pub(crate) type Wanted = Box<dyn Fn(&str) -> bool + Send>;

#[derive(Default)]
pub(super) struct Tracing {
    wanted: RefCell<Option<Wanted>>,
    /// How many wanted events, and handlers of those, are under way.
    depth: Cell<usize>,
}

impl Runtime {
    pub fn set_trace(&self, wanted: Option<Wanted>) {
        self.extension.tracing.wanted.replace(wanted);
    }

    fn is_wanted(&self, name: &str) -> bool {
        self.extension.tracing.wanted.borrow().as_ref().is_some_and(|wanted| wanted(name))
    }

    fn trace(&self, text: String) {
        let indent = "  ".repeat(self.extension.tracing.depth.get().min(20));
        self.notify(Notice::line(log::Level::Info, format!("trace: {indent}{text}")));
    }

    /// Logs `text`, and indents all that `run` logs.
    fn trace_within<T>(&self, text: String, run: impl FnOnce() -> T) -> T {
        let depth = &self.extension.tracing.depth;
        self.trace(text);
        depth.set(depth.get() + 1);
        let result = run();
        depth.set(depth.get() - 1);
        result
    }

    /// `deliver` calls the event's handlers.
    #[inline]
    pub(in crate::runtime) fn trace_event<T>(&self, event: &str, payload: &Value, deliver: impl FnOnce() -> T) -> T {
        if !self.is_wanted(event) {
            return deliver();
        }
        let unheard = if self.is_heard(event) { "" } else { ", which nothing handles" };
        self.trace_within(format!("{event} {}{unheard}", payload.render(LONGEST_VALUE)), deliver)
    }

    /// Whether what runs now is the doing of an event that is being traced.
    #[inline]
    pub(in crate::runtime) fn is_tracing(&self) -> bool {
        self.extension.tracing.depth.get() > 0
    }

    /// Comes before a call of `callback` as a `what`, and [`trace_return`](Self::trace_return) after it.
    #[cold]
    pub(in crate::runtime) fn trace_call(&self, what: &str, callback: &Callback) {
        let place = callback.place().map(|place| format!(" at {place}")).unwrap_or_default();
        self.trace(format!("{what} of {}{place}", callback.owner.name));
        self.extension.tracing.depth.update(|depth| depth + 1);
    }

    #[cold]
    pub(in crate::runtime) fn trace_return(&self, result: Result<&Value, &str>, took: Duration) {
        let took = format!("{:.2} ms", took.as_secs_f64() * 1e3);
        self.trace(match result {
            Ok(Value::Unit) => format!("done in {took}"),
            Ok(value) => format!("gave {} in {took}", value.render(LONGEST_VALUE)),
            Err(message) => format!("failed after {took}: {message}"),
        });
        self.extension.tracing.depth.update(|depth| depth - 1);
    }

    /// Without a `value`, the key was removed.
    pub fn trace_write(&self, pack: &str, key: &str, value: Option<&Value>) {
        if self.extension.tracing.wanted.borrow().is_none() {
            return;
        }
        let name = format!("store/{pack}/{key}");
        if self.is_tracing() || self.is_wanted(&name) {
            let site = self.meter.running().and_then(|file| self.meter.trail(&file.pack).site().ok());
            let place = site.map(|site| format!(" ({})", site.place())).unwrap_or_default();
            let change = value.map_or("is removed".into(), |value| format!("= {}", value.render(LONGEST_VALUE)));
            self.trace(format!("{name} {change}{place}"));
        }
    }
}
