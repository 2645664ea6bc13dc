// Modal dialogs: a question with its fields, or something to read.

import { button, el, fill, form, sentence } from "./dom.js";

/** @import { Child } from "./dom.js" */

/** Open a modal dialog, which removes itself on closing. @param {Child[]} children */
export function dialog(...children) {
  const box = el("dialog", "card", ...children);
  box.addEventListener("close", () => box.remove());
  // A game listens to the whole window, and must not take what is typed here.
  box.addEventListener("keydown", (event) => event.stopPropagation());
  document.body.append(box);
  box.showModal();
  return box;
}

/**
 * Ask before acting. If the action fails, the dialog says why and keeps what was typed.
 * @param {Child} heading @param {string} label Of the button that acts.
 * @param {() => unknown} action @param {Child[]} children
 * @returns {Promise<void>} Once it has closed, either way.
 */
export function ask(heading, label, action, ...children) {
  const problem = el("p", { className: "problem", role: "alert" });
  async function submit() {
    fill(problem);
    try {
      await action();
      box.close();
    } catch (error) {
      if (!box.open) throw error;
      fill(problem, sentence(error));
    }
  }
  const cancel = button("Cancel", () => box.close());
  const actions = el("div", "actions", cancel, el("button", "primary", label));
  const box = dialog(el("h1", "", heading), form("stack", submit, ...children, problem, actions));
  return new Promise((resolve) => box.addEventListener("close", () => resolve()));
}
