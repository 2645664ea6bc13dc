// Which tick to draw: far enough in the past that the state after it has nearly always arrived.
// sync/render_clock.py is the same for Python.

export const MAX_EXTRAPOLATION_TICKS = 3;
export const MAX_FIXED_DELAY_MS = 1000;
const MAX_JITTER_MS = 250;
const WINDOW_S = 3;
const LEAST_WINDOW = 16;
const ENOUGH_ARRIVALS = 8;
const ASSUMED_JITTER_MS = 20;
const COVERED_PERCENT = 95;
const MARGIN_MS = 10;
// Drawn time runs at most this much slow or fast while the delay changes.
const SLOWING = 0.1;
const HASTENING = 0.05;
// A greater error would take too long to work off, so the clock is set instead.
const RESET_ABOVE_MS = 300;
// After this long with no state, those that were held up come in a burst.
const STALL_MS = 1000;

/**
 * Follows when states arrive, and runs behind them by one update and the jitter.
 *
 * A state's transit is its time of arrival less its tick's time in the match. The clocks share no
 * origin, so only the differences between transits mean anything.
 */
export class RenderClock {
  speed = 1;
  #periodMs;
  #updateMs;
  #fixedDelayMs;
  #window;
  #paused = false;
  /** @type {number[]} */
  #transitsMs = [];
  /** The median, worked out on demand. @type {number | null} */
  #usualTransitMs = null;
  #jitterMs = ASSUMED_JITTER_MS;
  /** The time now, less the time in the match that is drawn. @type {number | null} */
  #lagMs = null;
  #readAt = 0;
  #drawnTick = 0;
  #arrivedAt = -Infinity;
  #isInBurst = false;

  /**
   * @param {number} tickHz
   * @param {number} updatePeriod The number of ticks between a row's updates that the delay covers.
   * @param {number} [fixedDelayMs]
   */
  constructor(tickHz, updatePeriod, fixedDelayMs) {
    this.#periodMs = 1000 / tickHz;
    this.#updateMs = updatePeriod * this.#periodMs;
    this.#fixedDelayMs = fixedDelayMs;
    this.#window = Math.max(WINDOW_S * tickHz, LEAST_WINDOW);
  }

  /** How long after its usual time of arrival a state should be drawn. */
  get delayMs() {
    return this.#fixedDelayMs ?? this.#updateMs + this.#jitterMs + MARGIN_MS;
  }

  /** The server's schedule has changed, so earlier transits no longer compare. @param {number} speed @param {boolean} paused */
  setPace(speed, paused) {
    if (speed !== this.speed || paused !== this.#paused) this.#lagMs = null;
    this.speed = speed;
    this.#paused = paused;
    this.#transitsMs = [];
    this.#arrivedAt = -Infinity;
  }

  /** The match has gone to another tick, as on a seek, so drawn time may go back. */
  restart() {
    this.#transitsMs = [];
    this.#lagMs = null;
    this.#drawnTick = 0;
  }

  /**
   * Record when a tick's state arrived, to measure the feed's delay and jitter.
   * @param {number} tick @param {number} now
   */
  noteArrival(tick, now) {
    // The match itself stood still, as in a move, so the clock waits for it to pass.
    if (!this.#transitsMs.length && this.#drawnTick >= tick) this.#lagMs = null;
    const gapMs = now - this.#arrivedAt;
    this.#arrivedAt = now;
    const followsStall = gapMs > STALL_MS + this.#periodMs;
    this.#isInBurst = followsStall || (this.#isInBurst && gapMs < this.#periodMs / 2);
    // Only a burst's last state came on time.
    if (this.#isInBurst) this.#transitsMs = [];
    this.#transitsMs.push(now - (tick * this.#periodMs) / this.speed);
    if (this.#transitsMs.length > this.#window) this.#transitsMs.shift();
    this.#usualTransitMs = null;
  }

  /**
   * The tick to draw. While the match runs it never goes back, nor far past `newest`.
   * @param {number} now @param {number} oldest @param {number} newest
   */
  tickAt(now, oldest, newest) {
    if (!this.#paused) this.#steer(now);
    if (this.#paused || this.#lagMs === null) return (this.#drawnTick = newest);
    // Rounding keeps floating-point noise from deciding which side of a whole tick this is.
    const wanted = Math.round(((now - this.#lagMs) / this.#periodMs) * this.speed * 1e6) / 1e6;
    const furthest = newest + MAX_EXTRAPOLATION_TICKS * this.speed;
    this.#drawnTick = Math.max(this.#drawnTick, Math.min(wanted, furthest), oldest);
    return this.#drawnTick;
  }

  /** Move the lag towards what the transits call for, no faster than the eye can miss. @param {number} now */
  #steer(now) {
    const passedMs = Math.max(now - this.#readAt, 0);
    this.#readAt = now;
    if (!this.#transitsMs.length) return;
    this.#usualTransitMs ??= this.#measure();
    const wantedMs = this.#usualTransitMs + this.delayMs;
    if (this.#lagMs === null || Math.abs(wantedMs - this.#lagMs) > RESET_ABOVE_MS)
      this.#lagMs = wantedMs;
    const errorMs = wantedMs - this.#lagMs;
    this.#lagMs += Math.min(Math.max(errorMs, -HASTENING * passedMs), SLOWING * passedMs);
  }

  /** Update the jitter, and return the usual transit. */
  #measure() {
    const transitsMs = [...this.#transitsMs].sort((a, b) => a - b);
    const usualMs = transitsMs[transitsMs.length >> 1];
    if (transitsMs.length >= ENOUGH_ARRIVALS) {
      // What is later than this was a stall, which no bearable delay would have hidden.
      const coverable = transitsMs.findLastIndex((each) => each <= usualMs + MAX_JITTER_MS) + 1;
      this.#jitterMs = transitsMs[Math.floor((coverable * COVERED_PERCENT) / 100)] - usualMs;
    }
    return usualMs;
  }
}
