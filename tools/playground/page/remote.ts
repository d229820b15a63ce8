// The page's end of a worker.

import type { Frame } from "./answers";
import type { Calls } from "./worker";

export class Remote {
  readonly #worker = new Worker("worker.js", { type: "module" });
  readonly #waiting = new Map<number, { resolve(result: never): void; reject(error: Error): void }>();
  #lastId = 0;

  constructor(compiled: WebAssembly.Module, onFrame?: (frame: Frame) => void, onCrash?: (why: string) => void) {
    this.#worker.onmessage = ({ data }) => {
      if (data.frame) return onFrame?.(data.frame);
      const caller = this.#waiting.get(data.id);
      this.#waiting.delete(data.id);
      if ("error" in data) caller?.reject(new Error(data.error));
      else caller?.resolve(data.result as never);
    };
    this.#worker.onerror = ({ message = "its worker did not start" }) => {
      this.end(message);
      onCrash?.(message);
    };
    // If this fails, so does the next call.
    this.call("load", compiled).catch(() => {});
  }

  call<Name extends keyof Calls>(name: Name, ...args: Parameters<Calls[Name]>): Promise<Awaited<ReturnType<Calls[Name]>>> {
    return new Promise((resolve, reject) => {
      this.#waiting.set(++this.#lastId, { resolve, reject });
      this.#worker.postMessage({ id: this.#lastId, name, args });
    });
  }

  /** Stops it wherever it is. The calls that are under way fail with `why`. */
  end(why: string): void {
    this.#worker.terminate();
    for (const { reject } of this.#waiting.values()) reject(new Error(why));
    this.#waiting.clear();
  }
}
