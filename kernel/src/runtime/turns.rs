//! Events whose handlers take turns: each sees what the one before it left, or the first answer ends it.

use rekindle_vm::{Map, Value};

use super::Runtime;
use crate::pack::PackId;

impl Runtime {
    /// Lets each handler change fields of the payload, and returns the last one with the packs that
    /// changed it. `admit` gives a changed payload as it should be, or refuses it, which is that handler's failure.
    pub fn adjust(
        &self,
        event: &str,
        payload: Map,
        admit: impl FnMut(Value) -> Result<Value, String>,
    ) -> (Value, Vec<PackId>) {
        let payload = Value::Map(payload);
        self.trace_event(event, &payload, || self.adjust_in_turn(event, payload.clone(), admit))
    }

    fn adjust_in_turn(
        &self,
        event: &str,
        mut payload: Value,
        mut admit: impl FnMut(Value) -> Result<Value, String>,
    ) -> (Value, Vec<PackId>) {
        let mut by = Vec::new();
        let waiting = self.waiting_for(event);
        for listener in self.listeners(event).iter() {
            let mut adjusted = None;
            let mut take = |result: Value| {
                let wrong =
                    || format!("`adjust` takes a map of the fields to change, or (), not {}", result.type_name());
                let (changes, mut fields) =
                    (result.as_map().ok_or_else(wrong)?, payload.as_map().cloned().unwrap_or_default());
                changes.iter().for_each(|(key, value)| fields.insert(key, value.clone()));
                adjusted = Some(admit(fields.into())?);
                Ok(())
            };
            self.call_listeners(std::slice::from_ref(listener), &payload, Some(&mut take), |_, _| false);
            if self.meter.check().is_err() {
                return (payload, by);
            }
            if let Some(adjusted) = adjusted {
                payload = adjusted;
                by.push(listener.subscription.owner.name.clone());
            }
        }
        self.tell_the_rest_of_a_question(waiting, event, &payload);
        (payload, by)
    }

    /// Calls handlers until one gives an answer other than `()` that `read` takes, and returns it with its pack.
    pub fn ask_first<T>(
        &self,
        event: &str,
        payload: &Value,
        read: impl Fn(Value) -> Result<T, String>,
    ) -> Option<(T, PackId)> {
        self.trace_event(event, payload, || self.ask_in_turn(event, payload, read))
    }

    fn ask_in_turn<T>(
        &self,
        event: &str,
        payload: &Value,
        read: impl Fn(Value) -> Result<T, String>,
    ) -> Option<(T, PackId)> {
        let waiting = self.waiting_for(event);
        for listener in self.listeners(event).iter() {
            let mut answer = None;
            let mut take = |result| read(result).map(|read| answer = Some(read));
            self.call_listeners(std::slice::from_ref(listener), payload, Some(&mut take), |_, _| false);
            if answer.is_some() || self.meter.check().is_err() {
                return answer.map(|answer| (answer, listener.subscription.owner.name.clone()));
            }
        }
        self.tell_the_rest_of_a_question(waiting, event, payload);
        None
    }

    /// `payload` as the pack that has declared `event` wants it. Any will do for another event.
    #[inline]
    pub fn fit_payload(&self, event: &str, payload: Value) -> Result<Value, String> {
        let Some(declared) = self.generation.borrow().event(event).cloned() else { return Ok(payload) };
        declared.fit(&payload, self).map_err(|why| format!("the payload of `{event}`: {why}"))
    }
}
