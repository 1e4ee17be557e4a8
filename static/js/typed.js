// Keeps what is typed into a plain form for as long as the tab, until the server has taken it.
// Only what the person touched is kept, and never a secret. An action's form has its own drafts.
import { isControl } from "./morph.js";
import { make, on, person, root } from "./page.js";
import { pageLoad } from "./submit.js";

const PREFIX = `watchbill-typed ${root} ${person} `;
// A file that is pasted into an upload's form may contain anything.
const FORMS = "main form[method=post]:not(#form, [enctype])";
const UNKEPT = "[type=password], [type=hidden], [type=file], [autocomplete=new-password], [data-unkept]";

/**
 * @typedef {import("./morph.js").Control} Control
 * @typedef {object} Typed
 * @property {Record<string, {was: string, value: string}>} edits
 * @property {string} [revision] the one that the edits were made from
 * @property {string} [sentFrom] the load of the page that sent them
 */

/** @param {Element} form */
function keyOf(form) {
  const page = new URL(location.href);
  page.searchParams.delete("result");
  page.searchParams.sort();
  return `${PREFIX}${page.pathname}${page.search} ${form.getAttribute("action") ?? ""} ${form.getAttribute("id") ?? ""}`;
}

/** @param {string} key @returns {Typed | undefined} */
function load(key) {
  try {
    return JSON.parse(sessionStorage[key]);
  } catch {
    return undefined;
  }
}

/** @param {string} key @param {Typed} [typed] nothing, to forget it */
function save(key, typed) {
  try {
    if (typed) sessionStorage.setItem(key, JSON.stringify(typed));
    else sessionStorage.removeItem(key);
  } catch {
    // The browser refuses storage, or has no room.
  }
}

/** @param {Control} control @returns {control is HTMLInputElement} */
const isTicked = (control) => ["checkbox", "radio"].includes(control.type);

/** @param {Control} control */
const nameOf = (control) => (isTicked(control) ? `${control.name}=${control.value}` : control.name);

/** @param {Control} control */
const valueOf = (control) => (control instanceof HTMLInputElement && isTicked(control) ? String(control.checked) : control.value);

/** The value that the server sent. @param {Control} control */
function defaultOf(control) {
  if (control instanceof HTMLSelectElement) {
    return ([...control.options].find((option) => option.defaultSelected) ?? control.options[0])?.value ?? "";
  }
  return control instanceof HTMLInputElement && isTicked(control) ? String(control.defaultChecked) : control.defaultValue;
}

/** @param {Control} control @param {string} value */
function setValue(control, value) {
  if (control instanceof HTMLSelectElement) {
    if ([...control.options].some((option) => option.value === value)) control.value = value;
  } else if (control instanceof HTMLInputElement && isTicked(control)) control.checked = value === "true";
  else control.value = value;
}

/** @param {Element} form */
const controlsOf = (form) =>
  [...form.querySelectorAll("[name]")].filter(isControl).filter((control) => !control.matches(UNKEPT));

/** @param {Element} form */
const revisionOf = (form) => form.querySelector("[name=revision]");

on("input", FORMS, (form, { target }) => {
  if (!person || !isControl(target) || !target.name || target.matches(UNKEPT)) return;
  const edits = load(keyOf(form))?.edits ?? {};
  // Choosing a radio button changes the others of its name without an event.
  const touched = target.type === "radio" ? controlsOf(form).filter((other) => other.name === target.name) : [target];
  for (const control of touched) edits[nameOf(control)] = { was: defaultOf(control), value: valueOf(control) };
  save(keyOf(form), { edits, revision: revisionOf(form)?.getAttribute("value") ?? undefined });
});

on("submit", FORMS, (form) => {
  const typed = load(keyOf(form));
  if (typed) save(keyOf(form), { ...typed, sentFrom: pageLoad() });
});

/** The server names the load of the page whose form it has taken. */
function forgetTaken() {
  const taken = document.cookie.match(/(?:^|; )watchbill_taken=([^;]+)/)?.[1];
  if (!taken) return;
  document.cookie = `watchbill_taken=; path=${root}; max-age=0`;
  for (const key of Object.keys(sessionStorage)) {
    if (key.startsWith(PREFIX) && load(key)?.sentFrom === taken) save(key);
  }
}

/** Reports whether it changed anything. @param {HTMLFormElement} form */
function restore(form) {
  const typed = load(keyOf(form));
  let isRestored = false;
  for (const control of controlsOf(form)) {
    const edit = typed?.edits[nameOf(control)];
    if (!edit || edit.value === defaultOf(control)) continue;
    // Someone else has changed this field since. The earlier revision has the server say so.
    if (edit.was !== defaultOf(control) && typed?.revision) revisionOf(form)?.setAttribute("value", typed.revision);
    setValue(control, edit.value);
    for (const fold of document.querySelectorAll("details")) fold.open ||= fold.matches(".fold") && fold.contains(control);
    isRestored = true;
  }
  return isRestored;
}

/** The notice stands above the page, where live updates leave it alone. @param {HTMLFormElement[]} forms */
function offerToDiscard(forms) {
  const discard = make("button", { type: "button", class: "button small" }, "Discard it");
  discard.onclick = () => {
    for (const form of forms) {
      save(keyOf(form));
      form.reset();
    }
    location.reload();
  };
  const text = make("div", {}, "What you had entered on this page is back. It has not been sent.");
  document.getElementById("banners")?.after(make("div", { class: "notice info restored", role: "status" }, text, discard));
}

if (person) {
  forgetTaken();
  const restored = [...document.forms].filter((form) => form.matches(FORMS) && restore(form));
  if (restored.length > 0) offerToDiscard(restored);
}
