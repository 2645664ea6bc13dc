// How each thing in the arena is drawn.

import { shapes } from "tickwright";

/** @import { Row } from "tickwright" */
/** @typedef {CanvasRenderingContext2D} Paint */

// As in tables.py and movement.py.
export const AIM_STEPS = 1024;
const DASH_WAIT = 45;

const { TURN, disc, line, ring, slab, units } = shapes;
const RESPAWN_WAIT = 45;
const GRID = 40;
const TRACER = 38;
const [INK, GREEN, GOLD, RED] = ["#0a0e18", "#5fe3a1", "#ffd166", "#ff6b6b"];

/**
 * Paint the arena's border, floor and grid.
 * @param {Paint} paint @param {number} width @param {number} height
 */
export function paintFloor(paint, width, height) {
  slab(paint, [-7, -7, width + 14, height + 14], 14, "#33436b");
  slab(paint, [0, 0, width, height], 8, "#131b2e");
  paint.fillStyle = "#19233b";
  for (let x = GRID; x < width; x += GRID) paint.fillRect(x - 0.75, 0, 1.5, height);
  for (let y = GRID; y < height; y += GRID) paint.fillRect(0, y - 0.75, width, 1.5);
  ring(paint, width / 2, height / 2, 96, "#233052", 3);
}

/** Paint one obstacle. @param {Paint} paint @param {Row} wall */
export function paintWall(paint, wall) {
  const [x, y] = [-units(wall.half_width + wall.radius), -units(wall.half_height + wall.radius)];
  const width = -2 * x;
  const height = -2 * y;
  const corner = units(wall.radius) || 6;
  paint.save();
  paint.translate(units(wall.x), units(wall.y));
  paint.rotate(Math.atan2(wall.axis_y, wall.axis_x));
  slab(paint, [x + 4, y + 7, width, height], corner, "#00000055");
  slab(paint, [x, y, width, height], corner, "#4a5f94");
  slab(paint, [x + 2, y + 2, width - 4, height - 4], Math.max(corner - 2, 0), "#2d3b61");
  paint.restore();
}

/**
 * Paint a pickup or, while it is gone, a ring that shows when it will return.
 * @param {Paint} paint @param {Row} pickup @param {number} tick @param {{name: string, waitTicks: number}} kind
 */
export function paintPickup(paint, pickup, tick, { name, waitTicks }) {
  const [x, y] = [units(pickup.x), units(pickup.y)];
  const colour = name === "medkit" ? GREEN : GOLD;
  if (pickup.ready_at > tick) {
    return ring(paint, x, y, 14, `${colour}55`, 3, 1 - (pickup.ready_at - tick) / waitTicks);
  }
  disc(paint, x, y, 23 + 2 * Math.sin(tick / 6), `${colour}22`);
  ring(paint, x, y, 16, colour, 2);
  if (name === "medkit") {
    slab(paint, [x - 9, y - 3, 18, 6], 2, colour);
    slab(paint, [x - 3, y - 9, 6, 18], 2, colour);
  } else {
    paint.fillStyle = colour;
    paint.fill(new Path2D(`M${x + 3} ${y - 11} l-10 13 h6 l-2 9 l10 -13 h-6 z`));
  }
}

/**
 * Paint a bullet, with a tracer that points back to `origin`.
 * @param {Paint} paint @param {Row} bullet @param {Row} origin @param {string} colour
 */
export function paintBullet(paint, bullet, origin, colour) {
  const [x, y] = [units(bullet.x), units(bullet.y)];
  const [dx, dy] = [x - units(origin.x), y - units(origin.y)];
  const share = Math.min(TRACER / Math.hypot(dx, dy), 1);
  line(paint, [x - dx * share, y - dy * share, x, y], `${colour}66`, 5);
  disc(paint, x, y, 5, colour);
  disc(paint, x, y, 2.5, "#ffffff");
}

/**
 * Paint a hero, in the colour and with the marks that `look` gives.
 * @param {Paint} paint @param {Row} hero
 * @param {{colour: string, name: string, local: boolean, flashing: boolean, overdriven: boolean, shielded: boolean, railCharge: number, tick: number, pixel: number}} look
 */
export function paintHero(paint, hero, look) {
  const { colour, name, local, flashing, overdriven, shielded, railCharge, tick, pixel } = look;
  const [x, y, body] = [units(hero.x), units(hero.y), units(hero.radius)];
  if (!hero.hp) {
    // On its last tick a hero is already gliding to its spawn point.
    const left = hero.respawn_at - tick;
    if (left > 1) ring(paint, x, y, body, `${colour}88`, 3, left / RESPAWN_WAIT);
    return;
  }
  const angle = (hero.aim / AIM_STEPS) * TURN;
  /** @param {number} from @param {number} to */
  const along = (from, to) =>
    [from, to].flatMap((far) => [x + Math.cos(angle) * far, y + Math.sin(angle) * far]);
  if (local) line(paint, along(36, 110), `${colour}30`, 2);
  disc(paint, x, y, body + 9, overdriven ? `${GOLD}55` : `${colour}22`);
  line(paint, along(0, body + 10), "#e8eefc", 8);
  disc(paint, x, y, body, flashing ? "#ffffff" : colour);
  disc(paint, x, y, body - 7, INK);
  disc(paint, x, y, 5, colour);
  if (shielded) ring(paint, x, y, body + 9 + Math.sin(tick / 2), "#ffffff99", 2);

  const health = hero.hp / hero.max_hp;
  slab(paint, [x - 25, y - 41, 50, 8], 4, INK);
  slab(
    paint,
    [x - 24, y - 40, 48 * health, 6],
    3,
    health > 0.5 ? GREEN : health > 0.25 ? GOLD : RED,
  );
  if (local) {
    [1 - hero.dash_wait / DASH_WAIT, railCharge].forEach((charge, place) => {
      slab(paint, [x - 23 + 24 * place, y + 33, 22, 4], 2, INK);
      slab(
        paint,
        [x - 23 + 24 * place, y + 33, 22 * charge, 4],
        2,
        charge < 1 ? "#66759a" : "#e8eefc",
      );
    });
  }
  paint.font = `600 ${Math.max(14, 10 * pixel)}px system-ui, sans-serif`;
  paint.textAlign = "center";
  paint.fillStyle = "#e8eefc";
  paint.fillText(name, x, y - 47, 200);
}
