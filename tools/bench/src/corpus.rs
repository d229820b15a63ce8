//! The generated project: packs on one base pack, each of 10 files of about 100 lines, with 10
//! definitions and 2 handlers a file.

use std::fs;
use std::path::PathBuf;

const FILES: usize = 10;

pub struct Corpus {
    pub folder: tempfile::TempDir,
    /// Every script, in load order.
    pub scripts: Vec<PathBuf>,
    pub packs: usize,
}

/// The file's `ping` handler records `edition`, which shows whose code is running.
fn script(pack: &str, file: usize, edition: i64) -> String {
    let mut text = format!("const EDITION = {edition};\nconst RATE = {};\n\n", file + 2);
    for item in 0..10 {
        text += &format!(
            "define(\"item\", #{{\n    id: \"item_{file}_{item}\",\n    name: \"Item {item} of {pack}\",\n    \
             price: {item} * RATE + 1,\n    tags: [\"goods\", \"shelf {file}\"],\n}});\n"
        );
    }
    for helper in 0..4 {
        text += &format!(
            "\nfn worth_{helper}(count, price) {{\n    let total = count * price + {helper};\n    \
             if total > 100 {{ total - total / 10 }} else {{ total }}\n}}\n"
        );
    }
    text + format!(
        "\non(\"{pack}:sale_{file}\", |ev| {{\n    let worth = worth_0(ev.count, ev.price) + worth_1(ev.count, 2);\n    \
         if worth > 50 {{\n        record(worth_2(worth, 1));\n    }} else {{\n        record(worth_3(worth, 2));\n    }}\n}});\n\n\
         on(\"{pack}:ping_{file}\", |ev| {{\n    if ev.loud {{\n        print(\"ping\");\n    }}\n    record(EDITION);\n}});\n"
    )
    .as_str()
}

impl Corpus {
    pub fn new(packs: usize) -> Self {
        let (folder, mut scripts) = (tempfile::tempdir().unwrap(), Vec::new());
        for id in ["base".to_owned()].into_iter().chain((0..packs).map(|number| format!("p{number}"))) {
            let home = folder.path().join("packs").join(&id);
            let depends = if id == "base" { "" } else { r#", depends: { "base": "^1" }"# };
            fs::create_dir_all(&home).unwrap();
            fs::write(home.join("pack.ron"), format!(r#"(id: "{id}", version: "1.0.0"{depends})"#)).unwrap();
            for file in 0..FILES {
                let (name, mut text) =
                    (if file == 0 { "main".into() } else { format!("part_{file}") }, script(&id, file, 0));
                if file == 0 {
                    text.extend((1..FILES).map(|part| format!("import \"part_{part}\" as part_{part};\n")));
                }
                scripts.push(home.join(format!("{name}.rhai")));
                fs::write(scripts.last().unwrap(), text).unwrap();
            }
        }
        Self { folder, scripts, packs }
    }

    /// Saves a new edition of one file of a pack, which `{pack}:ping_1` then answers with.
    pub fn edit(&self, pack: &str, edition: i64) -> PathBuf {
        let path = self.folder.path().join(format!("packs/{pack}/part_1.rhai"));
        fs::write(&path, script(pack, 1, edition)).unwrap();
        path
    }

    pub fn definitions(&self) -> usize {
        (self.packs + 1) * FILES * 10
    }
}
