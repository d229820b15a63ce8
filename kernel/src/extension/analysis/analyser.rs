//! A project's scripts, saved and unsaved, beside the packs that are loaded.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use rekindle_vm::Engine;
use rhai::Module;

use super::natives::{Documentation, Extras, Natives};
use super::project::Project;
use super::survey::Survey;
use super::tokens::Tokens;
use super::{Analysis, Finding, Signature, TypeInfo, silence, walk};
use crate::extension::Backstage;
use crate::pack::PackId;
use crate::reload::{BuildContext, Generation};
use crate::source::{ExtensionFiles, SourceFile};
use crate::{Diagnostic, event};

/// Given the path of an extension's script, the functions that it sees beside those of packs.
/// `None` leaves the file out.
pub type ScriptFunctions = Box<dyn Fn(&str) -> Option<Arc<Module>> + Send + Sync>;

/// What a kernel has loaded, at one moment. Taking it copies no pack and no file.
pub struct Loaded {
    pub(super) context: Arc<BuildContext>,
    pub(super) generation: Arc<Generation>,
    pub(in crate::extension) scripts: ExtensionFiles,
    pub(super) actions: Vec<String>,
    /// The events that the host listens to.
    pub(super) heard: Vec<String>,
}

/// Analyses the scripts of a project. It borrows nothing from the kernel.
pub struct Analyser {
    pub(super) loaded: Loaded,
    pub(super) documentation: Documentation,
    /// By path.
    pub(super) scripts: BTreeMap<String, Script>,
    functions: ScriptFunctions,
    extras: Vec<(Arc<Module>, Arc<Extras>)>,
}

pub(super) struct Script {
    pub pack: Option<PackId>,
    /// `None` for a pack's own file.
    pub extras: Option<Arc<Extras>>,
    pub saved: Option<Version>,
    pub unsaved: Option<Version>,
}

/// One text of a file.
pub(super) struct Version {
    source: Arc<SourceFile>,
    /// As an editor has it, which may be with `\r\n`.
    typed: Option<String>,
    /// `None` inside if it does not parse.
    survey: OnceLock<Option<Survey>>,
}

#[doc(hidden)]
impl Backstage<'_> {
    /// What an [`Analyser`] needs of the kernel.
    pub fn loaded(self) -> Loaded {
        Loaded {
            context: self.0.context().clone(),
            generation: self.0.generation(),
            scripts: self.0.extension_files().clone(),
            actions: self.0.actions().into_iter().map(|action| action.name).collect(),
            heard: self.0.host_callbacks().subscribers.keys().map(ToString::to_string).collect(),
        }
    }
}

impl Version {
    fn saved(source: Arc<SourceFile>) -> Self {
        Self { source, typed: None, survey: OnceLock::new() }
    }

    fn typed(path: &str, text: &str) -> Self {
        Self { typed: Some(text.to_owned()), ..Self::saved(SourceFile::new(path, text).into()) }
    }

    pub fn survey(&self, engine: &Engine) -> Option<&Survey> {
        self.survey.get_or_init(|| engine.with_tree(&self.source, Survey::of).ok()).as_ref()
    }
}

impl Script {
    /// While the unsaved text does not parse, other files see the saved one.
    pub fn survey(&self, engine: &Engine) -> Option<&Survey> {
        self.unsaved.iter().chain(&self.saved).find_map(|version| version.survey(engine))
    }

    pub fn is_saved_as(&self, version: &Version) -> bool {
        self.saved.as_ref().is_some_and(|saved| saved.source == version.source)
    }
}

impl Analyser {
    /// No file is parsed until it is needed.
    pub fn new(loaded: Loaded, functions: ScriptFunctions) -> Self {
        let documentation = Documentation::of(&loaded.context.declared);
        let mut analyser = Self { loaded, documentation, scripts: BTreeMap::new(), functions, extras: Vec::new() };
        analyser.list_scripts();
        analyser
    }

    /// Moves on to what the same kernel has loaded since. It keeps the unsaved texts, and what it
    /// knows of the files that are as they were.
    pub fn renew(&mut self, loaded: Loaded) {
        self.loaded = loaded;
        self.list_scripts();
    }

    fn list_scripts(&mut self) {
        let (mut earlier, generation) = (std::mem::take(&mut self.scripts), self.loaded.generation.clone());
        let mut files = Vec::new();
        for (id, source) in generation.plan.order.iter().filter_map(|id| Some((id, generation.source_of(id)?))) {
            let script = || Script { pack: Some(id.clone()), extras: None, saved: None, unsaved: None };
            files.extend(source.scripts.values().map(|file| (file.clone(), script())));
        }
        for file in self.loaded.scripts.clone().values() {
            files.extend(self.new_script(file.path()).map(|script| (file.clone(), script)));
        }
        for (file, mut script) in files {
            let known = earlier.get_mut(file.path()).and_then(|it| it.saved.take()).filter(|it| it.source == file);
            let path = file.path().to_owned();
            script.saved = Some(known.unwrap_or_else(|| Version::saved(file)));
            self.scripts.insert(path, script);
        }
        for (path, script) in earlier {
            if let Some(unsaved) = script.unsaved {
                self.set_unsaved(&path, unsaved);
            }
        }
    }

    /// The pack in whose folder a path is, and the rest of the path.
    fn home_of<'p>(&self, path: &'p str) -> Option<(PackId, &'p str)> {
        let plan = &self.loaded.generation.plan;
        path.match_indices('/').find_map(|(at, _)| Some((plan.folders.get(&path[..at])?.id.clone(), &path[at + 1..])))
    }

    /// `None` if no script can have this path.
    fn new_script(&mut self, path: &str) -> Option<Script> {
        let home = self.home_of(path);
        let is_the_packs = home.as_ref().is_some_and(|(_, inside)| !inside.starts_with("tests/"));
        let extras = if is_the_packs { None } else { Some(self.extras_of((self.functions)(path)?)) };
        Some(Script { pack: home.map(|(id, _)| id), extras, saved: None, unsaved: None })
    }

    fn extras_of(&mut self, module: Arc<Module>) -> Arc<Extras> {
        if let Some((_, known)) = self.extras.iter().find(|(known, _)| Arc::ptr_eq(known, &module)) {
            return known.clone();
        }
        let extras = Arc::new(Extras::of(&module));
        self.extras.push((module, extras.clone()));
        extras
    }

    fn set_unsaved(&mut self, path: &str, version: Version) {
        let stray = || Script { pack: None, extras: None, saved: None, unsaved: None };
        let script = self.scripts.remove(path).or_else(|| self.new_script(path)).unwrap_or_else(stray);
        self.scripts.insert(path.to_owned(), Script { unsaved: Some(version), ..script });
    }

    /// Gives a file, which may be new, an unsaved text. Other files see that from now on.
    pub fn edit(&mut self, path: &str, text: &str) {
        self.set_unsaved(path, Version::typed(path, text));
    }

    /// Forgets a file's unsaved text.
    pub fn close(&mut self, path: &str) {
        if let Some(script) = self.scripts.remove(path).filter(|script| script.saved.is_some()) {
            self.scripts.insert(path.to_owned(), Script { unsaved: None, ..script });
        }
    }

    /// Of every script, also those of packs that did not load.
    pub fn paths(&self) -> Vec<String> {
        self.scripts.keys().cloned().collect()
    }

    /// Those of a pack's own scripts, without its tests.
    pub fn paths_of(&self, pack: &str) -> Vec<String> {
        let files = self.loaded.generation.source_of(pack).into_iter().flat_map(|source| source.scripts.values());
        files.map(|file| file.path().to_owned()).collect()
    }

    /// Of a file's unsaved text, or else of its saved one. `None` if there is no such script.
    pub fn analyse(&self, path: &str) -> Option<Analysis> {
        let script = self.scripts.get(path)?;
        Some(self.run(path, script, script.unsaved.as_ref().or(script.saved.as_ref())?))
    }

    /// As if the file had this text, which is not remembered.
    pub fn try_text(&self, path: &str, text: &str) -> Analysis {
        let new = Script { pack: self.home_of(path).map(|(id, _)| id), extras: None, saved: None, unsaved: None };
        self.run(path, self.scripts.get(path).unwrap_or(&new), &Version::typed(path, text))
    }

    fn run(&self, path: &str, script: &Script, version: &Version) -> Analysis {
        let text = version.typed.as_deref().or(version.source.text().ok()).unwrap_or_default();
        let tokens = Tokens::of(text);
        let walked = self.engine().with_tree(&version.source, |tree| {
            let survey = version.survey.get_or_init(|| Some(Survey::of(tree))).as_ref()?;
            let project = Project::new(self, path, script, survey, script.is_saved_as(version));
            Some(walk::walk(&project, tree, &tokens))
        });
        let analysis = match walked {
            Ok(analysis) => {
                let mut analysis = Analysis { parsed: true, ..analysis.unwrap_or_default() };
                silence::remove_silenced(&mut analysis.findings, &tokens);
                analysis
            }
            Err(problem) => Analysis { findings: vec![syntax_error(*problem, &tokens)], ..Analysis::default() },
        };
        Analysis { path: path.into(), pack: script.pack.as_deref().map(Into::into), text: text.into(), ..analysis }
    }

    pub(super) fn engine(&self) -> &Engine {
        &self.loaded.context.compiler.engine
    }

    pub(super) fn natives<'a>(&'a self, script: Option<&'a Script>) -> Natives<'a> {
        let extras = script.and_then(|script| script.extras.as_deref());
        Natives { engine: self.engine(), documentation: &self.documentation, extras }
    }

    /// All native functions that a file can call, by name.
    pub fn functions(&self, path: &str) -> Vec<Signature> {
        self.signatures(path, None)
    }

    /// Those of them that take such a value first, and so are its methods and getters.
    pub fn methods(&self, path: &str, of: &TypeInfo) -> Vec<Signature> {
        let mut all = self.signatures(path, Some(of));
        all.retain(|signature| !signature.name.contains("::"));
        all
    }

    fn signatures(&self, path: &str, receiver: Option<&TypeInfo>) -> Vec<Signature> {
        let natives = self.natives(self.scripts.get(path));
        let is_a_word = |name: &&str| name.starts_with(char::is_alphabetic) && !name.starts_with("index$");
        let names = BTreeSet::from_iter(natives.names().filter(is_a_word));
        names.into_iter().flat_map(|name| natives.signatures(name, receiver.map(|info| &info.ty))).collect()
    }

    /// What a file may write after `import`.
    pub fn imports(&self, path: &str) -> Vec<String> {
        let (generation, home) = (&self.loaded.generation, self.home_of(path).map(|(id, _)| id));
        let manifest = home.as_ref().and_then(|id| generation.plan.packs.get(id)?.manifest.as_ref().ok());
        let mut all = Vec::new();
        for (id, source) in generation.plan.order.iter().filter_map(|id| Some((id, generation.source_of(id)?))) {
            let others = source.scripts.iter().filter(|(_, file)| file.path() != path).map(|(name, _)| name);
            if home.as_ref() == Some(id) {
                all.extend(others.cloned());
            } else if home.is_none() || manifest.is_some_and(|it| it.dependencies.contains_key(id)) {
                all.extend(others.map(|name| format!("{id}:{name}")));
            }
        }
        all
    }

    /// The kernel's, the host's, those that packs declare, and any that some file emits or handles.
    pub fn events(&self) -> Vec<String> {
        let mut all = BTreeSet::from_iter(event::KERNEL.into_iter().chain([event::CONTENT_CHANGED, event::TASK_LOST]));
        all.extend(self.loaded.context.declared.events.keys().map(|name| &**name));
        all.extend(self.loaded.generation.in_order().flat_map(|pack| pack.content.events.keys()).map(|name| &**name));
        for survey in self.scripts.values().filter_map(|script| script.survey(self.engine())) {
            let names = survey.emitted.names.iter().chain(&survey.handled.names).map(|name| name.as_str());
            all.extend(names.filter(|name| event::is_pack_event(name)));
        }
        all.into_iter().map(String::from).collect()
    }

    /// The variables that packs pass to `tr`, by `pack:key`.
    pub(in crate::extension) fn variables_of_texts(&self) -> BTreeMap<String, BTreeSet<String>> {
        let mut passed = BTreeMap::<_, BTreeSet<_>>::new();
        for script in self.scripts.values().filter(|script| script.extras.is_none()) {
            let (Some(pack), Some(survey)) = (&script.pack, script.survey(self.engine())) else { continue };
            for (key, variables) in &survey.texts {
                passed.entry(super::project::qualified(pack, key)).or_default().extend(variables.iter().cloned());
            }
        }
        passed
    }
}

impl std::fmt::Debug for Analyser {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Analyser").field("scripts", &self.scripts.len()).finish_non_exhaustive()
    }
}

fn syntax_error(problem: Diagnostic, tokens: &Tokens) -> Finding {
    let start = problem.place.map_or(0, |place| tokens.lines.offset(place.line, place.column));
    let token = tokens.span(tokens.at_offset(start));
    let span = start..if token.contains(&start) { token.end } else { start };
    Finding { help: problem.help, ..Finding::certain("syntax", span, problem.message) }
}
