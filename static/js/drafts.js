// Keeps what was entered in an action's form in the browser, for the same person only. Secrets are never
// kept, and scripts and env values only for as long as the tab.
import { person, root } from "./page.js";

const PREFIX = "watchbill-draft ";
const LIFETIME = 7 * 24 * 3600 * 1000;

/**
 * @typedef {[string, string][]} Inputs
 * @typedef {object} Draft
 * @property {Inputs} inputs
 * @property {number} posted when the server last answered a POST of this form with a page, or 0
 * @property {number} [saved]
 */

/**
 * An action has one draft for each start: a preset, a plan, a link's values, or none. The key for none begins all the others.
 * @param {string} action @param {string} start
 */
const keyOf = (action, start) => `${PREFIX}${root} ${person} ${action} ${start}`;

/** A browser may refuse storage, or have no room; then there are no drafts. @template T @param {() => T} use */
function attempt(use) {
  try {
    return use();
  } catch {
    return undefined;
  }
}

/** @param {Inputs} inputs @param {string[]} fields */
export const without = (inputs, fields) =>
  inputs.filter(([name]) => !fields.some((field) => name === field || name.startsWith(`${field}/`)));

/** @param {string} action @param {string} start @param {Draft} draft with no secrets @param {string[]} sensitive */
export function saveDraft(action, start, { inputs, posted }, sensitive) {
  const saved = Date.now();
  attempt(() => {
    sessionStorage.setItem(keyOf(action, start), JSON.stringify({ saved, posted, inputs }));
    localStorage.setItem(keyOf(action, start), JSON.stringify({ saved, posted, inputs: without(inputs, sensitive) }));
  });
}

/** @param {string} key @returns {Draft | undefined} */
function read(key) {
  const lasting = localStorage.getItem(key); // another tab may have submitted it
  return lasting ? JSON.parse(sessionStorage.getItem(key) ?? lasting) : undefined;
}

/** @param {Storage} storage @param {string} prefix */
const keysIn = (storage, prefix) => Object.keys(storage).filter((key) => key.startsWith(prefix));

/** @param {string} key */
const savedAt = (key) => read(key)?.saved ?? 0;

/** A blank form with no draft of its own takes the action's newest. @param {string} action @param {string} start */
export function loadDraft(action, start) {
  return attempt(() => {
    for (const key of keysIn(localStorage, PREFIX)) {
      if (Date.now() - savedAt(key) > LIFETIME) localStorage.removeItem(key);
    }
    const own = read(keyOf(action, start));
    if (own || start) return own;
    const [newest] = keysIn(localStorage, keyOf(action, "")).sort((a, b) => savedAt(b) - savedAt(a));
    return newest ? read(newest) : undefined;
  });
}

/** With no start, it drops all the action's drafts. @param {string} action @param {string} start */
export function dropDraft(action, start) {
  attempt(() => {
    for (const storage of [sessionStorage, localStorage]) {
      for (const key of keysIn(storage, keyOf(action, start))) storage.removeItem(key);
    }
  });
}

// The server names the action whose plan it has taken, so a draft ends only once its request is safe.
const sent = document.cookie.match(/(?:^|; )watchbill_sent=([^;]+)/)?.[1];
if (sent && person) {
  dropDraft(decodeURIComponent(sent), "");
  document.cookie = `watchbill_sent=; path=${root}; max-age=0`;
}
