// For a game with no view of its own: a form for each of its commands, with the last reply.

import { namedColumns } from "../sdk/cells.js";
import { el } from "../sdk/dom.js";
import { ONE } from "../sdk/fixed.js";
import { titled } from "./dom.js";

/** @import { Match } from "tickwright" */
/** @import { ColumnSchema, TableSchema } from "../sdk/descriptors.js" */

/** A panel with a form for each of the match's typed commands. @param {Match} match */
export function commandForms(match) {
  const reply = el("output", { ariaLabel: "Reply" });
  const forms = match.schema.commands.map((schema) => commandForm(match, schema, reply));
  const panel = el("section", { className: "commands", ariaLabel: "Commands" }, ...forms, reply);
  // What is typed here is not for the pad.
  panel.onkeydown = (event) => event.stopPropagation();
  return panel;
}

/** @param {Match} match @param {TableSchema} schema @param {HTMLOutputElement} reply */
function commandForm(match, schema, reply) {
  const fields = namedColumns(schema).map((column) => ({ column, control: controlFor(column) }));
  const labels = fields.map(({ column, control }) => el("label", "", column.name, control));
  const form = el("form", "", el("button", "", titled(schema.name)), ...labels);
  form.onsubmit = async (event) => {
    event.preventDefault();
    const values = fields.map(({ column, control }) => [column.name, valueOf(column, control)]);
    reply.textContent = "Waiting for a tick…";
    try {
      const tick = await match.command(schema.name, Object.fromEntries(values));
      reply.textContent = `${schema.name} was accepted on tick ${tick}`;
    } catch (error) {
      reply.textContent = /** @type {Error} */ (error).message;
    }
  };
  return form;
}

/** @param {ColumnSchema} column @returns {HTMLInputElement | HTMLSelectElement} */
function controlFor(column) {
  if (column.enumeration) {
    const options = column.enumeration.members.map(({ name, value }) =>
      el("option", { selected: value === column.default }, name),
    );
    return el("select", "", ...options);
  }
  if (column.text_bytes) return el("input", { type: "text" });
  if (column.boolean) return el("input", { type: "checkbox", checked: Boolean(column.default) });
  const placeholder = String(Number(column.default) / (column.fixed ? ONE : 1));
  return el("input", { type: "number", step: "any", placeholder });
}

/**
 * A field that is left empty takes its default.
 * @param {ColumnSchema} column @param {HTMLInputElement | HTMLSelectElement} control
 */
function valueOf(column, control) {
  if (column.boolean && "checked" in control) return control.checked;
  if (control.value === "") return undefined;
  if (column.enumeration || column.text_bytes) return control.value;
  return column.fixed ? Math.round(Number(control.value) * ONE) : Number(control.value);
}
