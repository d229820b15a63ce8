// Starts the page: with the visitor's own packs and world, or with those of an example or a link.
//
// A link is a stranger's. It plays in a world that is thrown away, and touches nothing that the browser keeps for the visitor.

import { byId, element, messageOf } from "./dom";
import { Game } from "./game";
import { Project, type Samples } from "./project";
import { type Edits, decode, encode } from "./share";
import { Workbench } from "./workbench";

const OWN_EDITS = "rekindle-playground/edits";

const banner = (...parts: (Node | string)[]): void => byId("banner").replaceChildren(...parts);

async function get(address: string): Promise<Response> {
  const response = await fetch(address);
  if (!response.ok) throw new Error(`the server answers ${response.status} for ${address}`);
  return response;
}

/** The edits that the address asks for, if it does. */
async function visited({ examples }: Samples): Promise<Edits | undefined> {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const code = wanted.get("code");
  return code === null ? structuredClone(examples.find((it) => it.id === wanted.get("example"))?.files) : decode(code);
}

function listExamples({ examples }: Samples): void {
  const links = [["#", "My packs"], ...examples.map(({ id, title }) => [`#example=${id}`, title])];
  const link = ([href, title]: string[]): HTMLElement => element("a", { href, ariaCurrent: (location.hash || "#") === href ? "page" : null }, title);
  byId("examples").replaceChildren(...links.map(link));
}

function keepButton(project: Project): HTMLElement {
  const onclick = (): void => {
    const hasOwn = Object.keys(Project.kept(() => localStorage, OWN_EDITS) ?? {}).length > 0;
    if (hasOwn && !confirm("Replace your own edits with these?")) return;
    localStorage.setItem(OWN_EDITS, JSON.stringify(project.edits));
    location.hash = "";
  };
  return element("button", { onclick }, "Make these my packs");
}

async function share(project: Project): Promise<void> {
  const value = new URL(`#code=${await encode(project.edits)}`, location.href).href;
  const field = element("input", { value, readOnly: true, ariaLabel: "Link" });
  const isCopied = await navigator.clipboard?.writeText(value).then(() => true, () => false);
  banner(isCopied ? "The link is copied. It holds your edits, and not your world." : "Copy this link. It holds your edits, and not your world.", field);
  field.select();
}

async function start(): Promise<void> {
  const [samples, compiled] = await Promise.all([
    get("samples.json").then((it): Promise<Samples> => it.json()),
    // Compiling while it streams would need a server that knows the file's type.
    get("playground.wasm").then(async (it) => WebAssembly.compile(await it.arrayBuffer())),
  ]);
  listExamples(samples);
  banner();
  const visit = await visited(samples).catch((error) => void banner(`This link cannot be opened: ${messageOf(error)}. These are your own packs.`));
  const ofThisTab = { storage: (): Storage => sessionStorage, key: `${OWN_EDITS}${location.hash}` };
  const own = { storage: (): Storage => localStorage, key: OWN_EDITS };
  const keptIn = visit ? ofThisTab : own;
  const project = new Project(samples.files, Project.kept(keptIn.storage, keptIn.key) ?? visit ?? {});
  project.keptIn = keptIn;

  const game = new Game(compiled, () => project.texts(), (why) => banner(`The game has stopped: ${why}. Reload the page to go on.`));
  if (visit) {
    banner(`This is ${location.hash.startsWith("#code") ? "somebody's link" : "an example"}, in a world that is not saved. Your own packs and world are untouched.`, keepButton(project));
    void game.worker.call("start", project.texts(), false);
  } else {
    game.worker.call("start", project.texts(), true).catch((error) => {
      // Two tabs would overwrite each other's edits too.
      if (messageOf(error).includes("another tab")) project.keptIn = undefined;
      banner(`${project.keptIn ? "This world is" : "This world and these edits are"} not saved: ${messageOf(error)}.`);
      return game.worker.call("start", project.texts(), false);
    });
  }
  byId("share").onclick = () => share(project).catch((error) => banner(`No link can be made of this: ${messageOf(error)}.`));
  document.querySelector("main")?.removeAttribute("hidden");
  const edited = Object.keys(project.edits).filter((path) => project.edits[path] !== null);
  new Workbench(compiled, project, game, edited.find((path) => path.endsWith("/main.rhai")) ?? edited[0] ?? "packs/farm/crops.rhai");
}

onhashchange = () => location.reload();
start().catch((error) => banner(`The playground cannot start: ${messageOf(error)}.`));
