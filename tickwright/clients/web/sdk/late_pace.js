// Notices that a Pace was read late. sync/late_pace.py is the same for Python.

/** @import { Pace } from "./descriptors.js" */

const LATE_MS = 100;

/**
 * Compares each state's arrival with what the last Pace foretold.
 *
 * A Pace that waited, as while the page was loading, leaves a clock behind by as long. Margins
 * would take many seconds to mend that, and an event-driven match has none.
 */
export class LatePaceDetector {
  #periodMs;
  /** @type {Pace | null} */
  #pace = null;
  #readAt = 0;

  /** @param {number} tickHz */
  constructor(tickHz) {
    this.#periodMs = 1000 / tickHz;
  }

  /** Note the Pace from which the clock has just been set. @param {Pace} pace @param {number} now */
  notePace(pace, now) {
    this.#pace = pace;
    this.#readAt = now;
  }

  /**
   * A Pace to set the clock from, if the state of `tick` has come too soon for the last.
   * @param {number} tick @param {number} now @returns {Pace | null}
   */
  betterPace(tick, now) {
    const pace = this.#pace;
    if (!pace || pace.paused || tick < pace.next_tick) return null;
    const periods = Math.floor((tick - pace.next_tick) / Math.max(pace.speed, 1));
    const expectedAt = this.#readAt + pace.next_in_us / 1000 + periods * this.#periodMs;
    if (expectedAt - now <= LATE_MS) return null;
    return { ...pace, next_tick: tick + 1, next_in_us: this.#periodMs * 1000 };
  }
}
