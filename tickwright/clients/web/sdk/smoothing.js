// Draws rows that the client runs itself: smoothly between its ticks, with corrections fading.
// sync/smoothing.py is the same for Python.

import { ANY_ROW } from "./jumps.js";
import { change, wrapped } from "./smooth_columns.js";

/** @import { Jump } from "./jumps.js" */
/** Each row's smooth values by id, with the `turnOf` each. @typedef {Map<number, {values: number[], turns: number[]}>} Sample */
/**
 * How one row is drawn during one of the client's ticks.
 * @typedef {object} Glide
 * @property {number[]} turns
 * @property {number[]} end
 * @property {number[]} change From where the row begins the tick to its `end`.
 * @property {number[]} error How far from its path the row was drawn at `errorAt`.
 * @property {number} errorAt
 */

const FADE_MS = 200;
// A row glides on for this long past its latest tick, since timers fire late.
const LATE_TICK_MS = 8;
const NEGLIGIBLE = 0.01;
const MAX_JUMPS = 4096;

/**
 * Says where to draw each predicted row.
 *
 * During each tick, a row glides from its last tick's value to its newest. If the new glide does
 * not begin where the last has got to, as after a correction, the row is still drawn there, and
 * the difference fades away. Neither happens across a jump.
 */
export class Smoother {
  #periodMs;
  #speed = 1;
  /** @type {Map<number, Glide>} */
  #glides = new Map();
  #tick = -1;
  #beganAt = 0;
  #drawnAt = -Infinity;
  /** By id, the latest tick at which the server or any prediction has had a row jump. @type {Map<number, number>} */
  #jumpedAt = new Map();

  /** @param {number} tickHz */
  constructor(tickHz) {
    this.#periodMs = 1000 / tickHz;
  }

  /**
   * Follow a change to the match's speed. A pause ends every glide.
   * @param {number} speed @param {boolean} paused
   */
  setPace(speed, paused) {
    this.#speed = speed;
    if (paused) this.#glides = new Map();
  }

  /**
   * Remember when rows jumped, so that they do not glide across those ticks.
   * @param {Jump[]} jumps
   */
  noteJumps(jumps) {
    const jumpedAt = this.#jumpedAt;
    for (const { id, tick } of jumps) jumpedAt.set(id, Math.max(tick, jumpedAt.get(id) ?? tick));
    if (jumpedAt.size <= MAX_JUMPS) return;
    const latest = [...jumpedAt.values()].reduce((a, b) => Math.max(a, b));
    this.#jumpedAt = new Map([[ANY_ROW, latest]]);
  }

  /**
   * Start the glide to `tick`, which `sampleAt` must have. It was due to run at `dueAt`.
   * @param {(tick: number) => Sample | undefined} sampleAt
   * @param {number} tick @param {number} confirmedTick @param {number} dueAt @param {number} now
   */
  beginTick(sampleAt, tick, confirmedTick, dueAt, now) {
    let startTick = Math.max(tick - this.#speed, Math.min(this.#tick, tick));
    let start = sampleAt(startTick);
    while (!start && startTick < tick) start = sampleAt(++startTick);
    const earlier = this.#glides;
    // A tick that runs late is no error, so the glides are compared at the time when it was due,
    // unless the old one has been drawn since.
    const meetAt = Math.min(now, Math.max(dueAt, this.#drawnAt));
    const earlierShare = this.#shareReached(meetAt);
    this.#glides = new Map();
    this.#tick = tick;
    this.#beganAt = dueAt;
    for (const [id, { values, turns }] of sampleAt(tick) ?? []) {
      const from = this.#jumpedAfter(startTick, id) ? values : (start?.get(id)?.values ?? values);
      const glide = {
        turns,
        end: values,
        change: values.map((value, place) => change(from[place], value, turns[place])),
        error: values.map(() => 0),
        errorAt: 0,
      };
      const old = earlier.get(id);
      if (old && earlierShare !== null && !this.#jumpedAfter(-1, id))
        this.#carryError(old, earlierShare, glide, this.#share(meetAt), now);
      this.#glides.set(id, glide);
    }
    for (const [id, at] of this.#jumpedAt) if (at <= confirmedTick) this.#jumpedAt.delete(id);
  }

  /** A row's smooth values at this moment, if it is gliding. @param {number} id @param {number} now */
  valuesAt(id, now) {
    const glide = this.#glides.get(id);
    if (!glide) return undefined;
    this.#drawnAt = now;
    const error = errorLeft(glide, now);
    return pathAt(glide, this.#share(now)).map((value, place) =>
      wrapped(value + error[place], glide.turns[place]),
    );
  }

  /** @param {number} now */
  #share(now) {
    return Math.min(now - this.#beganAt, this.#periodMs + LATE_TICK_MS) / this.#periodMs;
  }

  /**
   * How far the glides have got, or null if they are too old to carry on from. They are taken to go
   * on through ticks that were skipped, unless they were seen to stop.
   * @param {number} at
   */
  #shareReached(at) {
    if (this.#drawnAt - this.#beganAt > this.#periodMs + LATE_TICK_MS) return this.#share(at);
    const passedMs = at - this.#beganAt;
    return passedMs < this.#periodMs + FADE_MS ? passedMs / this.#periodMs : null;
  }

  /** @param {number} tick @param {number} id */
  #jumpedAfter(tick, id) {
    return Math.max(this.#jumpedAt.get(id) ?? -1, this.#jumpedAt.get(ANY_ROW) ?? -1) > tick;
  }

  /**
   * Give a new glide the error that keeps its row where the old one has it.
   * @param {Glide} old @param {number} oldShare @param {Glide} glide @param {number} share
   * @param {number} now
   */
  #carryError(old, oldShare, glide, share, now) {
    const oldPath = pathAt(old, oldShare);
    const gap = pathAt(glide, share).map((value, place) =>
      change(value, oldPath[place], glide.turns[place]),
    );
    if (gap.some((each) => Math.abs(each) > NEGLIGIBLE)) {
      glide.error = errorLeft(old, now).map((error, place) => error + gap[place]);
      glide.errorAt = now;
    } else {
      // An earlier error carries on fading, so that it ends on time.
      glide.error = old.error;
      glide.errorAt = old.errorAt;
    }
  }
}

/** @param {Glide} glide @param {number} share */
function pathAt(glide, share) {
  return glide.end.map((end, place) => end + glide.change[place] * (share - 1));
}

/** @param {Glide} glide @param {number} now */
function errorLeft(glide, now) {
  const left = Math.min(Math.max(1 - (now - glide.errorAt) / FADE_MS, 0), 1);
  return glide.error.map((error) => error * left * left);
}
