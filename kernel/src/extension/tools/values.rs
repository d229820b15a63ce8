//! Live values: those that the host and packs expose, and the keys of the stores.

use std::sync::Arc;

use rekindle_vm::diagnostic::unknown;
use rekindle_vm::{Callback, Value};
use serde::Serialize;

use super::settings::set_unsaved_setting;
use crate::Error;
use crate::convert::vector_from;
use crate::event::{Exposed, Handler, Registration};
use crate::input::Input;
use crate::pack::PackId;
use crate::runtime::{Duty, HostValue, Runtime, switched_off, with_host};
use crate::state::{Span, StoreMut};

/// A store may have millions of keys. Those beyond these can still be read by name.
const KEYS_LISTED: usize = 200;

/// A value that can be read by name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ValueInfo {
    /// As the host or a pack exposed it, `settings/<pack>/<name>` or `store/<pack>/<key>`.
    pub name: String,
    /// Whether it can be set.
    pub writable: bool,
}

enum Found<'a> {
    Host(&'a HostValue),
    Pack(Arc<Exposed>),
    /// By its full name.
    Setting(String),
    Store(PackId, &'a str),
}

pub(crate) struct Values<'a>(&'a Runtime);

impl<'a> Values<'a> {
    pub fn of(runtime: &'a Runtime) -> Self {
        Self(runtime)
    }

    fn exposed(&self) -> impl DoubleEndedIterator<Item = Arc<Exposed>> {
        self.0.controls().into_iter().filter_map(|it| if let Registration::Exposed(it) = it { Some(it) } else { None })
    }

    pub fn list(&self) -> Vec<ValueInfo> {
        let of_the_host = self.0.host.values.iter().map(|(name, it)| (name.clone(), it.set.is_some()));
        let mut all: Vec<_> =
            of_the_host.chain(self.exposed().map(|it| (it.name.clone(), it.setter.is_some()))).collect();
        for name in self.0.generation().in_order().flat_map(|pack| pack.settings.keys()) {
            all.push((format!("settings/{}", name.replacen(':', "/", 1)), true));
        }
        for pack in self.0.generation().in_order().map(|pack| pack.id()) {
            let list = |store: StoreMut| {
                all.extend(store.data().keys("").take(KEYS_LISTED).map(|key| (format!("store/{pack}/{key}"), true)));
            };
            let _ = self.0.with_store(pack, "store", list);
        }
        all.into_iter().map(|(name, writable)| ValueInfo { name, writable }).collect()
    }

    fn find(&self, name: &'a str) -> Result<Found<'a>, Error> {
        if let Some((pack, key)) = name.strip_prefix("store/").and_then(|rest| rest.split_once('/')) {
            let generation = self.0.generation();
            let known = || Error::Unknown(generation.no_pack(pack));
            return Ok(Found::Store(generation.packs.get(pack).ok_or_else(known)?.id().clone(), key));
        }
        let of_a_pack = || self.exposed().rfind(|it| it.name == name).map(Found::Pack);
        let setting = || {
            let full_name = name.strip_prefix("settings/")?.replacen('/', ":", 1);
            self.0.generation().setting(&full_name).is_some().then_some(Found::Setting(full_name))
        };
        let known = || Error::Unknown(unknown("value", name, self.list().iter().map(|it| it.name.as_str())));
        self.0.host.values.get(name).map(Found::Host).or_else(of_a_pack).or_else(setting).ok_or_else(known)
    }

    /// Whether `name` can be set. A store's key need not exist yet.
    pub fn is_writable(&self, name: &str) -> Result<bool, Error> {
        Ok(match self.find(name)? {
            Found::Host(exposed) => exposed.set.is_some(),
            Found::Pack(exposed) => exposed.setter.is_some(),
            Found::Setting(_) | Found::Store(..) => true,
        })
    }

    pub fn get(&self, name: &str) -> Result<Value, Error> {
        match self.find(name)? {
            Found::Host(exposed) => host_result(name, with_host(|host| (exposed.get)(host, self.0, &()))),
            Found::Pack(exposed) => self.call_getter(&exposed.getter),
            Found::Setting(name) => self.0.setting(&name).map_err(Error::Unknown),
            Found::Store(pack, key) => {
                self.0.world().ok_or(Error::NoWorld)?;
                let value = self.0.with_store(&pack, name, |store| {
                    store.data().get(key).map(|it| it.to_script()).unwrap_or_default()
                });
                let value = value.map(|stored| self.0.declared().host_types.revive_what_fits(stored));
                value.map_err(|error| Error::Value(error.message()))
            }
        }
    }

    /// `value` as `name` would take it. A script's value keeps its type, except that `10` and `10.0`
    /// stand for each other.
    pub fn fit(&self, name: &str, value: Value) -> Result<Value, Error> {
        if !self.is_writable(name)? {
            return Err(read_only(name));
        }
        match self.find(name)? {
            Found::Host(exposed) => {
                let value = as_number_like(&self.get(name).unwrap_or_default(), value);
                host_result(name, with_host(|_| (exposed.check)(&value)))?;
                Ok(value)
            }
            Found::Setting(name) => self.0.fit_setting(&name, &value).map(|(value, _)| value),
            Found::Pack(_) | Found::Store(..) => {
                let old = self.get(name)?;
                let value = as_number_like(&old, value);
                if old.is_unit() || old.type_name() == value.type_name() {
                    return Ok(value);
                }
                let found = format!("{} ({})", value.render(60), value.type_name());
                Err(Error::Value(format!("`{name}` has the type {}, and cannot be set to {found}", old.type_name())))
            }
        }
    }

    pub fn set(&self, name: &str, value: Value) -> Result<(), Error> {
        let found = self.find(name)?;
        let is_a_tools = matches!(&found, Found::Pack(exposed) if !self.0.is_a_packs(&exposed.owner));
        // A setting is told as a choice, and a value that is refused is no input.
        let is_told =
            self.0.is_an_input() && !matches!(found, Found::Setting(_)) && self.fit(name, value.clone()).is_ok();
        let text = is_told.then(|| self.0.write_value(&value)).flatten();
        let input = || Some(Input::Set { name: name.to_owned(), value: text?, is_a_tools });
        self.0.as_input(input, || self.set_found(name, found, value))
    }

    fn set_found(&self, name: &str, found: Found, value: Value) -> Result<(), Error> {
        match found {
            Found::Host(exposed) => {
                let set = exposed.set.as_ref().ok_or_else(|| read_only(name))?;
                let value = self.fit(name, value)?;
                host_result(name, with_host(|host| set(host, self.0, &value)))
            }
            Found::Pack(exposed) => {
                let setter = exposed.setter.as_ref().ok_or_else(|| read_only(name))?;
                self.call_setter(setter, self.fit(name, value)?)
            }
            Found::Setting(name) => set_unsaved_setting(self.0, &name, &value),
            Found::Store(pack, key) => {
                let (value, limit) = (self.fit(name, value)?, self.0.budgets_of(&pack).store_room());
                let set = self.0.permit_write(name).and_then(|()| {
                    self.0.with_store(&pack, name, |mut store| {
                        store.set(key, &value, limit, &self.0.declared().host_types)
                    })
                });
                set.map_err(|error| error.message()).and_then(|set| set).map_err(Error::Value)
            }
        }
    }

    fn call_getter(&self, getter: &Handler) -> Result<Value, Error> {
        if let Some(reason) = self.0.state.borrow().off_reason(getter, Span::Code) {
            return Err(Error::Value(switched_off(&getter.callback, reason).message));
        }
        let result = self.0.call_handler(getter, Duty::Polled, &Value::Unit, |result| Ok(result.clone()));
        result.map_err(Error::Script)
    }

    fn call_setter(&self, setter: &Callback, value: Value) -> Result<(), Error> {
        let result = self.0.run_unowned(self.0.budgets().call_time, || setter.call(self.0, &value));
        result.map(drop).map_err(|failed| Error::Script(failed.problem))
    }
}

/// `value` as the sort of number or vector that `old` is, if it is exactly such a one.
fn as_number_like(old: &Value, value: Value) -> Value {
    /// From here on, a float may have been rounded from the number that was written.
    const INEXACT: f64 = (1_u64 << 53) as f64;
    match (old, &value) {
        (Value::Float(_), Value::Int(whole)) => (*whole as f64).into(),
        (Value::Int(_), Value::Float(number)) if number.get().fract() == 0.0 && number.get().abs() < INEXACT => {
            Value::Int(number.get() as i64)
        }
        _ if let Some(old) = old.as_vector() => vector_from(&value, old.parts().len()).map_or(value, Value::from),
        _ => value,
    }
}

fn read_only(name: &str) -> Error {
    Error::Value(format!("`{name}` is read-only"))
}

fn host_result<T>(name: &str, result: Result<Result<T, String>, String>) -> Result<T, Error> {
    result.and_then(|result| result).map_err(|why| Error::Value(format!("`{name}`: {why}")))
}
