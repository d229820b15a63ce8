// The files that are being edited: the sample packs, and what has been changed in them.

import type { Texts } from "./answers";
import type { Edits } from "./share";

export interface Samples {
  files: Texts;
  examples: { id: string; title: string; files: Texts }[];
}

export class Project {
  /** Where the edits are kept between visits. */
  keptIn?: { storage: () => Storage; key: string };

  constructor(
    private readonly samples: Texts,
    public edits: Edits,
  ) {}

  /** Nothing if the browser has none, or forbids its storage. */
  static kept(storage: () => Storage, key: string): Edits | undefined {
    try {
      return JSON.parse(storage().getItem(key) ?? "null") ?? undefined;
    } catch {
      return undefined;
    }
  }

  texts(): Texts {
    const all = Object.entries({ ...this.samples, ...this.edits });
    return Object.fromEntries(all.filter((file): file is [string, string] => file[1] !== null));
  }

  /** `null` deletes the file. */
  set(path: string, text: string | null): void {
    if (text === (this.samples[path] ?? null)) delete this.edits[path];
    else this.edits[path] = text;
  }

  /** Throws if the browser refuses. */
  keep(): void {
    this.keptIn?.storage().setItem(this.keptIn.key, JSON.stringify(this.edits));
  }
}
