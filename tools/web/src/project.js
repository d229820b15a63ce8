// Fetches the project's zip. Only `dev --serve` sends the header below, and only then is anything more asked of the server.

const VERSION = "rekindle-version";
const MOST_ERRORS = 20;

/** Where errors are sent. @type {URL | undefined} */
let terminal;
/** @type {HTMLElement | undefined} */
let overlay;
let errors = 0;

class Download {
  /** @type {Uint8Array | undefined} */
  newest;

  /** @returns {Uint8Array | undefined} */
  take() {
    const bytes = this.newest;
    this.newest = undefined;
    if (bytes) {
      errors = 0;
      overlay?.remove();
      overlay = undefined;
    }
    return bytes;
  }
}

/** @type {(address: string) => Promise<Download>} */
export async function fetchProject(address) {
  const [url, download] = [new URL(address, location.href), new Download()];
  try {
    const response = await fetch(url, { cache: "no-cache" });
    if (!response.ok) throw new Error(`the server answers ${response.status}`);
    download.newest = new Uint8Array(await response.arrayBuffer());
    const version = response.headers.get(VERSION);
    if (version) void follow(url, version, download);
    return download;
  } catch (error) {
    throw `cannot fetch ${address}: ${error instanceof Error ? error.message : error}`;
  }
}

/** The server answers when a file has been saved. @type {(url: URL, version: string, download: Download) => Promise<void>} */
async function follow(url, version, download) {
  terminal = new URL("errors", url);
  for (;;) {
    try {
      const response = await fetch(url, { cache: "no-store", headers: { [VERSION]: version } });
      if (!response.ok) throw new Error(response.statusText);
      if (response.status === 200) download.newest = new Uint8Array(await response.arrayBuffer());
      version = response.headers.get(VERSION) ?? version;
    } catch {
      // It may be starting again.
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
}

/** @type {(level: string, text: string) => void} */
export function show(level, text) {
  (level === "ERROR" ? console.error : level === "WARN" ? console.warn : console.log)(text);
  if (level !== "ERROR" || !terminal || ++errors > MOST_ERRORS) return;
  fetch(terminal, { method: "POST", body: text }).catch(() => {});
  if (!globalThis.document) return;
  if (!overlay?.isConnected) {
    overlay = document.body.appendChild(document.createElement("pre"));
    overlay.role = "alert";
    overlay.title = "Double-click to close";
    overlay.ondblclick = () => overlay?.remove();
    overlay.style.cssText = `position: fixed; inset: auto 0 0; z-index: 2147483647; max-height: 50vh; overflow: auto;
      margin: 0; padding: 1em; white-space: pre-wrap; color: #ffe3e0; background: #4a1210f2; font: 13px/1.5 monospace`;
  }
  overlay.append(`${text}\n`);
}
