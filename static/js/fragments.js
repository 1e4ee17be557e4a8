// Applies live fragments. The rows of a [data-hold] list keep their places while the pointer or
// the focus is in it, and always with data-hold="always": their values change, rows that have
// gone are dimmed and disabled, and new ones go last, or wait if the list is a page of a longer one.
// The list gets a "retire" event when rows have gone.
import { isEdited, morph, keepingFocusAndScroll } from "./morph.js";
import { make, parse } from "./page.js";
import { showTimes } from "./times.js";

/** What each pinned list should look like once it is released. @type {Map<Element, Element>} */
const postponed = new Map();

const hint = make("p", { class: "toast low", "aria-hidden": "true" });

/** @type {import("./morph.js").Rules} */
const rules = { keepsValue: isEdited, takesOver: pinRows };

/** @param {Element} list */
const isAlwaysPinned = (list) => list.getAttribute("data-hold") === "always";

/** @param {Element} list */
const isPinned = (list) => isAlwaysPinned(list) || list.matches("[data-hold]:is(:hover, :focus-within)");

/** @param {Element} list @param {Element} fresh */
function pinRows(list, fresh) {
  postponed.delete(list);
  if (!isPinned(list)) return false;
  if (!isAlwaysPinned(list)) postponed.set(list, /** @type {Element} */ (fresh.cloneNode(true)));
  const wanted = new Map([...fresh.children].map((row) => [row.id, row]));
  const leaving = [...list.children].filter((row) => row.id && !wanted.has(row.id) && !row.matches(".gone"));
  for (const row of [...list.children]) {
    const update = wanted.get(row.id);
    wanted.delete(row.id);
    if (update) morph(row, update, rules);
    else if (!row.id) row.remove();
  }
  if (isAlwaysPinned(list)) list.append(...wanted.values());
  leaving.forEach(retire);
  if (leaving.length > 0) list.dispatchEvent(new Event("retire"));
  return true;
}

/** @param {Element} row */
function retire(row) {
  row.classList.add("gone");
  row.setAttribute("inert", "");
  // An inert input is still sent with its form.
  for (const input of row.querySelectorAll("input")) {
    input.checked = false;
    input.disabled = true;
  }
  for (const menu of row.querySelectorAll("details")) menu.open = false;
}

function release() {
  for (const [list, fresh] of postponed) {
    if (!list.isConnected) postponed.delete(list);
    else if (!isPinned(list)) morph(list, fresh, rules);
  }
  showWaiting();
}

/** A pointer left resting on a list must not hide that there is more. */
function showWaiting() {
  const rows = [...postponed.values()].flatMap((fresh) => [...fresh.children]);
  const count = rows.filter((row) => !document.getElementById(row.id)).length;
  hint.textContent = `${count} new. Move off the list to see ${count === 1 ? "it" : "them"}.`;
  if (count > 0) document.querySelector("main")?.append(hint);
  else hint.remove();
}

/** @param {string[]} fragments */
export function apply(fragments) {
  keepingFocusAndScroll(() => {
    for (const html of fragments) {
      const parsed = parse(html);
      showTimes(parsed);
      const fresh = parsed.firstElementChild;
      if (!fresh) continue;
      const id = fresh.getAttribute("id") ?? "";
      for (const list of postponed.values()) list.querySelector(`#${CSS.escape(id)}`)?.replaceWith(fresh.cloneNode(true));
      const element = document.getElementById(id);
      if (element) morph(element, fresh, rules);
    }
  });
  showWaiting();
}

for (const type of ["pointerover", "pointerout", "focusout"]) {
  document.addEventListener(type, () => postponed.size > 0 && setTimeout(release));
}
