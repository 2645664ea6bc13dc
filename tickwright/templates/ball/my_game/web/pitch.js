// Draws the pitch and what is on it.

import { shapes } from "tickwright";

/** @import { Row } from "tickwright" */
/** @typedef {CanvasRenderingContext2D} Paint */
/** @typedef {ReturnType<typeof measure>} Pitch */

const { disc: circle, line, ring, slab, units } = shapes;

export const TEAM_COLOURS = ["#ff5d5d", "#4d9fff"];
const CHALK = "#ffffffb0";
const SHADOW = "#00000038";
const INK = "#10231a";
const SPOT = "#55655d";
const STRIPES = 12;
const MESH = 10;

/** The measurements of pitch.py, in world units. @param {Record<string, number>} content */
export const measure = (content) => ({
  halfLength: units(content.half_length),
  halfWidth: units(content.half_width),
  runOff: units(content.run_off),
  goalHalfWidth: units(content.goal_half_width),
  goalDepth: units(content.goal_depth),
  postRadius: units(content.post_radius),
  discRadius: units(content.disc_radius),
  ballRadius: units(content.ball_radius),
});

/** Draw the grass, the lines and the goals. @param {Paint} paint @param {Pitch} pitch */
export function drawPitch(paint, pitch) {
  const { halfLength, halfWidth, runOff } = pitch;
  const [right, bottom] = [halfLength + runOff, halfWidth + runOff];
  slab(paint, [-right, -bottom, 2 * right, 2 * bottom], pitch.discRadius, "#1c5236");
  const stripe = (2 * halfLength) / STRIPES;
  for (let each = 0; each < STRIPES; each++) {
    paint.fillStyle = each % 2 ? "#2b7d4d" : "#308755";
    paint.fillRect(-halfLength + each * stripe, -halfWidth, stripe, 2 * halfWidth);
  }
  line(paint, [0, -halfWidth, 0, halfWidth], CHALK, 3);
  ring(paint, 0, 0, 76, CHALK, 3);
  circle(paint, 0, 0, 4, CHALK);
  for (const [team, colour] of TEAM_COLOURS.entries()) {
    paint.save();
    paint.scale(team === 0 ? -1 : 1, 1);
    drawEnd(paint, pitch, colour);
    paint.restore();
  }
}

/** The walls, box and goal of the right-hand half. @param {Paint} paint @param {Pitch} pitch @param {string} colour */
function drawEnd(paint, pitch, colour) {
  const { halfLength: end, halfWidth, goalHalfWidth: post, goalDepth, postRadius } = pitch;
  const back = end + goalDepth;
  paint.strokeStyle = CHALK;
  paint.lineWidth = 3;
  paint.strokeRect(end - 115, -post - 55, 115, 2 * (post + 55));
  slab(paint, [end, -post, goalDepth, 2 * post], 0, `${colour}55`);
  for (let x = end; x < back; x += MESH) line(paint, [x, -post, x, post], "#ffffff40", 1);
  for (let y = -post; y < post; y += MESH) line(paint, [end, y, back, y], "#ffffff40", 1);
  line(paint, [back, -post, back, post], colour, 3);
  for (const side of [-1, 1]) {
    line(paint, [0, side * halfWidth, end, side * halfWidth], "#ffffff", 4);
    line(paint, [end, side * halfWidth, end, side * post], "#ffffff", 4);
    line(paint, [end, side * post, back, side * post], colour, 3);
    circle(paint, end, side * post, postRadius, "#ffffff");
    ring(paint, end, side * post, postRadius - 1, colour, 2);
  }
}

/**
 * Draw a player's disc, with a ring round it if the player is at this keyboard.
 * @param {Paint} paint @param {Pitch} pitch @param {Row} disc @param {string} badge @param {boolean} isLocal
 */
export function drawDisc(paint, { discRadius: radius }, disc, badge, isLocal) {
  const [x, y] = [units(disc.x), units(disc.y)];
  if (isLocal) ring(paint, x, y, radius + 7, "#ffffff70", 3);
  circle(paint, x + 2, y + 3, radius, SHADOW);
  circle(paint, x, y, radius, TEAM_COLOURS[disc.team]);
  ring(paint, x, y, radius - 1.5, disc.is_kicking ? "#ffffff" : INK, 3);
  circle(paint, x, y, 6.5, INK);
  circle(paint, x, y, 5, badge);
}

/** Draw the ball. @param {Paint} paint @param {Pitch} pitch @param {Row} ball */
export function drawBall(paint, { ballRadius: radius }, ball) {
  const [x, y] = [units(ball.x), units(ball.y)];
  circle(paint, x + 2, y + 3, radius, SHADOW);
  circle(paint, x, y, radius, "#ffffff");
  // Its spots are a grid that slides as it moves, which looks like rolling.
  const gap = 1.05 * radius;
  paint.save();
  paint.clip();
  for (const across of [-1, 0, 1]) {
    for (const down of [-1, 0, 1])
      circle(
        paint,
        x + ((x / 3) % gap) + across * gap,
        y + ((y / 3) % gap) + down * gap,
        2.3,
        SPOT,
      );
  }
  paint.restore();
  ring(paint, x, y, radius - 0.75, INK, 1.5);
}

/**
 * Write a name under its disc, the right way up and in the same size on any screen.
 * @param {Paint} paint @param {Pitch} pitch @param {Row} disc @param {string} name
 * @param {number} pixel @param {number} angle
 */
export function drawName(paint, { discRadius }, disc, name, pixel, angle) {
  paint.save();
  paint.translate(units(disc.x), units(disc.y));
  paint.rotate(angle);
  paint.scale(pixel, pixel);
  paint.fillStyle = "#ffffffe0";
  paint.font = "600 12px system-ui, sans-serif";
  paint.textAlign = "center";
  paint.fillText(name, 0, (discRadius + 9) / pixel + 11, 110);
  paint.restore();
}
