//! What an analysis tells of a file.

use rekindle_vm::SourceFile;
use rekindle_vm::diagnostic::{Diagnostic, Severity, nearest, unknown};

use crate::types::{Member, Ty};

/// Bytes of the text that was analysed.
pub type Span = std::ops::Range<usize>;

/// All that is known of one text of one file.
#[derive(Clone, Debug, Default)]
pub struct Analysis {
    /// From the project's root.
    pub path: String,
    /// The pack in whose folder it is.
    pub pack: Option<String>,
    /// What the spans are in.
    pub text: String,
    /// If not, there is one finding, with the code `syntax`, and nothing else.
    pub parsed: bool,
    /// In the order of the text, without those that a comment silences.
    pub findings: Vec<Finding>,
    /// In the order of the text. Names that mean nothing are mentioned too.
    pub mentions: Vec<Mention>,
    /// What its top level declares, in the order of the text.
    pub items: Vec<Item>,
    /// Each alias, with the path of the file that it stands for.
    pub imports: Vec<(String, String)>,
    pub(crate) types: Vec<(Span, Ty)>,
    pub(crate) variables: Vec<Scoped>,
    /// The fields of an entity. Its type cannot hold them, since they may be entities.
    pub(crate) components: Ty,
}

/// A variable or a constant, with the part of the text that sees it.
#[derive(Clone, Debug)]
pub(crate) struct Scoped {
    pub name: String,
    pub span: Span,
    pub scope: Span,
    /// It is a variable of the top level, which named functions do not see.
    pub is_outside_functions: bool,
    pub ty: Ty,
}

/// A mistake, or what is probably one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What is wrong.
    pub span: Span,
    /// The sort of mistake, such as `unknown-field`.
    pub code: &'static str,
    /// The code is wrong whenever it runs.
    pub is_certain: bool,
    /// Why it is wrong.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// An edit that probably mends it.
    pub fix: Option<Fix>,
}

/// A replacement.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fix {
    /// What to take out.
    pub span: Span,
    /// What to put there.
    pub text: String,
}

/// A use or a definition of something that has a name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mention {
    /// The name. In a string, it is without the quotes.
    pub span: Span,
    /// What it means.
    pub symbol: Symbol,
    /// This is where it is declared or defined.
    pub is_definition: bool,
}

/// Two mentions mean the same thing if their symbols are equal. A `file` is a path from the project's root.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields' names say it")]
pub enum Symbol {
    /// A variable or a parameter, by the offset of its name where it is declared.
    Variable { file: String, declared_at: usize },
    /// A top-level constant, or an export.
    Constant { file: String, name: String },
    /// A script's function.
    Function { file: String, name: String, params: usize },
    /// A function of the kernel's, the host's or the library's, with any `module::`.
    Native(String),
    /// An import's path or alias.
    File(String),
    /// A definition, by its full id.
    Content { kind: String, id: String },
    /// A kind, by its full name.
    Kind(String),
    /// An event, by its full name.
    Event(String),
    /// An action.
    Action(String),
    /// A field of something declared. `owner` is the name of its [`TypeInfo`].
    Field { owner: String, name: String },
}

/// Something that a file declares at its top level.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Item {
    /// As it is written.
    pub name: String,
    /// What it is.
    pub sort: ItemSort,
    /// Of its name.
    pub span: Span,
    /// Of its whole declaration.
    pub whole: Span,
    /// A function's.
    pub params: Vec<String>,
    /// The comment above it.
    pub about: String,
    /// Importers see it.
    pub is_public: bool,
}

/// What an [`Item`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemSort {
    /// `fn`
    Function,
    /// `const`
    Constant,
    /// `let`
    Variable,
}

/// What is known of a value.
#[derive(Clone, Debug)]
pub struct TypeInfo {
    /// Such as `int`, `array` or ``event `tick` ``, and `?` if nothing is known.
    pub name: String,
    /// Those that it is known to have.
    pub fields: Vec<Member>,
    pub(crate) ty: Ty,
}

/// A variable or a constant.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VariableInfo {
    /// As it is written.
    pub name: String,
    /// Of its name, where it is declared.
    pub span: Span,
    /// What it holds.
    pub ty: TypeInfo,
}

/// One way to call a native function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signature {
    /// With any `module::`. A getter's starts with `get$`.
    pub name: String,
    /// Such as `id: string` or, for a function of the library's, `string`.
    pub params: Vec<String>,
    /// `?` if that is not known.
    pub returns: String,
    /// What it does. It may be empty.
    pub about: String,
}

impl Analysis {
    /// The name that covers this byte, or ends just before it.
    pub fn mention_at(&self, offset: usize) -> Option<&Mention> {
        let started = &self.mentions[..self.mentions.partition_point(|it| it.span.start <= offset)];
        started.last().filter(|it| offset <= it.span.end)
    }

    /// The type of the literal, variable, field, call or index whose name or closing bracket covers
    /// this byte. At the `#{` of a map that is given to `define`, `patch` or `emit`, it is what is expected there.
    pub fn type_at(&self, offset: usize) -> Option<TypeInfo> {
        self.types.iter().rfind(|(span, _)| span.contains(&offset)).map(|(_, ty)| self.info_of(ty))
    }

    fn info_of(&self, ty: &Ty) -> TypeInfo {
        if ty.is_entity() { TypeInfo { ty: ty.clone(), ..self.components.info() } } else { ty.info() }
    }

    /// The variables and constants that can be used here, innermost first.
    pub fn variables_at(&self, offset: usize) -> Vec<VariableInfo> {
        let is_in_function = self.items.iter().any(|it| it.sort == ItemSort::Function && it.whole.contains(&offset));
        let is_seen = |it: &&Scoped| {
            (it.scope.start..=it.scope.end).contains(&offset) && !(is_in_function && it.is_outside_functions)
        };
        let mut seen = Vec::from_iter(self.variables.iter().filter(is_seen));
        seen.sort_by_key(|it| std::cmp::Reverse((it.scope.start, it.span.start)));
        let mut names = std::collections::BTreeSet::new();
        seen.retain(|it| names.insert(it.name.as_str()));
        seen.iter()
            .map(|it| VariableInfo { name: it.name.clone(), span: it.span.clone(), ty: self.info_of(&it.ty) })
            .collect()
    }

    /// The findings as `check` shows them: an error if the code is certainly wrong, and else a warning.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        if self.findings.is_empty() {
            return Vec::new();
        }
        let source = SourceFile::new(&self.path, &self.text);
        let lines = crate::tokens::Lines::of(&self.text);
        let diagnostic = |finding: &Finding| {
            let (line, column) = lines.position(finding.span.start);
            let silencer = finding.can_be_silenced().then(|| format!("if it is meant, add `{}`", finding.silencer()));
            let help = Vec::from_iter(finding.help.iter().cloned().chain(silencer)).join("\n");
            let mut problem = Diagnostic::error(&finding.message).at(source.place(line, column));
            problem.severity = if finding.is_certain { Severity::Error } else { Severity::Warning };
            (problem.pack, problem.help) = (self.pack.clone(), Some(help).filter(|help| !help.is_empty()));
            problem
        };
        self.findings.iter().map(diagnostic).collect()
    }
}

impl Finding {
    /// The comment that silences it, at the end of its line or on the line above.
    pub fn silencer(&self) -> String {
        format!("// allow({})", self.code)
    }

    /// All can be but a syntax error.
    pub fn can_be_silenced(&self) -> bool {
        self.code != "syntax"
    }

    /// As in a [`Diagnostic`], a line of `message` that starts with `help: ` becomes the help.
    pub(crate) fn certain(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        let Diagnostic { message, help, .. } = Diagnostic::error(message);
        Self { span, code, is_certain: true, message, help, fix: None }
    }

    pub(crate) fn probable(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self { is_certain: false, ..Self::certain(code, span, message) }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Offers to replace what the finding is about.
    pub(crate) fn fix(self, text: Option<impl Into<String>>) -> Self {
        let fix = text.map(|text| Fix { span: self.span.clone(), text: text.into() });
        Self { fix, ..self }
    }

    /// Offers the one of the `known` names that is nearest to `typed`, or else lists them.
    pub(crate) fn among<'n>(self, typed: &str, known: impl IntoIterator<Item = &'n str>) -> Self {
        let known = Vec::from_iter(known);
        match nearest(typed, known.iter().copied()) {
            Some(name) => self.meant(Some(name)),
            None => Self { help: Diagnostic::error(unknown("name", typed, known)).help, ..self },
        }
    }

    /// Offers a name in place of the one that is written, both in words and as an edit.
    pub(crate) fn meant(self, name: Option<&str>) -> Self {
        match name {
            Some(name) => self.help(format!("did you mean `{name}`?")).fix(Some(name)),
            None => self,
        }
    }
}
