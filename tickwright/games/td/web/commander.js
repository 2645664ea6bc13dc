// What the people at this window have chosen, and the orders that they have not yet sent.

import { ORDER, distance, nearest } from "./rules.js";

/** @import { InputChanges, View } from "tickwright" */
/** @import { Catalogue, Point } from "./rules.js" */

const MAX_WAITING = 32;
const WORLD_SPAN = 16_000;

/** Orders carry whole units. @param {Point} point */
export function snapped({ x, y }) {
  const whole = (/** @type {number} */ value) =>
    Math.round(Math.min(Math.max(value, -WORLD_SPAN), WORLD_SPAN));
  return { x: whole(x), y: whole(y) };
}

export class Commander {
  /** The type of tower in hand. @type {any} */
  building = null;
  /** Where a finger has put it, until a second tap builds it. @type {Point | null} */
  proposed = null;
  /** The id of the chosen tower. */
  selected = 0;
  /** They go one a tick, so during a pause they wait here. @type {{seat: number, order: Record<string, number>}[]} */
  waiting = [];
  #radius;

  /** @param {Catalogue} catalogue @param {number} seat The one commanded; -1 for a spectator. */
  constructor(catalogue, seat) {
    this.#radius = catalogue.radius;
    this.seat = seat;
  }

  /** @param {any} kind Picking the one in hand puts it down. */
  pick(kind) {
    const building = this.building === kind ? null : kind;
    this.cancel();
    this.building = building;
  }

  cancel() {
    [this.building, this.proposed, this.selected] = [null, null, 0];
  }

  /** @param {View} view @param {Point} at @param {boolean} touch @param {number} slack How far a tap may miss. */
  tap(view, at, touch, slack) {
    const reach = Math.max(this.#radius, slack);
    if (!this.building) {
      this.selected = nearest(view.tables.tower, at, reach)?.id ?? 0;
    } else if (touch && !(this.proposed && distance(this.proposed, at) < reach)) {
      this.proposed = snapped(at);
    } else {
      const spot = (touch && this.proposed) || snapped(at);
      this.#give({ order: ORDER.build, kind: this.building.id, ...spot });
      this.cancel();
    }
  }

  startWave() {
    this.#give({ order: ORDER.startWave });
  }

  /** @param {"upgrade" | "sell" | "aim"} what */
  manage(what, choice = 0) {
    this.#give({ order: ORDER[what], tower: this.selected, choice });
  }

  /** @param {number} seat @returns {InputChanges} */
  next(seat) {
    const place = this.waiting.findIndex((each) => each.seat === seat);
    return place < 0 ? {} : this.waiting.splice(place, 1)[0].order;
  }

  /** @param {Record<string, number>} order */
  #give(order) {
    if (this.waiting.length < MAX_WAITING) this.waiting.push({ seat: this.seat, order });
  }
}
