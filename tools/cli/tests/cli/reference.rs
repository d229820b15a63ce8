//! The reference that `defs` writes: it is complete, its examples are true, and its site is safe.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};
use std::path::Path;

use rekindle::Kernel;
use rekindle_vm::Type;

use crate::examples::{Entry, Host, entries};
use crate::rig::{BINARY, Project, REPOSITORY, assert_says};

const PUBLISHED: &str = "docs/reference/scripts.md";
const RENEW: &str =
    "cargo run -- defs target/definitions && cp target/definitions/reference.md docs/reference/scripts.md";
/// The chapters before this one are the host's and the packs'.
const FIRST_OF_THE_KERNEL: &str = "Content";

/// A function's name, and the type of each parameter.
type Overload = (String, Vec<String>);

fn page() -> String {
    let project = Project::sample();
    project.run("defs", 0);
    project.read("definitions/reference.md")
}

/// Those that the reference has for an entry, with a choice of types as `int | float`.
fn overloads_in(entry: &Entry) -> Vec<Overload> {
    let overload = |label: &str| {
        let call = label.split(" -> ").next().unwrap().trim_end_matches(['`', ')']);
        let (path, params) = call.split_once('(').unwrap_or((call, ""));
        let (receiver, name) = path.split_once('.').map_or((None, path), |(receiver, name)| (Some(receiver), name));
        let types = receiver.into_iter().chain(params.split(", ").filter_map(|it| Some(it.split_once(": ")?.1)));
        let spelt_out = |word: &str| match word {
            "t" | "h" | "o" | "timestamp" | "Handle" | "Store" => "object".into(),
            _ => word.replace("number", "int | float").replace("vector", "vec2 | vec3"),
        };
        (name.to_owned(), types.map(spelt_out).collect())
    };
    entry.text.lines().filter_map(|line| line.strip_prefix("- `")).map(overload).collect()
}

fn word_for(param: Type) -> String {
    match param {
        Type::Any => "?".into(),
        Type::Unit => "()".into(),
        Type::Text => "string".into(),
        Type::Closure => "Fn".into(),
        _ if param == Type::of::<Vec<u8>>() => "blob".into(),
        _ if param == Type::of::<Range<i64>>() || param == Type::of::<RangeInclusive<i64>>() => "range".into(),
        Type::Foreign(_) => "object".into(),
        other => format!("{other:?}").to_lowercase(),
    }
}

/// What the machine and the harness really have, in a host that adds nothing; and the kernel's functions and events.
fn what_scripts_can_use() -> (BTreeSet<Overload>, Vec<String>, Vec<&'static str>) {
    Kernel::<()>::in_memory().build().unwrap().backstage(&mut (), |stage| {
        let (loaded, mut analyser, mut all) = (stage.loaded(), rekindle_harness::analyser(stage), BTreeSet::new());
        let engine = loaded.engine();
        for name in engine.native_names().filter(|name| name.starts_with(char::is_alphabetic)) {
            all.extend(
                engine.overloads(name).map(|(it, _)| (name.to_owned(), it.iter().copied().map(word_for).collect())),
            );
        }
        // A helper in this folder sees the functions of tests, hooks and probes. The kernel's have named parameters.
        analyser.edit("harness/helper.rhai", "");
        let of_a_helper = analyser.functions("harness/helper.rhai").into_iter();
        all.extend(of_a_helper.filter(|it| !it.params.concat().contains(':')).map(|it| (it.name, it.params)));
        (all, loaded.functions().map(|it| it.signature).collect(), loaded.kernel_events().collect())
    })
}

/// A getter or a setter is told of with the function of its name.
fn is_alike((written_name, written): &Overload, (name, types): &Overload, fits: fn(&str, &str) -> bool) -> bool {
    *written_name == name.replace("get$", "").replace("set$", "set_")
        && written.len() == types.len()
        && written.iter().zip(types).all(|(choice, real)| choice.split(" | ").any(|it| fits(it, real)))
}

#[test]
fn all_that_a_script_can_call_has_an_entry_and_no_entry_is_stale() {
    let (page, (real, _, events)) = (page(), what_scripts_can_use());
    let entries = Vec::from_iter(entries(&page).into_iter().skip_while(|it| it.chapter != FIRST_OF_THE_KERNEL));
    let written = Vec::from_iter(entries.iter().flat_map(overloads_in));
    assert!(real.len() > 400, "{}", real.len());

    // The other sizes of number are folded into `int` and `float`.
    let covers = |written: &str, real: &str| {
        written == real || written == "?" || real == "?" || real == "object" && ["int", "float"].contains(&written)
    };
    // That one is only there to say that `t.errors` needs a text.
    let is_a_refusal = |(name, types): &Overload| name == "errors" && types.len() == 2;
    let is_missing = |it: &&Overload| !is_a_refusal(it) && !written.iter().any(|form| is_alike(form, it, covers));
    let missing = Vec::from_iter(real.iter().filter(is_missing));
    assert!(missing.is_empty(), "tools/dev/src/reference/ has no entry for {missing:?}");

    let exists = |form: &Overload| real.iter().any(|it| is_alike(form, it, |one, other| one == other || other == "?"));
    let mut stale = BTreeSet::new();
    // The compiler makes these two into instructions.
    for (name, types) in written.iter().filter(|(name, _)| name != "call" && name != "curry") {
        for (index, word) in types.iter().enumerate().flat_map(|(at, it)| it.split(" | ").map(move |word| (at, word))) {
            let mut narrowed = (name.clone(), types.clone());
            narrowed.1[index] = word.into();
            stale.extend((!exists(&narrowed)).then_some(narrowed));
        }
        stale.extend(Some((name.clone(), types.clone())).filter(|it| !exists(it)));
    }
    assert!(stale.is_empty(), "no script can call {stale:?}");

    let written_events = entries.iter().filter(|it| it.chapter == "Kernel events").map(|it| it.name);
    assert_eq!(BTreeSet::from_iter(written_events), BTreeSet::from_iter(events));
    assert!(entries.iter().all(|it| it.text.lines().any(|line| line.ends_with('.'))), "each entry has a sentence");
}

/// The text of a kernel function that is gone would silently be left out. Siege's tests do this for entities.
#[test]
fn no_text_for_the_kernel_is_left_over() {
    let page = page();
    let folder = Path::new(REPOSITORY).join("tools/dev/src/reference");
    let files = ["kernel", "harness"].into_iter().flat_map(|it| folder.join(it).read_dir().unwrap());
    for file in files.map(|it| it.unwrap().path()).filter(|it| !it.ends_with("entities.md")) {
        for name in std::fs::read_to_string(file).unwrap().lines().filter_map(|line| line.strip_prefix("## ")) {
            assert!(page.contains(&format!("### `{name}`\n")), "the kernel has no `{name}`");
        }
    }
}

#[test]
fn each_kernel_function_has_an_example_that_calls_it() {
    let (page, (_, signatures, _)) = (page(), what_scripts_can_use());
    let entries = entries(&page);
    for signature in signatures {
        let entry = entries.iter().find(|it| it.text.contains(&format!("- `{signature}"))).expect(&signature);
        let call = &signature[..=signature.find('(').unwrap()];
        assert!(entry.files().iter().any(|(_, code)| code.contains(call)), "no example for `{signature}`");
    }
}

#[test]
fn every_example_does_what_it_says() {
    let (page, base) = (page(), Path::new(REPOSITORY).join("packs/base"));
    let homestead = Host { binary: BINARY, base: Some(&base) };
    homestead.try_examples(entries(&page).iter());

    let throws = "print(1); // => 1\nafter(1, || { throw 1; });";
    let mishears = "let x = 1;\n```\n```console\n> eval 1 + 1\n= 3";
    for wrong in ["print(1); // => 2", "print(1);", "let x = 1;", throws, "// hooks/a.rhai\nhook();", mishears] {
        let entry = Entry { chapter: "", name: "", text: &format!("```rhai\n{wrong}\n```") };
        assert!(homestead.try_example(&entry).is_err(), "{wrong}");
    }
}

#[test]
fn the_published_reference_is_up_to_date() {
    let published = std::fs::read_to_string(Path::new(REPOSITORY).join(PUBLISHED)).unwrap_or_default();
    assert!(published == page(), "{PUBLISHED} is out of date. Renew it with:\n{RENEW}");
}

#[test]
fn the_site_is_whole_and_each_of_its_links_leads_to_one_place() {
    let project = Project::sample();
    project.run("defs", 0);
    let (site, page) = (project.read("definitions/index.html"), project.read("definitions/reference.md"));
    let values =
        |attribute: &str| Vec::from_iter(site.split(attribute).skip(1).map(|it| it.split('"').next().unwrap()));
    let ids = values(" id=\"");
    assert_eq!(BTreeSet::from_iter(&ids).len(), ids.len());
    for link in values(" href=\"").into_iter().filter(|link| *link != "data:,") {
        assert!(link.strip_prefix('#').is_some_and(|id| ids.contains(&id)), "{link}");
    }
    assert!(!site.contains(" src="));
    assert_eq!(site.matches("<article ").count(), entries(&page).len());
    assert_says(&site, &["id=\"functions-give\"", "id=\"saves-store-get\"", "Gives a copy of the value", "=&gt; 6"]);
    assert_says(&project.read("definitions/store.d.rhai"), &["/// Gives a copy of the value", "// => 6", "fn get("]);
}

#[test]
fn what_a_pack_has_written_stays_text() {
    let script = r##"
        const EVIL = "</td><script>alert(1)</script> a | b ``` [x](javascript:alert(1)) ![y](//e.org/y) &lt; __z__";
        kind("thing", #{ about: EVIL + "\n\n## Head\n\n```\n\n> quote\n\n1. one\n\n---", fields: #{
            odd: #{ type: "string", fallback: "`|<script>`", about: EVIL },
            even: #{ type: "int", about: "`a|b` and `</code><script>`" },
        }});
        event("thing", #{ about: EVIL });
        setting("thing", #{ type: "enum", values: ["<script>|`"], fallback: "<script>|`", about: EVIL });
        /// <script>alert(1)</script> | `
        fn thing() { 1 }
    "##;
    let project = Project::new(&[("packs/evil/main.rhai", script)]);
    project.run("defs", 0);
    let site = project.read("definitions/index.html");
    assert_eq!((site.matches("<script").count(), site.matches("</script").count()), (1, 1), "only the page's own");
    for markup in ["<img", "href=\"javascript", "<strong>z", "<h2>Head", "<blockquote", "<ol", "<hr"] {
        assert!(!site.contains(markup), "{markup}");
    }
    let shown = "&lt;/td&gt;&lt;script&gt;alert(1)&lt;/script&gt; a | b ``` \
                 [x](javascript:alert(1)) ![y](//e.org/y) &amp;lt; __z__";
    assert_eq!(site.matches(&format!("<p>{shown}</p>")).count(), 2, "of the kind and the event");
    assert_eq!(site.matches(&format!("<td>{shown}</td></tr>")).count(), 2, "of the field and the setting");
    assert_says(&site, &["<td><code>a|b</code> and <code>&lt;/code&gt;&lt;script&gt;</code></td></tr>"]);
    assert_says(&site, &["`|&lt;script&gt;`", "<td>&lt;script&gt;alert(1)&lt;/script&gt; | `</td></tr>"]);
}
