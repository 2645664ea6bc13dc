// Where rows are in the world, worked out from a match's schema.

import { fixed } from "tickwright";

/** @import { View } from "tickwright" */
/** @import { Schema, TableSchema } from "../sdk/descriptors.js" */

/** What to divide a column by to get world units. @param {TableSchema} table @param {string} column */
export const scaleOf = (table, column) =>
  table.columns.find((each) => each.name === column)?.fixed ? fixed.ONE : 1;

/** Every row that has a position, in world units. @param {Schema} schema @param {View} view */
export function placedRows(schema, view) {
  return schema.tables.flatMap((table) => {
    if (!table.position.length) return [];
    const [[across, xScale], [down, yScale]] = table.position.map(
      (name) => /** @type {const} */ ([name, scaleOf(table, name)]),
    );
    return view.tables[table.name].map((row) => ({
      table,
      row,
      x: row[across] / xScale,
      y: row[down] / yScale,
    }));
  });
}
