// Draws the state feed a little in the past, between two states that have both arrived.
// sync/interpolation.py is the same for Python.

import { AS_OF, ID, VALUES } from "./delta.js";
import { JumpHistory, jumpsIn } from "./jumps.js";
import { MAX_EXTRAPOLATION_TICKS, RenderClock } from "./render_clock.js";
import { change, isSmooth, turnOf, wrapped } from "./smooth_columns.js";
import { viewOf } from "./view.js";

/** @import { ViewSnapshot } from "./delta.js" */
/** @import { Schema } from "./descriptors.js" */
/** @import { StateJumps } from "./jumps.js" */

const MIN_SNAPSHOTS = 32;
// Enough for the longest delay that jitter can call for.
const KEPT_MS = 600;
const MAX_CELLS = 4_000_000;
const MAX_UPDATE_PERIOD = 3;
// How many snapshots to search for a row that is updated less often than every tick.
const SAMPLE_REACH = 32;

/** The recent snapshots and jumps, and the clock that says which tick to draw. */
export class Interpolator {
  /** How many snapshots to keep, as far as memory allows. */
  keep = MIN_SNAPSHOTS;
  /** @type {ViewSnapshot[]} */
  snapshots = [];
  #schema;
  #leastKept;
  /** For each table: the cell of each smooth column, and its whole turn in the wire's units. */
  #smooth;
  #jumps = new JumpHistory();
  #cells = 0;

  /** @param {Schema} schema @param {number} tickHz @param {number} [fixedDelayMs] */
  constructor(schema, tickHz, fixedDelayMs) {
    const updatePeriod = Math.min(schema.update_period || 1, MAX_UPDATE_PERIOD);
    this.clock = new RenderClock(tickHz, updatePeriod, fixedDelayMs);
    this.#schema = schema;
    const needed = Math.ceil(((KEPT_MS + (fixedDelayMs ?? 0)) * tickHz) / 1000);
    this.#leastKept = Math.max(needed, MIN_SNAPSHOTS);
    this.#smooth = schema.tables.map((table) =>
      table.columns.flatMap((column, place) => {
        const turn = turnOf(column) / 2 ** column.drop_bits;
        return isSmooth(table, column) ? [{ cell: VALUES + 2 * place, turn }] : [];
      }),
    );
  }

  /** Drop every snapshot and jump, because the next state does not follow from them. */
  forget() {
    this.snapshots = [];
    this.#cells = 0;
    this.#jumps = new JumpHistory();
    this.clock.restart();
  }

  /**
   * Keep the snapshot that `state` led to, and return the jumps that it is the first to report.
   * @param {ViewSnapshot} snapshot @param {StateJumps} state @param {number} now
   */
  add(snapshot, state, now) {
    if (snapshot.tick <= (this.snapshots.at(-1)?.tick ?? -1)) this.forget();
    const { snapshots } = this;
    const previousTick = snapshots.at(-1)?.tick ?? -1;
    snapshots.push(snapshot);
    this.#cells += cellsOf(snapshot);
    while (
      snapshots.length > this.#leastKept &&
      (snapshots.length > this.keep || this.#cells > MAX_CELLS)
    ) {
      this.#cells -= cellsOf(snapshots.splice(0, 1)[0]);
    }
    this.clock.noteArrival(snapshot.tick, now);
    const jumps = jumpsIn(state, previousTick);
    this.#jumps.add(jumps, previousTick);
    this.#jumps.forgetBefore(snapshots[0].tick);
    return jumps;
  }

  /** The tick to draw now, which may be fractional. @param {number} now */
  renderTick(now) {
    const { snapshots } = this;
    return this.clock.tickAt(now, snapshots[0].tick, snapshots[snapshots.length - 1].tick);
  }

  /** The whole tick nearest to what is drawn, which is never one whose jump is yet to show. @param {number} now */
  viewTick(now) {
    const drawn = this.renderTick(now);
    const nearest = Math.round(drawn);
    return nearest > drawn && this.#jumps.hasAnyAt(nearest) ? nearest - 1 : nearest;
  }

  /** The rows as they were at a tick, which may be fractional. @param {number} tick */
  viewAt(tick) {
    const { snapshots } = this;
    const at = Math.max(
      snapshots.findLastIndex((snapshot) => snapshot.tick <= tick),
      0,
    );
    const later = snapshots.slice(at + 1, at + 1 + SAMPLE_REACH);
    const earlier = snapshots.slice(Math.max(at - SAMPLE_REACH, 0), at).reverse();
    const tables = this.#smooth.map((smooth, table) => {
      const rows = snapshots[at].tables[table];
      if (!smooth.length) return rows;
      return rows.map((row) => {
        const jumpsAt = this.#jumps.firstAfter(row[ID], row[AS_OF]);
        const other = this.#sampleToBlend(row, table, jumpsAt, earlier, later);
        // A row that is about to jump or to go stays where it had got to.
        const isGone = later.length > 0 && !findRow(later[0].tables[table], row[ID]);
        const until = Math.min(tick, jumpsAt - 1, isGone ? snapshots[at].tick : tick);
        const span = other[AS_OF] - row[AS_OF];
        const reach = Math.max(Math.abs(span), MAX_EXTRAPOLATION_TICKS * this.clock.speed);
        const share = Math.min(Math.max(until - row[AS_OF], 0), reach) / (span || 1);
        const drawn = row.slice();
        for (const { cell, turn } of smooth) {
          drawn[cell] = wrapped(row[cell] + change(row[cell], other[cell], turn) * share, turn);
        }
        return drawn;
      });
    });
    return viewOf(this.#schema, { tick, tables });
  }

  /**
   * A row's next update, or else its last, or else itself. None is across a jump.
   * @param {number[]} row @param {number} table @param {number} jumpsAt
   * @param {ViewSnapshot[]} earlier @param {ViewSnapshot[]} later
   */
  #sampleToBlend(row, table, jumpsAt, earlier, later) {
    // Rows may update at different rates, so each has a next sample of its own.
    const next = otherSample(row, table, later);
    if (next && next[AS_OF] < jumpsAt) return next;
    const last = otherSample(row, table, earlier);
    return last && this.#jumps.firstAfter(row[ID], last[AS_OF]) > row[AS_OF] ? last : row;
  }
}

/** @param {ViewSnapshot} snapshot */
function cellsOf(snapshot) {
  return snapshot.tables.reduce((sum, rows) => sum + rows.length * (rows[0]?.length ?? 0), 0);
}

/** @param {number[][]} rows @param {number} id */
function findRow(rows, id) {
  let low = 0;
  let high = rows.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (rows[middle][ID] < id) low = middle + 1;
    else high = middle;
  }
  return rows[low]?.[ID] === id ? rows[low] : null;
}

/** The row as of its first different update. @param {number[]} row @param {number} table @param {ViewSnapshot[]} snapshots */
function otherSample(row, table, snapshots) {
  for (const snapshot of snapshots) {
    const found = findRow(snapshot.tables[table], row[ID]);
    if (!found || found[AS_OF] !== row[AS_OF]) return found;
  }
  return null;
}
