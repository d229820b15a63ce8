// Where the reader was on a page: its scroll, focus and open details. The browser cannot bring these
// back after a reload or Back, since a page's content arrives later.

/** @typedef {{scroll: number, focus: string, open: string[]}} Place */

history.scrollRestoration = "manual";

/** Names the entry of the browser's history that is shown. */
let entry = "";
/** Until it has been returned to, what is on the screen is not the reader's place. */
let isSettled = false;

/** @returns {void} */
function remember() {
  if (!isSettled) return;
  const open = [...document.querySelectorAll("details[open]")].map(({ id }) => id);
  sessionStorage.setItem(entry, JSON.stringify({ scroll: scrollY, focus: document.activeElement?.id ?? "", open }));
}

/**
 * Notes the place on the page that is being left, before anything of it is hidden.
 * @returns {Place | null} The place on the page at the address, unless this is a new visit.
 */
export function changePlace() {
  remember();
  if (typeof history.state !== "string") history.replaceState(`place ${crypto.randomUUID()}`, "");
  entry = history.state;
  const place = /** @type {Place | null} */ (JSON.parse(sessionStorage.getItem(entry) ?? "null"));
  isSettled = place === null;
  return place;
}

/**
 * @param {Place} place
 * @returns {void}
 */
export function reopen({ open }) {
  for (const details of document.querySelectorAll("details")) details.open ||= open.includes(details.id);
}

/**
 * @param {Place} place
 * @returns {void}
 */
export function returnTo({ scroll, focus }) {
  if (focus) document.getElementById(focus)?.focus({ preventScroll: true });
  scrollTo(0, scroll);
  isSettled = true;
}

addEventListener("pagehide", remember);
