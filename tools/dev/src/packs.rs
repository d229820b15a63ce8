//! The command `packs`.

use std::path::Path;

use rekindle::extension::{count, unknown};
use rekindle::{InstalledPack, Kernel, Notice, PackList, PackPermission, PackState};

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
        Some(PacksCommand::Allow { id, name }) => grant(tool, root, (id, name), true)?,
        Some(PacksCommand::Deny { id, name }) => grant(tool, root, (id, name), false)?,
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

fn save<H: 'static>(kernel: &Kernel<H>, list: &PackList) -> Outcome<()> {
    // A damaged list has to be refused, or written afresh, even if nothing would change.
    let is_broken = kernel.status().problems.iter().any(|problem| problem.pack.is_none());
    if is_broken || *list != kernel.pack_list() {
        kernel.save_pack_list(list)?;
    }
    Ok(())
}

/// Only what a pack asks for can be granted, or an update would get more without anyone noticing.
fn grant<H: 'static>(tool: &Tool<H>, root: &Path, (id, name): (&str, &str), allow: bool) -> Outcome<Kernel<H>> {
    let kernel = load(tool, root, false)?;
    let (mut installed, mut list) = (kernel.installed_packs(), kernel.pack_list());
    installed.retain(|pack| ![PackState::NotAPack, PackState::Superseded].contains(&pack.state));
    let pack = installed.iter().find(|pack| pack.id == id);
    let asked = pack.and_then(|pack| pack.permissions.iter().find(|permission| permission.name == name));
    let is_listed = list.allowed.get(id).is_some_and(|names| names.iter().any(|listed| listed == name));
    let refusal = match (pack, asked) {
        (_, Some(asked)) if asked.by_the_host && !allow => {
            Some(format!("the program itself grants `{name}` to `{id}`"))
        }
        _ if is_listed && !allow => None,
        (None, _) => Some(unknown("pack", id, installed.iter().map(|pack| pack.id.as_str()))),
        (Some(pack), None) if pack.permissions.is_empty() => Some(format!("`{id}` asks for no permission")),
        (Some(pack), None) => {
            let asked = Vec::from_iter(pack.permissions.iter().map(|it| it.name.as_str())).join(", ");
            Some(format!("`{id}` does not ask for `{name}`, only for: {asked}"))
        }
        (_, Some(asked)) => asked.about.is_none().then(|| format!("this program has no permission `{name}`")),
    };
    if let Some(refusal) = refusal {
        return Err(Exit::WrongRequest.because(refusal));
    }
    list.set_allowed(id, name, allow);
    save(&kernel, &list)?;
    let about = asked.and_then(|asked| asked.about.as_ref()).map(|about| format!(" ({about})")).unwrap_or_default();
    tool.printer.line(format!("{} `{name}`{about} for `{id}`", if allow { "allowed" } else { "denied" }));
    load(tool, root, true)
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
    save(&kernel, &list)?;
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

fn describe(PackPermission { name, about, allowed, by_the_host, .. }: &PackPermission, pack: &str) -> String {
    match about {
        None => format!("{name}, which this program does not have"),
        Some(about) if *by_the_host => format!("{name} ({about}): allowed by the program"),
        Some(about) if *allowed => format!("{name} ({about}): allowed"),
        Some(about) => format!("{name} ({about}): not allowed; `packs allow {pack} {name}` grants it"),
    }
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
        lines.extend(pack.permissions.iter().map(|it| format!("    asks for {}", describe(it, &one_line(id)))));
        lines.extend(pack.reason.as_deref().map(|reason| format!("    {}", one_line(reason))));
    }
    let running = installed.iter().filter(|pack| pack.state == PackState::Running).count();
    lines.push(format!("{} installed, {running} running", count(installed.len(), "pack")));
    lines
}
