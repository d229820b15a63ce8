//! The command `defs`: what the host and its packs offer, for editors and for people.

use std::path::Path;

use crate::Tool;
use crate::exit::{Exit, Outcome, write};
use crate::reference::{self, rhai_files, site};

pub(crate) fn defs<H: 'static>(tool: &Tool<H>, root: &Path, folder: &Path) -> Outcome {
    let kernel = tool.builder(root).on_notice(drop).build()?;
    let (host, declared) =
        kernel.backstage(&mut (tool.fresh)(), |stage| (stage.host().0.to_owned(), stage.reference()));
    let mut chapters = reference::chapters(&declared, &kernel.settings());
    chapters.retain(|chapter| !chapter.entries.is_empty());
    let mut files = rhai_files::files(&chapters);
    files.insert("reference.md".into(), reference::page(&host, &chapters));
    files.insert("index.html".into(), site::page(&host, &chapters));
    for (name, text) in files {
        write(&root.join(folder).join(&name), &text)?;
        tool.printer.line(format!("wrote {}", folder.join(name).display()));
    }
    Ok(Exit::AllWell)
}
