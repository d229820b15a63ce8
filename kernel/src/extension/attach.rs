//! Plugs an extension into a kernel.

use std::any::Any;

use rekindle_sorted::SortedMap;

use super::tools::Tools;
use super::{Backstage, Extension};
use crate::event::key_name;
use crate::runtime::Role;
use crate::{Builder, Kernel};

impl<H: 'static> Builder<H> {
    /// Plugs in the extension, in place of any earlier one.
    pub fn extension(mut self, extension: impl Extension) -> Self {
        let named = |(key, line): (String, String)| Some((key_name(&key).ok()?, line));
        self.setup.role = Role {
            is_headless: !extension.is_live(),
            actions: extension.actions().into_iter().collect(),
            keys: extension.keys().into_iter().filter_map(named).collect(),
        };
        self.setup.tooling = Some(Box::new(Tools::new(Box::new(extension))));
        self
    }

    /// Lays settings over the player's file, which never gets them. Each has its full name, and its value in RON.
    pub fn settings_of_this_run(mut self, settings: SortedMap<String, String>) -> Self {
        self.setup.settings = settings.into();
        self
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
        let mut extension = Tools::of(&self.runtime).extension.as_ref()?.borrow_mut();
        let extension = (&mut **extension as &mut dyn Any).downcast_mut()?;
        Some(self.backstage(host, |stage| run(extension, stage)))
    }

    /// Calls `run` behind the scenes, with or without an extension.
    pub fn backstage<T>(&self, host: &mut H, run: impl FnOnce(Backstage) -> T) -> T {
        self.runtime.enter(host, || run(Backstage(&self.runtime)))
    }
}
