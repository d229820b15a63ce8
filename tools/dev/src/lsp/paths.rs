//! Between the files on the disk and the kernel's paths, such as `packs/farm/main.rhai`.

use std::path::{Path, PathBuf};

pub(super) struct Paths {
    /// As the editor spells it.
    root: PathBuf,
    /// The id and the folder of each pack.
    pub packs: Vec<(String, String)>,
    /// Where each pack's folder, and then the root, really is. A pack may be a link, or lie outside the project.
    real_folders: Vec<(PathBuf, String)>,
}

impl Paths {
    pub fn new(root: &Path, packs: Vec<(String, String)>) -> Self {
        let folders = packs.iter().map(|(_, folder)| format!("{folder}/")).chain([String::new()]);
        let real_folders = folders.filter_map(|it| Some((root.join(&it).canonicalize().ok()?, it))).collect();
        Self { root: root.into(), packs, real_folders }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn file(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    /// `None` outside the project. The file need not exist yet.
    pub fn of(&self, file: &Path) -> Option<String> {
        let with_slashes = |inside: &Path| Some(inside.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"));
        if let Ok(inside) = file.strip_prefix(&self.root) {
            return with_slashes(inside);
        }
        let real = file.ancestors().find_map(|it| {
            Some(PathBuf::from_iter(
                it.canonicalize().ok()?.components().chain(file.strip_prefix(it).ok()?.components()),
            ))
        })?;
        let inside = |(folder, shown): &(PathBuf, String)| {
            Some(format!("{shown}{}", with_slashes(real.strip_prefix(folder).ok()?)?))
        };
        self.real_folders.iter().find_map(inside)
    }

    /// The id of the pack that a file is in.
    pub fn pack_of(&self, path: &str) -> Option<&str> {
        let holds_it = |folder: &str| path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'));
        self.packs.iter().find(|(_, folder)| holds_it(folder)).map(|(id, _)| id.as_str())
    }
}
