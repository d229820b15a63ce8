// Starts the host's own `lsp` and `dap` commands. All that they know about packs is in the host.

import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

import { type CommandLine, commandLine } from "./command";

/** One server for each workspace folder in which a script has been opened, by the folder's URI. */
const clients = new Map<string, LanguageClient>();
let output: vscode.LogOutputChannel;

export function activate(context: vscode.ExtensionContext): void {
  output = vscode.window.createOutputChannel("Rekindle", { log: true });
  context.subscriptions.push(
    output,
    vscode.commands.registerCommand("rekindle.restart", restart),
    vscode.workspace.onDidOpenTextDocument(serve),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeWorkspaceFolders(restart),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("rekindle") && restart()),
    vscode.debug.registerDebugConfigurationProvider("rekindle", { resolveDebugConfiguration }),
    vscode.debug.registerDebugAdapterDescriptorFactory("rekindle", { createDebugAdapterDescriptor }),
  );
  vscode.workspace.textDocuments.forEach(serve);
}

export async function deactivate(): Promise<void> {
  const running = [...clients.values()];
  clients.clear();
  // One that never started cannot be stopped, and has already said why.
  await Promise.allSettled(running.map((client) => client.dispose()));
}

async function restart(): Promise<void> {
  await deactivate();
  vscode.workspace.textDocuments.forEach(serve);
}

function commandOf(folder: vscode.WorkspaceFolder, service: "lsp" | "dap"): CommandLine {
  const settings = vscode.workspace.getConfiguration("rekindle", folder);
  const [command, project] = [settings.get("command"), settings.get("project")];
  return commandLine({ folder: folder.uri.fsPath, isTrusted: vscode.workspace.isTrusted, command, project }, service);
}

/** Starts the server of a script's folder, unless it has one. */
function serve(document: vscode.TextDocument): void {
  const folder = vscode.workspace.getWorkspaceFolder(document.uri);
  const isScript = document.languageId === "rhai" && document.uri.scheme === "file";
  if (!isScript || !folder || !vscode.workspace.isTrusted || clients.has(folder.uri.toString())) {
    return;
  }
  let line: CommandLine;
  try {
    line = commandOf(folder, "lsp");
  } catch (error) {
    void vscode.window.showErrorMessage((error as Error).message);
    return;
  }
  const pattern = { baseUri: folder.uri.toString(), pattern: "**/*" };
  const client = new LanguageClient(
    "rekindle",
    "Rekindle",
    { command: line.program, args: line.args, options: { cwd: line.cwd } },
    { documentSelector: [{ scheme: "file", language: "rhai", pattern }], workspaceFolder: folder, outputChannel: output },
  );
  clients.set(folder.uri.toString(), client);
  client.start().catch(() => {
    void vscode.window.showErrorMessage(`Rekindle could not start "${line.program}". Check the setting rekindle.command.`);
  });
}

/** F5 without a `launch.json` debugs every test. */
function resolveDebugConfiguration(_: unknown, configuration: vscode.DebugConfiguration): vscode.DebugConfiguration {
  return configuration.request ? configuration : { type: "rekindle", request: "launch", name: "Debug the tests", test: "" };
}

function createDebugAdapterDescriptor(session: vscode.DebugSession): vscode.DebugAdapterDescriptor {
  const folder = session.workspaceFolder ?? vscode.workspace.workspaceFolders?.[0];
  if (!folder) {
    throw new Error("Open the project's folder to debug its packs.");
  }
  const { program, args, cwd } = commandOf(folder, "dap");
  return new vscode.DebugAdapterExecutable(program, args, { cwd });
}
