//! `packs.ron`.

use std::collections::BTreeMap;

use rekindle_vm::diagnostic::Diagnostic;
use serde::{Deserialize, Serialize};

use super::edit::{List, quoted};
use super::{read_options, text_or};
use crate::source::SourceFile;

/// Which packs a player has switched off, the order of the rest, and what they may do. It is kept in `packs.ron`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PackList {
    /// The ids of the packs that do not load.
    pub disabled: Vec<String>,
    /// These load first, in this order, and the others after them by id. A pack always loads after
    /// its dependencies.
    pub order: Vec<String>,
    /// By id, the permissions that the player has granted. A pack gets those of them that it asks for.
    pub allowed: BTreeMap<String, Vec<String>>,
}

impl PackList {
    /// Grants a permission to a pack, or takes it away.
    pub fn set_allowed(&mut self, pack: &str, permission: &str, is_allowed: bool) {
        if is_allowed != self.allows(pack, permission) {
            let names = self.allowed.entry(pack.to_owned()).or_default();
            names.retain(|name| name != permission);
            names.extend(is_allowed.then(|| permission.to_owned()));
            self.allowed.retain(|_, names| !names.is_empty());
        }
    }

    pub(crate) fn allows(&self, pack: &str, permission: &str) -> bool {
        self.allowed.get(pack).is_some_and(|names| names.iter().any(|name| name == permission))
    }

    pub(crate) fn read(file: Option<&SourceFile>) -> Result<Self, Box<Diagnostic>> {
        let mut list: Self = read_options(file)?;
        list.allowed.retain(|_, names| !names.is_empty());
        Ok(list)
    }

    /// The text of `file`, changed so that it says this.
    pub(crate) fn written_into(&self, file: Option<&SourceFile>) -> Result<String, Box<Diagnostic>> {
        Self::read(file)?;
        let mut text = text_or(file, "(\n    disabled: [\n    ],\n)\n");
        set_field(&mut text, "disabled", &self.disabled);
        set_field(&mut text, "order", &self.order);
        set_grants(&mut text, &self.allowed);
        Ok(text)
    }
}

fn written(names: &[String]) -> String {
    format!("[{}]", Vec::from_iter(names.iter().map(|name| quoted(name))).join(", "))
}

fn set_field(text: &mut String, field: &str, wanted: &[String]) {
    let fields = List::at(text, 0);
    match fields.find(text, field).map(|found| found.value.start) {
        Some(start) => set_list(text, start, wanted),
        None if wanted.is_empty() => {}
        None => fields.push(text, &format!("{field}: {}", written(wanted)), None),
    }
}

fn set_grants(text: &mut String, wanted: &BTreeMap<String, Vec<String>>) {
    let find = |text: &str| List::at(text, 0).find(text, "allowed").map(|found| found.value.start);
    if find(text).is_none() && wanted.values().any(|names| !names.is_empty()) {
        List::at(text, 0).push(text, "allowed: {}", None);
    }
    let Some(start) = find(text) else { return };
    // From the last, so that the others keep their positions. A pack may stand there twice.
    for index in (0..List::at(text, start).items.len()).rev() {
        let entry = &List::at(text, start).items[index];
        let names = wanted.get(&entry.key(text)).map_or(&[][..], Vec::as_slice);
        set_list(text, entry.value.start, names);
        let entry = &List::at(text, start).items[index];
        let has_a_comment = text[entry.whole.clone()].contains('/');
        if names.is_empty() && !has_a_comment {
            entry.remove(text);
        }
    }
    for (pack, names) in wanted.iter().filter(|(_, names)| !names.is_empty()) {
        let entries = List::at(text, start);
        if entries.find(text, pack).is_none() {
            entries.push(text, &format!("{}: {}", quoted(pack), written(names)), None);
        }
    }
}

/// Changes the list that begins at `start`.
fn set_list(text: &mut String, start: usize, wanted: &[String]) {
    while let Some(unwanted) = List::at(text, start).items.iter().find(|item| !wanted.contains(&item.key(text))) {
        unwanted.remove(text);
    }
    // Those that are out of place are taken out and added again, each with its comment.
    let items = List::at(text, start).items;
    let in_place = items.iter().zip(wanted).take_while(|(item, id)| item.key(text) == **id).count();
    let mut comments = Vec::new();
    while let Some(item) = List::at(text, start).items.get(in_place) {
        let id = item.key(text);
        if wanted[in_place..].contains(&id) && !comments.iter().any(|(known, _)| *known == id) {
            comments.extend(item.cut_comment(text).map(|comment| (id, comment)));
        }
        item.remove(text);
    }
    for id in &wanted[in_place..] {
        let comment = comments.iter().position(|(known, _)| known == id).map(|at| comments.remove(at).1);
        List::at(text, start).push(text, &quoted(id), comment.as_deref());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str, disabled: &[&str], order: &[&str]) -> String {
        let owned = |ids: &[&str]| ids.iter().map(ToString::to_string).collect();
        let list = PackList { disabled: owned(disabled), order: owned(order), ..PackList::default() };
        let text = list.written_into(Some(&SourceFile::new("packs.ron", text))).unwrap();
        assert_eq!(PackList::read(Some(&SourceFile::new("packs.ron", &text))).as_ref(), Ok(&list), "{text}");
        text
    }

    #[test]
    fn an_edit_follows_the_layout_of_the_file() {
        assert_eq!(edited("", &["a"], &[]), "(\n    disabled: [\n        \"a\",\n    ],\n)\n");
        assert_eq!(edited(r#"(disabled: ["a"])"#, &["a", "b"], &["c"]), r#"(disabled: ["a", "b"], order: ["c"])"#);
        assert_eq!(edited(r#"(disabled: ["a", "b", "c"])"#, &["b"], &[]), r#"(disabled: ["b"])"#);
        let lines = "(order: [\n\t\"a\", // first\n\t\"b\" // second\n])";
        assert_eq!(edited(lines, &[], &["b", "a"]), "(order: [\n    \"b\", // second\n    \"a\", // first\n])");
        assert_eq!(edited(lines, &[], &["b", "c"]), "(order: [\n\t// first\n\t\"b\", // second\n\t\"c\",\n])");
    }

    #[test]
    fn a_grant_is_added_and_taken_away_in_place() {
        let with = |text: &str, pack: &str, is_allowed| {
            let file = SourceFile::new("packs.ron", text);
            let mut list = PackList::read(Some(&file)).unwrap();
            list.set_allowed(pack, "notes", is_allowed);
            let text = list.written_into(Some(&file)).unwrap();
            assert_eq!(PackList::read(Some(&SourceFile::new("packs.ron", &text))), Ok(list), "{text}");
            text
        };
        assert_eq!(with("()", "a", true), r#"(allowed: {"a": ["notes"]})"#);
        assert_eq!(with(r#"(allowed: {"a": ["web"]})"#, "a", true), r#"(allowed: {"a": ["web", "notes"]})"#);
        assert_eq!(with(r#"(allowed: {"a": ["notes"], "a": ["notes"]})"#, "a", false), "(allowed: {})");
        assert_eq!(with(r#"(allowed: {"a": [/* why */ "notes"]})"#, "a", false), r#"(allowed: {"a": [/* why */ ]})"#);
    }

    #[test]
    fn no_edit_loses_a_comment() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2_000 {
            let ids = |random: &mut fastrand::Rng| {
                Vec::from_iter((0..random.usize(..4)).map(|_| ["a", "b", "é"][random.usize(..3)]))
            };
            let mut tokens = vec!["(".to_owned()];
            for field in ["order", "disabled"].into_iter().take(random.usize(..3)) {
                tokens.extend([field, ":", "["].map(String::from));
                tokens.extend(ids(&mut random).iter().flat_map(|id| [quoted(id), ",".into()]));
                tokens.pop_if(|last| last == "," && random.bool());
                tokens.extend(["]", ","].map(String::from));
            }
            tokens.pop_if(|last| last == "," && random.bool());
            tokens.push(")".into());
            let gaps = ["", " ", "\n", "\n  ", " // §, \"a\",\n", "/* ] § */"];
            let text: String = tokens.iter().map(|token| format!("{}{token}", gaps[random.usize(..6)])).collect();
            let new = edited(&text, &ids(&mut random), &ids(&mut random));
            assert_eq!(new.matches('§').count(), text.matches('§').count(), "{text}\n{new}");
        }
    }
}
