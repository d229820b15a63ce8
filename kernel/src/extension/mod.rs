//! The kernel's one extension point, which `rekindle-harness` plugs into.
//!
//! An [`Extension`] names folders of its own, which are read and watched with the packs, and is
//! called on the host's thread with a [`Backstage`]. There it can run scripts that see functions
//! which packs do not, confine what they cause to a [`Sandbox`], and start a headless [`Twin`].
//!
//! Most hosts need nothing from here.

mod backstage;
mod inspect;
mod scripting;
mod twin;

use std::any::Any;
use std::time::Duration;

pub use backstage::Backstage;
pub use inspect::{FieldInfo, FunctionInfo, Reference, ShapeInfo};
pub use scripting::{Sandbox, Swept, handle};
pub use twin::{Blueprint, Twin};

pub use crate::api::seconds;
pub use crate::diagnostic::{count, unknown};
pub use crate::event::split_line;
pub use crate::pack::read_ron;
pub use crate::runtime::{ActionInfo, Happening, KeyUse, Script, ValueInfo};
pub use crate::script::{Callback, message_of, render, same, type_name};
pub use crate::source::SourceFile;

use crate::runtime::Runtime;
use crate::{Builder, Error, Kernel};

/// Code that lives inside a kernel, and is left out of a release by not being linked.
pub trait Extension: Any + Send {
    /// Folders below the project's root whose `.rhai` and `.txt` files it reads. Packs' `tests`
    /// folders are read for any extension.
    fn folders(&self) -> Vec<String>;

    /// Whether the host is a running one, which is the condition `live`, and not a headless tool.
    fn is_live(&self) -> bool;

    /// The names of its actions, each with what it does.
    fn actions(&self) -> Vec<(String, String)>;

    /// The keys that it binds, each with its command line.
    fn keys(&self) -> Vec<(String, String)>;

    /// Called around each of the host's updates, actions and changes of world, and so before any
    /// world opens, with what has happened since the last time. `tick` is the time that has passed.
    fn attend(&mut self, stage: Backstage, happenings: Vec<Happening>, tick: Option<Duration>);

    /// Carries out one of its actions, given the rest of the line as it was typed.
    ///
    /// # Errors
    /// Whatever the one who asked should be told.
    fn perform(&mut self, stage: Backstage, action: &str, rest: &str) -> Result<(), Error>;
}

impl<H: 'static> Builder<H> {
    /// Plugs in the extension, in place of any earlier one.
    pub fn extension(mut self, extension: impl Extension) -> Self {
        self.setup.extension = Some(Box::new(extension));
        self
    }

    /// The project's folder, as it was given.
    pub fn root(&self) -> Option<&std::path::Path> {
        self.setup.root.as_deref()
    }
}

impl<H: 'static> Kernel<H> {
    /// Calls `run` with the extension, if it is an `E`.
    pub fn with_extension<E: Extension, T>(
        &mut self,
        host: &mut H,
        run: impl FnOnce(&mut E, Backstage) -> T,
    ) -> Option<T> {
        self.attend(host, None);
        let extension = (&mut **self.extension.as_mut()? as &mut dyn Any).downcast_mut()?;
        Some(self.runtime.enter(host, || run(extension, Backstage(&self.runtime))))
    }

    /// Calls `run` behind the scenes, with or without an extension.
    pub fn backstage<T>(&self, host: &mut H, run: impl FnOnce(Backstage) -> T) -> T {
        self.runtime.enter(host, || run(Backstage(&self.runtime)))
    }

    pub(crate) fn attend(&mut self, host: &mut H, tick: Option<Duration>) {
        let Some(extension) = &mut self.extension else { return };
        let happenings = self.runtime.happenings.replace(Some(Vec::new())).unwrap_or_default();
        self.runtime.enter(host, || extension.attend(Backstage(&self.runtime), happenings, tick));
    }

    pub(crate) fn perform_in_extension(&mut self, host: &mut H, action: &str, rest: &str) -> Result<(), Error> {
        let Some(extension) = &mut self.extension else { return Ok(()) };
        let performed = self.runtime.enter(host, || extension.perform(Backstage(&self.runtime), action, rest));
        self.attend(host, None);
        performed
    }
}

impl Runtime {
    pub(crate) fn attach(&mut self, extension: &dyn Extension) {
        self.happenings = Some(Vec::new()).into();
        self.headless = !extension.is_live();
        self.extension_actions = extension.actions().into_iter().collect();
        let named = |(key, line): (String, String)| Some((crate::event::key_name(&key).ok()?, line));
        self.extension_keys = extension.keys().into_iter().filter_map(named).collect();
    }
}
