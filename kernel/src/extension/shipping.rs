//! What tools need to know of packs that are to be shipped and installed: their files and their texts.

use rekindle_sorted::SortedMap;
use rekindle_vm::size;

use super::Backstage;
use crate::{Error, InstalledPack, PackFile};

impl Backstage<'_> {
    /// See [`Kernel::installed_packs`](crate::Kernel::installed_packs).
    pub fn installed_packs(self) -> Vec<InstalledPack> {
        self.0.installed_packs()
    }

    /// All that a player needs of a pack, by the path inside it. Scripts are in UTF-8, with `\n`.
    ///
    /// # Errors
    /// There is no such pack, a script is not text, or a zip of it would be over this host's limits.
    pub fn files_to_ship(self, id: &str) -> Result<SortedMap<String, PackFile>, Error> {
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
}
