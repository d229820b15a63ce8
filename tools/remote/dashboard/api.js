// The way to the host: the key that opens it, and JSON in which no number is ever rounded.

/** The host has answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Nothing listens at the host's address. */
export class Unreachable extends Error {}

/** Whether a request never got as far as the game. @type {(error: unknown) => boolean} */
export const isOutOfTouch = (error) => error instanceof Unreachable || (error instanceof Refusal && error.status === 401);

const rawJSON = /** @type {{rawJSON?: (text: string) => unknown}} */ (JSON).rawJSON;

/** A number that JavaScript would write differently, such as `2.0` or `9007199254740993`. */
export class ExactNumber {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }

  /** @returns {unknown} */
  toJSON() {
    return rawJSON?.(this.text);
  }

  /** @returns {number} */
  valueOf() {
    return Number(this.text);
  }
}

/**
 * As `JSON.parse`, but `JSON.stringify` gives every number back as it was written.
 * @param {string} text
 * @returns {unknown}
 */
export function parseExactly(text) {
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  const keep = (_, value, { source = "" } = {}) =>
    typeof value === "number" && source !== String(value) ? new ExactNumber(source) : value;
  return JSON.parse(text, keep);
}

/**
 * @param {string} op
 * @param {object} args
 * @param {string} secret
 * @returns {Promise<unknown>}
 */
async function post(op, args, secret) {
  if (!rawJSON) throw new Error("This browser would round numbers, since it lacks JSON.rawJSON. Use a newer one.");
  const request = { method: "POST", headers: { Authorization: `Bearer ${secret}` }, body: JSON.stringify(args) };
  /** @type {() => never} */
  const lost = () => {
    throw new Unreachable("The host does not answer. This page goes on when it is started again.");
  };
  const response = await fetch(`/api/${op}`, request).catch(lost);
  const answer = parseExactly(await response.text().catch(lost));
  if (!response.ok) throw new Refusal(/** @type {{error: string}} */ (answer).error, response.status);
  return answer;
}

/** The token of the link that was opened, until it has been traded for the key. */
let token = "";

/**
 * Takes the token out of the address, so that it is in no bookmark or screenshot.
 * @returns {void}
 */
export function takeToken() {
  const given = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (!given) return;
  token = given;
  history.replaceState(null, "", "#values");
}

/**
 * The key outlasts a restart of the host, and a new tab starts with the browser's latest. A tab then
 * keeps its own, so that it never acts on another project that has come to have this port.
 * @returns {Promise<string>}
 */
async function key() {
  if (token) {
    try {
      const given = /** @type {{key: string}} */ (await post("dashboard_key", {}, token)).key;
      for (const storage of [localStorage, sessionStorage]) storage.setItem("key", given);
    } catch (error) {
      // A link from before a restart is refused, but the key from then still works.
      if (!(error instanceof Refusal)) throw error;
    }
    token = "";
  }
  const own = sessionStorage.getItem("key") || (localStorage.getItem("key") ?? "");
  sessionStorage.setItem("key", own);
  return own;
}

/**
 * Carries out one operation of the control API.
 * @template T
 * @param {string} op
 * @param {object} [args]
 * @returns {Promise<T>}
 */
export async function call(op, args = {}) {
  return /** @type {T} */ (await post(op, args, await key()));
}
