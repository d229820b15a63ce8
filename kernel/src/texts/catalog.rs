//! Every pack's texts by language, and the formatting of one.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

use fluent_bundle::concurrent::FluentBundle;
use fluent_bundle::resolver::ResolverError;
use fluent_bundle::resolver::errors::ReferenceKind;
use fluent_bundle::{FluentArgs, FluentError, FluentResource, FluentValue};
use fluent_syntax::ast::Pattern;
use rekindle_vm::diagnostic::{Diagnostic, unknown, with_help};
use rekindle_vm::{Map, Value};

use super::file::Ftl;
use super::{ENGLISH, Flaw, Translated, locale_files};
use crate::pack::PackId;
use crate::source::PackSource;

/// With more, Fluent's plural rules overflow.
const MOST_DECIMALS: usize = 15;
/// From here on, Fluent's numbers would round a whole one.
const INEXACT: u64 = 1 << 53;

pub(super) type Bundle = FluentBundle<Arc<FluentResource>>;

/// A clone shares all of it.
#[derive(Clone, Default)]
pub(crate) struct Texts {
    /// By path.
    pub(super) files: Arc<BTreeMap<String, Arc<Ftl>>>,
    pub(super) packs: Arc<BTreeMap<PackId, Arc<PackTexts>>>,
}

/// One pack's texts, whoever has written them.
pub(super) struct PackTexts {
    /// The pack's own and then the others' in load order. A later one wins.
    pub files: Vec<Arc<Ftl>>,
    pub languages: BTreeMap<String, Language>,
    /// What is tried when the player's language has failed: English, and then the pack's other own ones.
    pub last_resorts: Vec<String>,
}

#[derive(Default)]
pub(super) struct Language {
    pub keys: HashSet<String>,
    bundle: OnceLock<Bundle>,
}

impl Texts {
    /// Takes the texts of `packs`, which are in load order, and returns the packs whose texts have changed.
    pub fn gather<'a>(
        &mut self,
        packs: impl Iterator<Item = (&'a PackId, &'a PackSource)>,
        size_limit: usize,
    ) -> BTreeSet<PackId> {
        let (mut files, mut by_subject) = (BTreeMap::new(), BTreeMap::<PackId, Vec<Arc<Ftl>>>::new());
        for (id, source) in packs {
            for (path, file) in locale_files(source) {
                let Some(name) = name_of_ftl(path) else { continue };
                let text = file.text(size_limit);
                let known = self.files.get(file.path()).filter(|known| known.source == text && known.author == *id);
                let ftl = known.cloned().unwrap_or_else(|| Arc::new(Ftl::parse(text, id, name)));
                if let Some((subject, _)) = &ftl.subject {
                    by_subject.entry(subject.clone()).or_default().push(ftl.clone());
                }
                files.insert(file.path().to_owned(), ftl);
            }
        }
        let mut changed = BTreeSet::from_iter(self.packs.keys().filter(|id| !by_subject.contains_key(*id)).cloned());
        let mut packs = BTreeMap::new();
        for (id, mut files) in by_subject {
            files.sort_by_key(|file| file.author != id);
            let is_same = |old: &&Arc<PackTexts>| old.files.iter().map(Arc::as_ptr).eq(files.iter().map(Arc::as_ptr));
            let texts = self.packs.get(&id).filter(is_same).cloned().unwrap_or_else(|| {
                changed.insert(id.clone());
                Arc::new(PackTexts::new(&id, files))
            });
            packs.insert(id, texts);
        }
        *self = Self { files: Arc::new(files), packs: Arc::new(packs) };
        changed
    }

    /// What is wrong with the `.ftl` files of one pack, as warnings.
    pub fn problems_in<'a>(&'a self, source: &'a PackSource) -> impl Iterator<Item = &'a Diagnostic> {
        locale_files(source).filter_map(|(_, file)| self.files.get(file.path())).flat_map(|file| &file.problems)
    }

    /// Those in which there is any text.
    pub fn languages(&self) -> Vec<String> {
        let all = BTreeSet::from_iter(self.packs.values().flat_map(|pack| pack.languages.keys()));
        all.into_iter().cloned().collect()
    }

    pub fn translate(&self, language: &str, pack: &str, key: &str, arguments: &Map) -> Translated {
        let arguments: FluentArgs = arguments.iter().map(|(name, it)| (name.text().as_str(), argument(it))).collect();
        let mut flawed: Option<Translated> = None;
        let texts = self.packs.get(pack);
        for (tag, bundle) in texts.iter().flat_map(|texts| texts.bundles_with(language, key)) {
            let Some(pattern) = pattern(bundle, key) else { continue };
            let mut errors = Vec::new();
            let text = bundle.format_pattern(pattern, Some(&arguments), &mut errors).into_owned();
            // A translator's slip costs the player that translation, and not the text.
            let Some(error) = errors.first() else {
                return Translated { text, flaw: flawed.and_then(|flawed| flawed.flaw) };
            };
            flawed.get_or_insert(Translated {
                text,
                flaw: Some(Flaw::Malformed(explain(error, &format!("{pack}:{key}"), tag))),
            });
        }
        flawed.unwrap_or_else(|| Translated { text: key.to_owned(), flaw: Some(Flaw::UnknownKey) })
    }

    pub fn describe(&self, flaw: &Flaw, pack: &str, key: &str) -> String {
        match flaw {
            Flaw::UnknownKey => self.no_text(pack, key),
            Flaw::Malformed(why) => why.clone(),
        }
    }

    pub(super) fn no_text(&self, pack: &str, key: &str) -> String {
        let Some(texts) = self.packs.get(pack) else {
            let help = format!("`{pack}` has no texts; they belong in its locale/{ENGLISH}.ftl");
            return with_help(format!("unknown text `{key}`"), help);
        };
        let keys = texts.last_resorts.iter().filter_map(|tag| texts.languages.get(tag)).flat_map(|it| &it.keys);
        format!("in `{pack}`: {}", unknown("text", key, keys.map(String::as_str)))
    }
}

impl PackTexts {
    fn new(id: &PackId, files: Vec<Arc<Ftl>>) -> Self {
        let (mut languages, mut last_resorts) = (BTreeMap::<String, Language>::new(), vec![ENGLISH.to_owned()]);
        for file in &files {
            let Some((_, tag)) = &file.subject else { continue };
            languages.entry(tag.clone()).or_default().keys.extend(file.texts().map(|(key, ..)| key));
            if file.author == *id && !last_resorts.contains(tag) {
                last_resorts.push(tag.clone());
            }
        }
        last_resorts.sort_by_key(|tag| tag.split('-').next() != Some(ENGLISH));
        Self { files, languages, last_resorts }
    }

    /// The languages to try for a player of `language`, best first. Some may come twice.
    pub fn fallbacks<'a>(&'a self, language: &'a str) -> impl Iterator<Item = &'a str> {
        broader(language).chain(self.last_resorts.iter().map(String::as_str))
    }

    pub fn bundles_with<'a>(&'a self, language: &'a str, key: &'a str) -> impl Iterator<Item = (&'a str, &'a Bundle)> {
        self.fallbacks(language).filter_map(move |tag| {
            let language = self.languages.get(tag).filter(|language| language.keys.contains(key))?;
            Some((tag, language.bundle.get_or_init(|| self.bundle(tag))))
        })
    }

    /// It has the fallbacks too, underneath, so that a text can refer to one that is not translated.
    fn bundle(&self, language: &str) -> Bundle {
        let mut bundle = Bundle::new_concurrent(vec![language.parse().unwrap_or_default()]);
        bundle.set_use_isolating(false);
        // It is empty, so the name is free.
        let _ = bundle.add_function("NUMBER", number);
        for tag in Vec::from_iter(self.fallbacks(language)).into_iter().rev() {
            let files = self.files.iter().filter(|file| file.subject.as_ref().is_some_and(|(_, its)| its == tag));
            files.filter_map(|file| file.resource.clone()).for_each(|it| bundle.add_resource_overriding(it));
        }
        bundle
    }
}

/// `de-AT`, and then `de`.
pub(super) fn broader(language: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(language), |tag| tag.rsplit_once('-').map(|(broader, _)| broader))
}

fn name_of_ftl(path: &str) -> Option<&str> {
    // Windows hides the ending that Notepad adds. Such a file is taken, so that it is warned of.
    let is_misnamed = path.ends_with(".ftl.txt");
    path.rsplit_once('.').filter(|(_, ending)| ending.eq_ignore_ascii_case("ftl") || is_misnamed).map(|(name, _)| name)
}

pub(super) fn pattern<'a>(bundle: &'a Bundle, key: &str) -> Option<&'a Pattern<&'a str>> {
    match key.split_once('.') {
        Some((name, attribute)) => Some(bundle.get_message(name)?.get_attribute(attribute)?.value()),
        None => bundle.get_message(key)?.value(),
    }
}

fn argument(value: &Value) -> FluentValue<'_> {
    match value {
        Value::Text(text) => text.as_str().into(),
        Value::Int(number) if number.unsigned_abs() < INEXACT => (*number).into(),
        Value::Float(number) if number.get().is_finite() => number.get().into(),
        Value::Char(letter) => letter.get().to_string().into(),
        other => other.render(1_000).into(),
    }
}

/// Fluent's own `NUMBER` does not round.
fn number<'a>(positional: &[FluentValue<'a>], named: &FluentArgs) -> FluentValue<'a> {
    let mut value = fluent_bundle::builtins::NUMBER(positional, named);
    if let FluentValue::Number(number) = &mut value {
        let options = &mut number.options;
        options.minimum_fraction_digits = options.minimum_fraction_digits.map(|it| it.min(MOST_DECIMALS));
        options.minimum_fraction_digits.take_if(|digits| *digits == 0);
        if let Some(digits) = options.maximum_fraction_digits {
            number.value = format!("{:.*}", digits.min(MOST_DECIMALS), number.value).parse().unwrap_or(number.value);
        }
    }
    value
}

fn explain(error: &FluentError, key: &str, language: &str) -> String {
    match error {
        FluentError::ResolverError(ResolverError::Reference(ReferenceKind::Variable { id })) => {
            lacks_variable(key, language, id)
        }
        FluentError::ResolverError(error) => format!("the text `{key}` in {language} cannot be put together: {error}"),
        other => format!("the text `{key}` in {language} cannot be put together: {other}"),
    }
}

pub(super) fn lacks_variable(key: &str, language: &str, variable: &str) -> String {
    let help = format!("pass it to `tr`, as in `#{{ {variable}: … }}`");
    with_help(format!("the text `{key}` in {language} needs the variable `{variable}`"), help)
}
