// What every page uses. Text only ever enters the document as text nodes.

/** @typedef {Node | string} Content */

/**
 * Carries out one operation of the control API.
 * @template T
 * @param {string} op
 * @param {object} [args]
 * @returns {Promise<T>}
 */
export async function call(op, args = {}) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token") ?? ""}` };
  const response = await fetch(`/api/${op}`, { method: "POST", headers, body: JSON.stringify(args) }).catch(() => {
    throw new Error("The host does not answer. If it has restarted, open the link that `ctl dashboard` prints.");
  });
  const answer = /** @type {T & {error?: string}} */ (await response.json());
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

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
 * @param {Content[]} cells
 * @returns {HTMLTableRowElement}
 */
export function row(cells) {
  return make("tr", {}, ...cells.map((cell) => make("td", {}, cell)));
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
  return make("table", {}, make("thead", {}, head), make("tbody", {}, ...rows.map(row)));
}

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
