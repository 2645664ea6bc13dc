// How each thing in the arena is drawn.

import { fixed } from "tickwright";
import { AIM_STEPS, DASH_WAIT, RADIUS } from "./movement.js";

/** @import { Row } from "tickwright" */
/** @typedef {CanvasRenderingContext2D} Paint */

export const TURN = 2 * Math.PI;
/** @param {number} value */
export const units = (value) => value / fixed.ONE;

const [FULL_HP, RAIL_WAIT, PICKUP_WAIT, RESPAWN_WAIT, MEDKIT] = [100, 90, 360, 45, 0];
const BODY = units(RADIUS);
const GRID = 40;
const TRACER = 38;
const [INK, GREEN, GOLD, RED] = ["#0a0e18", "#5fe3a1", "#ffd166", "#ff6b6b"];

/** @param {Paint} paint @param {number} x @param {number} y @param {number} radius @param {string} colour */
export function disc(paint, x, y, radius, colour) {
  paint.fillStyle = colour;
  paint.beginPath();
  paint.arc(x, y, radius, 0, TURN);
  paint.fill();
}

/**
 * @param {Paint} paint @param {number} x @param {number} y @param {number} radius
 * @param {string} colour @param {number} width
 */
export function ring(paint, x, y, radius, colour, width, share = 1) {
  paint.strokeStyle = colour;
  paint.lineWidth = width;
  paint.beginPath();
  paint.arc(x, y, radius, -TURN / 4, (share - 1 / 4) * TURN);
  paint.stroke();
}

/** @param {Paint} paint @param {number[]} ends @param {string} colour @param {number} width */
export function line(paint, [x, y, toX, toY], colour, width) {
  paint.strokeStyle = colour;
  paint.lineWidth = width;
  paint.lineCap = "round";
  paint.beginPath();
  paint.moveTo(x, y);
  paint.lineTo(toX, toY);
  paint.stroke();
}

/** @param {Paint} paint @param {number[]} box @param {number} corner @param {string} colour */
function slab(paint, [x, y, width, height], corner, colour) {
  paint.fillStyle = colour;
  paint.beginPath();
  paint.roundRect(x, y, width, height, corner);
  paint.fill();
}

/** @param {Paint} paint @param {number} width @param {number} height */
export function paintFloor(paint, width, height) {
  slab(paint, [-7, -7, width + 14, height + 14], 14, "#33436b");
  slab(paint, [0, 0, width, height], 8, "#131b2e");
  paint.fillStyle = "#19233b";
  for (let x = GRID; x < width; x += GRID) paint.fillRect(x - 0.75, 0, 1.5, height);
  for (let y = GRID; y < height; y += GRID) paint.fillRect(0, y - 0.75, width, 1.5);
  ring(paint, width / 2, height / 2, 96, "#233052", 3);
}

/** @param {Paint} paint @param {Row} wall */
export function paintWall(paint, wall) {
  const [x, y] = [units(wall.left), units(wall.top)];
  const [width, height] = [units(wall.right) - x, units(wall.bottom) - y];
  slab(paint, [x + 4, y + 7, width, height], 6, "#00000055");
  slab(paint, [x, y, width, height], 6, "#4a5f94");
  slab(paint, [x + 2, y + 2, width - 4, height - 4], 4, "#2d3b61");
}

/** @param {Paint} paint @param {Row} pickup @param {number} tick */
export function paintPickup(paint, pickup, tick) {
  const [x, y] = [units(pickup.x), units(pickup.y)];
  const colour = pickup.kind === MEDKIT ? GREEN : GOLD;
  if (pickup.ready_at > tick) {
    return ring(paint, x, y, 14, `${colour}55`, 3, 1 - (pickup.ready_at - tick) / PICKUP_WAIT);
  }
  disc(paint, x, y, 23 + 2 * Math.sin(tick / 6), `${colour}22`);
  ring(paint, x, y, 16, colour, 2);
  if (pickup.kind === MEDKIT) {
    slab(paint, [x - 9, y - 3, 18, 6], 2, colour);
    slab(paint, [x - 3, y - 9, 6, 18], 2, colour);
  } else {
    paint.fillStyle = colour;
    paint.fill(new Path2D(`M${x + 3} ${y - 11} l-10 13 h6 l-2 9 l10 -13 h-6 z`));
  }
}

/** @param {Paint} paint @param {Row} bullet @param {Row} origin @param {string} colour */
export function paintBullet(paint, bullet, origin, colour) {
  const [x, y] = [units(bullet.x), units(bullet.y)];
  const [dx, dy] = [x - units(origin.x), y - units(origin.y)];
  const share = Math.min(TRACER / Math.hypot(dx, dy), 1);
  line(paint, [x - dx * share, y - dy * share, x, y], `${colour}66`, 5);
  disc(paint, x, y, 5, colour);
  disc(paint, x, y, 2.5, "#ffffff");
}

/**
 * @param {Paint} paint @param {Row} hero
 * @param {{colour: string, name: string, local: boolean, flashing: boolean, tick: number, pixel: number}} look
 */
export function paintHero(paint, hero, { colour, name, local, flashing, tick, pixel }) {
  const [x, y] = [units(hero.x), units(hero.y)];
  if (!hero.hp) {
    // On its last tick a hero is already gliding to its spawn point.
    if (hero.respawn_wait > 1)
      ring(paint, x, y, BODY, `${colour}88`, 3, hero.respawn_wait / RESPAWN_WAIT);
    return;
  }
  const angle = (hero.aim / AIM_STEPS) * TURN;
  /** @param {number} from @param {number} to */
  const along = (from, to) =>
    [from, to].flatMap((far) => [x + Math.cos(angle) * far, y + Math.sin(angle) * far]);
  if (local) line(paint, along(36, 110), `${colour}30`, 2);
  disc(paint, x, y, BODY + 9, hero.overdrive_left ? `${GOLD}55` : `${colour}22`);
  line(paint, along(0, BODY + 10), "#e8eefc", 8);
  disc(paint, x, y, BODY, flashing ? "#ffffff" : colour);
  disc(paint, x, y, BODY - 7, INK);
  disc(paint, x, y, 5, colour);
  if (hero.shield_left) ring(paint, x, y, BODY + 9 + Math.sin(tick / 2), "#ffffff99", 2);

  const health = hero.hp / FULL_HP;
  slab(paint, [x - 25, y - 41, 50, 8], 4, INK);
  slab(
    paint,
    [x - 24, y - 40, 48 * health, 6],
    3,
    health > 0.5 ? GREEN : health > 0.25 ? GOLD : RED,
  );
  if (local) {
    [1 - hero.dash_wait / DASH_WAIT, 1 - hero.rail_wait / RAIL_WAIT].forEach((charge, place) => {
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
