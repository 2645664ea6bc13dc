// Between a row's named values and its integer cells. Text is UTF-8, six bytes to a cell, the first
// byte lowest, padded with zeros. Every other column is one cell, and reads as a number.

import { TickwrightError } from "./errors.js";
import { ONE } from "./fixed.js";

/** @import { ColumnSchema, Schema, TableSchema } from "./descriptors.js" */
/** @typedef {{table: string, field: string}} Label */

const BYTES_PER_CELL = 6;
const CELL_VALUES = 2 ** (8 * BYTES_PER_CELL);
const SHOWN_CHARS = 50;
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const encoder = new TextEncoder();

/** The columns that a row has by name, which leaves out the further cells of text. @param {TableSchema} table */
export const namedColumns = (table) => table.columns.filter((column) => !column.text_part);

/** The name of a value in an enum column, if it has one. @param {ColumnSchema} column @param {number} value */
export const memberName = (column, value) =>
  column.enumeration?.members.find((member) => member.value === value)?.name;

/**
 * Each enum that the schema's columns use, by its name, as its members' values by name.
 * @param {Schema} schema @returns {Record<string, Record<string, number>>}
 */
export function enumsOf(schema) {
  const tables = [...schema.tables, ...schema.events, ...schema.commands];
  const columns = [...tables.flatMap((table) => table.columns), ...schema.input];
  return Object.fromEntries(
    columns
      .flatMap((column) => column.enumeration ?? [])
      .map(({ name, members }) => [
        name,
        Object.fromEntries(members.map((m) => [m.name, m.value])),
      ]),
  );
}

/**
 * The text of a column of `size` bytes, whose cells are `stride` apart from `first` on. Bytes that
 * are not UTF-8 read as U+FFFD.
 * @param {ArrayLike<number | bigint>} cells @param {number} first @param {number} stride @param {number} size
 */
export function readText(cells, first, stride, size) {
  const bytes = [];
  for (let at = first, rest = 0; bytes.length < size; rest = Math.floor(rest / 256)) {
    if (bytes.length % BYTES_PER_CELL === 0) {
      rest = lowBytes(cells[at] ?? 0);
      at += stride;
    }
    if (rest % 256 === 0) break;
    bytes.push(rest % 256);
  }
  return bytes.length ? decoder.decode(Uint8Array.from(bytes)) : "";
}

/** @param {number | bigint} cell */
function lowBytes(cell) {
  if (typeof cell === "number" && cell >= 0 && cell < CELL_VALUES) return cell;
  return Number(BigInt.asUintN(8 * BYTES_PER_CELL, BigInt(cell)));
}

/**
 * The values of an event's cells, by name.
 * @param {TableSchema} table @param {ArrayLike<number | bigint>} cells
 * @returns {Record<string, any>}
 */
export function valuesFrom(table, cells) {
  return Object.fromEntries(
    table.columns.flatMap(({ name, text_bytes: size, text_part: part }, place) =>
      part ? [] : [[name, size ? readText(cells, place, 1, size) : Number(cells[place])]],
    ),
  );
}

/**
 * The cells of a row that is to enter a match. A field that is left out takes its default, and an
 * enum may be given by a member's name. Throws a TickwrightError that names the field: TOO_LARGE
 * for text that is too long, and otherwise INVALID_ARGUMENT.
 * @param {TableSchema} table @param {Record<string, unknown>} values
 * @returns {(number | bigint)[]}
 */
export function cellsFrom(table, values) {
  const names = namedColumns(table).map((column) => column.name);
  const unknown = Object.keys(values).find((name) => !names.includes(name));
  if (unknown !== undefined) {
    const label = { table: table.name, field: unknown.slice(0, SHOWN_CHARS) };
    throw invalid(label, `is not a field; there are ${names.join(", ")}`);
  }
  return table.columns.flatMap((column, place) => {
    if (column.text_part) return [];
    const label = { table: table.name, field: column.name };
    const value = Object.hasOwn(values, column.name) ? values[column.name] : undefined;
    if (!column.text_bytes) return [numberCell(label, column, value)];
    if (value !== undefined) return textCells(label, column.text_bytes, value);
    const own = table.columns.slice(place, place + Math.ceil(column.text_bytes / BYTES_PER_CELL));
    return own.map((each) => each.default);
  });
}

/**
 * The values of a row that was made before an upgrade, for the table as it is now. Fields are
 * matched by name, and keep their values.
 * @param {TableSchema} old @param {(number | bigint)[]} cells @param {TableSchema} table
 */
export function carriedValues(old, cells, table) {
  /** @type {Record<string, unknown>} */
  const values = {};
  for (const { name, fixed, enumeration } of namedColumns(table)) {
    const place = old.columns.findIndex((column) => column.name === name);
    if (place < 0) continue;
    const column = old.columns[place];
    const cell = cells[place];
    if (column.text_bytes) values[name] = readText(cells, place, 1, column.text_bytes);
    else if (column.enumeration && enumeration) values[name] = memberName(column, Number(cell));
    else if (column.fixed === fixed) values[name] = cell;
    else values[name] = fixed ? Number(cell) * ONE : Number(cell) / ONE;
  }
  return values;
}

/** @param {Label} label @param {ColumnSchema} column @param {unknown} value */
function numberCell(label, column, value) {
  const inRange = (/** @type {number | bigint} */ cell) =>
    column.low <= cell && cell <= column.high;
  if (value === undefined) {
    if (!inRange(column.default)) throw invalid(label, `must be given`);
    return column.default;
  }
  /** @type {unknown} */
  let cell = typeof value === "boolean" ? Number(value) : value;
  if (column.enumeration) {
    const { members } = column.enumeration;
    cell = members.find((member) => member.name === cell || member.value === cell)?.value;
    if (cell === undefined) {
      const names = members.map((member) => member.name).join(", ");
      throw invalid(label, `cannot be ${shown(value)}; it is one of ${names}`);
    }
  }
  if (!(typeof cell === "bigint" || (typeof cell === "number" && Number.isSafeInteger(cell)))) {
    throw invalid(label, `must be a whole number, not ${shown(value)}`);
  }
  if (column.boolean && !(0 <= cell && cell <= 1)) {
    throw invalid(label, `must be true or false, not ${shown(value)}`);
  }
  if (!inRange(cell)) {
    throw invalid(label, `must be from ${column.low} to ${column.high}, not ${shown(value)}`);
  }
  return cell;
}

/** @param {Label} label @param {number} size @param {unknown} text */
function textCells(label, size, text) {
  if (typeof text !== "string") throw invalid(label, `must be text, not ${shown(text)}`);
  if (/\p{Surrogate}/u.test(text)) throw invalid(label, `cannot hold a lone surrogate`);
  const bytes = encoder.encode(text);
  if (bytes.length > size) {
    const why = `holds ${size} bytes of UTF-8, not ${bytes.length}`;
    throw invalid(label, why, "TOO_LARGE");
  }
  if (bytes.includes(0)) throw invalid(label, `cannot hold a NUL character`);
  return Array.from({ length: Math.ceil(size / BYTES_PER_CELL) }, (_, part) =>
    bytes
      .subarray(part * BYTES_PER_CELL, (part + 1) * BYTES_PER_CELL)
      .reduceRight((cell, byte) => cell * 256 + byte, 0),
  );
}

/** @param {Label} label @param {string} why */
const invalid = ({ table, field }, why, code = "INVALID_ARGUMENT") =>
  Object.assign(new TickwrightError(code, `${table}.${field} ${why}`), { field });

/** @param {unknown} value */
function shown(value) {
  if (typeof value === "string") return JSON.stringify(value.slice(0, SHOWN_CHARS));
  return value !== null && typeof value === "object" ? "an object" : String(value);
}
