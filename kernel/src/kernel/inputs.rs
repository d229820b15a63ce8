//! The host's own inputs, through which its part of the play can be played again.

use std::any::{Any, TypeId};
use std::sync::Arc;

use rekindle_saves::bare_newtypes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::restore::Verdict;
use super::{Builder, Kernel};
use crate::host::typed;
use crate::runtime::HostInput;
use crate::{Error, Packs};

impl<H: 'static> Builder<H> {
    /// Declares something that reaches the game from outside, such as a move or a click, and what it does.
    /// What is passed through [`Kernel::input`] can be rewound, recorded and replayed. Recordings know it by `name`.
    /// `apply` returns `()`, or a `Result<(), E>` whose error refuses the move and comes back as [`Error::Action`].
    ///
    /// ```
    /// #[derive(serde::Serialize, serde::Deserialize)]
    /// struct Walk(i64);
    ///
    /// let mut kernel = rekindle::Kernel::<i64>::in_memory().input("walk", |x, _packs, Walk(by)| *x += by).build()?;
    /// let mut x = 0;
    /// kernel.input(&mut x, Walk(3))?;
    /// assert_eq!(x, 3);
    /// # Ok::<(), rekindle::Error>(())
    /// ```
    pub fn input<I: Serialize + DeserializeOwned + 'static, V: Verdict>(
        mut self,
        name: &str,
        apply: impl Fn(&mut H, Packs<H>, I) -> V + Send + Sync + 'static,
    ) -> Self {
        let inputs = &mut self.setup.callbacks.inputs;
        let is_taken = inputs.iter().any(|known| known.name == name || known.id == TypeId::of::<I>());
        let apply = Arc::new(apply);
        let again = apply.clone();
        inputs.push(HostInput {
            name: name.to_owned(),
            id: TypeId::of::<I>(),
            apply: Box::new(move |host, runtime, input: &mut dyn Any| {
                let input = input.downcast_mut().and_then(Option::take);
                apply(typed(host), Packs::new(runtime), input.expect("it is found by its type")).into_result()
            }),
            replay: Box::new(move |host, runtime, text| {
                let input = bare_newtypes().from_str(text).map_err(|error| error.code.to_string())?;
                again(typed(host), Packs::new(runtime), input).into_result()
            }),
        });
        self.check_name("input", name, is_taken);
        self
    }
}

#[cfg(feature = "recording")]
impl<H: 'static> Builder<H> {
    /// Writes all of this kernel's play to a file, which `rekindle replay` plays again. A relative path starts
    /// at the project's root. After a crash, the file holds the play up to the last commit.
    pub fn record(mut self, file: impl Into<std::path::PathBuf>) -> Self {
        self.setup.recording = Some(crate::recording::Destination::File(file.into()));
        self
    }

    /// As [`record`](Self::record), for a host without files. [`Kernel::recording`] gives the bytes.
    pub fn record_in_memory(mut self) -> Self {
        self.setup.recording = Some(crate::recording::Destination::Memory);
        self
    }
}

#[cfg(feature = "recording")]
impl<H: 'static> Kernel<H> {
    /// The play so far as the bytes of a `.play` file, after [`Builder::record_in_memory`]. Recording goes on.
    pub fn recording(&mut self, host: &mut H) -> Option<Vec<u8>> {
        self.runtime.enter(host, || crate::recording::PlayRecorder::bytes_so_far(&self.runtime))
    }
}

impl<H: 'static> Kernel<H> {
    /// See [`Packs::input`].
    pub fn input<I: Serialize + 'static>(&mut self, host: &mut H, input: I) -> Result<(), Error> {
        self.packs().input(host, input)
    }
}
