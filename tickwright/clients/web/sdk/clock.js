// When to send each tick's input. sync/input_clock.py is the same for Python.

/** @import { InputAck, Pace } from "./descriptors.js" */

const MAX_SPEED = 16;
const MAX_LEAP_MS = 250;
const MAX_CUSHION_MS = 150;
const REPORTS_KEPT = 20;
// The share of its spare margin that an early clock gives up at each report.
const FALL_BACK_SHARE = 0.1;
const FAR_TOO_EARLY_MS = 1000;
const BAD_GUESS_TICKS = 2;
const TIMER_SLACK_MS = 1;

/** A client's clock, steered so that its inputs reach the server just before their ticks. */
export class InputClock {
  nextAt = Infinity;
  speed = 1;
  paused = true;
  #targetMs;
  #nextTick = 1;
  #steeredAtSequence = 0;
  /** No margin has been reported since the clock was set from a Pace and a round trip. */
  #isGuess = true;
  #shiftedMs = 0;
  /** When the last tick to be taken early was due. */
  #earlyUntil = -Infinity;
  /** @type {number[]} */
  #recentSparesMs = [];

  /** @param {number} tickHz @param {number} targetMarginMs */
  constructor(tickHz, targetMarginMs) {
    this.periodMs = 1000 / tickHz;
    this.#targetMs = targetMarginMs;
  }

  /**
   * Set the clock from the server's schedule.
   * @param {Pace} pace @param {number} now @param {number} roundTripMs
   * @param {number} sequence That of the last input sent.
   */
  setPace(pace, now, roundTripMs, sequence) {
    this.speed = Math.min(Math.max(pace.speed, 1), MAX_SPEED);
    this.paused = pace.paused;
    this.#steeredAtSequence = sequence;
    this.#isGuess = true;
    this.nextAt = Infinity;
    if (pace.paused) return;
    const waitMs = pace.next_in_us / 1000 - roundTripMs - this.#targetMs;
    const tooLateFor = Math.ceil(Math.max(-waitMs / this.periodMs, 0));
    this.#nextTick = pace.next_tick + tooLateFor * this.speed;
    this.nextAt = now + waitMs + tooLateFor * this.periodMs;
    this.#recentSparesMs = [];
  }

  /** The tick that is due, if any. Those missed, as by a hidden tab, are skipped. @param {number} now */
  takeDue(now) {
    const lateMs = now + TIMER_SLACK_MS - this.nextAt;
    if (lateMs < 0) return null;
    const skipped = Math.floor(lateMs / this.periodMs);
    const tick = this.#nextTick + skipped * this.speed;
    this.#nextTick = tick + this.speed;
    this.nextAt += (skipped + 1) * this.periodMs;
    return tick;
  }

  /** The next tick, due or not. It is null while the last one taken early is not yet due. @param {number} now */
  takeEarly(now) {
    if (this.paused || now + TIMER_SLACK_MS < this.#earlyUntil) return null;
    this.#earlyUntil = this.nextAt;
    return this.takeDue(Math.max(now, this.nextAt));
  }

  /**
   * Correct the clock by the margin that the server reports. It is quick to run further ahead, and
   * slow to fall back.
   * @param {InputAck} ack @param {number} sequence That of the last input sent.
   */
  steer(ack, sequence) {
    // It may measure inputs sent before the last correction.
    if (ack.margin_ms === undefined || ack.margin_from <= this.#steeredAtSequence) return;
    const spareMs = ack.margin_ms - this.#targetMs;
    const tooEarlyMs = this.#isGuess ? BAD_GUESS_TICKS * this.periodMs : FAR_TOO_EARLY_MS;
    this.#isGuess = false;
    if (spareMs >= tooEarlyMs) {
      // A stall made the round trip look long, say. Waiting out the lead would hold up input for
      // as long, so the clock goes back to earlier ticks.
      const leadTicks = Math.floor(spareMs / this.periodMs) * this.speed;
      this.#nextTick = Math.max(this.#nextTick - leadTicks, 1);
      this.#recentSparesMs = [];
      this.#steeredAtSequence = sequence;
      return;
    }
    this.#recentSparesMs = [...this.#recentSparesMs, spareMs + this.#shiftedMs].slice(
      -REPORTS_KEPT,
    );
    let shiftMs;
    if (spareMs >= 0) {
      shiftMs = Math.min(spareMs * FALL_BACK_SHARE, this.periodMs / 4);
    } else {
      // A late input is only moved, so rare retransmissions are not worth delaying them all.
      const bestMs = Math.max(...this.#recentSparesMs) - this.#shiftedMs;
      shiftMs = Math.max(spareMs, -MAX_LEAP_MS, Math.min(bestMs - MAX_CUSHION_MS, 0));
      this.#steeredAtSequence = sequence;
    }
    this.nextAt += shiftMs;
    this.#shiftedMs += shiftMs;
  }
}
