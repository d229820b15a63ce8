//! The reference of all that a script can use, as chapters of entries in Markdown.
//!
//! The site, `reference.md`, the `.d.rhai` files, the language server and the MCP server all show these.
//! What a host and its packs offer comes from their declarations. The rest is written in the folders
//! `kernel`, `library` and `harness` here, in the form that [`written`] describes.

mod declared;
pub(crate) mod markdown;
pub(crate) mod rhai_files;
pub(crate) mod site;
pub(crate) mod written;

use rekindle::SettingInfo;
use rekindle::extension::{FunctionInfo, Reference};
use rekindle_analysis::Signature;

pub(crate) const KEYWORDS: &str = "as break catch const continue do else export false fn for if import in let loop \
                                   private return switch this throw true try until while";

/// How to read the entries, in Markdown.
const PREFACE: &str = include_str!("preface.md");

/// Who offers what a chapter tells of.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    Host,
    Packs,
    Kernel,
    Library,
    Harness,
}

pub(crate) struct Chapter {
    pub part: Part,
    /// One word for it, in links and for agents.
    pub word: &'static str,
    pub title: &'static str,
    /// Markdown.
    pub introduction: String,
    pub entries: Vec<Entry>,
}

/// A function, an event, a kind or the like.
pub(crate) struct Entry {
    /// Plain text.
    pub name: String,
    /// The ways to call it, if it is a function.
    pub forms: Vec<Form>,
    /// Markdown, in which whatever a host or a pack has written is escaped.
    pub text: String,
}

/// One way to call a function.
#[derive(Clone)]
pub(crate) struct Form {
    /// A method's first parameter is only a word, such as `array` or `t`.
    pub signature: Signature,
    pub is_method: bool,
}

/// Some may have no entries for this host.
pub(crate) fn chapters(reference: &Reference, settings: &[SettingInfo]) -> Vec<Chapter> {
    let mut chapters = declared::chapters(reference, settings);
    chapters.extend(written::chapters(&reference.functions));
    chapters
}

/// The whole of `reference.md`.
pub(crate) fn page(host: &str, chapters: &[Chapter]) -> String {
    let mut page =
        format!("# What packs can use in {}\n\nWritten by the command `defs`.\n\n{PREFACE}\n", markdown::line(host));
    for part in chapters.chunk_by(|one, next| one.part == next.part) {
        let links = part.iter().map(|it| format!("[{}](#{})", it.title, it.title.to_lowercase().replace(' ', "-")));
        page += &format!("- **{}:** {}\n", part[0].part.title(), Vec::from_iter(links).join(", "));
    }
    for chapter in chapters {
        page += &format!("\n{}", chapter.to_markdown());
    }
    page
}

impl Part {
    pub fn title(self) -> &'static str {
        match self {
            Self::Host => "This game",
            Self::Packs => "Its packs",
            Self::Kernel => "The kernel",
            Self::Library => "The language",
            Self::Harness => "Tests and hooks",
        }
    }
}

impl Chapter {
    pub fn to_markdown(&self) -> String {
        let head = [format!("## {}", self.title), self.introduction.clone()];
        markdown::paragraphs(head.into_iter().chain(self.entries.iter().map(Entry::to_markdown))) + "\n"
    }
}

impl Entry {
    pub fn to_markdown(&self) -> String {
        let forms = Vec::from_iter(self.forms.iter().map(|form| format!("- {}", markdown::span(&form.label()))));
        markdown::paragraphs([format!("### {}", markdown::span(&self.name)), forms.join("\n"), self.text.clone()])
    }
}

impl Form {
    fn of(function: &FunctionInfo) -> Self {
        Self { signature: Signature::parse(&function.signature, &function.returns, ""), is_method: false }
    }

    /// Such as `store::get(key: string) -> ?`, `array.len() -> int` or `o.last -> bool`.
    pub fn label(&self) -> String {
        let Signature { name, params, returns, .. } = &self.signature;
        let call = match (params.split_first().filter(|_| self.is_method), name.strip_prefix("get$")) {
            (Some((receiver, _)), Some(property)) => format!("{receiver}.{property}"),
            (Some((receiver, rest)), None) => format!("{receiver}.{name}({})", rest.join(", ")),
            (None, _) => format!("{}({})", name.replace('$', " "), params.join(", ")),
        };
        if returns == "()" { call } else { format!("{call} -> {returns}") }
    }

    /// The name and the type of each parameter.
    pub fn params(&self) -> impl Iterator<Item = (&str, &str)> {
        self.signature.params.iter().map(|param| param.split_once(": ").unwrap_or((param, param)))
    }
}
