//! Packs in zips, as different systems make them, and as downloads damage them.

use std::io::{Cursor, Write};

use rekindle::{Asset, Budgets, Kernel, PackState};
use zip::write::SimpleFileOptions;

use crate::rig::{Project, Rig, assert_holds, manifest};

const MAIN: &str = r#"import "gemüse/möhre" as it; on("a:x", || say(it::NAME + files::text("daten/größe.txt")));"#;

fn zip(files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, text) in files {
        zip.start_file(*path, SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn version(number: &str, more: &[(&str, &str)]) -> Vec<u8> {
    let (manifest, main) = (format!(r#"(id: "a", version: "{number}")"#), format!(r#"on("a:x", || say("{number}"));"#));
    zip(&[&[("a/pack.ron", &*manifest), ("a/main.rhai", &main)], more].concat())
}

/// Changes a field of each entry, in its own header and in the table of contents.
fn edit_headers(zip: &mut [u8], offset: usize, edit: impl Fn(&mut [u8])) {
    for (signature, offset) in [(b"PK\x03\x04", offset), (b"PK\x01\x02", offset + 2)] {
        for at in Vec::from_iter((0..zip.len()).filter(|at| zip[*at..].starts_with(signature))) {
            edit(&mut zip[at + offset..]);
        }
    }
}

/// Writes other bytes, of the same length, wherever a name stands.
fn respelt(mut zip: Vec<u8>, name: &str, bytes: &[u8]) -> Vec<u8> {
    for at in Vec::from_iter((0..zip.len()).filter(|at| zip[*at..].starts_with(name.as_bytes()))) {
        zip[at..at + name.len()].copy_from_slice(bytes);
    }
    zip
}

#[test]
fn names_in_the_code_page_of_a_windows_are_read_as_the_pack_spells_them() {
    for (name, bytes) in [
        ("größe", &b"gr\x94\xe1e"[..]),
        ("pão", b"p\xc6o"),
        ("żółw", b"\xbe\xa2\x88w"),
        ("меч", b"\xac\xa5\xe7"),
        // Its second byte is that of a backslash.
        ("表", b"\x95\x5c"),
        ("武器", b"\xce\xe4\xc6\xf7"),
    ] {
        let main = format!(r#"import "{name}" as it; on("a:x", || say(it::A + files::text("{name}" + 2 + ".txt")));"#);
        let blank = "Q".repeat(bytes.len());
        let (script, text) = (format!("{blank}.rhai"), format!("{blank}2.txt"));
        let files =
            [("pack.ron", &*manifest("a", "")), ("main.rhai", &main), (&script, "export const A = 1;"), (&text, "2")];
        let project = Project::new(&[]);
        project.write("packs/a.zip", respelt(zip(&files), &blank, bytes));
        let mut rig = project.start();
        assert_eq!((rig.emit("a:x"), rig.log()), (vec!["12".into()], String::new()), "{name}");
    }
}

#[test]
fn a_second_name_in_unicode_counts_only_while_it_belongs_to_the_first() {
    for (written_for, name) in [("a/x.png", "ü.png"), ("a/old.png", "x.png")] {
        let field = [&[1][..], &crc32fast::hash(written_for.as_bytes()).to_le_bytes(), "a/ü.png".as_bytes()].concat();
        let mut options = zip::write::FullFileOptions::default();
        // The writer would refuse a stale field, so it gets its real id, 0x7075, afterwards.
        options.add_extra_data(u16::from_le_bytes(*b"QQ"), field, false).unwrap();
        let mut zip = zip::ZipWriter::new_append(Cursor::new(version("1.0.0", &[]))).unwrap();
        zip.start_file("a/x.png", options).unwrap();
        let project = Project::new(&[]);
        project.write("packs/a.zip", respelt(zip.finish().unwrap().into_inner(), "QQ", b"up"));
        assert_eq!(project.start().kernel.packs().file(&Asset::new("a", name)).unwrap().size(), 0);
    }
}

#[test]
fn a_zip_from_any_system_loads_as_its_folder_does() {
    let manifest = manifest("a", "");
    let files = [
        ("pack.ron", &*manifest),
        ("main.rhai", MAIN),
        ("gemüse/möhre.rhai", "export const NAME = `Möhre`;"),
        ("daten/größe.txt", "\u{feff} 3\r\n"),
        ("bild.png", "picture"),
    ];
    let folder = Project::new(&[]);
    files.iter().for_each(|(path, text)| folder.write(&format!("packs/a/{path}"), text));
    let renamed = |rename: &dyn Fn(&str) -> String, more: &[(&str, &str)]| {
        let paths = files.map(|(path, _)| rename(path));
        zip(&Vec::from_iter(paths.iter().zip(files).map(|(path, (_, text))| (&**path, text)).chain(more.to_vec())))
    };
    let windows =
        renamed(&|path| format!("Mein Päckchen/{path}").replace('/', "\\"), &[("Mein Päckchen\\daten\\", "")]);
    let clutter = [("__MACOSX/a/._pack.ron", "\0"), ("a/.DS_Store", "\0"), ("README.txt", "")];
    let mut mac = renamed(&|path| format!("a/{path}").replace('ü', "u\u{308}").replace('ö', "o\u{308}"), &clutter);
    // The flag that says that the names are UTF-8.
    edit_headers(&mut mac, 6, |flags| flags[1] &= !8);

    for bytes in [zip(&files), renamed(&|path| format!("./{path}"), &[]), windows, mac] {
        let project = Project::new(&[]);
        project.write("packs/Download (1).ZIP", bytes);
        let mut rig = project.start();
        assert_eq!((rig.emit("a:x"), rig.log()), (vec!["Möhre 3\n".into()], String::new()));
        assert_eq!(rig.kernel.packs().file(&Asset::new("a", "bild.png")).unwrap().read().unwrap(), b"picture");
        assert_eq!(rig.kernel.fingerprint(), folder.start().kernel.fingerprint());
        assert_eq!(project.path("packs").read_dir().unwrap().count(), 1);
    }
}

#[test]
fn a_bad_zip_is_refused_by_name_and_the_rest_load() {
    let whole = version("1.0.0", &[]);
    let big = "x".repeat(20_000);
    let mut understated = version("1.0.0", &[("a/big.txt", &big)]);
    edit_headers(&mut understated, 22, |size| size[1] = 0);
    let mut overlapping = whole.clone();
    edit_headers(&mut overlapping, 18, |packed_size| packed_size[0] = 150);
    let mut locked = whole.clone();
    edit_headers(&mut locked, 6, |flags| flags[0] |= 1);
    let mut outer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    outer
        .start_file("old.zip", SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored))
        .unwrap();
    outer.write_all(&whole).unwrap();
    let outer = outer.finish().unwrap().into_inner();
    let names = Vec::from_iter((0..20).map(|number| format!("a/{number}.png")));
    for (bytes, why) in [
        (Vec::new(), "cut short"),
        (whole[..whole.len() / 2].to_vec(), "cut short"),
        (outer[..outer.len() - 30].to_vec(), "cut short"),
        (respelt(version("1.0.0", &[("a/mainQrhai", "")]), "mainQrhai", b"main.rhai"), "a/main.rhai twice"),
        (b"<html>Not found</html>".to_vec(), "cut short"),
        (version("1.0.0", &[("a/../../x.png", "")]), "leads outside"),
        (version("1.0.0", &[("..\\x.png", "")]), "leads outside"),
        (version("1.0.0", &[("/x.png", "")]), "leads outside"),
        (version("1.0.0", &[("C:\\x.png", "")]), "leads outside"),
        (version("1.0.0", &[("a\\main.rhai", "")]), "a/main.rhai twice"),
        (version("1.0.0", &[("a/big.png", &big)]), "more than the limit of 9 KiB"),
        (version("1.0.0", &Vec::from_iter(names.iter().map(|name| (&**name, "")))), "limit of 10 files"),
        (overlapping, "its entries overlap"),
        (version("1.0.0", &[(&"x".repeat(1_025), "")]), "limit of 1024 bytes"),
        (understated, "big.txt in the zip is damaged"),
        (locked, "password"),
    ] {
        let project = Project::new(&[("fine", "", "")]);
        project.write("packs/bad.zip", bytes);
        let mut budgets = Budgets::default();
        (budgets.archive_size, budgets.archive_files) = (10_000, 10);
        let rig = Rig::new(Kernel::builder(project.0.path()).budgets(budgets));
        assert_holds(&rig.log(), &["error", "packs/bad.zip", why]);
        assert_eq!(Vec::from_iter(rig.kernel.status().packs.into_iter().map(|pack| pack.id)), ["fine"]);
    }
}

#[test]
fn no_damage_to_a_zip_is_a_panic_or_gives_other_code() {
    let (project, whole) = (Project::new(&[]), version("1.0.0", &[("a/x.png", "picture")]));
    let (mut rig, mut random) = (project.start(), fastrand::Rng::with_seed(1));
    for _ in 0..300 {
        let mut bytes = whole.clone();
        bytes[random.usize(..whole.len())] = random.u8(..);
        project.write("packs/a.zip", bytes);
        assert!(!rig.sync().contains("panicked"));
        assert!(rig.emit("a:x").iter().all(|said| said == "1.0.0"));
        let picture = rig.kernel.packs().file(&Asset::new("a", "x.png")).and_then(|file| file.read());
        assert!(picture.ok().is_none_or(|bytes| bytes == b"picture"));
    }
}

#[test]
fn while_a_zip_is_being_replaced_its_old_code_runs() {
    let project = Project::new(&[]);
    project.write("packs/x.zip", version("1.0.0", &[("a/same.png", "same"), ("a/other.png", "1")]));
    let mut rig = project.start();
    let new = version("1.1.0", &[("a/other.png", "2"), ("a/same.png", "same")]);
    project.write("packs/x.zip", &new[..100]);
    assert_holds(&rig.sync(), &["reload FAILED: a", "still being copied"]);
    assert_eq!(rig.emit("a:x"), ["1.0.0"]);
    project.write("packs/x.zip", &new);
    assert_holds(&rig.sync(), &["reloaded: a", "files: a:other.png\n"]);
    assert_eq!((rig.emit("a:x"), rig.kernel.status().problems), (vec!["1.1.0".into()], Vec::new()));
    assert_eq!(rig.kernel.packs().file(&Asset::new("a", "same.png")).unwrap().read().unwrap(), b"same");
}

#[test]
fn the_newest_version_loads_and_a_folder_goes_before_its_own_zip() {
    let project = Project::new(&[("a", "", r#"on("a:x", || say("folder"));"#)]);
    project.write("packs/a-1.0.0.zip", version("1.0.0", &[]));
    let mut rig = project.start();
    assert_holds(&rig.log(), &["warning: packs/a-1.0.0.zip/a is not loaded: packs/a has `a` 1.0.0 too"]);
    assert_eq!(rig.emit("a:x"), ["folder"]);
    project.write("packs/a-1.9.0.zip", version("1.9.0", &[]));
    project.write("packs/a-1.10.0.zip", version("1.10.0", &[]));
    assert_holds(&rig.sync(), &["packs/a-1.9.0.zip/a is not loaded", "the newer 1.10.0", "reloaded: a"]);
    assert_eq!(rig.emit("a:x"), ["1.10.0"]);
    let states = Vec::from_iter(rig.kernel.installed_packs().iter().map(|pack| pack.state));
    assert_eq!(states, [PackState::Running, PackState::Superseded, PackState::Superseded, PackState::Superseded]);
    std::fs::remove_file(project.path("packs/a-1.10.0.zip")).unwrap();
    rig.sync();
    assert_eq!(rig.emit("a:x"), ["1.9.0"]);
}

#[test]
fn whatever_else_looks_like_a_pack_is_named_once_with_what_to_do() {
    for (path, bytes, advice) in [
        ("pack.ron", Vec::new(), "a folder of their own"),
        ("a.7z", Vec::new(), "unpack it"),
        ("x/y/z/pack.ron", Vec::new(), "too deep, in y/z"),
        ("x/pack.ron.txt", Vec::new(), "rename that file"),
        ("x/a.zip", Vec::new(), "move that zip"),
        ("x/scripts/a.rhai", Vec::new(), "no pack.ron"),
        ("x.zip", zip(&[("a/pack.ron", ""), ("b/pack.ron", "")]), "2 packs (a, b)"),
        ("x.zip", zip(&[("holiday.jpg", "")]), "no pack.ron"),
    ] {
        let project = Project::new(&[]);
        project.write(&format!("packs/{path}"), bytes);
        let mut rig = project.start();
        assert_holds(
            &rig.log(),
            &[&format!("warning: packs/{} is not loaded", path.split('/').next().unwrap()), advice],
        );
        assert_eq!((rig.sync(), rig.kernel.installed_packs()[0].state), (String::new(), PackState::NotAPack));
    }
}

#[cfg(feature = "watch")]
#[test]
fn zips_sprites_and_a_players_files_are_watched() {
    let project = Project::new(&[("b", "", r#"setting("n", #{ type: "int", fallback: 1 });"#)]);
    project.write("packs/b/x.png", "old");
    let mut rig = Rig::new(Kernel::builder(project.0.path()).watch());
    for (path, bytes, news) in [
        ("packs/a.zip", version("1.0.0", &[]), "reloaded: a"),
        ("packs/a.zip", version("1.0.1", &[]), "reloaded: a"),
        ("packs/b/x.png", b"newer".into(), "files: b:x.png"),
        ("settings.ron", br#"{ "b:n": 2 }"#.into(), "settings: b:n"),
        ("packs.ron", br#"(disabled: ["a"])"#.into(), "unloaded: a"),
    ] {
        project.write(path, bytes);
        rig.until_logged(news);
    }
}

#[test]
fn a_project_in_memory_loads_and_reloads_as_a_folder_does() {
    let pack = |path: &str, id: &str, main: &str| {
        let manifest = format!(r#"(id: "{id}", version: "1.0.0")"#);
        vec![(format!("packs/{path}/pack.ron"), manifest.into()), (format!("packs/{path}/main.rhai"), main.into())]
    };
    let project = |zip: Vec<u8>, b: &str| [vec![("packs/a.zip".to_owned(), zip)], pack("b-1.0/b", "b", b)].concat();
    let says = r#"on("a:x", || say("b"));"#;
    let mut rig =
        Rig::new(Kernel::in_memory().project_files(project(version("1.0.0", &[]), &format!("\u{feff}{says}"))));
    assert_eq!(rig.emit("a:x"), ["1.0.0", "b"]);
    let change = |rig: &mut Rig, files: Vec<(String, Vec<u8>)>| {
        rig.kernel.set_project_files(files);
        rig.kernel.finish_reload(&mut Vec::new());
        rig.log()
    };

    let told = change(&mut rig, project(version("1.0.1", &[]), "say(;"));
    assert_holds(&told, &["reloaded: a", "packs/b-1.0/b/main.rhai:1"]);
    assert_eq!(rig.emit("a:x"), ["1.0.1", "b"]);

    let huge = " ".repeat(rekindle::Budgets::default().file_size + 1);
    assert_holds(&change(&mut rig, project(version("1.0.1", &[]), &huge)), &["4 MiB"]);

    let list = vec![("packs.ron".to_owned(), br#"(disabled: ["c"])"#.to_vec())];
    let told = change(&mut rig, [pack("b", "b", says), pack("c", "c", says), list].concat());
    assert_holds(&told, &["unloaded: a"]);
    assert_eq!(rig.emit("a:x"), ["b"]);
}
