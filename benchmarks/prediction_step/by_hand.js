// Arena's movement.py, written again by hand: the baseline for the interpreter.

import { collision, fixed } from "tickwright";

/** @import { Predictor } from "tickwright" */

const AIM_STEPS = 1024;
const DASH_WAIT = 45;
const TICK_HZ = 30;
const DASH_PACE = 3 * fixed.ONE;
const DASH_TICKS = 5;

/** @type {Predictor} */
export function predict({ tick, tables }, seat, controls) {
  const hero = tables.hero.find((each) => each.seat === seat);
  if (!hero) return;
  hero.dash_wait = Math.max(hero.dash_wait - 1, 0);
  hero.dash_left = Math.max(hero.dash_left - 1, 0);
  if (hero.hp === 0) return;
  hero.aim = controls.aim;
  if (controls.dash && hero.dash_wait === 0)
    [hero.dash_left, hero.dash_wait] = [DASH_TICKS, DASH_WAIT];
  const pace = hero.dash_left ? DASH_PACE : fixed.ONE;
  let walk = fixed.resize(controls.move_x * fixed.ONE, controls.move_y * fixed.ONE, pace);
  if (hero.dash_left && !walk.some(Boolean)) {
    const angle = hero.aim * (fixed.ONE / AIM_STEPS);
    walk = [fixed.mul(fixed.cos(angle), pace), fixed.mul(fixed.sin(angle), pace)];
  }
  const [dx, dy] = walk.map((it) =>
    collision.displacement(fixed.mul(hero.speed, it), tick, TICK_HZ),
  );
  const walls = /** @type {any} */ (tables.obstacle);
  if (dx || dy)
    [hero.x, hero.y] = collision.slide(hero.x, hero.y, dx, dy, hero.radius, hero.blocked_by, walls);
}
