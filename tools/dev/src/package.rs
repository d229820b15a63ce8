//! The command `package`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::DeflateEncoder;
use rawzip::time::UtcDateTime;
use rawzip::{CompressionMethod, ZipArchiveWriter};
use rekindle::extension::{SortedMap, count, is_device_name, replace_file, unknown};
use rekindle::{InstalledPack, Notice, PackFile, PackState};
use semver::Version;

use crate::Tool;
use crate::check::Findings;
use crate::exit::{Exit, Outcome, cannot};

const FOLDER: &str = "dist";
/// The earliest time that a zip can hold, in Unix time.
const START_OF_1980: i64 = 315_532_800;

pub(crate) fn package<H: 'static>(tool: &Tool<H>, root: &Path, id: &str, strict: bool) -> Outcome {
    let Findings { kernel, mut host, problems, .. } = Findings::of(tool, root)?;
    let installed = kernel.installed_packs();
    let Some(pack) = installed.iter().find(|pack| pack.id == id) else {
        return Err(Exit::WrongRequest.because(unknown("pack", id, installed.iter().map(|pack| pack.id.as_str()))));
    };
    let own = Vec::from_iter(problems.into_iter().filter(|problem| problem.pack.as_deref() == Some(id)));
    own.iter().for_each(|problem| tool.printer.notice(&Notice::Problem(problem.clone())));
    if own.iter().any(|problem| problem.is_error()) {
        return Err(Exit::Failed.because(format!("`{id}` has errors, so it was not packaged")));
    } else if strict && !own.is_empty() {
        return Err(Exit::Failed.because(format!("`{id}` has warnings, so it was not packaged")));
    } else if pack.state != PackState::Running {
        let reason = pack.reason.as_deref().unwrap_or_default();
        return Err(Exit::Failed.because(format!("`{id}` cannot be checked, so it was not packaged: {reason}")));
    } else if let Some(newer) = installed.iter().find(|other| other.id == id && is_newer(other, pack)) {
        let reason = newer.reason.as_deref().unwrap_or_default();
        return Err(Exit::Failed.because(format!("{} was not packaged: {reason}", newer.folder)));
    } else if is_device_name(id) {
        return Err(Exit::Failed.because(format!("`{id}` was not packaged: Windows does not allow that name")));
    }
    let files = kernel.backstage(&mut host, |stage| stage.files_to_ship(id))?;
    check_names(&files)?;

    let name = format!("{FOLDER}/{id}-{}.zip", pack.version);
    let path = root.join(&name);
    replace_file(&path, |file| write(file, id, &files)).map_err(cannot("write", &path))?;
    tool.printer.line(format!("packaged: {name}, with {}", count(files.len(), "file")));
    if !own.is_empty() {
        tool.printer.line(format!("it has {}, which `--strict` would refuse", count(own.len(), "warning")));
    }
    Ok(Exit::AllWell)
}

fn is_newer(one: &InstalledPack, other: &InstalledPack) -> bool {
    matches!((Version::parse(&one.version), Version::parse(&other.version)), (Ok(one), Ok(other)) if one > other)
}

/// Refuses what a player could not unzip on Windows or macOS.
fn check_names(files: &SortedMap<String, PackFile>) -> Outcome<()> {
    let mut seen = BTreeMap::new();
    for (path, file) in files {
        let why = match seen.insert(path.to_lowercase(), path) {
            Some(twin) => format!("it differs from {twin} only in letter case"),
            None if !path.split('/').all(is_portable) => "Windows does not allow that name".to_owned(),
            None => continue,
        };
        return Err(Exit::Failed.because(format!("{} cannot be packaged: {why}\nhelp: rename it", file.path())));
    }
    Ok(())
}

fn is_portable(name: &str) -> bool {
    let is_refused = |letter: char| letter.is_control() || "\\:*?\"<>|\u{fffd}".contains(letter);
    !is_device_name(name) && !name.ends_with(['.', ' ']) && !name.contains(is_refused)
}

/// Nothing of the machine or the moment goes in, so the same files give the same bytes.
fn write(out: &mut File, id: &str, files: &SortedMap<String, PackFile>) -> io::Result<()> {
    let mut zip = ZipArchiveWriter::new(BufWriter::new(out));
    for (inside, file) in files {
        let bytes = file.read().map_err(io::Error::other)?;
        add_to_zip(&mut zip, &format!("{id}/{inside}"), &bytes).map_err(io::Error::other)?;
    }
    zip.finish().map_err(io::Error::other)?.flush()
}

pub(crate) fn add_to_zip(
    zip: &mut ZipArchiveWriter<impl Write>,
    name: &str,
    bytes: &[u8],
) -> Result<(), rawzip::Error> {
    let (mut entry, checksum) = zip
        .new_file(name)
        .compression_method(CompressionMethod::DEFLATE)
        .last_modified(UtcDateTime::from_unix(START_OF_1980))
        .unix_permissions(0o644)
        .start()?;
    let mut writer = checksum.wrap(DeflateEncoder::new(&mut entry, Compression::default()));
    writer.write_all(bytes)?;
    let (encoder, written) = writer.finish()?;
    encoder.finish()?;
    entry.finish(written).map(drop)
}
