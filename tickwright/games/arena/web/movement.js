// movement.py for the browser. The tests hold the two to the same results.

import { fixed } from "tickwright";

/** @import { Predictor, Row } from "tickwright" */

export const AIM_STEPS = 1024;
export const RADIUS = 18 * fixed.ONE;
export const DASH_WAIT = 45;
const WALK_SPEED = 8 * fixed.ONE;
const DASH_SPEED = 24 * fixed.ONE;
const DASH_TICKS = 5;

/** @param {Row} wall @param {number} x @param {number} y */
function touches(wall, x, y) {
  return (
    wall.left - RADIUS < x &&
    x < wall.right + RADIUS &&
    wall.top - RADIUS < y &&
    y < wall.bottom + RADIUS
  );
}

/** @type {Predictor} */
export function predict({ tables }, seat, controls) {
  const hero = tables.hero.find((each) => each.seat === seat);
  if (!hero) return;
  hero.dash_wait = Math.max(hero.dash_wait - 1, 0);
  hero.dash_left = Math.max(hero.dash_left - 1, 0);
  if (hero.hp === 0) return;
  hero.aim = controls.aim;
  if (controls.dash && hero.dash_wait === 0)
    [hero.dash_left, hero.dash_wait] = [DASH_TICKS, DASH_WAIT];
  const speed = hero.dash_left ? DASH_SPEED : WALK_SPEED;
  let [dx, dy] = fixed.resize(controls.move_x * fixed.ONE, controls.move_y * fixed.ONE, speed);
  if (hero.dash_left && dx === 0 && dy === 0) {
    const angle = hero.aim * (fixed.ONE / AIM_STEPS);
    [dx, dy] = [fixed.mul(fixed.cos(angle), speed), fixed.mul(fixed.sin(angle), speed)];
  }

  hero.x += dx;
  for (const wall of tables.wall) {
    if (touches(wall, hero.x, hero.y)) hero.x = dx > 0 ? wall.left - RADIUS : wall.right + RADIUS;
  }
  hero.y += dy;
  for (const wall of tables.wall) {
    if (touches(wall, hero.x, hero.y)) hero.y = dy > 0 ? wall.top - RADIUS : wall.bottom + RADIUS;
  }
}
