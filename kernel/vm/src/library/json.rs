//! `to_json`, which writes what Rhai's would, straight from the value.

use std::io;

use serde::ser::{Error, Serialize, Serializer};

use super::NativeCall;
use crate::meter::HEADER_BYTES;
use crate::{Meter, Outcome, Value};

struct Part<'a>(&'a Meter, &'a Value);

/// Pays for the text as it grows. An escape makes six bytes of one.
struct Paying<'a>(&'a Meter, Vec<u8>);

pub fn to_json(call: &mut NativeCall) -> Outcome {
    let (meter, mut json) = (call.meter(), Paying(call.meter(), Vec::with_capacity(128)));
    let written = serde_json::to_writer(&mut json, &Part(meter, call.get(0)));
    meter.check()?;
    written.map_err(|error| error.to_string())?;
    meter.afford(HEADER_BYTES + json.1.len(), 0)?;
    Ok(str::from_utf8(&json.1).map_err(|error| error.to_string())?.into())
}

impl Serialize for Part<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(meter, value) = *self;
        match value {
            // A closure has no JSON, so its name stands for it.
            Value::Closure(closure) => serializer.serialize_str(&closure.name()),
            Value::Array(items) => serializer.collect_seq(items.iter().map(|item| Part(meter, item))),
            Value::Map(map) => {
                meter.sort(map.keys()).map_err(|stop| S::Error::custom(stop.message()))?;
                serializer.collect_map(map.iter().map(|(key, item)| (key.text().as_str(), Part(meter, item))))
            }
            Value::Vec2(_) | Value::Vec3(_) => Part(meter, &value.without_vectors()).serialize(serializer),
            Value::Foreign(foreign) => foreign.get().serialize(serializer),
            other => other.to_dynamic().serialize(serializer),
        }
    }
}

impl io::Write for Paying<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Self(meter, json) = self;
        let paid = meter.afford(0, json.len() + bytes.len()).and_then(|()| meter.work(1));
        paid.map_err(|stop| io::Error::other(stop.message()))?;
        json.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
