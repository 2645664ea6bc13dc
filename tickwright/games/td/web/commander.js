// What the people at this window have chosen, and the orders that they have not yet sent.

import { foresee } from "./plan.js";
import { ORDER, distance, nearest } from "./rules.js";

/** @import { Host, InputChanges, Row, View } from "tickwright" */
/** @import { Waiting } from "./plan.js" */
/** @import { Catalogue, Point } from "./rules.js" */

const MAX_WAITING = 32;
const WORLD_SPAN = 16_000;

/** A point in the whole units that orders carry. @param {Point} point */
export function snapped({ x, y }) {
  const whole = (/** @type {number} */ value) =>
    Math.round(Math.min(Math.max(value, -WORLD_SPAN), WORLD_SPAN));
  return { x: whole(x), y: whole(y) };
}

/** Turns taps and keys into orders, and keeps them until they are sent. */
export class Commander {
  /** The type of tower in hand. @type {any} */
  building = null;
  /** Where a finger has put it, until a second tap builds it. @type {Point | null} */
  proposed = null;
  /** The id of the chosen tower. */
  selected = 0;
  /** The unsent orders. They go one a tick, so during a pause they wait. @type {Waiting[]} */
  waiting;
  #host;
  #catalogue;
  #refuse;

  /** @param {Host} host @param {Catalogue} catalogue @param {(why: string) => void} refuse */
  constructor(host, catalogue, refuse) {
    this.#host = host;
    this.#catalogue = catalogue;
    this.#refuse = refuse;
    /** The one commanded; -1 for a spectator. */
    this.seat = host.localSeats[0] ?? -1;
    /** @type {Waiting[]} */
    const saved = host.saved.get() ?? [];
    this.waiting = saved.filter(({ seat }) => host.localSeats.includes(seat));
  }

  /** During a pause, the view as the waiting orders will leave it. @param {View} view */
  plan(view) {
    return foresee(view, this.#catalogue, this.#host.match.paused ? this.waiting : []);
  }

  /**
   * Choose a kind of tower to build, or stop building if that kind is already chosen.
   * @param {any} kind Picking the one in hand puts it down.
   */
  pick(kind) {
    const building = this.building === kind ? null : kind;
    this.cancel();
    this.building = building;
  }

  /** Stop building, and select no tower. */
  cancel() {
    this.building = null;
    this.proposed = null;
    this.selected = 0;
  }

  /**
   * Select or build a tower at a point. By touch, a first tap proposes the spot and a second
   * builds.
   * @param {View} view @param {Point} at @param {boolean} touch @param {number} slack How far a tap may miss.
   */
  tap(view, at, touch, slack) {
    const reach = Math.max(this.#catalogue.radius, slack);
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

  /** Give the order to start the next wave. */
  startWave() {
    this.#give({ order: ORDER.startWave });
  }

  /** Give an order about the selected tower. @param {"upgrade" | "sell" | "aim"} what */
  manage(what, choice = 0) {
    const tower = this.#host.match.view.tables.tower.find(({ id }) => id === this.selected);
    this.#give({ order: ORDER[what], tower: this.selected, choice }, tower);
  }

  /**
   * Take a seat's oldest waiting order as its input, which is empty if it has none.
   * @param {number} seat @returns {InputChanges}
   */
  next(seat) {
    const place = this.waiting.findIndex((each) => each.seat === seat);
    return place < 0 ? {} : this.withdraw(place).order;
  }

  /** Take an order out of those that wait. @param {number} place */
  withdraw(place) {
    const [withdrawn] = this.waiting.splice(place, 1);
    this.#host.saved.set(this.waiting);
    return withdrawn;
  }

  /** Queue an order. In a pause the server cannot refuse it, so this checks it. @param {Record<string, number>} order @param {Row} [tower] */
  #give(order, tower) {
    const { match, saved } = this.#host;
    if (this.waiting.length >= MAX_WAITING) return this.#refuse("Too many orders are waiting");
    const waiting = [...this.waiting, { seat: this.seat, order, tower }];
    const fault = match.paused && foresee(match.view, this.#catalogue, waiting).steps.at(-1)?.fault;
    if (fault) return this.#refuse(fault);
    this.waiting = waiting;
    saved.set(waiting);
  }
}
