"use strict";
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const form = byId("filters");
// Each control, by its name in the address: #claim-name?q=words&verdict=bug
const controls = { q: byId("search"), verdict: byId("verdict"), header: byId("header"), source: byId("source") };
const tallies = all(".tally button");
const sections = all("section.rows").map((element) => ({ element, batches: all(".batch", element) }));
const total = all(".row").length;
const ENTITIES = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&#34;": '"', "&#39;": "'" };
const searchable = new Map();
let anchor = "";
let pendingSave;

// Filtering

// Dr.Jit is also spelt drjit, and DeepGEMM deep_gemm.
const joined = (text) => text.replace(/([a-z])[._-](?=[a-z])/g, "$1");

// Labels, buttons and pictures are left out: every claim has them, so a search for "source" would match all.
function textOf(row) {
  if (!searchable.has(row)) {
    const markup = row.innerHTML.replace(/<(figure|dt|button)\b.*?<\/\1>|<[^>]*>/gs, " ");
    const text = markup.replace(/&#?\w+;/g, (entity) => ENTITIES[entity] ?? entity);
    const lower = `${text} ${row.dataset.words}`.toLowerCase();
    searchable.set(row, `${lower} ${joined(lower)}`);
  }
  return searchable.get(row);
}

function currentFilter() {
  const words = controls.q.value.toLowerCase().split(/\s+/).filter(Boolean).map((word) => [word, joined(word)]);
  const [verdict, header, source] = [controls.verdict.value, controls.header.value, controls.source.value];
  return (row) =>
    (!verdict || row.dataset.verdict === verdict) &&
    (!header || row.dataset.headers.split("\n").includes(header)) &&
    (!source || [row.dataset.origin, `file:${row.dataset.file}`].includes(source)) &&
    words.every((spellings) => spellings.some((word) => textOf(row).includes(word)));
}

function filterGroup(group, rows, matches) {
  const kept = [];
  for (const row of rows) {
    const wanted = matches(row);
    if (row.hidden === wanted) row.hidden = !wanted;
    if (wanted) kept.push(row);
  }
  group.hidden = !kept.length;
  group.style.setProperty("--rows", kept.length);
  return kept;
}

// The members of a family are one finding.
function countOf(rows) {
  const findings = new Set(rows.map((row) => row.dataset.finding).filter(Boolean)).size;
  return findings && findings < rows.length ? `${findings}, in ${rows.length} claims` : rows.length;
}

function filterCoverage(matches) {
  const tables = all("#coverage details");
  for (const table of tables) {
    table.querySelector(".count").textContent = filterGroup(table, all("tbody tr", table), matches).length;
  }
  if (tables.length) byId("coverage").hidden = tables.every((table) => table.hidden);
}

function applyFilters() {
  const matches = currentFilter();
  let count = 0;
  for (const { element, batches } of sections) {
    const rows = batches.flatMap((batch) => filterGroup(batch, batch.children, matches));
    element.hidden = !rows.length;
    element.querySelector(".count").textContent = countOf(rows);
    count += rows.length;
  }
  filterCoverage(matches);
  const filtering = Object.values(controls).some((control) => control.value);
  for (const button of tallies) button.setAttribute("aria-pressed", button.value === controls.verdict.value);
  byId("shown").textContent = `${count.toLocaleString("en")} of ${total.toLocaleString("en")}`;
  byId("nothing").hidden = count > 0 || !filtering;
  byId("clear").hidden = !filtering;
}

function setFilters(values) {
  for (const [name, control] of Object.entries(controls)) {
    control.value = values.get(name) ?? "";
    if (control.selectedIndex < 0) control.value = ""; // the address is from a run that had other choices
  }
  applyFilters();
}

// The address holds the filters and the anchor; its history entry also holds the open rows and the scroll position.

function address() {
  const set = Object.entries(controls).filter(([, control]) => control.value);
  const query = new URLSearchParams(set.map(([name, control]) => [name, control.value])).toString();
  return `#${anchor}${query ? "?" : ""}${query}`;
}

const barHeight = () => (getComputedStyle(form).position === "sticky" ? form.offsetHeight : 0);

// By a row, since those out of sight have only an estimated height.
function scrollPosition() {
  const reachesDown = (element) => !element.hidden && element.getBoundingClientRect().bottom > barHeight();
  const batch = sections.flatMap((section) => section.batches).find(reachesDown);
  const mark = (batch && [...batch.children].find(reachesDown)) ?? all("main > section").find(reachesDown);
  return mark && { id: mark.id, top: mark.getBoundingClientRect().top };
}

function save() {
  clearTimeout(pendingSave);
  const open = all("details").flatMap((details, index) => (details.open ? [index] : []));
  const state = { total, open, position: scrollPosition(), focus: document.activeElement.closest(".claim")?.id };
  history.replaceState(state, "", location.hash || address() !== "#" ? address() : location.href);
}

function saveSoon() {
  clearTimeout(pendingSave);
  pendingSave = setTimeout(save, 250);
}

function unpack(details) {
  const packed = details.querySelector("noscript");
  if (packed) packed.outerHTML = packed.textContent;
}

function markAnchor() {
  for (const element of all(".linked")) element.classList.remove("linked");
  byId(anchor)?.classList.add("linked");
}

function reveal(target) {
  if (target.closest("[hidden]")) setFilters(new Map());
  if (target.matches(".claim")) {
    unpack(target);
    target.open = true;
    target.querySelector("summary").focus({ preventScroll: true });
  }
  target.scrollIntoView();
}

function returnTo({ open, position, focus }) {
  const wasOpen = new Set(open);
  all("details").forEach((details, index) => {
    if (wasOpen.has(index)) unpack(details);
    if (details.open !== wasOpen.has(index)) details.open = wasOpen.has(index);
  });
  byId(focus)?.querySelector("summary").focus({ preventScroll: true });
  const mark = byId(position?.id);
  mark?.scrollIntoView();
  if (mark) scrollBy(0, mark.getBoundingClientRect().top - position.top);
}

function followAddress() {
  clearTimeout(pendingSave);
  const [, id, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  anchor = id;
  setFilters(new URLSearchParams(query));
  markAnchor();
  if (history.state?.total === total) returnTo(history.state);
  else if (byId(anchor)) reveal(byId(anchor));
}

function followLink(link) {
  save();
  anchor = link.hash.slice(1);
  if (address() !== location.hash) history.pushState(null, "", address());
  markAnchor();
  reveal(byId(anchor));
  save();
}

function filtersChanged() {
  applyFilters();
  anchor = "";
  markAnchor();
  const pastTheTop = document.querySelector("header").getBoundingClientRect().bottom;
  if (pastTheTop < 0) scrollBy(0, pastTheTop);
  save();
}

function clearFilters() {
  if (byId("clear").hidden) return;
  for (const control of Object.values(controls)) control.value = "";
  filtersChanged();
}

// A page that is served over plain HTTP has no navigator.clipboard.
async function copy(button) {
  const command = button.previousElementSibling;
  getSelection().selectAllChildren(command);
  const written = await navigator.clipboard?.writeText(command.textContent).then(() => true, () => false);
  button.textContent = written || document.execCommand("copy") ? "Copied" : "Selected";
  for (const other of all(".copy")) if (other !== button) other.textContent = "Copy";
}

form.hidden = false;
form.addEventListener("input", filtersChanged);
form.addEventListener("submit", (event) => event.preventDefault());
byId("clear").addEventListener("click", () => {
  clearFilters();
  controls.q.focus({ preventScroll: true });
});
for (const button of tallies) {
  button.addEventListener("click", () => {
    controls.verdict.value = controls.verdict.value === button.value ? "" : button.value;
    filtersChanged();
  });
}
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== controls.q && !(event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    controls.q.focus();
  } else if (event.key === "Escape") {
    clearFilters();
  }
});
document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (event.target.matches(".copy")) {
    copy(event.target);
  } else if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    followLink(link);
  }
});
document.addEventListener("toggle", (event) => (unpack(event.target), saveSoon()), true);
window.addEventListener("scroll", saveSoon);
window.addEventListener("popstate", followAddress);
const padForBar = () => document.documentElement.style.setProperty("--bar", `${barHeight() + 8}px`);
new ResizeObserver(padForBar).observe(form);
padForBar();
history.scrollRestoration = "manual";
all(".claim[open]").forEach(unpack);
followAddress();
// The browser goes to the fragment itself once the page is read, and drops the focus there.
window.addEventListener("load", () => {
  const summary = byId(anchor)?.querySelector(":scope > summary");
  if (document.activeElement === document.body) summary?.focus({ preventScroll: true });
});
