// Builds elements. Strings only ever become text nodes, so what players type stays text.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties Or class names.
 * @param {Child[]} children
 */
export function el(tag, properties = "", ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  return fill(element, ...children);
}

/** @template {Element} E @param {E} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => child || []));
  return element;
}

/** Like `fill`, but leaves alone content that has not changed. @param {Element} element @param {Child[]} children */
export function refresh(element, ...children) {
  const wanted = fill(/** @type {Element} */ (element.cloneNode()), ...children);
  if (!wanted.isEqualNode(element)) element.replaceChildren(...wanted.childNodes);
}
