//! The command `deploy`: stage a copy, check that it loads, stamp it, and swap it in.

mod choices;
mod install;
mod stage;
mod zips;

use std::path::Path;

use rekindle::extension::count;
use rekindle::{Diagnostic, Notice};
use serde_json::json;

use crate::Tool;
use crate::arguments::Deploy;
use crate::exit::{Exit, Outcome, cannot};
pub(crate) use choices::FILES as CHOICES;
use install::Install;
use stage::Staging;
pub(crate) use stage::{is_a_zipped_pack, is_clutter, is_in_tests, with_slashes};
pub(crate) use zips::without_tests;

/// The folders that a deploy fills.
const FOLDERS: [&str; 3] = ["packs", "harness", "hooks"];

pub(crate) fn deploy<H: 'static>(tool: &Tool<H>, root: &Path, options: &Deploy) -> Outcome {
    let root = dunce::canonicalize(root)
        .ok()
        .filter(|root| root.join("packs").is_dir())
        .ok_or_else(|| rekindle::Error::NoProject(root.join("packs")))?;
    let binary = options.bin.as_ref().map(|file| if root.join(file).exists() { root.join(file) } else { file.clone() });
    if let Some(binary) = &binary {
        check_binary(binary, options.release)?;
    }
    let install = Install::open(&root, &root.join(&options.dest))?;
    let mut staging = Staging::copy(&root, install.staging(), options.release, binary.as_deref())?;

    let writers = check_and_list_writers(tool, &staging.folder)?;
    if !options.release {
        staging.add("dev.ron", &switches(&writers, options.writes))?;
    }
    let (files, stamp, folder) = (staging.files.len(), staging.stamp()?, install.folder.clone());
    for note in install.swap(staging, &stamp, options.release)? {
        tool.printer.line(note);
    }
    if options.writes {
        tool.printer.line(format!(
            "writes are ON: {} may change the save ({})",
            count(writers.len(), "hook"),
            writers.join(", ")
        ));
    }
    let mode = if options.release { "release" } else { "dev" };
    tool.printer.line(format!(
        "deployed: {mode} install, {} in {}, build {stamp}",
        count(files, "file"),
        folder.display()
    ));
    Ok(Exit::AllWell)
}

fn has_harness(binary: &Path) -> std::io::Result<bool> {
    Ok(memchr::memmem::find(&std::fs::read(binary)?, rekindle_harness::MARK.as_bytes()).is_some())
}

fn check_binary(binary: &Path, release: bool) -> Outcome<()> {
    let name = binary.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let has_harness = has_harness(binary)
        .map_err(cannot("read", binary))
        .map_err(|stop| Exit::WrongRequest.because(stop.1.message))?;
    if !install::may_be_a_binary(name) {
        Err(Exit::WrongRequest.because(format!("a binary cannot be installed under the name {name:?}")))
    } else if release && has_harness {
        let help = "help: build it without the `dev` feature";
        Err(Exit::WrongRequest
            .because(format!("{} contains the harness, so it is no release\n{help}", binary.display())))
    } else {
        Ok(())
    }
}

/// Loads the staged copy, and returns the ids of its hooks that write.
fn check_and_list_writers<H: 'static>(tool: &Tool<H>, staged: &Path) -> Outcome<Vec<String>> {
    let (harness, printer) = (tool.harness().headless().debug(), tool.printer.clone());
    let builder = tool.builder(staged).on_notice(move |notice| {
        if let Notice::Problem(_) = notice {
            printer.notice(&notice);
        }
    });
    let mut session = crate::session::Session::without_signals(tool, builder, harness)?;
    if tool.printer.errors() > 0 {
        return Err(Exit::Failed.because("the project does not load, so nothing was deployed"));
    }
    let mut flaws = session.kernel.backstage(&mut session.host, rekindle_harness::lint);
    flaws.retain(Diagnostic::is_error);
    if let Some(first) = flaws.first() {
        let message =
            format!("it loads, but `check` finds {}, such as: {}", count(flaws.len(), "error"), first.message);
        let mut warning = Diagnostic::warning(message);
        warning.place.clone_from(&first.place);
        tool.printer.notice(&Notice::Problem(warning));
    }
    let hooks = session.ask(json!({ "op": "hooks" }))?;
    let writers = hooks["hooks"].as_array().into_iter().flatten().filter(|hook| hook["writes"] == true);
    Ok(writers.filter_map(|hook| Some(hook["id"].as_str()?.to_owned())).collect())
}

/// The text of `dev.ron`.
fn switches(writers: &[String], allowed: bool) -> String {
    let lines: String =
        writers.iter().map(|id| format!("        {}{id:?},\n", if allowed { "" } else { "// " })).collect();
    format!(
        "(\n    dev: true,\n    debug: true,\n    // The hooks that may change the save.\n    writes: [\n{lines}    ],\n)\n"
    )
}
