"use strict";
const [form, search, verdict, source, shown, nothing] =
  ["filters", "search", "verdict", "source", "shown", "nothing"].map((id) => document.getElementById(id));
const tallies = document.querySelectorAll(".tally button");
const sections = [...document.querySelectorAll("section.claims")].map((element) => ({
  element,
  batches: [...element.querySelectorAll(".batch")],
}));
const total = document.querySelectorAll(".claim").length;
const ENTITIES = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&#34;": '"', "&#39;": "'" };
const searchable = new Map();

// Labels and pictures are left out: every claim has them, so a search for "source" would match all.
function textOf(claim) {
  if (!searchable.has(claim)) {
    const text = claim.innerHTML.replace(/<(figure|dt)\b.*?<\/\1>|<[^>]*>/gs, " ");
    searchable.set(claim, text.replace(/&#?\w+;/g, (entity) => ENTITIES[entity] ?? entity).toLowerCase());
  }
  return searchable.get(claim);
}

function unpack(claim) {
  const packed = claim.querySelector("noscript");
  if (packed) packed.outerHTML = packed.textContent;
}

function filterBatch(batch, matches) {
  let rows = 0;
  for (const claim of batch.children) {
    const wanted = matches(claim);
    if (claim.hidden === wanted) claim.hidden = !wanted;
    rows += wanted;
  }
  batch.hidden = !rows;
  batch.style.setProperty("--rows", rows);
  return rows;
}

function applyFilters() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const [wantedVerdict, wantedSource] = [verdict.value, source.value];
  const matches = (claim) =>
    (!wantedVerdict || claim.dataset.verdict === wantedVerdict) &&
    (!wantedSource || [claim.dataset.origin, `file:${claim.dataset.file}`].includes(wantedSource)) &&
    words.every((word) => textOf(claim).includes(word));
  let count = 0;
  for (const { element, batches } of sections) {
    const here = batches.reduce((sum, batch) => sum + filterBatch(batch, matches), 0);
    element.hidden = !here;
    element.querySelector(".count").textContent = here;
    count += here;
  }
  const filtering = Boolean(words.length || wantedVerdict || wantedSource);
  for (const section of document.querySelectorAll(".unfiltered")) section.hidden = filtering;
  for (const button of tallies) button.setAttribute("aria-pressed", button.value === wantedVerdict);
  shown.value = `${count.toLocaleString("en")} of ${total.toLocaleString("en")}`;
  nothing.hidden = count > 0 || !filtering;
}

function clearFilters() {
  search.value = verdict.value = source.value = "";
  applyFilters();
}

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  if (target.closest("[hidden]")) clearFilters();
  if (target.matches(".claim")) {
    unpack(target);
    target.open = true;
    target.querySelector("summary").focus({ preventScroll: true });
  }
  target.scrollIntoView();
}

form.hidden = false;
form.addEventListener("input", applyFilters);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", clearFilters);
for (const button of tallies) {
  button.addEventListener("click", () => {
    verdict.value = verdict.value === button.value ? "" : button.value;
    applyFilters();
  });
}
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search && !(event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    search.focus();
  } else if (event.key === "Escape") {
    clearFilters();
  }
});
// A link to the address that the page already has gives no hashchange.
document.addEventListener("click", (event) => {
  if (location.hash && event.target.closest("a")?.hash === location.hash) reveal(location.hash);
});
document.addEventListener("toggle", (event) => unpack(event.target), true);
window.addEventListener("hashchange", () => reveal(location.hash));
document.querySelectorAll(".claim[open]").forEach(unpack);
applyFilters();
reveal(location.hash);
