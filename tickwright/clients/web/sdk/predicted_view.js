// What a match shows: the server's newest state, with the player's own rows predicted beyond it.

import { Prediction } from "./prediction.js";
import { PredictionError } from "./program.js";
import { viewOf } from "./view.js";

/** @import { ViewSnapshot } from "./delta.js" */
/** @import { MatchJoined } from "./descriptors.js" */
/** @import { newStats } from "./join.js" */
/** @import { Jump } from "./jumps.js" */
/** @import { PlayerInput } from "./player_input.js" */
/** @import { Predictor } from "./prediction.js" */
/** @import { StateFeed } from "./state_feed.js" */
/** @import { View } from "./view.js" */

/**
 * Makes a match's views from its feed and its unacknowledged inputs. While it is predicting, the
 * view changes on the client's ticks. Otherwise it changes with each state.
 */
export class PredictedView {
  #feed;
  #input;
  #stats;
  #seat;
  #tickHz;
  #canPredict;
  #hasEnded = false;
  /** @type {Prediction | null} */
  #prediction = null;
  /** The newest view, or null if it must be made again from the feed. @type {View | null} */
  #view = null;

  /**
   * @param {StateFeed} feed @param {PlayerInput} input @param {MatchJoined} joined
   * @param {ReturnType<typeof newStats>} stats
   */
  constructor(feed, input, joined, stats) {
    this.#feed = feed;
    this.#input = input;
    this.#stats = stats;
    this.#seat = joined.seat;
    this.#tickHz = joined.tick_hz;
    this.#canPredict = joined.seat >= 0 && !joined.event_driven;
  }

  /** Whether there is a predictor, and the match is neither paused nor over. */
  get isPredicting() {
    return this.#prediction !== null && !this.#input.clock.paused && !this.#hasEnded;
  }

  /** The newest state, with any predicted rows. The feed must have had a state. */
  get newest() {
    this.#view ??= viewOf(this.#feed.schema, /** @type {ViewSnapshot} */ (this.#feed.snapshot));
    return this.#view;
  }

  /** The view to draw at a time, with every row between two ticks. @param {number} now */
  interpolated(now) {
    const { interpolator } = this.#feed;
    const view = interpolator.viewAt(interpolator.renderTick(now));
    this.#stats.interpolationDelayMs = interpolator.clock.delayMs;
    if (this.isPredicting) this.#prediction?.draw(view, now);
    return view;
  }

  /** Start predicting afresh with this predictor, or stop. @param {Predictor | null | undefined} predictor */
  usePredictor(predictor) {
    this.#prediction =
      predictor && this.#canPredict
        ? new Prediction(this.#feed.schema, predictor, this.#seat, this.#tickHz)
        : null;
    this.followPace();
    this.#view = null;
  }

  /** Follow a change to the speed or pause of the player's clock. */
  followPace() {
    const { speed, paused } = this.#input.clock;
    this.#prediction?.setPace(speed, paused);
  }

  /** Follow a state that the feed has just applied. @param {Jump[]} jumps Those that it reported. */
  followState(jumps) {
    this.#prediction?.noteJumps(jumps);
    if (!this.isPredicting) this.#view = null;
  }

  /** Show the server's last state from now on, because the match is over. */
  end() {
    this.#hasEnded = true;
    this.#view = null;
  }

  /**
   * Predict from the newest state up to a tick. Returns the fault that has just ended prediction, or
   * else the first fault that the predictor has met, if there is one.
   * @param {number} lastTick @param {number} now
   */
  predictThrough(lastTick, now) {
    if (!this.#prediction) return undefined;
    const { clock, outbox } = this.#input;
    this.#view = null;
    try {
      if (this.#prediction.run(this.newest, outbox, lastTick)) this.#stats.corrections++;
      this.#prediction.beginDrawingTick(clock.nextAt - clock.periodMs, now);
    } catch (error) {
      if (!(error instanceof PredictionError)) throw error;
      this.usePredictor(null);
      return error;
    }
    return this.#prediction.firstFault;
  }
}
