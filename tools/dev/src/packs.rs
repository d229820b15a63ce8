//! The command `packs`.

use std::path::Path;

use rekindle::extension::{count, unknown};
use rekindle::{InstalledPack, Kernel, Notice, PackState};

use crate::Tool;
use crate::arguments::{Packs, PacksCommand};
use crate::exit::{Exit, Outcome};

pub(crate) fn packs<H: 'static>(tool: &Tool<H>, root: &Path, options: Packs) -> Outcome {
    if options.json {
        tool.printer.keep_stdout_clear();
    }
    let kernel = match &options.command {
        None => load(tool, root, true)?,
        Some(PacksCommand::Enable { ids }) => switch(tool, root, ids, true)?,
        Some(PacksCommand::Disable { ids }) => switch(tool, root, ids, false)?,
    };
    let installed = kernel.installed_packs();
    if options.json {
        tool.printer.answer(format!("{:#}", serde_json::json!(installed)));
    } else if options.command.is_none() {
        list(&installed).into_iter().for_each(|line| tool.printer.line(line));
    }
    Ok(Exit::failed_if(tool.printer.errors() > 0))
}

/// What is wrong with a pack goes into its line. With `tell`, what is wrong with `packs.ron` is printed.
fn load<H: 'static>(tool: &Tool<H>, root: &Path, tell: bool) -> Outcome<Kernel<H>> {
    let printer = tool.printer.clone();
    let builder = tool.builder(root).on_notice(move |notice| {
        if let Notice::Problem(problem) = &notice
            && tell
            && problem.pack.is_none()
            && problem.place.as_ref().is_some_and(|place| place.file.ends_with("packs.ron"))
        {
            printer.notice(&notice);
        }
    });
    Ok(builder.build()?)
}

/// Returns a kernel on the new list.
fn switch<H: 'static>(tool: &Tool<H>, root: &Path, ids: &[String], enable: bool) -> Outcome<Kernel<H>> {
    let kernel = load(tool, root, false)?;
    let (before, mut list) = (kernel.installed_packs(), kernel.pack_list());
    for id in ids {
        let known = || before.iter().filter(|pack| pack.state != PackState::NotAPack).map(|pack| pack.id.as_str());
        if !known().any(|known| known == id) && !list.disabled.contains(id) {
            return Err(Exit::WrongRequest.because(unknown("pack", id, known())));
        } else if enable {
            list.disabled.retain(|disabled| disabled != id);
        } else if !list.disabled.contains(id) {
            list.disabled.push(id.clone());
        }
    }
    // A damaged list has to be refused, or written afresh, even if nothing would change.
    let is_broken = kernel.status().problems.iter().any(|problem| problem.pack.is_none());
    if is_broken || list != kernel.pack_list() {
        kernel.save_pack_list(&list)?;
    }
    let kernel = load(tool, root, true)?;
    tool.printer.line(format!("{}: {}", if enable { "enabled" } else { "disabled" }, ids.join(", ")));
    for pack in kernel.installed_packs() {
        let has_changed = before.iter().any(|old| old.folder == pack.folder && old.state != pack.state);
        let wanted = if enable { PackState::Running } else { PackState::Disabled };
        let is_news =
            if ids.contains(&pack.id) { ![wanted, PackState::Superseded].contains(&pack.state) } else { has_changed };
        if is_news {
            let reason = pack.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
            tool.printer.line(format!("`{}` is now {}{reason}", pack.id, pack.state));
        }
    }
    Ok(kernel)
}

fn list(installed: &[InstalledPack]) -> Vec<String> {
    // A manifest's text must not pass for another pack's line.
    let one_line = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    let widest =
        |of: fn(&InstalledPack) -> &str| installed.iter().map(|it| of(it).chars().count()).max().unwrap_or(0).min(32);
    let (ids, versions) = (widest(|pack| &pack.id), widest(|pack| &pack.version));
    let mut lines = Vec::new();
    for pack in installed {
        let InstalledPack { id, version, state, folder, name, .. } = pack;
        let by = if pack.authors.is_empty() { String::new() } else { format!("by {}", pack.authors.join(", ")) };
        let about = one_line(&format!("{} {by} ({folder})", if name == id { "" } else { name }));
        lines.push(format!("{:ids$}  {version:versions$}  {state:10}  {about}", one_line(id)));
        let needs = pack
            .dependencies
            .iter()
            .map(|it| format!("{} {}{}", it.id, it.range, if it.optional { " (optional)" } else { "" }));
        let needs = Vec::from_iter(needs).join(", ");
        lines.extend((!needs.is_empty()).then(|| format!("    needs {}", one_line(&needs))));
        lines.extend(pack.reason.as_deref().map(|reason| format!("    {}", one_line(reason))));
    }
    let running = installed.iter().filter(|pack| pack.state == PackState::Running).count();
    lines.push(format!("{} installed, {running} running", count(installed.len(), "pack")));
    lines
}
