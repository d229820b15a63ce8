//! The control API as an MCP server: one tool for each operation.

use std::path::Path;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Map, json};

use crate::operations::{self, Operation};
use crate::{Client, Error};

const INSTRUCTIONS: &str = "Controls the Rekindle hosts that run in this project with `dev --serve`. To verify \
    behaviour, start a scenario and read its status; only the status `passed` is a pass. `values` lists what a \
    scenario can set and expect.";

struct Tools(Client);

/// Serves the hosts of the project at `root` to an MCP client, over standard input and output,
/// until that client leaves.
///
/// # Errors
/// The client does not speak MCP.
pub fn serve_mcp(root: &Path) -> Result<(), Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let running = Tools(Client::new(root)).serve(rmcp::transport::stdio()).await.map_err(std::io::Error::other)?;
        running.waiting().await.map_err(std::io::Error::other)
    });
    // A call that is still waiting for its host has nobody left to answer.
    runtime.shutdown_background();
    Ok(served.map(drop)?)
}

fn tool(Operation { name, about, mut schema }: Operation) -> Tool {
    let properties = &mut schema["properties"];
    properties["host"] = json!({ "type": "string", "description": "The host's id or name, if several serve." });
    if name == "scenario_start" {
        let mut format = rekindle_harness::scenario_schema();
        let mut take = |key: &str| format.as_object_mut().and_then(|format| format.remove(key));
        let (shared, _) = (take("$defs"), take("$schema"));
        properties["scenario"] = format;
        schema.extend(shared.map(|shared| ("$defs".to_owned(), shared)));
    }
    Tool::new(name, about, schema)
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("rekindle", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let nothing = Map::from_iter([("type".into(), "object".into()), ("properties".into(), json!({}))]);
        let hosts = Tool::new("hosts", "Lists the hosts that serve in this project, by id and name.", nothing);
        Ok(ListToolsResult::with_all_items(
            [hosts].into_iter().chain(operations::all().into_iter().map(tool)).collect(),
        ))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (client, mut arguments) = (self.0.clone(), call.arguments.unwrap_or_default());
        let host = arguments.remove("host").filter(|host| !host.is_null());
        let host = host.map(|host| host.as_str().map_or_else(|| host.to_string(), str::to_owned));
        let called = tokio::task::spawn_blocking(move || client.call(host.as_deref(), &call.name, &arguments.into()));
        let result = match called.await.map_err(|error| ErrorData::internal_error(error.to_string(), None))? {
            Ok(answer) => CallToolResult::structured(answer),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
        };
        Ok(result.into())
    }
}
