//! What the server offers, and which function answers each request.

use lsp_server::ErrorCode;
use lsp_types::request::{
    CodeActionRequest, Completion, DocumentSymbolRequest, GotoDefinition, HoverRequest, References, Request,
    SignatureHelpRequest, WorkspaceSymbolRequest,
};
use serde_json::{Value, json};

use super::workspace::Workspace;
use super::{callable, completion, diagnostics, hover, navigation, symbols};

pub(super) type Answer = Result<Value, (ErrorCode, String)>;

pub(super) fn capabilities() -> Value {
    json!({
        "textDocumentSync": { "openClose": true, "change": lsp_types::TextDocumentSyncKind::INCREMENTAL, "save": true },
        "completionProvider": { "triggerCharacters": [".", ":", "\""] },
        "hoverProvider": true,
        "signatureHelpProvider": { "triggerCharacters": ["(", ","] },
        "definitionProvider": true,
        "referencesProvider": true,
        "documentSymbolProvider": true,
        "workspaceSymbolProvider": true,
        "codeActionProvider": { "codeActionKinds": [lsp_types::CodeActionKind::QUICKFIX] },
    })
}

/// Without a project, every answer is `null`.
pub(super) fn answer(workspace: Option<&Workspace>, method: &str, params: Value) -> Answer {
    match method {
        Completion::METHOD => with::<Completion>(workspace, params, completion::complete),
        HoverRequest::METHOD => with::<HoverRequest>(workspace, params, hover::hover),
        SignatureHelpRequest::METHOD => with::<SignatureHelpRequest>(workspace, params, callable::signature_help),
        GotoDefinition::METHOD => with::<GotoDefinition>(workspace, params, navigation::definition),
        References::METHOD => with::<References>(workspace, params, navigation::references),
        DocumentSymbolRequest::METHOD => with::<DocumentSymbolRequest>(workspace, params, symbols::of_file),
        WorkspaceSymbolRequest::METHOD => with::<WorkspaceSymbolRequest>(workspace, params, symbols::of_project),
        CodeActionRequest::METHOD => with::<CodeActionRequest>(workspace, params, diagnostics::quick_fixes),
        _ => Err((ErrorCode::MethodNotFound, format!("this server has no `{method}`"))),
    }
}

fn with<R: Request>(
    workspace: Option<&Workspace>,
    params: Value,
    answer: fn(&Workspace, R::Params) -> R::Result,
) -> Answer {
    let params = serde_json::from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))?;
    Ok(json!(workspace.map(|workspace| answer(workspace, params))))
}
