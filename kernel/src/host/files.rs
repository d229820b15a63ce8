//! The running packs' files, texts and settings, as the host's own code reads them.

use rekindle_vm::diagnostic::with_help;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Packs;
use crate::convert::{Spare, from_script, to_script};
use crate::{Asset, Diagnostic, Error, Notice, PackFile};

impl<H: 'static> Packs<'_, H> {
    /// The file that an asset names. Ask again after a reload that lists it in [`Reload::assets`](crate::Reload::assets).
    ///
    /// # Errors
    /// Its pack is not running, or has no such file.
    pub fn file(self, asset: &Asset) -> Result<PackFile, Error> {
        let (generation, pack) = (self.runtime.generation(), asset.pack());
        let source = generation.source_of(pack).filter(|_| generation.packs.contains_key(pack));
        let file = source.ok_or_else(|| generation.no_pack(pack)).and_then(|source| source.file(asset.path()));
        file.cloned().map_err(Error::Unknown)
    }

    /// Every file of the running packs that is neither a script nor a manifest.
    pub fn files(self) -> Vec<(Asset, PackFile)> {
        let generation = self.runtime.generation();
        let sources = generation.in_order().filter_map(|pack| Some((pack.id(), generation.source_of(pack.id())?)));
        let of_packs = sources.flat_map(|(id, source)| source.files.iter().map(move |file| (id, file)));
        of_packs.map(|(id, (path, file))| (Asset::new(&**id, path), file.clone())).collect()
    }

    /// The text `pack:key` in the player's language. `variables` is a struct, a map, or `()`.
    ///
    /// As for scripts, there is always a text: an unknown key gives itself, and a warning.
    pub fn tr(self, key: &str, variables: impl Serialize) -> String {
        let warn = |problem: &dyn Fn() -> String| {
            if self.runtime.is_first_miss_of(key.split(':').next().unwrap_or_default(), key) {
                self.runtime.notify(Notice::Problem(Diagnostic::warning(problem())));
            }
        };
        let Some((pack, name)) = key.split_once(':') else {
            warn(&|| {
                with_help(
                    format!("the host has asked for the text `{key}` without naming its pack"),
                    format!("write \"pack:{key}\""),
                )
            });
            return key.to_owned();
        };
        let variables = to_script(&variables).map_err(|why| warn(&|| format!("the variables of `{key}`: {why}")));
        let variables = variables.ok().and_then(|value| value.as_map().cloned()).unwrap_or_default();
        let preferences = self.runtime.generation().preferences.clone();
        let of_a_test = self.runtime.language_of_a_test();
        let translated =
            preferences.texts.translate(of_a_test.as_deref().unwrap_or(preferences.language()), pack, name, &variables);
        if let Some(flaw) = &translated.flaw {
            warn(&|| preferences.texts.describe(flaw, pack, name));
        }
        translated.text
    }

    /// The setting with this full name, such as `caravan:hard`.
    ///
    /// # Errors
    /// There is no such setting, or it is no `T`.
    pub fn setting<T: DeserializeOwned>(self, name: &str) -> Result<T, Error> {
        let value = self.runtime.setting(name).map_err(Error::Unknown)?;
        from_script(&value, Spare::Ignored).map_err(|why| Error::Value(format!("the setting `{name}`: {why}")))
    }
}
