//! `packs.ron`.

use rekindle_vm::diagnostic::Diagnostic;
use serde::{Deserialize, Serialize};

use super::edit::{List, quoted};
use super::{read_options, text_or};
use crate::source::SourceFile;

/// Which packs a player has switched off, and the order of the rest. It is kept in `packs.ron`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PackList {
    /// The ids of the packs that do not load.
    pub disabled: Vec<String>,
    /// These load first, in this order, and the others after them by id. A pack always loads after
    /// its dependencies.
    pub order: Vec<String>,
}

impl PackList {
    pub(crate) fn read(file: Option<&SourceFile>) -> Result<Self, Box<Diagnostic>> {
        read_options(file)
    }

    /// The text of `file`, changed so that it says this.
    pub(crate) fn written_into(&self, file: Option<&SourceFile>) -> Result<String, Box<Diagnostic>> {
        Self::read(file)?;
        let mut text = text_or(file, "(\n    disabled: [\n    ],\n)\n");
        set_ids(&mut text, "disabled", &self.disabled);
        set_ids(&mut text, "order", &self.order);
        Ok(text)
    }
}

fn set_ids(text: &mut String, field: &str, wanted: &[String]) {
    let fields = List::at(text, 0);
    let Some(start) = fields.find(text, field).map(|found| found.value.start) else {
        if !wanted.is_empty() {
            let ids = Vec::from_iter(wanted.iter().map(|id| quoted(id))).join(", ");
            fields.push(text, &format!("{field}: [{ids}]"), None);
        }
        return;
    };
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
        let list = PackList { disabled: owned(disabled), order: owned(order) };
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
