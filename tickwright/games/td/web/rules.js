// What the page must know of the rules to show prices and legality before the server is asked.

import { byId, shapes } from "tickwright";

/** @import { Match, Row, View } from "tickwright" */
/** @typedef {{x: number, y: number}} Point */
/** @typedef {ReturnType<typeof catalogueOf>} Catalogue */

const { units } = shapes;

export const ORDER = { build: 1, upgrade: 2, sell: 3, aim: 4, startWave: 5 };
export const PRIORITIES = ["First", "Last", "Nearest", "Farthest", "Most health", "Least health"];
export const LEVELS = 4;
export const FULL_HEALTH = 32;
const PATH_LAYER = 2;
const UPGRADE_PERCENTS = [25, 50, 100, 250];
const UPGRADE_REFUND_PERCENT = 75;

/** The words for each refusal, in the order of the server's `Reason`. */
export const REASONS = {
  noGold: "Not enough gold",
  offMap: "That is off the map",
  onPath: "Too close to the path",
  blocked: "That ground is blocked",
  tooClose: "Too close to another tower",
  notInRoster: "That tower cannot be built here",
  noTower: "That tower is gone",
  notYours: "That is someone else's tower",
  noSuchPath: "There is no such upgrade path",
  pathClosed: "A tower takes two paths, and only one beyond level 2",
  pathComplete: "That path is complete",
  waveRunning: "A wave is already running",
  noMoreWaves: "There are no more waves",
};

/** The words for the reason why an order was refused. @param {number} reason */
export const wordsFor = (reason) => Object.values(REASONS)[reason - 1];

/** The content, with the defaults that the server leaves out. @param {Match} match */
export function catalogueOf({ content, options }) {
  const scenario = content.scenarios[`${options.scene}`];
  return {
    content,
    map: content.maps[scenario.map],
    /** @type {number} */
    radius: scenario.tower_radius ?? 36,
    loops: Boolean(scenario.loop),
    /** @type {any[]} */
    roster: scenario.towers.map((/** @type {string} */ name) => ({
      name,
      ...content.towers[name],
    })),
    /** @type {any[]} */
    waves: (scenario.waves ?? []).map((/** @type {string} */ name) => content.waves[name]),
    towers: byId(content.towers),
    creeps: byId(content.units),
    shots: byId(content.projectiles),
  };
}

/** The name to show for a definition. @param {{title?: string, name?: string}} definition */
export const titleOf = ({ title, name }) => title ?? name ?? "";
/** A row's position, in world units. @param {Row} row @returns {Point} */
export const placeOf = (row) => ({ x: units(row.x), y: units(row.y) });
/** The distance between two points. @param {Point} from @param {Point} to */
export const distance = (from, to) => Math.hypot(to.x - from.x, to.y - from.y);
/** A tower's level on each of its three upgrade paths. @param {Row} tower */
export const levelsOf = (tower) => [tower.level_1, tower.level_2, tower.level_3];
/** How much gold a seat has. @param {View} view @param {number} seat */
export const goldOf = (view, seat) => view.tables.player.find((it) => it.seat === seat)?.gold ?? 0;
/**
 * The cost of upgrading a kind of tower from this level.
 * @param {{cost: number}} kind @param {number} level
 */
export const upgradeCost = (kind, level) => Math.floor((kind.cost * UPGRADE_PERCENTS[level]) / 100);
/** What an upgrade adds to its tower's price when sold. @param {number} cost */
export const upgradeRefund = (cost) => Math.floor((cost * UPGRADE_REFUND_PERCENT) / 100);

/** The next upgrade on a path, or its last. @param {Catalogue} catalogue @param {any} kind @param {number} path @param {number} level */
export function upgradeOf({ content }, kind, path, level) {
  const name = kind[`path_${path + 1}`][Math.min(level, LEVELS - 1)];
  return { name, ...content.upgrades[name] };
}

/**
 * Whether the limit on paths forbids upgrading this one.
 * @param {number[]} levels @param {number} path
 */
export function isClosed(levels, path) {
  const after = levels.map((level, place) => level + Number(place === path));
  return after.filter(Boolean).length > 2 || after.filter((level) => level > 2).length > 1;
}

/**
 * The row nearest to a point, if any is `within` that distance.
 * @param {Row[]} rows @param {Point} point
 */
export function nearest(rows, point, within = Infinity) {
  let found;
  for (const row of rows) {
    if (Math.abs(units(row.x) - point.x) >= within) continue;
    const gap = distance(placeOf(row), point);
    if (gap < within) [found, within] = [row, gap];
  }
  return found;
}

/** @param {Point} point @param {Row} shape An obstacle: a box with rounded corners. */
function gapTo({ x, y }, shape) {
  const [dx, dy] = [x - units(shape.x), y - units(shape.y)];
  const [cos, sin] = [units(shape.axis_x), units(shape.axis_y)];
  const across = Math.max(Math.abs(dx * cos + dy * sin) - units(shape.half_width), 0);
  const down = Math.max(Math.abs(dy * cos - dx * sin) - units(shape.half_height), 0);
  return Math.hypot(across, down) - units(shape.radius);
}

/** Why a tower cannot stand here, or "". @param {View} view @param {Point} point @param {number} radius */
export function placementFault({ tables }, point, radius) {
  const holds = (/** @type {Row} */ plot) =>
    Math.abs(point.x - units(plot.x)) + radius <= units(plot.half_width) &&
    Math.abs(point.y - units(plot.y)) + radius <= units(plot.half_height);
  if (!tables.plot.some(holds)) return REASONS.offMap;
  const met = tables.obstacle.filter((shape) => gapTo(point, shape) < radius);
  if (met.some((shape) => shape.layer === PATH_LAYER)) return REASONS.onPath;
  if (met.length) return REASONS.blocked;
  return nearest(tables.tower, point, 2 * radius) ? REASONS.tooClose : "";
}
