// Elements for the HUD.

import { dom } from "tickwright";
import { fileUrl } from "./codex.js";

export const { el } = dom;

/**
 * Give an element a name for screen readers, and return it.
 * @template {HTMLElement} E @param {string} ariaLabel @param {E} element
 */
export const named = (ariaLabel, element) => Object.assign(element, { ariaLabel });

/** A button that gives up the focus, so that Space stays a game key. @param {string} className @param {() => unknown} action @param {(Node | string)[]} children */
export function button(className, action, ...children) {
  const element = dom.button(className, action, ...children);
  element.addEventListener("click", (click) => click.detail && element.blur());
  return element;
}

/**
 * An image of a file in this folder, or an empty element if there is no file.
 * @param {string | undefined} file
 */
export const icon = (file) =>
  file ? Object.assign(new Image(), { src: fileUrl(file), alt: "", draggable: false }) : el("i");

/** A skill's or an item's name, description and figures. @param {any} thing @param {string} facts */
export const describe = (thing, facts) => [
  el("b", "", thing.title ?? thing.name),
  el("span", "", thing.description ?? ""),
  el("small", "", facts),
];

/**
 * Set an element's text, without touching the element if the text is the same.
 * @param {HTMLElement} element @param {string | number} text
 */
export function write(element, text) {
  if (element.textContent !== `${text}`) element.textContent = `${text}`;
}

/** Fill an element again only when `key` changes, so that a click in progress survives. @param {HTMLElement} element @param {unknown} key @param {() => (Node | string)[]} make */
export function redraw(element, key, make) {
  const text = JSON.stringify(key);
  if (element.dataset.key === text) return;
  element.dataset.key = text;
  element.replaceChildren(...make());
}

/**
 * Set an element's CSS variable `--share`, from 0 to 1.
 * @param {HTMLElement} element @param {number} share
 */
export const setShare = (element, share) =>
  element.style.setProperty("--share", Math.min(Math.max(share || 0, 0), 1).toFixed(3));
