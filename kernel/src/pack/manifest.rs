//! `pack.ron`.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use rekindle_sorted::{SortedMap, SortedSet};
use rekindle_vm::diagnostic::{Diagnostic, Place, unknown, with_help};
use ron::extensions::Extensions;
use semver::{Comparator, Op, Prerelease, Version, VersionReq};
use serde::Deserialize;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, Visitor};

use super::PackId;
use crate::source::{PackSource, SourceFile, is_device_name};

const LONGEST_ID: usize = 64;
/// In bytes.
const LARGEST: usize = 256 << 10;
/// Of a version or a range. Each save and many messages repeat them.
const LONGEST_VERSION: usize = 200;
/// Under each of `depends`, `optional` and `conflicts`.
const MOST_LISTED: usize = 1_000;
/// Each is one more name for all of a pack's events and settings.
const MOST_REPLACED: usize = 32;

#[derive(Clone, Debug)]
pub(crate) struct Manifest {
    pub id: PackId,
    pub version: Version,
    pub description: String,
    pub about: About,
    /// Required and optional ones, by id.
    pub dependencies: SortedMap<PackId, Dependency>,
    /// The ids in the file of those that another pack now stands in for.
    pub renamed_dependencies: Vec<PackId>,
    /// The packs, and their versions, beside which this one is left out.
    pub conflicts: SortedMap<PackId, Range>,
    /// The ids that this pack had before, whose saved state it takes over.
    pub replaces: Vec<PackId>,
    /// Those that it asks for.
    pub permissions: Vec<String>,
    pub host: Option<Range>,
    pub file: Arc<SourceFile>,
}

/// What a manifest says for a mod screen.
#[derive(Clone, Debug, Default)]
pub(crate) struct About {
    pub name: String,
    pub authors: Vec<String>,
    pub license: String,
    pub homepage: String,
    pub icon: Option<String>,
    /// In RON.
    pub extra: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Dependency {
    /// The id as it is written, which the pack that stands in for it does not have.
    pub written: PackId,
    pub range: Range,
    pub optional: bool,
}

/// A semver range, shown as its author wrote it.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Range(String, VersionReq);

#[derive(Deserialize)]
#[serde(rename = "Pack", deny_unknown_fields)]
struct Written {
    id: Id,
    #[serde(deserialize_with = "version")]
    version: Version,
    #[serde(default)]
    description: String,
    #[serde(default)]
    name: String,
    #[serde(default)]
    authors: Vec<String>,
    #[serde(default)]
    license: String,
    #[serde(default)]
    homepage: String,
    icon: Option<String>,
    extra: Option<Box<ron::value::RawValue>>,
    #[serde(default)]
    depends: Ranges,
    #[serde(default)]
    optional: Ranges,
    #[serde(default)]
    conflicts: Ranges,
    #[serde(default)]
    replaces: Vec<Id>,
    #[serde(default)]
    permissions: SortedSet<Permission>,
    host: Option<Range>,
}

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
struct Id(String);

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
struct Permission(String);

#[derive(Default)]
struct Ranges(SortedMap<Id, Range>);

/// Whether `text` matches `[a-z][a-z0-9_]*` and is short enough to name a file.
pub(crate) fn is_pack_id(text: &str) -> bool {
    text.len() <= LONGEST_ID
        && text.starts_with(|first: char| first.is_ascii_lowercase())
        && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_')
}

/// Whether `text` can follow the colon in `pack:name`, or name an action or a value.
pub(crate) fn is_name(text: &str) -> bool {
    (1..=200).contains(&text.len()) && text.chars().all(|letter| letter.is_alphanumeric() || "_-./".contains(letter))
}

/// Parses a RON file, with errors that carry their place and suggest the field that was meant.
pub(crate) fn read_ron<T: DeserializeOwned>(file: &SourceFile) -> Result<T, Box<Diagnostic>> {
    read_ron_with(file, PhantomData)
}

pub(crate) fn read_ron_with<'a, S: DeserializeSeed<'a>>(
    file: &'a SourceFile,
    seed: S,
) -> Result<S::Value, Box<Diagnostic>> {
    let options = ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME);
    options.from_str_seed(file.text()?, seed).map_err(|error| {
        let message = match &error.code {
            ron::Error::NoSuchStructField { expected, found, .. } => unknown("field", found, expected.iter().copied()),
            ron::Error::MissingStructField { field, .. } => format!("the field `{field}` is missing"),
            ron::Error::DuplicateStructField { field, .. } => format!("the field `{field}` is given twice"),
            ron::Error::ExceededRecursionLimit => "brackets nest too deep".to_owned(),
            _ if file.text().is_ok_and(|text| text.trim().is_empty()) => "the file is empty".to_owned(),
            ron::Error::ExpectedNamedStructLike(_) | ron::Error::ExpectedStructLike => {
                with_help("expected `(`", "this file holds fields in round brackets: `(name: value, …)`")
            }
            other => other.to_string(),
        };
        file.syntax_error(message, error.span.start.line, error.span.start.col)
    })
}

impl Manifest {
    pub fn of(source: &PackSource) -> Result<Self, Box<Diagnostic>> {
        let path = format!("{}/pack.ron", source.folder);
        if let Some(flaw) = &source.flaw {
            return Err(Diagnostic::error(format!("cannot load {}: {flaw}", source.folder))
                .at(Place::start_of(path))
                .into());
        }
        let Some(file) = &source.manifest else {
            let help = "a pack needs one, such as `(id: \"my_pack\", version: \"1.0.0\")`";
            let message = with_help(format!("{} has no pack.ron", source.folder), help);
            return Err(Diagnostic::error(message).at(Place::start_of(path)).into());
        };
        if file.text()?.len() > LARGEST {
            let message = format!("the manifest is larger than the limit of {}", rekindle_vm::size(LARGEST));
            return Err(Diagnostic::error(with_help(message, "move its data into a file of its own"))
                .at(Place::start_of(path))
                .into());
        }
        let written: Written = read_ron(file)?;
        if let Some(Id(id)) = written.replaces.get(MOST_REPLACED) {
            let message = format!("`replaces` lists more than the limit of {MOST_REPLACED} packs");
            return Err(Diagnostic::error(message).at(file.place_of_quoted(id)).into());
        }
        if cfg!(windows) && is_device_name(&written.id.0) {
            return Err(Diagnostic::error(device_as_id(&written.id.0)).at(file.place_of_quoted(&written.id.0)).into());
        }
        let mut dependencies = SortedMap::new();
        for (ranges, optional) in [(written.depends, false), (written.optional, true)] {
            for (Id(id), range) in ranges.0 {
                let written = PackId::from(id.as_str());
                if dependencies.insert(written.clone(), Dependency { written, range, optional }).is_some() {
                    let message = format!("`{id}` is listed under both `depends` and `optional`");
                    return Err(Diagnostic::error(message).at(file.place_of_quoted(&id)).into());
                }
            }
        }
        let conflicts = written.conflicts.0.into_iter().map(|(Id(id), range)| (id.into(), range)).collect();
        let replaces = written.replaces.into_iter().map(|Id(id)| id.into()).collect();
        let permissions = written.permissions.into_iter().map(|Permission(name)| name).collect();
        let Written { id, version, description, host, name, authors, license, homepage, icon, extra, .. } = written;
        let extra = extra.map(|extra| extra.trim().get_ron().to_owned());
        let about = About { name, authors, license, homepage, icon, extra };
        let file = file.clone();
        Ok(Self {
            id: id.0.into(),
            version,
            description,
            about,
            dependencies,
            renamed_dependencies: Vec::new(),
            conflicts,
            replaces,
            permissions,
            host,
            file,
        })
    }

    /// Today's id of the dependency that the manifest calls `written`.
    pub fn id_of_dependency(&self, written: &str) -> Option<&PackId> {
        self.dependencies.iter().find(|(_, dependency)| *dependency.written == *written).map(|(id, _)| id)
    }

    /// Where such a pack does load, its author is told what players on Windows would meet.
    pub fn warning_about_id(&self) -> Option<Diagnostic> {
        let warning = || Diagnostic::warning(device_as_id(&self.id)).in_pack(&self.id);
        is_device_name(&self.id).then(|| warning().at(self.file.place_of_quoted(&self.id)))
    }

    /// An error at the place where the manifest quotes `word`.
    pub fn error_at(&self, word: &str, message: String) -> Diagnostic {
        Diagnostic::error(message).in_pack(&self.id).at(self.file.place_of_quoted(word))
    }
}

fn device_as_id(id: &str) -> String {
    with_help(
        format!("a pack with the id `{id}` cannot load on Windows, which keeps that name for a device"),
        format!("choose another id, and write `replaces: [\"{id}\"]` to keep what players have saved"),
    )
}

impl Range {
    /// Semver alone would refuse nearly every pre-release. Here `1.2.0-beta` is in `^1.0`, as its
    /// release is, but not in `^1.2`, which starts after it.
    pub fn admits(&self, version: &Version) -> bool {
        let release = Version { pre: Prerelease::EMPTY, ..version.clone() };
        let starts_later = |bound: &Comparator| {
            let start = Version::new(bound.major, bound.minor.unwrap_or(0), bound.patch.unwrap_or(0));
            !matches!(bound.op, Op::Less | Op::LessEq) && *version < Version { pre: bound.pre.clone(), ..start }
        };
        self.1.matches(version) || self.1.matches(&release) && !self.1.comparators.iter().any(starts_later)
    }

    pub fn as_written(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Range {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        check_length(&text)?;
        match VersionReq::parse(&text) {
            Ok(range) => Ok(Self(text, range)),
            Err(error) => Err(with_help(
                format!("`{text}` is not a version range: {error}"),
                "ranges look like \"^1.2\", \">=1.0, <3\" or \"*\"",
            )),
        }
    }
}

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if is_pack_id(&text) {
            return Ok(Self(text));
        }
        let help = format!("an id is a lower-case letter, then a-z, 0-9 and _, at most {LONGEST_ID} in all");
        Err(with_help(format!("`{text}` is not a pack id"), help))
    }
}

impl TryFrom<String> for Permission {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let refusal = |text: &str| format!("{:?} cannot name a permission", &text[..text.floor_char_boundary(200)]);
        if is_name(&text) { Ok(Self(text)) } else { Err(with_help(refusal(&text), "use letters, digits and _ - . /")) }
    }
}

fn check_length(version: &str) -> Result<(), String> {
    let too_long = || format!("this version is longer than the limit of {LONGEST_VERSION} bytes");
    (version.len() <= LONGEST_VERSION).then_some(()).ok_or_else(too_long)
}

fn version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Version, D::Error> {
    let text = String::deserialize(deserializer)?;
    check_length(&text).map_err(de::Error::custom)?;
    Version::parse(&text).map_err(|error| {
        de::Error::custom(with_help(
            format!("`{text}` is not a version: {error}"),
            "write three numbers, as in \"1.0.0\"",
        ))
    })
}

// By hand, since a derived map would let the last of two equal keys win silently.
impl<'de> Deserialize<'de> for Ranges {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Ranges {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("pack ids with version ranges, such as { \"base\": \"^1.0\" }")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(id) = entries.next_key::<Id>()? {
            if self.0.contains_key(&id) {
                return Err(de::Error::custom(format!("`{}` is listed twice", id.0)));
            } else if self.0.len() == MOST_LISTED {
                return Err(de::Error::custom(format!("this lists more than the limit of {MOST_LISTED} packs")));
            }
            self.0.insert(id, entries.next_value()?);
        }
        Ok(self)
    }
}
