//! A project's scripts, saved and unsaved, beside the packs that are loaded.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use rekindle_vm::{Diagnostic, Engine, SourceFile};
use rhai::Module;

use crate::model::Name;
use crate::natives::{Documentation, Extras, Natives};
use crate::project::{Project, qualified};
use crate::survey::Survey;
use crate::tokens::Tokens;
use crate::{Analysis, Finding, Model, Signature, TypeInfo, silence, walk};

/// Given the path of one of [`Model::scripts`], the functions that it sees beside those of packs.
/// `None` leaves the file out.
pub type ScriptFunctions = Box<dyn Fn(&str) -> Option<Arc<Module>> + Send + Sync>;

/// Analyses the scripts of a project.
pub struct Analyser {
    pub(crate) model: Model,
    documentation: Documentation,
    /// By path.
    pub(crate) scripts: BTreeMap<String, Script>,
    functions: ScriptFunctions,
    extras: Vec<(Arc<Module>, Arc<Extras>)>,
}

pub(crate) struct Script {
    pub pack: Option<Name>,
    /// `None` for a pack's own file.
    pub extras: Option<Arc<Extras>>,
    pub saved: Option<Version>,
    pub unsaved: Option<Version>,
}

/// One text of a file.
pub(crate) struct Version {
    source: Arc<SourceFile>,
    /// As an editor has it, which may be with `\r\n`.
    typed: Option<String>,
    /// `None` inside if it does not parse.
    survey: OnceLock<Option<Survey>>,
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
    pub fn new(model: Model, functions: ScriptFunctions) -> Self {
        let documentation = Documentation::of(&model.functions);
        let mut analyser = Self { model, documentation, scripts: BTreeMap::new(), functions, extras: Vec::new() };
        analyser.list_scripts();
        analyser
    }

    /// Moves on to a later moment of the same project. It keeps the unsaved texts, and what it
    /// knows of the files that are as they were.
    pub fn renew(&mut self, model: Model) {
        (self.documentation, self.model) = (Documentation::of(&model.functions), model);
        self.list_scripts();
    }

    fn list_scripts(&mut self) {
        let (mut earlier, mut files) = (std::mem::take(&mut self.scripts), Vec::new());
        for (id, pack) in &self.model.packs {
            let script = || Script { pack: Some(id.clone()), extras: None, saved: None, unsaved: None };
            files.extend(pack.scripts.values().map(|file| (file.clone(), script())));
        }
        for file in self.model.scripts.clone() {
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
    fn home_of<'p>(&self, path: &'p str) -> Option<(Name, &'p str)> {
        path.match_indices('/')
            .find_map(|(at, _)| Some((self.model.folders.get(&path[..at])?.clone(), &path[at + 1..])))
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
        let files = self.model.packs.get(pack).into_iter().flat_map(|pack| pack.scripts.values());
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

    fn engine(&self) -> &Engine {
        &self.model.engine
    }

    pub(crate) fn natives<'a>(&'a self, script: Option<&'a Script>) -> Natives<'a> {
        let extras = script.and_then(|script| script.extras.as_deref());
        Natives { model: &self.model, documentation: &self.documentation, extras }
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
        let home = self.home_of(path).map(|(id, _)| id);
        let dependencies = home.as_ref().and_then(|id| self.model.packs.get(id)?.dependencies.as_ref());
        let mut all = Vec::new();
        for (id, pack) in &self.model.packs {
            let others = pack.scripts.iter().filter(|(_, file)| file.path() != path).map(|(name, _)| name);
            if home.as_ref() == Some(id) {
                all.extend(others.cloned());
            } else if home.is_none() || dependencies.is_some_and(|it| it.contains(id)) {
                all.extend(others.map(|name| format!("{id}:{name}")));
            }
        }
        all
    }

    /// The kernel's, the host's, those that packs declare, and any that some file emits or handles.
    pub fn events(&self) -> Vec<String> {
        let mut all = BTreeSet::from_iter(self.model.events.keys().map(|name| &**name));
        for survey in self.scripts.values().filter_map(|script| script.survey(self.engine())) {
            let names = survey.emitted.names.iter().chain(&survey.handled.names).map(|name| name.as_str());
            all.extend(names.filter(|name| self.model.rules.is_pack_event(name)));
        }
        all.into_iter().map(String::from).collect()
    }

    /// Whether the kernel, the host or some script may raise an event.
    pub fn may_be_raised(&self, event: &str) -> bool {
        self.ask(|project| match project.is_pack_event(event) {
            true => project.may_be_emitted(event),
            false => !project.is_unknown_event(event),
        })
    }

    /// Whether something may handle an event, or wait for it. A declared one is an offer while it is still raised.
    pub fn may_be_heard(&self, event: &str) -> bool {
        self.ask(|it| it.may_be_handled(event) || it.is_declared_event(event) && it.may_be_emitted(event))
    }

    /// For a question about the project as a whole, which no file asks.
    fn ask(&self, question: impl FnOnce(&Project) -> bool) -> bool {
        let nowhere = Script { pack: None, extras: None, saved: None, unsaved: None };
        question(&Project::new(self, "", &nowhere, &Survey::default(), true))
    }

    /// The variables that packs pass to `tr`, by `pack:key`.
    pub fn variables_of_texts(&self) -> BTreeMap<String, BTreeSet<String>> {
        let mut passed = BTreeMap::<_, BTreeSet<_>>::new();
        for script in self.scripts.values().filter(|script| script.extras.is_none()) {
            let (Some(pack), Some(survey)) = (&script.pack, script.survey(self.engine())) else { continue };
            for (key, variables) in &survey.texts {
                passed.entry(qualified(pack, key)).or_default().extend(variables.iter().cloned());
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
