// Keeps what was entered in a form in the browser, for the same person only. Secrets are never
// kept, and scripts and env values only for as long as the tab.
import { person, root } from "./page.js";

const PREFIX = "watchbill-draft ";
const LIFETIME = 7 * 24 * 3600 * 1000;

/** @typedef {[string, string][]} Inputs */

/** @param {string} action */
const keyOf = (action) => `${PREFIX}${root} ${person} ${action}`;

/** A browser may refuse storage, or have no room; then there are no drafts. @template T @param {() => T} use */
function attempt(use) {
  try {
    return use();
  } catch {
    return undefined;
  }
}

/** @param {Inputs} inputs @param {string[]} fields */
const without = (inputs, fields) =>
  inputs.filter(([name]) => !fields.some((field) => name === field || name.startsWith(`${field}/`)));

/** @param {string} action @param {Inputs} inputs @param {string[]} secret @param {string[]} sensitive */
export function saveDraft(action, inputs, secret, sensitive) {
  const saved = Date.now();
  attempt(() => {
    sessionStorage.setItem(keyOf(action), JSON.stringify({ saved, inputs: without(inputs, secret) }));
    localStorage.setItem(keyOf(action), JSON.stringify({ saved, inputs: without(inputs, [...secret, ...sensitive]) }));
  });
}

/** @param {string} action @returns {Inputs | undefined} */
export function loadDraft(action) {
  return attempt(() => {
    for (const [key, draft] of Object.entries(localStorage)) {
      if (key.startsWith(PREFIX) && Date.now() - JSON.parse(draft).saved > LIFETIME) localStorage.removeItem(key);
    }
    const lasting = localStorage.getItem(keyOf(action)); // another tab may have submitted it
    return lasting ? JSON.parse(sessionStorage.getItem(keyOf(action)) ?? lasting).inputs : undefined;
  });
}

/** @param {string} action */
export function dropDraft(action) {
  attempt(() => [sessionStorage, localStorage].forEach((storage) => storage.removeItem(keyOf(action))));
}

// The server names the action whose plan it has taken, so a draft ends only once its request is safe.
const sent = document.cookie.match(/(?:^|; )watchbill_sent=([^;]+)/)?.[1];
if (sent && person) {
  dropDraft(decodeURIComponent(sent));
  document.cookie = `watchbill_sent=; path=${root}; max-age=0`;
}
