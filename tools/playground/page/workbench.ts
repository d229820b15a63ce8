// The list of files and the editor. An edit goes to the game and to the checks once the typing pauses.

import type { Place } from "./answers";
import { Checks } from "./checks";
import { byId, element, say } from "./dom";
import { Editor } from "./editor";
import { type Game, logError } from "./game";
import type { Project } from "./project";
import { isPackPath } from "./share";

const PAUSE_IN_TYPING = 200;

export class Workbench {
  readonly #editor = new Editor(byId("editor"), (path, text) => this.#change({ [path]: text }));
  readonly #list = byId<HTMLSelectElement>("files");
  readonly #checks: Checks;
  #timer?: number;
  #reloading = Promise.resolve();
  #lastEdit = 0;

  constructor(
    compiled: WebAssembly.Module,
    private readonly project: Project,
    private readonly game: Game,
    firstFile: string,
  ) {
    this.#checks = new Checks(compiled, (problems) => this.#editor.mark(problems), (place) => this.#goTo(place));
    const narrow = matchMedia("(max-width: 900px), (max-height: 560px)");
    narrow.onchange = () => (this.#list.size = narrow.matches ? 1 : 20);
    this.#list.size = narrow.matches ? 1 : 20;
    this.#list.onchange = () => this.#open(this.#list.value);
    byId("new-file").onclick = () => this.#addFile();
    byId("delete-file").onclick = () => {
      if (confirm(`Delete ${this.#editor.path}?`)) this.#changeFiles({ [this.#editor.path]: null }, "");
    };
    byId("reset").onclick = () => {
      if (!confirm("Go back to the sample packs, and lose all your edits?")) return;
      project.edits = {};
      this.#changeFiles({}, this.#editor.path);
    };
    this.#listFiles(firstFile);
    say(byId("live"), "● live", "good");
    void this.#checks.run(project.texts());
  }

  #listFiles(wanted: string): void {
    const paths = Object.keys(this.project.texts()).sort();
    const packs = Map.groupBy(paths, (path) => path.split("/")[1]);
    const option = (path: string): HTMLElement => element("option", { value: path }, path.split("/").slice(2).join("/"));
    this.#list.replaceChildren(...[...packs].map(([label, own]) => element("optgroup", { label }, ...own.map(option))));
    this.#open(paths.includes(wanted) ? wanted : (paths[0] ?? "packs/mine/main.rhai"));
  }

  #open(path: string): void {
    this.#list.value = byId("path").textContent = path;
    this.#editor.open(path, this.project.texts()[path] ?? "");
  }

  #goTo(place: Place): void {
    if (!(place.file in this.project.texts())) return;
    this.#open(place.file);
    this.#editor.goTo(place);
  }

  #addFile(): void {
    const typed = prompt("The new file, with its pack in front:", "mine/main.rhai")?.trim();
    if (!typed) return;
    const [path, texts] = [`packs/${typed}`, this.project.texts()];
    if (!isPackPath(path)) return alert("Write it as pack/file.rhai, with letters, digits and _ - . only.");
    const id = typed.split("/")[0];
    const [manifest, main] = [`packs/${id}/pack.ron`, `packs/${id}/main.rhai`];
    const start = { [manifest]: `(id: "${id}", version: "0.1.0", depends: { "base": "*" })\n`, [main]: "" };
    const missing = Object.entries({ [path]: "", ...start }).filter(([file]) => !(file in texts));
    this.#changeFiles(Object.fromEntries(missing), path);
  }

  #changeFiles(changes: Record<string, string | null>, open: string): void {
    this.#change(changes);
    this.#listFiles(open);
  }

  #change(changes: Record<string, string | null>): void {
    for (const [path, text] of Object.entries(changes)) this.project.set(path, text);
    try {
      this.project.keep();
    } catch {
      logError("the browser does not keep your edits, since its storage is full or switched off; Share gives a link with them");
    }
    say(byId("live"), "● editing", "dim");
    this.#checks.outdate();
    const edit = ++this.#lastEdit;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      void this.#checks.run(this.project.texts());
      this.#reloading = this.#reloading.then(() => this.#reload(edit)).catch(logError);
    }, PAUSE_IN_TYPING);
  }

  /** One that has waited for a slow reload is skipped, if there is a later one. */
  async #reload(edit: number): Promise<void> {
    if (edit !== this.#lastEdit) return;
    const { failed, milliseconds } = await this.game.worker.call("reload", this.project.texts());
    if (edit !== this.#lastEdit) return;
    if (failed) say(byId("live"), "● not live: the old code is running", "bad");
    else say(byId("live"), `● live in ${Math.ceil(milliseconds)} ms`, "good");
  }
}
