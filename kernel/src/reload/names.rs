//! What is checked of a pack's renames and events once all of its files have run.

use rekindle_vm::diagnostic::{Diagnostic, nearest, with_help};

use super::Load;
use crate::Notice;
use crate::content::{Catalog, Name};

impl Load {
    /// Has each rename lead straight to a definition, and each reference hold today's id.
    pub(super) fn finish_renames(&self) {
        let (mut renames, mut problems) = (self.draft.borrow().content.renames.clone(), Vec::new());
        for (kind, of_kind) in renames.iter_mut() {
            for (old, rename) in of_kind.iter_mut() {
                let new = self.renamed(kind, old).unwrap_or_else(|| rename.new.clone());
                let why = match (self.plain(kind, old), self.plain(kind, &new)) {
                    (Some(still), _) => format!("it is still defined, at {}", still.site.place()),
                    (None, Some(_)) => {
                        rename.new = new;
                        continue;
                    }
                    (None, None) if self.renamed(kind, &new).is_some() => "the renames go round in a circle".into(),
                    (None, None) => format!(
                        "it leads to an {}",
                        self.explain_absence(&new, self.need(kind, &new).err().unwrap_or_default())
                    ),
                };
                problems.push(rename.site.error(format!("cannot rename the {kind} `{old}`: {why}")));
            }
        }
        let mut draft = self.draft.borrow_mut();
        draft.content.renames = renames;
        draft.problems.append(&mut problems);
        drop(draft);
        self.update_references();
    }

    fn update_references(&self) {
        let has_renames = |content: &crate::content::Content| !content.renames.is_empty();
        let draft = self.draft.borrow();
        let is_possible = has_renames(&draft.content)
            || !self.manifest.replaces.is_empty()
            || self.visible.iter().any(|pack| has_renames(&pack.content) || !pack.manifest.replaces.is_empty());
        let mut references = draft.mentions.iter().flat_map(|mention| &mention.references);
        if !is_possible || !references.any(|it| self.renamed(&it.kind, &it.id).is_some()) {
            return;
        }
        let mut content = draft.content.clone();
        drop(draft);
        let problems = content.update_references(|kind| self.kind(kind), &|kind, id| self.renamed(kind, id));
        let mut draft = self.draft.borrow_mut();
        draft.content = content;
        draft.problems.extend(problems.into_iter().map(|(site, it)| site.near(it.field.as_ref()).error(it.message)));
    }

    /// Any pack can raise any event, so one that is not declared gets a warning only if it is close to one that is.
    pub(super) fn warn_of_misspelt_events(&self) {
        let draft = self.draft.borrow();
        for (event, subscriptions) in &draft.registered.subscriptions {
            let event = &self.around.plan.todays_name(event).map_or_else(|| event.clone(), Name::from);
            let Some((pack, name)) = event.split_once(':') else { continue };
            let content =
                if *pack == *self.manifest.id { Some(&draft.content) } else { self.sees(pack).map(|it| &it.content) };
            let Some(events) = content.map(|it| &it.events).filter(|events| !events.contains_key(event)) else {
                continue;
            };
            let short = |declared: &'_ Name| declared[pack.len() + 1..].to_owned();
            let declared = Vec::from_iter(events.keys().map(short));
            let Some(meant) = nearest(name, declared.iter().map(String::as_str)) else { continue };
            let message = format!("`{pack}` does not declare the event `{event}`; did you mean `{pack}:{meant}`?");
            let mut warning = Diagnostic::warning(with_help(message, "if it is meant, declare it with `event`"));
            warning.place = subscriptions.first().and_then(|it| it.handler.callback.place()).map(Box::new);
            self.said.borrow_mut().push(Notice::Problem(warning.in_pack(&self.manifest.id)));
        }
    }
}
