// Filters the entries as the reader types. Without this script, the page is whole but has no search box.

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const search = /** @type {HTMLInputElement} */ (byId("search"));
const sections = /** @type {HTMLDetailsElement} */ (byId("sections"));
const [chapters, results, count] = ["chapters", "results", "count"].map(byId);
const narrow = matchMedia("(max-width: 50rem)");

const entries = [...chapters.querySelectorAll("article")].map((article) => ({
  article,
  name: article.querySelector("h3")?.textContent?.toLowerCase() ?? "",
  text: article.textContent?.toLowerCase() ?? "",
}));

/**
 * Lower is better: the very name, a name that ends so, a name with all the words, and then only the text.
 * @param {string} name
 * @param {string[]} words
 */
function rank(name, words) {
  const own = name.split(/[:. ]+/).filter(Boolean);
  if (name === words.join(" ")) return 0;
  if (own.at(-1) === words.at(-1) && words.every((word) => name.includes(word))) return 1;
  return words.every((word) => name.includes(word)) ? 2 : 3;
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const found = entries.filter(({ text }) => words.length > 0 && words.every((word) => text.includes(word)));
  found.sort((one, other) => rank(one.name, words) - rank(other.name, words));
  const copies = found.map(({ article }) => /** @type {HTMLElement} */ (article.cloneNode(true)));
  for (const copy of copies) copy.removeAttribute("id");
  results.replaceChildren(...copies);
  chapters.hidden = words.length > 0;
  const summary = found.length === 1 ? "1 entry fits." : `${found.length || "No"} entries fit.`;
  count.textContent = words.length > 0 ? summary : "";
}

function endSearch() {
  search.value = "";
  filter();
}

/** Marks the section that is being read in the side bar. */
function markSection() {
  const begun = [...chapters.querySelectorAll("section")].filter((it) => it.getBoundingClientRect().top < 120);
  const current = chapters.hidden ? undefined : begun.at(-1);
  for (const link of sections.querySelectorAll("a")) {
    link.ariaCurrent = current && link.hash === `#${current.id}` ? "location" : null;
  }
}

search.addEventListener("input", () => {
  filter();
  scrollTo(0, 0);
});

search.addEventListener("keydown", (event) => {
  if (event.key === "Escape") endSearch();
  if (event.key === "Enter" && !event.isComposing) results.querySelector("a")?.click();
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || event.metaKey || (event.ctrlKey && !event.altKey)) return;
  event.preventDefault();
  search.focus();
  search.select();
});

// A link leads into the whole page, which has to be there before the browser follows it.
addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a:not(.skip)");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  endSearch();
  sections.open = !narrow.matches;
});

addEventListener("hashchange", () => {
  if (!chapters.hidden || location.hash === "#top") return;
  endSearch();
  document.querySelector(":target")?.scrollIntoView();
});

addEventListener("scroll", markSection, { passive: true });
narrow.addEventListener("change", () => (sections.open = !narrow.matches));
sections.open = !narrow.matches;
search.hidden = false;
