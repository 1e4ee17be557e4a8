// Closes an open menu, sheet or popover on Cancel, on Escape, and when the focus leaves it.
import { on } from "./page.js";

const openMenus = () => [...document.querySelectorAll("details")].filter((details) => details.matches(".menu[open]"));

function closeMenus() {
  for (const menu of openMenus()) {
    menu.open = false;
    menu.querySelector("summary")?.focus();
  }
}

on("click", ".menu [data-close]", closeMenus);

document.addEventListener("keydown", (event) => event.key === "Escape" && closeMenus());

document.addEventListener("focusin", (event) => {
  for (const menu of openMenus()) menu.open = event.composedPath().includes(menu);
});
