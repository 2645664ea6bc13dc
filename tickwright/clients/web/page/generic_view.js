// For a game with no view of its own: a map of its positioned rows, with the inspector open. A row's
// first text is its caption, and events that have text go to the feed. Each command has a form.

import { commandForms } from "./command_forms.js";
import { titled } from "./dom.js";
import { placedRows } from "./geometry.js";

/** @import { GameView, Host, InputChanges, Row, Scene } from "tickwright" */
/** @import { TableSchema } from "../sdk/descriptors.js" */

const TABLE_COLOURS = ["#8fa8ff", "#ffd166", "#5fe3a1", "#c59bff"];
const MAX_ACTIONS = 3;
const MARGIN = 0.06;
const MAX_CAPTION_PIXELS = 240;

/** A row's texts that are not empty. @param {TableSchema} table @param {Row} row */
const textsOf = (table, row) =>
  table.columns.flatMap(({ name, text_bytes }) => (text_bytes && row[name] ? `${row[name]}` : []));

/** @param {Host} host @returns {Scene} */
function create({ match, hud, colourOf, nameOf, announce }) {
  const { schema } = match;
  if (schema.commands.length && match.seat >= 0) hud.append(commandForms(match));
  const axes = schema.input.filter((field) => !field.once && field.low < 0).slice(0, 2);
  const buttons = schema.input
    .filter(({ low, high }) => low === 0 && high === 1)
    .slice(0, MAX_ACTIONS);
  // It only grows, so the picture does not swim as things move.
  const seen = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };

  return {
    actions: schema.input.length ? buttons.map((field) => titled(field.name)) : undefined,
    inspecting: true,

    camera(view) {
      for (const { x, y } of placedRows(schema, view)) {
        seen.left = Math.min(seen.left, x);
        seen.right = Math.max(seen.right, x);
        seen.top = Math.min(seen.top, y);
        seen.bottom = Math.max(seen.bottom, y);
      }
      const { left, top, right, bottom } =
        seen.left > seen.right ? { left: 0, top: 0, right: 0, bottom: 0 } : seen;
      const margin = Math.max(right - left, bottom - top, 100) * MARGIN;
      return {
        left: left - margin,
        top: top - margin,
        right: right + margin,
        bottom: bottom + margin,
      };
    },

    input(_view, _seat, pad) {
      /** @type {InputChanges} */
      const changes = {};
      axes.forEach(
        ({ name, low, high }, axis) =>
          (changes[name] = [Number(low), 0, Number(high)][1 + (axis ? pad.y : pad.x)]),
      );
      buttons.forEach(
        ({ name, once }, place) => (changes[name] = (once ? pad.pressed : pad.held)[place]),
      );
      return changes;
    },

    onEvent(name, fields) {
      const event = schema.events.find((each) => each.name === name);
      const words = event ? textsOf(event, fields) : [];
      if (!event || !words.length) return;
      announce(event.owner ? fields[event.owner] : titled(name), `: ${words.join(" · ")}`);
    },

    draw(paint, view, pixel) {
      paint.fillStyle = "#131b2e";
      const edge = 16 * pixel;
      paint.fillRect(
        seen.left - edge,
        seen.top - edge,
        seen.right - seen.left + 2 * edge,
        seen.bottom - seen.top + 2 * edge,
      );
      paint.font = `600 ${12 * pixel}px system-ui, sans-serif`;
      paint.textAlign = "center";
      /** @type {Set<number>} */
      const named = new Set();
      for (const { table, row, x, y } of placedRows(schema, view)) {
        const seat = table.owner ? row[table.owner] : -1;
        const first = seat >= 0 && !named.has(seat);
        paint.fillStyle =
          seat >= 0
            ? colourOf(seat)
            : TABLE_COLOURS[schema.tables.indexOf(table) % TABLE_COLOURS.length];
        paint.beginPath();
        paint.arc(x, y, (first ? 8 : 3) * pixel, 0, 2 * Math.PI);
        paint.fill();
        if (first) paint.fillText(nameOf(seat), x, y - 14 * pixel);
        const [caption] = textsOf(table, row);
        if (caption) paint.fillText(caption, x, y + 20 * pixel, MAX_CAPTION_PIXELS * pixel);
        named.add(seat);
      }
    },
  };
}

/** @type {GameView} */
export default { create };
