// Making elements. Text from a pack only ever becomes a text node.

type Child = Node | string;

export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function shape(tag: string, attributes: Record<string, string | number>, ...children: Child[]): SVGElement {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** Replaces what is in `parent`. A button that had the focus hands it to its successor, which has the same `name`. */
export function refill(parent: HTMLElement, children: Child[], fallback?: HTMLElement): void {
  const focused = parent.contains(document.activeElement) ? document.activeElement?.getAttribute("name") : undefined;
  parent.replaceChildren(...children);
  if (focused) ([...parent.querySelectorAll("button")].find((it) => it.name === focused && !it.disabled) ?? fallback)?.focus();
}

export function say(output: HTMLElement, text: string, tone: "good" | "bad" | "warning" | "dim"): void {
  output.textContent = text;
  output.className = tone;
}

/** A pack can write texts of any length. */
export const shortened = (text: string, most: number): string => (text.length > most ? `${text.slice(0, most)}…` : text);

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export function download(name: string, bytes: Uint8Array): void {
  const href = URL.createObjectURL(new Blob([new Uint8Array(bytes)]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
