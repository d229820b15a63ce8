// Runs the module away from the page, so that no pack can hold up the editor.

import init, * as module from "../module/rekindle_playground.js";
import type { Frame, Notice, Problem, Report, Texts } from "./answers";

const TICK = 50;
/** Of the notices of one call. */
const MOST_SENT = 200;

let play: module.Play;

function files(texts: Texts): module.Files {
  const all = new module.Files();
  for (const [path, text] of Object.entries(texts)) all.add(path, new TextEncoder().encode(text));
  return all;
}

/** Whatever concerns the game is followed by a frame. */
function andShow(act: () => void): Notice[] {
  act();
  const notices: Notice[] = JSON.parse(play.notices());
  postMessage({ frame: { view: JSON.parse(play.view()), notices: notices.slice(-MOST_SENT) } satisfies Frame });
  return notices;
}

function keepTime(): void {
  const began = performance.now();
  andShow(() => play.tick());
  setTimeout(keepTime, TICK - (performance.now() - began));
}

const calls = {
  load: async (compiled: WebAssembly.Module) => void (await init({ module_or_path: compiled })),
  check: (texts: Texts): Problem[] => JSON.parse(module.check(files(texts))),
  test: (texts: Texts): Report => JSON.parse(module.test(files(texts))),
  replay: (texts: Texts, name: string, bytes: Uint8Array): { same: boolean; text: string } =>
    JSON.parse(module.replay(files(texts), name, bytes)),

  async start(texts: Texts, keeps: boolean) {
    play = await module.Play.start(files(texts), keeps);
    keepTime();
  },
  reload(texts: Texts) {
    const began = performance.now();
    const notices = andShow(() => play.reload(files(texts)));
    return { failed: notices.some((it) => it.kind === "failed"), milliseconds: performance.now() - began };
  },
  press: (key: string) => void andShow(() => play.press(key)),
  click: (x: number, y: number) => void andShow(() => play.click(x, y)),
  perform: (line: string) => void andShow(() => play.perform(line)),
  startOver: () => void andShow(() => play.startOver()),
  world: () => play.world(),
  recording: () => play.recording(),
};

export type Calls = typeof calls;

let queue = Promise.resolve();
onmessage = ({ data: { id, name, args } }: MessageEvent<{ id: number; name: keyof Calls; args: unknown[] }>) => {
  // One after the other, since the first is `load`.
  queue = queue.then(async () => {
    try {
      postMessage({ id, result: await (calls[name] as (...args: unknown[]) => unknown)(...args) });
    } catch (error) {
      postMessage({ id, error: error instanceof Error ? error.message : String(error) });
    }
  });
};
