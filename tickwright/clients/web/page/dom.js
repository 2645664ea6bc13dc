// The page's own widgets.

import { guardClicks, isRepeat } from "../sdk/clicks.js";
import { button as guardedButton, el, fill, refresh } from "../sdk/dom.js";

export { el, fill, refresh };

guardClicks();

/** @typedef {import("../sdk/dom.js").Child} Child */

const TOAST_MS = 5000;
const COLOURS = [
  "#4cc9f0",
  "#ff7a90",
  "#b8f15c",
  "#c59bff",
  "#ffab5e",
  "#5ff0d0",
  "#f5e663",
  "#8fa8ff",
];

/** A seat's colour. @param {number} seat */
export const colourOf = (seat) => COLOURS[seat % COLOURS.length] ?? "#8b98b8";

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** Make this the screen that is shown. @param {HTMLElement} screen */
export function show(screen) {
  if (screen.isConnected) return;
  closeDialogs();
  fill(byId("screen"), screen);
  scrollTo(0, 0);
}

/** Close every dialog, since a question belongs to the screen that asked it. */
export function closeDialogs() {
  for (const box of document.querySelectorAll("dialog")) box.close();
}

/** Show a line above the screen until it is replaced. @param {string} text Empty to hide it. */
export function banner(text) {
  fill(byId("banner"), text).hidden = !text;
}

let toastTimer = 0;

/** Show an error or a message for a few seconds. @param {unknown} problem */
export function toast(problem) {
  fill(byId("toast"), sentence(problem)).hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), TOAST_MS);
}

/** An error's message, or any text, with a capital first letter. @param {unknown} problem */
export function sentence(problem) {
  const text = problem instanceof Error ? problem.message : String(problem);
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** A name such as "score_limit" in words, as "Score limit". @param {string} name */
export const titled = (name) =>
  sentence(
    name
      .replace(/^MODE_/, "")
      .replaceAll("_", " ")
      .toLowerCase(),
  );

/** Run something that the server may refuse. @param {() => unknown} action */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    toast(error);
  }
}

/** Run a user's action as `attempt` does, after hiding the last error. @param {() => unknown} action */
export function act(action) {
  byId("toast").hidden = true;
  return attempt(action);
}

/**
 * A button that runs an action when it is pressed.
 * @param {string} label @param {() => unknown} action
 */
export const button = (label, action, className = "") =>
  guardedButton(className, () => act(action), label);

/**
 * A form that ignores a double click, and a second submission until the first is done.
 * @param {string} className @param {(submitter: HTMLElement | null) => unknown} action @param {Child[]} children */
export function form(className, action, ...children) {
  let busy = false;
  /** @param {SubmitEvent} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    await act(() => action(event.submitter));
    busy = false;
  };
  /** @param {MouseEvent} click */
  const onclick = (click) => {
    if (click.target instanceof HTMLButtonElement && isRepeat(click)) click.preventDefault();
  };
  return el("form", { className, onsubmit, onclick }, ...children);
}

/** A control with its label. @param {string} label @param {HTMLElement} control */
export const field = (label, control) => el("label", "field", el("span", "", label), control);

/**
 * A drop-down list of [value, label] choices.
 * @param {string} ariaLabel @param {[value: string, label: string][]} choices @param {string} [chosen]
 */
export function select(ariaLabel, choices, chosen) {
  const options = choices.map(([value, label]) =>
    el("option", { value, defaultSelected: value === chosen }, label),
  );
  return el("select", { ariaLabel }, ...options);
}

/** A player's name in their seat's colour. @param {number} seat @param {string} name */
export function nameTag(seat, name) {
  const tag = el("bdi", "name", name);
  tag.style.setProperty("--seat", colourOf(seat));
  return tag;
}

/** The page's header: the logo, and then `extras`. @param {Child[]} extras */
export const masthead = (...extras) =>
  el(
    "header",
    "masthead",
    el("span", "brand", el("img", { src: "page/icon.svg", alt: "" }), "Tickwright"),
    ...extras,
  );

/** A screen with one card in its middle. @param {Child[]} children */
export const notice = (...children) =>
  el("main", "centred", masthead(), el("section", "card", ...children));

/** Have the browser save a file. @param {Blob} contents @param {string} name */
export function save(contents, name) {
  const href = URL.createObjectURL(contents);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The WebSocket of whatever served this page. */
export const ownSocket = () => new URL(".", location.href).href.replace(/^http/, "ws");
