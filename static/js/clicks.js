// Keeps a click from landing on a button that has just moved, or turned into another, under the pointer.
// css/clicks.css does the same for one that has just appeared.
const SENDS = ".console main form[method=post]:not(#form) button:not([type=button])";
const UNREADY = 800;
/** A shift of fewer pixels cannot put one button in another's place. */
const SLACK = 8;

/** @type {WeakMap<HTMLButtonElement, {x: number, y: number, meaning: string}>} */
const lastSeen = new WeakMap();

const buttons = () => /** @type {HTMLButtonElement[]} */ ([...document.querySelectorAll(SENDS)]);

/** @param {HTMLButtonElement} button */
const makeUnready = (button) => button.animate({ pointerEvents: ["none", "none"] }, UNREADY);

/** What pressing the button would ask for. @param {HTMLButtonElement} button */
function meaningOf(button) {
  const revision = button.form?.querySelector("[name=revision]")?.getAttribute("value");
  return JSON.stringify([button.form?.getAttribute("action"), button.getAttribute("formaction"), button.value, revision]);
}

/** @param {boolean} isOwnDoing whether the person moved the page, and so knows where things are */
function look(isOwnDoing) {
  const seen = buttons().map((button) => ({ button, box: button.getBoundingClientRect() }));
  for (const { button, box: { x, y } } of seen) {
    const before = lastSeen.get(button);
    const meaning = meaningOf(button);
    lastSeen.set(button, { x, y, meaning });
    if (!before || isOwnDoing) continue;
    if (Math.hypot(x - before.x, y - before.y) >= SLACK || meaning !== before.meaning) makeUnready(button);
  }
}

const main = document.querySelector("main");
if (main) {
  look(true);
  new MutationObserver(() => look(false)).observe(main, { subtree: true, childList: true, attributes: true, characterData: true });
  // A press can come before the event of the scroll that led up to it.
  for (const type of ["scroll", "resize", "pointerdown"]) addEventListener(type, () => look(true), { capture: true, passive: true });
  // Whatever a menu covered lies open to the second half of a double click.
  document.addEventListener("toggle", ({ target }) => {
    if (target instanceof HTMLDetailsElement && target.matches(".menu:not([open])")) buttons().forEach(makeUnready);
  }, true);
  addEventListener("pageshow", (event) => event.persisted && buttons().forEach(makeUnready));
}
