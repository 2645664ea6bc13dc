// Applies the state feed's deltas. Nothing in a delta is trusted.

import { Reader } from "./bytes.js";
import { malformed } from "./errors.js";

/** @import { Schema, TableSchema } from "./descriptors.js" */

const [HAS_REMOVED, HAS_HELD, HAS_COLUMNS, HAS_ADDED] = [1, 2, 4, 8];

/** A row holds these, then for each column its value and its change at the last update. */
export const [ID, AS_OF, VALUES] = [0, 1, 2];

/**
 * What one viewer knows at one tick: each table's rows, in order of id. It is never changed.
 * @typedef {{tick: number, tables: number[][][]}} ViewSnapshot
 */

/**
 * A new snapshot, made from a baseline and a delta. Throws MALFORMED if the delta does not fit.
 * @param {Schema} schema @param {ViewSnapshot | null} baseline None for a full state.
 * @param {number} tick @param {Uint8Array} delta
 * @returns {ViewSnapshot}
 */
export function applyDelta(schema, baseline, tick, delta) {
  const from = new Reader(delta);
  const claimed = from.count();
  const tables = schema.tables.map((table, place) =>
    readTable(from, table, baseline?.tables[place] ?? [], tick, !baseline),
  );
  if (from.left || tables.reduce((sum, rows) => sum + rows.length, 0) !== claimed) {
    throw malformed(`the delta of tick ${tick} has a length that does not match its contents`);
  }
  return { tick, tables };
}

/** A count, and then that many rising positions as the gaps between them. @param {Reader} from @param {number} limit */
function readPositions(from, limit) {
  const positions = [];
  for (let left = from.count(), position = -1; left > 0; left--) {
    position += 1 + from.count();
    if (position >= limit) throw malformed("a position is past the end of its table");
    positions.push(position);
  }
  return positions;
}

/**
 * One table's rows after a delta, whose parts are: the rows removed, a bit for each row that is
 * updated, the changes column by column, and the rows added. docs/protocol.md gives the format.
 * @param {Reader} from @param {TableSchema} table @param {number[][]} old
 * @param {number} tick @param {boolean} full
 */
function readTable(from, table, old, tick, full) {
  const cells = VALUES + 2 * table.columns.length;
  const flags = from.count();
  const gone = new Set(flags & HAS_REMOVED ? readPositions(from, old.length) : []);
  const kept = old.filter((_, place) => !gone.has(place));
  const refreshed = flags & HAS_HELD ? from.take(Math.ceil(kept.length / 8)) : null;
  /** @type {number[][]} */
  const before = [];
  /** @type {number[][]} */
  const after = [];
  const rows = kept.map((row, place) => {
    if (refreshed && !((refreshed[place >> 3] >> (place & 7)) & 1)) return row;
    const fresh = row.slice();
    fresh[AS_OF] = tick;
    for (let cell = VALUES + 1; cell < cells; cell += 2) fresh[cell] = 0;
    before.push(row);
    after.push(fresh);
    return fresh;
  });

  for (let previous = -1, code; flags & HAS_COLUMNS && (code = from.count());) {
    const column = Math.floor((code - 1) / 2);
    if (column <= previous || column >= table.columns.length) {
      throw malformed("a column is out of order or past the end of its table");
    }
    previous = column;
    const value = VALUES + 2 * column;
    const linear = code % 2 === 0;
    if (linear) after.forEach((row, place) => (row[value + 1] = before[place][value + 1]));
    for (const place of readPositions(from, after.length)) {
      after[place][value + 1] += Number(from.zigzag());
    }
    for (const row of after) row[value] += row[value + 1];
  }

  if (!(flags & HAS_ADDED)) return rows;
  const ids = readPositions(from, Infinity);
  if (rows.length + ids.length > table.limit) throw malformed(`${table.name} is over its limit`);
  const added = ids.map((id) =>
    Object.assign(new Array(cells).fill(0), { [ID]: id, [AS_OF]: tick }),
  );
  // A full state also has each row's age and motion, so that the next shared delta applies.
  for (let cell = full ? AS_OF : VALUES; cell < cells; cell += full ? 1 : 2) {
    for (const row of added) {
      const value = Number(from.zigzag());
      row[cell] = cell === AS_OF ? tick - value : value;
    }
  }
  const merged = rows.concat(added).sort((a, b) => a[ID] - b[ID]);
  if (merged.some((row, place) => place && row[ID] === merged[place - 1][ID])) {
    throw malformed("an added row is already there");
  }
  return merged;
}
