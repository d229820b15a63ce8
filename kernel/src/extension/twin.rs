//! A second, headless kernel that runs the same code, and touches nothing of the first.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rekindle_sorted::SortedMap;
use rekindle_vm::{Compiler, Flavour, Program};

use super::Backstage;
use super::tools::Tools;
use crate::pack::{Manifest, PackId, Plan};
use crate::reload::{BuildContext, Order, Reloader, cold};
use crate::runtime::{Checkpoint, HostCallbacks, LANGUAGE, Runtime, Silence};
use crate::source::{Choices, Chosen, Hint, Layout, Reader, Snapshot};
use crate::state::{Entry, State};
use crate::{Diagnostic, Notice};

/// The host's declarations and the sources of the running code. It can be sent to another thread.
#[derive(Clone)]
pub struct Blueprint {
    context: Arc<BuildContext>,
    host: Arc<HostCallbacks>,
    snapshot: Snapshot,
    /// For the manifests of all that is installed.
    plan: Arc<Plan>,
}

/// A headless kernel. It has no files, saves or reloads, and the condition `live` does not hold.
pub struct Twin {
    blueprint: Blueprint,
    runtime: Runtime,
    /// When the packs had just loaded.
    loaded: Checkpoint,
    usual_language: Arc<str>,
    /// What the packs' lines have been counted in, by path.
    counted: HashMap<String, (String, Arc<Program>)>,
}

impl Backstage<'_> {
    /// What a [`Twin`] of this kernel is made from.
    pub fn blueprint(self) -> Blueprint {
        let (generation, extension_files) = (self.0.generation(), self.tools().scripts.files().clone());
        let mut choices = generation.preferences.given.clone();
        // What is tried out in the running game must not decide a test.
        choices.unsaved_settings = Arc::default();
        let snapshot = Snapshot { packs: generation.sources.clone(), extension_files, choices, rebuilds: 0 };
        Blueprint {
            context: self.0.context.clone(),
            host: self.0.host.clone(),
            snapshot,
            plan: generation.plan.clone(),
        }
    }
}

impl Blueprint {
    pub(super) fn engine(&self) -> &rekindle_vm::Engine {
        &self.context.compiler.engine
    }

    pub(super) fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub(super) fn with_choices(mut self, choices: Choices) -> Self {
        self.snapshot.choices = choices;
        self
    }

    /// The id of each installed pack, with those of the packs that it cannot do without.
    pub(super) fn needs(&self) -> Vec<(PackId, Vec<PackId>)> {
        let needed = |manifest: &Manifest| {
            Vec::from_iter(manifest.dependencies.iter().filter(|(_, it)| !it.optional).map(|(id, _)| id.clone()))
        };
        let installed = self.plan.folders.values();
        installed.map(|it| (it.id.clone(), it.manifest.as_deref().map(needed).unwrap_or_default())).collect()
    }

    /// Has its twins count how often each line of the packs runs.
    #[must_use]
    pub fn with_coverage(self) -> Self {
        let compiler = Compiler::new(self.context.compiler.engine.clone(), Flavour::Counted);
        Self { context: Arc::new(BuildContext { declared: self.context.declared.clone(), compiler }), ..self }
    }

    /// A twin whose packs have loaded. What they say while loading is not said again.
    pub fn start(self, on_notice: impl FnMut(Notice) + Send + 'static) -> Twin {
        let mut runtime = Runtime::new(self.context.clone(), self.host.clone(), None, Box::new(on_notice));
        runtime.attached.role.is_headless = true;
        Tools::of(&runtime).scripts.replace_files(self.snapshot.extension_files.clone());
        let usual_language = self.snapshot.choices.language.clone();
        let mut twin = Twin {
            blueprint: self,
            loaded: runtime.checkpoint(None),
            runtime,
            usual_language,
            counted: HashMap::new(),
        };
        twin.load_afresh();
        twin
    }
}

impl Twin {
    /// Lends it a host's state, which has to be of the type that the kernel was built for.
    pub fn enter<T>(&self, host: &mut dyn Any, run: impl FnOnce(Backstage) -> T) -> T {
        self.runtime.enter(host, || run(Backstage(&self.runtime)))
    }

    pub(super) fn blueprint(&self) -> &Blueprint {
        &self.blueprint
    }

    /// Lets a player's choices change in play, which takes a thread to build on.
    pub(super) fn take_choices(&mut self) {
        if self.runtime.reloads.reloader.is_none() {
            let mut reader = Reader::new(Layout::default(), *self.runtime.budgets());
            reader.snapshot = self.blueprint.snapshot.clone();
            let (context, running) = (self.blueprint.context.clone(), self.runtime.generation());
            match Reloader::start(context, reader, running, None, crossbeam_channel::unbounded()) {
                Ok(reloader) => self.runtime.reloads.reloader = Some(reloader),
                Err(error) => self.runtime.notify(Notice::Problem(Diagnostic::error(error.to_string()))),
            }
        }
    }

    /// Starts over with other choices. Packs that these do not reach stay loaded, and so do the extension's scripts.
    pub(super) fn choose_for_now(&mut self, host: &mut dyn Any, choices: Choices) {
        self.take_choices();
        self.enter(host, |stage| {
            self.runtime.forget_world();
            let Choices { pack_list, settings, language, .. } = choices;
            for chosen in [Chosen::PackList(pack_list), Chosen::Settings(settings), Chosen::Language(language)] {
                self.runtime.order(Order::Look(Hint::Chosen(chosen)));
            }
            stage.silently(Silence::All, || {
                self.runtime.finish_reload();
                self.reset();
            });
        });
    }

    /// Whether it has [played](Self::play) a recording, and has to be [loaded afresh](Self::load_afresh) to lose its choices.
    pub fn has_other_choices(&self) -> bool {
        self.runtime.reloads.reloader.is_some()
    }

    /// Puts all but the packs' variables back as it was when they had just loaded, without a world.
    pub fn rewind(&self) {
        self.go_back(|entry| entry.is_of_a_script() || matches!(entry, Entry::Variable(..)));
    }

    /// As [`rewind`](Self::rewind), with the packs' variables too.
    pub fn reset(&self) {
        self.go_back(Entry::is_of_a_script);
    }

    fn go_back(&self, stays: impl Fn(&Entry) -> bool) {
        self.runtime.forget_world();
        self.runtime.go_back(&self.loaded, stays);
        self.runtime.reseed(self.runtime.declared().seed);
    }

    /// As [`reset`](Self::reset), by loading the packs again, which takes far longer.
    pub fn load_afresh(&mut self) {
        self.runtime.reloads = Default::default();
        let built = cold(&self.blueprint.context, &self.blueprint.snapshot);
        if self.blueprint.context.compiler.flavour == Flavour::Counted {
            for pack in built.generation.in_order() {
                let with_path = |it: &Arc<Program>| (it.source.path().to_owned(), (pack.id().to_string(), it.clone()));
                self.counted.extend(pack.programs.iter().map(with_path));
            }
        }
        self.runtime.forget_world();
        self.runtime.state.replace(State::new(self.runtime.declared().seed));
        self.runtime.start_over(built.generation);
        self.loaded = self.runtime.checkpoint(None);
    }

    /// Loads the packs afresh as if the player had also chosen `settings`, which are in RON, in place
    /// of any that were given before. Returns why packs that were running no longer load.
    pub fn load_with_settings(&mut self, settings: &SortedMap<String, String>) -> Vec<Diagnostic> {
        let (before, mut settings) = (self.runtime.generation(), settings.clone());
        let choices = &mut self.blueprint.snapshot.choices;
        choices.language = settings.remove(LANGUAGE).map_or_else(|| self.usual_language.clone(), Into::into);
        choices.unsaved_settings = Arc::new(settings);
        self.load_afresh();
        let now = self.runtime.generation();
        now.plan
            .order
            .iter()
            .filter(|id| before.packs.contains_key(*id))
            .filter_map(|id| now.left_out.get(id))
            .flatten()
            .cloned()
            .collect()
    }

    /// By pack, path and line: how often each line that starts a statement has run.
    pub fn coverage(&self) -> SortedMap<String, SortedMap<String, SortedMap<usize, u64>>> {
        let mut packs: SortedMap<String, SortedMap<String, SortedMap<usize, u64>>> = SortedMap::new();
        for (path, (pack, program)) in &self.counted {
            let lines = packs.entry(pack.clone()).or_default().entry(path.clone()).or_default();
            for (line, runs) in &program.lines {
                let most = lines.entry(*line).or_default();
                *most = runs.load(Relaxed).max(*most);
            }
        }
        packs
    }
}
