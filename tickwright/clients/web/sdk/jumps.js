// The jumps that a client has been told of, for as long as it keeps the states around them.
// sync/jump_history.py is the same for Python.

/** @import { State } from "./descriptors.js" */
/** @typedef {{id: number, tick: number}} Jump */
/** @typedef {Pick<State, "tick" | "back" | "jumps" | "jump_history">} StateJumps */

/** In place of an id, this says that any row may have jumped. No row has it. */
export const ANY_ROW = 0;
// A row that is seldom updated is older than the state that has it, so jumps are kept longer.
const SPARE_TICKS = 128;

/**
 * What a state adds to the knowledge of a client whose last one was of `previousTick`. An
 * `ANY_ROW` jump says that any row may have jumped after `previousTick` and up to its own.
 * @param {StateJumps} state @param {number} previousTick
 * @returns {Jump[]}
 */
export function jumpsIn(state, previousTick) {
  const jumps = state.jumps.map(({ id, age }) => ({ id: Number(id), tick: state.tick - age }));
  if (!state.back) jumps.unshift({ id: ANY_ROW, tick: state.tick - state.jump_history });
  return jumps.filter((each) => each.tick > previousTick);
}

/** Says how long after one of a row's updates its path is known to be unbroken. */
export class JumpHistory {
  /** The remembered jumps, in the order in which they came. @type {Jump[]} */
  #jumps = [];
  /** The ticks of those jumps, by row id. @type {Map<number, number[]>} */
  #ticksOf = new Map();
  /** The spans of ticks in which any row may have jumped. @type {{first: number, last: number}[]} */
  #gaps = [];
  #forgottenThrough = -1;

  /**
   * Remember a state's jumps. `previousTick` is the tick of the state before it.
   * @param {Jump[]} jumps @param {number} previousTick
   */
  add(jumps, previousTick) {
    for (const jump of jumps) {
      if (jump.id === ANY_ROW) {
        this.#gaps.push({ first: previousTick + 1, last: jump.tick });
        continue;
      }
      this.#jumps.push(jump);
      const ticks = this.#ticksOf.get(jump.id) ?? [];
      ticks.push(jump.tick);
      this.#ticksOf.set(jump.id, ticks);
    }
  }

  /**
   * Forget the jumps that are too old to matter to any state that is still kept.
   * @param {number} oldestStateTick
   */
  forgetBefore(oldestStateTick) {
    const tick = oldestStateTick - SPARE_TICKS;
    while (this.#jumps[0]?.tick < tick) {
      const [jump] = this.#jumps.splice(0, 1);
      const ticks = this.#ticksOf.get(jump.id);
      ticks?.shift();
      if (!ticks?.length) this.#ticksOf.delete(jump.id);
      this.#forgottenThrough = Math.max(this.#forgottenThrough, jump.tick);
    }
    while (this.#gaps[0]?.last < tick) {
      const [gap] = this.#gaps.splice(0, 1);
      this.#forgottenThrough = Math.max(this.#forgottenThrough, gap.last);
    }
  }

  /** Whether any row jumped, or may have jumped, at a tick. @param {number} tick */
  hasAnyAt(tick) {
    const isInGap = this.#gaps.some(({ first, last }) => first <= tick && tick <= last);
    return isInGap || this.#jumps.some((each) => each.tick === tick);
  }

  /** The first tick after `tick` at which a row may have jumped, or Infinity. @param {number} id @param {number} tick */
  firstAfter(id, tick) {
    if (tick < this.#forgottenThrough) return tick + 1;
    let found = Infinity;
    for (const { first, last } of this.#gaps) {
      if (tick < last) found = Math.min(found, Math.max(tick + 1, first));
    }
    for (const jumpedAt of this.#ticksOf.get(id) ?? []) {
      if (jumpedAt > tick) found = Math.min(found, jumpedAt);
    }
    return found;
  }
}
