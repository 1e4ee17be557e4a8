// Rebuilds an action's form in place as it is filled in, and keeps a draft of it.
import { dropDraft, loadDraft, saveDraft, without } from "./drafts.js";
import { isControl, morph, keepingFocusAndScroll } from "./morph.js";
import { make, on, parse } from "./page.js";

const form = /** @type {HTMLFormElement} */ (document.getElementById("form"));
const { draft: action = "", start = "" } = form.dataset;
let posted = Number(form.dataset.posted);

const LONGEST_WAIT = 10_000;
// Longer than the server waits for a provider, so that its reason arrives first.
const TIMEOUT = 25_000;

/** Controls edited since the form was sent, whose values are newer than the answer's. */
const editedSince = new Set();
let queue = Promise.resolve();
let waiting = 0;

/** @returns {[string, string][]} */
const entries = () => [...new FormData(form)].map(([name, value]) => [name, String(value)]);

/** @param {"secret" | "sensitive"} kind @returns {string[]} */
const inputNames = (kind) => JSON.parse(document.getElementById("unseen")?.dataset[kind] ?? "null") ?? [];

const draftInputs = () => without(entries(), [...inputNames("secret"), "page-load"]);

const keepDraft = () => saveDraft(action, start, { inputs: draftInputs(), posted }, inputNames("sensitive"));

/** Runs one rebuild after another. @param {() => Promise<void>} rebuild */
function enqueue(rebuild) {
  waiting++;
  form.setAttribute("aria-busy", "true");
  queue = queue.then(rebuild).catch(report).finally(() => form.setAttribute("aria-busy", String(--waiting > 0)));
}

/** @param {unknown} error */
const reasonOf = (error) => (error instanceof Error && error.name === "Error" && error.message) || "Watchbill did not answer.";

/** @param {unknown} error */
function report(error) {
  document.getElementById("form-status")?.replaceChildren(
    make("p", { class: "error" }, `The form could not be updated, and what you entered is kept. ${reasonOf(error)}`),
  );
}

/** @param {[string, string][]} inputs @param {boolean} unfolds whether to open every fold that contains a change */
async function rebuild(inputs, unfolds = false) {
  editedSince.clear();
  const answer = await fetch(form.getAttribute("action") ?? "", {
    method: "POST",
    body: new URLSearchParams(inputs),
    signal: AbortSignal.timeout(TIMEOUT),
  });
  const page = parse(await answer.text());
  const fresh = page.getElementById("form");
  if (!fresh) {
    const alert = page.querySelector("main [role=alert]:not([hidden])")?.textContent ?? "";
    throw new Error(answer.status === 401 ? "Sign in again." : alert);
  }
  fresh.querySelector("[autofocus]")?.removeAttribute("autofocus");
  fresh.setAttribute("aria-busy", "true");
  const opened = [...fresh.querySelectorAll("details[open][id]")].filter((fold) => unfolds || fold.querySelector(".error"));
  keepingFocusAndScroll(() => morph(form, fresh, {
    keepsValue(control, other) {
      const isBeingTyped = control === document.activeElement && control.type !== "checkbox";
      return editedSince.has(control) || (isBeingTyped && control.value.trim() === other.value);
    },
  }));
  for (const { id } of opened) document.getElementById(id)?.setAttribute("open", "");
  keepDraft();
}

/** @param {HTMLButtonElement} button */
function press({ name, value }) {
  enqueue(async () => {
    const path = name === "remove" ? value.slice(0, value.lastIndexOf("/")) : value;
    const buttonOf = (/** @type {string} */ kind, /** @type {string} */ target) =>
      form.querySelector(`button[name=${kind}][value="${CSS.escape(target)}"]`);
    const list = buttonOf(name, value)?.closest(".many, details");
    await rebuild([...entries(), [name, value]]);
    const row = name === "add" && [...(list?.children ?? [])].findLast((child) => child.matches(".list-row"));
    const next = row
      ? row.querySelector("input:not([type=hidden]), select, textarea")
      : buttonOf("add", path) ?? list?.querySelector("summary");
    if (next instanceof HTMLElement) next.focus();
  });
}

form.addEventListener("input", (event) => {
  editedSince.add(event.target);
  keepDraft();
});

form.addEventListener("change", ({ target }) => {
  const refreshes = isControl(target) && ("refresh" in target.dataset || ("previews" in form.dataset && target.name.startsWith("v/")));
  if (refreshes && waiting < 2) enqueue(() => rebuild([...entries(), ["update", ""]]));
});

form.addEventListener("submit", (event) => {
  const button = event.submitter;
  if (button instanceof HTMLButtonElement && ["add", "remove"].includes(button.name)) {
    event.preventDefault();
    press(button);
  }
});

on("keydown", "[name=preset]", (_, event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  document.getElementById("save-preset")?.click();
});

on("click", "[data-start-over]", () => dropDraft(action, start));

// A link to a field opens the folds around it, and puts the cursor there.
on("click", "#problems a", (link, event) => {
  const field = document.getElementById(link.getAttribute("href")?.slice(1) ?? "");
  if (!field) return;
  event.preventDefault();
  for (const fold of form.querySelectorAll("details")) fold.open ||= fold.contains(field);
  const control = isControl(field) ? field : field.querySelector("button, input:not([type=hidden]), select, textarea");
  if (control instanceof HTMLElement) control.focus();
  else field.scrollIntoView();
});

/**
 * The form takes no input until its draft is back, because the first keystroke would be saved over that.
 * @param {import("./drafts.js").Inputs} inputs
 */
function restore(inputs, failures = 0) {
  for (const control of form.elements) control.setAttribute("disabled", "");
  const notice = /** @type {HTMLElement} */ (document.getElementById("not-restored"));
  enqueue(async () => {
    try {
      await rebuild([...inputs, ["update", ""]], true);
      notice.hidden = true;
      document.getElementById("restored")?.removeAttribute("hidden");
    } catch (error) {
      notice.hidden = false;
      notice.querySelector("[data-reason]")?.replaceChildren(reasonOf(error));
      setTimeout(() => restore(inputs, failures + 1), Math.min(LONGEST_WAIT, 500 * 2 ** failures));
    }
  });
}

const draft = loadDraft(action, start);
const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
if (draft && draft.posted >= posted) {
  posted = draft.posted;
  if (JSON.stringify(draft.inputs) !== JSON.stringify(draftInputs())) restore(draft.inputs);
} else if (posted > 0 && arrival?.type !== "back_forward") {
  // The answer to a POST is newer than the draft. Going back to one whose plan has been submitted starts none.
  keepDraft();
}
