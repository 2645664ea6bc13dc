// Builds elements. Strings only ever become text nodes, so what players type stays text.

import { isRepeat } from "./clicks.js";

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * Make an element with these properties and children. A child that is false or null is left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties Or class names.
 * @param {Child[]} children
 */
export function el(tag, properties = "", ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  return fill(element, ...children);
}

/** Replace an element's children, and return the element. @template {Element} E @param {E} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => child || []));
  return element;
}

/**
 * Like `fill`, but leaves alone each child that has not changed, so that a press on it survives.
 * @param {Element} element @param {Child[]} children
 */
export function refresh(element, ...children) {
  const wanted = [...fill(/** @type {Element} */ (element.cloneNode()), ...children).childNodes];
  const shown = [...element.childNodes];
  wanted.forEach((child, place) => {
    if (!shown[place]) element.append(child);
    else if (!shown[place].isEqualNode(child)) shown[place].replaceWith(child);
  });
  for (const extra of shown.slice(wanted.length)) extra.remove();
}

/**
 * A button that acts once for a double click, and not again until its action has finished.
 * @param {string | Partial<HTMLButtonElement>} properties Or class names.
 * @param {(click: MouseEvent) => unknown} action @param {Child[]} children
 */
export function button(properties, action, ...children) {
  const element = el("button", properties, ...children);
  let busy = false;
  element.type = "button";
  element.onclick = async (click) => {
    if (busy || isRepeat(click)) return;
    busy = true;
    try {
      await action(click);
    } finally {
      busy = false;
    }
  };
  return element;
}
