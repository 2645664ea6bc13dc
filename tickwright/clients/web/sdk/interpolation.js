// Draws the state feed a little in the past, between two states that have both arrived.

import { AS_OF, ID, VALUES } from "./delta.js";
import { isSmooth, viewOf } from "./view.js";

/** @import { Picture } from "./delta.js" */
/** @import { Schema } from "./descriptors.js" */

const DELAY_TICKS = 3;
const MAX_EXTRAPOLATION_TICKS = 3;
const MIN_PICTURES = 32;
const MAX_CELLS = 4_000_000;
const SMOOTHING = 0.05;
// How many pictures to search for a row that is updated less often than every tick.
const SAMPLE_REACH = 16;

/** The recent pictures, and the tick to draw. */
export class Interpolator {
  /** How many pictures to keep, as far as memory allows. */
  keep = MIN_PICTURES;
  /** @type {Picture[]} */
  pictures = [];
  #schema;
  #ticksPerMs;
  #speed = 1;
  #paused = false;
  /** @type {number | null} */
  #offset = null;
  #drawnTick = 0;
  #cells = 0;

  /** @param {Schema} schema @param {number} tickHz */
  constructor(schema, tickHz) {
    this.#schema = schema;
    this.#ticksPerMs = tickHz / 1000;
  }

  /** @param {number} speed @param {boolean} paused */
  setPace(speed, paused) {
    [this.#speed, this.#paused, this.#offset] = [speed, paused, null];
  }

  forget() {
    [this.pictures, this.#cells, this.#drawnTick, this.#offset] = [[], 0, 0, null];
  }

  /** @param {Picture} picture @param {number} now */
  add(picture, now) {
    if (picture.tick <= (this.pictures.at(-1)?.tick ?? -1)) this.forget();
    const { pictures } = this;
    pictures.push(picture);
    this.#cells += cellsOf(picture);
    while (
      pictures.length > MIN_PICTURES &&
      (pictures.length > this.keep || this.#cells > MAX_CELLS)
    ) {
      this.#cells -= cellsOf(pictures.splice(0, 1)[0]);
    }
    // Averaging when states arrive hides the jitter of each one.
    const offset = picture.tick - now * this.#ticksPerMs * this.#speed;
    const known = this.#offset ?? offset;
    this.#offset = known + (offset - known) * SMOOTHING;
  }

  /** Never goes backwards, and never far past the newest state. @param {number} now */
  renderTick(now) {
    const newest = this.pictures[this.pictures.length - 1].tick;
    if (this.#paused || this.#offset === null) return (this.#drawnTick = newest);
    const wanted = this.#offset + (now * this.#ticksPerMs - DELAY_TICKS) * this.#speed;
    const furthest = newest + MAX_EXTRAPOLATION_TICKS * this.#speed;
    this.#drawnTick = Math.max(this.#drawnTick, Math.min(wanted, furthest), this.pictures[0].tick);
    return this.#drawnTick;
  }

  /** @param {number} tick */
  viewAt(tick) {
    const { pictures } = this;
    const at = Math.max(
      pictures.findLastIndex((picture) => picture.tick <= tick),
      0,
    );
    const later = pictures.slice(at + 1, at + 1 + SAMPLE_REACH);
    const earlier = pictures.slice(Math.max(at - SAMPLE_REACH, 0), at).reverse();
    const tables = this.#schema.tables.map((table, place) => {
      const smooth = table.columns.flatMap((_, n) => (isSmooth(table, n) ? [VALUES + 2 * n] : []));
      const rows = pictures[at].tables[place];
      if (!smooth.length) return rows;
      return rows.map((row) => {
        const ending = later.length > 0 && !findRow(later[0].tables[place], row[ID]);
        // Rows may update at different rates, so each has a next sample of its own.
        const next = ending ? null : otherSample(row, place, later);
        const other = next ?? otherSample(row, place, earlier);
        // One that is about to go stays where it had got to.
        const until = ending ? pictures[at].tick : tick;
        if (!other) return row;
        const span = other[AS_OF] - row[AS_OF];
        const reach = Math.max(Math.abs(span), MAX_EXTRAPOLATION_TICKS * this.#speed);
        const share = Math.min(Math.max(until - row[AS_OF], 0), reach) / span;
        const drawn = row.slice();
        for (const cell of smooth) drawn[cell] += (other[cell] - row[cell]) * share;
        return drawn;
      });
    });
    return viewOf(this.#schema, { tick, tables });
  }
}

/** @param {Picture} picture */
function cellsOf(picture) {
  return picture.tables.reduce((sum, rows) => sum + rows.length * (rows[0]?.length ?? 0), 0);
}

/** @param {number[][]} rows @param {number} id */
function findRow(rows, id) {
  let [low, high] = [0, rows.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (rows[middle][ID] < id) low = middle + 1;
    else high = middle;
  }
  return rows[low]?.[ID] === id ? rows[low] : null;
}

/** The row as of its first different update. @param {number[]} row @param {number} table @param {Picture[]} pictures */
function otherSample(row, table, pictures) {
  for (const picture of pictures) {
    const found = findRow(picture.tables[table], row[ID]);
    if (!found || found[AS_OF] !== row[AS_OF]) return found;
  }
  return null;
}
