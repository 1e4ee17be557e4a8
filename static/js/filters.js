// Applies a list's filters as they are typed, without leaving the page.
import { follow } from "./live.js";
import { isEdited, morph } from "./morph.js";
import { latest, on, root } from "./page.js";
import { showTimes } from "./times.js";

const load = latest((page, answer) => {
  const [main, fresh] = [document.querySelector("main"), page.querySelector("main")];
  if (!main || !fresh || !answer.ok || answer.redirected) return location.assign(answer.url);
  showTimes(fresh);
  morph(main, fresh, { keepsValue: isEdited });
  const { pathname, search } = new URL(answer.url);
  history.replaceState(null, "", pathname + search + location.hash);
  follow(`/${pathname.slice(root.length)}${search}`);
});

on("input", "form[data-filters]", (form) => {
  const inputs = [...new FormData(/** @type {HTMLFormElement} */ (form))].map(([name, value]) => [name, String(value)]);
  const query = String(new URLSearchParams(inputs.filter(([, value]) => value !== "")));
  load(location.pathname + (query && `?${query}`));
});
