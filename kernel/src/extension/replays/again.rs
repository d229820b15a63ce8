//! Applies an old input to a game.

use std::sync::Arc;

use rekindle_vm::diagnostic::unknown;

use crate::extension::Backstage;
use crate::input::{Choice, Circumstances, Input};
use crate::runtime::{Performer, Runtime, with_host};
use crate::source::{self, Chosen, SourceFile};
use crate::{Diagnostic, Error, Notice, PackList};

pub(crate) type ApplyOwnInput = Arc<dyn Fn(Backstage, &str) -> Result<(), String> + Send + Sync>;

impl Backstage<'_> {
    /// Runs something of the extension's that changes the game, as an input that `line` stands for.
    pub fn as_own_input<T>(self, line: impl FnOnce() -> String, run: impl FnOnce() -> T) -> T {
        self.0.as_input(|| Some(Input::OfTheExtension(line())), run)
    }

    /// Says how to apply such a line when it is played again, or why that cannot be done.
    pub fn on_own_input(self, apply: impl Fn(Backstage, &str) -> Result<(), String> + Send + Sync + 'static) {
        self.tools().own_inputs.replace(Some(Arc::new(apply)));
    }

    /// Gives the host one of the inputs that it has declared, written in RON.
    ///
    /// # Errors
    /// There is no such input, `value` is not one, or the host refuses it.
    pub fn host_input(self, name: &str, value: &str) -> Result<(), Error> {
        self.serve(|| self.apply(&Input::Host { name: name.into(), value: value.into() }))
    }

    /// The clock, and functions with a permission, answer as they did then. If the input is refused, that is reported.
    pub(super) fn play_again(self, input: &Input, circumstances: Circumstances) {
        let inputs = &self.0.inputs;
        let (was_followed, was_replaying) = (inputs.is_followed.replace(true), inputs.is_replaying.replace(true));
        inputs.given.replace(Some(circumstances));
        inputs.has_failed.set(false);
        let result = self.serve(|| self.apply(input));
        inputs.given.take();
        inputs.is_followed.set(was_followed);
        inputs.is_replaying.set(was_replaying);
        // A script's failure has been reported where it happened.
        if let Some(error) = result.err().filter(|error| !matches!(error, Error::Script(_))) {
            self.notify(Notice::Problem(Diagnostic::warning(format!("`{input}` is refused: {error}"))));
        }
    }

    fn apply(self, input: &Input) -> Result<(), Error> {
        let (runtime, itself) = (self.0, || Some(input.clone()));
        match input {
            Input::Tick(dt) => runtime.update(Some(*dt)),
            Input::Idle => runtime.update(None),
            Input::Open(world, seed) => {
                runtime.worlds.borrow_mut().seed = *seed;
                runtime.open_world_in_memory(world.clone())?;
            }
            Input::Close => runtime.close_world()?,
            Input::Reseed(seed) => runtime.as_input(itself, || runtime.reseed(*seed)),
            Input::Perform { line, pack, .. } => {
                if let Performer::Extension(action, _) = runtime.perform(line, pack.as_deref())? {
                    return Err(Error::Unknown(format!("no pack has the action `{action}` any more")));
                }
            }
            Input::Host { name, value } => {
                let inputs = &runtime.host.inputs;
                let missing = || Error::Unknown(unknown("input", name, inputs.iter().map(|it| it.name.as_str())));
                let declared = inputs.iter().find(|it| it.name == *name).ok_or_else(missing)?;
                let applied = runtime.as_input(itself, || with_host(|host| (declared.replay)(host, runtime, value)));
                applied.flatten().map_err(Error::Value)?;
            }
            Input::Emit { event, payload } => {
                runtime.raise(&event.as_str().into(), &runtime.read_value(payload).map_err(Error::Value)?);
            }
            Input::Set { name, value, .. } => {
                self.set_value(name, runtime.read_value(value).map_err(Error::Value)?.into_dynamic())?;
            }
            Input::Choose(choice) => runtime.as_input(itself, || choose(runtime, choice)),
            Input::OfTheExtension(line) => {
                let apply = self.tools().own_inputs.borrow().clone();
                apply.ok_or_else(|| Error::Unknown("nothing here can apply it".into()))?(self, line)
                    .map_err(Error::Action)?;
            }
            Input::Eval { code, within } => {
                if let Err(problem) = self.evaluate(code, within.as_deref()) {
                    self.notify(Notice::Problem(*problem));
                }
            }
        }
        Ok(())
    }
}

/// None of the player's files is written.
pub(super) fn choose(runtime: &Runtime, choice: &Choice) {
    runtime.adopt_choice(match choice {
        Choice::Setting { name, value } => Chosen::UnsavedSetting(name.clone(), value.clone()),
        Choice::Language(tag) => Chosen::Language(tag.as_str().into()),
        Choice::Packs { disabled, order, allowed } => Chosen::PackList(list_of_packs(&PackList {
            disabled: disabled.clone(),
            order: order.clone(),
            allowed: allowed.clone(),
        })),
    });
}

pub(super) fn list_of_packs(list: &PackList) -> Option<Arc<SourceFile>> {
    let text = ron::to_string(list).ok()?;
    Some(SourceFile::new(source::Choice::PackList.name(), &text).into())
}

/// The choice that would take back `choice`, which is about to be made.
pub(super) fn undoing(runtime: &Runtime, choice: &Choice) -> Option<Choice> {
    let generation = runtime.generation();
    let preferences = &generation.preferences;
    Some(match choice {
        Choice::Setting { name, .. } => {
            let value = runtime.text_of_setting(generation.setting(name)?, &preferences.settings.values);
            Choice::Setting { name: name.clone(), value }
        }
        Choice::Language(_) => Choice::Language(preferences.language().to_owned()),
        Choice::Packs { .. } => (&preferences.list).into(),
    })
}
