//! The few messages of the protocol that this server reads and writes, with only the fields that it uses.
//!
//! The crate `lsp-types` has all of them, and takes longer to build than this whole crate.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

/// As the editor spells it. Editors differ in what they escape, so it is only taken apart to find its file.
pub(super) type Uri = String;

/// Both count from 0, and `character` in units of UTF-16.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Position {
    pub line: u32,
    pub character: u32,
}

impl Position {
    pub fn new(line: u32, character: u32) -> Self {
        Self { line, character }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Range {
    pub start: Position,
    pub end: Position,
}

#[derive(Clone, Serialize)]
pub(super) struct Location {
    pub uri: Uri,
    pub range: Range,
}

/// Whatever names a file.
#[derive(Deserialize)]
pub(super) struct File {
    pub uri: Uri,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct InFile<T = File> {
    pub text_document: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AtPosition {
    pub text_document: File,
    pub position: Position,
    pub context: Option<Context>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Context {
    /// Of a completion.
    pub trigger_character: Option<String>,
    /// Of a search for references.
    #[serde(default)]
    pub include_declaration: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct InRange {
    pub text_document: File,
    pub range: Range,
}

#[derive(Deserialize)]
pub(super) struct Search {
    pub query: String,
}

#[derive(Deserialize)]
pub(super) struct OpenedFile {
    pub uri: Uri,
    pub version: i32,
    pub text: String,
}

#[derive(Deserialize)]
pub(super) struct FileVersion {
    pub uri: Uri,
    pub version: i32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Edited {
    pub text_document: FileVersion,
    pub content_changes: Vec<Change>,
}

#[derive(Deserialize)]
pub(super) struct Change {
    /// `None` for the whole text.
    pub range: Option<Range>,
    pub text: String,
}

#[derive(Deserialize)]
pub(super) struct ChangedOnDisk {
    pub changes: Vec<File>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename = "markdown")]
pub(super) struct Markdown {
    pub value: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TextEdit {
    pub range: Range,
    pub new_text: String,
}

#[derive(Serialize)]
pub(super) struct Hover {
    pub contents: Markdown,
    pub range: Range,
}

/// Of a diagnostic, and of a message.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub(super) struct Severity(u8);

impl Severity {
    pub const ERROR: Self = Self(1);
    pub const WARNING: Self = Self(2);
}

#[derive(Serialize)]
pub(super) struct Diagnostic {
    pub range: Range,
    pub severity: Severity,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<&'static str>,
    pub source: &'static str,
    pub message: String,
}

pub(super) const QUICK_FIX: &str = "quickfix";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CodeAction {
    pub title: String,
    pub kind: &'static str,
    pub diagnostics: Vec<Diagnostic>,
    pub edit: WorkspaceEdit,
    pub is_preferred: bool,
}

#[derive(Serialize)]
pub(super) struct WorkspaceEdit {
    pub changes: HashMap<Uri, Vec<TextEdit>>,
}

#[derive(Clone, Copy, Serialize)]
pub(super) struct CompletionKind(u8);

impl CompletionKind {
    pub const METHOD: Self = Self(2);
    pub const FUNCTION: Self = Self(3);
    pub const FIELD: Self = Self(5);
    pub const VARIABLE: Self = Self(6);
    pub const CLASS: Self = Self(7);
    pub const MODULE: Self = Self(9);
    pub const PROPERTY: Self = Self(10);
    pub const VALUE: Self = Self(12);
    pub const KEYWORD: Self = Self(14);
    pub const ENUM_MEMBER: Self = Self(20);
    pub const CONSTANT: Self = Self(21);
    pub const STRUCT: Self = Self(22);
    pub const EVENT: Self = Self(23);
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CompletionItem {
    pub label: String,
    pub kind: CompletionKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub documentation: Option<Markdown>,
}

/// An item, with its place in the list and what it replaces.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Completion {
    #[serde(flatten)]
    pub item: CompletionItem,
    pub sort_text: String,
    pub text_edit: TextEdit,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SignatureHelp {
    pub signatures: Vec<SignatureInformation>,
    pub active_signature: usize,
    pub active_parameter: usize,
}

#[derive(Serialize)]
pub(super) struct SignatureInformation {
    pub label: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub documentation: Option<Markdown>,
    pub parameters: Vec<Parameter>,
}

#[derive(Serialize)]
pub(super) struct Parameter {
    /// Its start and end in the signature's label.
    pub label: [usize; 2],
}

#[derive(Clone, Copy, Serialize)]
pub(super) struct SymbolKind(u8);

impl SymbolKind {
    pub const CLASS: Self = Self(5);
    pub const METHOD: Self = Self(6);
    pub const FUNCTION: Self = Self(12);
    pub const VARIABLE: Self = Self(13);
    pub const CONSTANT: Self = Self(14);
    pub const OBJECT: Self = Self(19);
    pub const EVENT: Self = Self(24);
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SymbolInformation {
    pub name: String,
    pub kind: SymbolKind,
    pub location: Location,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container_name: Option<String>,
}
