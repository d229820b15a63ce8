//! Whatever a pack contains costs bounded time and memory, and what is over a limit costs only that pack.

use std::time::Duration;

use rekindle::{Budgets, Builder, Kernel, SavedWorld};

use crate::rig::{Project, Rig, Said, assert_holds, manifest};

/// It counts steps, so no test depends on the machine.
pub fn limited(project: &Project, limit: impl FnOnce(&mut Budgets)) -> Builder<Said> {
    let mut budgets = Budgets::default();
    limit(&mut budgets);
    Kernel::builder(project.0.path()).budgets(budgets).deterministic()
}

pub fn running(rig: &Rig) -> Vec<String> {
    rig.kernel.status().packs.into_iter().map(|pack| pack.id).collect()
}

fn ranges(ids: impl Iterator<Item = usize>) -> String {
    format!("{{ {} }}", String::from_iter(ids.map(|id| format!("\"p{id:03}\": \"*\", "))))
}

#[test]
fn a_manifest_over_a_limit_is_refused() {
    let replaced = String::from_iter((0..33).map(|id| format!("\"p{id}\", ")));
    for (rest, why) in [
        (format!("description: \"{}\"", "x".repeat(300_000)), "larger than the limit of 256 KiB"),
        (format!("optional: {}", ranges(0..1_001)), "limit of 1000 packs"),
        (format!("conflicts: {}", ranges(0..1_001)), "limit of 1000 packs"),
        (format!("replaces: [{replaced}]"), "limit of 32 packs"),
        (format!("host: \"=1.0.0-{}\"", "a".repeat(200)), "limit of 200 bytes"),
        (format!("extra: {}", "[".repeat(100_000)), "nest too deep"),
    ] {
        let rig = Project::new(&[("bad", &rest, ""), ("fine", &format!("optional: {}", ranges(0..1_000)), "")]).start();
        assert_holds(&rig.log(), &["error", "packs/bad/pack.ron:1:", why]);
        assert_eq!(running(&rig), ["fine"]);
    }
    let log = Project::new(&[("a", &format!("depends: {}", ranges(0..1_000)), "")]).start().log();
    assert_eq!(log.matches("which is missing").count(), 20);
}

fn with_manifests(count: usize, rest: impl Fn(usize) -> String) -> Rig {
    let add = |builder: Builder<Said>, number| {
        let id = format!("p{number:03}");
        builder.pack(&id, [("pack.ron", manifest(&id, &rest(number)))])
    };
    Rig::new((0..count).fold(Kernel::in_memory(), add))
}

#[test]
fn packs_that_all_name_each_other_are_sorted_out() {
    let others = |own: usize| ranges((0..60).filter(move |other| *other != own));
    let rig = with_manifests(60, |own| format!("optional: {}", others(own)));
    assert_eq!(running(&rig), Vec::from_iter((0..60).map(|number| format!("p{number:03}"))));

    let rig = with_manifests(61, |own| format!("{}: {}", if own < 60 { "depends" } else { "optional" }, others(own)));
    assert_eq!(running(&rig), ["p060"]);

    let log = with_manifests(100, |own| format!("depends: {}", ranges([(own + 1) % 100].into_iter()))).log();
    assert_eq!(log.matches("p018 -> p019 -> … -> p000").count(), 100);
}

#[test]
fn a_folder_over_a_limit_is_refused() {
    let numbered = |count: usize, ending: &str| Vec::from_iter((0..count).map(|number| format!("{number}.{ending}")));
    for (paths, bytes, why) in [
        (numbered(50, "png"), 0, "limit of 40 files and folders"),
        (numbered(11, "png"), 10_000, "its files are larger than the limit of 97 KiB"),
        (numbered(3, "rhai"), 10_000, "its scripts together are larger than the limit of 24 KiB"),
        (vec!["d/".repeat(33) + "x"], 0, "nest more than 32 deep"),
    ] {
        let project = Project::new(&[("bad", "", ""), ("fine", "", "")]);
        paths.iter().for_each(|path| project.write(&format!("packs/bad/{path}"), " ".repeat(bytes)));
        let limit = |it: &mut Budgets| (it.folder_files, it.folder_size, it.scripts_size) = (40, 100_000, 25_000);
        let rig = Rig::new(limited(&project, limit));
        assert_holds(&rig.log(), &["error", "cannot load packs/bad", why]);
        assert_eq!(running(&rig), ["fine"]);
    }
}

#[test]
fn an_asset_that_would_not_fit_into_a_zip_is_never_read() {
    let project = Project::new(&[("a", "", "")]);
    project.write("packs/a/x.png", [0; 2_049]);
    let rig = Rig::new(limited(&project, |budgets| budgets.archive_size = 2_048));
    let refusal = rig.kernel.packs().file(&rekindle::Asset::new("a", "x.png")).unwrap().read().unwrap_err();
    assert_holds(&refusal.to_string(), &["packs/a/x.png", "limit of 2 KiB"]);
}

#[test]
fn when_all_packs_together_are_too_large_the_largest_give_way() {
    let [small, medium, large] = [100, 30_000, 40_000].map(|bytes| " ".repeat(bytes));
    let project = Project::new(&[("a", "", &large), ("b", "", &large), ("c", "", &medium), ("d", "", &small)]);
    let mut rig = Rig::new(limited(&project, |budgets| budgets.installed_size = 100_000));
    assert_holds(&rig.log(), &["cannot load packs/b", "over the limit of 97 KiB"]);
    assert_eq!((running(&rig), rig.sync()), (["a", "c", "d"].map(String::from).into(), String::new()));
    std::fs::remove_dir_all(project.path("packs/a")).unwrap();
    rig.sync();
    assert_eq!(running(&rig), ["b", "c", "d"]);
}

#[cfg(unix)]
#[test]
fn no_script_or_manifest_is_read_from_outside_its_pack() {
    use std::os::unix::fs::symlink;
    for (link, target, main) in [
        ("x.rhai", "outside/x.rhai", "import \"x\" as x;"),
        ("lib", "outside", "import \"lib/x\" as x;"),
        ("pack.ron", "outside/x.rhai", ""),
    ] {
        let project = Project::new(&[("a", "", main)]);
        project.write("outside/x.rhai", "private words");
        let _ = std::fs::remove_file(project.path("packs/a").join(link));
        symlink(project.path(target), project.path("packs/a").join(link)).unwrap();
        let log = project.start().log();
        assert_holds(&log, &["error", &format!("packs/a/{link}"), "leads out of its pack"]);
        assert!(!log.contains("private"), "{log}");
    }
}

#[cfg(unix)]
#[test]
fn pipes_and_mazes_of_links_do_not_hold_the_host() {
    use std::os::unix::fs::symlink;
    let project = Project::new(&[("maze", "", ""), ("pipes", "", "")]);
    // There are a billion ways through each, and the second is no pack.
    for (folder, level) in ["maze", "other"].into_iter().flat_map(|folder| (0..30).map(move |level| (folder, level))) {
        std::fs::create_dir_all(project.path(&format!("packs/{folder}/{level}"))).unwrap();
        for link in ["left", "right"] {
            symlink(format!("../{}", level + 1), project.path(&format!("packs/{folder}/{level}/{link}"))).unwrap();
        }
    }
    let pipes = ["packs/pipes/x.rhai", "packs/pipes/x.json", "packs/pipe.zip"].map(|path| project.path(path));
    assert!(std::process::Command::new("mkfifo").args(pipes).status().unwrap().success());
    symlink("x.rhai", project.path("packs/pipes/y.rhai")).unwrap();
    symlink(".", project.path("packs/pipes/itself.rhai")).unwrap();
    let builder = limited(&project, |budgets| budgets.folder_files = 300);
    #[cfg(feature = "watch")]
    let builder = builder.watch();
    let rig = Rig::new(builder);
    assert_holds(&rig.log(), &["cannot load packs/maze", "limit of 300 files"]);
    assert_eq!(running(&rig), ["pipes"]);
}

#[test]
fn data_files_are_read_under_the_budgets() {
    let each = "for n in 0..12 { files::data(`${n}.json`); }";
    let broken = r#"on("a:x", || loop { try { files::data("broken.ron"); } catch { say(1); } });"#;
    for (main, why) in [
        ("files::data(\"large.ron\");", "memory budget"),
        ("on(\"a:x\", || { files::data(\"large.ron\"); });", "memory budget"),
        (each, "memory budget"),
        (broken, "budget of 10ms"),
    ] {
        let project = Project::new(&[("a", "", main)]);
        project.write("packs/a/large.ron", format!("[{}]", "[],".repeat(20_000)));
        project.write("packs/a/broken.ron", format!("){}", " ".repeat(100_000)));
        (0..12).for_each(|n| project.write(&format!("packs/a/{n}.json"), format!("[{}]", "[],".repeat(1_000))));
        let limit = |it: &mut Budgets| (it.memory, it.call_time) = (1 << 20, Duration::from_millis(10));
        let mut rig = Rig::new(limited(&project, limit));
        assert!(rig.emit("a:x").len() <= 20);
        assert_holds(&rig.log(), &["packs/a/main.rhai:1", why]);
    }
}

#[test]
fn the_check_of_a_definition_is_under_the_budgets() {
    let helpers = r#"
        fn many(item, count) { let all = []; all.pad(count, item); all }
        fn fields(field, count) { let all = #{}; for n in 0..count { all[`f${n}`] = field; } all }
        fn list(item, all) {
            kind("k", #{ fields: #{ all: #{ type: "array", of: item } } });
            define("a:k", #{ id: "it", all: all });
        }
    "#;
    let filled_in = r#"#{ type: "map", fields: fields(#{ type: "int", fallback: 1 }, 200) }"#;
    let words = r#"#{ type: "enum", values: many("a", 5000) + ["b"] }"#;
    let small = r#"let text = "x"; for n in 0..16 { text += text; } kind("k", #{ fields: #{ it: #{ type: "string", fallback: text } } });"#;
    for (main, why) in [
        (r#"list("int", many("x", 50000));"#.to_owned(), "stopped after 50 errors"),
        (format!("list({filled_in}, many(#{{}}, 2000));"), "memory budget of 4 MiB"),
        (r#"list(#{ type: "ref", kind: "a:k" }, many("a:it", 50000));"#.into(), "memory budget of 4 MiB"),
        (format!("list({words}, many(\"b\", 5000));"), "budget of 20ms"),
        (format!("{small} for n in 0..100 {{ define(\"a:k\", #{{ id: `d${{n}}` }}); }}"), "of 4 MiB in all"),
        (r#"kind("k", #{ fields: fields(#{ type: "int" }, 5000) });"#.into(), "larger than the limit of 2 MiB"),
        (r#"extend("item", fields(#{ type: "int", fallback: 1 }, 101));"#.into(), "may add 100 fields"),
        (
            r#"for n in 0..200 { define("item", #{ id: `d${n}`, name: "" }); patch_all("item", |old| ()); }"#.into(),
            "budget of 20ms",
        ),
    ] {
        let project = Project::new(&[("a", "", &format!("{helpers}{main}")), ("fine", "", "")]);
        let limit = |it: &mut Budgets| (it.memory, it.load_time) = (4 << 20, Duration::from_millis(20));
        let rig = Rig::new(limited(&project, limit));
        let log = rig.log();
        assert_holds(&log, &["packs/a/main.rhai:", why]);
        assert!(log.len() < 50_000, "{}", log.len());
        assert_eq!(running(&rig), ["fine"]);
    }
}

#[test]
fn only_a_string_of_bounded_length_is_held_to_a_pattern() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Sign {
        #[schemars(regex(pattern = "^x*$"))]
        text: String,
    }
    let main = |doublings| {
        format!(r#"let x = "x"; for n in 0..{doublings} {{ x += x; }} define("sign", #{{ id: "it", text: x }});"#)
    };
    let project = Project::new(&[("a", "", &main(17)), ("b", "", &main(10))]);
    let rig = Rig::new(limited(&project, |_| ()).kind::<Sign>("sign", &[]));
    assert_holds(&rig.log(), &["[a]", "match a pattern may have 64 KiB"]);
    assert_eq!(rig.kernel.get::<Sign>("b:it").unwrap().text.len(), 1_024);
}

#[test]
fn all_stores_together_have_a_limit_and_each_is_sure_of_a_share() {
    let main = |id: &str| {
        format!(
            r#"on("{id}:fill", || {{
                let kept = 0;
                try {{ loop {{ store::set(`k${{kept}}`, blob(1000000)); kept += 1; }} }} catch (why) {{ print(why); }}
                store::set("small", blob(20000));
                say(kept);
            }});
            on("{id}:change", || {{ store::set("k0", blob(1000000, 1)); say("changed"); }});
            on("{id}:clear", || for key in store::keys() {{ store::remove(key); }});"#
        )
    };
    let project = Project::new(&[("a", "", &main("a")), ("b", "", &main("b")), ("c", "", &main("c"))]);
    let mut rig =
        Rig::new(limited(&project, |budgets| (budgets.store_size, budgets.total_store_size) = (4 << 20, 8 << 20)));
    rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap();
    assert_eq!(
        ["a:fill", "b:fill", "c:fill", "a:change"].map(|event| rig.emit(event).concat()),
        ["4", "4", "0", "changed"]
    );
    assert_holds(&rig.log(), &["may hold 4 MiB", "8 MiB for all packs' stores"]);
    let full = rig.kernel.snapshot(&rig.said);
    assert_eq!(["a:clear", "c:fill"].map(|event| rig.emit(event).concat()), ["", "4"]);
    rig.kernel.restore(&mut rig.said, &full).unwrap();
    assert_eq!(rig.emit("c:fill"), ["0"]);
}

#[test]
fn a_save_is_in_proportion_to_the_limit_of_its_store() {
    let name = "n".repeat(1_000);
    for (function, fill) in [
        (format!("fn tale() {{ let {name} = 1; task::wait(9); {name} }}"), "task::start(key, tale)"),
        (format!("fn tale() {{ {name}(); }} fn {name}() {{ task::wait(9); }}"), "task::start(key, tale)"),
        ("fn tale(n) { if n > 0 { tale(n - 1); } else { task::wait(9); } }".into(), "task::start(key, tale, [50])"),
        (format!("fn tale() {{ task::wait_for(\"a:{}\"); }}", &name[..200]), "task::start(key, tale)"),
        (String::new(), &*format!("schedule(9, \"a:{}\")", &name[..200])),
        (String::new(), "store::set(key, blob(1000, 255))"),
        (String::new(), "let text = \"\"; text.pad(1000, '\\x7f'); store::set(key, text)"),
    ] {
        let main = format!("{function} on(\"a:fill\", || for n in 0..2000 {{ let key = `${{n}}`; {fill}; }});");
        let project = Project::new(&[("a", "", &main)]);
        let mut rig = Rig::new(limited(&project, |budgets| budgets.store_size = 20_000));
        rig.kernel.open_world(&mut rig.said, "w").unwrap();
        rig.emit("a:fill");
        rig.kernel.close_world(&mut rig.said).unwrap();
        let bytes = project.read("saves/w/a.ron").len();
        assert!((5_000..7 * 20_000).contains(&bytes), "{fill}: {bytes}\n{:.600}", rig.log());
        rig.log();
        rig.kernel.open_world(&mut rig.said, "w").unwrap();
        assert_eq!(rig.log(), "");
    }
}

#[test]
fn a_store_from_a_host_with_a_higher_limit_opens_whole_and_can_be_changed() {
    let main = r#"on("a:fill", || { store::set("big", blob(50000, 1)); store::set("n", 1); });
        on("a:use", || { store::update("n", 0, |n| n + 1); say([store::get("big").len(), store::get("n")]); store::set("more", 1); });"#;
    let project = Project::new(&[("a", "", main)]);
    let mut rig = project.start_in("w");
    rig.emit("a:fill");
    rig.kernel.close_world(&mut rig.said).unwrap();
    project.pack("a", "", &format!("{main} migrate(2, |data| data + #{{ added: 1 }});"));
    let mut rig = Rig::new(limited(&project, |budgets| budgets.store_size = 20_000));
    rig.kernel.open_world(&mut rig.said, "w").unwrap();
    assert_eq!(rig.emit("a:use"), ["[50000, 2]"]);
    assert_holds(&rig.log(), &["cannot store \"more\""]);
}
