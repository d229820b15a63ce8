//! What tools need to know of packs that are to be shipped and installed: their files and their texts.

use std::collections::{BTreeMap, BTreeSet};

use super::Backstage;
use crate::budgets::size;
use crate::script::{LiteralCall, literal_calls};
use crate::source::PackSource;
use crate::{Diagnostic, Error, InstalledPack, PackFile, SettingInfo};

impl Backstage<'_> {
    /// See [`Kernel::installed_packs`](crate::Kernel::installed_packs).
    pub fn installed_packs(self) -> Vec<InstalledPack> {
        self.0.installed_packs()
    }

    /// See [`Kernel::settings`](crate::Kernel::settings).
    pub fn settings(self) -> Vec<SettingInfo> {
        self.0.settings()
    }

    /// All that a player needs of a pack, by the path inside it. Scripts are in UTF-8, with `\n`.
    ///
    /// # Errors
    /// There is no such pack, a script is not text, or a zip of it would be over this host's limits.
    pub fn files_to_ship(self, id: &str) -> Result<BTreeMap<String, PackFile>, Error> {
        let generation = self.0.generation();
        let source = generation.source_of(id).ok_or_else(|| Error::Unknown(generation.no_pack(id)))?;
        let mut files = source.files.clone();
        let scripts = source.scripts.iter().map(|(name, file)| (format!("{name}.rhai"), file));
        for (path, file) in scripts.chain(source.manifest.iter().map(|file| ("pack.ron".to_owned(), file))) {
            files.insert(path, PackFile::of_text(file).map_err(Error::Unreadable)?);
        }
        let budgets = self.0.declared().budgets;
        if files.len() > budgets.archive_files
            || files.values().map(PackFile::size).sum::<u64>() > budgets.archive_size as u64
        {
            let (most, bytes) = (budgets.archive_files, size(budgets.archive_size));
            return Err(Error::File(format!(
                "a zipped pack may have {most} files, of {bytes} in all, and `{id}` has more"
            )));
        }
        Ok(files)
    }

    /// A line for each language of each pack, which says how much of it has been translated.
    pub fn completeness_of_texts(self) -> Vec<String> {
        self.0.generation().preferences.texts.completeness()
    }

    /// The problems of `.ftl` files, and of calls that spell out the text, setting or file that they ask for.
    pub(super) fn lint_names(self) -> Vec<Diagnostic> {
        let (generation, engine) = (self.0.generation(), &self.0.context().compiler.engine);
        let is_the_hosts =
            |name: &str| self.0.declared().functions.iter().any(|it| it.signature.split('(').next() == Some(name));
        let mut natives = vec!["tr", "settings::get", "files::text", "files::data"];
        natives.retain(|name| !is_the_hosts(name));
        let (mut problems, mut passed) = (Vec::new(), BTreeMap::<String, BTreeSet<String>>::new());
        for (id, source) in generation.in_order().filter_map(|it| Some((it.id(), generation.source_of(it.id())?))) {
            for call in source.scripts.values().flat_map(|file| literal_calls(engine, file, &natives)) {
                let (pack, name) = call.text.split_once(':').unwrap_or((id, &call.text));
                passed.entry(format!("{pack}:{name}")).or_default().extend(call.keys.iter().flatten().cloned());
                // It may well be asked for only where that pack is there.
                if generation.packs.contains_key(pack) {
                    let problem = self.check_name(&call, source, pack, name);
                    problems.extend(problem.map(|problem| problem.in_pack(id).at(call.site.place())));
                }
            }
        }
        let is_installed = |id: &str| generation.plan.folders.values().any(|candidate| *candidate.id == *id);
        problems.extend(generation.preferences.texts.check_files(is_installed, &passed));
        problems
    }

    fn check_name(self, call: &LiteralCall, source: &PackSource, pack: &str, name: &str) -> Option<Diagnostic> {
        // A setting or a file that is missing throws, which a script may be ready for.
        match call.function.as_str() {
            "tr" => {
                let texts = &self.0.generation().preferences.texts;
                texts.check_call(pack, name, call.keys.as_deref()).err().map(Diagnostic::error)
            }
            "settings::get" => self.0.setting(&format!("{pack}:{name}")).err().map(Diagnostic::warning),
            _ => source.file(name).err().map(Diagnostic::warning),
        }
    }
}
