// The receiving end of the state feed: it turns State messages into snapshots and events.

import { valuesFrom } from "./cells.js";
import { applyDelta } from "./delta.js";
import { malformed } from "./errors.js";
import { Interpolator } from "./interpolation.js";

/** @import { ViewSnapshot } from "./delta.js" */
/** @import { MatchJoined, Schema, State } from "./descriptors.js" */

/** What the server has confirmed to one viewer. It has no socket or timer. */
export class StateFeed {
  /** The newest state, once there is one. @type {ViewSnapshot | null} */
  snapshot = null;
  /** The number of the last event received, from which a new connection resumes. */
  lastEvent = 0;
  /** The recent states, for drawing. */
  interpolator;
  /** The schema of the states. */
  schema;
  #tickHz;
  #isReplay;
  #fixedDelayMs;
  #hasAskedForFullState = false;

  /** @param {Schema} schema @param {MatchJoined} joined @param {number} [fixedDelayMs] */
  constructor(schema, joined, fixedDelayMs) {
    this.schema = schema;
    this.#tickHz = joined.tick_hz;
    this.#isReplay = joined.replay_ticks > 0;
    this.#fixedDelayMs = fixedDelayMs;
    this.interpolator = new Interpolator(schema, this.#tickHz, fixedDelayMs);
  }

  /** Forget every state, because the next ones have a new schema. @param {Schema} schema */
  followUpgrade(schema) {
    const { keep } = this.interpolator;
    this.schema = schema;
    this.snapshot = null;
    this.interpolator = new Interpolator(schema, this.#tickHz, this.#fixedDelayMs);
    this.interpolator.keep = keep;
  }

  /** Whether a state is full, or is a delta from the newest snapshot. @param {State} state */
  canApply({ tick, back }) {
    return !back || tick - back === this.snapshot?.tick;
  }

  /** Whether to ask for a full state. It is true only once until a state has been applied. */
  takeFullStateRequest() {
    const isFirst = !this.#hasAskedForFullState;
    this.#hasAskedForFullState = true;
    return isFirst;
  }

  /**
   * Make a state the newest, and return the jumps that it is the first to report. Throws if its
   * delta is malformed.
   * @param {State} state One that `canApply`. @param {number} now
   */
  apply(state, now) {
    const { tick, back, delta } = state;
    this.#hasAskedForFullState = false;
    this.snapshot = applyDelta(this.schema, back ? this.snapshot : null, tick, delta);
    // After a seek there is nothing to glide from.
    if (!back && this.#isReplay) this.interpolator.forget();
    return this.interpolator.add(this.snapshot, state, now);
  }

  /**
   * A state's events, with their fields by name. Throws at one that does not fit the schema.
   * @param {State} state
   * @returns {Generator<[name: string, fields: Record<string, any>, tick: number]>}
   */
  *takeEvents({ events, first_event }) {
    if (first_event) this.lastEvent = Number(first_event) + events.length - 1;
    for (const { type, values, tick } of events) {
      const kind = this.schema.events[type];
      if (kind?.columns.length !== values.length)
        throw malformed("an event does not fit the schema");
      yield [kind.name, valuesFrom(kind, values), tick];
    }
  }
}
