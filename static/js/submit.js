// Marks each form that is sent with this load of the page, by which the server knows a repeat from a second wish.
import { make, on } from "./page.js";

const newMark = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
let mark = newMark();

export const pageLoad = () => mark;

addEventListener("pageshow", (event) => {
  if (event.persisted) mark = newMark();
});

on("submit", "form[method=post]", (form) => {
  const input = make("input", { type: "hidden", name: "page-load", value: mark });
  form.append(input);
  setTimeout(() => input.remove()); // the browser has read the form by then
});
