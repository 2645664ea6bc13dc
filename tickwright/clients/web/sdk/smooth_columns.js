// The columns of a table that are drawn between their values, and the arithmetic for angles.

/** @import { ColumnSchema, TableSchema } from "./descriptors.js" */

/** Whether a column is a position, `smooth` or an angle. @param {TableSchema} table @param {ColumnSchema} column */
export function isSmooth(table, column) {
  return column.smooth || turnOf(column) > 0 || table.position.includes(column.name);
}

/** The value of a whole turn in an angle's column, and 0 in any other. @param {ColumnSchema} column */
export const turnOf = (column) => Number(column.turn ?? 0);

/** A value, brought within one turn if it is an angle. @param {number} value @param {number} turn */
export function wrapped(value, turn) {
  return turn ? ((value % turn) + turn) % turn : value;
}

/** `end` less `start`, which for an angle is the short way round. @param {number} start @param {number} end @param {number} turn */
export function change(start, end, turn) {
  const half = Math.floor(turn / 2);
  return wrapped(end - start + half, turn) - half;
}
