// Brings the live sections of a page up to date. What has the pointer or the focus is neither replaced nor moved.

const CONTROLS = "a[href], form, summary, .command, .log";
const main = document.getElementById("main");
const served = new Map(); // by section: its HTML as the server sent it, which typing and opening do not change
let nudged = [];

for (const section of document.querySelectorAll("[data-live]")) served.set(section.id, section.innerHTML);

/** Returns whether all is now up to date. `sent` is a form that has done its work, and so may go. */
export function update(page, sent = null) {
  const held = [[...main.querySelectorAll(":hover")].pop(), document.activeElement]
    .map((element) => element?.closest(CONTROLS))
    .filter((control) => control && control !== sent && main.contains(control));
  let isWhole = true;
  keepingStill(held, () => {
    for (const fresh of page.querySelectorAll("[data-live]")) {
      const section = document.getElementById(fresh.id);
      const html = fresh.innerHTML;
      if (!section || served.get(fresh.id) === html) continue;
      if (patchSection(section, fresh, held, sent)) served.set(fresh.id, html);
      else isWhole = false;
    }
  });
  return isWhole;
}

function patchSection(section, fresh, held, sent) {
  const selection = getSelection();
  const selected = selection.isCollapsed ? null : selection.anchorNode;
  if (section.contains(selected) && !selected.parentElement.closest(".log")) return false;
  const twins = new Map(); // by fresh node: the node on the page that stays in its place
  const candidates = [...fresh.querySelectorAll(CONTROLS)];
  const controls = [...section.querySelectorAll(CONTROLS)];
  for (const control of controls) {
    const mustStay = control !== sent && (held.includes(control) || isFilledIn(control));
    if (!mustStay && !control.matches(".log, details[open] > summary")) continue;
    const isSame = (other) => identityOf(other) === identityOf(control);
    const twin = candidates.filter(isSame)[controls.filter(isSame).indexOf(control)];
    if (!(twin && pair(control, twin, section, fresh, twins)) && mustStay) return false;
  }
  const scrolled = [...section.querySelectorAll(".scroll")].map((pane) => [pane.scrollLeft, pane.scrollTop]);
  const logs = [...section.querySelectorAll(".log")];
  const isWhole = patchChildren(section, fresh, twins);
  section.querySelectorAll(".scroll").forEach((pane, place) => pane.scrollTo(...(scrolled[place] ?? [0, 0])));
  for (const log of section.querySelectorAll(".log")) if (!logs.includes(log)) log.scrollTop = log.scrollHeight;
  return isWhole;
}

// Two controls are the same if they would do the same. A form goes by where it is sent, and by its hidden fields.
function identityOf(control) {
  if (!control.matches("form")) return control.localName + (control.id || control.getAttribute("href") || control.textContent);
  return control.getAttribute("action") + [...control.querySelectorAll("[type=hidden]")].map((field) => field.value);
}

function isFilledIn(control) {
  const fields = [...control.querySelectorAll("input, select")];
  return fields.some((field) => (field.matches("select") ? field.selectedIndex > 0 : field.value !== field.defaultValue));
}

/** Pairs a control and its ancestors with their fresh twins. False if the two do not stand in the same kind of place. */
function pair(control, twin, section, fresh, twins) {
  const pairs = [];
  for (; control !== section && twin !== fresh; control = control.parentNode, twin = twin.parentNode) pairs.push([twin, control]);
  const isTaken = ([theirs, own]) => twins.get(theirs) !== own && (twins.has(theirs) || [...twins.values()].includes(own));
  if (control !== section || twin !== fresh || pairs.some((each) => each[0].localName !== each[1].localName || isTaken(each))) return false;
  for (const [theirs, own] of pairs) twins.set(theirs, own);
  return true;
}

function patchChildren(parent, fresh, twins) {
  const staying = new Set(twins.values());
  for (const child of [...parent.childNodes]) if (!staying.has(child)) child.remove();
  let isWhole = true;
  let next = parent.firstChild;
  for (const child of [...fresh.childNodes]) {
    const own = twins.get(child);
    if (own) {
      isWhole = patchElement(own, child, twins) && isWhole;
      next = own.nextSibling;
    } else {
      parent.insertBefore(child, next);
    }
  }
  return isWhole;
}

function patchElement(own, fresh, twins) {
  if (own.matches("form")) return own.innerHTML === fresh.innerHTML;
  if (own.matches(".log")) return patchLog(own, fresh.textContent);
  for (const { name, value } of fresh.attributes) if (own.getAttribute(name) !== value) own.setAttribute(name, value);
  if (own.matches(CONTROLS) && own.innerHTML === fresh.innerHTML) return true;
  return patchChildren(own, fresh, twins);
}

// Output follows its end only for a reader who is at the end. For any other it changes only below what they see.
function patchLog(log, text) {
  const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 8;
  const finished = log.textContent.slice(0, log.textContent.lastIndexOf("\n") + 1);
  const kept = text.startsWith(finished) ? finished.length : 0;
  if (finished && !kept && !isAtEnd) return false;
  log.normalize();
  const node = log.firstChild ?? log.appendChild(new Text());
  node.replaceData(kept, node.length - kept, text.slice(kept));
  if (isAtEnd) log.scrollTop = log.scrollHeight;
  return true;
}

// The page scrolls so that the first of these stays where it is, and gets padding if it has no room to. What still
// moves is put back by itself, until it is let go.
function keepingStill(held, change) {
  const before = held.map((control) => control.getBoundingClientRect());
  for (const element of nudged) element.removeAttribute("style");
  nudged = [main];
  change();
  const moved = (place) => {
    const now = held[place].getBoundingClientRect();
    return [now.left - before[place].left, now.top - before[place].top];
  };
  if (!held.length || !held.every((control) => control.isConnected)) return;
  const wanted = scrollY + moved(0)[1];
  if (wanted < 0) main.style.marginTop = `${-wanted}px`;
  else if (wanted > document.documentElement.scrollHeight - innerHeight + 1) main.style.minHeight = `${wanted + innerHeight}px`;
  scrollTo(scrollX, Math.max(0, wanted));
  held.forEach((control, place) => {
    const [across, down] = moved(place);
    if (Math.abs(across) + Math.abs(down) < 1) return;
    const isInSvg = control instanceof SVGElement;
    Object.assign(control.style, isInSvg ? { translate: `${-across}px ${-down}px` } : { position: "relative", left: `${-across}px`, top: `${-down}px` });
    nudged.push(control);
  });
}
