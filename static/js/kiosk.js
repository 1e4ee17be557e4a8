// Runs a wall screen. It asks for the whole board every two seconds, so that there is no
// connection to die in silence and nothing to catch up on after a gap.
const POLL = 2000;
const TIMEOUT = 5000;
const STALE = 7000;
const ROTATE = 12_000;
const SHORT_SIDE = 480; // the board is laid out for this many pixels, and zoomed to the screen
const STORED_KEY = "watchbill-screen";

const { body } = document;
const wall = /** @type {HTMLElement} */ (document.getElementById("wall"));
const stale = /** @type {HTMLElement} */ (document.getElementById("wall-stale"));
const clock = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit" });
let key = location.hash.slice(1) || ("signedIn" in body.dataset ? "" : ownKey());
let shown = "";
let lastAnswerAt = Date.now();

/** The key that this browser pairs with. Where storage is blocked, as in a frame, the address keeps it. @param {string} [dead] */
function ownKey(dead) {
  // From now on a reload shows this screen, whoever signs in.
  history.replaceState(null, "", "?screen");
  const fresh = [...crypto.getRandomValues(new Uint8Array(20))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  try {
    const stored = localStorage.getItem(STORED_KEY);
    const own = stored && stored !== dead ? stored : fresh;
    localStorage.setItem(STORED_KEY, own);
    return own;
  } catch {
    history.replaceState(null, "", `#${fresh}`);
    return fresh;
  }
}

/** @param {string} html */
export function show(html) {
  lastAnswerAt = Date.now();
  if (html !== shown) wall.innerHTML = shown = html;
  tick();
}

async function poll() {
  try {
    const answer = await fetch(body.dataset.board ?? "", {
      headers: key ? { "Watchbill-Screen": encodeURIComponent(key) } : {},
      signal: AbortSignal.timeout(TIMEOUT),
    });
    // A proxy's sign-in or error page has no version, and is never taken for a board.
    const version = answer.headers.get("Watchbill-Version");
    if (version && version !== body.dataset.version) location.reload();
    else if (version && answer.ok) show(await answer.text());
    else if (version && (answer.status === 401 || answer.status === 410)) {
      wall.replaceChildren((shown = ""));
      key = ownKey(key);
    }
  } catch {
    // The age of the board tells of it.
  }
  setTimeout(poll, POLL);
}

/** @param {string} id @param {string} text */
function write(id, text) {
  const element = document.getElementById(id);
  if (element && element.textContent !== text) element.textContent = text;
}

function tick() {
  const now = Date.now();
  const seconds = Math.round(Math.abs(now - lastAnswerAt) / 1000);
  stale.hidden = seconds * 1000 < STALE;
  write("wall-age", `This is ${seconds < 120 ? `${seconds} seconds` : `${Math.floor(seconds / 60)} minutes`} old.`);
  write("wall-clock", clock.format(now));
  // The clock picks the view, so screens side by side turn together.
  const views = [...wall.querySelectorAll("[data-view]")];
  const turns = views.filter((view) => !view.hasAttribute("data-empty"));
  const current = turns[Math.floor(now / ROTATE) % turns.length] ?? views[0];
  for (const view of views) view.toggleAttribute("hidden", view !== current);
}

function fit() {
  body.style.zoom = String(Math.min(innerWidth, innerHeight, Math.max(innerWidth, innerHeight) * 0.6) / SHORT_SIDE);
}

addEventListener("resize", fit);
addEventListener("hashchange", () => location.reload());
// The server is not sent the key in a link, so it has drawn the fleet of whoever is signed in.
if (key && "signedIn" in body.dataset) wall.replaceChildren();
body.dataset.scripted = "";
fit();
tick();
setInterval(tick, 500);
void poll();
