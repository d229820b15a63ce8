// Shows the running game and its log, and passes on what the player does.

import type { Frame, Notice, Picture, Texts, View } from "./answers";
import { byId, download, element, messageOf, refill, shortened } from "./dom";
import { farm } from "./farm";
import { Remote } from "./remote";

const MOST_LINES = 300;
const MOST_BUTTONS = 100;
const SPEECH_TIME = 6000;
/** These stay the browser's, even if a pack binds them. Its button still works. */
const KEPT_FROM_PACKS = ["Tab", "Escape", "F6", "F11", "F12"];

export function log(notices: Notice[]): void {
  const box = byId("log");
  const isAtTheEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 40;
  box.append(...notices.map(({ kind, text }) => element("div", { className: kind }, shortened(text, 4000))));
  while (box.childElementCount > MOST_LINES) box.firstChild?.remove();
  if (isAtTheEnd) box.scrollTop = box.scrollHeight;
}

export const logError = (error: unknown): void => log([{ kind: "error", text: `error: ${messageOf(error)}` }]);

export class Game {
  readonly worker: Remote;
  /** As JSON, what each part of the page was last drawn from. */
  readonly #drawn = new Map<string, string>();
  #view?: View;
  #speechTimer?: number;

  constructor(compiled: WebAssembly.Module, texts: () => Texts, onCrash: (why: string) => void) {
    this.worker = new Remote(compiled, (frame) => this.#show(frame), onCrash);
    const span = (): string => byId<HTMLSelectElement>("span").value;
    byId("pause").onclick = () => this.#perform(this.#view?.paused ? "resume" : "pause");
    byId("rewind").onclick = () => this.#perform(`rewind ${span()}`);
    byId("replay").onclick = () => this.#perform(`replay ${span()}`);
    byId("stage").onkeydown = (event) => this.#takeKey(event);
    byId("prompt").onsubmit = (event) => {
      event.preventDefault();
      const line = byId<HTMLInputElement>("line");
      if (line.value.trim()) this.#perform(line.value);
      line.value = "";
    };

    const menu = byId<HTMLDetailsElement>("more");
    const inMenu = (id: string, act: () => Promise<unknown>): void => {
      byId(id).onclick = () => {
        menu.open = false;
        menu.querySelector("summary")?.focus();
        act().catch(logError);
      };
    };
    const picker = byId<HTMLInputElement>("recording");
    inMenu("download-world", async () => download("playground-world.zip", await this.worker.call("world")));
    inMenu("download-recording", async () => download("playground.play", await this.worker.call("recording")));
    inMenu("open-recording", async () => picker.click());
    inMenu("start-over", async () => confirm("Delete this world, and start another?") && this.worker.call("startOver"));
    picker.onchange = async () => {
      const [file] = picker.files ?? [];
      const player = new Remote(compiled);
      try {
        const { same, text } = await player.call("replay", texts(), file.name, new Uint8Array(await file.arrayBuffer()));
        log([{ kind: same ? "good" : "error", text }]);
      } catch (error) {
        logError(error);
      }
      player.end("it is done");
      picker.value = "";
    };
  }

  #perform(line: string): void {
    log([{ kind: "dim", text: `> ${line}` }]);
    this.worker.call("perform", line).catch(logError);
  }

  #press(key: string): void {
    this.worker.call("press", key).catch(logError);
  }

  #takeKey(event: KeyboardEvent): void {
    const key = event.key.length === 1 ? event.key.toUpperCase() : event.key.replace("Arrow", "");
    const isTheGames = /^(Up|Down|Left|Right|[SL1-9])$/.test(key) || this.#view?.keys.some(([bound]) => bound === key);
    if (!isTheGames || KEPT_FROM_PACKS.includes(key) || event.ctrlKey || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.#press(key);
  }

  #show({ view, notices }: Frame): void {
    this.#view = view;
    const { picture, keys, paused, play } = view;
    byId("clock").textContent = play ? `${play.seconds.toFixed(1)} s` : "no world";
    this.#draw("gold", picture.gold, () => [`${picture.gold} gold`]);
    this.#draw("pause", paused, () => [paused ? "Resume" : "Pause"]);
    this.#draw("field", [picture.player, picture.buildings, picture.creatures], () => [farm(picture)]);
    this.#draw("panel", picture.widgets, () => this.#panel(picture));
    this.#draw("bag", [picture.items, picture.effects], () => this.#bag(picture));
    this.#draw("keys", keys, () =>
      [["S", "shop"], ...keys.slice(0, MOST_BUTTONS)].map(([key, line]) =>
        element("button", { name: key, onclick: () => this.#press(key) }, element("kbd", {}, key), shortened(line, 30)),
      ),
    );
    if (notices.length > 0) log(notices);
    const spoken = notices.findLast((it) => it.kind === "announcement");
    if (spoken) {
      byId("speech").textContent = shortened(spoken.text, 300);
      clearTimeout(this.#speechTimer);
      this.#speechTimer = setTimeout(() => byId("speech").replaceChildren(), SPEECH_TIME);
    }
  }

  #draw(id: string, from: unknown, draw: () => (Node | string)[]): void {
    const json = JSON.stringify(from);
    if (this.#drawn.get(id) !== json) refill(byId(id), draw(), byId("field"));
    this.#drawn.set(id, json);
  }

  /** The topmost, which covers any other. */
  #panel({ widgets }: Picture): HTMLElement[] {
    const top = widgets.slice(Math.max(widgets.findLastIndex((it) => !it.name.includes("/")), 0));
    return top.map(({ name, text, area: [x, y], enabled, press }) => {
      const onclick = (): void => void this.worker.call("click", x, y).catch(logError);
      const shown = shortened(text, 60);
      return press ? element("button", { name, disabled: !enabled, onclick }, shown) : element("strong", {}, shown);
    });
  }

  #bag({ items, effects }: Picture): HTMLElement[] {
    const things = items.slice(0, MOST_BUTTONS).map(([id, name, count]) =>
      element("button", { name: id, title: "Use one", onclick: () => this.#perform(`use ${id}`) }, `${count} × ${shortened(name, 30)}`),
    );
    const felt = effects.slice(0, MOST_BUTTONS).map(([name, seconds]) => element("span", { className: "good" }, `${shortened(name, 30)}, ${seconds} s`));
    return [element("span", { className: "dim" }, things.length > 0 ? "Bag" : "Your bag is empty. Plant a carrot, or go shopping."), ...things, ...felt];
  }
}
