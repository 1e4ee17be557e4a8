// Makes an element look like a fresh copy of itself while keeping the nodes that are there,
// and with them focus, selection, scroll position and open details.

/**
 * @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control
 * @typedef {object} Rules
 * @property {(control: Control, fresh: Control) => boolean} keepsValue whether what the person entered wins
 * @property {(list: Element, fresh: Element) => boolean} [takesOver] handles an element's children itself
 */

/** @param {unknown} node @returns {node is Control} */
export const isControl = (node) =>
  node instanceof HTMLInputElement || node instanceof HTMLSelectElement || node instanceof HTMLTextAreaElement;

/** @param {Control} control */
export function isEdited(control) {
  if (control instanceof HTMLSelectElement) {
    return control.selectedIndex !== Math.max(0, [...control.options].findIndex((option) => option.defaultSelected));
  }
  return control.value !== control.defaultValue || ("checked" in control && control.checked !== control.defaultChecked);
}

/** @param {Element} element @param {Element} fresh @param {Rules} rules */
export function morph(element, fresh, rules) {
  const source = isControl(element) && isControl(fresh) && (rules.keepsValue(element, fresh) ? element : fresh);
  const value = source && source.value;
  const checked = source instanceof HTMLInputElement && source.checked;

  copyAttributes(element, fresh);
  if (!rules.takesOver?.(element, fresh)) morphChildren(element, fresh, rules);

  if (!isControl(element) || value === false) return;
  if (element instanceof HTMLInputElement) {
    element.checked = checked;
    if (["checkbox", "radio", "file", "hidden"].includes(element.type)) return;
  }
  if (element.value !== value) element.value = value;
}

/** @param {Element} element @param {Element} fresh */
function copyAttributes(element, fresh) {
  for (const name of element.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (name !== "open" && element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
}

/** A form's id property can be shadowed by a control of that name. @param {Node} node */
const idOf = (node) => (node instanceof Element && node.getAttribute("id")) || "";

/** @param {Element} parent @param {Element} fresh @param {Rules} rules */
function morphChildren(parent, fresh, rules) {
  const keyOf = (/** @type {Node} */ node) => `${node.nodeName}#${idOf(node)}`;
  const spare = Map.groupBy([...parent.childNodes], keyOf);
  const pairs = [...fresh.childNodes].map((wanted) => ({ wanted, kept: spare.get(keyOf(wanted))?.shift() }));
  // Removing first means that the rest seldom have to move, which would take their focus.
  for (const nodes of spare.values()) for (const node of nodes) node.remove();

  let place = parent.firstChild;
  for (const { wanted, kept } of pairs) {
    const node = kept ?? wanted;
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
    if (kept instanceof Element && wanted instanceof Element) morph(kept, wanted, rules);
    else if (kept && kept.nodeValue !== wanted.nodeValue) kept.nodeValue = wanted.nodeValue;
  }
}

/**
 * Runs a change of the page, and leaves the focus, and what is under the pointer, where they were.
 * @param {() => void} change
 */
export function keepingFocusAndScroll(change) {
  const focused = document.activeElement;
  const anchor = [...document.querySelectorAll("main :is(button, a, input, select, summary):hover, main :focus")].at(0);
  const top = anchor?.getBoundingClientRect().top ?? 0;
  change();
  if (focused instanceof HTMLElement && focused.isConnected && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
  if (anchor?.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - top);
}
