// From the settings to a command line. Nothing here needs VS Code, so it is tested without it.

import path from "node:path";

/** What a workspace folder says about its host. Settings are typed by hand, and may hold anything. */
export interface Workspace {
  folder: string;
  isTrusted: boolean;
  command: unknown;
  project: unknown;
}

export interface CommandLine {
  program: string;
  args: string[];
  cwd: string;
}

/** How to start the language server or the debugger. Throws a sentence for the user if it must not be. */
export function commandLine(workspace: Workspace, service: "lsp" | "dap"): CommandLine {
  const { folder, isTrusted, command, project } = workspace;
  if (!isTrusted) {
    throw new Error("Rekindle starts the host's command only in a trusted workspace.");
  }
  const words: unknown = typeof command === "string" ? [command] : command;
  if (!Array.isArray(words) || !words[0] || !words.every((word) => typeof word === "string")) {
    throw new Error('The setting rekindle.command has to be a list of words, such as ["rekindle"].');
  }
  if (typeof project !== "string") {
    throw new Error("The setting rekindle.project has to be the path of a folder.");
  }
  const expand = (word: string) => word.replaceAll("${workspaceFolder}", () => folder);
  const [program, ...args] = words.map(expand);
  const isOnThePath = path.basename(program) === program;
  return {
    program: isOnThePath ? program : path.resolve(folder, program),
    args: [...args, "-C", path.resolve(folder, expand(project)), service],
    cwd: folder,
  };
}
