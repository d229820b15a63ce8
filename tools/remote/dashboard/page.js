// What every page uses. Text only ever enters the document as text nodes.

/** @typedef {Node | string} Content */

/** Longer than any number. Only a cell with such a word may be broken anywhere to fit its table. */
const LONG_WORD = /\S{25}/;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...Content} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 * @returns {T}
 */
export function find(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * Each cell knows its column's head, which a narrow window shows beside it.
 * @param {string[]} heads
 * @param {Content[]} cells
 * @returns {HTMLTableRowElement}
 */
export function row(heads, cells) {
  const line = make("tr", {}, ...cells.map((cell) => make("td", {}, cell)));
  for (const cell of line.cells) {
    const content = cells[cell.cellIndex];
    cell.dataset.head = heads[cell.cellIndex];
    cell.classList.toggle("long", typeof content === "string" && LONG_WORD.test(content));
  }
  return line;
}

/**
 * @param {string[]} heads
 * @param {Content[][]} rows
 * @param {string} ifEmpty
 * @returns {HTMLElement}
 */
export function table(heads, rows, ifEmpty) {
  if (rows.length === 0) return make("p", { className: "dim" }, ifEmpty);
  const head = make("tr", {}, ...heads.map((text) => make("th", {}, text)));
  return make("table", {}, make("thead", {}, head), make("tbody", {}, ...rows.map((cells) => row(heads, cells))));
}

/** @type {(amount: number, noun: string) => string} */
export const count = (amount, noun) => `${String(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @type {WeakMap<HTMLElement, string>} */
const shown = new WeakMap();

/**
 * Fills an element, unless it already shows this data, so that selections and open details stay.
 * @param {HTMLElement} element
 * @param {unknown} data
 * @param {() => Content[]} content
 * @returns {void}
 */
export function fill(element, data, content) {
  const key = JSON.stringify(data);
  if (shown.get(element) !== key) element.replaceChildren(...content());
  shown.set(element, key);
}

/**
 * @param {unknown} error
 * @returns {string}
 */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
