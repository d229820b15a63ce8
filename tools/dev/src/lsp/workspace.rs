//! All that requests are answered from: the loaded project, and the editor's unsaved texts.

use std::collections::{BTreeMap, BTreeSet};

use rekindle::extension::{Reference, ShapeInfo, SourceFile};
use rekindle::{Diagnostic, Origin, Place};
use rekindle_analysis::{Analyser, Analysis, Mention};

use super::paths::Paths;
use super::protocol::{AtPosition, Location, Uri};
use super::text::Text;
use super::{repair, uri};

pub(super) struct Workspace {
    pub analyser: Analyser,
    pub loaded: Loaded,
    /// The open files, by path.
    pub documents: BTreeMap<String, Document>,
    /// Saved scripts that the kernel does not run, since their pack no longer loads.
    held_back: BTreeSet<String>,
}

/// What the kernel has made of the saved files.
pub(super) struct Loaded {
    pub paths: Paths,
    pub reference: Reference,
    pub chapters: Vec<crate::reference::Chapter>,
    pub definitions: Vec<(Origin, rekindle::rhai::Map)>,
    /// Each with what it does.
    pub actions: Vec<(String, String)>,
    pub problems: Vec<Diagnostic>,
    /// The folders whose files are newer than the running code.
    pub held_back: Vec<String>,
    /// The ids of the packs that are not running.
    pub left_out: Vec<String>,
}

pub(super) struct Document {
    pub uri: Uri,
    pub version: i32,
    pub text: Text,
}

/// A cursor in an open file.
#[derive(Clone, Copy)]
pub(super) struct Spot<'a> {
    pub path: &'a str,
    pub text: &'a Text,
    pub offset: usize,
}

impl Workspace {
    pub fn new(analyser: Analyser, loaded: Loaded) -> Self {
        Self { analyser, loaded, documents: BTreeMap::new(), held_back: BTreeSet::new() }
    }

    /// After a reload. The game keeps a pack's old code if the new does not load, but the editor has
    /// to see the new.
    pub fn take_on(&mut self, loaded: Loaded) {
        self.loaded = loaded;
        let mut held_back = BTreeSet::new();
        for folder in &self.loaded.held_back {
            let files = walkdir::WalkDir::new(self.loaded.paths.file(folder)).into_iter().flatten();
            held_back.extend(files.filter_map(|file| self.loaded.paths.of(file.path())).filter(|path| is_script(path)));
        }
        let before = std::mem::replace(&mut self.held_back, held_back);
        for path in &before | &self.held_back {
            self.show_to_analyser(&path);
        }
    }

    /// Returns its path, unless it is outside the project.
    pub fn open(&mut self, document: Document) -> Option<String> {
        let path = self.path_of(&document.uri)?;
        self.documents.insert(path.clone(), document);
        self.show_to_analyser(&path);
        Some(path)
    }

    pub fn close(&mut self, uri: &str) -> Option<String> {
        let path = self.path_of(uri)?;
        self.documents.remove(&path);
        self.show_to_analyser(&path);
        Some(path)
    }

    fn show_to_analyser(&mut self, path: &str) {
        let is_newer = is_script(path) && (self.documents.contains_key(path) || self.held_back.contains(path));
        match is_newer.then(|| self.text(path)).flatten() {
            Some(text) => self.analyser.edit(path, text.as_str()),
            None => self.analyser.close(path),
        }
    }

    /// Whether a script may hold what the kernel has not loaded.
    pub fn may_differ_from_loaded(&self, path: &str) -> bool {
        let is_left_out = |pack: &str| self.loaded.left_out.iter().any(|id| id == pack);
        self.documents.contains_key(path)
            || self.held_back.contains(path)
            || self.loaded.paths.pack_of(path).is_some_and(is_left_out)
    }

    pub fn path_of(&self, uri: &str) -> Option<String> {
        let open = self.documents.iter().find(|(_, document)| document.uri == *uri);
        open.map(|(path, _)| path.clone()).or_else(|| self.loaded.paths.of(&uri::to_path(uri)?))
    }

    /// `None` for what no editor can open, such as a file in a zip.
    pub fn uri_of(&self, path: &str) -> Option<Uri> {
        match self.documents.get(path) {
            Some(document) => Some(document.uri.clone()),
            None => {
                Some(self.loaded.paths.file(path)).filter(|file| file.is_file()).and_then(|file| uri::of_path(&file))
            }
        }
    }

    /// As the editor has it, or else as it is on the disk.
    pub fn text(&self, path: &str) -> Option<Text> {
        self.documents.get(path).map(|document| document.text.clone()).or_else(|| self.saved_text(path))
    }

    pub fn saved_text(&self, path: &str) -> Option<Text> {
        let bytes = std::fs::read(self.loaded.paths.file(path)).ok()?;
        SourceFile::decode(path.into(), &bytes).text().ok().map(Text::new)
    }

    pub fn spot(&self, params: &AtPosition) -> Option<Spot<'_>> {
        let (path, document) = self.documents.get_key_value(&self.path_of(&params.text_document.uri)?)?;
        is_script(path).then(|| Spot { path, text: &document.text, offset: document.text.offset(params.position) })
    }

    /// Of a script as it is now, without the lines that keep it from parsing.
    pub fn analysis(&self, path: &str) -> Option<Analysis> {
        let analysis = self.analyser.analyse(path)?;
        if analysis.parsed { Some(analysis) } else { repair::without_broken_lines(&self.analyser, analysis) }
    }

    /// The name under the cursor, or just before it.
    pub fn mention_at(&self, spot: Spot) -> Option<(Mention, Analysis)> {
        let find = |analysis: Analysis| {
            let mention = analysis.mention_at(spot.offset).or_else(|| analysis.mention_at(spot.offset.checked_sub(1)?));
            Some((mention?.clone(), analysis))
        };
        let analysis = self.analyser.analyse(spot.path)?;
        if analysis.parsed {
            return find(analysis);
        }
        // The line may be the unfinished one, and would then be given up on.
        let line = spot.text.line(spot.text.position(spot.offset).line as usize);
        let finished = || repair::of_line_ending_at(&self.analyser, spot.path, spot.text.as_str(), line.end);
        repair::without_broken_lines(&self.analyser, analysis).and_then(find).or_else(|| find(finished()?))
    }

    /// Of the script that a cursor is in, even if the cursor's own line is unfinished.
    pub fn analysis_around(&self, spot: Spot) -> Option<Analysis> {
        repair::around(&self.analyser, spot.path, spot.text.as_str(), spot.offset)
    }

    /// The scripts that an editor can open and whose text passes `test`, which is far quicker than an analysis.
    pub fn scripts_where(&self, test: impl Fn(&str) -> bool) -> impl Iterator<Item = (Script, Analysis)> {
        self.analyser.paths().into_iter().filter_map(move |path| {
            self.text(&path).filter(|text| test(text.as_str()))?;
            self.script(&path)
        })
    }

    pub fn script(&self, path: &str) -> Option<(Script, Analysis)> {
        let (uri, analysis) = (self.uri_of(path)?, self.analyser.analyse(path)?);
        // Columns are counted in the real text, since a repair changes letters.
        let script = Script { uri, text: Text::new(&analysis.text) };
        Some((script, if analysis.parsed { analysis } else { repair::without_broken_lines(&self.analyser, analysis)? }))
    }

    pub fn location_of(&self, place: &Place) -> Option<Location> {
        let text = self.text(&place.file)?;
        Some(Location { uri: self.uri_of(&place.file)?, range: text.range(&text.find(place)?) })
    }

    pub fn kind(&self, name: &str) -> Option<&ShapeInfo> {
        self.loaded.reference.kinds.iter().find(|kind| kind.name == name)
    }

    pub fn event(&self, name: &str) -> Option<&ShapeInfo> {
        self.loaded.reference.events.iter().find(|event| event.name == name)
    }

    pub fn definition(&self, kind: &str, id: &str) -> Option<&(Origin, rekindle::rhai::Map)> {
        self.loaded.definitions.iter().find(|(origin, _)| origin.id == id && origin.kind == kind)
    }
}

/// Turns the spans of one analysis into locations.
pub(super) struct Script {
    pub uri: Uri,
    pub text: Text,
}

impl Script {
    pub fn location(&self, span: &super::text::Span) -> Location {
        Location { uri: self.uri.clone(), range: self.text.range(span) }
    }
}

fn is_script(path: &str) -> bool {
    path.ends_with(".rhai") && !path.ends_with(".d.rhai")
}
