//! The functions that a name may stand for, and signature help.

use rekindle_analysis::{Analysis, Item, ItemSort, Signature, TypeInfo};

use super::cursor::{Cursor, UnfinishedCall, Within};
use super::protocol::{AtPosition, Parameter, SignatureHelp, SignatureInformation};
use super::workspace::{Spot, Workspace};
use super::{markdown, natives};
use crate::reference::markdown::prose;

/// A function of a script, the host or the kernel.
pub(super) struct Callable {
    pub name: String,
    /// Each with its type, if that is known: `id: string`.
    pub params: Vec<String>,
    returns: String,
    /// Markdown.
    pub text: String,
}

impl From<&Item> for Callable {
    fn from(item: &Item) -> Self {
        Self { name: item.name.clone(), params: item.params.clone(), returns: String::new(), text: prose(&item.about) }
    }
}

impl Callable {
    pub fn new(Signature { name, params, returns, .. }: Signature, text: &str) -> Self {
        Self { name, params, returns, text: text.into() }
    }

    pub fn label(&self) -> String {
        let returns = match self.returns.as_str() {
            "" | "()" | "?" => String::new(),
            returns => format!(" -> {returns}"),
        };
        format!("{}({}){returns}", self.name, self.params.join(", "))
    }

    /// The name of a parameter, without its type.
    pub fn param(&self, index: usize) -> Option<&str> {
        self.params.get(index)?.split(':').next()
    }

    /// As it is called on its first argument.
    pub fn into_method(mut self) -> Self {
        self.params.drain(..self.params.len().min(1));
        self
    }
}

/// What another file offers under an import's alias.
pub(super) fn items_of_module(workspace: &Workspace, analysis: &Analysis, alias: &str) -> Vec<Item> {
    let import = analysis.imports.iter().find(|(known, _)| known == alias);
    let items = import.and_then(|(_, path)| workspace.analysis(path)).map(|it| it.items).unwrap_or_default();
    items.into_iter().filter(|item| item.is_public).collect()
}

/// The methods of the value that ends before `dot`, or all if its type is not known.
pub(super) fn methods(workspace: &Workspace, spot: Spot, analysis: Option<&Analysis>, dot: usize) -> Vec<Callable> {
    let natives = match analysis.and_then(|analysis| type_before(spot, analysis, dot)).filter(|it| it.name != "?") {
        Some(receiver) => natives::methods(workspace, spot.path, &receiver),
        None => natives::functions(workspace, spot.path),
    };
    let natives = natives.into_iter().filter(|it| !it.params.is_empty() && !it.name.contains("::"));
    natives.map(Callable::into_method).collect()
}

pub(super) fn type_before(spot: Spot, analysis: &Analysis, dot: usize) -> Option<TypeInfo> {
    analysis.type_at(Cursor::at_end_of(spot.text.as_str().get(..dot)?).code().len().checked_sub(1)?)
}

/// Every function that the call may mean, fewest parameters first.
pub(super) fn called(
    workspace: &Workspace,
    spot: Spot,
    analysis: Option<&Analysis>,
    call: &UnfinishedCall,
) -> Vec<Callable> {
    let (items, name) = match (analysis, call.name.split_once("::")) {
        (Some(analysis), Some((alias, name))) => (items_of_module(workspace, analysis, alias), name),
        _ => (workspace.analysis(spot.path).map(|it| it.items).unwrap_or_default(), call.name),
    };
    let of_scripts = items.iter().filter(|item| item.sort == ItemSort::Function && item.name == name);
    let natives = match call.dot {
        Some(dot) => methods(workspace, spot, analysis, dot),
        None => natives::functions(workspace, spot.path),
    };
    let mut all =
        Vec::from_iter(of_scripts.map(Callable::from).chain(natives.into_iter().filter(|it| it.name == call.name)));
    all.sort_by_key(|it| it.params.len());
    all
}

pub(super) fn signature_help(workspace: &Workspace, params: AtPosition) -> Option<SignatureHelp> {
    let spot = workspace.spot(&params)?;
    let cursor = Cursor::at_end_of(&spot.text.as_str()[..spot.offset]);
    let call = cursor.call().filter(|_| cursor.within != Within::Comment)?;
    let functions = called(workspace, spot, workspace.analysis_around(spot).as_ref(), &call);
    let argument = call.arguments.len() - 1;
    let active = functions.iter().position(|it| it.params.len() > argument).or(functions.len().checked_sub(1))?;
    Some(SignatureHelp {
        signatures: functions.iter().map(information).collect(),
        active_signature: active,
        active_parameter: argument,
    })
}

/// Parameters are given by their columns, since one's text may be a part of another's.
fn information(function: &Callable) -> SignatureInformation {
    let width = |text: &str| text.encode_utf16().count();
    let (mut parameters, mut start) = (Vec::new(), width(&function.name) + 1);
    for param in &function.params {
        parameters.push(Parameter { label: [start, start + width(param)] });
        start += width(param) + width(", ");
    }
    SignatureInformation { label: function.label(), documentation: markdown::documentation(&function.text), parameters }
}
