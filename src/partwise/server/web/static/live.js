// Keeps a page live by asking for it again and swapping the sections that changed. Pages work without it.
"use strict";

const POLL_MS = 1500;
const root = document.documentElement;
const byId = (id) => document.getElementById(id);
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

// Set before the first paint, so that a chosen theme never flashes the other.
root.dataset.theme = localStorage.getItem("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

const served = new Map(); // by section: its HTML as the server sent it, which typing and focus do not change
let posts = 0; // a poll that began before a form was sent must not undo it

function remember(page) {
  for (const section of page.querySelectorAll("[data-live]")) served.set(section.id, section.innerHTML);
}

function isBeingUsed(section) {
  const fields = [...section.querySelectorAll("input:not([type=hidden]), select")];
  const selection = getSelection();
  return (
    fields.some((field) => field === document.activeElement || field.value) ||
    (!selection.isCollapsed && section.contains(selection.anchorNode))
  );
}

const nameOf = (element) => element.id || element.getAttribute("href") || element.textContent;

function swap(section, fresh) {
  const focused = section.contains(document.activeElement) ? nameOf(document.activeElement) : null;
  const logs = new Map([...section.querySelectorAll(".log")].map((log) => [log.id, isAtEnd(log) ? null : log.scrollTop]));
  const sideways = [...section.querySelectorAll(".scroll")].map((pane) => pane.scrollLeft);
  served.set(section.id, fresh.innerHTML);
  section.replaceChildren(...fresh.childNodes);
  for (const log of section.querySelectorAll(".log")) log.scrollTop = logs.get(log.id) ?? log.scrollHeight;
  section.querySelectorAll(".scroll").forEach((pane, place) => (pane.scrollLeft = sideways[place] ?? 0));
  if (focused === null) return;
  const again = [...section.querySelectorAll("a, button, .log")].find((element) => nameOf(element) === focused);
  (again ?? byId("main")).focus({ preventScroll: true });
}

const isAtEnd = (log) => log.scrollHeight - log.scrollTop - log.clientHeight < 8;

function update(page, evenIfUsed) {
  let whole = true;
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const section = byId(fresh.id);
    if (!section || served.get(fresh.id) === fresh.innerHTML) continue;
    if (evenIfUsed || !isBeingUsed(section)) swap(section, fresh);
    else whole = false;
  }
  if (whole) byId("main").dataset.version = page.getElementById("main").dataset.version;
}

async function poll() {
  const began = performance.now();
  if (!document.hidden) {
    try {
      const before = posts;
      const reply = await fetch(location.href, { headers: { "Partwise-Version": byId("main").dataset.version } });
      if (!reply.ok || reply.redirected) throw new Error(reply.statusText);
      const html = await reply.text();
      if (html && before === posts) update(parse(html), false);
      showConnection("live", "● Live");
    } catch {
      showConnection("lost", "○ Not connected: this page may be out of date");
    }
  }
  setTimeout(poll, Math.max(POLL_MS, 10 * Math.min(1000, performance.now() - began)));
}

function showConnection(state, words) {
  const label = byId("connection");
  if (label.className !== state) Object.assign(label, { className: state, textContent: words });
}

function showProblem(message) {
  Object.assign(byId("notice"), { textContent: message, hidden: !message });
}

async function send(event) {
  const form = event.target;
  if (form.method !== "post" || "navigates" in form.dataset) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  try {
    const reply = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
    const page = parse(await reply.text());
    posts += 1;
    showProblem(reply.ok ? "" : (page.getElementById("problem") ?? page.body).textContent);
    if (!reply.ok) return;
    form.reset();
    if (reply.url === location.href.split("#")[0]) update(page, true);
    else location.assign(reply.url);
  } catch {
    showProblem("The server did not answer, so this may not have been done. Look at the page, and try again.");
  } finally {
    form.ariaBusy = null;
  }
}

// A grid is one stop for Tab; the arrow keys move inside it.
function moveInGrid(event) {
  const grid = event.target.closest?.("[data-grid]");
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!grid || !step || event.altKey) return;
  let squares = [...grid.querySelectorAll("a")];
  if (event.key === "ArrowUp" || event.key === "ArrowDown") {
    const left = (square) => Math.round(square.getBoundingClientRect().left);
    squares = squares.filter((square) => left(square) === left(event.target));
  }
  squares[squares.indexOf(event.target) + step]?.focus();
  event.preventDefault();
}

function offerOtherTheme() {
  Object.assign(byId("theme"), { hidden: false, textContent: root.dataset.theme === "dark" ? "Light theme" : "Dark theme" });
}

addEventListener("DOMContentLoaded", () => {
  offerOtherTheme();
  byId("theme").addEventListener("click", () => {
    root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
    localStorage.setItem("theme", root.dataset.theme);
    offerOtherTheme();
  });
  addEventListener("submit", send);
  addEventListener("keydown", moveInGrid);
  for (const log of document.querySelectorAll(".log")) log.scrollTop = log.scrollHeight;
  remember(document);
  if (byId("main").dataset.version) poll();
});
