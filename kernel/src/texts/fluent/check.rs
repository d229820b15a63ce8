//! What `check` finds in packs' texts, and in the calls that ask for them.

use icu_plurals::PluralCategory;
use rekindle_sorted::{SortedMap, SortedSet};
use rekindle_vm::diagnostic::{Diagnostic, nearest};

use super::Texts;
use super::catalog::{Found, PackTexts, explain, is_term};
use super::file::{Ftl, Text};
use super::format::{Gap, MOST_PLACEABLES};
use super::number::Options;
use super::pattern::Part;
use crate::Severity;
use crate::pack::PackId;

/// Every text may refer to the same large ones, so those are followed only this far.
const MOST_PARTS_FOLLOWED: usize = 2_000;
const MISSING_LISTED: usize = 5;
const MOST_FINDINGS_IN_A_FILE: usize = 200;

/// What one text uses, with the texts that it refers to.
#[derive(Default)]
struct Needs<'a> {
    variables: SortedSet<&'a str>,
    /// By variable, the words that it is selected by, each with whether that is the default.
    variants: SortedMap<&'a str, SortedMap<&'a str, bool>>,
}

/// The parts of a pattern, with those inside them.
fn all_parts(pattern: &[Part]) -> Vec<&Part> {
    let (mut all, mut next) = (Vec::from_iter(pattern), 0);
    while let Some(part) = all.get(next) {
        match part {
            Part::Call { argument, .. } => all.extend(argument.as_deref()),
            Part::Select { selector, variants } => {
                all.push(selector);
                all.extend(variants.iter().flat_map(|variant| &variant.pattern));
            }
            _ => {}
        }
        next += 1;
    }
    all
}

impl PackTexts {
    fn needs<'a>(&'a self, found: Found<'a>) -> Needs<'a> {
        let (mut needs, mut open, mut followed) = (Needs::default(), vec![found], SortedSet::new());
        let (mut references, mut parts_left) = (0, MOST_PARTS_FOLLOWED);
        while let Some(Found { language, text }) = open.pop().filter(|_| parts_left > 0) {
            let parts = all_parts(&text.pattern);
            parts_left = parts_left.saturating_sub(parts.len());
            for part in parts {
                match part {
                    Part::Variable(name) => drop(needs.variables.insert(name)),
                    // A term sees none of the caller's variables.
                    Part::Reference { key, .. } if !is_term(key) && references < MOST_PLACEABLES => {
                        references += 1;
                        open.extend(self.referred_to(language, key).filter(|_| followed.insert(key)));
                    }
                    Part::Select { selector, variants } if let Part::Variable(name) = &**selector => {
                        // Each language has plural forms of its own, and its own numbers to single out.
                        let words = variants
                            .iter()
                            .filter(|it| it.number.is_none() && PluralCategory::get_for_cldr_string(&it.key).is_none());
                        needs.variants.entry(name).or_default().extend(words.map(|it| (&*it.key, it.is_default)));
                    }
                    _ => {}
                }
            }
        }
        needs
    }

    /// The text that translations are held against.
    fn original(&self, key: &str) -> Option<Found<'_>> {
        self.originals().find_map(|original| self.get(&original.language.tag, key))
    }

    /// What keeps a text from being put together as it is written.
    fn mistake(&self, Found { language, text }: Found) -> Option<Diagnostic> {
        let missing = |name: &str| format!("`{}` refers to `{name}`, which does not exist", text.key);
        all_parts(&text.pattern).into_iter().find_map(|part| match part {
            Part::Reference { key, .. } if self.referred_to(language, key).is_none() => {
                let own = self.translations.get(&language.tag).into_iter().flat_map(|it| it.keys_around(key));
                let meant = did_you_mean(key, self.keys_around(key).chain(own));
                Some(Diagnostic::error(missing(key) + meant.as_str()))
            }
            Part::Call { function, .. } if function != "NUMBER" => {
                Some(Diagnostic::error(missing(&format!("{function}()"))))
            }
            Part::Call { argument: None, .. } => {
                Some(Diagnostic::error(format!("`{}` gives `NUMBER` no number", text.key)))
            }
            Part::Call { options, .. } => {
                let why = options.iter().find_map(|(name, value)| Options::default().set(name, value).err())?;
                Some(Diagnostic::warning(format!("`NUMBER` in `{}`: {why}", text.key)))
            }
            _ => None,
        })
    }

    /// How a translation is at odds with its original. Scripts are known to pass the variables `passed`.
    fn mismatch(&self, pack: &str, found: Found, passed: Option<&SortedSet<String>>) -> Option<String> {
        let (key, language) = (&found.text.key, &found.language.tag);
        let main = self.originals().next().filter(|main| main.language.tag != *language && !is_term(key))?;
        let Some(original) = self.original(key).filter(|original| original.language.tag != *language) else {
            let meant = did_you_mean(key, main.keys_around(key));
            return Some(format!("`{key}` translates a text that `{pack}` does not have{meant}"));
        };
        let (first, has, wants) = (&original.language.tag, self.needs(found), self.needs(original));
        let is_given = |name: &str| wants.variables.contains(name) || passed.is_some_and(|it| it.contains(name));
        if let Some(name) = has.variables.iter().find(|name| !is_given(name)) {
            return Some(format!(
                "`{key}` in {language} uses the variable `{name}`, which it does not have in {first}"
            ));
        }
        if let Some(name) = wants.variables.difference(&has.variables).next() {
            return Some(format!("`{key}` in {language} leaves out the variable `{name}`, which it has in {first}"));
        }
        wants.variants.iter().find_map(|(name, words)| {
            let translated = has.variants.get(name)?;
            let (word, _) = words.iter().find(|(word, is_default)| !**is_default && !translated.contains_key(*word))?;
            Some(format!("`{key}` in {language} lacks the variant `[{word}]` for `{name}`, which it has in {first}"))
        })
    }
}

fn did_you_mean<'a>(key: &str, known: impl Iterator<Item = &'a str>) -> String {
    nearest(key, known).map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default()
}

impl Texts {
    /// Why `tr` would not give the text. `variables` are those that it is given, if that is known.
    pub fn check_call(&self, pack: &str, key: &str, variables: Option<&[String]>) -> Result<(), String> {
        let texts = self.packs.get(pack).filter(|_| !is_term(key));
        let found = texts.and_then(|texts| Some((texts, texts.original(key)?)));
        let (texts, original) = found.ok_or_else(|| self.no_text(pack, key))?;
        let is_lacking = |name: &&str| variables.is_some_and(|given| !given.iter().any(|it| it == name));
        match texts.needs(original).variables.into_iter().find(is_lacking) {
            Some(name) => Err(explain(Gap::Variable(name.into()), &format!("{pack}:{key}"), &original.language.tag)),
            None => Ok(()),
        }
    }

    /// `passed` has the variables that scripts pass, by `pack:key`.
    pub fn check_files(
        &self,
        is_installed: impl Fn(&str) -> bool,
        passed: &SortedMap<String, SortedSet<String>>,
    ) -> Vec<Diagnostic> {
        let (mut problems, mut first_files) = (Vec::new(), SortedMap::new());
        for (file, subjects) in self.files.values() {
            problems.extend(file.problems.iter().map(|problem| problem.clone().with_severity(Severity::Error)));
            if !subjects.iter().all(|pack| is_installed(pack)) {
                continue;
            }
            let findings = file.texts.iter().filter_map(|text| {
                let path = file.source.path();
                let first = *first_files.entry((&file.author, subjects, &file.language, &text.key)).or_insert(path);
                let finding = match first == path {
                    true => self.finding(file, subjects, text, passed)?,
                    false => Diagnostic::error(format!("`{}` is given in {first} too, and this one counts", text.key)),
                };
                Some(finding.in_pack(&file.author).at(file.source.place_at(text.offset)))
            });
            problems.extend(findings.take(MOST_FINDINGS_IN_A_FILE));
        }
        problems
    }

    /// `None` if the text is sound as that of one of `subjects`.
    fn finding(
        &self,
        file: &Ftl,
        subjects: &[PackId],
        text: &Text,
        passed: &SortedMap<String, SortedSet<String>>,
    ) -> Option<Diagnostic> {
        let mut finding = None;
        for pack in subjects {
            let texts = self.packs.get(pack)?;
            let found = Found { language: &texts.translations.get(file.language.as_ref()?)?.language, text };
            let mismatch = || texts.mismatch(pack, found, passed.get(&format!("{pack}:{}", text.key)));
            finding.get_or_insert(texts.mistake(found).or_else(|| mismatch().map(Diagnostic::warning))?);
        }
        finding
    }

    /// A line for each language of each pack, which says how much of it there is.
    pub fn completeness(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (pack, texts) in &*self.packs {
            let all = texts.originals().take(1).flat_map(|original| original.texts.keys());
            let all = Vec::from_iter(all.map(String::as_str).filter(|key| !is_term(key)));
            for (language, translation) in texts.translations.iter().filter(|_| !all.is_empty()) {
                let near = texts.near(&translation.language);
                let has = |key: &str| near.iter().any(|it| it.texts.contains_key(key));
                let missing = Vec::from_iter(all.iter().copied().filter(|key| !has(key)));
                let (done, total) = (all.len() - missing.len(), all.len());
                let mut line = format!("texts: {pack} in {language}: {done} of {total} ({}%)", done * 100 / total);
                if !missing.is_empty() {
                    line += &format!("; missing: {}", missing[..missing.len().min(MISSING_LISTED)].join(", "));
                }
                if missing.len() > MISSING_LISTED {
                    line += &format!(" and {} more", missing.len() - MISSING_LISTED);
                }
                lines.push(line);
            }
        }
        lines
    }
}
