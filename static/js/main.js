// Starts what every page shares. Pages work without any of it.
import "./drafts.js";
import "./filters.js";
import "./keys.js";
import "./live.js";
import "./submit.js";
import { on } from "./page.js";

on("click", "[data-copy]", async (button) => {
  const source = button.closest("[data-copy-source]")?.querySelector("code");
  if (!source) return;
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
    button.dataset.copied = "Copied";
  } catch {
    getSelection()?.selectAllChildren(source); // there is no clipboard without TLS
    button.dataset.copied = "Selected";
  }
  setTimeout(() => delete button.dataset.copied, 1500);
});

/** @returns {HTMLDetailsElement[]} */
const openMenus = () => [...document.querySelectorAll("details")].filter((details) => details.matches(".menu[open]"));

for (const type of ["click", "focusin"]) {
  document.addEventListener(type, (event) => {
    for (const menu of openMenus()) menu.open = event.composedPath().includes(menu);
  });
}

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  for (const menu of openMenus()) {
    menu.open = false;
    menu.querySelector("summary")?.focus();
  }
});
