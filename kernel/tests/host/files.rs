//! Files as people really save them.

use rekindle::{Budgets, Kernel};

use crate::rig::{Project, Rig, assert_holds, manifest};

const MAIN: &str = "// Gemüse\non(\"a:x\", || say(`Möhre\n人参`));\n";

#[test]
fn every_encoding_that_says_what_it_is_reads_the_same() {
    let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| {
        Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(order))
    };
    let encodings: [&dyn Fn(&str) -> _; 4] = [
        &|text| format!("\u{feff}{text}").into(),
        &|text| text.replace('\n', "\r\n").into(),
        &|text| utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes),
        &|text| utf16(text, u16::to_be_bytes),
    ];
    for encode in encodings {
        let project = Project::new(&[]);
        project.write("packs/mein Päckchen/pack.ron", encode(&format!("// mine\n{}\n", manifest("a", ""))));
        project.write("packs/mein Päckchen/main.rhai", encode(MAIN));
        ["Thumbs.db", "notes/todo.txt", "mein Päckchen/.main.rhai.swp", "mein Päckchen/._main.rhai"]
            .iter()
            .for_each(|stray| project.write(&format!("packs/{stray}"), [0xff, 0]));
        let mut rig = project.start();
        assert_eq!((rig.emit("a:x"), rig.log()), (vec!["Möhre\n人参".into()], String::new()));
    }
}

#[test]
fn text_in_an_unknown_encoding_is_refused_at_its_line() {
    let project = Project::new(&[("a", "", "")]);
    project.write("packs/a/main.rhai", b"let a = 1;\nlet b = \"M\xf6hre\";");
    assert_holds(&project.start().log(), &["packs/a/main.rhai:2", "save the file as UTF-8"]);
}

#[test]
fn a_pasted_character_that_only_looks_right_is_named() {
    for (file, text, cause) in [
        ("pack.ron", "(id: \"a\", version:\u{a0}\"1.0.0\")", "U+00A0, is a special space"),
        ("pack.ron", "(id: “a”, version: \"1.0.0\")", "U+201C, is a typographic quote"),
        ("pack.ron", "(id: \"a\",\u{a0}version: \"1.0.0\")", "U+00A0, is a special space"),
        ("main.rhai", "print(\"é\" + “a”);", "U+201C, is a typographic quote"),
        ("main.rhai", "let a = 3 – 1;", "U+2013, is a typographic dash"),
        ("main.rhai", "let a =\u{200b} 1;", "U+200B, is invisible"),
    ] {
        let project = Project::new(&[("a", "", "")]);
        project.write(&format!("packs/a/{file}"), text);
        assert_holds(&project.start().log(), &[&format!("packs/a/{file}:1"), cause]);
    }
}

#[test]
fn a_pack_that_lacks_one_of_its_two_files_says_which() {
    let project = Project::new(&[]);
    project.write("packs/a/main.rhai", "");
    project.write("packs/b/pack.ron", manifest("b", ""));
    project.write("packs/b/Main.rhai", "");
    assert_holds(&project.start().log(), &["packs/a/pack.ron", "packs/b has no main.rhai"]);
}

#[test]
fn too_large_a_file_too_many_files_and_too_deep_folders_are_refused() {
    let project =
        Project::new(&[("big", "", &"1;".repeat(1_000)), ("many", "", ""), ("deep", "", ""), ("fine", "", "")]);
    (0..10).for_each(|number| project.write(&format!("packs/many/{number}.rhai"), ""));
    project.write(&format!("packs/deep/{}x.rhai", "d/".repeat(40)), "");
    let mut budgets = Budgets::default();
    (budgets.file_size, budgets.files) = (1_024, 5);
    let rig = Rig::new(Kernel::builder(project.0.path()).budgets(budgets));
    assert_holds(&rig.log(), &["larger than the limit of 1 KiB", "limit of 5 scripts", "nest more than 32 deep"]);
    assert_eq!(rig.kernel.status().packs.len(), 1);
}
