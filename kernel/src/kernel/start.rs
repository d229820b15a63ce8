//! From a builder's declarations to a running kernel.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rekindle_saves::SavesStorage;
use rekindle_sorted::{SortedMap, SortedSet};
use rekindle_vm::{Additions, Compiler, Engine, Flavour, ForeignType};

use super::Kernel;
use crate::choices::is_sound;
use crate::declared::Declared;
use crate::host::Native;
use crate::platform::SavesFolder;
use crate::reload::{BuildContext, Reloader, cold};
use crate::runtime::{HostCallbacks, Role, Runtime, Sign, Sink, Tooling, WorldSettings};
use crate::source::{ChoicesFolder, Hint, Layout, Reader};
use crate::store::Saves;
use crate::{Diagnostic, Error, Notice, api};

/// What a builder holds beside the host's declarations.
#[derive(Default)]
pub(crate) struct Setup {
    pub root: Option<PathBuf>,
    pub pack_roots: Vec<PathBuf>,
    pub in_memory: Vec<Hint>,
    pub language: Arc<str>,
    pub settings: Arc<SortedMap<String, String>>,
    pub choices_folder: Option<PathBuf>,
    #[cfg(feature = "watch")]
    pub watch: bool,
    pub poll: Option<Duration>,
    pub saves_folder: Option<PathBuf>,
    pub saves_storage: Option<Arc<dyn SavesStorage>>,
    #[cfg(feature = "recording")]
    pub recording: Option<crate::recording::Destination>,
    pub worlds: WorldSettings,
    pub sink: Option<Sink>,
    pub callbacks: HostCallbacks,
    pub functions: Vec<Arc<Native>>,
    pub types: Vec<ForeignType>,
    pub tooling: Option<Box<dyn Tooling>>,
    pub role: Role,
}

impl Setup {
    fn layout(&self) -> Result<Layout, Error> {
        let absolute = |path: &Path| {
            dunce::canonicalize(path).or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.into())
        };
        let root =
            self.root.as_deref().map(|root| absolute(if root.as_os_str().is_empty() { ".".as_ref() } else { root }));
        let base = root.clone().unwrap_or_else(|| absolute(".".as_ref()));
        let own = root.as_ref().map(|root| root.join("packs"));
        if let Some(own) =
            own.as_ref().filter(|own| !own.is_dir() && self.pack_roots.is_empty() && self.in_memory.is_empty())
        {
            return Err(Error::NoProject(own.clone()));
        }
        let own = own.filter(|own| own.is_dir());
        let pack_roots = own.into_iter().chain(self.pack_roots.iter().map(|folder| base.join(folder))).collect();
        let within_root =
            |folders: Vec<String>| root.iter().flat_map(|root| folders.iter().map(|it| root.join(it))).collect();
        let extension_roots = self.tooling.as_ref().and_then(|tooling| tooling.folders()).map(within_root);
        let choices = match &self.choices_folder {
            Some(folder) => {
                let shown = folder.join("").display().to_string().replace(std::path::MAIN_SEPARATOR, "/");
                Some(ChoicesFolder { path: absolute(&base.join(folder)), shown, is_sound })
            }
            None => root.clone().map(|path| ChoicesFolder { path, shown: String::new(), is_sound }),
        };
        Ok(Layout { root, pack_roots, extension_roots, choices })
    }

    fn saves(&self, root: Option<&Path>) -> Option<Saves> {
        if let Some(storage) = &self.saves_storage {
            return Some(Saves { storage: storage.clone(), shown: "saves".into() });
        }
        let folder = self.saves_folder.as_deref().or(root.map(|_| "saves".as_ref()))?;
        let path = root.unwrap_or(".".as_ref()).join(folder);
        // The host may change its working folder later.
        let storage = Arc::new(SavesFolder(std::path::absolute(&path).unwrap_or(path)));
        Some(Saves { storage, shown: folder.display().to_string() })
    }
}

/// A function may have been declared before a type of which it knows only the name in Rust.
fn with_declared_names(signature: &str, types: &[ForeignType]) -> String {
    let is_a_separator = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let rename = |piece: &str| {
        let word = piece.trim_end_matches(is_a_separator);
        let name = types.iter().find_map(|it| it.name_in_place_of(word)).unwrap_or(word);
        format!("{name}{}", &piece[word.len()..])
    };
    signature.split_inclusive(is_a_separator).map(rename).collect()
}

impl<H: 'static> Kernel<H> {
    pub(super) fn start(mut declared: Declared, setup: Setup) -> Result<Self, Error> {
        declared.functions = setup.functions.iter().map(|function| function.entry()).collect();
        let of_the_kernel =
            api::functions(&declared).filter(|it| it.is_listed()).map(|it| (it.name(), it.effect_on_the_game()));
        let of_the_host = setup.functions.iter().map(|it| (&*it.described.name, it.effect_on_the_game()));
        for (name, effect) in of_the_host.chain(of_the_kernel.map(|(name, effect)| (name as &str, effect))) {
            declared.effects.entry(name.into()).and_modify(|known| *known = effect.max(*known)).or_insert(effect);
        }
        for function in &mut declared.functions {
            function.signature = with_declared_names(&function.signature, &setup.types);
            function.returns = with_declared_names(&function.returns, &setup.types);
        }
        let layout = setup.layout()?;
        let saves = setup.saves(layout.root.as_deref());
        let (orders, inbox) = crossbeam_channel::unbounded();
        let mut warnings = Vec::<Diagnostic>::new();
        // It listens before the first reading, so that no save falls between the two.
        #[cfg(feature = "watch")]
        let watcher = (setup.watch && setup.poll.is_none() && !crate::platform::IS_WEB).then(|| {
            let unwatched = |why: String| {
                let help = "reload by hand, or have the files polled";
                Diagnostic::warning(rekindle_vm::diagnostic::with_help(format!("saves cannot be watched: {why}"), help))
            };
            use crate::reload::Order;
            let orders = orders.clone();
            let report = move |hint: Result<Hint, String>| {
                drop(orders.send(hint.map_or_else(|why| Order::Tell(unwatched(why)), Order::Look)))
            };
            crate::source::Watcher::start(layout.clone(), report).map_err(|why| warnings.push(unwatched(why))).ok()
        });
        let mut reader = Reader::new(layout.clone(), declared.budgets);
        reader.snapshot.choices.language = setup.language;
        reader.snapshot.choices.settings_of_this_run = setup.settings;
        let hints = setup.in_memory.iter().chain([&Hint::Everything]);
        let read = || hints.for_each(|hint| reader.read(hint, &mut SortedSet::new()));
        let engine = crate::platform::both(read, || {
            let of_the_kernel = api::functions(&declared).map(|function| function.native());
            let of_the_kernel = of_the_kernel.chain(declared.deterministic.then(api::refused_timestamp));
            let of_the_kernel = of_the_kernel.chain(declared.ecs.iter().flat_map(api::getters));
            let of_the_host = setup.functions.iter().map(|function| function.clone().for_scripts());
            let listed =
                api::functions(&declared).filter(|it| it.is_listed()).map(|function| function.signature.to_owned());
            let additions = Additions {
                scopes: vec![of_the_kernel.collect(), of_the_host.collect()],
                types: api::types().into_iter().chain(setup.types).collect(),
                signatures: listed
                    .chain(declared.functions.iter().map(|function| function.signature.clone()))
                    .collect(),
            };
            Engine::new(declared.budgets.limits(), crate::platform::PLATFORM, additions)
        });
        let context = Arc::new(BuildContext {
            declared: Arc::new(declared),
            compiler: Compiler::new(Arc::new(engine), Flavour::Pack),
        });

        let sink = setup.sink.unwrap_or_else(|| Box::new(|notice| notice.log()));
        let mut runtime = Runtime::new(context.clone(), Arc::new(setup.callbacks), layout.root, sink);
        runtime.worlds.get_mut().settings = WorldSettings { saves, ..setup.worlds };
        runtime.attached.role = setup.role;
        runtime.attached.tooling = setup.tooling.map(Into::into).unwrap_or_default();
        runtime.tell(Sign::FirstFiles(reader.snapshot.extension_files.clone()));
        warnings.append(&mut reader.warnings);
        warnings.into_iter().for_each(|warning| runtime.notify(Notice::Problem(warning)));
        runtime.install(cold(&context, &reader.snapshot));
        #[cfg(feature = "recording")]
        if let Some(destination) = &setup.recording {
            crate::recording::PlayRecorder::attach(&runtime, destination)?;
        }
        match Reloader::start(context, reader, runtime.generation(), setup.poll, (orders, inbox)) {
            Ok(reloader) => runtime.reloads.reloader = Some(reloader),
            Err(error) => {
                runtime.notify(Notice::Problem(Diagnostic::warning(format!("packs cannot be reloaded: {error}"))))
            }
        }
        Ok(Self {
            #[cfg(feature = "watch")]
            _watcher: watcher.flatten(),
            runtime,
            choices: layout.choices,
            host: PhantomData,
        })
    }
}
