//! What the server offers, and which function answers each request.

use lsp_server::ErrorCode;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::protocol::QUICK_FIX;
use super::workspace::Workspace;
use super::{callable, completion, diagnostics, hover, navigation, symbols};

pub(super) type Answer = Result<Value, (ErrorCode, String)>;

/// The editor sends what has changed, and not the whole text.
const INCREMENTAL: u8 = 2;

pub(super) fn capabilities() -> Value {
    json!({
        "textDocumentSync": { "openClose": true, "change": INCREMENTAL, "save": true },
        "completionProvider": { "triggerCharacters": [".", ":", "\""] },
        "hoverProvider": true,
        "signatureHelpProvider": { "triggerCharacters": ["(", ","] },
        "definitionProvider": true,
        "referencesProvider": true,
        "documentSymbolProvider": true,
        "workspaceSymbolProvider": true,
        "codeActionProvider": { "codeActionKinds": [QUICK_FIX] },
    })
}

/// Without a project, every answer is `null`.
pub(super) fn answer(workspace: Option<&Workspace>, method: &str, params: Value) -> Answer {
    match method {
        "textDocument/completion" => with(workspace, params, completion::complete),
        "textDocument/hover" => with(workspace, params, hover::hover),
        "textDocument/signatureHelp" => with(workspace, params, callable::signature_help),
        "textDocument/definition" => with(workspace, params, navigation::definition),
        "textDocument/references" => with(workspace, params, navigation::references),
        "textDocument/documentSymbol" => with(workspace, params, symbols::of_file),
        "workspace/symbol" => with(workspace, params, symbols::of_project),
        "textDocument/codeAction" => with(workspace, params, diagnostics::quick_fixes),
        _ => Err((ErrorCode::MethodNotFound, format!("this server has no `{method}`"))),
    }
}

fn with<P: DeserializeOwned, R: Serialize>(
    workspace: Option<&Workspace>,
    params: Value,
    answer: fn(&Workspace, P) -> R,
) -> Answer {
    let params = serde_json::from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))?;
    Ok(json!(workspace.map(|workspace| answer(workspace, params))))
}
