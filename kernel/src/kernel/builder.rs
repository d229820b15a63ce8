//! What a host says before its packs load.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::start::Setup;
use crate::content::{Kind, Name, Payload, fields_of, written_shape};
use crate::convert::{Spare, from_script, short_name, to_script};
use crate::declared::{Declared, EventEntry};
use crate::event::{self, key_name};
use crate::host::{Native, typed};
use crate::pack::is_name;
use crate::runtime::{Condition, HostAction, HostCallback, HostValue};
use crate::source::Hint;
use crate::{Error, Function, HostFunction, Kernel, Notice, Opaque, Packs, Property, PureFunction, Return};

type MakeKind = Box<dyn FnOnce(&dyn Fn(&str) -> Name) -> Kind + Send>;
type MakePayload = fn(&dyn Fn(&str) -> Name) -> Payload;

/// Declares what a host offers to its packs. [`Kernel::builder`] makes one.
///
/// A wrong declaration is reported by [`build`](Self::build).
#[must_use]
pub struct Builder<H> {
    pub(super) declared: Declared,
    pub(crate) setup: Setup,
    /// Each with the name of its Rust type, which references go by.
    kinds: Vec<(Name, &'static str, MakeKind)>,
    /// Each with the name of its kind's Rust type, and that of its handler.
    payloads: Vec<(&'static str, String, MakePayload)>,
    /// The names of the kinds that hold components.
    pub(super) entity_kinds: Vec<Name>,
    mistake: Option<String>,
    host: PhantomData<fn(&mut H)>,
}

/// The project and its packs.
impl<H: 'static> Builder<H> {
    pub(crate) fn new(root: Option<PathBuf>) -> Self {
        let setup = Setup { root, ..Setup::default() };
        Self {
            declared: Declared::new(),
            setup,
            kinds: Vec::new(),
            payloads: Vec::new(),
            entity_kinds: Vec::new(),
            mistake: None,
            host: PhantomData,
        }
    }

    /// The host's name and its version, which a manifest's `host` range is held against.
    pub fn host(mut self, name: &str, version: &str) -> Self {
        self.declared.name = name.to_owned();
        match version.parse() {
            Ok(version) => self.declared.version = version,
            Err(error) => self.mistake(format!("the host's version `{version}` is not valid: {error}")),
        }
        self
    }

    /// Loads the packs in this folder too. A relative path starts at the project's root.
    pub fn pack_root(mut self, folder: impl AsRef<Path>) -> Self {
        self.setup.pack_roots.push(folder.as_ref().to_owned());
        self
    }

    /// Adds a pack that lives in memory, given as paths inside the pack with their texts. `name`
    /// stands for its folder in messages, and in [`Kernel::set_pack`].
    pub fn pack(mut self, name: &str, files: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        self.setup.in_memory.push(Hint::memory(name, files));
        self
    }

    /// Gives it a project's files from memory, by their paths from the project's root: `packs/farm/main.rhai`,
    /// a zipped pack as `packs/cider.zip`, `packs.ron` and `settings.ron`. They load as they would from a folder,
    /// under the same limits. Other paths are ignored.
    pub fn project_files(mut self, files: impl IntoIterator<Item = (impl Into<String>, impl Into<Vec<u8>>)>) -> Self {
        self.setup.in_memory.push(Hint::Project(crate::source::files(files)));
        self
    }

    /// Leaves the packs with these ids out, as if they were not installed.
    pub fn disable(mut self, ids: impl IntoIterator<Item: Into<String>>) -> Self {
        self.declared.disabled.extend(ids.into_iter().map(Into::into));
        self
    }

    /// Leaves out the packs with these ids, and quietly the packs that need them. With
    /// [`disable`](Self::disable), each of those is reported as broken.
    pub fn without(mut self, ids: impl IntoIterator<Item: Into<String>>) -> Self {
        self.declared.without.extend(ids.into_iter().map(Into::into));
        self
    }

    /// Reloads when a file is saved. If the system cannot watch, a notice says why, and
    /// [`Kernel::reload`] still works.
    #[cfg(feature = "watch")]
    pub fn watch(mut self) -> Self {
        self.setup.watch = true;
        self
    }

    /// Looks for changes by reading every file at this interval, instead of watching. It is for
    /// network drives and others that raise no events.
    pub fn poll(mut self, interval: Duration) -> Self {
        self.setup.poll = Some(interval.clamp(Duration::from_millis(10), Duration::from_secs(3_600)));
        self
    }

    /// The project's folder, which holds `packs`. `None` for a kernel that lives [in memory](Kernel::in_memory).
    pub fn root(&self) -> Option<&Path> {
        self.setup.root.as_deref()
    }

    /// Takes the notices, which otherwise go to the `log` crate. It is called on the host's thread.
    pub fn on_notice(mut self, take: impl FnMut(Notice) + Send + 'static) -> Self {
        self.setup.sink = Some(Box::new(take));
        self
    }

    /// Loads the packs. One that is broken is left out with its dependants, and reported as a notice.
    ///
    /// # Errors
    /// A declaration is wrong, or the project has no packs' folder.
    pub fn build(mut self) -> Result<Kernel<H>, Error> {
        let names: Vec<(Name, &str)> = self.kinds.iter().map(|(name, rust, _)| (name.clone(), *rust)).collect();
        let undeclared = std::cell::Cell::new(None);
        let kind_of = |rust: &str| {
            let name = names.iter().find(|(_, known)| *known == rust).map(|(name, _)| name.clone());
            name.unwrap_or_else(|| {
                undeclared.set(Some(format!("a field is a `Ref<{rust}>`, but that type is not declared as a kind")));
                rust.into()
            })
        };
        for (name, rust, make) in self.kinds.drain(..) {
            let mut kind = make(&kind_of);
            for (_, handler, make) in self.payloads.extract_if(.., |(of, ..)| *of == rust) {
                if !kind.handlers.contains(&handler) {
                    kind.handlers.push(handler.clone());
                }
                kind.payloads.insert(handler, Arc::new(make(&kind_of)));
            }
            if self.entity_kinds.contains(&name) {
                kind = super::entities::holding_components(kind, &self.declared)?;
            }
            if let Some(why) = kind.flaw() {
                return Err(Error::Declaration(why));
            }
            self.declared.kinds.insert(name, Arc::new(kind));
        }
        if let Some((rust, handler, _)) = self.payloads.pop() {
            self.mistake(format!("the handler `{handler}` is declared for {rust}, which is not declared as a kind"));
        }
        self.settle_trust();
        let declared = &self.declared;
        let mut needs = self.setup.functions.iter().flat_map(|function| &function.described.needs);
        let unmet = needs.find(|name| {
            !["world", "live"].contains(&name.as_str()) && !self.setup.callbacks.conditions.contains_key(*name)
        });
        let unmet = unmet.map(|name| format!("a function needs the condition `{name}`, which is not declared"));
        let unheard = self.setup.callbacks.subscribers.keys().find_map(|event| declared.check_event(event).err());
        let clash = declared.kinds.values().find_map(|kind| {
            let name = kind
                .handlers
                .iter()
                .find(|name| *name == "id" || kind.shape.fields().iter().any(|it| it.name == **name))?;
            Some(format!("the kind `{}` has both a field and a handler named `{name}`", kind.name))
        });
        match self.mistake.or(undeclared.take()).or(unmet).or(unheard).or(clash) {
            Some(mistake) => Err(Error::Declaration(mistake)),
            None => Kernel::start(self.declared, self.setup),
        }
    }

    pub(super) fn mistake(&mut self, what: String) {
        self.mistake.get_or_insert(what);
    }

    pub(super) fn check_name(&mut self, what: &str, name: &str, is_taken: bool) {
        if is_taken {
            self.mistake(format!("the {what} `{name}`, or its type, is declared twice"));
        } else if !is_name(name) {
            self.mistake(format!("\"{name}\" cannot name a {what}: use letters, digits and _ - . /"));
        }
    }
}

impl<H> std::fmt::Debug for Builder<H> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Builder").field("root", &self.setup.root).finish_non_exhaustive()
    }
}

/// What packs can define, hear and call.
impl<H: 'static> Builder<H> {
    /// Declares a kind of content. Its fields, defaults and docs come from `K`, and each definition
    /// may also hold a closure for each of `handlers`.
    pub fn kind<K>(mut self, name: &str, handlers: &[&str]) -> Self
    where
        K: DeserializeOwned + JsonSchema + Send + Sync + 'static,
    {
        let rust = std::any::type_name::<K>();
        self.check_name("kind", name, self.kinds.iter().any(|known| *known.0 == *name || known.1 == rust));
        let (kind, handlers) = (name.to_owned(), handlers.iter().map(ToString::to_string).collect());
        self.kinds.push((name.into(), rust, Box::new(move |kind_of| Kind::of::<K>(&kind, handlers, kind_of))));
        self
    }

    /// Gives the kind `K` a handler, if it does not have it, and says that it is called with a `P`.
    /// The reference then shows its fields, and any other payload is checked against them.
    pub fn handler<K: 'static, P: Serialize + JsonSchema>(mut self, name: &str) -> Self {
        let rust = std::any::type_name::<K>();
        self.check_name("handler", name, self.payloads.iter().any(|known| known.0 == rust && known.1 == name));
        self.payloads.push((rust, name.to_owned(), Payload::of::<P>));
        self
    }

    /// Declares an event that the host raises with a value of `E`. Several may have one type, and are
    /// then raised through [`Packs::event`].
    pub fn event<E: Serialize + JsonSchema + 'static>(mut self, name: &str) -> Self {
        let (about, fields) = fields_of::<E>();
        let taken = self
            .declared
            .events
            .insert(name.into(), EventEntry { about, fields, written: written_shape::<E> })
            .is_some();
        self.declared.event_names.entry(std::any::TypeId::of::<E>()).or_default().push(name.into());
        self.check_name("event", name, taken || event::KERNEL.contains(&name));
        self
    }

    /// Puts the fields of `T` into the reference, for functions that take or return a [`Data<T>`](crate::Data).
    pub fn describe<T: JsonSchema>(mut self) -> Self {
        let (mut about, fields) = fields_of::<T>();
        if fields.is_empty() {
            about = format!("{about} It is {}.", Payload::of::<T>(&|rust| rekindle_vm::bare_name(rust).into()).shape);
        }
        self.declared
            .types
            .insert(crate::convert::data_name::<T>().into(), EventEntry { about, fields, written: written_shape::<T> });
        self
    }

    /// Subscribes the host to an event, usually a pack's. It runs after the packs' handlers. `P`
    /// need not have every field of the payload. One that is no `P` is reported;
    /// `serde::de::IgnoredAny` takes any.
    pub fn on<P: DeserializeOwned>(
        mut self,
        event: &str,
        handle: impl Fn(&mut H, Packs<H>, P) + Send + Sync + 'static,
    ) -> Self {
        self.setup.callbacks.subscribers.entry(event.into()).or_default().push(Box::new(
            move |host, runtime, payload| {
                let payload = from_script(payload, Spare::Ignored)
                    .map_err(|why| format!("got a payload that does not fit: {why}"))?;
                handle(typed(host), Packs::new(runtime), payload);
                Ok(())
            },
        ));
        self
    }

    /// Gives handlers a function that borrows the host's state. Packs cannot call it while loading.
    pub fn function<Marker>(self, name: impl Into<Function>, function: impl HostFunction<H, Marker>) -> Self {
        self.native(Native::new(name.into(), false, function))
    }

    /// Gives packs a function, or an operator, that they may also call while loading. It runs on
    /// any thread, and must change nothing, or a failed reload would leave a trace.
    pub fn pure<Marker>(self, name: impl Into<Function>, function: impl PureFunction<Marker>) -> Self {
        self.native(Native::new(name.into(), true, function))
    }

    fn native(mut self, new: Arc<Native>) -> Self {
        let name = &new.described.name;
        if !new.described.can_be_called() {
            self.mistake(format!(
                "Rhai cannot call a function named `{name}`: it is a reserved word, or no identifier"
            ));
        } else if self.setup.functions.iter().any(|old| old.repeats(&new)) {
            self.mistake(format!("the function `{}` is declared twice", new.signature()));
        } else if ![0, new.params.len()].contains(&new.described.params.len()) {
            self.mistake(format!("`params` does not give one name for each parameter of `{}`", new.signature()));
        }
        self.setup.functions.push(new);
        self
    }

    /// Declares a type that scripts hold as an [`Opaque`], so that they can print and compare its
    /// values. They know it by its Rust name, without the path.
    pub fn opaque<T: Clone + std::fmt::Debug + PartialEq + Send + Sync + 'static>(mut self) -> Self {
        self.setup.types.push(rekindle_vm::ForeignType::comparable::<T>(short_name::<T>()));
        self
    }

    /// Lets scripts read `value.name` of an opaque value.
    pub fn getter<T: Clone + Send + Sync + 'static, R: Return>(
        self,
        name: &str,
        get: impl Fn(&T) -> R + Send + Sync + 'static,
    ) -> Self {
        self.pure(Function::getter(name), move |value: Opaque<T>| get(&value.0))
    }

    /// Lets scripts write `value.name = new` on their copy of an opaque value. `set` may return a
    /// `Result`, whose error is thrown. For a value that stands for something in the host's state,
    /// see [`Function::setter`].
    pub fn setter<T: Clone + Send + Sync + 'static, V: Property, R: Return>(
        self,
        name: &str,
        set: impl Fn(&mut T, V) -> R + Send + Sync + 'static,
    ) -> Self {
        self.native(Native::setter(name, set))
    }

    /// Declares a condition that functions, tests and hooks can need. `remedy` tells a person how
    /// to make it hold, such as "open the shop".
    pub fn condition(mut self, name: &str, remedy: &str, holds: impl Fn(&H) -> bool + Send + Sync + 'static) -> Self {
        let condition = Condition { remedy: remedy.to_owned(), holds: Box::new(move |host, _, ()| holds(typed(host))) };
        let taken = self.setup.callbacks.conditions.insert(name.to_owned(), condition).is_some();
        self.check_name("condition", name, taken || name == "world" || name == "live");
        self
    }
}

/// The host's own part in time and controls.
impl<H: 'static> Builder<H> {
    /// Runs the host's simulation inside each [`Kernel::update`], after the timers and before
    /// `tick`. Simulation that is here also runs in headless tests, and stops when play is paused.
    pub fn on_tick(mut self, tick: impl Fn(&mut H, Packs<H>, Duration) + Send + Sync + 'static) -> Self {
        self.setup
            .callbacks
            .on_tick
            .push(Box::new(move |host, runtime, dt| tick(typed(host), Packs::new(runtime), *dt)));
        self
    }

    /// The `dt` by which tests and the command line move the clock on. It is 50 ms unless this is called,
    /// so a host with a fixed step gives that.
    pub fn tick_length(mut self, length: Duration) -> Self {
        if !(Duration::from_millis(1)..=Duration::from_secs(1)).contains(&length) {
            self.mistake(format!("a tick lasts from a millisecond to a second, and not {length:?}"));
        }
        self.declared.tick_length = length;
        self
    }

    /// Runs before any pack's handler when a world has opened, and after each reload, even without a world.
    /// It is the place to bring the ids in the host's state up to date, with [`Packs::resolve`].
    pub fn on_content(mut self, update: impl Fn(&mut H, Packs<H>) + Send + Sync + 'static) -> Self {
        self.setup
            .callbacks
            .on_content
            .push(Box::new(move |host, runtime, ()| update(typed(host), Packs::new(runtime))));
        self
    }

    /// Adds a named command, which is given the words that follow its name.
    pub fn action(
        mut self,
        name: &str,
        about: &str,
        perform: impl Fn(&mut H, Packs<H>, &[String]) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        let perform: HostCallback<[String], _> =
            Box::new(move |host, runtime, words| perform(typed(host), Packs::new(runtime), words));
        let taken = self
            .setup
            .callbacks
            .actions
            .insert(name.to_owned(), HostAction { about: about.to_owned(), perform })
            .is_some();
        self.check_name("action", name, taken);
        self
    }

    /// Says which keys the host uses itself, and for what, so that packs can keep off them.
    pub fn keys<'a>(mut self, used: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        self.declared.keys.get_or_insert_default();
        for (key, what) in used {
            match key_name(key) {
                Ok(key) => drop(self.declared.keys.get_or_insert_default().insert(key, what.to_owned())),
                Err(why) => self.mistake(why),
            }
        }
        self
    }

    /// Exposes a read-only live value, for scenarios and the dashboard.
    pub fn expose<T: Serialize>(mut self, name: &str, get: impl Fn(&H) -> T + Send + Sync + 'static) -> Self {
        let exposed =
            HostValue { get: Box::new(move |host, _, ()| to_script(&get(typed(host)))), set: None, check: |_| Ok(()) };
        let taken = self.setup.callbacks.values.insert(name.to_owned(), exposed).is_some();
        self.check_name("value", name, taken);
        self
    }

    /// Exposes a live value that can also be set. One that is no `T` is refused.
    pub fn expose_mut<T: Serialize + DeserializeOwned>(
        mut self,
        name: &str,
        get: impl Fn(&H) -> T + Send + Sync + 'static,
        set: impl Fn(&mut H, T) + Send + Sync + 'static,
    ) -> Self {
        self = self.expose(name, get);
        if let Some(exposed) = self.setup.callbacks.values.get_mut(name) {
            exposed.check = |value| from_script::<T>(value, Spare::Refused).map(drop);
            exposed.set = Some(Box::new(move |host, _, value| {
                from_script(value, Spare::Refused).map(|value| set(typed(host), value))
            }));
        }
        self
    }
}
