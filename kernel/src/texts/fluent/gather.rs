//! Reads the packs' `.ftl` files, as far as there is room for them, and sorts their texts by the pack that they are for.

use std::sync::Arc;

use rekindle_sorted::{Order, SortedMap, SortedSet};
use rekindle_vm::diagnostic::with_help;
use rekindle_vm::size;

use super::Texts;
use super::catalog::PackTexts;
use super::entries::size_in_memory;
use super::file::Ftl;
use crate::budgets::Budgets;
use crate::pack::{Manifest, PackId, Plan};
use crate::source::{PackFile, PackSource};
use crate::texts::{language_tag, locale_files};

/// In one pack. A text may have to be looked for in each.
const MOST_LANGUAGES: usize = 500;
/// What even an empty file counts as, since its problems take room too.
const FILE_BYTES: usize = 16 << 10;

/// Each with its path from `locale/`, without the ending.
fn ftl_files(source: &PackSource) -> impl Iterator<Item = (&str, &PackFile)> {
    locale_files(source).filter_map(|(path, file)| Some((name_of_ftl(path)?, file)))
}

impl Texts {
    /// Takes the texts of `packs`, which are in load order, and returns the packs whose texts have changed.
    pub fn gather<'a>(
        &mut self,
        plan: &Plan,
        packs: impl Iterator<Item = (&'a Manifest, &'a PackSource)>,
        budgets: &Budgets,
    ) -> SortedSet<PackId> {
        let mut packs = Vec::from_iter(packs.map(|(manifest, source)| (manifest, source, Vec::new())));
        // If there is no room for all, those that take the most are the ones to go without.
        let mut by_size = Vec::from_iter(&mut packs);
        by_size.order_by_cached_key(|(_, source, _)| {
            ftl_files(source).map(|(_, file)| file.size() + FILE_BYTES as u64).sum::<u64>()
        });
        let mut room = budgets.translations_size.saturating_mul(2);
        for (manifest, source, parsed) in by_size {
            *parsed = self.read_pack(&manifest.id, source, budgets, &mut room);
        }

        let installed = SortedSet::from_iter(plan.folders.values().map(|candidate| &candidate.id));
        let (mut files, mut by_subject) = (SortedMap::new(), SortedMap::<PackId, Vec<Arc<Ftl>>>::new());
        for (manifest, source, parsed) in packs {
            for ((name, file), ftl) in ftl_files(source).zip(parsed) {
                let subjects = subjects(name, manifest, source, &installed);
                for subject in subjects.iter().filter(|_| ftl.language.is_some()) {
                    by_subject.entry(subject.clone()).or_default().push(ftl.clone());
                }
                files.insert(file.path().to_owned(), (ftl, subjects));
            }
        }
        let mut changed = SortedSet::from_iter(self.packs.keys().filter(|id| !by_subject.contains_key(*id)).cloned());
        let mut packs = SortedMap::new();
        for (id, mut files) in by_subject {
            files.order_by_key(|file| file.author != id);
            let is_same = |old: &&Arc<PackTexts>| old.files.iter().map(Arc::as_ptr).eq(files.iter().map(Arc::as_ptr));
            let texts = self.packs.get(&id).filter(is_same).cloned().unwrap_or_else(|| {
                changed.insert(id.clone());
                Arc::new(PackTexts::new(&id, files))
            });
            packs.insert(id, texts);
        }
        *self = Self { files: Arc::new(files), packs: Arc::new(packs) };
        changed
    }

    /// The first of a pack's files, up to the one that is over a limit. `room` is what is left for all packs.
    fn read_pack(&self, id: &PackId, source: &PackSource, budgets: &Budgets, room: &mut usize) -> Vec<Arc<Ftl>> {
        let (mut parsed, mut languages, mut taken) = (Vec::new(), SortedSet::new(), 0_usize);
        for (name, file) in ftl_files(source) {
            let (text, language) = (file.text(budgets.file_size), language_of(name));
            let known = self.files.get(file.path()).map(|(known, _)| known);
            let known = known.filter(|it| it.language.is_some() && it.source == text && it.author == *id);
            // One that is no valid text is held all the same.
            let of_texts = || text.text().map_or(3 * budgets.file_size.min(file.size() as usize), size_in_memory);
            let bytes = known.map_or_else(|| of_texts().saturating_add(FILE_BYTES), |known| known.size);
            languages.extend(language.clone());
            taken = taken.saturating_add(bytes);
            let limit = budgets.translations_size;
            let refusal = if languages.len() > MOST_LANGUAGES {
                format!("its pack has more than the limit of {MOST_LANGUAGES} languages")
            } else if taken > limit {
                format!("its pack's translations take more than the limit of {} in memory", size(limit))
            } else if bytes > *room {
                format!("all packs' translations take more than the limit of {} in memory", size(2 * limit))
            } else {
                *room -= bytes;
                parsed.push(known.cloned().unwrap_or_else(|| {
                    Arc::new(match language {
                        Ok(language) => Ftl { size: bytes, ..Ftl::parse(text, id, language) },
                        Err(why) => Ftl::refused(file.path(), id, &why),
                    })
                }));
                continue;
            };
            let why = with_help(refusal, "the files after it are not read either");
            parsed.push(Arc::new(Ftl::refused(file.path(), id, &why)));
            break;
        }
        parsed
    }
}

fn language_of(name: &str) -> Result<String, String> {
    let help = "call it locale/de.ftl, or put it into a folder such as locale/de/";
    if name.ends_with(".ftl") {
        return Err(with_help("its name does not end in .ftl", help));
    }
    let language = name.split('/').next().unwrap_or(name);
    let tag = language_tag(language).ok().filter(|_| !language.contains('.'));
    tag.ok_or_else(|| with_help(format!("`{language}` names no language"), help))
}

/// The packs whose texts are in the file `name` of a pack's `locale/`.
fn subjects(name: &str, author: &Manifest, source: &PackSource, installed: &SortedSet<&PackId>) -> Vec<PackId> {
    let own = author.id.clone();
    let Some(named) = name.split_once('/').map(|(_, file)| PackId::from(file)) else { return vec![own] };
    if let Some(dependency) = author.id_of_dependency(&named) {
        vec![dependency.clone()]
    } else if author.dependencies.contains_key(&named) {
        vec![named]
    } else if named == own || !installed.contains(&named) {
        vec![own]
    } else if source.scripts.is_empty() {
        vec![named]
    } else {
        // A pack must not lose its `items.ftl` when a player installs a stranger's pack called `items`.
        vec![named, own]
    }
}

fn name_of_ftl(path: &str) -> Option<&str> {
    // Windows hides the ending that Notepad adds. Such a file is taken, so that it is warned of.
    let is_misnamed = path.ends_with(".ftl.txt");
    path.rsplit_once('.').filter(|(_, ending)| ending.eq_ignore_ascii_case("ftl") || is_misnamed).map(|(name, _)| name)
}
