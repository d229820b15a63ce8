//! A host, wrapped in the command line.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, FromArgMatches};
use rekindle::{Builder, Kernel, Packs};
use rekindle_harness::{Debugger, Harness, Ui};

use crate::arguments::{Arguments, Command, Scenario};
use crate::exit::{Exit, Outcome, Stop};
use crate::printer::Printer;
use crate::screen::Picture;
use crate::{Canvas, View, check, defs, deploy, measure, package, packs, plain, scaffold, test};

/// Every command, for a host whose state is an `H`. See the [crate's page](crate).
#[must_use]
pub struct Tool<H> {
    declare: Box<dyn Fn(Builder<H>) -> Builder<H>>,
    pub(crate) fresh: Arc<dyn Fn() -> H + Send + Sync>,
    equip: fn(Harness<H>) -> Harness<H>,
    pub(crate) picture: Option<Picture<H>>,
    pub(crate) printer: Printer,
    /// `dap`'s, which follows whatever that launches.
    pub(crate) debugger: Option<Debugger>,
    /// From `--seed`.
    seed: Option<u64>,
    /// From `--set`, in RON.
    settings: BTreeMap<String, String>,
    /// From `--profile`.
    pub(crate) profiles: bool,
    /// From `--language`.
    language: Option<String>,
}

impl<H: 'static> Tool<H> {
    /// `declare` puts the host's kinds, events and functions on a builder. `fresh` makes the state
    /// of a host that has just started.
    pub fn new(
        declare: impl Fn(Builder<H>) -> Builder<H> + 'static,
        fresh: impl Fn() -> H + Send + Sync + 'static,
    ) -> Self {
        let (declare, fresh) = (Box::new(declare), Arc::new(fresh));
        Self {
            declare,
            fresh,
            equip: |harness| harness,
            picture: None,
            printer: Printer::default(),
            debugger: None,
            seed: None,
            settings: BTreeMap::new(),
            profiles: false,
            language: None,
        }
    }

    /// Lets scenarios see and click the host's interface.
    pub fn with_ui(self) -> Self
    where
        H: Ui,
    {
        Self { equip: Harness::with_ui, ..self }
    }

    /// Shows the host's world on the dev screen, and lets it be played there.
    pub fn with_view(self) -> Self
    where
        H: View,
    {
        Self { picture: Some(Picture::of()), ..self }
    }

    /// As [`with_view`](Self::with_view), for a state that is another crate's type, such as Bevy's `World`.
    /// It is played with the keys that its packs bind.
    pub fn with_drawing(self, draw: fn(&H, Packs<H>, &mut Canvas)) -> Self {
        Self { picture: Some(Picture { draw, key: |_, _, _| {}, click: |_, _, _, _| {} }), ..self }
    }

    /// Carries out the command that the program was started with. `name` is the binary's, for its
    /// help and its completions.
    pub fn main(mut self, name: &'static str) -> ExitCode {
        let mut command = Arguments::command().name(name);
        let arguments = Arguments::from_arg_matches(&command.get_matches_mut()).unwrap_or_else(|error| error.exit());
        self.printer.install_as_logger();
        let exit = self.carry_out(arguments, command).unwrap_or_else(|Stop(exit, problem)| {
            self.printer.keep_stdout_clear();
            self.printer.notice(&rekindle::Notice::Problem(*problem));
            exit
        });
        ExitCode::from(exit as u8)
    }

    fn carry_out(&mut self, arguments: Arguments, mut command: clap::Command) -> Outcome {
        let (root, conditions) = (&arguments.project, arguments.command.conditions());
        (self.seed, self.profiles) = (conditions.seed, arguments.command.wants_a_profile());
        self.language = arguments.language;
        if !conditions.set.is_empty() {
            self.settings = crate::settings::parse(self.builder(root), (self.fresh)(), &conditions.set)?;
        }
        match arguments.command {
            Command::Dev(options) => crate::session::dev(self, root, options),
            Command::Run { world, ticks, record, .. } => plain::run(self, root, &world, ticks, record),
            Command::Replay(options) => crate::replay::replay(self, root, options),
            Command::Check { world, strict } => check::check(self, root, world.as_deref(), strict),
            Command::Test(options) => test::test(self, root, options),
            Command::Hook(options) => measure::hook(self, root, options),
            Command::Scenario(Scenario::Run { file, world }) => measure::scenario(self, root, &file, &world),
            Command::Scenario(Scenario::Schema) => self.answer(format!("{:#}", rekindle_harness::scenario_schema())),
            Command::Packs(options) => packs::packs(self, root, options),
            Command::Package { id, strict } => package::package(self, root, &id, strict),
            Command::Bundle { file } => crate::bundle::bundle(self, root, &file),
            Command::Deploy(options) => deploy::deploy(self, root, &options),
            Command::New(options) => scaffold::new(root, options).and_then(|said| self.answer(said)),
            Command::Defs { folder } => defs::defs(self, root, &folder),
            #[cfg(feature = "server")]
            Command::Ctl(options) => crate::ctl::ctl(&self.printer, root, options),
            #[cfg(feature = "mcp")]
            Command::Mcp { job } => crate::mcp::mcp(self, root, job.as_deref()),
            #[cfg(feature = "editor")]
            Command::Dap => crate::dap::dap(self, root),
            #[cfg(feature = "editor")]
            Command::Lsp { .. } => crate::lsp::lsp(self, root),
            Command::Completions { shell } => {
                let (mut script, name) = (Vec::new(), command.get_name().to_owned());
                clap_complete::generate(shell, &mut command, name, &mut script);
                self.answer(String::from_utf8_lossy(&script))
            }
        }
    }

    fn answer(&self, text: impl std::fmt::Display) -> Outcome {
        self.printer.answer(text);
        Ok(Exit::AllWell)
    }

    pub(crate) fn builder(&self, root: &Path) -> Builder<H> {
        let printer = self.printer.clone();
        let mut builder = (self.declare)(Kernel::builder(root).fresh_seeds())
            .settings_of_this_run(self.settings.clone().into_iter().collect());
        if let Some(seed) = self.seed {
            builder = builder.seed(seed);
        }
        if let Some(language) = &self.language {
            builder = builder.language(language);
        }
        builder.on_notice(move |notice| printer.notice(&notice))
    }

    pub(crate) fn harness(&self) -> Harness<H> {
        let fresh = self.fresh.clone();
        let harness = (self.equip)(Harness::new(move || fresh()));
        match &self.debugger {
            Some(debugger) => harness.launched_by(debugger.clone()),
            None => harness,
        }
    }
}

impl<H> std::fmt::Debug for Tool<H> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tool").finish_non_exhaustive()
    }
}
