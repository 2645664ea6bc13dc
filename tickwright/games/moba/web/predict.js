// Predicts a seat's hero. This follows `predict` in travel.py, step by step.

import { collision, fixed } from "tickwright";
import { ADVANCING, ATTACKING, Command, IDLE, MOVING, TICK_HZ } from "./protocol.js";

/** @import { Predictor, Row, View } from "tickwright" */

const ARRIVAL = 2 * fixed.ONE;

/** @param {Row} unit @param {number} x @param {number} y @param {number} distance */
const isNear = (unit, x, y, distance) =>
  BigInt(unit.x - x) ** 2n + BigInt(unit.y - y) ** 2n <= BigInt(distance) ** 2n;

/** @param {Row[]} rows @param {number} id */
const get = (rows, id) => rows.find((row) => row.id === id);

/** @param {View} view @param {Row} hero @param {Row} orders */
function takeOrder(view, hero, { command, x, y, target }) {
  const prey = get(view.tables.unit, target);
  if (command === Command.MOVE || command === Command.ATTACK_MOVE) {
    const order = command === Command.MOVE ? MOVING : ADVANCING;
    const goal = { goal_x: x * fixed.ONE, goal_y: y * fixed.ONE };
    Object.assign(hero, { order, target: 0, corner: 0 }, goal);
  } else if (command === Command.STOP) {
    Object.assign(hero, { order: IDLE, target: 0, corner: 0 });
  } else if (command === Command.ATTACK && prey?.hp && prey.team !== hero.team) {
    Object.assign(hero, { order: ATTACKING, target, corner: 0 });
  }
}

/** @type {Predictor} */
export function predict(view, seat, orders) {
  const { unit: units, corner: corners, obstacle: obstacles } = view.tables;
  const hero = units.find((unit) => unit.seat === seat);
  if (!hero?.hp) return;
  if (!orders.unit || orders.unit === hero.id) takeOrder(view, hero, orders);
  let [x, y, reach] = [hero.goal_x, hero.goal_y, 0];
  for (let corner; (corner = get(corners, hero.corner));) {
    if (!isNear(hero, corner.x, corner.y, corner.slack)) {
      [x, y] = [corner.x, corner.y];
      break;
    }
    hero.corner = corner.last ? 0 : corner.id + 1;
  }
  const target = get(units, hero.target);
  if (target) {
    const range = hero.attack_range + hero.radius + target.radius;
    const swinging = hero.strikes_at >= view.tick;
    if (swinging || hero.order === IDLE || isNear(hero, target.x, target.y, range)) return;
    if (hero.order !== ATTACKING || !hero.corner)
      [x, y, reach] = [target.x, target.y, range - ARRIVAL];
  } else if (hero.order !== MOVING && hero.order !== ADVANCING) {
    return;
  } else if (!hero.corner && isNear(hero, x, y, ARRIVAL)) {
    hero.order = IDLE;
    return;
  }
  if (hero.rooted) return;
  const short = fixed.length(x - hero.x, y - hero.y) - reach;
  const pace = collision.displacement(hero.speed, view.tick, TICK_HZ);
  const [dx, dy] = fixed.resize(x - hero.x, y - hero.y, Math.min(pace, short + Math.min(reach, 4)));
  const { radius, blocked_by: mask } = hero;
  [hero.x, hero.y] = collision.slide(hero.x, hero.y, dx, dy, radius, mask, obstacles);
}
