// A picture as ordinary objects, for a game's code.

import { ID, VALUES } from "./delta.js";

/** @import { Picture } from "./delta.js" */
/** @import { Schema, TableSchema } from "./descriptors.js" */

/** `id`, and each column by name. One that this viewer is not sent reads 0. @typedef {Record<string, number>} Row */
/** Each table's rows by the table's name, in order of id. @typedef {{tick: number, tables: Record<string, Row[]>}} View */

/** @param {Schema} schema @param {Picture} picture @returns {View} */
export function viewOf(schema, picture) {
  const tables = schema.tables.map(({ name, columns }, place) => {
    const scales = columns.map((column) => 2 ** column.drop_bits);
    const rows = picture.tables[place].map((cells) => {
      /** @type {Row} */
      const row = { id: cells[ID] };
      columns.forEach((column, at) => (row[column.name] = cells[VALUES + 2 * at] * scales[at]));
      return row;
    });
    return [name, rows];
  });
  return { tick: picture.tick, tables: Object.fromEntries(tables) };
}

/** Whether a column glides between ticks. @param {TableSchema} table @param {number} place */
export function isSmooth(table, place) {
  const column = table.columns[place];
  return column.smooth || table.position.includes(column.name);
}
