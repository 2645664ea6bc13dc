// Arena in the browser: its camera, its controls, and what each event looks like.

import { byId, hasTag, modifiers, shapes } from "tickwright";
import { Effects } from "./effects.js";
import { AIM_STEPS, paintBullet, paintFloor, paintHero, paintPickup, paintWall } from "./paint.js";

/** @import { GameView, Host, Row, Scene, View } from "tickwright" */

const { TURN, units } = shapes;
const MARGIN = 14;
// Smaller than this, a hero is too hard to see, so the camera follows one instead.
const MIN_SCALE = 0.6;
const FLASH_TICKS = 4;

/** @param {View} view @param {number} seat */
const heroOf = (view, seat) => view.tables.hero.find((hero) => hero.seat === seat);

/** @param {View} view @param {Row} me */
function nearestRival(view, me) {
  const distance = (/** @type {Row} */ hero) => Math.hypot(hero.x - me.x, hero.y - me.y);
  const rivals = view.tables.hero.filter((hero) => hero !== me && hero.hp);
  const [rival] = rivals.sort((a, b) => distance(a) - distance(b));
  return rival && { x: units(rival.x), y: units(rival.y) };
}

/** @param {Host} host @returns {Scene} */
function create({ match, localSeats, nameOf, colourOf, announce }) {
  const { content, tickHz } = match;
  const { width, height } = content.maps.arena;
  const pickupKinds = byId(content.pickups);
  /** @param {View} view @param {Row} hero */
  const railCharge = (view, hero) => {
    const { id } = content.skills.rail;
    const buffs = view.tables.buff.filter((it) => it.unit === hero.id);
    const cooldown = modifiers.skillParameter(content, "rail", "cooldown", 1, buffs);
    const rail = view.tables.ability.find((it) => it.unit === hero.id && it.kind === id);
    return Math.min(1 - ((rail?.ready_at ?? 0) - view.tick) / (cooldown * tickHz), 1);
  };
  const effects = new Effects();
  /** When each seat was last hit. @type {Map<number, number>} */
  const hitAt = new Map();
  /** Where each bullet was first seen, which gives its heading. @type {Map<number, Row>} */
  let origins = new Map();

  return {
    actions: ["Fire", "Dash", "Rail"],

    camera(view, screen) {
      const me = localSeats.length === 1 ? heroOf(view, localSeats[0]) : undefined;
      /** @param {number} size @param {number} pixels @param {number | undefined} centre */
      const span = (size, pixels, centre) => {
        const whole = size + 2 * MARGIN;
        const seen = pixels / MIN_SCALE;
        if (centre === undefined || seen >= whole) return [-MARGIN, size + MARGIN];
        const low = Math.min(Math.max(units(centre) - seen / 2, -MARGIN), size + MARGIN - seen);
        return [low, low + seen];
      };
      const [left, right] = span(width, screen.width, me?.x);
      const [top, bottom] = span(height, screen.height, me?.y);
      return { left, top, right, bottom };
    },

    input(view, seat, pad) {
      const me = heroOf(view, seat);
      if (!me) return {};
      const target = pad.pointer ?? nearestRival(view, me);
      const angle = target && Math.atan2(target.y - units(me.y), target.x - units(me.x));
      const aim = target
        ? (Math.round((angle / TURN) * AIM_STEPS) + AIM_STEPS) % AIM_STEPS
        : me.aim;
      const [fire, dash, rail] = [pad.held[0], pad.pressed[1], pad.pressed[2]];
      return { move_x: pad.x, move_y: pad.y, aim, fire, dash, rail };
    },

    onEvent(name, event, view) {
      const victim = heroOf(view, event.victim);
      const at = victim && { x: units(victim.x), y: units(victim.y) };
      if (name === "rail_shot") {
        const from = { x: units(event.from_x), y: units(event.from_y) };
        const to = { x: units(event.to_x), y: units(event.to_y) };
        effects.beam(view.tick, from, to, colourOf(event.seat));
      } else if (name === "wound" && at) {
        hitAt.set(event.victim, view.tick);
        effects.sparks(view.tick, at, colourOf(event.attacker), 8, 46);
        effects.number(view.tick, at, event.damage);
      } else if (name === "kill") {
        announce(event.attacker, " took out ", event.victim);
        if (at) effects.blast(view.tick, at, colourOf(event.victim));
      }
    },

    scores: (view) => view.tables.hero.map((hero) => ({ seat: hero.seat, score: hero.kills })),

    draw(paint, view, pixel) {
      const { hero: heroes, projectile: bullets, obstacle: walls, pickup: pickups } = view.tables;
      paintFloor(paint, width, height);
      for (const pickup of pickups) {
        const { name, wait } = pickupKinds.get(pickup.kind);
        paintPickup(paint, pickup, view.tick, { name, waitTicks: wait * tickHz });
      }
      origins = new Map(bullets.map((bullet) => [bullet.id, origins.get(bullet.id) ?? bullet]));
      for (const bullet of bullets) {
        paintBullet(paint, bullet, origins.get(bullet.id) ?? bullet, colourOf(bullet.seat));
      }
      for (const wall of walls) {
        const border =
          Math.min(wall.x, wall.y) < 0 || units(wall.x) > width || units(wall.y) > height;
        if (!border) paintWall(paint, wall);
      }
      for (const hero of heroes) {
        const sinceHit = view.tick - (hitAt.get(hero.seat) ?? -Infinity);
        const colour = colourOf(hero.seat);
        if (hero.hp && hero.dash_left)
          effects.ghost(view.tick, { x: units(hero.x), y: units(hero.y) }, colour);
        paintHero(paint, hero, {
          colour,
          name: nameOf(hero.seat),
          local: localSeats.includes(hero.seat),
          flashing: sinceHit >= 0 && sinceHit < FLASH_TICKS,
          overdriven: hasTag(content, hero, "overdriven"),
          shielded: hasTag(content, hero, "state.invulnerable"),
          railCharge: railCharge(view, hero),
          tick: view.tick,
          pixel,
        });
      }
      effects.draw(paint, view.tick);
    },
  };
}

/** @type {GameView} */
export default { create };
