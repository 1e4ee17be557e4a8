// Keeps a provider's panel current while its page is in view, and says so when it cannot.
// The live element #panel-source names where to fetch it, and its revision changes with the cluster.
import { apply } from "./fragments.js";
import { parse } from "./page.js";

const EVERY = 5000;
const SHORTEST_GAP = 1000;
// Longer than the server waits for a provider, so that its reason arrives first.
const TIMEOUT = 25_000;

const source = /** @type {HTMLElement} */ (document.getElementById("panel-source"));
const panel = /** @type {HTMLElement} */ (document.getElementById("panel"));

let timer = 0;
let isFetching = false;
let hasChanged = false;
let fetchedAt = Date.now();

function schedule() {
  clearTimeout(timer);
  if (isFetching || document.hidden || !source.dataset.address) return;
  timer = setTimeout(refresh, fetchedAt + (hasChanged ? SHORTEST_GAP : EVERY) - Date.now());
}

async function refresh() {
  const address = source.dataset.address ?? "";
  [isFetching, hasChanged] = [true, false];
  const { html, problem } = await fetchPanel(address);
  [isFetching, fetchedAt] = [false, Date.now()];
  if (address === source.dataset.address) {
    if (html && !isSelecting()) apply([html]);
    report(problem);
  }
  schedule();
}

/** @param {string} address @returns {Promise<{html?: string, problem?: string}>} */
async function fetchPanel(address) {
  try {
    const answer = await fetch(address, { signal: AbortSignal.timeout(TIMEOUT) });
    const html = await answer.text();
    if (answer.redirected) return { problem: "You are signed out." };
    if (answer.ok) return { html };
    return { problem: parse(html).querySelector("main > p[role=alert]")?.textContent ?? "Watchbill did not answer." };
  } catch {
    return { problem: "Watchbill did not answer." };
  }
}

/** New text would take away what is being copied from a log. */
function isSelecting() {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && panel.contains(selection.anchorNode);
}

/** @param {string | undefined} problem */
function report(problem) {
  const notice = document.getElementById("panel-stale");
  const reason = notice?.querySelector("[data-reason]");
  if (!notice || !reason) return;
  notice.hidden = !problem;
  if (reason.textContent !== problem) reason.textContent = problem ?? "";
}

new MutationObserver((changes) => {
  if (source.dataset.movedTo) return location.replace(source.dataset.movedTo);
  if (changes.some((change) => change.attributeName === "data-address")) panel.replaceChildren();
  hasChanged = true;
  schedule();
}).observe(source, { attributes: true });

document.addEventListener("visibilitychange", schedule);
schedule();
