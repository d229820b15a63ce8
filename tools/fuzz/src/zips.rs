//! A zip is put among the packs, and its manifest, data files and translations are read.
//!
//! Text is taken for sections, which are zipped first: no mutation of a file inside a zip would keep its checksum right.

use std::cell::RefCell;
use std::io::{Cursor, Write};

use rekindle::{Kernel, SavedWorld};
use tempfile::TempDir;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::game::{Game, manifest, scratch_folder};
use crate::{fixtures, sections};

thread_local!(static GAME: RefCell<(Game, TempDir)> = start().into());

fn start() -> (Game, TempDir) {
    let project = scratch_folder();
    std::fs::create_dir(project.path().join("packs")).unwrap();
    let base = [("pack.ron", &*manifest("base")), ("main.rhai", "")];
    (Game::new(Kernel::builder(project.path()).language("de").pack("base", base)), project)
}

fn zipped<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>, options: SimpleFileOptions) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        if zip.start_file(name, options).is_ok() {
            zip.write_all(text.as_bytes()).unwrap();
        }
    }
    zip.finish().unwrap().into_inner()
}

/// A script that reads each of the files, and shows each message in them.
fn reader(files: &[(&str, &str)]) -> String {
    let mut script = String::new();
    for (name, text) in files.iter().filter(|(name, _)| !name.contains(['"', '\\']) && *name != "pack.ron") {
        script +=
            &format!("try {{ files::text(\"{name}\"); store::set(\"k\", files::data(\"{name}\")); }} catch {{}}\n");
        let keys =
            text.lines().filter_map(|line| Some(line.split_once('=')?.0.trim())).filter(|_| name.ends_with(".ftl"));
        for key in keys.filter(|key| key.chars().all(|it| it.is_ascii_alphanumeric() || it == '-')).take(8) {
            script += &format!("try {{ tr(\"{key}\", #{{ count: 2, n: 1.5, name: \"Ann\" }}); }} catch {{}}\n");
        }
    }
    format!("on(\"pack.init\", || {{ {script} }});")
}

pub fn run(input: &[u8]) {
    let zip = match str::from_utf8(input) {
        Ok(text) if !text.starts_with("PK") => {
            let files = sections::split(text, "pack.ron");
            let (manifest, main) = (manifest("z"), reader(&files));
            // Of two with one name, the first is kept.
            let files = files.into_iter().chain([("pack.ron", &*manifest), ("main.rhai", &*main)]);
            zipped(files, SimpleFileOptions::default().compression_method(CompressionMethod::Stored))
        }
        _ => input.to_vec(),
    };
    GAME.with_borrow_mut(|(game, project)| {
        let path = project.path().join("packs/z.zip");
        std::fs::write(&path, zip).unwrap();
        game.kernel.files_changed([&path]);
        game.finish_reload();
        game.kernel.fingerprint();
        game.kernel.languages();
        game.kernel.backstage(&mut game.host, |stage| stage.check_files(&Default::default()));
        if game.kernel.installed_packs().len() > 1 && game.open(SavedWorld::default()) {
            game.save_and_reopen();
        }
        game.close();
        std::fs::remove_file(&path).unwrap();
        game.kernel.files_changed([&path]);
        game.finish_reload();
    });
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    let mut files = fixtures::files("packs/base");
    files.retain(|(name, _)| !name.ends_with(".rhai") && name != "pack.ron");
    files.extend([("pack.ron", manifest("z")), ("größe.json", "[1]".into())].map(|(name, text)| (name.into(), text)));
    seeds.push(sections::join(files.clone()));
    files.push(("main.rhai".into(), "files::data(\"größe.json\"); tr(\"x\");".into()));
    for method in [CompressionMethod::Stored, CompressionMethod::Deflated] {
        for (folder, is_large) in [("", false), ("z/", false), ("", true)] {
            let names = Vec::from_iter(files.iter().map(|(name, _)| format!("{folder}{name}")));
            let options = SimpleFileOptions::default().compression_method(method).large_file(is_large);
            seeds.push(zipped(names.iter().zip(&files).map(|(name, (_, text))| (&**name, &**text)), options));
        }
    }
    let of_packs =
        fixtures::files("packs").into_iter().filter(|(name, _)| !name.ends_with(".rhai")).map(|(_, text)| text);
    let examples = ["ron", "json", "ftl", "fluent"].into_iter().flat_map(fixtures::examples);
    let in_tests = fixtures::texts_in_tests().into_iter().filter(|text| !text.contains(';'));
    for text in of_packs.chain(examples).chain(in_tests) {
        let names: &[&str] = match text.trim_start().chars().next() {
            _ if text.contains("version:") => &["pack.ron"],
            Some('(' | '[' | '{' | '/') => &["d.ron", "d.json"],
            _ => &["locale/en.ftl", "locale/de.ftl"],
        };
        seeds.extend(names.iter().map(|name| sections::join([(name, &text)])));
    }
    seeds
}
