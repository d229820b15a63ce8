//! A project's packs as one zip, which a web build fetches. `bundle` writes it, and `dev --serve` serves it.

use std::io::Write;
use std::path::{Path, PathBuf};

use rawzip::ZipArchiveWriter;
use rekindle::Notice;
use rekindle::extension::{count, replace_file};
use walkdir::WalkDir;

use crate::Tool;
use crate::check::Findings;
use crate::deploy::{CHOICES, is_a_zipped_pack, is_clutter, is_in_tests, with_slashes, without_tests};
use crate::exit::{Exit, Outcome, cannot};
use crate::package::add_to_zip;

pub(crate) fn bundle<H: 'static>(tool: &Tool<H>, root: &Path, file: &Path) -> Outcome {
    let Findings { problems, .. } = Findings::of(tool, root)?;
    problems.iter().for_each(|problem| tool.printer.notice(&Notice::Problem(problem.clone())));
    if problems.iter().any(|problem| problem.is_error()) {
        return Err(Exit::Failed.because(format!("the project has errors, so {} was not written", file.display())));
    }
    let (files, path) = (files(root), root.join(file));
    let zip = zip(root, &files)?;
    replace_file(&path, |file| file.write_all(&zip)).map_err(cannot("write", &path))?;
    tool.printer.line(format!("bundled: {}, with {}", file.display(), count(files.len(), "file")));
    Ok(Exit::AllWell)
}

/// By their paths from `root`, in order. Tests are left out, and so is a link that leads out of its pack,
/// with which a stranger could have any of the developer's files published.
fn files(root: &Path) -> Vec<PathBuf> {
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

fn zip(root: &Path, files: &[PathBuf]) -> Outcome<Vec<u8>> {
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

#[cfg(feature = "server")]
pub(crate) struct Served {
    pub root: PathBuf,
    pub printer: crate::printer::Printer,
}

#[cfg(feature = "server")]
impl rekindle_remote::WebProject for Served {
    fn version(&self) -> u64 {
        use std::hash::{DefaultHasher, Hash, Hasher};

        let mut hasher = DefaultHasher::new();
        for path in files(&self.root) {
            let stamp = self.root.join(&path).metadata().ok().map(|it| (it.len(), it.modified().ok()));
            (path, stamp).hash(&mut hasher);
        }
        hasher.finish()
    }

    fn zip(&self) -> Result<Vec<u8>, String> {
        zip(&self.root, &files(&self.root)).map_err(|stop| stop.1.message)
    }

    fn show_error(&self, text: &str) {
        let lines = Vec::from_iter(text.lines().take(40).map(|line| format!("[browser] {line:.500}")));
        self.printer.notice(&Notice::line(log::Level::Error, lines.join("\n")));
    }
}
