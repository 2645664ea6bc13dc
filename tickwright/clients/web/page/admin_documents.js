// The console's card for one owner's documents: a page of them, and an editor.

import { GLOBAL } from "tickwright";
import { api, send } from "./admin_api.js";
import { ask } from "./dialog.js";
import { attempt, button, el, field, fill } from "./dom.js";

/** @typedef {{key: string, value: unknown, version: number, updated_at_ms: number}} Document */

const HEADINGS = ["Key", "Value", "Version", "Changed", ""];
const PREVIEW_CHARS = 120;

/**
 * The card for an owner's documents. Every change names the version that was shown, so it never
 * replaces one unseen.
 * @param {string} owner
 */
export function documentsPanel(owner) {
  const path = `accounts/${encodeURIComponent(owner)}/documents`;
  const pathOf = (/** @type {string} */ key) => `${path}/${encodeURIComponent(key)}`;
  const body = el("tbody");
  const footer = el("div", "inline");
  /** The `after` of each page that led to this one, and then its own. */
  const cursors = [""];

  async function load() {
    const query = new URLSearchParams({ after: cursors[cursors.length - 1] });
    const { documents, next } = await api(`${path}?${query}`);
    fill(body, ...documents.map(line));
    fill(
      footer,
      !documents.length && el("p", "muted", "No documents."),
      cursors.length > 1 && button("Previous", () => (cursors.pop(), load())),
      next && button("Next", () => (cursors.push(next), load())),
    );
  }

  /** @param {Document} shown */
  function line(shown) {
    const json = JSON.stringify(shown.value);
    const cells = [
      shown.key,
      el("code", "", json.length > PREVIEW_CHARS ? `${json.slice(0, PREVIEW_CHARS)}…` : json),
      `${shown.version}`,
      new Date(shown.updated_at_ms).toLocaleString(),
      el(
        "div",
        "buttons",
        button("Edit", () => edit(shown)),
        button("Delete", () => confirmDeletion(shown)),
      ),
    ];
    const row = el("tr");
    cells.forEach((cell, column) => {
      fill(row.insertCell(), cell).dataset.label = HEADINGS[column];
    });
    return row;
  }

  /** @param {Document} [shown] Without one, it makes a new document. */
  async function edit(shown) {
    const key = el("input", { required: true, value: shown?.key ?? "", disabled: !!shown });
    const value = el("textarea", {
      required: true,
      rows: 14,
      spellcheck: false,
      value: shown ? JSON.stringify(shown.value, null, 2) : "",
    });
    const store = () => {
      JSON.parse(value.value);
      // The text goes as it was typed, since parsing it here would round a number that is too large.
      const body = `{"version": ${shown?.version ?? 0}, "value": ${value.value}}`;
      return send("PUT", pathOf(key.value.trim()), body);
    };
    const heading = shown ? `Edit version ${shown.version}` : "New document";
    await ask(heading, "Save", store, field("Key", key), field("JSON", value));
    await load();
  }

  /** @param {Document} shown */
  async function confirmDeletion({ key, version }) {
    await ask(`Delete ${key}?`, "Confirm", () =>
      send("DELETE", `${pathOf(key)}?version=${version}`),
    );
    await load();
  }

  attempt(load);
  const head = el("thead", "", el("tr", "", ...HEADINGS.map((each) => el("th", "", each))));
  return el(
    "section",
    { className: "card", ariaLabel: "Documents" },
    el(
      "div",
      "toolbar",
      el("h2", "", owner === GLOBAL ? "Global documents" : "Documents"),
      button("New document", () => edit()),
    ),
    el("div", "scrolls", el("table", "list", head, body)),
    footer,
  );
}
