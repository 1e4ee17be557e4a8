// Selects repairs, and keeps the queue still: a row that a live update shortens keeps its height,
// so that the next row's Approve never slides under a finger.
import { on } from "./page.js";

const queue = /** @type {HTMLElement} */ (document.getElementById("repairs"));
const heights = new CSSStyleSheet();
document.adoptedStyleSheets.push(heights);
const measured = new Set();

function keepHeights() {
  const fresh = [...queue.children].filter((row) => row.id && !measured.has(row.id));
  const rules = fresh.map((row) => `#${CSS.escape(row.id)} { min-height: ${row.getBoundingClientRect().height}px }`);
  for (const row of fresh) measured.add(row.id);
  for (const rule of rules) heights.insertRule(rule);
}

keepHeights();
new MutationObserver(keepHeights).observe(queue, { childList: true });

let width = innerWidth;
addEventListener("resize", () => {
  if (width === innerWidth) return; // a phone's address bar changes only the height
  width = innerWidth;
  heights.replaceSync("");
  measured.clear();
  keepHeights();
});

const boxes = () => [...queue.querySelectorAll("input")].filter((input) => input.matches("li:not(.gone) [name=repair]"));

function countSelected() {
  document.getElementById("selected")?.replaceChildren(`${boxes().filter((box) => box.checked).length} selected`);
}

on("change", "[name=repair]", countSelected);
on("click", "[data-select-all]", () => {
  for (const box of boxes()) box.checked = true;
  countSelected();
});
