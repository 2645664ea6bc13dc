// What the orders that wait for the end of a pause will do, and what each will cost.

import { fixed } from "tickwright";
import {
  LEVELS,
  ORDER,
  PRIORITIES,
  REASONS,
  isClosed,
  levelsOf,
  placementFault,
  titleOf,
  upgradeCost,
  upgradeOf,
  upgradeRefund,
} from "./rules.js";

/** @import { Row, View } from "tickwright" */
/** @import { Catalogue } from "./rules.js" */
/**
 * @typedef {object} Waiting
 * @property {number} seat
 * @property {Record<string, number>} order
 * @property {Row} [tower] As it was when the order was given, for when it is off the screen.
 */
/** A sale costs less than nothing. @typedef {{words: string, cost: number, fault: string}} Step */
/** `apply` changes the plan's own copy of the tables. @typedef {Step & {apply: () => unknown}} Outlook */

/**
 * The view once the orders have been obeyed in turn, and a step for each order.
 * @param {View} view @param {Catalogue} catalogue @param {Waiting[]} waiting
 * @returns {{view: View, steps: Step[]}}
 */
export function foresee(view, catalogue, waiting) {
  if (!waiting.length) return { view, steps: [] };
  const known = [...waiting.flatMap(({ tower }) => (tower ? [tower] : [])), ...view.tables.tower];
  const towers = new Map(known.map((tower) => [tower.id, { ...tower }]));
  const copy = (/** @type {Row[]} */ rows) => rows.map((row) => ({ ...row }));
  const { player, battle } = view.tables;
  const tables = { player: copy(player), battle: copy(battle), tower: [...towers.values()] };
  const after = { tick: view.tick, tables: { ...view.tables, ...tables } };

  const steps = waiting.map((each) => {
    const { words, cost, fault, apply } = outlookOf(after, catalogue, each);
    const purse = tables.player.find(({ seat }) => seat === each.seat) ?? { gold: 0 };
    const refusal = fault || (cost > purse.gold ? REASONS.noGold : "");
    if (refusal) return { words, cost: 0, fault: refusal };
    purse.gold -= cost;
    apply();
    return { words, cost, fault: "" };
  });
  return { view: after, steps };
}

/** @param {View} view @param {Catalogue} catalogue @param {Waiting} waiting @returns {Outlook} */
function outlookOf(view, catalogue, { seat, order }) {
  const { tower: towers, battle: battles } = view.tables;
  if (order.order === ORDER.startWave) {
    const [battle] = battles;
    const noMore = battle.wave === catalogue.waves.length ? REASONS.noMoreWaves : "";
    const fault = battle.running ? REASONS.waveRunning : noMore;
    return { words: "Start wave", cost: 0, fault, apply: () => (battle.running = 1) };
  }
  if (order.order === ORDER.build) {
    const kind = catalogue.towers.get(order.kind);
    const fault = placementFault(view, { x: order.x, y: order.y }, catalogue.radius);
    const tower = { id: -1, seat, kind: kind.id, x: order.x * fixed.ONE, y: order.y * fixed.ONE };
    const apply = () => towers.push(tower);
    return { words: `Build ${titleOf(kind)}`, cost: kind.cost, fault, apply };
  }
  const tower = towers.find(({ id }) => id === order.tower);
  if (!tower) return { words: "An order", cost: 0, fault: REASONS.noTower, apply() {} };
  const kind = catalogue.towers.get(tower.kind);
  if (order.order === ORDER.upgrade) return upgrading(catalogue, tower, order.choice);
  if (order.order === ORDER.sell) {
    const apply = () => towers.splice(towers.indexOf(tower), 1);
    return { words: `Sell ${titleOf(kind)}`, cost: -tower.refund, fault: "", apply };
  }
  const words = `Target: ${PRIORITIES[order.choice]}`;
  return { words, cost: 0, fault: "", apply: () => (tower.priority = order.choice) };
}

/** @param {Catalogue} catalogue @param {Row} tower @param {number} path @returns {Outlook} */
function upgrading(catalogue, tower, path) {
  const kind = catalogue.towers.get(tower.kind);
  const levels = levelsOf(tower);
  const words = titleOf(upgradeOf(catalogue, kind, path, levels[path]));
  if (levels[path] === LEVELS) return { words, cost: 0, fault: REASONS.pathComplete, apply() {} };
  const cost = upgradeCost(kind, levels[path]);
  function apply() {
    tower[`level_${path + 1}`] += 1;
    tower.refund += upgradeRefund(cost);
  }
  return { words, cost, fault: isClosed(levels, path) ? REASONS.pathClosed : "", apply };
}
