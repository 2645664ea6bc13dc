// Waiting between retries. docs/protocol.md gives the rules.

import { lost, isTransient, retryAfterMs } from "./errors.js";

/**
 * Why a client is not connected and logged in yet, for a game to show.
 * @typedef {object} Waiting
 * @property {string} reason
 * @property {number} ms Until its next try or, in the server's queue, about how long until its turn.
 * @property {boolean} serverBusy The server has said that it is busy. Otherwise it cannot be reached.
 * @property {number} ahead About how many logins are ahead of this one in the server's queue.
 */

export const RESUME_FOR_MS = 60_000;
const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 4000;
const URGENT_WAIT_MS = 500;
const SPREAD_MS = 250;
const URGENT_SPREAD_MS = 50;
const LONGEST_RETRY_AFTER_MS = 300_000;

/**
 * A random wait, so that a crowd that was dropped together does not come back together.
 * @param {number} lowMs @param {number} highMs
 */
export const jitter = (lowMs, highMs) => lowMs + Math.random() * (highMs - lowMs);

/** One run of tries: when the next is made, and when to give up. */
export class Backoff {
  #wanted;
  #giveUpAfterMs;
  #longestWaitMs;
  #isUrgent;
  #mustKeepTrying;
  #onWait;
  #giveUpAt = 0;
  #timer = 0;
  #wake = () => {};

  /**
   * @param {() => boolean} wanted No try is made once this is false.
   * @param {object} [options]
   * @param {number} [options.giveUpAfterMs]
   * @param {number} [options.longestWaitMs] Waits grow to 4 s, or to this if it is more.
   * @param {() => boolean} [options.isUrgent] While it holds, tries come often.
   * @param {() => boolean} [options.mustKeepTrying] While it holds, the time to give up is ignored.
   * @param {(waiting: Waiting) => void} [options.onWait]
   */
  constructor(wanted, options = {}) {
    this.#wanted = wanted;
    this.#giveUpAfterMs = options.giveUpAfterMs ?? RESUME_FOR_MS;
    this.#longestWaitMs = Math.max(options.longestWaitMs ?? 0, LONGEST_WAIT_MS);
    this.#isUrgent = options.isUrgent ?? (() => false);
    this.#mustKeepTrying = options.mustKeepTrying ?? (() => false);
    this.#onWait = options.onWait ?? (() => {});
    this.extend();
  }

  /** The server has answered "later", so the time to give up is counted afresh. */
  extend(waitMs = 0) {
    this.#giveUpAt = performance.now() + waitMs + this.#giveUpAfterMs;
  }

  /** End the present wait, because the tries are no longer wanted. */
  interrupt() {
    clearTimeout(this.#timer);
    this.#wake();
  }

  /** Wait before the first try, for as long as the server asked or else for a moment. @param {Error} error */
  pauseAfterDrop(error) {
    return this.#pause(error, jitter(0, this.#isUrgent() ? URGENT_SPREAD_MS : SPREAD_MS));
  }

  /**
   * Call `attempt` until it works, fails for good, or is no longer wanted.
   * @template T
   * @param {() => Promise<T>} attempt @param {(error: unknown) => boolean} [retries]
   */
  async run(attempt, retries = isTransient) {
    for (let stepMs = FIRST_WAIT_MS; this.#wanted(); stepMs *= 2) {
      try {
        return await attempt();
      } catch (error) {
        const isLate = performance.now() > this.#giveUpAt;
        const mustGiveUp = isLate && !(retryAfterMs(error) || this.#mustKeepTrying());
        if (mustGiveUp || !retries(error)) throw error;
        stepMs = Math.min(stepMs, this.#isUrgent() ? URGENT_WAIT_MS : this.#longestWaitMs);
        await this.#pause(/** @type {Error} */ (error), jitter(stepMs / 2, stepMs));
      }
    }
    throw lost("it was closed");
  }

  /** @param {Error} error @param {number} waitMs */
  async #pause(error, waitMs) {
    if (!this.#wanted()) return;
    // A server that turns a connection away cannot know yet that it is a player's.
    const longestMs = this.#isUrgent() ? URGENT_WAIT_MS : LONGEST_RETRY_AFTER_MS;
    const askedMs = Math.min(retryAfterMs(error), longestMs);
    if (askedMs) {
      waitMs = Math.max(waitMs, askedMs + jitter(0, Math.min(askedMs / 4, 1000)));
      this.extend(waitMs);
    }
    await new Promise((resolve) => {
      this.#wake = () => resolve(undefined);
      this.#timer = setTimeout(this.#wake, waitMs);
      this.#onWait({ reason: error.message, ms: waitMs, serverBusy: askedMs > 0, ahead: 0 });
    });
  }
}
