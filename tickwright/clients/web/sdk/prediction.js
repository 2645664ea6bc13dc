// Predicts a seat's own rows and the shared ones: the server's newest state, with the later inputs
// replayed on top. sync/prediction.py is the same for Python.

import { PredictionError } from "./program.js";
import { isSmooth, turnOf } from "./smooth_columns.js";
import { Smoother } from "./smoothing.js";

/** @import { ColumnSchema, Schema } from "./descriptors.js" */
/** @import { Jump } from "./jumps.js" */
/** @import { Outbox } from "./outbox.js" */
/** @import { Sample } from "./smoothing.js" */
/** @import { Row, View } from "./view.js" */
/** Moves what `seat` owns, and what is shared, on by one tick. @typedef {(view: View, seat: number, input: Row) => void} Predictor */
/**
 * @typedef {object} PredictedTable
 * @property {string} name
 * @property {string} owner
 * @property {boolean} shared
 * @property {ColumnSchema[]} columns The predicted ones.
 * @property {number[]} smooth The places among those of the smooth ones.
 * @property {number[]} turns The `turnOf` each smooth one.
 */
/** The predicted columns of each predicted row, by id. @typedef {Map<number, {table: PredictedTable, isOwn: boolean, values: number[]}>} Values */

const MAX_TICKS = 60;

/** Runs a predictor ahead of the server, and draws the rows that it moves. */
export class Prediction {
  /** The first fault that left a tick unpredicted. @type {PredictionError | undefined} */
  firstFault;
  /** @type {PredictedTable[]} */
  #tables;
  #predict;
  #seat;
  #smoother;
  /** The server's newest tick, and each predicted one after it. @type {Map<number, Values>} */
  #valuesByTick = new Map();
  /** The server's newest rows, predicted or not. @type {View["tables"]} */
  #newestTables = {};
  #serverTick = -1;
  #tick = -1;

  /** @param {Schema} schema @param {Predictor} predict @param {number} seat @param {number} tickHz */
  constructor(schema, predict, seat, tickHz) {
    this.#predict = predict;
    this.#seat = seat;
    this.#smoother = new Smoother(tickHz);
    this.#tables = schema.tables.flatMap((table) => {
      const { name, owner, shared } = table;
      const columns = table.columns.filter((column) => column.predicted);
      const smooth = [...columns.keys()].filter((place) => isSmooth(table, columns[place]));
      const turns = smooth.map((place) => turnOf(columns[place]));
      return columns.length ? [{ name, owner, shared, columns, smooth, turns }] : [];
    });
  }

  /**
   * Follow a change to the match's speed or pause.
   * @param {number} speed @param {boolean} paused
   */
  setPace(speed, paused) {
    this.#smoother.setPace(speed, paused);
    // What was predicted for later ticks rested on a schedule that no longer holds.
    if (paused) this.#valuesByTick.clear();
  }

  /** Take the jumps that the server reports. @param {Jump[]} jumps */
  noteJumps(jumps) {
    this.#smoother.noteJumps(jumps);
  }

  /**
   * Move `view`, fresh from the server, on to `localTick`. Returns whether the server had
   * disagreed with what was predicted for its tick. Throws a PredictionError that `isFinal`.
   * @param {View} view @param {Outbox} outbox @param {number} localTick
   */
  run(view, outbox, localTick) {
    const serverTick = view.tick;
    const actual = this.#read(view);
    const corrected = wasWrong(this.#valuesByTick.get(serverTick), actual);
    this.#valuesByTick = new Map([[serverTick, actual]]);
    this.#newestTables = view.tables;
    this.#serverTick = this.#tick = serverTick;
    view.markJump = ({ id }) => this.#smoother.noteJumps([{ id, tick: view.tick }]);
    try {
      const lastTick = Math.min(localTick, serverTick + MAX_TICKS);
      for (const [tick, input] of outbox.plan(serverTick + 1, lastTick)) {
        view.tick = tick;
        this.#predictTick(view, input);
        this.#valuesByTick.set(tick, this.#read(view));
        this.#tick = tick;
      }
    } finally {
      view.tick = serverTick;
      delete view.markJump;
    }
    return corrected;
  }

  /** Start the predicted rows gliding to their newest values. @param {number} dueAt @param {number} now */
  beginDrawingTick(dueAt, now) {
    const sampleAt = (/** @type {number} */ tick) => {
      const values = this.#valuesByTick.get(tick);
      return values && sampleOf(values);
    };
    this.#smoother.beginTick(sampleAt, this.#tick, this.#serverTick, dueAt, now);
  }

  /** Put the predicted rows, as they should look now, into an interpolated view. @param {View} view @param {number} now */
  draw(view, now) {
    const latest = this.#valuesByTick.get(this.#tick);
    if (!latest) return;
    view.predictedTick = this.#tick;
    for (const table of this.#tables) {
      if (view.tick < this.#serverTick) this.#dropGoneRows(view, table);
      for (const row of view.tables[table.name]) {
        const values = latest.get(row.id)?.values;
        if (!values) continue;
        table.columns.forEach(({ name }, place) => (row[name] = values[place]));
        this.#smoother
          .valuesAt(row.id, now)
          ?.forEach((value, number) => (row[table.columns[table.smooth[number]].name] = value));
      }
    }
  }

  /** Run the predictor once. A fault that is not final leaves only this tick unpredicted. @param {View} view @param {Row} input */
  #predictTick(view, input) {
    try {
      this.#predict(view, this.#seat, input);
    } catch (error) {
      if (!(error instanceof PredictionError) || error.isFinal) throw error;
      this.firstFault ??= error;
    }
  }

  /**
   * Hide predicted rows that the server has removed, which would otherwise be seen to fall back to
   * their interpolated places.
   * @param {View} view @param {PredictedTable} table
   */
  #dropGoneRows(view, table) {
    const present = new Set(this.#newestTables[table.name].map((row) => row.id));
    view.tables[table.name] = view.tables[table.name].filter(
      (row) => !this.#isPredicted(table, row) || present.has(row.id),
    );
  }

  /** @param {PredictedTable} table @param {Row} row */
  #isPredicted(table, row) {
    return table.shared || row[table.owner] === this.#seat;
  }

  /** @param {View} view */
  #read(view) {
    /** @type {Values} */
    const read = new Map();
    for (const table of this.#tables) {
      for (const row of view.tables[table.name]) {
        if (!this.#isPredicted(table, row)) continue;
        const values = table.columns.map(({ name }) => row[name]);
        read.set(row.id, { table, isOwn: row[table.owner] === this.#seat, values });
      }
    }
    return read;
  }
}

/**
 * Whether the server's values differ from the predicted ones. Another seat's private columns may
 * read 0 whatever they hold, so they do not count.
 * @param {Values | undefined} expected @param {Values} actual
 */
function wasWrong(expected, actual) {
  return [...actual].some(([id, { table, isOwn, values }]) =>
    expected?.get(id)?.values.some((guess, place) => {
      const counts = isOwn || table.columns[place].audience === "AUDIENCE_EVERYONE";
      return counts && guess !== values[place];
    }),
  );
}

/** @param {Values} rows @returns {Sample} */
function sampleOf(rows) {
  return new Map(
    [...rows].map(([id, { table, values }]) => [
      id,
      { values: table.smooth.map((place) => values[place]), turns: table.turns },
    ]),
  );
}
