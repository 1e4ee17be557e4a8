// Keeps the page current over the websocket, and says so plainly when it cannot.
import { apply } from "./fragments.js";
import { isControl, isEdited } from "./morph.js";
import { make, root, version } from "./page.js";
import { duration } from "./times.js";

const SILENCE = 8000; // two heartbeats and some slack
const SIGNED_OUT = 4401;
const RIGHTS_CHANGED = 4403;

const toast = document.getElementById("socket");
let view = document.body.dataset.view ?? "";
/** @type {WebSocket | undefined} */
let socket;
let lastMessageAt = Date.now();
let opened = 0;
let failures = 0;
let retry = 0;
let lost = false;
let signedOut = false;
let problem = "";
let rightsChanged = false;
let tooMany = false;

function connect() {
  clearTimeout(retry);
  const address = new URL(`${root}ws`, location.href);
  address.protocol = address.protocol.replace("http", "ws");
  if (view) address.searchParams.set("view", view);
  opened = Date.now();
  socket = new WebSocket(address);
  socket.onmessage = (event) => receive(JSON.parse(event.data));
  socket.onclose = (event) => {
    signedOut ||= event.code === SIGNED_OUT;
    if (event.code === RIGHTS_CHANGED) rightsChanged = !reloadIfIdle();
    reconnect();
  };
}

/** Follows another address of the same page, as after a change of filter. @param {string} address */
export function follow(address) {
  view = address;
  hangUp();
  connect();
}

function hangUp() {
  clearTimeout(retry);
  if (socket) socket.onmessage = socket.onclose = null;
  socket?.close();
  socket = undefined;
}

function reconnect() {
  hangUp();
  lost = true;
  retry = setTimeout(connect, Math.min(10_000, 400 * 2 ** failures++) * (0.5 + Math.random() / 2));
  if (failures > 2) void askWhy();
  report();
}

/** A refused websocket does not say why, but a plain request for it does. */
async function askWhy() {
  const answer = await fetch(`${root}ws`).catch(() => undefined);
  signedOut = answer?.status === 401;
  tooMany = answer?.status === 429;
}

/** @param {{type: string, version?: string, view?: string, html?: string[], problem?: string}} message */
function receive(message) {
  lastMessageAt = Date.now();
  // An upgrade has emptied the server's memory, so a reload would lose a form's result, such as a new token.
  const showsResult = new URLSearchParams(location.search).has("result");
  if (message.type === "hello" && message.version !== version && !showsResult) reloadIfIdle();
  if (message.type === "heartbeat") failures = 0;
  if (message.type === "fragments") {
    keepingRevisions(() => apply(message.html ?? []));
    if (Boolean(message.view) === Boolean(view)) {
      problem = message.problem ?? "";
      lost = signedOut = tooMany = false;
      document.body.dataset.live = "";
    }
  }
  report();
}

/** @param {Element} part */
const hasEdits = (part) => [...part.querySelectorAll("input, select, textarea")].filter(isControl).some(isEdited);

/** Settings that are being edited stay with the revision that the edit began from. @param {() => void} update */
function keepingRevisions(update) {
  const edited = [...document.querySelectorAll("form[data-settings]")].filter(hasEdits);
  const inputs = edited.flatMap((form) => [...form.querySelectorAll("[name=revision]")]);
  const revisions = inputs.map((input) => input.getAttribute("value") ?? "");
  update();
  inputs.forEach((input, i) => input.setAttribute("value", revisions[i]));
}

/** Only live pages reload: another may show what cannot be had again. Reports whether it does. */
function reloadIfIdle() {
  const isIdle = view !== "" && !hasEdits(document.querySelector("main") ?? document.body);
  if (isIdle) location.reload();
  return isIdle;
}

function report() {
  if (!toast) return;
  const isStale = lost || rightsChanged || problem !== "";
  document.body.toggleAttribute("data-stale", isStale);
  let text = problem;
  if (signedOut) text = "You are signed out. ";
  else if (rightsChanged) text = "Your roles have changed, so this page may be out of date. ";
  else if (tooMany) text = "Too many pages are open to keep this one current. ";
  else if (lost) text = "Connection lost. Reconnecting… ";
  if (toast.dataset.text !== text) {
    toast.dataset.text = text;
    toast.replaceChildren(...(text ? [text] : []));
    if (signedOut) toast.append(make("a", { href: `${root}signin`, target: "_blank" }, "Sign in again"), " ");
    else if (rightsChanged) toast.append(make("a", { href: location.pathname + location.search }, "Reload"), " ");
    // The age is kept from screen readers' announcements, which would otherwise never stop.
    if (lost) toast.append(make("span", { "aria-live": "off" }));
  }
  const age = toast.querySelector("span");
  if (age) age.textContent = `This page is ${duration(Date.now() - lastMessageAt)} old.`;
}

if (toast) {
  connect();
  setInterval(() => {
    if (socket && Date.now() - Math.max(lastMessageAt, opened) > SILENCE) reconnect();
    else if (lost) report();
  }, 1000);
  for (const type of ["online", "focus", "pageshow"]) addEventListener(type, () => socket || connect());
  addEventListener("pagehide", hangUp);
}
