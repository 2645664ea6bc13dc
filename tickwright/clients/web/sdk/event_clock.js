// The clock of a client in an event-driven match.

/** @import { Pace } from "./descriptors.js" */

const MAX_SPEED = 16;
const TIMER_SLACK_MS = 1;

/**
 * A client's clock in an event-driven match. It follows the match's time, but has a tick of its
 * own due only when one is asked for.
 */
export class EventClock {
  speed = 1;
  paused = true;
  #isWanted = false;
  /**
   * The earliest time for the next tick. Ticks stay a period apart, to keep within the server's
   * limit.
   */
  #freeAt = 0;
  #nextTick = 1;
  #nextTickAt = 0;

  /** @param {number} tickHz */
  constructor(tickHz) {
    this.periodMs = 1000 / tickHz;
  }

  /**
   * When the client's next tick is due, or Infinity if none has been asked for or the match is
   * paused.
   */
  get nextAt() {
    return this.#isWanted && !this.paused ? this.#freeAt : Infinity;
  }

  /** Make one tick of the client's own due, as soon as the period allows. */
  askForTick() {
    this.#isWanted = true;
  }

  /**
   * Take the match's speed, pause and present tick from a Pace message.
   * @param {Pace} pace @param {number} now @param {number} roundTripMs
   */
  setPace(pace, now, roundTripMs) {
    this.speed = Math.min(Math.max(pace.speed, 1), MAX_SPEED);
    this.paused = pace.paused;
    this.#nextTick = pace.next_tick;
    this.#nextTickAt = now + pace.next_in_us / 1000 - roundTripMs / 2;
  }

  /** The tick that the match has reached. @param {number} now */
  tickAt(now) {
    const slots = this.paused ? 0 : Math.floor((now - this.#nextTickAt) / this.periodMs) + 1;
    return this.#nextTick - 1 + Math.max(slots, 0) * this.speed;
  }

  /** The present tick, if a tick of the client's own is due. @param {number} now */
  takeDue(now) {
    if (now + TIMER_SLACK_MS < this.nextAt) return null;
    this.#isWanted = false;
    this.#freeAt = now + this.periodMs;
    return this.tickAt(now);
  }

  /** Do nothing: an input applies as it arrives, so there is no margin to keep. */
  steer() {}
}
