//! Finds the file that an asset field names.

use rekindle_vm::diagnostic::with_help;

use super::load::Role;
use super::{Generation, Load};
use crate::source::PackSource;

impl Generation {
    /// The asset as `pack:path`, if it exists. Without a pack, `written` is a file of `home`.
    pub fn locate_asset(&self, home: &str, written: &str) -> Result<String, String> {
        let (pack, path) = split(home, written);
        let pack = self.plan.todays_id(pack);
        let source = self.source_of(pack).ok_or_else(|| self.no_pack(pack))?;
        source.file(path)?;
        Ok(format!("{pack}:{}", PackSource::path_inside(path)?))
    }
}

impl Load {
    /// As [`Generation::locate_asset`], among the packs that this load sees.
    pub fn locate_asset(&self, written: &str) -> Result<String, String> {
        let (pack, _) = split(&self.manifest.id, written);
        // A closure that runs again may pass on what a stranger's patch has put there.
        if *pack != *self.manifest.id && self.sees(pack).is_none() && !matches!(self.role, Role::Rerunning(_)) {
            let unknown = with_help(format!("unknown file `{written}`"), "write the path from the pack's root");
            return Err(self.explain_absence(written, unknown));
        }
        let asset = self.around.locate_asset(&self.manifest.id, written)?;
        self.uses.lock().assets.insert(asset.clone());
        Ok(asset)
    }
}

fn split<'a>(home: &'a str, written: &'a str) -> (&'a str, &'a str) {
    written.split_once(':').filter(|(pack, _)| crate::pack::is_pack_id(pack)).unwrap_or((home, written))
}
