// Filters the matrix, opens its rows, and builds the command for those that are ticked.
"use strict";

const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

const filters = byId("filters");
const branches = all("#matrix thead [data-branch]").map((heading) => heading.dataset);
const changes = all("#matrix tbody").map((element) => ({
  element,
  position: Number(element.dataset.position),
  argument: element.dataset.argument,
  box: element.querySelector(".tick input"),
  words: element.querySelector("th").textContent.toLowerCase(),
  categories: all("[data-category]", element).map((tag) => tag.dataset.category),
  cells: all("[data-state]", element).map((cell) => ({
    branch: cell.dataset.branch,
    state: cell.dataset.state,
    words: cell.textContent.toLowerCase(),
    blocks: cell.classList.contains("blocks"),
    canPick: cell.classList.contains("can-pick"),
  })),
}));

// The filters

function matches(change, { words, state, category, branch }) {
  const cells = change.cells.filter((cell) => !branch || cell.branch === branch);
  const mentions = (word) => change.words.includes(word) || cells.some((cell) => cell.words.includes(word));
  return (
    words.every(mentions) &&
    (!category || change.categories.includes(category)) &&
    (!state || cells.some((cell) => (state === "blocks" ? cell.blocks : cell.state === state)))
  );
}

function applyFilters() {
  const wanted = Object.fromEntries(new FormData(filters));
  wanted.words = wanted.words.toLowerCase().replaceAll("`", "").split(/\s+/).filter(Boolean);
  for (const change of changes) {
    change.element.hidden = !matches(change, wanted);
  }
  const shown = changes.filter((change) => !change.element.hidden).length;
  const total = `${changes.length} ${changes.length === 1 ? "change" : "changes"}`;
  byId("count").textContent = shown === changes.length ? total : `${shown} of ${total}`;
  byId("nothing").hidden = shown > 0;
  showCommand();
}

function showChosenBranch() {
  const chosen = filters.elements.branch.value;
  for (const element of all("#matrix [data-branch]")) {
    element.hidden = Boolean(chosen) && element.dataset.branch !== chosen;
  }
}

// The command

// Each branch is sent only what it lacks. Those that lack the same changes share a line.
function commandsFor(ticked) {
  const chosen = filters.elements.branch.value;
  const targets = new Map();
  for (const { branch, argument } of branches.filter((each) => !chosen || each.branch === chosen)) {
    const lacking = ticked.filter((change) => change.cells.some((cell) => cell.branch === branch && cell.canPick));
    const sources = lacking.map((change) => change.argument).join(" ");
    if (sources) {
      targets.set(sources, [...(targets.get(sources) ?? []), "--to", argument]);
    }
  }
  const options = all("#tray input:checked").map((box) => box.value);
  return [...targets].map(([sources, to]) => [byId("command").dataset.start, sources, ...to, ...options].join(" "));
}

function showCommand() {
  const ticked = changes.filter((change) => change.box?.checked).sort((a, b) => a.position - b.position);
  const commands = commandsFor(ticked);
  byId("tray").hidden = ticked.length === 0;
  byId("ticked").textContent = `${ticked.length} ticked`;
  byId("command").textContent = commands.join("\n") || "# This branch lacks none of them.";
  byId("copy").textContent = "Copy";
  const offered = tickable();
  byId("tick-all").checked = offered.length > 0 && offered.every((change) => change.box.checked);
}

function tickable() {
  return changes.filter((change) => change.box && !change.element.hidden);
}

function tick(some, isTicked) {
  for (const change of some) {
    change.box.checked = isTicked;
  }
  showCommand();
}

async function copyCommand() {
  try {
    await navigator.clipboard.writeText(byId("command").textContent);
    byId("copy").textContent = "Copied";
  } catch {
    // A page that is served over plain HTTP has no clipboard.
    getSelection().selectAllChildren(byId("command"));
    byId("copy").textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
}

// The rows

function setOpen(element, isOpen) {
  element.querySelector(".title").setAttribute("aria-expanded", isOpen);
  element.querySelector(".facts").hidden = !isOpen;
}

function reveal(element) {
  if (element.hidden) {
    filters.reset();
    showChosenBranch();
    applyFilters();
  }
  setOpen(element, true);
  element.querySelector(".title").focus();
}

function onClick({ target }) {
  const title = target.closest(".title");
  const jump = target.closest("a[href^='#change-']");
  if (title) {
    setOpen(title.closest("tbody"), title.getAttribute("aria-expanded") === "false");
  } else if (jump) {
    reveal(byId(jump.hash.slice(1)));
  }
}

// "/" goes to the search, and the arrows go from row to row.
function onKey(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const row = event.target.closest("tbody");
  if (event.key === "/" && !event.target.closest("#filters")) {
    event.preventDefault();
    filters.elements.words.focus();
  } else if (step && row) {
    event.preventDefault();
    const shown = all("#matrix tbody:not([hidden])");
    shown[shown.indexOf(row) + step]?.querySelector(".title").focus();
  }
}

// A project's own template may leave the matrix out.
if (filters) {
  for (const name of [...new Set(changes.flatMap((change) => change.categories))].sort()) {
    filters.elements.category.add(new Option(name, name));
  }
  filters.addEventListener("submit", (event) => event.preventDefault());
  filters.addEventListener("input", applyFilters);
  filters.addEventListener("change", applyFilters);
  filters.elements.branch.addEventListener("change", showChosenBranch);
  byId("tick-all").addEventListener("change", ({ target }) => tick(tickable(), target.checked));
  byId("matrix").addEventListener("change", showCommand);
  byId("tray").addEventListener("change", showCommand);
  byId("clear").addEventListener("click", () => tick(changes.filter((change) => change.box), false));
  byId("copy").addEventListener("click", copyCommand);
  document.addEventListener("click", onClick);
  document.addEventListener("keydown", onKey);
  applyFilters();
}
