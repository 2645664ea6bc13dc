// Predicts a seat's own rows: the server's newest state, with the later inputs replayed on top.

import { isSmooth } from "./view.js";

/** @import { Schema } from "./descriptors.js" */
/** @import { Outbox } from "./outbox.js" */
/** @import { Row, View } from "./view.js" */
/** Moves what `seat` owns on by one tick. @typedef {(view: View, seat: number, input: Row) => void} Predictor */
/** The predicted columns of each owned row, by "table/id". @typedef {Map<string, number[]>} Values */

const MAX_TICKS = 60;

export class Prediction {
  #tables;
  #predict;
  #seat;
  /** @type {Map<number, Values>} */
  #expected = new Map();
  /** @type {Values} */
  #latest = new Map();
  /** @type {Values} */
  #previous = new Map();

  /** @param {Schema} schema @param {Predictor} predict @param {number} seat */
  constructor(schema, predict, seat) {
    this.#predict = predict;
    this.#seat = seat;
    this.#tables = schema.tables
      .map((table) => ({
        ...table,
        predicted: table.columns.flatMap(({ name, predicted }, place) =>
          predicted ? [{ name, smooth: isSmooth(table, place) }] : [],
        ),
      }))
      .filter((table) => table.predicted.length);
  }

  /**
   * Move `view`, fresh from the server, on to `localTick`. Returns whether the server had
   * disagreed with what was predicted for its tick.
   * @param {View} view @param {Outbox} outbox @param {number} localTick
   */
  run(view, outbox, localTick) {
    const serverTick = view.tick;
    let values = this.#read(view);
    const expected = this.#expected.get(serverTick);
    const corrected = [...values].some(([key, actual]) =>
      expected?.get(key)?.some((value, place) => value !== actual[place]),
    );
    this.#expected.clear();
    for (const [tick, input] of outbox.plan(
      serverTick + 1,
      Math.min(localTick, serverTick + MAX_TICKS),
    )) {
      view.tick = tick;
      this.#predict(view, this.#seat, input);
      this.#expected.set(tick, (values = this.#read(view)));
    }
    view.tick = serverTick;
    [this.#previous, this.#latest] = [this.#latest, values];
    return corrected;
  }

  /**
   * Put the prediction into a view to be drawn, `share` of the way from the one before it.
   * @param {View} view @param {number} share
   */
  write(view, share) {
    for (const [key, row, columns] of this.#owned(view)) {
      const latest = this.#latest.get(key);
      if (!latest) continue;
      const previous = this.#previous.get(key) ?? latest;
      columns.forEach(({ name, smooth }, place) => {
        row[name] = latest[place] - (smooth ? (latest[place] - previous[place]) * (1 - share) : 0);
      });
    }
  }

  /** @param {View} view @returns {Values} */
  #read(view) {
    const owned = this.#owned(view);
    return new Map(owned.map(([key, row, columns]) => [key, columns.map(({ name }) => row[name])]));
  }

  /** @param {View} view */
  #owned(view) {
    return this.#tables.flatMap(({ name, owner, predicted }) =>
      view.tables[name]
        .filter((row) => row[owner] === this.#seat)
        .map((row) => /** @type {const} */ ([`${name}/${row.id}`, row, predicted])),
    );
  }
}
