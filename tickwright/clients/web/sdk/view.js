// A snapshot as ordinary objects, for a game's code.

import { readText } from "./cells.js";
import { ID, VALUES } from "./delta.js";

/** @import { ViewSnapshot } from "./delta.js" */
/** @import { Schema } from "./descriptors.js" */

/**
 * `id`, and each column by name: a string for text, and otherwise a number. One that this viewer is
 * not sent reads 0, or "". Only the types from `tickwright generate` know which columns are text.
 * @typedef {Record<string, number>} Row
 */
/**
 * @typedef {object} View
 * @property {number} tick
 * @property {number} [predictedTick] Only from `interpolated()`, while predicting: the later tick that own and shared rows are gliding to.
 * @property {Record<string, Row[]>} tables Each table's rows by the table's name, in order of id.
 * @property {(row: Row) => void} [markJump] Only while a predictor runs: says that a row jumped in this tick.
 */

/** A new view of a snapshot, with each column scaled back from the wire. @param {Schema} schema @param {ViewSnapshot} snapshot @returns {View} */
export function viewOf(schema, snapshot) {
  const tables = schema.tables.map(({ name, columns }, place) => {
    const scales = columns.map((column) => 2 ** column.drop_bits);
    const rows = snapshot.tables[place].map((cells) => {
      /** @type {Record<string, number | string>} */
      const row = { id: cells[ID] };
      columns.forEach(({ name, text_bytes: size, text_part: part }, at) => {
        if (size) row[name] = readText(cells, VALUES + 2 * at, 2, size);
        else if (!part) row[name] = cells[VALUES + 2 * at] * scales[at];
      });
      return row;
    });
    return [name, rows];
  });
  return { tick: snapshot.tick, tables: Object.fromEntries(tables) };
}
