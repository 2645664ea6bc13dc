// A panel that shows any table's rows, and one row's columns as they change.

import { byId } from "tickwright";
import { memberName, namedColumns } from "../sdk/cells.js";
import { el, refresh, select } from "./dom.js";
import { placedRows, scaleOf } from "./geometry.js";
import { PRESENCES } from "./scores.js";

/** @import { Match, Row, View } from "tickwright" */
/** @import { ColumnSchema, TableSchema } from "../sdk/descriptors.js" */

const MAX_LISTED_ROWS = 200;
/** A replay's are enough to tell any two fixed-point values apart. */
const DECIMALS = { live: 2, replay: 5 };
/** By the toolkit's custom, these columns hold the id of a definition in the content. */
const DEFINITION_COLUMNS = ["kind", "item", "skill", "behaviour"];

/** The definitions of all sections, by id. @param {Record<string, any>} content */
function definitionsOf(content) {
  const sections = Object.values(content ?? {}).filter(
    (section) => section && Object.values(section).every((/** @type {any} */ each) => each?.id),
  );
  return new Map(sections.flatMap((section) => [...byId(section)]));
}

/** The panel, and the table and row that are chosen in it. */
export class Inspector {
  #schema;
  #definitions;
  #decimals;
  #table;
  #rows = el("select", { ariaLabel: "Row" });
  #columns = el("dl");
  /** @type {number | null} */
  #id = null;

  /** @param {Match} match */
  constructor({ schema, content, replayTicks }) {
    this.#schema = schema;
    this.#definitions = definitionsOf(content);
    this.#decimals = replayTicks ? DECIMALS.replay : DECIMALS.live;
    const first = schema.tables.find((table) => table.position.length) ?? schema.tables.at(-1);
    this.#table = select(
      "Table",
      schema.tables.map(({ name }) => [name, name]),
      first?.name,
    );
    this.#table.onchange = () => (this.#id = null);
    this.#rows.onchange = () => (this.#id = Number(this.#rows.value));
    const properties = { className: "inspector", ariaLabel: "Inspector", hidden: true };
    this.element = el(
      "aside",
      properties,
      el("div", "pairs", this.#table, this.#rows),
      this.#columns,
    );
  }

  /** Choose the row nearest a point. @param {View} view @param {{x: number, y: number}} point @param {number} reach */
  pick(view, point, reach) {
    for (const { table, row, x, y } of placedRows(this.#schema, view)) {
      const distance = Math.hypot(x - point.x, y - point.y);
      if (distance > reach) continue;
      reach = distance;
      this.#table.value = table.name;
      this.#id = row.id;
      this.element.hidden = false;
    }
  }

  /** Where the chosen row is, if it is anywhere. @param {View} view */
  locate(view) {
    if (this.element.hidden) return undefined;
    const tables = [this.#schema.tables[this.#table.selectedIndex]];
    return placedRows({ ...this.#schema, tables }, view).find(({ row }) => row.id === this.#id);
  }

  /** Show the chosen table and row as they are in a view. @param {View} view */
  update(view) {
    if (this.element.hidden) return;
    const table = this.#schema.tables[this.#table.selectedIndex];
    const rows = view.tables[table.name];
    this.#id ??= rows[0]?.id ?? null;
    const ids = new Set([...rows.slice(0, MAX_LISTED_ROWS).map(({ id }) => id), this.#id ?? 0]);
    refresh(this.#rows, ...[...ids].map((id) => el("option", { value: `${id}` }, `id ${id}`)));
    if (this.#rows.value !== `${this.#id}`) this.#rows.value = `${this.#id}`;
    const row = rows.find(({ id }) => id === this.#id);
    const pair = (/** @type {string} */ name, /** @type {string} */ value) => [
      el("dt", "", name),
      el("dd", "", value),
    ];
    const values = row
      ? namedColumns(table).flatMap((column) => pair(column.name, this.#textOf(table, column, row)))
      : pair("not there at this tick", "");
    refresh(this.#columns, ...pair("rows in table", `${rows.length}`), ...values);
  }

  /** @param {TableSchema} table @param {ColumnSchema} column @param {Row} row */
  #textOf(table, column, row) {
    const { name, drop_bits } = column;
    if (column.text_bytes) return `“${row[name]}”`;
    if (column.boolean) return `${row[name] !== 0}`;
    if (column.enumeration) return memberName(column, row[name]) ?? `${row[name]}`;
    const value = Number((row[name] / scaleOf(table, name)).toFixed(this.#decimals));
    if (table.name === "seat" && name === "presence") return PRESENCES[value];
    const definition = DEFINITION_COLUMNS.includes(name) && this.#definitions.get(value);
    if (definition) return definition.name;
    return drop_bits ? `≈${value}` : `${value}`;
  }
}
