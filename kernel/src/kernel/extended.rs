//! Plugs an extension into a kernel.

use std::any::Any;
use std::time::Duration;

use super::{Builder, Kernel};
use crate::Error;
use crate::event::key_name;
use crate::extension::{Backstage, Extension};
use crate::runtime::{ExtensionControls, Runtime};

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

    pub(super) fn attend(&mut self, host: &mut H, tick: Option<Duration>) {
        let Some(extension) = &mut self.extension else { return };
        let happenings = self.runtime.take_happenings();
        self.runtime.enter(host, || extension.attend(Backstage(&self.runtime), happenings, tick));
    }

    pub(super) fn perform_in_extension(&mut self, host: &mut H, action: &str, rest: &str) -> Result<(), Error> {
        let Some(extension) = &mut self.extension else { return Ok(()) };
        let performed = self.runtime.enter(host, || extension.perform(Backstage(&self.runtime), action, rest));
        self.attend(host, None);
        performed
    }
}

pub(super) fn attach(extension: &dyn Extension, runtime: &mut Runtime) {
    let named = |(key, line): (String, String)| Some((key_name(&key).ok()?, line));
    runtime.attach_extension(ExtensionControls {
        actions: extension.actions().into_iter().collect(),
        yielding: extension.yielding_actions(),
        keys: extension.keys().into_iter().filter_map(named).collect(),
    });
    if !extension.is_live() {
        runtime.make_headless();
    }
}
