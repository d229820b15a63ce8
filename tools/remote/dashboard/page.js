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

/** A row is known by what is in it. @type {(node: Node) => string} */
const identity = (node) => (node instanceof Element ? `${node.tagName} ${(node.matches("tr") ? node.querySelector("[id]") : node)?.id ?? ""}` : "");

/**
 * Gives `parent` the `wanted` children. Each that it has already is changed in place, and so keeps
 * its focus, its selection, a click that has begun on it, and whether it is open.
 * @param {Node} parent
 * @param {Node[]} wanted
 * @returns {void}
 */
function reconcile(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const children = wanted.map((node) => {
    const old = spare.get(identity(node))?.shift();
    if (old) imitate(old, node);
    return old ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = child.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * @param {Node} old
 * @param {Node} model
 * @returns {void}
 */
function imitate(old, model) {
  if (old instanceof Element && model instanceof Element) {
    for (const name of new Set([...old.getAttributeNames(), ...model.getAttributeNames()])) {
      const value = model.getAttribute(name);
      if (name === "open" || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    reconcile(old, [...model.childNodes]);
  } else if (old.nodeValue !== model.nodeValue) {
    old.nodeValue = model.nodeValue;
  }
}

/**
 * Makes an element show `content`, unless it already shows this data. What has a listener needs an id.
 * @param {HTMLElement} element
 * @param {unknown} data
 * @param {() => Content[]} content
 * @returns {void}
 */
export function fill(element, data, content) {
  const key = JSON.stringify(data);
  if (shown.get(element) !== key) reconcile(element, [...make("div", {}, ...content()).childNodes]);
  shown.set(element, key);
}

/**
 * @param {unknown} error
 * @returns {string}
 */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
