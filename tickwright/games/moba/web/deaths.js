// Which heroes are dead, including enemies, whose respawn times are not sent.

import { TICK_HZ } from "./protocol.js";

/** @import { Host, Row, View } from "tickwright" */

/** Works out when each hero respawns, from its death and the level at which it was last seen. */
export class Deaths {
  #scenario;
  #saved;
  /** Each hero's last known level, by unit id. @type {Map<number, number>} */
  #levels = new Map();
  /** By unit, the ticks of its last death and of its return. @type {Record<number, number[]>} */
  #spans;

  /** @param {any} scenario @param {Host["saved"]} saved */
  constructor(scenario, saved) {
    this.#scenario = scenario;
    this.#saved = saved;
    this.#spans = saved.get() ?? {};
  }

  /**
   * Record that a hero's unit has just died, and estimate when it will return.
   * @param {number} unit A hero's. @param {View} view
   */
  note(unit, view) {
    const { respawn, respawn_a_level: perLevel = 0, level: first = 1 } = this.#scenario;
    const level = this.#look(unit, view)?.level ?? this.#levels.get(unit) ?? first;
    const ticks = Math.round((respawn + perLevel * level) * TICK_HZ);
    this.#spans[unit] = [view.tick, view.tick + ticks];
    this.#saved.set(this.#spans);
  }

  /**
   * Whether a hero is dead. For one that is in the fog, this is an estimate.
   * @param {Row} hero @param {View} view
   */
  isDead({ unit, respawns_at }, view) {
    const body = this.#look(unit, view);
    if (body) return !body.hp;
    if (respawns_at) return respawns_at > view.tick;
    const [fell, returns] = this.#spans[unit] ?? [0, 0];
    return fell <= view.tick && view.tick < returns;
  }

  /** The unit's row, if it is in sight. @param {number} unit @param {View} view */
  #look(unit, view) {
    const body = view.tables.unit.find(({ id }) => id === unit);
    if (body) this.#levels.set(unit, body.level);
    return body;
  }
}
