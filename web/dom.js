// Building elements. Text only ever becomes a text node, so data cannot become markup.

/** @typedef {Dict<string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** @param {Child} child @returns {(Node | string)[]} */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (child === false || child === null || child === undefined) return [];
  return [child instanceof Node ? child : String(child)];
}

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element @param {Attributes} attributes @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else if (typeof value === "boolean" && !name.startsWith("aria-"))
      element.toggleAttribute(name, value);
    else if (value !== null && value !== undefined) element.setAttribute(name, String(value));
  }
  element.append(...flatten(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} [attributes] @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} [attributes] @param {...Child} children */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replaces the children. The focus moves to the new element with the same `data-focus`.
 * @param {Element} parent @param {...Child} children
 */
export function fill(parent, ...children) {
  const focused = focusWithin(parent);
  parent.replaceChildren(...flatten(children));
  if (focused) refocus(parent, focused);
}

/** The `data-focus` of the element in `parent` that has the focus. @param {Element} parent */
export const focusWithin = (parent) =>
  (parent.contains(document.activeElement) && document.activeElement?.getAttribute("data-focus")) ||
  null;

/** @param {Element} parent @param {string} name a `data-focus` */
export const refocus = (parent, name) => focus(parent, `[data-focus="${CSS.escape(name)}"]`);

/** @param {Element} parent @param {string} selector */
export function focus(parent, selector) {
  const element = parent.querySelector(selector);
  if (element instanceof HTMLElement || element instanceof SVGElement) element.focus();
}
