//! The command `bundle`: a project's packs as one zip, which a web build fetches.

use std::path::{Path, PathBuf};

use rawzip::ZipArchiveWriter;
use rekindle::Notice;
use rekindle::extension::count;
use walkdir::WalkDir;

use crate::Tool;
use crate::check::Findings;
use crate::deploy::{CHOICES, is_a_zipped_pack, is_clutter, is_in_tests, with_slashes, without_tests};
use crate::exit::{Exit, Outcome, cannot, rename};
use crate::package::add_to_zip;

pub(crate) fn bundle<H: 'static>(tool: &Tool<H>, root: &Path, file: &Path) -> Outcome {
    let Findings { problems, .. } = Findings::of(tool, root)?;
    problems.iter().for_each(|problem| tool.printer.notice(&Notice::Problem(problem.clone())));
    if problems.iter().any(|problem| problem.is_error()) {
        return Err(Exit::Failed.because(format!("the project has errors, so {} was not written", file.display())));
    }
    let (files, path) = (files(root), root.join(file));
    let (zip, draft) = (zip(root, &files)?, path.with_extension(format!("{}.new", std::process::id())));
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    let written = folder.and_then(|()| std::fs::write(&draft, zip)).and_then(|()| rename(&draft, &path));
    written.inspect_err(|_| drop(std::fs::remove_file(&draft))).map_err(cannot("write", &path))?;
    tool.printer.line(format!("bundled: {}, with {}", file.display(), count(files.len(), "file")));
    Ok(Exit::AllWell)
}

/// By their paths from `root`, in order. Tests are left out, and so is a link that leads out of its pack,
/// with which a stranger could have any of the developer's files published.
pub(crate) fn files(root: &Path) -> Vec<PathBuf> {
    let mut files = Vec::from_iter(CHOICES.map(PathBuf::from).into_iter().filter(|name| root.join(name).is_file()));
    for pack in root.join("packs").read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        // A pack's folder may be a link, and lie anywhere.
        let Ok(real) = pack.canonicalize() else { continue };
        let is_inside = |path: &Path| path.canonicalize().is_ok_and(|path| path.starts_with(&real));
        let is_wanted =
            |it: &walkdir::DirEntry| !is_clutter(it.path()) && (!it.path_is_symlink() || is_inside(it.path()));
        let entries = WalkDir::new(&pack).follow_links(true).into_iter().filter_entry(is_wanted).flatten();
        let paths = entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
        let paths = paths.filter_map(|path| Some(path.strip_prefix(root).ok()?.to_owned()));
        files.extend(paths.filter(|path| !is_in_tests(root, path)));
    }
    files.sort();
    files
}

/// It changes when one of the files does.
#[cfg(feature = "server")]
pub(crate) fn version(root: &Path, files: &[PathBuf]) -> u64 {
    use std::hash::{DefaultHasher, Hash, Hasher};

    let mut hasher = DefaultHasher::new();
    for path in files {
        (path, root.join(path).metadata().ok().map(|it| (it.len(), it.modified().ok()))).hash(&mut hasher);
    }
    hasher.finish()
}

pub(crate) fn zip(root: &Path, files: &[PathBuf]) -> Outcome<Vec<u8>> {
    let mut zip = ZipArchiveWriter::new(Vec::new());
    for path in files {
        let bytes = std::fs::read(root.join(path)).map_err(cannot("read", path))?;
        // The kernel says what is wrong with a zip that cannot be read.
        let smaller = is_a_zipped_pack(path).then(|| without_tests(&bytes).ok().flatten()).flatten();
        let name = with_slashes(path).to_string_lossy().into_owned();
        add_to_zip(&mut zip, &name, &smaller.unwrap_or(bytes)).map_err(cannot("bundle", path))?;
    }
    zip.finish().map_err(cannot("bundle", root))
}
