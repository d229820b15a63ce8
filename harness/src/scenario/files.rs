//! Scenarios on disk.

use std::path::{Path, PathBuf};

use rekindle::extension::unknown;
use serde_json::Value;

use crate::Error;

pub(crate) const FOLDER: &str = "harness/scenarios";

/// The names of the scenarios in `harness/scenarios/` of the project at `root`, in order.
pub fn scenario_names(root: &Path) -> Vec<String> {
    let files = root.join(FOLDER).read_dir().into_iter().flatten().flatten();
    let mut names =
        Vec::from_iter(files.filter_map(|it| Some(it.file_name().to_str()?.strip_suffix(".json")?.to_owned())));
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    names
}

/// Reads the JSON of a scenario. `name` is a path from the folder `root`, or the name of a file in
/// its `harness/scenarios/`.
///
/// # Errors
/// There is no such file, or it is not JSON.
pub fn read_scenario(root: &Path, name: &Path) -> Result<Value, Error> {
    let (own, shown) = (root.join(FOLDER), name.to_string_lossy());
    let places = [root.join(name), own.join(name), own.join(format!("{shown}.json"))];
    let read = |path: &PathBuf| {
        let from_the_root = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
        crate::json::read_handwritten(path, &from_the_root.replace(std::path::MAIN_SEPARATOR, "/"))
    };
    let found = places.iter().find(|path| path.is_file()).map(read);
    let missing = || Error::Request(unknown("scenario", &shown, scenario_names(root).iter().map(String::as_str)));
    found.transpose()?.flatten().ok_or_else(missing)
}
