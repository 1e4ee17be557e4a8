// What the scripts know about the page that they run in.

export const { root = "/", person = "", version = "" } = document.body.dataset;

/**
 * Listens for an event on whatever matches the selector, now or later.
 * @template {keyof DocumentEventMap} Type
 * @param {Type} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: DocumentEventMap[Type]) => void} handle
 */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element instanceof HTMLElement) handle(element, event);
  });
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Parses HTML that Watchbill rendered. @param {string} html */
export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/**
 * Makes a loader for search as one types: it waits for a pause, and shows only the newest answer.
 * @param {(page: DocumentFragment, answer: Response) => void} show
 * @param {() => void} [fail]
 */
export function latest(show, fail) {
  let pending = new AbortController();
  return async (/** @type {string} */ address) => {
    pending.abort();
    const { signal } = (pending = new AbortController());
    await new Promise((resolve) => setTimeout(resolve, 80));
    try {
      const answer = await fetch(address, { signal: AbortSignal.any([signal, AbortSignal.timeout(10_000)]) });
      show(parse(await answer.text()), answer);
    } catch {
      if (!signal.aborted) fail?.();
    }
  };
}
