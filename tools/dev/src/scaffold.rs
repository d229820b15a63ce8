//! The command `new`.

use std::path::Path;

use rekindle::extension::is_device_name;

use crate::arguments::New;
use crate::exit::{Exit, Outcome, cannot, write};

const IGNORED: &str = "/target\n/dist\n/saves\n/dev.ron\n/.rekindle\n";
const MANIFEST: &str = "(\n    id: \"base\",\n    version: \"0.1.0\",\n)\n";

/// Each file's path in the new project, and its text.
const HOST: [(&str, &str); 11] = [
    ("Cargo.toml", include_str!("../template/Cargo.toml.txt")),
    (".gitignore", IGNORED),
    ("README.md", include_str!("../template/README.md")),
    ("src/lib.rs", include_str!("../template/lib.rs.txt")),
    ("src/main.rs", include_str!("../template/main.rs.txt")),
    ("tests/suites.rs", include_str!("../template/suites.rs.txt")),
    ("packs/base/pack.ron", MANIFEST),
    ("packs/base/main.rhai", include_str!("../template/main.rhai")),
    ("packs/base/locale/en.ftl", include_str!("../template/en.ftl")),
    ("packs/base/tests/coin.rhai", include_str!("../template/coin.rhai")),
    ("hooks/income.rhai", include_str!("../template/income.rhai")),
];

/// Likewise, with `--bevy`.
const BEVY: [(&str, &str); 9] = [
    ("Cargo.toml", include_str!("../template/bevy/Cargo.toml.txt")),
    (".gitignore", IGNORED),
    ("README.md", include_str!("../template/bevy/README.md")),
    ("src/lib.rs", include_str!("../template/bevy/lib.rs.txt")),
    ("src/main.rs", include_str!("../template/bevy/main.rs.txt")),
    ("tests/suites.rs", include_str!("../template/bevy/suites.rs.txt")),
    ("packs/base/pack.ron", MANIFEST),
    ("packs/base/main.rhai", include_str!("../template/bevy/main.rhai")),
    ("packs/base/tests/grub.rhai", include_str!("../template/bevy/grub.rhai")),
];

/// It uses the kernel alone, so it fits any host.
const PACK: [(&str, &str); 3] = [
    ("pack.ron", include_str!("../template/pack.ron")),
    ("main.rhai", include_str!("../template/pack.rhai")),
    ("tests/visits.rhai", include_str!("../template/visits.rhai")),
];

/// Names that a crate cannot have, or that the new one's own code uses.
const TAKEN: &str = "abstract alloc as async await become box break build const continue core crate deps do dyn else \
    enum examples extern false final fn for gen if impl in incremental let log loop macro match mod move mut override \
    priv pub ref rekindle rekindle_dev rekindle_harness return schemars self serde static std struct suites super test \
    trait true try type typeof unsafe unsized use virtual where while yield";

/// Returns what to tell the user.
pub(crate) fn new(root: &Path, options: New) -> Outcome<String> {
    match (&options.pack, &options.dir) {
        (Some(id), _) => pack(root, id),
        (None, dir) => host(&root.join(dir.clone().unwrap_or_default()), &options),
    }
}

fn fill(folder: &Path, files: &[(&str, &str)], fill: impl Fn(&str) -> String) -> Outcome<()> {
    if folder.is_file() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Exit::WrongRequest.because(format!("{} exists, and is not an empty folder", folder.display())));
    }
    files.iter().try_for_each(|(path, text)| write(&folder.join(path), &fill(text)))
}

fn pack(root: &Path, id: &str) -> Outcome<String> {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '_';
    if !id.starts_with(|first: char| first.is_ascii_lowercase()) || !id.chars().all(is_plain) || id.len() > 64 {
        let help = "help: start with a small letter, and go on with up to 63 small letters, digits and _";
        return Err(Exit::WrongRequest.because(format!("{id:?} cannot be a pack's id\n{help}")));
    } else if is_device_name(id) {
        return Err(Exit::WrongRequest.because(format!("{id:?} cannot be a pack's id: Windows keeps it for a device")));
    }
    fill(&root.join("packs").join(id), &PACK, |text| text.replace("@name@", id))?;
    Ok(format!("made packs/{id}, with a test"))
}

fn host(folder: &Path, options: &New) -> Outcome<String> {
    let whole = std::path::absolute(folder).map_err(cannot("find", folder))?;
    let label = whole.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words =
        Vec::from_iter(label.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()));
    let fits = words.first().is_some_and(|word| word.starts_with(char::is_alphabetic))
        && !TAKEN.split_whitespace().any(|taken| taken == words.join("_"))
        && !(options.bevy && (words[0] == "bevy" && words.len() < 3 || words == ["rekindle", "bevy"]))
        && !is_device_name(&words.join("-"));
    let name = Vec::from_iter((!fits).then_some("host").into_iter().chain(words)).join("-");

    // A tool that was built from a checkout which is still there takes its crates from that.
    let built_from = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).filter(|it| is_checkout(it));
    let checkout = options.path.as_deref().or(built_from).map(|it| dunce::canonicalize(it).map_err(cannot("find", it)));
    let checkout = checkout.transpose().map_err(|stop| crate::exit::Stop(Exit::WrongRequest, stop.1))?;
    if let Some(checkout) = checkout.as_ref().filter(|it| !is_checkout(it)) {
        return Err(Exit::WrongRequest.because(format!("{} is not a checkout of Rekindle", checkout.display())));
    }
    // A JSON string is a TOML string too.
    let source = |folder: &str| match (&options.git, &checkout) {
        (Some(url), _) => format!("git = {}", serde_json::json!(url)),
        (None, Some(checkout)) => format!("path = {}", serde_json::json!(checkout.join(folder).to_string_lossy())),
        (None, None) => format!("version = \"{}\"", env!("CARGO_PKG_VERSION")),
    };
    fill(folder, if options.bevy { &BEVY } else { &HOST }, |text| {
        let piece = |piece: &str| match piece {
            "name" => name.clone(),
            "crate" => name.replace('-', "_"),
            "kernel" | "tools/bevy" | "tools/dev" => source(piece),
            text => text.to_owned(),
        };
        text.split('@').map(piece).collect()
    })?;
    Ok(format!(
        "made the host `{name}` in {}. There, try:\n  cargo run --features dev -- dev\n  cargo test",
        folder.display()
    ))
}

fn is_checkout(folder: &Path) -> bool {
    ["kernel", "harness", "tools/dev"].iter().all(|part| folder.join(part).join("Cargo.toml").is_file())
}
