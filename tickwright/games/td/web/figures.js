// Towers, creeps and shots, and what must be remembered between frames to animate them.

import { hasTag, shapes } from "tickwright";
import { FULL_HEALTH, levelsOf, nearest, placeOf } from "./rules.js";
import { Sprites, stamp } from "./sprites.js";

/** @import { Host, Row, View } from "tickwright" */
/** @import { Effects } from "./effects.js" */
/** @import { Catalogue, Point } from "./rules.js" */
/** @typedef {CanvasRenderingContext2D} Paint */

const { TURN, disc, line, units } = shapes;

/** The colour of each upgrade path. td.css has the same colours. */
const PATH_COLOURS = ["#ff8a5c", "#ffe066", "#8be9a8"];
const [FIRE, FROST] = ["#ff9d3c", "#a8ecff"];
const RECOIL_TICKS = 6;
/** How far a shot may have gone since it was last seen. */
const LAST_LEAP = 110;
/** A longer step is a seek or a hidden tab, across which nothing is animated. */
const MAX_STEP_TICKS = 20;

/** Draws every tower, creep and shot. */
export class Figures {
  #catalogue;
  #colourOf;
  #effects;
  #tickHz;
  #sprites = new Sprites();
  #tick = 0;
  /** @type {Map<number, {firedAt: number}>} */
  #barrels = new Map();
  /** @type {Map<number, {at: Point, splash: number, chills: boolean}>} */
  #shots = new Map();

  /** @param {Host} host @param {Catalogue} catalogue @param {Effects} effects */
  constructor({ colourOf, match }, catalogue, effects) {
    this.#catalogue = catalogue;
    this.#colourOf = colourOf;
    this.#effects = effects;
    this.#tickHz = match.tickHz;
  }

  /** Draw a view's towers, creeps and shots. @param {Paint} paint @param {View} view */
  draw(paint, view) {
    const step = view.tick - this.#tick;
    const steady = step >= 0 && step <= MAX_STEP_TICKS;
    this.#tick = view.tick;
    if (!steady) [this.#barrels, this.#shots] = [new Map(), new Map()];
    this.#followShots(view);
    const creeps = view.tables.creep;
    for (const creep of creeps) this.#drawCreep(paint, creep);
    this.#drawTowers(paint, view.tables.tower);
    for (const creep of creeps) this.#drawHealth(paint, creep);
    for (const shot of view.tables.projectile) this.#drawShot(paint, shot);
  }

  /** A tower that is not built yet. @param {Paint} paint @param {any} kind @param {Point} at @param {string} colour */
  drawGhost(paint, kind, at, colour) {
    paint.globalAlpha = 0.7;
    stamp(paint, this.#sprites.plinth(colour), at, this.#catalogue.radius);
    stamp(paint, this.#sprites.turret(kind), at, this.#catalogue.radius);
    paint.globalAlpha = 1;
  }

  /** Animate shots, which have no events: a new one kicks its tower, and one that is gone has landed. @param {View} view */
  #followShots({ tables, tick }) {
    const before = this.#shots;
    const now = new Map();
    for (const shot of tables.projectile) {
      const known = before.get(shot.id) ?? this.#noteNewShot(shot, tables.tower);
      now.set(shot.id, { ...known, at: placeOf(shot) });
    }
    for (const [id, { at, splash, chills }] of before) {
      if (!splash || now.has(id)) continue;
      const victim = nearest(tables.creep, at, LAST_LEAP);
      this.#effects.splash(tick, victim ? placeOf(victim) : at, splash, chills ? FROST : FIRE);
    }
    this.#shots = now;
  }

  /** @param {Row} shot @param {Row[]} towers */
  #noteNewShot(shot, towers) {
    const kind = this.#catalogue.shots.get(shot.kind);
    const { x, y } = placeOf(shot);
    const angle = units(shot.angle) * TURN;
    const flown = kind.speed / this.#tickHz;
    const muzzle = { x: x - Math.cos(angle) * flown, y: y - Math.sin(angle) * flown };
    const tower = nearest(towers, muzzle);
    const barrel = tower && this.#barrels.get(tower.id);
    if (barrel) barrel.firedAt = this.#tick;
    return { splash: units(tower?.splash ?? 0), chills: Boolean(kind.buff) };
  }

  /** @param {Paint} paint @param {Row[]} towers */
  #drawTowers(paint, towers) {
    const { radius } = this.#catalogue;
    const before = this.#barrels;
    this.#barrels = new Map();
    for (const tower of towers) {
      const at = placeOf(tower);
      const aim = units(tower.angle);
      const barrel = before.get(tower.id) ?? { firedAt: -Infinity };
      this.#barrels.set(tower.id, barrel);
      const kick = Math.max(1 - (this.#tick - barrel.firedAt) / RECOIL_TICKS, 0) * 0.2 * radius;
      const back = tower.shots > 1 ? 0 : kick;
      const angle = aim * TURN;
      const pivot = { x: at.x - Math.cos(angle) * back, y: at.y - Math.sin(angle) * back };
      const levels = levelsOf(tower);
      const size = radius * (0.85 + 0.04 * Math.max(...levels)) + kick - back;
      const turret = this.#sprites.turret(this.#catalogue.towers.get(tower.kind));
      stamp(paint, this.#sprites.plinth(this.#colourOf(tower.seat)), at, radius);
      stamp(paint, turret, pivot, size, aim);
      const marks = levels.flatMap((level, path) => Array(level).fill(PATH_COLOURS[path]));
      marks.forEach((colour, place) => {
        const round = TURN / 4 - (place - (marks.length - 1) / 2) * 0.38;
        const [x, y] = [at.x + Math.cos(round) * radius, at.y + Math.sin(round) * radius];
        disc(paint, x, y, radius * 0.22, "#1d2433");
        disc(paint, x, y, radius * 0.15, colour);
      });
    }
  }

  /** @param {Paint} paint @param {Row} creep */
  #drawCreep(paint, creep) {
    const { creeps, content } = this.#catalogue;
    const kind = creeps.get(creep.kind);
    const at = placeOf(creep);
    const sprite = this.#sprites.creep(kind, hasTag(content, creep, "state.slowed"));
    const waddle = Math.sin((at.x + at.y) / 12 + creep.id) / 50;
    stamp(paint, sprite, at, kind.radius ?? 16, units(creep.facing) + waddle);
  }

  /** @param {Paint} paint @param {Row} creep */
  #drawHealth(paint, creep) {
    if (creep.health >= FULL_HEALTH) return;
    const radius = this.#catalogue.creeps.get(creep.kind).radius ?? 16;
    const { x, y } = placeOf(creep);
    const share = creep.health / FULL_HEALTH;
    paint.fillStyle = "#1d2433";
    paint.fillRect(x - radius - 2, y - radius - 16, 2 * radius + 4, 10);
    paint.fillStyle = share > 0.5 ? "#5fe3a1" : share > 0.25 ? "#ffd166" : "#ff6b6b";
    paint.fillRect(x - radius, y - radius - 14, 2 * radius * share, 6);
  }

  /** @param {Paint} paint @param {Row} shot */
  #drawShot(paint, shot) {
    const { x, y } = placeOf(shot);
    const angle = units(shot.angle) * TURN;
    const tail = (/** @type {number} */ length) => [
      x,
      y,
      x - Math.cos(angle) * length,
      y - Math.sin(angle) * length,
    ];
    const { name } = this.#catalogue.shots.get(shot.kind);
    if (name === "bomb") {
      line(paint, tail(26), `${FIRE}99`, 10);
      disc(paint, x, y, 11, "#1d2433");
    } else if (name === "frost") {
      line(paint, tail(26), `${FROST}99`, 10);
      disc(paint, x, y, 8, "#ffffff");
    } else {
      line(paint, tail(26), "#1d2433", 7);
      line(paint, tail(26), name === "needle" ? "#ffc2ce" : "#ffe9a8", 3.5);
    }
  }
}
